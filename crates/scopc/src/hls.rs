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

pub use scopc_hls::{Device, Dialect, Options, Parameter, Pin};
