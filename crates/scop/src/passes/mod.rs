//! Transformations that remove false dependences. Each keeps every value that later code can read.

mod bins;
mod copy;
mod dead;
mod forward;
mod halve;
mod hoist;
mod intervals;
mod map;
mod overlap;
mod overwritten;
mod peel;
mod privatise;
mod reduce;
mod terms;
mod unroll;

pub(crate) use bins::lengths as table_lengths;
pub use reduce::{accumulation, free_type};
use scopc_frontend::{Access, Extent, Layout, Subscript, VarId, Variable};
use scopc_isl::{Error, Result};

use crate::program::{Placed, Program};
use crate::{Scop, Statement};

/// The most elements of a temporary array with several dimensions.
const SMALL_ARRAY: u64 = 4096;

/// A transformation that removes false dependences.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pass {
    /// Removes writes that nothing reads, or that store what is already there.
    DeadWrites,
    /// Replaces the reads of a scalar by a reload or a recomputation of its value.
    Forward,
    /// Gives each live range of a reused temporary a variable of its own.
    Split,
    /// Keeps a scalar in an array element that is unused meanwhile.
    Map,
    /// Gives each iteration its own copy of a temporary.
    Privatise,
    /// Lets the terms of a sum, product, extreme or bit operation be taken in any order.
    Reduce,
    /// Gives the few iterations that wrap around an edge, or that write what the others read, statements of their own.
    Peel,
    /// Saves the row and the column of a matrix that all others read before later steps overwrite them.
    Snapshot,
    /// Keeps a transposed copy of a matrix that a reduction reads down its columns.
    Transpose,
    /// Computes the terms of an ordered sum apart from adding them.
    Terms,
    /// Runs a chain of stencils tile by tile, and gives each tile its own part of the arrays between them.
    Overlap,
    /// Lets the second half of a loop whose edges wrap around count from the far end.
    Halve,
    /// Keeps the values of a matrix that later nests overwrite in a temporary.
    Overwritten,
    /// Copies a matrix before a nest that overwrites it, for the reads that see only its initial values.
    Initial,
    /// Writes out the loops over a stencil's window, and over the stages of a time step.
    Unroll,
    /// Fills a temporary once where each iteration would fill its own copy with the same values.
    Hoist,
    /// Gives the terms of a table over intervals that are far from both ends a statement of their own, which is a product.
    Intervals,
    /// Counts a histogram in a table of its own, of which each thread has a copy.
    Bins,
}

impl Pass {
    pub const ALL: &[Pass] = &[
        Pass::DeadWrites,
        Pass::Forward,
        Pass::Split,
        Pass::Map,
        Pass::Privatise,
        Pass::Reduce,
        Pass::Peel,
        Pass::Snapshot,
        Pass::Transpose,
        Pass::Terms,
        Pass::Overlap,
        Pass::Halve,
        Pass::Overwritten,
        Pass::Initial,
        Pass::Unroll,
        Pass::Hoist,
        Pass::Intervals,
        Pass::Bins,
    ];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Pass::DeadWrites => "dead-writes",
            Pass::Forward => "forward",
            Pass::Split => "split",
            Pass::Map => "map",
            Pass::Privatise => "privatise",
            Pass::Reduce => "reduce",
            Pass::Peel => "peel",
            Pass::Snapshot => "snapshot",
            Pass::Transpose => "transpose",
            Pass::Terms => "terms",
            Pass::Overlap => "overlap",
            Pass::Halve => "halve",
            Pass::Overwritten => "overwritten",
            Pass::Initial => "initial",
            Pass::Unroll => "unroll",
            Pass::Hoist => "hoist",
            Pass::Intervals => "intervals",
            Pass::Bins => "bins",
        }
    }
}

/// The passes that change storage. Those that need no new memory come first.
pub const STORAGE: &[Pass] =
    &[Pass::DeadWrites, Pass::Forward, Pass::Split, Pass::Map, Pass::DeadWrites, Pass::Privatise];

/// What one pass did.
#[derive(Clone, Debug)]
pub struct Step {
    pub pass: Pass,
    pub notes: Vec<String>,
    /// A statement before it in each nest that it might change.
    pub heads: Vec<String>,
    /// The statements after it.
    pub statements: Vec<Statement>,
}

/// A region on its way through the passes.
#[derive(Clone, Debug)]
pub struct Draft {
    program: Program,
    pub steps: Vec<Step>,
}

/// What the passes may do.
#[derive(Clone, Copy)]
pub struct Licence<'a> {
    pub disabled: &'a [Pass],
    pub reassociate: bool,
    /// The outermost loops in which they may act.
    pub nests: &'a [usize],
}

fn is_small(variable: &Variable) -> bool {
    let length = |extent: &Extent| if let Extent::Constant(length) = extent { Some(*length) } else { None };
    let size =
        variable.ty.shape().0.into_iter().try_fold(1_u64, |all, extent| all.checked_mul(length(extent)?));
    variable.rank <= 1 || size.is_some_and(|size| size <= SMALL_ARRAY) && variable.layout == Layout::Declared
}

