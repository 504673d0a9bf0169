//! Runs a tile on a copy in which its diagonals are rows, so that an in-place sweep gets vectors.

use scopc_frontend::Scalar;
use scopc_isl::{Dim, Id, Set};
use scopc_sched::promote::{Sheared, sheared};
use scopc_sched::{Run, Tree};
use scopc_scop::Result;

use super::{Lowering, Place};
use crate::{
    Condition, Definition, Direction, Element, For, Int, Node, Relation, Span, TempId, Ty, Value, open_value,
};

/// The fewest passes over a tile that pay for copying it in and out.
const LEAST_PASSES: i128 = 4;

/// The bytes of a cache line. Each row of a copy has an odd number, so that the rows use all sets of a cache.
const LINE: i128 = 64;

struct Copy {
    found: Sheared,
    ty: Scalar,
    pointer: TempId,
    corner: Vec<Int>,
}

impl Copy {
    fn sides(&self) -> [i128; 2] {
        [0, 1].map(|dim| self.found.local.sides[dim].1.into())
    }

    fn pitch(&self) -> i128 {
        let size = i128::from(self.ty.size());
        (((self.sides()[0] * size + LINE - 1) / LINE) | 1) * LINE / size
    }

    fn bytes(&self) -> i128 {
        let [height, width] = self.sides();
        (width + i128::from(self.found.slope.abs()) * (height - 1))
            * self.pitch()
            * i128::from(self.ty.size())
    }

    fn at(&self, subscripts: &[Int]) -> Value {
        let [y, x] = [0, 1].map(|dim| subscripts[dim].clone() - self.corner[dim].clone());
        let slope = i128::from(self.found.slope);
        let diagonal = x + y.clone() * slope - slope.min(0) * (self.sides()[0] - 1);
        Value::Temporary(self.pointer).index(diagonal * self.pitch() + y)
    }

    fn redirect(&self, value: &mut Value) {
        if let Value::Element(Element { variable, subscripts }) = value
            && *variable == self.found.local.variable
            && let [Value::Int(y), Value::Int(x)] = &subscripts[..]
        {
            *value = self.at(&[y.clone(), x.clone()]);
        }
    }
}

/// The test that `nodes` pass often enough over their tile, if they are one loop over the passes.
fn pays(nodes: &[Node]) -> Condition {
    match nodes {
        [Node::For(For { first, last, .. })] => {
            Condition::compare(last.clone() - first.clone() + 1, Relation::AtLeast, LEAST_PASSES.into())
        }
        [Node::If { condition: Value::Test(test), then, otherwise }] if otherwise.is_empty() => {
            test.clone().and(pays(then))
        }
        _ => Condition::Always(true),
    }
}

impl Lowering<'_> {
    /// The code for the tile `body`, if it has vectors along diagonals. `loops` gives its usual code.
    pub(super) fn sheared(
        &self,
        body: &Tree,
        inside: &Place,
        loops: &dyn Fn() -> Result<Vec<Node>>,
    ) -> Result<Option<Vec<Node>>> {
        let Some(tuning) = self.tuning else { return Ok(None) };
        let region = &self.scop.region;
        let mut copies = Vec::new();
        for found in sheared(self.scop, body, &|id| inside.domains[&id].clone())? {
            let variable = region.variable(found.local.variable);
            let is_folded = self.stores.iter().any(|store| store.variable == found.local.variable);
            let Some(ty) = variable.element.scalar().filter(|_| !is_folded) else { return Ok(None) };
            let corner =
                found.local.sides.iter().map(|(first, _)| open_value(region, first, &inside.context));
            let corner = corner.collect::<Result<_>>()?;
            copies.push(Copy { found, ty, pointer: self.ids.temporary(), corner });
        }
        if copies.is_empty() {
            return Ok(None);
        }
        let mut plain = self.nodes(body, inside)?;
        let mut sweep = loops()?;
        let mut before = Vec::new();
        let mut after = Vec::new();
        let mut bytes = 0;
        for copy in &copies {
            let scratch = (tuning.scratch)(bytes + copy.bytes());
            let start = Value::Address(Value::Temporary(scratch).index(bytes.into()).into()).untyped();
            bytes += copy.bytes();
            let stem = format!("{}_sheared", region.variable(copy.found.local.variable).stem());
            let ty = Ty::Restricted(Ty::from(copy.ty).into());
            before.push(Definition::temporary(copy.pointer, stem, ty, Some(start)).node());
            before.extend(self.transfer(copy, Direction::In, &copy.found.local.loaded, &inside.context)?);
            after.extend(self.transfer(copy, Direction::Out, &copy.found.local.stored, &inside.context)?);
            sweep.iter_mut().for_each(|node| node.rewrite(&mut |value| copy.redirect(value)));
        }
        let mut without_vectors = |node: &mut Node| {
            if let Node::For(inner) = node {
                inner.run = Run::InOrder;
            }
        };
        plain.iter_mut().for_each(|node| node.each_mut(&mut without_vectors));
        let code = vec![Node::Block([before, sweep, after].concat())];
        Ok(Some(Node::guarded(pays(&plain), code, plain)))
    }

    /// Copies each row from the first to the last element that is `moved`.
    fn transfer(&self, copy: &Copy, direction: Direction, moved: &Set, context: &Set) -> Result<Vec<Node>> {
        let [row, column] = [(); 2].map(|()| self.ids.counter());
        let rows = Span::of(self.scop, &moved.project_out(Dim::Set, 1, 1)?, context)?;
        let in_row = moved.set_dim_id(Dim::Set, 0, &Id::new(&row.parameter_name())?)?.move_dims(
            Dim::Param,
            0,
            Dim::Set,
            0,
            1,
        )?;
        let left = copy.corner[1].clone();
        let columns = Span::tight(self.scop, &in_row, [left.clone() - 1, left + copy.sides()[1]], context)?;
        let subscripts = [row.int(), column.int()];
        let own = copy.at(&subscripts);
        let home = Value::Element(Element {
            variable: copy.found.local.variable,
            subscripts: subscripts.map(Value::Int).into(),
        });
        let one = if direction == Direction::In { Node::assign(own, home) } else { Node::assign(home, own) };
        let [low, high] = [(); 2].map(|()| self.ids.counter());
        let each = vec![
            Node::Bind { counter: low, stem: "low".into(), value: columns.first },
            Node::Bind { counter: high, stem: "high".into(), value: columns.last },
            Node::For(For::new(column, "column", low.int(), high.int(), vec![one])),
        ];
        let loops = vec![Node::For(For::new(row, "row", rows.first, rows.last, each))];
        Ok(Node::copy(direction, vec![Value::Temporary(copy.pointer)], loops))
    }
}
