//! Takes each region of a file through the stages, and turns whatever stops one into a reason.

use std::path::Path;

use scopc_codegen::Node;
use scopc_cpu::Probe;
use scopc_frontend::{Diagnostic, Region, SourceFile, Span};
use scopc_sched::{Checked, Illegal};
use scopc_scop::{Aliasing, Scop};

use crate::report::{self, Severity};
use crate::{Compiled, Error, Options, splice};

/// The isl operations that one region may take after the frontend.
const BUDGET: u64 = 40_000_000;

/// Parsing and isl both recurse as deep as the input nests.
const STACK_BYTES: usize = 512 << 20;

pub type Staged<T> = Result<T, scopc_scop::Error>;

pub fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        thread.expect("cannot start a thread").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

pub struct Unit<'a> {
    pub file: SourceFile,
    pub options: &'a Options,
}

impl<'a> Unit<'a> {
    pub fn read(path: &Path, options: &'a Options) -> Result<Unit<'a>, Error> {
        match scopc_frontend::read(path, &options.c_compiler()) {
            Ok(file) => Ok(Unit { file, options }),
            Err(scopc_frontend::Error::Malformed { path, text, diagnostic }) => {
                Err(Error(report::render(Severity::Error, &path, &text, &diagnostic)))
            }
            Err(other) => Err(Error(format!("error: {other}\n"))),
        }
    }

    /// The results of `stage` on the regions that pass it, and a warning for each of the others.
    pub fn each_region<T>(
        &self,
        stage: impl Fn(&Region) -> Staged<T>,
    ) -> Result<(Vec<T>, Vec<String>), Error> {
        let (mut results, mut reasons) = (Vec::new(), Vec::new());
        for region in &self.file.regions {
            let result = region.as_ref().map_err(Diagnostic::clone).and_then(|region| {
                scopc_isl::with_budget(BUDGET, || stage(region)).map_err(|error| match error {
                    scopc_scop::Error::Refused(reason) => reason,
                    scopc_scop::Error::Isl(error) => Diagnostic::new(region.place.pragma, error.to_string()),
                })
            });
            match result {
                Ok(result) => results.push(result),
                Err(reason) => reasons.push(reason),
            }
        }
        let severity = if self.options.strict { Severity::Error } else { Severity::Kept };
        let render = |severity, reason: &Diagnostic| {
            report::render(severity, &self.file.path, &self.file.text, reason)
        };
        let mut messages: Vec<_> = reasons.iter().map(|reason| render(severity, reason)).collect();
        if self.file.regions.is_empty() {
            let reason = Diagnostic::new(Span::default(), "this file has no region")
                .with_hint("put `#pragma scop` before the loops and `#pragma endscop` after them");
            messages.push(render(Severity::Warning, &reason));
        } else if self.options.strict && !messages.is_empty() {
            return Err(Error(messages.concat()));
        }
        Ok((results, messages))
    }

    pub fn model(&self, region: &Region) -> Staged<Scop> {
        let aliasing = if self.options.assume_no_alias { Aliasing::AssumedAbsent } else { Aliasing::Tested };
        Scop::new(region.clone(), aliasing)
    }

    pub fn schedule<'s>(&self, scop: &'s Scop) -> Staged<Checked<'s>> {
        let options =
            scopc_sched::Options { tile_size: self.options.tile_size.map(|size| size.get().into()) };
        scopc_sched::check(scop, scopc_sched::schedule(scop, options)?).map_err(|illegal| match illegal {
            Illegal::Isl(error) => error.into(),
            fault => Diagnostic::new(scop.region.place.pragma, fault.to_string())
                .with_hint("this is a fault in scopc's scheduler; please report it")
                .into(),
        })
    }

    pub fn loops(&self, scop: &Scop) -> Staged<Vec<Node>> {
        Ok(scopc_cpu::loops(&self.schedule(scop)?)?)
    }

    /// The file with `scop`'s region replaced by `loops`.
    pub fn edit(&self, scop: &Scop, loops: &[Node], probe: Probe) -> Staged<splice::Edit> {
        let lines = scopc_cpu::replacement(scop, loops, &self.file.identifiers, probe)?;
        Ok(splice::Edit::replacing(&scop.region.place, lines))
    }

    pub fn compile(&self, probe: Probe) -> Result<Compiled, Error> {
        let (edits, warnings) = self.each_region(|region| {
            let scop = self.model(region)?;
            self.edit(&scop, &self.loops(&scop)?, probe)
        })?;
        Ok(Compiled { text: splice::apply(&self.file.text, &edits), warnings })
    }
}
