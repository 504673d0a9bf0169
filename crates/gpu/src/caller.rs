//! The new code in the user's file: the host's own steps, and a call for each offload.

use std::collections::BTreeSet;

use scopc_codegen::host::{Memory, NewCode};
use scopc_codegen::records::layout_tests;
use scopc_codegen::{Ids, Int, Node, Printer, Scope, Value, fence, lower, verify};
use scopc_frontend::{Layout, Origin, Storage, VarId};
use scopc_sched::{Checked, Tree};
use scopc_scop::{Reach, Result, Scop};

/// What an offload takes for one variable.
#[derive(Clone, Copy)]
pub enum Argument {
    Value(VarId),
    /// The address of an array, and this many strides in bytes, for the subscripts before the last.
    Address(VarId, usize),
    /// The address of a scalar.
    Cell(VarId),
}

impl Argument {
    pub fn variable(self) -> VarId {
        let (Argument::Value(id) | Argument::Address(id, _) | Argument::Cell(id)) = self;
        id
    }
}

enum Step {
    /// With whether it may touch an array that the program keeps on the device.
    Host(Vec<Node>, bool),
    Call(String, Vec<Argument>),
}

pub struct Caller<'a> {
    scop: &'a Scop,
    steps: Vec<Step>,
    used: BTreeSet<VarId>,
    memory: Memory,
    /// The function that says whether there is a device, if the region has kernels.
    readiness: Option<String>,
}

impl<'a> Caller<'a> {
    pub(crate) fn new(scop: &'a Scop) -> Caller<'a> {
        Caller { scop, steps: Vec::new(), used: BTreeSet::new(), memory: Memory::default(), readiness: None }
    }

    pub(crate) fn ask_first(&mut self, readiness: String) {
        self.readiness = Some(readiness);
    }

    /// Gives room to the temporaries that its steps use.
    pub(crate) fn finished(self, checked: &Checked, ids: &Ids) -> Result<Caller<'a>> {
        Ok(Caller { memory: Memory::new(checked, ids, None, &|id| self.uses(id))?, ..self })
    }

    pub(crate) fn run(&mut self, checked: &Checked, tree: &Tree, ids: &Ids) -> Result<()> {
        let mut nodes = lower(checked, tree, ids, None)?;
        fence::run(&mut nodes);
        verify("lower", &nodes, &Scope::default())?;
        for node in &nodes {
            node.walk(&mut |value| match value {
                Value::Element(element) => self.used.extend([element.variable]),
                Value::Variable(id) => self.used.extend([*id]),
                _ => {}
            });
        }
        let is_reached = |id| {
            let variable = self.scop.region.variable(id);
            variable.is_from_outside() && (variable.rank > 0 || variable.origin != Origin::Declared)
        };
        let touches = tree.statements().into_iter().map(|id| self.scop.statement(id)).any(|statement| {
            statement.is_opaque
                || statement.body.accesses().iter().any(|(access, _)| is_reached(access.variable))
        });
        self.steps.push(Step::Host(nodes, touches));
        Ok(())
    }

    pub(crate) fn call(&mut self, name: String, arguments: Vec<Argument>) {
        self.used.extend(arguments.iter().map(|argument| argument.variable()));
        self.steps.push(Step::Call(name, arguments));
    }

    /// The bytes from one value of subscript `dim` to the next.
    fn stride(&self, printer: &Printer, id: VarId, dim: usize) -> String {
        let name = printer.variable(id);
        match &self.scop.region.variable(id).layout {
            Layout::Flat { pitches, .. } => {
                let factors =
                    pitches[dim..].iter().map(|pitch| format!(" * ({})", printer.int(&Int::from(pitch))));
                format!("(long)sizeof {name}[0]{}", factors.collect::<String>())
            }
            _ => format!("sizeof {name}{}", "[0]".repeat(dim + 1)),
        }
    }

