//! Runs a chain of stencils tile by tile, as in an image filter.
//!
//! Each tile computes for itself all that it needs of the earlier stages, so neighbours repeat a margin and none waits for
//! another. The arrays between the stages become a small temporary for each tile. That takes arrays whose contents no other
//! code uses.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use scopc_frontend::{Access, ExprKind, Subscript, VarId};
use scopc_isl::{Dim, Map, MultiPwAff, PwAff, Result, Set, Space, Val};

use super::{Licence, privatise, quoted};
use crate::program::{Level, Placed, Program, subscripts};

/// The least sides of a tile, from the innermost loop outwards.
const SIDES: [i64; 3] = [512, 32, 4];

/// The bytes for the temporaries of a wider one, since longer runs through memory are faster. Any second-level cache has those.
const ROOM: i64 = 256 << 10;

/// The widest margin, and the most that margins may add to the work of a stage.
const WIDEST: i64 = 16;
const MOST_REPEATED: f64 = 1.4;

/// The rows of a margin that add little even to a tile of half the height.
const LOW: i64 = 2;

/// A loop with no more values is not tiled, and an array with fewer elements stays in the cache as it is.
const SHORT: i64 = 16;
const LARGE: f64 = (1 << 17) as f64;

/// The least and the greatest distance along each loop.
type Margins = Vec<(i64, i64)>;

/// The statements in one outermost loop of the source.
struct Stage {
    statements: Range<usize>,
    written: BTreeSet<VarId>,
    /// How far beyond a tile it runs.
    margins: Margins,
}

pub fn run(program: &mut Program, licence: Licence) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let mut end = program.statements.len();
    while end > 0 {
        let last = nest_before(program, end);
        end = last.start;
        // An image may have channels.
        for depth in [3, 2] {
            let stages = chain(program, licence, last.clone(), depth)?;
            if let [first, _, ..] = &stages[..]
                && let Some(note) = tile(program, &stages, depth)?
            {
                notes.insert(0, note);
                end = first.statements.start;
                break;
            }
        }
    }
    Ok(notes)
}

/// The statements that share the outermost loop of the one before `end`.
fn nest_before(program: &Program, end: usize) -> Range<usize> {
    let last = &program.statements[end - 1];
    let others = program.statements[..end - 1].iter().rev().take_while(|other| other.shared_loops(last) > 0);
    end - 1 - others.count()..end
}

/// The range of each subscript of `access` less the iterator at its position, if it has `depth` that are close to those.
fn distances(statement: &Placed, access: &Access, depth: usize) -> Result<Option<Margins>> {
    let Some(index) = access.index.as_ref().filter(|_| access.subscripts.len() == depth) else {
        return Ok(None);
    };
    let mut all = Vec::new();
    for (subscript, iterator) in subscripts(index)?.iter().zip(statement.iterators(depth)?) {
        let values = statement
            .domain
            .apply(&Map::from_pw_aff(&subscript.sub(&iterator)?)?)?
            .project_out_all_params()?;
        match (values.dim_min_val(0)?.to_i64()?, values.dim_max_val(0)?.to_i64()?) {
            (Some(least), Some(most)) if least >= -WIDEST && most <= WIDEST => all.push((least, most)),
            _ => return Ok(None),
        }
    }
    Ok(Some(all))
}

/// `statements` as a stage with no margins, if they share `depth` loops and each iteration keeps to its own elements of what
/// they write. Also returns where those are.
fn stage(
    program: &Program,
    licence: Licence,
    statements: Range<usize>,
    depth: usize,
) -> Result<Option<(Stage, BTreeMap<VarId, Margins>)>> {
    let all = &program.statements[statements.clone()];
    let is_plain = |one: &Placed| {
        licence.covers(one)
            && !one.is_opaque
            && one.reduction.is_none()
            && one.shared_loops(&all[0]) >= depth
            && one.loops[..depth].iter().all(|level| level.direction > 0)
    };
    if !all.iter().all(is_plain) {
        return Ok(None);
    }
    let written = BTreeSet::from_iter(all.iter().flat_map(Placed::writes).map(|write| write.variable));
    let mut places = BTreeMap::new();
    for (statement, variable) in
        all.iter().flat_map(|one| written.iter().map(move |variable| (one, *variable)))
    {
        for access in statement.accesses(variable) {
            let Some(own) = distances(statement, access, depth)? else { return Ok(None) };
            if own.iter().any(|(least, most)| least != most)
                || *places.entry(variable).or_insert(own.clone()) != own
            {
                return Ok(None);
            }
        }
    }
    Ok(Some((Stage { statements, written, margins: vec![(0, 0); depth] }, places)))
}

