//! Calls, and the functions that they reach.

use lang_c::ast::{BlockItem, CallExpression, Expression};

use super::expression::Lowered;
use super::library;
use super::scope::{Binding, Scopes, State};
use super::syntax::{Callee, Expr, ExprKind, Function, ObjectId};
use crate::text::Item;
use crate::{Definition, Diagnostic, Scalar, Span, Storage, Type, TypeKind};

const PROMISES: [&str; 3] = ["__builtin_assume", "__pencil_assume", "__pencil_kill"];

/// The result of the function that `ty` is, or points to.
fn result_of(ty: &Type) -> Option<Type> {
    match &ty.kind {
        TypeKind::Function(result, _) => Some((**result).clone()),
        TypeKind::Pointer(target, _) if !target.is_pointer() => result_of(target),
        _ => None,
    }
}

impl<'a> Scopes<'a> {
    pub(super) fn call(&mut self, call: &CallExpression, span: Span) -> Lowered<'a> {
        let Expression::Identifier(callee) = &call.callee.node else { return self.call_through(call, span) };
        let name = &*self.arena.alloc_str(&callee.node.name);
        if self.drops_promises && PROMISES.contains(&name) && !self.site.outline.defines(name) {
            self.note(Definition::Promise(name.to_owned()));
            let zero = self.node(ExprKind::Integer(Some(0), "0"), Scalar::Int, span);
            let void = self.intern(&TypeKind::Void.into());
            return Ok(self.node(ExprKind::Cast(zero, "void"), void, span));
        }
        let object = match self.lookup(name) {
            Some(Binding::Object(id)) if matches!(self.object(id).ty.kind, TypeKind::Function(..)) => {
                Some(id)
            }
            Some(Binding::Object(_)) => return self.call_through(call, span),
            Some(_) => {
                return Err(Diagnostic::new(span, format!("scopc cannot read the declaration of `{name}`")));
            }
            None => None,
        };
        let arguments = call.arguments.iter().map(|node| self.expression(node)).collect::<Result<_, _>>()?;
        self.call_by_name(name, object, arguments, span)
    }

    /// `object` is absent if the name has no declaration.
    pub(super) fn call_by_name(
        &mut self,
        name: &'a str,
        object: Option<ObjectId>,
        mut arguments: Vec<&'a Expr<'a>>,
        span: Span,
    ) -> Lowered<'a> {
        if let ("__builtin_expect", [value, hint], false) = (name, &arguments[..], self.is_for_pet)
            && value.ty.scalar().is_some()
            && !self.has_effects(hint)
        {
            return Ok(self.cast(value, Scalar::Long));
        }
        let from_library = object.map_or(name.starts_with("__builtin_"), |id| {
            self.object(id).in_system_header && !self.site.outline.defines(name)
        });
        // Behind `CMPLX`.
        let part =
            arguments.first().and_then(|expr| expr.ty.scalar()).filter(|_| name == "__builtin_complex");
        let signature = part.map(|ty| (ty.complex(), vec![ty; 2])).or_else(|| library::signature(name));
        let pure = signature.filter(|(_, parameters)| {
            from_library
                && (!self.is_for_pet || library::is_library_function(name))
                && parameters.len() == arguments.len()
                && arguments.iter().all(|expr| expr.ty.scalar().is_some())
        });
        let result = match &pure {
            Some((result, parameters)) => {
                arguments.iter_mut().zip(parameters).for_each(|(one, ty)| *one = self.convert(one, *ty));
                Type::from(*result)
            }
            None => object.and_then(|id| result_of(&self.object(id).ty)).unwrap_or(Scalar::Int.into()),
        };
        self.called(
            Callee { name, object, is_pure: pure.is_some() || library::is_test(name) },
            &arguments,
            &result,
            span,
        )
    }

    fn called(
        &mut self,
        callee: Callee<'a>,
        operands: &[&'a Expr<'a>],
        result: &Type,
        span: Span,
    ) -> Lowered<'a> {
        if let TypeKind::Opaque(what) = result.kind {
            return Err(Diagnostic::unsupported(span, what));
        }
        let callee = self.arena.alloc(callee);
        let ty = self.intern(result);
        Ok(self.node(ExprKind::Call(callee, self.arena.alloc_slice_copy(operands)), ty, span))
    }

    fn call_through(&mut self, call: &CallExpression, span: Span) -> Lowered<'a> {
        if self.is_for_pet {
            return Err(Diagnostic::unsupported(span, "a call through a pointer"));
        }
        let written = [&*call.callee].into_iter().chain(&call.arguments);
        let operands = written.map(|node| self.expression(node)).collect::<Result<Vec<_>, _>>()?;
        if let Some(id) = self.designated(operands[0]) {
            let name = self.arena.alloc_str(&self.object(id).name);
            return self.call_by_name(name, Some(id), operands[1..].to_vec(), span);
        }
        let result =
            result_of(&self.ty(operands[0].ty)).ok_or_else(|| Diagnostic::unsupported(span, "this call"))?;
        self.called(Callee { name: "", object: None, is_pure: false }, &operands, &result, span)
    }

    /// Whether `expr` is a function, or a pointer to one.
    pub(super) fn leads_to_function(&self, expr: &Expr) -> bool {
        result_of(&self.ty(expr.ty)).is_some()
    }

    /// The function that `expr` names, with or without `&`.
    pub(super) fn designated(&self, expr: &Expr) -> Option<ObjectId> {
        let named = if let ExprKind::Address(inner) = expr.kind { inner } else { expr };
        named.as_variable().filter(|id| matches!(self.object(*id).ty.kind, TypeKind::Function(..)))
    }

    /// A fresh copy of the function `name`, if it has a prototype and is defined before the site's own. Its
    /// variables count as declared in the region.
    pub fn function(&mut self, name: &str) -> Option<Function<'a>> {
        let outline = self.site.outline;
        outline
            .definition(name)
            .filter(|at| *at < self.site.function && !outline.is_old_style(&outline.items[*at]))?;
        self.function_anywhere(name)
    }

    /// As [`Scopes::function`], but for any definition.
    pub(super) fn function_anywhere(&mut self, name: &str) -> Option<Function<'a>> {
        let outline = self.site.outline;
        let at = outline.definition(name)?;
        let item = &outline.items[at];
        let in_system_header = self.unit().origins[item.tokens.start].in_system_header;
        let state = State::new((at + 1, 0), Storage::Argument, in_system_header);
        let outer = std::mem::replace(&mut self.state, state);
        let mut read = || {
            let mut parameters = Vec::new();
            for tokens in outline.parameters(item)? {
                if !self.is_for_pet && self.declare_implicit_int(tokens.clone()) {
                    parameters.push(ObjectId(self.objects.len() - 1));
                    continue;
                }
                let [only] = &self.parse(tokens, ";").ok()?[..] else { return None };
                let BlockItem::Declaration(declaration) = &only.node else { return None };
                self.declare(declaration, &mut |_, object, _| parameters.push(object));
            }
            let parameters = self.arena.alloc_slice_copy(&self.in_call_order(parameters, item)?);
            self.state.storage = Storage::Region;
            let body = item.body.clone()?;
            let items = self.parse(body.start + 1..body.end - 1, "").ok()?;
            Some(Function { parameters, body: self.items(&items) })
        };
        let function = read();
        self.state = outer;
        function
    }

    /// An old-style definition may declare its `parameters` in any order.
    pub(super) fn in_call_order(&self, parameters: Vec<ObjectId>, item: &Item) -> Option<Vec<ObjectId>> {
        let Some(names) = self.site.outline.old_style_names(item) else { return Some(parameters) };
        let named = |at: usize| {
            parameters.iter().copied().find(|id| self.unit().tokens[at].is(&self.object(*id).name))
        };
        names.into_iter().map(named).collect()
    }
}
