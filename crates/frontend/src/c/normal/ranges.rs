//! Bounds the parts of subscripts that are not affine, by intervals where those say enough, and otherwise by scans.

use std::collections::HashMap;

use super::facts::Facts;
use super::pass::Pass;
use super::poly::{keeps_value, key};
use super::scans::{DEEPEST, Frame, Scanner};
use super::substitute::Values;
use super::{Form, places};
use crate::c::syntax::{Expr, ExprKind, Loop, ObjectId, Stmt, StmtKind};
use crate::c::{Scopes, evaluate, jumps};
use crate::{BinaryOp, Extent, UnaryOp};

/// The most nodes of a bound, and of a variable's definition.
const LARGEST: usize = 100;

/// The least and the greatest value, as invariants of type `long`.
type Interval<'a> = [Option<&'a Expr<'a>>; 2];

#[derive(Clone, Default)]
struct Known<'a> {
    /// By [`key`], of variables and of what the tests around an operand compare.
    intervals: HashMap<String, Interval<'a>>,
    /// The variables that a scan could compute, in terms of its own counters.
    definitions: Values<'a>,
}

struct Ranges<'s, 'a> {
    scanner: Scanner<'s, 'a>,
    known: Known<'a>,
    is_in_subscript: bool,
}

/// No later rewrite may copy a subscript, since [`Form::ranges`] knows its parts by their addresses.
pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    // A device tests a subscript against the declared length, if there is one.
    let has_no_length =
        |object| scopes.object(object).ty.shape().0.first().is_some_and(|length| **length == Extent::Unknown);
    let is_from_data =
        |subscript: &&'a Expr<'a>| subscript.walk().iter().any(|part| !part.subscripts().is_empty());
    let is_gather = |expr: &'a Expr<'a>| {
        expr.object().is_some_and(has_no_length) && expr.subscripts().iter().any(is_from_data)
    };
    if form.is_for_device && !region.expressions().any(is_gather) {
        return region;
    }
    let mut attempt = |deepest| {
        let facts = Facts::of(scopes, region);
        let written = places::written(region);
        (form.scans, form.ranges) = Default::default();
        let scanner = Scanner {
            scopes,
            form,
            facts,
            written,
            enclosing: Vec::new(),
            at: region,
            deepest,
            known: HashMap::new(),
        };
        let new = Ranges { scanner, known: Known::default(), is_in_subscript: false }.statement(region);
        let is_end = |object| form.scans.iter().any(|scan| scan.ends.contains(&object));
        let written = new.expressions().filter_map(Expr::target).flat_map(Expr::walk);
        let mut bounds =
            written.filter_map(|part| form.ranges.get(&std::ptr::from_ref(part).addr())).flatten();
        (new, bounds.any(|bound| bound.walk().into_iter().filter_map(Expr::object).any(is_end)))
    };
    // Until it is known where the region writes, nothing vouches for the indices that a deep scan would follow.
    match attempt(DEEPEST) {
        (_, true) => attempt(1).0,
        (new, false) => new,
    }
}

