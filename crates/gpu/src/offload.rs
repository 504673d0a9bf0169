//! A run of launches with no work for the host between them, as a function of the `.cu` file.

use std::collections::{BTreeMap, BTreeSet};

use scopc_codegen::{Atom, Ids, Int, Node, Printer, Scope, Value, cpp, lower_outline, verify};
use scopc_frontend::{Layout, Storage, VarId};
use scopc_sched::{Checked, Row, Step, Tree};
use scopc_scop::{Result, Scop, StmtId};

use crate::caller::Argument;
use crate::kernel::{self, Kernel};
use crate::place::{self, Memory, Placement};
use crate::transfer::Transfer;
use crate::view::View;
use crate::{Code, Options, Placed, product};

pub struct Offload<'a> {
    scop: &'a Scop,
    view: View,
    /// Each with the name of the function that launches it.
    kernels: Vec<(Kernel, String)>,
    placements: Vec<Placement>,
    /// One for each array that some kernel has in memory.
    transfers: BTreeMap<VarId, Transfer>,
    /// The host's loops.
    outline: Vec<Node>,
    /// The sizes of its matrix products, if it does little else.
    products: Vec<product::Product>,
    warnings: Vec<scopc_frontend::Diagnostic>,
}

/// The inside of each launch in `tree`, and the rows of the loops `around` it.
fn launches<'t>(tree: &'t Tree, around: &[&'t Row]) -> Vec<(&'t Tree, Vec<&'t Row>)> {
    match tree {
        Tree::Tile(body) => vec![(body, around.to_vec())],
        Tree::Sequence(parts) => parts.iter().flat_map(|part| launches(part, around)).collect(),
        Tree::Loop(inner) if let Step::Point(row) = &inner.step => {
            launches(&inner.body, &[around, &[row]].concat())
        }
        _ => unreachable!("a schedule for a GPU has each statement in a launch, inside plain loops"),
    }
}

impl<'a> Offload<'a> {
    /// `later` are the statements that run after `tree`.
    pub fn new(
        checked: &Checked<'a>,
        tree: &Tree,
        later: &[StmtId],
        options: &Options,
        ids: &Ids,
        first_kernel: usize,
    ) -> Result<Offload<'a>> {
        let scop = checked.scop();
        let statements = tree.statements();
        let found = launches(tree, &[]);
        let mut view = View::new(checked, &statements)?;
        let mut kernels = Vec::new();
        for (number, (body, around)) in (first_kernel..).zip(&found) {
            let launcher = view.reserve(&format!("launch{number}"));
            kernels.push((kernel::build(scop, ids, &mut view, options, number, body, around)?, launcher));
        }
        let mut outline = lower_outline(scop, tree, ids, &|body, counters| {
            let at =
                found.iter().position(|one| std::ptr::eq(one.0, body)).expect("each launch has a kernel");
            Node::Do(Value::Call(kernels[at].1.clone(), counters.into_iter().map(Value::Int).collect()))
        })?;
        outline.iter_mut().for_each(cpp::make_safe);
        verify("outline", &outline, &Scope::default())?;

