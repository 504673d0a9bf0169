//! Whole programs print what the original prints, and get the loops that `tests/programs.yaml` lists.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::Trial;
use serde_json::Value;

use crate::cases::expect;
use crate::support::{Folder, c_files, command, path, reference, run, sample, scopc, shared, trial, turns};

const SANITIZED: &str = "-O1 -fsanitize=address,undefined -fno-sanitize-recover=all";

pub fn trials() -> Vec<Trial> {
    let probe = Command::new("sh")
        .arg("-c")
        .arg("echo 'int main(){}' | clang -fopenmp -fsanitize=address -xc - -o /dev/null")
        .output();
    let has_clang = probe.is_ok_and(|output| output.status.success());
    let each = |folder: &str| {
        let case = |kind: &str, check: fn(&Path), file: PathBuf| {
            trial(format!("{folder}/{}::{kind}", file.file_name().unwrap().display()), move || check(&file))
        };
        let files = || c_files(&path(folder)).into_iter();
        let clang = if has_clang { "clang" } else { "clang (skipped: clang or its libraries are absent)" };
        (sample(2, files()).map(|file| case("loops", has_its_loops, file)))
            .chain(files().map(|file| case("gcc", |file| prints_the_same(file, "gcc"), file)))
            .chain(sample(4, files()).map(|file| {
                case(clang, |file| prints_the_same(file, "clang"), file).with_ignored_flag(!has_clang)
            }))
            .collect()
    };
    ["tests/programs", "../shared/cases/programs"]
        .into_iter()
        .flat_map(|folder| shared(folder, each))
        .collect()
}

/// With the cost model's choice at full speed, and then with tiles and threads wherever they are legal.
fn prints_the_same(file: &Path, compiler: &str) {
    let folder = Folder::new();
    let expected = reference("", file);
    let modes = [("--insist", "-O3 -march=native"), ("--tile-size 4", SANITIZED)];
    let turn = file.file_name().unwrap().len();
    for (mode, flags) in if compiler == "gcc" { modes.into() } else { turns(modes, turn) } {
        run(command(&format!("compile --strict {mode}"), file)
            .arg("-o")
            .arg(folder.path("new.c"))
            .env("CC", compiler))
        .exits(0);
        let mut build = Command::new(compiler);
        build
            .args(flags.split(' '))
            .args(["-fopenmp", "-ffp-contract=off", "-iquote"])
            .arg(file.parent().unwrap());
        run(build.arg(folder.path("new.c")).arg("-o").arg(folder.path("new")).arg("-lm")).exits(0);
        for threads in ["1", "5"] {
            let ran = run(Command::new(folder.path("new")).env("OMP_NUM_THREADS", threads)).exits(0);
            assert_eq!(ran.stdout, expected, "`{mode}` with {threads} threads");
        }
    }
}

/// The outermost tile loops in `nodes`, with a `*` on those that threads share.
fn tiles(nodes: &Value) -> Vec<String> {
    let mut found = Vec::new();
    let mut is_team = false;
    for node in nodes.as_array().into_iter().flatten() {
        let mut inside: Vec<_> = ["body", "then", "else"].iter().flat_map(|key| tiles(&node[key])).collect();
        // The block of a team has whole nests, and any other has versions of one.
        if !std::mem::replace(&mut is_team, node["kind"] == "pragma") {
            inside.dedup();
        }
        let name = stem(&node["counter"]);
        let bound = node["body"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|node| stem(&node["name"]).strip_suffix("_tile"));
        let lines = (name == "turn").then(|| format!("lines of {}", Vec::from_iter(bound).join(" and ")));
        match name.strip_suffix("_tile").or((name == "wave").then_some(name)).or(lines.as_deref()) {
            Some(name) => {
                let mark = if node["run"] == "parallel" { "*" } else { "" };
                found.push(format!("{name}{mark} {}", inside.join(" ")).trim_end().to_owned());
            }
            None => found.extend(inside),
        }
    }
    found
}

fn stem(name: &Value) -> &str {
    name.as_str().unwrap_or_default().trim_end_matches(|last: char| last.is_ascii_digit())
}

fn has_its_loops(file: &Path) {
    let verified = scopc("verify --strict --partial --threads 5 --tile-size 8", file).exits(0);
    // The shared programs use `expect:` in another sense.
    let verified = if file.starts_with(path("tests")) { expect(file, verified) } else { verified }.stdout;
    let regions: Vec<Value> =
        serde_json::from_str(&scopc("dump ast --format json --tile-size 8 --cpu avx2", file).exits(0).stdout)
            .unwrap();
    let describe = |(line, region): (&str, &Value)| {
        let counts: Vec<_> = line
            .rsplit_once(" ran ")
            .unwrap()
            .1
            .split(' ')
            .filter(|word| word.parse::<u64>().is_ok())
            .collect();
        let loops = Some(tiles(region).join(", ")).filter(|all| !all.is_empty()).unwrap_or("no tiles".into());
        format!("{} new, {} fallback; {loops}", counts[0], counts[1])
    };
    let found: Vec<_> = verified.lines().zip(&regions).map(describe).collect();
    let listed = std::fs::read_to_string(path("tests/programs.yaml")).unwrap();
    let (listed, name): (BTreeMap<String, Vec<String>>, _) =
        (serde_yaml_ng::from_str(&listed).unwrap(), file.file_stem().unwrap().to_str().unwrap());
    assert!(listed.get(name) == Some(&found), "found:\n{name}:\n  - {}\n", found.join("\n  - "));
}
