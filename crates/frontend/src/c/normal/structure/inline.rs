//! Replaces calls by the bodies of their functions.

use std::collections::{HashMap, HashSet};

use super::helper::Helper;
use super::hoist::{Hoist, Ready};
use super::private::Privacy;
use super::{attributes, cases, constants, gotos, memory, value};
use crate::c::Scopes;
use crate::c::normal::Form;
use crate::c::normal::pass::Pass;
use crate::c::syntax::{Callee, Expr, ExprKind, ObjectId, Stmt, StmtKind};

/// The most tokens of helpers that are read for one region.
const FUEL: usize = 100_000;

/// The longest chain of helpers that call each other.
const DEEPEST: usize = 16;

struct Inline<'s, 'a> {
    scopes: &'s mut Scopes<'a>,
    /// The variables that the region assigns to.
    changed: HashSet<ObjectId>,
    privacy: Privacy,
    /// The functions being read, and those that cannot be inlined.
    open: Vec<&'a str>,
    refused: HashSet<&'a str>,
    /// The helpers that are more than an expression.
    ready: Ready<'a>,
    /// The values of the calls of helpers that have a `switch`.
    switches: Vec<&'a Expr<'a>>,
    /// Whether `memset` and its like will become loops.
    takes_memory_calls: bool,
    fuel: usize,
    is_changed: bool,
}

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let mut pass = Inline {
        scopes,
        changed: region.expressions().filter_map(Expr::changed).collect(),
        privacy: Privacy::of(region),
        open: Vec::new(),
        refused: HashSet::new(),
        ready: HashMap::new(),
        switches: Vec::new(),
        takes_memory_calls: form.is_full,
        fuel: FUEL,
        is_changed: false,
    };
    let region = pass.statement(region);
    form.is_changed |= pass.is_changed;
    region
}

impl<'a> Pass<'a> for Inline<'_, 'a> {
    fn scopes(&mut self) -> &mut Scopes<'a> {
        self.scopes
    }

    fn expr(&mut self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        let call = self.operands(expr);
        let ExprKind::Call(callee @ Callee { is_pure: false, .. }, arguments) = call.kind else {
            return call;
        };
        let value = match self.helper(callee, arguments) {
            None => attributes::trusted(self.scopes, call, "const"),
            Some(helper) => {
                let is_inert = !arguments.iter().any(|argument| self.scopes.has_effects(argument));
                let value = is_inert.then(|| value::of(self.scopes, &helper, call, &self.changed)).flatten();
                self.switches.extend(value.filter(|_| helper.has_switch));
                self.ready.extend(value.is_none().then_some((std::ptr::from_ref(call), helper)));
                value
            }
        };
        self.is_changed |= value.is_some();
        value.unwrap_or(call)
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> &'a Stmt<'a> {
        let statement = self.parts(statement);
        self.expanded(statement).map_or(statement, |all| self.scopes.block(&all, statement))
    }

    fn list(&mut self, statements: &'a [Stmt<'a>]) -> &'a [Stmt<'a>] {
        let mut all = Vec::new();
        for statement in statements {
            if let StmtKind::Declare(..) = statement.kind {
                let declare = self.parts(statement);
                all.extend(self.expanded(declare).unwrap_or(vec![*declare]));
            } else {
                all.push(*self.statement(statement));
            }
        }
        self.scopes.arena.alloc_slice_copy(&all)
    }
}

