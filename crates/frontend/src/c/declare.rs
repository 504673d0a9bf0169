//! Declarations: specifiers and declarators become types.

use lang_c::ast::{
    ArraySize, Declaration, DeclarationSpecifier, Declarator, DeclaratorKind, DerivedDeclarator, EnumType,
    Extension, InitDeclarator, PointerQualifier, SpecifierQualifier, StorageClassSpecifier,
    StructDeclaration, TypeName, TypeOf, TypeQualifier, TypeSpecifier,
};
use lang_c::span::Node;

use super::evaluate;
use super::scope::{Binding, Scopes};
use super::syntax::ObjectId;
use crate::{Diagnostic, Extent, Scalar, Storage, Type, TypeKind};

/// Called for each object declared, while later declarators are still out of scope.
pub type OnObject<'f, 'a> =
    dyn FnMut(&mut Scopes<'a>, ObjectId, &Node<InitDeclarator>) -> Result<(), Diagnostic> + 'f;

#[derive(Default)]
struct Specifiers<'n> {
    types: Vec<&'n Node<TypeSpecifier>>,
    qualifiers: Vec<&'n TypeQualifier>,
    extensions: Vec<&'n Node<Extension>>,
}

impl<'n> Specifiers<'n> {
    fn of_type_name(specifiers: &'n [Node<SpecifierQualifier>]) -> Self {
        let mut found = Specifiers::default();
        for specifier in specifiers {
            match &specifier.node {
                SpecifierQualifier::TypeSpecifier(ty) => found.types.push(ty),
                SpecifierQualifier::TypeQualifier(qualifier) => found.qualifiers.push(&qualifier.node),
                SpecifierQualifier::Extension(extensions) => found.extensions.extend(extensions),
            }
        }
        found
    }
}

/// Whether an attribute makes a variable something else than its type says.
fn changes_meaning(extension: &Node<Extension>) -> bool {
    match &extension.node {
        Extension::Attribute(attribute) => {
            let name = attribute.name.node.trim_matches('_');
            ["vector_size", "ext_vector_type", "mode", "alias", "weakref", "cleanup", "packed"]
                .contains(&name)
        }
        Extension::AsmLabel(_) => true,
        Extension::AvailabilityAttribute(_) => false,
    }
}

fn opaque(description: &'static str) -> Type {
    TypeKind::Opaque(description).into()
}

fn qualify(ty: &mut Type, qualifier: &TypeQualifier) {
    match (&mut ty.kind, qualifier) {
        (TypeKind::Array(element, _), _) => qualify(element, qualifier),
        (_, TypeQualifier::Const) => ty.qualifiers.constant = true,
        (_, TypeQualifier::Volatile) => ty.qualifiers.volatile = true,
        (_, TypeQualifier::Restrict) => ty.qualifiers.restrict = true,
        (_, TypeQualifier::Atomic) => ty.qualifiers.atomic = true,
        _ => {}
    }
}

/// The type that keywords such as `unsigned long` name.
fn keyword_type(words: &[&Node<TypeSpecifier>]) -> Type {
    use TypeSpecifier as T;
    let count = |word: T| words.iter().filter(|found| found.node == word).count();
    let signed_or_not = |signed, unsigned| if count(T::Unsigned) > 0 { unsigned } else { signed };
    match () {
        _ if count(T::Complex) > 0 => return opaque("a complex number"),
        _ if count(T::Void) > 0 => return TypeKind::Void.into(),
        _ if count(T::Bool) > 0 => Scalar::Bool,
        _ if count(T::Float) > 0 => Scalar::Float,
        _ if count(T::Double) > 0 && count(T::Long) > 0 => Scalar::LongDouble,
        _ if count(T::Double) > 0 => Scalar::Double,
        _ if count(T::Char) > 0 && count(T::Signed) > 0 => Scalar::SignedChar,
        _ if count(T::Char) > 0 => signed_or_not(Scalar::Char, Scalar::UnsignedChar),
        _ if count(T::Short) > 0 => signed_or_not(Scalar::Short, Scalar::UnsignedShort),
        _ if count(T::Long) > 1 => signed_or_not(Scalar::LongLong, Scalar::UnsignedLongLong),
        _ if count(T::Long) > 0 => signed_or_not(Scalar::Long, Scalar::UnsignedLong),
        _ => signed_or_not(Scalar::Int, Scalar::UnsignedInt),
    }
    .into()
}

