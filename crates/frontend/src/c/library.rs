//! The library functions whose result depends on their arguments alone.
//!
//! Some also set `errno` on a domain or range error. A region does not promise to preserve that.

use crate::Scalar::{self, *};

const ONE_ARGUMENT: &str = "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 exp10 expm1 fabs floor log \
    log10 log1p log2 logb nearbyint rint round sin sinh sqrt tan tanh tgamma trunc";
const TWO_ARGUMENTS: &str = "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder";

const COMPLEX_TO_REAL: &str = "cabs carg cimag creal";
const COMPLEX_TO_COMPLEX: &str =
    "cacos cacosh casin casinh catan catanh ccos ccosh cexp clog conj cproj csin csinh csqrt ctan ctanh";

/// What the macros of `math.h` that classify numbers expand to, and the builtins that count bits.
const TESTS: &str = "isnan isinf isinf_sign isfinite isnormal signbit signbitf signbitl fpclassify isgreater \
    isgreaterequal isless islessequal islessgreater isunordered popcount popcountl popcountll parity parityl parityll \
    clz clzl clzll ctz ctzl ctzll";

/// Whether `name` is a pure builtin that takes its arguments as they are, and gives an `int`.
pub fn is_test(name: &str) -> bool {
    name.strip_prefix("__builtin_").is_some_and(|name| TESTS.split_whitespace().any(|known| known == name))
}

/// The result and parameter types of the pure function `name`.
pub fn signature(name: &str) -> Option<(Scalar, Vec<Scalar>)> {
    let name = name.strip_prefix("__builtin_").unwrap_or(name);
    let integer =
        [("abs", Int), ("labs", Long), ("llabs", LongLong)].into_iter().find(|(known, _)| *known == name);
    integer.map(|(_, ty)| (ty, vec![ty])).or_else(|| {
        [("", Double), ("f", Float), ("l", LongDouble)]
            .into_iter()
            .find_map(|(suffix, ty)| floating(name.strip_suffix(suffix)?, ty))
    })
}

/// Whether `name` is one of the pure functions of `math.h` and `stdlib.h`, which devices have too.
pub fn is_library_function(name: &str) -> bool {
    signature(name).is_some_and(|(_, parameters)| !parameters.iter().any(|ty| ty.is_complex()))
}

/// What a call of a library function becomes on a CPU.
#[derive(Clone, Copy, PartialEq)]
pub enum Lowering {
    /// It clears a bit, or takes two or three integer instructions.
    Sign,
    /// An instruction that takes as long as a division.
    Root,
    /// A comparison and a choice, which a C compiler leaves to the library for the sake of NaNs.
    Extreme,
    /// One or a few instructions, of which a C compiler makes no vectors by default.
    Short,
    /// A call of which glibc has a form for vectors, with other rounding.
    Series,
    Call,
}

impl Lowering {
    /// Whether scopc can run it in vectors. A [`Lowering::Series`] needs a user who `reassociates`.
    pub fn has_vectors(self, reassociates: bool) -> bool {
        matches!(self, Lowering::Sign | Lowering::Root | Lowering::Extreme)
            || reassociates && self == Lowering::Series
    }
}

pub fn lowering(name: &str) -> Lowering {
    const TABLE: [(Lowering, &str); 5] = [
        (Lowering::Sign, "abs labs llabs fabs fabsf fabsl"),
        (Lowering::Root, "sqrt sqrtf sqrtl"),
        (Lowering::Extreme, "fmin fminf fmax fmaxf"),
        (Lowering::Short, "fminl fmaxl floor floorf floorl ceil ceilf ceill"),
        (Lowering::Series, "exp expf log logf sin sinf cos cosf pow powf"),
    ];
    let name = name.strip_prefix("__builtin_").unwrap_or(name);
    TABLE
        .into_iter()
        .find(|(_, names)| names.split(' ').any(|known| known == name))
        .map_or(Lowering::Call, |row| row.0)
}

fn floating(stem: &str, ty: Scalar) -> Option<(Scalar, Vec<Scalar>)> {
    let among = |names: &str| names.split_whitespace().any(|name| name == stem);
    Some(match stem {
        _ if among(ONE_ARGUMENT) => (ty, vec![ty]),
        _ if among(TWO_ARGUMENTS) => (ty, vec![ty, ty]),
        _ if among(COMPLEX_TO_REAL) => (ty, vec![ty.complex()]),
        _ if among(COMPLEX_TO_COMPLEX) => (ty.complex(), vec![ty.complex()]),
        "cpow" => (ty.complex(), vec![ty.complex(); 2]),
        "fma" => (ty, vec![ty, ty, ty]),
        "ldexp" | "scalbn" => (ty, vec![ty, Int]),
        "ilogb" => (Int, vec![ty]),
        "lrint" | "lround" => (Long, vec![ty]),
        "llrint" | "llround" => (LongLong, vec![ty]),
        // Behind `INFINITY` and `HUGE_VAL`.
        "inf" | "huge_val" => (ty, Vec::new()),
        _ => return None,
    })
}
