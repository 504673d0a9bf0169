//! The flags that take decisions from the scheduler.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use scopc_driver::steering::{Ordering, Steering};
use scopc_driver::steps::Script;
use scopc_driver::tuning::Tuning;
use scopc_sched::Feature;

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
    /// Check the steps in this file, and take them in the place of the scheduler's; `dump script` prints one
    #[arg(long, value_name = "FILE", conflicts_with_all = ["load_schedule", "tuning"])]
    script: Option<PathBuf>,
    /// Check this schedule, in isl's notation with pet's names or in OpenScop, and use it
    #[arg(long, value_name = "FILE")]
    load_schedule: Option<PathBuf>,
}

impl Flags {
    pub fn steering(&self) -> Result<Steering> {
        let mut steering = Steering {
            skipped: self.skip.clone(),
            tuning: self.tuning.as_deref().map(Tuning::read).transpose()?,
            script: self.script.as_deref().map(Script::read).transpose()?,
            ordering: self.load_schedule.clone().map_or(Ordering::Scheduler, Ordering::File),
            insists: self.insist,
            ..Steering::default()
        };
        steering.choices.sizes = self.tile_sizes.clone();
        steering.choices.without.extend(self.no_threads.then_some(Feature::Threads));
        Ok(steering)
    }
}
