//! Schedules as files: isl's YAML, with pet's names for the statements.

mod names;

use std::path::Path;

use scopc_frontend::Diagnostic;
use scopc_isl::Schedule;
use scopc_sched::{Checked, Claim, Names, Order};
use scopc_scop::passes::Draft;
use scopc_scop::{Scop, Witness};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::pipeline::{Staged, Unit, attempt, checked, reason};
use crate::report::{Note, Severity, line_of};
use crate::steering::Ordering;
use crate::{Error, Options, Target, pet};
use names::Counterpart;

/// pet's options, as PPCG sets them.
pub fn as_ppcg() -> pet::Options {
    let mut model = pet::Options::default();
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
enum Refusal {
    Region(scopc_scop::Error),
    Illegal(Note),
}

impl<T: Into<scopc_scop::Error>> From<T> for Refusal {
    fn from(cause: T) -> Refusal {
        Refusal::Region(cause.into())
    }
}

impl Unit<'_> {
    fn pet_models(&self) -> Result<Vec<pet::Scop>, Error> {
        let mut model = self.options.steering.pet.clone().unwrap_or_else(as_ppcg);
        model.autodetect = self.options.autodetect;
        Ok(pet::extract(&self.file.path, &Options { strict: false, ..self.options.clone() }, &model)?.scops)
    }

    /// As [`Unit::each_scop`], where each region is analysed as one, and is numbered among those that have a model.
    /// What `stage` refuses on all its models is an error.
    fn each_whole<T>(
        &self,
        stage: impl Fn(usize, &Scop) -> Result<T, Refusal>,
    ) -> Result<(Vec<T>, Vec<String>), Error> {
        let mut results = Vec::new();
        for first in &self.file.regions {
            let number = results.iter().filter(|one: &&Result<_, _>| one.is_ok()).count();
            let (mut result, mut refusal) = (first.as_ref().err().cloned().map(Err), None);
            for region in std::iter::successors(first.as_ref().ok(), |one| one.plainer.as_deref()) {
                match attempt(region, || self.model(region, usize::MAX).map(|scop| stage(number, &scop))) {
                    Ok(Ok(found)) => result = Some(Ok(found)),
                    Ok(Err(Refusal::Illegal(note))) => refusal = Some(note),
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
                    return Err(Error(note.render(Severity::Error, &self.file.path, &self.file.text)));
                }
                (result, None) => results.extend(result),
            }
        }
        self.sorted(results.into_iter(), Severity::Kept)
    }

    fn illegal(&self, scop: &Scop, names: &Names, claim: Claim, pair: &Witness) -> Note {
        let [first, second] = [0, 1].map(|end| {
            let (id, values) = &pair.instances[end];
            let name = names.0.get(id).unwrap_or(&scop.statement(*id).name);
            (
                format!("{name}{values:?}"),
                scop.source(*id).span,
                line_of(&self.file.text, scop.source(*id).span),
            )
        });
        let (early, late) =
            (format!("{} (line {})", first.0, first.2), format!("{} (line {})", second.0, second.2));
        let message = match claim {
            Claim::Swaps => format!("the schedule swaps {early} and {late}, which depends on it"),
            Claim::Parallel => format!(
                "the schedule marks a loop as coincident that carries the dependence from {early} to {late}"
            ),
            Claim::Permutable => format!(
                "the schedule marks a band as permutable in which another order swaps {early} and {late}, which depends on it"
            ),
        };
        let mut marks = vec![
            (first.1, format!("{} runs first in the source", first.0)),
            (second.1, format!("{} has to follow", second.0)),
        ];
        if let Some(meeting) = &pair.meeting {
            let array = &scop.region.variable(meeting.variable).name;
            let [(a, writes), (b, overwrites)] = meeting.accesses;
            let verb = |writes| if writes { "writes" } else { "reads" };
            marks = vec![
                (a, format!("{} {} this element of `{array}`", first.0, verb(writes))),
                (b, format!("{} then {} it", second.0, verb(overwrites))),
            ];
        }
        let sizes = Vec::from_iter(pair.sizes.iter().map(|(name, value)| format!("{name} = {value}")));
        Note {
            message,
            marks,
            details: Vec::from_iter(
                (!sizes.is_empty()).then(|| format!("for example with {}", sizes.join(", "))),
            ),
        }
    }

    /// The results of `stage` on the order that the user gave each region, and on a model in which it is legal.
    fn each_order<T>(
        &self,
        stage: impl Fn(&Scop, &Order, &Names) -> Staged<T>,
    ) -> Result<(Vec<T>, Vec<String>), Error> {
        let Ordering::File(path) = &self.options.steering.ordering else {
            return self.each_whole(|_, scop| {
                let names = Names::own(scop);
                Ok(stage(scop, &Order::from_isl(scop, &scop.schedule, &names)?.completed(scop), &names)?)
            });
        };
        let (schedules, models) = (read(path)?, self.pet_models()?);
        let (results, warnings) = self.each_whole(|number, plain| {
            let missing = || {
                Diagnostic::new(
                    plain.region.place.pragma,
                    format!("{} has no schedule for this region", path.display()),
                )
            };
            let schedule = schedules.get(number).ok_or_else(|| {
                missing().with_hint("put `---` between schedules, or name one function with --function")
            })?;
            let theirs = Counterpart::new(&models, plain);
            let order = |scop| -> Staged<_> {
                let names = theirs.names(scop)?;
                theirs.check(scop, &names, schedule)?;
                let order = Order::from_isl(scop, schedule, &names).map_err(|fault| match fault {
                    scopc_isl::Error::Failed(message) => {
                        Diagnostic::new(plain.region.place.pragma, message).into()
                    }
                    other => scopc_scop::Error::from(other),
                });
                let order = order?.completed(scop);
                Ok((order.fault(scop)?, order, names))
            };
            let (mut scop, mut found, privatised) = (plain, order(plain)?, None);
            let privatised = if found.0.is_some() {
                Draft::privatised(plain, &self.options.disabled_passes)?
            } else {
                privatised
            };
            if let Some(privatised) = &privatised {
                (scop, found) = (privatised, order(privatised)?);
            }
            match found {
                (Some((claim, pair)), _, names) => {
                    Err(Refusal::Illegal(self.illegal(scop, &names, claim, &pair)))
                }
                (None, order, names) => Ok(stage(scop, &order, &names)?),
            }
        })?;
        if results.len() < schedules.len() {
            let counts = format!(
                "{} schedules, and the regions that can take one are {}",
                schedules.len(),
                results.len()
            );
            return Err(Error(format!("{}error: {} has {counts}\n", warnings.concat(), path.display())));
        }
        Ok((results, warnings))
    }

    /// As [`Unit::each_schedule`], for an order that does not come from the scheduler.
    pub fn each_given<T>(
        &self,
        stage: impl Fn(&Checked) -> Staged<T>,
    ) -> Result<(Vec<T>, Vec<String>), Error> {
        self.each_order(|scop, order, _| {
            stage(&checked(scop, self.own_options(&scop.region).follow(scop, order)?)?)
        })
    }

    /// The result of `work` on this file, read so that its statements are those that pet names.
    fn as_written<T>(&self, work: impl FnOnce(&Unit) -> Result<T, Error>) -> Result<T, Error> {
        let mut options = self.options.clone();
        options.steering.names_statements = true;
        work(&Unit::read(&self.file.path, &options)?)
    }

    /// The order of each region before tiling, as a file.
    pub fn saved_schedules(&self) -> Result<String, Error> {
        self.as_written(|unit| unit.orders())
    }

    fn orders(&self) -> Result<String, Error> {
        let (all, _) = match self.options.steering.ordering {
            Ordering::File(_) => {
                self.each_order(|scop, order, names| Ok(order.to_isl(scop, names)?.to_yaml()))?
            }
            Ordering::Source => {
                let models = self.pet_models()?;
                self.each_order(|scop, order, _| {
                    Ok(order.to_isl(scop, &Counterpart::new(&models, scop).names(scop)?)?.to_yaml())
                })?
            }
            Ordering::Scheduler => {
                let models = self.pet_models()?;
                self.each_whole(|_, plain| {
                    let (options, privatised) = (
                        self.own_options(&plain.region),
                        Draft::privatised(plain, &self.options.disabled_passes)?,
                    );
                    let scop = privatised.as_ref().unwrap_or(plain);
                    let order = match options.target {
                        Target::Cuda(_) => Order::of_launches(&options.schedule(scop)?),
                        _ => Order::for_cpu(scop, options.scheduling())?,
                    };
                    Ok(order.to_isl(scop, &Counterpart::new(&models, scop).names(scop)?)?.to_yaml())
                })?
            }
        };
        Ok(all.join("---\n"))
    }

    /// The input for isl's scheduler, for each region. Any schedule that it leads to can be loaded.
    pub fn schedule_constraints(&self) -> Result<(Vec<Value>, Vec<String>), Error> {
        self.as_written(|unit| unit.constraints())
    }

    fn constraints(&self) -> Result<(Vec<Value>, Vec<String>), Error> {
        let models = self.pet_models()?;
        self.each_whole(|_, plain| {
            let privatised = Draft::privatised(plain, &self.options.disabled_passes)?;
            let scop = privatised.as_ref().unwrap_or(plain);
            let names = Counterpart::new(&models, scop).names(scop)?;
            let (all, flow) =
                (names.pairs(scop, &scop.dependences.all()?)?, names.pairs(scop, &scop.dependences.flow)?);
            Ok(json!({
                "domain": names.domain(scop, &Vec::from_iter(scop.statement_ids()))?.to_string(),
                "validity": all.to_string(),
                "coincidence": all.to_string(),
                "proximity": flow.to_string(),
            }))
        })
    }
}
