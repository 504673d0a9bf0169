//! Code that finds the least and the greatest value of a subscript before the region starts.
//!
//! A scan is the loops around the subscript with nothing else in them, less those that it does not depend on. It loads
//! only elements that the original is certain to, or that lie between two such.

use std::collections::{HashMap, HashSet};

use super::Form;
use super::facts::Facts;
use super::poly::{Poly, key};
use super::print::Printer;
use crate::c::Scopes;
use crate::c::syntax::{Expr, ExprKind, Loop, ObjectId, Stmt, StmtKind};
use crate::{BinaryOp, Scalar};

/// The most loads in a row that a scan follows. The guard can vouch for the first before it scans.
pub const DEEPEST: usize = 2;
/// The iterations from which threads share a scan.
const LONG: i64 = 1 << 16;
/// Where the extremes of `long` values start, within what a parameter may be.
const FAR: i64 = 1 << 40;

pub struct Scan {
    /// The variables for the least and the greatest value.
    pub ends: [ObjectId; 2],
    /// The ends of the scans that have to run before it.
    pub needs: Vec<ObjectId>,
    /// Whether what it loads decides where it loads.
    pub is_deep: bool,
    pub lines: Vec<String>,
}

/// Something that decides whether an expression is evaluated.
#[derive(Clone, Copy)]
pub enum Frame<'a> {
    /// A loop on a counter of the scan's own, which stays below the end if it takes unit steps up.
    Loop(ObjectId, Loop<'a>, Option<&'a Expr<'a>>),
    If(&'a Expr<'a>),
    Unknown,
}

pub struct Scanner<'s, 'a> {
    pub scopes: &'s mut Scopes<'a>,
    pub form: &'s mut Form<'a>,
    pub facts: Facts,
    pub written: HashSet<ObjectId>,
    pub enclosing: Vec<Frame<'a>>,
    pub at: &'a Stmt<'a>,
    pub deepest: usize,
    /// The ends of the scan with each key.
    pub known: HashMap<String, [ObjectId; 2]>,
}

impl<'a> Frame<'a> {
    fn exprs(&self) -> Vec<&'a Expr<'a>> {
        match self {
            Frame::Loop(_, header, _) => header
                .init
                .iter()
                .flat_map(|init| init.expressions().nth(2))
                .chain(header.condition)
                .collect(),
            Frame::If(test) => vec![test],
            Frame::Unknown => Vec::new(),
        }
    }

    fn counts(&self, object: ObjectId) -> bool {
        matches!(self, Frame::Loop(counter, ..) if *counter == object)
    }
}