    fn print_call(&self, printer: &mut Printer, name: &str, arguments: &[Argument], done: Option<&str>) {
        let mut types = Vec::new();
        let mut values = Vec::new();
        let mut copies = Vec::new();
        for argument in arguments {
            let variable = self.scop.region.variable(argument.variable());
            let own = printer.variable(argument.variable()).to_owned();
            let element = variable.element.scalar().map_or("void", |ty| ty.name());
            types.push(if let Argument::Value(_) = argument { element } else { "void *" });
            match *argument {
                Argument::Value(_) => values.push(own),
                // It may be `register`.
                Argument::Cell(_)
                    if matches!(variable.storage, Storage::Argument | Storage::Local)
                        && variable.element.scalar().is_some()
                        && !variable.exposed =>
                {
                    let copy = printer.fresh(&format!("{own}_copy"));
                    printer.line(format!("{element} {copy} = {own};"));
                    copies.push(format!("{own} = {copy};"));
                    values.push(format!("&{copy}"));
                }
                Argument::Cell(_) => values.push(format!("(void *)&{own}")),
                Argument::Address(id, strides) => {
                    values.push(format!("(void *){own}"));
                    types.extend((0..strides).map(|_| "long"));
                    values.extend((0..strides).map(|dim| self.stride(printer, id, dim)));
                }
            }
        }
        declare(
            printer,
            &format!("int {name}({})", if types.is_empty() { "void".into() } else { types.join(", ") }),
        );
        printer.line(format!(
            "{}{name}({});",
            done.map(|done| format!("{done} = ")).unwrap_or_default(),
            values.join(", ")
        ));
        copies.into_iter().for_each(|line| printer.line(line));
    }
}

/// C++ has the declarations in a header.
fn declare(printer: &mut Printer, function: &str) {
    if !printer.is_cpp {
        printer.line(format!("extern {function};"));
    }
}

/// The function that brings kept arrays up to date on the host.
pub const TO_HOST: &str = "void scopc_to_host(int)";

/// What the host is about to do with them. The runtime has the same numbers.
#[derive(Clone, Copy)]
enum Use {
    ReadsIntegers,
    ReadsAny,
    WritesAny,
}

fn to_host(printer: &mut Printer, what: Use) {
    printer.open("");
    declare(printer, TO_HOST);
    printer.line(format!("scopc_to_host({});", what as u8));
    printer.close();
}

impl Caller<'_> {
    /// The tests that the structs which cross to the device have the layout that kernels give them.
    fn layout_tests(&self, printer: &Printer) -> Vec<String> {
        let calls =
            self.steps.iter().filter_map(|step| if let Step::Call(_, all) = step { Some(all) } else { None });
        let crossing = BTreeSet::from_iter(calls.flatten().map(|argument| argument.variable()));
        crossing.into_iter().flat_map(|id| layout_tests(printer, &self.scop.region, id)).collect()
    }
}

impl NewCode for Caller<'_> {
    fn uses(&self, id: VarId) -> bool {
        self.used.contains(&id)
    }

    fn memory(&self) -> &Memory {
        &self.memory
    }

    fn may_decline(&self) -> bool {
        self.readiness.is_some()
    }

    fn before_guard(&self, printer: &mut Printer) {
        let region = &self.scop.region;
        let loaded = || {
            region
                .variables
                .iter()
                .filter(|variable| variable.origin != Origin::Declared && variable.rank == 0)
        };
        if loaded().any(|variable| variable.element.scalar().is_some_and(|ty| !ty.is_integer())) {
            to_host(printer, Use::ReadsAny);
        } else if loaded().next().is_some() || !region.reaches.is_empty() {
            to_host(printer, Use::ReadsIntegers);
        }
    }

    fn before_original(&self, printer: &mut Printer) {
        to_host(printer, Use::WritesAny);
    }

    fn print(&self, printer: &mut Printer, done: Option<&str>) {
        if let (Some(readiness), Some(done)) = (&self.readiness, done) {
            declare(printer, &format!("int {readiness}(void)"));
            let tests = [self.layout_tests(printer), vec![format!("{readiness}()")]].concat();
            printer.open(&format!("if (({done} = {}))", tests.join(" && ")));
        }
        for step in &self.steps {
            match step {
                Step::Host(nodes, touches) => {
                    if *touches {
                        to_host(printer, Use::WritesAny);
                    }
                    printer.nodes(nodes)
                }
                // Only a region that is one call can still decline.
                Step::Call(name, arguments) => self.print_call(
                    printer,
                    name,
                    arguments,
                    done.filter(|_| self.scop.reach == Reach::Declared),
                ),
            }
        }
        if self.readiness.is_some() && done.is_some() {
            printer.close();
        }
    }
}
