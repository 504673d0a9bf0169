//! What it takes to check the arguments of a region's function before a call.

use scopc_frontend::{Extent, Function, Layout, Linear, Region, Storage, Type, TypeKind, Variable};
use scopc_isl::{Dim, Map, PwAff, Result, Set, Space, Val};
use serde_json::{Value, json};

/// `scalar` is absent unless `ty` is a number, or points to numbers that follow each other.
fn described(name: &str, ty: &Type) -> Value {
    let (extents, element) = ty.shape();
    let lengths = extents.into_iter().map(|extent| match extent {
        Extent::Constant(length) => Some(length.to_string()),
        Extent::Variable(text, _) => Some(text.clone()),
        Extent::Unknown => None,
    });
    json!({
        "name": name,
        "type": ty.to_string(),
        "scalar": element.scalar().map(|scalar| scalar.name()),
        "lengths": Vec::from_iter(lengths),
        "is_const": element.qualifiers.constant,
        "is_restrict": ty.qualifiers.restrict,
    })
}

/// Null if the header cannot be read.
pub fn signature(function: &Function) -> Value {
    let Some((parameters, result)) = function.parameters.as_ref().zip(function.result.as_ref()) else {
        return Value::Null;
    };
    json!({
        "parameters": Vec::from_iter(parameters.iter().map(|(name, ty)| described(name, ty))),
        "result": (result.kind != TypeKind::Void).then(|| described("", result)),
    })
}

/// The factor of each of the model's subscripts in the first one of C, if `value` knows the sizes in those.
fn strides(variable: &Variable, value: impl Fn(&Linear) -> Option<i64>) -> Option<Vec<i64>> {
    match &variable.layout {
        Layout::Declared | Layout::Table => Some(vec![1]),
        Layout::Strided { strides, .. } => strides.iter().map(value).chain([Some(1)]).collect(),
        Layout::Flat { pitches, .. } => (0..=pitches.len())
            .map(|at| pitches[at..].iter().try_fold(1, |all: i64, pitch| all.checked_mul(value(pitch)?)))
            .collect(),
    }
}

/// For the accesses that are certain to happen if the function's integer arguments have these `sizes`: the pointer, and the least
/// and the greatest value of its first subscript.
pub fn reaches(region: &Region, sizes: &[(String, i64)]) -> Result<Vec<(String, i64, i64)>> {
    let is_as_passed = |variable: &Variable| variable.storage == Storage::Argument && !variable.reassigned;
    let size = |variable: &Variable| {
        sizes.iter().find(|one| one.0 == variable.name && is_as_passed(variable)).map(|one| one.1)
    };
    let sum = |sum: &Linear| {
        sum.terms.iter().try_fold(sum.constant, |all, (id, factor)| {
            all.checked_add(size(region.variable(*id))?.checked_mul(*factor)?)
        })
    };
    let unit = Space::unit()?;
    let mut known = Set::universe(&unit)?;
    let parameters = region.variables.iter().filter(|one| one.is_parameter);
    for (variable, value) in parameters.clone().filter_map(|one| Some((one, size(one)?))) {
        known = known
            .intersect(&PwAff::parameter(&unit, &variable.tuple)?.eq_set(&PwAff::constant(&unit, value)?)?)?;
    }
    let is_known = |name: Option<String>| {
        parameters.clone().any(|one| Some(&one.tuple) == name.as_ref() && size(one).is_some())
    };
    let mut all = Vec::new();
    for statement in &region.statements {
        for (access, _) in statement.body.accesses().into_iter().filter(|one| one.0.certain) {
            let variable = region.variable(access.variable);
            let Some(strides) =
                strides(variable, sum).filter(|_| variable.rank > 0 && is_as_passed(variable))
            else {
                continue;
            };
            let elements = statement.domain.apply(&access.relation)?;
            let space = elements.space()?;
            let mut offset = PwAff::constant(&space, 0)?;
            for (at, stride) in strides.into_iter().enumerate() {
                offset = offset.add(&PwAff::variable(&space, at)?.scale(&Val::int(stride)?)?)?;
            }
            let mut is_fixed = true;
            for at in 0..space.dim(Dim::Param)? {
                is_fixed &= is_known(space.dim_name(Dim::Param, at)?)
                    || !elements.involves_dims(Dim::Param, at, 1)?;
            }
            let offsets = elements
                .intersect_params(&known)?
                .apply(&Map::from_pw_aff(&offset)?)?
                .project_out_all_params()?;
            let ends = offsets.dim_min_val(0)?.to_i64()?.zip(offsets.dim_max_val(0)?.to_i64()?);
            all.extend(
                ends.filter(|_| is_fixed).map(|(least, greatest)| (variable.name.clone(), least, greatest)),
            );
        }
    }
    Ok(all)
}
