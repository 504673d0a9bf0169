//! What `scopc compile --target cuda` writes and prints.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use super::Kernel;
use crate::cli::output::{commands, undashed, write_folder};
use crate::{Compiled, Options, pipeline};

/// Writes the files for `source` into `folder`, and returns the shell command that builds them.
pub fn write(source: &Path, options: &Options, compiled: &Compiled, folder: &Path) -> Result<Vec<u8>> {
    let (stem, mut files) = (pipeline::stem(source), compiled.files.clone());
    files.push((format!("{stem}_host.c"), compiled.text.clone()));
    write_folder(folder, &files, &[source])?;

    let file = |ending: &str| undashed(&folder.join(format!("{stem}{ending}"))).into_os_string();
    let words = |text: &str| Vec::from_iter(text.split(' ').map(OsString::from));
    let host = [
        options.compiler_words(source),
        words("-O3 -fopenmp -c"),
        vec![file("_host.c"), "-o".into(), file("_host.o")],
    ];
    let device = [
        words("nvcc -O3 -arch native"),
        vec![file("_kernels.cu"), file("_host.o"), "-o".into(), file(""), "-lgomp".into()],
    ];
    commands(&[host.concat(), device.concat()])
}

/// The sizes of each kernel, and where it has each array.
pub fn table(kernels: &[Kernel]) -> String {
    let mut rows = vec![["array", "kernel", "placement", "copies", "reason"]];
    for kernel in kernels {
        rows.extend(kernel.arrays.iter().map(|array| {
            let copies = match (array.has_shared_copy, array.has_register_copy) {
                (true, true) => "shared,registers",
                (true, false) => "shared",
                (false, true) => "registers",
                (false, false) => "none",
            };
            [&array.name[..], &kernel.name, array.memory.name(), copies, &array.reason]
        }));
    }
    let [a, b, c, d] =
        [0, 1, 2, 3].map(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    let sizes = kernels.iter().map(|kernel| format!("{}: {}\n", kernel.name, kernel.sizes));
    sizes
        .chain(rows.iter().map(|[array, kernel, memory, copies, reason]| {
            format!("{array:a$}  {kernel:b$}  {memory:c$}  {copies:d$}  {reason}\n")
        }))
        .collect()
}
