//! Tiles in shared memory, which all threads of a block copy together.

use std::slice;

use scopc_codegen::{Atom, Condition, Direction, Element, Int, Node, Relation, Value, open_condition};
use scopc_frontend::{Access, VarId};
use scopc_isl::{Dim, PwAff, Set, Space};
use scopc_sched::promote::locals;
use scopc_sched::{Instances, Local};
use scopc_scop::offload::{interval, product};
use scopc_scop::{Result, StmtId};

use super::banks::{Steps, padded};
use super::mapping::{Mapping, as_coordinates, count_up, throughout};
use super::register::{assign, corner, element, or_zero};
use crate::view::View;

/// A tile pays if each element is read this often in a loop.
const LEAST_REUSE: f64 = 4.0;

/// Or if the copy is better coalesced than the references, and this share of it is used.
const LEAST_DENSITY: f64 = 0.5;

/// The shortest run of elements whose copy counts as coalesced.
const SHORTEST_RUN: i64 = 4;

/// Each tile starts at a multiple of this many bytes, so that neighbouring elements can be read at once.
pub const ALIGNMENT: i64 = 16;

/// A tile that would pay, before there is room for it.
pub struct Candidate {
    local: Local,
    lengths: Vec<i64>,
    pub bytes: i64,
}

/// The tiles for `instances`, which are `chunk` iterations of a loop if they have one, best first.
pub fn candidates(
    mapping: &Mapping,
    view: &View,
    instances: &Instances,
    chunk: Option<i64>,
    is_forced: bool,
    is_free: &dyn Fn(StmtId, &Access) -> bool,
) -> Result<Vec<Candidate>> {
    let scop = mapping.scop;
    let mut found = Vec::new();
    let is_plain =
        |id: VarId| view.arrays.get(&id).is_some_and(|array| !array.is_folded && !array.axes.is_empty());
    let points = mapping.shape.tile.iter().chain(&chunk).map(|size| *size as f64).product::<f64>();
    for local in
        locals(scop, instances, 1 << 20, &|id, access| is_plain(access.variable) && is_free(id, access))?
    {
        let steps = |(id, reference): &(StmtId, _)| {
            let all = scop.statement(*id).body.accesses();
            mapping.steps(*id, all.iter().find(|one| one.0.id == *reference).expect("the statement has it").0)
        };
        let references = local.references.iter().map(steps).collect::<Result<Vec<Steps>>>()?;
        let jumps = |steps: &Steps| match steps.last() {
            Some(Some(step)) => step.iter().rev().skip(1).any(|one| *one != 0.0),
            _ => false,
        };
        let lengths = Vec::from_iter(local.sides.iter().map(|side| side.1));
        let density = points / local.volume() as f64;
        let reuse = density * references.len() as f64;
        let is_better_copied = mapping.shape.has_helpers() && chunk.is_some()
            || references.iter().any(jumps) && lengths[lengths.len() - 1] >= SHORTEST_RUN;
        if is_forced
            || chunk.is_some() && reuse >= LEAST_REUSE
            || is_better_copied && density >= LEAST_DENSITY
        {
            let size = view.element(local.variable).size() as i64;
            let lengths = padded(&mapping.shape, &references, &lengths, size);
            let bytes = bytes(size, &lengths);
            found.push((reuse, Candidate { local, lengths, bytes }));
        }
    }
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(found.into_iter().map(|one| one.1).collect())
}

pub struct Shared {
    pub local: Local,
    pub variable: VarId,
    corner: Vec<Int>,
}

