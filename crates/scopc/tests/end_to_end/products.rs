//! Seeded products of many operators, types and shapes print what the original prints. `SCOPC_SEEDS` tries others.

use std::process::Command;

use fastrand::Rng;
use libtest_mimic::Trial;

use crate::support::{Folder, command, path, reference, run, seeds, trial};

/// `C` is the element, `A` and `B` the operands, and `s` a scalar.
const UPDATES: [&str; 14] = [
    "C += A * B;",
    "C -= s * A * B;",
    "C = C + (A - B) * (A - B);",
    "{ T e = A - B; C += e * e; }",
    "C = C < A + B ? C : A + B;",
    "if (A + B > C) C = A + B;",
    "{ T t = A < B ? A : B; if (t >= C) C = t; else C -= 1; }",
    "C += A == B;",
    "if (C < 50 && !(A > 40 || B < 3) + 0 * A * B) C++;",
    "C += ABS(A - B) + k;",
    "C = B - C + (A > 20 ? s : -s) * j;",
    "C += (float)(A + B) * 0.5;",
    "C = fmax(fmin(C, 80), fmin(B, A > 9 ? A + 0.5 : 0.0 / 0.0) + 0 * A);",
    "C = -(C + A * i) + (A && B);",
];

/// That of the elements and of the operands, and the function for a magnitude.
const TYPES: [(&str, &str, &str); 8] = [
    ("double", "double", "fabs"),
    ("float", "float", "fabsf"),
    ("double", "float", "fabsf"),
    ("int", "int", "abs"),
    ("int", "signed char", "abs"),
    ("long", "int", "labs"),
    ("unsigned short", "short", "abs"),
    ("float", "int", "abs"),
];

const CUTS: [&str; 10] = [
    "j <= i",
    "j > i",
    "k < i",
    "k > i",
    "k < j",
    "k >= j",
    "i + j < n",
    "2 * k <= i + j",
    "j - i < 9",
    "i + k > 6",
];

const MODES: [&str; 5] =
    ["--cpu avx512", "--cpu avx2 --tile-size 13", "--cpu sse2", "--cpu avx512 --tile-size 32", "--cpu neon"];

const BUILDS: [&str; 2] = ["-O3 -march=native", "-O1 -fsanitize=address,undefined -fno-sanitize-recover=all"];

fn pick<'a, T>(rng: &mut Rng, all: &'a [T]) -> &'a T {
    &all[rng.usize(..all.len())]
}

fn program(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let update = UPDATES[seed as usize % UPDATES.len()];
    let (element, operand, magnitude) = *pick(rng, &TYPES);
    let [n, m, p] = if rng.bool() { ["n", "m", "p"] } else { ["61", "53", "47"] };
    let depth = if rng.u8(..4) == 0 {
        format!("int k = {p} - 1; k >= 0; k--")
    } else {
        format!("int k = 0; k < {p}; k++")
    };
    let mut loops = vec![
        format!("int i = {}; i < {n}; i++", rng.u8(..3)),
        format!("int j = {}; j < {m}; j++", rng.u8(..3)),
        depth,
    ];
    let mut a = *pick(rng, &["a[i][k]", "a[k][i]", "a[i][k + 2]"]);
    let mut b = *pick(rng, &["b[k][j]", "b[j][k]", "b[k][63 - j]"]);
    let mut c = "c[i][j]";
    let mut cuts = Vec::from_iter((0..rng.u8(..3)).map(|_| *pick(rng, &CUTS)));
    // Elements that feed others could grow until they overflow, or become NaN with any sign.
    let is_bounded = update.contains("? C") || update.contains("T t") || update.contains("==");
    match rng.u8(..6) {
        0 => {
            loops.push("int u = 0; u < 3; u++".into());
            (a, b) = ("a[i][k + u]", "b[k][j + u]");
            cuts.extend(rng.bool().then_some("j + u > 3"));
        }
        1 => {
            loops.push("int u = 0; u < 2; u++".into());
            (a, c) = ("a[i + u][k]", "d[u][i][j]");
        }
        2 | 3 if is_bounded => {
            (a, b) = *pick(rng, &[("c[i][k]", b), (a, "c[k][j]"), ("c[i][k]", "c[k][j]"), ("c[k][i]", b)])
        }
        _ => {}
    }
    rng.shuffle(&mut loops);
    match rng.u8(..6) {
        0 if c == "c[i][j]" => c = *pick(rng, &["c[i][63 - j]", "c[63 - i][j]"]),
        1 if b == "b[k][j]" => b = "(b[k][j] - a[j][i])",
        _ => {}
    }
    let nest: String = loops.iter().map(|header| format!("  for ({header})\n")).collect();
    let test = cuts.iter().map(|cut| format!("if ({cut}) ")).collect::<String>();
    let update = update.replace("ABS", magnitude).replace('A', a).replace('B', b).replace('C', c);
    format!(
        "#include <math.h>\n#include <stdlib.h>\n#include \"{}\"\ntypedef {element} T;\n\
         static {operand} a[64][64], b[64][64];\nstatic T c[64][64], d[2][64][64];\n\
         static void kernel(int n, int m, int p, T s) {{\n#pragma scop\n{nest}    {test}{{ {update} }}\n#pragma endscop\n}}\n\
         int main(void) {{\n  static const int sizes[][3] = {{{{61, 53, 47}}, {{48, 48, 60}}, {{9, 33, 5}}, {{40, 3, 2}}, {{0, 9, 9}}}};\n\
           for (int at = 0; at < 5; at++) {{\n    FILL({operand}, a, 0.7);\n    FILL({operand}, b, 0.6);\n    FILL(T, c, 1.1);\n\
             kernel(sizes[at][0], sizes[at][1], sizes[at][2], 3);\n    SHOW(c);\n    SHOW(d);\n  }}\n}}\n",
        path("tests/check.h").display()
    )
}

/// Whether the new code has vectors.
fn check(seed: u64) -> bool {
    let folder = Folder::new();
    let text = program(seed);
    let mode = MODES[seed as usize % MODES.len()];
    let file = folder.write("product.c", &text);
    let new = run(&mut command(&format!("compile --strict {mode}"), &file)).exits(0).stdout;
    let mut build = Command::new("cc");
    build.args(BUILDS[seed as usize / 3 % 2].split(' ')).args(["-fopenmp", "-ffp-contract=off"]);
    run(build.arg(folder.write("new.c", &new)).arg("-o").arg(folder.path("new")).arg("-lm")).exits(0);
    let ran = run(Command::new("timeout").arg("20").arg(folder.path("new")).env("OMP_NUM_THREADS", "3"));
    assert!(ran.status == Some(0) && ran.stdout == reference("", &file), "{mode}\n{text}{}", ran.stderr);
    new.contains("__vector_size__")
}

pub fn trials() -> Vec<Trial> {
    let all = Vec::from_iter(seeds([14, 560]));
    let each = all.chunks(UPDATES.len()).map(<[_]>::to_vec).map(|group| {
        trial(format!("products::from_{}", group[0]), move || {
            let plain = Vec::from_iter(group.iter().filter(|seed| !check(**seed)));
            assert!(2 * plain.len() <= UPDATES.len(), "these have no vectors: {plain:?}");
        })
    });
    each.collect()
}
