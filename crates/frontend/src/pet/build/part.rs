//! The model of a part of a region, and the ways to combine and limit parts.

use scopc_isl::{
    Dim, Id, MultiAff, MultiUnionPwAff, PwAff, Result, Schedule, Set, Space, UnionPwAff, UnionSet,
};

use super::skip::Skip;
use crate::pet::access::{Dependent, merge};
use crate::pet::{Access, Array, Implication, Independence, Tree};

/// A statement whose sets and accesses do not have its name yet.
pub struct Pending {
    /// `{ Stmt[counters] }`
    pub space: Space,
    pub line: Option<usize>,
    pub domain: Dependent<Set>,
    /// The test arrays among the arguments, and the outcome that each must have.
    pub outcomes: Vec<(Option<String>, bool)>,
    /// How many of the arguments stay behind the data of the conditions around it. Without it, all do.
    pub behind: Option<usize>,
    pub body: Tree,
}

#[derive(Default)]
pub struct Part {
    pub statements: Vec<Pending>,
    /// Absent if there are no statements.
    pub order: Option<Schedule>,
    /// Sets of parameter values at which its behaviour is undefined.
    pub invalid: Vec<Set>,
    /// The arrays that it declares, and those of its tests.
    pub arrays: Vec<Array>,
    pub implications: Vec<Implication>,
    pub independences: Vec<Independence>,
    /// When the rest of the loop's iteration is skipped, and when its later iterations are.
    pub skips: [Option<Skip>; 2],
}

/// `set` on a space with more dimensions after its own.
pub fn lifted(set: &Set, space: &Space) -> Result<Set> {
    set.preimage(&MultiAff::prefix(space, &set.space()?)?)
}

impl Pending {
    /// Limits the instances to `condition`, whose new arguments come before the last `behind` of those that it has.
    fn restrict(&mut self, condition: &Dependent<Set>, behind: usize) -> Result<()> {
        let depth = self.domain.depth()?;
        let outer = condition.depth()?;
        let old = self.domain.arguments.len();
        let mut arguments = std::mem::take(&mut self.domain.arguments);
        let mut found = Vec::new();
        for argument in &condition.arguments {
            let mut argument = argument.clone();
            argument.pull_back(&MultiAff::prefix(&Space::set(depth)?, &Space::set(outer)?)?)?;
            found.push(merge(&mut arguments, &argument)?);
        }
        let count = arguments.len();
        let space = Space::set(depth + arguments.len())?;
        let front = old - behind;
        arguments[front..].rotate_left(behind);
        let position = |at: usize| {
            depth + if at < front { at } else { front + (at + count - old - front) % (count - front) }
        };
        let moved = |set: &Set, depth, values: Vec<usize>| {
            set.preimage(&MultiAff::picking(
                &space,
                &set.space()?,
                (0..depth).chain(values.into_iter().map(position)),
            )?)
        };
        let value = moved(&self.domain.value, depth, Vec::from_iter(0..old))?.intersect(&moved(
            &condition.value,
            outer,
            found,
        )?)?;
        self.domain = Dependent { arguments, value };
        Ok(())
    }
}

impl Part {
    fn join(mut self, other: Part, order: fn(&Schedule, &Schedule) -> Result<Schedule>) -> Result<Part> {
        self.order = match (self.order, other.order) {
            (Some(first), Some(second)) => Some(order(&first, &second)?),
            (first, second) => first.or(second),
        };
        self.statements.extend(other.statements);
        self.invalid.extend(other.invalid);
        self.arrays.extend(other.arrays);
        self.implications.extend(other.implications);
        self.independences.extend(other.independences);
        Ok(self)
    }

    /// This part and then `next`, with the skips of this one.
    pub fn then(self, next: Part) -> Result<Part> {
        self.join(next, Schedule::sequence)
    }

    /// Both parts in any order, with the skips of this one.
    pub fn beside(self, other: Part) -> Result<Part> {
        self.join(other, Schedule::set)
    }

    /// Records that behaviour is undefined unless all of `domain` is in `valid`.
    pub fn require(&mut self, domain: &Set, valid: &Set) -> Result<()> {
        self.invalid.push(domain.subtract(valid)?.params()?);
        Ok(())
    }

    /// For a part that data may keep from running. It then says nothing about the parameters' values.
    pub fn may_not_run(&mut self) -> Result<()> {
        self.invalid
            .iter_mut()
            .try_for_each(|invalid| Set::empty(&invalid.space()?).map(|none| *invalid = none))
    }

    /// In pet's order, the data of outer conditions comes before that of a loop, and after that of an `if`.
    pub fn restrict(&mut self, condition: &Dependent<Set>, is_loop: bool) -> Result<()> {
        for statement in &mut self.statements {
            let old = statement.domain.arguments.len();
            let behind = statement.behind.unwrap_or(old);
            statement.restrict(condition, behind)?;
            statement.behind =
                Some(behind + if is_loop { statement.domain.arguments.len() - old } else { 0 });
        }
        Ok(())
    }

    /// Runs the statements only where `test` is `satisfied`. One that already needs this outcome of
    /// a later element of the test's array is left alone: an implication covers it.
    pub fn filter(&mut self, test: &Access, satisfied: bool) -> Result<()> {
        let outcome = (test.array()?, satisfied);
        let condition = test.outcome(satisfied)?;
        for statement in self.statements.iter_mut().filter(|statement| !statement.outcomes.contains(&outcome))
        {
            statement.restrict(&condition, statement.domain.arguments.len())?;
            statement.outcomes.push(outcome.clone());
        }
        Ok(())
    }

    /// Takes the `iterations` of an enclosing loop away from the statements and the tests.
    pub fn remove(&mut self, iterations: &Set) -> Result<()> {
        let without = |set: &Set| set.subtract(&lifted(iterations, &set.space()?)?)?.coalesce();
        let mut left = UnionSet::empty()?;
        for statement in &mut self.statements {
            statement.domain.value = without(&statement.domain.value)?;
            left = left.add_set(&without(&Set::universe(&statement.space)?)?)?;
        }
        self.order = self.order.take().map(|order| order.intersect_domain(&left)).transpose()?;
        for array in self.arrays.iter_mut().filter(|array| array.uniquely_defined) {
            array.extent = without(&array.extent)?;
        }
        for Implication { extension, .. } in &mut self.implications {
            *extension =
                extension.intersect_range(&without(&Set::universe(&extension.space()?.range()?)?)?)?;
        }
        Ok(())
    }

    /// Puts the loop `name`, over the counter at `depth`, around the statements.
    pub fn repeat(&mut self, depth: usize, step: i64, name: &str) -> Result<()> {
        let Some(order) = &mut self.order else { return Ok(()) };
        let domain = order.domain()?;
        if domain.is_empty()? {
            return Ok(());
        }
        let time = |instances: &Set| {
            PwAff::variable(&instances.space()?, depth)
                .and_then(|up| if step > 0 { Ok(up) } else { up.neg() })
        };
        let times = UnionPwAff::from_parts(&domain.sets()?.iter().map(time).collect::<Result<Vec<_>>>()?)?;
        *order = order.insert_partial_schedule(
            &MultiUnionPwAff::from_union_pw_aff(&times)?.set_tuple_id(Dim::Out, &Id::new(name)?)?,
        )?;
        Ok(())
    }
}
