//! The way from a C file to its new text. `docs/architecture.md` follows a kernel along it.

use scopc_codegen::host::Probe;
use scopc_frontend::{Diagnostic, Region};
use scopc_sched::Checked;
use scopc_scop::Result;
use scopc_scop::passes::Step;

use crate::assemble::{self, Compiled};
use crate::error::Error;
use crate::fallback::{self, Choice};
use crate::model::Model;
use crate::options::Options;
use crate::script::{self, Verdict};
use crate::splice::Edit;
use crate::unit::{Outcomes, Unit};
use crate::{given, harness, improve};

/// What is done with a region's best schedule, and the steps that the passes took to it.
type Last<'l, T> = dyn Fn(&Checked, &[Step]) -> Result<T> + 'l;

/// The middle stages, for one model of one region. [`Unit::read`] comes before them.
fn stages<T>(unit: &Unit, model: Model, last: &Last<T>) -> Result<Choice<T>> {
    let options = &unit.own_options(model.region);
    if options.steering.keeps_original {
        return Ok(Err(Diagnostic::new(
            model.region.place.pragma,
            "the tuning has found the original faster",
        )));
    }
    // Dependences and run-time tests.
    let scop = unit.analyse(model, options)?;
    // Directives, and the schedule tree that they give, held against the dependences.
    let plan = options.backend.schedule(&scop, options.scheduling())?;
    let plain = plan.check(&scop)?;
    // The same again after each round of passes, for the nests that it changes.
    improve::with_best(unit, &plain, options, |checked, steps| finish(unit, checked, steps, options, last))
}

/// What `last` gives, unless there is an objection to the schedule.
fn finish<T>(
    unit: &Unit,
    checked: &Checked,
    steps: &[Step],
    options: &Options,
    last: &Last<T>,
) -> Result<Choice<T>> {
    match improve::objection(unit, checked, options)? {
        Some(objection) => Ok(Err(objection)),
        None => last(checked, steps).map(Ok),
    }
}

/// As [`stages`], with the user's steps in the place of the scheduler and the passes.
fn scripted<T>(unit: &Unit, region: &Region, options: &Options, last: &Last<T>) -> Result<Choice<T>> {
    let work = || {
        script::stages(unit, region, options, |checked, steps| finish(unit, checked, steps, options, last))
    };
    match unit.attempt(region, work, |verdict: &Verdict<Choice<T>>| matches!(verdict, Ok(Ok(_))))? {
        Ok(choice) => Ok(choice),
        Err(note) => {
            let why = Diagnostic::new(note.marks[0].0, &note.message);
            // The C compiler may well take OpenMP's directives, so they are no error.
            if !options.steering.steps.is_empty() {
                unit.fatal.borrow_mut().get_or_insert(note);
            }
            Err(why.into())
        }
    }
}

/// The results of `last` on the regions that get new code, and a warning for each that cannot.
pub fn each_schedule<T>(unit: &Unit, last: impl Fn(&Checked, &[Step]) -> Result<T>) -> Outcomes<T> {
    match unit.options.has_given_order() {
        true => given::each_schedule(unit, |checked| last(checked, &[])),
        false => fallback::each(unit, &|region| match unit.own_options(region) {
            options if options.has_steps(region) && !options.steering.keeps_original => {
                scripted(unit, region, &options, &last)
            }
            _ => fallback::best_model(unit, region, &|model| stages(unit, model, &last)),
        }),
    }
}

/// The last stages: the loop IR, the back end's passes on it, and its text with the run-time tests.
pub(crate) fn edits(unit: &Unit) -> Outcomes<Edit> {
    each_schedule(unit, |checked, _| assemble::edit(unit, checked, Probe::None))
}

/// Only what it takes to run the new code.
pub fn program(unit: &Unit) -> Result<Compiled, Error> {
    let (edits, warnings) = edits(unit)?;
    Ok(assemble::compiled(unit, &edits, warnings))
}

/// That, and what the tools of a device need.
pub fn compile(unit: &Unit) -> Result<Compiled, Error> {
    match unit.options.device().filter(|device| device.wants_test_bench()) {
        Some(device) => harness::project(
            unit,
            device,
            each_schedule(unit, |checked, _| harness::Both::of(unit, checked))?,
        ),
        None => program(unit),
    }
}
