//! The options that only the command line sets, and those that differ from region to region.

use std::path::{Path, PathBuf};

use scopc_frontend::{Diagnostic, Region};
use scopc_isl::{Dim, PwAff, Set, Space};
use scopc_sched::Choices;

use crate::pipeline::Staged;
use crate::toolchain::NATIVE;
use crate::tune::Tuning;
use crate::{Options, Target, pet};

/// Where a region's order comes from.
#[derive(Clone, Debug, Default)]
pub enum Ordering {
    #[default]
    Scheduler,
    Source,
    /// isl's YAML, with a document for each region.
    File(PathBuf),
}

/// A set of parameters in isl's notation. It is kept as text, since isl's objects stay on their thread.
#[derive(Clone, Debug)]
pub struct Context(String);

impl std::str::FromStr for Context {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Context, Self::Err> {
        match text.parse::<Set>().and_then(|set| Ok(set.dim(Dim::Set)? == 0 && !set.is_empty()?)) {
            Ok(true) => Ok(Context(text.into())),
            _ => Err("expected some values of the parameters, such as `[n] -> { : n >= 64 }`"),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Steering {
    /// Functions, and lines on which regions start.
    pub skipped: Vec<String>,
    pub choices: Choices,
    pub tuning: Option<Tuning>,
    pub ordering: Ordering,
    /// For pet's names of the statements. The default is PPCG's.
    pub pet: Option<pet::Options>,
    /// The new code is only for these sizes, and the original runs at others.
    pub context: Option<Context>,
    pub has_natural_sizes: bool,
    pub no_pragmas: bool,
    /// Whether the output will be built as C++.
    pub is_cpp: bool,
    /// Whether `#line` gives the new code the lines of its statements.
    pub marks_lines: bool,
    /// Whether the program is built without OpenMP, so that its own directives do nothing.
    pub is_serial: bool,
    /// Whether statements go by pet's names, and so have to stay those of the source.
    pub names_statements: bool,
    /// Whether to take the whole normal form even where it gains nothing.
    pub wants_normal_form: bool,
    /// Whether the new code is to run even where the original is expected to be as fast.
    pub insists: bool,
    /// Whether the region's tuning leaves it as written.
    pub keeps_original: bool,
    /// Whether a nest that is better left as written goes through all stages anyway, so that its loops can be explained.
    pub explains: bool,
    /// Whether the C compiler's flags keep it from vectorising by itself, and whether they let it regroup sums.
    pub is_unvectorised: bool,
    pub has_fast_math: bool,
}

impl Steering {
    /// Narrows `region` to the sizes that the user has named.
    pub fn narrow(&self, region: &mut Region) -> Staged<()> {
        let (unit, span) = (Space::unit()?, region.place.pragma);
        let mut holds = Set::universe(&unit)?;
        if let Some(Context(text)) = &self.context {
            let given = text.parse::<Set>()?.params()?;
            holds = given.clone();
            for at in 0..given.dim(Dim::Param)? {
                let name = given.space()?.dim_id(Dim::Param, at)?;
                if region.parameter(&name.name()?).is_none() {
                    holds = holds.project_out_param(&name)?;
                }
            }
        }
        for size in region.variables.iter().filter(|one| one.is_parameter && self.has_natural_sizes) {
            holds = holds.intersect(&PwAff::parameter(&unit, &size.tuple)?.nonneg_set()?)?;
        }
        if holds.is_empty()? {
            return Err(Diagnostic::new(span, "--ctx allows only negative sizes").into());
        }
        if !holds.plain_is_universe()? {
            region.assume(
                holds,
                span,
                "the sizes are not among those on the command line".into(),
                "leave out --ctx and --assume-non-negative-parameters",
            );
        }
        Ok(())
    }

    /// The names in [`Steering::context`].
    pub fn named_sizes(&self) -> Vec<String> {
        let space =
            self.context.as_ref().and_then(|text| text.0.parse::<Set>().and_then(|set| set.space()).ok());
        let names = |space: Space| {
            (0..space.dim(Dim::Param).ok()?).map(|at| space.dim_name(Dim::Param, at).ok()?).collect()
        };
        space.and_then(names).unwrap_or_default()
    }
}

impl Options {
    /// Whether the original is no candidate.
    pub(crate) fn insists(&self) -> bool {
        self.steering.insists
            || self.tile_size.is_some()
            || !matches!((&self.target, &self.steering.ordering), (Target::C, Ordering::Scheduler))
    }

    /// These options for a program that runs here, so that its file is read with the macros that it is built with.
    pub(crate) fn for_this_machine(mut self) -> Options {
        let is_chosen = self.flags.iter().any(|flag| flag.as_encoded_bytes().starts_with(b"-march="));
        if matches!(self.target, Target::C) && !is_chosen {
            self.flags.insert(0, NATIVE.into());
        }
        self
    }

    /// The files that no output may replace.
    pub(crate) fn inputs(&self, source: &Path) -> Vec<PathBuf> {
        let schedule =
            if let Ordering::File(path) = &self.steering.ordering { Some(path.clone()) } else { None };
        let tuning = self.steering.tuning.as_ref().map(|tuning| tuning.path.clone());
        [source.into()].into_iter().chain(schedule).chain(tuning).collect()
    }

    /// These options with the pragma and the tuning of `region`, which is its first model.
    pub(crate) fn for_region(&self, region: &Region) -> Options {
        let mut own = self.clone();
        if !region.tile_sizes.is_empty() {
            own.steering.choices.sizes = region.tile_sizes.clone();
        }
        if region.is_in_team {
            own.steering.choices.without.insert(scopc_sched::Feature::Threads);
        }
        if let Some(entry) = self.steering.tuning.as_ref().and_then(|tuning| tuning.entry(region)) {
            own.steering.choices.sizes_of = entry.tiles.clone();
            own.steering.choices.without.extend(entry.features_left_out());
            own.steering.keeps_original = entry.original && !self.insists();
            own.disabled_passes.extend(entry.passes_left_out());
        }
        own
    }
}
