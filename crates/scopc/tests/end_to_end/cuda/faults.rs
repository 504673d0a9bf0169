//! The emulator stops at what is undefined on a GPU. Each test plants one fault in generated code, which verifies
//! without it.

use libtest_mimic::Trial;

use super::{VERIFY, kernel};
use crate::support::{Folder, command, run, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_barrier_that_some_threads_skip,
        a_missing_barrier,
        an_access_beyond_global_memory,
        an_access_beyond_shared_memory,
        an_access_beyond_a_texture,
        a_surface_read_after_a_write,
        a_texture_read_after_a_write,
        a_result_that_depends_on_the_order_of_threads,
        memory_that_is_never_freed,
        a_missing_upload,
    ]
}

const PRODUCT: &str = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++)
    a[i][j] += b[i][k] * b[k][j];";

const COPY: &str = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[i][j] = b[i][j] + 1;";

/// Verifies `region` with a C++ compiler that first runs the sed script `fault` on the kernels.
#[track_caller]
fn planted(flags: &str, region: &str, fault: &str, message: &str) {
    let folder = Folder::new();
    let file = kernel(&folder, "int n, double a[n][n], double b[n][n]", region);
    let script = folder.write("c++", "sed -E -i \"$FAULT\" kernels.cu && exec c++ \"$@\"");
    let mut verify = command(&format!("{VERIFY} {flags}"), file);
    verify.env("CXX", format!("sh {}", script.display()));
    run(verify.env("FAULT", "")).exits(0);
    run(verify.env("FAULT", fault)).exits(1).says(message);
}

fn a_barrier_that_some_threads_skip() {
    planted(
        "",
        PRODUCT,
        "s/__syncthreads\\(\\);/& if (threadIdx.x != 3) &/; s/if \\(threadIdx/\\n&/",
        "not all threads reach the barrier",
    );
}

fn a_missing_barrier() {
    planted("", PRODUCT, "0,/__syncthreads\\(\\)/s///", "depends on the order of threads");
}

fn an_access_beyond_global_memory() {
    planted("", COPY, "s/= b\\[/&1 + /", "a read of 8 bytes is out of range");
}

fn an_access_beyond_shared_memory() {
    planted("", PRODUCT, "/__shared__/s/\\[[0-9]+\\];/[2];/", "shared or local memory is out of range");
}

fn an_access_beyond_a_texture() {
    planted("--texture all", COPY, "s/load\\(b, /&1 + /", "of a texture is out of range");
}

fn a_surface_read_after_a_write() {
    let fault = "s/scopc::store\\(a, .*, (i_tile[^,]*, j_tile[^,]*)\\);/& scopc::load(a, \\1);/";
    planted("--texture all", COPY, fault, "of a surface is read after a write in the same launch");
}

/// The kernel gets a texture of the array that it writes as a surface, and reads it after each write.
fn a_texture_read_after_a_write() {
    let fault = "s/scopc_place\\(a, 0/scopc_place(a, 1/; s/(SCOPC_TEXTURE\\(double, 2, )b/\\1a/
        s/scopc::store\\(a, .*, (i_tile[^,]*, j_tile[^,]*)\\);/& scopc::load(b, \\1);/";
    planted("--texture all", COPY, fault, "of a texture is read after a write in the same launch");
}

/// Every thread stores the same value, so no order that the emulator might try would give another result.
fn a_result_that_depends_on_the_order_of_threads() {
    planted("", COPY, "s/^ *a\\[.*;/& a[0] = b[0] + 1;/", "the result depends on the order of threads");
}

fn memory_that_is_never_freed() {
    planted("", COPY, "s/SCOPC_START\\(\\);/void *lost; cudaMalloc(\\&lost, 8);/", "are never freed");
}

fn a_missing_upload() {
    planted("", COPY, "s/scopc_upload\\(b.*/;/", "`a` differs first at element 0");
}
