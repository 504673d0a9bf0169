//! The keyword arguments of the Python functions, as the library's options.

use std::num::NonZeroU16;
use std::path::PathBuf;

use scopc::{Cpu, Options, Target, hls};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    flags: Vec<String>,
    compiler: Option<String>,
    function: Option<String>,
    autodetect: bool,
    strict: bool,
    assume_no_alias: bool,
    reassociate: bool,
    cpu: Option<String>,
    cores: Option<NonZeroU16>,
    script: Option<PathBuf>,
    tuning: Option<PathBuf>,
    schedule: Option<PathBuf>,
    target: Option<String>,
    device: Option<String>,
    /// Each as for `--param`.
    sizes: Vec<String>,
}

/// The one among `all` that has the `wanted` name, or else the default.
fn named<T: Clone + Default>(what: &str, wanted: Option<String>, all: Vec<(&str, T)>) -> Result<T, String> {
    let Some(wanted) = wanted else { return Ok(T::default()) };
    let names = Vec::from_iter(all.iter().map(|one| one.0)).join(", ");
    all.into_iter()
        .find(|one| one.0 == wanted)
        .map(|one| one.1)
        .ok_or(format!("the {what} `{wanted}` is none of: {names}"))
}

impl Settings {
    pub fn options(self) -> Result<Options, String> {
        let mut design = hls::Options::default();
        design.device =
            named("device", self.device, hls::Device::ALL.iter().map(|one| (one.name(), *one)).collect())?;
        design.parameters = self
            .sizes
            .iter()
            .map(|size| size.parse().map_err(|why| format!("{size}: {why}")))
            .collect::<Result<_, _>>()?;
        let targets = vec![
            ("c", Target::C),
            ("cuda", Target::Cuda(Default::default())),
            ("opencl", Target::OpenCl(Default::default())),
            ("hls", Target::Hls(design)),
        ];
        let mut options = Options::default();
        options.target = named("target", self.target, targets)?;
        options.cpu = named("cpu", self.cpu, Cpu::ALL.iter().map(|one| (one.name(), *one)).collect())?;
        options.flags = self.flags.into_iter().map(Into::into).collect();
        options.compiler = self.compiler;
        options.function = self.function;
        options.autodetect = self.autodetect;
        options.strict = self.strict;
        options.assume_no_alias = self.assume_no_alias;
        options.reassociate = self.reassociate;
        options.cores = self.cores;
        options.script = self.script;
        options.tuning = self.tuning;
        options.schedule = self.schedule;
        Ok(options)
    }
}
