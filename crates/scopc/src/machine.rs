//! Builds a device's code for a GPU, or for what stands in for a device on the CPU.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use scopc_cuda::{EMULATOR, EMULATOR_FLAGS, EMULATOR_HEADER};
use scopc_frontend::Compiler;
use scopc_hls::{HOST, SIMULATOR, SIMULATOR_FLAGS};

use crate::Options;
use crate::toolchain::Workshop;

#[derive(Clone, Copy, PartialEq)]
pub enum Machine {
    Gpu,
    Emulator,
    /// Of an HLS design.
    Simulator,
}

/// The command that the environment variable `name` holds, or else `default`.
pub fn tool(name: &str, default: &str) -> Command {
    Compiler::new(&std::env::var(name).ok().filter(|words| !words.is_empty()).unwrap_or(default.into()))
        .command()
}

impl Machine {
    /// A GPU if the driver lists one and nvcc runs, unless the user asks to `emulate`.
    pub fn choose(emulate: bool) -> Machine {
        let works = |command: &mut Command| {
            command.stdout(Stdio::null()).stderr(Stdio::null()).status().is_ok_and(|status| status.success())
        };
        let has_gpu = !emulate
            && works(Command::new("nvidia-smi").arg("-L"))
            && works(tool("NVCC", "nvcc").arg("--version"));
        if has_gpu { Machine::Gpu } else { Machine::Emulator }
    }

    pub fn name(self) -> &'static str {
        match self {
            Machine::Gpu => "the GPU",
            Machine::Emulator => "the emulator",
            Machine::Simulator => "the simulator",
        }
    }

    /// Builds `files`, the first of which has the kernels, and returns what the program has to be linked with.
    pub fn build(
        self,
        workshop: &Workshop,
        options: &Options,
        files: &[(String, Vec<u8>)],
        is_probed: bool,
    ) -> Result<Vec<PathBuf>> {
        // nvcc hands its arguments to a shell, so it gets no name that the user chose.
        let source = if self == Machine::Simulator { "kernel.cpp" } else { "kernels.cu" };
        workshop.write(source, &files[0].1)?;
        files[1..].iter().try_for_each(|(name, text)| workshop.write(name, text).map(drop))?;
        let (mut command, mut linked);
        if self == Machine::Gpu {
            (command, linked) = (tool("NVCC", "nvcc"), vec![workshop.path("kernels.so")]);
            command.args([
                "-O3",
                "-arch=native",
                "--fmad=false",
                "-shared",
                "-Xcompiler",
                "-fPIC",
                "-o",
                "kernels.so",
            ]);
        } else if self == Machine::Simulator {
            SIMULATOR.iter().try_for_each(|(name, text)| workshop.write(name, text).map(drop))?;
            (command, linked) = (
                tool("CXX", "c++"),
                vec![workshop.path("kernel.o"), workshop.object(options, "host", HOST.1)?],
            );
            command.args(SIMULATOR_FLAGS.split_whitespace()).args(["-I.", "-c", "-o", "kernel.o"]);
        } else {
            workshop.write(EMULATOR_HEADER.0, EMULATOR_HEADER.1)?;
            (command, linked) = (tool("CXX", "c++"), vec![workshop.path("kernels.o")]);
            command.args(EMULATOR_FLAGS.split(' ')).args(["-I.", "-c", "-o", "kernels.o"]);
            linked.push(workshop.object(options, "emulator", EMULATOR)?);
        }
        command.args(is_probed.then_some("-DSCOPC_PROBED")).arg(source).current_dir(workshop.path(""));
        let outcome = workshop
            .finish(&mut command, None)
            .with_context(|| format!("{} needs a C++ compiler, such as g++", self.name()))?;
        outcome.success().with_context(|| format!("cannot build the kernels for {}", self.name()))?;
        Ok(linked)
    }
}
