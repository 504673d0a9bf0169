//! The HLS back end.
//!
//! A region becomes one top function. Its nests are analysed into plain numbers, a plan groups them into dataflow
//! tasks, and a search picks their tiles, orders and factors by a model. The result is checked against the
//! dependences and against the rules of Vitis before it is printed.

mod arrays;
mod bounds;
mod build;
mod card;
mod control;
mod counters;
mod design;
mod device;
mod fifo;
mod host;
mod mirror;
mod model;
mod nest;
mod options;
mod pins;
mod plan;
mod print;
mod project;
mod proof;
mod report;
mod rules;
mod search;
mod tally;
mod translate;
mod views;
pub mod vitis;
mod wishes;
mod work;

pub use bounds::Parameter;
pub use device::Device;
pub use options::{Dialect, Options};
pub use pins::Pin;
use scopc_codegen::{Backend, Generated, Ids, Settings, Surroundings, cpp};
use scopc_frontend::{Region, VarId};
use scopc_isl::{Set, UnionMap};
use scopc_sched::{Checked, Order, Plan, dataflow};
use scopc_scop::offload::{Abilities, obstacle};
use scopc_scop::passes::{Pass, STORAGE};
use scopc_scop::{Error, Result, Scop};

/// The factor on the time of a statement that would not fit.
const TOO_LARGE: f64 = 1000.0;

const ABILITIES: Abilities =
    Abilities { has_any_sizes: false, has_functions: false, most_local_bytes: u64::MAX };

/// What all steps know about one region.
struct Context<'a> {
    scop: &'a Scop,
    options: &'a Options,
    ids: &'a Ids,
    counters: counters::Counters,
    machine: device::Machine,
    arrays: arrays::Arrays,
    dependences: UnionMap,
    /// The sizes that estimates are for, as a set and by their names.
    expected: Set,
    sizes: Vec<(String, i64)>,
    guessed: Vec<String>,
}

impl Context<'_> {
    /// Whether the design has its own streams and buffers.
    fn has_channels(&self) -> bool {
        self.options.dialect == Dialect::Vitis
    }

    fn name(&self, id: VarId) -> String {
        self.scop.region.variables.get(id.0).map_or("strayed".into(), |variable| variable.name.clone())
    }
}

#[derive(Clone, Debug)]
pub struct Hls(pub Options);

impl Backend for Hls {
    fn device(&self) -> Option<&dyn scopc_codegen::Device> {
        Some(self)
    }

    fn narrowed(&self, region: &Region) -> Result<Region> {
        Ok(bounds::narrowed(region, &self.0.parameters)?)
    }

    fn schedule(&self, scop: &Scop, _: scopc_sched::Options) -> Result<Plan> {
        Ok(Plan::of(scop, &dataflow::schedule(scop)?)?)
    }

    fn follow(&self, scop: &Scop, _: scopc_sched::Options, order: &Order) -> Result<Plan> {
        Ok(Plan::of(scop, &dataflow::follow(scop, order)?)?)
    }

    fn misfit(&self, checked: &Checked) -> Result<Option<&'static str>> {
        Ok(scopc_sched::forms::for_design(checked.scop(), checked.tree())?)
    }

    fn order(&self, scop: &Scop, _: scopc_sched::Options) -> Result<Order> {
        Ok(Order::of_loops(&dataflow::schedule(scop)?)?)
    }

    /// A design regroups terms within its unrolled cores, which needs no new accumulator.
    fn rounds(&self) -> &'static [&'static [Pass]] {
        &[STORAGE, &[Pass::Peel]]
    }

    fn estimate(&self, checked: &Checked, _: scopc_sched::Options) -> Result<Vec<f64>> {
        let mut cycles = dataflow::estimate(checked)?;
        // Unless a pass parts them, such references keep all of their array on the chip.
        for read in translate::far_reads(checked, &self.0, 1.0)?.iter().filter(|read| read.is_met) {
            cycles[read.statement.0] *= TOO_LARGE;
        }
        Ok(cycles)
    }

    /// A design has to run all statements, and to have a bound for each array.
    fn can_generate(&self, checked: &Checked) -> Result<bool> {
        for id in checked.scop().statement_ids() {
            if obstacle(checked.scop(), id, ABILITIES)?.is_some() {
                return Ok(false);
            }
        }
        match arrays::Arrays::new(checked, &[], &[], 1, 0) {
            Err(Error::Unsupported(_) | Error::Intractable(_)) => Ok(false),
            arrays => arrays.map(|_| true),
        }
    }

    fn generate<'a>(
        &self,
        checked: &Checked<'a>,
        settings: &Settings,
        file: &Surroundings,
    ) -> Result<Generated<'a>> {
        let mut top = format!("scopc_{}_{}", cpp::plain(file.stem), checked.scop().region.place.line);
        while file.taken.contains(&top) {
            top.push('_');
        }
        let options = Options {
            tile_size: settings.scheduling.tile_size,
            reassociate: settings.reassociate,
            ..self.0.clone()
        };
        let (caller, design) = translate::translate(checked, &options, &top, file.text)?;
        Ok(Generated { host: Box::new(caller), device: Some(Box::new(design)) })
    }
}
