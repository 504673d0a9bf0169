//! Scripts: the user's own steps in the place of the scheduler's. `docs/scripts.md` has the language.

mod print;
mod replay;

pub use print::{outline, section};
pub(crate) use replay::{Replay, Verdict, stages};
