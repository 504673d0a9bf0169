//! The run-time test that the new code beats the original at these sizes.

use scopc_codegen::{Condition, Int, Load, Node, Printer, Relation, Value, check_ranges, open_ends};
use scopc_isl::{Dim, Map, Result, Set};
use scopc_sched::{Gain, Gains, Loop, Row, Step, THREAD_WORK, Tree};
use scopc_scop::{Scop, StmtId};

/// The cycles of work that dwarf the rest of the guard, a call of `malloc`, and one of the OpenMP library.
const LEAST_WORK: f64 = 2_000.0;

/// Those for each further start of a parallel loop, which calls that library even on one thread.
const START_WORK: f64 = 5_000.0;

/// Those for each row of a table of pointers, which the guard compares with the others.
const ROW_WORK: f64 = 30.0;

/// The iterations from which a new innermost loop makes up for its start, and those of one in a skewed tile.
const LONG: [i128; 2] = [8, 24];

pub struct Pays {
    /// Whether nothing is gained on one thread.
    pub needs_team: bool,
    lengths: Condition,
    work: Load,
    /// The work that it takes.
    least: Load,
}

/// The number of values of `row` over all instances of the statement, if it has any.
fn length(scop: &Scop, id: StmtId, row: &Row) -> Result<Int> {
    let domain = &scop.statement(id).domain;
    span(scop, &domain.apply(&Map::from_pw_aff(row.function(id))?)?)
}

fn span(scop: &Scop, values: &Set) -> Result<Int> {
    let context = scop.context.intersect(&values.params()?)?;
    if context.is_empty()? {
        return Ok(0.into());
    }
    let (first, last) = open_ends(&scop.region, values, &context)?;
    Ok(last - first + 1)
}

/// Adds the cost of starting the parallel loop among `loops`, each time that those around it come to it.
fn add_starts(least: &mut Load, scop: &Scop, id: StmtId, loops: &[&Loop]) -> Result<()> {
    let Some(threaded) = loops.iter().position(|inner| inner.run.has_threads()).filter(|at| *at > 0) else {
        return Ok(());
    };
    let trips = |inner: &Loop| match &inner.step {
        Step::Point(row) => length(scop, id, row),
        Step::Tile(row, size) => Ok(length(scop, id, row)?.over((*size).into())),
        Step::Wavefront => Ok(0.into()),
    };
    let mut counts = Vec::new();
    for (at, inner) in loops[..threaded].iter().enumerate() {
        counts.push(match inner.step {
            Step::Wavefront => trips(loops[at + 1])? + trips(loops[at + 2])?,
            _ => trips(inner)?,
        });
    }
    least.add_once(START_WORK, counts);
    Ok(())
}

impl Pays {
    pub fn new(scop: &Scop, tree: &Tree, gains: &Gains) -> Result<Pays> {
        let best = gains.iter().filter_map(|one| one.1).max();
        let is_heavy = |id| gains.iter().any(|one| one.0 == id);
        let work =
            Load::of(scop, tree, &|id, _| is_heavy(id).then(|| &scop.statement(id).domain), &scop.context)?;
        let (mut least, mut lengths) = (Load::default(), Vec::new());
        // The scheduler has judged constant sizes.
        if !work.is_constant() {
            let is_light = best >= Some(Gain::Order) && scop.guard.scans.is_empty();
            least.add_once(if is_light { LEAST_WORK } else { 2.0 * THREAD_WORK }, Vec::new());
            for (leaf, loops) in tree.leaves() {
                let id = leaf.statement;
                let Some((_, gain)) = gains.iter().find(|one| one.0 == id) else { continue };
                add_starts(&mut least, scop, id, &loops)?;
                let is_skewed = loops.iter().any(|inner| matches!(inner.step, Step::Wavefront));
                let innermost = Loop::point_rows(&loops).pop().and_then(|row| row.source_loop(id));
                if let (Some(Gain::Order | Gain::Locality), Some(at)) = (gain, innermost) {
                    let (domain, dims) =
                        (&scop.statement(id).domain, scop.statement(id).domain.dim(Dim::Set)?);
                    let values =
                        domain.project_out(Dim::Set, at + 1, dims - at - 1)?.project_out(Dim::Set, 0, at)?;
                    let length = span(scop, &values)?;
                    if length.as_constant().is_none() && *gain == best {
                        lengths.push((length, LONG[usize::from(is_skewed)]));
                    }
                }
            }
            for table in &scop.guard.tables {
                let dims = table.elements.dim(Dim::Set)?;
                least.add(
                    scop,
                    &table.elements.project_out(Dim::Set, dims - 1, 1)?,
                    ROW_WORK,
                    &scop.context,
                )?;
            }
        }
        lengths.sort();
        lengths.dedup();
        let each = lengths
            .into_iter()
            .map(|(length, least)| Condition::compare(length, Relation::AtLeast, least.into()));
        let lengths = each.fold(Condition::Always(true), Condition::and);
        let values = [work.value(), least.value(), Value::Test(lengths.clone())];
        check_ranges(&scop.region, &values.map(Node::Do), &[])?;
        Ok(Pays { needs_team: best == Some(Gain::Threads), lengths, work, least })
    }

    pub fn tests(&self, printer: &Printer) -> Vec<String> {
        let lengths = (self.lengths != Condition::Always(true)).then(|| printer.condition(&self.lengths));
        let [work, least] = [&self.work, &self.least].map(|load| printer.value(&load.value()));
        lengths.into_iter().chain((!self.work.is_constant()).then(|| format!("{work} >= {least}"))).collect()
    }
}
