//! The arrays of variables and of their members.

use scopc_isl::{Dim, Map, MultiAff, PwAff, Result, Set, Space, Val};

use super::evaluate::member_space;
use super::part::lifted;
use super::{Builder, Env, types};
use crate::pet::Array;
use crate::pet::term::VarId;
use crate::{Extent, Record, Type, TypeKind};

/// The array with the shape of `ty`, as a set in `space`. `length` gives the lengths that are not constants.
fn shaped(space: &Space, ty: &Type, mut length: impl FnMut(usize) -> Result<Option<PwAff>>) -> Result<Array> {
    let (layers, element) = ty.layers();
    let mut array =
        Array::new(Set::universe(space)?, types::element_name(ty), element.natural_size().unwrap_or(0))?;
    array.element_is_record = element.record().is_some();
    for (at, layer) in layers.into_iter().enumerate() {
        array.extent = array.extent.lower_bound_val(Dim::Set, at, &Val::int(0)?)?;
        let extent = match &layer.kind {
            TypeKind::Array(_, extent) => extent,
            TypeKind::Pointer(_, extent) if layer.qualifiers.at_least => extent,
            _ => continue,
        };
        let length = match extent {
            Extent::Constant(length) => PwAff::constant(&Space::set(0)?, *length)?,
            Extent::Variable(_, number) if let Some(length) = length(*number)? => length,
            _ => continue,
        };
        array.context = array.context.intersect(&length.nonneg_set()?.params()?)?;
        let length = length.gist(&length.domain()?)?.pullback(&MultiAff::prefix(space, &Space::set(0)?)?)?;
        array.extent = array.extent.intersect(&PwAff::variable(space, at)?.lt_set(&length)?)?;
    }
    Ok(array)
}

/// Appends the arrays of all members of `owner`, at any depth and in order of name. A member that
/// leads back to one of the `open` records is not followed.
fn members<'t>(
    owner: Array,
    ty: &'t Type,
    open: &mut Vec<&'t Record>,
    found: &mut Vec<(Array, &'t Type)>,
) -> Result<()> {
    let element = ty.layers().1;
    let space = owner.extent.space()?;
    let record = element.record().filter(|record| !open.contains(record));
    found.push((owner.clone(), ty));
    let Some(record) = record else { return Ok(()) };
    let mut named = record.named_members();
    named.sort_by_key(|(name, _)| *name);
    open.push(record);
    for (name, member) in named {
        let rank = member.ty.layers().0.len();
        let mut array = shaped(&Space::set(rank)?, &member.ty, |_| Ok(None))?;
        let whole = member_space(&space, name, rank)?;
        let pairs = Map::from_domain_and_range(&owner.extent, &array.extent)?.wrap()?;
        (array.extent, array.context) = (lifted(&pairs, &whole)?, owner.context.clone());
        if member.ty.layers().1.record().is_some_and(types::is_inline) {
            array.element_type = "<subfield>".into();
        }
        members(array, &member.ty, open, found)?;
    }
    open.pop();
    Ok(())
}

impl<'a> Builder<'a> {
    fn array_in(&mut self, variable: VarId, env: &Env) -> Result<Array> {
        let found = &self.program.variables[variable.0];
        let space = Space::named_set(self.name(variable), found.ty.layers().0.len())?;
        shaped(&space, &found.ty, |number| {
            let length =
                found.lengths.get(&number).map(|length| self.value(length, env)).transpose()?.flatten();
            // An extent cannot depend on a loop's counter.
            match length {
                Some(length) if !length.involves_dims(Dim::In, 0, env.counters.len())? => {
                    length.project_domain_on_params()?.insert_domain(&Space::set(0)?).map(Some)
                }
                _ => Ok(None),
            }
        })
    }

    /// The array of a variable whose declaration is reached in `env`.
    pub(super) fn declared_array(&mut self, variable: VarId, env: &Env) -> Result<Array> {
        let array = Array { declared: true, ..self.array_in(variable, env)? };
        self.arrays.insert(variable, array.clone());
        Ok(array)
    }

    pub(super) fn array(&mut self, variable: VarId) -> Result<Array> {
        if !self.arrays.contains_key(&variable) {
            let array = self.array_in(variable, &Env::new()?)?;
            self.arrays.insert(variable, array);
        }
        Ok(self.arrays[&variable].clone())
    }

    /// The variable's array and then those of its members, each with its type.
    pub(super) fn with_members(&mut self, variable: VarId) -> Result<Vec<(Array, &'a Type)>> {
        let mut found = Vec::new();
        members(self.array(variable)?, &self.program.variables[variable.0].ty, &mut Vec::new(), &mut found)?;
        Ok(found)
    }
}
