//! `scopc ppcg`.

use libtest_mimic::Trial;

use super::{PRODUCT, printed, product, sh, text};
use crate::cuda::with_nvcc;
use crate::support::{Folder, kernel, trials};

pub fn trials() -> Vec<Trial> {
    let mut all = trials![
        cuda_goes_into_three_files_that_run,
        c_has_tiles_and_threads_only_on_request,
        a_link_called_ppcg_runs_the_command,
        sizes_are_taken_and_printed,
        memory_flags_change_the_kernels,
        a_context_becomes_a_test,
        the_order_of_the_source_can_be_kept,
        dumps_use_the_names_of_pet,
        other_flags_are_named,
        flags_have_all_the_spellings_of_isl,
        hybrid_asks_for_tiles_in_time,
        a_host_file_that_is_not_cpp_gets_a_hint,
    ];
    all.push(with_nvcc("ppcg::nvcc_links_the_files".into(), || {
        sh(&product(), "scopc ppcg --memory-opts p.c && nvcc -arch sm_90 p_host.cu p_kernel.cu").exits(0);
    }));
    all
}

/// What the files of `p.c` print on the emulator.
#[track_caller]
fn emulated(folder: &Folder) -> String {
    let kernels = format!("c++ {} p_kernel.cu", crate::support::emulator(folder, "."));
    sh(folder, &format!("{kernels}; cc -c emulator.c; c++ p_kernel.o emulator.o -x c++ p_host.cu; ./a.out"))
        .exits(0)
        .stdout
}

fn cuda_goes_into_three_files_that_run() {
    let folder = Folder::new();
    folder.write("my sources/p.c", format!("\u{feff}{}", PRODUCT.replace('\n', "\r\n")));
    assert_eq!(sh(&folder, "scopc ppcg 'my sources/p.c'").exits(0).stderr, "");
    assert_eq!(sh(&folder, "ls p_*").stdout, "p_host.cu\np_kernel.cu\np_kernel.hu\n");
    assert!(text(&folder, "p_kernel.cu").contains("__global__"));
    assert_eq!(emulated(&folder), printed(&folder, "my sources/p.c"));
}

fn c_has_tiles_and_threads_only_on_request() {
    let folder = product();
    sh(&folder, "scopc ppcg --target=c -D N=400 p.c").exits(0);
    sh(&folder, "scopc ppcg --target=c -DN=400 --tile --tile-size 40 --openmp p.c -o fast.c").exits(0);
    let plain = text(&folder, "p.ppcg.c");
    let fast = text(&folder, "fast.c");
    assert!(!plain.contains("#pragma omp") && !plain.contains("_tile"), "{plain}");
    assert!(fast.contains("#pragma omp parallel") && fast.contains("40"), "{fast}");
    let run = |name| sh(&folder, &format!("cc -O1 -fopenmp -DN=400 {name}; ./a.out")).exits(0).stdout;
    assert_eq!([run("p.ppcg.c"), run("fast.c")], [run("p.c"), run("p.c")]);
}

fn a_link_called_ppcg_runs_the_command() {
    let folder = product();
    sh(&folder, "ln -s \"$(command -v scopc)\" ppcg; ./ppcg --target=c p.c").exits(0);
    assert_eq!(printed(&folder, "p.ppcg.c"), printed(&folder, "p.c"));
    sh(&folder, "./ppcg --help").exits(0).says("--dump-sizes");
}

fn sizes_are_taken_and_printed() {
    let folder = product();
    let sizes = "--sizes='{ kernel[k] -> tile[16,8,4]; kernel[k] -> block[4,8] }'";
    let printed_sizes =
        sh(&folder, &format!("scopc ppcg {sizes} --dump-sizes p.c")).exits(0).says("block[4,8]");
    assert_eq!(emulated(&folder), printed(&folder, "p.c"));
    let first = text(&folder, "p_kernel.cu");
    sh(&folder, &format!("scopc ppcg --sizes='{}' p.c", printed_sizes.stderr.trim())).exits(0);
    assert_eq!(text(&folder, "p_kernel.cu"), first);
}

fn memory_flags_change_the_kernels() {
    let folder = product();
    let kernels = |flags| {
        sh(&folder, &format!("scopc ppcg {flags} p.c")).exits(0);
        let all = text(&folder, "p_kernel.cu");
        all[all.rfind(" kernel0(").unwrap()..].to_owned()
    };
    assert!(kernels("").contains("__shared__"));
    assert!(!kernels("--max-shared-memory=16").contains("__shared__"));
    assert!(kernels("--no-shared-memory --shared-memory").contains("__shared__"));
    let uncached = kernels("--no-shared-memory");
    assert!(!uncached.contains("__shared__"));
    assert_ne!(kernels("--no-shared-memory --no-private-memory"), uncached);
    assert!(kernels("--no-shared-memory --memory-opts --surface-memory").contains("scopc::load"));
    assert_eq!(emulated(&folder), printed(&folder, "p.c"));
}

