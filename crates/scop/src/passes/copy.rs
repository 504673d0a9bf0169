//! Lets a statement read from a copy of a matrix that its nest also writes.

use scopc_frontend::{Access, AccessKind, VarId};
use scopc_isl::{Dim, Id, Map, MultiAff, PwAff, Result, Set, Space, UnionMap};

use super::{Licence, quoted};
use crate::program::{Level, Placed, Program, assignment, subscripts};

/// For each subscript, whether it has each of the statement's iterators.
fn iterators(access: &Access) -> Result<Vec<Vec<bool>>> {
    let has = |subscript: &PwAff| {
        (0..subscript.dim(Dim::In)?).map(|at| subscript.involves_dims(Dim::In, at, 1)).collect()
    };
    access.index.as_ref().map_or(Ok(Vec::new()), subscripts)?.iter().map(has).collect()
}

/// The writes of `variable` in the outermost loop around `statement`.
fn writes<'a>(program: &'a Program, statement: &Placed, variable: VarId) -> Vec<(&'a Placed, &'a Access)> {
    let all = program.writes(variable).into_iter().map(|(at, write)| (&program.statements[at], write));
    all.filter(|(writer, _)| writer.shared_loops(statement) > 0).collect()
}

/// One read for each element of such a matrix that `is_wanted` picks by its [`iterators`].
fn reads(
    program: &Program,
    statement: &Placed,
    is_wanted: impl Fn(&[Vec<bool>]) -> bool,
) -> Result<Vec<Access>> {
    let mut found = Vec::<Access>::new();
    for (access, _) in statement.body.accesses() {
        if access.kind == AccessKind::Read
            && access.index.is_some()
            && access.subscripts.len() == 2
            && is_wanted(&iterators(access)?)
            && !writes(program, statement, access.variable).is_empty()
            && program.left_out(access.variable).is_none()
            && !found.iter().any(|other| other.is_same_element(access) == Ok(true))
            && is_certain(statement, access)
        {
            found.push(access.clone());
        }
    }
    Ok(found)
}

/// Whether each instance touches the element, so that it exists.
fn is_certain(statement: &Placed, access: &Access) -> bool {
    let is_total = |access: &Access| {
        access.relation.domain().and_then(|own| statement.domain.is_subset(&own)) == Ok(true)
    };
    let mut all = statement.accesses(access.variable).into_iter();
    all.any(|other| other.certain && other.is_same_element(access) == Ok(true) && is_total(other))
}

fn swapped(index: &[PwAff]) -> Vec<PwAff> {
    index.iter().rev().cloned().collect()
}

/// Sends the reads in statement `at` of the same element as `read` to `copy`, with the subscripts that `index` makes of theirs.
fn redirect(
    program: &mut Program,
    at: usize,
    read: &Access,
    copy: VarId,
    index: fn(&[PwAff]) -> Vec<PwAff>,
) -> Result<()> {
    let is_same =
        |access: &Access| access.kind == AccessKind::Read && access.is_same_element(read) == Ok(true);
    program.move_accesses(at, [read.variable, copy], is_same, |own| index(&own))
}

/// Gives `statement` the body `to[...] = from[...]`.
fn fill(
    program: &Program,
    mut statement: Placed,
    to: (VarId, &[PwAff]),
    from: (VarId, &[PwAff]),
) -> Result<Placed> {
    let place = program.element(to.0, AccessKind::Write, to.1, &statement.domain)?;
    statement.statement.body =
        assignment(place, program.element(from.0, AccessKind::Read, from.1, &statement.domain)?);
    Ok(statement)
}

/// A statement with no code in the outer `depth` loops of `like`, and in new ones for the rest of `instances`.
fn in_new_loops(program: &Program, like: &Placed, depth: usize, instances: &Set) -> Result<Placed> {
    let mut statement = program.beside(like, instances)?;
    statement.loops[depth..]
        .iter_mut()
        .for_each(|level| *level = Level { id: program.new_loop(), direction: 1 });
    Ok(statement)
}

