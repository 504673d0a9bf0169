//! Carries the nests that a pass has not touched over to the region that it has made.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use scopc_frontend::VarId;
use scopc_isl::Result;
use scopc_scop::{Scop, Statement, StmtId};

use super::{Action, Directive, Nest, Plan};
use crate::product::Product;
use crate::{Illegal, Tree, among};

fn is_same(old: &Statement, new: &Statement) -> Result<bool> {
    let before = old.body.accesses();
    let after = new.body.accesses();
    let mut is_same =
        before.len() == after.len() && old.reduction == new.reduction && old.domain.is_equal(&new.domain)?;
    for ((a, _), (b, _)) in before.iter().zip(&after) {
        is_same = is_same && (a.id, a.variable) == (b.id, b.variable) && a.relation.is_equal(&b.relation)?;
    }
    Ok(is_same)
}

/// The arrays that some statements touch.
fn arrays(scop: &Scop, statements: impl IntoIterator<Item = StmtId>) -> BTreeSet<VarId> {
    let accesses = statements.into_iter().flat_map(|id| scop.statement(id).body.accesses());
    accesses.map(|(access, _)| access.variable).filter(|id| scop.region.variable(*id).rank > 0).collect()
}

impl Plan {
    /// The trees in `new` of those of its nests in `old` whose statements and dependences are the same there. A nest that
    /// shares an array with a changed statement is left out, since the two may now be fused.
    pub fn kept(&self, old: &Scop, new: &Scop) -> std::result::Result<Vec<Tree>, Illegal> {
        let mut same = BTreeMap::new();
        for id in old.statement_ids() {
            match new.statement_named(&old.statement(id).name) {
                Some(now) if is_same(old.statement(id), new.statement(now))? => same.insert(id, now),
                _ => continue,
            };
        }
        let changed = arrays(new, new.statement_ids().filter(|id| !same.values().any(|now| now == id)));
        let mut trees = Vec::new();
        for nest in &self.nests {
            let numbers: Option<BTreeMap<_, _>> =
                nest.statements.iter().map(|id| Some((*id, *same.get(id)?))).collect();
            let Some(numbers) = numbers else { continue };
            let statements = Vec::from_iter(numbers.values().copied());
            if arrays(new, statements.iter().copied()).is_disjoint(&changed)
                && among(old, &old.dependences.all()?, &nest.statements)?.is_equal(&among(
                    new,
                    &new.dependences.all()?,
                    &statements,
                )?)?
            {
                let source = Vec::from_iter(self.source.iter().map(|row| row.renumbered(&numbers)));
                trees.push(nest.renumbered(&numbers).apply(&source)?);
            }
        }
        Ok(trees)
    }
}

impl Nest {
    fn renumbered(&self, numbers: &BTreeMap<StmtId, StmtId>) -> Nest {
        let all = |statements: &[StmtId]| Vec::from_iter(statements.iter().map(|id| numbers[id]));
        let directive = |Directive { statements, action }: &Directive| {
            let action = match action {
                Action::Skew(rows) => Action::Skew(rows.iter().map(|row| row.renumbered(numbers)).collect()),
                Action::Tile(depth, row, size) => Action::Tile(*depth, row.renumbered(numbers), *size),
                Action::Promote(product) => Action::Promote(Rc::new(Product {
                    statement: numbers[&product.statement],
                    ..(**product).clone()
                })),
                other => other.clone(),
            };
            Directive { statements: all(statements), action }
        };
        Nest {
            statements: all(&self.statements),
            directives: self.directives.iter().map(directive).collect(),
            shapes: self.shapes.iter().map(|(id, shape)| (numbers[id], shape.clone())).collect(),
        }
    }
}
