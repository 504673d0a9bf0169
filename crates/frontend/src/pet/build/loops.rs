//! `for` and `while` loops.

use scopc_isl::{Dim, Map, MultiAff, MultiPwAff, PwAff, Result, Set, UnionMap, UnionSet, Val};

use super::affine::Condition;
use super::branch::is_steady;
use super::nested::Nested;
use super::part::Part;
use super::skip::Skip;
use super::{Builder, Env};
use crate::BinaryOp;
use crate::counting::Counter;
use crate::pet::term::{For, Mode, Node, Reference, Term};
use crate::pet::{Access, Implication, Independence, Op};

/// One loop's iterations, as far as they do not depend on data.
struct Iterations<'n> {
    node: &'n Node,
    counter: Counter,
    env: Env,
    /// A condition that a statement of its own evaluates in each iteration.
    test: Option<&'n Term>,
    body: &'n Node,
    /// The statement that ends each iteration.
    advance: Option<(Op, &'n For, Term)>,
}

impl<'n> Iterations<'n> {
    /// Iterations 0, 1, 2, ... of a loop without an affine counter.
    fn endless(
        node: &'n Node,
        test: Option<&'n Term>,
        body: &'n Node,
        outer: &Env,
    ) -> Result<Iterations<'n>> {
        let env = outer.deeper("t")?;
        let counter = Counter::innermost(&env.space()?, 1)?;
        Ok(Iterations {
            env: env.within(&counter.value()?.nonneg_set()?)?,
            node,
            counter,
            test,
            body,
            advance: None,
        })
    }
}

/// `{ [outer, i] -> [outer, the counter count iterations later] }`
fn shift(counter: &Counter, count: i64) -> Result<MultiPwAff> {
    let outer = (0..counter.depth).map(|at| PwAff::variable(&counter.space, at));
    let parts = outer.chain([counter.after(count)]).collect::<Result<Vec<_>>>()?;
    MultiPwAff::from_parts(&counter.space, &counter.space, &parts)
}

/// The read of `test` from the iteration before, where that is in `domain`.
fn previous(test: &Access, counter: &Counter, domain: &Set) -> Result<Access> {
    let mut parts = (0..counter.depth).map(|at| test.index.at(at)).collect::<Result<Vec<_>>>()?;
    parts.push(counter.after(-1)?.intersect_domain(&domain.preimage_piecewise(&shift(counter, -1)?)?)?);
    Access::reading(MultiPwAff::from_parts(&counter.space, &test.index.space()?.range()?, &parts)?)
}

/// If `test` is `satisfied` in one iteration, it was in all of `domain` before it.
fn implication(test: &Access, satisfied: bool, counter: &Counter, domain: &Set) -> Result<Implication> {
    let elements = Map::from_multi_aff(&MultiAff::prefix(&test.index.space()?.range()?, &counter.space)?)?;
    let earlier = counter.onward()?.reverse()?.intersect_range(domain)?;
    Ok(Implication {
        satisfied,
        extension: elements.apply_range(&earlier)?.apply_range(&elements.reverse()?)?,
    })
}

/// What `#pragma pencil independent` promises about the loop over `counter` that is `part`.
fn independence(part: &Part, counter: &Counter) -> Result<Independence> {
    let mut iterations = UnionMap::empty()?;
    let mut local = UnionSet::empty()?;
    for statement in &part.statements {
        iterations = iterations
            .add_map(&Map::from_multi_aff(&MultiAff::prefix(&statement.space, &counter.space)?)?)?;
    }
    for array in part.arrays.iter().filter(|array| array.declared) {
        local = local.add_set(&array.extent)?;
    }
    let filter = iterations
        .apply_range(&UnionMap::from_map(&counter.beyond()?)?)?
        .apply_range(&iterations.reverse()?)?;
    Ok(Independence { filter, local })
}

