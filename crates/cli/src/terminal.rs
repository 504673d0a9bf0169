//! What the commands print, and what they know about the process.

use std::io::{ErrorKind, Write};
use std::num::NonZeroU16;

use anyhow::{Context, Result};

pub fn version() -> &'static str {
    format!("{} (isl with {})", env!("CARGO_PKG_VERSION"), scopc_isl::version()).leak()
}

/// One for each core, unless the user has `chosen`.
pub fn thread_count(chosen: Option<NonZeroU16>) -> Result<usize> {
    Ok(chosen.map_or(std::thread::available_parallelism()?.get(), |count| count.get().into()))
}

pub fn warn(warnings: &[impl std::fmt::Display]) {
    warnings.iter().for_each(|warning| eprint!("{warning}"));
}

/// Writes to standard output, whose reader may stop early.
pub fn print(text: &[u8]) -> Result<()> {
    match std::io::stdout().write_all(text) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("cannot write the output"),
        _ => Ok(()),
    }
}
