//! The design tree: functions, their channels and their loops, as either dialect prints them.

use scopc_codegen::{Condition, CounterId, Int, Node};
use scopc_frontend::VarId;

use crate::device::{Cells, Datum};

/// What a name stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Value,
    /// This many vectors of a width, off the chip.
    Memory {
        width: i64,
        vectors: i64,
    },
    Stream {
        width: i64,
    },
    Array {
        lengths: Vec<i64>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: String,
    pub element: Datum,
    pub kind: Kind,
    pub is_written: bool,
    /// The counter that a value is.
    pub counter: Option<CounterId>,
}

#[derive(Clone, Debug)]
pub struct Buffer {
    pub name: String,
    pub element: Datum,
    pub lengths: Vec<i64>,
    pub banks: Vec<i64>,
    pub cells: Cells,
    /// Whether each bank has replicas, for more reads than two ports serve.
    pub is_replicated: bool,
}

#[derive(Clone, Debug)]
pub enum Argument {
    Name(String),
    Int(Int),
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub counter: CounterId,
    pub stem: String,
    pub first: Int,
    pub last: Int,
    pub step: i64,
    /// The most iterations, or those expected if nothing bounds them, and the mean that the estimate has.
    pub trips: i64,
    pub mean: i64,
}

impl Loop {
    pub fn counting(counter: CounterId, stem: impl Into<String>, count: i64) -> Loop {
        Loop {
            counter,
            stem: stem.into(),
            first: 0.into(),
            last: i128::from(count - 1).into(),
            step: 1,
            trips: count,
            mean: count,
        }
    }

    pub fn is_constant(&self) -> bool {
        self.first.as_constant().is_some() && self.last.as_constant().is_some()
    }
}

/// One pipelined loop that runs through all iterations of `loops`. Only the first has bounds that vary.
#[derive(Clone, Debug)]
pub struct Pipeline {
    pub loops: Vec<Loop>,
    pub interval: i64,
    /// Its cycles beside an interval for each iteration.
    pub fill: i64,
    /// Arrays that it reads and writes, each with the fewest iterations from a write to its read, if there is one.
    pub distances: Vec<(VarId, Option<i64>)>,
    pub body: Vec<Item>,
}

#[derive(Clone, Debug)]
pub enum Item {
    Buffer(Buffer),
    Fifo {
        name: String,
        element: Datum,
        width: i64,
        depth: i64,
    },
    /// One transfer's worth of elements, which are taken from a stream if it names one.
    Vector {
        name: String,
        element: Datum,
        width: i64,
        from: Option<String>,
    },
    Call {
        function: String,
        arguments: Vec<Argument>,
    },
    Loop(Loop, Vec<Item>),
    /// A loop whose iterations Merlin may overlap.
    Tiles(Loop, Vec<Item>),
    Unrolled(Loop, Vec<Item>),
    Pipeline(Pipeline),
    If(Condition, Vec<Item>, Vec<Item>),
    Scope(Vec<Item>),
    /// Lists of calls that share no buffer, so that Vitis runs them at once. Each is a [`Item::Scope`].
    Together(Vec<Item>),
    /// Time that the simulator counts.
    Cycles(i64),
    Code(Vec<Node>),
}

impl Item {
    pub fn guarded(condition: Condition, body: Vec<Item>) -> Vec<Item> {
        match condition {
            Condition::Always(true) => body,
            Condition::Always(false) => Vec::new(),
            _ => vec![Item::If(condition, body, Vec::new())],
        }
    }

    pub fn together(lists: impl IntoIterator<Item = Vec<Item>>) -> Vec<Item> {
        let mut lists = Vec::from_iter(lists);
        if lists.len() < 2 {
            return lists.pop().unwrap_or_default();
        }
        vec![Item::Together(lists.into_iter().map(Item::Scope).collect())]
    }

    pub fn children(&self) -> Vec<&Item> {
        match self {
            Item::Loop(_, body)
            | Item::Tiles(_, body)
            | Item::Unrolled(_, body)
            | Item::Scope(body)
            | Item::Together(body)
            | Item::Pipeline(Pipeline { body, .. }) => body.iter().collect(),
            Item::If(_, then, otherwise) => then.iter().chain(otherwise).collect(),
            _ => Vec::new(),
        }
    }

    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Item)) {
        visit(self);
        self.children().into_iter().for_each(|child| child.walk(visit));
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Plain,
    Dataflow,
    Top,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub role: Role,
    /// What it is for, for people to read.
    pub comment: String,
    pub parameters: Vec<Parameter>,
    pub body: Vec<Item>,
}

/// For each call in a dataflow region, the earlier ones that fill its ping-pong buffers.
pub fn waits(functions: &[Function], region: &Function) -> Vec<Vec<usize>> {
    let uses = Vec::from_iter(region.body.iter().filter_map(|item| channels(functions, item)));
    let is_buffer = |one: &&(&str, &Parameter)| matches!(one.1.kind, Kind::Array { .. });
    let writer =
        |name: &str| uses.iter().position(|call| call.iter().any(|one| one.0 == name && one.1.is_written));
    uses.iter()
        .map(|call| {
            call.iter()
                .filter(is_buffer)
                .filter(|one| !one.1.is_written)
                .filter_map(|one| writer(one.0))
                .collect()
        })
        .collect()
}

/// The names that a call passes other than by value, each with its parameter.
pub fn channels<'a>(functions: &'a [Function], item: &'a Item) -> Option<Vec<(&'a str, &'a Parameter)>> {
    let Item::Call { function, arguments } = item else { return None };
    let parameters = &functions.iter().find(|one| one.name == *function)?.parameters;
    let each = arguments.iter().zip(parameters).filter_map(|pair| match pair {
        (Argument::Name(name), parameter) if parameter.kind != Kind::Value => Some((&name[..], parameter)),
        _ => None,
    });
    Some(each.collect())
}
