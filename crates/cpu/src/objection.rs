//! Decides whether a region is better left as it is written.

use scopc_frontend::{Diagnostic, Region};
use scopc_sched::{Checked, Leaf, Loop, Options};
use scopc_scop::Result;

/// Why a detected region is not worth its analysis, if it is not. All that a large body can expect is threads,
/// and vectors where gathers keep a C compiler from making them.
pub fn hopeless(region: &Region) -> Option<Diagnostic> {
    let has_threads = region.is_in_team || region.loops.iter().any(|source| source.marks.is_threaded);
    let message = "a body this large would gain nothing over its own OpenMP";
    let has_gather = region.statements.iter().any(|statement| scopc_sched::has_gather(&statement.body));
    (region.has_large_body && has_threads && !has_gather)
        .then(|| Diagnostic::new(region.place.pragma, message))
}

/// Why the source should stay as it is, if it should.
pub fn objection(checked: &Checked, options: &Options) -> Result<Option<Diagnostic>> {
    if checked.scop().region.has_promises() {
        return Ok(None);
    }
    if let Some(loss) = lost_threads(checked) {
        return Ok(Some(loss));
    }
    let scop = checked.scop();
    let gains = scopc_sched::gains(checked, options.clone())?;
    let message = match scop.region.loops.iter().any(|source| source.marks.is_threaded) {
        true => "the new code would gain nothing over the loop's own OpenMP",
        false => "the new code would gain nothing over what the C compiler makes of it",
    };
    // Apart from the others, such a nest stays byte for byte.
    let nest = |id| scop.region.loops_around(scop.statement(id).origin).next().map(|source| source.header);
    let is_idle = |id| gains.iter().all(|other| nest(other.0) != nest(id) || other.1.is_none());
    let comes_apart =
        !options.is_detected && !scop.region.inner.is_empty() && gains.iter().any(|one| is_idle(one.0));
    let stays = comes_apart || gains.iter().all(|one| one.1.is_none());
    Ok(stays.then(|| Diagnostic::new(scop.region.place.pragma, message)))
}

/// The threads that the source has, or that a coarse model is there for, and the new code would lack.
fn lost_threads(checked: &Checked) -> Option<Diagnostic> {
    let scop = checked.scop();
    let leaves = checked.tree().leaves();
    let depth = |leaf: &Leaf| scop.statement(leaf.statement).iterators.len();
    let deepest = |leaf: &Leaf| {
        let outermost = scop
            .region
            .loops_around(scop.statement(leaf.statement).origin)
            .find(|source| source.marks.is_threaded);
        let is_beside = |other: &&Leaf| {
            outermost
                .is_some_and(|source| source.statements.contains(&scop.statement(other.statement).origin))
        };
        leaves.iter().map(|one| one.0).filter(is_beside).map(depth).max()
    };
    let loses_threads = |(leaf, loops): &&(&Leaf, Vec<&Loop>)| {
        deepest(leaf) == Some(depth(leaf))
            && !loops.is_empty()
            && !loops.iter().any(|inner| inner.run.has_threads())
    };
    if let Some((leaf, _)) = leaves.iter().find(loses_threads) {
        let message = "the new code would give this no threads, so the loop keeps its own OpenMP";
        return Some(Diagnostic::new(scop.source(leaf.statement).span, message));
    }
    if scop.region.is_coarse && !leaves.iter().any(|one| one.1.iter().any(|inner| inner.run.has_threads())) {
        return Some(Diagnostic::new(
            scop.region.place.pragma,
            "no loop gets threads while each body is one statement",
        ));
    }
    None
}
