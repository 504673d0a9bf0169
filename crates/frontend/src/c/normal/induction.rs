//! Counts every loop that can be counted, and gives each variable that moves with it a closed form.
//!
//! One iteration is run on symbols. A variable that it adds an invariant to *steps*: in iteration `t` it has its first
//! value plus `t` steps. One that it sets before any use is *reset*: only its last value matters. Both get a copy in the
//! body, and their last value after the loop. Inner loops come first, so that each is one step to those around it.

use std::collections::HashSet;

use super::facts::Facts;
use super::live::Flow;
use super::pass::Pass;
use super::poly::Poly;
use super::settle::Settle;
use super::substitute::Values;
use super::trips::Limit;
use super::walk::each_statement;
use super::{Form, forward};
use crate::c::syntax::{Expr, ExprKind, Loop, ObjectId, Stmt, StmtKind};
use crate::c::{Scopes, evaluate};
use crate::{BinaryOp, Scalar};

struct Induction<'s, 'a> {
    scopes: &'s mut Scopes<'a>,
    facts: &'s Facts,
    form: &'s mut Form<'a>,
    /// The variables that the region computes indices from outside the loops that count with them.
    read_outside: &'s HashSet<ObjectId>,
}

/// What one iteration does to the variables that outlive it.
#[derive(Default)]
struct Motion<'a> {
    /// Each with its step.
    steps: Vec<(ObjectId, &'a Expr<'a>)>,
    /// Each with its value at the end, in terms of the others' at the start.
    resets: Vec<(ObjectId, &'a Expr<'a>)>,
}

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let facts = &Facts::of(scopes, region);
    let mut read_outside = HashSet::new();
    add_outside_reads(region, &[], &mut read_outside);
    each_statement(scopes, region, |scopes, statement| {
        let known = (form.tests.len(), form.fixed.clone(), form.has_gained);
        let new = statement
            .is_loop()
            .then(|| Induction { scopes, facts, form, read_outside: &read_outside }.rewrite(statement))?;
        if new.is_none() {
            form.tests.truncate(known.0);
            (form.fixed, form.has_gained) = (known.1, known.2);
        }
        new
    })
}

fn add_outside_reads<'a>(statement: &'a Stmt<'a>, counters: &[ObjectId], found: &mut HashSet<ObjectId>) {
    let counter = if let StmtKind::For(header) = statement.kind {
        header.counted().map(|counted| counted.counter)
    } else {
        None
    };
    let inside = [counters, counter.as_slice()].concat();
    let (own, below) = statement.parts();
    // As data, its value is as good in a variable.
    let is_index = |expr: &&'a Expr<'a>| {
        statement.is_loop() || expr.changed().is_some() && expr.ty.scalar().is_none_or(|ty| ty.is_integer())
    };
    let subscripts = own.iter().flat_map(|expr| expr.walk()).flat_map(Expr::subscripts);
    let indices = own.iter().copied().filter(is_index).chain(subscripts);
    found
        .extend(indices.flat_map(|expr| Flow::of_expr(expr).reads).filter(|object| !inside.contains(object)));
    for (at, inner) in below.into_iter().enumerate() {
        add_outside_reads(inner, if at == 0 { counters } else { &inside }, found);
    }
}

/// The tests and the values of the choice `value`, but for those that leave `object` as it is.
fn without_old<'a>(object: ObjectId, value: &'a Expr<'a>) -> Vec<&'a Expr<'a>> {
    match value.kind {
        ExprKind::Conditional(test, then, otherwise) => {
            [vec![test], without_old(object, then), without_old(object, otherwise)].concat()
        }
        _ => Vec::from_iter((value.as_variable() != Some(object)).then_some(value)),
    }
}

/// Whether `last` follows from variables that are known. It may leave `object` as it is if all iterations then do.
fn is_reset<'a>(
    object: ObjectId,
    last: &'a Expr<'a>,
    is_known: &dyn Fn(ObjectId) -> bool,
    changed: &HashSet<ObjectId>,
) -> bool {
    let objects = |expr: &'a Expr<'a>| expr.walk().into_iter().filter_map(Expr::object);
    match last.kind {
        ExprKind::Conditional(test, then, otherwise)
            if !objects(test).any(|object| changed.contains(&object)) =>
        {
            [then, otherwise]
                .into_iter()
                .all(|side| side.as_variable() == Some(object) || is_reset(object, side, is_known, changed))
        }
        _ => objects(last).all(is_known),
    }
}

