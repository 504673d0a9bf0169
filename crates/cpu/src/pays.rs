//! The run-time test that the new code beats the original at these sizes.

use std::collections::BTreeMap;

use scopc_codegen::{Condition, Int, Load, Node, Printer, Relation, Value, check_ranges, open_ends};
use scopc_frontend::BinaryOp;
use scopc_isl::{Dim, Map, Set};
use scopc_sched::product::Product;
use scopc_sched::{Gain, Gains, Leaf, Loop, Row, Run, Step, THREAD_WORK, Tree};
use scopc_scop::{Error, Result, Scop, StmtId};

/// The cycles of work that dwarf the rest of the guard and a call of `malloc`.
const LEAST_WORK: f64 = 2_000.0;

/// Those for each start of a parallel loop, which calls the OpenMP library even on one thread.
const START_WORK: f64 = 5_000.0;

/// Those for each row of a table of pointers, which the guard compares with the others.
const ROW_WORK: f64 = 30.0;

/// The iterations from which a new loop makes up for its start.
const LONG: i128 = 8;

/// Skewed tiles cut rows short. They make up for that from this many points in one step of the outermost loop, if those
/// are one row and if they are several.
const LEAST_POINTS: [f64; 2] = [120.0, 12_000.0];

pub struct Pays {
    /// Whether nothing is gained on one thread.
    pub needs_team: bool,
    tests: Vec<Value>,
}

/// What the sizes must reach.
struct Needs<'a> {
    scop: &'a Scop,
    work: Load,
    /// The least value of some lengths.
    lengths: BTreeMap<Int, i128>,
    /// The second longest side of each product. One must be long.
    sides: Vec<Int>,
    points: Vec<Value>,
    products: Vec<StmtId>,
}

fn at_least(load: &Load, least: Value) -> Option<Value> {
    (!load.is_constant()).then(|| Value::binary(BinaryOp::Ge, load.value(), least))
}

impl Needs<'_> {
    /// The distance from the first of `values` to the last, if there are any.
    fn span(&self, values: &Set) -> Result<Int> {
        let context = self.scop.context.intersect(&values.params()?)?;
        if context.is_empty()? {
            return Ok(0.into());
        }
        let (first, last) = open_ends(&self.scop.region, values, &context)?;
        Ok(last - first + 1)
    }

    fn along(&self, id: StmtId, row: &Row) -> Result<Int> {
        self.span(&self.scop.statement(id).domain.apply(&Map::from_pw_aff(row.function(id))?)?)
    }

    /// That of the source's loop at this depth.
    fn length(&self, id: StmtId, at: usize) -> Result<Int> {
        let domain = &self.scop.statement(id).domain;
        self.span(&domain.project_out(Dim::Set, at + 1, domain.dim(Dim::Set)? - at - 1)?.project_out(
            Dim::Set,
            0,
            at,
        )?)
    }

    fn long(&mut self, id: StmtId, at: Option<usize>, least: i128) -> Result<()> {
        if let Some(length) =
            at.map(|at| self.length(id, at)).transpose()?.filter(|int| int.as_constant().is_none())
        {
            let known = self.lengths.entry(length).or_default();
            *known = least.max(*known);
        }
        Ok(())
    }

    /// The parallel loop among `loops` starts each time that those around it come to it.
    fn starts(&mut self, id: StmtId, loops: &[&Loop]) -> Result<()> {
        let Some(threaded) = loops.iter().position(|inner| inner.run.has_threads()).filter(|at| *at > 0)
        else {
            return Ok(());
        };
        let trips = |inner: &Loop| match &inner.step {
            Step::Point(row) => self.along(id, row),
            Step::Tile(row, size) => Ok(self.along(id, row)?.over((*size).into())),
            Step::Wavefront => Ok(Int::default()),
        };
        let each = loops[..threaded].iter().enumerate().map(|(at, inner)| match inner.step {
            Step::Wavefront => Ok(trips(loops[at + 1])? + trips(loops[at + 2])?),
            _ => trips(inner),
        });
        let counts = each.collect::<Result<_>>()?;
        self.work.add_once(START_WORK, counts);
        Ok(())
    }

    fn product(&mut self, id: StmtId, product: &Product) -> Result<()> {
        let sum = |all: Vec<usize>| {
            all.into_iter().try_fold(Int::default(), |sum, at| Ok::<_, Error>(sum + self.length(id, at)?))
        };
        let rows = sum([product.row].into_iter().chain(product.stack.iter().copied()).collect())?;
        let columns = self.length(id, product.column)?;
        let depth = sum(product.depth.iter().map(|one| one.0).collect())?;
        // Each product copies the operands that their common loop has read once.
        let is_beside = |other: &StmtId| {
            self.scop.statement(*other).origin != self.scop.statement(id).origin
                && self.scop.are_beside(*other, id)
        };
        // A window has no block that is narrower than a vector.
        if (product.window.is_some() || self.products.iter().any(is_beside))
            && columns.as_constant().is_none()
        {
            self.lengths.entry(columns.clone()).or_insert(LONG / 2);
        }
        self.products.push(id);
        let shorter = Int::least([rows.clone(), columns.clone()]);
        let longer = Int::greatest([rows, columns]);
        self.sides.push(Int::greatest([shorter, Int::least([longer, depth])]));
        Ok(())
    }

    fn order(&mut self, leaf: &Leaf, loops: &[&Loop]) -> Result<()> {
        // Vectors along another loop than the source's innermost pay without the unrolling.
        let innermost = self.scop.statement(leaf.statement).iterators.len().checked_sub(1);
        let has_new_vectors = loops.last().is_some_and(|inner| {
            matches!(&inner.step, Step::Point(row) if inner.run == Run::Simd && row.source_loop(leaf.statement) != innermost)
        });
        // A loop that is split at a pivot starts three times.
        let factors = [if self.scop.is_piece(leaf.statement) { 3 * LONG } else { LONG }]
            .into_iter()
            .chain(leaf.jam.iter().filter(|_| !has_new_vectors).map(|factor| i128::from(*factor)));
        for (row, least) in Loop::point_rows(loops).into_iter().rev().zip(factors).filter(|one| one.1 > 1) {
            self.long(leaf.statement, row.source_loop(leaf.statement), least)?;
        }
        Ok(())
    }

    fn locality(&mut self, id: StmtId, loops: &[&Loop]) -> Result<()> {
        let domain = &self.scop.statement(id).domain;
        let dims = domain.dim(Dim::Set)?;
        if loops.iter().any(|inner| matches!(inner.step, Step::Wavefront)) {
            self.long(id, Some(dims - 1), LONG)?;
            let mut points = Load::default();
            points.add(self.scop, &domain.project_out(Dim::Set, 0, 1)?, 1.0, &self.scop.context)?;
            let test = at_least(&points, Value::Literal(LEAST_POINTS[usize::from(dims > 2)].to_string()));
            self.points.extend(test.filter(|test| !self.points.contains(test)));
        }
        Ok(())
    }
}

