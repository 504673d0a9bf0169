//! What users choose.

use crate::{Dialect, Memory, Sizes, Textures};

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    pub textures: Textures,
    /// Keeps [`Options::textures`] from choosing surfaces.
    pub no_surface: bool,
    /// Arrays by their names, and the memory that each gets wherever that is legal.
    pub places: Vec<(String, Memory)>,
    pub sizes: Sizes,
    /// The most bytes of shared memory for a kernel's tiles.
    #[doc(hidden)]
    pub most_shared: Option<u32>,
    /// Keeps no element of an array in a register.
    #[doc(hidden)]
    pub no_registers: bool,
    /// Whether the files have PPCG's names and contents, so that with CUDA the user's file is built as C++.
    #[doc(hidden)]
    pub has_ppcg_files: bool,
    /// Whether programs run on the emulator even if there is a GPU.
    #[doc(hidden)]
    pub emulates: bool,
    /// Tiles in time wherever that is possible, whatever the costs.
    #[doc(hidden)]
    pub prefers_wavefronts: bool,
    #[doc(hidden)]
    pub opencl: OpenClFlags,
    pub(crate) dialect: Dialect,
    /// Takes PPCG's default sizes and its limit on shared memory, for comparison.
    pub(crate) is_baseline: bool,
    /// Tiles with this size and uses shared memory wherever that is legal, whatever the costs.
    pub(crate) tile_size: Option<i64>,
    /// The tile of each kernel that `sizes` gives none. 0 is no choice.
    pub(crate) tile_sizes: Vec<u16>,
}

/// The shared memory of a tile of a wavefront. Six blocks then fit a multiprocessor of an H100, and one any OpenCL device.
const WAVEFRONT_BYTES: i64 = 32_768;

impl Options {
    /// CUDA gives a thread 512 KiB, of which its own frames take some. OpenCL promises nothing, and on a CPU a whole
    /// work-group has one stack.
    pub(crate) fn abilities(&self) -> scopc_scop::offload::Abilities {
        scopc_scop::offload::Abilities {
            has_any_sizes: true,
            has_functions: self.dialect == Dialect::OpenCl && !self.opencl.include_files.is_empty(),
            most_local_bytes: if self.dialect == Dialect::Cuda { 500 << 10 } else { 16 << 10 },
        }
    }

    /// It is 0 where the user asks for what only plain launches have.
    pub(crate) fn wavefront_bytes(&self) -> i64 {
        let is_plain = self.is_baseline
            || self.textures != Textures::Off
            || !self.places.is_empty()
            || self.sizes.is_given();
        let most = self.most_shared.map_or(WAVEFRONT_BYTES, |most| WAVEFRONT_BYTES.min(most.into()));
        if is_plain && !self.prefers_wavefronts { 0 } else { most }
    }
}

/// PPCG's flags for OpenCL.
#[derive(Clone, Debug, Default)]
pub struct OpenClFlags {
    pub compiler_options: String,
    pub include_files: Vec<String>,
    /// Whether the program has the text of the kernels, and does not read their file.
    pub embeds: bool,
    pub prefers_cpu: bool,
}
