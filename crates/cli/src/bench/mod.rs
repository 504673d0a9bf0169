//! `scopc bench`. Every tool gets the same copy of a kernel, with timers around its regions.

mod cached;
mod chart;
mod cores;
mod device;
mod inputs;
mod limit;
mod results;
pub(crate) mod tools;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use inputs::Inputs;
use limit::Limit;
use results::{Agreement, Bound, Entry, Kernel, Results};
use scopc_driver::{Options, Unit, pipeline};
use tools::{Builder, Rounding, Run, Tool};

use crate::args::Bench;
use crate::toolchain::Workshop;
use crate::{output, terminal};

pub fn bench(arguments: &Bench, options: &Options) -> Result<()> {
    let inputs = Inputs::find(&arguments.inputs, options)?;
    let tools = if arguments.no_peers { vec![Tool::Plain, Tool::Scopc] } else { Tool::installed() };
    let threads = terminal::thread_count(arguments.threads)?;
    let style = ProgressStyle::with_template("{bar:20} {pos}/{len} {elapsed} {wide_msg}")?;
    let progress = ProgressBar::new(inputs.kernels.len() as u64).with_style(style);
    progress.enable_steady_tick(Duration::from_secs(1));
    if let (Some(timing), Some(folder)) =
        (options.device().and_then(|device| device.timing()), &arguments.output)
    {
        return device::write(&inputs, &timing, folder, &progress);
    }

    let cores = Vec::from_iter([1].iter().chain(&arguments.simulate_cores).map(|count| usize::from(*count)));
    let (title, names) = if cores.len() > 1 {
        let name = |count: &usize| format!("{count} core{}", if *count == 1 { "" } else { "s" });
        ("Speed-up of scopc's output on simulated cores".into(), cores.iter().map(name).collect())
    } else {
        let title =
            format!("Speed-up over `{} -O3 -march=native`; threads: {threads}", tools[0].name(options));
        (title, tools.iter().map(|tool| tool.name(options)).collect())
    };
    let mut results = Results::new(names, if cores.len() > 1 { 1 } else { threads }, &inputs.kernels);
    progress.suspend(|| terminal::print(results.header(&title).as_bytes()))?;
    let race =
        Race { arguments, inputs: &inputs, tools: &tools, threads, cores: &cores, progress: &progress };
    for path in &inputs.kernels {
        let line = match race.kernel(path) {
            Ok(kernel) => results.add(kernel),
            Err(error) => {
                let reason = format!("{error:#}");
                progress
                    .suspend(|| eprintln!("warning: cannot time {}: {}", path.display(), reason.trim_end()));
                results.leave_out(path)
            }
        };
        progress.suspend(|| terminal::print(line.as_bytes()))?;
        progress.inc(1);
    }
    progress.finish_and_clear();
    ensure!(!results.is_empty(), "no kernel could be timed");
    terminal::print(results.footer().as_bytes())?;
    if let Some(path) = &arguments.json {
        output::write_file(path, results.json()?.as_bytes(), &inputs.kernels)?;
    }
    if let Some(path) = &arguments.chart {
        output::write_file(path, chart::svg(&results).as_bytes(), &inputs.kernels)?;
    }
    if let Some(path) = results.left_out().iter().find(|path| arguments.inputs.contains(path)) {
        anyhow::bail!("{} could not be timed", path.display());
    }
    ensure!(results.last_tool_passed(), "scopc failed or gave a wrong result on some kernel");
    Ok(())
}

struct Race<'a> {
    arguments: &'a Bench,
    inputs: &'a Inputs,
    tools: &'a [Tool],
    threads: usize,
    /// The numbers of cores to simulate, if there are several.
    cores: &'a [usize],
    progress: &'a ProgressBar,
}

