//! Asks isl's scheduler for a band, which may skew, shift and reverse loops.

use scopc_isl::{Id, Map, NodeKind, PwAff, Result, ScheduleConstraints, Set, UnionMap, with_budget};
use scopc_scop::{Scop, StmtId};

use crate::{Row, graph};

/// The isl operations that one search may take.
const BUDGET: u64 = 2_000_000;

/// A constant above this is taken for a size, and not for a distance.
const LARGEST_OFFSET: i64 = 16;

/// The parameter that stands for all sizes. No C identifier looks like it.
const SIZE: &str = "a size";

/// The outermost permutable band for `statements`, or no rows if the search fails.
pub fn band(scop: &Scop, statements: &[StmtId], dependences: &UnionMap) -> Vec<Row> {
    with_budget(BUDGET, || search(scop, statements, dependences)).unwrap_or_default()
}

fn search(scop: &Scop, statements: &[StmtId], dependences: &UnionMap) -> Result<Vec<Row>> {
    let mut general = UnionMap::empty()?;
    for map in dependences.maps()? {
        general = general.add_map(&without_sizes(&map)?)?;
    }
    let constraints = ScheduleConstraints::on_domain(&graph::domain(scop, statements)?.universe()?)?;
    let top =
        constraints.set_validity(&general)?.set_proximity(&general)?.compute_schedule()?.root()?.child(0)?;
    if top.kind()? != NodeKind::Band || !top.band_is_permutable()? {
        return Ok(Vec::new());
    }
    let (size, mut rows) = (Id::new(SIZE)?, Vec::new());
    for row in Row::of_band(scop, &top)? {
        let is_usable =
            |id: &StmtId| row.covers(*id) && row.function(*id).involves_param_id(&size) == Ok(false);
        if statements.iter().all(is_usable) {
            rows.push(row);
        }
    }
    Ok(rows)
}

/// A relation with no large constants that holds `pairs` when [`SIZE`] is large enough.
///
/// With constant sizes, the numbers in the scheduler's linear programs grow without bound, and the
/// budget does not count the time spent on them.
fn without_sizes(pairs: &Map) -> Result<Map> {
    let (set, space) = (pairs.wrap()?, pairs.wrap()?.space()?);
    let (zero, size) = (PwAff::constant(&space, 0)?, PwAff::parameter(&space, SIZE)?);
    let mut all = Set::empty(&space)?;
    for inequalities in set.inequalities()? {
        let mut piece = Set::universe(&space)?;
        for inequality in inequalities {
            let function = PwAff::from_aff(&inequality)?;
            let weaker = match inequality.constant()?.to_i64()? {
                Some(constant) if constant.abs() <= LARGEST_OFFSET => function,
                Some(constant @ 0..) => function.sub(&PwAff::constant(&space, constant)?)?.add(&size)?,
                _ => continue,
            };
            piece = piece.intersect(&weaker.ge_set(&zero)?)?;
        }
        all = all.union(&piece)?;
    }
    all.coalesce()?.unwrap()
}
