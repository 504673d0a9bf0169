//! The HLS back end. Designs run on the simulator.

mod card;
mod commands;
mod counts;
mod faults;
mod published;
mod real;
mod structure;
mod suites;

use std::path::Path;

use libtest_mimic::Trial;
use serde_json::Value;

use crate::support::{Folder, Ran, command, run, scopc};

pub fn trials() -> Vec<Trial> {
    [
        card::trials(),
        commands::trials(),
        counts::trials(),
        real::trials(),
        faults::trials(),
        published::trials(),
        structure::trials(),
        suites::trials(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

const VERIFY: &str = "verify --strict --target hls";

/// The flags of the published designs.
const MEDIUM: &str = "-DMEDIUM_DATASET -DDATA_TYPE_IS_FLOAT -DPOLYBENCH_USE_SCALAR_LB";

#[track_caller]
fn verified(flags: &str, file: &Path) -> Ran {
    scopc(&format!("{VERIFY} {flags}"), file).exits(0)
}

/// The cycles that the simulator has counted in the first call, and the estimate for its data.
#[track_caller]
fn counts(ran: &Ran) -> [f64; 2] {
    [" took ", "the estimate is "].map(|before| {
        let rest = ran.stderr.split_once(before).unwrap_or_else(|| panic!("{}", ran.stderr)).1;
        rest.split([' ', ';']).next().unwrap().parse().unwrap()
    })
}

/// What `compile` writes for the first region of a file.
struct Design {
    ran: Ran,
    report: Value,
    kernel: String,
    folder: Folder,
}

impl Design {
    #[track_caller]
    fn new(flags: &str, file: &Path) -> Design {
        let folder = Folder::new();
        let ran = run(command(&format!("compile --strict --target hls -v {flags}"), file)
            .arg("-o")
            .arg(folder.path("out")))
        .exits(0);
        let read = |name: &str| std::fs::read_to_string(folder.path("out").join(name)).unwrap();
        let stem = file.file_stem().unwrap().to_string_lossy().replace(['-', ' '], "_");
        let report = serde_json::from_str::<Value>(&read("report.json")).unwrap()[0].clone();
        Design { ran, report, kernel: read(&format!("{stem}_kernel.cpp")), folder }
    }

    /// The entries of the list `key` in all stages.
    fn all(&self, key: &str) -> Vec<&Value> {
        self.report["stages"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|stage| stage[key].as_array().unwrap())
            .collect()
    }

    /// Those of the list `key` in all tasks.
    fn of_tasks(&self, key: &str) -> Vec<&Value> {
        self.all("tasks").into_iter().flat_map(|task| task[key].as_array().unwrap()).collect()
    }

    fn cycles(&self) -> f64 {
        self.report["estimated_cycles"].as_f64().unwrap()
    }

    #[track_caller]
    fn assert_fits(&self) {
        for (name, most) in self.report["budget"].as_object().unwrap() {
            assert!(
                self.report["estimated_resources"][name].as_u64() <= most.as_u64(),
                "{}",
                self.ran.stderr
            );
        }
    }

    #[track_caller]
    fn assert_has(&self, text: &str, count: usize) {
        assert_eq!(self.kernel.matches(text).count(), count, "{text} in\n{}", self.kernel);
    }
}
