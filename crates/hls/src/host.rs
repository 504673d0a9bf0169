//! The new code in the user's file. It packs the arrays as the design's ports expect them, calls the design, and
//! unpacks the results.

use std::collections::BTreeSet;

use scopc_codegen::host::{Memory, NewCode};
use scopc_codegen::records::{first_element, layout_tests};
use scopc_codegen::{Atom, Element, Int, Node, Printer, TempId, Value, each_element};
use scopc_frontend::{Storage, VarId};
use scopc_isl::Set;
use scopc_scop::offload::{interval, product};
use scopc_scop::{Result, Scop};

use crate::Context;
use crate::build::Built;
use crate::device::Datum;

/// An argument of the top function that points to memory.
struct Packed {
    id: VarId,
    pointer: TempId,
    stem: String,
    /// It is absent for structs that only the design uses.
    element: Option<String>,
    bytes: i64,
    /// Whose memory it has.
    home: VarId,
    count: i64,
    /// Each has an equal part of it.
    ports: i64,
    up: Vec<Node>,
    down: Vec<Node>,
}

pub struct Caller<'a> {
    scop: &'a Scop,
    top: String,
    packed: Vec<Packed>,
    values: Vec<VarId>,
    flag: Option<VarId>,
    used: BTreeSet<VarId>,
    /// None: the design has its own temporaries.
    memory: Memory,
}

fn call(name: &str, arguments: Vec<Value>) -> Value {
    Value::Call(name.into(), arguments)
}