impl<'a> Scanner<'_, 'a> {
    /// Whether a scan could evaluate `expr` here. `own` is a counter that has no scope yet.
    pub fn can_evaluate(&self, expr: &'a Expr<'a>, own: Option<ObjectId>) -> bool {
        let varies = |object| {
            self.facts.varies(self.scopes, object)
                && own != Some(object)
                && !self.enclosing.iter().any(|around| around.counts(object))
        };
        match expr.kind {
            _ if self.facts.has_calls || self.scopes.is_watched(expr) || expr.target().is_some() => false,
            _ if self.facts.is_steady(self.scopes, expr, &varies) => true,
            ExprKind::Element(array, all @ [_, ..]) => {
                let is_plain = self.scopes.object(array).ty.shape().0.len() == all.len();
                is_plain
                    && !varies(array)
                    && !self.written.contains(&array)
                    && all.iter().all(|one| self.can_evaluate(one, own))
            }
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor)
                if !self.facts.is_invariant(self.scopes, divisor) =>
            {
                false
            }
            ExprKind::Element(..) | ExprKind::Index(..) | ExprKind::Address(_) | ExprKind::Call(..) => false,
            _ => expr.operands().into_iter().all(|operand| self.can_evaluate(operand, own)),
        }
    }

    /// The most loads in a row that lead to the value of `expr` inside the first `enclosing`.
    pub fn depth(&self, expr: &'a Expr<'a>, enclosing: usize) -> usize {
        let of_frame = |at: usize| {
            self.enclosing[at].exprs().into_iter().map(|one| self.depth(one, at)).max().unwrap_or(0)
        };
        let operands =
            expr.operands().into_iter().map(|operand| self.depth(operand, enclosing)).max().unwrap_or(0);
        match expr.kind {
            ExprKind::Element(object, []) => self.enclosing[..enclosing]
                .iter()
                .position(|around| around.counts(object))
                .map_or(0, of_frame),
            ExprKind::Element(..) => 1 + (0..enclosing).map(of_frame).fold(operands, usize::max),
            _ => operands,
        }
    }

    /// The ends of the values of `expr` here.
    pub fn scan(&mut self, expr: &'a Expr<'a>) -> Option<[ObjectId; 2]> {
        let all = self.enclosing.clone();
        let depth = self.depth(expr, self.enclosing.len());
        (self.can_evaluate(expr, None) && depth <= self.deepest).then_some(())?;
        // The rows of a compressed matrix are scanned as one.
        if let (Some(Frame::Loop(counter, ..)), ExprKind::Element(_, [subscript]), DEEPEST) =
            (all.last(), expr.kind, depth)
            && Poly::of(subscript).slope(*counter).and_then(|slope| slope.constant()) == Some(1)
            && let rest = self.scopes.without(subscript, *counter)
            && self.facts.is_invariant(self.scopes, rest)
            && let Some(ends) = self.counter_ends()
        {
            let [first, last] = ends.map(|end| self.scopes.named(end, expr.span));
            let end = self.scopes.moved(last, 1);
            let StmtKind::For(header) = self.scopes.counting(*counter, [first, end], *self.at, self.at).kind
            else {
                return None;
            };
            return self.add(&[Frame::Loop(*counter, *header, Some(end))], [expr; 2], depth);
        }
        self.add(&all, [expr; 2], depth)
    }

    /// The ends of the values of the innermost loop's counter, both of which it takes.
    pub fn counter_ends(&mut self) -> Option<[ObjectId; 2]> {
        let (inner @ Frame::Loop(_, _, Some(end)), outer) = self.enclosing.split_last()? else { return None };
        let first = inner.exprs()[0];
        let end = *end;
        let mut enclosing = outer.to_vec();
        let depth = self.depth(first, enclosing.len()).max(self.depth(end, enclosing.len()));
        enclosing.push(Frame::If(self.scopes.wide(first, BinaryOp::Lt, end)));
        let last = self.scopes.moved(end, -1);
        let last = self.scopes.exact(last, first.ty.integer()?);
        (depth < DEEPEST).then(|| self.add(&enclosing, [first, last], depth))?
    }

    /// The scan for the least of `values[0]` and the greatest of `values[1]` within `enclosing`.
    fn add(
        &mut self,
        enclosing: &[Frame<'a>],
        values: [&'a Expr<'a>; 2],
        depth: usize,
    ) -> Option<[ObjectId; 2]> {
        let mut kept = Vec::new();
        let mut exprs = values.to_vec();
        let span = values[0].span;
        for around in enclosing.iter().rev() {
            let around = match *around {
                Frame::Loop(counter, ..) if exprs.iter().any(|expr| expr.mentions(counter)) => *around,
                // Without loads, it does no harm to see more values than there are.
                _ if depth == 0 => continue,
                Frame::Loop(counter, header, _) => {
                    Frame::If(self.scopes.at(header.condition?, counter, around.exprs()[0]))
                }
                Frame::If(_) => *around,
                Frame::Unknown => return None,
            };
            exprs.extend(around.exprs());
            kept.push(around);
        }
        let name = String::from_iter(exprs.iter().map(|expr| key(expr)));
        if let Some(ends) = self.known.get(&name) {
            return Some(*ends);
        }
        let ty = if values[0].ty.integer()?.promoted() == Scalar::Int { Scalar::Int } else { Scalar::Long };
        let ends = ["least", "greatest"].map(|stem| self.scopes.outer(stem, ty.into(), self.form));
        let far = if ty == Scalar::Int { i32::MAX.into() } else { FAR };
        let mut starts = Vec::new();
        let mut updates = Vec::new();
        for ((end, value), (op, start)) in
            ends.into_iter().zip(values).zip([(BinaryOp::Lt, far), (BinaryOp::Gt, -far)])
        {
            let so_far = self.scopes.named(end, span);
            let value = self.scopes.cast(value, ty);
            let test = self.scopes.op(value, op, so_far);
            let update = self.scopes.node(ExprKind::Conditional(test, value, so_far), ty, span);
            starts
                .push(self.at.with(StmtKind::Expr(self.scopes.store(end, self.scopes.integer(start, span)))));
            updates.push(self.at.with(StmtKind::Expr(self.scopes.store(end, update))));
        }
        let mut nest = *self.scopes.block(&updates, self.at);
        let mut trips = None;
        for around in kept {
            nest = match around {
                Frame::Loop(counter, _, Some(end)) => {
                    trips = Some(self.scopes.wide(end, BinaryOp::Sub, around.exprs()[0]));
                    self.scopes.counting(counter, [around.exprs()[0], end], nest, self.at)
                }
                Frame::Loop(_, header, None) => {
                    trips = None;
                    header.around(nest, self.at, self.scopes)
                }
                _ => self.at.with(StmtKind::If(around.exprs()[0], self.scopes.arena.alloc(nest), None)),
            };
        }
        starts.push(nest);
        let code = self.scopes.block(&starts, self.at);
        let [least, greatest] = ends.map(|end| self.scopes.object(end).name.clone());
        let mut printer = Printer::new(self.scopes, &code.mentioned());
        printer.pragma = trips.map(|trips| {
            let trips = self.scopes.text_of(trips);
            format!("#pragma omp parallel for if({trips} > {LONG}) reduction(min: {least}) reduction(max: {greatest})")
        });
        printer.statements(&starts);
        let lines = printer.finish();
        exprs.into_iter().for_each(|expr| self.form.rely_on(self.scopes, expr));
        self.form.scans.push(Scan { ends, needs: code.mentioned(), is_deep: depth == DEEPEST, lines });
        self.known.insert(name, ends);
        Some(ends)
    }
}
