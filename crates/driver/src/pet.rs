//! pet's model of a file's regions, and its YAML.

use std::path::Path;

use scopc_frontend::pet::{Document, Options, Scop};
use serde::Deserialize;

use crate::error::Error;
use crate::report::{Message, Severity};
use crate::stack::with_large_stack;
use crate::unit::Unit;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Extracted {
    /// In the order of the file.
    pub scops: Vec<Scop>,
    /// A located message for each region that has no model.
    pub warnings: Vec<String>,
    /// The same, with their parts.
    pub diagnostics: Vec<Message>,
    /// The bytes of the file, which [`Scop::bytes`] and the spans of expressions refer to.
    pub text: Vec<u8>,
}

pub fn extract(
    path: &Path,
    reading: &crate::options::Options,
    options: &Options,
) -> Result<Extracted, Error> {
    with_large_stack(|| {
        let file =
            scopc_frontend::read_as_pet(path, &reading.c_compiler(), reading.function.as_deref(), options);
        let unit = Unit::new(file, reading)?;
        let (scops, diagnostics) = unit.sorted(unit.file.regions.iter().cloned(), Severity::Warning)?;
        let warnings = diagnostics.iter().map(Message::to_string).collect();
        Ok(Extracted { scops, warnings, diagnostics, text: unit.file.text })
    })
}

fn error(cause: impl std::fmt::Display) -> Error {
    Error::new(cause.to_string())
}

/// The YAML that pet prints.
pub fn to_yaml(scop: &Scop) -> Result<String, Error> {
    with_large_stack(|| serde_yaml_ng::to_string(&Document::new(scop).map_err(error)?).map_err(error))
}

/// Reads pet's YAML, with a scop for each document in it.
pub fn from_yaml(text: &str) -> Result<Vec<Scop>, Error> {
    let scop = |document| {
        Document::deserialize(document).map_err(error)?.scop().map_err(|fault| match fault {
            scopc_isl::Error::Failed(message) => Error::new(message),
            other => error(other),
        })
    };
    with_large_stack(|| {
        serde_yaml_ng::Deserializer::from_str(text.trim_start_matches('\u{feff}')).map(scop).collect()
    })
}
