//! How loops and data reach the device.

use libtest_mimic::Trial;

use super::{VERIFY, compiled, kernel, launches, verified};
use crate::support::{Folder, path, scopc, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_contraction_has_shared_tiles_and_several_outputs,
        neighbouring_threads_touch_neighbouring_elements,
        an_array_that_threads_exchange_is_not_restricted,
        a_block_is_no_wider_than_one_launch,
        only_live_data_crosses,
        a_long_loop_stays_within_the_grid,
        loops_that_lie_far_apart_get_no_threads_between_them,
        sums_are_shared_only_with_permission,
        a_region_without_parallelism_says_so,
        a_subscript_from_data_that_strays_runs_the_original,
        names_that_cuda_has_are_changed,
        a_large_region_keeps_serial_loops_between_its_launches,
        a_factorisation_takes_a_launch_for_each_wavefront_of_tiles,
        a_stencil_runs_several_steps_in_shared_memory,
        a_product_that_overwrites_an_operand_reads_a_copy,
        a_convolution_has_its_window_in_shared_memory,
        long_sums_get_a_block_each,
        a_sum_that_stays_on_the_host_says_why,
    ]
}

const SQUARES: &str = "int n, double a[n][n], double b[n][n], double c[n][n]";

fn code(flags: &str, parameters: &str, region: &str) -> String {
    let folder = Folder::new();
    let file = kernel(&folder, parameters, region);
    verified(flags, &file);
    compiled(flags, &file, &folder).1
}

fn a_contraction_has_shared_tiles_and_several_outputs() {
    let file = path("polybench/gemm.c");
    let flags = "-DEXTRALARGE_DATASET";
    let (ran, code) = compiled(flags, &file, &Folder::new());
    ran.says("kernel0: tile[64,64,16] block[8,16]");
    for (text, count) in [
        ("__shared__", 2),
        ("__syncthreads", 2),
        ("const double *__restrict__", 2),
        ("double c_own[8][4]", 1),
        ("_next[8];", 2),
    ] {
        assert_eq!(code.matches(text).count(), count, "{text} in\n{code}");
    }
    // The same shape, with full and partial tiles.
    verified("-DMEDIUM_DATASET --sizes {kernel[0]->tile[64,64,16];kernel[0]->block[8,16]}", &file);
}

fn neighbouring_threads_touch_neighbouring_elements() {
    let code =
        code("", SQUARES, "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[j][i] = b[j][i];");
    assert!(code.contains("i_thread = threadIdx.x"), "{code}");
}

/// One thread computes an element, and another copies it out of the tile.
fn an_array_that_threads_exchange_is_not_restricted() {
    let region = "for (int i = 0; i < n; i++) for (int j = 1; j < n; j++) a[i][j] = a[i][j - 1] * b[i][j];";
    let code = code("", SQUARES, region);
    assert!(code.contains("a_shared") && code.contains("(double *a, const double *__restrict__ b"), "{code}");
}

/// The rows of all launches together fill the square.
fn a_block_is_no_wider_than_one_launch() {
    let region =
        "for (int t = 2; t < n - 1; t++) for (int i = t; i < t + 2; i++) for (int j = 1; j < n - 1; j++)
        a[i][j] += a[t - 1][n - 1 - j];";
    let code = code("", SQUARES, region);
    assert!(code.contains("block[2,128]"), "{code}");
}

fn only_live_data_crosses() {
    let region = "for (int t = 0; t < 3; t++) { double d[40][40];
        for (int i = 0; i < 40; i++) for (int j = 0; j < 40; j++) d[i][j] = b[i][j] + c[i][j];
        for (int i = 0; i < 40; i++) for (int j = 0; j < 40; j++) { a[i][j] = d[j][i]; c[i][j] += d[i][j]; } }";
    let code = code("", "double a[40][40], double b[40][40], double c[40][40]", region);
    let moved = |call| Vec::from_iter(code.lines().filter_map(|line| Some(&line.split_once(call)?.1[..1])));
    assert_eq!(
        (moved("scopc_upload("), moved("scopc_download(")),
        (vec!["b", "c"], vec!["c", "a"]),
        "{code}"
    );
}

/// Along y a grid has at most 65535 blocks.
fn a_long_loop_stays_within_the_grid() {
    let region = "for (int i = 0; i < 70000; i++) for (int j = 0; j < 2; j++) a[i][j] += i;";
    code("--sizes {kernel[0]->tile[1,2];kernel[0]->block[1,2]}", "int a[70000][2]", region);
}

/// A launch over all values from one range to the other would not end.
fn loops_that_lie_far_apart_get_no_threads_between_them() {
    let folder = Folder::new();
    let program = "int a[100], b[100];
        void f(int n, int m, long far) {
        #pragma scop
          for (int i = 0; i < n; i++) a[i] += 1;
          for (int i = 0; i < m; i++) b[i] += 2;
          for (long i = far; i < far + m; i++) b[i - far] += 3;
        #pragma endscop
        }
        int main(void) { f(100, 90, 1L << 40); f(100, 0, -(1L << 40)); f(-5, 50, 7); }";
    verified("", &folder.write("far.c", program));
}

