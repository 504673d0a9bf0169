//! Takes each region of a file through the stages, and turns whatever stops one into a reason.

use std::cell::RefCell;
use std::path::Path;

use scopc_cuda::Device;
use scopc_frontend::{Diagnostic, Region, Selection, SourceFile, Span};
use scopc_hls::Accelerator;
use scopc_sched::{Checked, Illegal, Tree};
use scopc_scop::passes::Step;
use scopc_scop::{Aliasing, Reach, Scop};

use crate::improve::{Variant, improve};
use crate::report::{self, Severity};
use crate::steering::Ordering;
use crate::{Error, Options, Target};

/// The isl operations that one attempt at a region may take after the frontend.
pub const BUDGET: u64 = 24_000_000;

/// Those added for each of its statements.
const STATEMENT_BUDGET: u64 = 100_000;

/// The most that it may take if there is a cheaper step to fall back on, or nobody has asked for new code.
const SHORT_BUDGET: u64 = BUDGET / 3;
/// The part of those that the passes may take, with the schedule and the code that they lead to.
const PASS_BUDGET: u64 = BUDGET / 2;

/// The same for a detected region with a large body, if there are others inside it.
const LARGE_PASS_BUDGET: u64 = BUDGET / 10;

/// The most statements that are scheduled together.
const LARGEST_PART: usize = 48;

/// A result, or why the region is better left as it is.
type Choice<T> = Result<T, Diagnostic>;
type Work<'w, T> = dyn Fn(&Region) -> Result<Choice<T>, Diagnostic> + 'w;

pub type Staged<T> = Result<T, scopc_scop::Error>;

pub fn attempt<T>(region: &Region, work: impl FnOnce() -> T) -> T {
    scopc_isl::with_budget(BUDGET + STATEMENT_BUDGET * region.statements.len() as u64, work)
}

pub fn reason(region: &Region, error: scopc_scop::Error) -> Diagnostic {
    match error {
        scopc_scop::Error::Refused(reason) => reason,
        scopc_scop::Error::Isl(error) => Diagnostic::new(region.place.pragma, error.to_string())
            .with_hint("split the region, or simplify its bounds and subscripts"),
    }
}

impl Error {
    pub(crate) fn unreadable(error: scopc_frontend::Error) -> Error {
        match error {
            scopc_frontend::Error::Malformed { path, text, diagnostic } => {
                Error(report::render(Severity::Error, &path, &text, &diagnostic))
            }
            other => Error(format!("error: {other}\n")),
        }
    }
}

/// A file with its regions, as the optimiser models them or as pet does.
pub struct Unit<'a, Model = Region> {
    pub file: SourceFile<Model>,
    pub options: &'a Options,
    /// The warnings about regions that do pass a stage.
    pub remarks: RefCell<Vec<Diagnostic>>,
    /// The regions that stay as written by choice, or that were only detected and lead to no code, each with the reason.
    pub left_alone: RefCell<Vec<(Span, Diagnostic)>>,
    /// The same for those that get a warning.
    pub refused: RefCell<Vec<(Span, Diagnostic)>>,
    /// The code for the device, of the regions so far.
    pub device: RefCell<Device>,
    pub designs: RefCell<Vec<Accelerator>>,
}

impl<'a, Model> Unit<'a, Model> {
    pub fn new(
        file: Result<SourceFile<Model>, scopc_frontend::Error>,
        options: &'a Options,
    ) -> Result<Self, Error> {
        match (file, &options.function) {
            (Ok(file), Some(name)) if file.regions.is_empty() && file.skipped.is_empty() => {
                Err(Error(format!("error: {}: no function `{name}` has a region\n", file.path.display())))
            }
            (Ok(file), _) => Ok(Unit {
                file,
                options,
                remarks: RefCell::default(),
                left_alone: RefCell::default(),
                refused: RefCell::default(),
                device: RefCell::default(),
                designs: RefCell::default(),
            }),
            (Err(error), _) => Err(Error::unreadable(error)),
        }
    }

