//! The comparisons that candidates have lost in earlier runs, which a later run does not repeat.

use std::collections::HashSet;
use std::fs::OpenOptions;
use std::hash::Hasher;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub struct Cache {
    path: PathBuf,
    /// All that a time depends on, beside the generated code.
    setting: Vec<u8>,
    /// The file's lines, each the hash of one comparison.
    lost: HashSet<String>,
}

impl Cache {
    /// The one beside the tuning file `output`.
    pub fn open(output: &Path, setting: Vec<u8>) -> Cache {
        let path = output.with_added_extension("cache");
        let lost = std::fs::read_to_string(&path).unwrap_or_default().lines().map(String::from).collect();
        Cache { path, setting, lost }
    }

    /// The name of the comparison between the programs with these texts.
    pub fn key(&self, new: &[u8], old: &[u8]) -> String {
        let mut hasher = fnv::FnvHasher::default();
        [&self.setting[..], new, old].into_iter().for_each(|part| hasher.write(part));
        format!("{:016x}", hasher.finish())
    }

    pub fn has(&self, key: &str) -> bool {
        self.lost.contains(key)
    }

    pub fn add(&self, key: &str) -> Result<()> {
        let file = OpenOptions::new().create(true).append(true).open(&self.path);
        file.and_then(|mut file| writeln!(file, "{key}")).with_context(|| self.path.display().to_string())
    }
}
