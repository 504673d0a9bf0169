//! `scopc bench --target cuda`: a folder that verifies and times kernels on a machine with a GPU and no scopc.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use scopc_codegen::host::Probe;

use super::inputs::Inputs;
use crate::cli::output::write_folder;
use crate::cuda::{self, Textures};
use crate::pipeline::{Unit, stem};
use crate::toolchain::Workshop;
use crate::{Options, Target, cli, splice, verify};

const SCRIPT: &str = "run.sh";

const FILES: [(&str, &str); 5] = [
    (SCRIPT, include_str!("../../runtime/device/run.sh")),
    ("timer.c", include_str!("../../runtime/device/timer.c")),
    ("library.cu", include_str!("../../runtime/device/library.cu")),
    ("verify.c", verify::RUNTIME),
    scopc_cuda::HEADER,
];

/// The script knows these names.
const VARIANTS: [(&str, Textures); 4] = [
    ("off", Textures::Off),
    ("profitable", Textures::Profitable),
    ("all", Textures::All),
    ("baseline", Textures::Off),
];

/// `text`, which stands for the file at `path`, with its headers in it.
fn preprocessed(path: &Path, options: &Options, text: &[u8]) -> Result<Vec<u8>> {
    let (workshop, mut command) = (Workshop::new(path)?, options.c_compiler().command());
    command
        .args(["-E", "-P", "-w", "-fopenmp"])
        .args(workshop.include_flags())
        .arg(workshop.write("input.c", text)?);
    workshop.finish(command.arg("-o").arg(workshop.path("output.i")), None)?.success()?;
    Ok(std::fs::read(workshop.path("output.i"))?)
}

fn variants(
    path: &Path,
    options: &Options,
    given: &cuda::Options,
    progress: &ProgressBar,
) -> Result<Vec<(String, Vec<u8>)>> {
    let mut files = Vec::new();
    for (name, textures) in VARIANTS {
        let cuda = match name {
            "baseline" => cuda::Options { is_baseline: true, ..Default::default() },
            _ => cuda::Options { textures, ..given.clone() },
        };
        let options = Options { target: Target::Cuda(cuda), ..options.clone() };
        let unit = Unit::read(path, &options)?;
        ensure!(unit.file.defines_main, "it has no `main`");
        let (regions, warnings) = unit.each_schedule(|checked, _| {
            Ok((unit.edit(checked, Probe::Verify)?, scopc_cuda::has_inexact_calls(checked.scop())))
        })?;
        if files.is_empty() {
            progress.suspend(|| cli::warn(&warnings));
            let is_inexact = options.reassociate || regions.iter().any(|region| region.1);
            files.push(("inexact".into(), format!("{}\n", u8::from(is_inexact)).into_bytes()));
        }
        let text =
            splice::apply(&unit.file.text, &Vec::from_iter(regions.into_iter().map(|region| region.0)));
        files.push((format!("{name}/host.i"), preprocessed(path, &options, &text)?));
        files.push((format!("{name}/kernels.cu"), unit.files().remove(0).1));
    }
    Ok(files)
}

pub fn write(inputs: &Inputs, given: &cuda::Options, folder: &Path, progress: &ProgressBar) -> Result<()> {
    let mut files = Vec::from_iter(FILES.map(|(name, text)| (name.to_owned(), Vec::from(text))));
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
        let own = variants(path, &inputs.options, given, progress)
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
    std::fs::set_permissions(folder.join(SCRIPT), PermissionsExt::from_mode(0o755))?;
    cli::print(
        format!("On a machine with a GPU and nvcc, run {}\n", folder.join(SCRIPT).display()).as_bytes(),
    )
}
