//! The `for` loops whose iterations are an affine set.

use bumpalo::Bump;
use scopc_isl::{Dim, Id, MultiUnionPwAff, PwAff, Set, Space, UnionPwAff, Val};

use super::affine::{Affine, Attempt, attempt, outside};
use super::control::{Order, sequence};
use super::{Extractor, Result};
use crate::c::normal::witnessed;
use crate::c::syntax::{Counted, Expr, ExprKind, Stmt, StmtKind};
use crate::c::{evaluate, jumps};
use crate::counting::Counter;
use crate::limits::MAX_LOOPS;
use crate::{BinaryOp, Body, Diagnostic, Marks, Role, SourceLoop};

/// A model, or why there is none.
type Kept<T> = std::result::Result<T, Diagnostic>;

/// The most iterations of a loop that a coarse model keeps inside a statement.
const SHORT: i128 = 8;

fn is_short(statement: &Stmt) -> bool {
    let StmtKind::For(header) = statement.kind else { return false };
    header.counted().is_some_and(|header| match header.condition.kind {
        ExprKind::Binary(_, _, bound) => {
            evaluate(bound).zip(evaluate(header.first)).is_some_and(|(a, b)| (a - b).abs() <= SHORT)
        }
        _ => false,
    })
}

impl Extractor<'_> {
    pub(super) fn marks(&self, statement: &Stmt) -> Marks {
        self.form.marks.get(&statement.tokens.0).copied().unwrap_or_default()
    }

    /// The order of the loop's instances, or why the loop has to be kept whole.
    pub(super) fn counted_loop(
        &mut self,
        header: &Counted,
        whole: &Stmt,
        outer: &Set,
    ) -> Result<Kept<Order>> {
        let name = &self.scopes.object(header.counter).name;
        let mut others = header.body.expressions().chain(header.condition.walk());
        if let Some(change) = others.find(|expr| expr.changed() == Some(header.counter)) {
            return Ok(Err(Diagnostic::new(
                change.span,
                format!("the loop's body changes its counter `{name}`"),
            )));
        }
        if self.is_shared(header.counter) || self.scopes.is_watched(header.target) {
            return Ok(Err(Diagnostic::new(
                header.target.span,
                format!("a call or a pointer may change the loop's counter `{name}`"),
            )));
        }
        if jumps::has_break(header.body) {
            return Ok(Err(self.not_counted(whole).expect("it is a loop")));
        }
        if self.counters.len() == MAX_LOOPS {
            let message = format!("a region can nest {MAX_LOOPS} loops");
            return Err(Diagnostic::new(header.init.span, message)
                .with_hint("put the pragmas around the inner loops")
                .into());
        }
        let assumed = self.assumptions.len();
        let Some(first) = self.exactly(Self::affine, header.first, outer)? else {
            return Ok(Err(self.not_affine(header.first, "start")));
        };
        self.counters.push(header.counter);
        let iterations = self.iterations(header, outer, &first.add_dims(Dim::In, 1)?)?;
        self.counters.pop();
        let (domain, counter) = match iterations {
            Ok(found) => found,
            Err(obstacle) => {
                self.assumptions.truncate(assumed);
                return Ok(Err(obstacle));
            }
        };
        let stored =
            (!header.declares).then(|| self.variable(header.counter, header.target.span)).transpose()?;
        let init = stored.map(|id| {
            self.add(outer, Role::Counter(id), header.init.span, |this, instances| {
                Ok(Body::Expr(this.expr(header.init, instances)?))
            })
        });
        let init = init.transpose()?.flatten();
        let number = self.loops.len();
        let first_statement = self.statements.len();
        let label = Id::new(&format!("L_{number}"))?;
        let span = header.init.span.join(header.step.span);
        self.loops.push(SourceLoop {
            header: span,
            depth: self.counters.len(),
            statements: 0..0,
            counts_down: counter.step < 0,
            marks: self.marks(whole),
        });
        self.counters.push(header.counter);
        let body = self.loop_body(&jumps::without_continue(header.body, &Bump::new()), &domain)?;
        let advance = stored.map(|id| {
            self.add(&domain, Role::Counter(id), header.step.span, |this, instances| {
                this.counter_update(header.target, &counter.after(1)?, instances, header.step.span)
            })
        });
        self.counters.pop();
        self.loops[number].statements = first_statement..self.statements.len();

        let Some(inside) = sequence([body, advance.transpose()?.flatten()])? else { return Ok(Ok(init)) };
        let direction = Val::int(counter.step.signum())?;
        let times = (self.statements[first_statement..].iter())
            .map(|statement| PwAff::variable(&statement.domain.space()?, counter.depth)?.scale(&direction))
            .collect::<scopc_isl::Result<Vec<_>>>()?;
        let band = MultiUnionPwAff::from_union_pw_aff(&UnionPwAff::from_parts(&times)?)?;
        sequence([init, Some(inside.insert_partial_schedule(&band.set_tuple_id(Dim::Out, &label)?)?)]).map(Ok)
    }

    fn loop_body(&mut self, body: &Stmt, domain: &Set) -> Result<Order> {
        let all = body.walk();
        if all.iter().all(|statement| !statement.is_loop() || is_short(statement)) {
            let is_work = |statement: &&&Stmt| {
                matches!(statement.kind, StmtKind::Expr(_) | StmtKind::Declare(_, Some(_)))
                    && witnessed(statement).is_none()
            };
            let size = all.iter().filter(is_work).count();
            self.largest_body = self.largest_body.max(size);
            if self.is_coarse && size > 1 && !self.is_opaque(body) {
                return self.add_whole(body, domain);
            }
        }
        self.block(&[*body], domain)
    }

    /// The loop's constant step, and where computing it wraps around.
    fn step(&mut self, header: &Counted, space: &Space) -> Result<Attempt<i64>> {
        let counter = PwAff::variable(space, self.counters.len() - 1)?;
        let mut wraps = Set::empty(space)?;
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
    fn iterations(&mut self, header: &Counted, outer: &Set, first: &PwAff) -> Result<Kept<(Set, Counter)>> {
        let name = Id::new(&self.scopes.object(header.counter).name)?;
        let outer = outer.add_dims(Dim::Set, 1)?.set_dim_id(Dim::Set, self.counters.len() - 1, &name)?;
        let space = outer.space()?;
        let Some(step) = self.step(header, &space)? else {
            let by = header
                .step
                .operands()
                .into_iter()
                .nth(1)
                .filter(|by| !by.mentions(header.counter) && evaluate(by).is_none());
            let fixed = || {
                Diagnostic::new(header.step.span, "the loop's step does not add a constant to its counter")
            };
            let is_known = |by: &&Expr| {
                by.walk().into_iter().all(|expr| {
                    expr.subscripts().is_empty()
                        && expr
                            .object()
                            .is_none_or(|object| self.is_fixed(object) || self.counters.contains(&object))
                })
            };
            return Ok(Err(by
                .filter(|by| !is_known(by))
                .map_or_else(fixed, |by| self.not_affine(by, "step"))));
        };
        let Some(condition) = self.condition(header.condition, &space)? else {
            return Ok(Err(self.not_affine(header.condition, "bound")));
        };
        let wraps = |span| Ok(Err(Diagnostic::new(span, "the loop's counter or bound wraps around")));
        let counter = Counter::innermost(&space, step.value)?;
        let candidates = outer.intersect(&counter.from(first)?)?;
        let mut domain = counter.reached(&candidates, &condition.value)?;
        let failing = candidates.subtract(&condition.value)?;

        let ends = failing.apply(&counter.same_run()?)?;
        let span = header.condition.span;
        if !domain.is_subset(&ends)? {
            if !self.assume_empty(
                &domain.subtract(&ends)?,
                &domain,
                span,
                "this loop ends only by wrapping around",
            )? {
                return wraps(span);
            }
            domain = domain.intersect(&ends)?;
        }
        if !condition.wraps.is_empty()? {
            let tested = candidates.subtract(&failing.apply(&counter.beyond()?)?)?;
            if self.without_wrapping(condition, &tested, header.condition)?.is_none() {
                return wraps(span);
            }
        }
        if self.without_wrapping(step, &domain, header.step)?.is_none() {
            return wraps(header.step.span);
        }
        Ok(Ok((domain.coalesce()?, counter)))
    }
}
