//! Replaces calls by the bodies of their functions.

use std::collections::HashSet;

use super::helper::Helper;
use super::value;
use crate::c::normal::Form;
use crate::c::normal::pass::{Pass, each};
use crate::c::syntax::{Expr, ExprKind, ObjectId, Stmt, StmtKind};
use crate::c::{Object, Scopes, jumps};
use crate::{Storage, TypeKind};

/// The most tokens of helpers that are read for one region.
const FUEL: usize = 100_000;

/// The longest chain of helpers that call each other.
const DEEPEST: usize = 16;

struct Inline<'s, 'a> {
    scopes: &'s mut Scopes<'a>,
    /// The variables that the region assigns to.
    changed: HashSet<ObjectId>,
    /// The functions being read, and those that cannot be inlined.
    open: Vec<&'a str>,
    refused: HashSet<&'a str>,
    fuel: usize,
    is_changed: bool,
}

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let changed = region.expressions().filter_map(Expr::changed).collect();
    let mut pass =
        Inline { scopes, changed, open: Vec::new(), refused: HashSet::new(), fuel: FUEL, is_changed: false };
    let region = pass.statement(region);
    form.is_changed |= pass.is_changed;
    region
}

impl<'a> Pass<'a> for Inline<'_, 'a> {
    fn scopes(&mut self) -> &mut Scopes<'a> {
        self.scopes
    }

    fn expr(&mut self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        let expr = self.operands(expr);
        let helper = expr.ty.scalar().and_then(|_| self.helper(expr));
        let value = helper.and_then(|helper| value::of(self.scopes, &helper, expr, &self.changed));
        self.is_changed |= value.is_some();
        value.unwrap_or(expr)
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> &'a Stmt<'a> {
        let (statement, arena) = (self.parts(statement), self.scopes.arena);
        let kind = match statement.kind {
            StmtKind::Expr(expr) if let Some((mut all, rest)) = self.calls_first(expr, statement) => {
                all.extend(rest.map(|rest| Stmt { kind: StmtKind::Expr(rest), ..*statement }));
                StmtKind::Block(arena.alloc_slice_copy(&all))
            }
            StmtKind::Declaration(declares, defines_type) => {
                let mut all = Vec::new();
                for mut declare in declares.iter().copied() {
                    if let StmtKind::Declare(object, Some(initial)) = declare.kind
                        && let Some((calls, rest)) = self.calls_first(initial, &declare)
                    {
                        all.extend(calls);
                        declare.kind = StmtKind::Declare(object, rest);
                    }
                    all.push(declare);
                }
                StmtKind::Declaration(arena.alloc_slice_copy(&all), defines_type)
            }
            kind => kind,
        };
        arena.alloc(Stmt { kind, ..*statement })
    }
}

