//! Narrows a region to the sizes that a design is built for. At any others the original runs.

use std::str::FromStr;

use scopc_frontend::{AccessKind, Diagnostic, Region};
use scopc_isl::{Map, PwAff, Result, Set, Space};
use scopc_scop::Scop;

/// The value of a size, as `n=200`, or its range, as `n=0..200`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    name: String,
    first: i64,
    last: i64,
}

impl FromStr for Parameter {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Parameter, String> {
        let parsed = || {
            let (name, values) = text.split_once('=')?;
            let (first, last) = values.split_once("..").unwrap_or((values, values));
            let first = first.parse().ok()?;
            let last = last.parse().ok()?;
            (first <= last).then(|| Parameter { name: name.into(), first, last })
        };
        parsed().ok_or("expected NAME=VALUE, or NAME=LEAST..MOST".into())
    }
}

impl std::fmt::Display for Parameter {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Parameter { name, first, last } = self;
        if first == last { write!(f, "{name}={first}") } else { write!(f, "{name}={first}..{last}") }
    }
}

impl Parameter {
    #[doc(hidden)]
    pub fn is_of(&self, region: &Region) -> bool {
        region.variables.iter().any(|variable| variable.is_parameter && variable.name == self.name)
    }
}

/// `region` where its sizes are those `given`, and its accesses stay within the constant extents of their arrays.
pub fn narrowed(region: &Region, given: &[Parameter]) -> Result<Region> {
    let mut narrow = region.clone();
    let unit = Space::unit()?;
    let mut known = region.context.clone();
    for Parameter { name, first, last } in given {
        for variable in
            region.variables.iter().filter(|variable| variable.is_parameter && variable.name == *name)
        {
            let value = PwAff::parameter(&unit, &variable.tuple)?;
            let holds = value
                .ge_set(&PwAff::constant(&unit, *first)?)?
                .intersect(&value.le_set(&PwAff::constant(&unit, *last)?)?)?;
            known = known.intersect(&holds)?;
            narrow.assume(
                holds,
                variable.span,
                format!("`{name}` cannot have the value that --param gives it"),
                "use constant sizes in place of --param",
            );
        }
    }
    for (access, span) in region.statements.iter().flat_map(|statement| statement.body.accesses()) {
        let variable = region.variable(access.variable);
        if access.index.is_none() || access.kind == AccessKind::Kill || !variable.extent.is_bounded()? {
            continue;
        }
        let holds =
            access.relation.range()?.remove_divs()?.subtract(&variable.extent)?.params()?.complement()?;
        // An access that data guards may reach further at sizes that are fine.
        let is_needed = || {
            Ok::<_, scopc_isl::Error>(
                access.certain || range(&subscripts(&access.relation, &known)?)?.is_none(),
            )
        };
        if !known.is_subset(&holds)? && is_needed()? && !known.intersect(&holds)?.is_empty()? {
            known = known.intersect(&holds)?.coalesce()?;
            narrow.assume(
                holds,
                span,
                format!("this access leaves the declared extent of `{}`", variable.name),
                "bound the loops by the arrays' extents",
            );
        }
    }
    narrow.expected.extend(region.called_with.iter().cloned());
    // An array that nothing else bounds is as large as the file's calls make it.
    for (access, span) in region.statements.iter().flat_map(|statement| statement.body.accesses()) {
        let elements = access.relation.range()?;
        for (name, most) in region.called_with.iter().filter(|_| access.index.is_some()) {
            let Some(size) = region.variables.iter().find(|one| one.is_parameter && one.name == *name) else {
                continue;
            };
            let value = PwAff::parameter(&unit, &size.tuple)?;
            let holds = value.le_set(&PwAff::constant(&unit, *most)?)?;
            if is_open(&elements.intersect_params(&known)?)?
                && elements.used_params()?.contains(&size.tuple)
                && !known.is_subset(&holds)?
            {
                known = known.intersect(&holds)?;
                narrow.assume(
                    holds,
                    span,
                    format!("`{name}` is above {most}, which the file passes"),
                    "give its range with --param",
                );
            }
        }
    }
    Ok(narrow)
}

