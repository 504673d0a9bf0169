//! Writes the steps that lead to a region's schedule.

use scopc_frontend::Region;
use scopc_sched::{Checked, Listing, counters};
use scopc_scop::passes::Step;
use scopc_scop::{Result, Scop, StmtId};

use crate::report::line_of;
use crate::steps::{ADAPT, source_of};
use crate::unit::Unit;

/// The steps before those on loops: those that choose the model, and the passes.
fn opening(unit: &Unit, scop: &Scop, steps: &[Step]) -> Vec<String> {
    let region = &scop.region;
    let plainer =
        |region: &Region| std::iter::successors(Some(region), |region| region.plainer.as_deref()).count();
    let first = source_of(region, &unit.file);
    let mut lines = Vec::from_iter((!unit.own_options(region).insists()).then(|| ADAPT.to_owned()));
    match region.is_coarse {
        true => lines.push("model: coarse".into()),
        false => lines.extend(
            (plainer(region)..first.map_or(0, |one| plainer(one.0))).map(|_| "model: plainer".into()),
        ),
    }
    lines.extend(scop.is_last_resort.then(|| "model: apart".into()));
    lines.extend(steps.iter().map(|step| format!("pass {}: {}", step.heads.join(" "), step.pass.name())));
    lines
}

/// The steps for each nest. Those for the whole region come with the first.
pub fn outline(unit: &Unit, checked: &Checked, steps: &[Step]) -> Result<Vec<Listing>> {
    let mut all = Listing::of(checked.scop(), checked.tree())?;
    if let Some(first) = all.first_mut() {
        first.lines.splice(..0, opening(unit, checked.scop(), steps));
    }
    Ok(all)
}

/// The lines of a script for one region, with comments on its statements.
pub fn section(unit: &Unit, checked: &Checked, steps: &[Step]) -> Result<Vec<String>> {
    let scop = checked.scop();
    let own = source_of(&scop.region, &unit.file);
    let number = own.filter(|one| one.1 > 1).map(|one| format!(" {}", one.1)).unwrap_or_default();
    let mut lines = vec![format!("region {}{number}", scop.region.function.name)];
    lines.extend(opening(unit, scop, steps));
    let comment = |id: &StmtId| {
        let statement = scop.statement(*id);
        let (_, code) = scopc_codegen::statement_text(&scop.region, statement)?;
        let line = line_of(&unit.file.text, scop.source(*id).span);
        Ok(format!("# {}[{}], line {line}: {code}", statement.name, counters(scop, *id).join(", ")))
    };
    for nest in Listing::of(scop, checked.tree())? {
        lines.push(String::new());
        lines.extend(nest.statements.iter().map(comment).collect::<Result<Vec<_>>>()?);
        lines.extend(nest.lines);
    }
    Ok(lines)
}
