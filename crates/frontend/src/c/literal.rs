//! The types and values of constants.

use lang_c::ast::{Constant, FloatFormat, Integer, IntegerBase, IntegerSize};

use crate::Scalar::{self, *};

/// The constant's type and, for an integer that is the same on every target, its value.
pub fn read(constant: &Constant) -> Option<(Scalar, Option<i128>)> {
    match constant {
        Constant::Integer(integer) if !integer.suffix.imaginary => read_integer(integer),
        Constant::Float(float) if !float.suffix.imaginary => match float.suffix.format {
            FloatFormat::Float => Some((Float, None)),
            FloatFormat::Double => Some((Double, None)),
            FloatFormat::LongDouble => Some((LongDouble, None)),
            FloatFormat::TS18661Format(_) => None,
        },
        Constant::Character(text) if text.is_ascii() => {
            Some((Int, character(text.strip_prefix('\'')?.strip_suffix('\'')?)))
        }
        _ => None,
    }
}

/// The value of a floating constant, rounded to a `double` unless it is a `float`.
pub fn float_value(spelling: &str) -> f64 {
    let digits = spelling.trim_end_matches(['f', 'F', 'l', 'L']);
    let value =
        digits.parse().ok().or_else(|| hexf_parse::parse_hexf64(digits, false).ok()).unwrap_or(f64::NAN);
    if spelling.ends_with(['f', 'F']) { (value as f32).into() } else { value }
}

fn read_integer(integer: &Integer) -> Option<(Scalar, Option<i128>)> {
    let radix = match integer.base {
        IntegerBase::Decimal => 10,
        IntegerBase::Octal => 8,
        IntegerBase::Hexadecimal => 16,
        IntegerBase::Binary => 2,
    };
    let value = i128::from_str_radix(&integer.number, radix).ok()?;
    let least = match integer.suffix.size {
        IntegerSize::Int => Int,
        IntegerSize::Long => Long,
        IntegerSize::LongLong => LongLong,
    };
    let allowed = |ty: Scalar| {
        if integer.suffix.unsigned { ty.is_unsigned() } else { radix != 10 || !ty.is_unsigned() }
    };
    [Int, UnsignedInt, Long, UnsignedLong, LongLong, UnsignedLongLong]
        .into_iter()
        .find(|&ty| ty >= least && allowed(ty) && ty.range().contains(&value))
        .map(|ty| (ty, Some(value)))
}

fn character(text: &str) -> Option<i128> {
    let value = match text.as_bytes() {
        [byte] | [b'\\', byte @ (b'\\' | b'\'' | b'"' | b'?')] => *byte,
        [b'\\', b'x', ..] => u8::from_str_radix(&text[2..], 16).ok()?,
        [b'\\', b'0'..=b'7', ..] if text.len() <= 4 => u8::from_str_radix(&text[1..], 8).ok()?,
        // The escapes of the characters 7 to 13.
        [b'\\', letter] => 7 + b"abtnvfr".iter().position(|known| known == letter)? as u8,
        _ => return None,
    };
    value.is_ascii().then_some(value.into())
}
