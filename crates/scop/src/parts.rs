//! Cuts a large region into parts that are analysed and scheduled on their own.
//!
//! Finding dependences takes time for each pair of statements. Between parts the source's order is
//! kept, so no dependences are needed there.

use std::collections::HashMap;

use scopc_isl::{NodeKind, Result, Schedule, ScheduleNode, UnionPwAff};

use crate::{Statement, StmtId};

#[derive(Clone, Debug)]
pub enum Part {
    /// Statements that any order may take which respects their dependences.
    Free(Vec<StmtId>),
    /// Parts that run one after the other.
    Sequence(Vec<Part>),
    /// A loop of the source that stays as it is, by its counter `{ Stmt[] -> [iteration] }`.
    Loop(UnionPwAff, Box<Part>),
}

impl Part {
    /// Parts of at most `largest` of `statements`, which run in the order of `schedule`.
    pub(crate) fn new(statements: &[Statement], schedule: &Schedule, largest: usize) -> Result<Part> {
        let ids =
            statements.iter().enumerate().map(|(at, statement)| (&statement.name[..], StmtId(at))).collect();
        cut(&schedule.root()?.child(0)?, &ids, largest)
    }

    /// The statements of each [`Part::Free`].
    pub fn free(&self) -> Vec<&[StmtId]> {
        match self {
            Part::Free(statements) => vec![statements],
            Part::Sequence(parts) => parts.iter().flat_map(Part::free).collect(),
            Part::Loop(_, body) => body.free(),
        }
    }
}

fn cut(node: &ScheduleNode, ids: &HashMap<&str, StmtId>, largest: usize) -> Result<Part> {
    let here = if node.kind()? == NodeKind::Filter { node.filter()? } else { node.domain()? };
    let mut statements = Vec::new();
    for set in here.sets()? {
        statements.extend(set.tuple_name()?.and_then(|name| ids.get(&name[..])));
    }
    statements.sort();
    if statements.len() <= largest {
        return Ok(Part::Free(statements));
    }
    if node.kind()? == NodeKind::Band {
        return Ok(Part::Loop(
            node.band_partial_schedule()?.at(0)?,
            cut(&node.child(0)?, ids, largest)?.into(),
        ));
    }
    let mut parts = Vec::new();
    for at in 0..node.n_children()? {
        match (cut(&node.child(at)?, ids, largest)?, parts.last_mut()) {
            (Part::Free(next), _) if next.is_empty() => {}
            (Part::Free(next), Some(Part::Free(last))) if last.len() + next.len() <= largest => {
                last.extend(next)
            }
            (next, _) => parts.push(next),
        }
    }
    Ok(if parts.len() == 1 { parts.remove(0) } else { Part::Sequence(parts) })
}
