//! Writes each region's order, and the constraints on it, for other tools.

use std::path::Path;

use scopc_frontend::{Diagnostic, Storage};
use scopc_sched::Order;
use scopc_scop::Scop;
use scopc_scop::passes::Draft;
use serde_json::{Value, json};

use super::export;
use super::names::Counterpart;
use super::order::{each_order, each_whole, pet_models};
use crate::error::Error;
use crate::options::Options;
use crate::report::Message;
use crate::steering::Ordering;
use crate::unit::{Outcomes, Unit};

/// The result of `work` on the file, read so that its statements are those that pet names.
fn as_written<T>(
    path: &Path,
    options: &Options,
    work: impl FnOnce(&Unit) -> Result<T, Error>,
) -> Result<T, Error> {
    let mut options = options.clone();
    options.steering.names_statements = true;
    work(&Unit::read(path, &options)?)
}

/// The format of a file of schedules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notation {
    /// isl's YAML, with pet's names for the statements.
    Isl,
    OpenScop,
}

impl Notation {
    /// The one that the ending of `path` asks for.
    pub fn of(path: &Path) -> Notation {
        if path.extension().is_some_and(|end| end == "openscop" || end == "osl") {
            Notation::OpenScop
        } else {
            Notation::Isl
        }
    }
}

/// The order of each region before tiling, as a file, and the warnings. It is legal for the source as written.
pub fn saved_schedules(
    path: &Path,
    options: &Options,
    notation: Notation,
) -> Result<(String, Vec<Message>), Error> {
    as_written(path, options, |unit| {
        let models = if notation == Notation::Isl { pet_models(unit)? } else { Vec::new() };
        let text = |scop: &Scop, order: &Order| match notation {
            Notation::Isl => Ok(order.to_isl(scop, &Counterpart::new(&models, scop).names(scop)?)?.to_yaml()),
            Notation::OpenScop => export::text(&unit.file, scop, order),
        };
        let (all, warnings) = match options.steering.ordering {
            Ordering::Scheduler => each_whole(unit, |_, scop| {
                Ok(text(scop, &options.backend.order(scop, unit.own_options(&scop.region).scheduling())?)?)
            }),
            _ => each_order(unit, |scop, order| {
                match scop.region.variables.iter().find(|one| one.storage == Storage::Added) {
                    None => text(scop, order),
                    Some(copied) => {
                        let message = format!(
                            "this order is legal only with copies of `{}`, so other tools cannot take it",
                            copied.name
                        );
                        Err(Diagnostic::new(copied.span, message)
                            .with_hint("leave out --load-schedule, or do not save it")
                            .into())
                    }
                }
            }),
        }?;
        Ok((all.join(if notation == Notation::Isl { "---\n" } else { "\n" }), warnings))
    })
}

/// The input for isl's scheduler, for each region. Any schedule that it leads to can be loaded.
pub fn constraints(path: &Path, options: &Options) -> Outcomes<Value> {
    as_written(path, options, |unit| {
        let models = pet_models(unit)?;
        each_whole(unit, |_, plain| {
            let privatised = Draft::privatised(plain, &options.disabled_passes)?;
            let scop = privatised.as_ref().unwrap_or(plain);
            let names = Counterpart::new(&models, scop).names(scop)?;
            let all = names.pairs(scop, &scop.dependences.all()?)?;
            Ok(json!({
                "domain": names.domain(scop, &Vec::from_iter(scop.statement_ids()))?.to_string(),
                "validity": all.to_string(),
                "coincidence": all.to_string(),
                "proximity": names.pairs(scop, &scop.dependences.flow)?.to_string(),
            }))
        })
    })
}
