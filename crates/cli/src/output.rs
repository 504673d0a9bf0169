//! Writes files whole or not at all, and never over an input, and spells the commands that build them.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};

fn failure(path: &Path) -> impl Fn(io::Error) -> anyhow::Error {
    move |error| anyhow!("cannot write {}: {}", path.display(), error.kind())
}

/// No file takes its name before all are complete.
pub fn write_all(files: &[(PathBuf, &[u8])], inputs: &[impl AsRef<Path>]) -> Result<()> {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let mut complete = Vec::new();
    for (at, (path, _)) in files.iter().enumerate() {
        ensure!(
            files[..at].iter().all(|other| other.0 != *path),
            "two outputs are called {}",
            path.display()
        );
        let is_input = identity(path)
            .is_some_and(|output| inputs.iter().any(|input| identity(input.as_ref()) == Some(output)));
        ensure!(!is_input, "{} is an input file; choose another name for the output", path.display());
    }
    for (path, text) in files {
        let mut write = || {
            let path = path.canonicalize().unwrap_or(path.clone());
            // Renaming would put a plain file in the place of a device, a pipe or a dangling link.
            if path.symlink_metadata().is_ok_and(|file| !file.is_file()) {
                return std::fs::write(path, text);
            }
            let folder = std::path::absolute(&path)?.with_file_name("");
            let mut file =
                tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder)?;
            file.write_all(text)?;
            complete.push((file.into_temp_path(), path));
            Ok(())
        };
        write().map_err(failure(path))?;
    }
    complete
        .into_iter()
        .try_for_each(|(file, path)| file.persist(&path).map_err(|fault| failure(&path)(fault.error)))
}

pub fn write_file(path: &Path, text: &[u8], inputs: &[impl AsRef<Path>]) -> Result<()> {
    write_all(&[(path.to_owned(), text)], inputs)
}

/// `files` have paths within `folder`. Other files there stay.
pub fn write_folder(folder: &Path, files: &[(String, Vec<u8>)], inputs: &[impl AsRef<Path>]) -> Result<()> {
    let files = Vec::from_iter(files.iter().map(|(name, text)| (folder.join(name), &text[..])));
    ensure!(
        folder.is_dir() || !folder.exists(),
        "{} is a file, and the output is a folder",
        folder.display()
    );
    for parent in files.iter().filter_map(|(path, _)| path.parent()) {
        std::fs::create_dir_all(parent).map_err(failure(parent))?;
    }
    write_all(&files, inputs)
}

/// `path` in a form that no command takes for a flag.
pub fn undashed(path: &Path) -> PathBuf {
    if path.as_os_str().as_bytes().starts_with(b"-") { Path::new(".").join(path) } else { path.into() }
}

/// One line for a shell, which runs these commands while they succeed.
pub fn commands(all: &[Vec<OsString>]) -> Result<Vec<u8>> {
    let quoted = all.iter().map(|words| shlex::bytes::try_join(words.iter().map(|word| word.as_bytes())));
    Ok([quoted.collect::<Result<Vec<_>, _>>()?.join(&b" && "[..]), b"\n".into()].concat())
}
