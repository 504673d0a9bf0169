//! Tests on data, and what `break` and `continue` make a loop skip.

use scopc_isl::{MultiPwAff, PwAff, Result, Set, Space};

use super::part::{Part, lifted};
use super::{Builder, Env};
use crate::counting::within;
use crate::pet::{Access, Array, Expr, ExprKind, Op};

/// Indices into [`Part::skips`].
pub const NOW: usize = 0;
pub const LATER: usize = 1;

/// A condition on the iterations of the loops around a place.
#[derive(Clone)]
pub enum Skip {
    Affine(Set),
    /// The read of a test array.
    Test(Access),
}

impl Skip {
    /// The access that is 1 where this holds, and 0 elsewhere.
    fn access(&self) -> Result<Access> {
        match self {
            Skip::Affine(set) => Access::of_value(&set.indicator_function()?),
            Skip::Test(test) => Ok(test.clone()),
        }
    }

    fn is_same(&self, other: &Skip) -> Result<bool> {
        match (self, other) {
            (Skip::Affine(a), Skip::Affine(b)) => a.is_equal(b),
            (Skip::Test(a), Skip::Test(b)) => Ok(a.array()? == b.array()?),
            _ => Ok(false),
        }
    }
}

/// Whether each of `parts` skips its later iterations exactly when it skips the rest of this one.
fn only_break(parts: [&[Option<Skip>; 2]; 2]) -> Result<bool> {
    parts.into_iter().try_fold(true, |all, skips| match skips {
        [Some(now), Some(later)] => Ok(all && now.is_same(later)?),
        [now, later] => Ok(all && now.is_none() && later.is_none()),
    })
}

/// An operand of the `?:` that combines skips.
enum Choice<'a> {
    Constant(i128),
    /// Read only where the condition selects it.
    Read(&'a Skip),
    Anywhere(&'a Skip),
}

/// How a skip of two parts follows from theirs.
enum Combined<'a> {
    Known(Option<Skip>),
    /// By a statement that evaluates `condition ? a : b`.
    Chosen(&'a Skip, [Choice<'a>; 2]),
}

