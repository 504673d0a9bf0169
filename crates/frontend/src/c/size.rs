//! `sizeof` and `_Alignof`.

use super::expression::Lowered;
use super::scope::{Binding, Scopes, at_start};
use super::syntax::{Expr, ExprKind, ObjectId};
use crate::{BinaryOp, Diagnostic, Extent, Scalar, Span, Storage, Type, TypeKind};

impl<'a> Scopes<'a> {
    /// `sizeof operand`, where that has the type `ty`.
    pub(super) fn size_of_value(&mut self, operand: &'a Expr<'a>, ty: &Type, span: Span) -> Lowered<'a> {
        if !ty.variable_lengths().is_empty() && !ty.is_pointer() && self.has_effects(operand) {
            return Err(Diagnostic::unsupported(span, "`sizeof` with side effects"));
        }
        let sample = self.sample(operand);
        self.size_of(ty, sample, span)
    }

    /// C text that the new code can use, and that has the type of `expr`.
    pub(super) fn sample(&mut self, expr: &Expr) -> Option<String> {
        match expr.kind {
            ExprKind::Element(id, subscripts) => {
                let name = self.object(id).name.clone();
                let is_seen = self.object(id).storage == Storage::Global || self.visible(&name) == Some(id);
                is_seen.then(|| name + &"[0]".repeat(subscripts.len()))
            }
            ExprKind::Member(base, name) => Some(format!("{}.{name}", self.sample(base)?)),
            ExprKind::Index(base, _) => Some(format!("{}[0]", self.sample(base)?)),
            _ => None,
        }
    }

    /// Only the C compiler knows the size of a record, so that is spelled with its name, or with a `sample` of it.
    pub(super) fn size_of(&mut self, ty: &Type, sample: Option<String>, span: Span) -> Lowered<'a> {
        let refusal = |what| Diagnostic::unsupported(span, what);
        let operand = match &ty.kind {
            _ if let Some(size) = ty.size() => return Ok(self.size(Some(size), format!("{size}UL"), span)),
            _ if self.is_for_pet => None,
            TypeKind::Array(element, extent) if let Some(length) = self.length(extent, span) => {
                let size = self.size_of(element, sample.map(|text| text + "[0]"), span)?;
                return Ok(self.binary(BinaryOp::Mul, self.cast(length, Scalar::UnsignedLong), size, span));
            }
            TypeKind::Array(_, Extent::Variable(..)) => {
                Some(sample.ok_or_else(|| refusal("`sizeof` of an array whose length may have changed"))?)
            }
            TypeKind::Record(record) if self.can_name(record) => record.name(),
            _ => sample,
        };
        Ok(self.size(
            None,
            format!("sizeof({})", operand.ok_or_else(|| refusal("`sizeof` of this type"))?),
            span,
        ))
    }

    pub(super) fn alignment_of(&mut self, ty: &Type, span: Span) -> Lowered<'a> {
        let name = match (&ty.kind, &ty.alias) {
            // A typedef may have an alignment of its own.
            (_, Some(alias)) => {
                let seen = self.lookup_at_start(&alias.name);
                let is_same =
                    |seen: &Type| seen.alias.as_ref().is_some_and(|one| std::rc::Rc::ptr_eq(one, alias));
                matches!(seen, Some(Binding::Typedef(seen)) if is_same(&seen)).then(|| alias.name.clone())
            }
            (TypeKind::Array(element, _), _) => return self.alignment_of(element, span),
            (TypeKind::Record(record), _) => record.name().filter(|_| self.can_name(record)),
            _ if let Some(size) = ty.scalar().map(|scalar| scalar.real().size()).or(ty.size()) => {
                return Ok(self.size(Some(size), format!("{size}UL"), span));
            }
            _ => None,
        };
        let name = name.ok_or_else(|| Diagnostic::unsupported(span, "`_Alignof` of this type"))?;
        Ok(self.size(None, format!("__alignof__({name})"), span))
    }

    fn size(&self, value: Option<u64>, text: String, span: Span) -> &'a Expr<'a> {
        self.node(
            ExprKind::Integer(value.map(i128::from), self.arena.alloc_str(&text)),
            Scalar::UnsignedLong,
            span,
        )
    }

    /// An expression that has the value of `extent` wherever its type is in scope.
    pub(super) fn length(&mut self, extent: &Extent, span: Span) -> Option<&'a Expr<'a>> {
        let number = match extent {
            Extent::Constant(length) => return Some(self.integer(i64::try_from(*length).ok()?, span)),
            Extent::Variable(_, number) => *number,
            Extent::Unknown => return None,
        };
        let length = self.lengths[number].0.filter(|length| !self.has_effects(length))?;
        let is_lasting = |part: &Expr| match part.kind {
            ExprKind::Element(id, []) => {
                self.keeps_value(id, self.length_tokens[number]) && !self.is_hidden(id)
            }
            ExprKind::Element(..) | ExprKind::Member(..) | ExprKind::Index(..) => false,
            _ => true,
        };
        length.walk().into_iter().all(is_lasting).then_some(length)
    }

    /// Whether `id` is from before the region, where another declaration has taken its name.
    fn is_hidden(&mut self, id: ObjectId) -> bool {
        let object = self.object(id).clone();
        let is_in_helper = self.state.visible != at_start(self.site);
        !is_in_helper && object.storage != Storage::Region && self.visible(&object.name) != Some(id)
    }

    /// Whether the variable surely keeps its value from the token `from` to the end of the block around that.
    fn keeps_value(&self, id: ObjectId, from: usize) -> bool {
        let object = self.object(id);
        let outline = self.site.outline;
        let tokens = &self.unit().tokens;
        if object.ty.qualifiers.constant || matches!(object.storage, Storage::Global | Storage::Static) {
            return object.ty.qualifiers.constant;
        }
        let item = &outline.items[outline.items.partition_point(|item| item.tokens.start <= from) - 1];
        let all = item.tokens.start..item.body.as_ref().map_or(item.tokens.end, |body| body.end);
        let mut depth = 0;
        let is_closed = |at: &usize| {
            depth += isize::from(tokens[*at].is("{")) - isize::from(tokens[*at].is("}"));
            depth < 0
        };
        let scope = from..(from..all.end).find(is_closed).unwrap_or(all.end);
        all.filter(|at| tokens[*at].is(&object.name)).all(|at| {
            let before = tokens[..at].iter().rfind(|token| !token.is("("));
            let after = tokens[at + 1..].iter().find(|token| !token.is(")"));
            let is_changed = before.into_iter().chain(after).any(|token| token.is_any(&["++", "--"]))
                || after.is_some_and(|token| {
                    token.text.ends_with(b"=") && !token.is_any(&["==", "!=", "<=", ">="])
                });
            !(before.is_some_and(|token| token.is("&")) || is_changed && scope.contains(&at))
        })
    }
}
