//! The user's own steps.

use fastrand::Rng;
use libtest_mimic::Trial;

use super::{PRODUCT, printed, product, sh, sweep, text};
use crate::support::{Folder, benchmarks, command, kernel, run, sample, seeds, trial, trials, turns};

const TARGETS: [&str; 3] = ["c", "cuda", "hls"];

pub fn trials() -> Vec<Trial> {
    let mut all = trials![
        steps_give_their_loops,
        a_script_runs_on_every_target,
        an_illegal_step_is_named_with_its_pair,
        a_wrong_script_is_refused,
        pragmas_hold_steps,
        a_temporary_gets_copies,
        each_region_has_its_own_steps,
        the_library_takes_files_and_gives_the_parts_of_messages,
    ];
    for (at, one) in sample(4, benchmarks().into_iter().enumerate()) {
        all.push(trial(format!("scripts::round_trip/{}", one.name), move || {
            // Only the kernels of PolyBench have the sizes that a design needs.
            let is_sized = !one.file.iter().any(|part| part == "kernels");
            for target in turns(TARGETS, at / 4).into_iter().filter(|target| is_sized || *target != "hls") {
                let folder = Folder::new();
                let flags = format!(
                    "--target {target} {} {}",
                    one.flags,
                    if target == "hls" { "-DMINI_DATASET" } else { "" }
                );
                folder.write(
                    "s.script",
                    run(&mut command(&format!("dump script {flags}"), &one.file)).exits(0).stdout,
                );
                for (more, name) in [("", "default"), ("--script s.script", "scripted")] {
                    run(command(&format!("compile {flags} {more} -o out"), &one.file)
                        .current_dir(folder.path("")))
                    .exits(0);
                    std::fs::rename(folder.path("out"), folder.path(name)).unwrap();
                }
                sh(&folder, "diff -r default scripted").exits(0);
            }
        }));
    }
    all.extend(
        seeds([8, 400])
            .map(|seed| trial(format!("scripts::random/{seed}"), move || is_right_or_refused(seed))),
    );
    all
}

fn steps_give_their_loops() {
    let folder = product();
    for (steps, shown) in [
        ("split S_0 | S_1\ninterchange S_1: k, j", "for each k\n    for each j"),
        ("tile: i by 8, j by 16", "tile of 8 along i"),
        ("reverse: j", "for each -j"),
        ("skew: j => i + j", "for each i + j"),
        ("thread: j", "for each i\n  for each j, in parallel"),
    ] {
        folder.write(
            "my steps",
            format!("\u{feff}script 1\r\n# caf\u{e9}\r\n\t{}\r\n", steps.replace('\n', "\r\n")),
        );
        let flags = "--strict p.c --script 'my steps'";
        sh(&folder, &format!("scopc compile {flags} -o out.c; scopc explain {flags} --html page")).exits(0);
        assert_eq!(printed(&folder, "out.c"), printed(&folder, "p.c"));
        let tree = text(&folder, "page")
            .replace(", with vectors", "")
            .replace("i, in parallel", "i")
            .replace("k, in parallel", "k");
        assert!(tree.contains(shown), "{steps}: {tree}");
    }
    sh(&folder, "scopc compile p.c --script 'my steps' -o 'my steps'").exits(1);
}

fn a_script_runs_on_every_target() {
    let folder = product();
    folder.write("s.script", "split S_0 | S_1\ninterchange S_1: k, i, j\ntile S_1: j by 10\n");
    for target in ["c", "cuda --emulate", "hls --param n=0..70"] {
        sh(&folder, &format!("scopc verify --strict p.c --script s.script --target {target}")).exits(0);
    }
}

fn an_illegal_step_is_named_with_its_pair() {
    let folder = sweep();
    for (steps, blamed) in [
        ("tile: j by 4\ninterchange: j, i", "`interchange: j, i` (s.script:2)"),
        ("thread: i\nunroll: j by 2", "`thread: i` (s.script:1)"),
    ] {
        folder.write("s.script", steps);
        sh(&folder, "scopc compile kernel.c --script s.script -o out")
            .exits(1)
            .says(blamed)
            .says("[1, 1] (line 5) and S_0[2, 0] (line 5)");
        assert!(!folder.path("out").exists());
    }
    folder.write("s.script", "interchange: j, i\nskew: j => i + j");
    sh(&folder, "scopc verify --strict kernel.c --script s.script").exits(0);
}

fn a_wrong_script_is_refused() {
    let folder = sweep();
    for (steps, why) in [
        ("script 2", "has version 2"),
        ("twist: i", "starts with none of"),
        ("tile S_9: i by 4", "the region has: S_0"),
        ("tile: i by 0", "a number from 1"),
        ("reverse: k", "are: i, j"),
        ("skew: j => i * j", "no affine function"),
        ("skew: j => i", "too few loops"),
        ("unroll: j", "more than 256"),
        ("promote S_0", "no product"),
        ("grid: j", "the script"),
        ("region other\nreverse: j", "no such region"),
    ] {
        folder.write("s.script", steps);
        sh(&folder, "scopc compile kernel.c --script s.script").exits(1).says(why);
    }
}

