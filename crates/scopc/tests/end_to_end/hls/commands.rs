//! The command line of `--target hls`, and the folder that it writes.

use std::process::Command;

use libtest_mimic::Trial;

use super::{Design, verified};
use crate::support::{Folder, path, run, scopc, trial};

pub fn trials() -> Vec<Trial> {
    let name = |name| format!("hls::commands::{name}");
    vec![
        trial(name("bad_flags_are_named"), bad_flags_are_named),
        trial(name("a_missing_bound_says_what_to_supply"), a_missing_bound_says_what_to_supply),
        trial(name("budgets_are_kept"), budgets_are_kept),
        trial(name("the_test_bench_passes_and_fails"), the_test_bench_passes_and_fails),
        trial(name("merlin_has_its_pragmas_before_the_loops"), merlin_has_its_pragmas_before_the_loops),
    ]
}

fn bad_flags_are_named() {
    let file = path("polybench/gemm.c");
    for (words, status, message) in [
        ("compile --target hls", 2, "-o <OUT>"),
        ("compile --device u200", 2, "--device needs --target hls"),
        ("verify --target hls --texture all", 2, "--texture needs --target cuda"),
        ("bench --target hls", 2, "cannot time a design"),
        ("verify --target hls --param n", 2, "expected NAME=VALUE"),
        ("verify --target hls --pin S_6.unroll=4", 2, "expected STATEMENT.unroll.LOOP=N"),
        ("verify --target hls --pin a.burst=3", 2, "a power of two"),
        ("verify --target hls --pin S_6.unroll.z=4", 1, "can reorder and unroll are `i`, `k`, `j`"),
        ("verify --target hls --pin S_6.order=i,i,j", 1, "cannot be kept"),
        ("verify --target hls --pin S_6.tile.i=4 --pin S_6.unroll.i=3", 1, "no multiple of the factor"),
        ("verify --target hls --pin S_99.tile=none", 0, "--pin S_99.tile=none names no statement"),
        ("verify --target hls --param q=3", 0, "--param q=3 names no size"),
        ("verify --target hls --max-dsp 2", 1, "DSP of 2"),
    ] {
        scopc(&format!("{words} -DMINI_DATASET"), &file).exits(status).says(message);
    }
}

fn a_missing_bound_says_what_to_supply() {
    let file = path("examples/matmul.c");
    scopc("verify --target hls", &file)
        .exits(1)
        .says("`c` needs a buffer")
        .says("--param n=0..MOST --param m=0..MOST");
    verified("--param n=0..30,m=17,p=1..20", &file);
}

fn budgets_are_kept() {
    let design = |flags| Design::new(&format!("-DMEDIUM_DATASET {flags}"), &path("polybench/gemm.c"));
    let [large, small, few] = ["--device u250", "--device zcu102 --clock 200", "--max-dsp 100"].map(design);
    [&large, &small, &few].into_iter().for_each(Design::assert_fits);
    assert_eq!([&small, &few].map(|one| one.report["budget"]["dsp"].as_u64()), [Some(2016), Some(100)]);
    assert!(large.cycles() < small.cycles() && small.cycles() < few.cycles());
    assert_eq!(few.kernel, design("--max-dsp 100").kernel);
}

const PROGRAM: &str = "#include \"size.h\"\r\nvoid f(int class, float a[restrict N][N]) {\r\n#pragma scop\r
    for (int i = 0; i < class; i++) for (int j = 0; j < N; j++) a[i][j] *= STEP;\r\n#pragma endscop\r\n}\r\n";

pub fn awkward(folder: &Folder) -> Design {
    folder.write("my $files [1]/size.h", "#define N 50\n");
    Design::new("-DSTEP=(1+2)", &folder.write("my $files [1]/my kernel.c", PROGRAM))
}

fn the_test_bench_passes_and_fails() {
    let folder = Folder::new();
    let design = awkward(&folder);
    let test = || {
        run(Command::new("sh").args(["-c", &design.ran.stdout])).exits(0);
        run(&mut Command::new(design.folder.path("out/my_kernel_bench")))
    };
    test().exits(0).says("PASSED");
    design.folder.write("out/my_kernel_kernel.cpp", design.kernel.replace("*=", "+="));
    test().exits(1).says("`a` differs first").says("FAILED");
}

fn merlin_has_its_pragmas_before_the_loops() {
    let file = path("polybench/gemm.c");
    let flags = "-DMINI_DATASET --hls-dialect merlin";
    let design = Design::new(flags, &file);
    design.assert_has("#pragma HLS", 0);
    design.assert_has("#pragma ACCEL kernel\nextern", 1);
    let lines = Vec::from_iter(design.kernel.lines());
    let parallel =
        Vec::from_iter(lines.windows(2).filter(|pair| pair[0].starts_with("#pragma ACCEL parallel factor=")));
    assert!(
        !parallel.is_empty() && parallel.iter().all(|pair| pair[1].trim_start().starts_with("for (")),
        "{}",
        design.kernel
    );
    verified(flags, &file);
}