/// The parallel loops of `tree` that no other loop is around.
fn outer_teams(tree: &Tree) -> usize {
    tree.steps().iter().filter(|step| matches!(step, Tree::Loop(inner) if inner.run.has_threads())).count()
}

impl Pays {
    pub fn new(scop: &Scop, tree: &Tree, gains: &Gains) -> Result<Pays> {
        let best = gains.iter().filter_map(|one| one.1).max();
        let gain = |id| Some(gains.iter().find(|one| one.0 == id)?.1);
        let needs_team = best == Some(Gain::Threads);
        // The box around a statement that a pass has put in tiles would count each of those as full.
        let has_tiles = |id| scop.statement(id).iterators.len() > scop.source(id).iterators.len();
        let domain = |id| if has_tiles(id) { &scop.source(id).domain } else { &scop.statement(id).domain };
        let work = Load::of(scop, tree, &|id, _| gain(id).map(|_| domain(id)), &scop.context)?;
        // The scheduler has judged constant sizes.
        if work.is_constant() {
            return Ok(Pays { needs_team, tests: Vec::new() });
        }
        let mut needs = Needs {
            scop,
            work: Load::default(),
            lengths: BTreeMap::new(),
            sides: Vec::new(),
            points: Vec::new(),
            products: Vec::new(),
        };
        let least =
            match best.filter(|_| scop.guard.scans.is_empty() && !gains.iter().any(|one| has_tiles(one.0))) {
                Some(Gain::Product) => LEAST_WORK,
                Some(Gain::Order) => LEAST_WORK + START_WORK * outer_teams(tree) as f64,
                _ => 2.0 * THREAD_WORK,
            };
        needs.work.add_once(least, Vec::new());
        for (leaf, loops) in tree.leaves() {
            let Some(own) = gain(leaf.statement) else { continue };
            needs.starts(leaf.statement, &loops)?;
            match (own.filter(|_| own == best), &leaf.product) {
                (Some(Gain::Product), Some(product)) => needs.product(leaf.statement, product)?,
                (Some(Gain::Order), _) => needs.order(leaf, &loops)?,
                (Some(Gain::Locality), _) => needs.locality(leaf.statement, &loops)?,
                _ => {}
            }
        }
        for table in &scop.guard.tables {
            let rows = table.elements.project_out(Dim::Set, table.elements.dim(Dim::Set)? - 1, 1)?;
            needs.work.add(scop, &rows, ROW_WORK, &scop.context)?;
        }
        let Needs { work: least, mut lengths, sides, points, .. } = needs;
        lengths.extend((!sides.is_empty()).then(|| (Int::greatest(sides), LONG)));
        let lengths = lengths
            .into_iter()
            .map(|(length, least)| Condition::compare(length, Relation::AtLeast, least.into()));
        // The cheapest come first.
        let mut tests =
            Vec::from_iter(lengths.filter(|one| !matches!(one, Condition::Always(_))).map(Value::Test));
        tests.extend(points);
        tests.extend(at_least(&work, least.value()));
        check_ranges(&scop.region, &Vec::from_iter(tests.iter().cloned().map(Node::Do)), &[])?;
        Ok(Pays { needs_team, tests })
    }

    pub fn tests(&self, printer: &Printer) -> Vec<String> {
        self.tests.iter().map(|test| printer.value(test)).collect()
    }
}
