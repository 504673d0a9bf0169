//! Makes the nodes and variables that rewrites add.

use super::Form;
use crate::c::syntax::{Expr, ExprKind, Loop, ObjectId, Stmt, StmtKind};
use crate::c::{Object, Scopes};
use crate::{BinaryOp, Origin, Scalar, Span, Storage, Type};

impl<'a> Scopes<'a> {
    /// A node of this `kind` with the type and place of `expr`.
    pub(crate) fn in_place_of(&mut self, expr: &Expr, kind: ExprKind<'a>) -> &'a Expr<'a> {
        let node = self.node(kind, expr.ty, expr.span);
        if self.is_watched(expr) {
            self.watched.insert(std::ptr::from_ref(node).addr());
        }
        node
    }

    /// `expr` as a value of type `ty`, wherever it is put.
    pub(crate) fn cast(&self, mut expr: &'a Expr<'a>, ty: Scalar) -> &'a Expr<'a> {
        if let ExprKind::Convert(operand) = expr.kind {
            expr = self.node(ExprKind::Cast(operand, ""), expr.ty, expr.span);
        }
        if expr.ty == ty.into() { expr } else { self.node(ExprKind::Cast(expr, ty.name()), ty, expr.span) }
    }

    pub(crate) fn one(&self, span: Span) -> &'a Expr<'a> {
        self.node(ExprKind::Integer(Some(1), "1"), Scalar::Int, span)
    }

    /// Whether evaluating `expr` does more than read.
    pub fn has_effects(&self, expr: &'a Expr<'a>) -> bool {
        expr.walk()
            .into_iter()
            .any(|part| part.target().is_some() || part.is_impure_call() || self.is_watched(part))
    }

    /// Whether code outside the region may have a pointer to the scalar `object`.
    pub(crate) fn is_reachable(&self, object: ObjectId) -> bool {
        match self.object(object).storage {
            Storage::Global | Storage::Static => true,
            Storage::Region | Storage::Statement | Storage::Added => false,
            Storage::Argument | Storage::Local => {
                self.site.may_take_address(&self.object(object).name, self.object(object).ty.is_pointer())
            }
        }
    }

    /// An `int`, or a `long` if it takes one.
    pub(crate) fn integer(&self, value: i64, span: Span) -> &'a Expr<'a> {
        let (ty, suffix) =
            if value.unsigned_abs() <= i32::MAX as u64 { (Scalar::Int, "") } else { (Scalar::Long, "L") };
        self.node(
            ExprKind::Integer(Some(value.into()), self.arena.alloc_str(&format!("{value}{suffix}"))),
            ty,
            span,
        )
    }

    /// `left op right`, with C's conversions.
    pub(crate) fn op(&mut self, left: &'a Expr<'a>, op: BinaryOp, right: &'a Expr<'a>) -> &'a Expr<'a> {
        self.binary(op, left, right, left.span)
    }

    pub(crate) fn add_object(
        &mut self,
        name: String,
        ty: Type,
        storage: Storage,
        origin: Origin,
    ) -> ObjectId {
        let token = self.site.tokens.start;
        self.objects.push(Object {
            name,
            ty,
            storage,
            in_system_header: false,
            token,
            base_pointer: None,
            origin,
        });
        ObjectId(self.objects.len() - 1)
    }

    /// A variable of the region, which the caller has to declare. Its name need not be unique.
    pub(crate) fn local(&mut self, name: &str, ty: Type) -> ObjectId {
        self.add_object(name.to_owned(), ty, Storage::Region, Origin::Declared)
    }

    /// A variable that is declared around the region and starts at zero, so that [`Form::after`] can read it.
    pub(crate) fn outer(&mut self, stem: &str, ty: Type, form: &mut Form<'a>) -> ObjectId {
        let mut names = (self.objects.len()..).map(|number| format!("scopc_{stem}_{number}"));
        let name = names.find(|name| !self.unit().has_name(name)).expect("the candidates do not end");
        let object = self.add_object(name, ty, Storage::Local, Origin::Outer);
        form.outer.push(object);
        object
    }

    /// The variable itself. Its type is one that regions can use.
    pub(crate) fn named(&mut self, object: ObjectId, span: Span) -> &'a Expr<'a> {
        let ty = self.intern(&self.object(object).ty.clone());
        self.node(ExprKind::Element(object, &[]), ty, span)
    }

    /// `object = value`
    pub(crate) fn store(&mut self, object: ObjectId, value: &'a Expr<'a>) -> &'a Expr<'a> {
        let target = self.named(object, value.span);
        self.assign(None, target, value, value.span)
    }

    /// The statement that declares `object` with `value`, in the place of `at`.
    pub(crate) fn defined(&mut self, object: ObjectId, value: &'a Expr<'a>, at: &Stmt<'a>) -> Stmt<'a> {
        at.with(StmtKind::Declare(object, Some(self.store(object, value))))
    }

    pub(crate) fn block(&self, statements: &[Stmt<'a>], at: &Stmt<'a>) -> &'a Stmt<'a> {
        self.arena.alloc(at.with(StmtKind::Block(self.arena.alloc_slice_copy(statements))))
    }

    /// `for (T counter = first; counter < end; counter++) body`
    pub(crate) fn counting(
        &mut self,
        counter: ObjectId,
        [first, end]: [&'a Expr<'a>; 2],
        body: Stmt<'a>,
        at: &Stmt<'a>,
    ) -> Stmt<'a> {
        let name = self.named(counter, end.span);
        let declare = self.defined(counter, first, at);
        let init =
            self.arena.alloc(at.with(StmtKind::Declaration(self.arena.alloc_slice_copy(&[declare]), false)));
        let step = self.node(ExprKind::Unary(crate::UnaryOp::PostIncrement, name), name.ty, end.span);
        let condition = Some(self.op(name, BinaryOp::Lt, end));
        at.with(StmtKind::For(self.arena.alloc(Loop { init: Some(init), condition, step: Some(step), body })))
    }
}

impl<'a> Stmt<'a> {
    /// A statement of this `kind` in its place.
    pub fn with(&self, kind: StmtKind<'a>) -> Stmt<'a> {
        Stmt { kind, label: None, ..*self }
    }
}
