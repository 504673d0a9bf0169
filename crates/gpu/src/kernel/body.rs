//! The code of one tile: its steps, with their registers, shared memory and barriers.
//!
//! A step is a loop of each thread, or a run of statements outside loops. A loop that uses shared memory runs in
//! chunks, each between the copies of what it touches.

use std::collections::{BTreeSet, HashMap};

use scopc_codegen::{
    Atom, Condition, Element, For, Int, Node, Span, Value, counter_stem, lower_within, open_condition,
};
use scopc_frontend::{Access, RefId, VarId};
use scopc_isl::Set;
use scopc_sched::promote::locals;
use scopc_sched::{Instances, Local, Row, Step, Tree};
use scopc_scop::{Result, StmtId};

use super::mapping::{Mapping, as_coordinates, count_up, hull, inside, occupied, throughout};
use super::prefetch::Prefetch;
use super::register::Register;
use super::shared::{self, Candidate, Shared};
use super::{shape, speculate};
use crate::view::View;

/// Chunks are not halved below this to make room.
const SHORTEST_CHUNK: i64 = 8;

/// Where a reference finds its elements, if not in the device's memory.
#[derive(Clone)]
pub enum Home {
    /// A register that is loaded before the launch writes the element.
    Register(Element),
    /// One that is loaded for a single step.
    StepRegister(Element),
    /// The tile at this position in [`Builder::tiles`].
    Shared(usize),
    /// A thread's part of a reduction.
    Part(Element),
}

pub struct Builder<'a> {
    pub mapping: &'a Mapping<'a>,
    pub view: &'a mut View,
    /// Whether to use shared memory wherever that is legal.
    pub is_forced: bool,
    pub has_registers: bool,
    pub homes: HashMap<(StmtId, RefId), Home>,
    pub tiles: Vec<Shared>,
    /// The chunks that loops run in.
    pub chunks: Vec<i64>,
    /// The bytes of shared memory that are left.
    pub room: i64,
}

/// A loop that runs in chunks.
struct Chunks<'a> {
    row: &'a Row,
    stem: String,
    size: i64,
    span: Span,
}

fn is_loop(step: &Tree) -> bool {
    matches!(step, Tree::Loop(_))
}