/// The program calls its region with 61, which breaks the promise, and with 70.
fn a_context_becomes_a_test() {
    let folder = product();
    sh(&folder, "scopc ppcg --target=c --ctx='[n] -> { : n >= 64 }' --assume-non-negative-parameters p.c")
        .exits(0);
    assert!(text(&folder, "p.ppcg.c").contains("n >= 64"), "{}", text(&folder, "p.ppcg.c"));
    assert_eq!(printed(&folder, "p.ppcg.c"), printed(&folder, "p.c"));
    sh(&folder, "scopc ppcg --ctx=nonsense p.c").exits(2).says("--ctx");
}

fn the_order_of_the_source_can_be_kept() {
    let folder = Folder::new();
    let by_columns = "for (int j = 0; j < 99; j++) for (int i = 0; i < 99; i++) a[i][j] += 1;";
    kernel(&folder, "double a[99][99]", by_columns);
    let outermost = |flags| {
        sh(&folder, &format!("scopc ppcg --target=c {flags} kernel.c")).exits(0);
        text(&folder, "kernel.ppcg.c").split("for (long ").nth(1).unwrap()[..1].to_owned()
    };
    assert_eq!([outermost(""), outermost("--no-reschedule")], ["i", "j"]);
}

fn dumps_use_the_names_of_pet() {
    let folder = product();
    sh(&folder, "scopc ppcg --dump-schedule p.c").exits(0).says("S_1[i, j, k]");
    sh(&folder, "scopc ppcg --dump-schedule-constraints p.c").exits(0).says("validity").says("S_0[");
    sh(&folder, "scopc ppcg --dump-final-schedule --target=c --tile -DN=900 p.c").exits(0).says("tile");
}

fn flags_have_all_the_spellings_of_isl() {
    let folder = product();
    let flags = "--autodetect --schedule-fuse=min --pet-no-pencil --include-path . --opencl-no-use-gpu --no-opencl-use-gpu \
        --schedule-algorithm feautrier --isl-no-schedule-parametric";
    sh(&folder, &format!("scopc ppcg --target=c {flags} p.c"))
        .exits(0)
        .says("--schedule-algorithm is not honoured");
    let plain = sh(&folder, "scopc pet p.c").exits(0).stdout;
    let ran = sh(&folder, "scopc pet --isl-gbr once --no-isl-pip-symmetry --include-path=. p.c").exits(0);
    assert_eq!(ran.says("--isl-gbr has no effect").stdout, plain);
    sh(&folder, "scopc pet -V").exits(0).says(env!("CARGO_PKG_VERSION"));
    sh(&folder, "scopc ppcg --no-no-tile p.c").exits(2);
}

fn other_flags_are_named() {
    let folder = product();
    sh(&folder, "scopc ppcg --target=metal p.c").exits(2).says("opencl");
    sh(&folder, "scopc ppcg --no-such-flag p.c").exits(2).says("--no-such-flag");
    assert!(!folder.path("p_host.cu").exists());
    sh(
        &folder,
        "scopc ppcg --unroll-gpu-tile --isl-schedule-max-coefficient 4 --no-isl-schedule-maximize-band-depth -o x p.c",
    )
    .exits(0)
    .says("--unroll-gpu-tile is not honoured")
    .says("--isl-schedule-max-coefficient is not honoured")
    .says("--no-isl-schedule-maximize-band-depth is not honoured")
    .says("--output has no effect");
}

fn hybrid_asks_for_tiles_in_time() {
    let folder = Folder::new();
    let region =
        "for (int t = 0; t < 2; t++) for (int i = 1; i < 9999; i++) a[t + 1][i] = a[t][i - 1] + a[t][i + 1];";
    kernel(&folder, "float a[3][10000]", region);
    let has_tiles =
        |flag| sh(&folder, &format!("scopc ppcg -v {flag} kernel.c")).exits(0).stderr.contains("wavefront");
    assert_eq!([has_tiles(""), has_tiles("--hybrid")], [false, true]);
}

fn a_host_file_that_is_not_cpp_gets_a_hint() {
    let folder = Folder::new();
    kernel(&folder, "int n, double a[n][n]", "for (int i = 0; i < n; i++) a[i][i] = 1;");
    sh(&folder, "scopc ppcg kernel.c").exits(0).says("not valid C++").says("compile --target cuda");
}
