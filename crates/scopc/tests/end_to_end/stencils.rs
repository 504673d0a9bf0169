//! Stencils as people write them get tiles in time, and keep their bits.

use libtest_mimic::Trial;

use crate::support::{Folder, kernel, scopc, trial};

const PARAMETERS: &str = "int steps, int n, float a[n][n], float b[n][n]";
const POINTS: &str = "for (int i = 4; i < n - 4; i++) for (int j = 4; j < n - 4; j++)";

/// Each with the statements for a point of `b`, and a tile that it has to get.
const KINDS: [(&str, &str, &str); 3] = [
    (
        "wide",
        "b[i][j] = 0.25f * (a[i - 4][j] + a[i + 4][j] + a[i][j - 4] + a[i][j + 4]);",
        "8t - i + 4 by 168",
    ),
    (
        "loop_over_the_radius",
        "{ float s = 0; for (int r = 1; r <= 4; r++) s += a[i - r][j] + a[i + r][j] + a[i][j - r] + a[i][j + r]; b[i][j] = s / 16; }",
        "8t - i + 4 by 168",
    ),
    (
        "operands_in_scalars",
        "{ float u = a[i][j], v = u * u / 64; b[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1] + v) / (4 + v); }",
        "2t - i + 1 by 96",
    ),
];

fn script(region: &str) -> String {
    let folder = Folder::new();
    let file = kernel(&folder, PARAMETERS, region);
    scopc("verify --strict --cpu avx2", &file).exits(0);
    scopc("dump script --cpu avx2", &file).exits(0).stdout
}

fn steps(before: &str, point: &str) -> String {
    format!("for (int t = 0; t < steps; t++) {{\n{before}\n{POINTS} {point}\n{POINTS} a[i][j] = b[i][j];\n}}")
}

pub fn trials() -> Vec<Trial> {
    let mut all = Vec::from_iter(KINDS.map(|(name, point, tile)| {
        trial(format!("stencils::{name}"), move || {
            let script = script(&steps("", point));
            assert!(
                script.contains("wavefront") && script.contains(tile) && !script.contains("t + r"),
                "{script}"
            );
        })
    }));
    all.push(trial("stencils::a_source_in_the_middle_does_not_mix_rows_and_columns".into(), || {
        let point = "b[i][j] = 0.25f * (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]);";
        let script = script(&steps("if (n > 0) a[n / 2][n / 2] += t;", point));
        assert!(
            script.contains("thread") && !script.contains("i + j") && !script.contains("i - j"),
            "{script}"
        );
    }));
    all.push(trial("stencils::steps_around_threads_are_called_sequential".into(), || {
        let folder = Folder::new();
        let region = "for (int t = 0; t < steps; t++) {\nfor (int i = 1; i < n; i++) b[i] = a[i - 1] * a[i];\n\
            for (int i = 1; i < n; i++) a[i - 1] = b[i];\n}";
        let file = kernel(&folder, "int steps, int n, float a[n], float b[n]", region);
        scopc("explain", file).exits(0).says("loop `t`: sequential").says("loop `i`: parallel");
    }));
    all
}
