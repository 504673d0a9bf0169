//! Converts isl's expressions to ours.

use scopc_frontend::Region;
use scopc_isl::ast::{self, Expr, Op};
use scopc_isl::{Dim, PwAff, Set, Val};
use scopc_scop::{Bounds, Error, Result};

use crate::{Atom, Condition, CounterId, Int, Relation, range};

/// The value of `function`, a function of the parameters, where it is defined and `context` holds.
pub fn value(region: &Region, function: &PwAff, context: &Set) -> Result<Int> {
    let value = open_value(region, function, context)?;
    range::check_int(region, &value)?;
    Ok(value)
}

/// The test for `set`, a set of parameter values, where `context` holds.
pub fn condition(region: &Region, set: &Set, context: &Set) -> Result<Condition> {
    let condition = open_condition(region, set, context)?;
    range::check_condition(region, &condition)?;
    Ok(condition)
}

/// As [`value`], where some parameters stand for counters. Its range is not checked.
pub fn open_value(region: &Region, function: &PwAff, context: &Set) -> Result<Int> {
    Converter::new(region).int(&ast::value(function, context)?)
}

/// As [`condition`], where some parameters stand for counters. Its range is not checked.
pub fn open_condition(region: &Region, set: &Set, context: &Set) -> Result<Condition> {
    Converter::new(region).condition(&ast::condition(set, context)?)
}

/// The first and last of `values`, a set of one dimension, where it has some and `context` holds. Some parameters may
/// stand for counters. Their ranges are not checked.
pub fn open_ends(region: &Region, values: &Set, context: &Set) -> Result<(Int, Int)> {
    let values = values.remove_divs()?.coalesce()?;
    // The ends of a convex set can be read off, at a fraction of the cost of solving for them.
    if values.n_basic_set()? == 1 {
        let plain = values.gist_params(context)?;
        let mut ends = [Vec::new(), Vec::new()];
        let space = plain.space()?;
        let converter = Converter::new(region);
        let number = |value: Val| {
            value
                .to_i64()?
                .map(i128::from)
                .ok_or_else(|| Error::Intractable("a loop bound does not fit 64 bits".into()))
        };
        for function in plain.inequalities()?.concat() {
            let factor = number(function.coefficient(Dim::In, 0)?)?;
            let mut rest = Int::from(number(function.constant()?)?);
            for at in 0..function.dim(Dim::Param)? {
                let own = number(function.coefficient(Dim::Param, at)?)?;
                if let Some(name) = space.dim_name(Dim::Param, at)?.filter(|_| own != 0) {
                    rest = rest + converter.int(&Expr::Parameter(name))? * own;
                }
            }
            match factor {
                0 => {}
                1.. => ends[0].push(rest.over(factor) * -1),
                _ => ends[1].push(rest.over(-factor)),
            }
        }
        if let [firsts, lasts] = ends
            && !firsts.is_empty()
            && !lasts.is_empty()
        {
            return Ok((Int::greatest(firsts), Int::least(lasts)));
        }
    }
    let Bounds { first, last, .. } = Bounds::of(&values, context)?;
    Ok((open_value(region, &first, context)?, open_value(region, &last, context)?))
}

#[derive(Clone, Copy)]
pub struct Converter<'a> {
    pub region: &'a Region,
    /// Those of isl's loops, by their depth.
    pub counters: &'a [CounterId],
}

fn unexpected(expr: &Expr) -> Error {
    Error::Bug(format!("the AST builder gave an unexpected expression: {expr:?}"))
}

impl<'a> Converter<'a> {
    /// One for expressions outside loops.
    pub fn new(region: &'a Region) -> Converter<'a> {
        Converter { region, counters: &[] }
    }

    pub fn int(self, expr: &Expr) -> Result<Int> {
        let (op, operands) = match expr {
            Expr::Int(value) => return Ok(i128::from(*value).into()),
            Expr::Counter(depth) => {
                return self.counters.get(*depth).map(|id| id.int()).ok_or_else(|| unexpected(expr));
            }
            Expr::Parameter(name) => {
                let counter = CounterId::of_parameter(name).map(Atom::Counter);
                let parameter =
                    self.region.variable_ids().find(|id| self.region.variable(*id).tuple == *name);
                return counter
                    .or(parameter.map(Atom::Parameter))
                    .map(Int::from)
                    .ok_or_else(|| unexpected(expr));
            }
            Expr::Op(op, operands) => (op, &operands[..]),
        };
        let all = || operands.iter().map(|operand| self.int(operand)).collect::<Result<Vec<_>>>();
        Ok(match (op, operands) {
            (Op::Add, [a, b]) => self.int(a)? + self.int(b)?,
            (Op::Sub, [a, b]) => self.int(a)? - self.int(b)?,
            (Op::Minus, [a]) => self.int(a)? * -1,
            (Op::Mul, [Expr::Int(factor), a] | [a, Expr::Int(factor)]) => self.int(a)? * i128::from(*factor),
            (Op::Min, _) => Atom::Min(all()?).into(),
            (Op::Max, _) => Atom::Max(all()?).into(),
            (Op::FdivQ, [a, Expr::Int(by @ 1..)]) => Atom::Floor(self.int(a)?, (*by).into()).into(),
            (Op::Div | Op::PdivQ, [a, Expr::Int(by @ 1..)]) => {
                Atom::Quotient(self.int(a)?, (*by).into()).into()
            }
            (Op::PdivR | Op::ZdivR, [a, Expr::Int(by @ 1..)]) => {
                Atom::Remainder(self.int(a)?, (*by).into()).into()
            }
            (Op::Select | Op::Cond, [test, a, b]) => {
                Atom::Select(self.condition(test)?.into(), self.int(a)?, self.int(b)?).into()
            }
            _ => return Err(unexpected(expr)),
        })
    }

    pub fn condition(self, expr: &Expr) -> Result<Condition> {
        let (op, a, b) = match expr {
            Expr::Int(value) => return Ok(Condition::Always(*value != 0)),
            Expr::Op(op, operands) if let [a, b] = &operands[..] => (op, a, b),
            _ => return Err(unexpected(expr)),
        };
        let relation = match op {
            Op::And | Op::AndThen => return Ok(self.condition(a)?.and(self.condition(b)?)),
            Op::Or | Op::OrElse => {
                return Ok(Condition::Or(self.condition(a)?.into(), self.condition(b)?.into()));
            }
            Op::Lt => Relation::Less,
            Op::Le => Relation::AtMost,
            Op::Eq => Relation::Equal,
            Op::Ge => Relation::AtLeast,
            Op::Gt => Relation::Greater,
            _ => return Err(unexpected(expr)),
        };
        Ok(Condition::compare(self.int(a)?, relation, self.int(b)?))
    }

    /// The largest value of the counter at `depth` that passes the loop's test `expr`.
    pub fn last(self, depth: usize, expr: &Expr) -> Result<Int> {
        match expr {
            Expr::Op(op @ (Op::Le | Op::Lt), operands) if operands[0] == Expr::Counter(depth) => {
                Ok(self.int(&operands[1])? - i128::from(*op == Op::Lt))
            }
            _ => Err(unexpected(expr)),
        }
    }
}