impl Builder<'_> {
    fn repeated(
        &mut self,
        Iterations { node, counter, env, test, body, advance }: Iterations,
    ) -> Result<Part> {
        let name = node.label.clone().unwrap_or_else(|| format!("L_{}", self.loops));
        self.loops += 1;
        let value = test.map(|test| self.expr(test, &env)).transpose()?;
        let (mut head, test) = value.map(|value| self.test(value, node.line, &env)).transpose()?.unzip();
        let mut part = self.node(body, &env)?;
        let [_, stop] = std::mem::take(&mut part.skips);

        if let Some((op, header, value)) = advance {
            let going_on = if let Some(Skip::Affine(stops)) = &stop {
                env.within(&stops.complement()?)?
            } else {
                env.clone()
            };
            let mut last = self.assignment(op, header.variable, &value, node.line, &going_on)?;
            if let Some(Skip::Test(stops)) = &stop {
                last.filter(stops, false)?;
            }
            part = part.then(last)?;
        }
        let mut domain = env.domain.clone();
        for half in head.iter_mut().chain([&mut part]) {
            match &stop {
                Some(Skip::Affine(stops)) => {
                    let dropped = stops.intersect(&env.domain)?.apply(&counter.beyond()?)?;
                    half.remove(&dropped)?;
                    domain = env.domain.subtract(&dropped)?.coalesce()?;
                }
                Some(Skip::Test(stops)) => half.filter(&previous(stops, &counter, &domain)?, false)?,
                None => {}
            }
        }
        if let Some(Skip::Test(stops)) = &stop {
            part.implications.push(implication(stops, false, &counter, &domain)?);
        }
        if let Some((mut head, test)) = head.zip(test) {
            head.filter(&previous(&test, &counter, &domain)?, true)?;
            part.filter(&test, true)?;
            part.may_not_run()?;
            part = head.then(part)?;
            part.implications.push(implication(&test, true, &counter, &domain)?);
        }
        part.repeat(counter.depth, counter.step, &name)?;
        Ok(part)
    }

    pub(super) fn while_loop(
        &mut self,
        test: Option<&Term>,
        body: &Node,
        node: &Node,
        env: &Env,
    ) -> Result<Part> {
        let env = &env.during(node);
        match test.map(|test| self.condition(test, env)).transpose()?.flatten() {
            Some((condition, nested)) if nested.arguments.is_empty() => {
                let mut part =
                    self.repeated(Iterations::endless(node, None, body, &env.within(&condition.holds)?)?)?;
                part.require(&env.domain, &condition.valid)?;
                Ok(part)
            }
            _ => self.repeated(Iterations::endless(node, test, body, env)?),
        }
    }

    pub(super) fn for_loop(&mut self, header: &For, node: &Node, outer: &Env) -> Result<Part> {
        let during = outer.during(node);
        let mut env = during.deeper(&self.program.variables[header.variable.0].name)?;
        env.values.insert(header.variable, PwAff::variable(&env.space()?, outer.counters.len())?);
        let first = self.value(&header.first, &during)?;
        let increment = self.value(&header.increment, &env)?;
        let step =
            increment.as_ref().map(PwAff::as_constant).transpose()?.flatten().filter(|step| *step != 0);
        let is_counted = !header.body.written().contains(&header.variable)
            && header
                .condition
                .references()
                .iter()
                .all(|read| read.mode == Mode::Read || read.variable != header.variable);
        let affine = first.zip(increment).zip(step).filter(|_| is_counted);

        let init = match header.declared && affine.is_some() {
            true => Part::default(),
            false => self.assignment(Op::Assign(None), header.variable, &header.first, node.line, outer)?,
        };
        let Some(((first, increment), step)) = affine else {
            let advance = Some((Op::Assign(Some(BinaryOp::Add)), header, header.increment.clone()));
            let iterations = Iterations::endless(node, Some(&header.condition), &header.body, &during)?;
            let part = init.then(self.repeated(Iterations { advance, ..iterations })?)?;
            return if header.declared {
                self.scoped(part, header.variable, node.line, outer)
            } else {
                Ok(part)
            };
        };
        let counter = Counter::innermost(&env.space()?, step)?;
        let inside = env.clone();
        let mut part = self.counted(header, node, env, &first.add_dims(Dim::In, 1)?, &increment, &counter)?;
        part.require(&outer.domain, &first.domain()?)?;
        if header.independent && self.loop_condition(header, &inside)?.is_some() {
            part.independences.push(independence(&part, &counter)?);
        }
        init.then(part)
    }

    /// The loop whose counter starts at `first` and grows by the constant `increment`.
    fn counted(
        &mut self,
        header: &For,
        node: &Node,
        mut env: Env,
        first: &PwAff,
        increment: &PwAff,
        counter: &Counter,
    ) -> Result<Part> {
        let variable = self.target(header.variable, Mode::Read);
        let mut condition = self.loop_condition(header, &env)?;
        // Where an unsigned counter may wrap around, the dimension counts on and its value wraps.
        if let Some(width) = variable.width().filter(|width| !width.signed) {
            let limit = Val::int(if counter.step > 0 { *width.range().end() } else { 0 })?;
            let stops_in_time = match &condition {
                Some((condition, _)) => {
                    condition.holds.fix_val(Dim::Set, counter.depth, &limit)?.is_empty()?
                }
                None => false,
            };
            if counter.step.abs() != 1 || !stops_in_time {
                env.values.insert(header.variable, width.wrap(&counter.value()?)?);
                condition = self.loop_condition(header, &env)?;
            }
        }

        let candidates = env.domain.intersect(&counter.from(first)?)?;
        let mut checks = Part::default();
        let mut runs = candidates.clone().into();
        if let Some((condition, nested)) = &condition {
            let reached = counter.reached(&candidates, &condition.holds)?.coalesce()?;
            let next = nested.possible(&reached)?.preimage_piecewise(&shift(counter, -1)?)?;
            let start = env.domain.intersect(&counter.value()?.eq_set(first)?)?;
            let valid = nested.possible(&condition.valid)?;
            checks.require(&start, &valid)?;
            if nested.arguments.is_empty() {
                checks.require(&next, &valid)?;
                checks.require(&reached, &increment.domain()?)?;
            }
            runs = nested.set(&reached)?;
        }
        let runs_at = runs.possible()?;
        let bounds = condition
            .as_ref()
            .map_or(Ok(runs_at.clone()), |(condition, nested)| nested.possible(&condition.holds))?;
        let env =
            env.narrowed(&runs_at.align_params(&bounds.space()?)?.align_params(&first.domain_space()?)?)?;

        let next = Term::binary(Op::Binary(BinaryOp::Add), variable, header.increment.clone());
        let mut part = self.repeated(Iterations {
            node,
            counter: counter.clone(),
            env,
            test: condition.is_none().then_some(&header.condition),
            body: &header.body,
            advance: (!header.declared).then_some((Op::Assign(None), header, next)),
        })?;
        if !runs.arguments.is_empty() {
            part.restrict(&runs, true)?;
            part.may_not_run()?;
        }
        part.then(checks)
    }

    /// The loop's condition, if it is affine in data that is the same in all iterations.
    fn loop_condition(&mut self, header: &For, env: &Env) -> Result<Option<(Condition, Nested)>> {
        let moves = |read: &&Reference| {
            read.subscripts().flat_map(Term::references).any(|inner| inner.variable == header.variable)
        };
        let is_fixed = !header.condition.references().iter().any(moves);
        let condition = self.condition(&header.condition, env)?;
        Ok(condition.filter(|(_, nested)| is_fixed && is_steady(&header.condition, nested, &[&header.body])))
    }
}
