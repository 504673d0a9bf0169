//! Types lang-c's expressions, and writes out the conversions that C leaves implicit.

use lang_c::ast::{self, BinaryOperator, Expression, UnaryOperator};
use lang_c::span::Node;

use super::scope::{Binding, Scopes};
use super::syntax::{Expr, ExprKind, ObjectId};
use super::{library, literal};
use crate::{BinaryOp, Definition, Diagnostic, Scalar, Span, Storage, Type, TypeKind, UnaryOp};

type Lowered<'a> = Result<&'a Expr<'a>, Diagnostic>;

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

/// A variable with some of its subscripts, and the type of what they select.
struct Selection<'a> {
    object: ObjectId,
    subscripts: Vec<&'a Expr<'a>>,
    ty: Type,
}

impl<'a> Scopes<'a> {
    fn node(&self, kind: ExprKind<'a>, ty: Scalar, span: Span) -> &'a Expr<'a> {
        self.arena.alloc(Expr { kind, ty, span })
    }

    fn convert(&self, expr: &'a Expr<'a>, ty: Scalar) -> &'a Expr<'a> {
        if expr.ty == ty { expr } else { self.node(ExprKind::Convert(expr), ty, expr.span) }
    }

    pub(super) fn expression(&mut self, node: &Node<Expression>) -> Lowered<'a> {
        let span = self.span(node.span);
        match &node.node {
            Expression::Identifier(name) => match self.lookup(&name.node.name) {
                Some(Binding::Enumerator(value)) => {
                    let text = if value == i32::MIN.into() {
                        "(-2147483647 - 1)".to_owned()
                    } else {
                        value.to_string()
                    };
                    Ok(self.node(
                        ExprKind::Integer(Some(value), self.arena.alloc_str(&text)),
                        Scalar::Int,
                        span,
                    ))
                }
                _ => self.element(node),
            },
            Expression::Constant(constant) => match (literal::read(&constant.node), self.text(constant.span))
            {
                (Some((ty, value)), text) if ty.is_integer() => {
                    Ok(self.node(ExprKind::Integer(value, text), ty, span))
                }
                (Some((ty, _)), text) => Ok(self.node(ExprKind::Float(text), ty, span)),
                (None, _) => self.unsupported(node.span, "this kind of constant"),
            },
            Expression::UnaryOperator(unary) => self.unary(node, &unary.node),
            Expression::BinaryOperator(binary) if binary.node.operator.node == BinaryOperator::Index => {
                self.element(node)
            }
            Expression::BinaryOperator(binary) => {
                let (left, right) = (self.expression(&binary.node.lhs)?, self.expression(&binary.node.rhs)?);
                Ok(match binary_operator(&binary.node.operator.node) {
                    Some((op, false)) => self.binary(op, left, right, span),
                    compound => self.assign(compound.map(|(op, _)| op), left, right, span),
                })
            }
            Expression::Conditional(conditional) => {
                let condition = self.expression(&conditional.node.condition)?;
                let then = self.expression(&conditional.node.then_expression)?;
                let otherwise = self.expression(&conditional.node.else_expression)?;
                let ty = then.ty.common(otherwise.ty);
                Ok(self.node(
                    ExprKind::Conditional(condition, self.convert(then, ty), self.convert(otherwise, ty)),
                    ty,
                    span,
                ))
            }
            Expression::Comma(parts) => {
                let first = self.expression(&parts[0])?;
                parts[1..].iter().try_fold(first, |left, part| {
                    let right = self.expression(part)?;
                    Ok(self.binary(BinaryOp::Comma, left, right, left.span.join(right.span)))
                })
            }
            Expression::Cast(cast) => match self.type_name(&cast.node.type_name.node).scalar() {
                Some(ty) => {
                    let operand = self.expression(&cast.node.expression)?;
                    Ok(self.node(ExprKind::Cast(operand), ty, span))
                }
                None => self.unsupported(node.span, "a cast to a type that is not arithmetic"),
            },
            Expression::Call(call) => self.call(&call.node, span),
            Expression::SizeOfTy(operand) => {
                let ty = self.type_name(&operand.node.0.node);
                self.size_of(&ty, span)
            }
            Expression::SizeOfVal(operand) => {
                let ty = self.type_of(&operand.node.0)?;
                self.size_of(&ty, span)
            }
            Expression::Member(_) => self.unsupported(node.span, "a struct or union"),
            Expression::StringLiteral(_) => self.unsupported(node.span, "a string"),
            _ => self.unsupported(node.span, "this kind of expression"),
        }
    }

    /// The type of an expression that is not evaluated.
    pub(super) fn type_of(&mut self, node: &Node<Expression>) -> Result<Type, Diagnostic> {
        let assignments = self.assigned.len();
        let ty = match self.selection(node) {
            Ok(selection) => {
                let object = self.object(selection.object);
                if object.storage != Storage::Region {
                    self.note(Definition::Object(object.name.clone(), object.ty.clone()));
                }
                selection.ty
            }
            Err(_) => self.expression(node)?.ty.into(),
        };
        self.assigned.truncate(assignments);
        Ok(ty)
    }

    fn size_of(&self, ty: &Type, span: Span) -> Lowered<'a> {
        let size = ty.size().ok_or_else(|| Diagnostic::unsupported(span, "`sizeof` of this type"))?;
        let text = self.arena.alloc_str(&format!("{size}UL"));
        Ok(self.node(ExprKind::Integer(Some(size.into()), text), Scalar::UnsignedLong, span))
    }

    fn unary(&mut self, node: &Node<Expression>, unary: &ast::UnaryOperatorExpression) -> Lowered<'a> {
        let op = match unary.operator.node {
            UnaryOperator::Indirection => return self.element(node),
            UnaryOperator::Address => return self.unsupported(node.span, "taking an address"),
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
        if op.step().is_some() {
            self.note_assignment(operand);
        } else if op != UnaryOp::Not {
            operand = self.convert(operand, operand.ty.promoted());
        }
        let ty = if op == UnaryOp::Not { Scalar::Int } else { operand.ty };
        Ok(self.node(ExprKind::Unary(op, operand), ty, self.span(node.span)))
    }

    /// The types to which `op` converts its operands.
    fn operand_types(op: BinaryOp, left: Scalar, right: Scalar) -> (Scalar, Scalar) {
        match op {
            BinaryOp::And | BinaryOp::Or | BinaryOp::Comma => (left, right),
            BinaryOp::Shl | BinaryOp::Shr => (left.promoted(), right.promoted()),
            _ => (left.common(right), left.common(right)),
        }
    }

    fn binary(&self, op: BinaryOp, left: &'a Expr<'a>, right: &'a Expr<'a>, span: Span) -> &'a Expr<'a> {
        let (left_type, right_type) = Self::operand_types(op, left.ty, right.ty);
        let ty = match op {
            BinaryOp::Comma => right_type,
            BinaryOp::And | BinaryOp::Or => Scalar::Int,
            _ if op.is_comparison() => Scalar::Int,
            _ => left_type,
        };
        self.node(
            ExprKind::Binary(op, self.convert(left, left_type), self.convert(right, right_type)),
            ty,
            span,
        )
    }

    fn note_assignment(&mut self, target: &Expr) {
        if self.in_region() {
            self.assigned.extend(target.as_scalar());
        }
    }

    pub(super) fn assign(
        &mut self,
        op: Option<BinaryOp>,
        target: &'a Expr<'a>,
        value: &'a Expr<'a>,
        span: Span,
    ) -> &'a Expr<'a> {
        self.note_assignment(target);
        let ty = op.map_or(target.ty, |op| Self::operand_types(op, target.ty, value.ty).1);
        self.node(ExprKind::Assign(op, target, self.convert(value, ty)), target.ty, span)
    }

    fn call(&mut self, call: &ast::CallExpression, span: Span) -> Lowered<'a> {
        let Expression::Identifier(callee) = &call.callee.node else {
            return Err(Diagnostic::unsupported(span, "a call through a pointer"));
        };
        let name = callee.node.name.as_str();
        let from_library = match self.lookup(name) {
            Some(Binding::Object(id)) => self.object(id).in_system_header && !self.site.outline.defines(name),
            _ => name.starts_with("__builtin_"),
        };
        let signature =
            library::signature(name).filter(|(_, parameters)| parameters.len() == call.arguments.len());
        let Some((result, parameters)) = signature.filter(|_| from_library) else {
            return Err(Diagnostic::unsupported(span, &format!("a call of `{name}`"))
                .with_hint("a region can call the pure functions of <math.h>, and `abs`"));
        };
        if self.unit().macros.rewrites(name, true, self.site.offset) {
            return Err(Diagnostic::unsupported(
                span,
                &format!("a call of `{name}`, which is also a macro,"),
            ));
        }
        let mut arguments = Vec::new();
        for (argument, ty) in call.arguments.iter().zip(parameters) {
            let argument = self.expression(argument)?;
            arguments.push(self.convert(argument, ty));
        }
        Ok(self.node(
            ExprKind::Call(self.arena.alloc_str(name), self.arena.alloc_slice_copy(&arguments)),
            result,
            span,
        ))
    }

    /// A scalar, or an array with all of its subscripts.
    fn element(&mut self, node: &Node<Expression>) -> Lowered<'a> {
        let Selection { object, subscripts, ty } = self.selection(node)?;
        self.whole_element(object, &subscripts, &ty, self.span(node.span))
    }

    pub(super) fn whole_element(
        &self,
        object: ObjectId,
        subscripts: &[&'a Expr<'a>],
        ty: &Type,
        span: Span,
    ) -> Lowered<'a> {
        let qualifiers = [ty.qualifiers, self.object(object).ty.qualifiers];
        match ty.kind {
            _ if qualifiers.iter().any(|found| found.volatile || found.atomic) => {
                Err(Diagnostic::unsupported(span, "a volatile or atomic variable"))
            }
            TypeKind::Scalar(ty) => {
                Ok(self.node(ExprKind::Element(object, self.arena.alloc_slice_copy(subscripts)), ty, span))
            }
            TypeKind::Opaque(what) => Err(Diagnostic::unsupported(span, what)),
            _ => Err(Diagnostic::unsupported(span, "the value of a pointer")),
        }
    }

    fn selection(&mut self, node: &Node<Expression>) -> Result<Selection<'a>, Diagnostic> {
        let span = self.span(node.span);
        let (base, subscript) = match &node.node {
            Expression::Identifier(name) => {
                let name = &name.node.name;
                let Some(Binding::Object(object)) = self.lookup(name) else {
                    return Err(Diagnostic::new(
                        span,
                        format!("scopc cannot read the declaration of `{name}`"),
                    ));
                };
                return Ok(Selection { object, subscripts: Vec::new(), ty: self.object(object).ty.clone() });
            }
            Expression::BinaryOperator(index) if index.node.operator.node == BinaryOperator::Index => {
                (&*index.node.lhs, self.expression(&index.node.rhs)?)
            }
            Expression::UnaryOperator(unary) if unary.node.operator.node == UnaryOperator::Indirection => {
                match &unary.node.operand.node {
                    Expression::BinaryOperator(sum) if sum.node.operator.node == BinaryOperator::Plus => {
                        (&*sum.node.lhs, self.expression(&sum.node.rhs)?)
                    }
                    _ => {
                        (&*unary.node.operand, self.node(ExprKind::Integer(Some(0), "0"), Scalar::Int, span))
                    }
                }
            }
            Expression::Member(_) => return Err(Diagnostic::unsupported(span, "a struct or union")),
            _ => return Err(Diagnostic::unsupported(span, "pointer arithmetic")),
        };
        let mut selection = self.selection(base)?;
        selection.ty = match selection.ty.kind {
            TypeKind::Array(element, _) => *element,
            TypeKind::Pointer(element, _) if selection.subscripts.is_empty() => *element,
            TypeKind::Pointer(..) => return Err(Diagnostic::unsupported(span, "an array of pointers")),
            TypeKind::Opaque(what) => return Err(Diagnostic::unsupported(span, what)),
            _ => return Err(Diagnostic::unsupported(span, "pointer arithmetic")),
        };
        selection.subscripts.push(subscript);
        Ok(selection)
    }
}
