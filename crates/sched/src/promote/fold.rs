//! Folds the temporaries that have a copy for each iteration, once the order of the iterations is known.
//!
//! Where each element is touched in one iteration of some loops, all those iterations can use the same
//! memory. It need only hold what one of them touches.

use std::collections::BTreeMap;

use scopc_frontend::{Storage, VarId};
use scopc_isl::{Dim, Map, PwAff, Result, Set, Space, Val};
use scopc_scop::{Bounds, Scop, StmtId};

use crate::{Loop, Run, Step, Tree, steps};

/// The most bytes of one temporary. The original code runs where it would need more.
pub const STORE_LIMIT: f64 = (1_u64 << 30) as f64;

/// The memory for a temporary.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Store {
    pub variable: VarId,
    /// One for each subscript, but none for a subscript that the memory does without.
    pub windows: Vec<Option<Window>>,
    /// The number of outer loops whose iterations share it.
    pub loops: usize,
    /// Whether each thread needs its own.
    pub is_private: bool,
    /// The subscript that goes last in memory, if that is not the last.
    pub fastest: Option<usize>,
}

/// The values of one subscript that are in use at a time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Window {
    /// The tile loop that the window moves with, and how far in each iteration. Loops are numbered from
    /// the outside in, without wavefronts.
    pub moves: Option<(usize, i64)>,
    /// The first value in iteration 0 of that loop, and the number of values. Both are functions of the
    /// parameters.
    pub first: PwAff,
    pub length: PwAff,
}

/// The statements that touch `variable`.
pub(crate) fn users(scop: &Scop, variable: VarId) -> Vec<StmtId> {
    let uses =
        |id: &StmtId| scop.statement(*id).body.accesses().iter().any(|(one, _)| one.variable == variable);
    scop.statement_ids().filter(uses).collect()
}

pub(crate) fn stores(scop: &Scop, tree: &Tree) -> Result<Vec<Store>> {
    let is_added =
        |id: &VarId| scop.region.variable(*id).storage == Storage::Added && !users(scop, *id).is_empty();
    scop.region.variable_ids().filter(is_added).map(|id| store(scop, tree, id)).collect()
}

/// The loops around all of `statements`, but for those whose iterations share a thread at one time.
fn loops_around<'a>(mut tree: &'a Tree, statements: &[StmtId]) -> Vec<&'a Loop> {
    let mut loops = Vec::new();
    loop {
        tree = match tree {
            Tree::Tile(body) => body,
            // Loops around one statement may be jammed.
            Tree::Loop(inner)
                if !matches!(inner.run, Run::Simd | Run::SimdReduction | Run::Band)
                    && !inner.run.is_grid()
                    && (inner.body.statements().len() > 1 || !matches!(inner.step, Step::Point(_))) =>
            {
                loops.push(&**inner);
                &inner.body
            }
            Tree::Sequence(parts)
                if let Some(part) =
                    parts.iter().find(|part| statements.iter().all(|id| part.statements().contains(id))) =>
            {
                part
            }
            _ => return loops,
        };
    }
}

fn store(scop: &Scop, tree: &Tree, variable: VarId) -> Result<Store> {
    let statements = users(scop, variable);
    let found = scop.region.variable(variable);
    if found.rank == 0 {
        return Ok(Store { variable, windows: Vec::new(), loops: 0, is_private: false, fastest: None });
    }
    let mut loops = loops_around(tree, &statements);
    // { Element[] -> [counters] }
    let mut touched = Map::empty(&found.extent.space()?.to(&Space::set(loops.len())?)?)?;
    for id in statements.iter().copied() {
        let mut counters = Map::from_domain(&scop.statement(id).domain)?;
        for inner in &loops {
            counters = counters.flat_range_product(&Map::from_pw_aff(&inner.counter_of(id)?)?)?;
        }
        for (access, _) in
            scop.statement(id).body.accesses().into_iter().filter(|one| one.0.variable == variable)
        {
            touched = touched.union(&access.relation.reverse()?.apply_range(&counters)?)?;
        }
    }
    touched = touched.coalesce()?;
    while !touched.is_single_valued()? && loops.pop().is_some() {
        touched = touched.project_out(Dim::Out, loops.len(), 1)?;
    }
    let window = |at| {
        let alone = touched.project_out(Dim::In, at + 1, found.rank - at - 1)?.project_out(Dim::In, 0, at)?;
        window(scop, &alone.reverse()?, &loops, &statements)
    };
    Ok(Store {
        variable,
        windows: (0..found.rank).map(window).collect::<Result<_>>()?,
        loops: loops.len(),
        is_private: loops.iter().any(|inner| inner.run.has_threads()),
        fastest: fastest(scop, tree, variable)?.filter(|at| found.has_free_layout && at + 1 < found.rank),
    })
}

