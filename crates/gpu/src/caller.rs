//! The new code in the user's file: the host's own steps, and a call for each offload.

use std::collections::BTreeSet;

use scopc_codegen::host::{Memory, NewCode};
use scopc_codegen::{Ids, Int, Node, Printer, Scope, Value, fence, lower, verify};
use scopc_frontend::{Layout, Scalar, Storage, VarId};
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
    Host(Vec<Node>),
    Call(String, Vec<Argument>),
}

pub struct Caller<'a> {
    scop: &'a Scop,
    steps: Vec<Step>,
    used: BTreeSet<VarId>,
    memory: Memory,
}

impl<'a> Caller<'a> {
    pub(crate) fn new(scop: &'a Scop) -> Caller<'a> {
        Caller { scop, steps: Vec::new(), used: BTreeSet::new(), memory: Memory::default() }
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
        self.steps.push(Step::Host(nodes));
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
            let element = variable.element.scalar().map_or("void", Scalar::name);
            types.push(if let Argument::Value(_) = argument { element } else { "void *" });
            match *argument {
                Argument::Value(_) => values.push(own),
                // It may be `register`.
                Argument::Cell(_)
                    if matches!(variable.storage, Storage::Argument | Storage::Local)
                        && !variable.exposed =>
                {
                    let copy = printer.fresh(&format!("{own}_copy"));
                    printer.line(format!("{element} {copy} = {own};"));
                    copies.push(format!("{own} = {copy};"));
                    values.push(format!("&{copy}"));
                }
                Argument::Cell(_) => values.push(format!("&{own}")),
                Argument::Address(id, strides) => {
                    values.push(format!("(void *){own}"));
                    types.extend((0..strides).map(|_| "long"));
                    values.extend((0..strides).map(|dim| self.stride(printer, id, dim)));
                }
            }
        }
        if !printer.is_cpp {
            printer.line(format!(
                "extern int {name}({});",
                if types.is_empty() { "void".into() } else { types.join(", ") }
            ));
        }
        printer.line(format!(
            "{}{name}({});",
            done.map(|done| format!("{done} = ")).unwrap_or_default(),
            values.join(", ")
        ));
        copies.into_iter().for_each(|line| printer.line(line));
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
        self.scop.reach == Reach::Declared
    }

    fn print(&self, printer: &mut Printer, done: Option<&str>) {
        for step in &self.steps {
            match step {
                Step::Host(nodes) => printer.nodes(nodes),
                Step::Call(name, arguments) => self.print_call(printer, name, arguments, done),
            }
        }
    }
}
