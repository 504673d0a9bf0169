//! Gives a stencil's tiles a concurrent start.
//!
//! Tiles along time and along a skewed row start in one corner. With the mirror image of that row in place of time they are
//! diamonds, and each wave is a whole row of them. A diamond also does more work on its data than a slanted box does.

use std::collections::BTreeMap;

use scopc_isl::{Map, PwAff, Result, Set, Val};
use scopc_scop::StmtId;

use crate::graph::ends;
use crate::nest::{Group, Scheduler, Scope};
use crate::sides::{Side, at_least};
use crate::{Feature, Loop, Row, Step, Tree};

/// A diamond's side is a multiple of this, so that the code has many fractions of it to choose from.
pub const DIVISIONS: i64 = 12;

/// The most by which a statement is delayed along the mirrored row.
const LONGEST_DELAY: i64 = 64;

/// `{ [time, space] }`: the distances of the dependences from one statement to another.
struct Link {
    source: StmtId,
    sink: StmtId,
    distances: Set,
}

/// The delays with which no link goes backwards along `lean * time - space`, if there are any.
fn delays(statements: &[StmtId], links: &[Link], lean: i64) -> Result<Option<BTreeMap<StmtId, i64>>> {
    let mut needs = Vec::new();
    for link in links {
        let space = link.distances.space()?;
        let back = PwAff::variable(&space, 1)?.sub(&PwAff::variable(&space, 0)?.scale(&Val::int(lean)?)?)?;
        let most = link.distances.apply(&Map::from_pw_aff(&back)?)?.dim_max_val(0)?.to_i64()?;
        let Some(most) = most.filter(|most| *most <= LONGEST_DELAY) else { return Ok(None) };
        needs.push((link, most));
    }
    let mut delays = BTreeMap::from_iter(statements.iter().map(|id| (*id, 0)));
    // They still grow after so many rounds only if a cycle goes backwards.
    for _ in 0..=statements.len() {
        let before = delays.clone();
        for (link, most) in &needs {
            delays.insert(link.sink, delays[&link.sink].max(delays[&link.source] + most));
        }
        if delays == before {
            return Ok(Some(delays));
        }
    }
    Ok(None)
}

impl Scheduler<'_> {
    /// The mirror image of the band's second row, if its first is a loop over time and no dependence reaches far.
    pub fn mirror(&self, group: &Group, scope: &Scope) -> Result<Option<Row>> {
        let lead = self.lead(&group.statements, scope);
        let [time, space, ..] = &group.band[..] else { return Ok(None) };
        let Some(at) = time.source_loop(lead).filter(|at| Some(*at) < space.source_loop(lead)) else {
            return Ok(None);
        };
        // The tips of diamonds along a line would cut its runs through memory short.
        let whole = self.parallelotope(lead, &Scope::default());
        let streams = space.source_loop(lead) == self.shape(lead).spans.len().checked_sub(1)
            && self.shape(lead).references.iter().any(|reference| !reference.is_reused(&whole));
        if streams || scope.tiles > 0 || !self.options.choices.allow(Feature::Skewing) {
            return Ok(None);
        }
        let place = |id| {
            Map::from_pw_aff(time.function(id))?.flat_range_product(&Map::from_pw_aff(space.function(id))?)
        };
        let mut links = Vec::new();
        for pairs in group.dependences.maps()? {
            let Some((source, sink)) = ends(self.scop, &pairs)? else { return Ok(None) };
            let moves = pairs.apply_domain(&place(source)?)?.apply_range(&place(sink)?)?;
            let distances = moves.deltas()?.project_out_all_params()?;
            links.extend((!distances.is_empty()?).then_some(Link { source, sink, distances }));
        }
        let even = (2 * space.slope(lead)[at] / time.slope(lead)[at]).max(1);
        for lean in even..=2 * even {
            let Some(delays) = delays(&group.statements, &links, lean)? else { continue };
            let functions = delays.into_iter().map(|(id, delay)| {
                let own = time.function(id).scale(&Val::int(lean)?)?.sub(space.function(id))?;
                Ok((id, own.add(&PwAff::constant(&own.domain_space()?, delay)?)?))
            });
            return Ok(Some(Row::of_functions(functions.collect::<Result<Vec<_>>>()?)?.0));
        }
        Ok(None)
    }
}

/// `mirror` with the side of a diamond that touches as many rows as a tile along `time` and `space` does, unless one is `forced`.
pub fn sized(
    mirror: Row,
    [time, space]: [&Side; 2],
    lead: StmtId,
    forced: Option<i64>,
) -> Result<(Row, i64)> {
    let at = time.row.source_loop(lead).expect("time is a loop");
    let lean = (mirror.slope(lead)[at] + space.row.slope(lead)[at]) as f64 / time.row.slope(lead)[at] as f64;
    let side = forced.unwrap_or(at_least(space.size + lean / 2.0 * time.size.min(time.span), DIVISIONS));
    // A short line then lies in one diamond, and its sweeps stay whole.
    let delay = if space.is_inner { -side / 2 } else { 0 };
    Ok((Row::default().joined(&mirror, delay)?, side))
}

/// The loops of a statement that the tiles along two rows lie in, if they are diamonds.
pub struct Diamonds {
    /// The loop over time and the one in space.
    pub time: usize,
    pub space: usize,
    /// How far the two rows together move in one step of time.
    pub lean: i64,
    pub side: i64,
}

impl Diamonds {
    /// `first` is the outermost loop of a wavefront.
    pub fn of(first: &Loop, id: StmtId) -> Option<Diamonds> {
        let Tree::Loop(second) = &first.body else { return None };
        let (Step::Tile(a, side), Step::Tile(b, other)) = (&first.step, &second.step) else { return None };
        let sums = Vec::from_iter(a.slope(id).iter().zip(b.slope(id)).map(|(a, b)| a + b));
        let (time, space) = (sums.iter().rposition(|sum| *sum != 0)?, b.source_loop(id)?);
        (side == other && time < space).then(|| Diamonds { time, space, lean: sums[time].abs(), side: *side })
    }
}
