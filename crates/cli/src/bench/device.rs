//! `scopc bench -o`: a folder that verifies and times kernels on a machine with the device and no scopc.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use scopc_codegen::host::Probe;
use scopc_codegen::{File, Timing};
use scopc_driver::{Options, Unit, assemble, harness, pipeline, splice, stem};

use super::inputs::Inputs;
use crate::output::write_folder;
use crate::terminal;
use crate::toolchain::Workshop;

/// `text`, which stands for the file at `path`, with its headers in it.
fn preprocessed(path: &Path, options: &Options, text: &[u8]) -> Result<Vec<u8>> {
    let workshop = Workshop::new(path)?;
    let mut command = options.c_compiler().command();
    command
        .args(["-E", "-P", "-w", "-fopenmp"])
        .args(workshop.include_flags())
        .arg(workshop.write("input.c", text)?);
    workshop.finish(command.arg("-o").arg(workshop.path("output.i")), None)?.success()?;
    Ok(std::fs::read(workshop.path("output.i"))?)
}

fn variants(path: &Path, options: &Options, timing: &Timing, progress: &ProgressBar) -> Result<Vec<File>> {
    let mut files = Vec::new();
    for (name, backend) in &timing.variants {
        let options = Options { backend: backend.clone(), ..options.clone() };
        let unit = Unit::read(path, &options)?;
        ensure!(unit.file.defines_main, "it has no `main`");
        let (regions, warnings) = pipeline::each_schedule(&unit, |checked, _| {
            Ok((assemble::edit(&unit, checked, Probe::Verify)?, (timing.runner.is_inexact)(checked.scop())))
        })?;
        if files.is_empty() {
            progress.suspend(|| terminal::warn(&warnings));
            let is_inexact = options.reassociate || regions.iter().any(|region| region.1);
            files.push(("inexact".into(), format!("{}\n", u8::from(is_inexact)).into_bytes()));
        }
        let text =
            splice::apply(&unit.file.text, &Vec::from_iter(regions.into_iter().map(|region| region.0)));
        files.push((format!("{name}/host.i"), preprocessed(path, &options, &text)?));
        files.push((format!("{name}/{}", timing.runner.source), assemble::files(&unit).remove(0).1));
    }
    Ok(files)
}

pub fn write(inputs: &Inputs, timing: &Timing, folder: &Path, progress: &ProgressBar) -> Result<()> {
    let fixed = timing.files.iter().copied().chain([("verify.c", harness::RUNTIME)]);
    let mut files = Vec::from_iter(fixed.map(|(name, text)| (name.to_owned(), Vec::from(text))));
    let script = folder.join(timing.files[0].0);
    for (number, path) in inputs.helpers.iter().enumerate() {
        files.push((
            format!("helpers/{number}.i"),
            preprocessed(path, &inputs.options, &std::fs::read(path)?)?,
        ));
    }
    for (at, path) in inputs.kernels.iter().enumerate() {
        progress.set_message(path.display().to_string());
        // The script and nvcc get no character that a shell would act on.
        let plain = |path| stem(path).replace(|next: char| !next.is_ascii_alphanumeric() && next != '-', "_");
        let earlier = inputs.kernels[..at].iter().filter(|other| plain(other) == plain(path)).count();
        let name = if earlier == 0 { plain(path) } else { format!("{}.{}", plain(path), earlier + 1) };
        let own = variants(path, &inputs.options, timing, progress)
            .with_context(|| format!("cannot prepare {}", path.display()))?;
        files.extend(own.into_iter().map(|(file, text)| (format!("kernels/{name}/{file}"), text)));
        progress.inc(1);
    }
    progress.finish_and_clear();
    // The script takes whatever it finds there.
    for old in ["kernels", "helpers"].map(|name| folder.join(name)) {
        ensure!(!old.exists(), "{} exists; remove it, or choose another folder", old.display());
    }
    write_folder(folder, &files, &inputs.kernels)?;
    std::fs::set_permissions(&script, PermissionsExt::from_mode(0o755))?;
    terminal::print(format!("On a machine with a GPU and nvcc, run {}\n", script.display()).as_bytes())
}
