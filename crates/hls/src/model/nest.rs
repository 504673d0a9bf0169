//! The pipeline of one nest.

use scopc_frontend::VarId;

use super::{ENTRY, NestChoice, ROUND_TRIP, ceiling};
use crate::device::{Machine, Resources};
use crate::nest::{Nest, Recurrence};

/// The stages that a pipeline has beside its operators.
const ENDS: f64 = 2.0;

/// The iterations that the search takes a loop on data to have. The report has none of them in its sum.
const DATA_TRIPS: f64 = 8.0;

/// The logic of one lane, for its guard and its wires.
const LANE_LUTS: f64 = 40.0;

/// How a nest runs in its task.
pub struct Setting<'a> {
    pub choice: &'a NestChoice,
    /// For each axis, the values that one run covers, and whether that is one tile of them.
    pub extents: &'a [i64],
    pub is_tiled: &'a [bool],
    pub has_lines: bool,
    /// The array whose banks are busiest, and the accesses that one of them serves in an iteration.
    pub busiest: (Option<VarId>, i64),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Limit {
    Nothing,
    Recurrence(VarId),
    Ports(VarId),
}

#[derive(Clone)]
pub struct NestEstimate {
    /// The axes that need a loop, from the outside in, each with its number of iterations.
    pub loops: Vec<(usize, i64)>,
    /// The iterations that each of those is expected to have.
    pub means: Vec<f64>,
    /// How many of the last of those are in the pipeline.
    pub flat: usize,
    pub interval: i64,
    pub limit: Limit,
    pub depth: f64,
    /// For each array with a recurrence in the pipeline, the fewest iterations from a write to its read.
    pub distances: Vec<(VarId, i64)>,
    pub has_lines: bool,
    pub has_tree: bool,
    pub lanes: i64,
    /// For one run.
    pub cycles: f64,
    /// For each of the nest's operations, its number of operators.
    pub operators: Vec<f64>,
    /// Without the operators.
    pub resources: Resources,
}

/// The updates of `recurrence` that follow each other within one iteration.
fn links(recurrence: &Recurrence, unroll: &[i64]) -> f64 {
    let pairs = || recurrence.distances.iter().zip(unroll);
    if pairs().any(|((least, _), unroll)| least >= unroll) {
        return 1.0;
    }
    if !recurrence.is_chain {
        return 2.0;
    }
    let each = pairs()
        .filter(|((_, most), _)| *most > 0)
        .map(|((least, _), unroll)| ceiling(*unroll, (*least).max(1)) as f64);
    if recurrence.is_accumulation { each.product() } else { 1.0 + each.map(|links| links - 1.0).sum::<f64>() }
}

/// The fewest iterations of the loops `inside` that `recurrence` spans, unless it never crosses one.
fn distance(
    recurrence: &Recurrence,
    unroll: &[i64],
    outside: &[(usize, i64)],
    inside: &[(usize, i64)],
) -> Option<i64> {
    let least = |axis: usize| recurrence.distances[axis].0 / unroll[axis];
    if outside.iter().any(|(axis, _)| least(*axis) > 0) {
        return None;
    }
    let mut stride = 1_i64;
    let mut certain = 0_i64;
    let mut nearest = None;
    for (axis, count) in inside.iter().rev() {
        certain = certain.saturating_add(stride.saturating_mul(least(*axis)));
        nearest = nearest.or((recurrence.distances[*axis].1 > 0).then_some(stride));
        stride = stride.saturating_mul(*count);
    }
    if certain > 0 { Some(certain) } else { nearest }
}

impl NestEstimate {
    /// The best of the pipelines that take in one loop after the other.
    pub fn new(machine: &Machine, nest: &Nest, setting: &Setting) -> NestEstimate {
        let Setting { choice, extents, is_tiled, .. } = setting;
        let unroll = &setting.choice.unroll;
        let is_open = |axis: usize| !nest.axes[axis].is_bounded && !is_tiled[axis];
        let counts = choice.order.iter().map(|axis| (*axis, ceiling(extents[*axis], unroll[*axis])));
        let loops = Vec::from_iter(counts.filter(|(axis, count)| *count > 1 || is_open(*axis)));
        let most =
            loops.iter().rposition(|(axis, _)| is_open(*axis)).map_or(loops.len(), |at| loops.len() - at);
        let pinned = choice.pipelined.map(|axis| {
            let inner = choice.order.iter().skip_while(|other| **other != axis);
            inner.filter(|axis| loops.iter().any(|one| one.0 == **axis)).count().min(most)
        });
        let range = match pinned {
            _ if nest.has_loops() => 0..=0,
            Some(flat) => flat..=flat,
            None => most.min(1)..=most,
        };
        let all = range.map(|flat| NestEstimate::with(machine, nest, setting, &loops, flat));
        all.min_by(|a, b| a.cycles.total_cmp(&b.cycles)).expect("there is a candidate")
    }