        let used = BTreeSet::from_iter(kernels.iter().flat_map(|(kernel, _)| kernel.uses.keys().copied()));
        let transfers =
            used.into_iter().map(|id| Ok((id, Transfer::new(scop, ids, &view, &statements, later, id)?)));
        let transfers = transfers.collect::<Result<_>>()?;
        let (placements, warnings) =
            place::choose(scop, &view, &Vec::from_iter(kernels.iter().map(|one| &one.0)), options);
        Ok(Offload {
            scop,
            view,
            kernels,
            placements,
            transfers,
            outline,
            products: product::all(scop, &statements)?,
            warnings,
        })
    }

    pub fn arguments(&self) -> Vec<Argument> {
        let region = &self.scop.region;
        let is_value = |id: &VarId| {
            region.variable(*id).is_parameter
                || self.kernels.iter().any(|(kernel, _)| kernel.values.contains(id))
        };
        let addresses =
            self.transfers.iter().filter(|(_, transfer)| transfer.crosses()).map(|(id, _)| {
                match (self.view.arrays[id].axes.len(), region.variable(*id)) {
                    (0, _) => Argument::Cell(*id),
                    (_, variable)
                        if variable.layout == Layout::Table || variable.storage == Storage::Added =>
                    {
                        Argument::Address(*id, 0)
                    }
                    (rank, _) => Argument::Address(*id, rank - 1),
                }
            });
        region.variable_ids().filter(is_value).map(Argument::Value).chain(addresses).collect()
    }

    pub fn print(&self, name: &str, device: &mut Code) -> Result<()> {
        let view = &self.view;
        let mut printer = Printer::new(&view.region, &view.taken);
        for ((kernel, _), placement) in self.kernels.iter().zip(&self.placements) {
            kernel.print(&mut printer, view, placement);
            let arrays = placement.iter().filter(|(id, _)| !view.arrays[id].axes.is_empty());
            let arrays = arrays.map(|(id, (memory, reason))| Placed {
                name: self.scop.region.variable(*id).name.clone(),
                memory: *memory,
                reason: reason.clone(),
                has_shared_copy: kernel.uses[id].has_tile,
                has_register_copy: kernel.uses[id].has_register,
            });
            device.kernels.push(crate::Kernel {
                name: kernel.name.clone(),
                sizes: kernel.sizes.clone(),
                arrays: arrays.collect(),
            });
        }

        let mut parameters = Vec::new();
        let mut hosts = BTreeMap::new();
        for argument in self.arguments() {
            let id = argument.variable();
            let stem = view.name(id).trim_end_matches('_');
            if let Argument::Value(_) = argument {
                parameters.push(format!("{} {}", view.element(id).name(), view.name(id)));
                continue;
            }
            let address = printer.fresh(&format!("{stem}_host"));
            let count = if let Argument::Address(_, count) = argument { count } else { 0 };
            let strides = Vec::from_iter((0..count).map(|dim| printer.fresh(&format!("{stem}_stride{dim}"))));
            parameters.push(format!("void *{address}"));
            parameters.extend(strides.iter().map(|stride| format!("long {stride}")));
            hosts.insert(
                id,
                match self.scop.region.variable(id).layout {
                    Layout::Table => format!("bind_rows({address})"),
                    _ => format!("bind({})", [vec![address], strides].concat().join(", ")),
                },
            );
        }
        printer.line(format!(
            "/* The region at line {}. It returns 0 if the original has to run. */",
            self.scop.region.place.line
        ));
        let declaration = format!("extern \"C\" int {name}({})", parameters.join(", "));
        printer.open(&declaration);
        device.declarations.push(declaration + ";");
        for (id, transfer) in &self.transfers {
            self.declare(&mut printer, *id);
            hosts.get(id).iter().for_each(|call| printer.line(format!("{}.{call};", view.name(*id))));
            printer.nodes(&transfer.up);
        }
        view.strayed.iter().for_each(|flag| printer.line(format!("scopc::Flag {};", view.name(*flag))));
        for ((kernel, launcher), placement) in self.kernels.iter().zip(&self.placements) {
            kernel.print_launcher(&mut printer, view, placement, launcher);
        }
        self.products.iter().for_each(|product| printer.nodes(&product.nodes));
        printer.line("SCOPC_START();");
        printer.nodes(&self.outline);
        printer.line("SCOPC_STOP();");
        view.strayed
            .iter()
            .for_each(|flag| printer.line(format!("if ({}.is_set()) return 0;", view.name(*flag))));
        self.transfers.values().for_each(|transfer| printer.nodes(&transfer.down));
        printer.line("return 1;");
        printer.close();
        device.lines.extend([vec![String::new()], printer.finish()].concat());
        device.warnings.extend(self.warnings.iter().cloned());
        Ok(())
    }

    fn declare(&self, printer: &mut Printer, id: VarId) {
        let view = &self.view;
        let axes = &self.view.arrays[&id].axes;
        let name = self.view.name(id);
        let ends = |at: usize| match axes.is_empty() {
            true => "{0}".to_owned(),
            false => printer.value(&Value::List(axes.iter().map(|axis| axis.ends[at].clone()).collect())),
        };
        printer.line(format!(
            "scopc::Array<{}, {}> {name}({}, {});",
            view.element(id).name(),
            axes.len().max(1),
            ends(0),
            ends(1)
        ));
        for (at, axis) in axes.iter().enumerate() {
            for (int, field) in [(&axis.first, "first"), (&axis.length, "length")] {
                let is_used = |(kernel, _): &(Kernel, String)| {
                    kernel.values.iter().any(|id| Int::from(Atom::Parameter(*id)) == *int)
                };
                if self.kernels.iter().any(is_used) {
                    printer.line(format!("const long {} = {name}.{field}[{at}];", printer.int(int)));
                }
            }
        }
        let has = |memory| {
            self.placements.iter().any(|placement| placement.get(&id).is_some_and(|one| one.0 == memory))
        };
        if has(Memory::Texture) || has(Memory::Surface) {
            printer.line(format!("{name}.place({}, {});", has(Memory::Texture), has(Memory::Surface)));
        }
    }
}
