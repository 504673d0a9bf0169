//! One dimension of a schedule.

use std::collections::BTreeMap;

use scopc_frontend::{Access, Subscript};
use scopc_isl::{Dim, Map, MultiUnionPwAff, PwAff, Result, ScheduleNode, UnionMap, UnionPwAff, Val};
use scopc_scop::{Scop, StmtId};

use crate::parallelotope::{along, directions};

/// The coefficients of a statement's iterators in an affine function.
pub type Slope = Vec<i64>;

/// An affine function `{ Stmt[] -> [value] }` for each of some statements.
#[derive(Clone, Debug, Default)]
pub struct Row(BTreeMap<StmtId, (PwAff, Slope)>);

/// The slope of `function`, without its divisions, if all its pieces that are not level have one.
pub fn slope(function: &PwAff) -> Result<Option<Slope>> {
    let Some(aff) = function.only_piece()? else {
        let cells = Some(function.cells()?).filter(|cells| cells.len() > 1).unwrap_or_default();
        let mut slopes = Vec::new();
        for cell in cells {
            let piece = function.intersect_domain(&cell)?;
            slopes.push(if piece.n_piece()? == 1 { slope(&piece)? } else { None });
        }
        slopes.retain(|slope| slope.as_ref().is_none_or(|slope| slope.iter().any(|factor| *factor != 0)));
        slopes.dedup();
        return Ok(slopes.pop().flatten().filter(|_| slopes.is_empty()));
    };
    (0..aff.dim(Dim::In)?).map(|at| aff.coefficient(Dim::In, at)?.to_i64()).collect()
}

/// For each of `rows`, how far each subscript of `access` moves in a step of that row while the others stand
/// still. There is no answer for a row that follows from those before it, or for a subscript with no one slope.
pub fn steps(statement: StmtId, access: &Access, rows: &[&Row]) -> Result<Vec<Option<Vec<f64>>>> {
    let slopes = access.subscripts.iter().map(|subscript| match subscript {
        Subscript::Affine(function) => slope(function),
        Subscript::Dynamic(_) => Ok(None),
    });
    let slopes = slopes.collect::<Result<Vec<_>>>()?;
    let found = directions(access.relation.dim(Dim::In)?, rows.iter().map(|row| row.slope(statement)));
    let along_all = |direction: Option<Vec<f64>>| {
        slopes.iter().map(|slope| Some(along(slope.as_ref()?, direction.as_ref()?))).collect()
    };
    Ok(found.into_iter().map(along_all).collect())
}

impl Row {
    /// The row that `function` is for the statements of `scop`, if it is plainly affine.
    pub fn new(scop: &Scop, function: &UnionPwAff) -> Result<Option<Row>> {
        let mut row = Row::default();
        for part in function.parts()? {
            let name = part.domain_space()?.tuple_name(Dim::Set)?;
            let Some(id) = name.and_then(|name| scop.statement_named(&name)) else { continue };
            match (part.only_piece()?, slope(&part)?) {
                (Some(aff), Some(slope)) if !aff.involves_locals()? => {
                    row.0.insert(id, (part.gist(&part.domain()?)?.drop_unused_params()?, slope))
                }
                _ => return Ok(None),
            };
        }
        Ok(Some(row))
    }

    /// The members of a band node that are plainly affine.
    pub(crate) fn of_band(scop: &Scop, band: &ScheduleNode) -> Result<Vec<Row>> {
        let members = band.band_partial_schedule()?;
        (0..members.size()?)
            .filter_map(|at| members.at(at).and_then(|row| Row::new(scop, &row)).transpose())
            .collect()
    }

    /// A row of any functions. One that is not plainly affine has no slope, so it counts for none of a statement's loops.
    pub(crate) fn of_functions(functions: impl IntoIterator<Item = (StmtId, PwAff)>) -> Result<(Row, bool)> {
        let mut row = Row::default();
        let mut is_plain = true;
        for (id, function) in functions {
            let slope = match function.only_piece()? {
                Some(aff) if !aff.involves_locals()? => slope(&function)?,
                _ => None,
            };
            is_plain &= slope.is_some();
            let level = vec![0; function.dim(Dim::In)?];
            row.0.insert(id, (function.drop_unused_params()?, slope.unwrap_or(level)));
        }
        Ok((row, is_plain))
    }

    /// The depth of the innermost loop of the source that it moves. Users know it by that loop.
    pub fn source_loop(&self, statement: StmtId) -> Option<usize> {
        self.slope(statement).iter().rposition(|factor| *factor != 0)
    }

    pub fn covers(&self, statement: StmtId) -> bool {
        self.0.contains_key(&statement)
    }

    pub(crate) fn statements(&self) -> impl Iterator<Item = StmtId> {
        self.0.keys().copied()
    }

    /// Adds the functions of `other`, which is for other statements.
    pub(crate) fn extend(&mut self, other: &Row) {
        self.0.extend(other.0.clone());
    }

    /// This row for the statements that have new `numbers`.
    pub(crate) fn renumbered(&self, numbers: &BTreeMap<StmtId, StmtId>) -> Row {
        Row(self.0.iter().filter_map(|(id, own)| Some((*numbers.get(id)?, own.clone()))).collect())
    }

