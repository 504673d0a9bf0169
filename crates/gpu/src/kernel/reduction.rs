//! Reductions across threads. Each thread has its own part of the accumulator, and each block combines those of its
//! threads. Where blocks share an accumulator, a second kernel combines theirs. The order is fixed, so every run gives
//! the same result.

use scopc_codegen::{Condition, Element, Node, Value, open_condition};
use scopc_sched::promote::locals;
use scopc_sched::{Run, Tree};
use scopc_scop::{Result, Scop, StmtId};

use super::body::{Builder, Home};
use super::register::{assign, corner, element};

/// The threads of the kernel that combines the blocks' results.
pub const FINISHERS: i64 = 256;

/// How the threads of a launch share accumulators.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    None,
    Whole,
    /// Each value of the first so many rows has its own, and one block.
    PerBlock(usize),
}

pub struct Reduction {
    /// The macro that combines two values.
    pub operator: &'static str,
    pub ty: String,
    pub accumulator: Element,
    /// The number of rows that select the accumulator, and the test that it has terms.
    pub outer_rows: usize,
    exists: Condition,
    own: Element,
    /// The name of the array of the blocks' results, if there is one.
    pub parts: Option<String>,
}

/// How the loops at the top of a launch run.
fn runs(body: &Tree) -> Vec<Run> {
    let loops = body.leaves().into_iter().next().map(|(_, loops)| loops).unwrap_or_default();
    loops.iter().take(body.grid().0.len()).map(|inner| inner.run).collect()
}

/// The statements in the launch `body` whose accumulators several threads add to.
pub fn statements(scop: &Scop, body: &Tree) -> Vec<StmtId> {
    let runs = runs(body);
    let is_shared = |id: &StmtId| {
        let reduction = scop.statement(*id).reduction;
        reduction.is_some_and(|one| runs.contains(&Run::GridReduction) || !runs.is_empty() && one.is_scalar)
    };
    body.statements().into_iter().filter(is_shared).collect()
}

pub fn kind(scop: &Scop, body: &Tree) -> Kind {
    match runs(body).iter().position(|run| *run == Run::GridReduction) {
        _ if statements(scop, body).is_empty() => Kind::None,
        None | Some(0) => Kind::Whole,
        Some(rows) => Kind::PerBlock(rows),
    }
}

impl Reduction {
    pub fn new(builder: &mut Builder, id: StmtId) -> Result<Reduction> {
        let mapping = builder.mapping;
        let scop = mapping.scop;
        let reduction = scop.statement(id).reduction.expect("the statement is a reduction");
        let outer_rows = if let Kind::PerBlock(rows) = mapping.shape.reduction { rows } else { 0 };
        let mut instances = mapping.launch.only(&[id]);
        for (row, origin) in mapping.rows.iter().zip(&mapping.at.origin).take(outer_rows) {
            instances = instances.within(row, &origin.parameter_name(), 1)?;
        }
        let found = locals(scop, &instances, 1, &|_, access| access.variable == reduction.accumulator)?;
        let [local] = &found[..] else {
            return Err(scopc_scop::Error::Bug("a reduction has no one accumulator".into()));
        };
        let own = element(builder.view.local(local.variable, "own", &[])?, []);
        builder.homes.extend(local.references.iter().map(|reference| (*reference, Home::Part(own.clone()))));
        let stem = format!("{}_parts", builder.view.name(local.variable).trim_end_matches('_'));
        let terms = local.touched.params()?.coalesce()?;
        let anywhere = super::mapping::hull(&scop.context)?;
        Ok(Reduction {
            operator: match reduction.operator {
                "+" => "SCOPC_SUM",
                "*" => "SCOPC_TIMES",
                "&" => "SCOPC_AND",
                "|" => "SCOPC_OR",
                "^" => "SCOPC_XOR",
                "min" | "fmin" => "SCOPC_LEAST",
                _ => "SCOPC_GREATEST",
            },
            ty: builder.view.type_name(local.variable),
            accumulator: element(
                local.variable,
                corner(mapping, local, if outer_rows > 0 { &terms } else { &mapping.context })?,
            ),
            outer_rows,
            exists: if outer_rows > 0 {
                open_condition(&scop.region, &terms, &anywhere)?
            } else {
                Condition::Always(true)
            },
            own,
            parts: (outer_rows == 0).then(|| builder.view.reserve(&stem)),
        })
    }

    pub fn around(&self, body: Vec<Node>) -> Vec<Node> {
        let [operator, ty] = [self.operator, &self.ty].map(|word| Value::Symbol(word.into()));
        let total = Value::Element(self.accumulator.clone());
        let start = Value::Call(format!("{}_START", self.operator), vec![ty.clone(), total.clone()]);
        let (name, to) = self
            .parts
            .clone()
            .map_or(("SCOPC_TO_TOTAL", total), |parts| ("SCOPC_TO_PART", Value::Symbol(parts)));
        let end =
            Node::Do(Value::Call(name.into(), vec![operator, ty, Value::Element(self.own.clone()), to]));
        let all =
            [vec![Node::Declare(self.own.variable, Vec::new()), assign(&self.own, start)], body, vec![end]];
        Node::guarded(self.exists.clone(), all.concat(), Vec::new())
    }
}
