//! Decides whether new C code beats the source, where nobody has asked for it or the source has threads of its own.

use scopc_frontend::{Diagnostic, Region, Role};
use scopc_sched::{Checked, Leaf, Loop, Run, Step};
use scopc_scop::Scop;

/// Whether the user's OpenMP gives the statement threads.
fn had_threads(scop: &Scop, leaf: &Leaf) -> bool {
    scop.region.loops_around(scop.statement(leaf.statement).origin).any(|one| one.marks.is_threaded)
}

/// Whether the statement gets something that a C compiler does not give it.
fn gains(scop: &Scop, leaf: &Leaf, loops: &[&Loop]) -> bool {
    let (statement, id) = (scop.statement(leaf.statement), leaf.statement);
    let Some(innermost) = loops.last().filter(|_| scop.source(id).role == Role::Computation) else {
        return false;
    };
    let source_loop =
        |inner: &Loop| if let Step::Point(row) = &inner.step { row.source_loop(id) } else { None };
    let is_vector = matches!(innermost.run, Run::Simd | Run::SimdReduction);
    let is_interchanged = source_loop(innermost).is_some_and(|at| at + 1 < statement.iterators.len());
    let tiles = loops.iter().filter(|inner| matches!(inner.step, Step::Tile(..) | Step::Wavefront));
    let is_piece = scop
        .statements
        .iter()
        .filter(|other| other.origin == statement.origin)
        .any(|other| other.name != statement.name && other.iterators.len() == statement.iterators.len());
    leaf.product.is_some()
        || loops.iter().any(|inner| inner.run.has_threads()) && !had_threads(scop, leaf)
        || is_vector && (is_interchanged || is_piece && had_threads(scop, leaf))
        || tiles.into_iter().any(|inner| matches!(inner.step, Step::Wavefront))
        || !is_vector && leaf.jam.iter().any(|factor| *factor > 1)
}

/// Why a detected region is not worth its analysis, if it is not. All that a large body can expect is threads.
pub fn hopeless(region: &Region) -> Option<Diagnostic> {
    let has_threads = region.is_in_team || region.loops.iter().any(|one| one.marks.is_threaded);
    let message = "a body this large would gain nothing over its own OpenMP";
    (region.has_large_body && has_threads).then(|| Diagnostic::new(region.place.pragma, message))
}

/// Why the source should stay as it is, if it should. The user has asked for new code unless it `is_detected`.
pub fn objection(checked: &Checked, is_detected: bool) -> Option<Diagnostic> {
    let (scop, leaves) = (checked.scop(), checked.tree().leaves());
    let depth = |leaf: &Leaf| scop.statement(leaf.statement).iterators.len();
    let deepest = |leaf: &Leaf| {
        let outermost =
            scop.region.loops_around(scop.statement(leaf.statement).origin).find(|one| one.marks.is_threaded);
        let is_beside = |other: &&Leaf| {
            outermost.is_some_and(|one| one.statements.contains(&scop.statement(other.statement).origin))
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
    let message = match scop.region.loops.iter().any(|one| one.marks.is_threaded) {
        true => "the new code would gain nothing over the loop's own OpenMP",
        false => "the new code would gain nothing over what the C compiler makes of it",
    };
    let heaviest = leaves.iter().map(|one| depth(one.0)).max().unwrap_or(0);
    let has_gain = leaves.iter().any(|(leaf, loops)| depth(leaf) == heaviest && gains(scop, leaf, loops));
    (is_detected && !has_gain).then(|| Diagnostic::new(scop.region.place.pragma, message))
}
