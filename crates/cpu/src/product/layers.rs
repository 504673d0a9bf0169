//! Cuts the depth of a tile into layers where a large team leaves it few rows.
//!
//! Its elements then stay in the cache from one layer to the next, so a deep copy saves nothing. Each thread would wait for the
//! pages of one for a fifth of its time.

use scopc_codegen::{Atom, Condition, For, Int, Node, Relation, Value};
use scopc_frontend::BinaryOp;
use scopc_sched::CROWD;
use scopc_sched::product::Product;

use super::Workspace;
use super::domain::Domain;

/// The layers of a full tile, and the least depth of one.
const LAYERS: i128 = 3;
const THINNEST: i128 = 48;

/// The loop over the layers.
pub struct Layers {
    before: Vec<Node>,
    each: For,
}

impl Layers {
    /// Narrows the depth of `domain` to one layer, if it may have several. A tile has up to `width` columns.
    pub fn of(workspace: &Workspace, product: &Product, domain: &mut Domain, width: i128) -> Option<Layers> {
        let team = workspace.team.filter(|_| !product.is_in_place && domain.stack.is_empty())?;
        let [(rows, _), _, (depth, Some(most))] = &mut domain.ranges[..] else { return None };
        let lanes = i128::from(product.lanes);
        let step = (i128::from(*most) + LAYERS * lanes - 1) / (LAYERS * lanes) * lanes;
        let tallest = workspace.cache / 2 / (width * i128::from(product.formula.widest()));
        let is_low = Condition::compare(rows.length(), Relation::AtMost, tallest.into());
        if step < THINNEST || is_low == Condition::Always(false) {
            return None;
        }
        let [flag, layer, from, to] = [(); 4].map(|()| workspace.ids.counter());
        let is_crowd = Value::binary(BinaryOp::Ge, Value::Temporary(team), Value::int(i128::from(CROWD)));
        let before = vec![
            Node::Bind { counter: flag, stem: "has_layers".into(), value: 0.into() },
            Node::assign(Value::Int(flag.int()), Value::binary(BinaryOp::And, is_crowd, Value::Test(is_low))),
        ];
        let has_layers = Condition::compare(flag.int(), Relation::Greater, 0.into());
        let choose = |then, otherwise| Int::from(Atom::Select(has_layers.clone().into(), then, otherwise));
        let end = Int::least([from.int() + (step - 1), depth.last.clone()]);
        let ends = vec![
            Node::Bind {
                counter: from,
                stem: "from".into(),
                value: depth.first.clone() + layer.int() * step,
            },
            Node::Bind { counter: to, stem: "to".into(), value: choose(end, depth.last.clone()) },
        ];
        let last = choose((depth.length() - 1).over(step), 0.into());
        (depth.first, depth.last) = (from.int(), to.int());
        Some(Layers { before, each: For::new(layer, "layer", 0.into(), last, ends) })
    }

    pub fn around(mut self, body: Vec<Node>) -> Vec<Node> {
        self.each.body.extend(body);
        self.before.push(Node::For(self.each));
        self.before
    }
}
