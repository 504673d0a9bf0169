//! A note for each run-time test, with the way to remove it.

use std::collections::BTreeSet;

use scopc_codegen::{Printer, condition};
use scopc_driver::report::Note;
use scopc_frontend::VarId;
use scopc_sched::Checked;
use scopc_scop::{PARAMETER_LIMIT, Result, Scop};

const PLAIN_SIZES: &str =
    "use constant sizes, or `int` counters with the bounds that the arrays are declared with";

fn about(scop: &Scop, variables: impl IntoIterator<Item = VarId>, test: &str, remedy: &str) -> Option<Note> {
    let variables =
        Vec::from_iter(BTreeSet::from_iter(variables).into_iter().map(|id| scop.region.variable(id)));
    let names = Vec::from_iter(variables.iter().map(|variable| format!("`{}`", variable.name))).join(", ");
    Some(
        Note::new(variables.first()?.span, format!("run-time test on {names}: {test}"))
            .with(format!("hint: {remedy}")),
    )
}

pub fn notes(checked: &Checked) -> Result<Vec<Note>> {
    let scop = checked.scop();
    let taken = Default::default();
    let region = &scop.region;
    let guard = &scop.guard;
    let overlapping =
        guard.disjoint.iter().flat_map(|(a, b)| [a, b]).map(|at| guard.footprints[*at].variable);
    let mut notes = Vec::from_iter(
        [
            about(
                scop,
                overlapping,
                "what is written overlaps nothing else",
                "declare the pointers `restrict`, or pass --assume-no-alias",
            ),
            about(
                scop,
                guard.tables.iter().map(|table| table.variable),
                "no row that is written overlaps another",
                "use one array in place of pointers to rows, or pass --assume-no-alias",
            ),
            about(
                scop,
                guard.rows.iter().map(|row_test| row_test.variable),
                "subscripts stay within their rows",
                "declare the rows with the sizes that bound the loops",
            ),
            about(
                scop,
                guard.offsets.iter().map(|footprint| footprint.variable),
                "no offset overflows",
                "declare the dimensions, as in `double a[n][m]`",
            ),
            about(
                scop,
                guard.wide.iter().copied(),
                &format!("the magnitude is at most 2^{}", PARAMETER_LIMIT.ilog2()),
                "declare sizes as `int`",
            ),
        ]
        .into_iter()
        .flatten(),
    );
    if !guard.parameters.is_universe()? {
        let test =
            Printer::new(region, &taken).condition(&condition(region, &guard.parameters, &guard.known)?);
        let mut note = Note::new(region.place.pragma, format!("run-time test on the sizes: {test}"));
        let mut known = guard.known.clone();
        let mut remedies = BTreeSet::new();
        for assumption in &region.assumptions {
            if !known.is_subset(&assumption.holds)? {
                known = known.intersect(&assumption.holds)?;
                note.marks.push((assumption.span, format!("otherwise {}", assumption.otherwise)));
                remedies.insert(assumption.remedy.unwrap_or(PLAIN_SIZES));
            }
        }
        if !known.is_subset(&scop.context)? {
            note.details.push("at other sizes a subscript may leave its row".into());
            remedies.insert(PLAIN_SIZES);
        }
        remedies.extend(remedies.is_empty().then_some(PLAIN_SIZES));
        notes.push(remedies.into_iter().fold(note, |note, remedy| note.with(format!("hint: {remedy}"))));
    }
    if let Some(last) = notes.last_mut() {
        last.details.push("the original loops run if a test fails".into());
    }
    Ok(notes)
}
