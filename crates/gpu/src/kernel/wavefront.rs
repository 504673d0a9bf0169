//! The kernel for one wavefront of tiles. A block copies what its tile touches to shared memory, and works on it there.
//!
//! References that meet must share a copy, and in a factorisation they meet only on the diagonals. So the tiles are divided
//! into cases, each with its own copies and code.

use std::collections::BTreeSet;

use scopc_codegen::{
    Condition, Direction, For, Ids, Node, Pace, Pragma, Span, Value, counter_stem, lower_within,
    open_condition,
};
use scopc_frontend::{Access, Scalar, VarId};
use scopc_isl::{Map, PwAff, Set, Space};
use scopc_sched::grid::Block;
use scopc_sched::promote::locals;
use scopc_sched::{Instances, Local, Loop, Row, Run, Tree};
use scopc_scop::{Result, Scop, StmtId};

use super::mapping::{Coordinates, Mapping, hull, iteration, occupied};
use super::phases::{Dealer, keep_their_threads};
use super::shape::Shape;
use super::shared::{self, Shared};
use super::{Kernel, finished};
use crate::Options;
use crate::view::View;

/// The most elements of one copy.
const LARGEST: i64 = 1 << 15;

/// The blocks that a multiprocessor must have registers for. They allow 40 and 80 for each thread.
const STENCIL_BLOCKS: i64 = 6;
const PRODUCT_BLOCKS: i64 = 3;

/// A copy, and the sets that each element to load is in.
type Staged = (Shared, Vec<Set>);

struct Builder<'a> {
    dealer: Dealer<'a>,
    view: &'a mut View,
    /// The inside of a tile, without the marks of its phases.
    body: Tree,
    /// The instances of any other tile of the same wavefront.
    others: Instances,
    /// The arrays in shared memory, which all cases use, each with its type and lengths.
    pool: Vec<(VarId, Scalar, Vec<i64>)>,
    room: i64,
    copied: BTreeSet<VarId>,
}

fn without_marks(tree: &Tree) -> Tree {
    match tree {
        Tree::Leaf(_) => tree.clone(),
        Tree::Sequence(parts) => Tree::Sequence(parts.iter().map(without_marks).collect()),
        Tree::Loop(inner) => Loop::around(inner.step.clone(), inner.run, without_marks(&inner.body)),
        Tree::Tile(body) => without_marks(body),
    }
}

/// The coordinates of a launch. Its origins are the numbers of a tile, the last of which follows from the wavefront's.
fn mapping<'a>(
    scop: &'a Scop,
    ids: &'a Ids,
    body: &Tree,
    block: &Block,
    around: &'a [&'a Row],
) -> Result<Mapping<'a>> {
    let mut at = Coordinates::new(ids, scop, around.len(), 2);
    at.origin = ids.counters(block.rows.len());
    let launch = iteration(scop, &around[..around.len() - 1], &at.host, body)?;
    let mut tile = launch.clone();
    let unit = Space::unit()?;
    let mut rest = at.host[around.len() - 1].parameter(&unit)?;
    for ((row, size), number) in block.rows.iter().zip(&at.origin) {
        tile = tile.in_tile(row, &number.parameter_name(), *size)?;
        rest = rest.sub(&number.parameter(&unit)?)?;
    }
    let sizes = hull(&scop.context)?;
    let mut tiles = Set::empty(&unit)?;
    for id in tile.statements() {
        tiles = tiles.union(&tile.of(scop, id)?.params()?.remove_divs()?)?;
    }
    let in_wave = tiles.coalesce()?.intersect(&rest.zero_set()?)?;
    let mut spans = Vec::new();
    for number in &at.origin[..block.rows.len() - 1] {
        let line = Space::set(1)?;
        let own = PwAff::variable(&line, 0)?.eq_set(&number.parameter(&line)?)?;
        let mut values = own.intersect_params(&in_wave)?;
        for other in &at.origin {
            values = values.project_out_param(&scopc_isl::Id::new(&other.parameter_name())?)?;
        }
        spans.push(Span::of(scop, &values, &sizes)?);
    }
    let context = sizes.intersect(&occupied(scop, &tile)?)?;
    Ok(Mapping {
        scop,
        ids,
        around,
        rows: Vec::new(),
        stems: vec!["y".into(), "x".into()],
        shape: Shape::of_wavefront(spans.len(), block.rows.iter().map(|row| row.1).fold(2, i64::max)),
        spans,
        launch,
        point: tile.clone(),
        tile,
        launch_test: Condition::Always(true),
        tile_test: open_condition(&scop.region, &context, &sizes)?,
        point_context: context.clone(),
        context,
        at,
    })
}

