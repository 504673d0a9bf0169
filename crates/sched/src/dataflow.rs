//! Outlines a region for an HLS design.
//!
//! Each [`Tree::Tile`] is a nest: permutable loops, marked [`Run::Band`], around statements with no loop left.
//! The loops outside it run in order. A back end goes on to tile, reorder and unroll the bands.

use scopc_isl::{Result, UnionMap};
use scopc_scop::{Part, Scop, StmtId};

use crate::graph::{Graph, among};
use crate::nest::{Options, Scheduler, Scope, sequence};
use crate::{Checked, Leaf, Loop, Order, Row, Run, Step, Tree, search};

/// The cycles to fill a pipeline, and from one link of a recurrence to the next for each operation in it.
const FILL: f64 = 30.0;
const LINK: f64 = 6.0;

/// The instances that start in a cycle where loops are parallel.
const LANES: f64 = 64.0;

/// Under a wavefront all lanes may meet in one bank, which serves this many references in a cycle.
const PORTS: f64 = 2.0;

/// Inside this many loops, the next is the source's own.
const DEEPEST_CHOICE: usize = 3;

pub fn schedule(scop: &Scop) -> Result<Tree> {
    let dependences = scop.dependences.all()?;
    Scheduler::new(scop, Options::default())?.dataflow(&scop.parts, &dependences, &Scope::default())
}

/// The outline that has the loops of `order`. Its innermost permutable ones are the nests.
pub fn follow(scop: &Scop, order: &Order) -> Result<Tree> {
    Scheduler::new(scop, Options::default())?.outline_of(
        &order.without_idle_tiles()?,
        &scop.dependences.all()?,
        &Scope::default(),
    )
}

/// Rough cycles for each statement, which only choose between outlines.
pub fn estimate(checked: &Checked) -> Result<Vec<f64>> {
    let scop = checked.scop();
    let dependences = checked.scop().dependences.all()?;
    let scheduler = Scheduler::new(scop, Options::default())?;
    let mut cycles = vec![0.0; scop.statements.len()];
    scheduler.add_cycles(checked.tree(), &dependences, &Scope::default(), &mut cycles)?;
    Ok(cycles)
}

/// The rows of a nest, and its statements in their order.
pub fn band(mut inside: &Tree) -> (Vec<&Row>, Vec<StmtId>) {
    let mut rows = Vec::new();
    while let Tree::Loop(inner) = inside
        && let Step::Point(row) = &inner.step
    {
        rows.push(row);
        inside = &inner.body;
    }
    (rows, inside.statements())
}