impl<'a> Inline<'_, 'a> {
    /// The function that `callee` names, if it has no calls left once its own helpers are inlined.
    fn helper(&mut self, callee: &Callee<'a>, arguments: &[&'a Expr<'a>]) -> Option<Helper<'a>> {
        if self.refused.contains(callee.name) {
            return None;
        }
        let helper = match () {
            _ if callee.is_through_pointer() => Err("it is called through a pointer".into()),
            _ if self.open.contains(&callee.name) => Err("it is recursive".into()),
            _ if self.open.len() == DEEPEST => Err(format!("it is called through {DEEPEST} other helpers")),
            _ => self
                .scopes
                .helper(callee, arguments, &mut self.fuel)
                .and_then(|helper| self.closed(callee.name, helper)),
        };
        let refuse = |why: String| {
            // Another call may pass a function whose body is known.
            let passes_function = arguments
                .iter()
                .any(|expr| expr.ty.scalar().is_none() && self.scopes.leads_to_function(expr));
            self.refused.extend((!passes_function).then_some(callee.name));
            self.scopes.keep_call(callee.name, why);
        };
        helper.map_err(refuse).ok()
    }

    /// `helper` without its jumps and its own calls.
    fn closed(&mut self, name: &'a str, helper: Helper<'a>) -> Result<Helper<'a>, String> {
        let body = gotos::run(self.scopes, helper.body);
        self.scopes.check_helper(body)?;
        self.privacy.survey(body);
        self.open.push(name);
        let known = self.switches.len();
        let body = self.statement(body);
        self.open.pop();
        let body = constants::lift(self.scopes, body);
        let others = body
            .walk()
            .into_iter()
            .filter(|statement| !self.takes_memory_calls || memory::call(self.scopes, statement).is_none());
        for expr in others.flat_map(|statement| statement.parts().0).flat_map(Expr::walk) {
            match expr.kind {
                ExprKind::Call(callee, _) if callee.is_through_pointer() => {
                    return Err("it calls through a pointer".into());
                }
                ExprKind::Call(callee, _) if callee.name == name || self.open.contains(&callee.name) => {
                    return Err("it is recursive".into());
                }
                ExprKind::Call(Callee { name, is_pure: false, .. }, _) => {
                    let why = self.scopes.why_not_inlined(name).unwrap_or_default();
                    return Err(format!("it calls `{name}`, which is not inlined since {why}"));
                }
                _ => {}
            }
        }
        Ok(Helper { body, has_switch: helper.has_switch || self.switches.len() > known, ..helper })
    }

    /// The statements that stand for `statement`, if its own expression has helpers that need them.
    fn expanded(&mut self, statement: &'a Stmt<'a>) -> Option<Vec<Stmt<'a>>> {
        let all = self.hoisted(statement).or_else(|| self.split(statement));
        self.is_changed |= all.is_some();
        let own = statement.parts().0.into_iter().flat_map(Expr::walk).filter(|_| all.is_none());
        for call in own.filter(|part| self.ready.contains_key(&std::ptr::from_ref(*part))) {
            let ExprKind::Call(callee, _) = call.kind else { continue };
            let why = match () {
                _ if statement.is_loop() => "the call is in a loop's header",
                _ if self.scopes.ty(call.ty).is_pointer() => "it returns a pointer",
                _ => "its order among the statement's other calls and accesses may matter",
            };
            self.scopes.keep_call(callee.name, format!("it is more than one expression, and {why}"));
        }
        all
    }

    fn hoisted(&mut self, at: &'a Stmt<'a>) -> Option<Vec<Stmt<'a>>> {
        let [expr] = at.parts().0[..] else { return None };
        let mut hoist = Hoist::new(self.scopes, &self.ready, &self.privacy, expr, at)?;
        let kind = match at.kind {
            StmtKind::Expr(_) => return hoist.effects(expr).map(|()| hoist.before),
            StmtKind::Declare(object, _) => StmtKind::Declare(object, Some(hoist.value(expr)?)),
            StmtKind::If(_, then, otherwise) => StmtKind::If(hoist.value(expr)?, then, otherwise),
            StmtKind::Return(_) => StmtKind::Return(Some(hoist.value(expr)?)),
            _ => return None,
        };
        hoist.before.push(at.with(kind));
        Some(hoist.before)
    }

    /// A helper's own variable gets the value whole, since the helper may become an expression itself.
    fn split(&mut self, at: &'a Stmt<'a>) -> Option<Vec<Stmt<'a>>> {
        let (declaration, assignment) = match at.kind {
            _ if self.switches.is_empty() => return None,
            StmtKind::Expr(expr) => (None, expr),
            StmtKind::Declare(object, Some(expr)) => (Some(at.with(StmtKind::Declare(object, None))), expr),
            _ => return None,
        };
        if !self.open.is_empty() && assignment.target()?.as_variable().is_some() {
            return None;
        }
        Some(
            declaration
                .into_iter()
                .chain([cases::split(self.scopes, assignment, &self.switches, at)?])
                .collect(),
        )
    }
}
