//! OpenMP's directives that transform loops.

use libtest_mimic::Trial;

use super::sh;
use crate::support::{Folder, Ran, kernel, trials};

pub fn trials() -> Vec<Trial> {
    trials![each_directive_gives_its_loops, an_illegal_directive_leaves_the_region]
}

const NEST: &str = "for (int i = 0; i < n; i++)\nfor (int j = 0; j < 4; j++)\na[i][j] += i * b[j];";

fn with(region: &str, commands: &str) -> Ran {
    let folder = Folder::new();
    kernel(&folder, "int n, double a[n][4], double b[n + 4]", region);
    sh(&folder, commands)
}

fn each_directive_gives_its_loops() {
    let pair = "{\nfor (int i = 0; i < n; i++) b[i] += 1;\nfor (int k = 0; k < n; k++) a[k][0] = b[k];\n}";
    for (region, step) in [
        (format!("#define T 8\n#pragma omp tile sizes(T, 2)\n{NEST}"), "i by 8"),
        (format!("#pragma omp interchange\n{NEST}"), "j, i"),
        (format!("#pragma omp reverse\n#pragma omp interchange permutation(2, 1)\n{NEST}"), "-j, i"),
        (format!("#pragma omp unroll partial(3)\n{NEST}"), "unroll S_0: i by 3"),
        (NEST.replace("for (int j", "#pragma omp unroll full\nfor (int j"), "unroll S_0: j by 4"),
        (format!("#pragma omp parallel for\n#pragma omp tile sizes(5)\n{NEST}"), "i by 5"),
        (format!("#pragma omp fuse\n{pair}"), "fuse S_0 S_1"),
    ] {
        with(&region, "scopc verify --strict kernel.c; scopc dump script kernel.c").exits(0).says(step);
    }
    let tiled = format!("#pragma omp tile sizes(8, 2)\n{NEST}");
    with(&tiled, "scopc verify --strict --target cuda --emulate kernel.c").exits(0);
}

fn an_illegal_directive_leaves_the_region() {
    let region = "#pragma omp reverse\nfor (int i = 1; i < n; i++) b[i] += b[i - 1];";
    with(region, "scopc compile kernel.c | cmp - kernel.c")
        .exits(0)
        .says("this directive")
        .says("depends on it");
    with(region, "scopc compile --strict kernel.c").exits(1);
    with(&format!("#pragma omp tile sizes(n)\n{NEST}"), "scopc compile kernel.c")
        .exits(0)
        .says("cannot read the clauses");
}
