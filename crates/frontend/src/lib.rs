//! Turns the regions of a C file into statement and expression trees with access relations.
//!
//! 1. `text` runs the C preprocessor, finds the regions, and maps tokens back to the user's file.
//! 2. `c` parses a region and the declarations that it reaches, and types its expressions.
//! 3. `extract` finds loop domains, access relations and the original schedule.
//!    [`pet`] does the same in the way of the tool of that name.

mod body;
mod c;
mod compiler;
mod counting;
mod detect;
mod diagnostic;
mod expr;
mod extract;
mod form;
mod included;
mod limits;
pub mod pet;
mod record;
mod region;
mod select;
mod split;
mod text;
mod types;

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

pub use body::Body;
pub use c::{Lowering, is_library_function, lowering};
pub use compiler::Compiler;
pub use diagnostic::{Diagnostic, Error, Span};
pub use expr::{Access, AccessKind, BinaryOp, Expr, ExprKind, RefId, Subscript, UnaryOp};
pub use form::{Independence, Marks, Normal, Reach, Scan, Untiled};
pub use included::{Found, Part, Source, includes};
pub use record::{Member, Record};
pub use region::{
    Assumption, Definition, Function, Layout, Linear, Origin, Place, Region, Role, SourceLoop, Statement,
    Storage, Transformation, TransformationKind, VarId, Variable,
};
pub use select::Selection;
use select::regions;
pub use types::{Alias, Extent, Qualifiers, Scalar, Type, TypeKind};

/// The isl operations that pet's model of one region may take.
const BUDGET: u64 = 30_000_000;

/// A C file and what was found in it.
#[derive(Debug)]
#[non_exhaustive]
pub struct SourceFile<Model = Region> {
    pub path: PathBuf,
    /// The file's bytes, which every [`Span`] refers to.
    pub text: Vec<u8>,
    /// Each region in order: its model, or the reason why it has none.
    pub regions: Vec<Result<Model, Diagnostic>>,
    /// The function and the line of each region that the user has opted out.
    pub skipped: Vec<(String, usize)>,
    /// Each loop or function in which no region was detected, with the reason.
    pub passed_over: Vec<(Span, Diagnostic)>,
    /// Every identifier and macro name of the translation unit. It is empty beside pet's models.
    pub identifiers: HashSet<String>,
    pub defines_main: bool,
    /// The user's own headers that it includes, as the preprocessor names them.
    #[doc(hidden)]
    pub headers: Vec<PathBuf>,
}

/// Runs `work` on the outline of the file at `path`, whose bytes are `text`.
fn with_outline<T>(
    path: &Path,
    text: &[u8],
    compiler: &Compiler,
    work: impl for<'a> FnOnce(&'a text::Outline<'a>) -> Result<T, Diagnostic>,
) -> Result<T, Error> {
    let result = compiler.with_preprocessed(path, |preprocessed| {
        work(&text::Outline::new(&text::Unit::new(text, preprocessed)))
    });
    result?.map_err(|diagnostic| malformed(path, text, diagnostic))
}

fn malformed(path: &Path, text: &[u8], diagnostic: Diagnostic) -> Error {
    Error::Malformed { path: path.to_owned(), text: text.to_owned(), diagnostic }
}

type Models<T> = Result<Vec<Result<T, Diagnostic>>, Diagnostic>;

fn scops<'a>(
    outline: &'a text::Outline<'a>,
    function: Option<&str>,
    options: &pet::Options,
) -> Models<pet::Scop> {
    let sites = if options.autodetect {
        outline.body_sites(function)
    } else {
        outline.sites(|name, _| function.is_none() || name == function)?.collect()
    };
    let model = |site: Result<_, _>| match options.autodetect {
        true => pet::detected(&site?, options),
        false => pet::marked(&site?, options).map(Some),
    };
    Ok(sites
        .into_iter()
        .filter_map(|site| scopc_isl::with_budget(BUDGET, || model(site)).transpose())
        .collect())
}

/// Builds both models of `text`, which needs no preprocessing and need not be valid C. It is for fuzzing.
pub fn read_unchecked(text: &[u8], autodetect: bool) -> (Models<Region>, Models<pet::Scop>) {
    let preprocessed = [b"# 1 \"input.c\"\n", text].concat();
    let unit = text::Unit::new(text, &preprocessed);
    let outline = text::Outline::new(&unit);
    (
        regions(&outline, Selection { autodetect, ..Default::default() }, &mut Default::default()),
        scops(&outline, None, &pet::Options { autodetect, ..Default::default() }),
    )
}

fn bytes(path: &Path) -> Result<Vec<u8>, Error> {
    let mut text = Vec::new();
    let read = File::open(path).and_then(|file| file.take(limits::MAX_FILE + 1).read_to_end(&mut text));
    match read.map_err(|cause| Error::Read { path: path.to_owned(), cause })? as u64 {
        ..=limits::MAX_FILE => Ok(text),
        _ => Err(Error::TooLarge { path: path.to_owned(), what: "a file", most: limits::MAX_FILE }),
    }
}

/// Reads the file at `path` and models the `wanted` regions.
pub fn read(path: &Path, compiler: &Compiler, wanted: Selection) -> Result<SourceFile, Error> {
    let text = bytes(path)?;
    with_outline(path, &text, compiler, |outline| source_file(path, &text, outline, wanted))
}

fn source_file<'a>(
    path: &Path,
    text: &[u8],
    outline: &'a text::Outline<'a>,
    wanted: Selection,
) -> Result<SourceFile, Diagnostic> {
    let mut left_out = select::LeftOut::default();
    Ok(SourceFile {
        path: path.to_owned(),
        text: text.to_owned(),
        regions: regions(outline, wanted, &mut left_out)?,
        skipped: left_out.skipped,
        passed_over: left_out.passed_over,
        identifiers: outline.unit.identifiers(),
        defines_main: outline.defines("main"),
        headers: outline.unit.own_headers(),
    })
}

/// As [`read`], but gives pet's models.
pub fn read_as_pet(
    path: &Path,
    compiler: &Compiler,
    function: Option<&str>,
    options: &pet::Options,
) -> Result<SourceFile<pet::Scop>, Error> {
    let text = bytes(path)?;
    let (regions, defines_main) = with_outline(path, &text, compiler, |outline| {
        Ok((scops(outline, function, options)?, outline.defines("main")))
    })?;
    Ok(SourceFile {
        path: path.to_owned(),
        text,
        regions,
        skipped: Vec::new(),
        passed_over: Vec::new(),
        identifiers: HashSet::new(),
        defines_main,
        headers: Vec::new(),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_file_that_ends_early_has_no_model() {
        let text = b"void f(int n, int *a) {\n#pragma scop\nfor (int i = 0; i < n; i++) a[i] = 0;\n#pragma endscop\n}";
        for length in 0..=text.len() {
            let regions = super::read_unchecked(&text[..length], false).0;
            let has_model = regions.is_ok_and(|all| all.iter().any(Result::is_ok));
            assert_eq!(has_model, length == text.len(), "after {length} bytes");
        }
    }
}
