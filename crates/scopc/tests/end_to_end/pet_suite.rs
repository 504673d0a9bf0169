//! pet's own test inputs, each with the YAML that pet prints for it.

use std::path::Path;

use libtest_mimic::Trial;
use scopc::pet;

use crate::support::{Folder, c_files, cc, command, path, run, scopc, shared, trial};

pub fn trials() -> Vec<Trial> {
    ["../shared/pet-tests", "../shared/pet-tests-differing"].into_iter().flat_map(suite).collect()
}

fn suite(folder: &str) -> Vec<Trial> {
    shared(folder, |root| {
        let mut trials = Vec::new();
        for (folder, flags) in
            [("", ""), ("autodetect/", "--autodetect"), ("encapsulate/", "--encapsulate-dynamic-control")]
        {
            let inner = path(root).join(folder);
            for file in if inner.exists() { c_files(&inner) } else { Vec::new() } {
                let name = format!("{folder}{}", file.file_name().unwrap().display());
                let copy = file.clone();
                trials.push(trial(format!("pet_suite::model {name}"), move || has_pets_model(&file, flags)));
                if folder != "autodetect/" {
                    trials.push(trial(format!("pet_suite::compile {name}"), move || compiles(&copy)));
                }
            }
        }
        trials
    })
}

/// The parameters and the name of each band in the YAML `text`. pet's comparer asks for the same order of those.
pub fn bands(text: &str) -> Vec<String> {
    let heads = text.split("schedule:").skip(2).filter_map(|rest| rest.split_once("[{"));
    heads.map(|head| head.0.replace(['"', ' ', '\n'], "")).collect()
}

fn has_pets_model(file: &Path, flags: &str) {
    let stored = std::fs::read_to_string(file.with_extension("scop")).unwrap();
    let printed = scopc(&format!("pet {flags}"), file).exits(0).stdout;
    let [ours, mut pets] = [&printed, &stored].map(|text| pet::from_yaml(text).unwrap().remove(0));
    // Versions of clang differ on how they print a named record inside another.
    for (theirs, own) in
        pets.types.iter_mut().zip(&ours.types).filter(|pair| pair.0.definition.contains("    };"))
    {
        theirs.definition.clone_from(&own.definition);
    }
    if let Some(difference) = ours.difference(&pets).unwrap() {
        panic!("{difference}");
    }
    assert_eq!(bands(&printed), bands(&stored));
    assert_eq!(ours.bytes, pets.bytes);
    // pet's is empty where the first statement is an inlined call.
    if !pets.indent.is_empty() {
        assert_eq!(ours.indent, pets.indent);
    }
}

/// These files are not whole programs. `tests/programs` runs each of their constructs.
fn compiles(file: &Path) {
    let folder = Folder::new();
    // This one has a pragma with words that no tool defines, so its region stays as written.
    let is_declined = file.ends_with("independent4.c");
    let compile = if is_declined { "compile" } else { "compile --strict" };
    let ran = run(command(compile, file).arg("-o").arg(folder.path("new.c"))).exits(0);
    assert!(!is_declined || ran.stderr.contains("does not model this"), "{ran:?}");
    cc("-c -w -fopenmp", &folder.path("new.c"), &folder.path("new.o")).exits(0);
}