    fn with(
        machine: &Machine,
        nest: &Nest,
        setting: &Setting,
        loops: &[(usize, i64)],
        flat: usize,
    ) -> NestEstimate {
        let unroll = &setting.choice.unroll;
        let (outside, inside) = loops.split_at(loops.len() - flat);
        let has_tree = nest
            .regrouping
            .as_ref()
            .is_some_and(|tree| (0..unroll.len()).any(|at| tree.axes >> at & 1 == 1 && unroll[at] > 1));
        let mut interval = ceiling(setting.busiest.1, 2).max(1);
        let mut limit = Limit::Nothing;
        if let (Some(array), 2..) = (setting.busiest.0, interval) {
            limit = Limit::Ports(array);
        }
        let mut chain = 0_f64;
        let mut distances = Vec::new();
        for recurrence in &nest.recurrences {
            let mut links = links(recurrence, unroll);
            if has_tree && recurrence.is_accumulation {
                chain = chain.max(links.log2().ceil() * recurrence.latency);
                links = 1.0;
            }
            chain = chain.max((links - 1.0) * recurrence.latency);
            let Some(distance) = distance(recurrence, unroll, outside, inside) else { continue };
            distances.push((recurrence.array, distance));
            let cycles = match distance {
                1 if recurrence.is_accumulation
                    && inside.iter().all(|(axis, _)| recurrence.distances[*axis].1 > 0) =>
                {
                    machine.accumulation(links * recurrence.latency)
                }
                _ => links * recurrence.latency + ROUND_TRIP,
            };
            let needed = (cycles / distance as f64).ceil() as i64;
            if needed > interval {
                (interval, limit) = (needed, Limit::Recurrence(recurrence.array));
            }
        }
        distances.sort();
        distances.dedup_by_key(|one| one.0);
        let depth = (nest.latency + chain + ENDS + 2.0 * (interval - 1) as f64).ceil();

        // A loop that has its exact bounds runs for the mean span. The others are padded.
        let trips = |at: usize| {
            let (axis, count) = loops[at];
            let spans = &nest.axes[loops[at].0].spans;
            if at > outside.len() || setting.has_lines || setting.is_tiled[axis] {
                return count as f64;
            }
            let fixed = (0..unroll.len())
                .filter(|other| setting.is_tiled[*other] || loops[..at].iter().any(|one| one.0 == *other));
            let span = fixed.map(|other| spans[other]).fold(spans[axis], f64::min);
            let lanes = unroll[axis] as f64;
            (count as f64).min((span + lanes - 1.0) / lanes)
        };
        let product = |range: std::ops::Range<usize>| range.map(trips).product::<f64>();
        let once = match flat {
            0 => {
                depth
                    + DATA_TRIPS
                        * nest.data_loops.iter().flatten().map(|inner| inner.each as f64).sum::<f64>()
            }
            _ => ENTRY + depth + interval as f64 * (product(outside.len()..loops.len()) - 1.0),
        };

        // Lanes share an operator only if the first of them always runs.
        let ragged: u64 = (0..unroll.len()).map(|at| u64::from(!nest.axes[at].is_straight) << at).sum();
        let lanes = |axes: u64| {
            (0..unroll.len())
                .filter(|at| axes >> at & 1 == 1)
                .fold(1_i64, |all, at| all.saturating_mul(unroll[at]))
        };
        let operators = nest
            .operations
            .iter()
            .map(|operation| (lanes(operation.varies | ragged) as f64 / interval as f64).ceil());
        NestEstimate {
            loops: loops.to_vec(),
            means: (0..loops.len()).map(trips).collect(),
            flat,
            interval,
            limit,
            depth,
            distances,
            has_lines: setting.has_lines,
            has_tree,
            lanes: lanes(u64::MAX),
            cycles: product(0..outside.len()) * once,
            operators: operators.collect(),
            resources: Resources::luts(LANE_LUTS * lanes(u64::MAX) as f64),
        }
    }
}
