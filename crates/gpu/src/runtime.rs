//! The text that the generated code needs before it.

use crate::Dialect;

macro_rules! joined {
    ($($name:literal),*) => { concat!($(include_str!(concat!("../runtime/", $name))),*) };
}

/// Each dialect's part for the host, and with CUDA for the device too.
pub fn header(dialect: Dialect) -> (&'static str, &'static str) {
    match dialect {
        Dialect::Cuda => (
            "scopc_cuda.h",
            joined!(
                "common.h",
                "cuda/driver.h",
                "arithmetic.h",
                "cuda/image.h",
                "memory.h",
                "array.h",
                "transfer.h",
                "cuda/texture.h",
                "cuda/threads.h",
                "operators.h"
            ),
        ),
        Dialect::OpenCl => (
            "scopc_opencl.h",
            joined!(
                "common.h",
                "opencl/driver.h",
                "arithmetic.h",
                "opencl/image.h",
                "memory.h",
                "array.h",
                "transfer.h",
                "opencl/program.h"
            ),
        ),
    }
}

/// What OpenCL kernels need, and what those with images need as well.
pub const PRELUDE: &str = joined!("opencl/threads.cl", "arithmetic.h", "operators.h");
pub const IMAGES: &str = joined!("opencl/images.cl");
