//! Converts isl's expressions to ours.

use scopc_frontend::Region;
use scopc_isl::ast::{self, Expr, Op};
use scopc_isl::{Error, PwAff, Result, Set};

use crate::{Atom, Condition, Int, Relation, range};

/// The name of the isl parameter that stands for [`Atom::Slot`]. No C identifier starts like it.
pub fn slot_name(slot: usize) -> String {
    format!("@{slot}")
}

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

/// As [`value`], where some parameters are slots. Its range is not checked.
pub fn open_value(region: &Region, function: &PwAff, context: &Set) -> Result<Int> {
    Converter { region, depth: 0 }.int(&ast::value(function, context)?)
}

/// As [`condition`], where some parameters are slots. Its range is not checked.
pub fn open_condition(region: &Region, set: &Set, context: &Set) -> Result<Condition> {
    Converter { region, depth: 0 }.condition(&ast::condition(set, context)?)
}

#[derive(Clone, Copy)]
pub struct Converter<'a> {
    pub region: &'a Region,
    /// Our depth of isl's outermost loop.
    pub depth: usize,
}

fn unexpected(expr: &Expr) -> Error {
    Error::Failed(format!("the AST builder gave an unexpected expression: {expr:?}"))
}

impl Converter<'_> {
    pub fn int(self, expr: &Expr) -> Result<Int> {
        let (op, operands) = match expr {
            Expr::Int(value) => return Ok(i128::from(*value).into()),
            Expr::Counter(depth) => return Ok(Atom::Counter(self.depth + depth).into()),
            Expr::Parameter(name) => {
                let slot = name.strip_prefix('@').and_then(|slot| slot.parse().ok()).map(Atom::Slot);
                let parameter =
                    self.region.variable_ids().find(|id| self.region.variable(*id).tuple == *name);
                return slot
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