fn pragmas_hold_steps() {
    let folder = Folder::new();
    let compile = |step: &str| {
        folder.write(
            "p.c",
            PRODUCT.replace("#pragma scop\n", &format!("#pragma scopc step {step}\n#pragma scop\n")),
        );
        sh(&folder, "scopc verify --strict p.c; scopc compile p.c")
    };
    compile("reverse: j").exits(0).says("[-j");
    compile("reverse: k").exits(1).says("this step").says("p.c:7");
}

fn a_temporary_gets_copies() {
    let folder = Folder::new();
    kernel(
        &folder,
        "int n, double a[n], double t",
        "for (int i = 0; i < n; i++) { t = a[i] + 1; a[i] = t * t; }",
    );
    folder.write("s.script", "thread: i");
    sh(&folder, "scopc verify --strict kernel.c --script s.script").exits(0);
    sh(&folder, "scopc compile kernel.c --script s.script --disable all").exits(1);
    // These tiles are not enclosed, so the copies cannot move with them.
    folder.write("s.script", "tile: i by 5\nvectorise: i");
    sh(&folder, "scopc verify -fsanitize=address --strict kernel.c --script s.script").exits(0);
}

fn each_region_has_its_own_steps() {
    let folder = Folder::new();
    let region = "for (int i = 1; i < n; i++) a[i] += a[i - 1];\n#pragma endscop\n#pragma scop\nfor (int i = 0; i < n; i++) a[i] += 1;";
    kernel(&folder, "int n, double a[n]", region);
    let verify = |steps: &str| {
        folder.write("s.script", steps);
        sh(&folder, "scopc verify kernel.c --script s.script")
    };
    verify("region f 2\nreverse: i").exits(0);
    verify("region f\nreverse: i").exits(1).says("depends on it");
    verify("reverse: i").exits(1).says("names no region");
}

fn the_library_takes_files_and_gives_the_parts_of_messages() {
    let folder = sweep();
    let file = folder.path("kernel.c");
    let mut options = scopc::Options::default();
    options.script = Some(folder.write("s.script", "reverse: i"));
    let error = scopc::compile(&file, &options).unwrap_err();
    let [only] = error.diagnostics() else { panic!("{error}") };
    assert!(only.is_error && only.summary.starts_with("`reverse: i`"));
    assert_eq!(Vec::from_iter(only.places.iter().map(|place| (place.line, place.column))), [(5, 4), (5, 14)]);

    options.script = None;
    let (saved, _) = scopc::schedules(&file, &options, scopc::Notation::Isl).unwrap();
    options.schedule = Some(folder.write("s.yaml", saved));
    assert_eq!(scopc::compile(&file, &options).unwrap().diagnostics, []);
    options.tuning = Some(folder.write("t.tuning", "version: 2"));
    assert!(scopc::compile(&file, &options).unwrap_err().to_string().contains("version 2"));
}

/// Two nests with dependences in several directions, and a temporary.
const TANGLE: &str = "for (int t = 0; t < 3; t++) {
  for (int i = 1; i < 19; i++) for (int j = 1; j < 19; j++) { s = a[i][j] * 0.5; b[i][j] = s + b[i][j - 1] + a[i - 1][j]; }
  for (int i = 1; i < 19; i++) for (int j = 1; j < 19; j++) a[i][j] = b[i][j] * 0.25 - b[i + 1][j];
}";

/// Adds the random steps that are taken, and expects a located refusal of the others.
fn is_right_or_refused(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let folder = Folder::new();
    let file = kernel(&folder, "double a[20][20], double b[20][20], double s", TANGLE);
    let mut program = scopc::script::Program::open(&file, &Default::default()).unwrap();
    let region = &mut program.regions[0];
    for _ in 0..12 {
        let statements = region.statements().unwrap();
        let [one, other] = [(); 2].map(|()| random.choice(&statements).unwrap());
        let [a, b] = [(); 2].map(|()| random.choice(&one.loops).unwrap());
        let (named, size) = (random.choice(["", &one.name]).unwrap(), random.i32(2..6));
        let steps = [
            format!("interchange {named}: {a}, {b}"),
            format!("reverse {named}: {a}"),
            format!("skew {named}: {a} => {a} + {b}"),
            format!("tile {named}: {a} by {size}"),
            format!("unroll {named}: {a} by 2"),
            format!("unroll-and-jam {named}: {a} by 2"),
            format!("fuse {} {}", one.name, other.name),
            format!("split {} | {}: {a}", one.name, other.name),
            format!("thread {named}: {a}"),
            format!("vectorise {named}: {a}"),
        ];
        if let Err(error) = region.apply(random.choice(&steps).unwrap()) {
            assert!(!error.to_string().contains("internal error"), "{error}");
        }
    }
    folder.write("s.script", program.script());
    sh(&folder, "cat s.script; scopc verify -fsanitize=address --strict kernel.c --script s.script").exits(0);
}
