//! The commands that the manual shows, the manual page and the completions.

use std::process::Command;

use libtest_mimic::Trial;

use super::sh;
use crate::support::{Folder, Ran, is_full, path, run, scopc, trial, trials};

pub fn trials() -> Vec<Trial> {
    let mut all = trials![the_page_and_the_completions_have_every_command, the_worked_kernel_is_as_shown];
    let pages = path("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    for page in pages.chain([path("README.md")]).filter(|page| page.extension() == Some("md".as_ref())) {
        let name = page.file_name().unwrap().display();
        let script = script(&std::fs::read_to_string(&page).unwrap());
        all.extend((!script.is_empty()).then(|| trial(format!("manual::{name}"), move || run_page(&script))));
    }
    all
}

/// How the commands start that build scopc itself, or that need a GPU, a download or another tool.
const NOT_RUN: [&str; 11] = [
    "make demo",
    "make test",
    "make install",
    "make wheel",
    "pip install",
    "pluto ",
    "cargo ",
    "SCOPC_SEEDS=",
    "gpu/run.sh",
    "nvcc ",
    "scopc bench --strict",
];

/// How those start that take long.
const FULL_ONLY: [&str; 4] = [
    "scopc bench --target cuda",
    "scopc compile --target hls -v",
    "scopc tune",
    "scopc compile polybench/gemm.c --tuning",
];

/// The commands in the shell blocks of a page.
fn script(page: &str) -> String {
    let page = page.replace("\\\n", " ");
    let commands = page.split("```").skip(1).step_by(2).flat_map(|block| {
        let prompt = [("sh\n", ""), ("console\n", "$ ")].into_iter().find(|one| block.starts_with(one.0));
        block.lines().skip(1).filter_map(move |line| line.strip_prefix(prompt?.1))
    });
    let starts = |line: &str, list: &[&str]| list.iter().any(|start| line.starts_with(start));
    Vec::from_iter(
        commands.filter(|line| !starts(line, &NOT_RUN) && (is_full() || !starts(line, &FULL_ONLY))),
    )
    .join("\n")
}

fn run_page(script: &str) {
    let folder = Folder::new();
    run(Command::new("cp").arg("-r").args(["examples", "polybench"].map(path)).arg(folder.path(""))).exits(0);
    sh(&folder, &format!("set -x\n{script}")).exits(0);
}

fn the_worked_kernel_is_as_shown() {
    let page = std::fs::read_to_string(path("docs/architecture.md")).unwrap();
    let blocks =
        Vec::from_iter(page.split("```").filter_map(|block| block.strip_prefix("console\n$ scopc ")));
    assert!(blocks.len() >= 6);
    for block in blocks {
        let (words, shown) = block.split_once(" examples/rows.c\n").unwrap();
        shown.lines().fold(scopc(words, path("examples/rows.c")).exits(0), Ran::says);
    }
}

fn the_page_and_the_completions_have_every_command() {
    let folder = Folder::new();
    sh(&folder, "scopc completions bash | bash -n").exits(0);
    for words in ["man", "completions bash", "completions zsh", "completions fish"] {
        let text = sh(&folder, &format!("scopc {words}")).exits(0).stdout.replace("\\-", "-");
        for word in ["compile", "explain", "tune", "ppcg", "load-schedule", "dump-sizes"] {
            assert!(text.contains(word), "`scopc {words}` lacks {word}");
        }
    }
}
