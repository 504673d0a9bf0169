//! Asks for what a product will soon copy or update. The pieces are too short for the processor to predict.
//!
//! Each subscript has a value that the statement uses, since C does not allow others to be computed.

use scopc_codegen::{Atom, Condition, CounterId, Element, Int, Node, Relation, Value};
use scopc_frontend::{Expr, Scalar};
use scopc_sched::Run;
use scopc_sched::product::Side;
use scopc_scop::Result;

use super::domain::Range;
use super::{Index, Kernel};
use crate::fetch::{FIRST_LEVEL, LINE, SECOND_LEVEL, fetch_into};

/// How many points of the depth the copy of the columns looks ahead.
const AHEAD: i128 = 3;

/// The most rows that one block fetches for the next sliver.
const MOST_ROWS: i128 = 3;

/// The least depth for which a block takes long enough to hide a fetch.
const SHORTEST: i128 = 32;

/// The elements in `value` that `counter` selects, unless it has a test.
fn certain_elements(value: &Value, counter: CounterId) -> Vec<&Element> {
    let mut elements = Vec::new();
    let mut is_certain = true;
    value.walk(&mut |value| match value {
        _ if value.branches() => is_certain = false,
        Value::Element(element)
            if element.subscripts.iter().all(|one| matches!(one, Value::Int(_)))
                && element.subscripts.iter().any(|one| one.moves_with(counter))
                && !elements.contains(&element) =>
        {
            elements.push(element)
        }
        _ => {}
    });
    elements.retain(|_| is_certain);
    elements
}

impl Kernel<'_> {
    /// The only loop of the depth, if it is a long one.
    fn long_depth(&self) -> Option<&Range> {
        if let [only] = self.depths()[..] { Some(only).filter(|_| self.length >= SHORTEST) } else { None }
    }

    /// Fetches the elements of `expr` that the first counter of `moves` selects, with those counters at their new values.
    fn fetch(&self, expr: &Expr, moves: &[(CounterId, Int)], level: i128) -> Result<Vec<Node>> {
        let value = self.value(expr)?;
        let moved = |atom: &Atom| Some(moves.iter().find(|one| *atom == Atom::Counter(one.0))?.1.clone());
        let each = certain_elements(&value, moves[0].0).into_iter().map(|element| {
            fetch_into(level, Value::Address(Value::Element(element.clone()).substituted(&moved).into()))
        });
        Ok(each.collect())
    }

    /// The same for each line of a block's columns, from `left` on.
    fn fetch_across(&self, expr: &Expr, ty: Scalar, left: &Int, down: (CounterId, Int)) -> Result<Vec<Node>> {
        let mut nodes = Vec::new();
        for offset in (0..self.product.columns()).step_by((LINE / i128::from(ty.size())) as usize) {
            let column = (self.columns().counter, left.clone() + i128::from(offset));
            nodes.extend(self.fetch(expr, &[column, down.clone()], FIRST_LEVEL)?);
        }
        Ok(nodes)
    }

    /// For the innermost loop of a block. The blocks of one sliver share the rows of the next among them.
    pub fn fetch_next_rows(&self) -> Result<Vec<Node>> {
        let rows = &self.domain.ranges[0].0;
        let columns = &self.domain.ranges[1].0;
        let mut nodes = Vec::new();
        if self.long_depth().is_some() {
            let panel = (self.at(Index::Left) - columns.first.clone()).over(self.product.columns().into());
            let panels = self.domain.ranges[1].1.map_or(1, |most| (most / self.product.columns()).max(1));
            let share =
                if self.is_strided(Side::Rows, rows) { (self.product.rows + panels - 1) / panels } else { 1 };
            let share = i128::from(share).min(MOST_ROWS);
            let first = self.at(Index::Top) + i128::from(self.product.rows) + panel * share;
            let depth = self.depths()[0].counter;
            for (_, operand) in self.product.formula.side(Side::Rows) {
                // In a triangle, that row may lack this point of the depth. Each subscript on its own is still in range.
                let mut is_mixed = false;
                self.value(&operand.expr)?.walk(&mut |value| {
                    is_mixed |= matches!(value, Value::Int(int) if int.mentions(rows.counter) && int.mentions(depth))
                });
                for row in (0..share).filter(|_| !is_mixed || self.domain.rows.is_empty()) {
                    let moves = [(rows.counter, Int::least([first.clone() + row, rows.last.clone()]))];
                    nodes.extend(self.fetch(&operand.expr, &moves, SECOND_LEVEL)?);
                }
            }
        }
        Ok(nodes)
    }

    /// For the start of a block: the elements of the one to its right.
    pub fn fetch_next_block(&self) -> Result<Vec<Node>> {
        let rows = self.rows();
        let formula = &self.product.formula;
        let width = i128::from(self.product.columns());
        let left = self.at(Index::Left) + width;
        let next = self.range(Index::Column, left.clone(), left.clone() + width - 1);
        let exists =
            Condition::compare(self.domain.ranges[1].0.last.clone(), Relation::AtLeast, next.last.clone())
                .and(self.domain.elements.throughout(&[&rows, &next]).condition());
        let row = self.fetch_across(
            &formula.accumulator,
            formula.value.ty,
            &left,
            (rows.counter, rows.counter.int()),
        )?;
        let has_one_panel = self.domain.ranges[1].1.is_some_and(|most| i128::from(most) < 2 * width);
        if self.long_depth().is_none() || has_one_panel || row.is_empty() {
            return Ok(Vec::new());
        }
        Ok(Node::guarded(exists, self.nest(&[&rows], Run::InOrder, row), Vec::new()))
    }

    /// For the copy of a panel at one point of the depth: the same columns, a few points later.
    pub fn fetch_next_columns(&self) -> Result<Vec<Node>> {
        let mut nodes = Vec::new();
        if let Some(depth) = self.long_depth().filter(|_| self.domain.columns.is_empty()) {
            let later = (depth.counter, Int::least([depth.counter.int() + AHEAD, depth.last.clone()]));
            for (_, operand) in self.product.formula.side(Side::Columns) {
                nodes.extend(self.fetch_across(
                    &operand.expr,
                    operand.ty,
                    &self.at(Index::Left),
                    later.clone(),
                )?);
            }
        }
        Ok(if nodes.is_empty() { nodes } else { Node::guarded(self.is_full(1), nodes, Vec::new()) })
    }
}
