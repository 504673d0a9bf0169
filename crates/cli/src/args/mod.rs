//! The command line's grammar.

mod common;
mod pet;
mod steering;

use std::ffi::OsString;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand};
use common::Input;
pub use common::{Common, split_off_own};
use pet::Model;

use crate::dump::{Format, Stage};
use crate::targets;

/// A polyhedral compiler for C. It rewrites the loops between `#pragma scop` and `#pragma endscop`.
#[derive(Parser)]
#[command(name = "scopc")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write the file with its regions as tiled, parallel C, as CUDA, as OpenCL or as an HLS design
    Compile {
        file: PathBuf,
        /// Where to write it: a file for C [default: standard output], a folder for the others
        #[arg(short, value_name = "OUT", required_if_eq_any(targets::WITH_FOLDER))]
        output: Option<PathBuf>,
        /// Print each GPU kernel's sizes and the places of its arrays, or the report of an HLS design
        #[arg(short, long)]
        verbose: bool,
        /// Also write the schedule before tiling, in isl's YAML with pet's names, or in OpenScop if FILE ends in .openscop
        #[arg(long, value_name = "FILE")]
        save_schedule: Option<PathBuf>,
        #[command(flatten)]
        common: Common,
    },
    /// Print one stage of the compiler
    Dump {
        stage: Stage,
        /// A C file, or pet's YAML in a file that ends in .scop or .yaml
        file: PathBuf,
        #[arg(long, default_value = "text")]
        format: Format,
        /// For `deps`: print the input for isl's scheduler, with pet's names
        #[arg(long)]
        constraints: bool,
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        model: Model,
    },
    /// Print the first region's model, as pet does
    Pet {
        file: PathBuf,
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        model: Model,
    },
    /// Transform the file, build it and run it
    Run(Program),
    /// Run the original and the new code on the same data, and compare every live value
    Verify {
        #[command(flatten)]
        program: Program,
        /// The numbers of threads to try
        #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "1,5")]
        threads: Vec<NonZeroU16>,
        /// Succeed although some of what a region writes cannot be compared, as with a call
        #[arg(long)]
        partial: bool,
    },
    /// Time the new code beside the plain compiler and the peers that are installed
    Bench(Bench),
    /// Say what became of each loop, run-time test and array, and why not more
    Explain {
        file: PathBuf,
        /// Write a page with the output, the schedule and a picture instead
        #[arg(long, value_name = "OUT")]
        html: Option<PathBuf>,
        #[command(flatten)]
        common: Common,
    },
    /// Search tile sizes and schedules by running the program, and save the best for --tuning
    Tune {
        #[command(flatten)]
        program: Program,
        /// The file to write [default: NAME.tuning]
        #[arg(short, value_name = "OUT")]
        output: Option<PathBuf>,
        /// The time for the whole search
        #[arg(long, value_name = "SECONDS", default_value = "60")]
        budget: NonZeroU32,
        /// The number of threads [default: one for each core]
        #[arg(long, value_name = "N")]
        threads: Option<NonZeroU16>,
    },
    /// Show what Vitis reports after synthesis beside the estimates of an HLS design
    Estimates {
        /// The folder that `compile --target hls` wrote
        folder: PathBuf,
        /// Vitis's csynth.rpt [default: those that `make synth` leaves in the folder]
        #[arg(value_name = "REPORT")]
        summaries: Vec<PathBuf>,
    },
    /// Take PPCG's flags, and write the files that it would
    #[command(disable_help_flag = true)]
    Ppcg {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<OsString>,
    },
    /// Stand in for the C compiler, which is the first word, or SCOPC_CC, or `cc`. scopc's flags are spelled --scopc-FLAG
    #[command(disable_help_flag = true)]
    Cc {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<OsString>,
    },
    /// Print the script that completes scopc's commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
}

#[derive(Args)]
pub struct Program {
    pub file: PathBuf,
    /// Other files of the program, which are built as they are
    #[arg(value_name = "MORE.c")]
    pub more: Vec<PathBuf>,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGS")]
    pub arguments: Vec<OsString>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Bench {
    /// Programs with regions. C files with neither a region nor `main` are linked into each
    #[arg(required = true, value_name = "FILE_OR_FOLDER")]
    pub inputs: Vec<PathBuf>,
    /// The most runs of each program; the fastest counts
    #[arg(long, value_name = "N", default_value = "5")]
    pub runs: NonZeroU16,
    /// Start no further round of runs of a kernel after this long
    #[arg(long, value_name = "SECONDS", default_value = "30")]
    pub budget: u32,
    /// Give up on a build or a run after this long
    #[arg(long, value_name = "SECONDS", default_value = "120")]
    pub timeout: u32,
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroU16>,
    /// Leave out Polly, Pluto, PPCG and the limits
    #[arg(long)]
    pub no_peers: bool,
    /// Create the threads before the timer starts
    #[arg(long)]
    pub warm: bool,
    /// Time only scopc's output, on one simulated core and on these numbers of them
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = clap::value_parser!(u16).range(2..=256), conflicts_with_all = ["threads", "chart"])]
    pub simulate_cores: Vec<u16>,
    /// Also count the bytes that the simulated cores fetch from beyond their caches, which is slow
    #[arg(long, requires = "simulate_cores")]
    pub traffic: bool,
    /// Also write the results to this file as JSON
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Also draw the speed-ups in this SVG file
    #[arg(long, value_name = "FILE")]
    pub chart: Option<PathBuf>,
    /// For CUDA: the folder to write, which has a script to run on a machine with a GPU
    #[arg(short, value_name = "FOLDER", required_if_eq_any(targets::TIMED_ELSEWHERE), conflicts_with_all = ["runs", "budget", "timeout", "threads", "no_peers", "warm", "simulate_cores", "json", "chart", "texture"])]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub common: Common,
}

/// Gives the C compiler's long flags, which have one dash, the two that clap expects. A binary that is
/// called `pet` or `ppcg` runs that command.
pub fn respelled(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut all = Vec::from_iter(arguments);
    let name = all.first().and_then(|program| Path::new(program).file_name()).unwrap_or_default().to_owned();
    if name == "pet" || name == "ppcg" {
        all.splice(..1, ["scopc".into(), name]);
    }
    if all.get(1).is_some_and(|command| command == "cc" || command == "ppcg") {
        all.insert(2, "--".into());
    }
    let mut is_value = false;
    for argument in all.iter_mut().take_while(|argument| *argument != "--") {
        let prefix = match argument.as_encoded_bytes() {
            _ if is_value => "",
            b"-include" | [b'-', b's', b't', b'd', b'=', ..] => "-",
            b"-ansi" | b"-pthread" | [b'-', b'm' | b'f', _, ..] | [b'-', b'O', ..] => "--cflag=",
            _ => "",
        };
        is_value = argument == "--cflag";
        *argument = OsString::from_iter([prefix.as_ref(), argument.as_os_str()]);
    }
    all
}
