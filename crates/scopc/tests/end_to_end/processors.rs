//! Output for `--cpu neon` prints on an emulated Arm processor what the original prints there.

use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{Folder, c_files, command, path, run, sample, trial};

const COMPILER: &str = "aarch64-linux-gnu-gcc";
const EMULATOR: &str = "qemu-aarch64";

fn printed(folder: &Folder, source: &Path, beside: &Path, flags: &[&str]) -> String {
    let program = folder.path("program");
    let mut build = Command::new(COMPILER);
    build.args(["-static", "-ffp-contract=off", "-DMEDIUM_DATASET"]).args(flags).arg("-iquote").arg(beside);
    run(build.arg(source).arg("-o").arg(&program).arg("-lm")).exits(0);
    run(Command::new(EMULATOR).arg(program).env("OMP_NUM_THREADS", "3")).exits(0).stdout
}

fn on_arm(file: &Path) {
    let folder = Folder::new();
    let new = run(command("compile --strict --insist --cpu neon -DMEDIUM_DATASET", file).env("CC", COMPILER))
        .exits(0);
    let beside = file.parent().unwrap();
    let found = printed(&folder, &folder.write("new.c", new.stdout), beside, &["-O3", "-fopenmp"]);
    assert_eq!(found, printed(&folder, file, beside, &["-O1"]));
}

pub fn trials() -> Vec<Trial> {
    let is_at_hand =
        [COMPILER, EMULATOR].iter().all(|tool| Command::new(tool).arg("--version").output().is_ok());
    let files = [c_files(&path("polybench")), c_files(&path("kernels"))].concat();
    let each = sample(12, files).map(|file| {
        let name = format!("processors::neon/{}", file.file_stem().unwrap().display());
        trial(name, move || on_arm(&file)).with_ignored_flag(!is_at_hand)
    });
    each.collect()
}
