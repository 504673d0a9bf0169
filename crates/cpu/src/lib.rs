//! The back end for CPUs: C with OpenMP threads and SIMD loops.

#![expect(clippy::ptr_arg, reason = "all passes have one signature, and some add nodes")]

mod across;
mod align;
mod bases;
mod carry;
mod course;
mod crosswise;
mod crowd;
mod dots;
mod edges;
mod fetch;
mod gather;
mod invariant;
mod jam;
mod loops;
mod maths;
mod modes;
mod objection;
mod openmp;
mod pages;
mod pass;
mod pays;
mod product;
mod registers;
mod scans;
mod selects;
mod slide;
mod steps;
mod streams;
mod strides;
mod strips;
mod sweep;
mod team;
mod together;
mod transposes;

use scopc_codegen::{Backend, Generated, Settings, Surroundings};
use scopc_frontend::{Diagnostic, Region};
use scopc_sched::{Checked, Options, Order, Plan};
use scopc_scop::passes::{Pass, STORAGE};
use scopc_scop::{Result, Scop};

#[derive(Clone, Copy, Debug)]
pub struct OpenMp;

impl Backend for OpenMp {
    fn hopeless(&self, region: &Region) -> Option<Diagnostic> {
        objection::hopeless(region)
    }

    fn schedule(&self, scop: &Scop, options: Options) -> Result<Plan> {
        Ok(Plan::of(scop, &scopc_sched::schedule(scop, options)?)?)
    }

    fn follow(&self, scop: &Scop, options: Options, order: &Order) -> Result<Plan> {
        Ok(Plan::of(scop, &order.on_cpu(scop, options)?)?)
    }

    fn misfit(&self, checked: &Checked) -> Result<Option<&'static str>> {
        Ok(scopc_sched::forms::for_cpu(checked.scop(), checked.tree()))
    }

    fn order(&self, scop: &Scop, options: Options) -> Result<Order> {
        Ok(Order::for_cpu(scop, options)?)
    }

    fn rounds(&self) -> &'static [&'static [Pass]] {
        &[
            &[Pass::Unroll, Pass::Forward, Pass::Split, Pass::DeadWrites, Pass::Privatise],
            STORAGE,
            &[Pass::Hoist],
            // An accumulator may gain by its element only once the statement that finishes it is split.
            &[Pass::Map, Pass::DeadWrites, Pass::Peel, Pass::Snapshot],
            &[Pass::Privatise, Pass::Overlap],
            &[Pass::Halve],
            &[Pass::Overwritten],
            &[Pass::Reduce, Pass::Transpose],
            &[Pass::Reduce, Pass::Transpose, Pass::Intervals],
            &[Pass::Privatise, Pass::Bins],
            &[Pass::Split, Pass::Privatise, Pass::Terms],
        ]
    }

    fn estimate(&self, checked: &Checked, options: Options) -> Result<Vec<f64>> {
        Ok(scopc_sched::estimate(checked, options)?)
    }

    fn objection(&self, checked: &Checked, settings: &Settings) -> Result<Option<Diagnostic>> {
        objection::objection(checked, &settings.scheduling)
    }

    fn generate<'a>(
        &self,
        checked: &Checked<'a>,
        settings: &Settings,
        _: &Surroundings,
    ) -> Result<Generated<'a>> {
        Ok(Generated { host: Box::new(loops::Loops::new(checked, settings)?), device: None })
    }
}
