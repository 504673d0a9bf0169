//! Loops, branches and blocks become statement domains and a schedule tree.

use scopc_isl::{Dim, Id, Map, MultiUnionPwAff, PwAff, Schedule, Set, UnionPwAff, UnionSet, Val};

use super::affine::{Affine, Attempt, outside};
use super::body::Instances;
use super::{Extractor, Result};
use crate::c::syntax::{ExprKind, Loop, ObjectId, Stmt, StmtKind};
use crate::{BinaryOp, Body, Diagnostic, Role, Span, Statement, Storage};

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

/// Turns the reason why an expression is not affine into a refusal of the loop.
fn required<T>(attempt: Attempt<T>, what: &str) -> Result<Affine<T>> {
    attempt.map_err(|reason| {
        Diagnostic::new(reason.span, format!("the loop's {what} is not affine: {}", reason.message))
            .with_hint("bounds can use counters, constants and integers that the region does not change")
            .into()
    })
}

impl Extractor<'_> {
    /// Adds a statement with the instances in `domain`.
    fn add(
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
        self.statements.push(Statement { name, role, iterators, domain, body, span });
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

    pub(super) fn block(&mut self, statements: &[Stmt], domain: &Set) -> Result<Order> {
        let (mut parts, mut ends) = (Vec::new(), Vec::new());
        for statement in statements {
            let span = statement.span;
            match statement.kind {
                StmtKind::Declare(object, initial) => {
                    parts.push(self.add_kill(object, domain, span)?);
                    if let Some(initial) = initial {
                        parts.push(self.block(&[Stmt { kind: StmtKind::Expr(initial), span }], domain)?);
                    }
                    if !self.variables[self.ids[&object].0].live_after {
                        ends.push(self.add_kill(object, domain, span)?);
                    }
                }
                StmtKind::Block(inner) => parts.push(self.block(inner, domain)?),
                StmtKind::For(header) => parts.push(self.for_loop(header, domain)?),
                StmtKind::If(condition, then, otherwise)
                    if let Ok(affine) = self.condition(condition, &domain.space()?)? =>
                {
                    let holds = self.without_wrapping(affine, domain, condition)?;
                    let then = self.block(&[*then], &domain.intersect(&holds)?.coalesce()?)?;
                    let otherwise =
                        self.block(otherwise.copied().as_slice(), &domain.subtract(&holds)?.coalesce()?)?;
                    parts.push(combine([then, otherwise], Schedule::set)?);
                }
                StmtKind::Expr(_) | StmtKind::If(..) => {
                    parts.push(self.add(domain, Role::Computation, span, |this, instances| {
                        Ok(this.bodies(statement, instances)?.remove(0))
                    })?)
                }
            }
        }
        parts.push(combine(ends, Schedule::set)?);
        sequence(parts)
    }

    fn for_loop(&mut self, header: &Loop, outer: &Set) -> Result<Order> {
        let ExprKind::Assign(_, target, first) = header.init.kind else {
            unreachable!("checked by the parser")
        };
        let first = required(self.affine(first, &outer.space()?)?, "start")?;
        let first = self.without_wrapping(first, outer, header.init)?.add_dims(Dim::In, 1)?;
        let role = if header.declares {
            None
        } else {
            Some(Role::Counter(self.variable(header.counter, target.span)?))
        };
        let init = match role {
            Some(role) => self.add(outer, role, header.init.span, |this, instances| {
                Ok(Body::Expr(this.expr(header.init, instances)?))
            })?,
            None => None,
        };

        let depth = self.counters.len();
        self.counters.push(header.counter);
        let name = Id::new(&self.scopes.object(header.counter).name)?;
        let space = outer.add_dims(Dim::Set, 1)?.set_dim_id(Dim::Set, depth, &name)?;
        let (domain, step) = self.iterations(header, &space, &first)?;
        let label = Id::new(&format!("L_{}", self.loops))?;
        self.loops += 1;

        let first_statement = self.statements.len();
        let body = self.block(&[header.body], &domain)?;
        let next =
            PwAff::variable(&domain.space()?, depth)?.add(&PwAff::constant(&domain.space()?, step)?)?;
        let advance = match role {
            Some(role) => self.add(&domain, role, header.step.span, |this, instances| {
                this.counter_update(target, &next, instances, header.step.span)
            })?,
            None => None,
        };
        self.counters.pop();

        let Some(inside) = sequence([body, advance])? else { return Ok(init) };
        let times = (self.statements[first_statement..].iter())
            .map(|statement| {
                PwAff::variable(&statement.domain.space()?, depth)?.scale(&Val::int(step.signum())?)
            })
            .collect::<scopc_isl::Result<Vec<_>>>()?;
        let band = MultiUnionPwAff::from_union_pw_aff(&UnionPwAff::from_parts(&times)?)?
            .set_tuple_id(Dim::Out, &label)?;
        sequence([init, Some(inside.insert_partial_schedule(&band)?)])
    }

    /// The loop's constant step, and where computing it wraps around.
    fn step(&mut self, header: &Loop, space: &scopc_isl::Space) -> Result<Affine<i64>> {
        let counter = PwAff::variable(space, self.counters.len() - 1)?;
        let is_counter = |target: &crate::c::syntax::Expr| target.as_scalar() == Some(header.counter);
        let mut wraps = Set::empty(space)?;
        let step = match header.step.kind {
            ExprKind::Unary(op, target) if is_counter(target) => op.step(),
            ExprKind::Assign(op, target, value) if is_counter(target) => {
                let value = required(self.affine(value, space)?, "step")?;
                wraps = value.wraps;
                match op {
                    None => value.value.sub(&counter)?.as_constant()?,
                    Some(BinaryOp::Add) => value.value.as_constant()?,
                    Some(BinaryOp::Sub) => value.value.neg()?.as_constant()?,
                    Some(_) => None,
                }
            }
            _ => None,
        };
        let Some(step) = step.filter(|step| *step != 0) else {
            return Err(Diagnostic::new(
                header.step.span,
                "the loop's step is not a constant added to its counter",
            )
            .into());
        };
        // Only a step computed in the counter's own signed type cannot wrap.
        let ty = header.init.ty;
        let widened = matches!(header.step.kind, ExprKind::Assign(_, _, value) if value.ty != ty);
        if ty.is_unsigned() || ty.promoted() != ty || widened {
            wraps = wraps.union(&outside(&counter.add(&PwAff::constant(space, step)?)?, ty)?)?;
        }
        Ok(Affine { value: step, wraps })
    }

    /// The instances of the loop's body within `outer`, and the loop's step.
    ///
    /// They are the values that the counter would take from `first` on, up to the first one at which
    /// the condition fails.
    fn iterations(&mut self, header: &Loop, outer: &Set, first: &PwAff) -> Result<(Set, i64)> {
        let (space, depth) = (outer.space()?, self.counters.len() - 1);
        let Affine { value: step, wraps: step_wraps } = self.step(header, &space)?;
        let condition = required(self.condition(header.condition, &space)?, "condition")?;

        let travelled = PwAff::variable(&space, depth)?.sub(first)?.scale(&Val::int(step.signum())?)?;
        let started = outer.intersect(&travelled.ge_set(&PwAff::constant(&space, 0)?)?)?;
        let on_stride = travelled.mod_val(&Val::int(step.abs())?)?.zero_set()?;
        let candidates = started.intersect(&on_stride)?;

        // { [outer, i] -> [outer, i'] : i' is i or comes after it }
        let same_outer = (0..depth).try_fold(Map::universe(&space.map_from_set()?)?, |map, at| {
            map.equate(Dim::In, at, Dim::Out, at)
        })?;
        let (onward, beyond) = match step > 0 {
            true => (
                same_outer.order_le(Dim::In, depth, Dim::Out, depth)?,
                same_outer.order_lt(Dim::In, depth, Dim::Out, depth)?,
            ),
            false => (
                same_outer.order_ge(Dim::In, depth, Dim::Out, depth)?,
                same_outer.order_gt(Dim::In, depth, Dim::Out, depth)?,
            ),
        };
        let failing = candidates.subtract(&condition.value)?;
        let never_recovers = failing.apply(&onward)?.intersect(&candidates)?.is_subset(&failing)?;
        let mut domain = match never_recovers {
            true => candidates.intersect(&condition.value)?,
            false => candidates.subtract(&failing.apply(&onward)?)?,
        };

        let ends = failing.apply(&same_outer)?;
        if !domain.is_subset(&ends)? {
            self.assume_empty(
                &domain.subtract(&ends)?,
                header.condition.span,
                "this loop ends only by wrapping around",
            )?;
            domain = domain.intersect(&ends)?;
        }
        if !condition.wraps.is_empty()? {
            let tested = candidates.subtract(&failing.apply(&beyond)?)?;
            self.without_wrapping(condition, &tested, header.condition)?;
        }
        self.without_wrapping(Affine { value: (), wraps: step_wraps }, &domain, header.step)?;
        Ok((domain.coalesce()?, step))
    }
}
