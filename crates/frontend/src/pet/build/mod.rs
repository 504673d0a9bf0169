//! Evaluates terms into statements, arrays and a schedule.
//!
//! Until a statement is finished, its sets and accesses are on the unnamed space of the counters.
//!
//! pet's comparer takes two bands for equal only if they list the same parameters in the same order. So a domain has those of
//! the loops and conditions around it, from the outside in, and a band has those of its statements, from the last to the first.

mod affine;
mod arrays;
mod branch;
mod evaluate;
mod finish;
mod loops;
mod nested;
mod part;
mod skip;
mod statements;
mod summary;
mod types;

use std::collections::{HashMap, HashSet};

pub use finish::scop;
use part::Part;
use scopc_isl::{Dim, Id, PwAff, Result, Set, Space};
use skip::Skip;

use super::term::{Node, NodeKind, Program, VarId};
use super::{Array, Options};

/// What is known at one place in the region.
#[derive(Clone)]
struct Env {
    /// The names of the loops' counters, outermost first.
    counters: Vec<String>,
    /// The counters' values at which the place may be reached.
    domain: Set,
    /// The scalars with known values. Each is a function of the counters around its assignment.
    values: HashMap<VarId, PwAff>,
}

impl Env {
    fn new() -> Result<Env> {
        Ok(Env { counters: Vec::new(), domain: Set::universe(&Space::set(0)?)?, values: HashMap::new() })
    }

    fn space(&self) -> Result<Space> {
        Space::set(self.counters.len())
    }

    /// `{ name[counters] }`
    fn named_space(&self, name: &str) -> Result<Space> {
        let named = |space: Space, (at, counter): (usize, &String)| {
            space.set_dim_id(Dim::Set, at, &Id::new(counter)?)
        };
        self.counters.iter().enumerate().try_fold(Space::named_set(name, self.counters.len())?, named)
    }

    fn within(&self, set: &Set) -> Result<Env> {
        self.narrowed(&self.domain.intersect(set)?)
    }

    /// This place where only `part` of the domain is reached.
    fn narrowed(&self, part: &Set) -> Result<Env> {
        Ok(Env { domain: part.coalesce()?.align_params(&self.domain.space()?)?, ..self.clone() })
    }

    /// What is still known once some of `node` has run.
    fn during(&self, node: &Node) -> Env {
        let mut env = self.clone();
        if !env.values.is_empty() {
            let written = node.written();
            env.values.retain(|variable, _| !written.contains(variable));
        }
        env
    }

    /// This place inside one more loop, whose counter is not constrained yet.
    fn deeper(&self, counter: &str) -> Result<Env> {
        let counters = [&self.counters[..], &[counter.to_owned()]].concat();
        Ok(Env { counters, domain: self.domain.add_dims(Dim::Set, 1)?, values: self.values.clone() })
    }
}

struct Builder<'a> {
    program: &'a Program,
    options: &'a Options,
    /// The variables that cannot be parameters.
    written: HashSet<VarId>,
    /// The variable behind each name in an index, and behind each parameter.
    named: HashMap<String, VarId>,
    arrays: HashMap<VarId, Array>,
    statements: usize,
    loops: usize,
    tests: usize,
}

impl<'a> Builder<'a> {
    fn new(program: &'a Program, options: &'a Options, root: &Node) -> Builder<'a> {
        let (named, arrays) = Default::default();
        Builder {
            program,
            options,
            written: root.written(),
            named,
            arrays,
            statements: 0,
            loops: 0,
            tests: 0,
        }
    }

    fn node(&mut self, node: &Node, env: &Env) -> Result<Part> {
        let part = match &node.kind {
            NodeKind::Expr(term) => self.expression_statement(term, node, env)?,
            NodeKind::Declare(variable, value) => {
                self.declaration(*variable, value.as_ref(), node.line, env)?
            }
            NodeKind::Block(children, scoped) => self.block(children, *scoped, env)?,
            NodeKind::If(test, then, otherwise) => {
                self.branch(test, then, otherwise.as_deref(), node, env)?
            }
            NodeKind::For(header) => self.for_loop(header, node, env)?,
            NodeKind::While(test, body) => self.while_loop(test.as_ref(), body, node, env)?,
            NodeKind::Break | NodeKind::Continue => {
                let now = Some(Skip::Affine(Set::universe(&env.space()?)?));
                let later = now.clone().filter(|_| matches!(node.kind, NodeKind::Break));
                Part { skips: [now, later], ..Part::default() }
            }
        };
        if part.statements.is_empty() && part.skips.iter().all(Option::is_none) {
            return Ok(Part::default());
        }
        let is_dynamic = part.statements.iter().any(|statement| !statement.domain.arguments.is_empty());
        if self.options.encapsulate_dynamic_control && is_dynamic && !node.jumps() {
            return self.encapsulated(node, env);
        }
        Ok(part)
    }
}
