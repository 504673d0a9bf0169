//! Seeded random programs must verify on every back end. `SCOPC_SEEDS=FIRST..END` tries others.

mod program;
mod writer;

use std::path::Path;
use std::process::Command;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use libtest_mimic::Trial;
use program::Program;

use crate::support::{Folder, Ran, cc, command, run, trial};

struct Target {
    name: &'static str,
    /// The flags that seeds take in turn.
    modes: &'static [&'static str],
    /// The number of seeds in `make test`, and in `make test-full`.
    seeds: [u64; 2],
    /// What [`Outcome::Reordered`] means, and how many programs must reach it in `make test-full`.
    goal: (&'static str, usize),
}

const TARGETS: [Target; 3] = [
    Target {
        name: "c",
        modes: &["", "--tile-size 3", "--tile-size 8"],
        seeds: [25, 500],
        goal: ("tiles or threads", 200),
    },
    Target {
        name: "cuda",
        modes: &[
            "--emulate",
            "--emulate --tile-size 3 --texture all",
            "--emulate --texture all",
            "--emulate --tile-size 8",
            "--emulate --texture profitable --sizes {kernel[k]->tile[5,6,3];kernel[k]->block[2,4];kernel[k]->grid[2,1]}",
        ],
        seeds: [20, 900],
        goal: ("kernels", 500),
    },
    Target {
        name: "hls",
        modes: &[
            "--param n=-2..22,m=0..21",
            "--param n=-2..22,m=0..21 --tile-size 4 --pin tasks=each",
            "--param n=13,m=21 --max-dsp 300",
            "--param n=-2..22,m=0..21 --max-memory 6000",
            "--param n=-2..22,m=0..21 --tile-size 16 --pin tasks=fused",
            "--param n=-2..22,m=0..21 --hls-dialect merlin",
        ],
        seeds: [20, 700],
        goal: ("the design and not the fallback", 500),
    },
];

/// Switches off the passes of gcc that miscompile originals.
const TAME: &str = "-fno-tree-vectorize -fno-tree-loop-distribution -fno-loop-unroll-and-jam";

/// For each target, the programs tried, those whose new code ran, and those that reached its goal.
static COUNTS: [[AtomicUsize; 3]; TARGETS.len()] = [const { [const { AtomicUsize::new(0) }; 3] }; _];

pub fn trials() -> Vec<Trial> {
    let mut all = vec![trial("random::a_failure_shrinks".into(), a_failure_shrinks)];
    for (Target { name, modes, seeds, .. }, counts) in TARGETS.iter().zip(&COUNTS) {
        all.extend(crate::support::seeds(*seeds).map(|seed| {
            let flags = format!("--target {name} {}", modes[seed as usize % modes.len()]);
            trial(format!("random::{name}_{seed}"), move || check(seed, &flags, counts))
        }));
    }
    all
}

pub fn report() {
    for (Target { name, seeds, goal: (goal, least), .. }, counts) in TARGETS.iter().zip(&COUNTS) {
        if let [all @ (1..), ran, reached] = counts.each_ref().map(|count| count.load(Relaxed)) {
            println!("{all} random programs for {name}: the new code ran in {ran}, with {goal} in {reached}");
            // A design cannot call the host's functions, which some programs do.
            let share = if *name == "hls" { 75 } else { 90 };
            // A sample may be unlucky.
            let share = match all {
                ..20 => 0,
                20..200 => 50,
                _ => share,
            };
            assert!(100 * ran >= share * all, "the new code must run in {share}% of them");
            assert!((all as u64) < seeds[1] || reached >= *least, "at least {least} must have {goal}");
        }
    }
}

