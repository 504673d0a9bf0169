//! The compilers that `scopc bench` compares, and how each builds a kernel.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use scopc_driver::{Options, Unit, fallback, pipeline, splice};
use scopc_frontend::Compiler;

use crate::toolchain::{EXACT, FAST, Workshop};

const RUNTIME: &str = include_str!("../../runtime/bench.c");

const CLANG: &str = "clang-19";

const POLLY: [&str; 8] = [
    "-O3",
    "-march=native",
    "-mllvm",
    "-polly",
    "-mllvm",
    "-polly-parallel",
    "-mllvm",
    "-polly-vectorizer=stripmine",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tool {
    Plain,
    Polly,
    Pluto,
    Ppcg,
    Scopc,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rounding {
    /// The compiler's default, under which it may fuse a product with a sum.
    Fused,
    Exact,
}

impl Tool {
    /// The plain compiler first, and scopc last.
    pub fn installed() -> Vec<Tool> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let is_installed =
            |program: &str| std::env::split_paths(&path).any(|folder| folder.join(program).is_file());
        let peers = [(Tool::Polly, CLANG), (Tool::Pluto, "polycc"), (Tool::Ppcg, "ppcg")];
        let peers = peers.into_iter().filter(|(_, program)| is_installed(program)).map(|(tool, _)| tool);
        [Tool::Plain].into_iter().chain(peers).chain([Tool::Scopc]).collect()
    }

    pub fn name(self, options: &Options) -> String {
        match self {
            Tool::Plain => options.c_compiler().program().to_owned(),
            Tool::Polly => "Polly".into(),
            Tool::Pluto => "Pluto".into(),
            Tool::Ppcg => "PPCG".into(),
            Tool::Scopc => "scopc".into(),
        }
    }
}

/// The seconds that a run spent in regions, and the hash of their results.
pub struct Run {
    pub seconds: f64,
    pub hash: String,
}

#[derive(Clone)]
pub struct Builder<'a> {
    pub workshop: &'a Workshop,
    pub options: &'a Options,
    /// The kernel with its probes, in the workshop.
    pub source: PathBuf,
    pub others: Vec<PathBuf>,
    pub limit: Duration,
    /// Whether threads are created before the timer starts.
    pub is_warm: bool,
}

impl<'a> Builder<'a> {
    /// Puts timers around the regions of `unit`. Also returns their number, and the warnings about the others.
    pub fn new(
        unit: &Unit<'a>,
        workshop: &'a Workshop,
        helpers: &[PathBuf],
        limit: Duration,
    ) -> Result<(Builder<'a>, usize, Vec<scopc_driver::report::Message>)> {
        let (edits, warnings) = fallback::each_scop(unit, |scop| {
            let lines = scopc_codegen::host::timed(scop, &unit.file.identifiers)?;
            Ok(splice::Edit::surrounding(&scop.region.place, lines))
        })?;
        let source = workshop.write("kernel.c", splice::apply(&unit.file.text, &edits))?;
        let others = [&[workshop.object(unit.options, "probes", RUNTIME)?], helpers].concat();
        Ok((
            Builder { workshop, options: unit.options, source, others, limit, is_warm: false },
            edits.len(),
            warnings,
        ))
    }

    pub fn command(&self, program: &Path, threads: usize) -> Command {
        let mut command = Command::new(program);
        command.env("OMP_NUM_THREADS", threads.to_string()).env("OMP_PROC_BIND", "true");
        command.envs(self.is_warm.then_some(("SCOPC_WARM", "1")));
        command
    }

    pub fn run(&self, program: &Path, arguments: &[impl AsRef<OsStr>], threads: usize) -> Result<Run> {
        self.finish(self.command(program, threads).args(arguments))
    }

    /// Times the second of two calls of the program's `main`.
    pub fn run_rehearsed(&self, program: &Path, threads: usize) -> Result<Run> {
        self.finish(self.command(program, threads).env("SCOPC_REHEARSE", "1"))
    }

