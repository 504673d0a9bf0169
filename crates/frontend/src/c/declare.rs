//! Declarations: specifiers and declarators become types.

use lang_c::ast::{
    ArraySize, Declaration, DeclarationSpecifier, Declarator, DeclaratorKind, DerivedDeclarator, Ellipsis,
    Extension, InitDeclarator, ParameterDeclaration, PointerQualifier, SpecifierQualifier,
    StorageClassSpecifier, TypeName, TypeOf, TypeQualifier, TypeSpecifier,
};
use lang_c::span::Node;

use super::evaluate;
use super::scope::{Binding, Scopes};
use super::syntax::ObjectId;
use crate::{Extent, Scalar, Storage, Type, TypeKind};

/// Called for each object declared, while later declarators are still out of scope.
pub type OnObject<'f, 'a> = dyn FnMut(&mut Scopes<'a>, ObjectId, &Node<InitDeclarator>) + 'f;

#[derive(Default)]
pub struct Specifiers<'n> {
    classes: Vec<StorageClassSpecifier>,
    types: Vec<&'n Node<TypeSpecifier>>,
    qualifiers: Vec<&'n TypeQualifier>,
    extensions: Vec<&'n Node<Extension>>,
}

impl<'n> Specifiers<'n> {
    fn of_declaration(specifiers: &'n [Node<DeclarationSpecifier>]) -> Self {
        let mut found = Specifiers::default();
        for specifier in specifiers {
            match &specifier.node {
                DeclarationSpecifier::StorageClass(class) => found.classes.push(class.node.clone()),
                DeclarationSpecifier::TypeSpecifier(ty) => found.types.push(ty),
                DeclarationSpecifier::TypeQualifier(qualifier) => found.qualifiers.push(&qualifier.node),
                DeclarationSpecifier::Extension(extensions) => found.extensions.extend(extensions),
                DeclarationSpecifier::Function(_) | DeclarationSpecifier::Alignment(_) => {}
            }
        }
        found
    }

