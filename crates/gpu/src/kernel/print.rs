//! Prints a kernel.

use std::collections::BTreeSet;

use scopc_codegen::{Atom, Printer};

use super::Kernel;
use super::launch::{Parameter, Passed};
use super::reduction::FINISHERS;
use super::shared::ALIGNMENT;
use crate::Dialect;
use crate::place::{self, Placement};
use crate::view::View;

/// Its declarations, and the statement that the kernel starts with for it, if any.
fn declared(Parameter { name, ty, passed }: &Parameter, dialect: Dialect) -> (String, Option<String>) {
    let text = match (dialect, *passed) {
        // A kernel's argument cannot be a `_Bool` in OpenCL.
        (Dialect::OpenCl, Passed::Value) if ty == "_Bool" => format!("uchar {name}"),
        (_, Passed::Value) => format!("{ty} {name}"),
        (_, Passed::Pointer { writes, is_restricted }) => {
            let constant = if writes { "" } else { "const " };
            let restrict = |word| if is_restricted { word } else { "" };
            if dialect == Dialect::OpenCl {
                let text = format!(
                    "global {constant}{ty} *{}{name}, long scopc_{name}_start",
                    restrict("restrict ")
                );
                return (text, Some(format!("{name} += scopc_{name}_start;")));
            }
            format!("{constant}{ty} *{}{name}", restrict("__restrict__ "))
        }
        (Dialect::Cuda, Passed::Texture(rank)) => format!("scopc::Texture<{ty}, {rank}> {name}"),
        (Dialect::Cuda, Passed::Surface { rank, .. }) => format!("scopc::Surface<{ty}, {rank}> {name}"),
        (Dialect::OpenCl, Passed::Texture(1)) => format!("read_only image1d_buffer_t {name}"),
        (Dialect::OpenCl, Passed::Surface { rank, writes: true }) => {
            format!("write_only image{rank}d_t {name}")
        }
        (Dialect::OpenCl, Passed::Texture(rank) | Passed::Surface { rank, .. }) => {
            format!("read_only image{rank}d_t {name}")
        }
    };
    (text, None)
}

/// What a kernel's first lines depend on.
struct Head<'a> {
    name: &'a str,
    /// Its sides along x, y and z, as far as it has them.
    block: Vec<i64>,
    resident: Option<i64>,
    reduces: bool,
}

impl Head<'_> {
    /// `more` names further parameters, which are `long`s.
    fn open(
        &self,
        printer: &mut Printer,
        dialect: Dialect,
        parameters: &[Parameter],
        more: impl FnOnce(&mut Printer) -> Vec<String>,
    ) {
        let Head { name, block, .. } = self;
        let threads: i64 = block.iter().product();
        let (texts, starts): (Vec<_>, Vec<_>) = parameters.iter().map(|one| declared(one, dialect)).unzip();
        printer.open_with(|printer| {
            let all = Vec::from_iter(
                texts.into_iter().chain(more(printer).iter().map(|name| format!("long {name}"))),
            )
            .join(", ");
            let start = match dialect {
                Dialect::Cuda => format!(
                    "static __global__ void __launch_bounds__({threads}{})",
                    self.resident.map(|count| format!(", {count}")).unwrap_or_default()
                ),
                Dialect::OpenCl => {
                    let [x, y, z] = [0, 1, 2].map(|axis| block.get(axis).unwrap_or(&1));
                    format!("kernel __attribute__((reqd_work_group_size({x}, {y}, {z}))) void")
                }
            };
            (format!("{start} {name}({all})"), ())
        });
        starts.into_iter().flatten().for_each(|line| printer.line(line));
        if self.reduces {
            // CUDA needs room only for each warp.
            let length = if dialect == Dialect::Cuda { (threads + 31) / 32 } else { threads };
            printer.line(dialect.shared(&format!("long scopc_scratch[{length}]"), ALIGNMENT));
        }
    }
}

impl Kernel {
    pub fn print(&self, printer: &mut Printer, view: &View, placement: &Placement) {
        let dialect = view.dialect;
        self.small.iter().for_each(|(counter, last)| printer.set_narrow(*counter, Some(*last)));
        for (name, memory) in self.variants(placement) {
            printer.line(format!("/* {} */", self.sizes));
            let head = Head {
                name: &name,
                block: self.shape.block.iter().rev().take(3).copied().collect(),
                resident: self.resident,
                reduces: !self.reductions.is_empty(),
            };
            head.open(printer, dialect, &self.parameters(view, &memory), |printer| {
                self.at
                    .host
                    .iter()
                    .zip(&self.host)
                    .map(|(counter, stem)| printer.counter(*counter, stem))
                    .collect()
            });
            for id in &self.tiles {
                let declaration = printer.declaration(*id, &[]);
                printer.line(dialect.shared(&declaration, ALIGNMENT));
            }
            self.print_coordinates(printer, dialect);
            printer.nodes(&place::apply(view, &self.nodes, &memory));
            printer.close();
            printer.line("");
        }
        for one @ (reduction, parts) in self.finished() {
            let (name, arrays) = self.finisher(view, one);
            let head = Head { name: &name, block: vec![FINISHERS], resident: None, reduces: true };
            head.open(printer, dialect, &arrays, |_| vec!["scopc_position".into(), "scopc_count".into()]);
            let (operator, ty, total) = (reduction.operator, &reduction.ty, &arrays[1].name);
            printer.line(format!(
                "SCOPC_FROM_PARTS({operator}, {ty}, {parts}, scopc_count, {total}[scopc_position]);"
            ));
            printer.close();
            printer.line("");
        }
    }

    /// Declares those of a thread's coordinates that the kernel uses.
    fn print_coordinates(&self, printer: &mut Printer, dialect: Dialect) {
        let mut mentioned = BTreeSet::new();
        self.nodes.iter().for_each(|node| node.atoms(&mut |atom| mentioned.extend([atom.clone()])));
        let is_mentioned = |counter| mentioned.contains(&Atom::Counter(counter));
        let mut flat = Vec::new();
        let mut stride = 1;
        for (at, axis) in (0..self.stems.len()).rev().zip(0..3).filter(|one| self.shape.block[one.0] > 1) {
            let [own, ..] = dialect.coordinates(axis);
            if is_mentioned(self.at.thread[at]) {
                let name = printer.counter(self.at.thread[at], &format!("{}_thread", self.stems[at]));
                printer.line(format!("const int {name} = {own};"));
            }
            flat.push(if stride == 1 { own } else { format!("{stride} * {own}") });
            stride *= self.shape.block[at];
        }
        if is_mentioned(self.at.flat) {
            let name = printer.counter(self.at.flat, "thread");
            printer.line(format!("const int {name} = {};", flat.join(" + ")));
            if dialect == Dialect::Cuda {
                printer.line(format!("__builtin_assume({name} >= 0 && {name} < {stride});"));
            }
        }
    }
}
