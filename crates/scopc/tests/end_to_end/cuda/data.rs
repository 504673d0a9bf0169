//! Where a program's arrays are between its regions.

use libtest_mimic::Trial;

use super::{built, compiled, verified, with_nvcc};
use crate::support::{Folder, Ran, command, path, reference, run, trials};

pub fn trials() -> Vec<Trial> {
    let mut all = trials![
        buffers_come_from_a_pool,
        kept_arrays_cross_once,
        memory_of_the_device_is_used_in_place,
        a_part_of_each_row_crosses_in_one_copy,
        without_a_device_the_original_runs,
        structs_cross_whole,
    ];
    all.push(with_nvcc("data::nvcc_links_the_functions_for_users".into(), || {
        let folder = Folder::new();
        built(&compiled("", &path(KEPT), &folder).0, "");
        let printed = run(&mut std::process::Command::new(folder.path("out/kept"))).exits(0).stdout;
        assert_eq!(printed, reference("", &path(KEPT)));
    }));
    all
}

const KEPT: &str = "tests/gpu/kept.c";

/// Runs `file` on the emulator, which names each allocation and each copy.
#[track_caller]
fn traced(flags: &str, file: &std::path::Path) -> Ran {
    let mut command = command(&format!("run --strict --target cuda --emulate {flags}"), file);
    run(command.env("SCOPC_EMULATOR_TRACE", "1")).exits(0)
}

/// The allocations and the copies of a run, which must print what the original does.
#[track_caller]
fn events(flags: &str, file: &std::path::Path) -> [usize; 2] {
    let ran = traced(flags, file);
    assert_eq!(ran.stdout, reference(flags, file));
    ["allocation of", "copy of"].map(|event| ran.stderr.matches(event).count())
}

fn buffers_come_from_a_pool() {
    assert_eq!(events("-DKEEPS=0", &path(KEPT)), [2, 3 * 20]);
}

/// Both go up, one comes down and goes up again in the middle, and it comes down at the end.
fn kept_arrays_cross_once() {
    assert_eq!(events("", &path(KEPT)), [2, 5]);
}

fn memory_of_the_device_is_used_in_place() {
    let program = r#"#include <stdio.h>
        int cudaMalloc(void **, size_t), cudaFree(void *), cudaMemcpy(void *, const void *, size_t, int);
        void scopc_use_stream(void *);
        static void twice(int n, float a[][50]) {
        #pragma scop
          for (int i = 1; i < n; i++) for (int j = 2; j < 50; j++) a[i][j] *= 2;
        #pragma endscop
        }
        int main(void) {
          static float host[40][50] = {[0][7] = 3, [9][1] = 4, [39][49] = 5};
          void *device;
          cudaMalloc(&device, sizeof host);
          cudaMemcpy(device, host, sizeof host, 1);
          scopc_use_stream(host);
          twice(40, device), twice(40, device);
          cudaMemcpy(host, device, sizeof host, 2);
          printf("%g %g %g", host[0][7], host[9][1], host[39][49]);
          return cudaFree(device);
        }"#;
    let folder = Folder::new();
    let ran = traced("", &folder.write("device.c", program));
    assert_eq!(ran.stdout, "3 4 20");
    assert_eq!(ran.stderr.matches("scopc emulator:").count(), 1, "{}", ran.stderr);
}

fn a_part_of_each_row_crosses_in_one_copy() {
    let program = r#"#include <stdio.h>
        static double a[60][500];
        int main(void) {
          a[7][120] = 1, a[7][99] = 2;
        #pragma scop
          for (int i = 0; i < 60; i++) for (int j = 100; j < 140; j++) a[i][j] += i;
        #pragma endscop
          printf("%g %g", a[7][120], a[7][99]);
        }"#;
    let folder = Folder::new();
    assert_eq!(events("", &folder.write("rows.c", program)), [1, 2]);
}

fn without_a_device_the_original_runs() {
    let mut command = command("run --strict --target cuda --emulate", path(KEPT));
    let ran = run(command.env("SCOPC_EMULATOR_ABSENT", "1")).exits(0);
    assert_eq!(ran.stdout, reference("", &path(KEPT)));
    assert_eq!(ran.stderr.matches("no usable CUDA device").count(), 1, "{}", ran.stderr);
}

fn structs_cross_whole() {
    verified("", &path("tests/gpu/structs.c")).says("the fallback 0 times");
}
