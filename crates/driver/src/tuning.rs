//! The file that `scopc tune` writes and `--tuning` reads. It holds only choices, so no file can make the output wrong.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hasher;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use scopc_frontend::{Diagnostic, Region, Selection, SourceFile, Span};
use scopc_sched::Feature;
use scopc_scop::passes::Pass;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Tuning {
    version: u32,
    /// Whether it names the statements of the normal form, and not those of the source's loops.
    #[serde(default)]
    normal_form: bool,
    pub regions: Vec<Entry>,
    #[serde(skip)]
    pub path: PathBuf,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub function: String,
    /// Hashes of the region's preprocessed tokens, and of the types of its arrays.
    text: String,
    types: String,
    /// The names of transformations and passes.
    #[serde(default)]
    pub without: BTreeSet<String>,
    /// As [`scopc_sched::Choices::sizes_of`].
    #[serde(default)]
    pub tiles: BTreeMap<String, Vec<u16>>,
    /// Those of a script, which take the place of the scheduler's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<String>,
    /// Whether the region stays as written.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub original: bool,
}

fn hash(bytes: &[u8]) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(bytes);
    format!("fnv-{:016x}", hasher.finish())
}

impl Entry {
    /// The default choices for `region`.
    pub fn new(region: &Region) -> Entry {
        // The literal model has the variables that the text names, however the others come to read it.
        let literal =
            std::iter::successors(Some(region), |region| region.plainer.as_deref()).last().unwrap_or(region);
        let arrays =
            literal.variables.iter().filter(|variable| variable.is_from_outside() && variable.rank > 0);
        let types = BTreeSet::from_iter(arrays.map(|variable| variable.ty.declare(&variable.name) + ";"));
        Entry {
            function: region.function.name.clone(),
            text: hash(&region.tokens),
            types: hash(String::from_iter(types).as_bytes()),
            without: BTreeSet::new(),
            tiles: BTreeMap::new(),
            steps: Vec::new(),
            original: false,
        }
    }

    pub fn is_for(&self, other: &Entry) -> bool {
        (&self.function, &self.text, &self.types) == (&other.function, &other.text, &other.types)
    }

    pub fn features_left_out(&self) -> impl Iterator<Item = Feature> {
        Feature::ALL.into_iter().filter(|feature| self.without.contains(feature.name()))
    }

    pub fn passes_left_out(&self) -> impl Iterator<Item = Pass> {
        Pass::ALL.iter().copied().filter(|pass| self.without.contains(pass.name()))
    }
}

impl Tuning {
    pub fn new(regions: Vec<Entry>) -> Tuning {
        Tuning { version: VERSION, normal_form: true, regions, path: PathBuf::new() }
    }

    pub fn read(path: &Path) -> Result<Tuning> {
        #[derive(Deserialize)]
        struct Head {
            version: u32,
        }
        let parse = || {
            let bytes = std::fs::read(path)?;
            let text = String::from_utf8_lossy(&bytes);
            let text = text.trim_start_matches('\u{feff}');
            let Head { version } = serde_yaml_ng::from_str(text).context("this is not a tuning file")?;
            ensure!(
                version == VERSION,
                "its format has version {version}, and this scopc reads version {VERSION}"
            );
            let tuning: Tuning = serde_yaml_ng::from_str(text)?;
            for entry in &tuning.regions {
                let known = entry.features_left_out().count() + entry.passes_left_out().count();
                ensure!(
                    known == entry.without.len(),
                    "`without` names something that is no transformation or pass"
                );
            }
            Ok(Tuning { path: path.into(), ..tuning })
        };
        parse().with_context(|| path.display().to_string())
    }

    pub fn is_for_source_loops(&self) -> bool {
        !self.normal_form
    }

    pub fn text(&self) -> String {
        serde_yaml_ng::to_string(self).expect("names and numbers have a YAML form")
    }

    pub fn entry(&self, region: &Region) -> Option<&Entry> {
        let own = Entry::new(region);
        self.regions.iter().find(|entry| entry.is_for(&own))
    }

    /// Why it is not for the `wanted` regions of `file`.
    pub fn mismatch(&self, file: &SourceFile, wanted: Selection) -> Option<Diagnostic> {
        let present =
            Vec::from_iter(file.regions.iter().flatten().map(|region| (region, Entry::new(region))));
        let is_wanted = |entry: &&Entry| {
            wanted.function.is_none_or(|name| name == entry.function)
                && file.skipped.iter().all(|one| one.0 != entry.function)
        };
        let stale = self
            .regions
            .iter()
            .filter(is_wanted)
            .find(|entry| present.iter().all(|one| !one.1.is_for(entry)))?;
        let nearby = present.iter().filter(|one| one.1.function == stale.function);
        let nearest = nearby.min_by_key(|one| (self.entry(one.0).is_some(), one.1.text != stale.text));
        let (span, why) = match nearest {
            Some((region, now)) if now.text == stale.text => {
                (region.place.pragma, "the types or lengths of this region's arrays have changed".into())
            }
            Some((region, _)) => {
                (region.place.pragma, "this region's statements or macros have changed".into())
            }
            None => (
                Span::default(),
                format!("it is for a region in `{}`, and this file has none", stale.function),
            ),
        };
        Some(
            Diagnostic::new(span, format!("{} does not apply: {why}", self.path.display()))
                .with_hint("use the same -D flags, or run `scopc tune` again"),
        )
    }
}