    /// The `results` that there are, and a warning of this `severity` for each of the others.
    pub fn sorted<T>(
        &self,
        results: impl Iterator<Item = Result<T, Diagnostic>>,
        severity: Severity,
    ) -> Result<(Vec<T>, Vec<String>), Error> {
        let render = |severity, reason: &Diagnostic| {
            report::render(severity, &self.file.path, &self.file.text, reason)
        };
        let (mut passed, mut messages) = (Vec::new(), Vec::new());
        for result in results {
            match result {
                Ok(result) => passed.push(result),
                Err(reason) => messages
                    .push(render(if self.options.strict { Severity::Error } else { severity }, &reason)),
            }
        }
        if self.file.regions.is_empty() && self.file.skipped.is_empty() {
            messages.push(no_region(&self.file.path, &self.file.text, self.options));
        } else if self.options.strict && !messages.is_empty() {
            return Err(Error(messages.concat()));
        }
        messages.extend(self.remarks.take().iter().map(|remark| render(Severity::Warning, remark)));
        Ok((passed, messages))
    }
}

/// The warning for a file without regions.
pub fn no_region(path: &Path, text: &[u8], options: &Options) -> String {
    let message =
        if options.autodetect { "no region was detected in this file" } else { "this file has no region" };
    let reason = Diagnostic::new(Span::default(), message)
        .with_hint("put `#pragma scop` before the loops and `#pragma endscop` after them");
    report::render(Severity::Warning, path, text, &reason)
}

/// Gives `work` the regions that the `options` ask for.
pub fn with_selection<T>(options: &Options, work: impl FnOnce(Selection) -> T) -> T {
    let (steering, is_for_device) = (&options.steering, !matches!(options.target, Target::C));
    let judge = |region: &Region| {
        attempt(region, || Scop::foresee(region, options.aliasing())).map_err(|error| reason(region, error))
    };
    let keeps_loops = steering.names_statements
        || !matches!(steering.ordering, Ordering::Scheduler)
        || steering.tuning.as_ref().is_some_and(|tuning| tuning.is_for_source_loops());
    let wanted = Selection {
        function: options.function.as_deref(),
        skipped: &steering.skipped,
        autodetect: options.autodetect,
        lane: None,
        judge: (!is_for_device && !keeps_loops).then_some(&judge),
        keeps_loops,
        insists: steering.wants_normal_form,
        is_for_device,
        is_serial: steering.is_serial,
    };
    work(wanted)
}

impl<'a> Unit<'a> {
    pub fn read(path: &Path, options: &'a Options) -> Result<Unit<'a>, Error> {
        with_selection(options, |wanted| {
            Unit::new(scopc_frontend::read(path, &options.c_compiler(), wanted), options)?.tuned(wanted)
        })
    }

    /// Fails if the tuning is for other regions than the `wanted` ones.
    pub fn tuned(self, wanted: Selection) -> Result<Unit<'a>, Error> {
        match self.options.steering.tuning.as_ref().and_then(|tuning| tuning.mismatch(&self.file, wanted)) {
            Some(why) => Err(Error(report::render(Severity::Error, &self.file.path, &self.file.text, &why))),
            None => Ok(self),
        }
    }

    /// The options for the region that `model` is one of the models of.
    pub fn own_options(&self, model: &Region) -> Options {
        let mut all = self.file.regions.iter().flatten();
        self.options.for_region(all.find(|region| region.place.whole == model.place.whole).unwrap_or(model))
    }

    /// The results of `stage` on the regions that pass it, and a warning for each of the others.
    pub fn each_region<T>(
        &self,
        stage: impl Fn(&Region) -> Staged<T>,
    ) -> Result<(Vec<T>, Vec<String>), Error> {
        self.each(&|region| attempt(region, || stage(region)).map(Ok).map_err(|error| reason(region, error)))
    }

    /// Whether the regions were only detected, so that nobody has asked for new code.
    pub fn is_choosy(&self) -> bool {
        self.options.autodetect && matches!(self.options.target, Target::C)
    }

    fn each<T>(&self, work: &Work<T>) -> Result<(Vec<T>, Vec<String>), Error> {
        let mut results = Vec::new();
        self.left_alone.take();
        for region in &self.file.regions {
            match region {
                Ok(region) => self.visit(region, work, &mut results),
                Err(reason) => results.push(Err(reason.clone())),
            }
        }
        self.refused.replace(
            results.iter().filter_map(|one| one.as_ref().err()).map(|why| (why.span, why.clone())).collect(),
        );
        self.sorted(results.into_iter(), Severity::Kept)
    }

