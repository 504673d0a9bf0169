//! The `scopc` command. It is the only crate that prints, writes files or builds programs.

mod args;
mod bench;
mod cc;
mod compile;
mod dump;
mod explain;
mod isl_flags;
mod manual;
mod output;
mod ppcg;
mod run;
mod runner;
mod targets;
mod terminal;
mod toolchain;
mod tune;
mod verify;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use args::{Cli, Command, Common};
use clap::{CommandFactory, FromArgMatches};
use scopc_driver::{stem, with_large_stack};
use terminal::{print, thread_count, version};

pub fn main() -> ExitCode {
    let command = Cli::command().version(version()).mut_subcommand("pet", |pet| pet.version(version()));
    let mut arguments = args::respelled(std::env::args_os());
    if let Some(pet) =
        command.find_subcommand("pet").filter(|_| arguments.get(1).is_some_and(|name| name == "pet"))
    {
        let (kept, ignored) = isl_flags::sorted(&arguments, pet, "");
        ignored.iter().for_each(|flag| eprintln!("warning: {flag} has no effect on the model"));
        arguments = kept;
    }
    let matches = command.get_matches_from(arguments);
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let (name, matches) = matches.subcommand().expect("a command is required");
    if let Some(fault) = targets::stray_flag(name, matches) {
        Cli::command().error(clap::error::ErrorKind::ArgumentConflict, fault).exit();
    }
    with_large_stack(|| dispatch(&cli.command, matches)).unwrap_or_else(|error| {
        match error.downcast_ref::<scopc_driver::Error>() {
            Some(rendered) => eprint!("{rendered}"),
            None => eprintln!("error: {error:#}"),
        }
        ExitCode::FAILURE
    })
}

fn dispatch(command: &Command, matches: &clap::ArgMatches) -> Result<ExitCode> {
    let to_run = |common: &Common| common.options(matches).map(toolchain::for_this_machine);
    match command {
        Command::Compile { file, output, verbose, save_schedule, common } => compile::compile(
            file,
            &common.options(matches)?,
            output.as_deref(),
            save_schedule.as_deref(),
            *verbose,
        )?,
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
        Command::Pet { file, input, model } => {
            let options = input.options(matches);
            dump::first_scop(file, &options, &model.options(&options))?
        }
        Command::Run(program) => return run::run(program, &to_run(&program.common)?),
        Command::Verify { program, threads, partial } => {
            verify::verify(program, &to_run(&program.common)?, threads, *partial)?
        }
        Command::Bench(arguments) => bench::bench(arguments, &to_run(&arguments.common)?)?,
        Command::Explain { file, html, common } => {
            explain::explain(file, &common.options(matches)?, html.as_deref())?
        }
        Command::Tune { program, output, budget, threads } => {
            let output = output.clone().unwrap_or(format!("{}.tuning", stem(&program.file)).into());
            let budget = Duration::from_secs(budget.get().into());
            tune::tune(program, &to_run(&program.common)?, budget, thread_count(*threads)?, &output)?
        }
        Command::Estimates { folder, summaries } => targets::estimates(folder, summaries)?,
        Command::Ppcg { arguments } => ppcg::ppcg(arguments)?,
        Command::Cc { arguments } => {
            let (arguments, options) = args::split_off_own(arguments)?;
            return cc::cc(&arguments, options);
        }
        Command::Completions { shell } => print(&manual::completions(*shell))?,
        Command::Man => print(&manual::page()?)?,
    }
    Ok(ExitCode::SUCCESS)
}
