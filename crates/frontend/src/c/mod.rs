//! Parses a region with lang-c and gives it names and types. No other module sees lang-c.

mod constant;
mod declare;
mod expression;
mod function;
mod initial;
pub mod jumps;
mod library;
mod literal;
pub mod normal;
mod parse;
mod quotient;
mod scope;
mod selection;
mod size;
mod statement;
mod stores;
mod switch;
pub mod syntax;
mod tagged;

pub use constant::evaluate;
pub use library::{Lowering, is_library_function, lowering};
pub use literal::{bytes as string_bytes, float_value};
pub use parse::Parses;
pub use quotient::gcd;
pub use scope::{Object, Scopes};