impl<'a> Ranges<'_, 'a> {
    fn constant(&self, value: i128) -> Option<&'a Expr<'a>> {
        let scopes = &self.scanner.scopes;
        Some(scopes.long(scopes.integer(i32::try_from(value).ok()?.into(), self.scanner.at.span)))
    }

    fn join(&mut self, a: Interval<'a>, b: Interval<'a>) -> Interval<'a> {
        [(0, BinaryOp::Lt), (1, BinaryOp::Gt)]
            .map(|(at, op)| Some(self.scanner.scopes.extreme(a[at]?, op, b[at]?)))
    }

    /// Narrows what `test` compares, given that it `holds` or not. With `is_lasting`, only variables.
    fn assume(&mut self, test: &'a Expr<'a>, holds: bool, is_lasting: bool) {
        use BinaryOp::*;
        let (op, a, b) = match test.kind {
            ExprKind::Unary(UnaryOp::Not, operand) => return self.assume(operand, !holds, is_lasting),
            ExprKind::Binary(Ne, operand, zero) if evaluate(zero) == Some(0) => {
                return self.assume(operand, holds, is_lasting);
            }
            ExprKind::Binary(op @ (And | Or), a, b) if holds == (op == And) => {
                return [a, b].into_iter().for_each(|side| self.assume(side, holds, is_lasting));
            }
            ExprKind::Binary(op @ (Lt | Le | Gt | Ge), a, b)
                if a.ty.integer().is_some_and(|ty| !ty.is_unsigned()) =>
            {
                (op, a, b)
            }
            _ => return,
        };
        let [low, high] = if matches!(op, Lt | Le) == holds { [a, b] } else { [b, a] };
        let gap = i64::from(matches!(op, Lt | Gt) == holds);
        for (mut side, bound, end, by) in [(low, high, 1, -gap), (high, low, 0, gap)] {
            while let ExprKind::Convert(operand) = side.kind
                && keeps_value(side, operand)
            {
                side = operand;
            }
            let Scanner { scopes, facts, .. } = &self.scanner;
            let is_followed = side.as_variable().is_some_and(|object| facts.is_own(scopes, object));
            if facts.is_invariant(scopes, bound) && (is_followed || !is_lasting && !scopes.has_effects(side))
            {
                let mut interval = self.interval(side, false);
                interval[end] = Some(self.scanner.scopes.moved(bound, by));
                self.known.intervals.insert(key(side), interval);
            }
        }
    }

    /// Runs `work` where `test` is known to hold, or to fail. Returns its result, and what is known after it.
    fn given<T>(
        &mut self,
        test: &'a Expr<'a>,
        holds: bool,
        is_lasting: bool,
        work: impl FnOnce(&mut Self) -> T,
    ) -> (T, Known<'a>) {
        let before = self.known.clone();
        let own = self.in_scan(test);
        if !self.scanner.scopes.has_effects(test) {
            self.assume(test, holds, is_lasting);
        }
        let negated =
            self.scanner.scopes.node(ExprKind::Unary(UnaryOp::Not, own), crate::Scalar::Int, test.span);
        let around = if self.scanner.can_evaluate(own, None) {
            Frame::If(if holds { own } else { negated })
        } else {
            Frame::Unknown
        };
        self.scanner.enclosing.push(around);
        let result = work(self);
        self.scanner.enclosing.pop();
        (result, std::mem::replace(&mut self.known, before))
    }

    fn in_scan(&mut self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        self.scanner.scopes.substituted(expr, &self.known.definitions)
    }

    /// Without scans unless it `may_scan`.
    fn interval(&mut self, expr: &'a Expr<'a>, may_scan: bool) -> Interval<'a> {
        use BinaryOp::*;
        let Some(ty) = expr.ty.integer() else { return [None; 2] };
        if self.scanner.facts.is_invariant(self.scanner.scopes, expr) {
            return [Some(self.scanner.scopes.long(expr)); 2];
        }
        let is_natural = |interval: Interval| interval[0].and_then(evaluate).is_some_and(|low| low >= 0);
        let known = self.known.intervals.get(&key(expr)).copied();
        let zero = self.constant(0);
        let is_signed = !ty.is_unsigned();
        let apply = |this: &mut Self, op, a: Interval<'a>, b: Interval<'a>| {
            [0, 1].map(|at| Some(this.scanner.scopes.wide(a[at]?, op, b[at]?)))
        };
        let found = match expr.kind {
            _ if let Some(known) = known => known,
            ExprKind::Cast(operand, _) | ExprKind::Convert(operand)
                if keeps_value(expr, operand) || ty.size() == 8 && operand.ty.integer().is_some() =>
            {
                return self.interval(operand, may_scan);
            }
            ExprKind::Binary(op @ (Add | Sub), a, b) if is_signed && a.ty.integer().is_some() => {
                let a = self.interval(a, may_scan);
                let mut b = self.interval(b, may_scan);
                b.rotate_left((op == Sub).into());
                return apply(self, op, a, b);
            }
            ExprKind::Binary(Mul, a, b) if is_signed && let Some(factor) = evaluate(a).or(evaluate(b)) => {
                let mut other = self.interval(if evaluate(a).is_some() { b } else { a }, may_scan);
                other.rotate_left((factor < 0).into());
                return apply(self, Mul, other, [self.constant(factor); 2]);
            }
            ExprKind::Binary(Mul, a, b) if is_signed => {
                let a = self.interval(a, false);
                let b = self.interval(b, false);
                let is_constant = a[1].or(b[1]).is_some()
                    && [a[1], b[1]].into_iter().all(|high| high.and_then(evaluate).is_some());
                if is_natural(a) && is_natural(b) && is_constant { apply(self, Mul, a, b) } else { [None; 2] }
            }
            ExprKind::Binary(op @ (Div | Shr), a, b)
                if let Some(by @ 1..) = evaluate(b)
                    && (op == Div || by < 31) =>
            {
                let a = self.interval(a, may_scan);
                return if is_signed || is_natural(a) {
                    apply(self, op, a, [self.constant(by); 2])
                } else {
                    [None; 2]
                };
            }
            ExprKind::Binary(Rem, a, b)
                if self.scanner.facts.is_invariant(self.scanner.scopes, b)
                    && evaluate(b).is_none_or(|by| by > 0) =>
            {
                let is_natural = !is_signed || is_natural(self.interval(a, false));
                let negative = self.scanner.scopes.wide(self.scanner.scopes.integer(0, b.span), Sub, b);
                let magnitude = self.scanner.scopes.extreme(b, Gt, negative);
                let high = self.scanner.scopes.moved(magnitude, -1);
                let low = zero.map(|zero| self.scanner.scopes.wide(zero, Sub, high));
                [if is_natural { zero } else { low }, Some(high)]
            }
            ExprKind::Binary(BitAnd, a, b) if let Some(mask @ 0..) = evaluate(a).or(evaluate(b)) => {
                [zero, self.constant(mask)]
            }
            ExprKind::Binary(op, ..) if op.is_comparison() => [zero, self.constant(1)],
            ExprKind::Conditional(test, a, b) => {
                let [a, b] = [(true, a), (false, b)]
                    .map(|(holds, side)| self.given(test, holds, false, |this| this.interval(side, false)).0);
                self.join(a, b)
            }
            _ => [None; 2],
        };
        let found = found.map(|bound| bound.filter(|bound| super::pass::is_small(bound, LARGEST)));
        // Negative remainders are rare, and would reach into whatever lies before the array.
        let is_loose = matches!(expr.kind, ExprKind::Binary(Rem, ..)) && !is_natural(found);
        if !may_scan || !is_loose && found.iter().all(Option::is_some) {
            return found;
        }
        let own = self.in_scan(expr);
        let is_narrow = ty.size() == 1;
        match super::pass::is_small(own, LARGEST)
            .then(|| self.scanner.scan(own))
            .flatten()
            .filter(|_| !is_narrow)
        {
            Some(ends) => ends.map(|end| Some(self.scanner.scopes.named(end, expr.span))),
            None if ty.size() <= 2 => {
                [ty.widest_range().start(), ty.widest_range().end()].map(|end| self.constant(*end))
            }
            None => found,
        }
    }

    fn forget(&mut self, changed: impl IntoIterator<Item = ObjectId>) {
        for object in changed {
            let name = self.scanner.scopes.named(object, self.scanner.at.span);
            self.known.intervals.remove(&key(name));
            self.known.definitions.remove(&object);
        }
    }

    fn store(&mut self, store: &'a Expr<'a>) -> &'a Expr<'a> {
        let changed = Vec::from_iter(store.walk().into_iter().filter_map(Expr::changed));
        let learnt = match (store.kind, &changed[..]) {
            (ExprKind::Assign(None, target, value), [object]) if target.as_variable() == Some(*object) => {
                let Scanner { scopes, facts, .. } = &self.scanner;
                target
                    .ty
                    .integer()
                    .filter(|_| facts.is_own(scopes, *object))
                    .map(|ty| (*object, target, scopes.cast(value, ty)))
            }
            _ => None,
        };
        let Some((object, target, value)) = learnt else {
            self.forget(changed);
            return self.expr(store);
        };
        let new = self.expr(store);
        let interval = self.interval(value, true);
        let own = self.in_scan(value);
        self.forget(changed);
        self.known.intervals.insert(key(target), interval);
        if super::pass::is_small(own, LARGEST) && self.scanner.can_evaluate(own, None) {
            self.known.definitions.insert(object, own);
        }
        new
    }

    /// Opens the scope of a loop, and learns what it can about the counter.
    fn enter(&mut self, header: &'a Loop<'a>, whole: &'a Stmt<'a>) -> Option<()> {
        let counted =
            header.counted().filter(|counted| !counted.body.changed().contains(&counted.counter))?;
        let Scanner { scopes, facts, .. } = &mut self.scanner;
        let counter = counted.counter;
        let ty = counted.target.ty.integer().filter(|ty| ty.promoted() == *ty)?;
        let step = evaluate(scopes.step_of(counted.step, counter)?)
            .filter(|step| *step != 0 && facts.is_own(scopes, counter))?;
        let twin = scopes.twin(counter);
        let changed = whole.changed();
        let first = scopes.cast(counted.first, ty);
        let is_fixed = |expr: &'a Expr<'a>| {
            expr.walk().into_iter().filter_map(Expr::object).all(|object| !changed.contains(&object))
        };
        let limit = match scopes.limits(counted.condition).as_deref() {
            Some([only])
                if !only.is_difference
                    && (only.unsigned.is_none() || step == 1)
                    && !scopes.has_effects(counted.condition) =>
            {
                Some(*only)
            }
            _ => None,
        };
        let end = limit
            .filter(|_| step > 0)
            .and_then(|limit| scopes.end_of(limit, counter))
            .filter(|end| is_fixed(end));
        let start = is_fixed(first).then(|| self.interval(first, false));
        let stop = end.map(|end| self.interval(end, false));
        let mut interval = match step {
            1.. => [
                start.and_then(|start| start[0]),
                stop.and_then(|stop| stop[1]).map(|stop| self.scanner.scopes.moved(stop, -1)),
            ],
            _ => [None, start.and_then(|start| start[1]).filter(|_| !ty.is_unsigned())],
        };
        let now = self.scanner.scopes.named(twin, first.span);
        let first = self.in_scan(first);
        let end = end.filter(|_| step == 1).map(|end| self.in_scan(end));
        self.known.definitions.insert(counter, now);
        let condition = self.in_scan(counted.condition);
        let can_evaluate =
            self.scanner.can_evaluate(first, None) && self.scanner.can_evaluate(condition, Some(twin));
        if can_evaluate && !jumps::has_break(counted.body) {
            let scopes = &mut self.scanner.scopes;
            let StmtKind::For(own) = scopes.counting(twin, [first, first], *whole, whole).kind else {
                return None;
            };
            let step = Some(scopes.assign(
                Some(BinaryOp::Add),
                now,
                scopes.integer(step as i64, now.span),
                now.span,
            ));
            self.scanner.enclosing.push(Frame::Loop(
                twin,
                Loop { condition: Some(condition), step, ..*own },
                end,
            ));
            let depth = self.scanner.depth(now, self.scanner.enclosing.len());
            if let Some(ends) = (depth > 0).then(|| self.scanner.counter_ends()).flatten() {
                interval = ends.map(|end| Some(self.scanner.scopes.named(end, now.span)));
            }
        } else {
            self.known.definitions.remove(&counter);
        }
        self.known.intervals.insert(key(counted.target), interval);
        if interval.iter().any(Option::is_none) && limit.is_some() {
            self.assume(counted.condition, true, true);
        }
        Some(())
    }
}

