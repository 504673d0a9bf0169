//! The order that the scheduler starts from, before it tiles or maps anything.

use scopc_isl::{Result, UnionMap};
use scopc_scop::{Scop, StmtId};

use super::{Member, Order};
use crate::nest::{Groups, Options, Scheduler, Scope};
use crate::{Row, Step, Tree};

impl Order {
    /// The bands that a CPU's tiles would be cut from. `scop` is in one part.
    pub fn for_cpu(scop: &Scop, options: Options) -> Result<Order> {
        let dependences = scop.dependences.all()?;
        let (scheduler, whole) = Scheduler::for_cpu(scop, options)?;
        scheduler.outline(&Vec::from_iter(scop.statement_ids()), &dependences, &whole)
    }

    /// Exactly the loops of `tree`, without its marks.
    pub fn of_loops(tree: &Tree) -> Result<Order> {
        Ok(match tree {
            Tree::Leaf(leaf) => Order::Leaf(vec![leaf.statement]),
            Tree::Sequence(parts) => {
                Order::sequence(parts.iter().map(Order::of_loops).collect::<Result<_>>()?)
            }
            Tree::Tile(body) => Order::of_loops(body)?,
            Tree::Loop(inner) => {
                let (function, size): (&dyn Fn(StmtId) -> Result<_>, _) = match &inner.step {
                    Step::Tile(row, size) => (&|id| Ok(row.function(id).clone()), *size),
                    _ => (&|id| inner.counter_of(id), 1),
                };
                let functions = tree.statements().into_iter().map(|id| Ok((id, function(id)?)));
                let (row, is_plain) = Row::of_functions(functions.collect::<Result<Vec<_>>>()?)?;
                let member = Member { size, is_plain, copies: Some(inner.copies), ..Member::new(row, false) };
                Order::band(vec![member], false, Order::of_loops(&inner.body)?)
            }
        })
    }

    /// Its loops, with the source's where it leaves instances in no order.
    pub fn loops(&self, scop: &Scop) -> Result<Tree> {
        Scheduler::new(scop, Options::default())?.as_given(self, &scop.dependences.all()?, &Scope::default())
    }

    /// The loops of a schedule for a GPU, with those that threads share as one band.
    pub fn of_launches(tree: &Tree) -> Order {
        let member = |row: &Row, is_parallel| Member::new(row.clone(), is_parallel);
        match (tree, tree.grid()) {
            (_, (rows, body)) if !rows.is_empty() => Order::band(
                rows.into_iter().map(|row| member(row, true)).collect(),
                true,
                Order::of_launches(body),
            ),
            (Tree::Leaf(leaf), _) => Order::Leaf(vec![leaf.statement]),
            (Tree::Sequence(parts), _) => Order::sequence(parts.iter().map(Order::of_launches).collect()),
            (Tree::Tile(body), _) => Order::of_launches(body),
            (Tree::Loop(inner), _) => {
                let Step::Point(row) = &inner.step else {
                    unreachable!("a GPU's tiles are not in its schedule")
                };
                Order::band(vec![member(row, false)], false, Order::of_launches(&inner.body))
            }
        }
    }
}

impl Scheduler<'_> {
    fn outline(&self, statements: &[StmtId], dependences: &UnionMap, scope: &Scope) -> Result<Order> {
        let Groups { groups, scope, .. } = self.groups(statements, dependences, scope)?;
        let mut parts = Vec::new();
        for group in groups {
            let statements = &group.statements;
            let mut left = group.dependences.clone();
            let mut rows = Vec::new();
            let band = if group.band.is_empty() { self.band(statements, &left, &scope)? } else { group.band };
            if band.is_empty() {
                parts.push(Order::Leaf(group.statements));
                continue;
            }
            for row in band {
                left = row.ties(&left, 1)?;
                rows.push(Member::new(row.clone(), !row.carries(&group.dependences)?));
            }
            // PPCG gives threads only the parallel rows at the front.
            rows.sort_by_key(|member| !member.is_parallel);
            let body = self.outline(
                statements,
                &left,
                &scope.with(rows.iter().map(|member| (member.row.clone(), 1))),
            )?;
            parts.push(Order::band(rows, true, body));
        }
        Ok(Order::sequence(parts))
    }
}
