//! C's types, on an LP64 target.

use std::ops::RangeInclusive;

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
        }
    }

    pub fn is_integer(self) -> bool {
        self < Float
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
        let (low, high) = (self.min(other).promoted(), self.max(other).promoted());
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
}

/// The length of an array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Extent {
    Constant(u64),
    /// Given by this C expression when the declaration is reached.
    Variable(String),
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TypeKind {
    Void,
    Scalar(Scalar),
    /// The extent is that of a parameter declared as an array. C does not hold callers to it.
    Pointer(Box<Type>, Extent),
    Array(Box<Type>, Extent),
    /// A function with this result.
    Function(Box<Type>),
    /// A type that regions cannot use, described for a message.
    Opaque(&'static str),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: TypeKind,
    pub qualifiers: Qualifiers,
}

impl From<TypeKind> for Type {
    fn from(kind: TypeKind) -> Type {
        Type { kind, qualifiers: Qualifiers::default() }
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

    pub fn is_pointer(&self) -> bool {
        matches!(self.kind, TypeKind::Pointer(..))
    }

    /// The extents of an array, or of the array that a pointer points into, and its element type.
    pub fn shape(&self) -> (Vec<&Extent>, &Type) {
        let (mut extents, mut element) = (Vec::new(), self);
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

    /// The size in bytes, if it is a constant.
    pub fn size(&self) -> Option<u64> {
        match &self.kind {
            TypeKind::Scalar(scalar) => Some(scalar.size()),
            TypeKind::Pointer(..) => Some(8),
            TypeKind::Array(element, Extent::Constant(length)) => element.size()?.checked_mul(*length),
            _ => None,
        }
    }

    /// The C declaration of `declarator` with this type, or the type's name if that is empty.
    pub fn declare(&self, declarator: &str) -> String {
        let Qualifiers { constant, volatile, restrict, atomic } = self.qualifiers;
        let words =
            [(constant, "const "), (volatile, "volatile "), (restrict, "__restrict "), (atomic, "_Atomic ")];
        let qualifiers: String = words.iter().filter(|(set, _)| *set).map(|(_, word)| *word).collect();
        let grouped = || match declarator.starts_with('*') {
            true => format!("({})", declarator.trim_end()),
            false => declarator.to_owned(),
        };
        let base = |name: &str| format!("{qualifiers}{name} {declarator}").trim_end().to_owned();
        match &self.kind {
            TypeKind::Void => base("void"),
            TypeKind::Scalar(scalar) => base(scalar.name()),
            TypeKind::Opaque(description) => base(description),
            TypeKind::Pointer(target, _) => target.declare(&format!("*{qualifiers}{declarator}")),
            TypeKind::Function(result) => result.declare(&format!("{}()", grouped())),
            TypeKind::Array(element, extent) => element.declare(&match extent {
                Extent::Constant(length) => format!("{}[{length}]", grouped()),
                Extent::Variable(length) => format!("{}[{length}]", grouped()),
                Extent::Unknown => format!("{}[]", grouped()),
            }),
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
        ] {
            assert_eq!((a.common(b), b.common(a)), (common, common));
        }
    }
}
