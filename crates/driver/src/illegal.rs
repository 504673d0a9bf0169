//! Tells the user which two instances their schedule gets wrong.

use scopc_sched::{Claim, Names};
use scopc_scop::{Scop, Witness};

use crate::report::{Note, line_of};

pub const NO_UNROLLING: &str = "unrolling is ignored, since this target chooses its own";

/// What a schedule from a file says of two instances.
pub fn claim(claim: Claim, early: &str, late: &str) -> String {
    match claim {
        Claim::Swaps => format!("the schedule swaps {early} and {late}, which depends on it"),
        Claim::Parallel => format!(
            "the schedule marks a loop as coincident that carries the dependence from {early} to {late}, so its marks are dropped"
        ),
        Claim::Permutable => format!(
            "the schedule marks a band as permutable in which another order swaps {early} and {late}, which depends on it"
        ),
    }
}

/// `text` is that of the C file. `message` gets the two instances.
pub fn note(
    text: &[u8],
    scop: &Scop,
    names: &Names,
    pair: &Witness,
    message: impl Fn(&str, &str) -> String,
) -> Note {
    let [first, second] = [0, 1].map(|end| {
        let (id, values) = &pair.instances[end];
        let name = names.0.get(id).unwrap_or(&scop.statement(*id).name);
        (format!("{name}{values:?}"), scop.source(*id).span, line_of(text, scop.source(*id).span))
    });
    let early = format!("{} (line {})", first.0, first.2);
    let late = format!("{} (line {})", second.0, second.2);
    let message = message(&early, &late);
    let mut marks = vec![
        (first.1, format!("{} runs first in the source", first.0)),
        (second.1, format!("{} has to follow", second.0)),
    ];
    if let Some(meeting) = &pair.meeting {
        let array = &scop.region.variable(meeting.variable).name;
        let [(a, writes), (b, overwrites)] = meeting.accesses;
        let verb = |writes| if writes { "writes" } else { "reads" };
        marks = vec![
            (a, format!("{} {} this element of `{array}`", first.0, verb(writes))),
            (b, format!("{} then {} it", second.0, verb(overwrites))),
        ];
    }
    let sizes = Vec::from_iter(pair.sizes.iter().map(|(name, value)| format!("{name} = {value}")));
    Note {
        message,
        marks,
        details: Vec::from_iter(
            (!sizes.is_empty()).then(|| format!("for example with {}", sizes.join(", "))),
        ),
    }
}
