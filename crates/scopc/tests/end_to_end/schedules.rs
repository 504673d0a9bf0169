//! The transformations that some structures should get.

use libtest_mimic::Trial;
use serde_json::Value;

use crate::support::{path, scopc, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_product_is_tiled_threaded_and_vectorised_along_its_rows,
        a_stencil_is_skewed_into_a_wavefront,
        nests_that_stream_one_matrix_are_fused,
        small_data_is_left_to_one_thread,
        constant_sizes_do_not_upset_the_search,
    ]
}

/// For each statement, its loops from the outside in, as `kind` or `kind run`.
pub fn nests(flags: &str, file: &str) -> Vec<Vec<String>> {
    fn walk(node: &Value, mut around: Vec<String>, nests: &mut Vec<Vec<String>>) {
        let kind = node["kind"].as_str().unwrap();
        around.extend(node["run"].as_str().map(|run| format!("{kind} {run}").replace(" sequential", "")));
        match node["children"].as_array() {
            Some(children) => children.iter().for_each(|child| walk(child, around.clone(), nests)),
            None => nests.push(around),
        }
    }
    let text = scopc(&format!("dump schedule --strict --format json {flags}"), path(file)).exits(0).stdout;
    let mut nests = Vec::new();
    walk(&serde_json::from_str::<Value>(&text).unwrap()[0], Vec::new(), &mut nests);
    nests
}

fn a_product_is_tiled_threaded_and_vectorised_along_its_rows() {
    let expected = ["tile_loop parallel", "tile_loop", "tile_loop", "loop", "loop", "loop simd"];
    assert_eq!(nests("", "examples/matmul.c")[1], expected);
    // The first version of the tile is the full one: its loops have constant lengths.
    let code = scopc("dump ast", path("examples/matmul.c")).exits(0).stdout;
    let inner = code
        .lines()
        .skip_while(|line| !line.contains("k_tile"))
        .skip_while(|line| !line.contains("omp simd"))
        .nth(1);
    assert_eq!(inner.unwrap().trim(), "for (long j1 = 256 * j_tile; j1 <= 256 * j_tile + 255; j1++) {");
}

fn a_stencil_is_skewed_into_a_wavefront() {
    let expected = ["wavefront", "tile_loop parallel", "tile_loop", "tile_loop", "loop", "loop", "loop simd"];
    assert_eq!(nests("", "polybench/jacobi-2d.c"), [expected, expected]);
}

fn nests_that_stream_one_matrix_are_fused() {
    let threaded = |file| scopc("dump schedule", path(file)).exits(0).stdout.matches("parallel").count();
    // Three nests over one matrix, of which the last needs all of the second's results.
    assert_eq!(threaded("polybench/gemver.c"), 2);
}

fn small_data_is_left_to_one_thread() {
    assert!(nests("-DMINI_DATASET", "polybench/gemm.c").concat().iter().all(|one| one.starts_with("loop")));
}

fn constant_sizes_do_not_upset_the_search() {
    for file in ["polybench/lu.c", "polybench/heat-3d.c"] {
        assert!(nests("-DPOLYBENCH_USE_SCALAR_LB", file).iter().all(|nest| nest[0] == "wavefront"), "{file}");
    }
}
