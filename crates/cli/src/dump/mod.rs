//! `scopc dump` and `scopc pet`.

mod expr;
mod format;
mod loops;
mod normal;
mod values;

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;
pub use format::Format;
use format::{Forms, as_yaml, joined};
use scopc_driver::attempt::BUDGET;
use scopc_driver::model::Model;
use scopc_driver::pet::{Extracted, extract, from_yaml, to_yaml};
use scopc_driver::steering::Ordering;
use scopc_driver::steps::HEADER;
use scopc_driver::views::{outline, typed};
use scopc_driver::{Options, Unit, assemble, fallback, given, pipeline, script};
use scopc_frontend::pet::{self, Document, Relation};
use scopc_isl::UnionMap;
use scopc_sched::Checked;
use scopc_scop::Dependences;
use scopc_scop::passes::Step;
use serde_json::{Value, json};

use crate::terminal;

#[derive(Clone, Copy, ValueEnum)]
pub enum Stage {
    /// pet's model, as pet's YAML
    Scop,
    /// The expression trees of pet's model, with their access relations
    Expr,
    /// The file with each region in its normal form, as C
    Normal,
    /// The optimiser's own trees, with every type and conversion
    Typed,
    /// The dependences, and the live values
    Deps,
    /// Which value each element holds at each time
    Zones,
    /// What each pass did, and the statements after it
    Passes,
    /// The steps from the loops of the source to the new schedule, for each nest
    Directives,
    /// The same as a file for --script
    Script,
    /// The statements in the order of the source, as OpenScop
    Openscop,
    /// The new schedule tree
    Schedule,
    /// The new loops
    Ast,
}

pub fn dump(
    path: &Path,
    options: &Options,
    model: &pet::Options,
    stage: Stage,
    format: Format,
) -> Result<String> {
    let is_stored = path.extension().is_some_and(|end| end == "scop" || end == "yaml");
    let each = |scops: &[pet::Scop], text: &[u8]| {
        let forms = scops.iter().map(|scop| scopc_isl::with_budget(BUDGET, || of_scop(scop, text, stage)));
        forms.collect::<Result<Vec<_>>>().with_context(|| path.display().to_string())
    };
    let regions = if is_stored {
        ensure!(options.function.is_none(), "{}: pet's YAML names no function", path.display());
        each(&stored(path).with_context(|| path.display().to_string())?, &[])?
    } else if let Stage::Scop | Stage::Expr = stage {
        let extracted = extract(path, options, model)?;
        terminal::warn(&extracted.warnings);
        each(&extracted.scops, &extracted.text)?
    } else {
        let mut plain = pet::Options::default();
        plain.autodetect = model.autodetect;
        ensure!(*model == plain, "pet's flags apply only to `dump scop` and `dump expr`");
        if let Stage::Normal = stage {
            return normal::dump(path, options, format);
        }
        let mut options = options.clone();
        if let Stage::Script | Stage::Openscop = stage {
            ensure!(matches!(format, Format::Text), "this stage is a file, and has no JSON");
            return if let Stage::Script = stage {
                as_script(path, options)
            } else {
                as_openscop(path, options)
            };
        }
        options.steering.insists |= !options.autodetect;
        let unit = Unit::read(path, &options)?;
        let (regions, warnings) = match stage {
            Stage::Zones => fallback::each_scop(&unit, |scop| Ok(as_yaml(values::zones(scop)?))),
            Stage::Passes => pipeline::each_schedule(&unit, |checked, steps| {
                Ok(as_yaml(values::passes(checked.scop(), steps)?))
            }),
            Stage::Directives => {
                pipeline::each_schedule(&unit, |checked, steps| directives(&unit, checked, steps))
            }
            Stage::Schedule => pipeline::each_schedule(&unit, |checked, _| schedule(checked)),
            Stage::Ast => pipeline::each_schedule(&unit, |checked, _| ast(&unit, checked)),
            Stage::Deps => fallback::each_region(&unit, |region| {
                let scop = Model::whole(region).analyse(&options)?;
                Ok(dependences(&scop.dependences, &scop.live_out()?))
            }),
            _ => fallback::each_region(&unit, |region| {
                Ok(outline::both_forms(&typed::statements(region, &unit.file.text)))
            }),
        }?;
        terminal::warn(&warnings);
        regions
    };
    joined(regions, format)
}

