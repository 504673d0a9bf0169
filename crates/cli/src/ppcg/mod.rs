//! `scopc ppcg`, which stands in for PPCG.

mod flags;

use std::ffi::OsString;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::Result;
use clap::ArgMatches;
use clap::parser::ValueSource;
pub use flags::command;
use scopc_codegen::Tool;
use scopc_driver::steering::Ordering;
use scopc_driver::{Options, Unit, given, pipeline, stem};
use scopc_sched::Feature;
use scopc_scop::passes::Pass;

use crate::dump::{self, Format, Stage};
use crate::output::{undashed, write_all};
use crate::{targets, terminal, toolchain};

/// More than any nest has.
const LOOPS: usize = 32;

/// pet defines this, and programs test for it before they use the attribute.
const PENCIL: &str = "-Dpencil_access=pencil_access";

fn target(flags: &ArgMatches) -> &str {
    flags.get_one::<String>("target").expect("it has a default")
}

fn options(flags: &ArgMatches) -> Options {
    let is_set = |name| flags.get_flag(name);
    let mut options = Options::new(targets::plain());
    for (id, flag) in [("pet-include-path", "-I"), ("define", "-D")] {
        let values = flags.get_many::<OsString>(id).into_iter().flatten();
        options.flags.extend(values.map(|value| OsString::from_iter([flag.as_ref(), value.as_os_str()])));
    }
    options.flags.push(PENCIL.into());
    options.autodetect = is_set("pet-autodetect");
    options.steering.insists = true;
    if is_set("no-live-range-reordering") {
        options.disabled_passes = vec![Pass::Split, Pass::Map, Pass::Privatise];
    }
    let steering = &mut options.steering;
    let mut model = given::as_ppcg();
    model.encapsulate_dynamic_control = !is_set("no-pet-encapsulate-dynamic-control");
    model.detect_conditional_assignment = !is_set("no-pet-detect-conditional-assignment");
    steering.pet = Some(model);
    steering.context = flags.get_one("ctx").cloned();
    steering.has_natural_sizes = is_set("assume-non-negative-parameters");
    steering.ordering = match flags.get_one::<PathBuf>("load-schedule") {
        Some(path) => Ordering::File(path.clone()),
        None if is_set("no-reschedule") => Ordering::Source,
        None => Ordering::Scheduler,
    };
    let is_c = target(flags) == "c";
    if let Some(size) = flags.get_one::<NonZeroU16>("tile-size").filter(|_| !is_c || is_set("tile")) {
        steering.choices.sizes = vec![size.get(); LOOPS];
    }
    if is_c {
        let fuses_least = flags.get_one::<String>("isl-schedule-fuse").is_some_and(|how| how == "min");
        let absent = [
            (Feature::Tiles, !is_set("tile")),
            (Feature::Threads, !is_set("openmp")),
            (Feature::Fusion, is_set("isl-schedule-serialize-sccs") || fuses_least),
        ];
        steering.choices.without.extend(absent.into_iter().filter(|one| one.1).map(|one| one.0));
        steering.no_pragmas = !is_set("openmp");
        return options;
    }
    steering.is_cpp = target(flags) == "cuda";
    options.backend = targets::as_ppcg(flags);
    options
}

/// A warning for each flag that does nothing beside the others.
fn idle_flags(flags: &ArgMatches, options: &Options) -> Vec<String> {
    let is_given = |name: &&str| flags.value_source(name) == Some(ValueSource::CommandLine);
    let of_gpus = "hybrid sizes max-shared-memory no-shared-memory no-private-memory memory-opts surface-memory dump-sizes verbose";
    let of_opencl = "opencl-compiler-options opencl-include-file opencl-embed-kernel-code opencl-no-use-gpu";
    let of_c = "tile openmp isl-schedule-serialize-sccs isl-schedule-fuse";
    let target = target(flags);
    let names = match target {
        "c" => [of_gpus, of_opencl].join(" "),
        "cuda" => ["output", of_c, of_opencl].join(" "),
        _ => of_c.into(),
    };
    let mut idle = Vec::from_iter(
        names
            .split(' ')
            .filter(is_given)
            .map(|name| format!("--{name} has no effect with --target={target}")),
    );
    if is_given(&"tile-size") && options.steering.choices.sizes.is_empty() {
        idle.push("--tile-size has no effect without --tile".into());
    }
    idle
}