fn others(mapping: &Mapping, block: &Block) -> Result<Instances> {
    let unit = Space::unit()?;
    let mut tile = mapping.launch.clone();
    let mut gap = PwAff::constant(&unit, 0)?;
    let mut differs = Set::empty(&unit)?;
    for ((row, size), own) in block.rows.iter().zip(&mapping.at.origin) {
        let other = mapping.ids.counter();
        tile = tile.in_tile(row, &other.parameter_name(), *size)?;
        gap = gap.add(&other.parameter(&unit)?.sub(&own.parameter(&unit)?)?)?;
        differs = differs.union(&other.parameter(&unit)?.lt_set(&own.parameter(&unit)?)?)?;
    }
    Ok(tile.at(&differs.intersect(&gap.zero_set()?)?)?)
}

pub fn build(
    scop: &Scop,
    ids: &Ids,
    view: &mut View,
    options: &Options,
    body: &Tree,
    block: &Block,
    around: &[&Row],
) -> Result<Kernel> {
    let mapping = &mapping(scop, ids, body, block, around)?;
    let mut builder = Builder {
        dealer: Dealer { mapping, small: Vec::new() },
        view,
        body: without_marks(block.body),
        others: others(mapping, block)?,
        pool: Vec::new(),
        room: options.wavefront_bytes(),
        copied: BTreeSet::new(),
    };
    let mut nodes = Vec::new();
    let cases = builder.cases(block)?;
    let is_stencil = cases.len() == 1;
    for (case, locals) in cases {
        let test = open_condition(&scop.region, &case, &mapping.context)?;
        nodes.extend(Node::guarded(test, builder.case(&case, locals)?, Vec::new()));
    }
    // The tests of a stencil's copies would all be hoisted, and take most of the registers.
    for node in nodes.iter_mut().filter(|_| is_stencil) {
        node.each_mut(&mut |node| match node {
            Node::For(inner) if inner.counter == mapping.at.round => {
                inner.pragma = Some(Pragma::Unroll(Some(1)).into())
            }
            _ => {}
        });
    }
    let Builder { dealer: Dealer { small, .. }, pool, copied, .. } = builder;

    let stem = |at: usize| format!("{}_tile", counter_stem(scop, block.rows[at].0, body));
    let (last, others) = mapping.at.origin.split_last().expect("a wavefront has rows");
    let value =
        others.iter().fold(mapping.at.host[around.len() - 1].int(), |rest, number| rest - number.int());
    let bind = Node::Bind { counter: *last, stem: stem(others.len()), value };
    nodes = [vec![bind], Node::guarded(mapping.tile_test.clone(), nodes, Vec::new())].concat();
    for (axis, (at, span)) in mapping.spans.iter().enumerate().rev().enumerate() {
        let [_, share, shares] = options.dialect.coordinates(axis);
        let plain = For::new(others[at], stem(at), span.first.clone(), span.last.clone(), nodes);
        let pragma = Some(Pragma::Unroll(Some(1)).into());
        nodes = vec![Node::For(For { pace: Pace::Dealt { share, shares }, run: Run::Grid, pragma, ..plain })];
    }

    let at = &mapping.at;
    let threads = [
        (at.thread[0], mapping.shape.block[0]),
        (at.thread[1], mapping.shape.block[1]),
        (at.flat, mapping.shape.threads()),
    ];
    let small =
        small.into_iter().chain(threads.map(|(counter, count)| (counter, i128::from(count - 1)))).collect();
    let mut kernel = finished(mapping, view, options, body, nodes, small)?;
    for (id, used) in &mut kernel.uses {
        (used.has_tile, used.is_staged, used.sees_own_writes) =
            (copied.contains(id), copied.contains(id), used.writes);
    }
    kernel.host[around.len() - 1] = "wave".into();
    let sides = Vec::from_iter(block.rows.iter().map(|(_, size)| size.to_string())).join(" by ");
    Ok(Kernel {
        sizes: format!("a wavefront of tiles of {sides}, each with {} threads", mapping.shape.threads()),
        tiles: pool.into_iter().map(|one| one.0).collect(),
        has_phases: true,
        resident: Some(if is_stencil { STENCIL_BLOCKS } else { PRODUCT_BLOCKS }),
        ..kernel
    })
}

