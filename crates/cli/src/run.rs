//! `scopc run`.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use scopc_driver::{Options, Unit, pipeline};

use crate::args::Program;
use crate::runner;
use crate::terminal::warn;
use crate::toolchain::{EXACT, FAST, Workshop};

pub fn run(program: &Program, options: &Options) -> Result<ExitCode> {
    let compiled = pipeline::program(&Unit::read(&program.file, options)?)?;
    warn(&compiled.warnings);
    let workshop = Workshop::new(&program.file)?;
    let mut sources = [&[workshop.write("program.c", compiled.text)?], &program.more[..]].concat();
    let mut libraries = &[][..];
    if let Some((runner, is_best)) = runner::choose(options) {
        if !is_best {
            eprintln!("note: {}", runner.excuse);
        }
        sources.extend(runner::build(&runner, &workshop, options, &compiled.files, false)?);
        libraries = runner.libraries;
    }
    let mut build =
        workshop.build(&options.c_compiler(), &[&FAST[..], &[EXACT]].concat(), &sources, "program")?;
    workshop.link(&options.c_compiler(), build.args(libraries), None).context("cannot build the program")?;
    let status = Command::new(workshop.path("program")).args(&program.arguments).status()?;
    // As a shell reports a signal.
    Ok(ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8))
}