    pub fn function(&self, statement: StmtId) -> &PwAff {
        &self.0[&statement].0
    }

    pub fn slope(&self, statement: StmtId) -> &[i64] {
        &self.0[&statement].1
    }

    pub fn only(&self, statements: &[StmtId]) -> Row {
        Row(statements.iter().map(|id| (*id, self.0[id].clone())).collect())
    }

    /// This row together with `other`, on other statements, which is delayed by `shift`.
    pub fn joined(&self, other: &Row, shift: i64) -> Result<Row> {
        let mut row = self.clone();
        for (id, (function, slope)) in &other.0 {
            let shifted = function.add(&PwAff::constant(&function.domain_space()?, shift)?)?;
            row.0.insert(*id, (shifted, slope.clone()));
        }
        Ok(row)
    }

    /// This row plus a function of the parameters.
    pub(crate) fn moved(&self, by: &PwAff) -> Result<Row> {
        let each = self.0.iter().map(|(id, (function, slope))| {
            let by = by.insert_domain(&function.domain_space()?.drop_all_params()?)?;
            Ok((*id, (function.add(&by)?.drop_unused_params()?, slope.clone())))
        });
        Ok(Row(each.collect::<Result<_>>()?))
    }

    /// Whether it has the functions of `other` for all statements of that.
    pub(crate) fn is_same(&self, other: &Row) -> Result<bool> {
        other.statements().try_fold(true, |is_same, id| {
            Ok(is_same
                && self.slope(id) == other.slope(id)
                && self.function(id).is_equal(other.function(id))?)
        })
    }

    pub(crate) fn reversed(&self) -> Result<Row> {
        let each = self.0.iter().map(|(id, (function, slope))| {
            Ok((*id, (function.neg()?, slope.iter().map(|factor| -factor).collect())))
        });
        Ok(Row(each.collect::<Result<_>>()?))
    }

    pub(crate) fn plus(&self, other: &Row) -> Result<Row> {
        let sums = self.0.iter().map(|(id, (function, slope))| {
            let slope = slope.iter().zip(other.slope(*id)).map(|(a, b)| a + b).collect();
            Ok((*id, (function.add(other.function(*id))?, slope)))
        });
        Ok(Row(sums.collect::<Result<_>>()?))
    }

    /// The numbers of its tiles of `size` values.
    pub(crate) fn coarsened(&self, size: i64) -> Result<Row> {
        if size == 1 {
            return Ok(self.clone());
        }
        let each =
            self.0.iter().map(|(id, (part, _))| Ok((*id, part.scale_down(&Val::int(size)?)?.floor()?)));
        Ok(Row::of_functions(each.collect::<Result<Vec<_>>>()?)?.0)
    }

    /// The most values that it spans in one iteration of the loops `around` it, which come with their tile sizes.
    pub(crate) fn most_values(&self, scop: &Scop, around: &[(Row, i64)]) -> Result<Option<i64>> {
        let mut most = 1;
        for (id, (function, _)) in &self.0 {
            let domain = scop.statement(*id).domain.intersect_params(&scop.context)?;
            let pairs = UnionMap::from_map(&Map::from_domain_and_range(&domain, &domain)?)?;
            let pairs =
                around.iter().try_fold(pairs, |pairs, (row, size)| row.only(&[*id]).ties(&pairs, *size))?;
            let value = Map::from_pw_aff(function)?;
            for map in pairs.maps()? {
                let gaps =
                    map.apply_domain(&value)?.apply_range(&value)?.deltas()?.project_out_all_params()?;
                let Some(widest) = gaps.dim_max_val(0)?.to_i64()? else { return Ok(None) };
                most = most.max(widest.saturating_add(1));
            }
        }
        Ok(Some(most))
    }

    pub(crate) fn tiles(&self, size: i64) -> Result<MultiUnionPwAff> {
        let size = Val::int(size)?;
        let parts: Result<Vec<_>> =
            self.0.values().map(|(part, _)| part.scale_down(&size)?.floor()).collect();
        MultiUnionPwAff::from_union_pw_aff(&UnionPwAff::from_parts(&parts?)?)
    }

    /// Whether no pair in `dependences`, `{ Source[] -> Sink[] }`, goes backwards along this row.
    pub fn respects(&self, dependences: &UnionMap) -> Result<bool> {
        dependences.lex_gt_at(&self.tiles(1)?)?.is_empty()
    }

    /// Whether some pair in `dependences` goes forwards along this row.
    pub fn carries(&self, dependences: &UnionMap) -> Result<bool> {
        Ok(!dependences.lex_lt_at(&self.tiles(1)?)?.is_empty()?)
    }

    /// Whether no pair in `dependences` moves along this row, either way.
    pub fn is_parallel(&self, dependences: &UnionMap) -> Result<bool> {
        Ok(!self.carries(dependences)? && self.respects(dependences)?)
    }

    /// The pairs in `dependences` that fall in one tile of `size` values.
    pub fn ties(&self, dependences: &UnionMap, size: i64) -> Result<UnionMap> {
        dependences.eq_at(&self.tiles(size)?)
    }
}
