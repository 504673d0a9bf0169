//! Rewrites a region's syntax tree so that more of it is plain accesses with affine subscripts.
//!
//! The result means the same only if what it [`Form`] on holds, which extraction has to check.

mod build;
mod forward;
mod members;
mod pass;
mod structure;
mod substitute;
mod tables;

use std::collections::{BTreeSet, HashSet};

use super::Scopes;
use super::syntax::{Expr, ObjectId, Stmt};

#[derive(Default)]
pub struct Form<'a> {
    /// The variables that are declared around the region.
    pub outer: Vec<ObjectId>,
    /// What runs after the region's new code. It is outside the model.
    pub after: Vec<Stmt<'a>>,
    /// Conditions on invariants, each with what happens otherwise. The original runs unless all hold.
    pub tests: Vec<(&'a Expr<'a>, &'static str)>,
    /// Integers and pointers that a pointer may reach, and that must keep their value.
    pub fixed: BTreeSet<ObjectId>,
    /// Arrays of pointers whose entries must keep their value.
    pub unchanged_tables: BTreeSet<ObjectId>,
    /// Arrays of pointers that now have two subscripts.
    pub tables: HashSet<ObjectId>,
    /// Whether the tree has changed at all.
    pub is_changed: bool,
}

/// With `with_tables`, arrays of pointers to rows are read as arrays of two dimensions.
pub fn normalise<'a>(
    scopes: &mut Scopes<'a>,
    region: &'a Stmt<'a>,
    with_tables: bool,
) -> Result<(&'a Stmt<'a>, Form<'a>), crate::Diagnostic> {
    let mut form = Form::default();
    let region = structure::run(scopes, region, &mut form);
    scopes.check(region)?;
    // A helper's parameters must give way before its members show, and those before their copies do.
    let region = forward::run(scopes, region, &mut form);
    let region = members::run(scopes, region, &mut form);
    let region = forward::run(scopes, region, &mut form);
    let region = if with_tables { tables::run(scopes, region, &mut form) } else { region };
    Ok((region, form))
}
