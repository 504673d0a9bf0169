//! What a statement does to the one element that it writes, in operations that vectors have.

use std::collections::BTreeMap;

use scopc_frontend::{Access, BinaryOp, Body, Expr, ExprKind, Region, Scalar, Subscript, UnaryOp, VarId};
use scopc_isl::{Dim, PwAff};

/// The most nodes of an expression, once local variables are replaced by their values.
const LARGEST: usize = 200;

/// The iterators of a product that an operand may depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Any but the column.
    Rows,
    /// Any but the row, unless it is read through a window.
    Columns,
    /// Any but those of the depth.
    Elements,
    /// None.
    Fixed,
}

/// A part of the statement that is computed once for all rows, for all columns, or for the whole depth.
#[derive(Clone, Debug)]
pub struct Operand {
    pub expr: Expr,
    pub ty: Scalar,
    pub side: Side,
}

/// A value in each lane of a vector. A mask has all bits set where a test holds, and none elsewhere.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub ty: Scalar,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Accumulator,
    Operand(usize),
    Zero,
    Convert(Box<Term>),
    Unary(UnaryOp, Box<Term>),
    /// Signed integers wrap around. A comparison gives a mask.
    Binary(BinaryOp, Box<Term>, Box<Term>),
    /// The second where the first, a mask as wide as the others, is set, and the third elsewhere.
    Select(Box<Term>, Box<Term>, Box<Term>),
    /// The first where `<` or `>` holds between them, and the second elsewhere.
    Extreme(BinaryOp, Box<Term>, Box<Term>),
    /// Of a floating-point number.
    Magnitude(Box<Term>),
}

/// The type of a mask for values of type `ty`.
pub fn mask_type(ty: Scalar) -> Scalar {
    [Scalar::SignedChar, Scalar::Short, Scalar::Int, Scalar::Long][ty.size().ilog2() as usize]
}

impl Term {
    pub fn walk(&self, visit: &mut dyn FnMut(&Term)) {
        visit(self);
        match &self.kind {
            Kind::Accumulator | Kind::Operand(_) | Kind::Zero => {}
            Kind::Convert(a) | Kind::Unary(_, a) | Kind::Magnitude(a) => a.walk(visit),
            Kind::Binary(_, a, b) | Kind::Extreme(_, a, b) => {
                [a, b].into_iter().for_each(|one| one.walk(visit))
            }
            Kind::Select(a, b, c) => [a, b, c].into_iter().for_each(|one| one.walk(visit)),
        }
    }

    fn to(self, ty: Scalar) -> Term {
        if self.ty == ty { self } else { Term { ty, kind: Kind::Convert(self.into()) } }
    }

    fn zero(ty: Scalar) -> Term {
        Term { ty, kind: Kind::Zero }
    }

    fn unary(self, op: UnaryOp) -> Term {
        Term { ty: self.ty, kind: Kind::Unary(op, self.into()) }
    }

    fn with(self, op: BinaryOp, other: Term) -> Term {
        let ty = if op.is_comparison() { mask_type(self.ty) } else { self.ty };
        Term { ty, kind: Kind::Binary(op, self.into(), other.into()) }
    }

    /// `then` where this mask is set, and `otherwise` elsewhere.
    pub fn select(self, then: Term, otherwise: Term) -> Term {
        use BinaryOp::*;
        let ty = then.ty;
        if let Kind::Binary(op @ (Lt | Gt | Le | Ge), a, b) = &self.kind
            && (ty.is_integer() || matches!(op, Lt | Gt))
            && ([&**a, &**b] == [&then, &otherwise] || [&**b, &**a] == [&then, &otherwise])
        {
            let op = if matches!(op, Lt | Le) == (**a == then) { Lt } else { Gt };
            return Term { ty, kind: Kind::Extreme(op, then.into(), otherwise.into()) };
        }
        Term { ty, kind: Kind::Select(self.to(mask_type(ty)).into(), then.into(), otherwise.into()) }
    }
}

