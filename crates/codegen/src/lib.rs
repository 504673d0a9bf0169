//! Turns a checked schedule into a loop tree, and prints loop trees as C.

mod body;
mod conflict;
mod convert;
pub mod cpp;
pub mod host;
mod int;
mod lower;
mod names;
mod print;
mod range;
mod rows;
mod span;
mod tree;

pub use body::{expression, statement_text};
pub use convert::{condition, open_condition, open_ends, open_value, slot_name, value};
pub use int::{Atom, Condition, Int, Relation};
pub use lower::{Cpu, Load, TEAM, TileOf, counter_stem, lower, lower_outline, lower_within};
pub use print::{Dialect, Printer};
pub use range::check as check_ranges;
pub use rows::{each_element, each_row};
pub use span::Span;
pub use tree::{Element, For, Instance, Node, Value, While};
