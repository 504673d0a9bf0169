//! The arguments of a kernel, and the host's code that launches it.

use scopc_codegen::{Atom, Int, Node, Value};
use scopc_frontend::VarId;

use super::Kernel;
use super::reduction::{FINISHERS, Reduction};
use crate::place::{Memory, Placement};
use crate::transfer::list;
use crate::view::View;

/// The name of one version of a kernel, and where it has each array.
pub type Variant<'a> = (String, Box<dyn Fn(VarId) -> Memory + 'a>);

#[derive(Clone, Copy)]
pub enum Passed {
    Value,
    Pointer {
        writes: bool,
        is_restricted: bool,
    },
    /// With its number of dimensions.
    Texture(usize),
    Surface {
        rank: usize,
        writes: bool,
    },
}

pub struct Parameter {
    pub name: String,
    pub ty: String,
    pub passed: Passed,
}

impl Parameter {
    pub fn new(name: &str, ty: &str, passed: Passed) -> Parameter {
        Parameter { name: name.into(), ty: ty.into(), passed }
    }

    /// What the host passes if it has the same name for it.
    fn argument(&self) -> Value {
        let (name, rank) = match self.passed {
            Passed::Value => ("SCOPC_VALUE", None),
            Passed::Pointer { writes: true, .. } => ("SCOPC_WRITE", None),
            Passed::Pointer { .. } => ("SCOPC_READ", None),
            Passed::Texture(rank) => ("SCOPC_TEXTURE", Some(rank)),
            Passed::Surface { rank, .. } => ("SCOPC_SURFACE", Some(rank)),
        };
        let words =
            [self.ty.clone()].into_iter().chain(rank.map(|rank| rank.to_string())).chain([self.name.clone()]);
        Value::Call(name.into(), words.map(Value::Symbol).collect())
    }
}

const WRITTEN: Passed = Passed::Pointer { writes: true, is_restricted: false };

fn long(value: Value) -> Value {
    Value::Call("SCOPC_VALUE".into(), vec![Value::Symbol("long".into()), value])
}

/// `sides` are along x, y and z, as far as they are not 1.
fn launch(name: &str, sides: [Vec<Value>; 2], arguments: impl IntoIterator<Item = Value>) -> Node {
    let sides = sides.map(|own| list(own.into_iter().chain(std::iter::repeat(Value::int(1))).take(3)));
    let all = [Value::Symbol(name.into())].into_iter().chain(sides).chain(arguments);
    Node::Do(Value::Call("SCOPC_LAUNCH".into(), all.collect()))
}

