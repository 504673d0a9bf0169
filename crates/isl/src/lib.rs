//! A safe layer over isl, the integer set library. This is the only crate of scopc with `unsafe`.
//!
//! It differs from the isl-rs bindings underneath in these ways:
//!
//! - There is no context to pass or to outlive. Each thread has its own, and objects are not `Send`.
//! - Objects are `Clone` and `Display`, and methods borrow their arguments.
//! - Every failure is one [`Error`], which tells an exhausted [budget](with_budget) from a fault.
//! - There is an [AST builder](ast).
//!
//! Methods keep isl's names, so isl's manual describes them. To expose another, add its line to the
//! table of its type.

pub mod ast;
mod bignum;
mod context;
mod function;
mod matrix;
mod order;
mod schedule;
mod set;
mod small;
mod space;
mod stored;
mod wrap;

pub use context::{Error, Result, USUAL_COEFFICIENT, take_misuse, version, with_budget, with_coefficients};
pub use function::{Aff, MultiAff, MultiPwAff, MultiUnionPwAff, PwAff, UnionPwAff};
pub use isl_rs::{ASTLoopType as LoopType, DimType as Dim, ScheduleNodeType as NodeKind};
pub use matrix::Matrix;
pub use schedule::{Schedule, ScheduleConstraints, ScheduleNode, UnionAccessInfo, UnionFlow};
pub use set::{Map, Set, UnionMap, UnionSet};
pub use space::{Id, Space, Val};
