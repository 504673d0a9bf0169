//! Asks isl's scheduler for a band, which may skew, shift and reverse loops.

use std::collections::BTreeSet;

use scopc_isl::{
    Dim, Id, Map, NodeKind, PwAff, Result, ScheduleConstraints, Set, Space, USUAL_COEFFICIENT, UnionMap, Val,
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

/// The most sizes that get a parameter each.
const MOST_SIZES: usize = 6;

/// The number of loops from which an exact search takes seconds.
const DEEP: usize = 4;

/// The parameter that stands for all sizes. No C identifier looks like it.
const SIZE: &str = "a size";

/// The outermost permutable band for `statements`, or no rows if the search fails.
pub fn band(scop: &Scop, statements: &[StmtId], dependences: &UnionMap) -> Vec<Row> {
    let rows = with_budget(BUDGET, || search(scop, statements, dependences)).unwrap_or_default();
    let deepest = statements.iter().map(|id| scop.statement(*id).iterators.len()).max().unwrap_or(0);
    let far = || match rows.len() < deepest && has_edges(scop, statements, dependences, deepest)? {
        true => with_named_sizes(scop, statements, dependences, deepest),
        false => Ok(Vec::new()),
    };
    with_budget(EDGE_BUDGET, far).ok().filter(|far| far.len() > rows.len()).unwrap_or(rows)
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

/// Whether the `deepest` statements are a stencil, and there are others.
fn has_edges(scop: &Scop, statements: &[StmtId], dependences: &UnionMap, deepest: usize) -> Result<bool> {
    let inner = Vec::from_iter(
        statements.iter().copied().filter(|id| scop.statement(*id).iterators.len() == deepest),
    );
    Ok(inner.len() < statements.len() && lean(&inner, &graph::among(scop, dependences, &inner)?)? > Some(0))
}

/// The band with a parameter for each large constant, by which a row can shift the statements at a stencil's far edges.
fn with_named_sizes(
    scop: &Scop,
    statements: &[StmtId],
    dependences: &UnionMap,
    deepest: usize,
) -> Result<Vec<Row>> {
    let name = |size: i64| format!("{SIZE} of {size}");
    let mut constants = BTreeSet::new();
    for pairs in dependences.maps()? {
        for inequality in pairs.wrap()?.inequalities()?.concat() {
            constants.extend(inequality.constant()?.to_i64()?.map(i64::abs));
        }
    }
    // A corner of a grid has the sum of two sizes.
    let parts = |sizes: &[i64], constant: i64| {
        let mut sums = sizes.iter().flat_map(|a| sizes.iter().map(|b| [*a, *b]));
        sums.find(|[a, b]| (constant.abs() - a - b).abs() <= LARGEST_OFFSET)
    };
    let mut sizes = vec![0];
    for constant in constants.into_iter().take_while(|constant| *constant < i64::from(i32::MAX)) {
        sizes.extend(parts(&sizes, constant).is_none().then_some(constant));
        if sizes.len() > MOST_SIZES {
            return Ok(Vec::new());
        }
    }
    if sizes.len() == 1 {
        return Ok(Vec::new());
    }
    let mut general = UnionMap::empty()?;
    for pairs in dependences.maps()? {
        if pairs.dim(Dim::In)? == deepest
            && let Some(all) = as_box(&pairs)?
        {
            general = general.add_map(&all)?;
            continue;
        }
        let own = with_constants(&pairs, &mut |rest, constant| {
            let space = rest.domain_space()?;
            let mut sum = rest.add(&PwAff::constant(&space, constant)?)?;
            let mut are_large = Set::universe(&space)?;
            for size in parts(&sizes, constant).into_iter().flatten().filter(|size| *size > 0) {
                let named = PwAff::parameter(&space, &name(size))?;
                let excess = named.sub(&PwAff::constant(&space, size)?)?;
                sum = sum.add(&excess.scale(&Val::int(constant.signum())?)?)?;
                are_large = are_large.intersect(&named.gt_set(&PwAff::constant(&space, LARGEST_OFFSET)?)?)?;
            }
            are_large.intersect(&sum.nonneg_set()?)
        })?;
        general = general.add_map(&own)?;
    }
    let with_values = |function: &PwAff| {
        sizes[1..].iter().try_fold(function.clone(), |function, size| {
            let space = function.domain_space()?;
            let excess = PwAff::parameter(&space, &name(*size))?.sub(&PwAff::constant(&space, *size)?)?;
            // That parameter is then the first.
            let first = function.align_params(&Space::unit()?.add_param(&Id::new(&name(*size))?)?)?;
            let factor = first.only_piece()?.expect("a row is affine").coefficient(Dim::Param, 0)?;
            function.sub(&excess.scale(&factor)?)
        })
    };
    let each = outermost(scop, statements, &general)?.into_iter().map(|row| {
        let functions = statements.iter().map(|id| Ok((*id, with_values(row.function(*id))?)));
        Ok(Row::of_functions(functions.collect::<Result<Vec<_>>>()?)?.0)
    });
    each.collect()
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
