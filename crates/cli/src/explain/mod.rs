//! `scopc explain`: what became of each loop, run-time test and array, as notes on the source.

mod cause;
mod guard;
mod loops;
mod page;
mod region;
mod summary;

use std::path::Path;

use anyhow::Result;
use scopc_driver::report::Severity;
use scopc_driver::{Options, Unit, assemble, pipeline};

use crate::{output, terminal};

pub fn explain(path: &Path, options: &Options, html: Option<&Path>) -> Result<()> {
    let mut options = options.clone();
    options.steering.explains = !options.autodetect;
    let unit = Unit::read(path, &options)?;
    let (regions, warnings) = pipeline::each_schedule(&unit, |checked, steps| {
        region::explain(&unit, checked, steps, html.is_some())
    })?;
    let (edits, mut regions): (Vec<_>, Vec<_>) = regions.into_iter().unzip();
    let summary = summary::lines(
        &unit,
        regions.iter_mut().flat_map(|region| std::mem::take(&mut region.verdicts)).collect(),
    );
    let compiled = assemble::compiled(&unit, &Vec::from_iter(edits.into_iter().flatten()), warnings);
    terminal::warn(&compiled.warnings);
    if let Some(html) = html {
        return output::write_file(
            html,
            page::html(&unit.file, &compiled, &summary, &regions).as_bytes(),
            &[path],
        );
    }
    let notes = regions.iter().flat_map(|region| &region.notes);
    let mut text: String = summary.iter().map(|line| format!("{line}\n")).collect();
    text.extend((!summary.is_empty() && !regions.is_empty()).then_some('\n'));
    text.extend(notes.map(|note| note.render(Severity::Note, path, &unit.file.text).to_string()));
    text.extend(
        unit.file.skipped.iter().map(|(function, line)| {
            format!("note: the region at line {line}, in `{function}`, is opted out\n")
        }),
    );
    terminal::print(text.as_bytes())
}
