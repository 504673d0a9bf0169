//! HLS as a target.
//!
//! ```
//! let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/matmul.c");
//! let mut hls = scopc::hls::Options::default();
//! hls.parameters = vec!["n=20".parse()?, "m=32".parse()?, "p=0..40".parse()?];
//! let mut options = scopc::Options::default();
//! options.target = scopc::Target::Hls(hls);
//! let compiled = scopc::compile(file.as_ref(), &options)?;
//! assert_eq!(compiled.files[0].0, "matmul_kernel.cpp");
//! assert!(compiled.files.iter().any(|file| file.0 == "report.json"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub(crate) mod folder;

use std::num::NonZeroU16;

pub use scopc_hls::{Device, Dialect, Parameter, Pin};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    pub dialect: Dialect,
    pub device: Device,
    pub megahertz: NonZeroU16,
    /// Limits below the device's own: its DSPs, and the bytes of all buffers and FIFOs.
    pub max_dsp: Option<u64>,
    pub max_memory: Option<u64>,
    pub parameters: Vec<Parameter>,
    pub pins: Vec<Pin>,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            dialect: Dialect::default(),
            device: Device::default(),
            megahertz: const { NonZeroU16::new(250).unwrap() },
            max_dsp: None,
            max_memory: None,
            parameters: Vec::new(),
            pins: Vec::new(),
        }
    }
}

impl Options {
    pub(crate) fn with(&self, tile_size: Option<i64>, reassociate: bool) -> scopc_hls::Options {
        let Options { dialect, device, megahertz, max_dsp, max_memory, pins, .. } = self.clone();
        scopc_hls::Options { dialect, device, megahertz, max_dsp, max_memory, pins, tile_size, reassociate }
    }
}
