//! Shows that no integer expression overflows a `long`, for parameters that pass the guard.

use scopc_frontend::Region;
use scopc_scop::{Error, PARAMETER_LIMIT, Result};

use crate::{Atom, Condition, CounterId, Int, Node, Value};

/// Leaves room for what back ends add: differences of bounds, and unrolled steps.
const LIMIT: f64 = (1u64 << 60) as f64;

/// Bounds on magnitudes. That of a sum also bounds its partial sums.
struct Magnitudes<'a> {
    region: &'a Region,
    counters: Vec<(CounterId, f64)>,
}

impl Magnitudes<'_> {
    fn int(&self, int: &Int) -> Result<f64> {
        let mut sum = int.constant.abs() as f64;
        for (atom, factor) in &int.terms {
            sum += factor.abs() as f64 * self.atom(atom)?;
        }
        if sum > LIMIT {
            return Err(Error::Intractable("a new loop bound or subscript may not fit 64 bits".into()));
        }
        Ok(sum)
    }

    fn atom(&self, atom: &Atom) -> Result<f64> {
        Ok(match atom {
            Atom::Counter(id) => {
                self.counters.iter().rfind(|(known, _)| known == id).map_or(f64::INFINITY, |(_, most)| *most)
            }
            Atom::Iterator(_) => f64::INFINITY,
            Atom::Parameter(id) => {
                let largest = *self.region.variable(*id).integer().widest_range().end() + 1;
                largest.min(PARAMETER_LIMIT.into()) as f64
            }
            Atom::Min(all) | Atom::Max(all) => {
                all.iter().try_fold(0.0, |most, one| self.int(one).map(|one| one.max(most)))?
            }
            Atom::Floor(a, by) | Atom::Quotient(a, by) => self.int(a)? / *by as f64 + 1.0,
            Atom::Remainder(a, by) => self.int(a)?.min(*by as f64),
            Atom::Select(test, a, b) => {
                self.condition(test)?;
                self.int(a)?.max(self.int(b)?)
            }
        })
    }

    fn condition(&self, condition: &Condition) -> Result<()> {
        match condition {
            Condition::Always(_) => Ok(()),
            Condition::Compare(a, _, b) => self.int(a).and(self.int(b)).map(drop),
            Condition::And(a, b) | Condition::Or(a, b) => self.condition(a).and(self.condition(b)),
        }
    }

    fn node(&mut self, node: &Node) -> Result<()> {
        if let Node::Bind { counter, value, .. } = node {
            self.counters.push((*counter, self.int(value)?));
            return Ok(());
        }
        let outer = self.counters.len();
        if let Node::For(inner) = node {
            let most = self.int(&inner.first)?.max(self.int(&inner.last)?) + inner.step as f64;
            self.counters.push((inner.counter, most));
        }
        let (values, children) = node.parts();
        let mut results = Vec::new();
        for value in values {
            value.walk(&mut |value| match value {
                Value::Int(int) => results.push(self.int(int).map(drop)),
                Value::Test(test) => results.push(self.condition(test)),
                _ => {}
            });
        }
        results.extend(children.into_iter().map(|child| self.node(child)));
        self.counters.truncate(outer);
        results.into_iter().collect()
    }
}

/// `outer` has each counter from outside `nodes`, with its largest magnitude.
pub fn check(region: &Region, nodes: &[Node], outer: &[(CounterId, f64)]) -> Result<()> {
    nodes.iter().try_for_each(|node| Magnitudes { region, counters: outer.to_vec() }.node(node))
}

pub fn check_int(region: &Region, int: &Int) -> Result<()> {
    Magnitudes { region, counters: Vec::new() }.int(int).map(drop)
}

pub fn check_condition(region: &Region, condition: &Condition) -> Result<()> {
    Magnitudes { region, counters: Vec::new() }.condition(condition)
}
