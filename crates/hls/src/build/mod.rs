//! Builds the design tree for what the search has chosen.

mod lines;
mod nest;
mod stage;
mod task;
mod transfer;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use scopc_codegen::records::{Records, Spelling};
use scopc_codegen::{Condition, CounterId, Int, Node, Span, Value, cpp, open_condition};
use scopc_frontend::{ExprKind, Layout, Region, Scalar, Storage, VarId};
use scopc_isl::Set;
use scopc_sched::{Instances, Row};
use scopc_scop::Result;

use crate::Context;
use crate::design::{Argument, Function, Item, Kind, Loop, Parameter, Role};
use crate::device::Datum;
use crate::plan::{Around, End, Outline, Part};
use crate::search::Design;

fn int(value: i64) -> Int {
    i128::from(value).into()
}

fn indexed(name: &str, subscripts: impl IntoIterator<Item = Int>) -> Value {
    subscripts.into_iter().fold(Value::Symbol(name.into()), Value::index)
}

fn assign(to: Value, from: Value) -> Item {
    Item::Code(vec![Node::assign(to, from)])
}

/// `body` for each of `count` lanes, whose number it gets.
fn lanes(counter: CounterId, stem: &str, count: i64, body: impl FnOnce(Int) -> Vec<Item>) -> Vec<Item> {
    match count {
        0 => Vec::new(),
        1 => body(0.into()),
        _ => vec![Item::Unrolled(Loop::counting(counter, stem, count), body(counter.int()))],
    }
}

/// An array's memory off the chip.
pub struct Memory {
    /// One for each port. They take the parts of each transfer in turn.
    pub names: Vec<String>,
    /// The first subscript along each dimension, and the number of them.
    pub sides: Vec<(i64, i64)>,
    pub is_written: bool,
}

impl Memory {
    pub fn volume(&self) -> i64 {
        self.sides.iter().fold(1, |all, side| all.saturating_mul(side.1))
    }
}

pub struct Built {
    /// With names that C++ accepts.
    pub region: Region,
    pub taken: HashSet<String>,
    /// Each before its callers, so that the last is the top function. That takes the memories, and then the values.
    pub functions: Vec<Function>,
    pub memories: BTreeMap<VarId, Memory>,
    pub values: Vec<VarId>,
    /// The definitions of its structs.
    pub records: Vec<String>,
    /// The function of each stage, and the loops of each task, by the numbers of the stage and the task.
    pub stages: BTreeMap<String, usize>,
    pub work: BTreeMap<(usize, usize), Vec<Item>>,
    /// The counter of a pipeline that runs through several loops.
    pub iteration: CounterId,
}

struct Builder<'a> {
    context: &'a Context<'a>,
    outline: &'a Outline,
    design: &'a Design,
    top: &'a str,
    region: Region,
    /// The names so far, and those given out for each stem.
    taken: RefCell<(HashSet<String>, BTreeMap<String, String>)>,
    functions: RefCell<Vec<Function>>,
    stages: RefCell<BTreeMap<String, usize>>,
    work: RefCell<BTreeMap<(usize, usize), Vec<Item>>>,
    memories: BTreeMap<VarId, Memory>,
    values: Vec<VarId>,
    /// What is known of the sizes, as one convex set.
    known: Set,
}

struct Cpp;

impl Spelling for Cpp {}

fn unique(taken: &mut HashSet<String>, stem: &str) -> String {
    let mut candidates =
        std::iter::once(stem.to_owned()).chain((1..).map(|number| format!("{stem}_{number}")));
    let name = candidates.find(|name| !taken.contains(name)).expect("the candidates do not end");
    taken.insert(name.clone());
    name
}