#[derive(Clone, Debug)]
pub struct Formula {
    /// The element, as an expression.
    pub accumulator: Expr,
    pub operands: Vec<Operand>,
    /// Its new value.
    pub value: Term,
}

fn number(expr: &Expr) -> Option<Scalar> {
    expr.ty.scalar().filter(|ty| *ty != Scalar::Bool && *ty < Scalar::LongDouble)
}

/// The least and the greatest value of an integer.
fn values(expr: &Expr) -> Option<(i128, i128)> {
    let own = expr.ty.scalar().filter(|ty| ty.is_integer())?.widest_range();
    let found = || match &expr.kind {
        ExprKind::Integer { value: Some(value), .. } => Some((*value, *value)),
        ExprKind::Cast(a) | ExprKind::Convert(a) => values(a),
        ExprKind::Binary(op, a, b) => match (op, values(a)?, values(b)?) {
            (BinaryOp::Add, a, b) => Some((a.0 + b.0, a.1 + b.1)),
            (BinaryOp::Sub, a, b) => Some((a.0 - b.1, a.1 - b.0)),
            (BinaryOp::Shr, a, (0.., _)) => Some((a.0.min(0), a.1.max(0))),
            (BinaryOp::BitAnd, _, (0.., most)) => Some((0, most)),
            _ => None,
        },
        _ => None,
    };
    Some(
        found().filter(|(least, most)| own.contains(least) && own.contains(most)).unwrap_or(own.into_inner()),
    )
}

fn converted(expr: Expr, ty: Scalar) -> Expr {
    match expr.ty.scalar() == Some(ty) {
        true => expr,
        false => Expr { ty: ty.into(), span: expr.span, kind: ExprKind::Cast(expr.into()) },
    }
}

fn is_element(expr: &Expr, target: &Access) -> bool {
    expr.as_access().is_some_and(|access| access.is_same_element(target) == Ok(true))
}

/// The values of a statement's own variables, and of its element under `None`, from what it found.
#[derive(Clone)]
struct State<'a> {
    region: &'a Region,
    target: &'a Access,
    values: BTreeMap<Option<VarId>, Expr>,
}

impl State<'_> {
    fn key(&self, expr: &Expr) -> Option<Option<VarId>> {
        match expr.kind {
            ExprKind::Variable(id) => Some(Some(id)),
            _ => is_element(expr, self.target).then_some(None),
        }
    }

    fn value(&self, expr: &Expr) -> Option<Expr> {
        let mut value = expr.clone();
        let mut is_plain = true;
        let mut size = 0;
        value.rewrite(&mut |part| {
            is_plain &= !matches!(part.kind, ExprKind::Assign(..) | ExprKind::Address(_))
                && !matches!(part.kind, ExprKind::Unary(op, _) if op.step().is_some());
            match self.key(part).map(|key| self.values.get(&key)) {
                Some(Some(known)) => *part = known.clone(),
                Some(None) => is_plain = false,
                None => {}
            }
        });
        value.walk(&mut |_| size += 1);
        (is_plain && size <= LARGEST).then_some(value)
    }

    fn run(&mut self, body: &Body) -> Option<()> {
        let (place, op, value) = match body {
            Body::Block(inner) => return inner.iter().try_for_each(|body| self.run(body)),
            Body::Declare(id, _) => return self.region.variable(*id).ty.scalar().map(drop),
            Body::If { condition, then, otherwise } => return self.branch(condition, then, otherwise),
            Body::Expr(Expr { kind: ExprKind::Assign(op, place, value), .. }) => {
                (place, *op, self.value(value)?)
            }
            Body::Expr(Expr { kind: ExprKind::Unary(op, place), span, .. }) => {
                let one = ExprKind::Integer { value: Some(1), spelling: "1".into() };
                let op = if op.step()? > 0 { BinaryOp::Add } else { BinaryOp::Sub };
                (place, Some(op), Expr { kind: one, ty: Scalar::Int.into(), span: *span })
            }
            _ => return None,
        };
        let value = match op {
            None => value,
            Some(BinaryOp::Shl | BinaryOp::Shr) => return None,
            Some(op) => {
                let ty = number(place)?.common(number(&value)?);
                let span = value.span;
                let old = converted(self.value(place)?, ty);
                let term = converted(value, ty);
                Expr { kind: ExprKind::Binary(op, old.into(), term.into()), ty: ty.into(), span }
            }
        };
        // Where the value is used, C would not make the conversion by itself.
        self.values.insert(self.key(place)?, converted(value.unconverted().clone(), number(place)?));
        Some(())
    }

    fn branch(&mut self, condition: &Expr, then: &[Body], otherwise: &[Body]) -> Option<()> {
        let test = self.value(condition)?;
        let mut other = self.clone();
        then.iter().try_for_each(|body| self.run(body))?;
        otherwise.iter().try_for_each(|body| other.run(body))?;
        self.values.retain(|key, _| other.values.contains_key(key));
        for (key, value) in self.values.iter_mut().filter(|(key, value)| !value.is_same(&other.values[key])) {
            let choices = (value.clone().into(), other.values[key].clone().into());
            value.kind = ExprKind::Conditional(test.clone().into(), choices.0, choices.1);
        }
        Some(())
    }
}

