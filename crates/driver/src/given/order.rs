//! Takes each region's order from a file or from the source, in place of the scheduler's.

use std::path::Path;

use scopc_frontend::Diagnostic;
use scopc_frontend::pet::{Options as PetOptions, Scop as PetScop};
use scopc_isl::Schedule;
use scopc_sched::{Checked, Names, Order};
use scopc_scop::passes::Draft;
use scopc_scop::{Result, Scop};
use serde::Deserialize;

use super::illegal;
use super::names::Counterpart;
use crate::attempt::reason;
use crate::error::Error;
use crate::model::Model;
use crate::options::Options;
use crate::pet;
use crate::report::{Note, Severity};
use crate::steering::Ordering;
use crate::unit::{Outcomes, Unit};

/// pet's options, as PPCG sets them.
pub fn as_ppcg() -> PetOptions {
    let mut model = PetOptions::default();
    model.encapsulate_dynamic_control = true;
    model
}

fn read(path: &Path) -> Result<Vec<Schedule>, Error> {
    let fault = |cause: &dyn std::fmt::Display| Error(format!("error: {}: {cause}\n", path.display()));
    let bytes = std::fs::read(path).map_err(|cause| fault(&cause))?;
    let text = String::from_utf8_lossy(&bytes);
    let schedule = |document| {
        Schedule::deserialize(document)
            .map_err(|cause| fault(&format!("this is not a schedule in isl's YAML: {cause}")))
    };
    serde_yaml_ng::Deserializer::from_str(text.trim_start_matches('\u{feff}')).map(schedule).collect()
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
                return Err(Error(note.render(Severity::Error, &unit.file.path, &unit.file.text)));
            }
            (result, None) => results.extend(result),
        }
    }
    unit.sorted(results.into_iter(), Severity::Kept)
}

/// The results of `stage` on the order that the user gave each region, and on a model in which it is legal.
pub fn each_order<T>(unit: &Unit, stage: impl Fn(&Scop, &Order, &Names) -> Result<T>) -> Outcomes<T> {
    let Ordering::File(path) = &unit.options.steering.ordering else {
        return each_whole(unit, |_, scop| {
            let names = Names::own(scop);
            Ok(stage(scop, &Order::from_isl(scop, &scop.schedule, &names)?.completed(scop), &names)?)
        });
    };
    let schedules = read(path)?;
    let models = pet_models(unit)?;
    let (results, warnings) = each_whole(unit, |number, plain| {
        let at_region = |message| Diagnostic::new(plain.region.place.pragma, message);
        let schedule = schedules.get(number).ok_or_else(|| {
            at_region(format!("{} has no schedule for this region", path.display()))
                .with_hint("put `---` between schedules, or name one function with --function")
        })?;
        let theirs = Counterpart::new(&models, plain);
        let order = |scop| -> Result<_> {
            let names = theirs.names(scop)?;
            theirs.check(scop, &names, schedule)?;
            let order = Order::from_isl(scop, schedule, &names).map_err(|fault| {
                // Here isl rejects the user's schedule, and no call of ours.
                scopc_isl::take_misuse();
                match fault {
                    scopc_isl::Error::Failed(message) => at_region(message).into(),
                    other => scopc_scop::Error::from(other),
                }
            });
            let order = order?.completed(scop);
            Ok((order.fault(scop)?, order, names))
        };
        let mut found = order(plain)?;
        // The dependence that it breaks may be a false one, on a temporary.
        let privatised =
            if found.0.is_some() { Draft::privatised(plain, &unit.options.disabled_passes)? } else { None };
        if let Some(privatised) = &privatised {
            found = order(privatised)?;
        }
        let scop = privatised.as_ref().unwrap_or(plain);
        match found {
            (Some((claim, pair)), _, names) => {
                Err(Refusal::Illegal(illegal::note(&unit.file.text, scop, &names, claim, &pair)))
            }
            (None, order, names) => Ok(stage(scop, &order, &names)?),
        }
    })?;
    if results.len() < schedules.len() {
        let counts =
            format!("{} schedules, and the regions that can take one are {}", schedules.len(), results.len());
        return Err(Error(format!("{}error: {} has {counts}\n", warnings.concat(), path.display())));
    }
    Ok((results, warnings))
}

/// The results of `last` on the schedules that the back end makes of those orders.
pub fn each_schedule<T>(unit: &Unit, last: impl Fn(&Checked) -> Result<T>) -> Outcomes<T> {
    each_order(unit, |scop, order, _| {
        let options = unit.own_options(&scop.region);
        last(&options.backend.follow(scop, options.scheduling(), order)?.check(scop)?)
    })
}
