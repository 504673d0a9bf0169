//! `scopc explain`.

use libtest_mimic::Trial;

use super::{product, sh, text};
use crate::support::{Folder, kernel, path, scopc, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_sequential_loop_shows_both_accesses,
        a_product_is_parallel_tiled_and_vectorised,
        each_hint_removes_what_it_is_about,
        arrays_on_a_gpu_have_places,
        a_pipeline_has_an_interval_and_a_limit,
        the_page_is_whole_and_escaped,
    ]
}

fn a_sequential_loop_shows_both_accesses() {
    scopc("explain", path("examples/prefix.c"))
        .exits(0)
        .says("loop `i`: sequential")
        .says("i = 1 writes it")
        .says("i = 2 then reads it")
        .says("a dependence through `a`");
}

fn a_product_is_parallel_tiled_and_vectorised() {
    sh(&product(), "scopc explain --cpu avx2 -DN=2000 p.c")
        .exits(0)
        .says("loop `i`: parallel, with 6 rows")
        .says("parallel, tiled by")
        .says("vectorised")
        .says("loop `k`: sequential, tiled by");
}

fn each_hint_removes_what_it_is_about() {
    let folder = Folder::new();
    let notes = |flags: &str, parameters, region| {
        scopc(&format!("explain {flags}"), kernel(&folder, parameters, region)).exits(0).stdout
    };
    let copy = "for (int i = 0; i < 999; i++) a[i] = b[i];";
    let plain = notes("", "double *a, double *b", copy);
    assert!(plain.contains("run-time test on `a`, `b`") && plain.contains("`restrict`"), "{plain}");
    assert!(!notes("", "double *restrict a, double *restrict b", copy).contains("run-time test"));
    assert!(!notes("--assume-no-alias", "double *a, double *b", copy).contains("run-time test"));
    let arrays = "double a[restrict 999], double s[restrict 1]";
    let sum = "for (int i = 0; i < 999; i++) s[0] += a[i];";
    assert!(notes("", arrays, sum).contains("hint: --reassociate"));
    assert!(notes("--reassociate", arrays, sum).contains("loop `i`: vectorised"));
}

fn arrays_on_a_gpu_have_places() {
    let notes = sh(&product(), "scopc explain --target cuda p.c").exits(0).says("parallel on the GPU").stdout;
    let has_row = |words: [&str; 2]| {
        notes.lines().any(|line| words.iter().all(|word| line.split(' ').any(|one| one == *word)))
    };
    assert!(has_row(["a", "shared"]) && has_row(["c", "registers"]), "{notes}");
}

fn a_pipeline_has_an_interval_and_a_limit() {
    scopc("explain --target hls --param n=100000", path("examples/prefix.c"))
        .exits(0)
        .says("estimated II of")
        .says("limited by")
        .says("hint: use constant sizes in place of --param");
}

fn the_page_is_whole_and_escaped() {
    let folder = Folder::new();
    let region = "for (int i = 1; i < n; i++) /* </pre><script>alert(1)</script> caf\u{e9} */
        for (int j = 1; j < n; j++) a[i][j] = a[i - 1][j] + a[i][j - 1];";
    kernel(&folder, "int n, double a[n][n]", region);
    sh(&folder, "mv kernel.c '<u>.c'; scopc explain '<u>.c' --tile-size 4 --html page.html").exits(0);
    let page = text(&folder, "page.html");
    for part in
        ["&lt;script&gt;", "&lt;u&gt;.c", "caf\u{e9}", "<svg", "<circle", "<line", "Schedule", "#pragma omp"]
    {
        assert!(page.contains(part), "no {part} in {page}");
    }
    for part in ["<script", "<u>", "src=", "href="] {
        assert!(!page.contains(part), "{part} in {page}");
    }
}
