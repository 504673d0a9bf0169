//! The `for` loops whose iterations are an affine set.

use bumpalo::Bump;
use scopc_isl::{Dim, Id, MultiUnionPwAff, PwAff, Set, Space, UnionPwAff, Val};

use super::affine::{Affine, Attempt, attempt, outside};
use super::control::{Order, sequence};
use super::{Extractor, Result};
use crate::c::jumps;
use crate::c::syntax::{Counted, ExprKind};
use crate::counting::Counter;
use crate::limits::MAX_LOOPS;
use crate::{BinaryOp, Body, Diagnostic, Role, SourceLoop};

impl Extractor<'_> {
    /// The order of the loop's instances, or `None` if the loop has to be kept whole.
    pub(super) fn counted_loop(&mut self, header: &Counted, outer: &Set) -> Result<Option<Order>> {
        let mut others = header.body.expressions().chain(header.condition.walk());
        if others.any(|expr| expr.changed() == Some(header.counter))
            || self.is_shared(header.counter)
            || self.scopes.is_watched(header.target)
            || jumps::has_break(header.body)
        {
            return Ok(None);
        }
        if self.counters.len() == MAX_LOOPS {
            let message = format!("a region can nest {MAX_LOOPS} loops");
            return Err(Diagnostic::new(header.init.span, message)
                .with_hint("put the pragmas around the inner loops")
                .into());
        }
        let assumed = self.assumptions.len();
        let Some(first) = self.exactly(Self::affine, header.first, outer)? else { return Ok(None) };
        self.counters.push(header.counter);
        let iterations = self.iterations(header, outer, &first.add_dims(Dim::In, 1)?)?;
        self.counters.pop();
        let Some((domain, counter)) = iterations else {
            self.assumptions.truncate(assumed);
            return Ok(None);
        };

        let stored =
            (!header.declares).then(|| self.variable(header.counter, header.target.span)).transpose()?;
        let init = stored.map(|id| {
            self.add(outer, Role::Counter(id), header.init.span, |this, instances| {
                Ok(Body::Expr(this.expr(header.init, instances)?))
            })
        });
        let init = init.transpose()?.flatten();
        let (number, first_statement) = (self.loops.len(), self.statements.len());
        let (label, span) = (Id::new(&format!("L_{number}"))?, header.init.span.join(header.step.span));
        self.loops.push(SourceLoop { header: span, depth: self.counters.len(), statements: 0..0 });
        self.counters.push(header.counter);
        let body = self.block(&[jumps::without_continue(header.body, &Bump::new())], &domain)?;
        let advance = stored.map(|id| {
            self.add(&domain, Role::Counter(id), header.step.span, |this, instances| {
                this.counter_update(header.target, &counter.after(1)?, instances, header.step.span)
            })
        });
        self.counters.pop();
        self.loops[number].statements = first_statement..self.statements.len();

        let Some(inside) = sequence([body, advance.transpose()?.flatten()])? else { return Ok(Some(init)) };
        let direction = Val::int(counter.step.signum())?;
        let times = (self.statements[first_statement..].iter())
            .map(|statement| PwAff::variable(&statement.domain.space()?, counter.depth)?.scale(&direction))
            .collect::<scopc_isl::Result<Vec<_>>>()?;
        let band = MultiUnionPwAff::from_union_pw_aff(&UnionPwAff::from_parts(&times)?)?;
        sequence([init, Some(inside.insert_partial_schedule(&band.set_tuple_id(Dim::Out, &label)?)?)])
            .map(Some)
    }

    /// The loop's constant step, and where computing it wraps around.
    fn step(&mut self, header: &Counted, space: &Space) -> Result<Attempt<i64>> {
        let (counter, mut wraps) = (PwAff::variable(space, self.counters.len() - 1)?, Set::empty(space)?);
        let step = match header.step.kind {
            _ if header.step.changed() != Some(header.counter) => None,
            ExprKind::Unary(op, _) => op.step(),
            ExprKind::Assign(op, _, value) => {
                let value = attempt!(self.affine(value, space));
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
        let Some((step, ty)) = step.filter(|step| *step != 0).zip(header.init.ty.integer()) else {
            return Ok(None);
        };
        // Only a step computed in the counter's own signed type cannot wrap.
        let widened = matches!(header.step.kind, ExprKind::Assign(_, _, value) if value.ty != ty.into());
        if ty.is_unsigned() || ty.promoted() != ty || widened {
            wraps = wraps.union(&outside(&counter.add(&PwAff::constant(space, step)?)?, ty)?)?;
        }
        Ok(Some(Affine { value: step, wraps }))
    }

    /// The instances of the loop's body within `outer`: the values that the counter would take from
    /// `first` on, up to the first one at which the condition fails.
    fn iterations(&mut self, header: &Counted, outer: &Set, first: &PwAff) -> Result<Option<(Set, Counter)>> {
        let name = Id::new(&self.scopes.object(header.counter).name)?;
        let outer = outer.add_dims(Dim::Set, 1)?.set_dim_id(Dim::Set, self.counters.len() - 1, &name)?;
        let space = outer.space()?;
        let (step, condition) =
            (attempt!(self.step(header, &space)), attempt!(self.condition(header.condition, &space)));
        let counter = Counter::innermost(&space, step.value)?;
        let candidates = outer.intersect(&counter.from(first)?)?;
        let (mut domain, failing) =
            (counter.reached(&candidates, &condition.value)?, candidates.subtract(&condition.value)?);

        let (ends, span) = (failing.apply(&counter.same_run()?)?, header.condition.span);
        if !domain.is_subset(&ends)? {
            if !self.assume_empty(
                &domain.subtract(&ends)?,
                &domain,
                span,
                "this loop ends only by wrapping around",
            )? {
                return Ok(None);
            }
            domain = domain.intersect(&ends)?;
        }
        if !condition.wraps.is_empty()? {
            let tested = candidates.subtract(&failing.apply(&counter.beyond()?)?)?;
            attempt!(self.without_wrapping(condition, &tested, header.condition));
        }
        attempt!(self.without_wrapping(step, &domain, header.step));
        Ok(Some((domain.coalesce()?, counter)))
    }
}
