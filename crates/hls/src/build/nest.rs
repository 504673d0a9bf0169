//! The loops of one nest: some that run in order, one pipeline, and an unrolled core.

use scopc_codegen::records::Spelling;
use scopc_codegen::{Atom, CounterId, Element, Instance, Int, Node, Value, cpp, lower_within, open_value};
use scopc_frontend::{Access, BinaryOp, Scalar, VarId};
use scopc_isl::{PwAff, Set, Space};
use scopc_sched::promote::locals;
use scopc_sched::{Instances, Leaf, Row, Tree};
use scopc_scop::{Error, Result};

use super::transfer::row_in;
use super::{Builder, Cpp, assign, indexed, int, lanes};
use crate::counters::Counters;
use crate::design::{Buffer, Item, Loop, Pipeline};
use crate::device::{Cells, Datum};
use crate::model::{ENTRY, NestChoice, NestEstimate};
use crate::nest::{Nest, Regrouping};
use crate::proof::{core_order, distances_hold};

/// Where in a task some code stands.
#[derive(Clone)]
pub struct Scope<'a> {
    pub stage: usize,
    pub task: usize,
    /// Those of one iteration of the loops around it, whose rows and sizes `outside` has.
    pub instances: Instances,
    pub known: Set,
    pub outside: Vec<(&'a Row, i64)>,
    /// What stands for the first value in the task's tile, and that value.
    pub start: Option<(CounterId, Int)>,
}

impl Scope<'_> {
    pub fn resolve(&self, atom: &Atom) -> Option<Int> {
        self.start
            .as_ref()
            .filter(|(counter, _)| *atom == Atom::Counter(*counter))
            .map(|(_, value)| value.clone())
    }

    pub fn settled(&self, inner: Loop) -> Loop {
        let with = |atom: &Atom| self.resolve(atom);
        Loop { first: inner.first.substituted(&with), last: inner.last.substituted(&with), ..inner }
    }
}

/// One iteration of a nest's pipeline.
pub struct Core<'a> {
    counters: &'a Counters,
    pub nest: &'a Nest,
    pub scope: &'a Scope<'a>,
    pub choice: &'a NestChoice,
    pub estimate: &'a NestEstimate,
    /// For each axis, the number of its block and the value of its first lane.
    pub blocks: Vec<Int>,
    pub firsts: Vec<Int>,
}

impl Core<'_> {
    pub fn lane(&self, axis: usize) -> Int {
        self.counters.lane[axis].int() * i128::from(self.choice.unroll[axis] > 1)
    }

    fn resolve(&self, atom: &Atom) -> Option<Int> {
        let Atom::Counter(counter) = *atom else { return None };
        let point = self.counters.axis_of(counter).map(|axis| self.firsts[axis].clone() + self.lane(axis));
        point.or_else(|| self.scope.resolve(atom))
    }

    fn unrolled(&self, axes: &[usize], body: Vec<Item>) -> Vec<Item> {
        axes.iter().rfold(body, |body, axis| {
            lanes(
                self.counters.lane[*axis],
                &format!("{}_lane", self.nest.axes[*axis].name),
                self.choice.unroll[*axis],
                |_| body,
            )
        })
    }
}

/// Adds `extra` to each instance at or below `node`.
fn append(node: &mut Node, extra: &Node) {
    match node {
        Node::Instance(instance) => instance.body.push(extra.clone()),
        _ => node.parts_mut().1.into_iter().for_each(|child| append(child, extra)),
    }
}

