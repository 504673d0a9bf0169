//! Rewrites a region's syntax tree so that more of it is plain accesses with affine subscripts.
//!
//! The result means the same only if what it [`Relies`] on holds, which extraction has to check.

mod forward;
mod helper;
mod inline;
mod members;
mod pass;
mod substitute;
mod tables;
mod value;

use std::collections::{BTreeSet, HashSet};

use super::Scopes;
use super::syntax::{ObjectId, Stmt};

#[derive(Default)]
pub struct Relies {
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
pub fn simplify<'a>(
    scopes: &mut Scopes<'a>,
    region: &'a Stmt<'a>,
    with_tables: bool,
) -> (&'a Stmt<'a>, Relies) {
    let mut relies = Relies::default();
    let region = inline::run(scopes, region, &mut relies);
    // A helper's parameters must give way before its members show, and those before their copies do.
    let region = forward::run(scopes, region, &mut relies);
    let region = members::run(scopes, region, &mut relies);
    let region = forward::run(scopes, region, &mut relies);
    let region = if with_tables { tables::run(scopes, region, &mut relies) } else { region };
    (region, relies)
}