/// The longest run of stages that ends with `last`, each of which only feeds later ones.
fn chain(program: &Program, licence: Licence, last: Range<usize>, depth: usize) -> Result<Vec<Stage>> {
    let end = last.end;
    let writes_scratch =
        |one: &Placed| one.writes().iter().all(|write| program.variable(write.variable).is_scratch);
    let is_fed = |start: usize| start > 0 && writes_scratch(&program.statements[start - 1]);
    let mut stages = Vec::new();
    if is_fed(last.start) {
        stages.extend(stage(program, licence, last, depth)?.map(|(stage, _)| stage));
    }
    while let Some(start) = stages.first().map(|first| first.statements.start).filter(|start| is_fed(*start))
    {
        let Some((mut own, places)) = stage(program, licence, nest_before(program, start), depth)? else {
            break;
        };
        let is_overwritten = |one: &Placed| {
            stages.iter().flat_map(|later| &later.written).any(|id| !one.accesses(*id).is_empty())
        };
        let mut is_inner = !program.statements[own.statements.clone()].iter().any(is_overwritten);
        for (variable, place) in &places {
            is_inner = is_inner
                && program.variable(*variable).is_scratch
                && program.has_flow(*variable)
                && program.users(*variable).iter().all(|at| (own.statements.start..end).contains(at))
                && program.flow(*variable)?.may_no_source()?.is_empty()?;
            for (later, at) in
                stages.iter().flat_map(|later| later.statements.clone().map(move |at| (later, at)))
            {
                for read in program.statements[at].accesses(*variable) {
                    let reach = distances(&program.statements[at], read, depth)?;
                    is_inner &= reach.is_some();
                    for (axis, (least, most)) in reach.into_iter().flatten().enumerate() {
                        let margin = &mut own.margins[axis];
                        margin.0 = margin.0.min(later.margins[axis].0 + least - place[axis].0);
                        margin.1 = margin.1.max(later.margins[axis].1 + most - place[axis].0);
                    }
                }
            }
        }
        let grown = own
            .margins
            .iter()
            .rev()
            .zip(SIDES)
            .map(|((least, most), side)| 1.0 + (most - least) as f64 / side as f64);
        if !is_inner || grown.product::<f64>() > MOST_REPEATED {
            break;
        }
        stages.insert(0, own);
    }
    Ok(stages)
}

/// The size of a tile along each of the `depth` loops of `stages` that is long, if the arrays are large.
fn sizes(program: &Program, stages: &[Stage], depth: usize) -> Result<Option<Vec<Option<i64>>>> {
    let mut all = Set::empty(&Space::set(depth)?)?;
    for at in stages.iter().flat_map(|stage| stage.statements.clone()) {
        all = all.union(&program.statements[at].prefix(depth)?.range()?.project_out_all_params()?)?;
    }
    let inner = stages[..stages.len() - 1].iter().flat_map(|stage| &stage.written);
    let bytes: u64 = inner.map(|id| program.element_type(*id).size()).sum();
    // Memory bounds a chain of two, and streams whole rows fastest. So that gives half of its rows for more columns.
    let is_low = matches!(stages[0].margins[..], [.., (least, most), _] if most - least <= LOW);
    let rows = if stages.len() == 2 && is_low { SIDES[1] / 2 } else { SIDES[1] };
    let widest = 1 << (ROOM / rows / bytes.max(1) as i64).max(SIDES[0]).ilog2();
    let mut sides = [widest, rows, SIDES[2]].into_iter();
    let mut sizes = vec![None; depth];
    let mut points = 1.0;
    for axis in (0..depth).rev() {
        let ends = all.dim_min_val(axis)?.to_i64()?.zip(all.dim_max_val(axis)?.to_i64()?);
        let length = ends.map_or(f64::INFINITY, |(first, last)| (last - first + 1) as f64);
        points *= length;
        if length > SHORT as f64 {
            sizes[axis] = sides.next();
        }
    }
    Ok((points >= LARGE).then_some(sizes))
}

