//! Takes each region of a file through the stages, and turns whatever stops one into a reason.

use std::cell::RefCell;
use std::path::Path;

use scopc_codegen::host::{self, NewCode, Probe};
use scopc_cuda::{Device, Naming};
use scopc_frontend::{Diagnostic, Region, SourceFile, Span};
use scopc_hls::Accelerator;
use scopc_sched::{Checked, Illegal, Tree};
use scopc_scop::passes::Step;
use scopc_scop::{Aliasing, Reach, Scop};

use crate::improve::{Variant, improve};
use crate::report::{self, Severity};
use crate::{Compiled, Error, Options, Target, cuda, hls, splice, verify};

/// The isl operations that one attempt at a region may take after the frontend.
pub const BUDGET: u64 = 24_000_000;

/// Those added for each of its statements.
const STATEMENT_BUDGET: u64 = 100_000;

/// The part of those that the passes may take, with the schedule and the code that they lead to.
const PASS_BUDGET: u64 = BUDGET / 2;

/// The most statements that are scheduled together.
const LARGEST_PART: usize = 48;

/// Parsing and isl both recurse as deep as the input nests.
const STACK_BYTES: usize = 512 << 20;

pub type Staged<T> = Result<T, scopc_scop::Error>;

pub fn with_large_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::grow(STACK_BYTES, work)
}

fn attempt<T>(region: &Region, work: impl FnOnce() -> T) -> T {
    scopc_isl::with_budget(BUDGET + STATEMENT_BUDGET * region.statements.len() as u64, work)
}

fn reason(region: &Region, error: scopc_scop::Error) -> Diagnostic {
    match error {
        scopc_scop::Error::Refused(reason) => reason,
        scopc_scop::Error::Isl(error) => Diagnostic::new(region.place.pragma, error.to_string())
            .with_hint("split the region, or simplify its bounds and subscripts"),
    }
}

/// A file with its regions, as the optimiser models them or as pet does.
pub struct Unit<'a, Model = Region> {
    pub file: SourceFile<Model>,
    pub options: &'a Options,
    /// The warnings about regions that do pass a stage.
    remarks: RefCell<Vec<Diagnostic>>,
    /// The code for the device, of the regions so far.
    device: RefCell<Device>,
    designs: RefCell<Vec<Accelerator>>,
}

