//! The file that `--script` reads, as the steps of each region.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use scopc_frontend::{Diagnostic, Region, Selection, SourceFile, Span};

pub const HEADER: &str = "script 1";

/// The step that lets the original run where it is as fast.
pub const ADAPT: &str = "adapt";

/// Where a step is written.
#[derive(Clone, Debug)]
pub enum Origin {
    /// As in "gemm.script:3".
    Elsewhere(String),
    Pragma(Span),
}

#[derive(Clone, Debug)]
pub struct Line {
    pub text: String,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
struct Section {
    /// The function, and the number among its regions. Without them it is for the file's one region.
    region: Option<(String, usize)>,
    lines: Vec<Line>,
}

#[derive(Clone, Debug)]
pub struct Script {
    pub path: PathBuf,
    sections: Vec<Section>,
}

/// Each region of `file`, before those inside it, with its number in its function.
pub fn numbered(file: &SourceFile) -> Vec<(&Region, usize)> {
    let mut all = Vec::<(&Region, usize)>::new();
    let mut pending = Vec::from_iter(file.regions.iter().flatten().rev());
    while let Some(region) = pending.pop() {
        all.push((region, 1 + all.iter().filter(|one| one.0.function.name == region.function.name).count()));
        pending.extend(region.inner.iter().rev());
    }
    all
}

/// The region of `file` that `model` is a model of, with its number in its function.
pub(crate) fn source_of<'f>(model: &Region, file: &'f SourceFile) -> Option<(&'f Region, usize)> {
    numbered(file).into_iter().find(|one| one.0.place.whole == model.place.whole)
}

pub(crate) fn uncommented(line: &str) -> &str {
    line.split('#').next().unwrap_or_default().trim()
}

impl Script {
    pub fn read(path: &Path) -> Result<Script> {
        let bytes = std::fs::read(path).with_context(|| path.display().to_string())?;
        Script::new(&String::from_utf8_lossy(&bytes), path)
    }

    /// Messages call it `path`.
    pub fn new(text: &str, path: &Path) -> Result<Script> {
        let mut sections = Vec::<Section>::new();
        for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            let text = uncommented(line);
            let place = format!("{}:{number}", path.display());
            let region = match Vec::from_iter(text.split_whitespace())[..] {
                [] | ["script", "1"] => continue,
                ["script", version] => {
                    bail!("{place}: the script has version {version}, and this scopc reads version 1")
                }
                ["region", function] => (function.into(), 1),
                ["region", function, number] if let Ok(number) = number.parse() => (function.into(), number),
                ["region", ..] => bail!("{place}: write `region FUNCTION`, or `region FUNCTION NUMBER`"),
                _ => {
                    sections.extend(sections.is_empty().then(|| Section { region: None, lines: Vec::new() }));
                    let line = Line { text: text.into(), origin: Origin::Elsewhere(place) };
                    sections.last_mut().expect("there is one by now").lines.push(line);
                    continue;
                }
            };
            if sections.iter().any(|earlier| earlier.region.as_ref().is_none_or(|other| *other == region)) {
                bail!("{place}: there are steps before the first `region`, or this region is named twice");
            }
            sections.push(Section { region: Some(region), lines: Vec::new() });
        }
        Ok(Script { path: path.into(), sections })
    }

    /// The steps for the region that `model` is a model of, if it has any.
    pub(crate) fn lines(&self, model: &Region, file: &SourceFile) -> Option<&[Line]> {
        let (_, number) = source_of(model, file)?;
        let own = (model.function.name.clone(), number);
        let section =
            self.sections.iter().find(|section| section.region.as_ref().is_none_or(|named| *named == own))?;
        Some(&section.lines[..]).filter(|lines| !lines.is_empty())
    }

    /// Why it is not for the `wanted` regions of `file`.
    pub(crate) fn mismatch(&self, file: &SourceFile, wanted: Selection) -> Option<Diagnostic> {
        let all = numbered(file);
        let path = self.path.display();
        let why = self.sections.iter().find_map(|section| match &section.region {
            None => (file.regions.len() != 1)
                .then(|| format!("{path} names no region, and this file has {}", file.regions.len())),
            Some((function, number)) => {
                let is_wanted = wanted.function.is_none_or(|only| only == function)
                    && file.skipped.iter().all(|one| one.0 != *function);
                let exists = all.iter().any(|one| (&one.0.function.name, one.1) == (function, *number));
                (is_wanted && !exists).then(|| {
                    format!("{path} is for region {number} of `{function}`, and no such region has a model")
                })
            }
        })?;
        Some(Diagnostic::new(Span::default(), why).with_hint("`scopc dump script` prints one for this file"))
    }
}
