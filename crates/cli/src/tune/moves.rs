//! The candidates that differ from a tuning in one choice.

use std::fmt;

use scopc_driver::tuning::{Entry, Tuning};
use scopc_driver::{Unit, pipeline};
use scopc_sched::{Checked, Feature, Run, Step};
use scopc_scop::passes::Pass;

/// Statements with less than this share of their region's estimated time are not tuned.
const LEAST_SHARE: f64 = 0.03;

#[derive(Clone, PartialEq)]
enum Change {
    Original,
    Without(&'static str),
    /// A statement, the depth and name of one of its loops, and the size of the tiles along that.
    Tile(String, usize, String, u16),
}

#[derive(Clone, PartialEq)]
pub struct Move {
    /// A position in [`Tuning::regions`].
    region: usize,
    change: Change,
}

impl Move {
    pub fn apply(&self, tuning: &Tuning) -> Tuning {
        let mut tuning = tuning.clone();
        let entry = &mut tuning.regions[self.region];
        match &self.change {
            Change::Original => entry.original = true,
            Change::Without(name) => drop(entry.without.insert((*name).into())),
            Change::Tile(statement, depth, _, size) => {
                let sizes = entry.tiles.entry(statement.clone()).or_default();
                sizes.resize(sizes.len().max(depth + 1), 0);
                sizes[*depth] = *size;
            }
        }
        tuning
    }

    /// Whether both resize the same tiles.
    pub fn is_like(&self, other: &Move) -> bool {
        matches!((&self.change, &other.change), (Change::Tile(a, at, ..), Change::Tile(b, other_at, ..)) if (a, at) == (b, other_at))
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.change {
            Change::Original => write!(f, "as written"),
            Change::Without(name) => write!(f, "without {name}"),
            Change::Tile(statement, _, name, size) => {
                write!(f, "tiles of {size} along {name} for {statement}")
            }
        }
    }
}

/// Each change, with the higher rank for the more promising.
fn changes(unit: &Unit, checked: &Checked, passes: Vec<Pass>) -> scopc_scop::Result<Vec<(f64, Change)>> {
    let scop = checked.scop();
    let cycles = unit.options.backend.estimate(checked, unit.options.scheduling())?;
    let mut leaves = checked.tree().leaves();
    let mut seen = Vec::new();
    let mut found = Vec::new();
    leaves.sort_by(|a, b| cycles[b.0.statement.0].total_cmp(&cycles[a.0.statement.0]));
    for (leaf, loops) in leaves {
        let statement = scop.statement(leaf.statement);
        let share = cycles[leaf.statement.0] / cycles.iter().sum::<f64>();
        if share < LEAST_SHARE {
            continue;
        }
        for inner in &loops {
            let (Step::Tile(row, size), false) = (&inner.step, seen.contains(&std::ptr::from_ref(*inner)))
            else {
                continue;
            };
            let Some(depth) = row.source_loop(leaf.statement) else { continue };
            seen.push(*inner);
            let step = match &leaf.product {
                Some(product) if depth == product.column => product.columns(),
                Some(product) if depth == product.row => product.rows,
                _ if *size >= 32 => 8,
                _ => 1,
            };
            for (rank, factor) in [(1.0, 2.0), (1.0, 0.5), (0.2, 4.0), (0.2, 0.25), (0.1, 1.4), (0.1, 0.7)] {
                let new = ((*size as f64 * factor / step as f64).round().max(1.0) as i64 * step)
                    .min(u16::MAX.into());
                let change = Change::Tile(
                    statement.name.clone(),
                    depth,
                    statement.iterators[depth].clone(),
                    new as u16,
                );
                found.extend((new != *size).then_some((rank * share.sqrt(), change)));
            }
        }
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
    found.extend(passes.into_iter().map(|pass| (0.05, Change::Without(pass.name()))));
    found.push((1.0, Change::Original));
    Ok(found)
}

/// The moves from `tuning`, with which `unit` was read. The most promising come first.
pub fn moves(unit: &Unit, tuning: &Tuning) -> anyhow::Result<Vec<Move>> {
    let (regions, _) = pipeline::each_schedule(unit, |checked, steps| {
        Ok((
            checked.scop().region.place.whole,
            changes(unit, checked, steps.iter().map(|step| step.pass).collect())?,
        ))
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
