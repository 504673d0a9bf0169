//! The CUDA back end. Kernels run on the emulator, and nvcc builds them if it is on `PATH`.

mod commands;
mod data;
mod faults;
mod mapping;
mod suites;
pub mod textures;

use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{Folder, Ran, command, kernel, run, scopc, trial};

pub fn trials() -> Vec<Trial> {
    [
        commands::trials(),
        data::trials(),
        faults::trials(),
        mapping::trials(),
        suites::trials(),
        textures::trials(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// A trial that is skipped without nvcc.
pub fn with_nvcc(name: String, test: impl FnOnce() + Send + 'static) -> Trial {
    static IS_THERE: std::sync::LazyLock<bool> =
        std::sync::LazyLock::new(|| Command::new("nvcc").arg("--version").output().is_ok());
    let skipped = if *IS_THERE { "" } else { " (skipped: nvcc is absent)" };
    trial(format!("{name}{skipped}"), test).with_ignored_flag(!*IS_THERE)
}

const VERIFY: &str = "verify --strict --target cuda --emulate";

/// The launches that the report of `verify` counts, in all regions.
pub fn launches(report: &str) -> u64 {
    let count = |rest: &str| rest.split(' ').next().unwrap().parse::<u64>().unwrap();
    report.split(", kernels ").skip(1).map(count).sum()
}

/// Verifies `file`, which must launch kernels.
#[track_caller]
fn verified(flags: &str, file: &Path) -> Ran {
    let ran = scopc(&format!("{VERIFY} {flags}"), file).exits(0);
    assert!(launches(&ran.stdout) > 0, "{}{}", ran.stdout, ran.stderr);
    ran
}

/// What `compile -v` prints, and the kernels that it writes into `folder`.
#[track_caller]
fn compiled(flags: &str, file: &Path, folder: &Folder) -> (Ran, String) {
    let words = format!("compile --strict --target cuda -v {flags}");
    let ran = run(command(&words, file).arg("-o").arg(folder.path("out"))).exits(0);
    let name = format!("out/{}_kernels.cu", file.file_stem().unwrap().display());
    (ran, std::fs::read_to_string(folder.path(&name)).unwrap())
}

/// Runs the command that `compile` printed, for an H100. The result has what ptxas reports.
#[track_caller]
fn built(printed: &Ran, more: &str) -> Ran {
    let line = format!("{} {more}", printed.stdout.trim_end().replace("-arch native", "-arch sm_90"));
    run(Command::new("sh").args(["-c", &line]).env("NVCC_APPEND_FLAGS", "-Xptxas -v")).exits(0)
}
