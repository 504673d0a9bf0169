//! Reads a function whose body could stand in the region.

use crate::c::Scopes;
use crate::c::normal::pass::{Pass, each};
use crate::c::scope::Binding;
use crate::c::syntax::{Callee, Expr, ExprKind, ObjectId, Stmt, StmtKind};
use crate::{Definition, Storage};

/// Attributes with which a call may do something else than the body says.
const ATTRIBUTES: [&str; 6] = ["weak", "__weak__", "optimize", "__optimize__", "naked", "__naked__"];

/// One reading of a function. No other has the same variables.
pub struct Helper<'a> {
    pub parameters: &'a [ObjectId],
    pub body: &'a Stmt<'a>,
}

impl<'a> Helper<'a> {
    pub fn owns(&self, object: ObjectId) -> bool {
        self.parameters.contains(&object) || self.body.declared().any(|own| own == object)
    }

    /// Whether it writes nothing but its own variables.
    pub fn only_reads(&self, scopes: &Scopes) -> bool {
        self.body.expressions().filter_map(Expr::target).all(|mut target| {
            while let ExprKind::Member(base, _) = target.kind {
                target = base;
            }
            matches!(target.kind, ExprKind::Element(object, subscripts)
                if self.owns(object) && (subscripts.is_empty() || !scopes.object(object).ty.is_pointer()))
        })
    }
}

impl<'a> Scopes<'a> {
    /// The function that `callee` names, if its text means the same in the region. `fuel` is the
    /// number of tokens that may still be read.
    pub(super) fn helper(&mut self, callee: &Callee, fuel: &mut usize) -> Option<Helper<'a>> {
        let (outline, unit) = (self.site.outline, self.unit());
        let item = &outline.items[outline.definition(callee.name)?];
        let tokens = item.tokens.start..item.body.as_ref()?.end;
        *fuel = fuel.checked_sub(tokens.len())?;
        if unit.origins[tokens.start].in_system_header
            || outline.in_header(callee.name, &ATTRIBUTES).is_some()
            || !unit.pragmas_before(tokens.start + 1..tokens.end).is_empty()
        {
            return None;
        }
        let known = self.definitions.len();
        let function = self.function_anywhere(callee.name)?;
        for name in unit.names(item.tokens.clone()) {
            self.lookup(name);
        }
        for object in function.parameters {
            self.objects[object.0].storage = Storage::Region;
        }
        let body = Stmt {
            kind: StmtKind::Block(function.body),
            span: unit.span(tokens.start),
            label: None,
            tokens: (tokens.start, tokens.end - 1),
        };
        let mut is_sound = self.definitions.clone()[known..].iter().all(|one| self.holds_in_region(one));
        let rebind = |scopes: &mut Self, expr: &'a Expr<'a>| {
            let rebound = scopes.as_the_region_sees(expr);
            is_sound &= rebound.is_some();
            rebound
        };
        let body = &*self.arena.alloc(body);
        let body = each(self, rebind).statement(body);
        let has_lengths = body.declared().any(|object| !self.object(object).ty.variable_lengths().is_empty());
        let is_read = !body.walk().iter().any(|part| matches!(part.kind, StmtKind::Unsupported(..)));
        let macros = self.site.macros_of(tokens, self.arena).filter(|_| is_sound && is_read && !has_lengths);
        let Some(macros) = macros else {
            self.definitions.truncate(known);
            return None;
        };
        macros.into_iter().for_each(|definition| self.note(definition));
        Some(Helper { parameters: function.parameters, body })
    }

    fn holds_in_region(&mut self, definition: &Definition) -> bool {
        match definition {
            Definition::Typedef(name, ty) => {
                matches!(self.lookup_outside(name), Some(Binding::Typedef(seen)) if seen == *ty)
            }
            Definition::Enumerator(name, value) => {
                matches!(self.lookup_outside(name), Some(Binding::Enumerator(seen)) if seen == *value)
            }
            Definition::Object(name, ty) => {
                self.visible(name).is_some_and(|seen| self.object(seen).ty == *ty)
            }
            _ => true,
        }
    }

    /// `expr` with the region's declaration of the global that it names. Fails if a local hides that.
    fn as_the_region_sees(&mut self, expr: &'a Expr<'a>) -> Option<&'a Expr<'a>> {
        let object = match expr.kind {
            _ if self.is_watched(expr) => return None,
            ExprKind::Element(object, _) if self.object(object).storage == Storage::Global => object,
            // A helper's own helpers are inlined, or it stays a call.
            ExprKind::Call(Callee { object: Some(object), is_pure: true, .. }, _) => *object,
            _ => return Some(expr),
        };
        let seen = self.visible(&self.object(object).name.clone())?;
        if self.object(seen).storage != Storage::Global || self.object(seen).ty != self.object(object).ty {
            return None;
        }
        Some(match expr.kind {
            ExprKind::Element(_, subscripts) => self.in_place_of(expr, ExprKind::Element(seen, subscripts)),
            _ => expr,
        })
    }
}
