//! Turns the regions of a C file into statement and expression trees with access relations.
//!
//! 1. `text` runs the C preprocessor, finds the regions, and maps tokens back to the user's file.
//! 2. `c` parses a region and the declarations that it reaches, and types its expressions.
//! 3. `extract` finds loop domains, access relations and the original schedule.

mod c;
mod compiler;
mod diagnostic;
mod expr;
mod extract;
mod region;
mod text;
mod types;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub use compiler::Compiler;
pub use diagnostic::{Diagnostic, Error, Span};
pub use expr::{Access, AccessKind, BinaryOp, Body, Expr, ExprKind, RefId, Subscript, UnaryOp};
pub use region::{
    Assumption, Definition, Function, Place, Region, Role, Statement, Storage, VarId, Variable,
};
pub use types::{Extent, Qualifiers, Scalar, Type, TypeKind};

/// The isl operations that modelling one region may take.
const BUDGET: u64 = 30_000_000;

/// A C file and what was found in it.
#[derive(Debug)]
#[non_exhaustive]
pub struct SourceFile {
    pub path: PathBuf,
    /// The file's bytes, which every [`Span`] refers to.
    pub text: Vec<u8>,
    /// Each region in order: its model, or the reason why it has none.
    pub regions: Vec<Result<Region, Diagnostic>>,
    /// Every identifier and macro name of the translation unit.
    pub identifiers: HashSet<String>,
    pub defines_main: bool,
}

/// Reads the file at `path` and models its regions.
pub fn read(path: &Path, compiler: &Compiler) -> Result<SourceFile, Error> {
    let text = std::fs::read(path).map_err(|cause| Error::Read { path: path.to_owned(), cause })?;
    let preprocessed = compiler.check_and_preprocess(path)?;
    let unit = text::Unit::new(&text, &preprocessed);
    let outline = text::Outline::new(&unit);
    let sites = match outline.sites() {
        Ok(sites) => sites,
        Err(diagnostic) => return Err(Error::Malformed { path: path.to_owned(), text, diagnostic }),
    };
    let regions = sites
        .into_iter()
        .map(|site| scopc_isl::with_budget(BUDGET, || extract::region(&unit, &site?)))
        .collect();
    let (identifiers, defines_main) = (unit.identifiers(), outline.defines("main"));
    Ok(SourceFile { path: path.to_owned(), text, regions, identifiers, defines_main })
}
