//! Makes loops of `memset`, `memcpy` and `memmove`.

use std::collections::{HashMap, HashSet};

use super::arguments::as_pointer;
use super::extent::Run;
use super::private::Privacy;
use crate::c::initial::Initial;
use crate::c::normal::Form;
use crate::c::normal::pass::{Pass, each, is_small};
use crate::c::quotient::{factors, is_same};
use crate::c::syntax::{Expr, ExprKind, Loop, ObjectId, Stmt, StmtKind};
use crate::c::{Scopes, evaluate};
use crate::{BinaryOp, Extent, Scalar, Storage, Type, TypeKind};

/// The most nodes in the value of a variable that is looked through.
const LARGEST_VALUE: usize = 100;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Set,
    Copy,
    Move,
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    name: &'a str,
    kind: Kind,
    pub to: &'a Expr<'a>,
    /// The byte to store, or the pointer to copy from.
    pub from: &'a Expr<'a>,
    bytes: &'a Expr<'a>,
}

/// The call of one of these functions that `statement` is.
pub fn call<'a>(scopes: &Scopes<'a>, statement: &Stmt<'a>) -> Option<Call<'a>> {
    let StmtKind::Expr(expr) = statement.kind else { return None };
    let expr = if let ExprKind::Cast(inner, _) = expr.kind { inner } else { expr };
    let ExprKind::Call(callee, arguments) = expr.kind else { return None };
    let outline = scopes.site.outline;
    let name = callee.name.trim_start_matches("__builtin_");
    let is_users = |at: usize| !outline.unit.origins[outline.items[at].tokens.start].in_system_header;
    let (name, arguments) =
        match (name.strip_prefix("__").and_then(|name| name.strip_suffix("_chk")), arguments) {
            (Some(name), [rest @ .., _]) => (name, rest),
            _ => (name, arguments),
        };
    let (kind, [to, from, bytes]) = match (name, arguments) {
        _ if outline.definition(callee.name).is_some_and(is_users) => return None,
        ("bzero", &[to, bytes]) => (Kind::Set, [to, scopes.integer(0, expr.span), bytes]),
        ("memset", _) => (Kind::Set, arguments.try_into().ok()?),
        ("memcpy", _) => (Kind::Copy, arguments.try_into().ok()?),
        ("memmove", _) => (Kind::Move, arguments.try_into().ok()?),
        _ => return None,
    };
    let is_plain =
        bytes.ty.integer().is_some() && ![to, from, bytes].iter().any(|expr| scopes.has_effects(expr));
    is_plain.then_some(Call { name: callee.name, kind, to, from, bytes })
}

pub struct Memory<'s, 'a> {
    pub scopes: &'s mut Scopes<'a>,
    pub form: &'s mut Form<'a>,
    privacy: Privacy,
    /// The variables that the region declares or changes.
    pub changed: HashSet<ObjectId>,
    /// What the region's loops count up to, each before those inside it.
    bounds: Vec<&'a Expr<'a>>,
    /// Variables in scope, each with an expression that has its value.
    known: HashMap<ObjectId, &'a Expr<'a>>,
}

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    if !region.walk().into_iter().any(|statement| call(scopes, statement).is_some()) {
        return region;
    }
    let changed = region.expressions().filter_map(Expr::changed).chain(region.declared()).collect();
    let bound = |statement: &'a Stmt<'a>| match statement.kind {
        StmtKind::For(Loop {
            condition: Some(Expr { kind: ExprKind::Binary(BinaryOp::Lt, _, end), .. }),
            ..
        }) => Some(*end),
        _ => None,
    };
    let bounds = region.walk().into_iter().filter_map(bound).collect();
    Memory { scopes, form, privacy: Privacy::of(region), changed, bounds, known: HashMap::new() }
        .statement(region)
}

impl<'a> Pass<'a> for Memory<'_, 'a> {
    fn scopes(&mut self) -> &mut Scopes<'a> {
        self.scopes
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> &'a Stmt<'a> {
        let Some(call) = call(self.scopes, statement) else { return self.parts(statement) };
        let tests = self.form.tests.len();
        let loops = self.loops(call, statement);
        match loops.and_then(|all| {
            self.form.is_full.then_some(all).ok_or("this model keeps the source's statements")
        }) {
            Ok(all) => {
                (self.form.is_changed, self.form.has_gained) = (true, true);
                self.scopes.block(&all, statement)
            }
            Err(why) => {
                self.form.tests.truncate(tests);
                self.scopes.keep_call(call.name, why);
                statement
            }
        }
    }

