//! The steps that a region has taken, and the way back.

use std::path::Path;
use std::rc::Rc;

use scopc_frontend::SourceFile;
use scopc_isl::Schedule;
use scopc_sched::Checked;

use super::call;
use super::statement::{Dependences, Statement};
use crate::attempt::{attempt, reason};
use crate::error::Error;
use crate::options::Options;
use crate::report::{Note, Severity};
use crate::script::{self, Replay, Verdict};
use crate::stack::with_large_stack;
use crate::steps::{Line, Origin, source_of, uncommented};
use crate::unit::{Outcomes, Unit};
use crate::views::{space, tree};
use crate::{fallback, pipeline};

/// A region, and the steps that it has taken from the loops of the source. Its schedule is always legal.
///
/// A copy costs little, and goes its own way.
#[derive(Clone)]
pub struct Region {
    file: Rc<SourceFile>,
    first: Rc<scopc_frontend::Region>,
    number: usize,
    options: Options,
    /// The state before any step, and after each call of `apply`, with the steps of that call.
    history: Vec<(Vec<Line>, Replay)>,
}

/// The regions of the file at `path` that have a model, each with the steps of its script, tuning or pragmas.
pub fn regions(path: &Path, options: &Options) -> Outcomes<Region> {
    let unit = Unit::read(path, options)?;
    let (starts, warnings) = fallback::each_region(&unit, |model| {
        let own = unit.own_options(model);
        let start = Replay::start(model, &[], &own, &unit.file.text, |model| unit.analyse(model, &own))?;
        let number = source_of(model, &unit.file).map_or(1, |one| one.1);
        Ok((Rc::new(model.clone()), number, own, start.expect("there is no step to refuse")))
    })?;
    let file = Rc::new(unit.file);
    let regions = starts.into_iter().map(|(first, number, options, start)| {
        let lines = options.steering.steps.clone();
        let mut region =
            Region { file: file.clone(), first, number, options, history: vec![(Vec::new(), start)] };
        region.take(lines).map(|()| region)
    });
    Ok((regions.collect::<Result<_, _>>()?, warnings))
}

impl Region {
    fn replay(&self) -> &Replay {
        &self.history.last().expect("the start stays").1
    }

    fn lines(&self) -> impl Iterator<Item = &Line> {
        self.history.iter().flat_map(|entry| &entry.0)
    }

    /// The result of `work`, which has a budget.
    fn judged<T>(&self, work: impl FnOnce() -> scopc_scop::Result<Verdict<T>>) -> Result<T, Error> {
        let verdict = with_large_stack(|| attempt(&self.first, work));
        let verdict = verdict.unwrap_or_else(|error| Err(Note::from(&reason(&self.first, error))));
        verdict.map_err(|note| note.render(Severity::Error, &self.file.path, &self.file.text).into())
    }

    fn viewed<T>(&self, view: impl FnOnce(&Checked) -> scopc_scop::Result<T>) -> Result<T, Error> {
        self.judged(|| self.replay().with_checked(|checked, _| view(&checked)))
    }

    fn take(&mut self, lines: Vec<Line>) -> Result<(), Error> {
        if lines.is_empty() {
            return Ok(());
        }
        let replay = self.judged(|| {
            let replay = if lines.iter().any(|line| line.text.starts_with("model")) {
                let all = Vec::from_iter(self.lines().chain(&lines).cloned());
                Replay::start(&self.first, &all, &self.options, &self.file.text, |model| {
                    model.analyse(&self.options)
                })?
            } else {
                self.replay().clone().after(&lines)?
            };
            match replay {
                Ok(replay) => Ok(replay.with_checked(|_, _| Ok(()))?.map(|()| replay.clone())),
                Err(note) => Ok(Err(note)),
            }
        })?;
        self.history.push((lines, replay));
        Ok(())
    }

    /// The function that it is in.
    pub fn function(&self) -> &str {
        &self.first.function.name
    }