/// isl's schedule constraints for each region.
pub fn constraints(path: &Path, options: &Options, format: Format) -> Result<String> {
    let (regions, warnings) = given::constraints(path, options)?;
    terminal::warn(&warnings);
    // isl reads only double quotes.
    let text = |data: &Value| {
        data.as_object().into_iter().flatten().map(|(key, value)| format!("{key}: {value}\n")).collect()
    };
    joined(regions.into_iter().map(|data| (data.clone(), text(&data))).collect(), format)
}

fn stored(path: &Path) -> Result<Vec<pet::Scop>> {
    from_yaml(&String::from_utf8_lossy(&std::fs::read(path)?)).map_err(|fault| anyhow!("{fault}"))
}

fn dependences(found: &Dependences, live_out: &UnionMap) -> Forms {
    as_yaml(json!({
        "flow": found.flow.to_string(),
        "anti": found.anti.to_string(),
        "output": found.output.to_string(),
        "live_in": found.live_in.to_string(),
        "live_out": live_out.to_string(),
    }))
}

fn of_scop(scop: &pet::Scop, text: &[u8], stage: Stage) -> Result<Forms> {
    Ok(match stage {
        Stage::Scop => (serde_json::to_value(Document::new(scop)?)?, to_yaml(scop)?),
        Stage::Expr => outline::both_forms(&expr::statements(scop, text)?),
        Stage::Deps => {
            let may = scop.relation(Relation::MayWrite)?;
            let must = scop.relation(Relation::MustWrite)?;
            let found = Dependences::new(&scop.relation(Relation::MayRead)?, &may, &must, &scop.schedule)?;
            let ends = must.union(&scop.relation(Relation::Killed)?)?;
            dependences(&found, &scopc_scop::last_writes(&may, &ends, &scop.schedule)?)
        }
        Stage::Normal
        | Stage::Typed
        | Stage::Zones
        | Stage::Passes
        | Stage::Directives
        | Stage::Script
        | Stage::Openscop
        | Stage::Schedule
        | Stage::Ast => {
            bail!(
                "pet's YAML lacks the types that this stage needs; dump the C file, or `scop`, `expr` or `deps`"
            )
        }
    })
}

fn schedule(checked: &Checked) -> scopc_scop::Result<Forms> {
    let scop = checked.scop();
    let tree = checked.tree();
    Ok((loops::schedule(scop, tree)?, tree.to_isl(scop)?.to_yaml()))
}

fn as_script(path: &Path, mut options: Options) -> Result<String> {
    options.steering.explains = !options.autodetect;
    let unit = Unit::read(path, &options)?;
    let (sections, warnings) =
        pipeline::each_schedule(&unit, |checked, steps| script::section(&unit, checked, steps))?;
    terminal::warn(&warnings);
    Ok(sections.iter().fold(format!("{HEADER}\n"), |text, lines| format!("{text}\n{}\n", lines.join("\n"))))
}

fn as_openscop(path: &Path, mut options: Options) -> Result<String> {
    if let Ordering::Scheduler = options.steering.ordering {
        options.steering.ordering = Ordering::Source;
    }
    let (text, warnings) = given::saved_schedules(path, &options, given::Notation::OpenScop)?;
    terminal::warn(&warnings);
    Ok(text)
}

fn directives(unit: &Unit, checked: &Checked, steps: &[Step]) -> scopc_scop::Result<Forms> {
    let nests = script::outline(unit, checked, steps)?.into_iter().map(|nest| {
        let statements = Vec::from_iter(nest.statements.iter().map(|id| &checked.scop().statement(*id).name));
        json!({ "statements": statements, "directives": nest.lines })
    });
    Ok(as_yaml(nests.collect()))
}

fn ast(unit: &Unit, checked: &Checked) -> scopc_scop::Result<Forms> {
    let taken = &unit.file.identifiers;
    assemble::generate(unit, checked, |code, device| {
        let host = scopc_codegen::host::new_text(checked.scop(), code, taken);
        let data = loops::ast(checked.scop(), code, taken)
            .unwrap_or_else(|| json!({ "host": host, "device": device }));
        Ok((data, [&host, device].concat().join("\n") + "\n"))
    })
}

/// Prints the model of the first region, as pet does.
pub fn first_scop(file: &Path, options: &Options, model: &pet::Options) -> Result<()> {
    let Extracted { scops, warnings, .. } = extract(file, options, model)?;
    terminal::warn(&warnings);
    let first = scops.first().with_context(|| format!("{}: no region has a model", file.display()))?;
    if scops.len() > 1 {
        eprintln!("warning: this is the first of {} regions; `scopc dump scop` prints all", scops.len());
    }
    terminal::print(to_yaml(first)?.as_bytes())
}
