//! `scopc compile`.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use scopc_codegen::Device;
use scopc_driver::{Compiled, Options, given, stem};

use crate::output::{commands, undashed, write_all, write_folder};
use crate::terminal::{print, warn};

/// The C compiler, with the flags under which a copy of `source` builds in another folder.
fn compiler_words(options: &Options, source: &Path) -> Vec<OsString> {
    let command = options.c_compiler().command();
    let folder = source.parent().filter(|parent| *parent != Path::new("")).unwrap_or(".".as_ref());
    let words = [command.get_program()].into_iter().chain(command.get_args()).map(OsString::from);
    words.chain(["-iquote".into(), undashed(folder).into()]).collect()
}

/// Writes the files for `source` into `folder`, and prints the shell command that builds them.
fn package(
    device: &dyn Device,
    source: &Path,
    options: &Options,
    compiled: &Compiled,
    folder: &Path,
) -> Result<()> {
    let stem = stem(source);
    let files = device.package(&stem, &compiled.text, &compiled.files, &compiled.device);
    write_folder(folder, &files, &[source])?;
    let path = |name: &str| undashed(&folder.join(name)).into_os_string();
    print(&commands(&device.build_commands(&stem, &files, &path, compiler_words(options, source)))?)
}

pub fn compile(
    file: &Path,
    options: &Options,
    output: Option<&Path>,
    schedule: Option<&Path>,
    verbose: bool,
) -> Result<()> {
    let compiled = scopc_driver::compile(file, options)?;
    warn(&compiled.warnings);
    if let Some(device) = options.device().filter(|_| verbose) {
        eprint!("{}", device.report(&compiled.device));
    }
    let saved = schedule.map(|path| given::saved_schedules(file, options, given::Notation::of(path)));
    let (saved, _) = saved.transpose()?.unwrap_or_default();
    let mut files = Vec::from_iter(schedule.map(|path| (path.to_owned(), saved.as_bytes())));
    match (output, options.device()) {
        (Some(folder), Some(device)) => package(device, file, options, &compiled, folder)?,
        (Some(output), None) => files.push((output.into(), &compiled.text)),
        (None, _) => print(&compiled.text)?,
    }
    write_all(&files, &options.inputs(file))
}
