//! Reads a file of schedules, in whichever notation it has.

use std::path::Path;

use scopc_isl::{Schedule, UnionMap};
use serde::Deserialize;

use super::openscop::{self, Scattering};
use crate::error::Error;

/// The schedule of one region.
pub enum Document {
    /// With pet's names.
    Isl(Schedule),
    /// One for each statement, in the order of the source.
    OpenScop(Vec<Scattering>),
}

/// The documents of `text`, if each is a map in isl's notation.
fn flat(text: &str) -> Option<Vec<UnionMap>> {
    let is_map = |document: &&str| document.trim_start().starts_with(['{', '[']) && !document.contains('"');
    let all = text.split("\n---").map(|document| Some(document).filter(is_map)?.parse().ok()).collect();
    scopc_isl::take_misuse();
    all
}

pub fn read(path: &Path) -> Result<Vec<Document>, Error> {
    let fault = |cause: &dyn std::fmt::Display| Error::new(format!("error: {}: {cause}\n", path.display()));
    let bytes = std::fs::read(path).map_err(|cause| fault(&cause))?;
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}');
    if text.contains(openscop::START) {
        let all = openscop::read(text).map_err(|cause| fault(&format!("this is not OpenScop: {cause}")))?;
        return Ok(all.into_iter().map(Document::OpenScop).collect());
    }
    if let Some(maps) = flat(text) {
        let schedule = |map| {
            Schedule::from_flat(map).map_err(|cause| fault(&format!("this map is not a schedule: {cause}")))
        };
        return maps.iter().map(|map| schedule(map).map(Document::Isl)).collect();
    }
    let schedule = |document| {
        Schedule::deserialize(document)
            .map_err(|cause| fault(&format!("this is not a schedule in isl's YAML: {cause}")))
    };
    serde_yaml_ng::Deserializer::from_str(text)
        .map(|document| schedule(document).map(Document::Isl))
        .collect()
}
