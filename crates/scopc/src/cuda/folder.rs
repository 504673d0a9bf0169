//! What `scopc compile --target cuda` writes and prints.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Kernel;
use crate::cli::output::write_folder;
use crate::{Compiled, Options, pipeline};

/// Writes the files for `source` into `folder`, and returns the shell command that builds them.
pub fn write(source: &Path, options: &Options, compiled: &Compiled, folder: &Path) -> Result<Vec<u8>> {
    let (stem, mut files) = (pipeline::stem(source), compiled.files.clone());
    files.push((format!("{stem}_host.c"), compiled.text.clone()));
    write_folder(folder, &files, &[source])?;

    // A path that starts with a dash would be a flag.
    let undashed = |path: PathBuf| {
        if path.as_os_str().as_bytes().starts_with(b"-") { Path::new(".").join(path) } else { path }
    };
    let file = |ending: &str| undashed(folder.join(format!("{stem}{ending}"))).into_os_string();
    let headers =
        undashed(source.parent().filter(|parent| *parent != Path::new("")).unwrap_or(".".as_ref()).into());
    let words = |text: &str| Vec::from_iter(text.split(' ').map(OsString::from));
    let compiler = options.c_compiler().command();
    let host = [
        Vec::from_iter([compiler.get_program()].into_iter().chain(compiler.get_args()).map(OsStr::to_owned)),
        words("-O3 -fopenmp -iquote"),
        vec![headers.into(), "-c".into(), file("_host.c"), "-o".into(), file("_host.o")],
    ];
    let device = [
        words("nvcc -O3 -arch=native"),
        vec![file("_kernels.cu"), file("_host.o"), "-o".into(), file(""), "-lgomp".into()],
    ];
    let quoted = |words: Vec<OsString>| shlex::bytes::try_join(words.iter().map(|word| word.as_bytes()));
    Ok([quoted(host.concat())?, b" && ".into(), quoted(device.concat())?, b"\n".into()].concat())
}

/// The sizes of each kernel, and where it has each array.
pub fn table(kernels: &[Kernel]) -> String {
    let mut rows = vec![["array", "kernel", "placement", "reason"]];
    for kernel in kernels {
        rows.extend(
            kernel
                .arrays
                .iter()
                .map(|array| [&array.name[..], &kernel.name, array.memory.name(), &array.reason]),
        );
    }
    let [a, b, c] = [0, 1, 2].map(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    let sizes = kernels.iter().map(|kernel| format!("{}: {}\n", kernel.name, kernel.sizes));
    sizes
        .chain(rows.iter().map(|[array, kernel, memory, reason]| {
            format!("{array:a$}  {kernel:b$}  {memory:c$}  {reason}\n")
        }))
        .collect()
}
