//! Directives as text, one to a line.

use scopc_scop::{Scop, StmtId};

use super::apply::State;
use super::editor::{lead, start};
use super::names::Naming;
use super::read::RUNS;
use super::{Action, Directive, describe};
use crate::{Illegal, Row, Tree};

/// The steps for one nest. Each names loops as they are after those before it.
pub struct Listing {
    pub statements: Vec<StmtId>,
    pub lines: Vec<String>,
}

impl Listing {
    /// One for each nest of `tree`. An [`Editor`](super::Editor) that takes all their steps arrives at that tree.
    pub fn of(scop: &Scop, tree: &Tree) -> Result<Vec<Listing>, Illegal> {
        let mut state = start(scop)?;
        let mut all = Vec::new();
        for (nest, directives) in tree.steps().into_iter().zip(describe::region(state.clone(), tree)?) {
            let mut lines = Vec::new();
            for directive in &directives {
                lines.extend(texts(scop, &state, directive)?);
                state.apply(directive)?;
            }
            all.push(Listing { statements: nest.statements(), lines });
        }
        if let Some(last) = all.last_mut().filter(|_| !tree.has_marks()) {
            last.lines.push("serialise".into());
        }
        Ok(all)
    }
}

fn texts(
    scop: &Scop,
    state: &State,
    Directive { statements, action }: &Directive,
) -> Result<Vec<String>, Illegal> {
    let names = |all: &[StmtId]| Vec::from_iter(all.iter().map(|id| &scop.statement(*id).name[..])).join(" ");
    let naming = Naming { scop, state, id: lead(scop, statements) };
    let loops = naming.names()?;
    let place = |depth: usize| {
        depth.checked_sub(1).map_or("outermost".into(), |outer| format!("inside {}", loops[outer]))
    };
    let mut subject = names(statements);
    let (verb, object) = match action {
        Action::Interchange(order) => {
            let mut lines = Vec::<(&str, Vec<StmtId>, String)>::new();
            for id in statements.iter().copied() {
                let loops = Naming { id, ..naming }.names()?;
                let verb = if order.len() == loops.len() { "interchange" } else { "skew" };
                let object = Vec::from_iter(order.iter().map(|depth| &loops[*depth][..])).join(", ");
                match lines.last_mut().filter(|last| (last.0, &last.2) == (verb, &object)) {
                    Some(last) => last.1.push(id),
                    None => lines.push((verb, vec![id], object)),
                }
            }
            return Ok(lines
                .iter()
                .map(|(verb, all, object)| format!("{verb} {}: {object}", names(all)))
                .collect());
        }
        Action::Skew(rows) => (
            "skew",
            rows.iter().map(|row| naming.formula(row)).collect::<scopc_isl::Result<Vec<_>>>()?.join(", "),
        ),
        Action::Replace(depth, row) => ("skew", format!("{} => {}", loops[*depth], naming.formula(row)?)),
        Action::Fuse(depth) => ("fuse", place(*depth)),
        Action::Split(depth, sizes) => {
            let mut rest = &statements[..];
            subject = Vec::from_iter(sizes.iter().filter_map(|size| rest.split_off(..*size)).map(names))
                .join(" | ");
            ("split", place(*depth))
        }
        Action::Tile(depth, row, size) => {
            ("tile", format!("{} by {size} {}", along(naming, statements, row)?, place(*depth)))
        }
        Action::Wavefront(depth) => ("wavefront", place(*depth)),
        Action::Enclose(depth) => ("enclose", place(*depth)),
        Action::Run(depth, run) => (
            RUNS.iter().find(|one| one.1 == *run).expect("each way to run has a word").0,
            loops[*depth].clone(),
        ),
        Action::Unroll(depth, factor) => ("unroll", format!("{} by {factor}", loops[*depth])),
        Action::Jam(factors) => {
            let all = loops.iter().rev().skip(1).zip(factors).enumerate();
            let needed = all.filter(|(at, (_, factor))| **factor > 1 || at + 1 == factors.len());
            (
                "unroll-and-jam",
                Vec::from_iter(needed.map(|(_, (name, factor))| format!("{name} by {factor}"))).join(", "),
            )
        }
        Action::Promote(product) => ("promote", format!("{} by {}", product.rows, product.columns())),
    };
    Ok(vec![format!("{verb} {subject}: {object}")])
}

/// One formula for `row`, if that says all, or else one for each of `statements`.
fn along(naming: Naming, statements: &[StmtId], row: &Row) -> Result<String, Illegal> {
    let short = naming.formula(row)?;
    if naming.along(&short, statements).is_ok_and(|found| found.is_same(row) == Ok(true)) {
        return Ok(short);
    }
    let each = statements.iter().map(|id| Naming { id: *id, ..naming }.formula(row));
    Ok(each.collect::<scopc_isl::Result<Vec<_>>>()?.join(" | ")
        + if statements.len() == 1 { " |" } else { "" })
}