pub fn build(context: &Context, outline: &Outline, design: &Design, top: &str) -> Result<Built> {
    let scop = context.scop;
    let mut region = context.scop.region.clone();
    let mut taken: HashSet<_> = cpp::RESERVED.split_whitespace().chain([top]).map(str::to_owned).collect();
    let mut used = BTreeSet::from_iter(context.arrays.all.keys().copied());
    let mut values =
        BTreeSet::from_iter(region.variable_ids().filter(|id| region.variable(*id).is_parameter));
    for statement in &scop.statements {
        statement.body.walk(&mut |expr| match &expr.kind {
            ExprKind::Call(name, _) => taken.extend([name.trim_start_matches("__builtin_").to_owned()]),
            ExprKind::Access(access) if !context.arrays.all.contains_key(&access.variable) => {
                values.extend([access.variable])
            }
            ExprKind::Variable(id) => used.extend([*id]),
            _ => {}
        });
    }
    let mut records = Records::new(Cpp, scop.region.place.line);
    for id in scop
        .region
        .variable_ids()
        .filter(|id| used.contains(id) && scop.region.variable(*id).element.scalar().is_none())
    {
        let variable = &mut region.variables[id.0];
        variable.element = records.ty(&variable.element);
        if !variable.ty.is_pointer() {
            variable.ty = records.ty(&variable.ty);
        }
    }
    if context.arrays.flag.is_some() {
        region.variables.push(region.variables[0].temporary("the flag".into(), Scalar::Int, 0)?);
        region.variables.last_mut().into_iter().for_each(|flag| flag.name = "strayed".into());
    }
    region.place.indent.clear();
    for variable in &mut region.variables {
        let name = cpp::safe(&variable.stem());
        variable.name = if variable.storage == Storage::Statement { name } else { unique(&mut taken, &name) };
        variable.layout = Layout::Declared;
    }
    let taken = (taken, BTreeMap::new()).into();
    let known = scop.context.remove_divs()?.unshifted_hull()?;
    let functions = RefCell::default();
    let values = Vec::from_iter(values);
    let mut builder = Builder {
        context,
        outline,
        design,
        top,
        region,
        taken,
        functions,
        stages: RefCell::default(),
        work: RefCell::default(),
        memories: BTreeMap::new(),
        values,
        known,
    };
    builder.memories = context.arrays.all.keys().filter_map(|id| Some((*id, builder.memory(*id)?))).collect();

    let body = builder.parts(&design.plan.parts, &[])?;
    let memories = builder.memories.iter().flat_map(|(id, memory)| builder.ports(*id, memory.is_written));
    let parameters = memories.chain(builder.value_parameters(&[])).collect();
    let comment = format!("The region at line {}.", scop.region.place.line);
    builder.functions.borrow_mut().push(Function {
        name: top.into(),
        role: Role::Top,
        comment,
        parameters,
        body,
    });
    let Builder { region, taken, functions, stages, work, memories, values, .. } = builder;
    Ok(Built {
        region,
        taken: taken.into_inner().0,
        functions: functions.into_inner(),
        memories,
        values,
        records: records.definitions(),
        stages: stages.into_inner(),
        work: work.into_inner(),
        iteration: context.counters.iteration,
    })
}

