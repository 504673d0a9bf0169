//! The manual page and the shells' completions, both made from the command line's grammar.

use clap::CommandFactory;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use crate::args::Cli;

const STATUS: &str = "0 when done, 1 for bad input or a failed check, and 2 for bad usage.";
const ENVIRONMENT: &str = "CC names the C compiler, SCOPC_CC the one behind scopc cc, CXX the C++ compiler for the emulator \
    and the simulator, and NVCC the CUDA compiler. SCOPC_DEVICE has a part of the name of the OpenCL device to run on.";

fn grammar() -> clap::Command {
    let command = Cli::command().version(env!("CARGO_PKG_VERSION")).disable_help_subcommand(true);
    command.mut_subcommand("ppcg", |_| crate::ppcg::command())
}

pub fn completions(shell: clap_complete::Shell) -> Vec<u8> {
    let mut text = Vec::new();
    clap_complete::generate(shell, &mut grammar(), "scopc", &mut text);
    text
}

/// One page for all commands. The flags that several share are listed once.
pub fn page() -> std::io::Result<Vec<u8>> {
    let command = grammar();
    let mut text = Vec::new();
    let whole = Man::new(command.clone());
    whole.render_title(&mut text)?;
    whole.render_name_section(&mut text)?;
    whole.render_synopsis_section(&mut text)?;
    let mut roff = Roff::new();
    let common = <crate::args::Common as clap::Args>::augment_args(clap::Command::new(""));
    let list = |roff: &mut Roff, command: &clap::Command, is_listed: &dyn Fn(&clap::Arg) -> bool| {
        for flag in command.get_arguments().filter(|flag| !flag.is_hide_set() && is_listed(flag)) {
            let Some(help) = flag.get_help() else { continue };
            let values =
                Vec::from_iter(flag.get_possible_values().iter().map(|value| value.get_name().to_owned()))
                    .join(", ");
            let values = if flag.get_action().takes_values() && !values.is_empty() {
                format!(". One of: {values}")
            } else {
                String::new()
            };
            roff.control("TP", [])
                .text([clap_mangen::roff::bold(flag.to_string())])
                .text([roman(format!("{help}{values}"))]);
        }
    };
    roff.control("SH", ["COMMANDS"]);
    for command in command.get_subcommands() {
        let (mut command, name) =
            (command.clone().bin_name(format!("scopc {}", command.get_name())), command.get_name());
        let usage = command.render_usage().to_string();
        roff.control("SS", [usage.trim_start_matches("Usage: ")])
            .text([roman(command.get_about().unwrap_or_default().to_string())]);
        let is_own = |flag: &clap::Arg| {
            flag.get_id() != "help"
                && (["ppcg", "pet"].contains(&name)
                    || common.get_arguments().all(|other| other.get_id() != flag.get_id()))
        };
        list(&mut roff, &command, &is_own);
    }
    let mut common = common;
    common.build();
    list(roff.control("SH", ["COMMON OPTIONS"]), &common, &|flag| flag.get_id() != "help");
    roff.control("SH", ["ENVIRONMENT"])
        .text([roman(ENVIRONMENT)])
        .control("SH", ["EXIT STATUS"])
        .text([roman(STATUS)]);
    roff.to_writer(&mut text)?;
    Ok(text)
}
