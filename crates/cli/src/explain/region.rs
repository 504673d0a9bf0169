//! All that there is to say about one region.

use scopc_codegen::host::Probe;
use scopc_driver::report::Note;
use scopc_driver::splice::Edit;
use scopc_driver::views::{space, tree};
use scopc_driver::{Unit, assemble, script};
use scopc_sched::Checked;
use scopc_scop::Result;
use scopc_scop::passes::Step;

use super::guard;
use super::loops::Loops;
use super::summary::Verdict;

pub struct Explanation {
    pub title: String,
    pub notes: Vec<Note>,
    pub verdicts: Vec<Verdict>,
    pub schedule: String,
    /// An SVG and its caption.
    pub picture: Option<(String, String)>,
}

/// The directives of each nest that has any.
fn directives(unit: &Unit, checked: &Checked, steps: &[Step]) -> Result<Vec<String>> {
    let nests = script::outline(unit, checked, steps)?.into_iter().filter(|nest| !nest.lines.is_empty());
    Ok(nests.map(|nest| format!("directives:\n  {}", nest.lines.join("\n  "))).collect())
}

/// There is no edit if the region stays as written.
pub fn explain(
    unit: &Unit,
    checked: &Checked,
    steps: &[Step],
    has_picture: bool,
) -> Result<(Option<Edit>, Explanation)> {
    let scop = checked.scop();
    let region = &scop.region;
    let earlier = unit.device.borrow().len();
    let edit = assemble::edit(unit, checked, Probe::None)?;
    let all = unit.device.borrow();
    let device = all.get(earlier).map(|code| &**code);

    let title = format!("the region at line {}, in `{}`", region.place.line, region.function.name);
    let mut head = Note::new(region.place.pragma, &title);
    let stays = unit.left_alone.borrow().last().is_some_and(|last| last.0 == region.place.pragma);
    head.details.extend(
        stays.then(|| "it stays as written; the notes below are on the code that --insist gives".into()),
    );
    for step in steps {
        head.details.extend(step.notes.iter().map(|note| format!("pass {}: {note}", step.pass.name())));
    }
    head.details.extend(directives(unit, checked, steps)?);
    head.details.extend(device.and_then(|code| code.details()));

    let (notes, mut verdicts) = Loops::new(unit, checked, device)?.notes()?;
    verdicts.retain(|verdict| !stays || verdict.obstacle.is_some());
    let notes = [vec![head], notes, guard::notes(checked)?].concat();
    // A picture is not worth failing for.
    let picture = has_picture.then(|| space::picture(checked).ok()).flatten().flatten();
    let schedule = tree::text(scop, checked.tree(), &unit.file.text);
    Ok(((!stays).then_some(edit), Explanation { title, notes, verdicts, schedule, picture }))
}