/// gcc 12 miscompiles some of the originals, which `verify` compares with. Each program also checks itself
/// against an unoptimised copy. The fault is gcc's if the original fails that check, or the new code passes.
fn original_is_miscompiled(file: &Path, flags: &str, folder: &Folder) -> bool {
    cc("-O3 -march=native", file, &folder.path("plain")).exits(0);
    let passes = |command: &mut Command| run(command).status == Some(0);
    let new_passes = |count| passes(command(&format!("run {flags}"), file).env("OMP_NUM_THREADS", count));
    !passes(&mut Command::new(folder.path("plain"))) || ["1", "2", "5"].into_iter().all(new_passes)
}

#[derive(Debug, PartialEq)]
enum Outcome {
    Declined,
    Ran,
    /// The new code ran, and has tiles or threads or used a device.
    Reordered,
}

fn outcome(program: &Program, flags: &str) -> Result<Outcome, String> {
    let folder = Folder::new();
    let file = folder.write("random.c", program.text());
    let mut verify = command(&format!("verify --partial --threads 1,2,5 {flags}"), &file);
    // The compiler leaves the new code in the folder, which spares generating it again.
    let mut ran = run(verify.current_dir(folder.path("")).env("CC", "cc -save-temps=cwd"));
    let says = |ran: &Ran, texts: &[&str]| texts.iter().any(|text| ran.stderr.contains(text));
    if says(&ran, &["differs first", "crashed"]) && original_is_miscompiled(&file, flags, &folder) {
        ran = run(verify.env("CC", format!("cc -save-temps=cwd {TAME}")));
    }
    // isl's AST builder gives up on a few valid schedules. Any other failure of isl comes from misuse.
    let is_faulty = says(&ran, &["please report"])
        || ran.stderr.matches("isl failed").count()
            > ran.stderr.matches("the AST builder gave no result").count();
    let has_tiles = |entry: std::io::Result<std::fs::DirEntry>| {
        let path = entry.unwrap().path();
        path.extension().is_some_and(|end| end == "i")
            && std::fs::read_to_string(path).unwrap().contains("_tile")
    };
    let is_reordered = match flags {
        _ if flags.contains("--target cuda") => crate::cuda::launches(&ran.stdout) > 0,
        _ if flags.contains("--target hls") => true,
        _ => folder.path("").read_dir().unwrap().any(has_tiles),
    };
    match ran.status {
        Some(0) if !is_faulty && is_reordered => Ok(Outcome::Reordered),
        Some(0) if !is_faulty => Ok(Outcome::Ran),
        Some(1) if !is_faulty && says(&ran, &["wrote nothing that later code can read"]) => Ok(Outcome::Ran),
        Some(1) if !is_faulty && says(&ran, &["the new code never ran", "there is no new code"]) => {
            Ok(Outcome::Declined)
        }
        _ => Err(ran.stdout + &ran.stderr),
    }
}

fn check(seed: u64, flags: &str, counts: &[AtomicUsize; 3]) {
    let program = writer::program(seed);
    counts[0].fetch_add(1, Relaxed);
    let Ok(found) = outcome(&program, flags) else {
        let small = program.shrunk(|smaller| outcome(smaller, flags).is_err());
        let file = format!("{}/random_{seed}.c", env!("CARGO_TARGET_TMPDIR"));
        std::fs::write(&file, small.text()).unwrap();
        panic!("scopc verify {flags} {file}\n{}{:?}", small.region(), outcome(&small, flags));
    };
    counts[1].fetch_add((found != Outcome::Declined).into(), Relaxed);
    counts[2].fetch_add((found == Outcome::Reordered).into(), Relaxed);
}

/// A false promise about overlap stands in for a fault.
fn a_failure_shrinks() {
    let fails = |program: &Program| outcome(program, "--assume-no-alias --tile-size 3").is_err();
    let large = (0..2000)
        .step_by(16)
        .map(writer::program)
        .filter(|one| one.region().lines().count() > 12)
        .find(fails)
        .unwrap();
    let small = large.shrunk(fails);
    assert!(fails(&small) && small.region().lines().count() <= 8, "{}", small.region());
}
