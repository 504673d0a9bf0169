//! The `scopc` command.

pub(crate) mod args;
mod cuda;
mod hls;
mod manual;
pub(crate) mod output;
mod pet;
mod steering;

use std::io::{ErrorKind, Write};
use std::num::NonZeroU16;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{CommandFactory, FromArgMatches};

use crate::cuda::folder;
use crate::machine::Machine;
use crate::pipeline::{Unit, stem};
use crate::stack::with_large_stack;
use crate::toolchain::{EXACT, FAST, Workshop};
use crate::{Compiled, Options, Target, bench, cc, dump, explain, ppcg, tune, verify};
use args::{Cli, Command, Program};

pub(crate) fn version() -> &'static str {
    format!("{} (isl with {})", env!("CARGO_PKG_VERSION"), scopc_isl::version()).leak()
}

pub fn main() -> ExitCode {
    let matches = Cli::command().version(version()).get_matches_from(args::respelled(std::env::args_os()));
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let (name, matches) = matches.subcommand().expect("a command is required");
    if let Some(fault) = args::stray_flag(name, matches) {
        Cli::command().error(clap::error::ErrorKind::ArgumentConflict, fault).exit();
    }
    with_large_stack(|| dispatch(&cli.command, matches)).unwrap_or_else(|error| {
        match error.downcast_ref::<crate::Error>() {
            Some(rendered) => eprint!("{rendered}"),
            None => eprintln!("error: {error:#}"),
        }
        ExitCode::FAILURE
    })
}

fn dispatch(command: &Command, matches: &clap::ArgMatches) -> Result<ExitCode> {
    match command {
        Command::Compile { file, output, verbose, save_schedule, common } => {
            compile(file, &common.options(matches)?, output.as_deref(), save_schedule.as_deref(), *verbose)?
        }
        Command::Dump { stage, file, format, constraints, common, model } => {
            let options = common.options(matches)?;
            let text = match (constraints, stage) {
                (false, _) => dump::dump(file, &options, &model.options(&options), *stage, *format)?,
                (true, dump::Stage::Deps) => dump::constraints(file, &options, *format)?,
                _ => Cli::command()
                    .error(clap::error::ErrorKind::ArgumentConflict, "--constraints needs the stage `deps`")
                    .exit(),
            };
            print(text.as_bytes())?;
        }
        Command::Pet { file, reading, model } => {
            let options = reading.options(matches);
            first_scop(file, &options, &model.options(&options))?
        }
        Command::Run(program) => return run(program, &program.common.options(matches)?.for_this_machine()),
        Command::Verify { program, threads, partial } => {
            verify::verify(program, &program.common.options(matches)?.for_this_machine(), threads, *partial)?
        }
        Command::Bench(arguments) => {
            bench::bench(arguments, &arguments.common.options(matches)?.for_this_machine())?
        }
        Command::Explain { file, html, common } => {
            explain::explain(file, &common.options(matches)?, html.as_deref())?
        }
        Command::Tune { program, output, budget, threads } => {
            let output = output.clone().unwrap_or(format!("{}.tuning", stem(&program.file)).into());
            let (options, budget) = (
                program.common.options(matches)?.for_this_machine(),
                Duration::from_secs(budget.get().into()),
            );
            tune::tune(program, &options, budget, thread_count(*threads)?, &output)?
        }
        Command::Ppcg { arguments } => ppcg::ppcg(arguments)?,
        Command::Cc { arguments } => {
            let (arguments, options) = steering::split_off_own(arguments)?;
            return cc::cc(&arguments, options);
        }
        Command::Completions { shell } => print(&manual::completions(*shell))?,
        Command::Man => print(&manual::page()?)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// One for each core, unless the user has `chosen`.
pub(crate) fn thread_count(chosen: Option<NonZeroU16>) -> Result<usize> {
    Ok(chosen.map_or(std::thread::available_parallelism()?.get(), |count| count.get().into()))
}

fn compile(
    file: &Path,
    options: &Options,
    output: Option<&Path>,
    schedule: Option<&Path>,
    verbose: bool,
) -> Result<()> {
    let (unit, inputs) = (schedule.map(|_| Unit::read(file, options)).transpose()?, options.inputs(file));
    let compiled = warned(unit.as_ref().map_or_else(|| crate::compile(file, options), Unit::compile)?);
    match compiled.files.iter().find(|file| file.0 == "report.txt") {
        _ if !verbose => {}
        Some((_, report)) => eprint!("{}", String::from_utf8_lossy(report)),
        None => eprint!("{}", folder::table(&compiled.kernels)),
    }
    let saved = unit.map(|unit| unit.saved_schedules()).transpose()?.unwrap_or_default();
    let mut files = Vec::from_iter(schedule.map(|path| (path.to_owned(), saved.as_bytes())));
    match (output, &options.target) {
        (Some(output), Target::Cuda(_)) => print(&folder::write(file, options, &compiled, output)?)?,
        (Some(output), Target::Hls(_)) => {
            print(&crate::hls::folder::write(file, options, &compiled, output)?)?
        }
        (Some(output), Target::C) => files.push((output.into(), &compiled.text)),
        (None, _) => print(&compiled.text)?,
    }
    output::write_all(&files, &inputs)
}

pub(crate) fn warn(warnings: &[String]) {
    eprint!("{}", warnings.concat());
}

fn warned(compiled: Compiled) -> Compiled {
    warn(&compiled.warnings);
    compiled
}

fn first_scop(file: &Path, options: &Options, model: &crate::pet::Options) -> Result<()> {
    let crate::pet::Extracted { scops, warnings, .. } = crate::pet::extract(file, options, model)?;
    warn(&warnings);
    let first = scops.first().with_context(|| format!("{}: no region has a model", file.display()))?;
    if scops.len() > 1 {
        eprintln!("warning: this is the first of {} regions; `scopc dump scop` prints all", scops.len());
    }
    print(crate::pet::to_yaml(first)?.as_bytes())
}

/// Writes to standard output, whose reader may stop early.
pub(crate) fn print(text: &[u8]) -> Result<()> {
    match std::io::stdout().write_all(text) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("cannot write the output"),
        _ => Ok(()),
    }
}

fn run(program: &Program, options: &Options) -> Result<ExitCode> {
    let (Compiled { text, files, .. }, workshop) =
        (warned(Unit::read(&program.file, options)?.program()?), Workshop::new(&program.file)?);
    let mut sources = [&[workshop.write("program.c", text)?], &program.more[..]].concat();
    if let Some(machine) = program.machine(options) {
        if machine == Machine::Emulator && !program.common.cuda.emulate {
            eprintln!("note: there is no GPU or no nvcc, so the kernels run on the emulator");
        }
        sources.extend(machine.build(&workshop, options, &files, false)?);
    }
    let mut build =
        workshop.build(&options.c_compiler(), &[&FAST[..], &[EXACT]].concat(), &sources, "program")?;
    workshop.link(&options.c_compiler(), &mut build, None).context("cannot build the program")?;
    let status = std::process::Command::new(workshop.path("program")).args(&program.arguments).status()?;
    // As a shell reports a signal.
    Ok(ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8))
}
