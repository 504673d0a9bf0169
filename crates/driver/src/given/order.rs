//! Takes each region's order from a file or from the source, in place of the scheduler's.

use scopc_frontend::Diagnostic;
use scopc_frontend::pet::{Options as PetOptions, Scop as PetScop};
use scopc_sched::{Checked, Claim, Names, Order};
use scopc_scop::passes::Draft;
use scopc_scop::{Result, Scop};

use super::document::{Document, read};
use super::names::Counterpart;
use super::openscop;
use crate::attempt::reason;
use crate::error::Error;
use crate::illegal;
use crate::model::Model;
use crate::options::Options;
use crate::pet;
use crate::report::{Message, Note, Severity};
use crate::steering::Ordering;
use crate::unit::{Outcomes, Unit};

/// pet's options, as PPCG sets them.
pub fn as_ppcg() -> PetOptions {
    let mut model = PetOptions::default();
    model.encapsulate_dynamic_control = true;
    model
}

/// Why a region cannot have the order that it was given.
pub enum Refusal {
    Region(scopc_scop::Error),
    Illegal(Note),
}

impl<T: Into<scopc_scop::Error>> From<T> for Refusal {
    fn from(cause: T) -> Refusal {
        Refusal::Region(cause.into())
    }
}

pub fn pet_models(unit: &Unit) -> Result<Vec<PetScop>, Error> {
    let mut model = unit.options.steering.pet.clone().unwrap_or_else(as_ppcg);
    model.autodetect = unit.options.autodetect;
    Ok(pet::extract(&unit.file.path, &Options { strict: false, ..unit.options.clone() }, &model)?.scops)
}

/// The results of `stage` on each region, which is analysed as one part, and is numbered among those that have a model.
/// What `stage` refuses on all its models is an error.
pub fn each_whole<T>(unit: &Unit, stage: impl Fn(usize, &Scop) -> Result<T, Refusal>) -> Outcomes<T> {
    let mut results = Vec::new();
    for first in &unit.file.regions {
        let number = results.iter().filter(|result: &&Result<_, _>| result.is_ok()).count();
        let mut result = first.as_ref().err().cloned().map(Err);
        let mut refusal = None;
        for region in std::iter::successors(first.as_ref().ok(), |model| model.plainer.as_deref()) {
            let work = || Ok(stage(number, &Model::whole(region).analyse(unit.options)?));
            match unit.attempt(region, work, Result::is_ok) {
                Ok(Ok(found)) => result = Some(Ok(found)),
                Ok(Err(Refusal::Illegal(note))) => refusal = Some(note),
                Ok(Err(Refusal::Region(bug @ scopc_scop::Error::Bug(_))))
                | Err(bug @ scopc_scop::Error::Bug(_)) => {
                    refusal = Some(Note::from(&reason(region, bug)));
                }
                Ok(Err(Refusal::Region(why))) => {
                    refusal = Some(Note::from(&reason(region, why)));
                    continue;
                }
                Err(why) => {
                    result = Some(Err(reason(region, why)));
                    continue;
                }
            }
            break;
        }
        match (result, refusal) {
            (Some(Ok(found)), _) => results.push(Ok(found)),
            (_, Some(note)) => {
                return Err(note.render(Severity::Error, &unit.file.path, &unit.file.text).into());
            }
            (result, None) => results.extend(result),
        }
    }
    unit.sorted(results.into_iter(), Severity::Kept)
}

/// The results of `stage` on the order that the user gave each region, and on a model in which it is legal.
pub fn each_order<T>(unit: &Unit, stage: impl Fn(&Scop, &Order) -> Result<T>) -> Outcomes<T> {
    let Ordering::File(path) = &unit.options.steering.ordering else {
        return each_whole(unit, |_, scop| {
            let names = Names::own(scop);
            Ok(stage(scop, &Order::from_isl(scop, &scop.schedule, &names)?.0.completed(scop))?)
        });
    };
    let schedules = read(path)?;
    let has_names = schedules.iter().any(|document| matches!(document, Document::Isl(_)));
    let models = if has_names { pet_models(unit)? } else { Vec::new() };
    let (results, warnings) = each_whole(unit, |number, plain| {
        let at_region = |message| Diagnostic::new(plain.region.place.pragma, message);
        let schedule = schedules.get(number).ok_or_else(|| {
            at_region(format!("{} has no schedule for this region", path.display()))
                .with_hint("put `---` between schedules, or name one function with --function")
        })?;
        let theirs = Counterpart::new(&models, plain);
        let order = |scop| -> Result<_> {
            let names = if has_names { theirs.names(scop)? } else { openscop::names(scop) };
            let schedule = match schedule {
                Document::Isl(schedule) => theirs.check(scop, &names, schedule).map(|()| schedule.clone())?,
                Document::OpenScop(all) => openscop::schedule(scop, &names, all)?,
            };
            let order = Order::from_isl(scop, &schedule, &names).map_err(|fault| {
                // Here isl rejects the user's schedule, and no call of ours.
                scopc_isl::take_misuse();
                match fault {
                    scopc_isl::Error::Failed(message) => at_region(message).into(),
                    other => scopc_scop::Error::from(other),
                }
            });
            let (order, ignored) = order?;
            let order = order.completed(scop);
            Ok((order.fault(scop)?, order, names, ignored))
        };
        let found = order(plain)?;
        // The dependence that it breaks may be a false one, on a temporary.
        let privatised =
            if found.0.is_some() { Draft::privatised(plain, &unit.options.disabled_passes)? } else { None };
        let is_only_marked = matches!(found.0, Some((Claim::Parallel, _)));
        let other =
            privatised.as_ref().map(order).transpose()?.filter(|other| other.0.is_none() || !is_only_marked);
        let privatised = privatised.as_ref().filter(|_| other.is_some());
        let (fault, mut order, names, ignored) = other.unwrap_or(found);
        let scop = privatised.unwrap_or(plain);
        if let Some((claim, pair)) = fault {
            let note = illegal::note(&unit.file.text, scop, &names, &pair, |early, late| {
                illegal::claim(claim, early, late)
            });
            if claim != Claim::Parallel {
                return Err(Refusal::Illegal(note));
            }
            unit.remark(Diagnostic::new(note.marks[0].0, note.message));
            order = order.unmarked()?;
        }
        ignored.iter().for_each(|what| unit.remark(at_region(format!("the schedule's {what} is ignored"))));
        if unit.options.device().is_some() && order.is_unrolled() {
            unit.remark(at_region(illegal::NO_UNROLLING.into()));
        }
        Ok(stage(scop, &order)?)
    })?;
    if results.len() < schedules.len() {
        let counts =
            format!("{} schedules, and the regions that can take one are {}", schedules.len(), results.len());
        let fault = Message::plain(format!("error: {} has {counts}\n", path.display()));
        return Err(Error([warnings, vec![fault]].concat()));
    }
    Ok((results, warnings))
}

/// The results of `last` on the schedules that the back end makes of those orders.
pub fn each_schedule<T>(unit: &Unit, last: impl Fn(&Checked) -> Result<T>) -> Outcomes<T> {
    each_order(unit, |scop, order| {
        let options = unit.own_options(&scop.region);
        last(&options.backend.follow(scop, options.scheduling(), order)?.check(scop)?)
    })
}
