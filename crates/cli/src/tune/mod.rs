//! `scopc tune`: a descent from the default schedule, one step at a time.

mod cache;
mod edits;
mod moves;
mod trial;

use std::collections::HashSet;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use cache::Cache;
use indicatif::{ProgressBar, ProgressStyle};
use scopc_driver::tuning::{Entry, Tuning};
use scopc_driver::{Options, Unit, pipeline};
use trial::{Candidate, IS_INTERRUPTED, Judge};

use crate::args::Program;
use crate::bench::tools::{Builder, Tool};
use crate::output::write_file;
use crate::terminal;
use crate::toolchain::Workshop;

/// The share of the budget that the original may take.
const ORIGINAL_SHARE: f64 = 0.25;

pub fn tune(
    program: &Program,
    options: &Options,
    budget: Duration,
    threads: usize,
    output: &Path,
) -> Result<()> {
    let deadline = Instant::now() + budget;
    let workshop = Workshop::new(&program.file)?;
    ctrlc::set_handler(|| IS_INTERRUPTED.store(true, Ordering::Relaxed))?;
    let unit = Unit::read(&program.file, options)?;
    ensure!(
        unit.file.defines_main || !program.more.is_empty(),
        "{} has no `main`; name the other files of a program that calls it at the sizes that matter",
        program.file.display()
    );
    let (builder, regions, warnings) = Builder::new(&unit, &workshop, &program.more, budget)?;
    terminal::warn(&warnings);
    ensure!(regions > 0, "{}: there is no new code to tune", program.file.display());
    let mut entries = Vec::<Entry>::new();
    for entry in unit.file.regions.iter().flatten().map(Entry::new) {
        entries.extend((!entries.contains(&entry)).then_some(entry));
    }

    let style = ProgressStyle::with_template("{bar:20} {elapsed} {wide_msg}")?;
    let progress = ProgressBar::new(budget.as_millis() as u64).with_style(style);
    progress.enable_steady_tick(Duration::from_millis(500));
    let judge = Judge {
        builder,
        arguments: &program.arguments,
        threads,
        deadline,
        exact: String::new(),
        fused: Vec::new(),
    };
    let cache = Cache::open(output, setting(&unit, program, threads));
    let mut search = Search { judge, program, output, budget, progress, cache, tried: 0, known: 0 };
    let summary = search.run(Tuning::new(entries));
    search.progress.finish_and_clear();
    terminal::print(summary?.as_bytes())
}

/// The machine, the compiler with its flags, the program's other files, and how it is run.
fn setting(unit: &Unit, program: &Program, threads: usize) -> Vec<u8> {
    let machine = rustix::system::uname();
    let words = format!("{:?} {:?} {:?} {threads}", machine, unit.options.c_compiler(), program.arguments);
    let files =
        program.more.iter().chain(&unit.file.headers).map(|path| std::fs::read(path).unwrap_or_default());
    words.bytes().chain(files.flatten()).collect()
}

struct Search<'a> {
    judge: Judge<'a>,
    program: &'a Program,
    output: &'a Path,
    budget: Duration,
    progress: ProgressBar,
    cache: Cache,
    /// The candidates that were built, and those that the cache has ruled out.
    tried: usize,
    known: usize,
}

