//! One task: its buffers, and the calls that fill them, work on them and drain them.
//!
//! Vitis runs calls at once if they share no buffer. So each turn of a tiled task fills one copy for a tile, works on
//! the copy that the turn before has filled, and drains a third.

use scopc_codegen::{Atom, Condition, CounterId, Relation, cpp, open_condition};
use scopc_isl::{PwAff, Set, Space};
use scopc_sched::Row;
use scopc_scop::Result;

use super::nest::Scope;
use super::{Builder, Call, int};
use crate::counters::Counters;
use crate::design::{Item, Kind, Loop, Parameter, Role};
use crate::fifo::Turn;
use crate::model::TURN;
use crate::plan::Block;

impl<'a> Builder<'a> {
    /// The loops of a task, or of one of its tiles.
    fn work(&self, number: usize, at: usize) -> Result<Vec<Item>> {
        let stage = &self.design.plan.stages[number];
        let chosen = &self.design.stages[number];
        let Counters { step, start, .. } = self.context.counters;
        let task = &stage.tasks[at];
        let mut test = Condition::Always(true);
        let outside = Vec::from_iter(stage.around.iter().map(|each| (&each.row, each.size)));
        let mut scope = Scope {
            stage: number,
            task: at,
            instances: stage.instances.only(&task.statements),
            known: self.known.clone(),
            outside,
            start: None,
        };
        if let Some((slide, (size, ..))) =
            chosen.choices[at].slide.map(|one| &task.slides[one]).zip(chosen.tasks[at].tile)
        {
            let unit = Space::unit()?;
            let count = (slide.extent - 1) / size + 1;
            scope.instances = scope.instances.within(&slide.row, &start.parameter_name(), size)?;
            scope.outside.push((&slide.row, size));
            scope.start =
                Some((start, step.int() * size.into() + slide.origin.map_or(0.into(), CounterId::int)));
            if slide.origin.is_none() {
                let start = start.parameter(&unit)?;
                scope.known = scope
                    .known
                    .intersect(&start.nonneg_set()?)?
                    .intersect(&start.le_set(&PwAff::constant(&unit, (count - 1) * size)?)?)?;
            }
            if self.context.has_channels() {
                test = Condition::compare(step.int(), Relation::AtLeast, 0.into()).and(Condition::compare(
                    step.int(),
                    Relation::Less,
                    int(count),
                ));
                // At some sizes the last tiles are empty.
                let mut occupied = Set::empty(&unit)?;
                for id in &task.statements {
                    occupied = occupied
                        .union(&scope.instances.of(self.context.scop, *id)?.params()?.remove_divs()?)?;
                }
                let is_needed =
                    open_condition(&self.context.scop.region, &occupied.unshifted_hull()?, &scope.known)?;
                test = test.and(is_needed.substituted(&|atom| scope.resolve(atom)));
            }
        }
        Ok(Item::guarded(test, self.blocks(&task.blocks, &scope, true)?))
    }

