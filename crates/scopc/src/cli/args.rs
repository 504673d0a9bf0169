//! The command line's grammar.

use std::ffi::OsString;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::dump::{Format, Stage};
use crate::machine::Machine;
use crate::{Cpu, Options, Pass, pet};

/// A polyhedral compiler for C. It rewrites the loops between `#pragma scop` and `#pragma endscop`.
#[derive(Parser)]
#[command(name = "scopc")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write the file with its regions as tiled, parallel C, as CUDA or as an HLS design
    Compile {
        file: PathBuf,
        /// Where to write it: a file for C [default: standard output], a folder for the others
        #[arg(short, value_name = "OUT", required_if_eq_any([("target", "cuda"), ("target", "hls")]))]
        output: Option<PathBuf>,
        /// Print each CUDA kernel's sizes and the places of its arrays, or the report of an HLS design
        #[arg(short, long)]
        verbose: bool,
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
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        model: Model,
    },
    /// Print the first region's model, as pet does
    Pet {
        file: PathBuf,
        #[command(flatten)]
        reading: Reading,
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
    },
    /// Time the new code beside the plain compiler and the peers that are installed
    Bench(Bench),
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

impl Program {
    /// What runs its kernels, if the target has any.
    pub fn machine(&self, options: &Options) -> Option<Machine> {
        match options.target {
            crate::Target::C => None,
            crate::Target::Cuda(_) => Some(Machine::choose(self.common.cuda.emulate)),
            crate::Target::Hls(_) => Some(Machine::Simulator),
        }
    }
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
    /// Also write the results to this file as JSON
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Also draw the speed-ups in this SVG file
    #[arg(long, value_name = "FILE")]
    pub chart: Option<PathBuf>,
    /// For CUDA: the folder to write, which has a script to run on a machine with a GPU
    #[arg(short, value_name = "FOLDER", required_if_eq("target", "cuda"), conflicts_with_all = ["runs", "budget", "timeout", "threads", "no_peers", "json", "chart", "texture"])]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Target {
    /// C with OpenMP
    C,
    /// CUDA kernels, and C that calls them
    Cuda,
    /// An accelerator in C++ for Vitis HLS or Merlin, and C that calls it
    Hls,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Overflow {
    /// Leave the parameter values at which it happens out of the context
    Avoid,
    Ignore,
}

/// pet's flags. As in pet, each has an opposite, and the last one counts.
#[derive(Args)]
#[command(next_help_heading = "pet's model")]
pub struct Model {
    /// Make one statement of each piece of control that depends on data
    #[arg(long, overrides_with_all = ["encapsulate_dynamic_control", "no_encapsulate_dynamic_control"])]
    encapsulate_dynamic_control: bool,
    /// Do not read `if (c) x = a; else x = b;` as `x = c ? a : b`
    #[arg(long, overrides_with_all = ["no_detect_conditional_assignment", "detect_conditional_assignment"])]
    no_detect_conditional_assignment: bool,
    /// Ignore PENCIL's builtins, pragmas and attributes
    #[arg(long, overrides_with_all = ["no_pencil", "pencil"])]
    no_pencil: bool,
    /// What to do about signed overflow
    #[arg(long, value_name = "HOW", default_value = "avoid", overrides_with = "signed_overflow")]
    signed_overflow: Overflow,
    #[arg(long, hide = true)]
    no_encapsulate_dynamic_control: bool,
    #[arg(long, hide = true)]
    detect_conditional_assignment: bool,
    #[arg(long, hide = true)]
    pencil: bool,
}

impl Model {
    pub fn options(&self, reading: &Options) -> pet::Options {
        let mut options = pet::Options::default();
        options.autodetect = reading.autodetect;
        options.encapsulate_dynamic_control = self.encapsulate_dynamic_control;
        options.detect_conditional_assignment = !self.no_detect_conditional_assignment;
        options.pencil = !self.no_pencil;
        options.avoid_signed_overflow = self.signed_overflow == Overflow::Avoid;
        options
    }
}

/// How to read a C file.
#[derive(Args)]
pub struct Reading {
    /// Search this folder for headers
    #[arg(short = 'I', alias = "include-path", value_name = "FOLDER")]
    folders: Vec<OsString>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defined: Vec<OsString>,
    /// Undefine a macro
    #[arg(short = 'U', value_name = "NAME")]
    undefined: Vec<OsString>,
    /// Read this file first; also spelled -include
    #[arg(long, value_name = "FILE")]
    include: Vec<OsString>,
    /// The C standard; also spelled -std=
    #[arg(long, value_name = "STANDARD")]
    std: Vec<OsString>,
    /// Take only the regions in this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Ignore the pragmas, and take the statements that can be modelled as regions
    #[arg(long, overrides_with_all = ["autodetect", "no_autodetect"])]
    autodetect: bool,
    #[arg(long, hide = true)]
    no_autodetect: bool,
}

#[derive(Args)]
pub struct Common {
    #[command(flatten)]
    reading: Reading,
    /// What to generate
    #[arg(long, default_value = "c")]
    target: Target,
    /// The processor to tune C output for; it is right on any
    #[arg(long, default_value = "native", value_parser = cpus())]
    cpu: Cpu,
    /// Fail if a region has to stay as written
    #[arg(long)]
    strict: bool,
    /// Leave out the run-time test that different arrays do not overlap
    #[arg(long)]
    assume_no_alias: bool,
    /// Tile with this size and use threads wherever that is legal, whatever the cost model says
    #[arg(long, value_name = "N")]
    tile_size: Option<NonZeroU16>,
    /// Regroup floating-point sums, products and extremes, which changes their rounding
    #[arg(long)]
    reassociate: bool,
    /// Switch off these passes
    #[arg(long, value_name = "PASS,...", value_delimiter = ',', value_parser = pass_names())]
    disable: Vec<String>,
    #[command(flatten)]
    pub cuda: super::cuda::Flags,
    #[command(flatten)]
    hls: super::hls::Flags,
}

/// What is wrong if `matches` has a flag of another target than its own.
pub fn stray_flag(command: &str, matches: &clap::ArgMatches) -> Option<String> {
    let is_given = |id: &&str| {
        matches.ids().any(|one| one == *id) && matches.value_source(id) == Some(ValueSource::CommandLine)
    };
    let target = *matches.try_get_one::<Target>("target").ok()??;
    let stray = |owner, name: &str, ids: &[&str]| {
        let id = ids.iter().copied().find(is_given).filter(|_| target != owner)?;
        Some(format!("--{} needs --target {name}", id.replace('_', "-")))
    };
    match target {
        Target::Hls if command == "bench" => {
            Some("`bench` cannot time a design; `compile -v` prints its estimates".into())
        }
        Target::C if command == "bench" && is_given(&"output") => Some("-o needs --target cuda".into()),
        Target::C if is_given(&"verbose") => Some("--verbose needs --target cuda or hls".into()),
        _ if target != Target::C && is_given(&"cpu") => stray(Target::C, "c", &["cpu"]),
        _ => stray(Target::Cuda, "cuda", &["texture", "no_surface", "place", "sizes", "emulate"]).or(stray(
            Target::Hls,
            "hls",
            &["hls_dialect", "device", "clock", "max_dsp", "max_memory", "param", "pin"],
        )),
    }
}

fn cpus() -> impl TypedValueParser<Value = Cpu> {
    let named =
        |name: String| *Cpu::ALL.iter().find(|cpu| cpu.name() == name).expect("clap has checked the name");
    PossibleValuesParser::new(Cpu::ALL.iter().map(|cpu| cpu.name())).map(named)
}

fn pass_names() -> PossibleValuesParser {
    PossibleValuesParser::new(Pass::ALL.iter().map(|pass| pass.name()).chain(["all"]))
}

impl Common {
    pub fn options(&self, matches: &clap::ArgMatches) -> Options {
        let Common { cpu, strict, assume_no_alias, tile_size, reassociate, .. } = *self;
        let is_named = |pass: &Pass| self.disable.iter().any(|name| name == "all" || name == pass.name());
        let disabled_passes = Pass::ALL.iter().copied().filter(is_named).collect();
        Options {
            target: match self.target {
                Target::C => crate::Target::C,
                Target::Cuda => crate::Target::Cuda(self.cuda.options()),
                Target::Hls => crate::Target::Hls(self.hls.options()),
            },
            cpu,
            strict,
            assume_no_alias,
            tile_size,
            reassociate,
            disabled_passes,
            ..self.reading.options(matches)
        }
    }
}

impl Reading {
    /// `matches` gives the order of the compiler's flags, which matters for `-D` and `-U`.
    pub fn options(&self, matches: &clap::ArgMatches) -> Options {
        let kinds = [
            ("folders", "-I", &self.folders),
            ("defined", "-D", &self.defined),
            ("undefined", "-U", &self.undefined),
            ("include", "-include", &self.include),
            ("std", "-std=", &self.std),
        ];
        let mut flags = Vec::new();
        for (id, flag, values) in kinds {
            for (at, value) in matches.indices_of(id).into_iter().flatten().zip(values) {
                flags.push((at, OsString::from_iter([flag.as_ref(), value.as_os_str()])));
            }
        }
        flags.sort();
        let flags = flags.into_iter().map(|(_, flag)| flag).collect();
        Options { flags, function: self.function.clone(), autodetect: self.autodetect, ..Options::default() }
    }
}

/// Gives the C compiler's long flags, which have one dash, the two that clap expects. A binary that is
/// called `pet` runs that command.
pub fn respelled(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut is_ours = true;
    let respell = |argument: OsString| {
        is_ours &= argument != "--";
        let is_long = argument == "-include" || argument.as_encoded_bytes().starts_with(b"-std=");
        if is_ours && is_long { OsString::from_iter(["-".as_ref(), argument.as_os_str()]) } else { argument }
    };
    let mut all: Vec<_> = arguments.map(respell).collect();
    if all.first().is_some_and(|program| Path::new(program).file_name() == Some("pet".as_ref())) {
        all.splice(..1, ["scopc".into(), "pet".into()]);
    }
    all
}
