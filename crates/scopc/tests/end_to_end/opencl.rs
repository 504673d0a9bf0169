//! The OpenCL back end. Kernels run on the installed platform, and under Oclgrind, which finds races and bad accesses.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use libtest_mimic::Trial;

use crate::cuda::launches;
use crate::cuda::textures::every_rank;
use crate::flows::{printed, product, sh, text};
use crate::support::{
    Folder, Ran, benchmarks, c_files, command, kernel, path, reference, run, sample, shared, transformed,
    trial, turns,
};

const VERIFY: &str = "verify --strict --target opencl";

/// A trial that is skipped without a platform, OpenCL's library or Oclgrind.
fn with_opencl(name: &str, test: impl FnOnce() + Send + 'static) -> Trial {
    static IS_THERE: LazyLock<bool> = LazyLock::new(|| {
        let script = "ls /etc/OpenCL/vendors/*.icd && oclgrind --version && cc -shared -x c /dev/null -lOpenCL -o /dev/null";
        Command::new("sh").args(["-c", script]).output().is_ok_and(|output| output.status.success())
    });
    let skipped = if *IS_THERE { "" } else { " (skipped: OpenCL or Oclgrind is absent)" };
    trial(format!("opencl::{name}{skipped}"), test).with_ignored_flag(!*IS_THERE)
}

pub fn trials() -> Vec<Trial> {
    let mut all = vec![
        with_opencl("oclgrind_finds_a_missing_barrier", oclgrind_finds_a_missing_barrier),
        with_opencl("sums_are_shared", sums_are_shared),
        with_opencl("names_that_opencl_has_are_changed", names_that_opencl_has_are_changed),
        with_opencl("arrays_can_be_kept", arrays_can_be_kept),
        with_opencl("the_printed_commands_build_a_program", the_printed_commands_build_a_program),
        with_opencl("ppcg_writes_two_files_that_run", ppcg_writes_two_files_that_run),
        with_opencl("kernels_call_functions_that_have_summaries", kernels_call_functions_that_have_summaries),
        with_opencl("structs_cross_whole", || on_both("", &path("tests/gpu/structs.c"), None)),
    ];
    for ty in turns(["float", "double", "int", "unsigned char", "short", "long"], 0) {
        all.push(with_opencl(&format!("images_of_{}", ty.replace(' ', "_")), move || images(ty)));
    }
    let modes = ["", "--texture all", "--tile-size 5", "--texture profitable"];
    let name = |file: &Path, mode: &str| {
        format!("{}::{}", file.file_stem().unwrap().display(), mode.replace(' ', "_"))
    };
    for (at, one) in sample(4, benchmarks()).enumerate() {
        for mode in turns(modes, at) {
            let one = one.clone();
            let flags = format!("{} -DMINI_DATASET {mode}", one.flags);
            let label = format!("{}::{}", one.name, mode.replace(' ', "_"));
            all.push(with_opencl(&label, move || on_both(&flags, &one.file, one.helper.as_deref())));
        }
    }
    for file in sample(4, c_files(&path("kernels"))) {
        all.push(with_opencl(&format!("kernels/{}", name(&file, "")), move || {
            on_both("-DMINI_DATASET", &file, None)
        }));
    }
    all.extend(transformed(8, |at, file| {
        let each = |mode: &'static str| {
            let file = file.clone();
            with_opencl(&format!("programs/{}", name(&file, mode)), move || on_both(mode, &file, None))
        };
        turns(modes[..3].iter().copied(), at).into_iter().map(each).collect()
    }));
    // These are too large for Oclgrind.
    all.extend(shared("../shared/cases/gpu", |folder| {
        let each = |file: PathBuf| {
            with_opencl(&format!("gpu/{}", name(&file, "")), move || {
                drop(launched(run(&mut command(VERIFY, &file))))
            })
        };
        sample(3, c_files(&path(folder))).map(each).collect()
    }));
    all
}

#[track_caller]
fn launched(ran: Ran) -> Ran {
    let ran = ran.exits(0);
    assert!(launches(&ran.stdout) > 0, "{}{}", ran.stdout, ran.stderr);
    ran
}

/// What `command` prints under Oclgrind, and the faults that Oclgrind finds.
fn ground(command: &Command) -> (Ran, String) {
    let folder = Folder::new();
    let mut judge = Command::new("oclgrind");
    judge
        .args(["--data-races", "--log"])
        .arg(folder.path("log"))
        .arg(command.get_program())
        .args(command.get_args());
    let ran = run(judge.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?)))));
    (ran, std::fs::read_to_string(folder.path("log")).expect("Oclgrind has run"))
}

#[track_caller]
fn on_both(flags: &str, file: &Path, helper: Option<&Path>) {
    let mut verify = command(&format!("{VERIFY} {flags}"), file);
    verify.args(helper);
    launched(run(&mut verify));
    let (mut ran, mut faults) = ground(&verify);
    // Its optimiser sums a series in integers of 33 bits, which it cannot run. Without the optimiser it is slow.
    if ran.stderr.contains("Unsupported constant int size") {
        (ran, faults) = ground(verify.env("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable"));
    }
    assert_eq!(faults, "");
    launched(ran);
}

