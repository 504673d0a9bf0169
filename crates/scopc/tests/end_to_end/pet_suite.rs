//! pet's own test inputs, each with the YAML that pet prints for it.

use std::path::Path;

use libtest_mimic::Trial;
use scopc::pet;

use crate::support::{Folder, c_files, cc, command, path, run, scopc, shared, trial};

pub fn trials() -> Vec<Trial> {
    shared("../shared/pet-tests", |root| {
        let mut trials = Vec::new();
        for (folder, flags) in
            [("", ""), ("autodetect/", "--autodetect"), ("encapsulate/", "--encapsulate-dynamic-control")]
        {
            for file in c_files(&path(root).join(folder)) {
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

fn has_pets_model(file: &Path, flags: &str) {
    let stored = std::fs::read_to_string(file.with_extension("scop")).unwrap();
    let printed = scopc(&format!("pet {flags}"), file).exits(0).stdout;
    let [ours, pets] = [&printed, &stored].map(|text| pet::from_yaml(text).unwrap().remove(0));
    if let Some(difference) = ours.difference(&pets).unwrap() {
        panic!("{difference}");
    }
    assert_eq!(ours.bytes, pets.bytes);
    // pet's is empty where the first statement is an inlined call.
    if !pets.indent.is_empty() {
        assert_eq!(ours.indent, pets.indent);
    }
}

/// These files are not whole programs. `tests/programs` runs each of their constructs.
fn compiles(file: &Path) {
    let folder = Folder::new();
    run(command("compile --strict", file).arg("-o").arg(folder.path("new.c"))).exits(0);
    cc("-c -w -fopenmp", &folder.path("new.c"), &folder.path("new.o")).exits(0);
}