    pub fn of_type_name(specifiers: &'n [Node<SpecifierQualifier>]) -> Self {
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

pub fn opaque(description: &'static str) -> Type {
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
fn keyword_type(words: &[&Node<TypeSpecifier>], has_complex: bool) -> Type {
    use TypeSpecifier as T;
    let count = |word: T| words.iter().filter(|found| found.node == word).count();
    let signed_or_not = |signed, unsigned| if count(T::Unsigned) > 0 { unsigned } else { signed };
    match () {
        _ if count(T::Complex) > 0 => {
            let others = Vec::from_iter(words.iter().copied().filter(|word| word.node != T::Complex));
            match keyword_type(&others, has_complex).scalar() {
                _ if !has_complex => return opaque("a complex number"),
                _ if others.is_empty() => Scalar::DoubleComplex,
                Some(real) if !real.is_integer() => real.complex(),
                _ => return opaque("a complex integer"),
            }
        }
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
    pub(super) fn declare(&mut self, declaration: &Node<Declaration>, on_object: &mut OnObject<'_, 'a>) {
        use StorageClassSpecifier as Class;
        let specifiers = Specifiers::of_declaration(&declaration.node.specifiers);
        let classes = &specifiers.classes;
        let storage = match self.state.storage {
            _ if classes.contains(&Class::Extern) => Storage::Global,
            Storage::Local | Storage::Region if classes.contains(&Class::Static) => Storage::Static,
            storage => storage,
        };
        let base = self.specified_type(&specifiers);
        for item in &declaration.node.declarators {
            let declarator = &item.node.declarator.node;
            let (name, mut ty) = self.derive(base.clone(), declarator, storage == Storage::Argument);
            let Some(name) = name else { continue };
            if declarator.extensions.iter().any(changes_meaning) && !matches!(ty.kind, TypeKind::Function(..))
            {
                ty = opaque("a variable with this attribute");
            }
            if classes.contains(&Class::ThreadLocal) {
                ty = opaque("a thread-local variable");
            }
            if let Some(initializer) = item.node.initializer.as_ref().filter(|_| !self.is_for_pet) {
                ty = self.completed(name, ty, initializer);
            }
            if classes.contains(&Class::Typedef) {
                if let Some(record) = ty.record().filter(|record| record.tag.is_none()) {
                    record.typedef.get_or_init(|| name.to_owned());
                }
                self.bind(name, Binding::Typedef(ty.called(name)));
            } else {
                let tokens = self.fragment().tokens(item.span);
                let token =
                    tokens.clone().find(|at| self.unit().tokens[*at].is(name)).unwrap_or(tokens.start);
                let object = self.new_object(name, ty, storage, token);
                on_object(self, object, item);
            }
        }
    }

    pub(super) fn type_name(&mut self, name: &TypeName) -> Type {
        let base = self.specified_type(&Specifiers::of_type_name(&name.specifiers));
        match &name.declarator {
            Some(declarator) => self.derive(base, &declarator.node, false).1,
            None => base,
        }
    }

    pub(super) fn specified_type(&mut self, specifiers: &Specifiers) -> Type {
        let mut ty = specifiers.types.iter().find_map(|specifier| self.named_type(&specifier.node));
        if specifiers.extensions.iter().any(|extension| changes_meaning(extension)) {
            ty = Some(opaque("a variable with this attribute"));
        }
        let mut ty = ty.unwrap_or_else(|| keyword_type(&specifiers.types, !self.is_for_pet));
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
            TypeSpecifier::Struct(record) => self.record(&record.node),
            TypeSpecifier::TypeOf(operand) => match &operand.node {
                TypeOf::Type(name) => self.type_name(&name.node),
                TypeOf::Expression(expr) => {
                    self.unevaluated(expr).map_or_else(|_| opaque("a variable of this type"), |(_, ty)| ty)
                }
            },
            TypeSpecifier::Atomic(_) => opaque("an atomic variable"),
            TypeSpecifier::TS18661Float(_) => opaque("an extended floating type"),
            _ => return None,
        })
    }

    fn parameter_type(&mut self, parameter: &ParameterDeclaration) -> Type {
        let base = self.specified_type(&Specifiers::of_declaration(&parameter.specifiers));
        parameter
            .declarator
            .as_ref()
            .map_or(base.clone(), |declarator| self.derive(base, &declarator.node, true).1)
    }

    /// Applies `declarator` to `ty`. The array type of a parameter becomes a pointer.
    pub(super) fn derive<'n>(
        &mut self,
        mut ty: Type,
        mut declarator: &'n Declarator,
        parameter: bool,
    ) -> (Option<&'n str>, Type) {
        let mut outermost_array = None;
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
                        if let (TypeKind::Function(_, parameters), true) = (&mut ty.kind, self.is_for_pet) {
                            parameters.clear();
                        }
                        let mut pointer = TypeKind::Pointer(ty.into(), Extent::Unknown).into();
                        for qualifier in qualifiers {
                            if let PointerQualifier::TypeQualifier(qualifier) = &qualifier.node {
                                qualify(&mut pointer, &qualifier.node);
                            }
                        }
                        pointer
                    }
                    DerivedDeclarator::Array(array) => {
                        outermost_array = Some(&array.node);
                        TypeKind::Array(ty.into(), self.extent(&array.node.size)).into()
                    }
                    DerivedDeclarator::Function(function) => {
                        let listed = function.node.parameters.iter();
                        let mut parameters: Vec<_> = self.in_block(|scopes| {
                            listed.map(|node| scopes.parameter_type(&node.node)).collect()
                        });
                        parameters.extend((function.node.ellipsis == Ellipsis::Some).then(|| opaque("...")));
                        TypeKind::Function(ty.into(), parameters).into()
                    }
                    DerivedDeclarator::KRFunction(_) => TypeKind::Function(ty.into(), Vec::new()).into(),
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
            if let Some(array) = outermost_array {
                array.qualifiers.iter().for_each(|qualifier| qualify(&mut ty, &qualifier.node));
                ty.qualifiers.at_least = matches!(array.size, ArraySize::StaticExpression(_));
            }
        }
        (name, ty)
    }

    fn extent(&mut self, size: &ArraySize) -> Extent {
        let (ArraySize::VariableExpression(node) | ArraySize::StaticExpression(node)) = size else {
            return Extent::Unknown;
        };
        let known = self.literals.len();
        let length = self.expression(node).ok();
        // No statement could give a literal its value first.
        let length = length.filter(|_| self.literals.len() == known);
        self.literals.truncate(known);
        if let Some(value) = length.and_then(evaluate).and_then(|value| value.try_into().ok()) {
            return Extent::Constant(value);
        }
        self.lengths.push((length, self.span(node.span)));
        self.length_tokens.resize(self.lengths.len(), self.fragment().tokens(node.span).start);
        Extent::Variable(self.text(node.span).to_owned(), self.lengths.len() - 1)
    }
}
