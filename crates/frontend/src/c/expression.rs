//! Types lang-c's expressions, and writes out the conversions that C leaves implicit.

use lang_c::ast::{self, BinaryOperator, Expression, UnaryOperator};
use lang_c::span::Node;

use super::scope::Scopes;
use super::syntax::{Expr, ExprKind, Ty};
use super::{evaluate, literal};
use crate::limits::MAX_OPERATORS;
use crate::{BinaryOp, Definition, Diagnostic, Extent, Scalar, Span, Storage, Type, TypeKind, UnaryOp};

pub type Lowered<'a> = Result<&'a Expr<'a>, Diagnostic>;

/// The operator, and whether it assigns. Plain assignment and indexing have none.
fn binary_operator(operator: &BinaryOperator) -> Option<(BinaryOp, bool)> {
    use BinaryOperator as C;
    Some(match operator {
        C::Index | C::Assign => return None,
        C::Multiply => (BinaryOp::Mul, false),
        C::Divide => (BinaryOp::Div, false),
        C::Modulo => (BinaryOp::Rem, false),
        C::Plus => (BinaryOp::Add, false),
        C::Minus => (BinaryOp::Sub, false),
        C::ShiftLeft => (BinaryOp::Shl, false),
        C::ShiftRight => (BinaryOp::Shr, false),
        C::Less => (BinaryOp::Lt, false),
        C::Greater => (BinaryOp::Gt, false),
        C::LessOrEqual => (BinaryOp::Le, false),
        C::GreaterOrEqual => (BinaryOp::Ge, false),
        C::Equals => (BinaryOp::Eq, false),
        C::NotEquals => (BinaryOp::Ne, false),
        C::BitwiseAnd => (BinaryOp::BitAnd, false),
        C::BitwiseXor => (BinaryOp::BitXor, false),
        C::BitwiseOr => (BinaryOp::BitOr, false),
        C::LogicalAnd => (BinaryOp::And, false),
        C::LogicalOr => (BinaryOp::Or, false),
        C::AssignMultiply => (BinaryOp::Mul, true),
        C::AssignDivide => (BinaryOp::Div, true),
        C::AssignModulo => (BinaryOp::Rem, true),
        C::AssignPlus => (BinaryOp::Add, true),
        C::AssignMinus => (BinaryOp::Sub, true),
        C::AssignShiftLeft => (BinaryOp::Shl, true),
        C::AssignShiftRight => (BinaryOp::Shr, true),
        C::AssignBitwiseAnd => (BinaryOp::BitAnd, true),
        C::AssignBitwiseXor => (BinaryOp::BitXor, true),
        C::AssignBitwiseOr => (BinaryOp::BitOr, true),
    })
}

fn is_size(expression: &Expression) -> bool {
    matches!(expression, Expression::SizeOfTy(_) | Expression::SizeOfVal(_))
}

impl<'a> Scopes<'a> {
    pub(super) fn node(&self, kind: ExprKind<'a>, ty: impl Into<Ty>, span: Span) -> &'a Expr<'a> {
        self.arena.alloc(Expr { kind, ty: ty.into(), span })
    }

    /// Only conversions between arithmetic types are written out.
    pub(super) fn convert(&self, expr: &'a Expr<'a>, ty: Scalar) -> &'a Expr<'a> {
        if expr.ty.scalar().is_none_or(|own| own == ty) {
            expr
        } else {
            self.node(ExprKind::Convert(expr), ty, expr.span)
        }
    }

