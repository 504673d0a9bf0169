//! The order that the scheduler starts from, before it tiles or maps anything.

use scopc_isl::{Result, UnionMap};
use scopc_scop::{Scop, StmtId};

use super::{Member, Order};
use crate::nest::{Groups, Options, Scheduler, Scope};
use crate::{Step, Tree};

fn sequence(mut parts: Vec<Order>) -> Order {
    if parts.len() == 1 { parts.remove(0) } else { Order::Sequence(parts) }
}

impl Order {
    /// The bands that a CPU's tiles would be cut from. `scop` is in one part.
    pub fn for_cpu(scop: &Scop, options: Options) -> Result<Order> {
        let dependences = scop.dependences.all()?;
        let (scheduler, whole) = Scheduler::for_cpu(scop, options)?;
        scheduler.outline(&Vec::from_iter(scop.statement_ids()), &dependences, &whole)
    }

    /// The loops of a schedule for a GPU, with those that threads share as one band.
    pub fn of_launches(tree: &Tree) -> Order {
        let member = |row: &crate::Row, is_parallel| Member { row: row.clone(), is_plain: true, is_parallel };
        match (tree, tree.grid()) {
            (_, (rows, body)) if !rows.is_empty() => Order::band(
                rows.into_iter().map(|row| member(row, true)).collect(),
                true,
                Order::of_launches(body),
            ),
            (Tree::Leaf(leaf), _) => Order::Leaf(vec![leaf.statement]),
            (Tree::Sequence(parts), _) => sequence(parts.iter().map(Order::of_launches).collect()),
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
                rows.push(Member { is_parallel: !row.carries(&group.dependences)?, row, is_plain: true });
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
        Ok(sequence(parts))
    }
}
