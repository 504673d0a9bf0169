//! The types and values of constants.

use lang_c::ast::{Constant, FloatFormat, Integer, IntegerBase, IntegerSize};

use crate::Scalar::{self, *};

/// The constant's type and, for an integer that is the same on every target, its value.
pub fn read(constant: &Constant) -> Option<(Scalar, Option<i128>)> {
    match constant {
        Constant::Integer(integer) if !integer.suffix.imaginary => read_integer(integer),
        Constant::Float(float) => {
            let ty = match float.suffix.format {
                FloatFormat::Float => Float,
                FloatFormat::Double => Double,
                FloatFormat::LongDouble => LongDouble,
                FloatFormat::TS18661Format(_) => return None,
            };
            Some((if float.suffix.imaginary { ty.complex() } else { ty }, None))
        }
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
    match unescaped(text.as_bytes())? {
        (value, []) if value.is_ascii() => Some(value.into()),
        _ => None,
    }
}

/// The first byte that `text` stands for, and the text after it.
fn unescaped(text: &[u8]) -> Option<(u8, &[u8])> {
    let number = |digits: &'_ [u8], radix: u32, most: usize| {
        let count = digits.iter().take(most).take_while(|digit| char::from(**digit).is_digit(radix)).count();
        Some((
            u8::from_str_radix(str::from_utf8(&digits[..count]).ok()?, radix).ok()?,
            text.len() - digits.len() + count,
        ))
    };
    let (value, length) = match text {
        [b'\\', byte @ (b'\\' | b'\'' | b'"' | b'?'), ..] => (*byte, 2),
        [b'\\', b'x', digits @ ..] => number(digits, 16, usize::MAX)?,
        [b'\\', b'0'..=b'7', ..] => number(&text[1..], 8, 3)?,
        // The escapes of the characters 7 to 13.
        [b'\\', letter, ..] => (7 + b"abtnvfr".iter().position(|known| known == letter)? as u8, 2),
        _ => (*text.first()?, 1),
    };
    Some((value, &text[length..]))
}

/// The bytes of the adjacent strings in `spelling`, without the final zero.
pub fn bytes(spelling: &str) -> Option<Vec<u8>> {
    let mut all = Vec::new();
    let mut rest = spelling.as_bytes();
    while !rest.is_empty() {
        rest = rest.strip_prefix(b"\"")?;
        while !rest.starts_with(b"\"") {
            let (byte, after) = unescaped(rest)?;
            all.push(byte);
            rest = after;
        }
        rest = rest[1..].trim_ascii_start();
    }
    Some(all)
}
