//! The flags that take decisions from the scheduler.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, FromArgMatches};
use scopc_sched::Feature;

use super::args::Common;
use crate::steering::{Ordering, Steering};
use crate::tune::Tuning;
use crate::{Options, Target};

#[derive(Args)]
#[group(id = "steering_flags")]
pub struct Flags {
    /// The tile size along each loop of a nest, from the outside in; 0 leaves one to scopc
    #[arg(long, value_name = "N,...", value_delimiter = ',', conflicts_with = "tile_size")]
    tile_sizes: Vec<u16>,
    /// Leave alone the regions in this function, or the one that starts on this line
    #[arg(long, value_name = "FUNCTION|LINE,...", value_delimiter = ',')]
    skip: Vec<String>,
    /// Use no threads in C output
    #[arg(long)]
    no_threads: bool,
    /// Run the new code even where the original is expected to be as fast, as at small sizes
    #[arg(long)]
    insist: bool,
    /// Take the choices that `scopc tune` saved in this file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["load_schedule", "tile_size"])]
    tuning: Option<PathBuf>,
    /// Check this schedule, in isl's YAML with pet's names, and use it
    #[arg(long, value_name = "FILE")]
    load_schedule: Option<PathBuf>,
}

impl Flags {
    pub fn steering(&self) -> Result<Steering> {
        let mut steering = Steering {
            skipped: self.skip.clone(),
            tuning: self.tuning.as_deref().map(Tuning::read).transpose()?,
            ordering: self.load_schedule.clone().map_or(Ordering::Scheduler, Ordering::File),
            insists: self.insist,
            ..Steering::default()
        };
        steering.choices.sizes = self.tile_sizes.clone();
        steering.choices.without.extend(self.no_threads.then_some(Feature::Threads));
        Ok(steering)
    }
}

/// The words of `scopc cc` that are for the compiler, and the options that the others spell as `--scopc-FLAG`.
pub fn split_off_own(arguments: &[OsString]) -> Result<(Vec<OsString>, Options)> {
    let (mut theirs, mut ours) = (Vec::new(), vec![OsString::from("scopc cc")]);
    for word in arguments {
        match word.as_bytes().strip_prefix(b"--scopc-") {
            Some(flag) => ours.push(OsString::from_iter(["--".as_ref(), OsStr::from_bytes(flag)])),
            None => theirs.push(word.clone()),
        }
    }
    let mut command = Common::augment_args(clap::Command::new("scopc cc").args_override_self(true));
    let matches = command.clone().get_matches_from(ours);
    let options = Common::from_arg_matches(&matches)?.options(&matches)?;
    let fault = super::args::stray_flag("cc", &matches)
        .or((!matches!(options.target, Target::C)).then(|| "`cc` needs --target c".into()));
    if let Some(fault) = fault {
        command.error(clap::error::ErrorKind::ArgumentConflict, fault).exit();
    }
    Ok((theirs, options))
}
