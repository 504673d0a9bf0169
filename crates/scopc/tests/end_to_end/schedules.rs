//! The transformations that some structures should get.

use libtest_mimic::Trial;
use serde_json::Value;

use crate::support::{Folder, path, scopc, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_product_has_a_block_that_fits_the_registers,
        products_are_found_by_their_structure,
        a_filter_has_vectors_across_its_window,
        pivots_and_wrapped_edges_leave_vector_loops,
        run_time_sizes_decide_on_threads,
        a_stencil_is_skewed_into_a_wavefront,
        sweeps_ask_for_whole_vectors_unless_one_divides,
        nests_that_stream_one_matrix_are_fused,
        small_data_is_left_to_one_thread,
        constant_sizes_do_not_upset_the_search,
        strides_do_not_upset_the_search_for_last_writes,
        columns_whose_dependences_go_backwards_get_no_threads,
        a_pipeline_weighs_its_image_and_not_its_tiles,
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
    let text = scopc(&format!("dump schedule --cpu avx512 --strict --format json {flags}"), path(file))
        .exits(0)
        .stdout;
    let mut nests = Vec::new();
    walk(&serde_json::from_str::<Value>(&text).unwrap()[0], Vec::new(), &mut nests);
    nests
}

fn code(flags: &str, file: &str) -> String {
    scopc(&format!("dump ast --strict {flags}"), path(file)).exits(0).stdout
}

fn a_product_has_a_block_that_fits_the_registers() {
    assert_eq!(nests("", "examples/matmul.c")[1][..3], ["tile_loop parallel", "tile_loop", "tile_loop"]);
    for (cpu, bytes, registers) in [("avx512", 64, 32), ("avx2", 32, 16), ("sse2", 64, 16), ("neon", 16, 32)]
    {
        let code = code(&format!("--cpu {cpu}"), "examples/matmul.c");
        let narrow =
            code.lines().filter(|line| line.contains("double_vector sum") && line.contains("&edge[")).count();
        // With `sse2`, the block is also there for two wider kinds of vector.
        let sums = (code.matches("double_vector sum").count() - narrow) / if cpu == "sse2" { 3 } else { 1 };
        assert!(code.contains(&format!("vector_bytes < {bytes} ?")), "{cpu}");
        assert!((registers / 2..registers).contains(&sums), "{cpu}: {sums}");
    }
}

fn sweeps_ask_for_whole_vectors_unless_one_divides() {
    assert!(code("--cpu avx512", "polybench/jacobi-1d.c").contains("simdlen(8)"));
    assert!(code("--cpu avx512 -DDATA_TYPE_IS_FLOAT", "polybench/jacobi-1d.c").contains("simdlen(16)"));
    assert!(!code("--cpu avx2", "polybench/jacobi-1d.c").contains("simdlen"));
    assert!(!code("--cpu avx512", "polybench/adi.c").contains("simdlen"));
}

fn products_are_found_by_their_structure() {
    let others =
        ["contraction", "convolution", "distances", "min-plus", "substitution"].map(|name| ("kernels", name));
    for (folder, name) in ["cholesky", "doitgen", "ludcmp", "symm", "syr2k", "trmm"]
        .map(|name| ("polybench", name))
        .into_iter()
        .chain(others)
    {
        assert!(code("", &format!("{folder}/{name}.c")).contains("__vector_size__"), "{name}");
    }
}

fn a_filter_has_vectors_across_its_window() {
    assert_eq!(nests("", "kernels/blur.c")[1].last().unwrap(), "loop simd");
}

fn pivots_and_wrapped_edges_leave_vector_loops() {
    let all = nests("", "polybench/floyd-warshall.c");
    let is_fast = |nest: &&Vec<String>| {
        nest.contains(&"tile_loop parallel".into()) && nest.contains(&"loop simd".into())
    };
    assert!(all.iter().filter(is_fast).count() >= 4, "{all:?}");
    assert!(code("", "kernels/periodic.c").contains("a[i1][j2 - 1] + a[i1][j2 + 1]);"));
}

fn run_time_sizes_decide_on_threads() {
    assert!(code("", "kernels/fir.c").contains("? scopc_threads : 1"));
    assert!(!code("-DPOLYBENCH_USE_SCALAR_LB", "polybench/mvt.c").contains("? scopc_threads"));
}

fn a_stencil_is_skewed_into_a_wavefront() {
    let expected = [
        "wavefront",
        "tile_loop parallel",
        "tile_loop",
        "tile_loop",
        "tile_loop",
        "loop",
        "loop",
        "loop simd",
    ];
    assert_eq!(nests("", "polybench/jacobi-2d.c"), [expected, expected]);
}

fn nests_that_stream_one_matrix_are_fused() {
    let threaded = |file| scopc("dump schedule", path(file)).exits(0).stdout.matches("parallel").count();
    // Three nests over one matrix, of which the last needs all of the second's results.
    assert_eq!(threaded("polybench/gemver.c"), 2);
}

fn small_data_is_left_to_one_thread() {
    assert!(!code("-DSMALL_DATASET", "polybench/gemm.c").contains("omp parallel"));
}

fn constant_sizes_do_not_upset_the_search() {
    for file in ["polybench/lu.c", "polybench/heat-3d.c"] {
        assert!(nests("-DPOLYBENCH_USE_SCALAR_LB", file).iter().all(|nest| nest[0] == "wavefront"), "{file}");
    }
}

fn strides_do_not_upset_the_search_for_last_writes() {
    let file = path("tests/programs/strided_last_writes.c");
    let verified = scopc("verify --strict --target hls --param n=13,m=21", file).exits(0);
    assert!(!verified.stderr.contains("isl failed"), "{}", verified.stderr);
}

fn columns_whose_dependences_go_backwards_get_no_threads() {
    let solve = "double a[640][640], b[640][640];
        void solve(int m, int n) {\n#pragma scop
          for (int t = 0; t < m / 9; t++)
            for (int i = 1; i < n; i++)
              for (int j = i - 1; j >= 0; j--)
                b[t][j] -= a[i][j] * b[t][i];\n#pragma endscop\n}";
    let script =
        scopc("dump script --strict --cpu avx2", Folder::new().write("solve.c", solve)).exits(0).stdout;
    assert!(
        script.lines().any(|line| line.starts_with("thread") && line.ends_with("tiles of t")),
        "{script}"
    );
}

fn a_pipeline_weighs_its_image_and_not_its_tiles() {
    let code = scopc("compile --strict --cpu avx2", path("kernels/corners.c")).exits(0).stdout;
    let test = code.lines().find(|line| line.contains("int safe = ")).unwrap();
    assert!(test.contains("((long)m - 2) * ((long)n - 2)") && test.contains(">= 120000"), "{test}");
}
