//! One output shares its work among any number of threads, and computes the same on all.

use std::fs;
use std::process::Command;

use libtest_mimic::Trial;
use serde_json::Value;

use crate::support::{Folder, cc, command, path, reference, run, scopc, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        simulated_cores_share_the_traffic,
        wavefronts_have_no_race,
        a_matrix_is_read_once_by_few_threads_and_twice_by_many,
        the_shares_cover_a_nest_on_any_team,
        a_crowd_gets_finer_tiles,
        a_build_that_times_out_leaves_no_core_busy,
    ]
}

/// Who fetches how much follows from the order of the work, and hardly from how long it takes.
fn simulated_cores_share_the_traffic() {
    let folder = Folder::new();
    let mut bench =
        command("bench --runs 1 --simulate-cores 16 --traffic -DMEDIUM_DATASET", path("polybench/lu.c"));
    run(bench.arg(path("polybench/seidel-2d.c")).arg("--json").arg(folder.path("out.json")))
        .exits(0)
        .says("16 cores");
    let results: Value = serde_json::from_slice(&fs::read(folder.path("out.json")).unwrap()).unwrap();
    for tools in results["kernels"].as_array().unwrap().iter().map(|kernel| &kernel["tools"]) {
        let bytes = |cores: &str, whose: &str| tools[cores]["traffic"][whose].as_u64().unwrap();
        assert!(tools["16 cores"]["result"].as_str().unwrap().starts_with("identical"), "{tools}");
        assert!(
            bytes("1 core", "all") > 500_000 && bytes("1 core", "all") == bytes("1 core", "busiest"),
            "{tools}"
        );
        assert!(2 * bytes("16 cores", "busiest") < bytes("16 cores", "all"), "{tools}");
    }
    scopc("bench --simulate-cores 1000", path("polybench/gemm.c")).exits(2).says("2..=256");
}

/// The C compiler is a script whose child never ends when it builds a program.
fn a_build_that_times_out_leaves_no_core_busy() {
    let folder = Folder::new();
    let child = folder.path("child");
    let script = format!(
        "case \"$*\" in *-O3*) sleep 100 & echo $! > '{}'; wait;; esac; exec cc \"$@\"",
        child.display()
    );
    let compiler = format!("sh '{}'", folder.write("stuck", script).display());
    let mut bench = command("bench --no-peers --timeout 2 -DMINI_DATASET", path("polybench/gemm.c"));
    run(bench.env("CC", compiler)).says("timed out");
    let id = fs::read_to_string(child).unwrap();
    let state = fs::read_to_string(format!("/proc/{}/stat", id.trim())).unwrap_or_default();
    assert!(!state.contains("(sleep) S"), "{state}");
}

fn a_crowd_gets_finer_tiles() {
    let (sizes, file) = ("-DPOLYBENCH_USE_SCALAR_LB --cpu avx2", path("polybench/cholesky.c"));
    let has_two =
        |flags| scopc(&format!("compile {sizes} {flags}"), &file).exits(0).stdout.contains("team > 16");
    assert_eq!(["", "--cores 8", "--cores 64"].map(has_two), [true, false, false]);
    scopc(&format!("dump script {sizes} --cores 8"), &file).exits(0).says("i by 128");
    scopc(&format!("dump script {sizes} --cores 64"), &file).exits(0).says("i by 64");
    let ran = scopc(&format!("bench --runs 1 --simulate-cores 17 {sizes}"), &file).exits(0);
    assert!(!ran.stdout.contains("wrong"), "{}", ran.stdout);
}

/// In the simulator, the order of the tiles is as far from that of one thread as their waits allow.
fn wavefronts_have_no_race() {
    for kernel in ["jacobi-2d", "cholesky", "gramschmidt"] {
        let flags = "bench --runs 2 --simulate-cores 3,64 -DSMALL_DATASET --tile-size 6 -ffp-contract=off";
        let file = path(&format!("polybench/{kernel}.c"));
        assert!(
            scopc("compile -DSMALL_DATASET --tile-size 6", &file).exits(0).stdout.contains("scopc_await(")
        );
        assert!(!scopc(flags, &file).exits(0).stdout.contains("wrong"));
    }
}

fn a_matrix_is_read_once_by_few_threads_and_twice_by_many() {
    let file = path("polybench/atax.c");
    let kinds = |flags: &str| {
        let text = scopc(&format!("compile --cpu avx2 {flags}"), &file).exits(0).stdout;
        ["scopc_await(", "scopc_cut("].map(|call| text.contains(call))
    };
    assert_eq!(["", "--cores 2", "--cores 32"].map(kinds), [[true, true], [true, false], [false, true]]);
    for threads in [3, 6] {
        scopc(&format!("verify --strict --cpu avx2 --threads {threads}"), &file).exits(0).says("ran 1 time");
    }
}

fn the_shares_cover_a_nest_on_any_team() {
    let folder = Folder::new();
    let file = path("polybench/syrk.c");
    let flags = format!("-DMEDIUM_DATASET -I {}", path("polybench").display());
    let text = scopc(&format!("compile --strict --cpu avx2 {flags}"), &file).exits(0).stdout;
    cc(&format!("-O1 -fopenmp -ffp-contract=off {flags}"), &folder.write("new.c", text), &folder.path("new"))
        .exits(0);
    let expected = reference(&flags, &file);
    for threads in [1, 2, 7, 24, 97] {
        let ran = run(Command::new(folder.path("new")).env("OMP_NUM_THREADS", threads.to_string())).exits(0);
        assert_eq!(ran.stdout, expected, "{threads} threads");
    }
}
