//! Builds the schedule from the outside in.
//!
//! At each level the statements are split as far as their dependences allow. Each part gets a
//! permutable band, and parts that share much data are fused again. A band is then either tiled, or
//! gives up one row as an ordinary loop. The next level sees only the dependences that are left.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use scopc_frontend::VarId;
use scopc_isl::{Map, Result, UnionMap};
use scopc_scop::{Part, Scop, StmtId};

use crate::graph::{Graph, among};
use crate::machine::{BANDWIDTH, CROWD, Machine, TEAM_WORK, THREAD_WORK};
use crate::parallelotope::{Parallelotope, directions};
use crate::product::Product;
use crate::shape::{Reference, Shape, work};
use crate::tile::Tiling;
use crate::{Checked, Choices, Feature, Leaf, Loop, Row, Run, Step, Tree, band, check};

/// A nest with sizes that nothing bounds gets threads if it would with this many times the expected work.
const OPEN_ROOM: f64 = 250.0;

/// How many times as many instances as a heavy statement another may have.
const HEAVY: f64 = 16.0;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Tiles every band with this size and uses threads wherever it can, whatever the costs.
    pub tile_size: Option<i64>,
    pub machine: Machine,
    pub choices: Choices,
    /// Whether regions are detected in a whole program. They are many, so their code should be short, and run often,
    /// so creating threads costs next to nothing.
    pub is_detected: bool,
    /// Whether the processor is likely to have wider vectors than the machine that the code is built for.
    pub may_be_wider: bool,
    /// Whether the C compiler vectorises the source by itself, and whether it may regroup sums to do so.
    pub vectorises: bool,
    pub regroups: bool,
    /// Whether the user lets results differ in their rounding.
    pub reassociates: bool,
    /// Nests that have their schedule already, from before a pass that has not touched them.
    pub kept: Vec<Tree>,
}

pub(crate) struct Scheduler<'a> {
    pub scop: &'a Scop,
    pub options: Options,
    pub shapes: Vec<Rc<Shape>>,
    /// The loops of the source, each before those inside it.
    pub source_rows: Vec<Row>,
    /// Only a schedule for a CPU has any.
    pub products: BTreeMap<StmtId, Rc<Product>>,
}

/// The loops around some statements.
#[derive(Clone, Default)]
pub(crate) struct Scope {
    /// Each row, and how many of its values one iteration covers.
    pub limits: Vec<(Row, i64)>,
    /// How many of the last `limits` are ordinary loops inside the innermost tile.
    pub points: usize,
    /// The number of tiles around the statements.
    pub tiles: usize,
    /// Rows that the remaining dependences are known to respect.
    pub inherited: Vec<Row>,
    pub threaded: bool,
    /// The share of their time that its threads are expected to wait.
    pub idle: f64,
    /// Whether the innermost loop is a SIMD loop.
    pub simd: bool,
    /// Whether the innermost tile has the sizes of a product.
    pub has_products: bool,
    /// Whether the innermost tile is a strip of an ordered sum.
    pub is_strip: bool,
}

impl Scope {
    /// The slopes of the rows that have one value here.
    pub fn fixed(&self, id: StmtId) -> impl Iterator<Item = &[i64]> {
        self.limits.iter().filter(|(_, size)| *size == 1).map(move |(row, _)| row.slope(id))
    }

    pub fn with(&self, limits: impl IntoIterator<Item = (Row, i64)>) -> Scope {
        let mut scope = self.clone();
        scope.limits.extend(limits);
        scope
    }
}

/// Statements that share their next loops.
#[derive(Clone)]
pub(crate) struct Group {
    pub statements: Vec<StmtId>,
    /// Those among them that the scope leaves unordered.
    pub dependences: UnionMap,
    /// Rows that all of `dependences` respect. Empty for one statement with no loop left.
    pub band: Vec<Row>,
    pub joint: Joint,
}

/// Why statements share loops.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Joint {
    /// Their dependences or the source have them together.
    Given,
    /// So that one tile's data stays in the cache from one to the next.
    Fused,
    /// Some compute terms and others add them, one strip of the first row at a time.
    Strips,
}

impl Group {
    /// Its statements and those of `other`, in the order of the source.
    pub fn with(&self, other: &Group) -> Vec<StmtId> {
        let mut statements = [&self.statements[..], &other.statements].concat();
        statements.sort();
        statements
    }
}

pub(crate) struct Groups {
    pub groups: Vec<Group>,
    /// The loops of those with no band that are products or have been kept, by their first statement.
    pub finished: BTreeMap<StmtId, Tree>,
    pub scope: Scope,
}

