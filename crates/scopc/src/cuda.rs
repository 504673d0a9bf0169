//! CUDA as a target.
//!
//! ```
//! let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/matmul.c");
//! let mut cuda = scopc::cuda::Options::default();
//! cuda.textures = scopc::cuda::Textures::All;
//! let mut options = scopc::Options::default();
//! options.target = scopc::Target::Cuda(cuda);
//! let compiled = scopc::compile(file.as_ref(), &options)?;
//! assert_eq!(compiled.files[0].0, "matmul_kernels.cu");
//! assert!(compiled.kernels[0].arrays.iter().any(|array| array.memory == scopc::cuda::Memory::Texture));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use scopc_gpu::{Kernel, Memory, Options, Placed, Sizes, Textures};
