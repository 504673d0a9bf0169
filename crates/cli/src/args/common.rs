//! The flags that most commands share.

use std::ffi::{OsStr, OsString};
use std::num::NonZeroU16;
use std::os::unix::ffi::OsStrExt;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, FromArgMatches};
use scopc_driver::Options;
use scopc_sched::Cpu;
use scopc_scop::passes::Pass;

use super::steering;
use crate::targets::{self, Target};

/// How to read a C file.
#[derive(Args)]
pub struct Input {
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
    input: Input,
    /// What to generate
    #[arg(long, default_value = "c")]
    target: Target,
    /// The processor to tune C output for; it is right on any
    #[arg(long, default_value = "native", value_parser = cpus())]
    cpu: Cpu,
    /// The threads to expect [default: suit 2 as well as 64]
    #[arg(long, value_name = "N")]
    cores: Option<NonZeroU16>,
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
    steering: steering::Flags,
    /// Regroup floating-point sums, products and extremes, and use vector maths functions; the rounding changes
    #[arg(long)]
    reassociate: bool,
    /// Switch off these passes
    #[arg(long, value_name = "PASS,...", value_delimiter = ',', value_parser = pass_names())]
    disable: Vec<String>,
    #[command(flatten)]
    targets: targets::Flags,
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
    pub fn options(&self, matches: &clap::ArgMatches) -> Result<Options> {
        let Common { cpu, cores, strict, assume_no_alias, tile_size, reassociate, .. } = *self;
        let is_named = |pass: &Pass| self.disable.iter().any(|name| name == "all" || name == pass.name());
        let disabled_passes = Pass::ALL.iter().copied().filter(is_named).collect();
        Ok(Options {
            steering: self.steering.steering()?,
            backend: self.targets.backend(self.target),
            cpu,
            cores,
            strict,
            assume_no_alias,
            tile_size,
            reassociate,
            disabled_passes,
            ..self.input.options(matches)
        })
    }
}

impl Input {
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
        Options {
            flags,
            function: self.function.clone(),
            autodetect: self.autodetect,
            ..Options::new(targets::plain())
        }
    }
}

/// The words of `scopc cc` that are for the compiler, and the options that the others spell as `--scopc-FLAG`.
pub fn split_off_own(arguments: &[OsString]) -> Result<(Vec<OsString>, Options)> {
    let mut theirs = Vec::new();
    let mut ours = vec![OsString::from("scopc cc")];
    for word in arguments {
        match word.as_bytes().strip_prefix(b"--scopc-") {
            Some(flag) => ours.push(OsString::from_iter(["--".as_ref(), OsStr::from_bytes(flag)])),
            None => theirs.push(word.clone()),
        }
    }
    let mut command = Common::augment_args(clap::Command::new("scopc cc").args_override_self(true));
    let matches = command.clone().get_matches_from(ours);
    let options = Common::from_arg_matches(&matches)?.options(&matches)?;
    let fault = targets::stray_flag("cc", &matches)
        .or(options.device().is_some().then(|| "`cc` needs --target c".into()));
    if let Some(fault) = fault {
        command.error(clap::error::ErrorKind::ArgumentConflict, fault).exit();
    }
    Ok((theirs, options))
}
