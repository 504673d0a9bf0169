//! Turns the part that is a whole region into a scop.

use std::collections::BTreeSet;

use scopc_isl::{Dim, Id, MultiAff, PwAff, Result, Schedule, Set, Space, UnionSet};

use super::part::{Part, Pending, lifted};
use super::{Builder, Env, types};
use crate::counting::within;
use crate::pet::access::{bounded, with_values};
use crate::pet::term::{Mode, Program};
use crate::pet::{Array, Options, Scop, Statement};

pub fn scop(program: &Program, options: &Options) -> Result<Scop> {
    let mut builder = Builder::new(program, options, &program.root);
    let env = Env::new()?;
    let body = builder.node(&program.root, &env)?;
    let kills = program
        .dead
        .iter()
        .try_fold(Part::default(), |all, dead| all.beside(builder.kill_variable(*dead, None, &env)?))?;
    let mut scop = builder.assembled(body.then(kills)?)?;
    builder.bound_parameters(&mut scop)?;
    simplify(&mut scop)?;
    let schedule = scop.schedule.clone();
    scop.align_params()?;
    Ok(Scop { schedule, ..scop })
}

/// `references` counts the accesses so far.
fn statement(pending: Pending, references: &mut usize) -> Result<Statement> {
    let Pending { space, line, domain, body, .. } = pending;
    let mut whole = with_values(&space, domain.arguments.len())?;
    for (at, argument) in domain.arguments.iter().enumerate() {
        if let Some(name) = argument.as_access().map(|access| access.array()).transpose()?.flatten() {
            whole = whole.unwrap()?.set_dim_id(Dim::Out, at, &Id::new(&name)?)?.wrap()?;
        }
    }
    let counters = MultiAff::prefix(&space, &Space::set(domain.depth()?)?)?;
    let mut statement =
        Statement { line, domain: lifted(&domain.value, &whole)?, body, arguments: domain.arguments };
    for expr in statement.expressions_mut() {
        expr.map_accesses(|access| {
            access.reference = Some(format!("__pet_ref_{references}"));
            *references += 1;
            access.pull_back(&counters)
        })?;
    }
    Ok(statement)
}

/// Leaves out of each set what the context, and out of each access what its statement, implies.
fn simplify(scop: &mut Scop) -> Result<()> {
    let bounds = scop.value_bounds()?;
    for statement in &mut scop.statements {
        let instances = statement.instances()?;
        let possible = instances.intersect_params(&scop.context)?;
        statement.expressions_mut().into_iter().try_for_each(|expr| expr.gist(&possible, &bounds))?;
        let known = Set::universe(&instances.space()?)?.intersect_params(&scop.context)?;
        statement.domain = statement.domain.gist(&bounded(&known, &statement.arguments, &bounds)?)?;
    }
    for array in scop.arrays.iter_mut().filter(|array| array.uniquely_defined) {
        array.extent = array.extent.gist_params(&scop.context)?;
    }
    scop.schedule = scop.schedule.gist_domain_params(&scop.context)?;
    Ok(())
}

/// The space of the records that `space` is a member of.
fn owner(space: &Space) -> Result<Option<Space>> {
    space.is_wrapping()?.then(|| space.unwrap()?.domain()).transpose()
}

fn name(space: &Space) -> Result<String> {
    Ok(space.tuple_name(Dim::Set)?.unwrap_or_default())
}

impl Builder<'_> {
    /// The scop of `part`, with all its arrays. Nothing is simplified yet.
    pub(super) fn assembled(&mut self, part: Part) -> Result<Scop> {
        let mut references = 0;
        let everywhere = Set::universe(&Space::unit()?)?;
        let statements = part.statements.into_iter().map(|pending| statement(pending, &mut references));
        let mut scop = Scop {
            function: None,
            bytes: 0..0,
            indent: String::new(),
            context: part
                .invalid
                .iter()
                .try_fold(everywhere.clone(), |valid, invalid| valid.subtract(invalid))?,
            context_value: everywhere,
            schedule: part.order.map_or_else(|| Schedule::from_domain(&UnionSet::empty()?), Ok)?,
            types: Vec::new(),
            arrays: part.arrays,
            statements: statements.collect::<Result<_>>()?,
            implications: part.implications,
            independences: part.independences,
        };
        self.add_arrays(&mut scop)?;
        Ok(scop)
    }

    /// Adds the arrays that the scop accesses and does not declare, and the types of all.
    fn add_arrays(&mut self, scop: &mut Scop) -> Result<()> {
        // The names of the variables, and of the arrays of records with a member that is accessed.
        let (mut used, mut owners) = (BTreeSet::new(), BTreeSet::new());
        for access in scop.statements.iter().flat_map(Statement::accesses) {
            let mut spaces = vec![access.index.space()?.range()?];
            for relation in access.stated.iter().flatten() {
                spaces.extend(relation.range()?.sets()?.iter().map(Set::space).collect::<Result<Vec<_>>>()?);
            }
            for mut space in spaces {
                while let Some(outer) = owner(&space)? {
                    owners.insert(name(&outer)?);
                    space = outer;
                }
                used.insert(name(&space)?);
            }
        }
        let declared = scop.arrays.iter().map(|array| array.name()).collect::<Result<Vec<_>>>()?;
        let mut elements = Vec::new();
        for root in used {
            let Some(variable) = self.named.get(&root).copied() else { continue };
            let mut arrays = Vec::new();
            for (array, ty) in self.with_members(variable)? {
                let space = array.extent.space()?;
                if owner(&space)?.as_ref().map(name).transpose()?.is_none_or(|outer| owners.contains(&outer))
                {
                    arrays.push(Array { outer: !array.declared && owners.contains(&name(&space)?), ..array });
                    elements.push(ty);
                }
            }
            let mut own = arrays.remove(0);
            own.live_out = self.program.pragmas.live_out.contains(&root);
            if let Some((least, greatest)) = self.program.pragmas.value_bounds.get(&root) {
                own.value_bounds = Some(within(&PwAff::variable(&Space::set(1)?, 0)?, *least..=*greatest)?);
            }
            match declared.iter().position(|known| *known == root) {
                Some(at) => scop.arrays[at] = Array { exposed: scop.arrays[at].exposed, ..own },
                None => {
                    scop.context = scop.context.intersect(&own.context)?;
                    scop.arrays.push(own);
                }
            }
            scop.arrays.extend(arrays);
        }
        scop.types = types::definitions(&elements);
        Ok(())
    }

    /// Adds what their types and the pragmas say about the parameters.
    fn bound_parameters(&self, scop: &mut Scop) -> Result<()> {
        let parameters = scop.context.space()?;
        let unit = Space::unit()?;
        for at in 0..parameters.dim(Dim::Param)? {
            let name = parameters.dim_name(Dim::Param, at)?.unwrap_or_default();
            if let Some(width) =
                self.named.get(&name).and_then(|variable| self.target(*variable, Mode::Read).width())
            {
                scop.context =
                    scop.context.intersect(&within(&PwAff::parameter(&unit, &name)?, width.range())?)?;
            }
        }
        for (name, least, greatest, initial) in &self.program.pragmas.parameters {
            let value = PwAff::parameter(&unit, name)?;
            let range = *least..=greatest.unwrap_or(i32::MAX.into());
            scop.context = scop.context.intersect(&within(&value, range)?)?;
            if let Some(initial) = initial {
                scop.context_value = scop.context_value.intersect(&within(&value, *initial..=*initial)?)?;
            }
        }
        scop.context = scop.context.coalesce()?;
        Ok(())
    }
}