/// Whether `id` is a matrix with a row, or a column, for each iteration of a loop that fills it anew. Copies of
/// those take less room than the matrix.
fn is_work_array(program: &Program, id: VarId) -> bool {
    let is_fresh = |(at, write): &(usize, &Access)| {
        let is_other = |access: &&Access| access.id == write.id || access.is_same_element(write) == Ok(false);
        program.statements[*at].definition().is_some()
            && program.statements[*at].accesses(id).iter().all(is_other)
    };
    let is_own = |(dim, depth): (usize, usize)| {
        program.accesses(id).iter().all(|(at, access)| {
            let (statement, Subscript::Affine(subscript)) =
                (&program.statements[*at], &access.subscripts[dim])
            else {
                return false;
            };
            let offset = || statement.iterators(depth + 1)?[depth].sub(subscript)?.as_constant();
            depth < statement.loops.len() && offset() == Ok(Some(0))
        })
    };
    let writes = program.writes(id);
    program.variable(id).rank == 2
        && writes.len() > 1
        && writes.iter().all(is_fresh)
        && [(0, 0), (1, 0), (0, 1), (1, 1)].into_iter().any(is_own)
}

impl Licence<'_> {
    fn covers(&self, statement: &Placed) -> bool {
        statement.loops.first().is_some_and(|outermost| self.nests.contains(&outermost.id))
    }

    /// Whether `id` is a scalar, a small array or a work array that a covered loop writes.
    fn is_temporary(&self, program: &Program, id: VarId) -> bool {
        let variable = program.variable(id);
        let writers = || program.writes(id).into_iter().map(|(at, _)| &program.statements[at]);
        (is_small(variable) || is_work_array(program, id))
            && !program.is_counter(id)
            && writers().any(|placed| self.covers(placed) && placed.loops.len() > variable.rank)
            && writers().all(|placed| variable.rank == 0 || placed.usage(id).writes == 1)
            && program.has_flow(id)
    }

    fn temporaries(&self, program: &Program) -> Vec<VarId> {
        program.variable_ids().filter(|id| self.is_temporary(program, *id)).collect()
    }
}

impl Draft {
    pub fn new(scop: &Scop) -> Result<Draft> {
        let mut program = Program::new(scop)?;
        dead::mark_needed(&mut program, scop)?;
        Ok(Draft { program, steps: Vec::new() })
    }

    /// The outermost loop of the source around the statement with this name.
    pub fn nest(&self, statement: &str) -> Option<usize> {
        Some(self.program.statements.iter().find(|placed| placed.name == statement)?.loops.first()?.id)
    }

    pub fn nests(&self) -> Vec<usize> {
        let mut all = Vec::from_iter(
            self.program.statements.iter().filter_map(|placed| Some(placed.loops.first()?.id)),
        );
        all.dedup();
        all
    }

    /// Whether `nest` writes a temporary.
    pub fn has_temporaries(&self, nest: usize) -> bool {
        !Licence { disabled: &[], reassociate: false, nests: &[nest] }.temporaries(&self.program).is_empty()
    }

    /// Whether `pass` may find work. It says no at little cost for those that few regions need.
    pub fn may_suit(&self, pass: Pass) -> Result<bool> {
        let program = &self.program;
        let mut variables = program.variable_ids();
        Ok(match pass {
            Pass::Overlap => {
                variables.any(|id| program.variable(id).is_scratch && program.variable(id).rank > 1)
            }
            Pass::Overwritten => variables.any(|id| overwritten::is_refilled(program, id)),
            Pass::Halve => program
                .statements
                .iter()
                .try_fold(false, |found, one| Ok::<_, Error>(found || halve::wraps(program, one)?))?,
            Pass::Unroll => (0..program.statements.len())
                .try_fold(false, |found, at| Ok::<_, Error>(found || unroll::suits(program, at)?))?,
            Pass::Intervals => (0..program.statements.len())
                .try_fold(false, |found, at| Ok::<_, Error>(found || intervals::may_pay(program, at)?))?,
            Pass::Bins => !program.tables.is_empty(),
            _ => true,
        })
    }

    /// Whether [`Pass::Terms`] may find work in the statement with this name, after [`Pass::Privatise`].
    pub fn has_terms(&self, statement: &str) -> bool {
        let mut all = self.program.statements.iter();
        all.any(|placed| placed.name == statement && terms::is_promising(&self.program, placed))
    }

    /// Whether the two differ in the statements of `nest`, or in what those touch.
    pub fn differs(&self, other: &Draft, nest: usize) -> bool {
        let outline = |draft: &Draft| {
            let inside = draft
                .program
                .statements
                .iter()
                .filter(|one| one.loops.first().is_some_and(|level| level.id == nest));
            let touched = |placed: &Placed| {
                Vec::from_iter(placed.body.accesses().iter().map(|(access, _)| access.variable))
            };
            Vec::from_iter(inside.map(|placed| (placed.name.clone(), touched(placed))))
        };
        outline(self) != outline(other)
    }

