//! The ways to cut a nest into shares for threads, among which the code chooses once it knows the sizes and the threads.
//!
//! They follow from the dependences alone, whatever the scheduler meant. A share runs its part of each tile, so the
//! stores of temporaries hold what it needs.

use scopc_isl::{Dim, Map, PwAff, Result, Space, UnionMap, UnionSet};
use scopc_scop::{Scop, StmtId};

use crate::band::source_rows;
use crate::extent::{extent, is_apart};
use crate::product::{COPY, Product};
use crate::promote::fold::users;
use crate::{Checked, Loop, Row, Step, Store, Tree};

/// The most ways for one nest.
const MOST: usize = 3;

/// The values of an innermost loop that stay together, and as many as it costs to start a run of them.
const VECTOR: i64 = 16;
const RUN_START: f64 = 64.0;

/// A loop with fewer values, whatever the sizes, runs faster if the C compiler knows their number.
const SHORT: i64 = 32;

/// The grains with which threads need no further cut.
const AMPLE: i64 = 512;

/// A row that no dependence crosses.
pub struct Cut {
    pub row: Row,
    /// A share takes a multiple of this many values.
    pub grain: i64,
    /// The size of its tiles, if they can start where a share does.
    pub tile: Option<i64>,
    /// Whether its tiles stay where they are, so that shares should start at multiples of the grain.
    pub is_aligned: bool,
    /// Starting a share or such a tile takes as long as this many values.
    pub overhead: f64,
    /// Whether some values have much more work than others.
    pub is_uneven: bool,
}

/// The loops over tiles at the top of `tree`.
fn top_tiles(mut tree: &Tree) -> Vec<(&Row, i64)> {
    let mut found = Vec::new();
    while let Tree::Loop(inner) = tree
        && let Step::Tile(row, size) = &inner.step
    {
        found.push((row, *size));
        tree = &inner.body;
    }
    found
}

impl Cut {
    /// Makes its tiles in the nest `top` start at the value of this parameter. No dependence tells where they do.
    pub fn start_tiles_at(&self, mut top: &mut Tree, parameter: &str) -> Result<()> {
        while let Tree::Loop(inner) = top
            && let (Step::Tile(row, _), Some(_)) = (&mut inner.step, self.tile)
        {
            if row.is_same(&self.row)? {
                *row = row.moved(&PwAff::parameter(&Space::unit()?, parameter)?.neg()?)?;
                break;
            }
            top = &mut inner.body;
        }
        Ok(())
    }
}

/// The rows of all cuts around a statement.
pub fn cut_rows(checked: &Checked, id: StmtId) -> Result<Vec<Row>> {
    let scop = checked.scop();
    let mut tied = scop.dependences.all()?;
    let mut tree = checked.tree();
    // The loops around the nest have one value in each run of it.
    let mut outer = Vec::new();
    loop {
        tree = match tree {
            Tree::Loop(inner) if inner.run.has_threads() && matches!(inner.step, Step::Tile(..)) => {
                let all = tree
                    .statements()
                    .into_iter()
                    .try_fold(UnionSet::empty()?, |all, id| all.add_set(&scop.statement(id).domain))?;
                return Ok(cuts(scop, tree, &all, &tied, checked.stores())?
                    .into_iter()
                    .map(|cut| cut.row)
                    .filter(|row| !outer.contains(&row.source_loop(id)))
                    .collect());
            }
            Tree::Loop(inner) if !inner.run.has_threads() && !matches!(inner.step, Step::Wavefront) => {
                tied = tied.eq_at(&inner.counter()?)?;
                outer.extend(Loop::point_rows(&[inner]).iter().map(|row| row.source_loop(id)));
                &inner.body
            }
            Tree::Tile(body) => body,
            Tree::Sequence(parts)
                if let Some(part) = parts.iter().find(|part| part.statements().contains(&id)) =>
            {
                part
            }
            _ => return Ok(Vec::new()),
        };
    }
}

