//! The command line's grammar.

use std::ffi::OsString;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{Args, Parser, Subcommand, ValueEnum};

use super::pet::Model;
use crate::dump::{Format, Stage};
use crate::machine::Machine;
use crate::{Cpu, Options, Pass};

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
        /// Also write the schedule before tiling, in isl's YAML with pet's names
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
    /// Give the C compiler this flag; -m..., -f..., -O..., -ansi and -pthread can also stand alone
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    cflag: Vec<OsString>,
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
    #[command(flatten)]
    steering: super::steering::Flags,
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
    let first_given = |ids: &[&str]| ids.iter().copied().find(is_given).map(|id| id.replace('_', "-"));
    match target {
        _ if command == "tune"
            && let Some(flag) = first_given(&["tuning", "load_schedule", "tile_size"]) =>
        {
            Some(format!("`tune` starts from the default schedule, so it takes no --{flag}"))
        }
        Target::Cuda | Target::Hls if command == "tune" => Some("`tune` needs --target c".into()),
        Target::Hls if let Some(flag) = first_given(&["load_schedule", "save_schedule", "tile_sizes"]) => {
            Some(format!("--{flag} needs --target c or cuda; --pin steers a design"))
        }
        Target::Hls if command == "bench" => {
            Some("`bench` cannot time a design; `compile -v` prints its estimates".into())
        }
        Target::C if command == "bench" && is_given(&"output") => Some("-o needs --target cuda".into()),
        Target::C if is_given(&"verbose") => Some("--verbose needs --target cuda or hls".into()),
        _ if let Some(fault) = stray(Target::C, "c", &["cpu", "tuning", "no_threads"]) => Some(fault),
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
    pub fn options(&self, matches: &clap::ArgMatches) -> anyhow::Result<Options> {
        let Common { cpu, strict, assume_no_alias, tile_size, reassociate, .. } = *self;
        let is_named = |pass: &Pass| self.disable.iter().any(|name| name == "all" || name == pass.name());
        let disabled_passes = Pass::ALL.iter().copied().filter(is_named).collect();
        Ok(Options {
            steering: self.steering.steering()?,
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
        })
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
            ("cflag", "", &self.cflag),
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
