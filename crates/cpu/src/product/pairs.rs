//! Products of 8- and 16-bit integers with 32-bit sums take two points of the depth at a time.
//!
//! A lane of a copy holds both as 16-bit halves. One instruction multiplies the halves of two lanes, and adds the results.

use scopc_codegen::{Atom, Condition, Int, Node, Relation, Value};
use scopc_frontend::{BinaryOp, Expr, Scalar};
use scopc_scop::Result;

use super::Kernel;
use super::domain::Domain;

/// The second points of the pairs.
pub struct Pairs {
    iterators: Vec<Int>,
    /// Whether the current pair has one, and whether all do.
    exists: Condition,
    all_exist: Condition,
}

impl Pairs {
    /// Makes the innermost depth of `domain` count pairs, if all elements have the same range of it.
    pub fn of(domain: &mut Domain) -> Option<Pairs> {
        let (range, most) = domain.ranges.last_mut()?;
        let all = [&domain.instances, &domain.rows, &domain.columns];
        if all.iter().any(|inequalities| !inequalities.only(|int| int.mentions(range.counter)).is_empty()) {
            return None;
        }
        let first = range.first.clone() + range.counter.int() * 2;
        let at = |point: Int| {
            Vec::from_iter(domain.iterators.iter().map(|iterator| iterator.at(range.counter, &point)))
        };
        let distance = range.last.clone() - range.first.clone();
        let pairs = Pairs {
            iterators: at(first.clone() + 1),
            exists: Condition::compare(first.clone(), Relation::Less, range.last.clone()),
            all_exist: Condition::compare(
                Atom::Remainder(distance.clone(), 2).into(),
                Relation::Equal,
                1.into(),
            ),
        };
        domain.iterators = at(first);
        (range.first, range.last) = (0.into(), distance.over(2));
        *most = most.map(|most| (most + 1) / 2);
        Some(pairs)
    }
}

impl Kernel<'_> {
    /// What the copy of `operand` gets. If it `is_ragged`, the last pair may lack its second point.
    pub fn packed(&self, operand: &Expr, is_ragged: bool) -> Result<Value> {
        let first = self.value(operand)?;
        let Some(pairs) = &self.pairs else { return Ok(first) };
        let mut second = super::domain::value_at(self.scop, operand, &pairs.iterators)?;
        if is_ragged {
            second = Value::Conditional(
                Value::Test(pairs.exists.clone()).into(),
                second.into(),
                Value::int(0).into(),
            );
        }
        let low = first.cast(Scalar::UnsignedShort).cast(Scalar::UnsignedInt);
        let high = Value::binary(BinaryOp::Shl, second.cast(Scalar::UnsignedInt), Value::int(16));
        Ok(Value::binary(BinaryOp::BitOr, low, high).cast(self.product.formula.value.ty))
    }

    /// The copying that `fill` gives, in a version of its own where the last pair is not whole.
    pub fn ragged_or_not(&self, fill: impl Fn(bool) -> Result<Vec<Node>>) -> Result<Vec<Node>> {
        match &self.pairs {
            Some(pairs) => Ok(Node::guarded(pairs.all_exist.clone(), fill(false)?, fill(true)?)),
            None => fill(false),
        }
    }
}
