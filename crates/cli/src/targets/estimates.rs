//! `scopc estimates`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use scopc_hls::vitis;

use crate::terminal::print;

fn read(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| path.display().to_string())?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

/// Prints each of the `summaries` of Vitis beside the estimates in `folder`. Without any it takes those of `make synth`.
pub fn estimates(folder: &Path, summaries: &[PathBuf]) -> Result<()> {
    let path = folder.join("report.json");
    let ours = read(&path)?;
    let tops = vitis::tops(&ours).map_err(|why| anyhow!("{}: {why}", path.display()))?;
    let usual =
        Vec::from_iter(tops.iter().map(|top| folder.join(top).join("solution/syn/report/csynth.rpt")));
    for path in if summaries.is_empty() { &usual } else { summaries } {
        print(
            vitis::beside(&ours, &read(path)?)
                .map_err(|why| anyhow!("{}: {why}", path.display()))?
                .as_bytes(),
        )?;
    }
    Ok(())
}