impl Search<'_> {
    fn show(&self, doing: String) {
        self.progress.set_position((self.budget - self.judge.left()).as_millis() as u64);
        self.progress.set_message(doing);
    }

    fn say(&self, line: String) {
        self.progress.suspend(|| eprintln!("{line}"));
    }

    fn save(&self, tuning: &Tuning) -> Result<()> {
        write_file(
            self.output,
            tuning.text().as_bytes(),
            &[std::slice::from_ref(&self.program.file), &self.program.more].concat(),
        )
    }

    /// The default, once it has been verified.
    fn start(&mut self, tuning: Tuning) -> Result<Candidate> {
        self.show("running the default".into());
        let default = self.judge.candidate(tuning, Duration::MAX)?;
        self.show("running the original".into());
        let limit = self.budget.mul_f64(ORIGINAL_SHARE);
        self.judge.exact = match self.judge.exact_hash(&default.tuning, Tool::Plain, limit) {
            Ok(hash) => hash,
            Err(cause) if !self.judge.left().is_zero() => {
                self.say(format!("warning: the original gave no result in {} s ({}), so candidates are compared with the default", limit.as_secs(), cause.root_cause()));
                self.judge.exact_hash(&default.tuning, Tool::Scopc, Duration::MAX)?
            }
            Err(cause) => return Err(cause),
        };
        ensure!(
            self.judge.is_right(&default)?,
            "the new code and the original give different results; does the program get the same data in each run?"
        );
        Ok(default)
    }

    /// The best tuning that moves lead to, until only `reserve` is left. Each better one is saved at once.
    fn descend(&mut self, default: &Candidate, reserve: Duration) -> Result<Option<Candidate>> {
        let read = |options: &Options| -> Result<_> {
            Ok(pipeline::program(&Unit::read(&self.program.file, options)?)?.text)
        };
        let mut best = None::<Candidate>;
        let mut last = None;
        let mut best_text = read(&self.judge.options(&default.tuning))?;
        let mut seen = HashSet::from([best_text.clone()]);
        let mut rejected = Vec::new();
        'better: while self.judge.left() > reserve {
            let current = best.as_ref().unwrap_or(default);
            let options = self.judge.options(&current.tuning);
            let Ok(mut all) = Unit::read(&self.program.file, &options)
                .map_err(Into::into)
                .and_then(|unit| moves::moves(&unit, &current.tuning))
            else {
                break;
            };
            // A direction that paid may pay again, and one that did not can wait.
            all.sort_by_key(|step| {
                (rejected.contains(step), !last.as_ref().is_some_and(|last| step.follows(last)))
            });
            for one in all {
                if self.judge.left() <= reserve {
                    break;
                }
                self.show(format!("candidate {}: {one}", self.tried + 1));
                let tuning = one.apply(&current.tuning);
                let Some(text) =
                    read(&self.judge.options(&tuning)).ok().filter(|text| seen.insert(text.clone()))
                else {
                    continue;
                };
                rejected.push(one.clone());
                let key = self.cache.key(&text, &best_text);
                if self.cache.has(&key) {
                    self.known += 1;
                    continue;
                }
                self.tried += 1;
                let new = self.judge.candidate(tuning, 2 * current.wall + Duration::from_millis(200));
                let outcome = new.and_then(|new| {
                    if self.judge.is_right(&new)? {
                        return Ok(self.judge.wins(&new, current)?.map(|times| (new, times)));
                    }
                    self.say(format!("warning: the candidate {one} gives wrong results; please report this"));
                    Ok(None)
                });
                if let Ok(Some((new, [after, before]))) = outcome {
                    self.say(format!("{one}: {:.2} ms, from {:.2} ms", 1e3 * after, 1e3 * before));
                    self.save(&new.tuning)?;
                    (best, last, best_text) = (Some(new), Some(one), text);
                    continue 'better;
                }
                if !self.judge.left().is_zero() {
                    self.cache.add(&key)?;
                }
            }
            break;
        }
        Ok(best)
    }

    fn run(&mut self, tuning: Tuning) -> Result<String> {
        let default = self.start(tuning).map_err(|cause| match self.judge.left().is_zero() {
            true if IS_INTERRUPTED.load(Ordering::Relaxed) => {
                anyhow::anyhow!("interrupted before the first candidate; nothing was written")
            }
            true => anyhow::anyhow!(
                "the budget ended before the default was built and verified; give a larger --budget"
            ),
            false => cause,
        });
        let default = default.with_context(|| self.program.file.display().to_string())?;
        let best = self.descend(&default, (8 * default.wall).max(self.budget / 20).min(self.budget / 3))?;
        // Among many candidates some win by luck, so the best has to win once more.
        self.show("comparing the best with the default".into());
        let (tuning, verdict) = match best.as_ref().map(|best| (best, self.judge.wins(best, &default))) {
            Some((best, Ok(Some([after, before])))) => (
                &best.tuning,
                format!(
                    "{:.2} times as fast as the default ({:.2} ms, from {:.2} ms)",
                    before / after,
                    1e3 * after,
                    1e3 * before
                ),
            ),
            Some((best, Err(_))) if IS_INTERRUPTED.load(Ordering::Relaxed) => {
                (&best.tuning, "the best so far".into())
            }
            _ => (&default.tuning, "the default, since no candidate was clearly faster".into()),
        };
        self.save(tuning)?;
        let known = if self.known > 0 {
            format!(", and {} ruled out by the cache", self.known)
        } else {
            String::new()
        };
        Ok(format!("{}: {verdict}; candidates tried: {}{known}\n", self.output.display(), self.tried))
    }
}
