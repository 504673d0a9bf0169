//! What is tried when a region does not pass a stage: a cheaper model, a plainer one, and then the regions inside it.

use scopc_frontend::{Diagnostic, Region};
use scopc_scop::{Error, Result, Scop};

use crate::attempt::{BUDGET, reason};
use crate::model::Model;
use crate::report::Severity;
use crate::unit::{Outcomes, Unit};

/// The most that an attempt may take if there is a cheaper one to fall back on, or nobody has asked for new code.
const SHORT_BUDGET: u64 = BUDGET / 3;

/// The most statements that are scheduled together.
pub(crate) const LARGEST_PART: usize = 48;

/// A result, or why the region is better left as it is.
pub(crate) type Choice<T> = Result<T, Diagnostic>;

type Stages<'s, T> = dyn Fn(Model) -> Result<Choice<T>> + 's;
type Work<'w, T> = dyn Fn(&Region) -> Result<Choice<T>> + 'w;

/// The results of `stage` on the regions that pass it, and a warning for each of the others.
pub fn each_region<T>(unit: &Unit, stage: impl Fn(&Region) -> Result<T>) -> Outcomes<T> {
    each(unit, &|region| unit.attempt(region, || stage(region).map(Ok), Choice::is_ok))
}

/// As [`each_region`], on the best model on which `stage` succeeds.
pub fn each_scop<T>(unit: &Unit, stage: impl Fn(&Scop) -> Result<T>) -> Outcomes<T> {
    each(unit, &|region| {
        best_model(unit, region, &|model| stage(&unit.analyse(model, unit.options)?).map(Ok))
    })
}

pub(crate) fn best_model<T>(unit: &Unit, region: &Region, stages: &Stages<T>) -> Result<Choice<T>> {
    match unit.options.backend.hopeless(region).filter(|_| unit.options.is_choosy()) {
        Some(why) => Ok(Err(why)),
        None => descend(unit, region, stages),
    }
}

pub(crate) fn each<T>(unit: &Unit, work: &Work<T>) -> Outcomes<T> {
    let mut results = Vec::new();
    unit.left_alone.take();
    for region in &unit.file.regions {
        match region {
            Ok(region) => visit(unit, region, work, &mut results),
            Err(reason) => results.push(Err(reason.clone())),
        }
    }
    let reasons = results.iter().filter_map(|result| result.as_ref().err());
    unit.refused.replace(reasons.map(|why| (why.span, why.clone())).collect());
    unit.sorted(results.into_iter(), Severity::Kept)
}

/// Adds the result for `region`, or else those for the regions inside it.
fn visit<T>(unit: &Unit, region: &Region, work: &Work<T>, results: &mut Vec<Choice<T>>) {
    let is_choosy = unit.options.is_choosy();
    let is_quiet = is_choosy && (!unit.options.strict || !region.inner.is_empty());
    let (why, tries_inner) = match work(region) {
        Ok(Ok(result)) => return results.push(Ok(result)),
        Ok(Err(objection)) => {
            let has_threads = region.loops.iter().any(|source| source.marks.is_threaded);
            let has_loop = region.statements.iter().any(|statement| statement.body.has_loop());
            (objection, has_threads || has_loop || !is_choosy)
        }
        Err(error) if is_quiet && !matches!(error, Error::Bug(_)) => (reason(region, error), true),
        Err(error) => return results.push(Err(reason(region, error))),
    };
    if is_choosy || region.inner.is_empty() {
        unit.left_alone.borrow_mut().push((region.place.pragma, why));
    }
    region.inner.iter().filter(|_| tries_inner).for_each(|inner| visit(unit, inner, work, results));
}

/// Goes down the models of a region until one passes: the first, the coarse one, each statement on its own, and the plainer ones.
fn descend<T>(unit: &Unit, first: &Region, stages: &Stages<T>) -> Result<Choice<T>> {
    let options = unit.options;
    let try_coarse = |coarse: Option<&Region>| match coarse
        .map(|region| try_model(unit, Model { region, largest_part: LARGEST_PART }, true, stages))
    {
        Some(Ok(Ok(result))) => Ok(Some(result)),
        Some(Err(bug @ Error::Bug(_))) => Err(bug),
        _ => Ok(None),
    };
    let mut coarse = first.coarse.as_deref();
    if let Some(result) = try_coarse(coarse.take_if(|_| first.has_large_body))? {
        return Ok(Ok(result));
    }
    let mut model = Model { region: first, largest_part: LARGEST_PART };
    let mut remark = None;
    loop {
        let failure = match try_model(unit, model, coarse.is_some(), stages) {
            Ok(choice) => {
                remark.into_iter().filter(|_| choice.is_ok()).for_each(|remark| unit.remark(remark));
                return Ok(choice);
            }
            Err(bug @ Error::Bug(_)) => return Err(bug),
            Err(failure) => failure,
        };
        if let Some(result) = try_coarse(coarse.take())? {
            return Ok(Ok(result));
        }
        let region = model.region;
        let is_costly = !matches!(failure, Error::Unsupported(_));
        let needs_bounds = options.device().is_some_and(|device| device.needs_bounds());
        if needs_bounds && !is_costly || options.is_choosy() && !region.inner.is_empty() {
            return Err(failure);
        }
        match region.plainer.as_deref() {
            _ if is_costly && model.largest_part > 1 => model.largest_part = 1,
            Some(plainer) => model.region = plainer,
            None => return Err(failure),
        }
        if is_costly && remark.is_none() {
            let mut why = reason(region, failure);
            why.message += ", so loops that hold several statements keep their order";
            remark = Some(why);
        }
    }
}

/// If there `is_another` model to fall back on, a costly one is given up sooner.
fn try_model<T>(unit: &Unit, model: Model, is_another: bool, stages: &Stages<T>) -> Result<Choice<T>> {
    let work = || match is_another || unit.options.is_choosy() {
        true => scopc_isl::with_budget(SHORT_BUDGET, || stages(model)),
        false => stages(model),
    };
    unit.attempt(model.region, work, Choice::is_ok)
}