impl Kernel {
    /// The kernel as it is placed, and then the one for arrays beyond the limits of textures and surfaces.
    pub(super) fn variants<'a>(&self, placement: &'a Placement) -> Vec<Variant<'a>> {
        let mut all: Vec<Variant> = vec![(self.name.clone(), Box::new(|id| placement[&id].0))];
        if placement.values().any(|one| one.0 != Memory::Global) {
            all.push((format!("plain_{}", self.name), Box::new(|_| Memory::Global)));
        }
        all
    }

    /// All but the host's counters, which come last.
    pub(super) fn parameters(&self, view: &View, memory: &dyn Fn(VarId) -> Memory) -> Vec<Parameter> {
        let own = |id: VarId, passed| Parameter::new(view.name(id), &view.type_name(id), passed);
        let arrays = self.uses.iter().map(|(id, used)| {
            let rank = view.arrays[id].axes.len();
            // Threads copy each other's elements to and from a tile, and read the accumulator that one of them writes.
            // `restrict` would let a compiler move those accesses across a barrier.
            let is_exchanged = used.writes
                && (used.has_tile || used.is_handed || self.has_phases || !self.reductions.is_empty());
            let passed = match memory(*id) {
                Memory::Global => Passed::Pointer {
                    writes: used.writes,
                    is_restricted: self.is_restricted && !is_exchanged,
                },
                Memory::Texture => Passed::Texture(if rank > 3 { 1 } else { rank }),
                Memory::Surface => Passed::Surface { rank, writes: used.writes },
            };
            own(*id, passed)
        });
        let parts = self.finished().map(|(reduction, parts)| Parameter::new(parts, &reduction.ty, WRITTEN));
        let values = self.values.iter().map(|id| own(*id, Passed::Value));
        arrays.chain(values).chain(parts).chain(view.strayed.map(|flag| own(flag, WRITTEN))).collect()
    }

    /// The reductions that need a second kernel, each with the name of its blocks' results.
    pub(super) fn finished(&self) -> impl Iterator<Item = (&Reduction, &str)> {
        self.reductions.iter().filter_map(|reduction| Some((reduction, reduction.parts.as_deref()?)))
    }

    /// The name and the arrays of the second kernel for `reduction`. It also takes the accumulator's offset, and a count.
    pub(super) fn finisher(
        &self,
        view: &View,
        (reduction, parts): (&Reduction, &str),
    ) -> (String, [Parameter; 2]) {
        let total = Parameter::new(view.name(reduction.accumulator.variable), &reduction.ty, WRITTEN);
        let read = Passed::Pointer { writes: false, is_restricted: false };
        (format!("{}_{parts}", self.name), [Parameter::new(parts, &reduction.ty, read), total])
    }

    /// The name, the bytes of an element and the length of each array that only this kernel needs.
    pub fn own_arrays(&self, view: &View) -> Vec<(&str, u64, i64)> {
        let most = || self.shape.grid.iter().map(|one| one.1).product();
        self.finished()
            .map(|(one, parts)| (parts, view.element(one.accumulator.variable).size(), most()))
            .collect()
    }

    /// One launch, at these values of the host's counters.
    pub fn launch(&self, view: &View, placement: &Placement, counters: &[Int]) -> Vec<Node> {
        let blocks = self.shape.grid.iter().rev().map(|(at, most)| {
            let numbers = [self.shape.tile[*at], *most].map(|number| Int::from(i128::from(number)));
            Value::Call(
                "scopc_blocks".into(),
                self.spans[*at].iter().cloned().chain(numbers).map(Value::Int).collect(),
            )
        });
        let blocks = Vec::from_iter(blocks);
        let threads = Vec::from_iter(self.shape.block.iter().rev().map(|side| Value::int(i128::from(*side))));
        let mut each = self.variants(placement).into_iter().map(|(name, memory)| {
            let arguments = self.parameters(view, &memory).into_iter().map(|parameter| parameter.argument());
            let own = self.at.host.iter().map(|counter| long(Value::Int(counter.int())));
            vec![launch(&name, [blocks.clone(), threads.clone()], arguments.chain(own))]
        });
        let mut nodes = each.next().unwrap_or_default();
        if let Some(otherwise) = each.next() {
            let placed = placement.iter().filter(|one| one.1.0 != Memory::Global);
            let tests = Vec::from_iter(placed.map(|(id, _)| format!("{}->is_placed", view.name(*id))));
            nodes = vec![Node::If { condition: Value::Symbol(tests.join(" && ")), then: nodes, otherwise }];
        }
        for one in self.finished() {
            let (name, arrays) = self.finisher(view, one);
            let count =
                blocks.iter().cloned().reduce(|a, b| Value::binary(scopc_frontend::BinaryOp::Mul, a, b));
            let numbers = [view.offset(&one.0.accumulator), count.unwrap_or(Value::int(1))].map(long);
            let sides = [Vec::new(), vec![Value::int(i128::from(FINISHERS))]];
            nodes.push(launch(&name, sides, arrays.iter().map(Parameter::argument).chain(numbers)));
        }
        let given = |atom: &Atom| {
            self.at.host.iter().position(|own| *atom == Atom::Counter(*own)).map(|at| counters[at].clone())
        };
        Node::substituted(&Node::guarded(self.test.clone(), nodes, Vec::new()), &given)
    }
}