impl Scheduler<'_> {
    fn dataflow(&self, part: &Part, dependences: &UnionMap, scope: &Scope) -> Result<Tree> {
        Ok(match part {
            Part::Free(statements) => {
                self.blocks(statements, &among(self.scop, dependences, statements)?, scope)?
            }
            Part::Sequence(parts) => Tree::Sequence(
                parts.iter().map(|part| self.dataflow(part, dependences, scope)).collect::<Result<_>>()?,
            ),
            Part::Loop(counter, body) => {
                let row = Row::new(self.scop, counter)?.expect("a counter of the source is plainly affine");
                let row = row.only(&body.free().concat());
                let body =
                    self.dataflow(body, &row.ties(dependences, 1)?, &scope.with([(row.clone(), 1)]))?;
                Loop::around(Step::Point(row), Run::InOrder, body)
            }
        })
    }

    fn outline_of(&self, order: &Order, dependences: &UnionMap, scope: &Scope) -> Result<Tree> {
        let statements = &order.statements();
        let dependences = &among(self.scop, dependences, statements)?;
        match order {
            Order::Leaf(_) => return self.blocks(statements, dependences, scope),
            Order::Sequence(parts) => {
                return Ok(sequence(
                    parts
                        .iter()
                        .map(|part| self.outline_of(part, dependences, scope))
                        .collect::<Result<_>>()?,
                ));
            }
            Order::Band(_) => {}
        }
        let (mut rows, mut rest) = (Vec::new(), order.clone());
        while matches!(&rest, Order::Band(band) if band.rows[0].has_points() && band.rows[0].row.respects(dependences)?)
        {
            let member;
            (member, rest) = rest.without_row(0);
            rows.push(member.row);
        }
        if let Some(nest) =
            self.whole(statements, dependences, &self.useful(&rows, statements, scope), scope)?
        {
            return Ok(nest);
        }
        let (member, rest) = order.clone().without_row(0);
        let body = self.outline_of(
            &rest,
            &member.row.ties(dependences, member.size)?,
            &scope.with([member.limit()]),
        )?;
        Ok(Loop::around(Step::Point(member.counter()?), Run::InOrder, body))
    }

    fn blocks(&self, statements: &[StmtId], dependences: &UnionMap, scope: &Scope) -> Result<Tree> {
        let components = Graph::new(self.scop, dependences)?.components(statements);
        let each = components.iter().map(|one| self.block(one, &among(self.scop, dependences, one)?, scope));
        Ok(sequence(each.collect::<Result<_>>()?))
    }

    /// The nest of `statements`, if `band` leaves none of them a loop.
    fn whole(
        &self,
        statements: &[StmtId],
        dependences: &UnionMap,
        band: &[Row],
        scope: &Scope,
    ) -> Result<Option<Tree>> {
        let has_loop = |id: &StmtId| {
            self.source_rows.iter().any(|row| row.covers(*id) && self.is_new(row, &[*id], scope, band))
        };
        if statements.iter().any(has_loop) {
            return Ok(None);
        }
        let left = band.iter().try_fold(dependences.clone(), |left, row| row.ties(&left, 1))?;
        let order = Graph::new(self.scop, &left)?.components(statements);
        let leaves = order.concat().into_iter().map(|statement| Tree::Leaf(Leaf::new(statement)));
        let nest = (band.iter()).rfold(sequence(leaves.collect()), |body, row| {
            Loop::around(Step::Point(row.clone()), Run::Band, body)
        });
        Ok((order.len() == statements.len()).then(|| Tree::Tile(nest.into())))
    }

    fn block(&self, statements: &[StmtId], dependences: &UnionMap, scope: &Scope) -> Result<Tree> {
        let source = self.source_band(statements, dependences, scope)?;
        let mut best = self.whole(statements, dependences, &source, scope)?;
        let mut has_parallel_row = false;
        for row in &source {
            has_parallel_row = has_parallel_row || !row.carries(dependences)?;
        }
        let has_choices =
            scope.limits.len() < DEEPEST_CHOICE && self.rank(self.lead(statements, scope), scope, &[]) > 1;
        if let Some(nest) = best.take_if(|_| has_parallel_row || !has_choices || source.is_empty()) {
            return Ok(nest);
        }
        let mut rows = source[..1].to_vec();
        if has_choices && !self.is_serialised(statements, scope) {
            let mut found = Vec::new();
            if !has_parallel_row {
                found = self.useful(&search::band(self.scop, statements, dependences), statements, scope);
            }
            rows = self.outer_rows(statements, dependences, found, scope)?;
        }
        let cost = |tree: &Tree| {
            let mut cycles = vec![0.0; self.scop.statements.len()];
            self.add_cycles(tree, dependences, scope, &mut cycles).map(|()| cycles.iter().sum::<f64>())
        };
        let mut least = best.as_ref().map_or(Ok(f64::INFINITY), cost)?;
        for row in rows {
            let body =
                self.blocks(statements, &row.ties(dependences, 1)?, &scope.with([(row.clone(), 1)]))?;
            let tree = Loop::around(Step::Point(row), Run::InOrder, body);
            let cycles = cost(&tree)?;
            if cycles < least || best.is_none() {
                (least, best) = (cycles, Some(tree));
            }
        }
        Ok(best.expect("the source's own loop is a candidate"))
    }

    fn add_cycles(
        &self,
        tree: &Tree,
        dependences: &UnionMap,
        scope: &Scope,
        cycles: &mut [f64],
    ) -> Result<()> {
        match tree {
            Tree::Sequence(parts) => {
                parts.iter().try_for_each(|part| self.add_cycles(part, dependences, scope, cycles))
            }
            Tree::Loop(inner) if let Step::Point(row) = &inner.step => {
                let own = among(self.scop, dependences, &tree.statements())?;
                self.add_cycles(&inner.body, &row.ties(&own, 1)?, &scope.with([(row.clone(), 1)]), cycles)
            }
            Tree::Tile(inside) => {
                let (rows, statements) = band(inside);
                let own =
                    among(self.scop, dependences, &statements)?.intersect(&self.scop.dependences.flow)?;
                let mut carrying = Vec::new();
                for row in rows {
                    // A value that many iterations get from one makes no chain.
                    let carried = own.subtract(&row.ties(&own, 1)?)?;
                    let is_chain = row.carries(&if statements.len() > 1 {
                        carried
                    } else {
                        carried.apply_range(&carried)?
                    })?;
                    carrying.extend(is_chain.then_some(row));
                }
                for id in statements {
                    let span = |row: &Row, scope: &Scope| self.parallelotope(id, scope).span(row.slope(id));
                    let outside = |depth| Scope::default().with(scope.limits[..depth].iter().cloned());
                    let runs: f64 = scope
                        .limits
                        .iter()
                        .enumerate()
                        .map(|(depth, (row, _))| span(row, &outside(depth)))
                        .product();
                    let is_skewed =
                        scope.fixed(id).any(|slope| slope.iter().filter(|factor| **factor != 0).count() > 1);
                    let shape = self.shape(id);
                    let links: f64 = carrying.iter().map(|row| span(row, scope)).product();
                    let instances = shape.instances(&self.parallelotope(id, &Scope::default()));
                    let chain = (links * runs).min(instances) * LINK * shape.operations.max(1.0);
                    cycles[id.0] = runs * FILL
                        + chain.max(
                            instances
                                / if is_skewed {
                                    PORTS / shape.references.len().max(2) as f64
                                } else {
                                    LANES
                                },
                        );
                }
                Ok(())
            }
            _ => unreachable!("an outline has each statement in a nest, inside plain loops"),
        }
    }
}
