//! The command line of `--target cuda`, and the folders that it writes.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use libtest_mimic::Trial;

use super::{built, compiled, verified, with_nvcc};
use crate::support::{Folder, command, path, reference, run, scopc, trial};

pub fn trials() -> Vec<Trial> {
    let name = |name| format!("cuda::commands::{name}");
    vec![
        trial(name("bad_flags_are_named"), bad_flags_are_named),
        trial(name("sizes_are_obeyed"), sizes_are_obeyed),
        trial(name("run_prints_what_the_program_does"), run_prints_what_the_program_does),
        trial(name("a_gpu_is_used_if_there_is_one"), a_gpu_is_used_if_there_is_one),
        trial(name("the_bench_folder_verifies_and_times"), the_bench_folder_verifies_and_times),
        with_nvcc(name("the_bench_folder_builds"), the_bench_folder_builds),
        with_nvcc(
            name("the_printed_command_builds_a_checked_program"),
            the_printed_command_builds_a_checked_program,
        ),
    ]
}

fn bad_flags_are_named() {
    let file = path("examples/matmul.c");
    for (words, message) in [
        ("compile --target cuda", "-o <OUT>"),
        ("compile --texture all", "--texture needs --target cuda"),
        ("verify --target cuda --place a", "expected an array, `=`"),
        ("verify --target cuda --sizes {kernel[0]->tiles[4]}", "expected sizes such as"),
        ("verify --target cuda --sizes {kernel[0]->block[64,32]}", "at most 1024 threads"),
        ("verify --target cuda --sizes {kernel[k]->tile[0]}", "sizes start at 1"),
    ] {
        scopc(words, &file).exits(2).says(message);
    }
    let folder = Folder::new();
    run(command("compile --target cuda", &file).arg("-o").arg(folder.write("out", "kept")))
        .exits(1)
        .says("is a file");
}

fn sizes_are_obeyed() {
    let file = path("polybench/2mm.c");
    let flags =
        "-DMINI_DATASET --sizes {kernel[1]->tile[6,10,7];kernel[k]->block[3,4]:k<3;kernel[0]->grid[1,2]}";
    compiled(flags, &file, &Folder::new())
        .0
        .says("block[3,4] grid[1,2]")
        .says("kernel1: tile[6,10,7] block[3,4]");
    verified(flags, &file);
}

fn run_prints_what_the_program_does() {
    let file = path("polybench/fdtd-2d.c");
    let ran = scopc("run --target cuda --emulate -DMINI_DATASET", &file).exits(0);
    assert_eq!(ran.stdout, reference("-DMINI_DATASET", &file));
}

/// Puts an `nvidia-smi` in `folder`, and an `nvcc` that builds for the emulator. Returns a `PATH` with them.
fn fake_tools(folder: &Folder) -> String {
    let flags = crate::support::emulator(folder, "emulator");
    let emulator = folder.path("emulator/emulator.c");
    let object = emulator.with_extension("o");
    let here = emulator.parent().unwrap().display();
    run(Command::new("cc").args(["-O1", "-fPIC", "-c", "-o"]).args([&object, &emulator])).exits(0);
    let nvcc = format!(
        r#"#!/bin/sh
        [ "$1" != --version ] || exit 0
        object=$(mktemp -p {here}) kernels= rest=
        for word; do
          case $word in
          -arch=* | --fmad=* | -Xcompiler | -O*) ;;
          -D* | -I* | *.cu) kernels="$kernels $word" ;;
          *) rest="$rest $word" ;;
          esac
        done
        c++ {flags} -fPIC -I{here} -c $kernels -o "$object" && cc "$object" {here}/emulator.o $rest -lm"#
    );
    for (name, text) in [("bin/nvcc", &nvcc[..]), ("bin/nvidia-smi", "#!/bin/sh")] {
        // A shell writes it, since a program cannot start while another thread's child has it open.
        let source = folder.write(&format!("{name}.txt"), text);
        run(Command::new("cp").arg(source).arg(folder.path(name))).exits(0);
        std::fs::set_permissions(folder.path(name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    format!("{}:{}", folder.path("bin").display(), std::env::var("PATH").unwrap())
}

fn a_gpu_is_used_if_there_is_one() {
    let folder = Folder::new();
    let mut verify = command("verify --target cuda", path("examples/matmul.c"));
    run(verify.env("PATH", fake_tools(&folder))).exits(0).says("on the GPU, ");
    run(verify.arg("--emulate")).exits(0).says("on the emulator, ");
}

fn bench_folder(folder: &Folder) -> Command {
    let mut bench = command("bench --target cuda -DMINI_DATASET", path("polybench/gemm.c"));
    run(bench.arg("-o").arg(folder.path("with space"))).exits(0).says("run.sh");
    let mut script = Command::new("sh");
    script.arg(folder.path("with space/run.sh"));
    script
}

fn the_bench_folder_verifies_and_times() {
    let folder = Folder::new();
    let mut script = bench_folder(&folder);
    let ran = run(script.env("PATH", fake_tools(&folder))).exits(0).says("over the baseline, on 1 kernels");
    let times = std::fs::read_to_string(folder.path("with space/times.txt")).unwrap();
    let column = |at| times.split_whitespace().nth(at).unwrap().parse::<f64>().unwrap();
    assert!(column(1) < column(6), "the region includes its kernels: {times}");
    let variants = ["off", "profitable", "all", "baseline"];
    variants.iter().fold(ran, |ran, variant| ran.says(&format!("gemm, {variant}: verified, 1 launches")));

    let kernels = folder.path("with space/kernels/gemm/all/kernels.cu");
    std::fs::write(&kernels, std::fs::read_to_string(&kernels).unwrap().replace("alpha * ", "")).unwrap();
    run(script.arg("verify")).exits(1).says("gemm, all: FAILED").says("gemm, off: verified");
}

fn has_a_gpu() -> bool {
    Command::new("nvidia-smi").arg("-L").output().is_ok_and(|output| output.status.success())
}

fn the_bench_folder_builds() {
    let folder = Folder::new();
    let ran = run(bench_folder(&folder).env("ARCH", "sm_90"));
    if has_a_gpu() {
        ran.exits(0).says("verified")
    } else {
        ran.exits(1).says("no usable CUDA device")
    };
    assert!(folder.path("with space/kernels/gemm/off/time").exists());
}

/// The user's file is not valid C++, and its path needs quotes.
fn the_printed_command_builds_a_checked_program() {
    let folder = Folder::new();
    let program = "#include <stdio.h>\r\n#include <stdlib.h>\r\n#include \"size.h\"\r
        void f(int n, float a[restrict n][n]) {\r
        #pragma scop\r
          for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[i][j] = i + j;\r
        #pragma endscop\r
        }\r
        int main(void) { float (*new)[N] = malloc(4 * N * N); f(N, new); printf(\"sum %g\", new[3][4]); }\r\n";
    folder.write("my files/size.h", "#define N 50\n");
    built(&compiled("", &folder.write("my files/my kernel.c", program), &folder).0, "");
    let ran = run(&mut Command::new(folder.path("out/my kernel"))).exits(0).says("sum 7");
    assert_eq!(ran.stderr.contains("no usable CUDA device"), !has_a_gpu());
}
