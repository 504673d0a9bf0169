//! Schedules a region with and without the passes, and keeps them in the nests that they speed up.

use std::collections::BTreeMap;

use scopc_sched::{Checked, Tree};
use scopc_scop::passes::{Draft, Licence, Pass, STORAGE};
use scopc_scop::{Part, Scop};

use crate::Options;
use crate::pipeline::{Staged, schedule};

/// The share of a nest's estimated time that passes must save.
const LEAST_GAIN: f64 = 0.1;

/// The isl operations for a round of passes after one that has gained.
const LATER_BUDGET: u64 = 4_000_000;

/// A region after some passes, with its schedule.
pub struct Variant {
    pub draft: Draft,
    pub scop: Scop,
    pub tree: Tree,
    /// The estimated cycles of each outermost loop of the source.
    cycles: BTreeMap<Option<usize>, f64>,
}

fn cycles(draft: &Draft, checked: &Checked, options: &Options) -> Staged<BTreeMap<Option<usize>, f64>> {
    let mut nests = BTreeMap::new();
    for (statement, cycles) in checked.scop().statements.iter().zip(options.estimate(checked)?) {
        *nests.entry(draft.nest(&statement.name)).or_default() += cycles;
    }
    Ok(nests)
}

/// A faster form of `plain`, if the passes find one.
pub fn improve(plain: &Checked, options: &Options) -> Staged<Option<Variant>> {
    let original = plain.scop();
    if !matches!(original.parts, Part::Free(_)) {
        return Ok(None);
    }
    let (start, mut best) = (Draft::new(original)?, None::<Variant>);
    for passes in options.rounds().iter().copied() {
        let next = || round(plain, &start, best.as_ref(), passes, options);
        // What earlier rounds have gained is worth more than what this one might.
        let found = match best {
            Some(_) => scopc_isl::with_budget(LATER_BUDGET, next).unwrap_or_default(),
            None => next()?,
        };
        best = found.or(best);
    }
    Ok(best)
}

/// What `passes` make of the `best` variant so far, if that is faster.
fn round(
    plain: &Checked,
    start: &Draft,
    best: Option<&Variant>,
    passes: &[Pass],
    options: &Options,
) -> Staged<Option<Variant>> {
    let original = plain.scop();
    let (draft, scop, tree) =
        best.map_or((start, original, plain.tree()), |one| (&one.draft, &one.scop, &one.tree));
    let statements = if passes.contains(&Pass::Reduce) {
        options.slow_statements(scop, tree)?
    } else if passes.contains(&Pass::Terms) {
        let serial =
            tree.leaves().into_iter().filter(|(_, loops)| !loops.iter().any(|one| one.run.has_threads()));
        let ids = serial.map(|(leaf, _)| leaf.statement);
        ids.filter(|id| draft.has_terms(&scop.statement(*id).name)).collect()
    } else {
        tree.statements()
    };
    let mut nests: Vec<_> =
        statements.iter().filter_map(|id| draft.nest(&scop.statement(*id).name)).collect();
    nests.sort();
    nests.dedup();
    if passes == STORAGE && options.autodetect && options.tile_size.is_none() {
        nests.retain(|nest| draft.has_temporaries(*nest));
    }
    if nests.is_empty() {
        return Ok(None);
    }
    let attempt = |nests: &[usize]| -> Staged<_> {
        let licence = Licence { disabled: &options.disabled_passes, reassociate: options.reassociate, nests };
        let Some(draft) = draft.after(passes, licence)? else { return Ok(None) };
        let scop = draft.scop(original)?;
        let checked = schedule(&scop, options)?;
        if !options.can_generate(&checked)? {
            return Ok(None);
        }
        let (cycles, tree) = (cycles(&draft, &checked, options)?, checked.tree().clone());
        Ok(Some(Variant { draft, scop, tree, cycles }))
    };
    let Some(mut variant) = attempt(&nests)? else { return Ok(None) };
    if options.tile_size.is_none() {
        let before = best.map_or_else(|| cycles(start, plain, options), |one| Ok(one.cycles.clone()))?;
        let gains = |after: &Variant, nest: &usize| {
            let of = |all: &BTreeMap<_, f64>| all.get(&Some(*nest)).copied().unwrap_or(0.0);
            of(&after.cycles) < (1.0 - LEAST_GAIN) * of(&before)
        };
        let (better, others): (Vec<_>, Vec<_>) = nests.iter().partition(|nest| gains(&variant, nest));
        if better.is_empty() {
            return Ok(None);
        }
        if others.iter().any(|nest| variant.draft.differs(draft, *nest)) {
            let Some(narrower) = attempt(&better)? else { return Ok(None) };
            variant = narrower;
        }
        if variant.cycles.values().sum::<f64>() >= before.values().sum() {
            return Ok(None);
        }
    }
    Ok(Some(variant))
}