/// Saves the row of a matrix that all iterations of a loop read, before that loop. Later steps of the loop around it then
/// need not wait for those reads.
pub fn snapshot(program: &mut Program, licence: Licence) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let mut nests = Vec::new();
    let mut at = 0;
    while let Some(statement) = program.statements.get(at).cloned() {
        at += 1;
        if !licence.covers(&statement) || statement.is_opaque {
            continue;
        }
        for read in reads(program, &statement, |has| {
            has[0] == [true, false, false] && has[1] == [false, false, true]
        })? {
            let is_inside = |at: &usize| program.statements[*at].shared_loops(&statement) > 1;
            let inside = Vec::from_iter((0..program.statements.len()).filter(is_inside));
            let (users, row) = readers(program, &inside, &read)?;
            if !can_save(program, &statement, &row, read.variable)? {
                continue;
            }
            let copy = program.temporary(read.variable, program.element_type(read.variable), 2)?;
            // Each reader's part has its own statement, since the parts may be ready at very different times.
            let mut saved = Map::empty(&row.space()?)?;
            let mut savers = Vec::new();
            for (user, read) in users {
                let own = program.statements[user]
                    .prefix(1)?
                    .reverse()?
                    .apply_range(&read.relation)?
                    .subtract(&saved)?;
                redirect(program, user, &read, copy, <[_]>::to_vec)?;
                saved = saved.union(&own)?;
                savers.extend((!own.is_empty()?).then_some(own));
            }
            for own in savers {
                let saver = in_new_loops(
                    program,
                    &statement,
                    1,
                    &own.wrap()?.flat_product(&Set::universe(&Space::set(0)?)?)?,
                )?;
                let index = &saver.iterators(3)?[1..];
                program
                    .statements
                    .insert(inside[0], fill(program, saver, (copy, index), (read.variable, index))?);
                at += 1;
            }
            nests.push(statement.loops[0].id);
            notes.push(format!("{} reads a saved row of {}", statement.name, quoted(program, read.variable)));
        }
        // Without a saved row that would gain nothing.
        if statement.loops.first().is_none_or(|outermost| !nests.contains(&outermost.id)) {
            continue;
        }
        for read in reads(program, &statement, |has| {
            has[0] == [false, true, false] && has[1] == [true, false, false]
        })? {
            if save_element(program, at - 1, &read)? {
                notes.push(format!(
                    "{} reads a saved column of {}",
                    statement.name,
                    quoted(program, read.variable)
                ));
                at += 1;
            }
        }
    }
    Ok(notes)
}

/// Saves what `read` is to the innermost loop of statement `at`, if that loop leaves it alone and later steps of the outermost
/// do not.
fn save_element(program: &mut Program, at: usize, read: &Access) -> Result<bool> {
    let statement = program.statements[at].clone();
    let is_alone = program.statements.iter().filter(|other| other.shared_loops(&statement) > 2).count() == 1;
    let ([write], true) = (&statement.writes()[..], is_alone) else {
        return Ok(false);
    };
    let outer = statement.prefix(2)?;
    if outer.is_injective()? {
        return Ok(false);
    }
    let element = outer.reverse()?.apply_range(&read.relation)?;
    if write.variable != read.variable
        || !element.intersect(&outer.reverse()?.apply_range(&write.relation)?)?.is_empty()?
        || !is_rewritten(
            program,
            &statement,
            &statement.prefix(1)?.reverse()?.apply_range(&read.relation)?,
            read.variable,
        )?
    {
        return Ok(false);
    }
    let saver = program.beside(&statement, &outer.range()?)?;
    let index = subscripts(
        &element
            .intersect_domain(&outer.range()?)?
            .set_tuple_id(Dim::In, &Id::new(&saver.name)?)?
            .function()?,
    )?;
    // With one element in each step, the step is enough to name it.
    let kept: fn(&[PwAff]) -> Vec<PwAff> = match saver.prefix(1)?.is_injective()? {
        true => |index| index[1..].to_vec(),
        false => <[_]>::to_vec,
    };
    let copy = program.temporary(read.variable, program.element_type(read.variable), kept(&index).len())?;
    redirect(program, at, read, copy, kept)?;
    program.statements.insert(at, fill(program, saver, (copy, &kept(&index)), (read.variable, &index))?);
    Ok(true)
}

