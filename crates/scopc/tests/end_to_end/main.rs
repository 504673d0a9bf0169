//! Runs the `scopc` binary as users do, and builds and runs what it writes.

mod cases;
mod commands;
mod pet;
mod pet_library;
mod pet_suite;
mod random;
mod schedules;
mod support;

use libtest_mimic::{Arguments, Trial};

fn main() {
    let trials: Vec<Trial> = [
        cases::trials(),
        commands::trials(),
        pet::trials(),
        pet_library::trials(),
        pet_suite::trials(),
        random::trials(),
        schedules::trials(),
    ]
    .into_iter()
    .flatten()
    .collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}
