//! The ways to cut a nest into shares for threads, among which the code chooses once it knows the sizes.
//!
//! They follow from the dependences alone, whatever the scheduler meant. A share runs its part of each tile, so the
//! stores of temporaries hold what it needs.

use scopc_isl::{Map, Result, UnionMap, UnionSet};
use scopc_scop::Scop;

use crate::band::source_rows;
use crate::extent::{is_apart, open_iterators};
use crate::product::COPY;
use crate::{Loop, Row, Step, Tree};

/// The most ways for one nest.
const MOST: usize = 3;

/// The values of an innermost loop that stay together, and as many as it costs to start a run of them.
const VECTOR: i64 = 16;
const RUN_START: f64 = 64.0;

/// The rows or columns of a share of a product from which more shares cost little, if all have the same work and if not.
const AMPLE: [i64; 2] = [512, 64];

/// A row that no dependence crosses.
pub struct Cut {
    pub row: Row,
    /// A share takes a multiple of this many values.
    pub grain: i64,
    /// Starting a share takes as long as this many values.
    pub overhead: f64,
    /// The values that a share should have before threads get several. Absent if one for each is best.
    pub ample: Option<i64>,
}

/// Those of the nest `top`, outermost first, if its sizes are open. `instances` has those of one run of it, which parameters name.
pub fn cuts(scop: &Scop, top: &Tree, instances: &UnionSet, dependences: &UnionMap) -> Result<Vec<Cut>> {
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
    let free = own.free_dims()?;
    if !open_iterators(scop, id)?.iter().any(|at| free[*at]) {
        return Ok(Vec::new());
    }
    let has_loop = statements.iter().any(|id| scop.statement(*id).body.has_loop());
    let tiled = loops
        .iter()
        .filter_map(|inner| if let Step::Tile(row, _) = &inner.step { Some(row.clone()) } else { None });
    let is_along = |a: &Row, b: &Row| {
        [1, -1].iter().any(|sign| a.slope(id).iter().zip(b.slope(id)).all(|(a, b)| *a == sign * b))
    };
    let mut found = Vec::<Cut>::new();
    for row in source_rows(scop)?.into_iter().chain(tiled) {
        if !statements.iter().all(|id| row.covers(*id)) || found.iter().any(|cut| is_along(&cut.row, &row)) {
            continue;
        }
        let row = row.only(&statements);
        let values = own.apply(&Map::from_pw_aff(row.function(id))?)?;
        if !values.free_dims()?[0] || row.carries(tied)? || !row.respects(tied)? {
            continue;
        }
        let at = row.source_loop(id);
        let is_even = !has_loop && at.map_or(Ok(false), |at| is_apart(&own, at))?;
        let ample = AMPLE[usize::from(!is_even)];
        let is_inner = Loop::point_rows(loops).last().is_some_and(|inner| is_along(inner, &row));
        let (grain, overhead, ample) = match product {
            Some(product) if at == Some(product.row) => (product.rows, COPY, Some(ample)),
            Some(product) if at == Some(product.column) => (product.columns(), COPY, Some(ample)),
            Some(product) if product.stack.iter().any(|one| Some(*one) == at) => (1, 0.25, Some(8)),
            Some(_) => (1, 0.0, Some(1)),
            None if is_inner && !scop.statement(id).body.has_loop() => {
                (VECTOR, RUN_START, (!is_even).then_some(ample))
            }
            None => (1, 0.0, (!is_even).then_some(1)),
        };
        found.push(Cut { row, grain, overhead, ample });
    }
    // A product's own sides are the likeliest to be long.
    while found.len() > MOST {
        let spare = found.iter().rposition(|cut| product.is_none() || cut.overhead < COPY);
        found.remove(spare.unwrap_or(0));
    }
    Ok(found)
}
