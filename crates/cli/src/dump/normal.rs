//! `scopc dump normal`: the user's file with each region in its normal form.

use std::path::Path;

use anyhow::Result;
use scopc_codegen::host::Replacement;
use scopc_driver::splice::{self, Edit};
use scopc_driver::{Options, Unit, fallback};
use scopc_frontend::{Normal, Region};
use serde_json::json;

use super::format::Format;
use crate::terminal;

/// The lines that stand for `region`. The original stays as the other branch of the tests, if there are any.
fn edit(region: &Region) -> Edit {
    let Normal { declarations, tests, before, body, after, .. } = &region.normal;
    let indent = &region.place.indent;
    let indented =
        |lines: &[String], more: &str| {
            Vec::from_iter(lines.iter().map(|line| {
                if line.starts_with('#') { line.clone() } else { format!("{indent}{more}{line}") }
            }))
        };
    let code = [&declarations[..], before, body, after].concat();
    if tests.is_empty()
        && declarations.is_empty()
        && region.variables.iter().any(|variable| !variable.is_from_outside() && variable.live_after)
    {
        return Edit::instead(&region.place, indented(&code, ""));
    }
    let test = Vec::from_iter(tests.iter().map(|test| format!("({test})"))).join(" && ");
    let (opening, closing) =
        if tests.is_empty() { ("{".into(), "}") } else { (format!("if ({test}) {{"), "} else {") };
    let lines = [indented(&[opening], ""), indented(&code, "  "), indented(&[closing.into()], "")].concat();
    match tests.is_empty() {
        true => Edit::instead(&region.place, lines),
        false => Edit::replacing(
            &region.place,
            Replacement { before: lines, after: indented(&["}".into()], ""), shared: Default::default() },
        ),
    }
}

pub fn dump(path: &Path, options: &Options, format: Format) -> Result<String> {
    let mut options = options.clone();
    options.steering.wants_normal_form = true;
    let unit = Unit::read(path, &options)?;
    let (regions, warnings) = fallback::each_scop(&unit, |scop| Ok(scop.region.clone()))?;
    terminal::warn(&warnings);
    let data = |Region { normal, place, .. }: &Region| {
        let code = [&normal.declarations[..], &normal.before, &normal.body, &normal.after].concat();
        json!({ "line": place.line, "tests": normal.tests, "code": code })
    };
    Ok(match format {
        Format::Json => serde_json::to_string_pretty(&Vec::from_iter(regions.iter().map(data)))? + "\n",
        Format::Text => String::from_utf8_lossy(&splice::apply(
            &unit.file.text,
            &Vec::from_iter(regions.iter().map(edit)),
        ))
        .into_owned(),
    })
}
