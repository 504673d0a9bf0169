//! PPCG's command line. Each switch has an opposite, and the last one counts.

use std::ffi::OsString;
use std::num::NonZeroU16;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use scopc_driver::steering::Context;

use crate::{isl_flags, targets};

/// Each with its opposite, and what it does.
const SWITCHES: [(&str, &str, &str); 20] = [
    ("tile", "no-tile", "Tile C output"),
    ("openmp", "no-openmp", "Use threads and vectors in C output"),
    ("no-reschedule", "reschedule", "Keep the order of the source"),
    (
        "assume-non-negative-parameters",
        "no-assume-non-negative-parameters",
        "Run the original at negative sizes",
    ),
    ("no-shared-memory", "shared-memory", "Copy nothing to shared memory"),
    ("no-private-memory", "private-memory", "Keep no element of an array in a register"),
    ("memory-opts", "no-memory-opts", "Use textures where the cost model picks them"),
    ("surface-memory", "no-surface-memory", "Use surfaces as well"),
    ("no-live-range-reordering", "live-range-reordering", "Keep the false dependences on temporaries"),
    ("pet-autodetect", "no-pet-autodetect", "Ignore the pragmas, and find the regions"),
    (
        "no-pet-encapsulate-dynamic-control",
        "pet-encapsulate-dynamic-control",
        "Name statements as pet does with this flag",
    ),
    (
        "no-pet-detect-conditional-assignment",
        "pet-detect-conditional-assignment",
        "Name statements as pet does with this flag",
    ),
    ("isl-schedule-serialize-sccs", "no-isl-schedule-serialize-sccs", "Fuse no nests in C output"),
    ("opencl-embed-kernel-code", "opencl-no-embed-kernel-code", "Put the OpenCL kernels into the program"),
    ("opencl-no-use-gpu", "opencl-use-gpu", "Prefer a CPU as the OpenCL device"),
    ("hybrid", "no-hybrid", "Tile stencils in time wherever that is possible"),
    ("dump-sizes", "no-dump-sizes", "Print each kernel's tile, block and grid"),
    ("dump-schedule", "no-dump-schedule", "Print the schedule before tiling"),
    ("dump-final-schedule", "no-dump-final-schedule", "Print the schedule of the output"),
    ("dump-schedule-constraints", "no-dump-schedule-constraints", "Print the input for isl's scheduler"),
];

/// PPCG's flags that scopc has nothing like, without `no-` and prefixes. One that ends in `=` takes a value.
const IGNORED: &str = "group-chains scale-tile-loops wrap isolate-full-tiles linearize-device-arrays allow-gnu-extensions \
    unroll-copy-shared unroll-gpu-tile pencil signed-overflow= print-kernel-types";

pub fn command() -> Command {
    let flag = |name: &'static str, value: &'static str, help: &'static str| {
        Arg::new(name).long(name).value_name(value).help(help)
    };
    let file = |name, help| flag(name, "FILE", help).value_parser(value_parser!(PathBuf));
    let list = |arg: Arg| arg.action(ArgAction::Append).value_parser(value_parser!(OsString));
    let valued = [
        Arg::new("input").value_name("FILE").required(true).value_parser(value_parser!(PathBuf)),
        flag("target", "TARGET", "What to generate")
            .value_parser(["cuda", "opencl", "c"])
            .default_value("cuda"),
        file(
            "output",
            "Where C output, or the host file for OpenCL, goes [default: NAME.ppcg.c, NAME_host.c]",
        )
        .short('o'),
        list(flag("pet-include-path", "FOLDER", "Search this folder for headers").short('I')),
        list(Arg::new("define").short('D').value_name("NAME[=VALUE]").help("Define a macro")),
        flag("tile-size", "N", "The size of tiles along every loop")
            .short('S')
            .value_parser(value_parser!(NonZeroU16)),
        flag("sizes", "MAP", "Each kernel's tile, block and grid").value_parser(targets::sizes_parser()),
        flag("ctx", "SET", "Run the original at other sizes than these").value_parser(value_parser!(Context)),
        flag("max-shared-memory", "BYTES", "The most shared memory for a kernel; -1 is no limit")
            .allow_negative_numbers(true)
            .value_parser(value_parser!(i64).range(-1..)),
        flag("opencl-compiler-options", "OPTIONS", "For the OpenCL compiler").allow_hyphen_values(true),
        flag("opencl-include-file", "FILE", "Include this file in the OpenCL kernels")
            .action(ArgAction::Append),
        file("save-schedule", "Write the schedule before tiling, in isl's YAML or OpenScop"),
        file("load-schedule", "Check this schedule, and use it"),
        flag("isl-schedule-fuse", "HOW", "`min` fuses no nests in C output").value_parser(["max", "min"]),
        Arg::new("verbose")
            .long("verbose")
            .short('v')
            .action(ArgAction::SetTrue)
            .help("Print where each array is in each kernel"),
    ];
    let switches = SWITCHES.into_iter().flat_map(|(name, opposite, help)| {
        let switch = |name, other| Arg::new(name).long(name).action(ArgAction::SetTrue).overrides_with(other);
        [switch(name, opposite).help(help), switch(opposite, name).hide(true)]
    });
    Command::new("ppcg")
        .about("Take PPCG's flags, and write the files that it would")
        .after_help("PPCG's other flags are accepted with a warning.")
        .args_override_self(true)
        .args(valued)
        .args(switches)
}

/// The flags that scopc honours, and the names of the others.
pub fn parse(arguments: &[OsString]) -> Result<(ArgMatches, Vec<String>), clap::Error> {
    let command = command().bin_name("scopc ppcg").version(crate::terminal::version());
    let (kept, ignored) = isl_flags::sorted(arguments, &command, IGNORED);
    Ok((command.try_get_matches_from(["ppcg".into()].into_iter().chain(kept))?, ignored))
}
