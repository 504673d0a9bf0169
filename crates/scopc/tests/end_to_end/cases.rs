//! One test for each C file. A line with `expect: TEXT` in the file names text that scopc must print.

use std::path::{Path, PathBuf};

use libtest_mimic::Trial;

use crate::support::{Folder, c_files, command, path, run, sample, scopc, shared, trial, turns};

type Check = fn(&Path);

pub fn trials() -> Vec<Trial> {
    let folders: [(&str, Check); 6] = [
        ("tests/refused", refused),
        ("tests/malformed", malformed),
        ("examples", example),
        ("polybench", kernel),
        ("kernels", other_kernel),
        ("../shared/cases/malformed", shared_malformed),
    ];
    let each = |(folder, check): (&str, Check)| {
        let case = |file: PathBuf| {
            trial(format!("{folder}/{}", file.file_name().unwrap().display()), move || check(&file))
        };
        let every = if folder.ends_with("polybench") || folder == "kernels" { 2 } else { 1 };
        shared(folder, |folder| sample(every, c_files(&path(folder))).map(case).collect())
    };
    folders.into_iter().flat_map(each).collect()
}

fn expectations(file: &Path) -> Vec<String> {
    let text = String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned();
    let found = text.lines().filter_map(|line| line.split_once("expect: "));
    found.map(|(_, rest)| rest.trim_end_matches("*/").trim().to_owned()).collect()
}

pub fn expect(file: &Path, ran: crate::support::Ran) -> crate::support::Ran {
    expectations(file).iter().fold(ran, |ran, text| ran.says(text))
}

fn refused(file: &Path) {
    let kept = scopc("compile", file).exits(0).says("warning").says("stays as written");
    assert_eq!(kept.bytes, std::fs::read(file).unwrap());
    expect(file, kept);
    expect(file, fails_without_output("--strict", file));
}

fn fails_without_output(flags: &str, file: &Path) -> crate::support::Ran {
    let folder = Folder::new();
    let ran = run(command(&format!("compile {flags}"), file).arg("-o").arg(folder.path("out.c"))).exits(1);
    assert_eq!(folder.path("").read_dir().unwrap().count(), 0);
    ran
}

fn malformed(file: &Path) {
    expect(file, fails_without_output("", file));
}

fn example(file: &Path) {
    scopc("verify --strict", file).exits(0).says("the new code ran 2 times, the fallback 0 times");
}

fn kernel(file: &Path) {
    let sizes = ["-DMINI_DATASET", "-DMEDIUM_DATASET"];
    let plain =
        sizes.into_iter().flat_map(|size| [size.to_owned(), format!("{size} -DPOLYBENCH_USE_C99_PROTO")]);
    let tiled = "-DSMALL_DATASET -DPOLYBENCH_USE_SCALAR_LB -DPOLYBENCH_USE_RESTRICT --tile-size 8".to_owned();
    for flags in turns(plain, file.file_name().unwrap().len()).into_iter().chain([tiled]) {
        let ran = scopc(&format!("verify --strict --threads 1,5 {flags}"), file).exits(0);
        assert_eq!(ran.stdout.matches("the new code ran 1 time, the fallback 0 times").count(), 2, "{flags}");
        assert!(!ran.stdout.contains(" 0 values"), "{flags}");
    }
}

fn other_kernel(file: &Path) {
    for flags in ["-DMEDIUM_DATASET", "-DSMALL_DATASET --tile-size 9 --cpu avx2"] {
        scopc(&format!("verify --strict --threads 3 {flags}"), file).exits(0).says("the fallback 0 times");
    }
}

fn shared_malformed(file: &Path) {
    let expected = expectations(file).concat();
    let needs_strict = expected.contains("--strict");
    let ran = fails_without_output(if needs_strict { "--strict" } else { "" }, file);
    if needs_strict {
        scopc("compile", file).exits(0).says("warning").says("hint:");
    }
    let mut lines = expected.split(|next: char| !next.is_ascii_digit()).filter(|number| !number.is_empty());
    assert!(lines.any(|line| ran.stderr.contains(&format!(".c:{line}:"))), "{expected}\n{}", ran.stderr);
}
