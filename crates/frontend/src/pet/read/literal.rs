//! The spelling of a floating constant that a macro gave. pet has clang print its value, with all digits that its type needs.

use crate::Scalar;

/// The most zeros that are written out between the digits and the point.
const PADDING: i32 = 3;

pub fn expanded(spelling: &str, ty: Option<Scalar>) -> String {
    let (precision, suffix) = match ty {
        Some(Scalar::Float) => (9, "F"),
        Some(Scalar::LongDouble) => (21, "L"),
        _ => (17, ""),
    };
    let text = format!("{:.*e}", precision as usize - 1, crate::c::float_value(spelling));
    let Some((digits, Ok(exponent))) =
        text.split_once('e').map(|parts| (parts.0.replace('.', ""), parts.1.parse::<i32>()))
    else {
        return spelling.into();
    };
    let digits = digits.trim_end_matches('0');
    let whole = exponent + 1;
    let zeros = |count: i32| "0".repeat(count as usize);
    let number = match whole - digits.len() as i32 {
        padding if padding > PADDING || whole > precision || exponent < -PADDING => {
            format!("{}.{:0<1}E{exponent:+}", &digits[..1], &digits[1..])
        }
        padding @ 0.. => format!("{digits}{}.", zeros(padding)),
        _ if whole > 0 => format!("{}.{}", &digits[..whole as usize], &digits[whole as usize..]),
        _ => format!("0.{}{digits}", zeros(-whole)),
    };
    number + suffix
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constants_are_spelled_as_pet_spells_them() {
        let doubles = "0.2=0.20000000000000001 0.0=0. .5=0.5 1000.0=1000. 1e4=1.0E+4 123456.0=123456. 0.00123=0.00123 \
            0.0001=1.0E-4 1e-5=1.0000000000000001E-5 0x1p3=8. 12.5=12.5";
        for (written, printed) in doubles.split_whitespace().filter_map(|pair| pair.split_once('=')) {
            assert_eq!(expanded(written, Some(Scalar::Double)), printed);
        }
        assert_eq!(expanded("0.1f", Some(Scalar::Float)), "0.100000001F");
        assert_eq!(expanded("1.5L", Some(Scalar::LongDouble)), "1.5L");
    }
}