impl<'a> Induction<'_, 'a> {
    fn motion(&mut self, iteration: &'a Stmt<'a>) -> Motion<'a> {
        let changed = iteration.changed();
        let declared = HashSet::<ObjectId>::from_iter(iteration.declared());
        let mut moving = iteration.mentioned();
        moving.retain(|object| {
            changed.contains(object)
                && !declared.contains(object)
                && self.facts.is_index(self.scopes, *object)
        });
        // A variable that an inner loop leaves alone if it does not run is not used by that.
        let uses = each_statement(self.scopes, iteration, |scopes, statement| {
            let StmtKind::Expr(Expr { kind: ExprKind::Assign(None, target, value), .. }) = statement.kind
            else {
                return None;
            };
            let parts = Vec::from_iter(
                without_old(target.as_variable()?, value)
                    .into_iter()
                    .map(|expr| statement.with(StmtKind::Expr(expr))),
            );
            (parts.len() > 1 && value.mentions(target.as_variable()?))
                .then(|| *scopes.block(&parts, statement))
        });
        let read = Flow::of(self.scopes, uses).reads;
        let mut motion = Motion::default();
        let mut others = Vec::new();
        for (object, last) in forward::last_values(self.scopes, iteration, &moving, self.facts, self.form) {
            // A pointer never steps, and may well be set by a loop that seldom runs.
            let known = self.form.tests.len();
            let insists = last.ty.integer().is_some();
            let last = Settle { scopes: self.scopes, facts: self.facts, form: self.form, insists }.expr(last);
            match self.step(object, last, &changed) {
                Some(step) => motion.steps.push((object, step)),
                None if !read.contains(&object) => others.push((object, last)),
                None => self.form.tests.truncate(known),
            }
        }
        let is_known = |object| !changed.contains(&object) || motion.steps.iter().any(|one| one.0 == object);
        others.retain(|(object, last)| is_reset(*object, last, &is_known, &changed));
        Motion { resets: others, ..motion }
    }

    /// What has been added to `object` once it has the value `last`, if that is the same in each iteration.
    fn step(
        &mut self,
        object: ObjectId,
        last: &'a Expr<'a>,
        changed: &HashSet<ObjectId>,
    ) -> Option<&'a Expr<'a>> {
        let ty = last.ty.integer().filter(|ty| ty.promoted() == *ty)?;
        let name = self.scopes.named(object, last.span);
        let added = Poly::of(last).plus(&Poly::of(name), -1);
        if let Some(constant) = added.constant() {
            return Some(self.scopes.integer(i32::try_from(constant).ok()?.into(), last.span));
        }
        let step = self.scopes.without(last, object);
        let is_steady = self.facts.is_steady(self.scopes, step, &|object| changed.contains(&object));
        // A narrow unsigned step may stand for a negative one.
        (is_steady && !added.mentions(object) && ty != Scalar::UnsignedInt).then(|| self.scopes.long(step))
    }

    /// The value of a variable after `trips` of its `step`.
    fn after(&mut self, (object, step): (ObjectId, &'a Expr<'a>), trips: &'a Expr<'a>) -> &'a Expr<'a> {
        let name = self.scopes.named(object, step.span);
        let (op, step) = match evaluate(step) {
            Some(step @ ..0) => (BinaryOp::Sub, self.scopes.integer(-step as i64, name.span)),
            _ => (BinaryOp::Add, step),
        };
        let length = self.scopes.wide(trips, BinaryOp::Mul, step);
        match name.ty.integer().expect("only integers step") {
            ty if ty.is_unsigned() => self.scopes.op(name, op, self.scopes.cast(length, ty)),
            // The source computes each of these values, and so they fit.
            ty => {
                let value = self.scopes.wide(name, op, length);
                self.scopes.exact(value, ty)
            }
        }
    }

    /// The iterations until `limit` fails, and a bound on them that is simpler where the loop runs at all.
    fn count(
        &mut self,
        mut limit: Limit<'a>,
        motion: &Motion<'a>,
        at_least: i64,
    ) -> Option<[&'a Expr<'a>; 2]> {
        let distance = Poly::of(limit.distance);
        let zero = self.scopes.integer(0, limit.test.span);
        let mut pace = zero;
        for (object, step) in &motion.steps {
            let factor = i32::try_from(distance.slope(*object)?.constant()?).ok()?;
            let part =
                self.scopes.wide(self.scopes.integer(factor.abs().into(), step.span), BinaryOp::Mul, step);
            pace = self.scopes.wide(pace, if factor < 0 { BinaryOp::Add } else { BinaryOp::Sub }, part);
        }
        let mut constant = Poly::of(pace).constant();
        if let Some(backwards @ ..0) = constant.filter(|_| limit.is_difference) {
            (limit.distance, constant) =
                (self.scopes.wide(zero, BinaryOp::Sub, limit.distance), Some(-backwards));
        }
        let pace = match constant {
            Some(pace @ 1..) => self.scopes.integer(pace.try_into().ok()?, zero.span),
            None if self.facts.is_invariant(self.scopes, pace) && !limit.is_difference => {
                let is_positive = self.scopes.wide(pace, BinaryOp::Gt, zero);
                self.form.require(self.scopes, is_positive, "a loop steps the other way");
                pace
            }
            _ => return None,
        };
        if let Some(sides) = limit.unsigned {
            // Single steps towards a bound that they cannot pass never wrap around, nor do those towards 0.
            let is_plain = |side: &&'a Expr<'a>| {
                let moves = motion.steps.iter().any(|one| side.mentions(one.0));
                !moves
                    || Poly::of(self.scopes.long(side)).atoms().all(|atom| atom.as_variable().is_some())
                        && side.walk().len() <= 2
            };
            let is_strict = !matches!(limit.test.kind, ExprKind::Binary(BinaryOp::Le | BinaryOp::Ge, ..));
            let stops = !limit.is_difference
                || at_least == 0
                    && evaluate(sides[1]) == Some(0)
                    && distance.terms().all(|term| term.0 < 0)
                    && motion
                        .steps
                        .iter()
                        .all(|one| !sides[0].mentions(one.0) || evaluate(one.1) == Some(-1));
            let is_exact = constant == Some(1) && is_strict && stops;
            if !sides.iter().all(is_plain) {
                return None;
            }
            if !is_exact {
                let climbs = motion.steps.iter().all(|one| !sides[1].mentions(one.0));
                (climbs && !limit.is_difference && self.facts.is_invariant(self.scopes, sides[1]))
                    .then_some(())?;
                for value in [sides[1], pace] {
                    let is_small =
                        self.scopes.op(value, BinaryOp::Lt, self.scopes.integer(1 << 30, zero.span));
                    self.form.require(self.scopes, is_small, "a counter may wrap around");
                }
            }
        }
        // A signed counter that missed its `!=` would overflow.
        let count = self.scopes.trips(limit, pace, at_least);
        let is_simple = constant == Some(1) && at_least == 0 && limit.unsigned.is_none();
        Some([count, if is_simple { limit.distance } else { count }])
    }

    fn rewrite(&mut self, whole: &'a Stmt<'a>) -> Option<Stmt<'a>> {
        let (init, test, step, body) = match whole.kind {
            StmtKind::For(Loop { init, condition, step, body }) => (*init, (*condition)?, *step, body),
            StmtKind::While(test, body) | StmtKind::Do(body, test) => (None, test, None, body),
            _ => return None,
        };
        let clause = step.map(|step| whole.with(StmtKind::Expr(step)));
        let iteration = self.scopes.block(&Vec::from_iter([*body].into_iter().chain(clause)), whole);
        let changed = iteration.changed();
        if body.jump().is_some() || !self.facts.is_steady(self.scopes, test, &|_| false) {
            return None;
        }
        // The model takes such a header as it is. On a device, the values that a step skips would be idle lanes.
        let is_for_device = self.form.is_for_device;
        let counted = if let StmtKind::For(header) = whole.kind { header.counted() } else { None };
        let counted = counted.filter(|header| {
            !body.changed().contains(&header.counter)
                && test
                    .walk()
                    .into_iter()
                    .filter_map(Expr::object)
                    .all(|object| object == header.counter || !changed.contains(&object))
                && self
                    .scopes
                    .step_of(header.step, header.counter)
                    .and_then(evaluate)
                    .is_some_and(|step| step.abs() == 1 || !is_for_device)
        });
        if let Some(header) =
            counted.filter(|header| !self.read_outside.contains(&header.counter) || header.declares)
        {
            let declared = HashSet::<ObjectId>::from_iter(body.declared());
            let is_other = |object: &ObjectId| {
                *object != header.counter
                    && !declared.contains(object)
                    && self.facts.is_index(self.scopes, *object)
            };
            changed.iter().any(is_other).then_some(())?;
        }
        let motion = self.motion(iteration);
        let others = || {
            motion
                .steps
                .iter()
                .chain(&motion.resets)
                .filter(|one| Some(one.0) != counted.map(|header| header.counter))
        };
        if counted.is_some_and(|header| {
            (header.declares || !self.read_outside.contains(&header.counter)) && others().next().is_none()
        }) {
            return None;
        }
        let is_known = |object| !changed.contains(&object) || motion.steps.iter().any(|one| one.0 == object);
        test.walk().into_iter().filter_map(Expr::object).all(is_known).then_some(())?;
        let mut counts: Option<[&'a Expr<'a>; 2]> = None;
        for limit in self.scopes.limits(test)? {
            let own = self.count(limit, &motion, matches!(whole.kind, StmtKind::Do(..)).into())?;
            (counts.is_none() || !limit.is_difference).then_some(())?;
            counts =
                Some(counts.map_or(own, |known| [0, 1].map(|at| self.scopes.smaller(known[at], own[at]))));
        }
        let [count, bound] = counts?;
        for expr in [test].into_iter().chain(motion.steps.iter().map(|one| one.1)) {
            self.form.rely_on(self.scopes, expr);
        }
        // The passes on the model deal with a temporary that is only reset.
        self.form.has_gained |= counted.is_none()
            || motion.steps.len() > 1
            || counted.is_some_and(|header| !header.declares && self.read_outside.contains(&header.counter))
            || motion.resets.iter().any(|one| one.1.ty.scalar().is_none());
        let mut all = init.map(Stmt::flat).unwrap_or_default();
        // A countdown beside other counters would stand in all subscripts with a minus.
        let is_countdown = |counter| {
            !body.expressions().flat_map(Expr::subscripts).any(|subscript| subscript.mentions(counter))
                && motion.steps.len() > 1
                && motion.steps.iter().any(|one| one.0 == counter && evaluate(one.1).is_some_and(|by| by < 0))
        };
        all.push(match counted.filter(|header| !is_countdown(header.counter)) {
            Some(header) => self.with_counter(whole, header.counter, &motion)?,
            None => {
                let stem = motion
                    .steps
                    .iter()
                    .find(|one| test.mentions(one.0))
                    .map_or("trip".into(), |one| self.scopes.object(one.0).name.clone());
                let trip = self.scopes.local(&stem, Scalar::Long.into());
                let first = self.scopes.integer(0, test.span);
                let now = self.scopes.named(trip, test.span);
                let body = self.iteration(iteration, &motion, now);
                self.scopes.counting(trip, [first, bound], *body, whole)
            }
        });
        all.extend(self.last_values(&motion, count, whole));
        Some(*self.scopes.block(&all, whole))
    }

    /// `body` with copies of the variables that move, in iteration `trip`.
    fn iteration(&mut self, body: &'a Stmt<'a>, motion: &Motion<'a>, trip: &'a Expr<'a>) -> &'a Stmt<'a> {
        let moving = Vec::from_iter(motion.steps.iter().chain(&motion.resets).map(|one| one.0));
        let (body, twins) = self.scopes.with_twins(body, &moving);
        let mut all = Vec::new();
        for (at, twin) in twins.into_iter().enumerate() {
            all.push(match motion.steps.get(at) {
                Some(step) => {
                    let value = self.after(*step, trip);
                    self.scopes.defined(twin, value, body)
                }
                None => body.with(StmtKind::Declare(twin, None)),
            });
        }
        self.scopes.block(&[all, body.flat()].concat(), body)
    }

    /// The loop `whole` with its own header, on a copy of its `counter`, which has its first value by then.
    fn with_counter(
        &mut self,
        whole: &'a Stmt<'a>,
        counter: ObjectId,
        motion: &Motion<'a>,
    ) -> Option<Stmt<'a>> {
        let step = motion.steps.iter().find(|one| one.0 == counter)?.1;
        let (copy, twins) = self.scopes.with_twins(whole, &[counter]);
        let StmtKind::For(header) = copy.kind else { return None };
        let [first, now] = [counter, twins[0]].map(|one| self.scopes.named(one, step.span));
        let [from, to] = if evaluate(step)? > 0 { [first, now] } else { [now, first] };
        let travelled = self.scopes.wide(to, BinaryOp::Sub, from);
        let trip = self.scopes.wide(
            travelled,
            BinaryOp::Div,
            self.scopes.integer(evaluate(step)?.abs() as i64, step.span),
        );
        let steps = motion.steps.iter().copied().filter(|one| one.0 != counter).collect();
        let body = self.iteration(&header.body, &Motion { steps, resets: motion.resets.clone() }, trip);
        let declare = self.scopes.defined(twins[0], first, header.init?);
        let init = declare.with(StmtKind::Declaration(self.scopes.arena.alloc_slice_copy(&[declare]), false));
        Some(Loop { init: Some(self.scopes.arena.alloc(init)), ..*header }.around(*body, whole, self.scopes))
    }

    /// The statements that give the variables their values after `count` iterations.
    fn last_values(&mut self, motion: &Motion<'a>, count: &'a Expr<'a>, at: &Stmt<'a>) -> Vec<Stmt<'a>> {
        let trips = self.scopes.local("trips", Scalar::Long.into());
        let mut all = vec![self.scopes.defined(trips, count, at)];
        let count = self.scopes.named(trips, count.span);
        let last = self.scopes.moved(count, -1);
        let runs = self.scopes.wide(count, BinaryOp::Gt, self.scopes.integer(0, count.span));
        let values = Values::from_iter(motion.steps.iter().map(|step| (step.0, self.after(*step, last))));
        let mut stores = Vec::new();
        for (object, value) in &motion.resets {
            let (value, old) =
                (self.scopes.substituted(value, &values), self.scopes.named(*object, value.span));
            let either = self.scopes.usually(runs, value, old);
            let value = self.scopes.in_place_of(old, either.kind);
            stores.push(self.scopes.store(*object, value));
        }
        for step in &motion.steps {
            let value = self.after(*step, count);
            stores.push(self.scopes.store(step.0, value));
        }
        all.extend(stores.into_iter().map(|store| at.with(StmtKind::Expr(store))));
        all
    }
}

impl<'a> Scopes<'a> {
    /// `a < b ? a : b` in `long`.
    pub(super) fn smaller(&mut self, a: &'a Expr<'a>, b: &'a Expr<'a>) -> &'a Expr<'a> {
        self.extreme(a, BinaryOp::Lt, b)
    }

    /// `a op b ? a : b` in `long`.
    pub(super) fn extreme(&mut self, a: &'a Expr<'a>, op: BinaryOp, b: &'a Expr<'a>) -> &'a Expr<'a> {
        let a = self.long(a);
        let b = self.long(b);
        match Poly::of(a).plus(&Poly::of(b), -1).constant() {
            Some(gap) => {
                if (gap < 0) == (op == BinaryOp::Lt) {
                    a
                } else {
                    b
                }
            }
            None => {
                let test = self.op(a, op, b);
                self.node(ExprKind::Conditional(test, a, b), Scalar::Long, a.span)
            }
        }
    }
}
