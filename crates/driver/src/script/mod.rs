//! Scripts: the user's own steps in the place of the scheduler's. `docs/scripts.md` has the language.

mod print;
mod replay;

pub use print::{outline, section};
pub use replay::Replay;
pub(crate) use replay::{Verdict, stages};
