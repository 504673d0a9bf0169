//! Moves boxes between memory and streams, and between streams and buffers.

use scopc_codegen::{Atom, CounterId, Int, Node, Value};
use scopc_frontend::VarId;

use super::{Builder, Call, assign, indexed, int, lanes};
use crate::counters::Counters;
use crate::design::{Item, Kind, Loop, Parameter, Pipeline, Role};
use crate::device::AXI_LATENCY;
use crate::model::{Buffer, ENTRY};

fn pipeline(loops: Vec<Loop>, fill: f64, body: Vec<Item>) -> Item {
    Item::Pipeline(Pipeline { loops, interval: 1, fill: fill as i64, distances: Vec::new(), body })
}

fn give(stream: &str, vector: Value) -> Item {
    Item::Code(vec![Node::Do(Value::Call(format!("{stream}.write"), vec![vector]))])
}

/// The first subscript in `buffer` of `row`, which counts from the start of the box. `step` counts the tiles.
pub fn row_in(buffer: &Buffer, row: Int, step: CounterId) -> Int {
    match buffer.window {
        None => row,
        Some(window) if window.is_cyclic() => Atom::Remainder(row, buffer.lengths[0].into()).into(),
        Some(window) => row - (step.int() * window.step.into() + int(window.first)) * window.grain.into(),
    }
}

