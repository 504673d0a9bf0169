//! `scopc dump`. Each stage gives a region as data, and as text for people.

mod expr;
mod loops;
mod pet;

use anyhow::Result;
use clap::ValueEnum;
use scopc_frontend::Region;
use serde_json::{Value, json};

use crate::cli;
use crate::pipeline::{Staged, Unit};

#[derive(Clone, Copy, ValueEnum)]
pub enum Stage {
    /// The model, in the shape of pet's YAML
    Scop,
    /// The typed expression trees, with their access relations
    Expr,
    /// The dependences, and the live values
    Deps,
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

pub fn dump(unit: &Unit, stage: Stage, format: Format) -> Result<String> {
    let (regions, warnings) = unit.each_region(|region| one(unit, region, stage))?;
    cli::warn(&warnings);
    let (data, texts): (Vec<_>, Vec<_>) = regions.into_iter().unzip();
    Ok(match format {
        Format::Text => texts.join("---\n"),
        Format::Json => serde_json::to_string_pretty(&data)? + "\n",
    })
}

fn with_yaml(data: Value) -> (Value, String) {
    let text = serde_yaml_ng::to_string(&data).expect("JSON data has a YAML form");
    (data, text)
}

fn one(unit: &Unit, region: &Region, stage: Stage) -> Staged<(Value, String)> {
    let file = &unit.file;
    Ok(match stage {
        Stage::Scop => with_yaml(pet::region(region, &file.text)?),
        Stage::Expr => expr::region(region, &file.text),
        Stage::Deps => {
            let scop = unit.model(region)?;
            let found = &scop.dependences;
            with_yaml(json!({
                "flow": found.flow.to_string(),
                "anti": found.anti.to_string(),
                "output": found.output.to_string(),
                "live_in": found.live_in.to_string(),
                "live_out": scop.live_out()?.to_string(),
            }))
        }
        Stage::Schedule => {
            let scop = unit.model(region)?;
            let checked = unit.schedule(&scop)?;
            (loops::schedule(&scop, checked.tree())?, checked.tree().to_isl(&scop)?.to_yaml())
        }
        Stage::Ast => {
            let scop = unit.model(region)?;
            let nodes = unit.loops(&scop)?;
            let lines = scopc_cpu::loops_text(region, &nodes, &file.identifiers);
            (loops::ast(&scop, &nodes, &file.identifiers), lines.join("\n") + "\n")
        }
    })
}

/// The line and column, from 1, of the byte at `offset`.
fn position(text: &[u8], offset: usize) -> (usize, usize) {
    let before = String::from_utf8_lossy(&text[..offset]);
    (before.split('\n').count(), before.chars().rev().take_while(|next| *next != '\n').count() + 1)
}
