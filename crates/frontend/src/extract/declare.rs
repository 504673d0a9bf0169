//! The region's own declarations. The new code has to repeat them, and so to spell their types.

use scopc_isl::Space;

use super::{Extractor, Result};
use crate::c::Object;
use crate::c::syntax::{ObjectId, Stmt, StmtKind};
use crate::{Diagnostic, Span, Storage, Type, TypeKind, VarId};

impl Extractor<'_> {
    /// Refuses lengths that cannot be evaluated at another time, or another number of times, and variables around the
    /// region whose declarations a jump may skip.
    pub(super) fn check_lengths(&self) -> Result<()> {
        if !self.form.after.is_empty() && self.scopes.may_be_entered() {
            let message = "a `goto` leads into this region, which also has a `return`";
            return Err(Diagnostic::new(self.scopes.site.place.pragma, message).into());
        }
        for (length, span) in
            self.scopes.lengths.iter().filter(|(_, span)| self.scopes.site.place.body.contains(*span))
        {
            let has_effects = length.is_none_or(|length| {
                let statement =
                    Stmt { kind: StmtKind::Expr(length), span: *span, label: None, tokens: (0, 0) };
                self.is_opaque(&statement) || self.scopes.has_effects(length)
            });
            if has_effects {
                return Err(
                    Diagnostic::unsupported(*span, "an array length that may have side effects").into()
                );
            }
        }
        Ok(())
    }

    /// Refuses a type that cannot be written where the region starts. `span` holds its variable lengths.
    pub(super) fn check_type(&mut self, ty: &Type, span: Span) -> Result<()> {
        let is_elsewhere = |(_, at): &(&str, usize)| !span.contains(self.scopes.lengths[*at].1);
        let what = match &ty.layers().1.kind {
            _ if ty.variable_lengths().iter().any(is_elsewhere) => "this type with a variable length",
            TypeKind::Record(record) if !self.scopes.can_name(record) => {
                "a struct or union that has no name outside"
            }
            TypeKind::Function(result, parameters) => {
                let mut parts =
                    parameters.iter().filter(|ty| ty.kind != TypeKind::Opaque("...")).chain([&**result]);
                if parts.clone().all(|ty| ty.variable_lengths().is_empty()) {
                    return parts.try_for_each(|one| self.check_type(one, span));
                }
                "a pointer to a function with variable lengths"
            }
            TypeKind::Opaque(what) => what,
            _ => return Ok(()),
        };
        Err(Diagnostic::unsupported(span, what).into())
    }

    /// Whether the variable can be declared where the region starts.
    pub(super) fn can_hoist(&mut self, object: ObjectId) -> Result<bool> {
        for (text, at) in self.scopes.object(object).ty.clone().variable_lengths() {
            let words: Vec<_> = text.split(|next: char| !next.is_alphanumeric() && next != '_').collect();
            let is_own =
                |object: &Object| object.storage == Storage::Region && words.contains(&&object.name[..]);
            // A length that the original never reaches may be negative.
            let is_reached =
                self.scopes.is_top_level(object) && !self.statements.iter().any(|earlier| earlier.is_opaque);
            let Some(length) = self.scopes.lengths[at].0.filter(|_| is_reached) else { return Ok(false) };
            if self.scopes.objects.iter().any(is_own) || self.affine(length, &Space::set(0)?)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The variable that `statement` declares.
    pub(super) fn declare(&mut self, object: ObjectId, statement: &Stmt, storage: Storage) -> Result<VarId> {
        let Object { name, ty, .. } = self.scopes.object(object).clone();
        let span = statement.span;
        let site = self.scopes.site;
        self.check_type(&ty, span)?;
        let id = self.variable(object, span)?;
        self.variables[id.0].storage = storage;

        let tokens = &site.outline.unit.tokens;
        let escapes = self.effects.escaped.contains(&object);
        let start = tokens[..statement.tokens.0]
            .iter()
            .rposition(|token| token.is_any(&[";", "{", "}"]))
            .unwrap_or(0);
        let is_aligned = tokens[start..=statement.tokens.1]
            .iter()
            .any(|token| token.is_any(&["_Alignas", "aligned", "__aligned__"]));
        if escapes && is_aligned {
            return Err(
                Diagnostic::unsupported(span, "a pointer to a variable with its own alignment").into()
            );
        }
        if escapes && self.scopes.unshared.contains(&object) {
            return Err(Diagnostic::unsupported(span, "passing on a pointer to a compound literal").into());
        }
        if ty.shape().1.record().is_some()
            && !ty.is_pointer()
            && ty.writable().has_part(|qualifiers| qualifiers.constant)
        {
            return Err(Diagnostic::unsupported(span, "declaring a struct with a `const` member").into());
        }
        // Later code gets a copy, which no earlier pointer reaches.
        let is_reachable = escapes && self.scopes.is_top_level(object) && !tokens[site.tokens.end].is("}");
        if is_reachable || storage == Storage::Statement && self.variables[id.0].live_after {
            let message = format!("`{name}` is declared in the region and may be used after it");
            return Err(Diagnostic::new(span, message).with_hint("declare it before `#pragma scop`").into());
        }
        Ok(id)
    }
}
