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
        stencils_start_concurrently_in_short_code,
        nests_share_one_team,
        a_large_team_cuts_the_depth_of_a_product,
    ]
}

/// The new code of a program, after it has run on each of these numbers of `threads`.
fn checked(name: &str, flags: &str, threads: &str) -> String {
    let (folder, file) = (Folder::new(), path(name));
    let new = scopc(&format!("compile --strict --cpu avx512 {flags}"), &file).exits(0).stdout;
    let build =
        "-O1 -march=native -ffp-contract=off -fopenmp -fsanitize=address,undefined -fno-sanitize-recover=all";
    let build = format!("{build} {flags} -I {}", file.parent().unwrap().display());
    cc(&build, &folder.write("new.c", &new), &folder.path("new")).exits(0);
    let expected = reference(flags, &file);
    for count in threads.split(',') {
        let ran = run(Command::new(folder.path("new")).env("OMP_NUM_THREADS", count)).exits(0);
        assert_eq!(ran.stdout, expected, "{count} threads");
    }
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

/// Each team takes diamonds of another size.
fn stencils_start_concurrently_in_short_code() {
    let code = checked("tests/programs/large/edges.c", "", "1,3,9,40");
    assert_eq!(having(&code, "= scopc_diamond("), [true; 4]);
    assert!(code.lines().count() < 2500, "{} lines", code.lines().count());
}

fn nests_share_one_team() {
    let name = "tests/programs/large/teams.c";
    let code = checked(name, "", "1,2,5");
    assert_eq!(having(&code, "#pragma omp barrier"), [true; 2]);
    assert_eq!(code.matches("#pragma omp parallel if(").count(), 2);
    // The threads of a sum also start it and finish it.
    let script = scopc("dump script --cpu avx512", path(name)).exits(0).stdout;
    assert!(script.contains("split S_1 | S_3 | S_4: inside the tile"), "{script}");
}

fn a_large_team_cuts_the_depth_of_a_product() {
    for kernel in ["gemm", "symm"] {
        let code = checked(&format!("polybench/{kernel}.c"), "", "17");
        assert!(code.contains("has_layers = team >= 16"), "{kernel}");
    }
}