impl Builder<'_> {
    /// `tiled` is the axis that the task's tiles divide.
    pub(super) fn nest(&self, number: usize, scope: &Scope, tiled: Option<usize>) -> Result<Vec<Item>> {
        let stage = &self.design.plan.stages[scope.stage];
        let chosen = &self.design.stages[scope.stage];
        let nest = &self.outline.nests[number];
        let at = stage.tasks[scope.task]
            .nests
            .iter()
            .position(|one| *one == number)
            .expect("the task has the nest");
        let choice = &chosen.choices[scope.task].nests[at];
        let estimate = &chosen.tasks[scope.task].nests[at];
        if estimate.flat > 0 && !distances_hold(self.context.scop, nest, choice, estimate, &scope.outside)? {
            return Err(Error::Bug("a dependence is shorter than the model says".into()));
        }

        let counters = &self.context.counters;
        let unit = Space::unit()?;
        let count = nest.axes.len();
        let mut blocks = vec![Int::default(); count];
        let mut firsts = Vec::new();
        let mut instances = scope.instances.clone();
        let mut known = scope.known.clone();
        let mut loops = Vec::new();
        let origin = |axis: usize| {
            if tiled == Some(axis) {
                Some(counters.start)
            } else {
                stage.tiles(axis).map(|each| each.counter)
            }
        };
        let outside = estimate.loops.len() - estimate.flat;
        let mut fixed = scope.instances.clone();
        for (depth, (axis, count)) in estimate.loops.iter().copied().enumerate() {
            let own = &nest.axes[axis];
            let unroll = choice.unroll[axis];
            let mut inner = Loop::counting(
                counters.block[axis],
                if unroll == 1 { own.stem() } else { format!("{}_block", own.name) },
                count,
            );
            inner.mean = estimate.means[depth].round() as i64;
            if origin(axis).is_none() && !own.is_straight && depth <= outside && !estimate.has_lines {
                inner = self.exact(&fixed, &own.row, unroll, inner)?;
                let with = |atom: &Atom| match *atom {
                    Atom::Counter(counter) => counters
                        .axis_of(counter)
                        .map(|axis| counters.block[axis].int() * choice.unroll[axis].into()),
                    _ => None,
                };
                inner = scope.settled(Loop {
                    first: inner.first.substituted(&with),
                    last: inner.last.substituted(&with),
                    ..inner
                });
            }
            if origin(axis).is_none() {
                fixed = fixed.within(&own.row, &counters.point[axis].parameter_name(), unroll)?;
            }
            blocks[axis] = inner.counter.int();
            loops.push((axis, inner));
        }
        for (axis, own) in nest.axes.iter().enumerate() {
            let unroll = choice.unroll[axis];
            instances = instances.within(&own.row, &counters.point[axis].parameter_name(), 1)?;
            let start = origin(axis).map(|counter| counter.int().substituted(&|atom| scope.resolve(atom)));
            firsts.push(start.unwrap_or_default() + blocks[axis].clone() * unroll.into());
            let inner = loops
                .iter()
                .find(|one| one.0 == axis)
                .map(|one| (one.1.first.as_constant(), one.1.last.as_constant()));
            if let (Some(first), Some(last)) = inner.unwrap_or((Some(0), Some(0))) {
                let start =
                    origin(axis).map_or(PwAff::constant(&unit, 0), |counter| counter.parameter(&unit))?;
                let offset = counters.point[axis].parameter(&unit)?.sub(&start)?;
                let [low, high] =
                    [first, last + 1].map(|block| PwAff::constant(&unit, block * i128::from(unroll)));
                known = known.intersect(&offset.ge_set(&low?)?)?.intersect(&offset.lt_set(&high?)?)?;
            }
        }

        let core = Core { counters, nest, scope, choice, estimate, blocks, firsts };
        let mut declarations = Vec::new();
        let mut body = Vec::new();
        for line in nest.lines.iter().filter(|_| estimate.has_lines) {
            declarations.extend(self.line_buffers(&core, line));
            body.extend(self.advance(&core, line));
        }
        body.extend(self.core(&core, &instances, &known)?);
        let mut loops = Vec::from_iter(loops.into_iter().map(|one| one.1));
        if estimate.flat > 0 {
            let is_used = |id: VarId, writes| {
                nest.references.iter().any(|reference| {
                    reference.array == id && if writes { reference.writes } else { reference.reads }
                })
            };
            let both =
                self.context.arrays.all.keys().filter(|id| is_used(**id, true) && is_used(**id, false));
            let distances = both
                .map(|id| (*id, estimate.distances.iter().find(|one| one.0 == *id).map(|one| one.1)))
                .collect();
            body = vec![Item::Pipeline(Pipeline {
                loops: loops.split_off(outside),
                interval: estimate.interval,
                fill: (ENTRY + estimate.depth) as i64 - estimate.interval,
                distances,
                body,
            })];
        } else {
            body.push(Item::Cycles(estimate.depth as i64));
        }
        let all = loops.into_iter().rfold(body, |body, inner| vec![Item::Loop(inner, body)]);
        Ok(vec![Item::Scope([declarations, all].concat())])
    }

    /// The statements at one point, where `redirect` may give an access another place.
    fn point(
        &self,
        core: &Core,
        instances: &Instances,
        known: &Set,
        redirect: &dyn Fn(&Access) -> Option<Value>,
    ) -> Result<Vec<Node>> {
        let leaves = core.nest.statements.iter().map(|statement| Tree::Leaf(Leaf::new(*statement)));
        let place = |_, access: &Access, element| redirect(access).unwrap_or(Value::Element(element));
        let tree = Tree::Sequence(leaves.collect());
        let nodes = lower_within(self.context.scop, &tree, self.context.ids, instances, known, &place)?;
        let mut nodes = Node::substituted(&nodes, &|atom| core.resolve(atom));
        let flag = self.context.arrays.flag.map(|flag| indexed(self.name(flag), [0.into()]));
        for node in &mut nodes {
            node.rewrite(&mut |value| match value {
                Value::Element(element) if self.context.arrays.all.contains_key(&element.variable) => {
                    *value = self.place(core, element)
                }
                Value::Member(_, name) => *name = Cpp.member(name),
                Value::Call(name, arguments) if !arguments.is_empty() => {
                    *name = name.trim_start_matches("__builtin_").into()
                }
                _ => {}
            });
            flag.iter().for_each(|flag| cpp::stop_loops(node, flag));
            node.each_mut(&mut |node| {
                if let Node::Instance(instance) = node {
                    self.mark_loops(instance);
                }
            });
        }
        Ok(nodes)
    }

    /// Pipelines the innermost loops on data of `instance`, and lets the simulator count the iterations of all.
    fn mark_loops(&self, instance: &mut Instance) {
        let all = self.outline.data_loops().enumerate();
        let mut own = all.filter(|(_, (id, _))| *id == instance.statement && self.context.has_channels());
        let mut mark = |node: &mut Node| {
            if let Node::While(inner) = node
                && let Some((number, (_, found))) = own.next()
            {
                let text = if found.is_pipelined { format!("II={}", found.each) } else { "off".into() };
                let numbers = [number as i128, found.each.into()].map(Value::int);
                inner.pragma = Some(format!("HLS pipeline {text}"));
                inner.body.insert(0, Node::Do(Value::Call("SCOPC_TRIP".into(), numbers.into())));
            }
        };
        instance.body.iter_mut().for_each(|node| node.each_mut(&mut mark));
    }

    /// The first subscript and the length of each dimension of what the task sees of `id`.
    pub(super) fn seen(&self, stage: usize, id: VarId) -> Vec<(Int, i64)> {
        match self.context.has_channels() {
            true => self.design.plan.stages[stage].boxes[&id]
                .iter()
                .map(|side| (side.first.clone(), side.length))
                .collect(),
            false => self.memories[&id].sides.iter().map(|(first, length)| (int(*first), *length)).collect(),
        }
    }

    /// Where the task has `element`.
    fn place(&self, core: &Core, element: &Element) -> Value {
        let id = element.variable;
        let stage = core.scope.stage;
        let task = core.scope.task;
        if let Some(line) = core.nest.lines.iter().find(|line| core.estimate.has_lines && line.array == id) {
            return self.in_window(core, line, element);
        }
        let buffer = &self.design.stages[stage].tasks[task].buffers
            [self.design.plan.stages[stage].tasks[task].port(id)];
        let dims = &self.context.arrays[id].dims;
        let each = self.seen(stage, id).into_iter().enumerate().map(|(at, (first, _))| {
            match dims.get(at).map(|dim| element.subscripts[*dim].clone()) {
                None => Value::Int(0.into()),
                Some(Value::Int(subscript)) if at == 0 && self.context.has_channels() => {
                    Value::Int(row_in(buffer, subscript - first, core.counters.step))
                }
                Some(Value::Int(subscript)) => Value::Int(subscript - first),
                Some(from_data) => {
                    let flag = indexed(
                        self.name(self.context.arrays.flag.expect("there are subscripts from data")),
                        [0.into()],
                    );
                    let (low, high) = self.context.arrays[id].ranges[at];
                    let arguments = vec![from_data, Value::Int(int(low)), Value::Int(int(high)), flag];
                    Value::Binary(
                        BinaryOp::Sub,
                        Value::Call("scopc::within".into(), arguments).into(),
                        Value::Int(first).into(),
                    )
                }
            }
        });
        Value::Element(Element { variable: id, subscripts: each.collect() })
    }

    fn core(&self, core: &Core, instances: &Instances, known: &Set) -> Result<Vec<Item>> {
        let order = core_order(core.nest, core.estimate);
        let Some(tree) = core.nest.regrouping.as_ref().filter(|_| core.estimate.has_tree) else {
            return Ok(
                core.unrolled(&order, vec![Item::Code(self.point(core, instances, known, &|_| None)?)])
            );
        };
        let (others, terms) = order
            .split_at(order.iter().position(|axis| tree.axes >> axis & 1 == 1).expect("a tree has terms"));
        Ok(core.unrolled(others, vec![Item::Scope(self.tree(core, tree, instances, known, others, terms)?)]))
    }

    /// Gives each of the lanes along `terms` a part of the accumulator, and combines those in pairs.
    fn tree(
        &self,
        core: &Core,
        tree: &Regrouping,
        instances: &Instances,
        known: &Set,
        others: &[usize],
        terms: &[usize],
    ) -> Result<Vec<Item>> {
        let scop = self.context.scop;
        let id = tree.accumulator;
        let unroll = &core.choice.unroll;
        let parts = self.derived(id, "parts");
        let any = self.derived(id, "has_parts");
        let count = terms.iter().map(|axis| unroll[*axis]).product::<i64>();
        let own = indexed(
            &parts,
            [terms.iter().fold(Int::default(), |at, axis| at * unroll[*axis].into() + core.lane(*axis))],
        );
        let mut nodes = self.point(core, instances, known, &|access| {
            tree.references.contains(&access.id).then(|| own.clone())
        })?;
        let has_parts = indexed(&any, [0.into()]);
        let literal = |text: &str| Value::Literal(text.into());
        nodes.iter_mut().for_each(|node| {
            append(node, &Node::Do(Value::Assign(None, has_parts.clone().into(), literal("1").into())))
        });

        let mut line = core.scope.instances.clone();
        for axis in others {
            line =
                line.within(&core.nest.axes[*axis].row, &core.counters.point[*axis].parameter_name(), 1)?;
        }
        let [local] = &locals(scop, &line, 1, &|_, access| tree.references.contains(&access.id))?[..] else {
            return Err(Error::Bug("a reduction has no one accumulator".into()));
        };
        let subscripts = local.sides.iter().map(|(first, _)| {
            Ok(Value::Int(open_value(&scop.region, first, known)?.substituted(&|atom| core.resolve(atom))))
        });
        let accumulator =
            self.place(core, &Element { variable: id, subscripts: subscripts.collect::<Result<_>>()? });
        let (op, function, neutral) = if tree.operator == "+" {
            (BinaryOp::Add, "sum", "-0.0")
        } else {
            (BinaryOp::Mul, "product", "1")
        };
        let total = Value::Call(format!("scopc::Tree<{count}>::{function}"), vec![indexed(&parts, [])]);
        let update = Node::Do(Value::Assign(Some(op), accumulator.into(), total.into()));
        let registers = |name, element, count| {
            Item::Buffer(Buffer {
                name,
                element,
                lengths: vec![count],
                banks: vec![count],
                cells: Cells::Registers,
                is_replicated: false,
            })
        };
        let start = vec![
            registers(parts.clone(), self.context.arrays[id].element, count),
            registers(any, Datum::Number(Scalar::Bool), 1),
            assign(has_parts.clone(), literal("0")),
        ];
        let end =
            Item::Code(vec![Node::If { condition: has_parts, then: vec![update], otherwise: Vec::new() }]);
        Ok([start, core.unrolled(terms, vec![assign(own, literal(neutral)), Item::Code(nodes)]), vec![end]]
            .concat())
    }
}