impl Race<'_> {
    fn kernel(&self, path: &Path) -> Result<Kernel> {
        let options = &self.inputs.options;
        let workshop = Workshop::new(path)?;
        let unit = Unit::read(path, options)?;
        let limit = Duration::from_secs(self.arguments.timeout.into());
        let (builder, regions, warnings) = Builder::new(&unit, &workshop, &self.inputs.helpers, limit)?;
        self.progress.suspend(|| terminal::warn(&warnings));
        ensure!(regions > 0, "it has no region that scopc can model");
        let builder = Builder { is_warm: self.arguments.warm, ..builder };
        if self.cores.len() == 1 {
            return self.race(path, &unit, &builder, regions);
        }
        self.progress.set_message(path.display().to_string());
        let entries = cores::entries(&builder, self.cores, self.arguments.traffic, self.rounds())?;
        Ok(Kernel::new(path, entries, None))
    }

    /// Says each time whether to start another round of runs.
    fn rounds(&self) -> impl FnMut() -> bool {
        let mut start = None;
        let mut left = 0..self.arguments.runs.get();
        move || {
            let is_late =
                start.is_some_and(|start: Instant| start.elapsed().as_secs() >= self.arguments.budget.into());
            start.get_or_insert_with(Instant::now);
            !is_late && left.next().is_some()
        }
    }

    fn race(&self, path: &Path, unit: &Unit, builder: &Builder, regions: usize) -> Result<Kernel> {
        let options = &self.inputs.options;
        let step = |tool: Tool, doing: &str| {
            self.progress.set_message(format!("{}: {doing} {}", path.display(), tool.name(options)))
        };
        let run = |tool, program: &Path| {
            step(tool, "running");
            builder.run(program, &[] as &[String], self.threads)
        };
        let build = |tool, rounding| {
            step(tool, "building with");
            builder.build(tool, rounding)
        };

        let mut lanes: Vec<_> =
            self.tools.iter().map(|tool| Ok((build(*tool, Rounding::Fused)?, Vec::new()))).collect();
        let limits = if self.arguments.no_peers {
            None
        } else {
            pipeline::each_schedule(unit, |checked, _| Limit::of(checked)).ok()
        };
        let limit = limits.filter(|_| regions == 1).and_then(|(mut limits, _)| limits.pop()?);
        let timer = limit.as_ref().and_then(|limit| limit.build(builder).ok());
        let (mut bounds, mut rehearsed) = (Vec::new(), Vec::new());
        let mut goes_on = self.rounds();
        // One run of each tool in turn, so that a slow spell of the machine hits them all.
        while lanes[0].is_ok() && goes_on() {
            for (tool, lane) in self.tools.iter().zip(&mut lanes) {
                if let Ok((program, runs)) = lane
                    && let Err(error) = run(*tool, program).map(|result| runs.push(result))
                {
                    *lane = Err(error);
                }
            }
            bounds.extend(
                timer.as_ref().and_then(|(program, words)| builder.run(program, words, self.threads).ok()),
            );
            if let (Some(Limit::Bytes(_) | Limit::Library(_)), Some(_), Some(Ok((ours, _)))) =
                (&limit, &timer, lanes.last())
            {
                rehearsed.extend(builder.run_rehearsed(ours, self.threads).ok());
            }
        }
        let lanes: Vec<Result<Vec<Run>>> = lanes.into_iter().map(|lane| lane.map(|(_, runs)| runs)).collect();
        let expected = match &lanes[0] {
            Ok(runs) => runs[0].hash.clone(),
            Err(error) => anyhow::bail!("{error:#}"),
        };

        let exact = |tool| {
            build(tool, Rounding::Exact).and_then(|program| run(tool, &program)).ok().map(|run| run.hash)
        };
        let reference = std::cell::LazyCell::new(|| exact(Tool::Plain));
        let entries = self.tools.iter().zip(lanes).map(|(tool, lane)| {
            let runs = match lane {
                Ok(runs) => runs,
                Err(error) => return Entry::failed(&error),
            };
            let agreement = if runs.iter().all(|run| run.hash == expected) {
                Agreement::Identical
            } else if options.reassociate
                && matches!(tool, Tool::Scopc)
                && reference.is_some()
                && exact(*tool) == *reference
            {
                Agreement::IdenticalWithoutReassociation
            } else if runs.iter().all(|run| run.hash == runs[0].hash)
                && reference.is_some()
                && exact(*tool) == *reference
            {
                Agreement::IdenticalWithoutContraction
            } else {
                Agreement::Wrong
            };
            Entry::timed(runs.iter().map(|run| run.seconds).collect(), agreement)
        });
        let least = |runs: &[Run]| runs.iter().map(|run| run.seconds).reduce(f64::min);
        let bound = limit.zip(least(&bounds)).map(|(limit, seconds)| Bound {
            name: limit.name(),
            seconds: limit.seconds(seconds, self.threads),
            rehearsed: least(&rehearsed),
        });
        Ok(Kernel::new(path, entries.collect(), bound))
    }
}
