//! Branches and blocks become statement domains and a schedule tree.

use scopc_isl::{Id, Schedule, Set, UnionSet};

use super::body::Instances;
use super::{Extractor, Result};
use crate::c::syntax::{ObjectId, Stmt, StmtKind};
use crate::{Body, Role, Span, Statement, Storage};

/// The order of some statements' instances, or `None` if there are no statements.
pub type Order = Option<Schedule>;

fn combine(
    parts: impl IntoIterator<Item = Order>,
    join: fn(&Schedule, &Schedule) -> scopc_isl::Result<Schedule>,
) -> Result<Order> {
    let mut parts = parts.into_iter().flatten();
    Ok(parts.next().map(|first| parts.try_fold(first, |all, next| join(&all, &next))).transpose()?)
}

pub fn sequence(parts: impl IntoIterator<Item = Order>) -> Result<Order> {
    combine(parts, Schedule::sequence)
}

impl Extractor<'_> {
    /// Adds a statement with the instances in `domain`.
    pub(super) fn add(
        &mut self,
        domain: &Set,
        role: Role,
        span: Span,
        body: impl FnOnce(&mut Self, &Instances) -> Result<Body>,
    ) -> Result<Order> {
        let name = format!("S_{}", self.statements.len());
        let instances = Instances::new(&name, domain)?;
        let body = body(self, &instances)?;
        let domain = domain.set_tuple_id(&Id::new(&name)?)?;
        let order = Schedule::from_domain(&UnionSet::from_set(&domain)?)?;
        let iterators =
            self.counters.iter().map(|counter| self.scopes.object(*counter).name.clone()).collect();
        self.statements.push(Statement { name, role, iterators, domain, body, is_barrier: false, span });
        Ok(Some(order))
    }

    fn add_kill(&mut self, object: ObjectId, domain: &Set, span: Span) -> Result<Order> {
        self.add(domain, Role::Kill, span, |this, instances| this.kill(object, instances, span))
    }

    /// Kills the function's variables that nothing reads after the region.
    pub(super) fn final_kills(&mut self, domain: &Set) -> Result<Order> {
        let mut used: Vec<_> = self.ids.iter().map(|(object, id)| (*id, *object)).collect();
        used.sort();
        let mut kills = Vec::new();
        for (id, object) in used {
            let variable = &self.variables[id.0];
            if variable.storage == Storage::Local && !variable.live_after {
                kills.push(self.add_kill(object, domain, self.scopes.site.place.pragma)?);
            }
        }
        combine(kills, Schedule::set)
    }

    /// Adds one statement for all of `statement`.
    fn add_whole(&mut self, statement: &Stmt, domain: &Set) -> Result<Order> {
        let order = self.add(domain, Role::Computation, statement.span, |this, instances| {
            Ok(<[Body; 1]>::try_from(this.bodies(statement, instances)?)
                .map_or_else(Body::Block, |[only]| only))
        })?;
        let is_barrier = self.is_barrier(statement);
        self.statements.last_mut().expect("it was just added").is_barrier = is_barrier;
        Ok(order)
    }

    pub(super) fn block(&mut self, written: &[Stmt], domain: &Set) -> Result<Order> {
        let separate = written.iter().flat_map(|statement| match statement.kind {
            StmtKind::Declaration(all, _) => all,
            _ => std::slice::from_ref(statement),
        });
        let statements = Vec::from_iter(separate.copied());
        let (mut parts, mut ends) = (Vec::new(), Vec::new());
        for (at, statement) in statements.iter().enumerate() {
            let span = statement.span;
            match statement.kind {
                StmtKind::Declare(object, _) if !self.can_hoist(object)? => {
                    parts.push(self.add_whole(
                        &Stmt { kind: StmtKind::Block(&statements[at..]), ..*statement },
                        domain,
                    )?);
                    break;
                }
                StmtKind::Declare(object, initial) => {
                    let id = self.declare(object, statement, Storage::Region)?;
                    parts.push(self.add_kill(object, domain, span)?);
                    if let Some(initial) = initial {
                        parts.push(
                            self.add_whole(&Stmt { kind: StmtKind::Expr(initial), ..*statement }, domain)?,
                        );
                    }
                    if !self.variables[id.0].live_after {
                        ends.push(self.add_kill(object, domain, span)?);
                    }
                }
                StmtKind::Block(inner) => parts.push(self.block(inner, domain)?),
                StmtKind::For(header)
                    if let Some(header) = header.counted()
                        && let Some(order) = self.counted_loop(&header, domain)? =>
                {
                    parts.push(order)
                }
                StmtKind::If(test, then, otherwise)
                    if let Some(holds) = self.exactly(Self::condition, test, domain)? =>
                {
                    let then = self.block(&[*then], &domain.intersect(&holds)?.coalesce()?)?;
                    let otherwise =
                        self.block(otherwise.copied().as_slice(), &domain.subtract(&holds)?.coalesce()?)?;
                    parts.push(combine([then, otherwise], Schedule::set)?);
                }
                _ => parts.push(self.add_whole(statement, domain)?),
            }
        }
        parts.push(combine(ends, Schedule::set)?);
        sequence(parts)
    }
}