/// The subscript of `variable` that the deepest SIMD loops move, unless a product needs its rows.
fn fastest(scop: &Scop, tree: &Tree, variable: VarId) -> Result<Option<usize>> {
    let mut votes = BTreeMap::<usize, u64>::new();
    for (leaf, loops) in tree.leaves() {
        let statement = scop.statement(leaf.statement);
        let rows = Loop::point_rows(&loops);
        for (access, _) in statement.body.accesses().into_iter().filter(|one| one.0.variable == variable) {
            if leaf.product.is_some() {
                return Ok(None);
            }
            let moved = steps(leaf.statement, access, &rows)?
                .pop()
                .flatten()
                .and_then(|all| all.iter().rposition(|step| *step != 0.0));
            if let Some(at) = moved.filter(|_| {
                loops.last().is_some_and(|inner| matches!(inner.run, Run::Simd | Run::SimdReduction))
            }) {
                *votes.entry(at).or_default() += 1 << (4 * statement.iterators.len()).min(48);
            }
        }
    }
    Ok(votes.into_iter().max_by_key(|vote| vote.1).map(|vote| vote.0))
}

/// Whether those of `statements` that `tree` has are all inside a [`Tree::Tile`] of it. Windows move at the start of one.
fn encloses(tree: &Tree, statements: &[StmtId]) -> bool {
    match tree {
        Tree::Leaf(leaf) => !statements.contains(&leaf.statement),
        Tree::Sequence(parts) => parts.iter().all(|part| encloses(part, statements)),
        Tree::Loop(inner) => encloses(&inner.body, statements),
        Tree::Tile(_) => true,
    }
}

/// `values` is `{ [counters] -> [subscript] }` for these `statements`, with a counter for each of `loops`.
fn window(scop: &Scop, values: &Map, loops: &[&Loop], statements: &[StmtId]) -> Result<Option<Window>> {
    if values.is_single_valued()? {
        return Ok(None);
    }
    let pairs = values.wrap()?;
    let unit = Space::unit()?;
    let subscript = PwAff::variable(&pairs.space()?, loops.len())?;
    let tiles = loops.iter().enumerate().filter(|(_, inner)| !matches!(inner.step, Step::Wavefront));
    for (number, (at, inner)) in tiles.enumerate() {
        let (&Step::Tile(_, size), true) = (&inner.step, encloses(&inner.body, statements)) else { continue };
        for step in [size, -size] {
            let offset = subscript.sub(&PwAff::variable(&pairs.space()?, at)?.scale(&Val::int(step)?)?)?;
            let offsets = pairs.apply(&Map::from_pw_aff(&offset)?)?.project_out_all_params()?;
            if let (Some(low), Some(high)) =
                (offsets.dim_min_val(0)?.to_i64()?, offsets.dim_max_val(0)?.to_i64()?)
                && high.checked_sub(low).is_some_and(|distance| distance < 2 * size)
            {
                let first = PwAff::constant(&unit, low)?;
                let length = PwAff::constant(&unit, high - low + 1)?;
                return Ok(Some(Window { moves: Some((number, step)), first, length }));
            }
        }
    }
    let all = values.range()?.remove_divs()?;
    let hull = all.simple_hull()?;
    let Bounds { first, last, .. } =
        Bounds::of(if hull.is_bounded()? { &hull } else { &all }, &scop.context)?;
    let idle = first.domain()?.complement()?;
    let everywhere = |function: &PwAff, otherwise| {
        function
            .union_add(&PwAff::constant(&unit, otherwise)?.intersect_domain(&idle)?)?
            .gist_params(&scop.context)?
            .coalesce()
    };
    let length = everywhere(&last.sub(&first)?.add(&PwAff::constant(&unit, 1)?)?, 1)?;
    Ok(Some(Window { moves: None, first: first.gist(&first.domain()?)?, length }))
}

impl Store {
    /// Of `all`, which has one for each subscript, those that the memory has, in its order.
    pub fn arranged<T: Clone>(&self, all: &[T]) -> Vec<T> {
        let mut order = Vec::from_iter((0..self.windows.len()).filter(|at| self.windows[*at].is_some()));
        order.sort_by_key(|at| Some(*at) == self.fastest);
        order.into_iter().map(|at| all[at].clone()).collect()
    }

    /// The bytes of one copy, at the largest of the `typical` sizes.
    pub(crate) fn bytes(&self, scop: &Scop) -> Result<f64> {
        let mut bytes = scop.region.variable(self.variable).element.size().unwrap_or(8) as f64;
        for window in self.windows.iter().flatten() {
            let lengths: Set = Map::from_pw_aff(&window.length.insert_domain(&Space::set(0)?)?)?
                .intersect_params(&scop.typical)?
                .range()?;
            bytes *= lengths
                .project_out_all_params()?
                .dim_max_val(0)?
                .to_i64()?
                .map_or(f64::INFINITY, |length| length as f64);
        }
        Ok(bytes)
    }
}