impl<'a, Model> Unit<'a, Model> {
    pub fn new(
        file: Result<SourceFile<Model>, scopc_frontend::Error>,
        options: &'a Options,
    ) -> Result<Self, Error> {
        match (file, &options.function) {
            (Ok(file), Some(name)) if file.regions.is_empty() => {
                Err(Error(format!("error: {}: no function `{name}` has a region\n", file.path.display())))
            }
            (Ok(file), _) => Ok(Unit {
                file,
                options,
                remarks: RefCell::default(),
                device: RefCell::default(),
                designs: RefCell::default(),
            }),
            (Err(scopc_frontend::Error::Malformed { path, text, diagnostic }), _) => {
                Err(Error(report::render(Severity::Error, &path, &text, &diagnostic)))
            }
            (Err(other), _) => Err(Error(format!("error: {other}\n"))),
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
        if self.file.regions.is_empty() {
            let message = if self.options.autodetect {
                "no region was detected in this file"
            } else {
                "this file has no region"
            };
            let reason = Diagnostic::new(Span::default(), message)
                .with_hint("put `#pragma scop` before the loops and `#pragma endscop` after them");
            messages.push(render(Severity::Warning, &reason));
        } else if self.options.strict && !messages.is_empty() {
            return Err(Error(messages.concat()));
        }
        messages.extend(self.remarks.take().iter().map(|remark| render(Severity::Warning, remark)));
        Ok((passed, messages))
    }
}

impl<'a> Unit<'a> {
    pub fn read(path: &Path, options: &'a Options) -> Result<Unit<'a>, Error> {
        Unit::new(
            scopc_frontend::read(
                path,
                &options.c_compiler(),
                options.function.as_deref(),
                options.autodetect,
            ),
            options,
        )
    }

    /// The results of `stage` on the regions that pass it, and a warning for each of the others.
    pub fn each_region<T>(
        &self,
        stage: impl Fn(&Region) -> Staged<T>,
    ) -> Result<(Vec<T>, Vec<String>), Error> {
        self.each(|region| attempt(region, || stage(region)).map_err(|error| reason(region, error)))
    }

    fn each<T>(
        &self,
        work: impl Fn(&Region) -> Result<T, Diagnostic>,
    ) -> Result<(Vec<T>, Vec<String>), Error> {
        self.sorted(
            self.file.regions.iter().map(|region| work(region.as_ref().map_err(Diagnostic::clone)?)),
            Severity::Kept,
        )
    }

    /// As [`Unit::each_region`]. Where `stage` fails it is tried on a cheaper model, and then on a plainer one.
    pub fn each_scop<T>(&self, stage: impl Fn(&Scop) -> Staged<T>) -> Result<(Vec<T>, Vec<String>), Error> {
        self.each(|first| {
            let (mut region, mut largest_part, mut remark) = (first, LARGEST_PART, None);
            loop {
                let failure = match attempt(region, || {
                    self.model(region, largest_part).and_then(|scop| Ok((stage(&scop)?, scop.warnings)))
                }) {
                    Ok((result, warnings)) => {
                        self.remarks.borrow_mut().extend(remark.into_iter().chain(warnings));
                        return Ok(result);
                    }
                    Err(failure) => failure,
                };
                let is_costly = matches!(failure, scopc_scop::Error::Isl(_));
                let mut why = reason(region, failure);
                // A design needs bounds on all its arrays, which a plainer model only has fewer of.
                if matches!(self.options.target, Target::Hls(_)) && !is_costly {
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

    /// No more than `largest_part` statements are analysed together.
    pub fn model(&self, region: &Region, largest_part: usize) -> Staged<Scop> {
        let aliasing = if self.options.assume_no_alias { Aliasing::AssumedAbsent } else { Aliasing::Tested };
        let region = &match &self.options.target {
            Target::Hls(hls) => scopc_hls::narrowed(region, &hls.parameters)?,
            _ => region.clone(),
        };
        let model = |reach| Scop::new(region.clone(), aliasing, reach, largest_part);
        if !matches!(self.options.target, Target::C)
            && scopc_scop::offload::could_test_subscripts(region)?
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
        self.each_scop(|scop| {
            let plain = schedule(scop, self.options)?;
            let improved = scopc_isl::with_budget(PASS_BUDGET, || {
                let staged = |one: Variant| stage(&checked(&one.scop, one.tree)?, &one.draft.steps);
                improve(&plain, self.options)?.map(staged).transpose()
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

    /// The result of `print` on the new code of a region, and on the lines that it adds to the device's file.
    pub fn generate<T>(
        &self,
        checked: &Checked,
        print: impl FnOnce(&dyn NewCode, &[String]) -> Staged<T>,
    ) -> Staged<T> {
        let mut all = self.device.borrow_mut();
        let naming = Naming {
            stem: &stem(&self.file.path),
            first_kernel: all.kernels.len(),
            taken: &self.file.identifiers,
        };
        let (code, device, design) = self.options.generate(checked, &naming)?;
        let result = print(&*code, &device.lines)?;
        all.lines.extend(device.lines);
        all.kernels.extend(device.kernels);
        self.designs.borrow_mut().extend(design);
        self.remarks.borrow_mut().extend(device.warnings);
        Ok(result)
    }

    fn replace(&self, checked: &Checked, code: &dyn NewCode, probe: Probe) -> Staged<splice::Edit> {
        let lines = host::replacement(checked, code, &self.file.identifiers, probe)?;
        Ok(splice::Edit::replacing(&checked.scop().region.place, lines))
    }

    /// The file with a region replaced by its new code.
    pub fn edit(&self, checked: &Checked, probe: Probe) -> Staged<splice::Edit> {
        self.generate(checked, |code, _| self.replace(checked, code, probe))
    }

    /// The files that go with the edits so far. The first has the device's code.
    pub fn files(&self) -> Vec<(String, Vec<u8>)> {
        match &self.options.target {
            Target::C => Vec::new(),
            Target::Cuda(_) => cuda::files(&stem(&self.file.path), &self.device.borrow().lines),
            Target::Hls(hls) => hls::folder::kernel(&stem(&self.file.path), hls, &self.designs.borrow()),
        }
    }

    /// A warning for each flag that names something which no region has.
    pub fn idle_flags(&self) -> Vec<String> {
        let (device, designs) = (self.device.borrow(), self.designs.borrow());
        let idle: Vec<String> = match &self.options.target {
            Target::C => Vec::new(),
            Target::Cuda(cuda) => {
                let is_used = |name: &String| {
                    device.kernels.iter().flat_map(|kernel| &kernel.arrays).any(|array| array.name == *name)
                };
                let unused = cuda.places.iter().filter(|(name, _)| !is_used(name));
                unused
                    .map(|(name, _)| format!("--place names `{name}`, and no kernel has such an array"))
                    .collect()
            }
            Target::Hls(hls) => {
                let pins =
                    hls.pins.iter().filter(|pin| designs.iter().all(|design| !design.pins.contains(pin)));
                let regions = || self.file.regions.iter().flatten();
                let sizes = hls.parameters.iter().filter(|size| regions().all(|region| !size.is_of(region)));
                let pins = pins.map(|pin| format!("--pin {pin} names no statement or array of a design"));
                pins.chain(sizes.map(|size| format!("--param {size} names no size of a region"))).collect()
            }
        };
        idle.into_iter().map(|text| format!("warning: {text}\n")).collect()
    }

    /// Only what it takes to run the new code.
    pub fn program(&self) -> Result<Compiled, Error> {
        let (edits, warnings) = self.each_schedule(|checked, _| self.edit(checked, Probe::None))?;
        Ok(self.compiled(&edits, warnings))
    }

    fn compiled(&self, edits: &[splice::Edit], mut warnings: Vec<String>) -> Compiled {
        warnings.extend(self.idle_flags());
        let kernels = self.device.borrow().kernels.clone();
        Compiled { text: splice::apply(&self.file.text, edits), files: self.files(), kernels, warnings }
    }

    pub fn compile(&self) -> Result<Compiled, Error> {
        let Target::Hls(hls) = &self.options.target else { return self.program() };
        let (regions, warnings) = self.each_schedule(|checked, _| {
            self.generate(checked, |code, _| {
                let bench =
                    self.replace(checked, code, Probe::Verify).map(|edit| (edit, checked.scop().clone()));
                Ok((self.replace(checked, code, Probe::None)?, bench))
            })
        })?;
        let (edits, benches): (Vec<_>, Vec<_>) = regions.into_iter().unzip();
        let mut compiled = self.compiled(&edits, warnings);
        let bench = benches
            .into_iter()
            .collect::<Staged<(Vec<_>, Vec<_>)>>()
            .map_err(Into::into)
            .and_then(|(edits, scops)| verify::program(self, &edits, &scops, self.file.defines_main));
        compiled
            .warnings
            .extend(bench.as_ref().err().map(|why| format!("warning: there is no test bench: {why:#}\n")));
        let project =
            hls::folder::project(&self.file.path, self.options, hls, &self.designs.borrow(), bench.ok());
        compiled.files.extend(project.map_err(|why| Error(format!("error: {why:#}\n")))?);
        Ok(compiled)
    }
}

/// The name of a file, without its folder and its ending.
pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn schedule<'s>(scop: &'s Scop, options: &Options) -> Staged<Checked<'s>> {
    checked(scop, options.schedule(scop)?)
}

fn checked(scop: &Scop, tree: Tree) -> Staged<Checked<'_>> {
    scopc_sched::check(scop, tree).map_err(|illegal| match illegal {
        Illegal::Isl(error) => error.into(),
        fault => Diagnostic::new(scop.region.place.pragma, fault.to_string())
            .with_hint("this is a fault in scopc's scheduler; please report it")
            .into(),
    })
}
