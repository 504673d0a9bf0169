//! Prints a design tree as C++, with the pragmas of Vitis or of Merlin.

use scopc_codegen::{Int, Printer};
use scopc_frontend::Scalar;

use crate::Dialect;
use crate::build::Built;
use crate::design::{Argument, Buffer, Function, Item, Kind, Loop, Parameter, Pipeline, Role, waits};
use crate::device::{Cells, Datum};
use crate::report::Report;

fn extents(lengths: &[i64]) -> String {
    lengths.iter().map(|length| format!("[{length}]")).collect()
}

impl Built {
    fn type_name(&self, element: Datum) -> String {
        match element {
            Datum::Number(Scalar::Bool) => "bool".into(),
            Datum::Number(ty) => ty.name().into(),
            Datum::Record(id, _) => self.region.variable(id).element.to_string(),
        }
    }

    fn vector(&self, element: Datum, width: i64) -> String {
        match element {
            Datum::Number(_) => format!("hls::vector<{}, {width}>", self.type_name(element)),
            Datum::Record(..) => format!("scopc::One<{}>", self.type_name(element)),
        }
    }

    fn declaration(&self, parameter: &Parameter, name: &str, role: Role) -> String {
        let constant = if parameter.is_written { "" } else { "const " };
        let element = self.type_name(parameter.element);
        match &parameter.kind {
            Kind::Value => format!("{element} {name}"),
            Kind::Memory { width, .. } => {
                format!("{constant}{} *{name}", self.vector(parameter.element, *width))
            }
            Kind::Stream { width } => {
                format!("hls::stream<{}> &{name}", self.vector(parameter.element, *width))
            }
            Kind::Array { lengths } if role == Role::Top => {
                format!("{constant}{element} {name}{}", extents(lengths))
            }
            Kind::Array { lengths } => format!("{constant}{element} (&{name}){}", extents(lengths)),
        }
    }
}

/// The declaration of the top function, and all functions. The simulator holds its count against `report`.
pub fn print(built: &Built, dialect: Dialect, report: &Report) -> (String, Vec<String>) {
    let mut writer = Writer {
        printer: Printer::new(&built.region, &built.taken),
        built,
        dialect,
        report,
        calls: Vec::new(),
    };
    let mut top = String::new();
    for function in &built.functions {
        top = writer.function(function);
    }
    (top, writer.printer.finish())
}

struct Writer<'a> {
    printer: Printer<'a>,
    built: &'a Built,
    dialect: Dialect,
    report: &'a Report,
    /// What the remaining calls of a dataflow region wait for, last first.
    calls: Vec<Vec<usize>>,
}

