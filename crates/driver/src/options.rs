//! How to read and transform a file.

use std::ffi::OsString;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use scopc_codegen::{Backend, Device, Settings};
use scopc_frontend::{Compiler, Region, SourceFile};
use scopc_sched::{Cpu, Feature, Machine};
use scopc_scop::Aliasing;
use scopc_scop::passes::Pass;

use crate::steering::{Ordering, Steering};
use crate::steps::{ADAPT, Line, Origin};

/// The `scopc` crate documents the fields that it shares.
#[derive(Clone, Debug)]
pub struct Options {
    pub backend: Arc<dyn Backend>,
    pub cpu: Cpu,
    pub cores: Option<NonZeroU16>,
    pub compiler: Option<String>,
    pub flags: Vec<OsString>,
    pub function: Option<String>,
    pub autodetect: bool,
    pub strict: bool,
    pub assume_no_alias: bool,
    pub tile_size: Option<NonZeroU16>,
    pub reassociate: bool,
    pub disabled_passes: Vec<Pass>,
    pub steering: Steering,
}

impl Options {
    pub fn new(backend: Arc<dyn Backend>) -> Options {
        Options {
            backend,
            cpu: Cpu::default(),
            cores: None,
            compiler: None,
            flags: Vec::new(),
            function: None,
            autodetect: false,
            strict: false,
            assume_no_alias: false,
            tile_size: None,
            reassociate: false,
            disabled_passes: Vec::new(),
            steering: Steering::default(),
        }
    }

    pub fn device(&self) -> Option<&dyn Device> {
        self.backend.device()
    }

    pub fn c_compiler(&self) -> Compiler {
        self.compiler.as_deref().map_or_else(Compiler::from_env, Compiler::new).with_flags(&self.flags)
    }

    /// The files that no output may replace.
    pub fn inputs(&self, source: &Path) -> Vec<PathBuf> {
        let schedule =
            if let Ordering::File(path) = &self.steering.ordering { Some(path.clone()) } else { None };
        let tuning = self.steering.tuning.as_ref().map(|tuning| tuning.path.clone());
        let script = self.steering.script.as_ref().map(|script| script.path.clone());
        [source.into()].into_iter().chain(schedule).chain(tuning).chain(script).collect()
    }

    pub fn scheduling(&self) -> scopc_sched::Options {
        scopc_sched::Options {
            tile_size: self.tile_size.map(|size| size.get().into()),
            machine: Machine { cores: self.cores.map(NonZeroU16::get), ..self.cpu.machine() },
            choices: self.steering.choices.clone(),
            is_detected: self.autodetect,
            may_be_wider: self.cpu == Cpu::Sse2,
            vectorises: !self.steering.is_unvectorised,
            regroups: self.steering.has_fast_math,
            reassociates: self.reassociate,
            kept: Vec::new(),
        }
    }

    pub(crate) fn settings(&self) -> Settings {
        Settings {
            scheduling: self.scheduling(),
            reassociate: self.reassociate,
            insists: self.insists(),
            has_pragmas: !self.steering.no_pragmas,
        }
    }

    pub(crate) fn aliasing(&self) -> Aliasing {
        if self.assume_no_alias { Aliasing::AssumedAbsent } else { Aliasing::Tested }
    }

    pub(crate) fn has_given_order(&self) -> bool {
        !matches!(self.steering.ordering, Ordering::Scheduler)
    }

    /// Whether the user has steps for `region`, whose own options these are.
    pub(crate) fn has_steps(&self, region: &Region) -> bool {
        !self.steering.has_no_steps && (!self.steering.steps.is_empty() || !region.transformations.is_empty())
    }

    /// Whether the original is no candidate.
    pub(crate) fn insists(&self) -> bool {
        self.steering.insists || self.tile_size.is_some() || self.device().is_some() || self.has_given_order()
    }

    /// Whether the regions were only detected, so that nobody has asked for new code.
    pub(crate) fn is_choosy(&self) -> bool {
        self.autodetect && self.device().is_none()
    }

    /// These options with the pragmas, the tuning and the script of `region`, which is its first model.
    pub(crate) fn for_region(&self, region: &Region, file: &SourceFile) -> Options {
        let mut own = self.clone();
        let line = |text: &str, origin| Line { text: text.trim().into(), origin };
        own.steering.steps =
            region.steps.iter().map(|(span, text)| line(text, Origin::Pragma(*span))).collect();
        if !region.tile_sizes.is_empty() {
            own.steering.choices.sizes = region.tile_sizes.clone();
        }
        if region.is_in_team {
            own.steering.choices.without.insert(Feature::Threads);
        }
        if let Some(entry) = self.steering.tuning.as_ref().and_then(|tuning| tuning.entry(region)) {
            own.steering.choices.sizes_of = entry.tiles.clone();
            own.steering.choices.without.extend(entry.features_left_out());
            own.steering.keeps_original = entry.original && !self.insists();
            own.disabled_passes.extend(entry.passes_left_out());
            if !entry.steps.is_empty() {
                own.steering.steps = entry
                    .steps
                    .iter()
                    .map(|text| line(text, Origin::Elsewhere("in the tuning".into())))
                    .collect();
            }
        }
        if let Some(lines) = self.steering.script.as_ref().and_then(|script| script.lines(region, file)) {
            own.steering.steps = lines.into();
        }
        own.steering.insists |=
            own.has_steps(region) && own.steering.steps.iter().all(|line| line.text != ADAPT);
        own
    }
}
