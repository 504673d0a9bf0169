//! The normal form: rewrites that bring the many ways to say one thing in C to counted loops over plain subscripts.
//!
//! The result means the same only under what its [`Form`] relies on, which extraction turns into run-time tests.

mod build;
mod constants;
mod copies;
mod effects;
mod facts;
mod flips;
mod forward;
mod guards;
mod induction;
mod invariants;
pub mod live;
mod locals;
mod members;
mod offsets;
pub mod openmp;
mod pass;
mod places;
mod poly;
mod print;
mod quotients;
mod ranges;
pub mod scans;
mod settle;
mod shifts;
mod structure;
mod substitute;
mod tables;
mod tiled;
mod trips;
mod unrolled;
mod unused;
mod walk;

use std::collections::{BTreeSet, HashMap};

pub use places::{witnessed, written};
pub use poly::{EXACT, keeps_value};
pub use print::Printer;

use super::Scopes;
use super::syntax::{Expr, ObjectId, Stmt};
use crate::{Diagnostic, Marks, Span};

/// What a region's normal form needs beside its statements.
#[derive(Default)]
pub struct Form<'a> {
    /// Whether all rewrites apply, or only those that keep the source's loops.
    pub is_full: bool,
    /// Whether the data has to be copied, which takes dense arrays.
    pub is_for_device: bool,
    /// The variables that are declared around the region.
    pub outer: Vec<ObjectId>,
    /// The lines of C that run before the region's new code.
    pub before: Vec<String>,
    /// What runs after it. It is outside the model.
    pub after: Vec<Stmt<'a>>,
    /// Conditions on invariants, each with what happens otherwise. The original runs unless all hold.
    pub tests: Vec<(&'a Expr<'a>, &'static str)>,
    /// Numbers and pointers that a pointer may reach, and that must keep their value.
    pub fixed: BTreeSet<ObjectId>,
    /// Arrays of pointers whose entries must keep their value.
    pub unchanged_tables: BTreeSet<ObjectId>,
    /// Arrays of pointers that now have this many subscripts.
    pub tables: HashMap<ObjectId, usize>,
    /// The least and the greatest value of the parts of subscripts, by their addresses.
    pub ranges: HashMap<usize, [&'a Expr<'a>; 2]>,
    pub scans: Vec<scans::Scan>,
    /// What is known about loops, by their first tokens.
    pub marks: HashMap<usize, Marks>,
    /// The variables of `reduction` clauses, each with the code that its clause is for.
    pub regrouped: Vec<(ObjectId, Span)>,
    /// The first directive that starts a team.
    pub team: Option<Span>,
    /// Whether the tree has changed at all.
    pub is_changed: bool,
    /// Whether a rewrite that only the full form has lets the model say more.
    pub has_gained: bool,
    /// Whether the region works on copies of pointers or integers that the source changes.
    pub has_copies: bool,
    /// The variables that the region has got copies of and later code reads, each with one for its last value.
    results: Vec<(ObjectId, ObjectId)>,
}

impl Form<'_> {
    /// Whether the loops have to keep the counters in which their tiles will be checked.
    fn is_untiled(&self) -> bool {
        self.marks.values().any(|marks| marks.untiled.is_some())
    }

    /// The iterations of `whole` are no longer those that the user has called independent.
    fn forget_independence(&mut self, whole: &Stmt) {
        self.marks.entry(whole.tokens.0).or_default().independence = None;
    }
}

pub type Rewrite = for<'a> fn(&mut Scopes<'a>, &'a Stmt<'a>, &mut Form<'a>) -> &'a Stmt<'a>;

/// The rewrites that keep the source's loops and assignments, by which stored schedules and tunings name statements.
pub const BASIC: &[Rewrite] = &[
    // A helper's parameters must give way before its members show, and those before their copies do.
    forward::run,
    unused::run,
    members::run,
    places::witness,
    forward::run,
    unused::run,
];

/// The same, and tables of rows get their dimensions.
pub const SHAPED: &[Rewrite] = &[basic, tables::run, ranges::run];

fn basic<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    apply(scopes, region, BASIC, form)
}

fn apply<'a>(
    scopes: &mut Scopes<'a>,
    region: &'a Stmt<'a>,
    rewrites: &[Rewrite],
    form: &mut Form<'a>,
) -> &'a Stmt<'a> {
    rewrites.iter().fold(region, |region, rewrite| rewrite(scopes, region, form))
}

pub const FULL: &[Rewrite] = &[
    forward::run,
    unused::run,
    // Each round follows one more pointer, as in `net->layer->dims[1]`.
    members::run,
    places::run,
    members::run,
    places::run,
    members::run,
    places::witness,
    effects::run,
    copies::take,
    constants::run,
    offsets::run,
    forward::run,
    locals::run,
    // Before a step that is known only at run time is counted away.
    tiled::run,
    induction::run,
    forward::run,
    settle::run,
    locals::run,
    flips::run,
    forward::run,
    places::run,
    places::witness,
    forward::run,
    // A loop's last values may rest on a place that has only now become a variable.
    induction::run,
    forward::run,
    locals::run,
    unrolled::run,
    quotients::run,
    forward::run,
    settle::run,
    shifts::run,
    settle::run,
    copies::give_back,
    locals::run,
    guards::run,
    invariants::run,
    tables::run,
    ranges::run,
];

/// `region` without calls and jumps where that is possible, and then after `rewrites`.
pub fn normalise<'a>(
    scopes: &mut Scopes<'a>,
    region: &'a Stmt<'a>,
    rewrites: &[Rewrite],
    form: &mut Form<'a>,
) -> Result<&'a Stmt<'a>, Diagnostic> {
    let region = structure::run(scopes, region, form);
    scopes.check(region)?;
    Ok(apply(scopes, region, rewrites, form))
}