fn sums_are_shared_only_with_permission() {
    let folder = Folder::new();
    let region = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) total[0] += a[i][j];";
    let file = kernel(&folder, "int n, double a[n][n], double total[1]", region);
    assert_eq!(launches(&scopc(VERIFY, &file).exits(0).says("--reassociate lets threads share").stdout), 0);
    verified("--reassociate", &file).says("within the tolerance");
    assert!(code("", "int n, int a[n][n], int total[1]", region).contains("SCOPC_SUM"));
}

fn a_region_without_parallelism_says_so() {
    let ran =
        scopc(VERIFY, path("examples/prefix.c")).exits(0).says("prefix.c:3:1").says("stays on the host");
    assert_eq!(launches(&ran.stdout), 0);
}

fn a_subscript_from_data_that_strays_runs_the_original() {
    let folder = Folder::new();
    let program = "int from[200], to[50], at[50];
        void f(int in[100], int out[50], int where[50]) {
        #pragma scop
          for (int i = 0; i < 50; i++) out[i] += in[where[i]];
        #pragma endscop
        }
        int main(void) {
          for (int i = 0; i < 200; i++) from[i] = i, at[i % 50] = i % 97;
          f(from, to, at);
          at[7] = 150;
          f(from, to, at);
        }";
    verified("", &folder.write("stray.c", program)).says("the new code ran 1 time, the fallback 1 time");
}

fn names_that_cuda_has_are_changed() {
    let parameters = "int new, float threadIdx[new], float class[new], float kernel0[new], float EOF";
    code(
        "--texture all",
        parameters,
        "for (int this = 0; this < new; this++) threadIdx[this] = class[this] + kernel0[this] * EOF;",
    );
}

/// A region of this many statements is scheduled in parts, inside the source's own loops.
fn a_large_region_keeps_serial_loops_between_its_launches() {
    let serial = "a[0][i] += a[0][i - 1];".repeat(49);
    let region = format!(
        "for (int t = 0; t < 2; t++) {{ for (int i = 1; i < 9; i++) {{ {serial} }} for (int j = 0; j < 40; j++) a[1][j] += a[0][j]; }}"
    );
    code("", "unsigned a[2][40]", &region);
}

fn a_factorisation_takes_a_launch_for_each_wavefront_of_tiles() {
    for name in ["lu", "cholesky", "floyd-warshall", "trisolv"] {
        let file = path(&format!("polybench/{name}.c"));
        let (ran, code) = compiled("-DLARGE_DATASET", &file, &Folder::new());
        assert!(
            ran.stderr.contains("a wavefront of tiles of 32 by 32") && !code.contains("one thread"),
            "{code}"
        );
    }
    // A side has four tiles.
    assert!(launches(&verified("-DSMALL_DATASET", &path("polybench/lu.c")).stdout) <= 3 * 4);
}

fn a_stencil_runs_several_steps_in_shared_memory() {
    let region = "for (int t = 0; t < 24; t++) {
        for (int i = 1; i < 69; i++) for (int j = 1; j < 49; j++) b[i][j] = a[i - 1][j + 1] - a[i + 1][j] + a[i][j - 1];
        for (int i = 1; i < 69; i++) for (int j = 1; j < 49; j++) a[i][j] = b[i][j] - b[i + 1][j - 1] * 0.25f; }";
    let folder = Folder::new();
    let file = kernel(&folder, "float a[70][50], float b[70][50]", region);
    assert!(launches(&verified("", &file).stdout) < 24);
    assert_eq!(compiled("", &file, &folder).1.matches("__shared__").count(), 2);
}

fn a_product_that_overwrites_an_operand_reads_a_copy() {
    let region = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = i + 1; k < n; k++)
        a[i][j] += b[i][k] * a[k][j];";
    let code = code("", SQUARES, region);
    assert!(code.matches("__global__").count() == 2 && !code.contains("wavefront"), "{code}");
    // Here the rows that it reads have their new values.
    let code = self::code("", SQUARES, &region.replace("k = i + 1; k < n", "k = 0; k < i"));
    assert!(code.contains("wavefront"), "{code}");
}

fn a_convolution_has_its_window_in_shared_memory() {
    let region = "for (int f = 0; f < 9; f++) for (int y = 0; y < 11; y++) for (int x = 0; x < 35; x++)
        for (int c = 0; c < 10; c++) for (int p = 0; p < 3; p++) for (int q = 0; q < 5; q++)
          out[f][y][x] += w[f][c][p][q] * in[c][y + p][x + q];";
    let code = code("", "float out[9][11][35], float w[9][10][3][5], float in[10][13][39]", region);
    assert!(
        code.contains("in_shared[") && code.contains("w_shared[") && code.contains("out_own[4]"),
        "{code}"
    );
}

fn long_sums_get_a_block_each() {
    let folder = Folder::new();
    let region = "for (int i = 0; i < 12; i++) for (int j = 0; j < 3000; j++) y[i] += a[i][j] * x[j];";
    let file = kernel(&folder, "double a[12][3000], double x[3000], double y[12]", region);
    verified("--reassociate", &file);
    compiled("--reassociate", &file, &folder).0.says("tile[1,256] block[1,256]");
}

fn a_sum_that_stays_on_the_host_says_why() {
    let folder = Folder::new();
    let region =
        "for (int i = 0; i < 9000; i++) y[i] *= 2;\nfor (int i = 0; i < 9000; i++) total[0] += y[i];";
    verified("", &kernel(&folder, "double y[9000], double total[1]", region))
        .says("kernel.c:4:")
        .says("--reassociate");
}