/// Those of the nest `top`, outermost first. `instances` has those of one run of it, which parameters name.
pub fn cuts(
    scop: &Scop,
    top: &Tree,
    instances: &UnionSet,
    dependences: &UnionMap,
    stores: &[Store],
) -> Result<Vec<Cut>> {
    let tied = &dependences.intersect_domain(instances)?.intersect_range(instances)?;
    let statements = top.statements();
    let leaves = top.leaves();
    let deepest = leaves
        .iter()
        .max_by_key(|(leaf, _)| (leaf.product.is_some(), scop.statement(leaf.statement).iterators.len()));
    let Some((leaf, loops)) = deepest else { return Ok(Vec::new()) };
    let id = leaf.statement;
    let product = leaf.product.as_deref();
    let own = instances.extract_set(&scop.statement(id).domain.space()?)?;
    // The window of a temporary has been checked for the tiles as they are.
    let has_windows = stores
        .iter()
        .any(|store| store.loops > 0 && users(scop, store.variable).iter().any(|id| statements.contains(id)));
    let has_loop = statements.iter().any(|id| scop.statement(*id).body.has_loop());
    let tiled = loops
        .iter()
        .filter_map(|inner| if let Step::Tile(row, _) = &inner.step { Some(row.clone()) } else { None });
    let is_along = |a: &Row, b: &Row| {
        [1, -1].iter().any(|sign| a.slope(id).iter().zip(b.slope(id)).all(|(a, b)| *a == sign * b))
    };
    let mut found = Vec::<Cut>::new();
    // Those of the cuts so far, if all are bounded.
    let mut grains = Some(1);
    for row in source_rows(scop)?.into_iter().chain(tiled) {
        if !statements.iter().all(|id| row.covers(*id)) || found.iter().any(|cut| is_along(&cut.row, &row)) {
            continue;
        }
        let tiles = top_tiles(top).into_iter().find(|(own, _)| is_along(own, &row));
        let row = tiles.map_or(&row, |tiles| tiles.0).only(&statements);
        let values = own.apply(&Map::from_pw_aff(row.function(id))?)?;
        if !values.free_dims()?[0] || !row.is_parallel(tied)? {
            continue;
        }
        let at = row.source_loop(id);
        let is_uneven = has_loop || !at.map_or(Ok(false), |at| is_apart(&own, at))?;
        let is_inner = Loop::point_rows(loops).last().is_some_and(|inner| is_along(inner, &row));
        let (grain, overhead) = match product {
            Some(product) if at == Some(product.row) => (product.rows, COPY),
            Some(product) if at == Some(product.column) => (product.columns(), COPY),
            Some(product) if product.stack.iter().any(|one| Some(*one) == at) => (1, 0.25),
            None if is_inner && !scop.statement(id).body.has_loop() => (VECTOR, RUN_START),
            _ => (1, 0.0),
        };
        let length = extent(&values.intersect_params(&scop.context)?, 0)?;
        let is_spare = match grains {
            Some(grains) => {
                grains >= AMPLE
                    && product.is_none()
                    && !values.involves_dims(Dim::Param, 0, values.dim(Dim::Param)?)?
            }
            None => length.is_some_and(|length| length < SHORT),
        };
        let is_side =
            |product: &Product| product.is_direct && [Some(product.row), Some(product.column)].contains(&at);
        if is_spare || product.is_some_and(is_side) && !found.is_empty() {
            continue;
        }
        grains = grains.zip(length).map(|(grains, length)| (grains * (length / grain).max(1)).min(AMPLE));
        let tile = tiles.map(|tiles| tiles.1).filter(|size| *size > 1 && !has_windows);
        found.push(Cut {
            row,
            grain,
            tile,
            is_aligned: tiles.is_some() && tile.is_none() && grain > 1,
            overhead,
            is_uneven,
        });
    }
    // A product's own sides are the likeliest to be long.
    while found.len() > MOST {
        let spare = found.iter().rposition(|cut| product.is_none() || cut.overhead < COPY);
        found.remove(spare.unwrap_or(0));
    }
    Ok(found)
}
