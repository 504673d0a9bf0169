//! Chooses between a region as it is written, its plain schedule, and the schedules that the passes lead to.

use std::collections::BTreeMap;

use scopc_frontend::Diagnostic;
use scopc_sched::{Checked, Loop, Run};
use scopc_scop::passes::{Draft, Licence, Pass, STORAGE, Step};
use scopc_scop::{Error, Part, Result, Scop, StmtId};
use typed_arena::Arena;

use crate::attempt::{BUDGET, reason};
use crate::options::Options;
use crate::unit::Unit;

/// The share of a nest's estimated time that passes must save.
const LEAST_GAIN: f64 = 0.1;

/// The part of an attempt's budget that the passes may take, with the schedule and the code that they lead to.
const PASS_BUDGET: u64 = BUDGET / 2;

/// The same for a detected region with a large body, if there are others inside it.
const LARGE_PASS_BUDGET: u64 = BUDGET / 10;

/// The isl operations for a round of passes after one that has gained.
const LATER_BUDGET: u64 = BUDGET / 6;

/// The estimated cycles of each outermost loop of the source.
type Cycles = BTreeMap<Option<usize>, f64>;

/// A region after some passes, with its schedule.
struct Variant<'a> {
    draft: Draft,
    checked: Checked<'a>,
    cycles: Cycles,
}

/// The result of `last` on the fastest schedule for which it has one, and on the steps that the passes took.
pub fn with_best<T>(
    unit: &Unit,
    plain: &Checked,
    options: &Options,
    last: impl Fn(&Checked, &[Step]) -> Result<T>,
) -> Result<T> {
    let region = &plain.scop().region;
    let is_large = options.is_choosy() && region.coarse.is_some() && !region.inner.is_empty();
    let scops = Arena::new();
    let improved = scopc_isl::with_budget(if is_large { LARGE_PASS_BUDGET } else { PASS_BUDGET }, || {
        let best = Search { plain, options, disabled: &options.disabled_passes, scops: &scops }.best()?;
        best.map(|variant| last(&variant.checked, &variant.draft.steps)).transpose()
    });
    match improved {
        Ok(Some(result)) => return Ok(result),
        Ok(None) => {}
        Err(bug @ Error::Bug(_)) => return Err(bug),
        Err(failure) => {
            let mut why = reason(region, failure);
            why.message += ", so temporaries and reductions keep their order";
            unit.remark(why);
        }
    }
    last(plain, &[])
}

/// Why the source is better than `checked`, if it is. `explain` is told, and goes on.
pub fn objection(unit: &Unit, checked: &Checked, options: &Options) -> Result<Option<Diagnostic>> {
    let region = &checked.scop().region;
    if options.insists() || !options.steering.choices.sizes.is_empty() && !options.is_choosy() {
        return Ok(None);
    }
    let mut objection = options.backend.objection(checked, &options.settings())?;
    let noted = objection.take_if(|_| options.steering.explains && region.inner.is_empty());
    unit.left_alone.borrow_mut().extend(noted.map(|why| (region.place.pragma, why)));
    Ok(objection)
}

/// The statements that lack threads, or vectors that run along the rows of their arrays.
fn slow_statements(checked: &Checked) -> Result<Vec<StmtId>> {
    let mut slow = Vec::new();
    for (leaf, loops) in checked.tree().leaves() {
        let id = leaf.statement;
        let innermost = loops.last().map(|inner| inner.run);
        if leaf.product.is_some() || innermost.is_some_and(Run::is_grid) {
            continue;
        }
        let mut is_fast = innermost == Some(Run::Simd) && loops.iter().any(|inner| inner.run.has_threads());
        for (access, _) in checked.scop().statement(id).body.accesses() {
            let is_strided = |steps: Vec<f64>| steps.iter().rev().skip(1).any(|step| *step != 0.0);
            let mut steps = scopc_sched::steps(id, access, &Loop::point_rows(&loops))?;
            let mut last = steps.pop().flatten();
            // An element that stands still is loaded once for each copy of a jammed body.
            if !leaf.jam.is_empty() && last.iter().flatten().all(|step| *step == 0.0) {
                last = steps.pop().flatten();
            }
            is_fast = is_fast && !last.is_some_and(is_strided);
        }
        slow.extend((!is_fast).then_some(id));
    }
    Ok(slow)
}