    fn blocks<'s>(&self, blocks: &'s [Block], scope: &Scope<'s>, are_outermost: bool) -> Result<Vec<Item>> {
        let task = &self.design.plan.stages[scope.stage].tasks[scope.task];
        let mut items = Vec::new();
        let slide = self.design.stages[scope.stage].choices[scope.task].slide.filter(|_| are_outermost);
        for (at, block) in blocks.iter().enumerate() {
            let instances = scope.instances.only(&self.outline.statements(&blocks[at..=at]));
            match block {
                Block::Nest(nest) => items.extend(self.nest(
                    *nest,
                    &Scope { instances, ..scope.clone() },
                    slide.and_then(|slide| task.slides[slide].axes[at]),
                )?),
                Block::Loop(inner) => {
                    let trips = block
                        .nests()
                        .iter()
                        .map(|at| self.outline.nests[*at].outer[inner.depth])
                        .fold(1.0, f64::max);
                    let rough = Loop::counting(
                        self.context.counters.outer[inner.depth],
                        cpp::safe(&inner.stem),
                        trips as i64,
                    );
                    let own = scope.settled(self.exact(&instances, &inner.row, 1, rough)?);
                    let outside: Vec<(&Row, i64)> = [&scope.outside[..], &[(&inner.row, 1)]].concat();
                    let inside = Scope {
                        instances: instances.within(&inner.row, &own.counter.parameter_name(), 1)?,
                        outside,
                        ..scope.clone()
                    };
                    items.push(Item::Loop(own, self.blocks(&inner.body, &inside, false)?));
                }
            }
        }
        Ok(items)
    }

    /// A task that works on the arguments themselves.
    pub(super) fn direct_task(&self, number: usize, at: usize) -> Result<Vec<Item>> {
        let task = &self.design.plan.stages[number].tasks[at];
        let chosen = &self.design.stages[number];
        let Some((slide, (size, ..))) =
            chosen.choices[at].slide.map(|one| &task.slides[one]).zip(chosen.tasks[at].tile)
        else {
            return self.work(number, at);
        };
        Ok(vec![Item::Tiles(
            Loop::counting(self.context.counters.step, "tile", (slide.extent - 1) / size + 1),
            self.work(number, at)?,
        )])
    }

    pub(super) fn task(&self, number: usize, at: usize) -> Result<Item> {
        let stage = &self.design.plan.stages[number];
        let chosen = &self.design.stages[number];
        let (task, estimate, stem) =
            (&stage.tasks[at], &chosen.tasks[at], format!("task{}", self.design.task_number(number, at)));
        let values = self.value_parameters(&stage.around);
        let tile = Vec::from_iter(
            estimate.tile.map(|_| Builder::counter_parameter(self.context.counters.step, "tile")),
        );

        // The copies of each buffer are numbered by their part in a turn: filled, worked on, drained.
        let mut body = Vec::new();
        let mut own = Vec::new();
        let mut buffers = Vec::new();
        let mut renames = Vec::new();
        let (mut moves, mut streams, mut turning): (Vec<(Turn, bool, _, _, _)>, _, _) =
            (Vec::new(), Vec::new(), Vec::new());
        for (port, buffer) in chosen.estimate.ports(task, estimate) {
            let id = port.array;
            let name = self.name(port.array).to_owned();
            let shared = port
                .input
                .iter()
                .chain(&port.outputs)
                .copied()
                .find(|link| chosen.estimate.shared[*link].is_some());
            let array = |name: &str, is_written| {
                self.parameter(id, name, Kind::Array { lengths: buffer.lengths.clone() }, is_written)
            };
            buffers.push(array(&name, port.writes));
            let copies = Vec::from_iter((0..buffer.copies).map(|copy| {
                if buffer.copies == 1 { name.clone() } else { self.derived(id, &copy.to_string()) }
            }));
            match shared {
                Some(link) => {
                    own.push(array(&name, port.writes));
                    renames.push((name.clone(), self.channel(number, link)));
                }
                None => body.extend(copies.iter().map(|copy| self.buffer(id, copy.clone(), buffer))),
            }
            for (links, drains) in [(Vec::from_iter(port.input), false), (port.outputs.clone(), true)] {
                if !links.is_empty() && !shared.is_some_and(|link| links.contains(&link)) {
                    let ends = links.iter().map(|link| self.stream(number, *link, drains));
                    streams.extend(ends.clone().filter(|_| buffer.window.is_some()));
                    own.extend(ends);
                    let copy = copies[if drains { copies.len() - 1 } else { 0 }].clone();
                    moves.push((
                        Turn::of(buffer),
                        drains,
                        self.copy(&stem, number, id, buffer, &links, drains),
                        name.clone(),
                        copy,
                    ));
                }
            }
            let is_filled = buffer.window.is_some() && port.input.is_some();
            let parameters = Vec::from_iter(copies.iter().map(|copy| array(copy, port.writes || is_filled)));
            turning.push((
                name,
                copies[usize::from(port.input.is_some()).min(copies.len() - 1)].clone(),
                parameters,
            ));
        }
        let calls = |turn: Turn, drains: bool, by: i128| {
            let those = moves.iter().filter(|one| (one.0, one.1) == (turn, drains));
            Vec::from_iter(
                those.map(|(_, _, call, name, copy)| vec![call.with(&[(name.clone(), copy.clone())], by)]),
            )
        };

        let names =
            Vec::from_iter(task.statements.iter().map(|id| &self.context.scop.statement(*id).name[..]));
        let parameters = [buffers, values.clone(), tile.clone()].concat();
        let loops = self.work(number, at)?;
        self.work.borrow_mut().insert((number, at), loops.clone());
        let work = self.define(
            &format!("{stem}_work"),
            Role::Plain,
            format!("Runs {}.", names.join(", ")),
            parameters,
            loops,
        );
        body.extend(Item::together(calls(Turn::Whole, false, 0)));
        match estimate.tile {
            None => body.push(work.with(&[], 0)),
            Some((_, first, last)) => {
                let worked =
                    work.with(&Vec::from_iter(turning.iter().map(|one| (one.0.clone(), one.1.clone()))), -1);
                let [before, after] =
                    [false, true].map(|drains| Item::together(calls(Turn::Cyclic, drains, -1)));
                let middle = [before, vec![worked], after].concat();
                let all = [calls(Turn::Rotating, false, 0), vec![middle], calls(Turn::Rotating, true, -2)];
                let turn = [Item::together(all.concat()), vec![Item::Cycles(TURN as i64)]];
                let copies = Vec::from_iter(turning.into_iter().map(|one| one.2));
                let parameters = [streams, copies.concat(), values.clone(), tile].concat();
                let turn = self.define(
                    &format!("{stem}_turn"),
                    Role::Plain,
                    "Fills one tile, works on the one before, and drains the one before that.".into(),
                    parameters,
                    turn.concat(),
                );
                let all = Loop {
                    counter: self.context.counters.step,
                    stem: "tile".into(),
                    first: int(first),
                    last: int(last + 2),
                    step: 1,
                    trips: last + 3 - first,
                    mean: last + 3 - first,
                };
                body.push(Item::Loop(all, rotations(&turn, &copies, first)));
            }
        }
        body.extend(Item::together(calls(Turn::Whole, true, 0)));
        Ok(self.define(&stem, Role::Plain, String::new(), [own, values].concat(), body).with(&renames, 0))
    }
}

/// Calls `turn` so that each of `copies` moves on by one part in each turn.
fn rotations(turn: &Call, copies: &[Vec<Parameter>], first: i64) -> Vec<Item> {
    let period =
        [2, 3].into_iter().filter(|count| copies.iter().any(|all| all.len() == *count)).product::<usize>();
    let call = |phase: usize| {
        let each = copies.iter().flat_map(|all| {
            (0..all.len()).map(move |part| {
                (all[part].name.clone(), all[(phase + period - part) % all.len()].name.clone())
            })
        });
        vec![turn.with(&Vec::from_iter(each), 0)]
    };
    (0..period - 1).rfold(call(period - 1), |otherwise, phase| {
        let now = Atom::Remainder(turn.step.int() - int(first), period as i128).into();
        vec![Item::If(
            Condition::compare(now, Relation::Equal, (phase as i128).into()),
            call(phase),
            otherwise,
        )]
    })
}
