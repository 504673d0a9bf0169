//! Asks isl's scheduler for a band, which may skew, shift and reverse loops.

mod edges;

use scopc_isl::{
    Dim, Id, Map, NodeKind, PwAff, Result, ScheduleConstraints, Set, USUAL_COEFFICIENT, UnionMap,
    with_budget, with_coefficients,
};
use scopc_scop::{Scop, StmtId};

use crate::{Row, graph};

/// The isl operations that one search may take.
const BUDGET: u64 = 2_000_000;

/// The same for a stencil with statements for its edges, whose corners link each pair of those.
const EDGE_BUDGET: u64 = 3 * BUDGET;

/// A constant above this is taken for a size, and not for a distance.
const LARGEST_OFFSET: i64 = 16;

/// The number of loops from which an exact search takes seconds.
const DEEP: usize = 4;

/// The parameter that stands for all sizes. No C identifier looks like it.
const SIZE: &str = "a size";

/// The outermost permutable band for `statements`, or no rows if the search fails.
pub fn band(scop: &Scop, statements: &[StmtId], dependences: &UnionMap) -> Vec<Row> {
    let rows = with_budget(BUDGET, || search(scop, statements, dependences)).unwrap_or_default();
    let deepest = statements.iter().map(|id| scop.statement(*id).iterators.len()).max().unwrap_or(0);
    if rows.len() == deepest {
        return rows;
    }
    let far = with_budget(EDGE_BUDGET, || edges::band(scop, statements, dependences, deepest));
    far.ok().filter(|far| far.len() > rows.len()).unwrap_or(rows)
}

fn search(scop: &Scop, statements: &[StmtId], dependences: &UnionMap) -> Result<Vec<Row>> {
    let attempt = |widen: &dyn Fn(&Map) -> Result<Map>| {
        let wider =
            dependences.maps()?.iter().try_fold(UnionMap::empty()?, |all, map| all.add_map(&widen(map)?))?;
        outermost(scop, statements, &wider)
    };
    let deepest = statements.iter().map(|id| scop.statement(*id).iterators.len()).max().unwrap_or(0);
    // A box around a stencil's distances mostly allows the same band, at a fraction of the cost.
    let boxed = |pairs: &Map| as_box(pairs)?.map_or_else(|| without_sizes(pairs), Ok);
    let quick = (deepest >= DEEP).then(|| attempt(&boxed)).and_then(Result::ok);
    if let Some(rows) = quick.filter(|rows| rows.len() == deepest) {
        return Ok(rows);
    }
    let rows = attempt(&without_sizes)?;
    // A stencil's tiles lean by the radii of all its statements together.
    if rows.len() < deepest
        && let Some(lean) = lean(statements, dependences)?.filter(|lean| *lean > USUAL_COEFFICIENT)
        && let Ok(steep) = with_coefficients(lean, || attempt(&boxed))
        && steep.len() > rows.len()
    {
        return Ok(steep);
    }
    // Two iterations at one constant place are close, which is lost with the constant.
    match rows.len() < 2 && deepest > 2 && statements.iter().any(|id| scop.is_piece(*id)) {
        true => attempt(&|pairs| without_sizes(pairs)?.intersect(&shifts(pairs)?.0)),
        false => Ok(rows),
    }
}

/// The most that a row has to be skewed, if all `dependences` are short.
fn lean(statements: &[StmtId], dependences: &UnionMap) -> Result<Option<i32>> {
    let radii =
        dependences.maps()?.iter().map(|pairs| Ok(shifts(pairs)?.1)).collect::<Result<Option<Vec<_>>>>()?;
    let radius = radii.and_then(|all| all.into_iter().max());
    Ok(radius.map(|radius| (radius * statements.len() as i64).min(LARGEST_OFFSET) as i32))
}

/// Their [`shifts`], if all distances are short.
fn as_box(pairs: &Map) -> Result<Option<Map>> {
    let (all, radius) = shifts(pairs)?;
    Ok((radius.is_some() && pairs.dim(Dim::In)? == pairs.dim(Dim::Out)?).then_some(all))
}

/// All pairs whose distance along each loop lies in the range of those of `pairs`, where that is small. If it is along all that
/// both ends have, also the longest.
fn shifts(pairs: &Map) -> Result<(Map, Option<i64>)> {
    let dims = pairs.dim(Dim::In)?;
    let mut all = Map::universe(&pairs.space()?.drop_all_params()?)?.wrap()?;
    let mut radius = Some(0);
    let own = pairs.wrap()?.project_out_all_params()?.remove_divs()?;
    for at in 0..dims.min(pairs.dim(Dim::Out)?) {
        let space = all.space()?;
        let distance = PwAff::variable(&space, dims + at)?.sub(&PwAff::variable(&space, at)?)?;
        let values = own.apply(&Map::from_pw_aff(&distance)?)?;
        let ends = values.dim_min_val(0)?.to_i64()?.zip(values.dim_max_val(0)?.to_i64()?);
        let Some((low, high)) = ends.filter(|ends| ends.0 >= -LARGEST_OFFSET && ends.1 <= LARGEST_OFFSET)
        else {
            radius = None;
            continue;
        };
        radius = radius.map(|radius: i64| radius.max(high).max(-low));
        if dims == pairs.dim(Dim::Out)? {
            all = all.intersect(&distance.ge_set(&PwAff::constant(&space, low)?)?)?;
            all = all.intersect(&distance.le_set(&PwAff::constant(&space, high)?)?)?;
        }
    }
    Ok((all.unwrap()?, radius))
}

fn outermost(scop: &Scop, statements: &[StmtId], general: &UnionMap) -> Result<Vec<Row>> {
    let constraints = ScheduleConstraints::on_domain(&graph::domain(scop, statements)?.universe()?)?;
    let top =
        constraints.set_validity(general)?.set_proximity(general)?.compute_schedule()?.root()?.child(0)?;
    if top.kind()? != NodeKind::Band || !top.band_is_permutable()? {
        return Ok(Vec::new());
    }
    let size = Id::new(SIZE)?;
    let mut rows = Vec::new();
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
    with_constants(pairs, &mut |rest, constant| {
        let space = rest.domain_space()?;
        if constant > 0 {
            rest.add(&PwAff::parameter(&space, SIZE)?)?.nonneg_set()
        } else {
            Set::universe(&space)
        }
    })
}

/// `pairs` with what `change` gives in place of each inequality with a large constant. It gets the rest of that, and the constant.
fn with_constants(pairs: &Map, change: &mut dyn FnMut(PwAff, i64) -> Result<Set>) -> Result<Map> {
    let set = pairs.wrap()?;
    let space = set.space()?;
    let mut all = Set::empty(&space)?;
    for inequalities in set.inequalities()? {
        let mut piece = Set::universe(&space)?;
        for inequality in inequalities {
            let function = PwAff::from_aff(&inequality)?;
            piece = piece.intersect(&match inequality.constant()?.to_i64()? {
                Some(constant) if constant.abs() <= LARGEST_OFFSET => function.nonneg_set()?,
                Some(constant) => change(function.sub(&PwAff::constant(&space, constant)?)?, constant)?,
                None => continue,
            })?;
        }
        all = all.union(&piece)?;
    }
    all.coalesce()?.unwrap()
}