    fn visit<T>(&self, region: &Region, work: &Work<T>, results: &mut Vec<Result<T, Diagnostic>>) {
        let (why, tries_inner) = match work(region) {
            Ok(Ok(result)) => return results.push(Ok(result)),
            Ok(Err(objection)) => {
                let has_threads = region.loops.iter().any(|one| one.marks.is_threaded);
                let has_loop = region.statements.iter().any(|one| one.body.has_loop());
                (objection, has_threads || has_loop || !self.is_choosy())
            }
            Err(reason) if self.is_choosy() && (!self.options.strict || !region.inner.is_empty()) => {
                (reason, true)
            }
            Err(reason) => return results.push(Err(reason)),
        };
        if self.is_choosy() || region.inner.is_empty() {
            self.left_alone.borrow_mut().push((region.place.pragma, why));
        }
        region.inner.iter().filter(|_| tries_inner).for_each(|inner| self.visit(inner, work, results));
    }

    /// As [`Unit::each_region`]. Where `stage` fails it is tried on a cheaper model, and then on a plainer one.
    pub fn each_scop<T>(&self, stage: impl Fn(&Scop) -> Staged<T>) -> Result<(Vec<T>, Vec<String>), Error> {
        self.each_choice(|scop| stage(scop).map(Ok))
    }

    fn each_choice<T>(
        &self,
        stage: impl Fn(&Scop) -> Staged<Choice<T>>,
    ) -> Result<(Vec<T>, Vec<String>), Error> {
        self.each(&|first| {
            if let Some(why) = crate::gain::hopeless(first).filter(|_| self.is_choosy()) {
                return Ok(Err(why));
            }
            let (mut region, mut largest_part, mut remark) = (first, LARGEST_PART, None);
            let mut coarse = first.coarse.as_deref();
            if let Some(Ok(Ok(result))) = coarse
                .take_if(|_| first.has_large_body)
                .map(|coarse| self.try_model(coarse, largest_part, true, &stage))
            {
                return Ok(Ok(result));
            }
            loop {
                let failure = match self.try_model(region, largest_part, coarse.is_some(), &stage) {
                    Ok(choice) => {
                        self.remarks
                            .borrow_mut()
                            .extend(remark.filter(|_| choice.is_ok() && !self.is_choosy()));
                        return Ok(choice);
                    }
                    Err(failure) => failure,
                };
                let is_costly = matches!(failure, scopc_scop::Error::Isl(_));
                if let Some(Ok(Ok(result))) =
                    coarse.take().map(|coarse| self.try_model(coarse, largest_part, true, &stage))
                {
                    return Ok(Ok(result));
                }
                let mut why = reason(region, failure);
                // A design needs bounds on all its arrays, which a plainer model only has fewer of.
                if matches!(self.options.target, Target::Hls(_)) && !is_costly
                    || self.is_choosy() && !region.inner.is_empty()
                {
                    return Err(why);
                }
                match region.plainer.as_deref() {
                    _ if is_costly && largest_part > 1 => largest_part = 1,
                    Some(plainer) => region = plainer,
                    None => return Err(why),
                }
                if is_costly && remark.is_none() {
                    why.message += ", so loops that hold several statements keep their order";
                    remark = Some(why);
                }
            }
        })
    }

    /// `stage` on one model. If there `is_another` to fall back on, a costly one is given up sooner.
    fn try_model<T>(
        &self,
        region: &Region,
        largest_part: usize,
        is_another: bool,
        stage: &dyn Fn(&Scop) -> Staged<Choice<T>>,
    ) -> Staged<Choice<T>> {
        let known = self.remarks.borrow().len();
        let work = || self.model(region, largest_part).and_then(|scop| Ok((stage(&scop)?, scop.warnings)));
        let is_short = is_another || self.is_choosy();
        let result =
            attempt(region, || if is_short { scopc_isl::with_budget(SHORT_BUDGET, work) } else { work() });
        let mut remarks = self.remarks.borrow_mut();
        match &result {
            Ok((Ok(_), warnings)) if !self.is_choosy() => remarks.extend(warnings.iter().cloned()),
            _ if matches!(self.options.target, Target::C) => remarks.truncate(known),
            _ => {}
        }
        result.map(|found| found.0)
    }

