//! The types that have tags: structs, unions and enumerations.

use std::cell::OnceCell;
use std::rc::Rc;

use lang_c::ast::{EnumType, StructDeclaration, StructKind, StructType};

use super::declare::{Specifiers, opaque};
use super::evaluate;
use super::scope::{Binding, Scopes};
use crate::{Member, Record, Scalar, Storage, Type, TypeKind};

impl Scopes<'_> {
    pub(super) fn record(&mut self, written: &StructType) -> Type {
        let new = Rc::new(Record {
            is_union: written.kind.node == StructKind::Union,
            tag: written.identifier.as_ref().map(|tag| tag.node.name.clone()),
            typedef: OnceCell::new(),
            is_nested: Default::default(),
            members: OnceCell::new(),
        });
        let name = new.name();
        let is_global = self.state.storage == Storage::Global;
        // A later helper can see it, and the new code cannot.
        if is_global && written.declarations.is_some() && self.state.visible.0 > self.site.function {
            let ty = opaque("a struct or union that is defined after the region");
            name.iter().for_each(|name| self.bind(name, Binding::Tag(ty.clone(), true)));
            return ty;
        }
        let record = match name.as_ref().and_then(|name| self.lookup(name)) {
            Some(Binding::Tag(known, _)) if written.declarations.is_none() => return known,
            // A definition completes a declaration in its own scope, and hides any other.
            Some(Binding::Tag(Type { kind: TypeKind::Record(known), .. }, was_global))
                if known.members.get().is_none() && was_global == is_global =>
            {
                known
            }
            _ => new,
        };
        let ty = Type::from(TypeKind::Record(record.clone()));
        if let Some(name) = name {
            self.bind(&name, Binding::Tag(ty.clone(), is_global));
        }
        if let Some(declarations) = &written.declarations {
            let members =
                declarations.iter().flat_map(|declaration| self.members(&declaration.node)).collect();
            record.members.get_or_init(|| members);
        }
        ty
    }

    fn members(&mut self, declaration: &StructDeclaration) -> Vec<Member> {
        let StructDeclaration::Field(field) = declaration else { return Vec::new() };
        let base = self.specified_type(&Specifiers::of_type_name(&field.node.specifiers));
        self.complete(base.shape().1);
        let defines = |specifier: &lang_c::span::Node<lang_c::ast::SpecifierQualifier>| {
            matches!(&specifier.node, lang_c::ast::SpecifierQualifier::TypeSpecifier(ty)
                if matches!(&ty.node, lang_c::ast::TypeSpecifier::Struct(inner) if inner.node.declarations.is_some()))
        };
        if let Some(inner) = base.record().filter(|_| field.node.specifiers.iter().any(defines)) {
            inner.is_nested.set(true);
        }
        if field.node.declarators.is_empty() {
            let is_anonymous = base.alias.is_none() && base.record().is_some_and(|inner| inner.tag.is_none());
            return Vec::from_iter(is_anonymous.then_some(Member { name: None, ty: base, bits: None }));
        }
        let member = |item: &lang_c::span::Node<lang_c::ast::StructDeclarator>| {
            let declared =
                item.node.declarator.as_ref().map(|node| self.derive(base.clone(), &node.node, false));
            let (name, ty) = declared.unwrap_or((None, base.clone()));
            let width =
                item.node.bit_width.as_ref().map(|width| self.expression(width).ok().and_then(evaluate));
            match width.map(|width| u64::try_from(width?).ok()) {
                Some(None) => {
                    Member { name: name.map(str::to_owned), ty: opaque("this bit-field"), bits: None }
                }
                bits => Member { name: name.map(str::to_owned), ty, bits: bits.flatten() },
            }
        };
        field.node.declarators.iter().map(member).collect()
    }

    /// Reads the definition of `ty` if it is a record that was declared before it was defined.
    pub fn complete(&mut self, ty: &Type) {
        if let Some(name) = ty.record().filter(|record| record.members.get().is_none()).and_then(Record::name)
        {
            self.lookup(&name);
        }
    }

    pub(super) fn enumeration(&mut self, definition: &EnumType) -> Type {
        let tag = definition.identifier.as_ref().map(|tag| format!("enum {}", tag.node.name));
        if definition.enumerators.is_empty() {
            return match tag.and_then(|tag| self.lookup(&tag)) {
                Some(Binding::Typedef(ty)) => ty,
                _ => opaque("a variable of this type"),
            };
        }
        let mut next = Some(0);
        let mut values = Vec::new();
        for enumerator in &definition.enumerators {
            let given =
                enumerator.node.expression.as_ref().map(|expr| self.expression(expr).ok().and_then(evaluate));
            let value = given.unwrap_or(next).filter(|value| Scalar::Int.range().contains(value));
            self.bind(
                &enumerator.node.identifier.node.name,
                value.map_or(Binding::Unreadable, Binding::Enumerator),
            );
            next = value.map(|value| value + 1);
            values.push(value);
        }
        let ty: Type = match values.into_iter().min().flatten() {
            Some(0..) => Scalar::UnsignedInt.into(),
            Some(_) => Scalar::Int.into(),
            None => opaque("a variable of this type"),
        };
        let Some(tag) = tag else { return ty };
        let ty = ty.called(&tag);
        self.bind(&tag, Binding::Typedef(ty.clone()));
        ty
    }
}
