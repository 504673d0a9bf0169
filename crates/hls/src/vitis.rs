//! Reads the summary that Vitis writes after synthesis, `csynth.rpt`, and shows it beside the estimates.

use serde_json::Value;

/// A module or a loop in the summary's table.
struct Row<'a> {
    name: &'a str,
    indent: usize,
    is_loop: bool,
    cells: Vec<(String, &'a str)>,
}

impl Row<'_> {
    /// The number in the column with this title, without its percentage.
    fn get(&self, title: &str) -> &str {
        let cell = self.cells.iter().find(|cell| cell.0 == title).and_then(|cell| cell.1.split(' ').next());
        cell.unwrap_or("?")
    }
}

fn cells(line: &str) -> Vec<&str> {
    line.trim().trim_matches('|').split('|').collect()
}

fn rows(summary: &str) -> Option<Vec<Row<'_>>> {
    let table = summary.lines().skip_while(|line| !(line.contains("Modules") && line.contains("Latency")));
    let mut lines =
        table.take_while(|line| !line.trim().is_empty()).filter(|line| line.trim_start().starts_with('|'));
    let (upper, lower) = (cells(lines.next()?), cells(lines.next()?));
    let titles = Vec::from_iter(
        upper.iter().zip(lower).map(|(a, b)| format!("{} {}", a.trim(), b.trim()).trim().to_owned()),
    );
    let each = lines.filter_map(|line| {
        let all = cells(line);
        let (mark, name) = all[0].trim().split_once(' ')?;
        Some(Row {
            name: name.trim_end_matches('*'),
            indent: all[0].len() - all[0].trim_start().len(),
            is_loop: mark == "o",
            cells: titles.iter().cloned().zip(all.iter().map(|cell| cell.trim())).collect(),
        })
    });
    Some(each.collect())
}

fn line(what: &str, estimate: impl ToString, vitis: &str) -> String {
    let estimate = estimate.to_string();
    let vitis = if vitis == "-" && !what.ends_with("cycles") { "0" } else { vitis };
    let error = estimate.parse::<f64>().ok().zip(vitis.parse::<f64>().ok()).filter(|both| both.1 > 0.0);
    let error =
        error.map(|(ours, theirs)| format!("{:+.1}%", 100.0 * (ours / theirs - 1.0))).unwrap_or_default();
    format!("{what:<24} {estimate:>12} {vitis:>12} {error:>9}").trim_end().to_owned() + "\n"
}

fn list<'a>(all: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    all[key].as_array().into_iter().flatten()
}

/// The top functions in `estimates`, the text of `report.json`.
pub fn tops(estimates: &str) -> Result<Vec<String>, String> {
    let designs: Vec<Value> = serde_json::from_str(estimates).map_err(|why| why.to_string())?;
    Ok(designs.iter().filter_map(|design| Some(design["top"].as_str()?.to_owned())).collect())
}

/// A table of the design in `estimates` that `summary` is about.
pub fn beside(estimates: &str, summary: &str) -> Result<String, String> {
    let designs: Vec<Value> = serde_json::from_str(estimates).map_err(|why| why.to_string())?;
    let rows = rows(summary)
        .filter(|rows| !rows.is_empty())
        .ok_or("it has no table of modules and loops, as csynth.rpt does")?;
    let top = rows[0].name;
    let design = designs
        .iter()
        .find(|design| design["top"] == top)
        .ok_or(format!("it is about `{top}`, which is no design of this folder"))?;
    let mut text = format!("{top}\n{}", line("", "estimate", "Vitis"));
    text += &line("cycles", &design["estimated_cycles"], rows[0].get("Latency (cycles)"));
    for (name, key, title) in
        [("DSP", "dsp", "DSP"), ("BRAM18", "bram18", "BRAM"), ("URAM", "uram", "URAM"), ("LUT", "lut", "LUT")]
    {
        text += &line(name, &design["estimated_resources"][key], rows[0].get(title));
    }
    for task in list(design, "stages").flat_map(|stage| list(stage, "tasks")) {
        let name = task["name"].as_str().unwrap_or_default();
        let Some(at) = rows.iter().position(|row| row.name.starts_with(&format!("{top}_{name}_work"))) else {
            continue;
        };
        text += &line(
            &format!("{name}, work cycles"),
            &task["estimated_work_cycles"],
            rows[at].get("Latency (cycles)"),
        );
        text += &line(&format!("{name}, DSP"), &task["estimated_resources"]["dsp"], rows[at].get("DSP"));
        let inside = rows[at + 1..].iter().take_while(|row| row.indent > rows[at].indent);
        let theirs = inside
            .filter(|row| row.is_loop && row.get("Pipelined") == "yes")
            .filter_map(|row| row.get("Interval").parse::<u64>().ok())
            .max();
        let ours = list(task, "nests").filter_map(|nest| nest["ii"].as_u64()).max();
        text.extend(
            ours.zip(theirs)
                .map(|(ours, theirs)| line(&format!("{name}, largest II"), ours, &theirs.to_string())),
        );
    }
    Ok(text)
}
