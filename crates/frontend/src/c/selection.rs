//! Types the expressions that name memory: variables, subscripts and members.

use lang_c::ast::{BinaryOperator, Expression, MemberExpression, MemberOperator};
use lang_c::span::Node;

use super::expression::Lowered;
use super::scope::{Binding, Scopes};
use super::syntax::{Expr, ExprKind, ObjectId};
use crate::{BinaryOp, Diagnostic, Scalar, Span, Type, TypeKind};

impl<'a> Scopes<'a> {
    fn selected(&mut self, kind: ExprKind<'a>, ty: &Type, span: Span) -> Lowered<'a> {
        if let TypeKind::Opaque(what) = ty.kind {
            return Err(Diagnostic::unsupported(span, what));
        }
        let is_watched = ty.qualifiers.volatile || ty.qualifiers.atomic;
        let ty = self.intern(ty);
        let expr = self.node(kind, ty, span);
        if is_watched {
            self.watched.insert(std::ptr::from_ref(expr).addr());
        }
        Ok(expr)
    }

    /// Whether `expr` names a `volatile` or `_Atomic` object.
    pub fn is_watched(&self, expr: &Expr) -> bool {
        self.watched.contains(&std::ptr::from_ref(expr).addr())
    }

    pub(super) fn variable(&mut self, object: ObjectId, span: Span) -> Lowered<'a> {
        self.selected(ExprKind::Element(object, &[]), &self.object(object).ty.clone(), span)
    }

    pub(super) fn identifier(&mut self, name: &str, span: Span) -> Lowered<'a> {
        match self.lookup(name) {
            Some(Binding::Object(object)) => self.variable(object, span),
            Some(Binding::Enumerator(value)) => {
                let text =
                    if value == i32::MIN.into() { "(-2147483647 - 1)".to_owned() } else { value.to_string() };
                Ok(self.node(ExprKind::Integer(Some(value), self.arena.alloc_str(&text)), Scalar::Int, span))
            }
            _ => Err(Diagnostic::new(span, format!("scopc cannot read the declaration of `{name}`"))),
        }
    }

    /// `a[b]`, in either order.
    pub(super) fn index(&mut self, a: &'a Expr<'a>, b: &'a Expr<'a>, span: Span) -> Lowered<'a> {
        let (base, subscript) = if a.ty.scalar().is_some() { (b, a) } else { (a, b) };
        let ty = self.ty(base.ty);
        let (TypeKind::Array(element, _) | TypeKind::Pointer(element, _)) = &ty.kind else {
            return Err(Diagnostic::unsupported(span, "this subscript"));
        };
        let kind = match base.kind {
            ExprKind::Element(object, earlier) if earlier.is_empty() || !ty.is_pointer() => {
                ExprKind::Element(object, self.arena.alloc_slice_copy(&[earlier, &[subscript]].concat()))
            }
            _ => ExprKind::Index(base, subscript),
        };
        let mut element = (**element).clone();
        // Reading the pointer itself is watched, and it has no node of its own in an element.
        element.qualifiers.volatile |= self.is_watched(base);
        self.selected(kind, &element, span)
    }

    fn first_element(&mut self, pointer: &'a Expr<'a>, span: Span) -> Lowered<'a> {
        self.index(pointer, self.node(ExprKind::Integer(Some(0), "0"), Scalar::Int, span), span)
    }

    /// `*pointer`
    pub(super) fn indirection(&mut self, pointer: &Node<Expression>, span: Span) -> Lowered<'a> {
        let is_sum = matches!(&pointer.node, Expression::BinaryOperator(sum) if sum.node.operator.node == BinaryOperator::Plus);
        let pointer = self.expression(pointer)?;
        match pointer.kind {
            _ if !self.is_for_pet && self.leads_to_function(pointer) => Ok(pointer),
            ExprKind::Binary(BinaryOp::Add, a, b) if is_sum => self.index(a, b, span),
            _ => self.first_element(pointer, span),
        }
    }

    pub(super) fn member(&mut self, selection: &MemberExpression, span: Span) -> Lowered<'a> {
        let mut base = self.expression(&selection.expression)?;
        if selection.operator.node == MemberOperator::Indirect {
            base = self.first_element(base, span)?;
        }
        self.member_called(base, &selection.identifier.node.name, span)
    }

    pub(super) fn member_called(&mut self, base: &'a Expr<'a>, name: &str, span: Span) -> Lowered<'a> {
        let owner = self.ty(base.ty);
        self.complete(&owner);
        let members = owner.record().map(|record| record.named_members()).unwrap_or_default();
        let Some((_, member)) = members.into_iter().find(|(known, _)| *known == name) else {
            return Err(Diagnostic::new(
                span,
                format!("scopc cannot read the declaration of the member `{name}`"),
            ));
        };
        let mut ty = member.ty.clone();
        ty.qualifiers.volatile |= self.is_watched(base);
        // C promotes a narrow bit-field to `int`, whatever its declared type.
        if member.bits.is_some_and(|bits| bits < 32) && ty.scalar() != Some(Scalar::Bool) {
            ty.kind = TypeKind::Scalar(Scalar::Int);
        }
        self.selected(ExprKind::Member(base, self.arena.alloc_str(name)), &ty, span)
    }
}
