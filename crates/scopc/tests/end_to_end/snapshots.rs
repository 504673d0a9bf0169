//! The generated code of small inputs on each target. `UPDATE_EXPECT=1` rewrites the expected files.

use std::path::Path;

use expect_test::expect_file;
use libtest_mimic::Trial;
use scopc::{Cpu, Options, Target};

use crate::support::{c_files, path, trial};

pub fn trials() -> Vec<Trial> {
    let targets = [
        ("c", Target::C),
        ("cuda", Target::Cuda(Default::default())),
        ("hls", Target::Hls(Default::default())),
    ];
    let mut all = Vec::new();
    for file in c_files(&path("tests/snapshots")) {
        for (name, target) in targets.clone() {
            let file = file.clone();
            let case = format!("snapshots/{}.{name}", file.file_stem().unwrap().display());
            let expected = path(&format!("tests/{case}.out"));
            all.push(trial(case, move || expect_file![expected].assert_eq(&rendered(&file, target))));
        }
    }
    all
}

/// The warnings, the user's file, and the device's code. The other files do not depend on the input.
fn rendered(file: &Path, target: Target) -> String {
    let mut options = Options::default();
    options.target = target;
    options.cpu = Cpu::Avx2;
    let compiled = scopc::compile(file, &options).unwrap();
    let mut text = compiled.warnings.concat().replace(path("").to_str().unwrap(), "");
    text += str::from_utf8(&compiled.text).unwrap();
    if let Some((name, code)) = compiled.files.first() {
        text += &format!("\n==== {name} ====\n{}", str::from_utf8(code).unwrap());
    }
    text
}
