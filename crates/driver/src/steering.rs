//! The options that steer the scheduler, some of which differ from region to region.

use std::path::PathBuf;

use scopc_frontend::{Diagnostic, Region, pet};
use scopc_isl::{Dim, PwAff, Set, Space};
use scopc_sched::Choices;

use crate::steps::{Line, Script};
use crate::tuning::Tuning;

/// Where a region's order comes from.
#[derive(Clone, Debug, Default)]
pub enum Ordering {
    #[default]
    Scheduler,
    Source,
    /// isl's YAML, flat maps or OpenScop, with a document for each region.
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
    pub script: Option<Script>,
    /// Those of one region, from the script, the tuning or its pragmas.
    pub steps: Vec<Line>,
    /// Whether to pass over the steps and the loop directives in the source.
    pub has_no_steps: bool,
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
    pub fn narrow(&self, region: &mut Region) -> scopc_scop::Result<()> {
        let unit = Space::unit()?;
        let span = region.place.pragma;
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
        for size in region.variables.iter().filter(|variable| variable.is_parameter && self.has_natural_sizes)
        {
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