    /// This draft after `passes`, unless they find nothing to do.
    pub fn after(&self, passes: &[Pass], licence: Licence) -> Result<Option<Draft>> {
        let mut draft = self.clone();
        for (at, pass) in passes.iter().copied().enumerate() {
            let is_idle = passes[..at].contains(&pass) && draft.steps.len() == self.steps.len();
            if is_idle || licence.disabled.contains(&pass) {
                continue;
            }
            let run = match pass {
                Pass::DeadWrites => dead::run,
                Pass::Forward => forward::run,
                Pass::Split => split,
                Pass::Map => map::run,
                Pass::Privatise => privatise::run,
                Pass::Reduce => reduce::run,
                Pass::Peel => peel::run,
                Pass::Snapshot => copy::snapshot,
                Pass::Transpose => copy::transpose,
                Pass::Terms => terms::run,
                Pass::Overlap => overlap::run,
                Pass::Halve => halve::run,
                Pass::Overwritten => overwritten::run,
                Pass::Initial => copy::initial,
                Pass::Unroll => unroll::run,
                Pass::Hoist => hoist::run,
                Pass::Intervals => intervals::run,
                Pass::Bins => bins::run,
            };
            let head = |nest: &usize| {
                let is_inside =
                    |placed: &&Placed| placed.loops.first().is_some_and(|outermost| outermost.id == *nest);
                Some(draft.program.statements.iter().find(is_inside)?.name.clone())
            };
            let heads = licence.nests.iter().filter_map(head).collect();
            let notes = run(&mut draft.program, licence)?;
            if !notes.is_empty() {
                let statements =
                    draft.program.statements.iter().map(|placed| placed.statement.clone()).collect();
                draft.steps.push(Step { pass, notes, heads, statements });
            }
        }
        Ok((draft.steps.len() > self.steps.len()).then_some(draft))
    }

    /// The model of `original` without the false dependences on its temporaries, if it has any. Every statement stays, so
    /// that a schedule can name it.
    pub fn privatised(original: &Scop, disabled: &[Pass]) -> Result<Option<Scop>> {
        let mut program = Program::new(original)?;
        let nests =
            Vec::from_iter(program.statements.iter().filter_map(|placed| Some(placed.loops.first()?.id)));
        let licence = Licence { disabled, reassociate: false, nests: &nests };
        let mut notes = Vec::new();
        if !disabled.contains(&Pass::Split) {
            notes.extend(split(&mut program, licence)?);
        }
        if !disabled.contains(&Pass::Privatise) {
            notes.extend(privatise::keeping_statements(&mut program, licence)?);
        }
        (!notes.is_empty()).then(|| program.scop(original)).transpose()
    }

    /// The model of this draft. `original` is the one that it started from.
    pub fn scop(&self, original: &Scop) -> Result<Scop> {
        self.program.scop(original)
    }
}

fn split(program: &mut Program, licence: Licence) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for id in licence.temporaries(program) {
        let ranges = program.ranges(id, true)?;
        let mut is_reused = false;
        for range in ranges.iter().filter(|range| !range.is_live_in) {
            is_reused |= program.variable(id).rank == 0 || program.private_depth(range)? > 0;
        }
        if ranges.len() > 1 && is_reused {
            let added = program.detach(id, true)?;
            let names: Vec<_> = added.iter().map(|id| quoted(program, *id)).collect();
            notes.extend(
                (!added.is_empty())
                    .then(|| format!("{} is split into {}", quoted(program, id), names.join(", "))),
            );
        }
    }
    Ok(notes)
}

/// Runs analyses of values that are only worth a little time each. After a few that run out of it, it tries no more.
#[derive(Default)]
struct Patience {
    failures: usize,
}

impl Patience {
    const BUDGET: u64 = 150_000;
    const MOST_FAILURES: usize = 2;

    fn attempt<T: Default>(&mut self, analysis: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.failures == Patience::MOST_FAILURES {
            return Ok(T::default());
        }
        match scopc_isl::with_budget(Patience::BUDGET, analysis) {
            Err(scopc_isl::Error::Budget) => {
                self.failures += 1;
                Ok(T::default())
            }
            result => result,
        }
    }
}

fn quoted(program: &Program, id: VarId) -> String {
    format!("`{}`", program.variable(id).tuple)
}

/// Tries `change` on each temporary, which first becomes one that neither earlier nor later code knows.
/// `change` says what it did. If it says nothing, the program stays as it was.
fn each_temporary(
    program: &mut Program,
    temporaries: Vec<VarId>,
    change: impl Fn(&mut Program, VarId) -> Result<Option<String>>,
) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for id in temporaries {
        let ranges = program.ranges(id, false)?;
        let [range] = &ranges[..] else { continue };
        if range.is_live_in || program.private_depth(range)? == 0 && program.variable(id).rank > 0 {
            continue;
        }
        let mut trial = program.clone();
        let own = match program.variable(id).live_after {
            true => trial.detach(id, false)?.pop(),
            false => Some(id),
        };
        if let Some(note) = own.map(|own| change(&mut trial, own)).transpose()?.flatten() {
            notes.push(format!("{} {note}", quoted(program, id)));
            *program = trial;
        }
    }
    Ok(notes)
}
