//! The ways to run kernels on this machine.

use scopc_codegen::{Runner, Tool};

use crate::warnings::has_inexact_calls;

const NVCC: Tool = Tool(Some("NVCC"), "nvcc");

pub const GPU: Runner = Runner {
    name: "the GPU",
    probes: &[(Tool(None, "nvidia-smi"), "-L"), (NVCC, "--version")],
    // A driver may answer and still be too old for the toolkit.
    trial: Some((
        "-arch=native",
        "#include <cuda_runtime.h>\n__global__ void nothing() {}\n\
         int main() { cudaFuncAttributes all; return cudaFuncGetAttributes(&all, (const void *)nothing) != cudaSuccess; }\n",
    )),
    excuse: "",
    compiler: NVCC,
    flags: &["-O3 -arch=native --fmad=false -shared -Xcompiler -fPIC"],
    // nvcc hands its arguments to a shell, so it gets no name that the user chose.
    source: "kernels.cu",
    output: "kernels.so",
    headers: &[],
    helper: None,
    libraries: &[],
    counts_launches: true,
    is_inexact: has_inexact_calls,
};

/// A stand-in for CUDA's header and a C file, which together run a `.cu` file on the CPU.
pub const EMULATOR: Runner = Runner {
    name: "the emulator",
    probes: &[],
    trial: None,
    excuse: "there is no usable GPU or no nvcc, so the kernels run on the emulator",
    compiler: Tool(Some("CXX"), "c++"),
    // The sanitizers make the compiler report each access, which the emulator receives in place of their libraries.
    flags: &[
        "-x c++ -std=c++17 -O1 -fwrapv -ffp-contract=off -fno-exceptions -fno-strict-aliasing",
        "-fsanitize=thread,bounds -I. -c",
    ],
    output: "kernels.o",
    headers: &[("cuda_runtime.h", include_str!("../emulator/cuda_runtime.h"))],
    helper: Some((
        "emulator",
        concat!(
            include_str!("../emulator/state.h"),
            include_str!("../emulator/memory.h"),
            include_str!("../emulator/textures.h"),
            include_str!("../emulator/threads.h")
        ),
    )),
    is_inexact: |_| false,
    ..GPU
};

pub const OPENCL: Runner = Runner {
    name: "the OpenCL device",
    probes: &[],
    trial: None,
    compiler: Tool(Some("CC"), "cc"),
    flags: &["-O1 -DSCOPC_EXACT -c"],
    source: "kernels.c",
    output: "kernels.o",
    libraries: &["-lOpenCL"],
    ..GPU
};
