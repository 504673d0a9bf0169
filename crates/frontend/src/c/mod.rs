//! Parses a region with lang-c and gives it names and types. No other module sees lang-c.

mod constant;
mod declare;
mod expression;
mod library;
mod literal;
mod parse;
mod scope;
mod statement;
pub mod syntax;

pub use constant::evaluate;
pub use scope::{Object, Scopes};