    /// No more than `largest_part` statements are analysed together.
    pub fn model(&self, region: &Region, largest_part: usize) -> Staged<Scop> {
        let aliasing = self.options.aliasing();
        let mut region = match &self.options.target {
            Target::Hls(hls) => scopc_hls::narrowed(region, &hls.parameters)?,
            _ => region.clone(),
        };
        self.options.steering.narrow(&mut region)?;
        let model = |reach| Scop::new(region.clone(), aliasing, reach, largest_part);
        if !matches!(self.options.target, Target::C)
            && scopc_scop::offload::could_test_subscripts(&region)?
            && let Ok(scop) = model(Reach::Declared)
            && self.options.can_generate(&schedule(&scop, self.options)?)?
        {
            return Ok(scop);
        }
        model(Reach::Anywhere)
    }

    /// As [`Unit::each_scop`], on the best schedule. `stage` also gets the steps that the passes took.
    pub fn each_schedule<T>(
        &self,
        stage: impl Fn(&Checked, &[Step]) -> Staged<T>,
    ) -> Result<(Vec<T>, Vec<String>), Error> {
        if !matches!(self.options.steering.ordering, Ordering::Scheduler) {
            return self.each_given(|checked| stage(checked, &[]));
        }
        self.each_choice(|scop| {
            let options = &self.own_options(&scop.region);
            if options.steering.keeps_original {
                return Ok(Err(Diagnostic::new(
                    scop.region.place.pragma,
                    "the tuning has found the original faster",
                )));
            }
            let stage = |checked: &Checked, steps: &[Step]| {
                let has_sizes = !options.steering.choices.sizes.is_empty() && !self.is_choosy();
                let weighs = !options.insists() && !has_sizes;
                match weighs.then(|| crate::gain::objection(checked, options)).transpose()?.flatten() {
                    Some(objection) if options.steering.explains && scop.region.inner.is_empty() => {
                        self.left_alone.borrow_mut().push((scop.region.place.pragma, objection));
                        stage(checked, steps).map(Ok)
                    }
                    Some(objection) => Ok(Err(objection)),
                    None => stage(checked, steps).map(Ok),
                }
            };
            let plain = schedule(scop, options)?;
            let is_large = self.is_choosy() && scop.region.coarse.is_some() && !scop.region.inner.is_empty();
            let improved =
                scopc_isl::with_budget(if is_large { LARGE_PASS_BUDGET } else { PASS_BUDGET }, || {
                    let staged = |one: Variant| stage(&checked(&one.scop, one.tree)?, &one.draft.steps);
                    improve(&plain, options)?.map(staged).transpose()
                });
            let failure = match improved {
                Ok(Some(result)) => return Ok(result),
                other => other.err(),
            };
            let result = stage(&plain, &[])?;
            if let Some(mut why) = failure.map(|failure| reason(&scop.region, failure)) {
                why.message += ", so temporaries and reductions keep their order";
                self.remarks.borrow_mut().push(why);
            }
            Ok(result)
        })
    }
}

impl Options {
    fn aliasing(&self) -> Aliasing {
        if self.assume_no_alias { Aliasing::AssumedAbsent } else { Aliasing::Tested }
    }
}

/// The name of a file, without its folder and its ending.
pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn schedule<'s>(scop: &'s Scop, options: &Options) -> Staged<Checked<'s>> {
    checked(scop, options.schedule(scop)?)
}

pub fn checked(scop: &Scop, tree: Tree) -> Staged<Checked<'_>> {
    scopc_sched::check(scop, tree).map_err(|illegal| match illegal {
        Illegal::Isl(error) => error.into(),
        fault => Diagnostic::new(scop.region.place.pragma, fault.to_string())
            .with_hint("this is a fault in scopc's scheduler; please report it")
            .into(),
    })
}
