//! The model against Vitis's reports on published designs, and the search within their limits. `--nocapture` shows
//! the tables, of which the second is a benchmark.

use libtest_mimic::Trial;
use serde::Deserialize;

use super::{Design, MEDIUM};
use crate::support::{path, trials};

pub fn trials() -> Vec<Trial> {
    trials![estimates_are_near_the_reports]
}

#[derive(Deserialize)]
struct Tool {
    tool: String,
    clock: u32,
    tasks: String,
    designs: Vec<Published>,
}

#[derive(Deserialize)]
struct Published {
    kernel: String,
    cycles: f64,
    dsp: u32,
    tasks: Option<String>,
    #[serde(default)]
    bursts: Vec<String>,
    #[serde(default)]
    pins: Vec<String>,
    /// What the design has that scopc cannot express, if its estimate depends on that.
    beyond_us: Option<String>,
}

fn design(tool: &Tool, kernel: &str, flags: &str) -> Design {
    Design::new(
        &format!("{MEDIUM} --reassociate --clock {} {flags}", tool.clock),
        &path(&format!("polybench/{kernel}.c")),
    )
}

fn pins(tool: &Tool, one: &Published) -> String {
    let mut all = vec!["ports=1".to_owned(), format!("tasks={}", one.tasks.as_ref().unwrap_or(&tool.tasks))];
    all.extend(one.bursts.iter().map(|burst| burst.replace('=', ".burst=")));
    for line in &one.pins {
        let [name, order, pipeline, tile, unroll] = Vec::from_iter(line.split(' '))[..] else {
            panic!("{line}")
        };
        all.extend([
            format!("{name}.order={order}"),
            format!("{name}.tile{}{tile}", if tile == "none" { '=' } else { '.' }),
        ]);
        all.extend(unroll.split(',').map(|factor| format!("{name}.unroll.{factor}")));
        all.extend((pipeline != "-").then(|| format!("{name}.pipeline={pipeline}")));
    }
    all.iter().map(|pin| format!(" --pin {pin}")).collect()
}

fn estimates_are_near_the_reports() {
    let tools: Vec<Tool> =
        serde_yaml_ng::from_str(&std::fs::read_to_string(path("tests/published.yaml")).unwrap()).unwrap();
    let all = || tools.iter().flat_map(|tool| tool.designs.iter().map(move |one| (tool, one)));
    let mut errors = Vec::new();
    for (tool, one) in all().filter(|(_, one)| !one.pins.is_empty()) {
        let ours = design(tool, &one.kernel, &pins(tool, one));
        let error = ours.cycles() / one.cycles - 1.0;
        let dsp = &ours.report["estimated_resources"]["dsp"];
        println!(
            "| {} | {} | {} | {} | {:+.1}% | {} | {dsp} |",
            one.kernel,
            tool.tool,
            one.cycles,
            ours.cycles(),
            100.0 * error,
            one.dsp
        );
        assert!(!ours.ran.stderr.contains("names no"), "{}", ours.ran.stderr);
        let dsp_error = dsp.as_f64().unwrap() / f64::from(one.dsp) - 1.0;
        assert!(error.abs().max(dsp_error.abs()) <= 0.2 || one.beyond_us.is_some(), "{}", ours.ran.stderr);
        errors.extend((!["gemm", "atax"].contains(&&one.kernel[..])).then_some(error.abs()));
    }
    let mean = errors.iter().sum::<f64>() / errors.len() as f64;
    println!("The mean error on {} designs is {:.1}%.", errors.len(), 100.0 * mean);

    let is_best = |(_, one): &(&Tool, &Published)| {
        all().all(|(_, other)| other.kernel != one.kernel || other.cycles >= one.cycles)
    };
    for (tool, one) in all().filter(is_best) {
        let ours = design(tool, &one.kernel, &format!("--max-dsp {} --pin ports=1", one.dsp));
        let raised = ours.cycles() * (1.0 + mean);
        let bound = ours.report["least_possible_cycles"].as_f64().unwrap();
        let dsp = &ours.report["estimated_resources"]["dsp"];
        println!(
            "| {} | {} | {} | {dsp} | {} | {raised:.0} | {bound} |",
            one.kernel,
            one.dsp,
            one.cycles,
            ours.cycles()
        );
        ours.assert_fits();
        assert!(ours.cycles() >= bound, "{}", ours.ran.stderr);
    }
}
