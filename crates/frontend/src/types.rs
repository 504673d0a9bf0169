//! C's types, on an LP64 target.

use std::ops::RangeInclusive;
use std::rc::Rc;

use crate::Record;

/// An arithmetic type. Integer types come first, in order of rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Scalar {
    Bool,
    Char,
    SignedChar,
    UnsignedChar,
    Short,
    UnsignedShort,
    Int,
    UnsignedInt,
    Long,
    UnsignedLong,
    LongLong,
    UnsignedLongLong,
    Float,
    Double,
    LongDouble,
    FloatComplex,
    DoubleComplex,
    LongDoubleComplex,
}

use Scalar::*;

impl Scalar {
    /// The C spelling.
    pub fn name(self) -> &'static str {
        match self {
            Bool => "_Bool",
            Char => "char",
            SignedChar => "signed char",
            UnsignedChar => "unsigned char",
            Short => "short",
            UnsignedShort => "unsigned short",
            Int => "int",
            UnsignedInt => "unsigned int",
            Long => "long",
            UnsignedLong => "unsigned long",
            LongLong => "long long",
            UnsignedLongLong => "unsigned long long",
            Float => "float",
            Double => "double",
            LongDouble => "long double",
            FloatComplex => "float _Complex",
            DoubleComplex => "double _Complex",
            LongDoubleComplex => "long double _Complex",
        }
    }

    /// The size in bytes.
    pub fn size(self) -> u64 {
        match self {
            Bool | Char | SignedChar | UnsignedChar => 1,
            Short | UnsignedShort => 2,
            Int | UnsignedInt | Float => 4,
            Long | UnsignedLong | LongLong | UnsignedLongLong | Double => 8,
            LongDouble => 16,
            FloatComplex | DoubleComplex | LongDoubleComplex => 2 * self.real().size(),
        }
    }

    pub fn is_integer(self) -> bool {
        self < Float
    }

    pub fn is_complex(self) -> bool {
        self >= FloatComplex
    }

    /// The type of the real part.
    pub fn real(self) -> Scalar {
        match self {
            FloatComplex => Float,
            DoubleComplex => Double,
            LongDoubleComplex => LongDouble,
            real => real,
        }
    }

    /// The complex type with parts of this floating type.
    pub(crate) fn complex(self) -> Scalar {
        match self.real() {
            Float => FloatComplex,
            LongDouble => LongDoubleComplex,
            _ => DoubleComplex,
        }
    }

    pub fn is_unsigned(self) -> bool {
        matches!(self, Bool | UnsignedChar | UnsignedShort | UnsignedInt | UnsignedLong | UnsignedLongLong)
    }

    /// The values that this integer type holds on every target: `char` may be signed or not.
    pub fn range(self) -> RangeInclusive<i128> {
        let bits = 8 * self.size().min(8);
        match self {
            Bool => 0..=1,
            Char => 0..=127,
            _ if self.is_unsigned() => 0..=(1 << bits) - 1,
            _ => -(1 << (bits - 1))..=(1 << (bits - 1)) - 1,
        }
    }

    /// The values that this integer type holds on some target.
    pub fn widest_range(self) -> RangeInclusive<i128> {
        if self == Char { -128..=255 } else { self.range() }
    }

    /// The type after the integer promotions.
    pub fn promoted(self) -> Scalar {
        self.max(Int)
    }

    /// The type that the usual arithmetic conversions give two operands.
    pub fn common(self, other: Scalar) -> Scalar {
        if self.is_complex() || other.is_complex() {
            return self.real().common(other.real()).complex();
        }
        let low = self.min(other).promoted();
        let high = self.max(other).promoted();
        if (low, high) == (UnsignedLong, LongLong) { UnsignedLongLong } else { high }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Qualifiers {
    pub constant: bool,
    pub volatile: bool,
    pub restrict: bool,
    pub atomic: bool,
    /// A parameter's `[static N]`: callers pass at least that many elements.
    pub at_least: bool,
}

/// The length of an array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Extent {
    Constant(u64),
    /// Given by this C expression when the declaration is reached. The number tells apart those with
    /// the same text.
    Variable(String, usize),
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TypeKind {
    Void,
    Scalar(Scalar),
    /// The extent is that of a parameter declared as an array. C does not hold callers to it.
    Pointer(Box<Type>, Extent),
    Array(Box<Type>, Extent),
    Record(Rc<Record>),
    /// A function with this result, and the parameters that its prototype lists. An ellipsis is an opaque one.
    Function(Box<Type>, Vec<Type>),
    /// A type that regions cannot use, described for a message.
    Opaque(&'static str),
}

/// A typedef name or an enumeration's tag, and the type that it stands for.
#[derive(Debug)]
#[non_exhaustive]
pub struct Alias {
    pub name: String,
    pub meaning: Type,
}

#[derive(Clone, Debug)]
pub struct Type {
    pub kind: TypeKind,
    pub qualifiers: Qualifiers,
    /// The name by which it was written. It does not count in comparisons.
    pub alias: Option<Rc<Alias>>,
}

impl PartialEq for Type {
    fn eq(&self, other: &Type) -> bool {
        self.kind == other.kind && self.qualifiers == other.qualifiers
    }
}

impl Eq for Type {}

impl From<TypeKind> for Type {
    fn from(kind: TypeKind) -> Type {
        Type { kind, qualifiers: Qualifiers::default(), alias: None }
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Type {
        TypeKind::Scalar(scalar).into()
    }
}

impl Type {
    pub fn scalar(&self) -> Option<Scalar> {
        match self.kind {
            TypeKind::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    pub fn record(&self) -> Option<&Record> {
        match &self.kind {
            TypeKind::Record(record) => Some(record),
            _ => None,
        }
    }

    /// This type under another name.
    pub(crate) fn called(&self, name: &str) -> Type {
        Type { alias: Some(Alias { name: name.to_owned(), meaning: self.clone() }.into()), ..self.clone() }
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self.kind, TypeKind::Pointer(..))
    }

    /// The extents of an array, or of the array that a pointer points into, and its element type.
    pub fn shape(&self) -> (Vec<&Extent>, &Type) {
        let mut extents = Vec::new();
        let mut element = self;
        if let TypeKind::Pointer(target, extent) = &self.kind {
            extents.push(extent);
            element = target;
        }
        while let TypeKind::Array(inner, extent) = &element.kind {
            extents.push(extent);
            element = inner;
        }
        (extents, element)
    }

    /// The size in bytes, if it is a constant and the type holds no record.
    pub fn size(&self) -> Option<u64> {
        match &self.kind {
            TypeKind::Scalar(scalar) => Some(scalar.size()),
            TypeKind::Pointer(..) => Some(8),
            TypeKind::Array(element, Extent::Constant(length)) => element.size()?.checked_mul(*length),
            _ => None,
        }
    }

    /// The C declaration of `declarator` with this type, or the type's name if that is empty. The
    /// only names of the user's in it are those of records.
    pub fn declare(&self, declarator: &str) -> String {
        self.declare_with(declarator, &|_| None)
    }

    /// As [`Type::declare`], but a type that has an alias goes by it.
    pub fn spell(&self, declarator: &str) -> String {
        self.declare_with(declarator, &|ty| ty.alias.as_ref().map(|alias| alias.name.clone()))
    }

    /// `name` gives the text of any part of the type that is not to be spelled out.
    pub fn declare_with(&self, declarator: &str, name: &dyn Fn(&Type) -> Option<String>) -> String {
        let Qualifiers { constant, volatile, restrict, atomic, .. } = self.qualifiers;
        let words =
            [(constant, "const "), (volatile, "volatile "), (restrict, "__restrict "), (atomic, "_Atomic ")];
        let qualifiers: String = words.iter().filter(|(set, _)| *set).map(|(_, word)| *word).collect();
        let grouped = || match declarator.starts_with('*') {
            true => format!("({})", declarator.trim_end()),
            false => declarator.to_owned(),
        };
        let base = |name: &str| format!("{qualifiers}{name} {declarator}").trim_end().to_owned();
        let (inner, declarator) = match &self.kind {
            _ if let Some(name) = name(self) => return base(&name),
            TypeKind::Void => return base("void"),
            TypeKind::Scalar(scalar) => return base(scalar.name()),
            TypeKind::Opaque(description) => return base(description),
            TypeKind::Record(record) => {
                return base(&record.name().unwrap_or_else(|| format!("{} (anonymous)", record.keyword())));
            }
            TypeKind::Pointer(target, _) => (target, format!("*{qualifiers}{declarator}")),
            TypeKind::Function(result, parameters) => {
                let listed = parameters.iter().filter(|_| declarator.starts_with('*'));
                let list = Vec::from_iter(listed.map(|ty| ty.declare_with("", name))).join(", ");
                (result, format!("{}({list})", grouped()))
            }
            TypeKind::Array(element, Extent::Constant(length)) => {
                (element, format!("{}[{length}]", grouped()))
            }
            TypeKind::Array(element, Extent::Variable(length, _)) => {
                (element, format!("{}[{length}]", grouped()))
            }
            TypeKind::Array(element, Extent::Unknown) => (element, format!("{}[]", grouped())),
        };
        inner.declare_with(&declarator, name)
    }

    /// This type, for a variable that gets its value by assignment.
    pub fn writable(&self) -> Type {
        match &self.kind {
            TypeKind::Array(element, extent) => {
                TypeKind::Array(element.writable().into(), extent.clone()).into()
            }
            _ => Type {
                qualifiers: Qualifiers { constant: false, restrict: false, ..self.qualifiers },
                ..self.clone()
            },
        }
    }

    /// The arrays and pointers that this type is made of, outermost first, and what remains.
    pub fn layers(&self) -> (Vec<&Type>, &Type) {
        let mut layers = Vec::new();
        let mut ty = self;
        while let TypeKind::Array(inner, _) | TypeKind::Pointer(inner, _) = &ty.kind {
            layers.push(ty);
            ty = inner;
        }
        (layers, ty)
    }

    /// The text and the number of each [`Extent::Variable`] of its layers, outermost first.
    pub(crate) fn variable_lengths(&self) -> Vec<(&str, usize)> {
        let lengths = self.layers().0.into_iter().filter_map(|layer| match &layer.kind {
            TypeKind::Array(_, Extent::Variable(text, at))
            | TypeKind::Pointer(_, Extent::Variable(text, at)) => Some((&text[..], *at)),
            _ => None,
        });
        lengths.collect()
    }

    /// This type with the next of `texts` for each of its variable lengths.
    pub fn with_lengths(&self, texts: &mut impl Iterator<Item = String>) -> Type {
        let mut ty = self.clone();
        if let TypeKind::Array(inner, extent) | TypeKind::Pointer(inner, extent) = &mut ty.kind {
            if let Extent::Variable(text, _) = extent {
                *text = texts.next().unwrap_or_default();
            }
            **inner = inner.with_lengths(texts);
        }
        ty
    }

    /// Whether `test` holds for the qualifiers of its elements, or of any member of those.
    pub(crate) fn has_part(&self, test: fn(Qualifiers) -> bool) -> bool {
        match &self.kind {
            TypeKind::Array(element, _) => element.has_part(test),
            TypeKind::Record(record) => {
                test(self.qualifiers)
                    || record.members.get().into_iter().flatten().any(|member| member.ty.has_part(test))
            }
            _ => test(self.qualifiers),
        }
    }

    /// This type without the qualifiers of its elements.
    pub fn unqualified(&self) -> Type {
        match &self.kind {
            TypeKind::Array(element, extent) => {
                TypeKind::Array(element.unqualified().into(), extent.clone()).into()
            }
            kind => kind.clone().into(),
        }
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.declare(""))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_arithmetic_conversions() {
        for (a, b, common) in [
            (UnsignedChar, UnsignedShort, Int),
            (Int, UnsignedInt, UnsignedInt),
            (UnsignedInt, Long, Long),
            (LongLong, UnsignedLong, UnsignedLongLong),
            (UnsignedLongLong, Float, Float),
            (Double, Float, Double),
            (FloatComplex, Double, DoubleComplex),
        ] {
            assert_eq!((a.common(b), b.common(a)), (common, common));
        }
    }
}
