//! The `scopc` command.

pub(crate) mod args;
mod cuda;
mod hls;
pub(crate) mod output;

use std::io::{ErrorKind, Write};

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, FromArgMatches};

use crate::cuda::folder;
use crate::machine::Machine;
use crate::pipeline::{Unit, with_large_stack};
use crate::toolchain::{EXACT, FAST, Workshop};
use crate::{Compiled, Options, Target, bench, dump, pet, verify};
use args::{Cli, Command, Program};

pub fn main() -> ExitCode {
    let version = format!("{} (isl with {})", env!("CARGO_PKG_VERSION"), scopc_isl::version());
    let matches =
        Cli::command().version(&*version.leak()).get_matches_from(args::respelled(std::env::args_os()));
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
        Command::Compile { file, output, verbose, common } => {
            let options = common.options(matches);
            let compiled = warned(Unit::read(file, &options)?.compile()?);
            match compiled.files.iter().find(|file| file.0 == "report.txt") {
                _ if !verbose => {}
                Some((_, report)) => eprint!("{}", String::from_utf8_lossy(report)),
                None => eprint!("{}", folder::table(&compiled.kernels)),
            }
            match (output, &options.target) {
                (Some(output), Target::Cuda(_)) => print(&folder::write(file, &options, &compiled, output)?)?,
                (Some(output), Target::Hls(_)) => {
                    print(&crate::hls::folder::write(file, &options, &compiled, output)?)?
                }
                (Some(output), Target::C) => output::write_file(output, &compiled.text, &[file])?,
                (None, _) => print(&compiled.text)?,
            }
        }
        Command::Dump { stage, file, format, common, model } => {
            let options = common.options(matches);
            print(dump::dump(file, &options, &model.options(&options), *stage, *format)?.as_bytes())?;
        }
        Command::Pet { file, reading, model } => {
            let options = reading.options(matches);
            first_scop(file, &options, &model.options(&options))?
        }
        Command::Run(program) => return run(program, &program.common.options(matches)),
        Command::Verify { program, threads } => {
            verify::verify(program, &program.common.options(matches), threads)?
        }
        Command::Bench(arguments) => bench::bench(arguments, &arguments.common.options(matches))?,
    }
    Ok(ExitCode::SUCCESS)
}

pub(crate) fn warn(warnings: &[String]) {
    eprint!("{}", warnings.concat());
}

fn warned(compiled: Compiled) -> Compiled {
    warn(&compiled.warnings);
    compiled
}

fn first_scop(file: &Path, options: &Options, model: &pet::Options) -> Result<()> {
    let pet::Extracted { scops, warnings, .. } = pet::extract(file, options, model)?;
    warn(&warnings);
    let first = scops.first().with_context(|| format!("{}: no region has a model", file.display()))?;
    if scops.len() > 1 {
        eprintln!("warning: this is the first of {} regions; `scopc dump scop` prints all", scops.len());
    }
    print(pet::to_yaml(first)?.as_bytes())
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
    workshop.finish(&mut build, None)?.success().context("cannot build the program")?;
    let status = std::process::Command::new(workshop.path("program")).args(&program.arguments).status()?;
    // As a shell reports a signal.
    Ok(ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8))
}
