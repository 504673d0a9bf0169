//! The candidates that differ from a tuning in one step, or in one choice of the scheduler.

use std::fmt;

use scopc_driver::tuning::{Entry, Tuning};
use scopc_driver::{Unit, pipeline, script};
use scopc_sched::{Checked, Feature, Run, Step};
use scopc_scop::passes;

use super::edits::{Edit, edits};

/// Statements with less than this share of their region's estimated time are not tuned.
const LEAST_SHARE: f64 = 0.03;

#[derive(Clone, PartialEq)]
enum Change {
    Original,
    /// The steps that the scheduler takes without this transformation or pass.
    Without(&'static str),
    /// An edit, and all steps after it.
    Steps(Edit, Vec<String>),
}

#[derive(Clone)]
pub struct Move {
    /// A position in [`Tuning::regions`].
    region: usize,
    change: Change,
}

impl Move {
    pub fn apply(&self, tuning: &Tuning) -> Tuning {
        let mut tuning = tuning.clone();
        let entry = &mut tuning.regions[self.region];
        entry.steps.clear();
        match &self.change {
            Change::Original => entry.original = true,
            Change::Without(name) => drop(entry.without.insert((*name).into())),
            Change::Steps(_, steps) => entry.steps = steps.clone(),
        }
        tuning
    }

    /// Whether this one changes the step that `other` has brought.
    pub fn follows(&self, other: &Move) -> bool {
        matches!((&self.change, &other.change), (Change::Steps(own, _), Change::Steps(last, _)) if own.old == last.new)
    }
}

/// Whatever the other steps are by now.
impl PartialEq for Move {
    fn eq(&self, other: &Move) -> bool {
        self.region == other.region && self.to_string() == other.to_string()
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.change {
            Change::Original => write!(f, "as written"),
            Change::Without(name) => write!(f, "without {name}"),
            Change::Steps(edit, _) if edit.new.is_empty() => write!(f, "without `{}`", edit.old),
            Change::Steps(edit, _) => write!(f, "`{}`", edit.new),
        }
    }
}

/// Each change, with the higher rank for the more promising.
fn changes(
    unit: &Unit,
    checked: &Checked,
    passes: &[passes::Step],
) -> scopc_scop::Result<Vec<(f64, Change)>> {
    let scop = checked.scop();
    let cycles = unit.options.backend.estimate(checked, unit.options.scheduling())?;
    let share = |at: usize| cycles[at] / cycles.iter().sum::<f64>();
    let leaves = checked.tree().leaves();
    let steps =
        Vec::from_iter(script::outline(unit, checked, passes)?.into_iter().flat_map(|nest| nest.lines));
    let mut found = Vec::new();
    for (at, step) in steps.iter().enumerate() {
        let named = step
            .split([':'])
            .next()
            .unwrap_or_default()
            .split(' ')
            .filter_map(|name| scop.statement_named(name));
        let named = Vec::from_iter(named);
        let own: f64 = named.iter().map(|id| share(id.0)).sum();
        let product = leaves.iter().filter(|one| named.contains(&one.0.statement)).find_map(|(leaf, _)| {
            let (product, counters) = (leaf.product.as_ref()?, &scop.statement(leaf.statement).iterators);
            Some([
                (&counters[product.row][..], product.rows),
                (&counters[product.column][..], product.columns()),
            ])
        });
        for (rank, edit) in edits(step, product).into_iter().filter(|_| own >= LEAST_SHARE) {
            let mut all = steps.clone();
            all.splice(at..=at, (!edit.new.is_empty()).then(|| edit.new.clone()));
            found.push((rank * own.sqrt(), Change::Steps(edit, all)));
        }
    }
    for (leaf, loops) in leaves.iter().filter(|one| share(one.0.statement.0) >= LEAST_SHARE) {
        let has = |test: fn(&scopc_sched::Loop) -> bool| loops.iter().any(|inner| test(inner));
        let features = [
            (0.8, Feature::Threads, has(|inner| inner.run.has_threads())),
            (0.8, Feature::Jamming, !leaf.jam.is_empty() && has(|inner| inner.run != Run::InOrder)),
            (0.5, Feature::Fusion, scop.statements.len() > 1),
            (0.3, Feature::Skewing, has(|inner| matches!(inner.step, Step::Wavefront))),
            (0.3, Feature::Tiles, has(|inner| matches!(inner.step, Step::Tile(..)))),
            (0.05, Feature::Products, leaf.product.is_some()),
        ];
        found.extend(
            features
                .into_iter()
                .filter(|one| one.2)
                .map(|(rank, feature, _)| (rank * 0.7, Change::Without(feature.name()))),
        );
    }
    found.extend(passes.iter().map(|step| (0.05, Change::Without(step.pass.name()))));
    found.push((1.0, Change::Original));
    Ok(found)
}

/// The moves from `tuning`, with which `unit` was read. The most promising come first.
pub fn moves(unit: &Unit, tuning: &Tuning) -> anyhow::Result<Vec<Move>> {
    let (regions, _) = pipeline::each_schedule(unit, |checked, steps| {
        Ok((checked.scop().region.place.whole, changes(unit, checked, steps)?))
    })?;
    let mut all = Vec::new();
    for (place, changes) in regions {
        let own =
            unit.file.regions.iter().flatten().find(|region| region.place.whole == place).map(Entry::new);
        let Some(region) =
            tuning.regions.iter().position(|entry| own.as_ref().is_some_and(|own| entry.is_for(own)))
        else {
            continue;
        };
        all.extend(changes.into_iter().map(|(rank, change)| (rank, Move { region, change })));
    }
    all.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut distinct = Vec::new();
    for (_, one) in all {
        if !distinct.contains(&one) {
            distinct.push(one);
        }
    }
    Ok(distinct)
}