/// The reads like `read` in the statements `inside` a loop, and `{ [outermost iterator] -> Array[] }` for what they touch.
fn readers(program: &Program, inside: &[usize], read: &Access) -> Result<(Vec<(usize, Access)>, Map)> {
    let mut users = Vec::new();
    let mut row = Map::empty(&Space::set(1)?.to(&read.relation.space()?.range()?)?)?;
    for at in inside {
        let statement = &program.statements[*at];
        let all = reads(program, statement, |has| has[0] == [true, false, false] && !has[1][1])?;
        for own in all.into_iter().filter(|own| own.variable == read.variable) {
            row = row.union(&statement.prefix(1)?.reverse()?.apply_range(&own.relation)?)?;
            users.push((*at, own));
        }
    }
    Ok((users, row.coalesce()?))
}

/// Whether each step has a `row` of its own, which a later step writes, and the second loop around `statement` does not.
fn can_save(program: &Program, statement: &Placed, row: &Map, variable: VarId) -> Result<bool> {
    for (writer, write) in writes(program, statement, variable) {
        if writer.shared_loops(statement) > 1
            && !steps(row, writer, write)?.equate(Dim::In, 0, Dim::Out, 0)?.is_empty()?
        {
            return Ok(false);
        }
    }
    Ok(is_rewritten(program, statement, row, variable)? && row.is_injective()?)
}

/// `{ [step that reads] -> [step that writes] }`, where `read` is `{ [step] -> Array[] }`.
fn steps(read: &Map, writer: &Placed, write: &Access) -> Result<Map> {
    read.apply_range(&write.relation.reverse()?)?.apply_range(&writer.prefix(1)?)
}