impl Writer<'_> {
    fn vitis(&mut self, text: impl AsRef<str>) {
        if self.dialect == Dialect::Vitis {
            self.printer.line(format!("#pragma HLS {}", text.as_ref()));
        }
    }

    /// A macro that means something only to the simulator.
    fn counted(&mut self, call: impl AsRef<str>) {
        if self.dialect == Dialect::Vitis {
            self.printer.line(format!("SCOPC_{};", call.as_ref()));
        }
    }

    fn merlin(&mut self, text: impl AsRef<str>) {
        if self.dialect == Dialect::Merlin {
            self.printer.line(format!("#pragma ACCEL {}", text.as_ref()));
        }
    }

    /// Returns its header.
    fn function(&mut self, function: &Function) -> String {
        self.printer.line("");
        if !function.comment.is_empty() {
            self.printer.line(format!("/* {} */", function.comment));
        }
        if function.role == Role::Top {
            self.merlin("kernel");
        }
        let header = self.printer.open_with(|printer| {
            let each = function.parameters.iter().map(|one| {
                let name =
                    one.counter.map_or(one.name.clone(), |counter| printer.counter(counter, &one.name));
                self.built.declaration(one, &name, function.role)
            });
            let linkage = if function.role == Role::Top { "extern \"C\"" } else { "static" };
            let header = format!("{linkage} void {}({})", function.name, Vec::from_iter(each).join(", "));
            (header.clone(), header)
        });
        match function.role {
            Role::Plain => {
                self.vitis("inline off");
                // The turns of a task call one function with their buffers in another order.
                let mut called = Vec::new();
                let mut note = |item: &Item| {
                    called.extend(if let Item::Call { function, .. } = item {
                        Some(function.clone())
                    } else {
                        None
                    })
                };
                function.body.iter().for_each(|item| item.walk(&mut note));
                for same in called.chunk_by(PartialEq::eq).filter(|same| same.len() > 1) {
                    self.vitis(format!("allocation function instances={} limit=1", same[0]));
                }
            }
            Role::Dataflow => {
                self.vitis("dataflow");
                self.calls = waits(&self.built.functions, function).into_iter().rev().collect();
            }
            Role::Top => {
                for (at, Parameter { name, kind, .. }) in function.parameters.iter().enumerate() {
                    if let Kind::Memory { vectors, .. } = kind {
                        self.vitis(format!(
                            "interface m_axi port={name} offset=slave bundle=gmem{at} depth={vectors}"
                        ));
                    }
                    self.vitis(format!("interface s_axilite port={name} bundle=control"));
                }
                self.vitis("interface s_axilite port=return bundle=control");
            }
        }
        self.items(&function.body);
        if function.role == Role::Dataflow {
            self.printer.line("SCOPC_JOIN();");
        }
        if function.role == Role::Top {
            self.counted(format!("DONE(\"{}\", {})", function.name, self.report.estimated_cycles));
        }
        self.printer.close();
        header
    }

    fn items(&mut self, items: &[Item]) {
        items.iter().for_each(|item| self.item(item));
    }

    fn block(&mut self, items: &[Item]) {
        match items {
            [Item::Scope(inner)] => self.items(inner),
            _ => self.items(items),
        }
        self.printer.close();
    }

    fn item(&mut self, item: &Item) {
        match item {
            Item::Buffer(buffer) => self.buffer(buffer),
            Item::Fifo { name, element, width, depth } => {
                self.printer.line(format!(
                    "hls::stream<{}, {depth}> {name}(\"{name}\");",
                    self.built.vector(*element, *width)
                ));
                self.vitis(format!("stream variable={name} depth={depth}"));
            }
            Item::Vector { name, element, width, from } => {
                let value = from.as_ref().map(|stream| format!(" = {stream}.read()")).unwrap_or_default();
                self.printer.line(format!("{} {name}{value};", self.built.vector(*element, *width)));
            }
            Item::Call { function, arguments } => {
                let each = arguments.iter().map(|argument| match argument {
                    Argument::Name(name) => name.clone(),
                    Argument::Int(int) => self.printer.int(int),
                });
                let call = format!("{function}({})", Vec::from_iter(each).join(", "));
                self.printer.line(match self.calls.pop() {
                    None => format!("{call};"),
                    Some(waits) if waits.is_empty() => format!("SCOPC_TASK({call});"),
                    Some(waits) => format!(
                        "SCOPC_TASK_AFTER({call}, {});",
                        Vec::from_iter(waits.iter().map(usize::to_string)).join(", ")
                    ),
                });
            }
            Item::Loop(inner, body) | Item::Tiles(inner, body) => {
                self.merlin(if matches!(item, Item::Tiles(..)) { "pipeline" } else { "pipeline off" });
                self.open(inner);
                self.vitis("pipeline off");
                self.vitis("loop_flatten off");
                self.block(body);
            }
            Item::Unrolled(inner, body) => {
                self.merlin(format!("parallel factor={}", inner.trips));
                self.open(inner);
                self.vitis("unroll");
                self.block(body);
            }
            Item::Pipeline(pipeline) => self.pipeline(pipeline),
            Item::If(..) => {
                let mut next = std::slice::from_ref(item);
                let mut is_first = true;
                while let [Item::If(condition, then, otherwise)] = next {
                    let header = format!("if ({})", self.printer.condition(condition));
                    if is_first {
                        self.printer.open(&header)
                    } else {
                        self.printer.reopen(&format!("else {header}"))
                    }
                    self.items(then);
                    (next, is_first) = (otherwise, false);
                }
                if !next.is_empty() {
                    self.printer.reopen("else");
                }
                self.block(next);
            }
            Item::Scope(body) if body.iter().all(|item| !matches!(item, Item::Buffer(_) | Item::Code(_))) => {
                self.items(body)
            }
            Item::Scope(body) => {
                self.printer.open("");
                self.block(body);
            }
            Item::Code(nodes) => self.printer.nodes(nodes),
            Item::Cycles(count) => self.counted(format!("CYCLES({count})")),
            Item::Together(lists) => {
                for (at, list) in lists.iter().enumerate() {
                    self.counted(if at == 0 { "FORK()" } else { "BESIDE()" });
                    self.item(list);
                }
                self.counted("MEET()");
            }
        }
    }

    fn buffer(&mut self, Buffer { name, element, lengths, banks, cells, is_replicated }: &Buffer) {
        self.printer.line(format!("{} {name}{};", self.built.type_name(*element), extents(lengths)));
        for (dim, (banks, length)) in (1..).zip(banks.iter().zip(lengths)) {
            match banks {
                _ if banks == length => {
                    self.vitis(format!("array_partition variable={name} type=complete dim={dim}"))
                }
                1 => {}
                _ => self
                    .vitis(format!("array_partition variable={name} type=cyclic factor={banks} dim={dim}")),
            }
        }
        if *cells != Cells::Registers {
            let ports = if *is_replicated { "1wnr" } else { "2p" };
            self.vitis(format!("bind_storage variable={name} type=ram_{ports} impl={}", cells.name()));
        }
    }

    /// Names the counter of `inner`, and returns that name with its type.
    fn declare(printer: &mut Printer, inner: &Loop) -> (String, &'static str) {
        let last = inner.last.as_constant().filter(|last| inner.first == 0.into() && *last < 1 << 24);
        printer.set_narrow(inner.counter, last);
        (printer.counter(inner.counter, &inner.stem), if last.is_some() { "int" } else { "long" })
    }

    fn open(&mut self, inner: &Loop) {
        let first = self.printer.int(&inner.first);
        let end = self.printer.int(&(inner.last.clone() + 1));
        self.printer.open_with(|printer| {
            let (name, ty) = Writer::declare(printer, inner);
            let step = if inner.step == 1 { "++".into() } else { format!(" += {}", inner.step) };
            (format!("for ({ty} {name} = {first}; {name} < {end}; {name}{step})"), ())
        });
        if !inner.is_constant() {
            self.vitis(format!("loop_tripcount min={0} max={0}", inner.mean));
        }
    }

    fn pipeline(&mut self, Pipeline { loops, interval, fill, distances, body }: &Pipeline) {
        let name = |id: &scopc_frontend::VarId| &self.built.region.variable(*id).name;
        if self.dialect == Dialect::Merlin {
            for (at, inner) in loops.iter().enumerate() {
                self.merlin(if at + 1 == loops.len() { "pipeline flatten" } else { "pipeline off" });
                for (id, _) in distances.iter().filter(|one| one.1.is_none() && at + 1 == loops.len()) {
                    self.merlin(format!("false_dependence variable={}", name(id)));
                }
                self.open(inner);
            }
            self.items(body);
            return loops.iter().for_each(|_| self.printer.close());
        }
        // The loops are flattened here, so that the distances below hold for just the loop that Vitis sees.
        let mut counters = Vec::new();
        if *fill != 0 {
            self.counted(format!("CYCLES({fill})"));
        }
        if let [only] = &loops[..] {
            self.open(only);
        } else {
            self.printer.open("");
            for inner in loops {
                let first = self.printer.int(&inner.first);
                let (name, ty) = Writer::declare(&mut self.printer, inner);
                self.printer.line(format!("{ty} {name} = {first};"));
                counters.push(name);
            }
            let each: i64 = loops[1..].iter().map(|inner| inner.trips).product();
            let count: Int = (loops[0].last.clone() - loops[0].first.clone() + 1) * each.into();
            self.open(&Loop {
                last: count - 1,
                ..Loop::counting(self.built.iteration, "iteration", each.saturating_mul(loops[0].mean))
            });
        }
        self.vitis(format!("pipeline II={interval}"));
        self.vitis("loop_flatten off");
        for (id, distance) in distances {
            let claim = distance.map_or("false".into(), |distance| format!("distance={distance} true"));
            self.vitis(format!("dependence variable={} inter RAW {claim}", name(id)));
        }
        self.items(body);
        self.counted(format!("CYCLES({interval})"));
        for (name, inner) in counters.iter().zip(loops).skip(1).rev() {
            self.printer.open(&format!("if (++{name} == {})", inner.trips));
            self.printer.line(format!("{name} = 0;"));
        }
        if let Some(outermost) = counters.first() {
            self.printer.line(format!("{outermost}++;"));
        }
        (0..=counters.len()).for_each(|_| self.printer.close());
    }
}
