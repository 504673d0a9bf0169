//! The loop IR, which back ends transform and one printer prints. [`crate::verify`] lists its invariants.

mod definition;
mod ids;
mod int;
mod node;
mod pragma;
mod shared;
mod value;

pub use definition::{Definition, Name, Ty, VectorTypes};
pub use ids::{CounterId, Ids, TempId};
pub use int::{Atom, Condition, Int, Relation, Substitution};
pub use node::{Copy, Direction, For, Instance, Jump, Node, Pace, While};
pub use pragma::{Operator, Pragma, Reduction};
pub use shared::Shared;
pub use value::{Element, Value, VectorOp};