impl<'a> Scopes<'a> {
    /// Binds the names that `declaration` declares.
    pub(super) fn declare(
        &mut self,
        declaration: &Node<Declaration>,
        on_object: &mut OnObject<'_, 'a>,
    ) -> Result<(), Diagnostic> {
        use StorageClassSpecifier as Class;
        let (mut specifiers, mut classes) = (Specifiers::default(), Vec::new());
        for specifier in &declaration.node.specifiers {
            match &specifier.node {
                DeclarationSpecifier::StorageClass(class) => classes.push(class.node.clone()),
                DeclarationSpecifier::TypeSpecifier(ty) => specifiers.types.push(ty),
                DeclarationSpecifier::TypeQualifier(qualifier) => specifiers.qualifiers.push(&qualifier.node),
                DeclarationSpecifier::Extension(extensions) => specifiers.extensions.extend(extensions),
                DeclarationSpecifier::Function(_) | DeclarationSpecifier::Alignment(_) => {}
            }
        }
        let storage = match self.reading.storage {
            _ if classes.contains(&Class::Extern) => Storage::Global,
            Storage::Local | Storage::Region if classes.contains(&Class::Static) => Storage::Static,
            storage => storage,
        };
        let base = self.specified_type(&specifiers);
        for item in &declaration.node.declarators {
            let declarator = &item.node.declarator.node;
            let (name, mut ty) = self.derive(base.clone(), declarator, storage == Storage::Argument);
            let Some(name) = name else { continue };
            if declarator.extensions.iter().any(changes_meaning) && !matches!(ty.kind, TypeKind::Function(_))
            {
                ty = opaque("a variable with this attribute");
            }
            if classes.contains(&Class::ThreadLocal) {
                ty = opaque("a thread-local variable");
            }
            if classes.contains(&Class::Typedef) {
                self.bind(name, Binding::Typedef(ty));
            } else {
                let object = self.new_object(name, ty, storage);
                on_object(self, object, item)?;
            }
        }
        Ok(())
    }

    pub(super) fn type_name(&mut self, name: &TypeName) -> Type {
        let base = self.specified_type(&Specifiers::of_type_name(&name.specifiers));
        match &name.declarator {
            Some(declarator) => self.derive(base, &declarator.node, false).1,
            None => base,
        }
    }

    fn specified_type(&mut self, specifiers: &Specifiers) -> Type {
        let mut ty = specifiers.types.iter().find_map(|specifier| self.named_type(&specifier.node));
        if specifiers.extensions.iter().any(|extension| changes_meaning(extension)) {
            ty = Some(opaque("a variable with this attribute"));
        }
        let mut ty = ty.unwrap_or_else(|| keyword_type(&specifiers.types));
        for qualifier in &specifiers.qualifiers {
            qualify(&mut ty, qualifier);
        }
        ty
    }