fn oclgrind_finds_a_missing_barrier() {
    let folder = Folder::new();
    let script =
        folder.write("cc", "[ ! -e kernels.c ] || sed -i 's/barrier(CLK[^)]*)//' kernels.c; exec cc \"$@\"");
    let mut verify = command(&format!("{VERIFY} -DMINI_DATASET"), path("polybench/gemm.c"));
    assert!(ground(verify.env("CC", format!("sh {}", script.display()))).1.contains("data race"));
}

fn images(ty: &str) {
    let folder = Folder::new();
    let file = every_rank(ty, &folder);
    on_both("--texture all", &file, None);
    run(command("compile --target opencl --texture all", &file).arg("-o").arg(folder.path("cl"))).exits(0);
    let code = text(&folder, "cl/kernel_kernels.c");
    for parameter in ["image1d_buffer_t a", "image2d_t b", "image3d_t c"] {
        assert!(code.contains(parameter), "{parameter} in\n{code}");
    }
}

fn sums_are_shared() {
    let folder = Folder::new();
    let region = "for (int i = 0; i < 7; i++) for (int j = 0; j < 700; j++) rows[i] += a[i][j];
        for (int j = 0; j < 700; j++) { total[0] += a[0][j]; count[0] += a[1][j] > 0.5; }";
    let file = kernel(&folder, "double a[7][700], double rows[7], double total[1], int count[1]", region);
    on_both("--reassociate", &file, None);
}

fn names_that_opencl_has_are_changed() {
    let folder = Folder::new();
    let parameters = "int global, float local[global], long long float4[global], _Bool barrier";
    let region =
        "for (int kernel = 0; kernel < global; kernel++) local[kernel] = (float4[kernel] + 1LL) * barrier;";
    on_both("", &kernel(&folder, parameters, region), None);
}

fn arrays_can_be_kept() {
    let file = path("tests/gpu/kept.c");
    let ran = run(&mut command("run --strict --target opencl", &file)).exits(0);
    assert_eq!((ran.stdout, ran.stderr), (reference("", &file), String::new()));
}

fn the_printed_commands_build_a_program() {
    let folder = product();
    let commands = sh(&folder, "scopc compile --target opencl p.c -o 'my folder'").exits(0).stdout;
    let ran = sh(&folder, &format!("{commands}'my folder/p'")).exits(0);
    assert_eq!(ran.stderr, "");
    let ran = sh(&folder, "SCOPC_DEVICE=nothing 'my folder/p'").exits(0);
    assert_eq!(ran.stderr.matches("no usable OpenCL device").count(), 1, "{}", ran.stderr);
    assert_eq!(ran.stdout.lines().count(), printed(&folder, "p.c").lines().count());
}

const BUILD: &str = "cc -DSCOPC_EXACT p_host.c -lOpenCL -lm";

fn ppcg_writes_two_files_that_run() {
    let folder = product();
    let ran = sh(&folder, &format!("scopc ppcg --target=opencl p.c && {BUILD} && ./a.out")).exits(0);
    assert_eq!((ran.stdout, ran.stderr), (printed(&folder, "p.c"), String::new()));
    sh(&folder, "rm p_kernel.cl; ./a.out").exits(0).says("it cannot build the kernels");
    let embedded = format!("scopc ppcg --target=opencl --opencl-embed-kernel-code p.c && {BUILD}");
    assert_eq!(sh(&folder, &format!("{embedded} && rm p_kernel.cl && ./a.out")).exits(0).stderr, "");
}

/// The host has no code for the function. The second loop must stay in order.
fn kernels_call_functions_that_have_summaries() {
    let folder = Folder::new();
    let program = r#"#include <stdio.h>
        static void touches(int to[90], const int from[90], int at) { to[at + 1] = from[at]; }
        #ifdef pencil_access
        __attribute__((pencil_access(touches)))
        #endif
        void shift(int to[90], const int from[90], int at);
        int a[90] = {5, [40] = 7}, b[50][90];
        int main(void) {
        #pragma scop
          for (int i = 0; i < 50; i++) for (int j = 0; j < 89; j++) shift(b[i], a, j);
          for (int i = 0; i < 50; i++) for (int j = 41; j < 60; j++) shift(b[i], b[i], j);
        #pragma endscop
          printf("%d %d %d %d", b[0][0], b[3][1], b[49][60], b[49][61]);
        }"#;
    folder.write("p.c", program);
    folder.write(
        "shift.cl",
        "void shift(global int *to, global const int *from, int at) { to[at + 1] = from[at] + 1; }",
    );
    let flags = "--target=opencl --opencl-include-file=shift.cl --opencl-compiler-options=-I.";
    let ran =
        sh(&folder, &format!("scopc ppcg {flags} p.c && {BUILD} && oclgrind --data-races ./a.out")).exits(0);
    assert_eq!((&ran.stdout[..], &ran.stderr[..]), ("0 6 27 1", ""));
}
