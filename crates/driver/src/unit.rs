//! A file that has been read, and what is found out about it on its way through the stages.

use std::cell::RefCell;
use std::path::Path;

use scopc_codegen::DeviceCode;
use scopc_frontend::{Diagnostic, Region, Selection, SourceFile, Span};
use scopc_scop::Scop;

use crate::attempt::{attempt, reason};
use crate::error::Error;
use crate::options::Options;
use crate::report::{self, Message, Note, Severity};
use crate::steering::Steering;

/// The results for the regions that pass a stage, and the warnings.
pub type Outcomes<T> = Result<(Vec<T>, Vec<Message>), Error>;

/// A file with its regions, as the optimiser models them or as pet does.
pub struct Unit<'a, Model = Region> {
    pub file: SourceFile<Model>,
    pub options: &'a Options,
    /// The warnings about regions that do pass a stage.
    pub(crate) remarks: RefCell<Vec<Diagnostic>>,
    /// The regions that stay as written by choice, or that were only detected and lead to no code, each with the reason.
    pub left_alone: RefCell<Vec<(Span, Diagnostic)>>,
    /// The same for those that get a warning.
    pub refused: RefCell<Vec<(Span, Diagnostic)>>,
    /// Why a region cannot take the user's steps, which is an error.
    pub(crate) fatal: RefCell<Option<Note>>,
    /// The code for the device, of each region so far.
    pub device: RefCell<Vec<Box<dyn DeviceCode>>>,
}

impl<'a, Model> Unit<'a, Model> {
    pub(crate) fn new(
        file: Result<SourceFile<Model>, scopc_frontend::Error>,
        options: &'a Options,
    ) -> Result<Self, Error> {
        let file = file.map_err(Error::unreadable)?;
        if let Some(name) =
            options.function.as_ref().filter(|_| file.regions.is_empty() && file.skipped.is_empty())
        {
            return Err(Error::new(format!(
                "error: {}: no function `{name}` has a region\n",
                file.path.display()
            )));
        }
        Ok(Unit {
            file,
            options,
            remarks: RefCell::default(),
            left_alone: RefCell::default(),
            refused: RefCell::default(),
            fatal: RefCell::default(),
            device: RefCell::default(),
        })
    }

    /// The `results` that there are, and a warning of this `severity` for each of the others.
    pub(crate) fn sorted<T>(
        &self,
        results: impl Iterator<Item = Result<T, Diagnostic>>,
        severity: Severity,
    ) -> Outcomes<T> {
        let render = |severity, reason: &Diagnostic| {
            report::render(severity, &self.file.path, &self.file.text, reason)
        };
        if let Some(note) = self.fatal.take() {
            return Err(note.render(Severity::Error, &self.file.path, &self.file.text).into());
        }
        let mut passed = Vec::new();
        let mut messages = Vec::new();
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
            return Err(Error(messages));
        }
        messages.extend(self.remarks.take().iter().map(|remark| render(Severity::Warning, remark)));
        Ok((passed, messages))
    }
}

impl<'a> Unit<'a> {
    /// Preprocesses and parses the file, and gives each region its normal form and its domains and accesses.
    pub fn read(path: &Path, options: &'a Options) -> Result<Unit<'a>, Error> {
        with_selection(options, |wanted| {
            Unit::new(scopc_frontend::read(path, &options.c_compiler(), wanted), options)?.tuned(wanted)
        })
    }

    /// Fails if the tuning or the script is for other regions than the `wanted` ones.
    pub(crate) fn tuned(self, wanted: Selection) -> Result<Unit<'a>, Error> {
        let Steering { tuning, script, .. } = &self.options.steering;
        let stale = tuning.as_ref().and_then(|tuning| tuning.mismatch(&self.file, wanted));
        match stale.or_else(|| script.as_ref()?.mismatch(&self.file, wanted)) {
            Some(why) => {
                Err(Error::from(report::render(Severity::Error, &self.file.path, &self.file.text, &why)))
            }
            None => Ok(self),
        }
    }

    /// The options for the region that `model` is one of the models of.
    pub fn own_options(&self, model: &Region) -> Options {
        let mut all = self.file.regions.iter().flatten();
        let first = all.find(|region| region.place.whole == model.place.whole).unwrap_or(model);
        self.options.for_region(first, &self.file)
    }

    /// An [`attempt`] that leaves no remark and no device code behind unless its result `counts`.
    pub(crate) fn attempt<T>(
        &self,
        region: &Region,
        work: impl FnOnce() -> scopc_scop::Result<T>,
        counts: impl FnOnce(&T) -> bool,
    ) -> scopc_scop::Result<T> {
        let remarks = self.remarks.borrow().len();
        let device = self.device.borrow().len();
        let result = attempt(region, work);
        if !result.as_ref().is_ok_and(counts) {
            self.remarks.borrow_mut().truncate(remarks);
            self.device.borrow_mut().truncate(device);
        }
        result
    }

    /// The dependences and run-time tests of `model`, with a remark for each of its warnings.
    pub(crate) fn analyse(&self, model: crate::model::Model, options: &Options) -> scopc_scop::Result<Scop> {
        let scop = model.analyse(options)?;
        scop.warnings.iter().for_each(|warning| self.remark(warning.clone()));
        Ok(scop)
    }

    /// Adds a warning about a region that gets new code all the same.
    pub(crate) fn remark(&self, remark: Diagnostic) {
        if !self.options.is_choosy() {
            self.remarks.borrow_mut().push(remark);
        }
    }
}

/// The warning for a file without regions.
pub(crate) fn no_region(path: &Path, text: &[u8], options: &Options) -> Message {
    let message =
        if options.autodetect { "no region was detected in this file" } else { "this file has no region" };
    let reason = Diagnostic::new(Span::default(), message)
        .with_hint("put `#pragma scop` before the loops and `#pragma endscop` after them");
    report::render(Severity::Warning, path, text, &reason)
}

/// Gives `work` the regions that the `options` ask for.
pub(crate) fn with_selection<T>(options: &Options, work: impl FnOnce(Selection) -> T) -> T {
    let steering = &options.steering;
    let is_for_device = options.device().is_some();
    let judge = |region: &Region| {
        attempt(region, || Scop::foresee(region, options.aliasing())).map_err(|error| reason(region, error))
    };
    let keeps_loops = steering.names_statements
        || options.has_given_order()
        || steering.tuning.as_ref().is_some_and(|tuning| tuning.is_for_source_loops());
    work(Selection {
        function: options.function.as_deref(),
        skipped: &steering.skipped,
        autodetect: options.autodetect,
        lane: None,
        judge: (!is_for_device && !keeps_loops).then_some(&judge),
        keeps_loops,
        insists: steering.wants_normal_form,
        is_for_device,
        is_serial: steering.is_serial,
    })
}

/// The name of a file, without its folder and its ending.
pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
