//! The model that scheduling works on: a region's live statements, their dependences, and the
//! run-time test under which those are the whole truth.

mod accesses;
mod counters;
mod dependences;
mod error;
mod footprint;
mod guard;
pub mod offload;
mod overlap;
mod parts;
pub mod passes;
mod program;
mod promises;
mod sizes;
mod untiled;
mod usage;
mod witness;
pub mod zones;

use std::collections::HashMap;

pub use dependences::{Dependences, last_writes};
pub use error::{Error, Result};
pub use footprint::{Bounds, Footprint};
pub use guard::{Guard, PARAMETER_LIMIT, RowTest, Table};
pub use overlap::{Aliasing, Reach};
pub use parts::Part;
use scopc_frontend::{Body, Diagnostic, Region, VarId};
use scopc_isl::{Schedule, Set, UnionMap, UnionSet};
pub use usage::Usage;
pub use witness::{Meeting, Witness};

/// An index into [`Scop::statements`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StmtId(pub usize);

/// A statement of the region that the new code has to run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Statement {
    /// The name in relations.
    pub name: String,
    /// The position among the region's statements of the one that it is, or that a pass made it from.
    pub origin: usize,
    /// The counters of the loops around it in the source, outermost first.
    pub iterators: Vec<String>,
    /// The instances that the new code has to run.
    pub domain: Set,
    pub body: Body,
    /// Whether each instance keeps its place among all others.
    pub is_opaque: bool,
    /// Present if all that it writes is an accumulator, whose terms may be taken in any order. The
    /// dependences leave out that order if the accumulator is a scalar.
    pub reduction: Option<Reduction>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reduction {
    pub accumulator: VarId,
    /// As OpenMP spells it, or `fmin` or `fmax`, which pass over a NaN.
    pub operator: &'static str,
    /// Whether the accumulator is one for all instances: a scalar, or the table of a histogram.
    pub is_scalar: bool,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scop {
    pub region: Region,
    /// In source order.
    pub statements: Vec<Statement>,
    /// The order in which the source runs them.
    pub schedule: Schedule,
    pub parts: Part,
    /// Those within each of `parts`.
    pub dependences: Dependences,
    pub guard: Guard,
    pub reach: Reach,
    /// The parameter values that pass the guard. The rest of the model holds for these.
    pub context: Set,
    /// The parameter values that cost models should expect. Nothing may rely on them.
    pub typical: Set,
    /// Whether no array bounds some size, so that it may well be far larger.
    pub has_open_sizes: bool,
    /// Whether a model with larger parts has cost too much, so that the cheapest code will do.
    pub is_last_resort: bool,
    /// What the user could change to let more of the region be reordered.
    pub warnings: Vec<Diagnostic>,
}

impl Scop {
    /// Whether the source has both statements in the same innermost loop.
    pub fn are_beside(&self, a: StmtId, b: StmtId) -> bool {
        let innermost =
            |id| self.region.loops_around(self.statement(id).origin).last().map(|source| &source.statements);
        innermost(a) == innermost(b)
    }

    /// Whether a pass has split the source's statement into this one and others.
    pub fn is_piece(&self, id: StmtId) -> bool {
        let own = self.statement(id);
        self.statements.iter().any(|other| other.origin == own.origin && other.name != own.name)
    }

    /// Whether the statement adds to a table, whose elements threads can have copies of and vector lanes cannot.
    pub fn is_histogram(&self, id: StmtId) -> bool {
        let reduction = self.statement(id).reduction;
        reduction.is_some_and(|one| one.is_scalar && self.region.variable(one.accumulator).rank > 0)
    }

    pub fn is_written(&self, variable: scopc_frontend::VarId) -> bool {
        accesses::is_written(&self.region, variable)
    }

    /// No part has more than `largest_part` statements.
    pub fn new(
        mut region: Region,
        aliasing: Aliasing,
        reach: Reach,
        largest_part: usize,
    ) -> Result<Scop, Error> {
        let (mut guard, context) = guard::guard(&region)?;
        let mut warnings = Vec::new();
        if aliasing == Aliasing::Tested {
            if reach == Reach::Anywhere {
                warnings = overlap::order_the_untestable(&mut region, &context)?;
            }
            overlap::add_tests(&region, &context, reach, &mut guard)?;
        }
        guard::choose_scans(&region, &context, &mut guard)?;
        untiled::check(&region, &context)?;
        let statements = counters::live_statements(&region, &context)?;
        let schedule = region.schedule.intersect_domain(&domain(&statements)?)?;
        let parts = Part::new(&statements, &schedule, largest_part)?;
        let dependences = dependences::dependences(&region, &statements, &schedule, &parts, None)?;
        let (typical, has_open_sizes) = sizes::typical(&region, &context)?;
        Ok(Scop {
            region,
            statements,
            schedule,
            parts,
            dependences,
            guard,
            reach,
            context,
            typical,
            has_open_sizes,
            is_last_resort: largest_part == 1,
            warnings,
        })
    }

    /// Says why `region` would have no model, or one with a statement that has to keep its place. It takes no dependences.
    pub fn foresee(region: &Region, aliasing: Aliasing) -> Result<(), Error> {
        let (mut region, (mut guard, context)) = (region.clone(), guard::guard(region)?);
        if aliasing == Aliasing::Tested {
            if let Some(mut warning) =
                overlap::order_the_untestable(&mut region, &context)?.into_iter().next()
            {
                warning.message = warning.message.replace(overlap::KEEPS_ORDER, "");
                return Err(warning.into());
            }
            overlap::add_tests(&region, &context, Reach::Anywhere, &mut guard)?;
        }
        guard::choose_scans(&region, &context, &mut guard)?;
        untiled::check(&region, &context)
    }

    /// Whether an opaque statement may still run on the threads of a loop that the user has called independent.
    pub fn is_independent(&self, id: StmtId) -> bool {
        self.region.is_independent(self.source(id))
    }

    pub fn statement(&self, id: StmtId) -> &Statement {
        &self.statements[id.0]
    }

    /// What the user wrote for it.
    pub fn source(&self, id: StmtId) -> &scopc_frontend::Statement {
        &self.region.statements[self.statement(id).origin]
    }

    pub fn statement_ids(&self) -> impl Iterator<Item = StmtId> + use<> {
        (0..self.statements.len()).map(StmtId)
    }

    pub fn statement_named(&self, name: &str) -> Option<StmtId> {
        self.statements.iter().position(|statement| statement.name == name).map(StmtId)
    }

    /// `{ Writer[] -> Array[] }`: the writes whose value code after the region may see. It can cost
    /// far more than the dependences, so it is computed only on request.
    pub fn live_out(&self) -> scopc_isl::Result<UnionMap> {
        dependences::live_out(self)
    }

    /// The memory that the region writes and later code may read.
    pub fn results(&self) -> Result<Vec<Footprint>, Error> {
        overlap::results(&self.region, &self.context)
    }

    /// A value for each parameter, near `size`, at which the region does work and stays within its arrays.
    pub fn sample_parameters(&self, size: i64) -> scopc_isl::Result<Vec<(String, i64)>> {
        sizes::sample(&self.region, &self.context, size)
    }

    /// The range of the affine subscripts `dim` of `variable`, at these values of the parameters.
    pub fn subscripts_at(
        &self,
        variable: VarId,
        dim: usize,
        parameters: &HashMap<String, i64>,
    ) -> scopc_isl::Result<Option<(i64, i64)>> {
        sizes::subscripts_at(&self.region, variable, dim, parameters)
    }
}

fn domain(statements: &[Statement]) -> scopc_isl::Result<UnionSet> {
    statements.iter().try_fold(UnionSet::empty()?, |all, statement| all.add_set(&statement.domain))
}
