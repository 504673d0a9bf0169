//! `scopc dump`. Each stage gives a region as data, and as text for people.

mod expr;
mod loops;
mod normal;
mod outline;
mod typed;
mod values;

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use scopc_frontend::pet::Document;
use scopc_isl::UnionMap;
use scopc_sched::Checked;
use scopc_scop::Dependences;
use serde_json::{Value, json};

use crate::pet::{self, Relation};
use crate::pipeline::{BUDGET, Staged, Unit};
use crate::{Options, Target, cli};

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
    /// The new schedule tree
    Schedule,
    /// The new loops
    Ast,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    /// An array with one entry for each region
    Json,
}

type Forms = (Value, String);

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
        let extracted = pet::extract(path, options, model)?;
        cli::warn(&extracted.warnings);
        each(&extracted.scops, &extracted.text)?
    } else {
        let mut plain = pet::Options::default();
        plain.autodetect = model.autodetect;
        ensure!(*model == plain, "pet's flags apply only to `dump scop` and `dump expr`");
        if let Stage::Normal = stage {
            return normal::dump(path, options, format);
        }
        let mut options = options.clone();
        options.steering.insists |= !options.autodetect;
        let unit = Unit::read(path, &options)?;
        let (regions, warnings) = match stage {
            Stage::Zones => unit.each_scop(|scop| Ok(as_yaml(values::zones(scop)?))),
            Stage::Passes => {
                unit.each_schedule(|checked, steps| Ok(as_yaml(values::passes(checked.scop(), steps)?)))
            }
            Stage::Schedule => unit.each_schedule(|checked, _| schedule(checked)),
            Stage::Ast => unit.each_schedule(|checked, _| ast(&unit, checked)),
            Stage::Deps => unit.each_region(|region| {
                let scop = unit.model(region, usize::MAX)?;
                Ok(dependences(&scop.dependences, &scop.live_out()?))
            }),
            _ => unit
                .each_region(|region| Ok(outline::both_forms(&typed::statements(region, &unit.file.text)))),
        }?;
        cli::warn(&warnings);
        regions
    };
    joined(regions, format)
}

/// isl's schedule constraints for each region.
pub fn constraints(path: &Path, options: &Options, format: Format) -> Result<String> {
    let (regions, warnings) = Unit::read(path, options)?.schedule_constraints()?;
    cli::warn(&warnings);
    // isl reads only double quotes.
    let text = |data: &Value| {
        data.as_object().into_iter().flatten().map(|(key, value)| format!("{key}: {value}\n")).collect()
    };
    joined(regions.into_iter().map(|data| (data.clone(), text(&data))).collect(), format)
}

fn joined(regions: Vec<Forms>, format: Format) -> Result<String> {
    let (data, texts): (Vec<_>, Vec<_>) = regions.into_iter().unzip();
    Ok(match format {
        Format::Text => texts.join("---\n"),
        Format::Json => serde_json::to_string_pretty(&data)? + "\n",
    })
}

fn stored(path: &Path) -> Result<Vec<pet::Scop>> {
    pet::from_yaml(&String::from_utf8_lossy(&std::fs::read(path)?)).map_err(|fault| anyhow!("{fault}"))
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

fn as_yaml(data: Value) -> Forms {
    let text = serde_yaml_ng::to_string(&data).expect("JSON data has a YAML form");
    (data, text)
}

fn of_scop(scop: &pet::Scop, text: &[u8], stage: Stage) -> Result<Forms> {
    Ok(match stage {
        Stage::Scop => (serde_json::to_value(Document::new(scop)?)?, pet::to_yaml(scop)?),
        Stage::Expr => outline::both_forms(&expr::statements(scop, text)?),
        Stage::Deps => {
            let (may, must) = (scop.relation(Relation::MayWrite)?, scop.relation(Relation::MustWrite)?);
            let found = Dependences::new(&scop.relation(Relation::MayRead)?, &may, &must, &scop.schedule)?;
            let ends = must.union(&scop.relation(Relation::Killed)?)?;
            dependences(&found, &scopc_scop::last_writes(&may, &ends, &scop.schedule)?)
        }
        Stage::Normal | Stage::Typed | Stage::Zones | Stage::Passes | Stage::Schedule | Stage::Ast => {
            bail!(
                "pet's YAML lacks the types that this stage needs; dump the C file, or `scop`, `expr` or `deps`"
            )
        }
    })
}

fn schedule(checked: &Checked) -> Staged<Forms> {
    let (scop, tree) = (checked.scop(), checked.tree());
    Ok((loops::schedule(scop, tree)?, tree.to_isl(scop)?.to_yaml()))
}

fn ast(unit: &Unit, checked: &Checked) -> Staged<Forms> {
    let taken = &unit.file.identifiers;
    unit.generate(checked, |code, device| {
        let host = scopc_codegen::host::new_text(checked, code, taken)?;
        let data = match unit.options.target {
            Target::C => loops::ast(checked.scop(), &unit.options.loops(checked)?, taken),
            Target::Cuda(_) | Target::Hls(_) => json!({ "host": host, "device": device }),
        };
        Ok((data, [&host, device].concat().join("\n") + "\n"))
    })
}
