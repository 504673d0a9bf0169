//! Copies the operands of a product into the order in which its blocks read them.
//!
//! An operand is evaluated only where some instance has it. Everywhere else its copy is 0.

use scopc_codegen::{Condition, Direction, For, Int, Node, Relation, Value};
use scopc_frontend::{Extent, Layout};
use scopc_sched::Run;
use scopc_sched::product::Side;
use scopc_scop::Result;

use super::domain::Range;
use super::{Index, Kernel};

/// The rows of an array that are read side by side. More would evict each other if their distance is a power of two.
const STREAMS: i64 = 8;

impl Kernel<'_> {
    /// Whether the counter of `range` moves some operand of `side` to another row of an array.
    pub fn is_strided(&self, side: Side, range: &Range) -> bool {
        let mut is_strided = false;
        for value in self.product.formula.side(side).filter_map(|(_, one)| self.value(&one.expr).ok()) {
            value.walk(&mut |value| {
                if let Value::Element(element) = value {
                    let moves = |subscript: &Value| subscript.moves_with(range.counter);
                    is_strided |= element.subscripts.iter().rev().skip(1).any(moves);
                }
            });
        }
        is_strided
    }

    /// Whether the operands of the columns come from arrays whose rows may have any length.
    fn has_open_pitch(&self) -> bool {
        let mut is_open = false;
        for (_, operand) in self.product.formula.side(Side::Columns) {
            operand.expr.walk(&mut |part| {
                let variable = part.as_access().map(|access| self.scop.region.variable(access.variable));
                is_open |= variable.is_some_and(|variable| {
                    variable.layout != Layout::Declared
                        || variable
                            .ty
                            .shape()
                            .0
                            .iter()
                            .skip(1)
                            .any(|length| !matches!(length, Extent::Constant(_)))
                });
            });
        }
        is_open
    }

    /// Whether a sliver has its rows one after the other, as the arrays do, and not interleaved.
    fn keeps_rows(&self) -> bool {
        self.is_strided(Side::Rows, &self.rows())
            && self.depths().last().is_some_and(|inner| !self.is_strided(Side::Rows, inner))
    }

    /// The copy of an operand, at the current depth and this distance from the top or the left of the block.
    pub fn copy(&self, operand: usize, offset: Int) -> Value {
        let product = self.product;
        let copy = Value::Temporary(self.copies[operand]);
        match product.formula.operands[operand].side {
            Side::Fixed => copy,
            Side::Elements => copy.index(offset),
            Side::Rows if self.keeps_rows() => copy.index(offset * self.length + self.point()),
            Side::Rows => copy.index(self.point() * product.rows.into() + offset),
            Side::Columns => {
                let panel = (self.at(Index::Left) - self.domain.ranges[1].0.first.clone()) * self.length;
                copy.index(panel + self.point() * product.columns().into() + offset)
            }
        }
    }

    /// Fills a block's `size` rows or columns, of which the tile has `own`, at all points of `depths`. It has all if
    /// `is_full`.
    fn fill(
        &self,
        side: Side,
        own: &Range,
        (size, is_full): (i64, Condition),
        depths: &[&Range],
        is_ragged: bool,
    ) -> Result<Vec<Node>> {
        let shadow = if side == Side::Rows { &self.domain.rows } else { &self.domain.columns };
        let all = Range { last: own.first.clone() + i128::from(size - 1), ..own.clone() };
        let mut values = Vec::new();
        let mut zeros = Vec::new();
        for (at, operand) in self.product.formula.side(side) {
            let corner = self.at(if side == Side::Rows { Index::Top } else { Index::Left });
            let place = self.copy(at, own.counter.int() - corner);
            values.push(Node::assign(place.clone(), self.packed(&operand.expr, is_ragged)?));
            zeros.push(Node::assign(place, Value::Int(0.into())));
        }
        let is_outer = side == Side::Rows && self.keeps_rows();
        let is_long = self.domain.ranges.last().is_some_and(|inner| inner.1 >= Some(self.product.lanes));
        let run = if is_outer && is_long || !self.is_strided(side, own) { Run::Simd } else { Run::InOrder };
        let order = |across, depths: &[&Range]| -> Vec<Range> {
            let all = if is_outer { [&[across], depths].concat() } else { [depths, &[across]].concat() };
            all.into_iter().cloned().collect()
        };
        let nest = |order: &[Range], run, body| self.nest(&Vec::from_iter(order), run, body);
        let whole = |depths: &[&Range]| nest(&order(&all, depths), run, values.clone());
        let part = |depths: &[&Range]| {
            let mut outer = order(own, depths);
            let inner = shadow.clip(&outer.pop().expect("the range is in it"));
            let rest = shadow.only(|int| !int.mentions(inner.counter)).condition();
            let row = Node::guarded(rest, vec![self.each(&inner, Run::InOrder, values.clone())], Vec::new());
            [nest(&order(&all, depths), Run::InOrder, zeros.clone()), nest(&outer, Run::InOrder, row)]
                .concat()
        };

        // Blocks read no zeros beyond a diagonal that only moves with their rows.
        let has_masks = !self.domain.instances.only(|int| int.mentions(self.columns().counter)).is_empty();
        if let ([depth], Side::Rows, false) = (depths, side, has_masks || shadow.is_empty())
            && shadow.only(|int| !int.mentions(depth.counter)).is_empty()
        {
            let instances = &self.domain.instances;
            let (any, common) =
                (instances.somewhere(&[own]).clip(depth), shadow.throughout(&[own]).clip(depth));
            let span = |first, last| Range { first, last, counter: depth.counter };
            let mut nodes = whole(&[&common]);
            if common.first != any.first {
                nodes.extend(part(&[&span(any.first.clone(), common.first.clone() - 1)]));
            }
            if common.last != any.last {
                nodes.extend(part(&[&span(common.last.clone() + 1, any.last.clone())]));
            }
            let has_common = Condition::compare(common.first, Relation::AtMost, common.last);
            return Ok(Node::guarded(is_full.and(has_common), nodes, part(&[&any])));
        }
        let is_whole = is_full.and(shadow.throughout(&[&[own], depths].concat()).condition());
        Ok(Node::guarded(is_whole, whole(depths), part(depths)))
    }

    pub fn pack_rows(&self, is_ragged: bool) -> Result<Vec<Node>> {
        if self.product.formula.side(Side::Rows).next().is_none() {
            return Ok(Vec::new());
        }
        let size = (self.product.rows, self.is_full(0));
        Ok(self.filling(Side::Rows, self.fill(Side::Rows, &self.rows(), size, &self.depths(), is_ragged)?))
    }

    /// Copies the operands that each element of the block has for itself.
    pub fn pack_elements(&self) -> Result<Vec<Node>> {
        let product = self.product;
        let offset = (self.at(Index::Row) - self.at(Index::Top)) * product.columns().into()
            + self.at(Index::Column)
            - self.at(Index::Left);
        let mut loops = Vec::new();
        for (at, operand) in product.formula.side(Side::Elements) {
            let bytes = i128::from(product.rows * product.columns()) * i128::from(operand.ty.size());
            let clear = vec![Value::Temporary(self.copies[at]), Value::int(0), Value::int(bytes)];
            loops.push(Node::Do(Value::Call("__builtin_memset".into(), clear)));
            loops.extend(
                self.each_element(Node::assign(self.copy(at, offset.clone()), self.value(&operand.expr)?)),
            );
        }
        Ok(self.filling(Side::Elements, loops))
    }

    fn filling(&self, side: Side, loops: Vec<Node>) -> Vec<Node> {
        let locals = self.product.formula.side(side).map(|(at, _)| Value::Temporary(self.copies[at]));
        Node::copy(Direction::In, locals.collect(), loops)
    }

    pub fn pack_columns(&self, is_ragged: bool) -> Result<Vec<Node>> {
        let fill = |depths| {
            self.fill(
                Side::Columns,
                &self.columns(),
                (self.product.columns(), self.is_full(1)),
                depths,
                is_ragged,
            )
        };
        // The arrays are read along their rows.
        let loops = match self.is_strided(Side::Columns, &self.columns()) {
            _ if self.product.formula.side(Side::Columns).next().is_none() => Vec::new(),
            true if self.has_open_pitch() && self.product.columns() % STREAMS == 0 => {
                let left = self.at(Index::Left);
                let first = self.at(Index::Start);
                let last = first.clone() + i128::from(STREAMS - 1);
                let own = self.range(Index::Column, first, Int::least([last.clone(), self.columns().last]));
                let is_full = Condition::compare(self.columns().last, Relation::AtLeast, last);
                let body = self.fill(Side::Columns, &own, (STREAMS, is_full), &self.depths(), is_ragged)?;
                let right = left.clone() + i128::from(self.product.columns() - 1);
                let starts = For::new(self.counter(Index::Start), "start", left, right, body);
                vec![self.each_panel(vec![Node::For(For { step: STREAMS.into(), ..starts })])]
            }
            true => vec![self.each_panel(fill(&self.depths())?)],
            false => {
                let panel = [self.fetch_next_columns()?, fill(&[])?].concat();
                self.nest(&self.depths(), Run::InOrder, vec![self.each_panel(panel)])
            }
        };
        Ok(self.filling(Side::Columns, loops))
    }
}
