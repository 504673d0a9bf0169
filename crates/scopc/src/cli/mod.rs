//! The `scopc` command.

pub(crate) mod args;

use std::io::{ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{CommandFactory, FromArgMatches};
use scopc_cpu::Probe;

use crate::pipeline::{Unit, with_large_stack};
use crate::toolchain::{EXACT, FAST, Workshop};
use crate::{Options, bench, dump, pet, verify};
use args::{Cli, Command, Program};

pub fn main() -> ExitCode {
    let version = format!("{} (isl with {})", env!("CARGO_PKG_VERSION"), scopc_isl::version());
    let matches =
        Cli::command().version(&*version.leak()).get_matches_from(args::respelled(std::env::args_os()));
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let (_, matches) = matches.subcommand().expect("a command is required");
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
        Command::Compile { file, output, common } => {
            let text = compiled(file, &common.options(matches))?;
            match output {
                Some(output) => write_file(output, &text, &[file])?,
                None => print(&text)?,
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

fn compiled(file: &Path, options: &Options) -> Result<Vec<u8>> {
    let compiled = Unit::read(file, options)?.compile(Probe::None)?;
    warn(&compiled.warnings);
    Ok(compiled.text)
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

/// Writes `path` whole or not at all, and never over one of `inputs`.
pub(crate) fn write_file(path: &Path, text: &[u8], inputs: &[impl AsRef<Path>]) -> Result<()> {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let is_input = identity(path)
        .is_some_and(|output| inputs.iter().any(|input| identity(input.as_ref()) == Some(output)));
    ensure!(!is_input, "{} is an input file; choose another name for the output", path.display());
    let write = || {
        let path = &path.canonicalize().unwrap_or(path.to_owned());
        // Renaming would put a plain file in the place of a device, a pipe or a dangling link.
        if path.symlink_metadata().is_ok_and(|file| !file.is_file()) {
            return std::fs::write(path, text);
        }
        let folder = std::path::absolute(path)?.with_file_name("");
        let mut file =
            tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder)?;
        file.write_all(text)?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|error| anyhow::anyhow!("cannot write {}: {}", path.display(), error.kind()))
}

fn run(program: &Program, options: &Options) -> Result<ExitCode> {
    let (text, workshop) = (compiled(&program.file, options)?, Workshop::new(&program.file)?);
    let sources = [&[workshop.write("program.c", text)?], &program.more[..]].concat();
    let mut build =
        workshop.build(&options.c_compiler(), &[&FAST[..], &[EXACT]].concat(), &sources, "program")?;
    workshop.finish(&mut build, None)?.success().context("cannot build the program")?;
    let status = std::process::Command::new(workshop.path("program")).args(&program.arguments).status()?;
    // As a shell reports a signal.
    Ok(ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8))
}
