//! Runs the `scopc` binary as users do, and builds and runs what it writes.

mod cases;
mod commands;
mod cuda;
mod flows;
mod hls;
mod idioms;
mod large;
mod layout;
mod legality;
mod limits;
mod mutated;
mod never_worse;
mod opencl;
mod passes;
mod pet;
mod pet_library;
mod pet_suite;
mod processors;
mod products;
mod programs;
mod random;
mod released;
mod respelled;
mod scaling;
mod schedules;
mod snapshots;
mod stencils;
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
        large::trials(),
        layout::trials(),
        legality::trials(),
        limits::trials(),
        mutated::trials(),
        never_worse::trials(),
        opencl::trials(),
        passes::trials(),
        pet::trials(),
        pet_library::trials(),
        pet_suite::trials(),
        processors::trials(),
        products::trials(),
        programs::trials(),
        random::trials(),
        released::trials(),
        respelled::trials(),
        scaling::trials(),
        schedules::trials(),
        stencils::trials(),
        snapshots::trials(),
        zones::trials(),
    ]
    .into_iter()
    .flatten()
    .collect();
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials);
    if conclusion.has_failed() && !support::is_full() {
        eprintln!("SCOPC_TURN={} runs this sample again.", *support::TURN);
    }
    random::report();
    conclusion.exit()
}