impl<'a> Caller<'a> {
    pub(crate) fn new(scop: &'a Scop, context: &Context, built: &Built, top: &str) -> Result<Caller<'a>> {
        let mut packed = Vec::new();
        let mut used = BTreeSet::from_iter(built.values.iter().copied());
        for (id, memory) in &built.memories {
            let array = &context.arrays[*id];
            let pointer = context.ids.temporary();
            let each = |elements: &Option<Set>, is_up: bool| {
                let Some(elements) = elements else { return Ok(Vec::new()) };
                let mut elements = elements.clone();
                if scop
                    .statements
                    .iter()
                    .flat_map(|statement| statement.body.accesses())
                    .any(|one| one.0.variable == *id && one.0.index.is_none())
                {
                    // A subscript from data passes its test anywhere in the box.
                    let constant = |value| scopc_isl::PwAff::constant(&scopc_isl::Space::unit()?, value);
                    let sides = array
                        .ranges
                        .iter()
                        .map(|(first, last)| interval(&constant(*first)?, &constant(*last)?));
                    elements = product(sides.collect::<scopc_isl::Result<Vec<_>>>()?, &elements)?;
                }
                each_element(&scop.region, context.ids, &elements, &scop.context, &|subscripts| {
                    let at = array.dims.iter().zip(&memory.sides).fold(
                        Int::default(),
                        |at, (dim, (first, length))| {
                            at * i128::from(*length) + subscripts[*dim].clone() - i128::from(*first)
                        },
                    );
                    let [burst, width, ports] = [array.burst(), array.width, array.ports].map(i128::from);
                    let port = Atom::Remainder(Atom::Quotient(at.clone(), burst).into(), ports);
                    let within = Int::from(Atom::Quotient(at.clone(), width)) * burst
                        + Atom::Remainder(at.clone(), burst);
                    let at = if ports == 1 {
                        at
                    } else {
                        Int::from(port) * i128::from(memory.volume() / array.ports) + within
                    };
                    let is_doubtful = array.is_doubtful && !subscripts.is_empty();
                    let home = Value::Element(Element {
                        variable: *id,
                        subscripts: subscripts.into_iter().map(Value::Int).collect(),
                    });
                    let there = Value::Temporary(pointer).index(at);
                    let (to, from) = if is_up { (there, home) } else { (home, there) };
                    let size = Value::Literal(array.element.size().to_string());
                    match is_doubtful {
                        true => call(
                            if is_up { "scopc_fetch_if_readable" } else { "scopc_store_if_changed" },
                            vec![Value::Address(to.into()), Value::Address(from.into()), size],
                        ),
                        false => Value::Assign(None, to.into(), from.into()),
                    }
                })
            };
            used.extend((array.up.is_some() || array.down.is_some()).then_some(*id));
            let stem = built.region.variable(*id).name.trim_end_matches('_').to_owned();
            packed.push(Packed {
                id: *id,
                pointer,
                stem,
                element: match array.element {
                    Datum::Number(ty) => Some(ty.name().into()),
                    Datum::Record(..) => {
                        used.contains(id).then(|| scop.region.variable(*id).element.unqualified().to_string())
                    }
                },
                bytes: array.element.size(),
                home: context.arrays.home(*id),
                count: memory.volume(),
                ports: array.ports,
                up: each(&array.up, true)?,
                down: each(&array.down, false)?,
            });
        }
        used.retain(|id| scop.region.variable(*id).storage != Storage::Added);
        Ok(Caller {
            scop,
            top: top.into(),
            packed,
            values: built.values.clone(),
            flag: context.arrays.flag,
            used,
            memory: Memory::default(),
        })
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
        self.flag.is_some()
            || self.used.iter().any(|id| self.scop.region.variable(*id).element.scalar().is_none())
    }

    fn before_original(&self, printer: &mut Printer) {
        printer.open("");
        printer.line("extern void scopc_decline(const char *);");
        printer.line(format!("scopc_decline(\"{}\");", self.top));
        printer.close();
    }

    fn print(&self, printer: &mut Printer, done: Option<&str>) {
        printer.line("extern void *scopc_allocate(long);");
        printer.line("extern void scopc_fetch_if_readable(void *, const void *, int), scopc_store_if_changed(void *, const void *, int);");
        let mut types = Vec::new();
        let mut arguments = Vec::new();
        let mut names = Vec::new();
        let layouts =
            Vec::from_iter(self.used.iter().flat_map(|id| layout_tests(printer, &self.scop.region, *id)));
        if let Some(done) = done.filter(|_| !layouts.is_empty()) {
            printer.open(&format!("if (({done} = {}))", layouts.join(" && ")));
        }
        for Packed { id, pointer, stem, element, bytes, home, count, ports, .. } in &self.packed {
            let name = match self.packed.iter().position(|other| other.id == *home).filter(|_| home != id) {
                Some(at) => String::clone(&names[at]),
                None => {
                    let name = printer.temporary(*pointer, &format!("{stem}_packed"));
                    let region = &self.scop.region;
                    let ty = match (element, self.used.iter().find(|used| *used == id)) {
                        // A struct may have no name. The comma drops its qualifiers.
                        (Some(_), Some(id))
                            if region
                                .variable(*id)
                                .element
                                .record()
                                .is_some_and(|record| record.name().is_none()) =>
                        {
                            format!("__typeof__(((void)0, {}))", first_element(printer, region, *id))
                        }
                        _ => element.as_deref().unwrap_or("char").into(),
                    };
                    printer.line(format!("{ty} *{name} = scopc_allocate({count}L * {bytes});"));
                    name
                }
            };
            types.extend((0..*ports).map(|_| "void *"));
            arguments.extend((0..*ports).map(|port| {
                if port == 0 { name.clone() } else { format!("{name} + {}", port * count / ports) }
            }));
            names.push(name);
        }
        self.packed.iter().for_each(|packed| printer.nodes(&packed.up));
        for id in &self.values {
            types.push(
                self.scop.region.variable(*id).element.scalar().expect("a struct is an array of one").name(),
            );
            arguments.push(printer.variable(*id).to_owned());
        }
        printer.line(format!(
            "extern void {}({});",
            self.top,
            if types.is_empty() { "void".into() } else { types.join(", ") }
        ));
        printer.line(format!("{}({});", self.top, arguments.join(", ")));
        let flag = self.packed.iter().position(|packed| Some(packed.id) == self.flag);
        if let Some(done) = done {
            printer.line(format!("{done} = {};", flag.map_or("1".into(), |at| format!("!{}[0]", names[at]))));
            printer.open(&format!("if ({done})"));
        }
        self.packed.iter().for_each(|packed| printer.nodes(&packed.down));
        done.iter().for_each(|_| printer.close());
        for (_, name) in self.packed.iter().zip(names).filter(|(packed, _)| packed.home == packed.id) {
            printer.line(format!("__builtin_free({name});"));
        }
        done.iter().filter(|_| !layouts.is_empty()).for_each(|_| printer.close());
    }
}
