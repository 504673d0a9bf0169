//! Runs the `scopc` binary as users do, and builds and runs what it writes.

mod cases;
mod commands;
mod cuda;
mod flows;
mod hls;
mod idioms;
mod limits;
mod mutated;
mod never_worse;
mod passes;
mod pet;
mod pet_library;
mod pet_suite;
mod products;
mod programs;
mod random;
mod respelled;
mod schedules;
mod snapshots;
mod support;
mod zones;

use libtest_mimic::{Arguments, Trial};

fn main() {
    let trials: Vec<Trial> = [
        cases::trials(),
        commands::trials(),
        cuda::trials(),
        flows::trials(),
        hls::trials(),
        idioms::trials(),
        limits::trials(),
        mutated::trials(),
        never_worse::trials(),
        passes::trials(),
        pet::trials(),
        pet_library::trials(),
        pet_suite::trials(),
        products::trials(),
        programs::trials(),
        random::trials(),
        respelled::trials(),
        schedules::trials(),
        snapshots::trials(),
        zones::trials(),
    ]
    .into_iter()
    .flatten()
    .collect();
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials);
    random::report();
    conclusion.exit()
}
