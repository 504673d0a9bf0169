//! `scopc explain`: what became of each loop, run-time test and array, as notes on the source.

mod cause;
mod guard;
mod loops;
mod page;
mod space;
mod summary;
mod tree;

use std::path::Path;

use anyhow::Result;
use scopc_codegen::host::Probe;
use scopc_sched::Checked;
use scopc_scop::passes::Step;

use crate::pipeline::{Staged, Unit};
use crate::report::{Note, Severity};
use crate::{Options, cli, cuda, splice};

struct Explanation {
    title: String,
    notes: Vec<Note>,
    verdicts: Vec<summary::Verdict>,
    schedule: String,
    /// An SVG and its caption.
    picture: Option<(String, String)>,
}

fn region(
    unit: &Unit,
    checked: &Checked,
    steps: &[Step],
    has_picture: bool,
) -> Staged<(Option<splice::Edit>, Explanation)> {
    let (scop, (kernels, designs)) =
        (checked.scop(), (unit.device.borrow().kernels.len(), unit.designs.borrow().len()));
    let (edit, region) = (unit.edit(checked, Probe::None)?, &scop.region);
    let title = format!("the region at line {}, in `{}`", region.place.line, region.function.name);
    let mut head = Note::new(region.place.pragma, &title);
    let stays = unit.left_alone.borrow().last().is_some_and(|last| last.0 == region.place.pragma);
    head.details.extend(
        stays.then(|| "it stays as written; the notes below are on the code that --insist gives".into()),
    );
    head.details.extend(
        steps
            .iter()
            .flat_map(|step| step.notes.iter().map(|note| format!("pass {}: {note}", step.pass.name()))),
    );
    let (device, all) = (unit.device.borrow(), unit.designs.borrow());
    if device.kernels.len() > kernels {
        head.details.push(cuda::folder::table(&device.kernels[kernels..]).trim_end().into());
    }
    let pipelines = all.get(designs).map(|design| design.report.pipelines());
    let loops = loops::Loops::new(unit, checked, pipelines.unwrap_or_default())?;
    let (notes, mut verdicts) = loops.notes()?;
    verdicts.retain(|one| !stays || one.obstacle.is_some());
    let notes = [vec![head], notes, guard::notes(checked)?].concat();
    // A picture is not worth failing for.
    let picture = has_picture.then(|| space::picture(checked).ok()).flatten().flatten();
    Ok((
        (!stays).then_some(edit),
        Explanation {
            title,
            notes,
            verdicts,
            schedule: tree::text(scop, checked.tree(), &unit.file.text),
            picture,
        },
    ))
}

pub fn explain(path: &Path, options: &Options, html: Option<&Path>) -> Result<()> {
    let mut options = options.clone();
    options.steering.explains = !options.autodetect;
    let unit = Unit::read(path, &options)?;
    let (regions, warnings) =
        unit.each_schedule(|checked, steps| region(&unit, checked, steps, html.is_some()))?;
    let (edits, mut regions): (Vec<_>, Vec<_>) = regions.into_iter().unzip();
    let summary = summary::lines(
        &unit,
        regions.iter_mut().flat_map(|region| std::mem::take(&mut region.verdicts)).collect(),
    );
    let compiled = unit.compiled(&Vec::from_iter(edits.into_iter().flatten()), warnings);
    cli::warn(&compiled.warnings);
    if let Some(html) = html {
        return cli::output::write_file(
            html,
            page::html(&unit.file, &compiled, &summary, &regions).as_bytes(),
            &[path],
        );
    }
    let notes = regions.iter().flat_map(|region| &region.notes);
    let mut text: String = summary.iter().map(|line| format!("{line}\n")).collect();
    text.extend((!summary.is_empty() && !regions.is_empty()).then_some('\n'));
    text.extend(notes.map(|note| note.render(Severity::Note, path, &unit.file.text)));
    text.extend(
        unit.file.skipped.iter().map(|(function, line)| {
            format!("note: the region at line {line}, in `{function}`, is opted out\n")
        }),
    );
    cli::print(text.as_bytes())
}