impl Builder<'_> {
    fn name(&self, id: VarId) -> &str {
        &self.region.variable(id).name
    }

    /// A name for something of the array `id`. It is the same each time, and nothing else has it.
    fn derived(&self, id: VarId, suffix: &str) -> String {
        let stem = format!("{}_{suffix}", self.name(id).trim_end_matches('_'));
        let (taken, given) = &mut *self.taken.borrow_mut();
        given.entry(format!("{} {suffix}", id.0)).or_insert_with(|| unique(taken, &stem)).clone()
    }

    /// The memory of an array that crosses a port, which holds all its boxes.
    fn memory(&self, id: VarId) -> Option<Memory> {
        let stages = &self.design.plan.stages;
        let is_direct = !self.context.has_channels();
        let links = || stages.iter().flat_map(|stage| &stage.links).filter(|link| link.array == id);
        let hull = self.design.plan.memories.get(&self.context.arrays.home(id))?;
        (is_direct || links().any(|link| [link.from, link.to].contains(&End::Memory))).then(|| Memory {
            names: match self.context.arrays[id].ports {
                _ if is_direct => vec![self.name(id).into()],
                1 => vec![self.derived(id, "memory")],
                ports => (0..ports).map(|port| self.derived(id, &format!("memory{port}"))).collect(),
            },
            sides: hull.iter().map(|(first, last)| (*first, last - first + 1)).collect(),
            is_written: stages
                .iter()
                .flat_map(|stage| &stage.tasks)
                .flat_map(|task| &task.ports)
                .any(|port| port.array == id && port.writes),
        })
    }

    fn parameter(&self, id: VarId, name: &str, kind: Kind, is_written: bool) -> Parameter {
        Parameter {
            name: name.into(),
            element: self.context.arrays[id].element,
            kind,
            is_written,
            counter: None,
        }
    }

    fn ports(&self, id: VarId, is_written: bool) -> Vec<Parameter> {
        let memory = &self.memories[&id];
        let array = &self.context.arrays[id];
        let kind = match self.context.has_channels() {
            true => Kind::Memory { width: array.burst(), vectors: memory.volume() / array.width },
            false => Kind::Array { lengths: memory.sides.iter().map(|side| side.1).collect() },
        };
        memory.names.iter().map(|name| self.parameter(id, name, kind.clone(), is_written)).collect()
    }

    fn counter_parameter(counter: CounterId, stem: &str) -> Parameter {
        Parameter {
            name: cpp::safe(stem),
            element: Datum::Number(Scalar::Long),
            kind: Kind::Value,
            is_written: false,
            counter: Some(counter),
        }
    }

    /// The region's values, and the counters of the loops `around`.
    fn value_parameters(&self, around: &[Around]) -> Vec<Parameter> {
        let own = self.values.iter().map(|id| Parameter {
            name: self.name(*id).into(),
            element: Datum::Number(
                self.region.variable(*id).element.scalar().expect("a struct is an array of one"),
            ),
            kind: Kind::Value,
            is_written: false,
            counter: None,
        });
        own.chain(around.iter().map(|each| Builder::counter_parameter(each.counter, &each.stem))).collect()
    }

    /// Adds a function, and returns its call with arguments of the parameters' own names.
    fn define(
        &self,
        stem: &str,
        role: Role,
        comment: String,
        parameters: Vec<Parameter>,
        body: Vec<Item>,
    ) -> Call {
        let name = unique(&mut self.taken.borrow_mut().0, &format!("{}_{stem}", self.top));
        let arguments = parameters.iter().map(|parameter| {
            parameter
                .counter
                .map_or(Argument::Name(parameter.name.clone()), |counter| Argument::Int(counter.int()))
        });
        let call =
            Call { function: name.clone(), arguments: arguments.collect(), step: self.context.counters.step };
        self.functions.borrow_mut().push(Function { name, role, comment, parameters, body });
        call
    }

    /// The loop over the values that `row` takes in `instances`, `size` at a time. Its counter numbers those groups.
    fn exact(&self, instances: &Instances, row: &Row, size: i64, rough: Loop) -> Result<Loop> {
        let Span { first, last, .. } =
            Span::of(self.context.scop, &instances.values(self.context.scop, row)?, &self.known)?;
        let group = |end: Int| end.over(size.into());
        Ok(Loop { first: group(first), last: group(last), ..rough })
    }

    fn test(&self, holds: &Set) -> Result<Condition> {
        open_condition(&self.context.scop.region, holds, &self.known)
    }

    fn parts(&self, parts: &[Part], around: &[&Around]) -> Result<Vec<Item>> {
        let mut items = Vec::new();
        let stages = &self.design.plan.stages;
        for part in parts {
            match part {
                Part::Stage(at) if !stages[*at].moves => items.extend(self.stage(*at)?),
                Part::Stage(at) => {
                    items.extend(Item::guarded(self.test(&stages[*at].occupied)?, self.stage(*at)?))
                }
                Part::Loop(each, body) => {
                    let tasks = part.stages().into_iter().flat_map(|at| &stages[at].tasks);
                    let mut instances = Instances::all(
                        self.context.scop,
                        &Vec::from_iter(tasks.flat_map(|task| task.statements.clone())),
                    )?;
                    for outer in around {
                        instances =
                            instances.within(&outer.row, &outer.counter.parameter_name(), outer.size)?;
                    }
                    let nests = part
                        .stages()
                        .into_iter()
                        .flat_map(|at| &stages[at].tasks)
                        .flat_map(|task| &task.nests);
                    let trips = nests
                        .map(|at| each.trips(&self.outline.nests[*at], around.len()))
                        .fold(1.0, f64::max) as i64;
                    let Loop { first, last, .. } =
                        self.exact(&instances, &each.row, each.size, Loop::counting(each.counter, "", 1))?;
                    let first = first * each.size.into();
                    let last = last * each.size.into();
                    let own = Loop {
                        counter: each.counter,
                        stem: cpp::safe(&each.stem),
                        first,
                        last,
                        step: each.size,
                        trips,
                        mean: trips,
                    };
                    items.push(Item::Loop(own, self.parts(body, &[around, &[each]].concat())?));
                }
            }
        }
        Ok(items)
    }
}

#[derive(Clone)]
struct Call {
    function: String,
    arguments: Vec<Argument>,
    /// The counter of tiles.
    step: CounterId,
}

impl Call {
    /// This call with some of its names replaced, and `by` added to the counter of tiles.
    fn with(&self, names: &[(String, String)], by: i128) -> Item {
        let arguments = self.arguments.iter().map(|one| match one {
            Argument::Name(name) => {
                Argument::Name(names.iter().find(|one| one.0 == *name).map_or(name, |one| &one.1).clone())
            }
            Argument::Int(int) => Argument::Int(int.clone() + if *int == self.step.int() { by } else { 0 }),
        });
        Item::Call { function: self.function.clone(), arguments: arguments.collect() }
    }
}