impl Builder<'_> {
    fn is_wanted(&self, access: &Access) -> bool {
        let is_plain = self
            .view
            .arrays
            .get(&access.variable)
            .is_some_and(|array| !array.is_folded && !array.axes.is_empty());
        is_plain && self.view.is_number(access.variable)
    }

    /// The statements that have instances in `case`, with those.
    fn instances(&self, case: &Set) -> Result<Instances> {
        let Mapping { scop, tile, .. } = self.dealer.mapping;
        let mut present = Vec::new();
        for id in tile.statements() {
            present.extend((!tile.of(scop, id)?.intersect_params(case)?.is_empty()?).then_some(id));
        }
        Ok(tile.only(&present))
    }

    fn locals(&self, case: &Set) -> Result<Vec<Local>> {
        let scop = self.dealer.mapping.scop;
        // Only its equalities and orders between tiles matter, and the edges of the domain would blur the boxes.
        let instances = self.instances(case)?.at(&case.gist(&self.dealer.mapping.context)?)?;
        Ok(locals(scop, &instances, LARGEST, &|_, access| self.is_wanted(access))?)
    }

    /// Disjoint sets of tiles that cover all, each with its copies.
    fn cases(&self, block: &Block) -> Result<Vec<(Set, Vec<Local>)>> {
        let mapping = self.dealer.mapping;
        let mut cases = vec![mapping.context.clone()];
        let accesses = mapping.tile.statements().flat_map(|id| mapping.scop.statement(id).body.accesses());
        let wanted = accesses.filter(|one| self.is_wanted(one.0)).count();
        let whole = self.locals(&mapping.context)?;
        let bytes =
            whole.iter().map(|local| local.volume() * self.view.element(local.variable).size() as i64);
        if whole.iter().map(|local| local.references.len()).sum::<usize>() == wanted
            && bytes.sum::<i64>() <= self.room
        {
            return Ok(vec![(mapping.context.clone(), whole)]);
        }
        // The step of the busiest statement is the pivot that the other rows meet.
        let leaves = self.body.leaves();
        let (leaf, loops) = leaves
            .iter()
            .max_by_key(|(_, loops)| loops.iter().filter(|inner| inner.run.is_grid()).count())
            .expect("it has a leaf");
        let step = Loop::point_rows(loops)[0].slope(leaf.statement);
        let pivot = block.rows.iter().position(|(row, _)| row.slope(leaf.statement) == step).unwrap_or(0);
        let all = mapping.launch.union(mapping.scop)?;
        let dependences = mapping.scop.dependences.all()?.intersect_domain(&all)?.intersect_range(&all)?;
        let mut others = Vec::new();
        for (at, (row, size)) in block.rows.iter().enumerate() {
            if at != pivot && *size == block.rows[pivot].1 && row.carries(&dependences)? {
                cases = cases
                    .iter()
                    .map(|case| self.parts(case, pivot, at))
                    .collect::<Result<Vec<_>>>()?
                    .concat();
                others.push(at);
            }
        }
        // The two triangles of a matrix may have statements of their own.
        if let [first, second] = others[..] {
            for case in std::mem::take(&mut cases) {
                let parts = self.parts(&case, first, second)?;
                let is_simpler = self.instances(&parts[0])?.statements().count()
                    < self.instances(&case)?.statements().count();
                cases.extend(if is_simpler { parts } else { vec![case] });
            }
        }
        cases.into_iter().map(|case| Ok((case.clone(), self.locals(&case)?))).collect()
    }

    /// The tiles of `case` on each side of the diagonal between two rows, and on it, as far as there are any.
    fn parts(&self, case: &Set, first: usize, second: usize) -> Result<Vec<Set>> {
        let number = |at: usize| self.dealer.mapping.at.origin[at].parameter(&Space::unit()?);
        let (a, b) = (number(first)?, number(second)?);
        let mut parts = Vec::new();
        for order in [a.lt_set(&b)?, a.gt_set(&b)?, a.eq_set(&b)?] {
            let part = case.intersect(&order)?;
            parts.extend(self.instances(&part)?.statements().next().map(|_| part));
        }
        Ok(parts)
    }

    /// Room for each copy that fits, the most used first.
    fn tiles(&mut self, case: &Set, mut all: Vec<Local>) -> Result<Vec<Staged>> {
        let scop = self.dealer.mapping.scop;
        let depth = |id: &StmtId| {
            scop.statement(*id)
                .domain
                .free_dims()
                .map_or(0, |dims| dims.iter().filter(|is_free| **is_free).count())
        };
        all.sort_by_key(|local| std::cmp::Reverse(local.references.iter().map(|one| depth(&one.0)).max()));
        let mut tiles = Vec::<Staged>::new();
        for local in all {
            let ty = self.view.element(local.variable);
            let mut lengths =
                Vec::from_iter(local.sides.iter().map(|side| side.1).filter(|length| *length > 1));
            // With an odd length, a column has no bank conflicts.
            if let [_, .., last] = &mut lengths[..] {
                *last |= 1;
            }
            let is_free = |(id, own, sides): &&(VarId, Scalar, Vec<i64>)| {
                let is_enough = sides.len() == lengths.len()
                    && sides.iter().zip(&lengths).all(|(side, length)| side >= length);
                *own == ty && is_enough && tiles.iter().all(|tile| tile.0.variable != *id)
            };
            let bytes = shared::bytes(ty.size() as i64, &lengths);
            let variable = match self.pool.iter().find(is_free) {
                Some(one) => one.0,
                None if bytes > self.room => continue,
                None => {
                    self.room -= bytes;
                    self.pool.push((self.view.local(local.variable, "shared", &lengths)?, ty, lengths));
                    self.pool[self.pool.len() - 1].0
                }
            };
            self.copied.insert(local.variable);
            let wider = self.unclipped(&local, case)?;
            let tile = Shared::within(variable, self.dealer.mapping, local, case)?;
            let tests = match wider {
                Some(wider) => vec![wider, tile.to_load(self.view, false)?],
                None => vec![tile.local.loaded.clone()],
            };
            tiles.push((tile, tests));
        }
        Ok(tiles)
    }

    /// What the tile would touch of `local` if the domain had no edges, unless another tile of the wavefront writes there.
    /// The test for that is much shorter than the one for what it must load.
    fn unclipped(&self, local: &Local, case: &Set) -> Result<Option<Set>> {
        let Mapping { scop, tile, .. } = self.dealer.mapping;
        let mut touched = Set::empty(&local.touched.space()?)?;
        let mut written = touched.clone();
        for id in tile.statements() {
            for (access, _) in scop.statement(id).body.accesses() {
                if let Some(index) =
                    access.index.as_ref().filter(|_| local.references.contains(&(id, access.id)))
                {
                    touched = touched.union(&tile.unclipped(id).apply(&Map::from_multi_pw_aff(index)?)?)?;
                }
                if access.variable == local.variable && access.kind.writes() {
                    written = written.union(&self.others.of(scop, id)?.apply(&access.relation)?)?;
                }
            }
        }
        for wider in [touched.remove_divs()?.simple_hull()?, touched] {
            if wider.intersect_params(case)?.intersect(&written)?.is_empty()? {
                return Ok(Some(wider.coalesce()?));
            }
        }
        Ok(None)
    }

    /// The code for the tiles of `case`. Those that no edge of the domain cuts get their own.
    fn case(&mut self, case: &Set, locals: Vec<Local>) -> Result<Vec<Node>> {
        let scop = self.dealer.mapping.scop;
        let tiles = self.tiles(case, locals)?;
        let instances = self.instances(case)?;
        let deepest = instances.statements().map(|id| scop.statement(id).iterators.len()).max();
        let mut full = case.clone();
        for id in instances.statements().filter(|id| Some(scop.statement(*id).iterators.len()) == deepest) {
            if instances.of(scop, id)?.intersect_params(case)?.free_dims()?.iter().all(|is_free| *is_free) {
                full = full.subtract(&instances.clipped(scop, id)?)?.coalesce()?;
            }
        }
        if full.is_empty()? || full.n_basic_set()? > 1 || case.is_subset(&full)? {
            return self.code(&tiles, case);
        }
        let test = open_condition(&scop.region, &full, case)?;
        Ok(Node::guarded(test, self.code(&tiles, &full)?, self.code(&tiles, case)?))
    }

    fn code(&mut self, tiles: &[Staged], context: &Set) -> Result<Vec<Node>> {
        let mapping = self.dealer.mapping;
        let scop = mapping.scop;
        let mut loads = Vec::new();
        let mut stores = Vec::new();
        for (tile, tests) in tiles {
            if !tile.local.loaded.intersect_params(context)?.is_empty()? {
                loads.extend(tile.fill(mapping, tests, context, None)?);
            }
            stores.extend(tile.store(mapping, context)?);
        }
        let loads = Node::copy(
            Direction::In,
            tiles.iter().map(|tile| Value::Variable(tile.0.variable)).collect(),
            loads,
        );
        let place = |id, access: &Access, element| {
            let home =
                tiles.iter().map(|one| &one.0).find(|tile| tile.local.references.contains(&(id, access.id)));
            Value::Element(home.map_or(Clone::clone(&element), |tile| tile.copy_of(&element)))
        };
        let loops = lower_within(scop, &self.body, mapping.ids, &mapping.tile, context, &place)?;
        let is_apart = keep_their_threads(&loops) && self.are_points_apart(context)?;
        let work = self.dealer.together(&loops, !is_apart);
        let fenced =
            |nodes: Vec<Node>| if nodes.is_empty() { nodes } else { [nodes, vec![Node::Barrier]].concat() };
        let work = if is_apart { fenced(work) } else { work };
        Ok([fenced(loads), work, fenced(stores)].concat())
    }

    /// Whether these tiles have one statement, and no dependence between the points that threads share.
    fn are_points_apart(&self, context: &Set) -> Result<bool> {
        let scop = self.dealer.mapping.scop;
        let instances = self.instances(context)?.at(context)?;
        let [id] = Vec::from_iter(instances.statements())[..] else { return Ok(false) };
        let own = instances.union(scop)?;
        let pairs = scop.dependences.all()?.intersect_domain(&own)?.intersect_range(&own)?;
        let leaves = self.body.leaves();
        let (_, loops) = leaves.iter().find(|(leaf, _)| leaf.statement == id).expect("it is in the tile");
        let shared = Vec::from_iter(loops.iter().copied().filter(|inner| inner.run.is_grid()));
        for row in Loop::point_rows(&shared) {
            if !pairs.is_subset(&row.only(&[id]).ties(&pairs, 1)?)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
