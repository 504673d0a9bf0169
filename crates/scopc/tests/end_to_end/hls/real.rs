//! What code that was written for HLS has in it.

use libtest_mimic::Trial;

use super::{Design, verified};
use crate::support::{Folder, kernel, path, scopc, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        arrays_of_structs,
        structs_as_counters,
        a_flat_array_keeps_its_declared_length,
        a_step_leaves_no_lanes_idle,
        pragmas_are_pins_or_get_a_note,
        a_clamped_window_gives_a_pixel_in_a_cycle,
        a_sweep_in_place_runs_by_wavefronts,
        nests_that_wait_for_each_other_share_operators,
        a_fallback_says_so,
    ]
}

#[track_caller]
fn design(parameters: &str, region: &str) -> Design {
    let folder = Folder::new();
    let file = kernel(&folder, parameters, region);
    verified("", &file).says("the fallback 0 times");
    Design::new("", &file)
}

fn arrays_of_structs() {
    verified("", &path("tests/gpu/structs.c")).says("the fallback 0 times");
}

fn structs_as_counters() {
    let region = "struct { int x, y; } at;
        for (at.x = 0; at.x < 32; at.x++) for (at.y = 0; at.y < 32; at.y++) a[at.x][at.y] += at.y;";
    assert!(design("int a[32][32]", region).report["data_loops"].as_array().unwrap().is_empty());
}

fn a_flat_array_keeps_its_declared_length() {
    let region = "for (int i = 0; i < 8; i++) for (int j = 0; j < 8; j++) sums[i] += table[8 * i + j];
        for (int i = 0; i < 8; i++) sums[i] *= table[8 * i + (which[i] & 7)];";
    design("int which[8], double table[64], double sums[8]", region);
}

fn a_step_leaves_no_lanes_idle() {
    let design = design("int a[640]", "for (int i = 3; i < 640; i += 10) a[i] *= a[i + 1];");
    let lanes =
        |inner: &serde_json::Value| inner["iterations"].as_u64().unwrap() * inner["unroll"].as_u64().unwrap();
    assert!(lanes(&design.of_tasks("nests")[0]["loops"][0]) < 2 * 64, "{}", design.ran.stderr);
}

fn pragmas_are_pins_or_get_a_note() {
    let region = "#pragma HLS array_partition variable=a complete
        for (int i = 0; i < 30; i++) {
        #pragma HLS PIPELINE II=1
        #pragma HLS unroll factor=3
          for (int j = 0; j < 21; j++) a[i][j] += 1;
        }";
    let ran = design("float a[30][21]", region).ran.says("unroll i 3, j 21; II 1").says("kernel.c:3:");
    assert_eq!(ran.stderr.matches("does without this pragma").count(), 1, "{}", ran.stderr);
}

fn a_clamped_window_gives_a_pixel_in_a_cycle() {
    let region = "#define AT(v) ((v) < 0 ? 0 : (v) > 47 ? 47 : (v))
        for (int y = 0; y < 48; y++) for (int x = 0; x < 48; x++) {
          int sum = 0;
          for (int p = 0; p < 3; p++) for (int q = 0; q < 3; q++) sum += w[p][q] * in[AT(y + p - 1)][AT(x + q - 1)];
          out[y][x] = sum >> 4;
        }";
    let design = design("short w[3][3], unsigned char in[48][48], unsigned char out[48][48]", region);
    assert!(design.cycles() < 1.5 * 48.0 * 48.0, "{}", design.ran.stderr);
}

fn a_sweep_in_place_runs_by_wavefronts() {
    let design = Design::new("-DMEDIUM_DATASET", &path("polybench/seidel-2d.c"));
    assert!(design.of_tasks("nests").iter().all(|nest| nest["ii"] == 1), "{}", design.ran.stderr);
    assert!(design.kernel.contains("type=ram_1wnr"));
}

fn nests_that_wait_for_each_other_share_operators() {
    let dsp = |second: &str| {
        let folder = Folder::new();
        let region = format!(
            "for (int i = 0; i < 64; i++) a[i] *= 3;\nfor (int i = 0; i < 64; i++) b[i] *= {second}[63 - i];"
        );
        let flags = "--pin tasks=one --pin S_0.unroll.i=8 --pin S_1.unroll.i=8 --pin S_1.tile=none";
        let design = Design::new(flags, &kernel(&folder, "float a[64], float b[64], float c[64]", &region));
        assert!(!design.ran.stderr.contains("names no"), "{}", design.ran.stderr);
        design.report["estimated_resources"]["dsp"].as_u64().unwrap()
    };
    assert_eq!([dsp("a"), dsp("c")], [24, 48]);
}

fn a_fallback_says_so() {
    let folder = Folder::new();
    let program =
        "int a[50]; void f(int n) {\n#pragma scop\nfor (int i = 0; i < n; i++) a[i]++;\n#pragma endscop\n}
        int main(void) { f(20), f(30), f(40); }";
    let ran = scopc("run --target hls --param n=0..20", folder.write("p.c", program)).exits(0);
    assert_eq!(ran.stderr.matches("so the original loops run").count(), 1, "{}", ran.stderr);
}