/// A schedule for `scop`, chosen for speed on a CPU.
pub fn schedule(scop: &Scop, options: Options) -> Result<Tree> {
    let dependences = scop.dependences.all()?;
    let (scheduler, whole) = Scheduler::for_cpu(scop, options)?;
    let mut tree = scheduler.part(&scop.parts, &dependences, &whole)?;
    drop_idle_jams(scop, &mut tree)?;
    let Options { machine, tile_size, choices, kept, .. } = &scheduler.options;
    if machine.cores > Some(CROWD) && tile_size.is_none() && choices.sizes.is_empty() {
        let is_kept = |part: &Tree| kept.iter().any(|old| old.statements() == part.statements());
        let parts =
            if let Tree::Sequence(parts) = &mut tree { parts } else { std::slice::from_mut(&mut tree) };
        for part in parts.iter_mut().filter(|part| !is_kept(part)) {
            scheduler.halve_tiles(part);
        }
    }
    Ok(tree)
}

/// Takes the factors from statements outside tiles whose outer loop has others too, unless that is a substitution.
fn drop_idle_jams(scop: &Scop, tree: &mut Tree) -> Result<()> {
    let mut idle = Vec::new();
    for (leaf, loops) in tree.leaves().into_iter().filter(|(leaf, _)| !leaf.jam.is_empty()) {
        let is_tiled = loops.iter().any(|inner| matches!(inner.step, Step::Tile(..)));
        let has_company = matches!(&loops[..], [.., outer, _] if outer.body.statements().len() > 1);
        if !is_tiled && has_company && check::side(scop, leaf.statement, &loops)?.is_none() {
            idle.push(leaf.statement);
        }
    }
    let mut pending = vec![tree];
    while let Some(next) = pending.pop() {
        match next {
            Tree::Leaf(leaf) => leaf.jam.retain(|_| !idle.contains(&leaf.statement)),
            Tree::Sequence(parts) => pending.extend(parts),
            Tree::Loop(inner) => pending.push(&mut inner.body),
            Tree::Tile(_) => {}
        }
    }
    Ok(())
}

pub(crate) fn sequence(mut parts: Vec<Tree>) -> Tree {
    if parts.len() == 1 { parts.remove(0) } else { Tree::Sequence(parts) }
}

/// Those that the leaves of `trees` have.
fn shapes(trees: &[Tree]) -> BTreeMap<StmtId, Rc<Shape>> {
    trees
        .iter()
        .flat_map(Tree::leaves)
        .filter_map(|(leaf, _)| Some((leaf.statement, leaf.shape.clone()?)))
        .collect()
}