/// The bytes of a tile with these `lengths`, up to where the next can start.
pub fn bytes(size: i64, lengths: &[i64]) -> i64 {
    (size * lengths.iter().product::<i64>() + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT
}

impl Shared {
    pub fn new(mapping: &Mapping, view: &mut View, candidate: Candidate, context: &Set) -> Result<Shared> {
        let Candidate { local, lengths, .. } = candidate;
        let lengths =
            Vec::from_iter(lengths.iter().zip(&local.sides).filter(|one| one.1.1 > 1).map(|one| *one.0));
        let variable = view.local(local.variable, "shared", &lengths)?;
        Shared::within(variable, mapping, local, context)
    }

    /// `variable` has a dimension for each side that is longer than 1.
    pub fn within(variable: VarId, mapping: &Mapping, local: Local, context: &Set) -> Result<Shared> {
        Ok(Shared { variable, corner: corner(mapping, &local, context)?, local })
    }

    /// The tile's element at these distances from its corner.
    fn at(&self, offsets: impl IntoIterator<Item = Int>) -> Element {
        element(
            self.variable,
            offsets.into_iter().zip(&self.local.sides).filter(|one| one.1.1 > 1).map(|one| one.0),
        )
    }

    /// The most elements that one thread copies.
    pub fn rounds(&self, mapping: &Mapping) -> i64 {
        (self.local.volume() + mapping.shape.threads() - 1) / mapping.shape.threads()
    }

    /// The tile's copy of `original`.
    pub fn copy_of(&self, original: &Element) -> Element {
        self.at(original.subscripts.iter().zip(&self.corner).map(|(subscript, first)| match subscript {
            Value::Int(int) => int.clone() - first.clone(),
            _ => unreachable!("a tile has only affine references"),
        }))
    }

    /// The elements to load. Those that no instance needs come too if no block writes the array, since that test is
    /// simpler.
    pub fn to_load(&self, view: &View, is_written: bool) -> Result<Set> {
        match is_written {
            true => Ok(self.local.loaded.clone()),
            false => Ok(product(
                view.arrays[&self.local.variable].axes.iter().map(|axis| axis.values.clone()),
                &self.local.touched,
            )?),
        }
    }

    /// `context`, with the subscripts of an element of the tile.
    fn inside(&self, mapping: &Mapping, context: &Set) -> Result<Set> {
        let side = |(first, length): &(PwAff, i64)| {
            interval(first, &first.add(&PwAff::constant(&Space::unit()?, length - 1)?)?)
        };
        let sides = self.local.sides.iter().map(side).collect::<scopc_isl::Result<Vec<_>>>()?;
        Ok(context
            .intersect(&as_coordinates(&product(sides, &self.local.touched)?, &mapping.at.subscript)?)?)
    }

    /// A loop in which the threads take the tile's elements in turn. `body` gets the test that the element is in
    /// all of `sets`, its place in the tile and that in the array.
    pub fn each(
        &self,
        mapping: &Mapping,
        sets: &[Set],
        context: &Set,
        body: impl Fn(Condition, Element, Element) -> Vec<Node>,
    ) -> Result<Vec<Node>> {
        let threads = i128::from(mapping.shape.threads());
        let volume = i128::from(self.local.volume());
        let thread = mapping.at.flat.int() * i128::from(threads > 1);
        let rounds = i128::from(self.rounds(mapping));
        // The element's number is `rest + stride * round`. While the stride is whole rows, the column stays.
        let mut rest = thread.clone();
        let mut stride = threads;
        let mut offsets = Vec::new();
        for (at, length) in self.local.sides.iter().map(|side| i128::from(side.1)).enumerate().rev() {
            let is_outermost = self.local.sides[..at].iter().all(|side| side.1 == 1);
            if length > 1 && (is_outermost || stride % length != 0) {
                (rest, stride) = (rest + mapping.at.round.int() * stride, 0);
            }
            offsets.insert(
                0,
                match length {
                    1 => 0.into(),
                    _ if is_outermost => rest.clone(),
                    _ => Atom::Remainder(rest.clone(), length).into(),
                },
            );
            if length > 1 {
                (rest, stride) = (Atom::Quotient(rest, length).into(), stride / length);
            }
        }
        let subscripts = Vec::from_iter(
            offsets.iter().zip(&self.corner).map(|(offset, first)| first.clone() + offset.clone()),
        );
        let inside = self.inside(mapping, context)?;
        let mut test = Condition::Always(true);
        for elements in sets {
            let elements = as_coordinates(elements, &mapping.at.subscript)?.coalesce()?;
            test = test.and(open_condition(&mapping.scop.region, &elements, &inside)?);
        }
        let test = test.substituted(&|atom| {
            let dim = mapping.at.subscript.iter().position(|counter| *atom == Atom::Counter(*counter));
            dim.map(|dim| subscripts[dim].clone()).or_else(|| mapping.coordinate(atom))
        });
        let exists = match volume % threads {
            0 => Condition::Always(true),
            _ => Condition::compare(thread + mapping.at.round.int() * threads, Relation::Less, volume.into()),
        };
        let body = body(test, self.at(offsets), element(self.local.variable, subscripts));
        Ok(count_up(mapping.at.round, "turn", (rounds - 1).into(), Node::guarded(exists, body, Vec::new())))
    }

    /// Loads the elements that are in all of `sets`, to `stage` if there is one.
    pub fn fill(
        &self,
        mapping: &Mapping,
        sets: &[Set],
        context: &Set,
        stage: Option<Element>,
    ) -> Result<Vec<Node>> {
        self.each(mapping, sets, context, |test, here, home| {
            vec![assign(stage.as_ref().unwrap_or(&here), or_zero(test, home))]
        })
    }

    pub fn store(&self, mapping: &Mapping, context: &Set) -> Result<Vec<Node>> {
        if self.local.stored.intersect_params(context)?.is_empty()? {
            return Ok(Vec::new());
        }
        let loops =
            self.each(mapping, slice::from_ref(&self.local.stored), context, |test, here, home| {
                Node::guarded(test, vec![assign(&home, Value::Element(here))], Vec::new())
            })?;
        Ok(Node::copy(Direction::Out, vec![Value::Variable(self.variable)], loops))
    }
}

/// Loads some elements of each of `tiles`. Blocks away from the edges do that without tests.
/// With `stages`, each thread keeps its part of a tile in an array of its own instead.
pub fn load(
    mapping: &Mapping,
    tiles: &[(&Shared, Set)],
    context: &Set,
    stages: Option<&[VarId]>,
) -> Result<Vec<Node>> {
    let all = |context: &Set| {
        let each = tiles.iter().enumerate().map(|(at, (tile, elements))| {
            let stage = stages.map(|stages| element(stages[at], [mapping.at.round.int()]));
            tile.fill(mapping, slice::from_ref(elements), context, stage)
        });
        each.collect::<Result<Vec<_>>>().map(|all| all.concat())
    };
    let mut inner = context.clone();
    for (tile, elements) in tiles {
        let subscripts = mapping.at.subscript[..elements.dim(Dim::Set)?].to_vec();
        let whole = throughout(
            &inner,
            &tile.inside(mapping, &inner)?,
            &as_coordinates(elements, &mapping.at.subscript)?,
            subscripts,
        )?;
        inner = whole.filter(|whole| whole.n_basic_set() == Ok(1)).unwrap_or(inner);
    }
    let loops = match open_condition(&mapping.scop.region, &inner, context)? {
        Condition::Always(_) => all(context)?,
        test => mapping.resolved(&Node::guarded(test, all(&inner)?, all(context)?)),
    };
    let filled = stages.map_or_else(|| tiles.iter().map(|(tile, _)| tile.variable).collect(), <[_]>::to_vec);
    Ok(Node::copy(Direction::In, filled.into_iter().map(Value::Variable).collect(), loops))
}
