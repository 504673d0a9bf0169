//! The extents of a nest's loops.

use scopc_isl::{Dim, Map, Result, Set, Space, Val};
use scopc_sched::{Instances, Row};
use scopc_scop::offload::subscript;
use scopc_scop::{Scop, StmtId};

use crate::Context;
use crate::bounds::range;

/// The span of a loop that nothing bounds, even at the expected sizes.
const UNKNOWN_SPAN: i64 = 1024;

/// `{ Stmt[] -> [the value of each of rows] }`
pub fn values(scop: &Scop, id: StmtId, rows: &[&Row]) -> Result<Map> {
    let none = Map::from_domain(&scop.statement(id).domain)?;
    rows.iter().try_fold(none, |all, row| all.flat_range_product(&Map::from_pw_aff(row.function(id))?))
}

/// `row` moved so that its least value is `lead`, and the number of values from 0 to its last, if it is bounded.
pub fn from(scop: &Scop, statements: &[StmtId], row: &Row, lead: i64) -> Result<(Row, Option<i64>)> {
    match range(&Instances::all(scop, statements)?.values(scop, row)?.intersect_params(&scop.context)?)? {
        Some((first, last)) => Ok((Row::default().joined(row, lead - first)?, Some(lead + last - first + 1))),
        None => Ok((row.clone(), None)),
    }
}

pub struct Shape {
    pub outer: Vec<f64>,
    pub spans: Vec<Vec<f64>>,
    pub straight: Vec<bool>,
}

fn ends(points: &Set, at: usize) -> Result<(i64, i64)> {
    Ok(range(&subscript(points, at)?)?.unwrap_or((0, UNKNOWN_SPAN - 1)))
}

fn span(points: &Set, at: usize) -> Result<f64> {
    ends(points, at).map(|(first, last)| (last - first + 1) as f64)
}

/// The points in the middle of dimension `at`. Spans that change evenly have their mean there.
fn middle(points: &Set, at: usize) -> Result<Set> {
    let (first, last) = ends(points, at)?;
    let fixed = points.fix_val(Dim::Set, at, &Val::int(i64::midpoint(first, last))?)?;
    Ok(if fixed.is_empty()? { points.clone() } else { fixed })
}

impl Shape {
    pub fn new(context: &Context, statements: &[StmtId], around: &[Row], rows: &[Row]) -> Result<Shape> {
        let scop = context.scop;
        let all = Vec::from_iter(around.iter().chain(rows));
        let mut points = Set::empty(&Space::set(all.len())?)?;
        let mut straight = vec![true; rows.len()];
        for id in statements {
            let own = values(scop, *id, &all)?.range()?.intersect_params(&scop.context)?;
            for (at, is_straight) in (around.len()..).zip(&mut straight) {
                let Some((0, last)) = range(&subscript(&own, at)?)? else {
                    *is_straight = false;
                    continue;
                };
                let whole = own.eliminate(Dim::Set, at, 1)?.lower_bound_val(Dim::Set, at, &Val::int(0)?)?;
                *is_straight &= whole.upper_bound_val(Dim::Set, at, &Val::int(last)?)?.is_subset(&own)?;
            }
            points = points
                .union(&own.intersect_params(&context.expected)?.project_out_all_params()?.remove_divs()?)?;
        }
        let mut outer = Vec::new();
        let mut spans = vec![Vec::new(); rows.len()];
        for at in 0..around.len() {
            outer.push(span(&points, at)?);
            points = middle(&points, at)?;
        }
        for fixed in 0..rows.len() {
            let slice = middle(&points, around.len() + fixed)?;
            for (at, spans) in spans.iter_mut().enumerate() {
                spans.push(span(if at == fixed { &points } else { &slice }, around.len() + at)?);
            }
        }
        Ok(Shape { outer, spans, straight })
    }
}
