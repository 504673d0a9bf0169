//! Expressions become terms.

use super::{Read, Reader, literal};
use crate::c::syntax::{Callee, Expr, ExprKind};
use crate::pet::Op;
use crate::pet::term::{Mode, Reference, Term, TermKind};
use crate::{BinaryOp, Diagnostic, Scalar, TypeKind, UnaryOp};

/// `pointer[subscript]`
fn indexed(pointer: &Term, subscript: Term) -> Option<Reference> {
    let (reference, is_address) = pointer.as_pointer()?;
    let mut reference = reference.clone();
    match reference.last_subscripts().pop_if(|_| is_address) {
        Some(offset) => {
            let sum = Term::binary(Op::Binary(BinaryOp::Add), offset, subscript);
            reference.last_subscripts().push(Term { ty: Scalar::Long.into(), ..sum });
        }
        // The only element at the address of a scalar is that scalar.
        None if is_address => {}
        None => {
            reference.last_subscripts().push(subscript);
            reference.missing -= 1;
        }
    }
    Some(reference)
}

impl<'a> Reader<'a> {
    pub(super) fn term(&mut self, expr: &'a Expr<'a>) -> Read<Term> {
        let refuse = |what| Err(Diagnostic::new(expr.span, format!("pet's model has no form for {what}")));
        let ty = self.scopes.ty(expr.ty);
        let span = Some(expr.span.range());
        let kind = match expr.kind {
            ExprKind::Convert(operand) | ExprKind::Unary(UnaryOp::Plus, operand) => {
                return self.term(operand);
            }
            ExprKind::Element(object, subscripts) => {
                let mut selected = self.pointers.get(&object).cloned().unwrap_or_else(|| {
                    Term::variable(self.variable(object), &self.scopes.object(object).ty, Mode::Read)
                });
                for subscript in self.terms(subscripts)? {
                    let Some(element) = indexed(&selected, subscript) else {
                        return refuse("this subscript");
                    };
                    selected.kind = TermKind::Access(element);
                }
                selected.kind
            }
            ExprKind::Index(base, subscript) => match indexed(&self.term(base)?, self.term(subscript)?) {
                Some(element) => TermKind::Access(element),
                None => return refuse("an access through a computed pointer"),
            },
            ExprKind::Member(base, name) => {
                let TermKind::Access(mut reference) = self.term(base)?.kind else {
                    return refuse("a member of a computed value");
                };
                self.scopes.complete(ty.layers().1);
                reference.path.push((name.to_owned(), Vec::new()));
                TermKind::Access(Reference { missing: ty.layers().0.len(), ..reference })
            }
            ExprKind::Address(operand) => TermKind::Op(Op::AddressOf, vec![self.term(operand)?]),
            ExprKind::Integer(Some(value), _) => TermKind::Int(value),
            ExprKind::Integer(None, _) => return refuse("a constant whose value depends on the target"),
            ExprKind::Float(spelling) => {
                TermKind::Double(match self.scopes.site.outline.unit.source.get(expr.span.range()) {
                    Some(written) if written == spelling.as_bytes() => spelling.to_owned(),
                    _ => literal::expanded(spelling, ty.scalar()),
                })
            }
            ExprKind::Text(_) => return refuse("a string"),
            ExprKind::Binary(BinaryOp::Comma, ..) => return refuse("the comma operator"),
            ExprKind::Unary(op, operand) => {
                let operand = self.term(operand)?;
                TermKind::Op(
                    Op::Unary(op),
                    vec![if op.step().is_some() { operand.used(Mode::Update) } else { operand }],
                )
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                TermKind::Op(Op::Binary(op), vec![self.term(a)?, self.conditional_term(b)?])
            }
            ExprKind::Binary(op, a, b) => TermKind::Op(Op::Binary(op), self.terms(&[a, b])?),
            ExprKind::Conditional(test, a, b) => TermKind::Op(
                Op::Conditional,
                vec![self.term(test)?, self.conditional_term(a)?, self.conditional_term(b)?],
            ),
            // pet's reader does not know these three as assignments.
            ExprKind::Assign(Some(op @ (BinaryOp::Rem | BinaryOp::Shl | BinaryOp::Shr)), target, value) => {
                let target = self.term(target)?;
                if target.references().iter().any(|inner| inner.mode != Mode::Read) {
                    return refuse("this assignment to a target with side effects");
                }
                let value = Term::binary(Op::Binary(op), target.clone(), self.term(value)?);
                TermKind::Op(Op::Assign(None), vec![target.used(Mode::Write), value])
            }
            ExprKind::Assign(op, target, value) => {
                let mode = if op.is_some() { Mode::Update } else { Mode::Write };
                let value = self.term(value)?;
                TermKind::Op(Op::Assign(op), vec![self.term(target)?.used(mode), value])
            }
            ExprKind::Cast(operand, name) => TermKind::Cast(name.to_owned(), self.term(operand)?.into()),
            ExprKind::Call(callee, arguments) => self.call(callee, arguments)?,
        };
        Ok(Term { kind, ty, span })
    }