impl Builder<'_> {
    fn written(&self, statements: impl Iterator<Item = StmtId>) -> BTreeSet<VarId> {
        let accesses = statements.flat_map(|id| self.mapping.scop.statement(id).body.accesses());
        accesses.filter(|one| one.0.kind.writes()).map(|one| one.0.variable).collect()
    }

    fn is_free(&self, id: StmtId, access: &Access) -> bool {
        self.view.arrays.contains_key(&access.variable)
            && self.view.is_number(access.variable)
            && !self.homes.contains_key(&(id, access.id))
    }

    /// The registers that pay for `instances` of one point, of which the statements `looped` are in loops.
    fn registers(
        &mut self,
        instances: &Instances,
        looped: &[StmtId],
        home: fn(Element) -> Home,
    ) -> Result<Vec<Register>> {
        let mut found = Vec::new();
        if !self.has_registers || !self.mapping.shape.is_unrolled() {
            return Ok(found);
        }
        for local in locals(self.mapping.scop, instances, 1, &|id, access| self.is_free(id, access))? {
            if Register::pays(
                self.mapping,
                &local,
                local.references.iter().any(|one| looped.contains(&one.0)),
            )? {
                let register = Register::new(self.mapping, self.view, local)?;
                self.settle(&register.local, home(register.own.clone()));
                found.push(register);
            }
        }
        Ok(found)
    }

    fn settle(&mut self, local: &Local, home: Home) {
        self.homes.extend(local.references.iter().map(|reference| (*reference, home.clone())));
    }

    pub fn tile(&mut self, inner: &Tree) -> Result<Vec<Node>> {
        let mapping = self.mapping;
        let all = inner.steps();
        let mut nodes = Vec::new();
        let steps = Vec::from_iter(all.chunk_by(|a, b| !is_loop(a) && !is_loop(b)).map(|run| match run {
            [one] => (*one).clone(),
            _ => Tree::Sequence(run.iter().copied().cloned().collect()),
        }));
        let looped = Vec::from_iter(steps.iter().filter(|step| is_loop(step)).flat_map(Tree::statements));
        let mut registers = self.registers(&mapping.point, &looped, Home::Register)?;
        for (at, step) in steps.iter().enumerate() {
            let statements = step.statements();
            let is_here =
                |one: &mut Register| one.local.references.iter().all(|one| statements.contains(&one.0));
            let mut own: Vec<_> = registers.extract_if(.., is_here).collect();
            if is_loop(step) && steps.len() > 1 {
                own.extend(self.registers(&mapping.point.only(&statements), &looped, Home::StepRegister)?);
            }
            let earlier = self.written(steps[..at].iter().flat_map(Tree::statements));
            let body = self.step(step, &earlier)?;
            nodes.extend(Register::around(mapping, &own, body)?);
        }
        Register::around(mapping, &registers, nodes)
    }

    /// The tiles that pay for `step` and fit, and the size of its chunks if it is a loop.
    fn plan(&mut self, step: &Tree, row: Option<&Row>) -> Result<(Vec<Candidate>, Option<i64>)> {
        let mapping = self.mapping;
        let instances = self.mapping.tile.only(&step.statements());
        if mapping.rows.is_empty() {
            return Ok((Vec::new(), None));
        }
        let mut size = mapping.shape.chunk;
        if let Some(row) = row.filter(|_| mapping.shape.may_shrink) {
            size = size.min(shape::expected(mapping.scop, mapping.around, step, row)?);
        }
        let deeper: i64 = shape::trips(mapping.scop, mapping.around, step)?
            .iter()
            .skip(1)
            .map(|trips| (*trips).min(32))
            .take(4)
            .product();
        loop {
            let (chunk, is_free) = (row.map(|_| size), |id, access: &Access| self.is_free(id, access));
            let instances = row.map_or(Ok(instances.clone()), |row| {
                instances.within(row, &mapping.at.chunk.parameter_name(), size)
            })?;
            let mut all = shared::candidates(
                mapping,
                self.view,
                &instances,
                chunk.map(|size| size * deeper),
                self.is_forced,
                &is_free,
            )?;
            let may_fit = |candidate: &&Candidate| candidate.bytes * SHORTEST_CHUNK / size <= self.room;
            if row.is_some()
                && mapping.shape.may_shrink
                && size >= 2 * SHORTEST_CHUNK
                && all.iter().filter(may_fit).map(|candidate| candidate.bytes).sum::<i64>() > self.room
            {
                size /= 2;
                continue;
            }
            all.retain(|candidate| {
                let fits = candidate.bytes <= self.room;
                self.room -= if fits { candidate.bytes } else { 0 };
                fits
            });
            return Ok((all, chunk));
        }
    }

    /// `earlier` has the variables that the steps before this one write.
    fn step(&mut self, step: &Tree, earlier: &BTreeSet<VarId>) -> Result<Vec<Node>> {
        let mapping = self.mapping;
        let scop = self.mapping.scop;
        let inner = match step {
            Tree::Loop(inner) if let Step::Point(row) = &inner.step => Some((row, &inner.body)),
            _ => None,
        };
        let (candidates, size) = self.plan(step, inner.map(|one| one.0))?;
        if candidates.is_empty() {
            return self.compute(step, None, &mapping.context);
        }
        let instances = mapping.tile.only(&step.statements());
        let needed = occupied(scop, &instances)?;
        let mut context = mapping.context.intersect(&needed)?;
        let mut chunks = None;
        if let Some(((row, body), size)) = inner.zip(size) {
            let span = Span::of(scop, &instances.values(scop, row)?, &context)?;
            context = context.intersect(&as_coordinates(&span.known, &[mapping.at.chunk])?)?;
            chunks = Some(Chunks { row, stem: counter_stem(scop, row, body), size, span });
            self.chunks.push(size);
        }
        let first = self.tiles.len();
        for candidate in candidates {
            let tile = Shared::new(mapping, self.view, candidate, &context)?;
            self.settle(&tile.local, Home::Shared(self.tiles.len()));
            self.tiles.push(tile);
        }

        let written = self.written(mapping.launch.statements());
        let mut loads = Vec::new();
        let mut stores = Vec::new();
        for tile in &self.tiles[first..] {
            let elements = tile.to_load(self.view, written.contains(&tile.local.variable))?;
            loads.extend((!elements.intersect_params(&context)?.is_empty()?).then_some((tile, elements)));
            stores.extend(tile.store(mapping, &context)?);
        }
        let fenced =
            |nodes: Vec<Node>| if nodes.is_empty() { nodes } else { [nodes, vec![Node::Barrier]].concat() };
        let compute = self.compute(inner.map_or(step, |one| one.1), chunks.as_ref(), &context)?;
        let is_ahead = chunks.is_some()
            && self.has_registers
            && self.registers_in_use().len() <= 1
            && Prefetch::suits(mapping, self.view, &loads, &written);
        let ahead = is_ahead.then(|| Prefetch::new(mapping, self.view, &loads, &context)).transpose()?;
        let mut body = match ahead.as_ref().zip(chunks.as_ref()) {
            Some((ahead, Chunks { size, span, .. })) => {
                let next =
                    ahead.load(mapping, mapping.at.chunk.int() + Int::from(i128::from(*size)), &span.last);
                [ahead.commit.clone(), [next, compute].concat(), stores]
            }
            None => [shared::load(mapping, &loads, &context, None)?, compute, stores],
        }
        .map(fenced)
        .concat();
        if let Some(Chunks { stem, size, span: Span { first, last, .. }, .. }) = chunks {
            let start =
                ahead.map(|ahead| [ahead.declarations(), ahead.load(mapping, first.clone(), &last)].concat());
            let plain = For::new(mapping.at.chunk, stem + "_chunk", first, last, body);
            body = [start.unwrap_or_default(), vec![Node::For(For { step: size.into(), ..plain })]].concat();
        }
        // Another thread than the one that wrote an element may be the one that copies it.
        if loads.iter().any(|(tile, _)| earlier.contains(&tile.local.variable)) {
            body.insert(0, Node::Barrier);
        }
        Ok(mapping.resolved(&Node::guarded(
            open_condition(&scop.region, &needed, &mapping.context)?,
            body,
            Vec::new(),
        )))
    }

    fn lower(&self, tree: &Tree, instances: &Instances, context: &Set) -> Result<Vec<Node>> {
        let redirect = |id, access: &Access, element| match self.homes.get(&(id, access.id)) {
            Some(Home::Register(own) | Home::StepRegister(own) | Home::Part(own)) => own.clone(),
            Some(Home::Shared(at)) => self.tiles[*at].copy_of(&element),
            None => element,
        };
        let place = |id, access: &Access, element| Value::Element(redirect(id, access, element));
        Ok(self.mapping.each_output(&lower_within(
            self.mapping.scop,
            tree,
            self.mapping.ids,
            instances,
            context,
            &place,
        )?))
    }

    /// Runs `tree` at each point of a thread, and in each iteration of a chunk. Where that is more than once,
    /// tiles inside the domain get a version without tests.
    fn compute(&self, tree: &Tree, chunks: Option<&Chunks>, context: &Set) -> Result<Vec<Node>> {
        let mapping = self.mapping;
        let scop = self.mapping.scop;
        let statements = tree.statements();
        let mut instances = mapping.point.only(&statements);
        let mut each = context.intersect(&mapping.point_context)?;
        let Some(chunks) = chunks else {
            let general = self.lower(tree, &instances, &each)?;
            let is_worth_it = mapping.shape.points() > 1 && mapping.shape.is_unrolled() && !is_loop(tree);
            let full = if is_worth_it { self.full(tree, &instances, context, &each)? } else { None };
            return Ok(mapping.if_active(match full {
                Some((test, full)) => mapping.resolved(&Node::guarded(test, full, general)),
                None => general,
            }));
        };
        instances = instances.within(chunks.row, &mapping.at.step.parameter_name(), 1)?;
        each = each.intersect(&inside(mapping.at.step, mapping.at.chunk, chunks.size)?)?;
        let versions = |each: &Set| {
            let general = self.lower(
                tree,
                &instances,
                &each.intersect(&as_coordinates(&chunks.span.known, &[mapping.at.step])?)?,
            )?;
            Ok::<_, scopc_scop::Error>((general, self.full(tree, &instances, context, each)?))
        };
        let (mut general, mut full) = versions(&each.intersect(&occupied(scop, &mapping.point)?)?)?;
        if !self.is_harmless(&general, chunks.size)
            || full.as_ref().is_some_and(|one| !self.is_harmless(&one.1, chunks.size))
        {
            (general, full) = versions(&each)?;
        }
        let stem = &chunks.stem;
        let last = Int::from(i128::from(chunks.size - 1));
        let mut nodes = count_up(
            mapping.at.within,
            stem,
            Atom::Min(vec![last.clone(), chunks.span.last.clone() - mapping.at.chunk.int()]).into(),
            general,
        );
        if let Some((test, full)) = full {
            nodes =
                mapping.resolved(&Node::guarded(test, count_up(mapping.at.within, stem, last, full), nodes));
        }
        Ok(mapping.if_active(nodes))
    }

    /// The test that the deepest statements have instances throughout `each`, and the code for that case.
    fn full(
        &self,
        tree: &Tree,
        instances: &Instances,
        context: &Set,
        each: &Set,
    ) -> Result<Option<(Condition, Vec<Node>)>> {
        let scop = self.mapping.scop;
        let depth = |id: &StmtId| scop.statement(*id).iterators.len();
        let deepest = tree.statements().iter().map(depth).max();
        let mut filled = each.clone();
        for id in instances.statements().filter(|id| Some(depth(id)) == deepest) {
            filled = filled.intersect(&hull(&instances.of(scop, id)?.params()?)?)?;
        }
        let free = self.mapping.at.point.iter().copied().chain([self.mapping.at.step]);
        let Some(whole) = throughout(context, each, &filled, free)? else { return Ok(None) };
        Ok(Some((open_condition(&scop.region, &whole, context)?, self.lower(tree, instances, &filled)?)))
    }

    fn registers_in_use(&self) -> BTreeSet<VarId> {
        let registers = self.homes.values().filter_map(|home| match home {
            Home::Register(own) | Home::StepRegister(own) => Some(own.variable),
            _ => None,
        });
        registers.collect()
    }

    fn is_harmless(&self, nodes: &[Node], chunk: i64) -> bool {
        let registers = self.registers_in_use();
        // Other threads may be writing a tile, and one that is written is not loaded whole.
        let tiles = self.tiles.iter().filter(|tile| !tile.local.is_written).map(|tile| tile.variable);
        let small =
            [self.mapping.small_counters(), vec![(self.mapping.at.within, i128::from(chunk - 1))]].concat();
        let last = |counter| small.iter().find(|(known, _)| *known == counter).map(|(_, last)| *last);
        speculate::is_harmless(self.view, nodes, &Vec::from_iter(registers), &Vec::from_iter(tiles), &last)
    }
}
