//! Builds, verifies and times candidates, within the time that is left.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use scopc_driver::Options;
use scopc_driver::tuning::Tuning;

use crate::bench::tools::{Builder, Rounding, Run, Tool};

/// A candidate has to take less than this share of the time, at its median and at its best.
const MARGIN: f64 = 0.97;

/// The fewest and the most runs of each side of a comparison, and the time for which more than the fewest are made.
const ROUNDS: (u32, u32) = (3, 15);
const SHORT: Duration = Duration::from_secs(2);

pub static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub struct Candidate {
    pub tuning: Tuning,
    program: PathBuf,
    first: Run,
    /// Of that run, from start to end.
    pub wall: Duration,
}

pub struct Judge<'a> {
    pub builder: Builder<'a>,
    pub arguments: &'a [OsString],
    pub threads: usize,
    pub deadline: Instant,
    /// The hash of the right results without contraction, and those with it that have been found to go with them.
    pub exact: String,
    pub fused: Vec<String>,
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

impl Judge<'_> {
    pub fn left(&self) -> Duration {
        if IS_INTERRUPTED.load(Ordering::Relaxed) {
            Duration::ZERO
        } else {
            self.deadline.saturating_duration_since(Instant::now())
        }
    }

    pub fn options(&self, tuning: &Tuning) -> Options {
        let mut options = self.builder.options.clone();
        options.steering.tuning = Some(tuning.clone());
        options
    }

    fn run(&self, program: &std::path::Path, limit: Duration) -> Result<Run> {
        Builder { limit: limit.min(self.left()), ..self.builder.clone() }.run(
            program,
            self.arguments,
            self.threads,
        )
    }

    fn build(&self, tuning: &Tuning, tool: Tool, rounding: Rounding) -> Result<PathBuf> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let built = Builder { options: &self.options(tuning), limit: self.left(), ..self.builder.clone() }
            .build(tool, rounding)?;
        let kept = self.builder.workshop.path(format!("candidate{}", COUNT.fetch_add(1, Ordering::Relaxed)));
        std::fs::rename(built, &kept)?;
        Ok(kept)
    }

    /// The hash of the results of a build that keeps every rounding.
    pub fn exact_hash(&self, tuning: &Tuning, tool: Tool, limit: Duration) -> Result<String> {
        Ok(self.run(&self.build(tuning, tool, Rounding::Exact)?, limit)?.hash)
    }

    /// Builds a candidate and runs it once, for no longer than `limit`.
    pub fn candidate(&self, tuning: Tuning, limit: Duration) -> Result<Candidate> {
        let program = self.build(&tuning, Tool::Scopc, Rounding::Fused)?;
        let start = Instant::now();
        let first = self.run(&program, limit)?;
        Ok(Candidate { tuning, program, first, wall: start.elapsed() })
    }

    /// Whether its results are the right ones. A build in which the C compiler may contract has other bits, so
    /// unless those are known it is built again.
    pub fn is_right(&mut self, candidate: &Candidate) -> Result<bool> {
        let hash = &candidate.first.hash;
        if *hash != self.exact && !self.fused.contains(hash) {
            if self.exact_hash(&candidate.tuning, Tool::Scopc, Duration::MAX)? != self.exact {
                return Ok(false);
            }
            self.fused.push(hash.clone());
        }
        Ok(true)
    }

    /// The median seconds of both, if `new` is clearly faster than `old` when they take turns.
    pub fn wins(&self, new: &Candidate, old: &Candidate) -> Result<Option<[f64; 2]>> {
        let rounds =
            ((SHORT.as_secs_f64() / (new.wall + old.wall).as_secs_f64()) as u32).clamp(ROUNDS.0, ROUNDS.1);
        let mut times = [Vec::new(), Vec::new()];
        let least = |all: &[f64]| all.iter().copied().fold(f64::INFINITY, f64::min);
        for round in 1..=rounds {
            for (own, side) in times.iter_mut().zip([new, old]).rev() {
                let run = self.run(&side.program, Duration::MAX).context("a comparison was cut short")?;
                ensure!(
                    run.hash == side.first.hash || self.builder.options.reassociate,
                    "the results differ from run to run"
                );
                own.push(run.seconds);
            }
            if least(&times[0]).min(new.first.seconds)
                > least(&times[1]) * (1.0 + 0.15 / f64::from(round * round))
            {
                return Ok(None);
            }
        }
        let is_best = least(&times[0]) < MARGIN * least(&times[1]);
        let medians = times.map(median);
        Ok((is_best && medians[0] < MARGIN * medians[1]).then_some(medians))
    }
}