/// Appends the parts of `expr` that are evaluated whenever it is.
fn unguarded<'a>(expr: &'a Expr, found: &mut Vec<&'a Expr>) {
    found.push(expr);
    let is_lazy =
        matches!(expr.kind, ExprKind::Conditional(..) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..));
    let count = if is_lazy { 1 } else { usize::MAX };
    expr.operands().into_iter().take(count).for_each(|operand| unguarded(operand, found));
}

/// Whether `expr` depends on one of `count` iterators from `first` on.
pub fn involves(expr: &Expr, first: usize, count: usize) -> bool {
    let mut functions = Vec::<&PwAff>::new();
    expr.walk(&mut |part| match &part.kind {
        ExprKind::Affine(_, function) => functions.push(function),
        ExprKind::Access(access) => {
            functions.extend(access.subscripts.iter().filter_map(|subscript| match subscript {
                Subscript::Affine(function) => Some(function),
                Subscript::Dynamic(_) => None,
            }))
        }
        _ => {}
    });
    // Where a lone piece is defined says nothing about its value.
    let has = |function: &PwAff| match function.only_piece()? {
        Some(piece) => PwAff::from_aff(&piece)?.involves_dims(Dim::In, first, count),
        None => function.involves_dims(Dim::In, first, count),
    };
    functions.into_iter().any(|function| has(function) != Ok(false))
}

struct Splitter<'a> {
    target: &'a Access,
    row: usize,
    column: usize,
    depth: &'a [usize],
    is_whole: Option<&'a dyn Fn(&Expr) -> bool>,
    /// What the statement evaluates whatever the data.
    certain: Vec<&'a Expr>,
    operands: Vec<Operand>,
}

