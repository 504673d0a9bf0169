//! Builds a device's code for the device, or for what stands in for it on the CPU.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use scopc_codegen::{File, Runner, Tool};
use scopc_driver::Options;

use crate::toolchain::{Workshop, command};

/// The best way to run the target's device code that is at hand, and whether none would be better.
pub fn choose(options: &Options) -> Option<(Runner, bool)> {
    let works = |(tool, argument): &(Tool, &str)| {
        let status = command(*tool).arg(argument).stdout(Stdio::null()).stderr(Stdio::null()).status();
        status.is_ok_and(|status| status.success())
    };
    let (rank, runner) =
        options.device()?.runners().into_iter().enumerate().find(|(_, runner)| {
            runner.probes.iter().all(works) && passes_its_trial(runner).unwrap_or(false)
        })?;
    Some((runner, rank == 0))
}

fn passes_its_trial(runner: &Runner) -> Result<bool> {
    let Some((flags, program)) = runner.trial else { return Ok(true) };
    let workshop = Workshop::new(runner.source.as_ref())?;
    workshop.write(runner.source, program)?;
    let mut build = command(runner.compiler);
    build.args(flags.split(' ')).args([runner.source, "-o", "trial"]).current_dir(workshop.path(""));
    workshop.finish(&mut build, None)?.success()?;
    Ok(workshop.finish(&mut Command::new(workshop.path("trial")), None)?.success().is_ok())
}

/// Builds `files`, the first of which has the kernels, and returns what the program has to be linked with.
pub fn build(
    runner: &Runner,
    workshop: &Workshop,
    options: &Options,
    files: &[File],
    is_probed: bool,
) -> Result<Vec<PathBuf>> {
    workshop.write(runner.source, &files[0].1)?;
    files[1..].iter().try_for_each(|(name, text)| workshop.write(name, text).map(drop))?;
    runner.headers.iter().try_for_each(|(name, text)| workshop.write(name, text).map(drop))?;
    let helper = runner.helper.map(|(name, text)| workshop.object(options, name, text)).transpose()?;
    let mut command = command(runner.compiler);
    command.args(runner.flags.iter().flat_map(|words| words.split_whitespace())).args(["-o", runner.output]);
    command.args(is_probed.then_some("-DSCOPC_PROBED")).arg(runner.source).current_dir(workshop.path(""));
    let outcome = workshop
        .finish(&mut command, None)
        .with_context(|| format!("{} needs the compiler `{}`", runner.name, runner.compiler.1))?;
    outcome.success().with_context(|| format!("cannot build the kernels for {}", runner.name))?;
    Ok([workshop.path(runner.output)].into_iter().chain(helper).collect())
}