impl<'a> Scheduler<'a> {
    pub fn new(scop: &'a Scop, options: Options) -> Result<Scheduler<'a>> {
        let known = shapes(&options.kept);
        Scheduler::knowing(scop, options, &known)
    }

    /// One for questions about a finished schedule.
    pub fn of(checked: &Checked<'a>, options: Options) -> Result<Scheduler<'a>> {
        Scheduler::knowing(checked.scop(), options, &shapes(std::slice::from_ref(checked.tree())))
    }

    fn knowing(
        scop: &'a Scop,
        options: Options,
        known: &BTreeMap<StmtId, Rc<Shape>>,
    ) -> Result<Scheduler<'a>> {
        let mut lengths = BTreeMap::new();
        let shape = |id| {
            known
                .get(&id)
                .cloned()
                .map_or_else(|| Shape::new(scop, id, options.reassociates, &mut lengths).map(Rc::new), Ok)
        };
        let shapes = scop.statement_ids().map(shape).collect::<Result<_>>()?;
        Ok(Scheduler {
            scop,
            options,
            shapes,
            source_rows: band::source_rows(scop)?,
            products: BTreeMap::new(),
        })
    }

    /// One that knows the products, and the scope of the whole region.
    pub fn for_cpu(scop: &'a Scop, options: Options) -> Result<(Scheduler<'a>, Scope)> {
        let mut scheduler = Scheduler::new(scop, options.clone())?;
        let has_products = options.choices.allow(Feature::Products) && options.choices.allow(Feature::Tiles);
        for id in scop.statement_ids().filter(|_| has_products) {
            let loops = scheduler.source_loops(id);
            let product = Product::new(scop, id, scheduler.shape(id), &loops, &options)?;
            scheduler.products.extend(product.map(|product| (id, product.into())));
        }
        // A block takes its vectors along the last subscript.
        let accumulators =
            scheduler.products.values().filter_map(|product| product.formula.accumulator.as_access());
        for variable in Vec::from_iter(accumulators.map(|access| access.variable)) {
            let is_free = |reference: &Reference| reference.variable == variable && reference.has_free_layout;
            for shape in scheduler.shapes.iter_mut().filter(|shape| shape.references.iter().any(is_free)) {
                for reference in
                    Rc::make_mut(shape).references.iter_mut().filter(|reference| is_free(reference))
                {
                    reference.has_free_layout = false;
                }
            }
        }
        let whole = Scope::default();
        let work = scop.statement_ids().map(|id| {
            let each = scheduler
                .product(id, &whole)
                .map_or_else(|| work(scop.statement(id)), |product| product.cycles());
            each * scheduler.instances(id)
        });
        // A region with too little work counts as being on a thread already.
        let runs_often =
            options.is_detected || scop.region.loops.iter().any(|source| source.marks.is_threaded);
        // Its data comes from memory, at half the rate of the last cache, unless its last run has left it in the cache.
        let bytes = scheduler.footprint(&Vec::from_iter(scop.statement_ids()), &whole);
        let traffic =
            if runs_often && bytes < options.machine.cache() { 0.0 } else { 2.0 * bytes / BANDWIDTH };
        let least = if runs_often { 2.0 * THREAD_WORK } else { TEAM_WORK };
        let threaded =
            options.tile_size.is_none() && !scop.has_open_sizes && work.sum::<f64>() + traffic < least;
        Ok((scheduler, Scope { threaded, ..whole }))
    }

    fn part(&self, part: &Part, dependences: &UnionMap, scope: &Scope) -> Result<Tree> {
        Ok(match part {
            Part::Free(statements) => {
                self.nest(statements, &among(self.scop, dependences, statements)?, scope)?
            }
            Part::Sequence(parts) => Tree::Sequence(
                parts.iter().map(|part| self.part(part, dependences, scope)).collect::<Result<_>>()?,
            ),
            Part::Loop(counter, body) => {
                let row = Row::new(self.scop, counter)?.expect("a counter of the source is plainly affine");
                let row = row.only(&body.free().concat());
                let left = row.ties(dependences, 1)?;
                let body = self.part(body, &left, &scope.with([(row.clone(), 1)]))?;
                Loop::around(Step::Point(row), Run::InOrder, body)
            }
        })
    }

    /// The groups that `statements` form here, in their order.
    pub fn groups(&self, statements: &[StmtId], dependences: &UnionMap, scope: &Scope) -> Result<Groups> {
        let mut graph = Graph::new(self.scop, dependences)?;
        let kept = self.keep_temporaries_local(statements, &mut graph, dependences, scope)?;
        let components = self.keep_neighbours(graph.components(statements), &kept, dependences, scope)?;
        // Loops that hold several statements cannot be jammed, unless a full tile has only one of them, or they are a substitution.
        let is_split = components.len() > 1
            && scope.points > 0
            && !self.may_be_triangle(statements, scope)
            && (scope.tiles == 0 || self.share_tiles(&components, scope)?);
        let scope = &Scope { points: if is_split { 0 } else { scope.points }, ..scope.clone() };
        let mut groups = Vec::new();
        let mut finished = BTreeMap::new();
        let mut pending = VecDeque::from(components);
        while let Some(statements) = pending.pop_front() {
            if let Some(tree) = self.kept(&statements, scope) {
                finished.insert(statements[0], tree.clone());
                let dependences = among(self.scop, dependences, &statements)?;
                groups.push(Group { statements, dependences, band: Vec::new(), joint: Joint::Given });
                continue;
            }
            if let Some(group) = kept.iter().find(|group| group.statements == statements) {
                groups.push(group.clone());
                continue;
            }
            let dependences = among(self.scop, dependences, &statements)?;
            // With no band it fuses with nothing. A window has so few terms that its neighbours' passes over memory matter.
            if let ([only], false) = (&statements[..], scope.has_products)
                && let Some(tree) = self.product_tree(*only, &dependences, scope)?
            {
                finished.insert(*only, tree);
                let band = if self.products[only].slide().is_some() {
                    self.band(&statements, &dependences, scope)?
                } else {
                    Vec::new()
                };
                groups.push(Group { statements, dependences, band, joint: Joint::Given });
                continue;
            }
            let band = self.band(&statements, &dependences, scope)?;
            // Neighbours may have no loop to share after all, as where theirs has one iteration.
            if band.is_empty() && statements.len() > 1 {
                let parts = Graph::new(self.scop, &dependences)?.components(&statements);
                if parts.len() > 1 {
                    parts.into_iter().rev().for_each(|part| pending.push_front(part));
                    continue;
                }
            }
            groups.push(Group { statements, dependences, band, joint: Joint::Given });
        }
        let mut groups =
            self.overlap_sums(self.fuse(groups, &graph, dependences, scope)?, dependences, scope)?;
        for group in groups
            .iter_mut()
            .filter(|group| matches!(group.statements[..], [only] if finished.contains_key(&only)))
        {
            group.band.clear();
        }
        Ok(Groups { groups, finished, scope: scope.clone() })
    }

    /// Whether only one of `statements` has a loop left, whose ends move. [`drop_idle_jams`] has the last word.
    fn may_be_triangle(&self, statements: &[StmtId], scope: &Scope) -> bool {
        let deeper = Vec::from_iter(statements.iter().filter(|id| self.rank(**id, scope, &[]) > 0));
        !self.options.is_detected
            && matches!(deeper[..], [only] if self.rank(*only, scope, &[]) == 1 && !self.shape(*only).is_box)
    }

    /// Whether the full tiles of the busiest statement hold others of these `components` too.
    fn share_tiles(&self, components: &[Vec<StmtId>], scope: &Scope) -> Result<bool> {
        let lead = self.lead(&components.concat(), scope);
        let places = |id: StmtId| {
            let start = Map::from_domain(&self.scop.statement(id).domain)?;
            let mut rows = scope.limits.iter().filter(|(_, size)| *size > 1);
            rows.try_fold(start, |all, (row, _)| {
                all.flat_range_product(&Map::from_pw_aff(row.function(id))?)
            })?
            .range()
        };
        let own = places(lead)?;
        for id in components.iter().filter(|one| !one.contains(&lead)).flatten() {
            let common = own.intersect(&places(*id)?)?;
            if !common.is_empty()? && common.free_dims()? == own.free_dims()? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The schedule that `statements` have from an earlier round, if they are a whole nest.
    fn kept(&self, statements: &[StmtId], scope: &Scope) -> Option<&Tree> {
        let is_same =
            |own: Vec<StmtId>| own.len() == statements.len() && own.iter().all(|id| statements.contains(id));
        self.options
            .kept
            .iter()
            .find(|tree| scope.limits.is_empty() && scope.tiles == 0 && is_same(tree.statements()))
    }

    fn nest(&self, statements: &[StmtId], dependences: &UnionMap, scope: &Scope) -> Result<Tree> {
        let Groups { groups, mut finished, ref scope } = self.groups(statements, dependences, scope)?;
        let parts = groups.iter().map(|group| match group.band.is_empty() {
            true => finished
                .remove(&group.statements[0])
                .map_or_else(|| self.leaf(group.statements[0], scope), Ok),
            false => match self.tiling(group, scope)? {
                Some(tiling) => self.tiles(group, tiling, scope),
                None => self.points(group, scope),
            },
        });
        Ok(sequence(parts.collect::<Result<_>>()?))
    }

    fn leaf(&self, statement: StmtId, scope: &Scope) -> Result<Tree> {
        let product = self.products.get(&statement).filter(|_| scope.has_products).cloned();
        let is_lean = self.options.is_detected && self.options.tile_size.is_none();
        let mut jam =
            if self.options.choices.allow(Feature::Jamming) && (!is_lean || self.is_heavy(statement)) {
                self.jam(statement, scope)?
            } else {
                Vec::new()
            };
        // Each loop that is unrolled leaves a rest, which doubles the code.
        if let Some(largest) = (0..jam.len()).max_by_key(|at| jam[*at]).filter(|_| is_lean) {
            jam.iter_mut().enumerate().filter(|(at, _)| *at != largest).for_each(|(_, factor)| *factor = 1);
        }
        Ok(Tree::Leaf(Leaf { statement, jam, product, shape: Some(self.shapes[statement.0].clone()) }))
    }

    /// Whether the statement computes something, and has nearly as many instances as any other.
    fn is_heavy(&self, id: StmtId) -> bool {
        self.shape(id).operations > 0.0
            && self.scop.statement_ids().all(|other| self.instances(other) <= HEAVY * self.instances(id))
    }

    /// The expected number of the statement's instances.
    pub fn instances(&self, id: StmtId) -> f64 {
        self.shape(id).instances(&self.parallelotope(id, &Scope::default()))
    }

    /// Whether threads pay for work of this many cycles in each iteration of `scope`.
    pub fn wants_threads(&self, work: f64, scope: &Scope) -> bool {
        !scope.threaded
            && self.options.choices.allow(Feature::Threads)
            && (self.options.tile_size.is_some() && scope.tiles == 0 || work > THREAD_WORK)
    }

    /// The same for `statements`. Where their sizes are open, a test at run time has the last word.
    pub fn may_want_threads(&self, statements: &[StmtId], work: f64, scope: &Scope) -> bool {
        let is_open = statements.iter().any(|id| self.is_open(*id, scope));
        self.wants_threads(if is_open { work * OPEN_ROOM } else { work }, scope)
    }

    pub fn tiles(&self, group: &Group, tiling: Tiling, scope: &Scope) -> Result<Tree> {
        let mut rows = tiling.rows.clone();
        if let Some((mirror, side)) = tiling.mirror {
            (rows[0], rows[1].1) = ((mirror, side), side);
        }
        let mut dependences = group.dependences.clone();
        for (row, size) in &rows {
            dependences = row.ties(&dependences, *size)?;
        }
        let inside = Scope {
            points: 0,
            tiles: scope.tiles + 1,
            has_products: tiling.has_products,
            is_strip: group.joint == Joint::Strips,
            inherited: group.band.clone(),
            threaded: scope.threaded || tiling.run != Run::InOrder,
            ..scope.with(tiling.rows)
        };
        let mut tree = Tree::Tile(self.nest(&group.statements, &dependences, &inside)?.into());
        for (at, (row, size)) in rows.into_iter().enumerate().rev() {
            let run = if at == 0 { tiling.run } else { Run::InOrder };
            tree = Loop::around(Step::Tile(row, size), run, tree);
        }
        if tiling.wavefront {
            tree = Loop::around(Step::Wavefront, Run::InOrder, tree);
        }
        Ok(tree)
    }

    fn points(&self, group: &Group, scope: &Scope) -> Result<Tree> {
        let (row, rest) = self.outermost(group, scope)?;
        let mut inside =
            Scope { points: scope.points + 1, inherited: rest, ..scope.with([(row.clone(), 1)]) };
        let is_worth_vectors = group.statements.iter().all(|id| self.rank(*id, &inside, &[]) == 0)
            && group.statements.iter().all(|id| self.gains_from_simd(*id, &inside));
        let run = match group.statements[..] {
            _ if !is_worth_vectors => Run::InOrder,
            _ if !row.carries(&group.dependences)? => Run::Simd,
            [only] if self.reduces(only, &inside) => Run::SimdReduction,
            _ => Run::InOrder,
        };
        inside.simd = run != Run::InOrder;
        let body = self.nest(&group.statements, &row.ties(&group.dependences, 1)?, &inside)?;
        Ok(Loop::around(Step::Point(row), run, body))
    }

    pub fn shape(&self, id: StmtId) -> &Shape {
        &self.shapes[id.0]
    }

    /// The number of loops that the statement needs after those of `scope` and `rows`.
    pub fn rank(&self, id: StmtId, scope: &Scope, rows: &[Row]) -> usize {
        let dims = self.shape(id).spans.len();
        let still = self.shape(id).still.iter().map(Vec::as_slice);
        let slopes = still.chain(scope.fixed(id)).chain(rows.iter().map(|row| row.slope(id)));
        dims - directions(dims, slopes).iter().flatten().count()
    }

    pub fn parallelotope(&self, id: StmtId, scope: &Scope) -> Parallelotope {
        let limits = scope.limits.iter().map(|(row, size)| (row.slope(id).to_vec(), *size as f64));
        Parallelotope::new(&self.shape(id).spans, limits.collect())
    }

    /// The bytes of each variable that `statements` touch in one iteration of `scope`.
    pub fn footprints(&self, statements: &[StmtId], scope: &Scope) -> BTreeMap<VarId, f64> {
        let mut bytes = BTreeMap::new();
        for id in statements {
            let parallelotope = self.parallelotope(*id, scope);
            for reference in &self.shape(*id).references {
                let most: &mut f64 = bytes.entry(reference.variable).or_default();
                *most = most.max(reference.footprint(&parallelotope));
            }
        }
        bytes
    }

    pub fn footprint(&self, statements: &[StmtId], scope: &Scope) -> f64 {
        self.footprints(statements, scope).values().sum()
    }

    pub fn work(&self, statements: &[StmtId], scope: &Scope) -> f64 {
        statements.iter().map(|id| self.shape(*id).work(&self.parallelotope(*id, scope))).sum()
    }

    /// The statement that decides the order of the loops: the deepest, and then the busiest.
    pub fn lead(&self, statements: &[StmtId], scope: &Scope) -> StmtId {
        let weight = |id: &StmtId| (self.rank(*id, scope, &[]), self.work(&[*id], scope) as u64);
        statements.iter().copied().max_by_key(weight).expect("a group has a statement")
    }
}