    /// Runs a [`Builder::command`].
    pub fn finish(&self, command: &mut Command) -> Result<Run> {
        let (outcome, report) = self.workshop.probe(command, Some(self.limit))?;
        outcome.success().context("the run failed")?;
        let (nanoseconds, hash) = report.split_once(' ').context("the program did not exit normally")?;
        let seconds = nanoseconds.parse::<f64>()? / 1e9;
        ensure!(seconds > 0.0, "the program never reached a region");
        Ok(Run { seconds, hash: hash.to_owned() })
    }

    /// Builds the kernel, and returns the program.
    pub fn build(&self, tool: Tool, rounding: Rounding) -> Result<PathBuf> {
        let (compiler, mut flags) = match tool {
            Tool::Polly => (Compiler::new(CLANG).with_flags(&self.options.flags), POLLY.to_vec()),
            _ => (self.options.c_compiler(), FAST.to_vec()),
        };
        flags.extend((rounding == Rounding::Exact).then_some(EXACT));
        let name = format!("{tool:?}-{rounding:?}");
        let sources = [&[self.transformed(tool, rounding)?], &self.others[..]].concat();
        let mut command = self.workshop.build(&compiler, &flags, &sources, &name)?;
        // A clang that crashes would leave its report in the temporary folder.
        command.args(
            (tool == Tool::Polly).then_some(["-lgomp", "-fno-crash-diagnostics"]).into_iter().flatten(),
        );
        self.workshop.link(&compiler, &mut command, Some(self.limit)).context("the build failed")?;
        Ok(self.workshop.path(name))
    }

    /// Builds the kernel with `lines` in place of its only region, and returns the program.
    pub fn build_with(&self, lines: &[String]) -> Result<PathBuf> {
        let mut options = self.options.clone();
        options.flags.extend(self.workshop.include_flags());
        let unit = Unit::read(&self.source, &options)?;
        let (edits, _) =
            fallback::each_scop(&unit, |scop| Ok(splice::Edit::instead(&scop.region.place, lines.to_vec())))?;
        let source = self.workshop.write("limit.c", splice::apply(&unit.file.text, &edits))?;
        let mut command = self.workshop.build(
            &self.options.c_compiler(),
            &FAST,
            &[&[source], &self.others[..]].concat(),
            "limit",
        )?;
        self.workshop.finish(&mut command, Some(self.limit))?.success()?;
        Ok(self.workshop.path("limit"))
    }

    pub fn transformed(&self, tool: Tool, rounding: Rounding) -> Result<PathBuf> {
        let name = format!("{tool:?}.c");
        let mut command = match tool {
            Tool::Plain | Tool::Polly => return Ok(self.source.clone()),
            Tool::Scopc => {
                let mut options = self.options.clone();
                options.flags.extend(self.workshop.include_flags());
                options.reassociate &= rounding != Rounding::Exact;
                return self
                    .workshop
                    .write(&name, pipeline::program(&Unit::read(&self.source, &options)?)?.text);
            }
            Tool::Pluto => {
                // polycc is a script that leaves files where it runs, and does not quote paths.
                let mut command = Command::new("polycc");
                command.current_dir(self.workshop.path("")).args([
                    "kernel.c",
                    "--tile",
                    "--parallel",
                    "-o",
                    &name,
                ]);
                command
            }
            Tool::Ppcg => {
                let is_known = |flag: &&OsString| matches!(flag.as_encoded_bytes(), [b'-', b'I' | b'D', ..]);
                let mut command = Command::new("ppcg");
                command.args(["--target=c", "--openmp", "--tile", "--isl-schedule-outer-coincidence"]);
                command
                    .args(self.options.flags.iter().filter(is_known))
                    .arg("-I")
                    .arg(self.workshop.headers());
                command.arg(&self.source).arg("-o").arg(self.workshop.path(&name));
                command
            }
        };
        self.workshop.finish(&mut command, Some(self.limit))?.success().context("it refused the kernel")?;
        Ok(self.workshop.path(name))
    }
}
