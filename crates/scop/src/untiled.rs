//! Checks that the source's tiles compute what the model's loops, which have none, do.
//!
//! Tiling only permutes the loops from the outermost tiled one inwards. That keeps two accesses to one element in their
//! order if they share an iteration of each tiled loop, or if no loop goes backwards from one to the other.

use scopc_frontend::{AccessKind, Diagnostic, Region, SourceLoop, Untiled};
use scopc_isl::{Dim, Map, Set};

use crate::Error;

/// Those of `pairs` that go forwards, or else backwards, in a loop.
fn along(pairs: &Map, one: &SourceLoop, forwards: bool) -> scopc_isl::Result<Map> {
    let order = if forwards == one.counts_down { Map::order_gt } else { Map::order_lt };
    order(pairs, Dim::In, one.depth, Dim::Out, one.depth)
}

pub fn check(region: &Region, context: &Set) -> Result<(), Error> {
    let is_tiled = |source: &&SourceLoop| source.marks.untiled.is_some();
    let inside = region
        .statements
        .iter()
        .enumerate()
        .filter(|(at, _)| region.loops_around(*at).any(|source| is_tiled(&source)));
    let inside = Vec::from_iter(inside);
    for ((at, first), (other, second)) in inside.iter().flat_map(|a| inside.iter().map(move |b| (a, b))) {
        let shared = region.loops_around(*at).filter(|source| source.statements.contains(other));
        let band = Vec::from_iter(shared.skip_while(|source| !is_tiled(source)));
        let Some(outermost) = band.first() else { continue };
        let refusal = || Diagnostic::new(outermost.header, "the order of these tiles may matter").into();
        if first.is_opaque {
            return Err(refusal());
        }
        let [ours, theirs] = [first, second].map(|statement| statement.body.accesses());
        for ((a, _), (b, _)) in ours.iter().flat_map(|a| theirs.iter().map(move |b| (a, b))) {
            if a.variable != b.variable
                || !a.kind.writes() && !b.kind.writes()
                || [a.kind, b.kind].contains(&AccessKind::Kill)
            {
                continue;
            }
            let pairs = a.relation.apply_range(&b.relation.reverse()?)?.intersect_params(context)?;
            let tied = outermost.depth.max(region.own_depth(a.variable));
            let pairs =
                (0..tied).try_fold(pairs, |pairs, depth| pairs.equate(Dim::In, depth, Dim::Out, depth))?;
            for tiled in band.iter().copied().filter(is_tiled) {
                let carried = along(&pairs, tiled, true)?;
                let mut is_safe = tiled.marks.untiled == Some(Untiled::Permutable)
                    && !first.body.has_loop()
                    && !second.body.has_loop();
                for source in &band {
                    is_safe = is_safe && along(&carried, source, false)?.is_empty()?;
                }
                if !is_safe && !carried.is_empty()? {
                    return Err(refusal());
                }
            }
        }
    }
    Ok(())
}