    fn list(&mut self, statements: &'a [Stmt<'a>]) -> &'a [Stmt<'a>] {
        let outside = self.known.clone();
        let mut all = Vec::new();
        for (at, statement) in statements.iter().enumerate() {
            let declares = if let StmtKind::Declaration(all, _) = statement.kind {
                all
            } else {
                std::slice::from_ref(statement)
            };
            all.push(*self.statement(statement));
            for (number, declare) in declares.iter().enumerate() {
                self.learn(declare, declares[number + 1..].iter().chain(&statements[at + 1..]));
            }
        }
        self.known = outside;
        self.scopes.arena.alloc_slice_copy(&all)
    }
}

const UNKNOWN_COUNT: &str = "its size is not known to be a whole number of elements";

impl<'a> Memory<'_, 'a> {
    /// Notes the value that `declare` gives, if it is still that throughout the `rest` of its scope.
    fn learn(&mut self, declare: &Stmt<'a>, rest: impl Iterator<Item = &'a Stmt<'a>>) -> Option<()> {
        let StmtKind::Declare(object, Some(initial)) = declare.kind else { return None };
        let value = self.resolved(initial.operands()[1]);
        let inputs = Vec::from_iter(value.walk().into_iter().filter_map(Expr::object).chain([object]));
        let is_size = self.scopes.object(object).ty.scalar().is_some_and(Scalar::is_integer);
        let value = match self.scopes.object(object).ty.scalar() {
            _ if !self.is_plain(value) || !self.privacy.is_private(self.scopes, object) => return None,
            Some(ty) if is_size => self.scopes.cast(value, ty),
            _ => as_pointer(self.scopes, value, self.scopes.object(object).ty.clone())?,
        };
        let mut changed = rest.flat_map(Stmt::expressions).filter_map(Expr::changed);
        (!changed.any(|object| inputs.contains(&object))).then(|| self.known.extend([(object, value)]))
    }

    /// Whether `expr` only computes with private variables.
    fn is_plain(&self, expr: &'a Expr<'a>) -> bool {
        is_small(expr, LARGEST_VALUE)
            && !self.scopes.has_effects(expr)
            && self.privacy.shared(self.scopes, expr, false).is_empty()
    }

    pub fn resolved(&mut self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        each(self.scopes, |_, part| self.known.get(&part.as_variable()?).copied()).expr(expr)
    }

    /// `expr` in terms that can be evaluated before the region, and have the same value there.
    pub fn invariant(&mut self, expr: &'a Expr<'a>) -> Option<&'a Expr<'a>> {
        let expr = self.resolved(expr);
        let is_safe = |part: &&Expr| match part.kind {
            ExprKind::Element(object, _) => {
                !self.changed.contains(&object) && self.scopes.object(object).storage != Storage::Region
            }
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, by) => evaluate(by).is_some_and(|by| by > 0),
            _ => true,
        };
        (self.is_plain(expr) && expr.walk().iter().all(is_safe)).then_some(expr)
    }

    fn loops(&mut self, call: Call<'a>, at: &Stmt<'a>) -> Result<Vec<Stmt<'a>>, &'static str> {
        let mut all = Vec::new();
        let targets = self.scopes.runs(call.to);
        let element =
            targets.last().ok_or("its target does not have a type made of numbers")?.element.clone();
        let sources = if call.kind == Kind::Set { Vec::new() } else { self.scopes.runs(call.from) };
        if call.kind != Kind::Set && sources.last().is_none_or(|source| source.element.kind != element.kind) {
            return Err("its arguments point to different types");
        }
        let target = self.widest(&targets, call.bytes);
        let source = self.widest(&sources, call.bytes);
        let sides = [&target, &source].into_iter().flatten();
        let (count, shape) = match sides
            .filter_map(|(run, count)| Some(((*count)?, run.rows.clone())))
            .max_by_key(|one| one.1.len())
        {
            Some(nest) => nest,
            None => (self.flat_count(&targets[0], call.bytes).ok_or(UNKNOWN_COUNT)?, Vec::new()),
        };
        let forward = if call.kind == Kind::Move {
            self.direction(call, count).ok_or("its arguments may overlap")?
        } else {
            None
        };

        let count = self.steady(count, &element, at, &mut all).ok_or(UNKNOWN_COUNT)?;
        let [target, source] = [target, source].map(|side| {
            side.map(|(run, _)| Some(Run { start: self.steady(run.start, &element, at, &mut all)?, ..run }))
        });
        let value = match source {
            None => Source::Value(
                self.repeated(call.from, &element, at, &mut all)
                    .ok_or("its byte is not that of a known number")?,
            ),
            Some(source) => Source::Run(source.ok_or("it may overwrite its own pointers")?),
        };
        let target = target.flatten().ok_or("it may overwrite its own pointers")?;
        let is_flat = target.rows.is_empty() && !matches!(&value, Source::Run(run) if !run.rows.is_empty());
        let lengths =
            is_flat.then(|| self.dimensions(count)).flatten().unwrap_or([&[count], &shape[..]].concat());
        let mut nest = |is_reversed| {
            self.nest(&target, &value, &lengths, is_reversed, at).ok_or("its size does not fit its arrays")
        };
        all.push(match forward {
            None => nest(false)?,
            Some(test) if let Some(holds) = evaluate(test) => nest(holds == 0)?,
            Some(test) => {
                let up = nest(false)?;
                let down = nest(true)?;
                at.with(StmtKind::If(test, self.scopes.arena.alloc(up), Some(self.scopes.arena.alloc(down))))
            }
        });
        Ok(all)
    }

    /// The factors of `count`, if the region has a loop up to each, in the order of those. A flat array then gets the
    /// same dimensions from all its accesses.
    fn dimensions(&mut self, count: &'a Expr<'a>) -> Option<Vec<&'a Expr<'a>>> {
        let count = self.invariant(count)?;
        let mut all = Vec::new();
        for factor in Some(factors(count)).filter(|all| all.len() > 1)? {
            let is_new =
                |at: &usize| is_same(self.bounds[*at], factor) && all.iter().all(|(taken, _)| taken != at);
            all.push(((0..self.bounds.len()).rfind(is_new)?, factor));
        }
        all.sort_by_key(|(at, _)| *at);
        for (_, factor) in &all {
            let is_size = self.scopes.op(factor, BinaryOp::Ge, self.scopes.integer(0, factor.span));
            self.form.tests.push((is_size, "a factor of a size in bytes is negative"));
        }
        Some(all.into_iter().map(|(_, factor)| self.scopes.cast(factor, Scalar::Long)).collect())
    }

    /// `bytes / size`, if that is a whole number by the way it is written.
    fn quotient(&mut self, bytes: &'a Expr<'a>, size: &'a Expr<'a>) -> Option<&'a Expr<'a>> {
        self.scopes.quotient(bytes, size).or_else(|| {
            let bytes = self.resolved(bytes);
            let size = self.resolved(size);
            self.scopes.quotient(bytes, size)
        })
    }

    /// The first of `runs` of which `bytes` are whole steps, with their number. Otherwise the first that holds a constant
    /// size, or the last.
    fn widest(&mut self, runs: &[Run<'a>], bytes: &'a Expr<'a>) -> Option<(Run<'a>, Option<&'a Expr<'a>>)> {
        for run in runs {
            let size = self.scopes.step_size(run, false);
            let count = size.and_then(|size| self.quotient(bytes, size));
            if count.is_some()
                || evaluate(bytes).zip(size.and_then(evaluate)).is_some_and(|(all, one)| all > one)
            {
                return Some((run.clone(), count));
            }
        }
        Some((runs.last()?.clone(), None))
    }

    fn flat_count(&mut self, run: &Run<'a>, bytes: &'a Expr<'a>) -> Option<&'a Expr<'a>> {
        let size = self.scopes.step_size(run, true)?;
        if let Some(count) = self.quotient(bytes, size) {
            return Some(count);
        }
        let bytes = self.invariant(bytes).filter(|bytes| evaluate(bytes).is_none())?;
        let rest = self.scopes.op(bytes, BinaryOp::Rem, size);
        let count = self.scopes.op(bytes, BinaryOp::Div, size);
        let is_whole = self.scopes.op(rest, BinaryOp::Eq, self.scopes.integer(0, bytes.span));
        self.form.tests.push((is_whole, "a size in bytes is not a whole number of elements"));
        Some(self.scopes.cast(count, Scalar::Long))
    }

    /// `expr`, or a copy of it if storing an `element` could change its value.
    fn steady(
        &mut self,
        expr: &'a Expr<'a>,
        element: &Type,
        at: &Stmt<'a>,
        all: &mut Vec<Stmt<'a>>,
    ) -> Option<&'a Expr<'a>> {
        let may_alias = |read: &Type| match (element.scalar(), read.scalar()) {
            (Some(stored), _) if stored.size() == 1 => true,
            (Some(stored), Some(read)) => stored.is_integer() == read.is_integer(),
            (_, read) => read.is_some(),
        };
        if !self.privacy.shared(self.scopes, expr, false).iter().any(may_alias) {
            return Some(expr);
        }
        let ty = match self.scopes.ty(expr.ty).kind {
            TypeKind::Array(target, _) => TypeKind::Pointer(target, Extent::Unknown),
            kind => kind,
        };
        let ty = Some(Type::from(ty)).filter(|ty| ty.variable_lengths().is_empty())?;
        let copy = self.scopes.local(if ty.is_pointer() { "start" } else { "given" }, ty);
        all.push(self.scopes.defined(copy, expr, at));
        Some(self.scopes.named(copy, expr.span))
    }

    /// The `element` whose bytes are all `byte`, or `None` inside for zero.
    fn repeated(
        &mut self,
        byte: &'a Expr<'a>,
        element: &Type,
        at: &Stmt<'a>,
        all: &mut Vec<Stmt<'a>>,
    ) -> Option<Option<&'a Expr<'a>>> {
        let given = evaluate(self.resolved(byte)).map(|value| value & 0xff);
        let ty = element.scalar();
        if given == Some(0) {
            return Some(None);
        }
        let ty = ty.filter(|ty| ty.is_integer() && (*ty != Scalar::Bool || given == Some(1)))?;
        let value = match given {
            _ if ty.size() == 1 && ty != Scalar::Bool => {
                self.steady(byte.ty.integer().and(Some(byte))?, element, at, all)?
            }
            given => {
                let pattern = i64::from_ne_bytes([given? as u8; 8]);
                let unused = 64 - 8 * ty.size();
                self.scopes.integer(pattern >> unused, byte.span)
            }
        };
        Some(Some(self.scopes.cast(value, ty)))
    }

    fn nest(
        &mut self,
        target: &Run<'a>,
        source: &Source<'a>,
        lengths: &[&'a Expr<'a>],
        is_reversed: bool,
        at: &Stmt<'a>,
    ) -> Option<Stmt<'a>> {
        let scopes = &mut *self.scopes;
        let zero = scopes.integer(0, at.span);
        let mut loops = Vec::new();
        let mut subscripts = Vec::new();
        let runs = [target].into_iter().chain(if let Source::Run(run) = source { Some(run) } else { None });
        for run in runs.filter(|run| run.rows.len() + 1 == lengths.len()) {
            // Code may clear several members at once.
            if let (TypeKind::Array(_, Extent::Constant(room)), Some(count)) =
                (scopes.ty(run.start.ty).kind, evaluate(lengths[0]))
            {
                (count <= room.into()).then_some(())?;
            }
        }
        for length in lengths {
            if evaluate(length) == Some(1) {
                subscripts.push(zero);
                continue;
            }
            let ty = if length.ty == Scalar::Int.into() { Scalar::Int } else { Scalar::Long };
            let counter = scopes.local("at", ty.into());
            let length = scopes.cast(length, ty);
            let up = scopes.named(counter, at.span);
            let last = scopes.op(length, BinaryOp::Sub, scopes.one(at.span));
            subscripts.push(if is_reversed { scopes.op(last, BinaryOp::Sub, up) } else { up });
            loops.push((counter, length));
        }
        let place = scopes.element_of(target, &lengths[1..], &subscripts)?;
        let value = match source {
            Source::Value(value) => *value,
            Source::Run(run) => Some(scopes.element_of(run, &lengths[1..], &subscripts)?),
        };
        let is_writable = !target.element.has_part(|qualifiers| qualifiers.constant);
        let stores = scopes
            .stores(place, &target.element, value.map(Initial::Whole).as_ref(), at)
            .ok()
            .filter(|_| is_writable)?;
        let body = *scopes.block(&stores, at);
        Some(
            loops
                .into_iter()
                .rev()
                .fold(body, |body, (counter, end)| scopes.counting(counter, [zero, end], body, at)),
        )
    }
}

/// What is stored.
enum Source<'a> {
    /// Zero if absent.
    Value(Option<&'a Expr<'a>>),
    Run(Run<'a>),
}