/// The first error that a C++ compiler finds in `path`, if there is such a compiler.
fn fault_as_cpp(path: &Path, options: &Options) -> Option<String> {
    let mut command = toolchain::command(Tool(Some("CXX"), "c++"));
    let output = command
        .args(&options.flags)
        .args(["-fsyntax-only", "-w", "-x", "c++"])
        .arg(undashed(path))
        .stdout(Stdio::null())
        .output()
        .ok()?;
    String::from_utf8_lossy(&output.stderr)
        .lines()
        .find(|line| line.contains("error"))
        .filter(|_| !output.status.success())
        .map(String::from)
}

pub fn ppcg(arguments: &[OsString]) -> Result<()> {
    let (flags, ignored) = flags::parse(arguments).unwrap_or_else(|error| error.exit());
    let options = options(&flags);
    let input = flags.get_one::<PathBuf>("input").expect("clap requires it");
    let ignored = ignored
        .iter()
        .map(|flag| format!("{flag} is not honoured: scopc has its own scheduler and code generator"));
    ignored.chain(idle_flags(&flags, &options)).for_each(|text| eprintln!("warning: {text}"));

    let compiled = pipeline::compile(&Unit::read(input, &options)?)?;
    terminal::warn(&compiled.warnings);
    let mut files = match options.device() {
        None => {
            let name = flags
                .get_one::<PathBuf>("output")
                .cloned()
                .unwrap_or(format!("{}.ppcg.c", stem(input)).into());
            vec![(name, compiled.text.clone())]
        }
        Some(device) => {
            anyhow::ensure!(
                !stem(input).contains(['"', '\n', '\r']),
                "{}: an #include cannot spell this name; rename the file",
                input.display()
            );
            if let Some(fault) = options.steering.is_cpp.then(|| fault_as_cpp(input, &options)).flatten() {
                eprintln!(
                    "warning: nvcc builds {}_host.cu as C++, and the input is not valid C++:\n  {fault}",
                    stem(input)
                );
                eprintln!("  hint: `scopc compile --target cuda` keeps the host file in C");
            }
            let files = device.package(&stem(input), &compiled.text, &compiled.files, &compiled.device);
            let mut files = Vec::from_iter(files.into_iter().map(|(name, text)| (PathBuf::from(name), text)));
            if let Some(path) = flags.get_one::<PathBuf>("output").filter(|_| target(&flags) == "opencl") {
                files[0].0 = path.clone();
            }
            files
        }
    };

    let device = options.device();
    let dumps: [(&str, &dyn Fn() -> Result<String>); 5] = [
        ("dump-schedule-constraints", &|| dump::constraints(input, &options, Format::Text)),
        ("dump-schedule", &|| Ok(given::saved_schedules(input, &options, given::Notation::Isl)?.0)),
        ("dump-final-schedule", &|| {
            dump::dump(input, &options, &Default::default(), Stage::Schedule, Format::Text)
        }),
        ("dump-sizes", &|| Ok(device.map(|device| device.choices(&compiled.device)).unwrap_or_default())),
        ("verbose", &|| Ok(device.map(|device| device.report(&compiled.device)).unwrap_or_default())),
    ];
    for (_, text) in dumps.into_iter().filter(|one| flags.get_flag(one.0)) {
        eprint!("{}", text()?);
    }
    if let Some(path) = flags.get_one::<PathBuf>("save-schedule") {
        files.push((
            path.clone(),
            given::saved_schedules(input, &options, given::Notation::of(path))?.0.into(),
        ));
    }
    write_all(
        &Vec::from_iter(files.iter().map(|(path, text)| (path.clone(), &text[..]))),
        &options.inputs(input),
    )
}