/// Puts `stages` in common loops over tiles. Their own loops then count from a tile's corner.
fn tile(program: &mut Program, stages: &[Stage], depth: usize) -> Result<Option<String>> {
    let Some(sizes) = sizes(program, stages, depth)? else { return Ok(None) };
    let tiled = Vec::from_iter(sizes.iter().enumerate().filter_map(|(axis, size)| Some((axis, (*size)?))));
    let loops = Vec::from_iter(tiled.iter().map(|_| Level { id: program.new_loop(), direction: 1 }));
    let mut temporaries = BTreeMap::new();
    for variable in stages[..stages.len() - 1].iter().flat_map(|stage| &stage.written) {
        temporaries.insert(
            *variable,
            program.temporary(*variable, program.element_type(*variable), tiled.len() + depth)?,
        );
    }
    for (stage, at) in stages.iter().flat_map(|stage| stage.statements.clone().map(move |at| (stage, at))) {
        let old = &program.statements[at];
        let mut new = program.beside(old, &old.domain)?;
        let space = Space::named_set(&new.name, tiled.len() + old.loops.len())?;
        let variable = |at| PwAff::variable(&space, at);
        let tiles = (0..tiled.len()).map(variable).collect::<Result<Vec<_>>>()?;
        let mut corner = vec![PwAff::constant(&space, 0)?; old.loops.len()];
        let mut reach = Set::universe(&space)?;
        for ((axis, size), tile) in tiled.iter().copied().zip(&tiles) {
            corner[axis] = tile.scale(&Val::int(size)?)?;
            let (least, most) = stage.margins[axis];
            reach = reach.lower_bound_val(Dim::Set, tiled.len() + axis, &Val::int(least)?)?;
            reach = reach
                .intersect(&variable(tiled.len() + axis)?.lt_set(&PwAff::constant(&space, size + most)?)?)?;
        }
        let iterators =
            corner.iter().enumerate().map(|(axis, corner)| corner.add(&variable(tiled.len() + axis)?));
        let to_old =
            MultiPwAff::from_parts(&space, &old.domain.space()?, &iterators.collect::<Result<Vec<_>>>()?)?;
        let domain = old.domain.preimage_piecewise(&to_old)?.intersect(&reach)?.coalesce()?;

        let moved = |access: &Access, temporary: VarId| {
            let mut index = tiles.clone();
            for (subscript, corner) in access.subscripts.iter().zip(&corner) {
                let Subscript::Affine(subscript) = subscript else { unreachable!("each has its distance") };
                index.push(subscript.sub(corner)?);
            }
            Ok(Access {
                certain: access.certain,
                ..program.access(temporary, access.kind, &index, &access.relation.domain()?)?
            })
        };
        let mut body = program.narrowed(&old.body, &to_old, &domain)?;
        let mut result: Result<()> = Ok(());
        body.rewrite(&mut |expr| {
            if let ExprKind::Access(access) = &mut expr.kind
                && let Some(temporary) = temporaries.get(&access.variable)
            {
                result = result.clone().and_then(|()| moved(access, *temporary)).map(|new| **access = new);
            }
        });
        result?;
        new.loops.splice(..0, loops.iter().copied());
        new.statement
            .iterators
            .splice(..0, tiled.iter().map(|(axis, _)| format!("{}_block", old.iterators[*axis])));
        (new.statement.domain, new.statement.body) = (domain, body);
        program.statements[at] = new;
    }
    let mut start = stages[0].statements.start;
    for stage in &stages[1..] {
        if !join(program, start..stage.statements.start, stage.statements.clone())? {
            start = stage.statements.start;
        }
    }
    for temporary in temporaries.values() {
        contract(program, *temporary)?;
    }
    let names = Vec::from_iter(temporaries.keys().map(|id| quoted(program, *id)));
    Ok(Some(format!("each tile computes its own part of {}", names.join(", "))))
}

/// Whether all accesses of the statements `among` to `variable` name the same element in one iteration of their loops.
fn is_pointwise(program: &Program, among: Range<usize>, variable: VarId) -> Result<bool> {
    let mut first = None::<Map>;
    for (at, access) in program.accesses(variable).into_iter().filter(|(at, _)| among.contains(at)) {
        let own = program.statements[at].touched(access)?.reset_tuple_id(Dim::In)?;
        if !own.is_subset(first.get_or_insert(own.clone()))? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Moves the statements of a `later` stage into the loops of those `before` it, if they need only the results of their own point.
fn join(program: &mut Program, before: Range<usize>, later: Range<usize>) -> Result<bool> {
    let (first, all) = (program.statements[before.start].clone(), before.start..later.end);
    for (at, other) in program.statements[all.clone()].iter().enumerate() {
        let head = &program.statements[if at < before.len() { before.start } else { later.start }];
        let is_alike = other.loops == head.loops
            && other.loops.len() == first.loops.len()
            && other.domain.reset_tuple_id()?.is_equal(&first.domain.reset_tuple_id()?)?;
        let mut writes = other.writes().into_iter();
        if !is_alike || writes.any(|write| is_pointwise(program, all.clone(), write.variable) != Ok(true)) {
            return Ok(false);
        }
    }
    program.statements[later].iter_mut().for_each(|statement| statement.loops = first.loops.clone());
    Ok(true)
}

/// Replaces `temporary` by a local variable, if each element is written and used in one iteration.
fn contract(program: &mut Program, temporary: VarId) -> Result<()> {
    let users = program.users(temporary);
    let (first, last) = (users[0], users[users.len() - 1]);
    let loops = &program.statements[first].loops;
    if *loops == program.statements[last].loops
        && loops.len() == program.variable(temporary).rank
        && is_pointwise(program, first..last + 1, temporary)?
    {
        let mut trial = program.clone();
        let scalar = trial.temporary(temporary, program.element_type(temporary), 0)?;
        users.into_iter().try_for_each(|at| trial.redirect(at, [temporary, scalar], &[], |_| true))?;
        if privatise::merge(&mut trial, scalar)?.is_some() {
            *program = trial;
        }
    }
    Ok(())
}
