//! What the search needs to know about one nest, as plain numbers.

mod access;
mod shape;

pub use access::{Form, Line, Recurrence, Reference, flows};
use scopc_codegen::{counter_stem, cpp};
use scopc_frontend::{Access, RefId, VarId};
use scopc_isl::Result;
use scopc_sched::{Row, Tree, dataflow};
use scopc_scop::passes::accumulation;
use scopc_scop::{Scop, StmtId};

use crate::Context;
use crate::control::{self, DataLoop};
use crate::work::{Axes, Operation, Work};

/// One loop of a nest.
pub struct Axis {
    /// It starts at 0, or just after, if it is bounded.
    pub row: Row,
    /// The source's name for it.
    pub name: String,
    pub is_bounded: bool,
    /// The number of values from 0 to its last, or the number expected if it has no bound.
    pub extent: i64,
    /// Whether it always has all those values.
    pub is_straight: bool,
    /// The number of values that it is expected to take once each other axis is fixed. Its own entry is for none.
    pub spans: Vec<f64>,
}

impl Axis {
    pub fn stem(&self) -> String {
        cpp::safe(&self.name)
    }
}

/// A sum or product whose terms may be combined as a tree.
pub struct Regrouping {
    pub accumulator: VarId,
    pub references: Vec<RefId>,
    pub operator: &'static str,
    /// Those along which the accumulator stays.
    pub axes: Axes,
}

pub struct Nest {
    /// In the order in which they run at one point.
    pub statements: Vec<StmtId>,
    pub axes: Vec<Axis>,
    /// The expected iterations of each loop around it.
    pub outer: Vec<f64>,
    pub references: Vec<Reference>,
    pub recurrences: Vec<Recurrence>,
    pub lines: Vec<Line>,
    pub regrouping: Option<Regrouping>,
    pub operations: Vec<Operation>,
    /// The cycles through the operators of one point.
    pub latency: f64,
    /// The loops on data of each statement. If there are any, the nest's own loops have no pipeline.
    pub data_loops: Vec<Vec<DataLoop>>,
}

fn regrouping(
    scop: &Scop,
    statements: &[StmtId],
    references: &[Reference],
    count: usize,
) -> Result<Option<Regrouping>> {
    let [id] = statements[..] else { return Ok(None) };
    let statement = scop.statement(id);
    let Some((target, operator)) = accumulation(&scop.region, &statement.body) else { return Ok(None) };
    let mut own = Vec::new();
    for (access, _) in statement.body.accesses().into_iter().filter(|one| one.0.variable == target.variable) {
        if access.is_same_element(target)? {
            own.push(access.id);
        } else if !access
            .relation
            .intersect(&target.relation)?
            .intersect_domain(&statement.domain)?
            .is_empty()?
        {
            return Ok(None);
        }
    }
    let moves =
        references.iter().find(|reference| reference.id == target.id).map_or(Axes::MAX, Reference::moves);
    let axes = !moves & ((1 << count) - 1);
    Ok((axes != 0).then_some(Regrouping { accumulator: target.variable, references: own, operator, axes }))
}

impl Nest {
    pub fn has_loops(&self) -> bool {
        self.data_loops.iter().any(|loops| !loops.is_empty())
    }

    /// `inside` is that of a tile of the outline, and `around` has the rows of the loops around it.
    pub fn new(context: &Context, inside: &Tree, around: &[Row]) -> Result<Nest> {
        let scop = context.scop;
        let (rows, statements) = dataflow::band(inside);
        let from = |leads: &[i64]| {
            let shifted =
                rows.iter().zip(leads).map(|(row, lead)| shape::from(scop, &statements, row, *lead));
            shifted
                .collect::<Result<Vec<_>>>()
                .map(|all| all.into_iter().unzip::<_, _, Vec<Row>, Vec<Option<i64>>>())
        };
        let (mut shifted, mut extents) = from(&vec![0; rows.len()])?;
        let mut references = access::references(context, &statements, around, &shifted)?;
        let mut lines = if extents.contains(&None) { Vec::new() } else { access::lines(&references) };
        if !lines.is_empty() {
            // The first iterations only fill the line buffers.
            (shifted, extents) =
                from(&[0, 1].map(|at| lines.iter().map(|line| line.halo(at)).max().unwrap_or(0)))?;
            references = access::references(context, &statements, around, &shifted)?;
            lines = access::lines(&references);
        }

        let is_written =
            |id: VarId| references.iter().any(|reference| reference.array == id && reference.writes);
        let work_of = |id: &StmtId| {
            let varies = |access: &Access| match references
                .iter()
                .find(|reference| (reference.statement, reference.id) == (*id, access.id))
            {
                Some(found) if is_written(found.array) => Axes::MAX,
                found => found.map_or(0, Reference::moves),
            };
            Work::of(&context.machine, &scop.statement(*id).body, &varies)
        };
        let works = Vec::from_iter(statements.iter().map(work_of));
        let times = Vec::from_iter(
            statements.iter().map(|id| control::time(&context.machine, &scop.statement(*id).body)),
        );
        let recurrences = access::recurrences(scop, &statements, &works, around, &shifted)?;
        let shape::Shape { outer, spans, straight } =
            shape::Shape::new(context, &statements, around, &shifted)?;
        let axes = shifted.into_iter().zip(extents).zip(spans).zip(straight).enumerate();
        let axes = axes.map(|(at, (((row, extent), spans), is_straight))| Axis {
            name: counter_stem(scop, &row, inside),
            row,
            is_bounded: extent.is_some(),
            extent: extent.unwrap_or(spans[at] as i64),
            is_straight,
            spans,
        });
        Ok(Nest {
            regrouping: regrouping(scop, &statements, &references, rows.len())?
                .filter(|_| context.options.reassociate),
            latency: works
                .iter()
                .zip(&times)
                .map(|(work, (once, loops))| if loops.is_empty() { work.latency } else { *once })
                .sum(),
            data_loops: times.into_iter().map(|one| one.1).collect(),
            operations: works.into_iter().flat_map(|work| work.operations).collect(),
            axes: axes.collect(),
            statements,
            outer,
            references,
            recurrences,
            lines,
        })
    }
}
