//! The model of a region that pet, the Polyhedral Extraction Tool, gives.
//!
//! [`extract`] gives a [`Scop`] for each region of a C file. Each of its [`Statement`]s has a domain
//! and a body, whose [`Expr`]essions hold the [`Access`]es. `examples/accesses.rs` is a whole program.
//!
//! ```
//! use scopc::pet::{self, Relation};
//!
//! let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/matmul.c");
//! let scop = pet::extract(file.as_ref(), &Default::default(), &Default::default())?.scops.remove(0);
//! println!("{}", scop.relation(Relation::MustWrite)?);
//! assert_eq!(pet::from_yaml(&pet::to_yaml(&scop)?)?[0].difference(&scop)?, None);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Like pet's, this model takes arrays to be disjoint, and a call to touch only what it is passed.

use std::path::Path;

pub use scopc_driver::pet::{Extracted, from_yaml, to_yaml};
pub use scopc_frontend::pet::{
    Access, Array, Expr, ExprKind, Implication, Independence, Loop, Op, Options, Relation, Scop, Statement,
    Tree, TypeDefinition, ValueBounds, Width,
};
pub use scopc_frontend::{BinaryOp, UnaryOp};

use crate::Error;

/// Models the regions of the C file at `path`. Of `reading`, the compiler, its flags, the function
/// and `strict` apply.
pub fn extract(path: &Path, reading: &crate::Options, options: &Options) -> Result<Extracted, Error> {
    scopc_driver::pet::extract(path, &reading.for_driver()?, options)
}
