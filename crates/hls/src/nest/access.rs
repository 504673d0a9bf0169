//! How a nest walks through its arrays, and the values that pass between its iterations.

use scopc_frontend::{Access, RefId, Subscript, VarId};
use scopc_isl::{Dim, Map, Result, Val};
use scopc_sched::{Row, steps};
use scopc_scop::{Scop, StmtId};

use super::shape::values;
use crate::Context;
use crate::work::{Axes, Work};

/// A line buffer has at most this many rows, and a window as many columns beyond its lanes.
const WIDEST_HALO: i64 = 8;

/// A subscript, as a sum of the nest's axes and a rest.
#[derive(Clone, PartialEq)]
pub struct Form {
    pub steps: Vec<i64>,
    /// The rest, if it is a constant.
    pub offset: Option<i64>,
}

pub struct Reference {
    pub statement: StmtId,
    pub id: RefId,
    pub array: VarId,
    pub reads: bool,
    pub writes: bool,
    /// Whether an earlier reference of the statement does the same to the same element, so that one access serves both.
    pub is_repeat: bool,
    /// One for each dimension of the array's memory, if it is such a sum.
    pub forms: Vec<Option<Form>>,
}

impl Reference {
    /// The axes along which it may reach another element.
    pub fn moves(&self) -> Axes {
        let of =
            |form: &Form| form.steps.iter().enumerate().map(|(at, step)| Axes::from(*step != 0) << at).sum();
        self.forms.iter().fold(0, |all, form| all | form.as_ref().map_or(Axes::MAX, of))
    }
}

fn form(
    id: StmtId,
    access: &Access,
    dim: usize,
    rows: &[Row],
    moves: &[Option<Vec<f64>>],
) -> Result<Option<Form>> {
    let Subscript::Affine(function) = &access.subscripts[dim] else { return Ok(None) };
    let steps = moves.iter().map(|all| {
        all.as_ref().map(|all| all[dim]).filter(|step| step.fract() == 0.0).map(|step| step as i64)
    });
    let Some(steps) = steps.collect::<Option<Vec<_>>>() else { return Ok(None) };
    let mut rest = function.clone();
    for (row, step) in rows.iter().zip(&steps) {
        rest = rest.sub(&row.function(id).scale(&Val::int(*step)?)?)?;
    }
    if rest.only_piece()?.map_or(Ok(true), |piece| piece.involves_locals())? {
        // A division or a choice may move with any axis that it mentions.
        for at in 0..rest.dim(Dim::In)? {
            if rows.iter().any(|row| row.slope(id)[at] != 0)
                && rest.gist(&rest.domain()?)?.involves_dims(Dim::In, at, 1)?
            {
                return Ok(None);
            }
        }
    }
    Ok(Some(Form { steps, offset: rest.as_constant()? }))
}

pub fn references(
    context: &Context,
    statements: &[StmtId],
    around: &[Row],
    rows: &[Row],
) -> Result<Vec<Reference>> {
    let all = Vec::from_iter(around.iter().chain(rows));
    let mut found = Vec::new();
    for statement in statements.iter().copied() {
        let accesses = context.scop.statement(statement).body.accesses();
        for (at, (access, _)) in accesses.iter().enumerate() {
            let Some(array) = context.arrays.all.get(&access.variable) else { continue };
            let moves = steps(statement, access, &all)?.split_off(around.len());
            let forms = array
                .dims
                .iter()
                .map(|dim| form(statement, access, *dim, rows, &moves))
                .collect::<Result<_>>()?;
            let reads = access.kind.reads();
            let writes = access.kind.writes();
            let is_repeat = accesses[..at]
                .iter()
                .any(|(other, _)| other.kind == access.kind && other.is_same_element(access) == Ok(true));
            found.push(Reference {
                statement,
                id: access.id,
                array: access.variable,
                reads,
                writes,
                is_repeat,
                forms,
            });
        }
    }
    Ok(found)
}

/// An array that a nest of two loops reads as a stencil over several rows.
pub struct Line {
    pub array: VarId,
    /// The least and the greatest offset along each axis.
    pub offsets: [(i64, i64); 2],
}

impl Line {
    pub fn halo(&self, at: usize) -> i64 {
        self.offsets[at].1 - self.offsets[at].0
    }
}

