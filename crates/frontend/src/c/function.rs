//! Calls, and the functions that they reach.

use lang_c::ast::{BlockItem, CallExpression, Expression};

use super::expression::Lowered;
use super::library;
use super::scope::{Binding, Reading, Scopes};
use super::syntax::{Callee, ExprKind, Function};
use crate::{Definition, Diagnostic, Scalar, Span, Storage, Type, TypeKind};

const PROMISES: [&str; 3] = ["__builtin_assume", "__pencil_assume", "__pencil_kill"];

impl<'a> Scopes<'a> {
    pub(super) fn call(&mut self, call: &CallExpression, span: Span) -> Lowered<'a> {
        let through_pointer = || Err(Diagnostic::unsupported(span, "a call through a pointer"));
        let Expression::Identifier(callee) = &call.callee.node else { return through_pointer() };
        let name = &*self.arena.alloc_str(&callee.node.name);
        if self.drops_promises && PROMISES.contains(&name) && !self.site.outline.defines(name) {
            self.note(Definition::Promise(name.to_owned()));
            let (zero, void) = (
                self.node(ExprKind::Integer(Some(0), "0"), Scalar::Int, span),
                self.intern(&TypeKind::Void.into()),
            );
            return Ok(self.node(ExprKind::Cast(zero, "void"), void, span));
        }
        let (object, from_library, result) = match self.lookup(name) {
            Some(Binding::Object(id)) => {
                let TypeKind::Function(result, _) = &self.object(id).ty.kind else {
                    return through_pointer();
                };
                (
                    Some(id),
                    self.object(id).in_system_header && !self.site.outline.defines(name),
                    (**result).clone(),
                )
            }
            Some(_) => {
                return Err(Diagnostic::new(span, format!("scopc cannot read the declaration of `{name}`")));
            }
            None => (None, name.starts_with("__builtin_"), Type::from(Scalar::Int)),
        };
        let mut arguments =
            call.arguments.iter().map(|one| self.expression(one)).collect::<Result<Vec<_>, _>>()?;
        let pure = library::signature(name).filter(|(_, parameters)| {
            from_library
                && parameters.len() == arguments.len()
                && arguments.iter().all(|one| one.ty.scalar().is_some())
        });
        let ty = match (&pure, &result.kind) {
            (Some((result, parameters)), _) => {
                arguments.iter_mut().zip(parameters).for_each(|(one, ty)| *one = self.convert(one, *ty));
                (*result).into()
            }
            (None, TypeKind::Opaque(what)) => return Err(Diagnostic::unsupported(span, what)),
            (None, _) => self.intern(&result),
        };
        let callee = self.arena.alloc(Callee { name, object, is_pure: pure.is_some() });
        Ok(self.node(ExprKind::Call(callee, self.arena.alloc_slice_copy(&arguments)), ty, span))
    }

    /// A fresh reading of the function `name`, if it is defined before the site's own. Its variables
    /// count as declared in the region.
    pub fn function(&mut self, name: &str) -> Option<Function<'a>> {
        self.site.outline.definition(name).filter(|at| *at < self.site.function)?;
        self.function_anywhere(name)
    }

    /// As [`Scopes::function`], but it may come later if it needs no declaration that does.
    pub(super) fn function_anywhere(&mut self, name: &str) -> Option<Function<'a>> {
        let outline = self.site.outline;
        let at = outline.definition(name)?;
        let item = &outline.items[at];
        let is_later =
            |name| outline.mentions.get(name).is_some_and(|all| all[0] > self.site.function && all[0] < at);
        if self.unit().names(item.tokens.start..item.body.as_ref()?.end).any(is_later) {
            return None;
        }
        let in_system_header = self.unit().origins[item.tokens.start].in_system_header;
        let reading = Reading::new(at.min(self.site.function) + 1, Storage::Argument, in_system_header);
        let outer = std::mem::replace(&mut self.reading, reading);
        let mut read = || {
            let mut parameters = Vec::new();
            for tokens in outline.parameters(item)? {
                let [only] = &self.parse(tokens, ";").ok()?[..] else { return None };
                let BlockItem::Declaration(declaration) = &only.node else { return None };
                self.declare(declaration, &mut |_, object, _| parameters.push(object));
            }
            self.reading.storage = Storage::Region;
            let body = item.body.clone()?;
            let items = self.parse(body.start + 1..body.end - 1, "").ok()?;
            Some(Function { parameters: self.arena.alloc_slice_copy(&parameters), body: self.items(&items) })
        };
        let function = read();
        self.reading = outer;
        function
    }
}
