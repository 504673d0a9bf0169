//! Takes a marked region apart into its nests.

use std::collections::{BTreeMap, BTreeSet};

use crate::text::Site;
use crate::{Diagnostic, Region, Selection, detect, extract};

/// With this many ranges of one variable that have bounds of their own, a model is tangled. Its dependences and its guard
/// have a case for each order of those bounds.
const MOST_RANGES: usize = 4;

/// The same for the sizes in three ranges.
const MOST_SIZES: usize = 6;

/// The most nests that get models of their own, in case that only some of them gain.
const MOST_NESTS: usize = 16;

/// Whether the time to analyse `region` would grow exponentially with its loops.
pub fn is_tangled(region: &Region) -> bool {
    let mut ranges = BTreeMap::<_, BTreeSet<_>>::new();
    for statement in &region.statements {
        let sizes = statement.domain.used_params().unwrap_or_default();
        for (access, _) in statement.body.accesses() {
            ranges.entry(access.variable).or_default().insert(sizes.clone());
        }
    }
    ranges.values().any(|all| {
        let widest = all.iter().filter(|one| !all.iter().any(|other| other != *one && one.is_subset(other)));
        let is_alone = |one: &BTreeSet<String>, size: &&String| {
            all.iter().all(|other| !other.contains(*size) || other.is_subset(one))
        };
        let own = Vec::from_iter(
            widest
                .map(|one| one.iter().filter(|size| is_alone(one, size)).count())
                .filter(|count| *count > 0),
        );
        own.len() >= MOST_RANGES || own.len() + 1 == MOST_RANGES && own.iter().sum::<usize>() >= MOST_SIZES
    })
}

/// The model of `site`, or those of its nests if that is tangled.
pub fn regions<'a>(site: &'a Site<'a>, wanted: Selection) -> Result<Vec<Region>, Diagnostic> {
    let mut whole = extract::region(site, wanted)?;
    whole.is_in_team = site.admits_no_team();
    let count = whole.loops.iter().filter(|source| source.depth == 0).count();
    let is_tangled = is_tangled(&whole);
    // The loops inside one with an opaque statement may have none, as where that swaps pointers which cannot be followed.
    let fewest = if whole.statements.iter().any(|statement| statement.is_opaque) { 1 } else { 2 };
    if wanted.judge.is_none()
        || whole.has_promises()
        || !whole.steps.is_empty()
        || !whole.transformations.is_empty()
        || !is_tangled && !(fewest..=MOST_NESTS).contains(&count)
    {
        return Ok(vec![whole]);
    }
    let mut nests = detect::nests(site, wanted, whole.is_in_team);
    for nest in &mut nests {
        (nest.tile_sizes, nest.expected) = (whole.tile_sizes.clone(), whole.expected.clone());
    }
    Ok(if is_tangled && !nests.is_empty() { nests } else { vec![Region { inner: nests, ..whole }] })
}
