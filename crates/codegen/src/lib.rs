//! Turns a checked schedule into a loop tree, and prints loop trees as C.

mod body;
mod conflict;
mod convert;
mod int;
mod lower;
mod names;
mod print;
mod range;
mod rows;
mod tree;

pub use body::statement_text;
pub use convert::{condition, value};
pub use int::{Atom, Condition, Int, Relation};
pub use lower::lower;
pub use print::{Dialect, Printer};
pub use rows::each_row;
pub use tree::{Element, For, Instance, Node, Value, While};