/// Whether a later step of the outermost loop around `statement` writes what one step has `read`.
fn is_rewritten(program: &Program, statement: &Placed, read: &Map, variable: VarId) -> Result<bool> {
    for (writer, write) in writes(program, statement, variable) {
        let steps = steps(read, writer, write)?;
        let steps = if writer.loops[0].direction > 0 { steps } else { steps.reverse()? };
        if !steps.order_lt(Dim::In, 0, Dim::Out, 0)?.is_empty()? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Copies a matrix before a nest that overwrites it, for the reads that see only what it held at the start.
pub fn initial(program: &mut Program, licence: Licence) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let mut at = 0;
    while let Some(statement) = program.statements.get(at).cloned() {
        at += 1;
        if !licence.covers(&statement) || statement.is_opaque || statement.loops.len() < 3 {
            continue;
        }
        for read in reads(program, &statement, |_| true)? {
            let Some(elements) = initially_read(program, &statement, &read)? else { continue };
            let copy = program.temporary(read.variable, program.element_type(read.variable), 2)?;
            redirect(program, at - 1, &read, copy, <[_]>::to_vec)?;
            let saver = in_new_loops(program, &statement, 0, &elements)?;
            let index = saver.iterators(2)?;
            let first = program.statements.iter().position(|other| other.shared_loops(&statement) > 0);
            let saver = fill(program, saver, (copy, &index), (read.variable, &index))?;
            program.statements.insert(first.expect("the statement is in its nest"), saver);
            at += 1;
            notes.push(format!(
                "{} reads an initial copy of {}",
                statement.name,
                quoted(program, read.variable)
            ));
        }
    }
    Ok(notes)
}

/// The elements of `read`, if the nest of `statement` writes some of them, but only after they are read.
fn initially_read(program: &Program, statement: &Placed, read: &Access) -> Result<Option<Set>> {
    let touched = read.relation.intersect_domain(&statement.domain)?;
    let (reader, elements) = (program.position(&statement.domain)?, touched.range()?);
    let mut is_overwritten = false;
    for (writer, write) in writes(program, statement, read.variable) {
        let meetings = writer.touched(write)?.apply_range(&touched.reverse()?)?;
        let earlier =
            program.times([program.position(&writer.domain)?])?.lex_lt(&program.times([reader])?)?;
        if !earlier.extract_map(&meetings.space()?)?.intersect(&meetings)?.is_empty()? {
            return Ok(None);
        }
        is_overwritten |= !meetings.is_empty()?;
    }
    let is_whole = statement.domain.is_subset(&touched.domain()?)?;
    let is_target = statement.writes().iter().any(|write| write.is_same_element(read) == Ok(true));
    Ok((is_overwritten && is_whole && !is_target).then_some(elements))
}

/// Keeps a transposed copy of a matrix that an innermost loop reads down a column, if shallower statements fill it.
pub fn transpose(program: &mut Program, licence: Licence) -> Result<Vec<String>> {
    // The readers of one matrix in one nest share a copy.
    let mut copies = Vec::<Vec<(Placed, Access)>>::new();
    for statement in program.statements.iter().filter(|placed| licence.covers(placed) && !placed.is_opaque) {
        let Some(inner @ 2..) = statement.loops.len().checked_sub(1) else { continue };
        for read in reads(program, statement, |has| has[0][inner] && !has[1][inner])? {
            let is_alike = |(other, own): &(Placed, Access)| {
                own.variable == read.variable && other.shared_loops(statement) > 0
            };
            match copies.iter_mut().find(|readers| is_alike(&readers[0])) {
                Some(readers) => readers.push((statement.clone(), read)),
                None => copies.push(vec![(statement.clone(), read)]),
            }
        }
    }
    let mut notes = Vec::new();
    for readers in copies {
        if mirror(program, &readers)? {
            notes.extend(readers.iter().map(|(statement, read)| {
                format!("{} reads a transposed copy of {}", statement.name, quoted(program, read.variable))
            }));
        }
    }
    Ok(notes)
}

/// Sends the reads of `readers` to a transposed copy, which gets each value that they may see as soon as that exists.
fn mirror(program: &mut Program, readers: &[(Placed, Access)]) -> Result<bool> {
    let (statement, variable) = (&readers[0].0, readers[0].1.variable);
    let [_, may, must] = program.relations(variable)?;
    let mut sinks = UnionMap::empty()?;
    for (reader, read) in readers {
        for same in
            reader.accesses(variable).into_iter().filter(|access| access.is_same_element(read) == Ok(true))
        {
            sinks = sinks.add_map(&reader.touched(same)?)?;
        }
    }
    let flow =
        program.search(variable, &sinks)?.set_must_source(&must)?.set_may_source(&may)?.compute_flow()?;
    let mut sources = Vec::new();
    for instances in flow.may_dependence()?.domain()?.sets()? {
        let source = program.position(&instances)?;
        // The copy reads the element back, so it has to exist.
        let is_cheap =
            instances.free_dims()?.into_iter().filter(|is_free| *is_free).count() < statement.loops.len();
        match program.statements[source].writes()[..] {
            [write] if is_cheap && is_certain(&program.statements[source], write) => {
                sources.push((source, instances))
            }
            _ => return Ok(false),
        }
    }
    let copy = program.temporary(variable, program.element_type(variable), 2)?;
    for (reader, read) in readers {
        redirect(program, program.position(&reader.domain)?, read, copy, swapped)?;
    }
    sources.sort_by_key(|one| one.0);
    for (source, instances) in sources.into_iter().rev() {
        // The readers of a plain assignment need not wait for the matrix itself.
        let writer = &program.statements[source];
        let instances = if writer.definition().is_some() { writer.domain.clone() } else { instances };
        let copier = program.beside(writer, &instances)?;
        let to_source = MultiAff::prefix(&copier.domain.space()?, &instances.space()?)?;
        let written = writer.writes()[0].index.clone().expect("subscripts are affine");
        let index = subscripts(&written.pullback(&to_source)?)?;
        let turned = swapped(&index);
        let mut places = [(copy, &turned[..]), (variable, &index[..])];
        if let Some((_, value)) = program.statements[source].definition() {
            let place =
                program.element(copy, AccessKind::Write, &swapped(&subscripts(&written)?), &instances)?;
            program.statements[source].statement.body = assignment(place, value.clone());
            places.reverse();
        }
        program.statements.insert(source + 1, fill(program, copier, places[0], places[1])?);
    }
    for earlier in flow.may_no_source()?.range()?.sets()? {
        let copier = in_new_loops(program, statement, 0, &earlier)?;
        let index = copier.iterators(2)?;
        program.statements.insert(0, fill(program, copier, (copy, &swapped(&index)), (variable, &index))?);
    }
    Ok(true)
}