impl<'a> Pass<'a> for Ranges<'_, 'a> {
    fn scopes(&mut self) -> &mut Scopes<'a> {
        self.scanner.scopes
    }

    fn expr(&mut self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        let outer = self.is_in_subscript;
        let kind = match expr.kind {
            ExprKind::Element(object, all) => {
                self.is_in_subscript = true;
                let all = Vec::from_iter(all.iter().map(|expr| self.expr(expr)));
                ExprKind::Element(object, self.scanner.scopes.arena.alloc_slice_copy(&all))
            }
            ExprKind::Conditional(test, a, b) => {
                let is_lasting = self.scanner.scopes.has_effects(expr);
                let [a, b] = [(true, a), (false, b)]
                    .map(|(holds, side)| self.given(test, holds, is_lasting, |this| this.expr(side)).0);
                ExprKind::Conditional(self.expr(test), a, b)
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => ExprKind::Binary(
                op,
                self.expr(a),
                self.given(a, op == BinaryOp::And, true, |this| this.expr(b)).0,
            ),
            _ => self.operands(expr).kind,
        };
        self.is_in_subscript = outer;
        let new = self.scanner.scopes.in_place_of(expr, kind);
        if outer && evaluate(expr).is_none() && !self.scanner.scopes.has_effects(expr) {
            // The model takes a product with an invariant apart.
            let is_row = matches!(expr.kind, ExprKind::Binary(BinaryOp::Mul, a, b)
                if [a, b].into_iter().any(|expr| self.scanner.facts.is_invariant(self.scanner.scopes, expr)));
            let has_rows = |part: &&'a Expr<'a>| matches!(part.kind, ExprKind::Binary(BinaryOp::Mul, a, b) if evaluate(a).or(evaluate(b)).is_none());
            let is_sum = matches!(
                expr.kind,
                ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, ..)
                    | ExprKind::Cast(..)
                    | ExprKind::Convert(_)
            );
            let may_scan = !(is_row && has_rows(&expr) || is_sum && expr.walk().iter().any(has_rows));
            if let [Some(low), Some(high)] = self.interval(expr, may_scan) {
                self.scanner.form.ranges.insert(std::ptr::from_ref(new).addr(), [low, high]);
            }
        }
        new
    }

    fn list(&mut self, statements: &'a [Stmt<'a>]) -> &'a [Stmt<'a>] {
        let mut all = Vec::new();
        for statement in statements {
            all.push(*self.statement(statement));
            self.scanner.enclosing.extend(statement.jump().map(|_| Frame::Unknown));
        }
        self.scanner.scopes.arena.alloc_slice_copy(&all)
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> &'a Stmt<'a> {
        let enclosing = self.scanner.enclosing.len();
        let kind = match statement.kind {
            StmtKind::Expr(store) => StmtKind::Expr(self.store(store)),
            StmtKind::Declare(object, store) => {
                self.forget([object]);
                StmtKind::Declare(object, store.map(|store| self.store(store)))
            }
            StmtKind::If(test, then, otherwise) => {
                let new = self.store(test);
                let (then, taken) = self.given(test, true, true, |this| this.statement(then));
                let (otherwise, skipped) =
                    self.given(test, false, true, |this| otherwise.map(|other| this.statement(other)));
                let changed = statement.changed();
                self.forget(changed.iter().copied());
                for object in statement.mentioned().into_iter().filter(|object| changed.contains(object)) {
                    let name = key(self.scanner.scopes.named(object, test.span));
                    if let Some((a, b)) = taken.intervals.get(&name).zip(skipped.intervals.get(&name)) {
                        let both = self.join(*a, *b);
                        self.known.intervals.insert(name, both);
                    }
                }
                StmtKind::If(new, then, otherwise)
            }
            _ if statement.is_loop() => {
                let init = if let StmtKind::For(header) = statement.kind {
                    header.init.map(|init| self.statement(init))
                } else {
                    None
                };
                self.forget(statement.changed());
                let before = self.known.clone();
                let new = match statement.kind {
                    StmtKind::For(header) => {
                        // A load in the condition is certain to be made where the loop is reached, unless it moves.
                        let condition = header.condition.map(|expr| self.store(expr));
                        self.enter(header, statement);
                        self.scanner
                            .enclosing
                            .extend((self.scanner.enclosing.len() == enclosing).then_some(Frame::Unknown));
                        let body = *self.statement(&header.body);
                        StmtKind::For(self.scanner.scopes.arena.alloc(Loop {
                            init,
                            condition,
                            body,
                            ..*header
                        }))
                    }
                    StmtKind::While(test, body) | StmtKind::Do(body, test) => {
                        self.scanner.enclosing.push(Frame::Unknown);
                        let test = self.store(test);
                        let body = self.statement(body);
                        if matches!(statement.kind, StmtKind::While(..)) {
                            StmtKind::While(test, body)
                        } else {
                            StmtKind::Do(body, test)
                        }
                    }
                    kind => kind,
                };
                self.known = before;
                new
            }
            _ => self.parts(statement).kind,
        };
        self.scanner.enclosing.truncate(enclosing);
        self.scanner.scopes.arena.alloc(Stmt { kind, ..*statement })
    }
}
