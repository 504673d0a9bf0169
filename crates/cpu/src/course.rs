//! Follows a thread over a matrix: how far it walks along the few rows of an innermost loop, and where it goes on after those.
//!
//! It is a guess, which only prefetches use.

use scopc_codegen::{Element, For, Int, Value, open_ends};
use scopc_frontend::BinaryOp;
use scopc_isl::{Dim, Id, Set};
use scopc_sched::Run;
use scopc_scop::{Result, Statement};

use crate::pass::Context;

/// The most groups of rows in a tile that the next tile is taken to continue.
const FEW_GROUPS: i128 = 2;

pub struct Course {
    /// The columns, over all the tiles that continue these rows.
    pub first: Int,
    pub last: Int,
    /// The distance to the rows that come next.
    pub rows: Value,
}

/// The first and the last column that `statement` reaches in the row of `element`, if its part of the array is convex.
fn columns(context: &Context, statement: &Statement, element: &Element) -> Result<Option<(Int, Int)>> {
    let Context { scop, ids, .. } = context;
    let accesses = statement.body.accesses();
    let Some((access, _)) = accesses.iter().find(|one| one.0.variable == element.variable) else {
        return Ok(None);
    };
    let mut reached =
        statement.domain.apply(&access.relation)?.reset_tuple_id()?.remove_divs()?.coalesce()?;
    let rank = element.subscripts.len();
    if reached.dim(Dim::Set)? != rank || reached.n_basic_set()? != 1 || !reached.is_bounded()? {
        return Ok(None);
    }
    let mut rows = Vec::new();
    for (dim, subscript) in element.subscripts[..rank - 1].iter().enumerate() {
        let (Value::Int(row), counter) = (subscript, ids.counter()) else { return Ok(None) };
        reached = reached.set_dim_id(Dim::Set, dim, &Id::new(&counter.parameter_name())?)?;
        rows.push((counter, row));
    }
    let row = reached.move_dims(Dim::Param, 0, Dim::Set, 0, rank - 1)?;
    let (first, last) = open_ends(&scop.region, &row, &Set::universe(&row.params()?.space()?)?)?;
    let placed = |end: Int| rows.iter().fold(end, |end, (counter, row)| end.at(*counter, row));
    Ok(Some((placed(first), placed(last))))
}

impl Course {
    /// `inner` walks along `count` rows, from that of `top` to that of `bottom`. The loops `around` it start with the outermost.
    pub fn of(
        context: &Context,
        inner: &For,
        around: &[For],
        [top, bottom]: [&Element; 2],
        count: i128,
    ) -> Option<Course> {
        let [.., Value::Int(row), Value::Int(column)] = &top.subscripts[..] else { return None };
        let own = [&inner.first, &inner.last].map(|end| column.at(inner.counter, end));
        let is_upwards =
            around.iter().filter_map(|outer| row.slope(outer.counter)).rfind(|by| *by != 0) < Some(0);
        let apart = |rows: i128| Value::int(if is_upwards { -rows } else { rows });

        let (mut row, mut ends, mut rows) = (row.clone(), own.clone(), count);
        let mut takes_turns = false;
        for outer in around.iter().rev() {
            let groups = outer.first.most_below(&outer.last).map(|distance| distance / outer.step + 1);
            let moves_columns = ends.iter().any(|end| end.mentions(outer.counter));
            match (outer.run, row.mentions(outer.counter)) {
                (Run::InOrder, true) if let Some(groups @ ..=FEW_GROUPS) = groups.filter(|_| ends == own) => {
                    row = row.at(outer.counter, &outer.first);
                    rows *= groups;
                }
                (Run::InOrder, false) if moves_columns => {
                    ends = [ends[0].at(outer.counter, &outer.first), ends[1].at(outer.counter, &outer.last)];
                }
                (run, _) => {
                    takes_turns = run == Run::UnevenThreads;
                    break;
                }
            }
        }
        if ends == own {
            let [first, last] = own;
            return Some(Course { first, last, rows: apart(count) });
        }
        // The tiles at both ends may reach beyond the matrix.
        let statement = context.scop.statement(inner.instances()[0].statement);
        let [above, below] = [top, bottom].map(|element| columns(context, statement, element).ok().flatten());
        let (above, below, [first, last]) = (above?, below?, ends);
        let team = context.team.filter(|_| takes_turns).map(Value::Temporary);
        Some(Course {
            first: Int::greatest([first, Int::least([above.0, below.0])]),
            last: Int::least([last, Int::greatest([above.1, below.1])]),
            rows: team.into_iter().fold(apart(rows), |rows, team| Value::binary(BinaryOp::Mul, rows, team)),
        })
    }
}
