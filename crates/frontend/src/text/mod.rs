//! The file as tokens, before any parsing.

mod callers;
mod directives;
mod elsewhere;
mod inclusions;
mod lex;
mod locate;
mod macros;
mod mentions;
mod openmp;
mod outline;
mod place;
pub(crate) mod scratch;
mod site;
mod surroundings;
mod teams;
mod transformations;
mod unit;

pub use inclusions::{Inclusion, include_directives};
pub use lex::{Kind, Token, skip_group};
pub use openmp::Directive;
pub use outline::{Item, Outline};
pub use site::Site;
pub use unit::{Pragma, Unit};
