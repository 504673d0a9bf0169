//! Programs whose new code has some form only at large sizes get that form, and print what the original prints.

use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{Folder, cc, path, reference, run, scopc, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        factorisations_run_strips_of_solves,
        long_rows_are_fetched_ahead,
        windows_get_blocks_in_place,
        tiles_of_planes_run_in_parts,
        a_sweep_in_place_gets_whole_tiles_in_the_cache_and_beyond,
        a_factorisation_in_the_cache_gets_blocks,
        a_large_team_maps_and_frees_its_temporaries,
    ]
}

/// The new code of a program, after it has run on so many `threads`.
fn checked(name: &str, flags: &str, threads: &str) -> String {
    let (folder, file) = (Folder::new(), path(name));
    let new = scopc(&format!("compile --strict --cpu avx512 {flags}"), &file).exits(0).stdout;
    let build =
        "-O1 -march=native -ffp-contract=off -fopenmp -fsanitize=address,undefined -fno-sanitize-recover=all";
    let build = format!("{build} {flags} -I {}", file.parent().unwrap().display());
    cc(&build, &folder.write("new.c", &new), &folder.path("new")).exits(0);
    let ran = run(Command::new(folder.path("new")).env("OMP_NUM_THREADS", threads)).exits(0);
    assert_eq!(ran.stdout, reference(flags, &file));
    new
}

/// Whether each function with a region has `text`.
fn having(code: &str, text: &str) -> Vec<bool> {
    let functions = code.split("static void ").filter(|function| function.contains("as it is written"));
    functions.map(|function| function.contains(text)).collect()
}

fn factorisations_run_strips_of_solves() {
    let code = checked("tests/programs/large/factorisations.c", "", "3");
    assert_eq!(having(&code, "a solve of its own"), [true; 5]);
}

fn long_rows_are_fetched_ahead() {
    let code = checked("tests/programs/large/long_rows.c", "", "3");
    assert_eq!(having(&code, "if (pitch > 4096)"), [true, false, true]);
    assert_eq!(having(&code, "Each lane adds up one row"), [false, true, true]);
    // In a wavefront, a thread's next rows come after those of all the others.
    assert!(checked("polybench/trisolv.c", "", "3").contains("(8 * team) * pitch"));
}

fn windows_get_blocks_in_place() {
    let code = checked("tests/programs/large/filters.c", "", "3");
    assert_eq!(having(&code, "Update one block in registers"), [true; 7]);
    assert_eq!(having(&code, "panels"), [false; 7]);
    assert_eq!(having(&code, "Fill padded"), [false, false, false, false, true, true, false]);
    // With narrower vectors, a block takes several passes.
    if cfg!(target_arch = "x86_64") {
        checked("tests/programs/large/filters.c", "-mno-avx", "2");
    }
}

fn tiles_of_planes_run_in_parts() {
    let name = "tests/programs/large/planes.c";
    checked(name, "", "3");
    let script = scopc("dump script --cpu avx512", path(name)).exits(0).stdout;
    assert_eq!(script.matches("by 4 inside tiles of t + j").count(), 2, "{script}");
}

/// Parts of a few rows would cut its diagonals short.
fn a_sweep_in_place_gets_whole_tiles_in_the_cache_and_beyond() {
    checked("polybench/seidel-2d.c", "-DSMALL_DATASET", "2");
    for size in ["SMALL", "LARGE"] {
        let script =
            scopc(&format!("dump script --cpu avx512 -D{size}_DATASET"), path("polybench/seidel-2d.c"))
                .exits(0)
                .stdout;
        assert!(script.contains("vectorise") && !script.contains("@2"), "{script}");
    }
}

fn a_factorisation_in_the_cache_gets_blocks() {
    let code = checked("polybench/cholesky.c", "-DMEDIUM_DATASET -DDATA_TYPE_IS_FLOAT", "2");
    assert!(code.contains("Update one block in registers"));
}

fn a_large_team_maps_and_frees_its_temporaries() {
    let code = checked("polybench/nussinov.c", "", "17");
    assert!(code.contains("scopc_will_use(") && code.contains("scopc_has_used("));
}
