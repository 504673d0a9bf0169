//! Writes each region's order, and the constraints on it, with pet's names.

use std::path::Path;

use scopc_sched::Order;
use scopc_scop::Scop;
use scopc_scop::passes::Draft;
use serde_json::{Value, json};

use super::names::Counterpart;
use super::order::{each_order, each_whole, pet_models};
use crate::error::Error;
use crate::options::Options;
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

/// The order of each region before tiling, as a file.
pub fn saved_schedules(path: &Path, options: &Options) -> Result<String, Error> {
    as_written(path, options, |unit| {
        let models = pet_models(unit)?;
        let named = |scop: &Scop, order: &Order| -> scopc_scop::Result<String> {
            Ok(order.to_isl(scop, &Counterpart::new(&models, scop).names(scop)?)?.to_yaml())
        };
        let (all, _) = match options.steering.ordering {
            Ordering::File(_) => {
                each_order(unit, |scop, order, names| Ok(order.to_isl(scop, names)?.to_yaml()))
            }
            Ordering::Source => each_order(unit, |scop, order, _| named(scop, order)),
            Ordering::Scheduler => each_whole(unit, |_, plain| {
                let privatised = Draft::privatised(plain, &options.disabled_passes)?;
                let scop = privatised.as_ref().unwrap_or(plain);
                Ok(named(scop, &options.backend.order(scop, unit.own_options(&plain.region).scheduling())?)?)
            }),
        }?;
        Ok(all.join("---\n"))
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
