//! The model of a region that pet, the Polyhedral Extraction Tool, gives.
//!
//! `read` turns the typed syntax tree into terms: it drops conversions, inlines and renames. `build`
//! evaluates those into statements. The model is as optimistic as pet's, so the optimiser has its own.

mod access;
mod build;
mod compare;
mod expr;
mod read;
mod relations;
mod scop;
mod term;
mod tree;
mod yaml;

pub use access::{Access, Relation, ValueBounds};
pub use expr::{Expr, ExprKind, Op, Width};
pub use read::Options;
pub(crate) use read::{detected, marked};
pub use scop::{Array, Implication, Independence, Scop, Statement, TypeDefinition};
pub use tree::{Loop, Tree};
pub use yaml::Document;