    /// pet inlines the calls in the last of `all` first.
    fn terms(&mut self, all: &[&'a Expr<'a>]) -> Read<Vec<Term>> {
        let mut terms = all.iter().rev().map(|expr| self.term(expr)).collect::<Read<Vec<_>>>()?;
        terms.reverse();
        Ok(terms)
    }

    /// A term that may not be evaluated, so that its calls cannot be inlined before the statement.
    fn conditional_term(&mut self, expr: &'a Expr<'a>) -> Read<Term> {
        let inlined = self.inlined.take();
        let term = self.term(expr);
        self.inlined = inlined;
        term
    }

    /// `argument` without the casts that leave a pointer as it is.
    fn uncast(&self, argument: &'a Expr<'a>) -> &'a Expr<'a> {
        let target = |expr: &Expr| match self.scopes.ty(expr.ty).kind {
            TypeKind::Pointer(target, _) | TypeKind::Array(target, _) => Some(target.unqualified()),
            _ => None,
        };
        match argument.kind {
            ExprKind::Cast(operand, _) if target(argument).is_some_and(|to| target(operand) == Some(to)) => {
                self.uncast(operand)
            }
            _ => argument,
        }
    }

    fn call(&mut self, callee: &Callee<'a>, written: &[&'a Expr<'a>]) -> Read<TermKind> {
        let rank = self.counts.next_call();
        let arguments = self.terms(&Vec::from_iter(written.iter().map(|expr| self.uncast(expr))))?;
        match (callee.name, self.options.pencil) {
            ("__builtin_assume", _) | ("__pencil_assume", true) if arguments.len() == 1 => {
                return Ok(TermKind::Op(Op::Assume, arguments));
            }
            ("__pencil_kill", true) => {
                return match arguments.iter().position(|term| term.as_reference().is_none()) {
                    Some(at) => {
                        Err(Diagnostic::new(written[at].span, "only variables and their parts can be killed"))
                    }
                    None => Ok(TermKind::Op(Op::Kill, arguments)),
                };
            }
            _ => {}
        }
        if let Some(result) = self.inline(callee.name, &arguments, callee.object, rank) {
            return Ok(result);
        }
        let parameters = match callee.object.map(|object| &self.scopes.object(object).ty.kind) {
            Some(TypeKind::Function(_, parameters)) => &parameters[..],
            _ => &[],
        };
        let passed = arguments.into_iter().enumerate().map(|(at, argument)| {
            let is_constant = parameters.get(at).is_some_and(|ty| ty.layers().1.qualifiers.constant);
            if argument.as_pointer().is_some() && !is_constant {
                argument.used(Mode::Passed)
            } else {
                argument
            }
        });
        let arguments: Vec<_> = passed.collect();
        Ok(TermKind::Call(callee.name.to_owned(), arguments, self.summary(callee.name)))
    }
}