    /// Its number among the regions of that function, from 1.
    pub fn number(&self) -> usize {
        self.number
    }

    pub fn line(&self) -> usize {
        self.first.place.line
    }

    /// The names of the sizes in its sets.
    pub fn parameters(&self) -> Vec<String> {
        let all = self.replay().scop().region.variables.iter();
        all.filter(|one| one.is_parameter).map(|one| one.tuple.clone()).collect()
    }

    /// In the order of the source.
    pub fn statements(&self) -> Result<Vec<Statement>, Error> {
        let (scop, editor) = (self.replay().scop(), self.replay().editor());
        let all = || scop.statement_ids().map(|id| Statement::new(scop, editor, id, &self.file.text));
        self.judged(|| all().collect::<Result<_, _>>().map(Ok))
    }

    /// They hold where the run-time tests of the generated code pass.
    pub fn dependences(&self) -> Dependences {
        let scopc_scop::Dependences { flow, anti, output, .. } = self.replay().scop().dependences.clone();
        Dependences { flow, anti, output }
    }

    /// The steps so far.
    pub fn steps(&self) -> Vec<String> {
        self.lines().map(|line| line.text.clone()).collect()
    }

    /// Takes `steps`, one to a line. Only the schedule after the last has to be legal. After an error nothing has changed.
    pub fn apply(&mut self, steps: &str) -> Result<(), Error> {
        let texts = steps.lines().map(uncommented).filter(|text| !text.is_empty());
        self.take(
            texts.map(|text| Line { text: text.into(), origin: Origin::Elsewhere(String::new()) }).collect(),
        )
    }

    /// The error that [`Region::apply`] would give.
    pub fn check(&self, steps: &str) -> Result<(), Error> {
        self.clone().apply(steps)
    }

    /// Takes back the last [`Region::apply`] that had steps, and returns those.
    pub fn undo(&mut self) -> Option<Vec<String>> {
        let is_start = self.history.len() == 1;
        self.history.pop_if(|_| !is_start).map(|(lines, _)| lines.into_iter().map(|line| line.text).collect())
    }

    /// The steps that scopc would take from the loops of the source.
    pub fn suggestion(&self) -> Result<Vec<String>, Error> {
        let mut options = Options { function: Some(self.function().into()), ..self.options.clone() };
        (options.steering.script, options.steering.explains, options.steering.has_no_steps) =
            (None, true, true);
        let (all, _) = with_large_stack(|| {
            let unit = Unit::read(&self.file.path, &options)?;
            pipeline::each_schedule(&unit, |checked, steps| {
                let is_own = checked.scop().region.place.whole == self.first.place.whole;
                Ok(if is_own { script::outline(&unit, checked, steps)? } else { Vec::new() })
            })
        })?;
        Ok(all.into_iter().flatten().flat_map(|nest| nest.lines).collect())
    }

    /// The schedule tree after the steps so far.
    pub fn schedule(&self) -> Result<Schedule, Error> {
        self.viewed(|checked| Ok(checked.tree().to_isl(checked.scop())?))
    }

    /// The same as indented text.
    pub fn outline(&self) -> Result<String, Error> {
        self.viewed(|checked| Ok(tree::text(checked.scop(), checked.tree(), &self.file.text)))
    }

    /// An SVG of the first iterations with their dependences and tiles, and its caption. A region with no loop has none.
    pub fn picture(&self) -> Result<Option<(String, String)>, Error> {
        self.viewed(|checked| Ok(space::picture(checked)?))
    }

    /// The parameters and the result of its function, as JSON.
    #[doc(hidden)]
    pub fn signature(&self) -> String {
        call::signature(&self.first.function).to_string()
    }

    /// See `call::reaches`.
    #[doc(hidden)]
    pub fn reaches(&self, sizes: &[(String, i64)]) -> Result<Vec<(String, i64, i64)>, Error> {
        self.judged(|| call::reaches(&self.first, sizes).map(Ok).map_err(Into::into))
    }
}