pub fn lines(references: &[Reference]) -> Vec<Line> {
    let offsets = |reference: &Reference| match &reference.forms[..] {
        [Some(row), Some(column)] if !reference.writes && row.steps == [1, 0] && column.steps == [0, 1] => {
            Some([row.offset?, column.offset?])
        }
        _ => None,
    };
    let line = |array: VarId| {
        let all = references
            .iter()
            .filter(|reference| reference.array == array)
            .map(offsets)
            .collect::<Option<Vec<_>>>()?;
        let ends = |at: usize| {
            all.iter().fold((i64::MAX, i64::MIN), |(low, high), one| (low.min(one[at]), high.max(one[at])))
        };
        Some(Line { array, offsets: [ends(0), ends(1)] })
            .filter(|line| line.halo(0) > 0 && line.halo(0).max(line.halo(1)) <= WIDEST_HALO)
    };
    std::collections::BTreeSet::from_iter(references.iter().map(|reference| reference.array))
        .into_iter()
        .filter_map(line)
        .collect()
}

/// Values that one iteration of a nest writes and a later one reads.
pub struct Recurrence {
    pub array: VarId,
    /// The least and the greatest distance along each axis. None is negative.
    pub distances: Vec<(i64, i64)>,
    /// The cycles from the read to the write.
    pub latency: f64,
    /// Whether one statement keeps updating one element.
    pub is_accumulation: bool,
    /// Whether an iteration that gets such a value may pass one on.
    pub is_chain: bool,
}

/// A write, a read, and `{ Writer[] -> Reader[] }` for the values that may pass between them.
pub type Flow<'a> = ((StmtId, &'a Access), (StmtId, &'a Access), Map);

pub fn flows<'a>(scop: &'a Scop, statements: &[StmtId]) -> Result<Vec<Flow<'a>>> {
    let all = || {
        statements
            .iter()
            .flat_map(|id| scop.statement(*id).body.accesses().into_iter().map(|one| (*id, one.0)))
    };
    let mut found = Vec::new();
    for write in all().filter(|one| one.1.kind.writes()) {
        for read in all().filter(|one| one.1.kind.reads() && one.1.variable == write.1.variable) {
            let meetings = write.1.relation.apply_range(&read.1.relation.reverse()?)?;
            let pairs = scop.dependences.flow.extract_map(&meetings.space()?)?.intersect(&meetings)?;
            found.push((write, read, pairs.intersect_params(&scop.context)?));
        }
    }
    Ok(found)
}

pub fn recurrences(
    scop: &Scop,
    statements: &[StmtId],
    works: &[Work],
    around: &[Row],
    rows: &[Row],
) -> Result<Vec<Recurrence>> {
    let all = Vec::from_iter(around.iter().chain(rows));
    let mut found = Vec::new();
    for ((writer, write), (reader, read), pairs) in flows(scop, statements)? {
        let moved =
            pairs.apply_domain(&values(scop, writer, &all)?)?.apply_range(&values(scop, reader, &all)?)?;
        let moved = (0..around.len()).try_fold(moved, |map, at| map.equate(Dim::In, at, Dim::Out, at))?;
        let within = moved.deltas()?.project_out_all_params()?;
        if within.is_empty()? {
            continue;
        }
        let ends = |at| {
            Ok((
                within.dim_min_val(at)?.to_i64()?.unwrap_or(0),
                within.dim_max_val(at)?.to_i64()?.unwrap_or(i64::MAX),
            ))
        };
        let distances = (around.len()..all.len()).map(ends).collect::<Result<Vec<_>>>()?;
        if distances.iter().any(|(_, most)| *most > 0) {
            let own = statements.iter().position(|id| *id == reader).expect("the nest has the reader");
            let others: f64 = works.iter().map(|work| work.latency).sum::<f64>() - works[own].latency;
            found.push(Recurrence {
                array: write.variable,
                distances,
                latency: works[own].paths[&read.id] + if writer == reader { 0.0 } else { others },
                is_accumulation: writer == reader && read.is_same_element(write)?,
                is_chain: writer != reader || !moved.apply_range(&moved)?.is_empty()?,
            });
        }
    }
    Ok(found)
}
