//! A run of launches with no work for the host between them, as a function of the host.

use std::collections::{BTreeMap, BTreeSet};

use scopc_codegen::{Atom, Ids, Int, Node, Printer, Scope, Value, lower_outline, verify};
use scopc_frontend::{Layout, Scalar, Storage, VarId};
use scopc_sched::{Checked, Row, Step, Tree};
use scopc_scop::{Result, Scop, StmtId};

use crate::caller::Argument;
use crate::kernel::{self, Kernel};
use crate::place::{self, Memory, Placement};
use crate::transfer::{Transfer, list};
use crate::view::View;
use crate::{Code, Options, Placed, product};

pub struct Offload<'a> {
    scop: &'a Scop,
    view: View,
    kernels: Vec<Kernel>,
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
        let mut view = View::new(checked, &statements, options.dialect, first_kernel)?;
        let mut kernels = Vec::new();
        for (number, (body, around)) in (first_kernel..).zip(&found) {
            kernels.push(kernel::build(scop, ids, &mut view, options, number, body, around)?);
        }
        let (placements, warnings) = place::choose(scop, &view, &Vec::from_iter(&kernels), options);
        let mut outline = lower_outline(scop, tree, ids, &|body, counters| {
            let at =
                found.iter().position(|one| std::ptr::eq(one.0, body)).expect("each launch has a kernel");
            kernels[at].launch(&view, &placements[at], &counters)
        })?;
        options.dialect.spell(&mut outline);
        verify("outline", &outline, &Scope::default())?;

        let used = BTreeSet::from_iter(kernels.iter().flat_map(|kernel| kernel.uses.keys().copied()));
        let transfers =
            used.into_iter().map(|id| Ok((id, Transfer::new(scop, ids, &view, &statements, later, id)?)));
        let transfers = transfers.collect::<Result<_>>()?;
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
            region.variable(*id).is_parameter || self.kernels.iter().any(|kernel| kernel.values.contains(id))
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

    pub fn print(&self, name: &str, code: &mut Code) -> Result<()> {
        let view = &self.view;
        let mut printer = Printer::new(&view.region, &view.taken);
        printer.barrier = view.dialect.barrier();
        view.records.definitions().into_iter().for_each(|line| printer.line(line));
        for (kernel, placement) in self.kernels.iter().zip(&self.placements) {
            kernel.print(&mut printer, view, placement);
            let arrays = placement.iter().filter(|(id, _)| !view.arrays[id].axes.is_empty());
            let arrays = arrays.map(|(id, (memory, reason))| Placed {
                name: self.scop.region.variable(*id).name.clone(),
                memory: *memory,
                reason: reason.clone(),
                has_shared_copy: kernel.uses[id].has_tile,
                has_register_copy: kernel.uses[id].has_register,
            });
            code.kernels.push(crate::Kernel {
                name: kernel.name.clone(),
                sizes: kernel.sizes.clone(),
                arrays: arrays.collect(),
            });
        }
        let (declaration, host) = self.function(name);
        code.declarations.push(declaration);
        code.add(printer.finish(), host);
        for statement in &self.scop.statements {
            statement.body.walk(&mut |expr| code.has_chars |= expr.ty.scalar() == Some(Scalar::Char));
        }
        code.warnings.extend(self.warnings.iter().cloned());
        Ok(())
    }

    /// The declaration and the lines of the function that the user's file calls.
    fn function(&self, name: &str) -> (String, Vec<String>) {
        let view = &self.view;
        let mut printer = Printer::new(&view.region, &view.taken);
        let mut parameters = Vec::new();
        let mut homes = BTreeMap::new();
        for argument in self.arguments() {
            let id = argument.variable();
            let stem = view.name(id).trim_end_matches('_');
            if let Argument::Value(_) = argument {
                parameters.push(self.scop.region.variable(id).element.unqualified().declare(view.name(id)));
                continue;
            }
            let address = printer.fresh(&format!("{stem}_host"));
            let count = if let Argument::Address(_, count) = argument { count } else { 0 };
            let strides = Vec::from_iter((0..count).map(|dim| printer.fresh(&format!("{stem}_stride{dim}"))));
            parameters.push(format!("void *{address}"));
            parameters.extend(strides.iter().map(|stride| format!("long {stride}")));
            homes.insert(id, (address, strides));
        }
        printer.line(format!(
            "/* The region at line {}. It returns 0 if the original has to run. */",
            self.scop.region.place.line
        ));
        let declaration = format!(
            "int {name}({})",
            if parameters.is_empty() { "void".into() } else { parameters.join(", ") }
        );
        printer.open(&format!("SCOPC_EXPORT {declaration}"));
        printer.line("scopc_run scopc_this = {NULL};");
        for (id, transfer) in &self.transfers {
            self.declare(&mut printer, *id, homes.get(id));
            printer.nodes(&transfer.up);
        }
        view.strayed.iter().for_each(|flag| {
            printer.line(format!("scopc_array *const {} = scopc_new_flag(&scopc_this);", view.name(*flag)))
        });
        for (name, size, length) in self.kernels.iter().flat_map(|kernel| kernel.own_arrays(view)) {
            printer.line(format!("scopc_array *const {name} = scopc_new(&scopc_this, {size}, 1, SCOPC_LIST(1), SCOPC_LIST({length}));"));
        }
        self.products.iter().for_each(|product| printer.nodes(&product.nodes));
        printer.line("SCOPC_START();");
        printer.nodes(&self.outline);
        printer.line("SCOPC_STOP();");
        view.strayed.iter().for_each(|flag| {
            printer
                .line(format!("if (scopc_was_set({})) return scopc_end(&scopc_this, 0);", view.name(*flag)))
        });
        self.transfers.values().for_each(|transfer| printer.nodes(&transfer.down));
        printer.line("return scopc_end(&scopc_this, 1);");
        printer.close();
        (declaration, printer.finish())
    }

    fn has(&self, id: VarId, memory: Memory) -> bool {
        self.placements.iter().any(|placement| placement.get(&id).is_some_and(|one| one.0 == memory))
    }

    fn size(&self, id: VarId) -> u64 {
        self.view.region.variable(id).element.natural_size().expect("kernels have only complete types")
    }

    /// `home` has the names of its address and its strides, if it crosses.
    fn declare(&self, printer: &mut Printer, id: VarId, home: Option<&(String, Vec<String>)>) {
        let axes = &self.view.arrays[&id].axes;
        let name = self.view.name(id);
        let [first, last] = [0, 1].map(|at| {
            let ends = axes.iter().map(|axis| axis.ends[at].clone());
            printer.value(&list(ends.chain(axes.is_empty().then(|| Value::int(0)))))
        });
        printer.line(format!(
            "scopc_array *const {name} = scopc_new(&scopc_this, {}, {}, {first}, {last});",
            self.size(id),
            axes.len().max(1)
        ));
        home.iter().for_each(|(address, strides)| printer.line(self.binding(id, address, strides)));
        for (at, axis) in axes.iter().enumerate() {
            for (int, field) in [(&axis.first, "first"), (&axis.length, "length")] {
                let is_used =
                    |kernel: &Kernel| kernel.values.iter().any(|id| Int::from(Atom::Parameter(*id)) == *int);
                if self.kernels.iter().any(is_used) {
                    printer.line(format!("const long {} = {name}->{field}[{at}];", printer.int(int)));
                }
            }
        }
        let [has_texture, has_surface] =
            [Memory::Texture, Memory::Surface].map(|memory| u8::from(self.has(id, memory)));
        if has_texture + has_surface > 0 {
            printer.line(format!("scopc_place({name}, {has_texture}, {has_surface});"));
        }
    }

    /// The call that tells array `id` where the program has it.
    fn binding(&self, id: VarId, address: &str, strides: &[String]) -> String {
        let (name, array, variable) =
            (self.view.name(id), &self.view.arrays[&id], self.scop.region.variable(id));
        let writes = self.kernels.iter().any(|kernel| kernel.uses.get(&id).is_some_and(|used| used.writes));
        let has_image = self.has(id, Memory::Texture) || self.has(id, Memory::Surface);
        // The original has to find its arrays as they were, if it runs after all.
        let may_stay = !(has_image || writes && self.view.strayed.is_some());
        let has_integers = variable.element.scalar().is_none_or(Scalar::is_integer);
        let flags =
            [(writes, "SCOPC_WRITES"), (has_integers, "SCOPC_HAS_INTEGERS"), (may_stay, "SCOPC_MAY_STAY")];
        let flags = Vec::from_iter(flags.into_iter().filter(|one| one.0).map(|one| one.1));
        let flags = if flags.is_empty() { "0".into() } else { flags.join(" | ") };
        // A tested subscript is held to the length that it has here.
        let is_open = |at: &usize| array.axes[*at].length.as_constant().is_none() && !array.is_tested;
        let open: u64 = (1..array.axes.len().min(64)).filter(is_open).map(|at| 1 << at).sum();
        match variable.layout {
            Layout::Table => format!("scopc_bind_rows({name}, {address}, {flags});"),
            _ if variable.storage == Storage::Added && variable.rank > 0 => {
                format!("scopc_bind_whole({name}, {address});")
            }
            _ => {
                let strides = [strides, &[self.size(id).to_string()]].concat().join(", ");
                format!("scopc_bind({name}, {address}, SCOPC_LIST({strides}), {flags}, {open});")
            }
        }
    }
}
