//! Functions for the instructions that gcc does not find in operators on vectors.

use scopc_codegen::Shared;
use scopc_frontend::Scalar;

use crate::maths::INLINE;

/// The macro `name`, which calls the function for the width of its two vectors of `element`. `body` gets the bytes and the
/// name of their type, and gives the lines that compute the result from `scopc_x` and `scopc_y`.
fn by_width(name: &str, element: &str, body: impl Fn(u32, &str) -> Vec<String>) -> Vec<String> {
    let choose =
        |bytes, other| format!("__builtin_choose_expr(sizeof(x) == {bytes}, {name}_{bytes}, {other})");
    let mut lines = vec![
        format!("#ifndef {name}"),
        format!("#define {name}(x, y) {}(x, y)", choose(64, choose(32, format!("{name}_16")))),
    ];
    for (bytes, has_vectors) in [(16, "1"), (32, "defined __AVX__"), (64, "defined __AVX512F__")] {
        let ty = format!("{name}_whole_{bytes}");
        lines.push(format!("#if {has_vectors}"));
        lines.push(typedef(element, &ty, bytes));
        lines.push(format!("{INLINE} {ty} {name}_{bytes}({ty} scopc_x, {ty} scopc_y) {{"));
        lines.extend(body(bytes, &ty));
        lines.push("}".into());
        if bytes > 16 {
            lines.extend(["#else".into(), format!("#define {name}_{bytes} {name}_16")]);
        }
        lines.push("#endif".into());
    }
    lines.push("#endif".into());
    lines
}

fn typedef(element: &str, name: &str, bytes: u32) -> String {
    format!("typedef {element} {name} __attribute__((__vector_size__({bytes}), __unused__));")
}

/// A vector that stays in a register. Where those are scarce, gcc would load it again for each use, and loads become the limit.
pub static HELD: Shared = Shared {
    stem: "scopc_held",
    lines: |name| {
        vec![
            "#if defined __SSE2__ && !defined __clang__".into(),
            format!(
                "#define {name}(x) __extension__({{ __typeof__(x) {name}_x = x; __asm__(\"\" : \"+v\"({name}_x)); {name}_x; }})"
            ),
            "#else".into(),
            format!("#define {name}(x) (x)"),
            "#endif".into(),
        ]
    },
};

/// Multiplies the 16-bit halves of two vectors of `unsigned`, and adds the products of each lane.
pub static MULTIPLY: Shared =
    Shared { stem: "scopc_pairs", lines: |name| by_width(name, "unsigned", multiply) };

fn multiply(bytes: u32, whole: &str) -> Vec<String> {
    let feature = ["__SSE2__", "__AVX2__", "__AVX512BW__"][bytes as usize / 32];
    let builtin = format!("  return ({whole})__builtin_ia32_pmaddwd{}", 8 * bytes);
    let operands = "(scopc_halves)scopc_x, (scopc_halves)scopc_y";
    let half = |operand, shift| format!("({whole})((scopc_signed)({operand} << {shift}) >> 16)");
    let product = |shift| format!("{} * {}", half("scopc_x", shift), half("scopc_y", shift));
    let types = [("int", "scopc_signed"), ("short", "scopc_halves")];
    let mut lines = Vec::from(types.map(|(element, name)| format!("  {}", typedef(element, name, bytes))));
    if bytes == 64 {
        lines.push(format!("#if defined {feature} && !defined __clang__"));
        lines.push(format!("{builtin}_mask({operands}, (scopc_signed)scopc_x, 0xffff);"));
    }
    lines.extend([
        format!("#{} defined {feature}", if bytes == 64 { "elif" } else { "if" }),
        format!("{builtin}({operands});"),
        "#else".into(),
        format!("  return {} + {};", product(16), product(0)),
        "#endif".into(),
    ]);
    lines
}

macro_rules! extremes {
    ($($ty:ident $name:literal),*) => {
        [$((Scalar::$ty, [
            Shared { stem: concat!("scopc_min_", $name), lines: |name| choice(name, Scalar::$ty, "min") },
            Shared { stem: concat!("scopc_max_", $name), lines: |name| choice(name, Scalar::$ty, "max") },
        ])),*]
    };
}

static EXTREMES: [(Scalar, [Shared; 2]); 4] =
    extremes!(Short "short", Int "int", Float "float", Double "double");

/// `x < y ? x : y` for vectors of `ty`, or the same with `>`, if x86-64 has that as one instruction.
pub fn extreme(ty: Scalar, is_least: bool) -> Option<&'static Shared> {
    EXTREMES.iter().find(|one| one.0 == ty).map(|one| &one.1[usize::from(!is_least)])
}

fn choice(name: &str, ty: Scalar, kind: &str) -> Vec<String> {
    let (instruction, features, rest) = match ty {
        Scalar::Short => (format!("p{kind}sw"), ["SSE2", "AVX2", "AVX512BW"], "0xffffffff"),
        Scalar::Int => (format!("p{kind}sd"), ["SSE4_1", "AVX2", "AVX512F"], "0xffff"),
        // The last argument keeps the current mode of rounding.
        Scalar::Float => (format!("{kind}ps"), ["SSE2", "AVX", "AVX512F"], "(short)-1, 4"),
        _ => (format!("{kind}pd"), ["SSE2", "AVX", "AVX512F"], "(char)-1, 4"),
    };
    by_width(name, ty.name(), |bytes, whole| {
        let call = match bytes {
            16 if !ty.is_integer() => "(scopc_x, scopc_y)".into(),
            64 => format!("512_mask(scopc_x, scopc_y, scopc_x, {rest})"),
            _ => format!("{}(scopc_x, scopc_y)", 8 * bytes),
        };
        let test = format!("scopc_x {} scopc_y", if kind == "min" { '<' } else { '>' });
        let bits = |operand| format!("(__typeof__(scopc_mask)){operand}");
        vec![
            format!("#if defined __{}__ && !defined __clang__", features[bytes as usize / 32]),
            format!("  return __builtin_ia32_{instruction}{call};"),
            "#else".into(),
            format!("  __typeof__({test}) scopc_mask = {test};"),
            format!(
                "  return ({whole})((scopc_mask & {}) | (~scopc_mask & {}));",
                bits("scopc_x"),
                bits("scopc_y")
            ),
            "#endif".into(),
        ]
    })
}
