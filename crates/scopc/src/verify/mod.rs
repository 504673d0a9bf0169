//! `scopc verify`. The comparison itself is in `runtime/verify.c`.

mod driver;

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use scopc_codegen::host::{Probe, unreported};
use scopc_scop::Scop;

use crate::cli::args::Program;
use crate::machine::Machine;
use crate::pipeline::Unit;
use crate::report::line_of;
use crate::toolchain::{EXACT, FAST, Workshop};
use crate::{Options, cli, splice};

pub const RUNTIME: &str = include_str!("../../runtime/verify.c");

/// What happened at one region in one run.
#[derive(Default)]
struct Tally {
    new: u64,
    fallback: u64,
    compared: u64,
    launches: u64,
    /// The first difference.
    wrong: Option<String>,
}

pub fn verify(
    program: &Program,
    options: &Options,
    threads: &[NonZeroU16],
    may_be_partial: bool,
) -> Result<()> {
    let mut eager = options.clone();
    eager.steering.insists = true;
    let unit = Unit::read(&program.file, &eager)?;
    let (regions, warnings) =
        unit.each_schedule(|checked, _| Ok((unit.edit(checked, Probe::Verify)?, checked.scop().clone())))?;
    cli::warn(&warnings);
    let (edits, scops): (Vec<_>, Vec<_>) = regions.into_iter().unzip();
    cli::warn(&unit.idle_flags());
    ensure!(!scops.is_empty(), "{}: there is no new code to verify", program.file.display());

    let mut has_main = unit.file.defines_main;
    for path in &program.more {
        has_main = has_main
            || path.extension().is_some_and(|end| end == "c")
                && Unit::read(
                    path,
                    &Options { function: None, steering: Default::default(), ..options.clone() },
                )?
                .file
                .defines_main;
    }
    compare(
        program,
        options,
        &self::program(&unit, &edits, &scops, has_main)?,
        &unit.files(),
        &scops,
        threads,
    )?;
    let (file, text) = (program.file.display(), &unit.file.text);
    let mut gaps = Vec::from_iter(
        scops
            .iter()
            .flat_map(unreported)
            .map(|(span, what)| format!("{file}:{}: {what} was not compared\n", line_of(text, span))),
    );
    gaps.dedup();
    cli::warn(&gaps);
    ensure!(
        may_be_partial || gaps.is_empty(),
        "{file}: the comparison is not complete; --partial accepts that"
    );
    Ok(())
}

/// The file with `edits`, which have probes, and with a driver for the regions `scops` unless it `has_main`.
pub fn program(unit: &Unit, edits: &[splice::Edit], scops: &[Scop], has_main: bool) -> Result<Vec<u8>> {
    ensure!(!scops.is_empty(), "there is no new code");
    let mut text = splice::apply(&unit.file.text, edits);
    if !has_main {
        text.extend(driver::main(scops, &unit.file.identifiers)?.bytes());
    }
    Ok(text)
}