/// Adds up the `estimates` of the statements that `counts` picks.
fn by_nest(draft: &Draft, checked: &Checked, estimates: &[f64], counts: impl Fn(StmtId) -> bool) -> Cycles {
    let scop = checked.scop();
    let mut nests = Cycles::new();
    for (id, cycles) in scop.statement_ids().zip(estimates).filter(|(id, _)| counts(*id)) {
        *nests.entry(draft.nest(&scop.statement(id).name)).or_default() += cycles;
    }
    nests
}

/// What a later `search` finds within a small budget. What earlier ones have gained is worth more than what it might.
fn unless_too_costly<T>(search: impl FnOnce() -> Result<Option<T>>) -> Result<Option<T>> {
    match scopc_isl::with_budget(LATER_BUDGET, search) {
        Err(bug @ Error::Bug(_)) => Err(bug),
        found => Ok(found.unwrap_or_default()),
    }
}

struct Search<'a, 'b> {
    plain: &'a Checked<'a>,
    options: &'a Options,
    disabled: &'b [Pass],
    /// The regions that the passes have made.
    scops: &'a Arena<Scop>,
}

impl<'a> Search<'a, '_> {
    /// A faster form of the plain schedule, if the passes find one.
    fn best(&self) -> Result<Option<Variant<'a>>> {
        if !matches!(self.plain.scop().parts, Part::Free(_)) {
            return Ok(None);
        }
        let best = self.all_rounds()?;
        let is_unrolled =
            |variant: &&Variant| variant.draft.steps.iter().any(|step| step.pass == Pass::Unroll);
        let Some(unrolled) = best.as_ref().filter(is_unrolled).filter(|_| self.options.tile_size.is_none())
        else {
            return Ok(best);
        };
        // A window that has been written out can no longer be a product.
        let disabled = &[self.disabled, &[Pass::Unroll]].concat();
        let rolled = unless_too_costly(|| Search { disabled, ..*self }.all_rounds())?;
        let total = |variant: &Variant| variant.cycles.values().sum::<f64>();
        let is_better = |variant: &Variant| {
            let mut products =
                variant.checked.tree().leaves().into_iter().filter_map(|(leaf, _)| leaf.product.as_ref());
            products.any(|product| product.window.is_some())
                && total(variant) < (1.0 - LEAST_GAIN) * total(unrolled)
        };
        Ok(rolled.filter(is_better).or(best))
    }

    fn all_rounds(&self) -> Result<Option<Variant<'a>>> {
        let start = Draft::new(self.plain.scop())?;
        let mut best = None::<Variant>;
        for passes in self.options.backend.rounds() {
            let found = match &best {
                None => self.round(&start, self.plain, None, passes)?,
                Some(Variant { draft, checked, cycles }) => {
                    unless_too_costly(|| self.round(draft, checked, Some(cycles), passes))?
                }
            };
            best = found.or(best);
        }
        Ok(best)
    }

    fn estimates(&self, checked: &Checked) -> Result<Vec<f64>> {
        self.options.backend.estimate(checked, self.options.scheduling())
    }

    fn cycles(&self, draft: &Draft, checked: &Checked) -> Result<Cycles> {
        Ok(by_nest(draft, checked, &self.estimates(checked)?, |_| true))
    }

    /// The nests of the source that `passes` might speed up.
    fn candidates(&self, draft: &Draft, checked: &Checked, passes: &[Pass]) -> Result<Vec<usize>> {
        let name = |id: StmtId| &checked.scop().statement(id).name;
        let weighs = self.options.tile_size.is_none();
        let leaves = checked.tree().leaves();
        let has_threads = |loops: &[&Loop]| loops.iter().any(|inner| inner.run.has_threads());
        for pass in passes {
            if !draft.may_suit(*pass)? {
                return Ok(Vec::new());
            }
        }
        let is_for_terms = passes.contains(&Pass::Terms);
        let statements = if is_for_terms {
            let serial = leaves.iter().filter(|(_, loops)| !has_threads(loops));
            serial.map(|(leaf, _)| leaf.statement).filter(|id| draft.has_terms(name(*id))).collect()
        } else if passes.contains(&Pass::Reduce) && !passes.contains(&Pass::Intervals) && weighs {
            slow_statements(checked)?
        } else {
            let open = leaves
                .iter()
                .filter(|(leaf, loops)| !weighs || leaf.product.is_none() || !has_threads(loops));
            open.map(|(leaf, _)| leaf.statement).collect()
        };
        let mut nests = Vec::from_iter(statements.iter().filter_map(|id| draft.nest(name(*id))));
        nests.sort();
        nests.dedup();
        if passes == STORAGE && self.options.autodetect && weighs {
            nests.retain(|nest| draft.has_temporaries(*nest));
        }
        // Those statements have to take as much of their nest's time as the passes must save.
        if weighs && !is_for_terms && !nests.is_empty() && statements.len() < leaves.len() {
            let estimates = self.estimates(checked)?;
            let all = by_nest(draft, checked, &estimates, |_| true);
            let open = by_nest(draft, checked, &estimates, |id| statements.contains(&id));
            nests.retain(|nest| open[&Some(*nest)] >= LEAST_GAIN * all[&Some(*nest)]);
        }
        Ok(nests)
    }

    /// `draft` after `passes` on these `nests`. Those that come out the same keep what they have in `checked`.
    fn variant(
        &self,
        draft: &Draft,
        checked: &Checked,
        passes: &[Pass],
        nests: &[usize],
    ) -> Result<Option<Variant<'a>>> {
        let Options { backend, reassociate, .. } = self.options;
        let licence = Licence { disabled: self.disabled, reassociate: *reassociate, nests };
        let Some(draft) = draft.after(passes, licence)? else { return Ok(None) };
        let scop = &*self.scops.alloc(draft.scop(self.plain.scop())?);
        let kept = checked.plan().kept(checked.scop(), scop)?;
        let checked = backend
            .schedule(scop, scopc_sched::Options { kept, ..self.options.scheduling() })?
            .check(scop)?;
        if !backend.can_generate(&checked)? {
            return Ok(None);
        }
        Ok(Some(Variant { cycles: self.cycles(&draft, &checked)?, draft, checked }))
    }

    /// What `passes` make of `draft`, if that is faster. They stay only in the nests that they speed up.
    fn round(
        &self,
        draft: &Draft,
        checked: &Checked,
        cycles: Option<&Cycles>,
        passes: &[Pass],
    ) -> Result<Option<Variant<'a>>> {
        let nests = self.candidates(draft, checked, passes)?;
        if nests.is_empty() {
            return Ok(None);
        }
        let Some(mut variant) = self.variant(draft, checked, passes, &nests)? else { return Ok(None) };
        if self.options.tile_size.is_some() {
            return Ok(Some(variant));
        }
        let before = cycles.cloned().map_or_else(|| self.cycles(draft, checked), Ok)?;
        let of = |all: &Cycles, nest: usize| all.get(&Some(nest)).copied().unwrap_or(0.0);
        let (better, others): (Vec<_>, Vec<_>) = nests
            .iter()
            .partition(|nest| of(&variant.cycles, **nest) < (1.0 - LEAST_GAIN) * of(&before, **nest));
        if better.is_empty() {
            return Ok(None);
        }
        if others.iter().any(|nest| variant.draft.differs(draft, *nest)) {
            let Some(narrower) = self.variant(draft, checked, passes, &better)? else { return Ok(None) };
            variant = narrower;
        }
        // A histogram of unknown length is taken to dwarf its table, and gets no threads where it does not.
        let is_open = passes.contains(&Pass::Bins) && checked.scop().has_open_sizes;
        Ok((is_open || variant.cycles.values().sum::<f64>() < before.values().sum()).then_some(variant))
    }
}