impl Builder<'_> {
    /// The statement that stores `value` in a new test array, and the read of that array.
    pub(super) fn test(&mut self, value: Expr, line: Option<usize>, env: &Env) -> Result<(Part, Access)> {
        let counters = env.space()?;
        let elements = env.named_space(&format!("__pet_test_{}", self.tests))?;
        self.tests += 1;
        let subscripts =
            (0..env.counters.len()).map(|at| PwAff::variable(&counters, at)).collect::<Result<Vec<_>>>()?;
        let read = Access::reading(MultiPwAff::from_parts(&counters, &elements, &subscripts)?)?;
        let write = Access { read: false, write: true, ..read.clone() };
        let mut part =
            self.statement(ExprKind::Op(Op::Assign(None), vec![write.into(), value]).into(), line, env)?;
        part.arrays.push(Array {
            value_bounds: Some(within(&PwAff::variable(&Space::set(1)?, 0)?, 0..=1)?),
            uniquely_defined: true,
            ..Array::new(lifted(&env.domain, &elements)?, "int".into(), 4)?
        });
        Ok((part, read))
    }

    /// `part`, followed by the statements that compute its skips. With `are_alike`, one serves both.
    fn with_skips(
        &mut self,
        part: Part,
        combined: [Combined; 2],
        are_alike: bool,
        env: &Env,
    ) -> Result<Part> {
        let mut skips = [None, None];
        let mut statements = Part::default();
        for (kind, rule) in combined.into_iter().enumerate() {
            skips[kind] = match rule {
                Combined::Known(skip) => skip,
                Combined::Chosen(..) if kind == LATER && are_alike => skips[NOW].clone(),
                Combined::Chosen(condition, choices) => {
                    let condition = condition.access()?;
                    let mut operands = Vec::new();
                    for (choice, selected) in choices.into_iter().zip([true, false]) {
                        operands.push(match choice {
                            Choice::Constant(value) => {
                                Access::of_value(&PwAff::constant(&env.space()?, value)?)?.into()
                            }
                            Choice::Anywhere(skip) => skip.access()?.into(),
                            Choice::Read(skip) => {
                                let mut read = Expr::from(skip.access()?);
                                read.filter(&condition, selected)?;
                                read
                            }
                        });
                    }
                    operands.insert(0, condition.into());
                    let (statement, test) =
                        self.test(ExprKind::Op(Op::Conditional, operands).into(), None, env)?;
                    statements = statements.beside(statement)?;
                    Some(Skip::Test(test))
                }
            };
        }
        Ok(Part { skips, ..part.then(statements)? })
    }

    /// `first`, and then `second` unless `first` skips it. `env` leaves out any affine skip.
    pub(super) fn followed(&mut self, first: Part, mut second: Part, env: &Env) -> Result<Part> {
        let a = first.skips.clone();
        let b = second.skips.clone();
        if let Some(Skip::Test(skipped)) = &a[NOW] {
            second.filter(skipped, false)?;
        }
        let combine = |kind: usize| {
            // A `continue` in the first part keeps a `break` in the second from running.
            let next = match (&b[kind], &a[NOW]) {
                (Some(Skip::Affine(next)), Some(Skip::Affine(skipped))) => {
                    Some(Skip::Affine(next.subtract(skipped)?))
                }
                _ => b[kind].clone(),
            };
            Ok(match (&a[kind], &b[kind], next) {
                (Some(Skip::Affine(own)), _, Some(Skip::Affine(next))) => {
                    Combined::Known(Some(Skip::Affine(own.union(&next)?.coalesce()?)))
                }
                (Some(own), Some(next), _) => {
                    Combined::Chosen(own, [Choice::Constant(1), Choice::Read(next)])
                }
                (None, Some(next @ Skip::Affine(_)), _) if let Some(skipped @ Skip::Test(_)) = &a[NOW] => {
                    Combined::Chosen(skipped, [Choice::Constant(0), Choice::Read(next)])
                }
                (own, _, next) => Combined::Known(own.clone().or(next)),
            })
        };
        let [now, later]: [Result<_>; 2] = [NOW, LATER].map(combine);
        self.with_skips(first.then(second)?, [now?, later?], only_break([&a, &b])?, env)
    }

    /// The two branches on `condition`, which have been limited to where they run.
    pub(super) fn either(
        &mut self,
        condition: &Skip,
        then: Part,
        otherwise: Part,
        env: &Env,
    ) -> Result<Part> {
        let a = then.skips.clone();
        let b = otherwise.skips.clone();
        let combine = |kind: usize| {
            let affine = |skip: &Option<Skip>| match skip {
                Some(Skip::Affine(set)) => Ok(Some(set.clone())),
                Some(Skip::Test(_)) => Ok(None),
                None => Set::empty(&env.space()?).map(Some),
            };
            Ok(match (condition, &a[kind], &b[kind]) {
                (_, None, None) => Combined::Known(None),
                (Skip::Affine(holds), a, b) if let Some((a, b)) = affine(a)?.zip(affine(b)?) => {
                    Combined::Known(Some(Skip::Affine(
                        a.intersect(holds)?.union(&b.subtract(holds)?)?.coalesce()?,
                    )))
                }
                (_, Some(Skip::Affine(always)), None) if always.plain_is_universe()? => {
                    Combined::Known(Some(condition.clone()))
                }
                (_, a, b) => Combined::Chosen(
                    condition,
                    [a, b].map(|skip| match skip {
                        None => Choice::Constant(0),
                        Some(skip @ Skip::Affine(_)) => Choice::Anywhere(skip),
                        Some(skip) => Choice::Read(skip),
                    }),
                ),
            })
        };
        let [now, later]: [Result<_>; 2] = [NOW, LATER].map(combine);
        self.with_skips(then.beside(otherwise)?, [now?, later?], only_break([&a, &b])?, env)
    }
}
