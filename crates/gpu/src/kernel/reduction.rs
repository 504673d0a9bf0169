//! Reductions across threads. Each thread has its own part of the accumulator, each block combines those of its
//! threads, and a second kernel those of the blocks. The order is fixed, so every run gives the same result.

use scopc_codegen::{Element, Node, Value};
use scopc_sched::promote::locals;
use scopc_sched::{Run, Tree};
use scopc_scop::{Result, Scop, StmtId};

use super::body::{Builder, Home};
use super::register::{assign, corner, element};

pub struct Reduction {
    /// The type in the header that combines two values.
    pub operator: &'static str,
    pub accumulator: Element,
    own: Element,
    /// The name of the array of the blocks' results.
    pub parts: String,
}

/// The statements in the launch `body` whose accumulators several threads add to.
pub fn statements(scop: &Scop, body: &Tree) -> Vec<StmtId> {
    let Tree::Loop(outermost) = body else { return Vec::new() };
    let is_shared = |id: &StmtId| match scop.statement(*id).reduction {
        Some(reduction) => {
            outermost.run == Run::GridReduction || outermost.run == Run::Grid && reduction.is_scalar
        }
        None => false,
    };
    body.statements().into_iter().filter(is_shared).collect()
}

impl Reduction {
    pub fn new(builder: &mut Builder, id: StmtId) -> Result<Reduction> {
        let mapping = builder.mapping;
        let reduction = mapping.scop.statement(id).reduction.expect("the statement is a reduction");
        let found = locals(mapping.scop, &mapping.launch.only(&[id]), 1, &|_, access| {
            access.variable == reduction.accumulator
        })?;
        let [local] = &found[..] else {
            return Err(scopc_scop::Error::Bug("a reduction has no one accumulator".into()));
        };
        let own = element(builder.view.local(local.variable, "own", &[])?, []);
        builder.homes.extend(local.references.iter().map(|reference| (*reference, Home::Part(own.clone()))));
        let stem = format!("{}_parts", builder.view.name(local.variable).trim_end_matches('_'));
        Ok(Reduction {
            operator: match reduction.operator {
                "+" => "scopc::Sum",
                "*" => "scopc::Product",
                "&" => "scopc::And",
                "|" => "scopc::Or",
                "^" => "scopc::Xor",
                "min" | "fmin" => "scopc::Least",
                _ => "scopc::Greatest",
            },
            accumulator: element(local.variable, corner(mapping, local, &mapping.context)?),
            own,
            parts: builder.view.reserve(&stem),
        })
    }

    pub fn around(&self, body: Vec<Node>) -> Vec<Node> {
        let start =
            Value::Call(format!("{}::start", self.operator), vec![Value::Element(self.accumulator.clone())]);
        let arguments = vec![Value::Element(self.own.clone()), Value::Symbol(self.parts.clone())];
        let end = Node::Do(Value::Call(format!("scopc::reduce<{}>", self.operator), arguments));
        [vec![Node::Declare(self.own.variable, Vec::new()), assign(&self.own, start)], body, vec![end]]
            .concat()
    }
}
