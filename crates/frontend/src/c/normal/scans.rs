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
    pub frames: Vec<Frame<'a>>,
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
    /// Whether a scan could evaluate `expr` here. `own` is a counter that has no frame yet.
    pub fn can_evaluate(&self, expr: &'a Expr<'a>, own: Option<ObjectId>) -> bool {
        let varies = |object| {
            self.facts.varies(self.scopes, object)
                && own != Some(object)
                && !self.frames.iter().any(|frame| frame.counts(object))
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

    /// The most loads in a row that lead to the value of `expr` inside the first `frames`.
    pub fn depth(&self, expr: &'a Expr<'a>, frames: usize) -> usize {
        let of_frame =
            |at: usize| self.frames[at].exprs().into_iter().map(|one| self.depth(one, at)).max().unwrap_or(0);
        let operands =
            expr.operands().into_iter().map(|operand| self.depth(operand, frames)).max().unwrap_or(0);
        match expr.kind {
            ExprKind::Element(object, []) => {
                self.frames[..frames].iter().position(|frame| frame.counts(object)).map_or(0, of_frame)
            }
            ExprKind::Element(..) => 1 + (0..frames).map(of_frame).fold(operands, usize::max),
            _ => operands,
        }
    }

    /// The ends of the values of `expr` here.
    pub fn scan(&mut self, expr: &'a Expr<'a>) -> Option<[ObjectId; 2]> {
        let (all, depth) = (self.frames.clone(), self.depth(expr, self.frames.len()));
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

    /// The ends of the values of the innermost frame's counter, both of which it takes.
    pub fn counter_ends(&mut self) -> Option<[ObjectId; 2]> {
        let (inner @ Frame::Loop(_, _, Some(end)), outer) = self.frames.split_last()? else { return None };
        let (first, end, mut frames) = (inner.exprs()[0], *end, outer.to_vec());
        let depth = self.depth(first, frames.len()).max(self.depth(end, frames.len()));
        frames.push(Frame::If(self.scopes.wide(first, BinaryOp::Lt, end)));
        let last = self.scopes.moved(end, -1);
        let last = self.scopes.exact(last, first.ty.integer()?);
        (depth < DEEPEST).then(|| self.add(&frames, [first, last], depth))?
    }

    /// The scan for the least of `values[0]` and the greatest of `values[1]` within `frames`.
    fn add(
        &mut self,
        frames: &[Frame<'a>],
        values: [&'a Expr<'a>; 2],
        depth: usize,
    ) -> Option<[ObjectId; 2]> {
        let (mut kept, mut exprs, span) = (Vec::new(), values.to_vec(), values[0].span);
        for frame in frames.iter().rev() {
            let frame = match *frame {
                Frame::Loop(counter, ..) if exprs.iter().any(|one| one.mentions(counter)) => *frame,
                // Without loads, it does no harm to see more values than there are.
                _ if depth == 0 => continue,
                Frame::Loop(counter, header, _) => {
                    Frame::If(self.scopes.at(header.condition?, counter, frame.exprs()[0]))
                }
                Frame::If(_) => *frame,
                Frame::Unknown => return None,
            };
            exprs.extend(frame.exprs());
            kept.push(frame);
        }
        let name = String::from_iter(exprs.iter().map(|one| key(one)));
        if let Some(ends) = self.known.get(&name) {
            return Some(*ends);
        }
        let ty = if values[0].ty.integer()?.promoted() == Scalar::Int { Scalar::Int } else { Scalar::Long };
        let ends = ["least", "greatest"].map(|stem| self.scopes.outer(stem, ty.into(), self.form));
        let (far, mut starts, mut updates) =
            (if ty == Scalar::Int { i32::MAX.into() } else { FAR }, Vec::new(), Vec::new());
        for ((end, value), (op, start)) in
            ends.into_iter().zip(values).zip([(BinaryOp::Lt, far), (BinaryOp::Gt, -far)])
        {
            let (so_far, value) = (self.scopes.named(end, span), self.scopes.cast(value, ty));
            let test = self.scopes.op(value, op, so_far);
            let update = self.scopes.node(ExprKind::Conditional(test, value, so_far), ty, span);
            starts
                .push(self.at.with(StmtKind::Expr(self.scopes.store(end, self.scopes.integer(start, span)))));
            updates.push(self.at.with(StmtKind::Expr(self.scopes.store(end, update))));
        }
        let (mut nest, mut trips) = (*self.scopes.block(&updates, self.at), None);
        for frame in kept {
            nest = match frame {
                Frame::Loop(counter, _, Some(end)) => {
                    trips = Some(self.scopes.wide(end, BinaryOp::Sub, frame.exprs()[0]));
                    self.scopes.counting(counter, [frame.exprs()[0], end], nest, self.at)
                }
                Frame::Loop(_, header, None) => {
                    trips = None;
                    header.around(nest, self.at, self.scopes)
                }
                _ => self.at.with(StmtKind::If(frame.exprs()[0], self.scopes.arena.alloc(nest), None)),
            };
        }
        starts.push(nest);
        let (code, [least, greatest]) =
            (self.scopes.block(&starts, self.at), ends.map(|end| self.scopes.object(end).name.clone()));
        let mut printer = Printer::new(self.scopes, &code.mentioned());
        printer.pragma = trips.map(|trips| {
            let trips = self.scopes.text_of(trips);
            format!("#pragma omp parallel for if({trips} > {LONG}) reduction(min: {least}) reduction(max: {greatest})")
        });
        printer.statements(&starts);
        let lines = printer.finish();
        exprs.into_iter().for_each(|one| self.form.rely_on(self.scopes, one));
        self.form.scans.push(Scan { ends, needs: code.mentioned(), is_deep: depth == DEEPEST, lines });
        self.known.insert(name, ends);
        Some(ends)
    }
}