    pub(super) fn expression(&mut self, node: &Node<Expression>) -> Lowered<'a> {
        let span = self.span(node.span);
        match &node.node {
            Expression::Identifier(name) => self.identifier(&name.node.name, span),
            Expression::Constant(constant) => match (literal::read(&constant.node), self.text(constant.span))
            {
                (Some((ty, value)), text) if ty.is_integer() => {
                    Ok(self.node(ExprKind::Integer(value, text), ty, span))
                }
                (Some((ty, _)), text) if !ty.is_complex() => Ok(self.node(ExprKind::Float(text), ty, span)),
                (Some((ty, _)), text) if !self.is_for_pet => Ok(self.node(
                    ExprKind::Float(self.arena.alloc_str(&format!("__extension__ {text}"))),
                    ty,
                    span,
                )),
                _ => self.unsupported(node.span, "this kind of constant"),
            },
            Expression::StringLiteral(_) => match self.text(node.span) {
                text if text.starts_with('"') && !text.contains(char::REPLACEMENT_CHARACTER) => {
                    let ty = self
                        .intern(&TypeKind::Array(Type::from(Scalar::Char).into(), Extent::Unknown).into());
                    Ok(self.node(ExprKind::Text(text), ty, span))
                }
                _ => self.unsupported(node.span, "a string that is wide or not in UTF-8"),
            },
            Expression::UnaryOperator(unary) => self.unary(&unary.node, span),
            Expression::BinaryOperator(binary) => {
                let left = self.expression(&binary.node.lhs)?;
                let rhs = &binary.node.rhs;
                let right = match binary.node.operator.node {
                    BinaryOperator::LogicalAnd | BinaryOperator::LogicalOr => self.sequenced(rhs)?,
                    _ => self.expression(rhs)?,
                };
                match binary_operator(&binary.node.operator.node) {
                    _ if binary.node.operator.node == BinaryOperator::Index => self.index(left, right, span),
                    // The length of an array of records, or of one with a variable length.
                    Some((BinaryOp::Div, false))
                        if [&binary.node.lhs, &binary.node.rhs].iter().all(|one| is_size(&one.node))
                            && evaluate(left).is_none()
                            && let Some(length) = self.quotient(left, right) =>
                    {
                        Ok(self.cast(length, Scalar::UnsignedLong))
                    }
                    Some((op, false)) => Ok(self.binary(op, left, right, span)),
                    compound => Ok(self.assign(compound.map(|(op, _)| op), left, right, span)),
                }
            }
            Expression::Conditional(conditional) => {
                let condition = self.expression(&conditional.node.condition)?;
                let then = self.sequenced(&conditional.node.then_expression)?;
                let otherwise = self.sequenced(&conditional.node.else_expression)?;
                let (then, otherwise, ty) = match (then.ty, otherwise.ty) {
                    (Ty::Scalar(a), Ty::Scalar(b)) => (
                        self.convert(then, a.common(b)),
                        self.convert(otherwise, a.common(b)),
                        a.common(b).into(),
                    ),
                    (Ty::Scalar(_), ty) | (ty, _) => (then, otherwise, self.decayed(ty)),
                };
                Ok(self.node(ExprKind::Conditional(condition, then, otherwise), ty, span))
            }
            Expression::Comma(parts) if parts.len() > MAX_OPERATORS => {
                self.unsupported(node.span, "a list this long")
            }
            Expression::Comma(parts) => {
                let first = self.expression(&parts[0])?;
                parts[1..].iter().try_fold(first, |left, part| {
                    let right = self.sequenced(part)?;
                    Ok(self.binary(BinaryOp::Comma, left, right, left.span.join(right.span)))
                })
            }
            Expression::Cast(cast) => {
                let ty = self.type_name(&cast.node.type_name.node);
                if let TypeKind::Opaque(what) = ty.shape().1.kind {
                    return Err(Diagnostic::unsupported(span, what));
                }
                let kind = ExprKind::Cast(
                    self.expression(&cast.node.expression)?,
                    self.arena.alloc_str(&ty.spell("")),
                );
                let ty = self.intern(&ty);
                Ok(self.node(kind, ty, span))
            }
            Expression::Call(call) => self.call(&call.node, span),
            Expression::SizeOfTy(operand) => {
                let ty = self.type_name(&operand.node.0.node);
                self.size_of(&ty, None, span)
            }
            Expression::SizeOfVal(operand) => {
                let (operand, ty) = self.unevaluated(&operand.node.0)?;
                self.size_of_value(operand, &ty, span)
            }
            Expression::AlignOf(operand) if !self.is_for_pet => {
                let ty = self.type_name(&operand.node.0.node);
                self.alignment_of(&ty, span)
            }
            Expression::CompoundLiteral(literal) if self.in_region() && !self.is_for_pet => {
                self.compound_literal(literal)
            }
            Expression::Member(member) => self.member(&member.node, span),
            Expression::Statement(block) if self.in_region() && !self.is_for_pet => {
                self.statement_expression(block)
            }
            Expression::GenericSelection(_) if !self.is_for_pet => self.unsupported(node.span, "`_Generic`"),
            Expression::VaArg(_) if !self.is_for_pet => self.unsupported(node.span, "`va_arg`"),
            Expression::OffsetOf(_) if !self.is_for_pet => self.unsupported(node.span, "`offsetof`"),
            _ => self.unsupported(node.span, "this kind of expression"),
        }
    }

    /// An expression that is not evaluated, and its type.
    pub(super) fn unevaluated(
        &mut self,
        node: &Node<Expression>,
    ) -> Result<(&'a Expr<'a>, Type), Diagnostic> {
        let known = self.literals.len();
        let expr = self.expression(node)?;
        self.literals.truncate(known);
        for part in expr.walk() {
            if let ExprKind::Element(object, _) = part.kind
                && self.object(object).storage != Storage::Region
                // A helper's parameter is not there.
                && (self.object(object).storage != Storage::Argument || self.state.visible.1 > 0)
            {
                self.note(Definition::Object(
                    self.object(object).name.clone(),
                    self.object(object).ty.clone(),
                ));
            }
        }
        let mut ty = self.ty(expr.ty);
        ty.qualifiers.volatile |= self.is_watched(expr);
        if let (ExprKind::Text(text), TypeKind::Array(_, extent), false) =
            (expr.kind, &mut ty.kind, self.is_for_pet)
        {
            *extent =
                literal::bytes(text).map_or(Extent::Unknown, |all| Extent::Constant(all.len() as u64 + 1));
        }
        Ok((expr, ty))
    }

    fn pointer_to(&mut self, target: Type) -> Ty {
        self.intern(&TypeKind::Pointer(target.into(), Extent::Unknown).into())
    }

    /// The type of an operand of this type: an array stands for a pointer to its first element.
    fn decayed(&mut self, ty: Ty) -> Ty {
        if let TypeKind::Array(element, _) = self.ty(ty).kind { self.pointer_to(*element) } else { ty }
    }

    fn unary(&mut self, unary: &ast::UnaryOperatorExpression, span: Span) -> Lowered<'a> {
        let op = match unary.operator.node {
            UnaryOperator::Indirection => return self.indirection(&unary.operand, span),
            UnaryOperator::Address => {
                let operand = self.expression(&unary.operand)?;
                let ty = self.pointer_to(self.ty(operand.ty));
                return Ok(self.node(ExprKind::Address(operand), ty, span));
            }
            UnaryOperator::Plus => UnaryOp::Plus,
            UnaryOperator::Minus => UnaryOp::Minus,
            UnaryOperator::Complement => UnaryOp::Complement,
            UnaryOperator::Negate => UnaryOp::Not,
            UnaryOperator::PreIncrement => UnaryOp::PreIncrement,
            UnaryOperator::PreDecrement => UnaryOp::PreDecrement,
            UnaryOperator::PostIncrement => UnaryOp::PostIncrement,
            UnaryOperator::PostDecrement => UnaryOp::PostDecrement,
        };
        let mut operand = self.expression(&unary.operand)?;
        if let Some(ty) = operand.ty.scalar().filter(|_| op.step().is_none() && op != UnaryOp::Not) {
            operand = self.convert(operand, ty.promoted());
        }
        let ty = if op == UnaryOp::Not { Scalar::Int.into() } else { operand.ty };
        Ok(self.node(ExprKind::Unary(op, operand), ty, span))
    }

    /// The types to which `op` converts its operands, if it converts them.
    fn operand_types(op: BinaryOp, left: Ty, right: Ty) -> Option<(Scalar, Scalar)> {
        let left = left.scalar()?;
        let right = right.scalar()?;
        match op {
            BinaryOp::And | BinaryOp::Or | BinaryOp::Comma => None,
            BinaryOp::Shl | BinaryOp::Shr => Some((left.promoted(), right.promoted())),
            // A real operand stays real beside a complex one.
            _ => {
                let convert = |own: Scalar| {
                    if own.is_complex() { left.common(right) } else { left.common(right).real() }
                };
                Some((convert(left), convert(right)))
            }
        }
    }

    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        mut left: &'a Expr<'a>,
        mut right: &'a Expr<'a>,
        span: Span,
    ) -> &'a Expr<'a> {
        if let Some((left_type, right_type)) = Self::operand_types(op, left.ty, right.ty) {
            (left, right) = (self.convert(left, left_type), self.convert(right, right_type));
        }
        let ty = match (op, left.ty, right.ty) {
            (BinaryOp::And | BinaryOp::Or, ..) => Scalar::Int.into(),
            _ if op.is_comparison() => Scalar::Int.into(),
            (BinaryOp::Sub, Ty::Other(_), Ty::Other(_)) => Scalar::Long.into(),
            (_, _, Ty::Scalar(ty)) if ty.is_complex() => ty.into(),
            (BinaryOp::Comma, _, ty) | (_, _, ty @ Ty::Other(_)) | (_, ty, _) => self.decayed(ty),
        };
        self.node(ExprKind::Binary(op, left, right), ty, span)
    }

    pub(super) fn assign(
        &self,
        op: Option<BinaryOp>,
        target: &'a Expr<'a>,
        value: &'a Expr<'a>,
        span: Span,
    ) -> &'a Expr<'a> {
        let ty = op.map_or(target.ty.scalar(), |op| Some(Self::operand_types(op, target.ty, value.ty)?.1));
        self.node(
            ExprKind::Assign(op, target, ty.map_or(value, |ty| self.convert(value, ty))),
            target.ty,
            span,
        )
    }
}