impl<'a> Inline<'_, 'a> {
    /// The function that `call` calls, if it has no calls left once its own helpers are inlined.
    fn helper(&mut self, call: &'a Expr<'a>) -> Option<Helper<'a>> {
        let ExprKind::Call(callee, arguments) = call.kind else { return None };
        if callee.is_pure
            || self.refused.contains(callee.name)
            || self.open.contains(&callee.name)
            || self.open.len() == DEEPEST
            || arguments.iter().any(|argument| self.scopes.has_effects(argument))
        {
            return None;
        }
        self.open.push(callee.name);
        let helper = self.scopes.helper(callee, &mut self.fuel);
        let helper = helper.map(|helper| Helper { body: self.statement(helper.body), ..helper });
        self.open.pop();
        let helper = helper.filter(|helper| !helper.body.expressions().any(Expr::is_impure_call));
        self.refused.extend(helper.is_none().then_some(callee.name));
        helper.filter(|helper| helper.parameters.len() == arguments.len())
    }

    /// Statements that make all calls in `expr`, and what is left of it then.
    fn calls_first(
        &mut self,
        expr: &'a Expr<'a>,
        at: &Stmt<'a>,
    ) -> Option<(Vec<Stmt<'a>>, Option<&'a Expr<'a>>)> {
        let calls = Vec::from_iter(expr.unconditional().into_iter().filter(|part| part.is_impure_call()));
        let others = |part: &&Expr<'a>| {
            part.is_impure_call() || part.target().is_some() || self.scopes.is_watched(part)
        };
        let effects = expr.walk().into_iter().filter(others).count() - usize::from(expr.target().is_some());
        if calls.is_empty() || effects > calls.len() {
            return None;
        }
        // C leaves the order of operands open, and compilers differ. So a call that writes must be alone.
        let whole = match expr.kind {
            ExprKind::Assign(None, target, value) if target.as_variable().is_some() => value,
            _ => expr,
        };
        let whole =
            if let ExprKind::Convert(inner) | ExprKind::Cast(inner, _) = whole.kind { inner } else { whole };
        let (mut all, mut results) = (Vec::new(), Vec::new());
        for call in calls {
            let helper =
                self.helper(call).filter(|one| std::ptr::eq(call, whole) || one.only_reads(self.scopes))?;
            let is_used = expr.target().is_some() || !std::ptr::eq(call, whole);
            let result = if is_used { Some(self.result(call, at, &mut all)?) } else { None };
            all.push(self.body(&helper, call, result, at)?);
            results.push((call, result));
        }
        self.is_changed = true;
        let replace =
            |_: &mut Scopes<'a>, part: &'a Expr<'a>| results.iter().find(|one| std::ptr::eq(one.0, part))?.1;
        Some((all, results[0].1.map(|_| each(self.scopes, replace).expr(expr))))
    }

    /// Declares a variable for the result of `call`.
    fn result(&mut self, call: &Expr, at: &Stmt<'a>, all: &mut Vec<Stmt<'a>>) -> Option<&'a Expr<'a>> {
        let (object, ty) = (ObjectId(self.scopes.objects.len()), self.scopes.ty(call.ty).unqualified());
        matches!(ty.kind, TypeKind::Scalar(_) | TypeKind::Record(_)).then_some(())?;
        self.scopes.objects.push(Object {
            name: "result".into(),
            ty,
            storage: Storage::Region,
            in_system_header: false,
            token: at.tokens.0,
            holder: None,
            origin: crate::Origin::Declared,
        });
        all.push(Stmt { kind: StmtKind::Declare(object, None), ..*at });
        self.scopes.variable(object, call.span).ok()
    }

    /// The block that stands for `call`.
    fn body(
        &mut self,
        helper: &Helper<'a>,
        call: &'a Expr<'a>,
        result: Option<&'a Expr<'a>>,
        at: &Stmt<'a>,
    ) -> Option<Stmt<'a>> {
        let is_loop = |part: &&'a Stmt<'a>| {
            matches!(part.kind, StmtKind::For(_) | StmtKind::While(..) | StmtKind::Do(..))
        };
        let mut in_loops = helper.body.walk().into_iter().filter(is_loop).flat_map(Stmt::walk);
        if in_loops.any(|part| matches!(part.kind, StmtKind::Return(_))) {
            return None;
        }
        let (arena, mut all) = (self.scopes.arena, Vec::new());
        for (parameter, argument) in helper.parameters.iter().zip(call.operands()) {
            let target = self.scopes.variable(*parameter, argument.span).ok()?;
            let initial = self.scopes.assign(None, target, argument, argument.span);
            all.push(Stmt { kind: StmtKind::Declare(*parameter, Some(initial)), ..*at });
        }
        let body = Returns { scopes: self.scopes, result }.statement(helper.body);
        all.push(jumps::without_continue(body, arena));
        Some(Stmt { kind: StmtKind::Block(arena.alloc_slice_copy(&all)), ..*at })
    }
}

/// Makes each `return` an assignment to `result` and a `continue`.
struct Returns<'s, 'a> {
    scopes: &'s mut Scopes<'a>,
    result: Option<&'a Expr<'a>>,
}

impl<'a> Pass<'a> for Returns<'_, 'a> {
    fn scopes(&mut self) -> &mut Scopes<'a> {
        self.scopes
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> &'a Stmt<'a> {
        let StmtKind::Return(value) = statement.kind else { return self.parts(statement) };
        let stored = value.map(|value| {
            self.result.map_or(value, |result| self.scopes.assign(None, result, value, value.span))
        });
        let kinds = stored.map(StmtKind::Expr).into_iter().chain([StmtKind::Continue]);
        let all = Vec::from_iter(kinds.map(|kind| Stmt { kind, ..*statement }));
        self.scopes
            .arena
            .alloc(Stmt { kind: StmtKind::Block(self.scopes.arena.alloc_slice_copy(&all)), ..*statement })
    }
}
