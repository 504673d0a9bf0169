//! The designs that some structures should get.

use libtest_mimic::Trial;

use super::{Design, MEDIUM, verified};
use crate::support::{Folder, kernel, path, trial, trials};

pub fn trials() -> Vec<Trial> {
    let mut all = trials![
        products_stream_between_tasks,
        a_stencil_has_line_buffers,
        a_stencil_that_does_not_fit_passes_through_cyclic_buffers,
        a_product_that_does_not_fit_is_tiled_and_double_buffered,
        an_overwritten_array_is_not_loaded,
        two_readers_get_a_copy_each_from_one_load,
        another_order_takes_a_ping_pong_buffer,
        sums_are_interleaved_unless_they_may_be_regrouped,
        a_dependence_is_denied_only_where_there_is_none,
        a_subscript_from_data_that_strays_runs_the_original,
    ];
    for ty in ["_Bool", "signed char", "unsigned short", "int", "long", "float", "double"] {
        all.push(trial(format!("structure::edges_of_{}", ty.replace(' ', "_")), move || edges(ty)));
    }
    all
}

fn both(flags: &str, parameters: &str, region: &str) -> Design {
    let folder = Folder::new();
    let file = kernel(&folder, parameters, region);
    assert_eq!(verified(flags, &file).says("the fallback 0 times").stderr, "");
    Design::new(flags, &file)
}

fn products_stream_between_tasks() {
    for name in ["2mm", "3mm"] {
        let design = Design::new(MEDIUM, &path(&format!("polybench/{name}.c")));
        design.assert_fits();
        // From the task of one product to that of another.
        let is_product = |name: &serde_json::Value| {
            let task = design.all("tasks").into_iter().find(|task| task["name"] == *name);
            task.is_some_and(|task| {
                task["nests"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .any(|nest| nest["loops"].as_array().unwrap().len() == 3)
            })
        };
        let streams = |one: &&serde_json::Value| {
            one["is_streamed"] == true && is_product(&one["from"]) && is_product(&one["to"])
        };
        assert!(design.all("channels").iter().any(streams), "{}", design.ran.stderr);
    }
}

fn a_stencil_has_line_buffers() {
    let design = Design::new(MEDIUM, &path("polybench/jacobi-2d.c"));
    design.ran.says("II 1; line buffer for u").says("II 1; line buffer for v");
}

fn a_stencil_that_does_not_fit_passes_through_cyclic_buffers() {
    let file = path("polybench/jacobi-2d.c");
    let flags = "-DSMALL_DATASET --max-memory 40000";
    let design = Design::new(flags, &file);
    assert!(
        design.of_tasks("buffers").iter().any(|buffer| buffer["kind"] == "lines"),
        "{}",
        design.ran.stderr
    );
    verified(flags, &file);
}

fn a_product_that_does_not_fit_is_tiled_and_double_buffered() {
    let file = path("polybench/gemm.c");
    let flags = "-DSMALL_DATASET --max-memory 30000 --tile-size 4";
    let design = Design::new(flags, &file);
    assert!(
        design.of_tasks("buffers").iter().any(|buffer| buffer["copies"].as_u64() > Some(1)),
        "{}",
        design.ran.stderr
    );
    design.ran.says("for each j_tile in steps of");
    verified(flags, &file);
    Design::new("-DEXTRALARGE_DATASET --device zcu102", &file).assert_fits();
}

const SQUARES: &str = "float a[40][48], float b[48][48], float c[40][48]";

fn an_overwritten_array_is_not_loaded() {
    let design = both(
        "",
        SQUARES,
        "for (int i = 0; i < 40; i++) for (int j = 0; j < 48; j++) { c[i][j] = 1; c[i][j] += a[i][j]; }",
    );
    design.assert_has("_load_c", 0);
    design.assert_has("const hls::vector<float, 16> *a_memory", 3);
    design.assert_has("interface m_axi", 2);
}

fn two_readers_get_a_copy_each_from_one_load() {
    let region = "for (int i = 0; i < 40; i++) for (int j = 0; j < 48; j++) c[i][j] = a[i][j];
        for (int i = 0; i < 48; i++) for (int j = 0; j < 40; j++) b[i][j] = a[j][i];";
    let design = both("--pin tasks=each", SQUARES, region);
    assert_eq!(design.all("channels").iter().filter(|one| one["array"] == "a").count(), 2);
    design.assert_has("= a_memory[at]", 1);
}

fn another_order_takes_a_ping_pong_buffer() {
    let region = "{ float t[48][48]; for (int i = 0; i < 48; i++) for (int j = 0; j < 48; j++) t[i][j] = b[i][j] + b[j][i] + i;
        for (int i = 0; i < 40; i++) for (int j = 0; j < 48; j++) c[i][j] = t[j][i] * t[i][j]; }";
    let design = both("--pin tasks=each", SQUARES, region);
    design.assert_has("SCOPC_TASK_AFTER", 1);
    design.ran.says("t: task0 -> task1, ping-pong buffer");
}

fn sums_are_interleaved_unless_they_may_be_regrouped() {
    let region = "for (int i = 0; i < 40; i++) for (int j = 0; j < 48; j++) c[0][i] += a[i][j];";
    let pins = "--pin S_0.unroll.i=1 --pin S_0.unroll.j=4 --pin S_0.tile=none";
    let exact = both(pins, SQUARES, region);
    exact.assert_has("scopc::Tree", 0);
    exact.assert_has("dependence variable=c inter RAW distance=40 true", 1);
    exact.ran.says("pipeline j 12, i 40; unroll j 4; II 1");
    both(&format!("{pins} --reassociate"), SQUARES, region).assert_has("scopc::Tree<4>::sum", 1);
}

fn a_dependence_is_denied_only_where_there_is_none() {
    let pins = "--pin S_0.unroll.i=1 --pin S_0.tile=none";
    let design = |region| both(pins, "float a[400]", &format!("for (int i = 3; i < 390; i++) {region};"));
    design("a[i] += a[i + 3]").assert_has("dependence variable=a inter RAW false", 1);
    let carried = design("a[i] += a[i - 3]");
    carried.assert_has("RAW false", 0);
    carried.assert_has("inter RAW distance=3 true", 1);
    carried.ran.says("II 4, from the recurrence through a");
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

/// A triangle that starts above 0, with factors that divide nothing.
fn edges(ty: &str) {
    let region =
        "for (int i = 5; i < n; i++) for (int j = 3; j <= i; j++) a[i][j] = a[i][j] + b[j][i - 1] * (j > 7);";
    let pins = "--pin S_0.unroll.i=3 --pin S_0.unroll.j=7 --pin S_0.tile.i=6";
    both(pins, &format!("int n, {ty} a[70][70], {ty} b[70][70]"), region).ran.says("unroll");
}
