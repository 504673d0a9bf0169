//! Sorts the files and folders of `scopc bench` into kernels and the files that they are linked with.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use scopc_driver::{Options, Unit};

pub struct Inputs {
    pub kernels: Vec<PathBuf>,
    /// The C files with neither a region nor `main`.
    pub helpers: Vec<PathBuf>,
    /// The user's, with the helpers' folders on the include path.
    pub options: Options,
}

impl Inputs {
    pub fn find(paths: &[PathBuf], options: &Options) -> Result<Inputs> {
        let mut kernels = Vec::new();
        let mut others = Vec::new();
        for entry in paths.iter().flat_map(|path| walkdir::WalkDir::new(path).sort_by_file_name()) {
            let entry = entry.map_err(|error| anyhow::anyhow!("{error}"))?;
            let path = entry.path();
            if path.is_file() && (entry.depth() == 0 || path.extension().is_some_and(|end| end == "c")) {
                let text = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
                let list = if String::from_utf8_lossy(&text).contains("endscop") {
                    &mut kernels
                } else {
                    &mut others
                };
                list.push(path.to_owned());
            }
        }
        ensure!(!kernels.is_empty(), "none of these files has a `#pragma scop` region");

        let mut options = options.clone();
        let mut helpers = Vec::new();
        for path in others {
            if Unit::read(&path, &options).is_ok_and(|unit| !unit.file.defines_main) {
                let folder = std::path::absolute(&path)?.with_file_name("");
                options.flags.push(OsString::from_iter(["-I".as_ref(), folder.as_os_str()]));
                helpers.push(path);
            }
        }
        Ok(Inputs { kernels, helpers, options })
    }
}
