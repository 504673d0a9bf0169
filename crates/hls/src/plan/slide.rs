//! Finds the loops over tiles under which a task needs only some rows of an array at a time.

use scopc_codegen::CounterId;
use scopc_frontend::Subscript;
use scopc_isl::{Map, Result, Set, Space};
use scopc_sched::{Instances, Row, among};
use scopc_scop::Part;

use super::{Block, Outline, Stage, Task};
use crate::Context;
use crate::arrays::Side;
use crate::bounds::range;

pub struct Slide {
    /// For all statements of the task. It has values from 0 on.
    pub row: Row,
    pub name: String,
    /// For each of the task's blocks that is a nest, the axis that the row is.
    pub axes: Vec<Option<usize>>,
    /// The counter around the stage that has the row's first value, and the number of values.
    pub origin: Option<CounterId>,
    pub extent: i64,
    /// For each port, the least and greatest distance from the row's value to a row of its box that is touched then.
    reaches: Vec<Option<(i64, i64)>>,
}

/// The part of a box that one tile needs, in slabs: rows, or transfers if the box has one dimension.
#[derive(Clone, Copy, PartialEq)]
pub struct Window {
    /// The values of the first subscript in one slab, and the slabs in the box.
    pub grain: i64,
    pub slabs: i64,
    /// Tile `t` needs the slabs from `t * step + first` to `t * step + last`.
    pub step: i64,
    pub first: i64,
    pub last: i64,
}

impl Window {
    pub fn rows(&self) -> i64 {
        self.last - self.first + 1
    }

    /// Whether tiles overlap, so that rows stay in one buffer. Otherwise several buffers take turns.
    pub fn is_cyclic(&self) -> bool {
        self.rows() > self.step
    }

    /// The first and the last tile, such that all slabs pass through.
    pub fn tiles(&self) -> (i64, i64) {
        (
            (self.step - 1 - self.last).div_euclid(self.step),
            (self.slabs - 1 - self.first).div_euclid(self.step),
        )
    }
}

impl Slide {
    /// That of the port at this position under tiles of `size`, unless it needs the whole box.
    pub fn window(&self, port: usize, sides: &[Side], width: i64, size: i64) -> Option<Window> {
        let grain = if sides.len() == 1 { width } else { 1 };
        let (low, high) = self.reaches[port]?;
        let first = low.div_euclid(grain);
        let last = (size - 1 + high).div_euclid(grain);
        let window = Window { grain, slabs: sides[0].length / grain, step: size / grain, first, last };
        // The second test leaves out offsets that follow from the ends of the loop, and not from the subscript.
        (size % grain == 0 && window.rows() < window.slabs && 2 * (high - low) < self.extent)
            .then_some(window)
    }
}

/// The rows that `block` could tile first, each with its axis and its name.
fn rows<'a>(outline: &'a Outline, block: &'a Block) -> Vec<(&'a Row, Option<usize>, &'a str)> {
    match block {
        Block::Loop(inner) => vec![(&inner.row, None, &inner.stem)],
        Block::Nest(at) => outline.nests[*at]
            .axes
            .iter()
            .enumerate()
            .map(|(at, axis)| (&axis.row, Some(at), &axis.name[..]))
            .collect(),
    }
}

fn reach(
    context: &Context,
    stage: &Stage,
    instances: &Instances,
    slide: &Slide,
    id: scopc_frontend::VarId,
) -> Result<Option<(i64, i64)>> {
    let scop = context.scop;
    let mut all = Set::empty(&Space::set(1)?)?;
    let Some(dim) = context.arrays[id].dims.first() else { return Ok(None) };
    for statement in instances.statements() {
        let domain = instances.of(scop, statement)?.intersect_params(&scop.context)?;
        let space = domain.space()?.drop_all_params()?;
        let mut start =
            slide.row.function(statement).add(&stage.boxes[&id][0].function.insert_domain(&space)?)?;
        if let Some(counter) = slide.origin {
            start = start.sub(&counter.parameter(&space)?)?;
        }
        for (access, _) in
            scop.statement(statement).body.accesses().into_iter().filter(|one| one.0.variable == id)
        {
            let (Subscript::Affine(function), Some(_)) = (&access.subscripts[*dim], &access.index) else {
                return Ok(None);
            };
            let touching = domain.intersect(&access.relation.domain()?)?.intersect_params(&stage.aligned)?;
            all = all.union(&touching.apply(&Map::from_pw_aff(&function.sub(&start)?)?)?)?;
        }
    }
    range(&all)
}

pub fn slides(context: &Context, outline: &Outline, stage: &Stage, task: &Task) -> Result<Vec<Slide>> {
    let scop = context.scop;
    let mut found = Vec::new();
    let is_plain = matches!(task.blocks[..], [Block::Nest(_)]);
    // Between the parts of a large region there are no dependences to go by.
    if !is_plain && !matches!(scop.parts, Part::Free(_)) {
        return Ok(found);
    }
    let mut tied = among(scop, &context.dependences, &task.statements)?;
    for each in &stage.around {
        tied = each.row.ties(&tied, each.size)?;
    }
    let instances = stage.instances.only(&task.statements);
    let lead = (0..task.blocks.len())
        .max_by_key(|at| rows(outline, &task.blocks[*at]).len())
        .expect("a task has a block");
    'rows: for (own, axis, name) in rows(outline, &task.blocks[lead]) {
        let mut row = own.clone();
        let mut axes = vec![axis; task.blocks.len()];
        let mut statements = outline.statements(&task.blocks[lead..=lead]);
        for at in (0..task.blocks.len()).filter(|at| *at != lead) {
            statements.extend(outline.statements(&task.blocks[at..=at]));
            let pairs = among(scop, &tied, &statements)?;
            let mut candidates = rows(outline, &task.blocks[at]);
            let mut chosen = None;
            candidates.sort_by_key(|one| one.2 != name);
            for (other, axis, _) in candidates {
                let both = row.joined(other, 0)?;
                if chosen.is_none() && both.respects(&pairs)? {
                    chosen = Some((both, axis));
                }
            }
            let Some(chosen) = chosen else { continue 'rows };
            (row, axes[at]) = chosen;
        }
        let tiles = axis.and_then(|axis| stage.tiles(axis));
        let extent = match (tiles, range(&instances.values(scop, &row)?.intersect_params(&scop.context)?)?) {
            (Some(each), _) => each.size,
            (_, Some((0.., last))) => last + 1,
            _ => continue,
        };
        let mut slide = Slide {
            row,
            name: name.into(),
            axes,
            origin: tiles.map(|each| each.counter),
            extent,
            reaches: Vec::new(),
        };
        slide.reaches = task
            .ports
            .iter()
            .map(|port| reach(context, stage, &instances, &slide, port.array))
            .collect::<Result<_>>()?;
        found.push(slide);
    }
    Ok(found)
}
