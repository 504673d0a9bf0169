//! Reads a C file together with the user's files that it includes, each with its own regions.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::text::{Inclusion, Outline, Unit, include_directives};
use crate::{Compiler, Error, Selection, SourceFile, bytes, malformed, source_file};

/// The C file, or one inclusion of another. The same file may be there twice, with other macros.
#[non_exhaustive]
pub struct Part {
    pub path: PathBuf,
    pub text: Vec<u8>,
    /// For each of its `#include`s, the part that it brings in, and the line after it.
    pub includes: Vec<Option<(usize, usize)>>,
}

/// The regions of a [`Part`], if it has any.
pub type Found = Option<Result<SourceFile, Error>>;

/// A C file that the compiler has accepted and preprocessed. Threads can share it.
pub struct Source {
    path: PathBuf,
    pub text: Vec<u8>,
    preprocessed: Vec<u8>,
}

/// The bytes of each `#include` in `text`.
pub fn includes(text: &[u8]) -> Vec<Range<usize>> {
    include_directives(text).into_iter().map(|token| token.start..token.end()).collect()
}

impl Source {
    pub fn new(path: &Path, compiler: &Compiler) -> Result<Source, Error> {
        let text = bytes(path)?;
        Ok(Source {
            path: path.to_owned(),
            text,
            preprocessed: compiler.with_preprocessed(path, <[u8]>::to_vec)?,
        })
    }

    /// The file without its headers.
    pub fn alone(&self, wanted: Selection) -> (Part, Found) {
        let part = Part::new(&self.path, self.text.clone());
        let found = regions(&part, &Unit::new(&self.text, &self.preprocessed), wanted, false);
        (part, found)
    }

    /// The file, and then its headers. Those of the system are left out.
    pub fn parts(&self, wanted: Selection) -> Vec<(Part, Found)> {
        let main = Unit::of_inclusion(&self.text, &self.preprocessed, 0);
        let mut parts = vec![Part::new(&self.path, self.text.clone())];
        let mut numbers = vec![0];
        let mut found = vec![regions(&parts[0], &main, wanted, true)];
        for (number, inclusion) in main.inclusions.iter().enumerate() {
            let Some((parent, directive, line)) = place(inclusion, &parts, &numbers) else { continue };
            let path = Path::new(OsStr::from_bytes(&inclusion.name));
            let Ok(text) = bytes(path) else { continue };
            let part = Part::new(path, text);
            let own =
                || regions(&part, &Unit::of_inclusion(&part.text, &self.preprocessed, number), wanted, true);
            found.push((inclusion.has_marks || wanted.autodetect && inclusion.has_loops).then(own).flatten());
            parts[parent].includes[directive] = Some((parts.len(), line));
            parts.push(part);
            numbers.push(number);
        }
        parts.into_iter().zip(found).collect()
    }
}

impl Part {
    fn new(path: &Path, text: Vec<u8>) -> Part {
        Part { path: path.to_owned(), includes: vec![None; include_directives(&text).len()], text }
    }
}

/// The part that makes `inclusion`, the position of the directive among its own, and the line after that.
fn place(inclusion: &Inclusion, parts: &[Part], numbers: &[usize]) -> Option<(usize, usize, usize)> {
    let (parent, line) = inclusion.returns_to.filter(|_| !inclusion.is_system)?;
    let parent = numbers.iter().position(|number| *number == parent)?;
    Some((parent, include_directives(&parts[parent].text).iter().rposition(|token| token.line < line)?, line))
}

fn regions(part: &Part, unit: &Unit, wanted: Selection, drops_idle: bool) -> Found {
    let outline = Outline::new(unit);
    let mut file = match source_file(&part.path, &part.text, &outline, wanted) {
        Ok(file) => file,
        Err(diagnostic) => return Some(Err(malformed(&part.path, &part.text, diagnostic))),
    };
    // A header has many functions that this file never calls.
    let is_idle = |name: &str| {
        outline.in_header(name, &["static"]).is_some()
            && unit.uses(name, 0..unit.tokens.len()).len() <= outline.mentions.get(name).map_or(0, Vec::len)
    };
    file.regions.retain(|region| {
        !(wanted.autodetect
            && drops_idle
            && region.as_ref().is_ok_and(|region| is_idle(&region.function.name)))
    });
    (!file.regions.is_empty() || !file.skipped.is_empty()).then_some(Ok(file))
}
