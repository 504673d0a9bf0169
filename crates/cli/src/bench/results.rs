//! The figures of `scopc bench`, as a table and as JSON.

use std::path::{Path, PathBuf};

use scopc_driver::stem;
use serde::Serialize;
use serde_json::{Map, json};

/// How a tool's results compare with those of the plain compiler.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Agreement {
    Identical,
    /// Identical once both are built with `-ffp-contract=off`.
    IdenticalWithoutContraction,
    /// Identical once scopc also keeps the order of floating-point sums.
    IdenticalWithoutReassociation,
    Wrong,
    Failed,
}

/// The bytes that threads fetch from beyond their own caches.
#[derive(Clone, Copy, Serialize)]
pub struct Traffic {
    pub all: u64,
    pub busiest: u64,
}

/// One tool on one kernel.
#[derive(Serialize)]
pub struct Entry {
    result: Agreement,
    /// The time of each run.
    seconds: Vec<f64>,
    /// The plain compiler's best time over this tool's. It is 1 for a failure or a wrong result.
    ratio: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traffic: Option<Traffic>,
}

impl Entry {
    pub fn timed(seconds: Vec<f64>, result: Agreement) -> Entry {
        Entry { result, seconds, ratio: 1.0, reason: None, traffic: None }
    }

    pub fn failed(error: &anyhow::Error) -> Entry {
        let reason = format!("{error:#}").lines().next().map(str::to_owned);
        Entry { reason, ..Entry::timed(Vec::new(), Agreement::Failed) }
    }

    fn passed(&self) -> bool {
        !matches!(self.result, Agreement::Wrong | Agreement::Failed)
    }

    fn best(&self) -> f64 {
        self.seconds.iter().copied().fold(f64::INFINITY, f64::min)
    }
}

/// What bounds a kernel's speed.
#[derive(Clone, Copy)]
pub struct Bound {
    pub name: &'static str,
    pub seconds: f64,
    /// scopc's seconds in the second round of a process, if those are what it is compared with.
    pub rehearsed: Option<f64>,
}

pub struct Kernel {
    path: PathBuf,
    /// One for each tool, the plain compiler first.
    entries: Vec<Entry>,
    limit: Option<Bound>,
}

impl Kernel {
    pub fn new(path: &Path, mut entries: Vec<Entry>, limit: Option<Bound>) -> Kernel {
        let baseline = entries[0].best();
        for entry in entries.iter_mut().filter(|entry| entry.passed()) {
            entry.ratio = baseline / entry.best();
        }
        Kernel { path: path.to_owned(), entries, limit }
    }

    /// Its limit's name and seconds, and scopc's speed as a share of that limit's.
    fn share(&self) -> Option<(&'static str, f64, f64)> {
        let ours = self.entries.last().filter(|entry| entry.passed())?;
        self.limit.map(|Bound { name, seconds, rehearsed }| {
            (name, seconds, seconds / rehearsed.unwrap_or(ours.best()))
        })
    }
}

/// A title, and the speed-up of each tool that passed.
type Ratios = (String, Vec<Option<f64>>);

const MEAN: &str = "geometric mean";

pub struct Results {
    tools: Vec<String>,
    threads: usize,
    kernels: Vec<Kernel>,
    left_out: Vec<PathBuf>,
    /// Of the first column.
    width: usize,
}

impl Results {
    pub fn new(tools: Vec<String>, threads: usize, paths: &[PathBuf]) -> Results {
        let width = paths.iter().map(|path| stem(path).chars().count()).fold(MEAN.len(), usize::max);
        Results { tools, threads, kernels: Vec::new(), left_out: Vec::new(), width }
    }

    pub fn is_empty(&self) -> bool {
        self.kernels.is_empty()
    }

    pub fn last_tool_passed(&self) -> bool {
        self.kernels.iter().all(|kernel| kernel.entries.last().is_some_and(Entry::passed))
    }

    fn line(&self, title: &str, baseline: &str, cells: impl Iterator<Item = String>) -> String {
        let cells: String = cells.map(|cell| format!(" {cell:>9}")).collect();
        format!("{title:width$} {baseline:>11}{cells}\n", width = self.width)
    }

