//! `scopc bench --simulate-cores`: scopc's output on one simulated core, and on many.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::results::{Agreement, Entry, Traffic};
use super::tools::{Builder, Rounding, Run, Tool};
use crate::toolchain::{EXACT, FAST};

const SIMULATOR: &str = include_str!("../../runtime/cores.c");
const CACHES: &str = include_str!("../../runtime/traffic.c");

/// Make gcc call a function for each load and store.
const HOOKS: [&str; 4] = [
    "-fsanitize=kernel-address",
    "--param=asan-instrumentation-with-call-threshold=0",
    "--param=asan-stack=0",
    "--param=asan-globals=0",
];

/// Builds scopc's output with these `flags`, and links it with the simulator in place of OpenMP's library.
fn build(builder: &Builder, source: &Path, name: &str, flags: &[&str], extra: &[PathBuf]) -> Result<PathBuf> {
    let Builder { workshop, options, limit, .. } = *builder;
    let compiler = options.c_compiler();
    let object = format!("{name}.o");
    let flags = [&FAST[..], &["-DSCOPC_SIMULATED", "-c"], flags].concat();
    let mut command = workshop.build(&compiler, &flags, &[source.into()], &object)?;
    workshop.finish(&mut command, Some(limit))?.success().context("the build failed")?;
    let own = [workshop.path(object), workshop.object(options, "simulator", SIMULATOR)?];
    let mut command = workshop.build(&compiler, &[], &[&own, extra, &builder.others].concat(), name)?;
    let outcome = workshop.finish(&mut command, Some(limit))?;
    outcome.success().context("the simulator needs gcc, and has only the parts of OpenMP that scopc uses")?;
    Ok(workshop.path(name))
}

fn traffic(builder: &Builder, program: &Path, cores: usize) -> Result<Traffic> {
    let report = builder.workshop.write("traffic", "")?;
    let cache = builder.options.cpu.machine().second_cache;
    let mut command = builder.command(program, cores);
    builder.finish(command.env("SCOPC_TRAFFIC", &report).env("SCOPC_CACHE", cache.to_string()))?;
    let text = std::fs::read_to_string(report)?;
    let (all, busiest) = text.split_once(' ').context("the program has not counted its traffic")?;
    Ok(Traffic { all: all.parse()?, busiest: busiest.parse()? })
}

/// One entry for each of `counts`, the first of which is the baseline. `goes_on` says whether to start another round.
pub fn entries(
    builder: &Builder,
    counts: &[usize],
    counts_traffic: bool,
    mut goes_on: impl FnMut() -> bool,
) -> Result<Vec<Entry>> {
    let source = builder.transformed(Tool::Scopc, Rounding::Fused)?;
    let program = build(builder, &source, "fused", &[], &[])?;
    let run = |program: &Path, cores| builder.finish(&mut builder.command(program, cores));
    let mut lanes = Vec::from_iter(counts.iter().map(|_| Vec::<Run>::new()));
    while goes_on() {
        for (cores, runs) in counts.iter().zip(&mut lanes) {
            runs.push(run(&program, *cores)?);
        }
    }
    let counting = counts_traffic.then(|| {
        let caches = builder.workshop.object(builder.options, "caches", CACHES)?;
        build(builder, &source, "counting", &HOOKS, &[caches])
    });
    let counting = counting.transpose()?;
    let exact = LazyCell::new(|| {
        build(builder, &builder.transformed(Tool::Scopc, Rounding::Exact)?, "exact", &[EXACT], &[])
    });
    let exact_hash = |cores| Some(run(exact.as_ref().ok()?, cores).ok()?.hash);
    let each = counts.iter().zip(&lanes).map(|(cores, runs)| {
        let agreement = match () {
            _ if runs.iter().all(|run| run.hash == lanes[0][0].hash) => Agreement::Identical,
            _ if exact_hash(*cores).is_some_and(|hash| Some(hash) == exact_hash(counts[0])) => {
                Agreement::IdenticalWithoutContraction
            }
            _ => Agreement::Wrong,
        };
        let mut entry = Entry::timed(runs.iter().map(|run| run.seconds).collect(), agreement);
        entry.traffic = counting.as_ref().map(|program| traffic(builder, program, *cores)).transpose()?;
        Ok(entry)
    });
    each.collect()
}