impl Splitter<'_> {
    /// Whether `expr` can be evaluated where the original might not have.
    fn is_harmless(&self, expr: &Expr) -> bool {
        let is_floating = |expr: &Expr| expr.ty.scalar().is_some_and(|ty| !ty.is_integer());
        let is_total = match &expr.kind {
            ExprKind::Integer { .. }
            | ExprKind::Float(_)
            | ExprKind::Affine(..)
            | ExprKind::Conditional(..) => true,
            ExprKind::Access(access) => access.subscripts.is_empty(),
            ExprKind::Binary(op, ..) => op.is_comparison() || is_floating(expr),
            ExprKind::Unary(op, _) => *op != UnaryOp::Minus || is_floating(expr),
            ExprKind::Cast(a) | ExprKind::Convert(a) => is_floating(expr) || !is_floating(a),
            _ => false,
        };
        is_total && expr.operands().into_iter().all(|operand| self.is_harmless(operand))
            || !matches!(expr.kind, ExprKind::Convert(_))
                && self.certain.iter().any(|part| part.is_same(expr))
    }

    fn side(&self, expr: &Expr) -> Option<Side> {
        let mut is_own = false;
        expr.walk(&mut |part| is_own |= is_element(part, self.target));
        let has = |first, count| involves(expr, first, count);
        match (has(self.row, 1), has(self.column, 1)) {
            _ if is_own => None,
            (_, true) if let Some(is_whole) = self.is_whole => is_whole(expr).then_some(Side::Columns),
            (true, true) => self.depth.iter().all(|at| !has(*at, 1)).then_some(Side::Elements),
            (false, true) => Some(Side::Columns),
            _ if has(0, self.target.relation.dim(Dim::In).ok()?) => Some(Side::Rows),
            _ => Some(Side::Fixed),
        }
    }

    fn term(&mut self, expr: &Expr) -> Option<Term> {
        use BinaryOp::*;
        let ty = number(expr)?;
        if let Some(side) = self.side(expr).filter(|_| self.is_harmless(expr)) {
            let known =
                self.operands.iter().position(|operand| operand.ty == ty && operand.expr.is_same(expr));
            self.operands.extend(known.is_none().then(|| Operand { expr: expr.clone(), ty, side }));
            return Some(Term { ty, kind: Kind::Operand(known.unwrap_or(self.operands.len() - 1)) });
        }
        let mut own = |operand: &Expr| self.term(&converted(operand.clone(), ty));
        Some(match &expr.kind {
            ExprKind::Access(_) => {
                is_element(expr, self.target).then_some(Term { ty, kind: Kind::Accumulator })?
            }
            ExprKind::Cast(a) | ExprKind::Convert(a) => self.term(a)?.to(ty),
            ExprKind::Unary(UnaryOp::Plus, a) => own(a)?,
            ExprKind::Unary(op @ (UnaryOp::Minus | UnaryOp::Complement), a) => own(a)?.unary(*op),
            ExprKind::Binary(op @ (Add | Sub | Mul | BitAnd | BitOr | BitXor), a, b) => {
                own(a)?.with(*op, own(b)?)
            }
            ExprKind::Binary(Div, a, b) if !ty.is_integer() => own(a)?.with(Div, own(b)?),
            ExprKind::Unary(UnaryOp::Not, _)
            | ExprKind::Binary(And | Or | Lt | Gt | Le | Ge | Eq | Ne, ..) => {
                self.mask(expr)?.to(ty).unary(UnaryOp::Minus)
            }
            ExprKind::Conditional(test, a, b) => {
                let a = own(a)?;
                let b = own(b)?;
                self.mask(test)?.select(a, b)
            }
            ExprKind::Call(name, arguments) => {
                match (name.trim_start_matches("__builtin_"), &arguments[..]) {
                    ("fabs" | "fabsf", [a]) => Term { ty, kind: Kind::Magnitude(own(a)?.into()) },
                    // C lets these return either of two zeros, and compilers swap their arguments.
                    (name @ ("fmin" | "fminf" | "fmax" | "fmaxf"), [a, b]) => {
                        let a = own(a)?;
                        let b = own(b)?;
                        let op = if name.starts_with("fmin") { Lt } else { Gt };
                        a.clone().with(op, b.clone()).with(BitOr, b.clone().with(Ne, b.clone())).select(a, b)
                    }
                    ("abs" | "labs" | "llabs", [a]) => {
                        let a = own(a)?;
                        Term { ty, kind: Kind::Extreme(Gt, a.clone().into(), a.unary(UnaryOp::Minus).into()) }
                    }
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    fn mask(&mut self, test: &Expr) -> Option<Term> {
        Some(match &test.kind {
            ExprKind::Unary(UnaryOp::Not, a) => self.mask(a)?.unary(UnaryOp::Complement),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                let a = self.mask(a)?;
                let op = if *op == BinaryOp::And { BinaryOp::BitAnd } else { BinaryOp::BitOr };
                let b = self.mask(b)?.to(a.ty);
                a.with(op, b)
            }
            ExprKind::Binary(op, a, b) if op.is_comparison() => {
                let ty = number(a)?.common(number(b)?);
                self.term(&converted((**a).clone(), ty))?.with(*op, self.term(&converted((**b).clone(), ty))?)
            }
            _ => self.term(test)?.with(BinaryOp::Ne, Term::zero(number(test)?)),
        })
    }
}

/// The element `target`, and the one expression for the value that `body` leaves in it.
pub(super) fn update(region: &Region, body: &Body, target: &Access) -> Option<(Expr, Expr)> {
    let mut accumulator = None;
    body.walk(&mut |expr| accumulator = accumulator.or(Some(expr).filter(|one| is_element(one, target))));
    let accumulator = accumulator?.clone();
    let mut state = State { region, target, values: BTreeMap::from([(None, accumulator.clone())]) };
    state.run(body)?;
    Some((accumulator, state.values.remove(&None)?))
}

impl Formula {
    /// That of `body`, whose only write is `target`, if no other access depends on the `row`, the `column` and the `depth`.
    /// With `is_whole` they may, and that picks the operands among the parts that depend on the column.
    pub fn new(
        region: &Region,
        body: &Body,
        target: &Access,
        [row, column]: [usize; 2],
        depth: &[usize],
        is_whole: Option<&dyn Fn(&Expr) -> bool>,
    ) -> Option<Formula> {
        let (accumulator, ref value) = update(region, body, target)?;
        let mut certain = Vec::new();
        unguarded(value, &mut certain);
        // The element is loaded and stored whatever the data.
        if !certain.iter().any(|one| is_element(one, target)) {
            return None;
        }
        let mut splitter = Splitter { target, row, column, depth, is_whole, certain, operands: Vec::new() };
        let formula = Formula { value: splitter.term(value)?, accumulator, operands: splitter.operands };
        // Without operands for both rows and columns, it is a stencil.
        let has = |side| formula.side(side).next().is_some();
        (!has(Side::Elements) || has(Side::Rows) && has(Side::Columns)).then_some(formula)
    }

    pub fn side(&self, side: Side) -> impl Iterator<Item = (usize, &Operand)> {
        self.operands.iter().enumerate().filter(move |(_, one)| one.side == side)
    }

    /// Whether it adds or subtracts the product of a row's and a column's integer in 32 bits, and each of those fits 16.
    pub fn has_short_factors(&self) -> bool {
        let Kind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) = &self.value.kind else { return false };
        let term = match (&a.kind, &b.kind) {
            (Kind::Accumulator, term) => term,
            (term, Kind::Accumulator) if *op == BinaryOp::Add => term,
            _ => return false,
        };
        let is_short = |side| {
            let ranges = Vec::from_iter(self.side(side).map(|(_, operand)| values(&operand.expr)));
            matches!(ranges[..], [Some((least, most))] if least >= i16::MIN.into() && most <= i16::MAX.into())
        };
        let is_operand = |term: &Term| matches!(term.kind, Kind::Operand(_));
        matches!(term, Kind::Binary(BinaryOp::Mul, a, b) if is_operand(a) && is_operand(b))
            && self.value.ty == Scalar::Int
            && is_short(Side::Rows)
            && is_short(Side::Columns)
    }

    /// The bytes of its widest type.
    pub fn widest(&self) -> i64 {
        let mut widest = 1;
        self.value.walk(&mut |term| widest = widest.max(term.ty.size() as i64));
        widest
    }

    /// The instructions for one vector, if products fuse with sums and compilers merge equal terms.
    pub fn instructions(&self) -> f64 {
        let mut all = 0.0_f64;
        self.value.walk(&mut |term| {
            all += match &term.kind {
                Kind::Accumulator | Kind::Operand(_) | Kind::Zero => 0.0,
                Kind::Binary(BinaryOp::Div, ..) => 9.0,
                Kind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, ..) => 0.5,
                _ => 1.0,
            }
        });
        all.max(1.0)
    }
}