impl Builder<'_> {
    pub(super) fn stream(&self, stage: usize, link: usize, is_written: bool) -> Parameter {
        let id = self.design.plan.stages[stage].links[link].array;
        self.parameter(
            id,
            &self.channel(stage, link),
            Kind::Stream { width: self.context.arrays[id].width },
            is_written,
        )
    }

    /// The loop over the first dimension of the box of `id`, in rows or in transfers. It ends after the last that the sizes need.
    fn slabs(&self, stage: usize, id: VarId, counter: CounterId, stem: &str) -> Loop {
        let stage = &self.design.plan.stages[stage];
        let sides = &stage.boxes[&id];
        let grain = if sides.len() == 1 { self.context.arrays[id].width } else { 1 };
        let all = Loop::counting(counter, stem, sides[0].length / grain);
        let Some((rows, share)) = stage.rows.get(&id) else { return all };
        Loop {
            last: (rows.clone() - 1).over(grain.into()),
            mean: (all.trips as f64 * share).ceil() as i64,
            ..all
        }
    }

    /// The task that loads the box of `id` into `links`, or stores it from there.
    pub(super) fn burst(&self, number: usize, id: VarId, links: &[usize], stores: bool) -> Item {
        let stage = &self.design.plan.stages[number];
        let memory = &self.memories[&id];
        let array = &self.context.arrays[id];
        let moving = &self.context.counters.moving;
        let sides = &stage.boxes[&id];
        let last = memory.sides.len() - 1;
        let inner = stage.burst_dims[&id];
        let mut at = moving[inner].int();
        let mut pitch = 1;
        for dim in (0..=last).rev() {
            let start = sides[dim].first.clone() - int(memory.sides[dim].0);
            at = at
                + match dim {
                    _ if dim == last && array.width > 1 => Atom::Quotient(start, array.width.into()).into(),
                    _ if dim < inner => (start + moving[dim].int()) * pitch,
                    _ => start * pitch,
                };
            pitch *= i128::from(memory.sides[dim].1 / if dim == last { array.width } else { 1 });
        }
        let name = self.derived(id, "beat");
        let from = stores.then(|| self.channel(number, links[0]));
        let mut body =
            vec![Item::Vector { name: name.clone(), element: array.element, width: array.width, from }];
        let moved = |far: Value, near: Value| if stores { assign(far, near) } else { assign(near, far) };
        for (port, memory) in (0..).zip(&memory.names) {
            let place = indexed(memory, [at.clone()]);
            if array.ports == 1 {
                body.push(moved(place, indexed(&name, [])));
                continue;
            }
            let part = self.derived(id, &format!("part{port}"));
            let each = lanes(moving[last + 1], "lane", array.burst(), |lane| {
                vec![moved(
                    indexed(&part, [lane.clone()]),
                    indexed(&name, [lane + int(port * array.burst())]),
                )]
            });
            let mut steps = [vec![moved(place, indexed(&part, []))], each];
            steps.rotate_left(stores.into());
            body.push(Item::Vector { name: part, element: array.element, width: array.burst(), from: None });
            body.extend(steps.concat());
        }
        body.extend(
            links
                .iter()
                .filter(|_| !stores)
                .map(|link| give(&self.channel(number, *link), indexed(&name, []))),
        );
        let count = sides[inner..].iter().map(|side| side.length).product::<i64>() / array.width;
        let slabs = self.slabs(number, id, moving[0], "row");
        let mut beats = Loop::counting(moving[inner], "at", count);
        if inner == 0 {
            let each = count / slabs.trips;
            (beats.last, beats.mean) = ((slabs.last.clone() + 1) * each.into() - 1, slabs.mean * each);
        }
        let mut whole = vec![Item::Cycles(AXI_LATENCY as i64), pipeline(vec![beats], 0.0, body)];
        whole.rotate_left(stores.into());
        let body = (0..inner).rfold(whole, |body, dim| {
            let rows =
                if dim == 0 { slabs.clone() } else { Loop::counting(moving[dim], "row", sides[dim].length) };
            vec![Item::Loop(rows, body)]
        });
        let streams = links.iter().map(|link| self.stream(number, *link, !stores));
        let values = if !stage.moves && !stage.rows.contains_key(&id) {
            Vec::new()
        } else {
            self.value_parameters(&stage.around)
        };
        let parameters = self.ports(id, stores).into_iter().chain(streams).chain(values).collect();
        let stem = format!("{}_{}", if stores { "store" } else { "load" }, self.name(id));
        self.define(&stem, Role::Plain, String::new(), parameters, body).with(&[], 0)
    }

    /// The function that fills a task's `buffer` for a tile from `links`, or drains it into them.
    pub(super) fn copy(
        &self,
        stem: &str,
        stage: usize,
        id: VarId,
        buffer: &Buffer,
        links: &[usize],
        drains: bool,
    ) -> Call {
        let array = &self.context.arrays[id];
        let sides = &self.design.plan.stages[stage].boxes[&id];
        let Counters { moving, step, .. } = &self.context.counters;
        let step = *step;
        let last = sides.len() - 1;
        let count = |dim: usize| sides[dim].length / if dim == last { array.width } else { 1 };
        let mut loops = Vec::from_iter(
            (0..=last)
                .map(|dim| Loop::counting(moving[dim], if dim == last { "at" } else { "row" }, count(dim))),
        );
        loops[0] = self.slabs(stage, id, moving[0], &loops[0].stem);
        let mut parameters = Vec::from_iter(links.iter().map(|link| self.stream(stage, *link, drains)));
        parameters.push(self.parameter(
            id,
            self.name(id),
            Kind::Array { lengths: buffer.lengths.clone() },
            !drains,
        ));
        if let Some(window) = buffer.window {
            let first = step.int() * window.step.into()
                + int(if drains { window.first } else { window.last - window.step + 1 });
            loops[0].last =
                Atom::Min(vec![first.clone() + int(window.step - 1), loops[0].last.clone()]).into();
            (loops[0].trips, loops[0].mean) = (window.step, window.step);
            loops[0].first = Atom::Max(vec![first, 0.into()]).into();
            parameters.push(Builder::counter_parameter(step, "tile"));
        }
        if self.design.plan.stages[stage].rows.contains_key(&id) {
            parameters.extend(self.value_parameters(&[]));
        }
        let name = self.derived(id, "beat");
        let from = (!drains).then(|| self.channel(stage, links[0]));
        let mut body =
            vec![Item::Vector { name: name.clone(), element: array.element, width: array.width, from }];
        body.extend(lanes(moving[last + 1], "lane", array.width, |lane| {
            let mut subscripts = Vec::from_iter((0..=last).map(|dim| moving[dim].int()));
            subscripts[last] = subscripts[last].clone() * array.width.into() + lane.clone();
            subscripts[0] = row_in(buffer, subscripts[0].clone(), step);
            let element = indexed(self.name(id), subscripts);
            let part = indexed(&name, [lane]);
            vec![if drains { assign(part, element) } else { assign(element, part) }]
        }));
        body.extend(
            links.iter().filter(|_| drains).map(|link| give(&self.channel(stage, *link), indexed(&name, []))),
        );
        let stem = format!("{stem}_{}_{}", if drains { "drain" } else { "fill" }, self.name(id));
        self.define(&stem, Role::Plain, String::new(), parameters, vec![pipeline(loops, ENTRY, body)])
    }
}
