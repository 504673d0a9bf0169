//! The code for one region beside the user's file, and the report on it.

use scopc_codegen::DeviceCode;
use scopc_frontend::Diagnostic;

use crate::Memory;

/// A kernel of the output.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel {
    pub name: String,
    /// Its tile, block and grid, for people to read.
    pub sizes: String,
    pub arrays: Vec<Placed>,
}

/// An array that a kernel uses.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Placed {
    pub name: String,
    pub memory: Memory,
    /// Why it is there, for people to read.
    pub reason: String,
    /// Whether blocks copy parts of it to shared memory, and whether threads keep elements in registers.
    pub has_shared_copy: bool,
    pub has_register_copy: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Code {
    /// All of it. The next two have the kernels alone, and the host's functions.
    pub lines: Vec<String>,
    pub kernel_lines: Vec<String>,
    pub host_lines: Vec<String>,
    /// Whether some kernel has a plain `char`.
    pub has_chars: bool,
    /// The functions that kernels call, and that the host may have no code for.
    pub callees: std::collections::BTreeSet<String>,
    /// Those of the functions that the user's file calls.
    pub declarations: Vec<String>,
    pub kernels: Vec<Kernel>,
    pub warnings: Vec<Diagnostic>,
}

impl Code {
    pub fn add(&mut self, kernels: Vec<String>, host: Vec<String>) {
        let blank = || [String::new()].into_iter();
        self.lines.extend(blank().chain(kernels.clone()).chain(host.clone()));
        self.kernel_lines.extend(kernels);
        self.host_lines.extend(blank().chain(host));
    }
}

impl DeviceCode for Code {
    fn lines(&self) -> &[String] {
        &self.lines
    }

    fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    fn details(&self) -> Option<String> {
        (!self.kernels.is_empty()).then(|| table(&self.kernels).trim_end().into())
    }
}

/// Those of all regions.
pub fn kernels(code: &[Box<dyn DeviceCode>]) -> Vec<Kernel> {
    scopc_codegen::each_of_kind::<Code>(code).into_iter().flat_map(|own| own.kernels.clone()).collect()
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
