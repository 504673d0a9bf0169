//! The user's `#pragma HLS` in a region. One for a loop that a nest can pipeline or unroll is a pin.

use scopc_frontend::{Diagnostic, SourceLoop, Span};

use crate::Context;
use crate::device::MOST_LANES;
use crate::nest::Nest;
use crate::plan::Outline;

#[derive(Clone, Copy)]
pub enum Wish {
    Pipeline,
    Unroll(i64),
}

/// What the pragma at `span` with these `words` asks of the axes of `nest`.
fn of_pragma(context: &Context, nest: &Nest, span: Span, words: &[String]) -> Vec<(usize, Wish)> {
    let region = &context.scop.region;
    let is_around = |inner: &&SourceLoop| {
        inner.header.end <= span.start
            && region.statements[inner.statements.clone()].iter().any(|one| one.span.end > span.start)
    };
    let Some(inner) = region.loops.iter().filter(is_around).max_by_key(|inner| inner.depth) else {
        return Vec::new();
    };
    let mut origins = nest.statements.iter().map(|id| context.scop.statement(*id).origin);
    let Some(origin) = origins.find(|origin| inner.statements.contains(origin)).filter(|_| !nest.has_loops())
    else {
        return Vec::new();
    };
    let names = &region.statements[origin].iterators[inner.depth..];
    let axis = |name: &String| nest.axes.iter().position(|axis| axis.name == *name);
    let whole = |at: usize| {
        (nest.axes[at].is_bounded && nest.axes[at].extent <= MOST_LANES)
            .then_some((at, Wish::Unroll(nest.axes[at].extent)))
    };
    let Some(own) = axis(&names[0]) else { return Vec::new() };
    match &Vec::from_iter(words.iter().map(String::as_str))[..] {
        _ if words.iter().any(|word| word == "off") => Vec::new(),
        // As in Vitis, the loops inside a pipeline are unrolled.
        ["pipeline", ..] => [(own, Wish::Pipeline)]
            .into_iter()
            .chain(names[1..].iter().filter_map(axis).filter_map(whole))
            .collect(),
        ["unroll"] => Vec::from_iter(whole(own)),
        ["unroll", "factor", "=", factor, ..] => {
            let factor = factor.parse().ok().filter(|factor| (1..=MOST_LANES).contains(factor));
            Vec::from_iter(factor.map(|factor| (own, Wish::Unroll(factor))))
        }
        _ => Vec::new(),
    }
}

pub fn of(context: &Context, nest: &Nest) -> Vec<(usize, Wish)> {
    context
        .scop
        .region
        .hls_pragmas
        .iter()
        .flat_map(|(span, words)| of_pragma(context, nest, *span, words))
        .collect()
}

/// A note for each pragma that no nest takes.
pub fn dropped(context: &Context, outline: &Outline) -> Vec<Diagnostic> {
    let is_dropped = |(span, words): &&(Span, Vec<String>)| {
        outline.nests.iter().all(|nest| of_pragma(context, nest, *span, words).is_empty())
    };
    let note = |(span, _): &(Span, _)| {
        Diagnostic::new(*span, "the design does without this pragma")
            .with_hint("`pipeline` and `unroll` are pins in the loops that a nest can reorder, and the search makes the other choices")
    };
    context.scop.region.hls_pragmas.iter().filter(is_dropped).map(note).collect()
}