    pub fn header(&self, title: &str) -> String {
        format!("{title}\n")
            + &self.line("kernel", &format!("{}, ms", self.tools[0]), self.tools[1..].iter().cloned())
    }

    /// Records a kernel, and returns its line of the table.
    pub fn add(&mut self, kernel: Kernel) -> String {
        let cells = kernel.entries[1..].iter().map(|entry| match entry.result {
            Agreement::Wrong => "wrong".into(),
            Agreement::Failed => "failed".into(),
            _ => format!("{:.2}", entry.ratio),
        });
        let limit = kernel.share().map(|(name, _, share)| format!("{:>5.0}% of {name}", 100.0 * share));
        let traffic = kernel.entries.iter().zip(&self.tools).filter_map(|(entry, tool)| {
            let [all, busiest] = [entry.traffic?.all, entry.traffic?.busiest].map(|bytes| bytes as f64 / 1e6);
            Some(format!("| {tool}: {all:.0} MB, at most {busiest:.1} each"))
        });
        let cells = cells.chain(limit).chain(traffic);
        let line = self.line(&stem(&kernel.path), &format!("{:.3}", kernel.entries[0].best() * 1e3), cells);
        self.kernels.push(kernel);
        line
    }

    /// Records a kernel that has no time, and returns its line of the table.
    pub fn leave_out(&mut self, path: &Path) -> String {
        self.left_out.push(path.to_owned());
        self.line(&stem(path), "left out", std::iter::empty())
    }

    pub fn left_out(&self) -> &[PathBuf] {
        &self.left_out
    }

    fn mean(&self, tool: usize) -> f64 {
        let logarithms: f64 = self.kernels.iter().map(|kernel| kernel.entries[tool].ratio.ln()).sum();
        (logarithms / self.kernels.len() as f64).exp()
    }

    /// The names of the tools but for the plain compiler, and their speed-ups on each kernel and in the mean.
    pub fn ratios(&self) -> (&[String], Vec<Ratios>) {
        let each = self.kernels.iter().map(|kernel| {
            (
                stem(&kernel.path),
                kernel.entries[1..].iter().map(|entry| entry.passed().then_some(entry.ratio)).collect(),
            )
        });
        let means = (1..self.tools.len()).map(|tool| Some(self.mean(tool))).collect();
        (&self.tools[1..], each.chain([(MEAN.into(), means)]).collect())
    }

    pub fn footer(&self) -> String {
        let mut text =
            self.line(MEAN, "", (1..self.tools.len()).map(|tool| format!("{:.2}", self.mean(tool))));
        for kernel in &self.kernels {
            for (tool, entry) in self.tools.iter().zip(&kernel.entries).filter(|(_, entry)| !entry.passed()) {
                let reason = entry.reason.as_deref().unwrap_or("the results differ");
                text += &format!("{tool} counts as 1 on {}: {reason}\n", stem(&kernel.path));
            }
        }
        text
    }

    pub fn json(&self) -> serde_json::Result<String> {
        let kernels = self.kernels.iter().map(|kernel| {
            let tools: Map<_, _> =
                self.tools.iter().cloned().zip(kernel.entries.iter().map(|entry| json!(entry))).collect();
            let limit = kernel.share().map(|(name, seconds, share)| json!({ "name": name, "seconds": seconds, "share": share }));
            json!({ "name": stem(&kernel.path), "path": kernel.path.to_string_lossy(), "tools": tools, "limit": limit })
        });
        let means: Map<_, _> =
            self.tools.iter().enumerate().map(|(at, tool)| (tool.clone(), self.mean(at).into())).collect();
        let all = json!({
            "baseline": self.tools[0],
            "threads": self.threads,
            "kernels": kernels.collect::<Vec<_>>(),
            "left_out": self.left_out.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
            "geometric_mean": means,
        });
        Ok(serde_json::to_string_pretty(&all)? + "\n")
    }
}