/// Builds and runs `text`, which has probes in the regions of `scops`, with the `files` that go with it.
fn compare(
    program: &Program,
    options: &Options,
    text: &[u8],
    files: &[(String, Vec<u8>)],
    scops: &[Scop],
    mut threads: &[NonZeroU16],
) -> Result<()> {
    let (workshop, file, machine) =
        (Workshop::new(&program.file)?, program.file.display(), program.machine(options));
    let mut ours = vec![workshop.write("program.c", text)?, workshop.object(options, "probes", RUNTIME)?];
    if let Some(machine) = machine {
        ours.extend(machine.build(&workshop, options, files, true)?);
        // Only the program's own loops have threads on the host.
        threads = &threads[threads.len() - 1..];
    }
    let is_inexact = options.reassociate
        || machine == Some(Machine::Gpu) && scops.iter().any(scopc_cuda::has_inexact_calls);
    let lines = &Vec::from_iter(scops.iter().map(|scop| scop.region.place.line));
    let flags = [&FAST[..], &[EXACT]].concat();
    let mut build =
        workshop.build(&options.c_compiler(), &flags, &[&ours[..], &program.more].concat(), "program")?;
    workshop.link(&options.c_compiler(), &mut build, None).context("cannot build the program")?;

    for count in threads {
        let mut run = Command::new(workshop.path("program"));
        run.args(&program.arguments).env("OMP_NUM_THREADS", count.to_string());
        run.env("SCOPC_REASSOCIATED", u8::from(is_inexact).to_string());
        let (outcome, report) = workshop.probe(&mut run, None)?;
        let with = match machine {
            Some(machine) => format!("on {}", machine.name()),
            None => format!("with {count} thread{}", if count.get() == 1 { "" } else { "s" }),
        };
        let tallies = tallies(&report, lines);
        for (line, tally) in &tallies {
            if let Some(difference) = &tally.wrong {
                bail!("{file}:{line}: {with}, {difference}");
            }
        }
        // The program's own status is its business, unless a CUDA call ended it.
        if outcome.status.is_some_and(|status| status.code().is_none()) || report.ends_with(" failed\n") {
            outcome.success().with_context(|| format!("{file}: {with}, the program crashed"))?;
        }
        for (line, Tally { new, fallback, compared, launches, .. }) in &tallies {
            let mut runs = format!("the new code ran {}, the fallback {}", times(*new), times(*fallback));
            runs.extend(
                machine
                    .filter(|machine| *machine != Machine::Simulator)
                    .map(|_| format!(", kernels {}", times(*launches))),
            );
            let verdict = if *compared > 0 {
                format!(
                    "{compared} values are {}",
                    if is_inexact { "within the tolerance" } else { "identical" }
                )
            } else {
                "nothing was compared".into()
            };
            cli::print(format!("{file}:{line}: {with}, {verdict}; {runs}\n").as_bytes())?;
        }
        ensure!(tallies.values().any(|tally| tally.new > 0), "{file}: the new code never ran");
        let is_empty = tallies.values().all(|tally| tally.compared == 0);
        ensure!(
            !is_empty || scops.iter().any(|scop| !unreported(scop).is_empty()),
            "{file}: the new code wrote nothing that later code can read"
        );
    }
    Ok(())
}

fn times(count: u64) -> String {
    format!("{count} time{}", if count == 1 { "" } else { "s" })
}

fn tallies(report: &str, lines: &[usize]) -> BTreeMap<usize, Tally> {
    let mut tallies: BTreeMap<_, _> = lines.iter().map(|line| (*line, Tally::default())).collect();
    for event in report.lines() {
        let mut words = event.splitn(3, ' ');
        let Some(tally) = words.next().and_then(|line| tallies.get_mut(&line.parse().ok()?)) else {
            continue;
        };
        match (words.next(), words.next().unwrap_or_default()) {
            (Some("new"), _) => tally.new += 1,
            (Some("fallback"), _) => tally.fallback += 1,
            (Some("compared"), count) => tally.compared += count.parse().unwrap_or(0),
            (Some("launches"), count) => tally.launches += count.parse().unwrap_or(0),
            (Some("failed"), _) => {}
            (_, difference) => drop(tally.wrong.get_or_insert(difference.to_owned())),
        }
    }
    tallies
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::cli::args::{Cli, Command};
    use crate::pipeline::schedule;

    /// Tiling this stencil without skewing it is wrong. Hiding its dependences gets such a schedule.
    #[test]
    fn a_wrong_schedule_fails_the_check_and_the_comparison() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/programs/stencil_in_place.c");
        let Command::Verify { program, .. } = Cli::parse_from(["scopc", "verify", path]).command else {
            unreachable!()
        };
        let options = Options { tile_size: NonZeroU16::new(4), ..Options::default() };
        let unit = Unit::read(&program.file, &options).unwrap();
        let scop = unit.model(unit.file.regions[0].as_ref().unwrap(), usize::MAX).unwrap();
        let mut blind = scop.clone();
        blind.dependences = scopc_scop::Dependences::none().unwrap();

        let wrong = schedule(&blind, &options).unwrap().tree().clone();
        let refusal = scopc_sched::check(&scop, wrong).unwrap_err().to_string();
        assert!(refusal.contains("which depends on it"), "{refusal}");

        let verdict = |scop| {
            let edit = unit.edit(&schedule(scop, &options).unwrap(), Probe::Verify).unwrap();
            let text = splice::apply(&unit.file.text, &[edit]);
            compare(&program, &options, &text, &[], std::slice::from_ref(scop), &[NonZeroU16::MIN])
        };
        verdict(&scop).unwrap();
        let failure = verdict(&blind).unwrap_err().to_string();
        assert!(failure.contains("`grid` differs first at element"), "{failure}");
    }
}
