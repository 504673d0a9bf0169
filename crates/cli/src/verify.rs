//! `scopc verify`: builds and runs the program that the driver's `harness` writes.

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use scopc_codegen::host::{Probe, unreported};
use scopc_driver::report::line_of;
use scopc_driver::{Options, Unit, assemble, harness, pipeline};
use scopc_scop::Scop;

use crate::args::Program;
use crate::toolchain::{EXACT, FAST, Workshop};
use crate::{runner, terminal};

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
    let (regions, warnings) = pipeline::each_schedule(&unit, |checked, _| {
        Ok((assemble::edit(&unit, checked, Probe::Verify)?, checked.scop().clone()))
    })?;
    terminal::warn(&warnings);
    let (edits, scops): (Vec<_>, Vec<_>) = regions.into_iter().unzip();
    terminal::warn(&assemble::idle_flags(&unit));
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
        &harness::program(&unit, &edits, &scops, has_main)?,
        &assemble::files(&unit),
        &scops,
        threads,
    )?;
    let file = program.file.display();
    let text = &unit.file.text;
    let mut gaps = Vec::from_iter(
        scops
            .iter()
            .flat_map(unreported)
            .map(|(span, what)| format!("{file}:{}: {what} was not compared\n", line_of(text, span))),
    );
    gaps.dedup();
    terminal::warn(&gaps);
    ensure!(
        may_be_partial || gaps.is_empty(),
        "{file}: the comparison is not complete; --partial accepts that"
    );
    Ok(())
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
    let workshop = Workshop::new(&program.file)?;
    let file = program.file.display();
    let runner = runner::choose(options).map(|(runner, _)| runner);
    let mut ours =
        vec![workshop.write("program.c", text)?, workshop.object(options, "probes", harness::RUNTIME)?];
    if let Some(runner) = &runner {
        ours.extend(runner::build(runner, &workshop, options, files, true)?);
        // Only the program's own loops have threads on the host.
        threads = &threads[threads.len() - 1..];
    }
    let is_inexact =
        options.reassociate || runner.as_ref().is_some_and(|runner| scops.iter().any(runner.is_inexact));
    let lines = &Vec::from_iter(scops.iter().map(|scop| scop.region.place.line));
    let flags = [&FAST[..], &[EXACT]].concat();
    let mut build =
        workshop.build(&options.c_compiler(), &flags, &[&ours[..], &program.more].concat(), "program")?;
    build.args(runner.iter().flat_map(|runner| runner.libraries));
    workshop.link(&options.c_compiler(), &mut build, None).context("cannot build the program")?;

    for count in threads {
        let mut run = Command::new(workshop.path("program"));
        run.args(&program.arguments).env("OMP_NUM_THREADS", count.to_string());
        run.env("SCOPC_REASSOCIATED", u8::from(is_inexact).to_string());
        let (outcome, report) = workshop.probe(&mut run, None)?;
        let with = match &runner {
            Some(runner) => format!("on {}", runner.name),
            None => format!("with {count} thread{}", if count.get() == 1 { "" } else { "s" }),
        };
        let tallies = tallies(&report, lines);
        for (line, tally) in &tallies {
            if let Some(difference) = &tally.wrong {
                bail!("{file}:{line}: {with}, {difference}");
            }
        }
        // The program's own status is its business, unless a call to the device ended it.
        if outcome.status.is_some_and(|status| status.code().is_none()) || report.ends_with(" failed\n") {
            outcome.success().with_context(|| format!("{file}: {with}, the program crashed"))?;
        }
        for (line, Tally { new, fallback, compared, launches, .. }) in &tallies {
            let mut runs = format!("the new code ran {}, the fallback {}", times(*new), times(*fallback));
            runs.extend(
                runner
                    .iter()
                    .filter(|runner| runner.counts_launches)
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
            terminal::print(format!("{file}:{line}: {with}, {verdict}; {runs}\n").as_bytes())?;
        }
        let said = outcome.messages.find("scopc: ").map_or("", |at| outcome.messages[at..].trim_end());
        ensure!(
            tallies.values().any(|tally| tally.new > 0),
            "{}",
            format!("{file}: the new code never ran\n{said}").trim_end()
        );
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
    use scopc_driver::model::Model;
    use scopc_driver::splice;

    use super::*;
    use crate::args::{Cli, Command};

    /// Tiling this stencil without skewing it is wrong. Hiding its dependences gets such a schedule.
    #[test]
    fn a_wrong_schedule_fails_the_check_and_the_comparison() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/programs/stencil_in_place.c");
        let Command::Verify { program, .. } = Cli::parse_from(["scopc", "verify", path]).command else {
            unreachable!()
        };
        let options = Options { tile_size: NonZeroU16::new(4), ..Options::new(crate::targets::plain()) };
        let schedule = |scop: &Scop| options.backend.schedule(scop, options.scheduling()).unwrap();
        let unit = Unit::read(&program.file, &options).unwrap();
        let scop = Model::whole(unit.file.regions[0].as_ref().unwrap()).analyse(&options).unwrap();
        let mut blind = scop.clone();
        blind.dependences = scopc_scop::Dependences::none().unwrap();

        let refusal = schedule(&blind).check(&scop).unwrap_err().to_string();
        assert!(refusal.contains("which depends on it"), "{refusal}");

        let verdict = |scop| {
            let edit = assemble::edit(&unit, &schedule(scop).check(scop).unwrap(), Probe::Verify).unwrap();
            let text = splice::apply(&unit.file.text, &[edit]);
            compare(&program, &options, &text, &[], std::slice::from_ref(scop), &[NonZeroU16::MIN])
        };
        verdict(&scop).unwrap();
        let failure = verdict(&blind).unwrap_err().to_string();
        assert!(failure.contains("`grid` differs first at element"), "{failure}");
    }
}