/// Whether some subscript of `elements` has no bound.
fn is_open(elements: &Set) -> Result<bool> {
    let mut dims = 0..elements.dim(scopc_isl::Dim::Set)?;
    dims.try_fold(false, |found, dim| {
        Ok(found || range(&scopc_scop::offload::subscript(elements, dim)?)?.is_none())
    })
}

fn subscripts(relation: &Map, context: &Set) -> Result<Set> {
    scopc_scop::offload::subscript(&relation.range()?.intersect_params(context)?, 0)
}

/// A range that is longer than this comes from a type, and not from an array.
const LONGEST: i64 = 1 << 28;

/// The least and the greatest of `values`, a set of one dimension, for any parameters. It is 0 to 0 if there are none.
pub fn range(values: &Set) -> Result<Option<(i64, i64)>> {
    let values = values.project_out_all_params()?;
    if values.is_empty()? {
        return Ok(Some((0, 0)));
    }
    let ends = values.dim_min_val(0)?.to_i64()?.zip(values.dim_max_val(0)?.to_i64()?);
    Ok(ends.filter(|(first, last)| last.checked_sub(*first).is_some_and(|length| length < LONGEST)))
}

/// The range of `function` on `domain`, at the sizes that `scop` allows.
pub fn range_of(scop: &Scop, function: &PwAff, domain: &Set) -> Result<Option<(i64, i64)>> {
    range(&domain.intersect_params(&scop.context)?.apply(&Map::from_pw_aff(function)?)?)
}

/// Says what to supply for an array whose elements `touched` have no bound.
pub fn unbounded(scop: &Scop, variable: &scopc_frontend::Variable, touched: &Set) -> Result<Diagnostic> {
    let mut flags = Vec::new();
    let touched = touched.gist_params(&scop.context)?;
    for size in scop.region.variables.iter().filter(|variable| variable.is_parameter) {
        let value = PwAff::parameter(&Space::set(0)?, &size.tuple)?;
        let is_used = !touched.project_out_param(&scopc_isl::Id::new(&size.tuple)?)?.is_subset(&touched)?;
        if is_used && range_of(scop, &value, &Set::universe(&Space::set(0)?)?)?.is_none() {
            flags.push(format!("--param {}=0..MOST", size.name));
        }
    }
    let message = format!("`{}` needs a buffer, and nothing bounds its size", variable.name);
    Ok(Diagnostic::new(variable.span, message).with_hint(match flags.is_empty() {
        true => "declare it with constant extents".into(),
        false => format!("declare it with constant extents, or pass {}", flags.join(" ")),
    }))
}

/// The sizes that nothing gives a value or a bound.
pub fn guessed(scop: &Scop) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for size in scop.region.variables.iter().filter(|variable| variable.is_parameter) {
        let value = PwAff::parameter(&Space::set(0)?, &size.tuple)?;
        let most = Map::from_pw_aff(&value)?
            .intersect_params(&scop.context)?
            .range()?
            .project_out_all_params()?
            .dim_max_val(0)?;
        let is_open = most.to_i64()?.is_none_or(|most| most >= LONGEST);
        names.extend(
            (is_open && scop.region.expected.iter().all(|one| one.0 != size.name)).then(|| size.name.clone()),
        );
    }
    Ok(names)
}

/// The sizes that estimates are for: the largest that are plausible. Each comes with its name.
pub fn expected(scop: &Scop) -> Result<(Set, Vec<(String, i64)>)> {
    let mut sizes = scop.typical.clone();
    let mut values = Vec::new();
    for variable in scop.region.variables.iter().filter(|variable| variable.is_parameter) {
        let value = PwAff::parameter(&Space::set(0)?, &variable.tuple)?;
        let all = Map::from_pw_aff(&value)?.intersect_params(&sizes)?.range()?.project_out_all_params()?;
        let Some(most) = all.dim_max_val(0)?.to_i64()? else { continue };
        sizes = sizes.intersect(&value.eq_set(&PwAff::constant(&Space::set(0)?, most)?)?.params()?)?;
        values.push((variable.name.clone(), most));
    }
    Ok((sizes, values))
}