    /// The type that `specifier` names, unless it is a keyword that combines with others.
    fn named_type(&mut self, specifier: &TypeSpecifier) -> Option<Type> {
        Some(match specifier {
            TypeSpecifier::TypedefName(name) => match self.lookup(&name.node.name) {
                Some(Binding::Typedef(ty)) => ty,
                _ => opaque("a variable of this type"),
            },
            TypeSpecifier::Enum(definition) => self.enumeration(&definition.node),
            TypeSpecifier::Struct(record) => {
                // Enumerators declared among the members belong to the scope around them.
                for member in record.node.declarations.iter().flatten() {
                    if let StructDeclaration::Field(field) = &member.node {
                        self.specified_type(&Specifiers::of_type_name(&field.node.specifiers));
                    }
                }
                opaque("a struct or union")
            }
            TypeSpecifier::TypeOf(operand) => match &operand.node {
                TypeOf::Type(name) => self.type_name(&name.node),
                TypeOf::Expression(expr) => {
                    self.type_of(expr).unwrap_or_else(|_| opaque("a variable of this type"))
                }
            },
            TypeSpecifier::Atomic(_) => opaque("an atomic variable"),
            TypeSpecifier::TS18661Float(_) => opaque("an extended floating type"),
            _ => return None,
        })
    }

    fn enumeration(&mut self, definition: &EnumType) -> Type {
        let tag = definition.identifier.as_ref().map(|tag| format!("enum {}", tag.node.name));
        if definition.enumerators.is_empty() {
            return match tag.and_then(|tag| self.lookup(&tag)) {
                Some(Binding::Typedef(ty)) => ty,
                _ => opaque("a variable of this type"),
            };
        }
        let (mut next, mut values) = (Some(0), Vec::new());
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
        if let Some(tag) = tag {
            self.bind(&tag, Binding::Typedef(ty.clone()));
        }
        ty
    }

    /// Applies `declarator` to `ty`. The array type of a parameter becomes a pointer.
    fn derive<'n>(
        &mut self,
        mut ty: Type,
        mut declarator: &'n Declarator,
        parameter: bool,
    ) -> (Option<&'n str>, Type) {
        let mut array_qualifiers: &[Node<TypeQualifier>] = &[];
        let name = loop {
            let is_prefix = |part: &&Node<DerivedDeclarator>| {
                matches!(part.node, DerivedDeclarator::Pointer(_) | DerivedDeclarator::Block(_))
            };
            let parts = &declarator.derived;
            for part in
                parts.iter().filter(is_prefix).chain(parts.iter().rev().filter(|part| !is_prefix(part)))
            {
                ty = match &part.node {
                    DerivedDeclarator::Pointer(qualifiers) => {
                        let mut pointer = TypeKind::Pointer(ty.into(), Extent::Unknown).into();
                        for qualifier in qualifiers {
                            if let PointerQualifier::TypeQualifier(qualifier) = &qualifier.node {
                                qualify(&mut pointer, &qualifier.node);
                            }
                        }
                        pointer
                    }
                    DerivedDeclarator::Array(array) => {
                        array_qualifiers = &array.node.qualifiers;
                        TypeKind::Array(ty.into(), self.extent(&array.node.size)).into()
                    }
                    DerivedDeclarator::Function(_) | DerivedDeclarator::KRFunction(_) => {
                        TypeKind::Function(ty.into()).into()
                    }
                    DerivedDeclarator::Block(_) => opaque("a block"),
                };
            }
            match &declarator.kind.node {
                DeclaratorKind::Abstract => break None,
                DeclaratorKind::Identifier(name) => break Some(name.node.name.as_str()),
                DeclaratorKind::Declarator(inner) => declarator = &inner.node,
            }
        };
        if let (true, TypeKind::Array(element, extent)) = (parameter, &ty.kind) {
            ty = TypeKind::Pointer(element.clone(), extent.clone()).into();
            for qualifier in array_qualifiers {
                qualify(&mut ty, &qualifier.node);
            }
        }
        (name, ty)
    }

    fn extent(&mut self, size: &ArraySize) -> Extent {
        let (ArraySize::VariableExpression(node) | ArraySize::StaticExpression(node)) = size else {
            return Extent::Unknown;
        };
        let length = self.expression(node).ok();
        if let Some(value) = length.and_then(evaluate).and_then(|value| value.try_into().ok()) {
            return Extent::Constant(value);
        }
        let text = self.text(node.span).to_owned();
        self.lengths.extend(length.map(|length| (text.clone(), length)));
        Extent::Variable(text)
    }
}
