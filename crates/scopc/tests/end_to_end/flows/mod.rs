//! scopc in other people's flows: PPCG's scripts, schedule files, build systems, and work on one slow loop.

mod builds;
mod explain;
mod given;
mod manual;
mod openmp;
mod openscop;
mod ppcg;
mod scripts;
mod steering;
mod tune;

use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{Folder, Ran, cc, kernel, run};

pub fn trials() -> Vec<Trial> {
    [
        builds::trials,
        explain::trials,
        given::trials,
        manual::trials,
        openmp::trials,
        openscop::trials,
        ppcg::trials,
        scripts::trials,
        steering::trials,
        tune::trials,
    ]
    .into_iter()
    .flat_map(|trials| trials())
    .collect()
}

/// Valid as C and as C++. Its statements are on lines 10 and 12, and pet calls them `S_0` and `S_1`.
const PRODUCT: &str = r#"#include <stdio.h>
#ifndef N
#define N 70
#endif
static double a[N][N], b[N][N], c[N][N];
static void product(int n) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      c[i][j] = 0;
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * b[k][j];
    }
#pragma endscop
}
int main(void) {
  for (int i = 0; i < N * N; i++)
    a[i / N][i % N] = i % 7, b[i / N][i % N] = i % 5;
  double sum = 0;
  for (int n = N - 9; n <= N; n += 9) {
    product(n);
    for (int i = 0; i < N * N; i++)
      sum += c[i / N][i % N] * (i % 11);
  }
  printf("%.0f\n", sum);
  return 0;
}
"#;

/// A shell that runs `script` in `folder`, with the binary on its `PATH`.
fn shell(folder: &Folder, script: &str) -> Command {
    let own = Path::new(env!("CARGO_BIN_EXE_scopc")).parent().unwrap().to_owned();
    let others = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths([own].into_iter().chain(std::env::split_paths(&others))).unwrap();
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(folder.path("")).env("PATH", path);
    // A Make project must not inherit the settings of the `make` that runs the tests.
    command.env_remove("MAKEFLAGS").env_remove("MAKELEVEL");
    command
}

pub fn sh(folder: &Folder, script: &str) -> Ran {
    run(&mut shell(folder, script))
}

pub fn text(folder: &Folder, name: &str) -> String {
    std::fs::read_to_string(folder.path(name)).unwrap()
}

/// A folder with [`PRODUCT`] as `p.c`.
pub fn product() -> Folder {
    let folder = Folder::new();
    folder.write("p.c", PRODUCT);
    folder
}

/// A stencil whose statement is on line 5, in `kernel.c`.
fn sweep() -> Folder {
    let folder = Folder::new();
    let region =
        "for (int i = 1; i < n; i++)\nfor (int j = 0; j < n - 1; j++)\nS: a[i][j] = a[i - 1][j + 1] + 1;";
    kernel(&folder, "int n, double a[n][n]", region);
    folder
}

/// What the file `name` prints when it is built with OpenMP.
#[track_caller]
pub fn printed(folder: &Folder, name: &str) -> String {
    cc("-fopenmp", &folder.path(name), &folder.path("built")).exits(0);
    sh(folder, "./built").exits(0).stdout
}
