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

use scopc_frontend::pet::Document;
pub use scopc_frontend::pet::{
    Access, Array, Expr, ExprKind, Implication, Independence, Loop, Op, Options, Relation, Scop, Statement,
    Tree, TypeDefinition, ValueBounds, Width,
};
pub use scopc_frontend::{BinaryOp, UnaryOp};
use serde::Deserialize;

use crate::Error;
use crate::pipeline::Unit;
use crate::report::Severity;
use crate::stack::with_large_stack;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Extracted {
    /// In the order of the file.
    pub scops: Vec<Scop>,
    /// A located message for each region that has no model.
    pub warnings: Vec<String>,
    /// The bytes of the file, which [`Scop::bytes`] and [`Expr::span`] refer to.
    pub text: Vec<u8>,
}

/// Models the regions of the C file at `path`. Of `reading`, the compiler, its flags, the function
/// and `strict` apply.
pub fn extract(path: &Path, reading: &crate::Options, options: &Options) -> Result<Extracted, Error> {
    with_large_stack(|| {
        let file =
            scopc_frontend::read_as_pet(path, &reading.c_compiler(), reading.function.as_deref(), options);
        let unit = Unit::new(file, reading)?;
        let (scops, warnings) = unit.sorted(unit.file.regions.iter().cloned(), Severity::Warning)?;
        Ok(Extracted { scops, warnings, text: unit.file.text })
    })
}

fn error(cause: impl std::fmt::Display) -> Error {
    Error(cause.to_string())
}

/// The YAML that pet prints.
pub fn to_yaml(scop: &Scop) -> Result<String, Error> {
    with_large_stack(|| serde_yaml_ng::to_string(&Document::new(scop).map_err(error)?).map_err(error))
}

/// Reads pet's YAML, with a scop for each document in it.
pub fn from_yaml(text: &str) -> Result<Vec<Scop>, Error> {
    let scop = |document| {
        Document::deserialize(document).map_err(error)?.scop().map_err(|fault| match fault {
            scopc_isl::Error::Failed(message) => Error(message),
            other => error(other),
        })
    };
    with_large_stack(|| {
        serde_yaml_ng::Deserializer::from_str(text.trim_start_matches('\u{feff}')).map(scop).collect()
    })
}
