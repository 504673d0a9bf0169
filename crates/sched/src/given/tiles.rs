//! Finds the tiles and the sequences that other tools spell as rows with divisions and with constants.

use std::collections::BTreeMap;

use scopc_isl::{Dim, PwAff, Result, Val};
use scopc_scop::StmtId;

use super::{Band, Member, Order};
use crate::Row;

/// The size of the tiles that `function` numbers, the step from one number to the next, and what is tiled.
fn tile_of(function: &PwAff) -> Result<Option<(i64, i64, PwAff)>> {
    let Some(only) = function.only_piece()?.filter(|only| only.dim(Dim::Div) == Ok(1)) else {
        return Ok(None);
    };
    let division = only.division(0)?;
    let numbers = division.denominator()?.to_i64()?.zip(only.coefficient(Dim::Div, 0)?.to_i64()?);
    let Some((size, step @ 1..)) = numbers else { return Ok(None) };
    let quotient = PwAff::from_aff(&division)?;
    let rest = PwAff::from_aff(&only)?.scale_down(&Val::int(step)?)?.sub(&quotient.floor()?)?;
    let tiled = quotient.add(&rest)?.scale(&Val::int(size)?)?;
    Ok(rest.floor()?.is_equal(&rest)?.then_some((size, step, tiled)))
}

impl Member {
    /// The same iterations in the same order, with a plain row if there is one. It is inside the members `around`.
    fn plainer(&self, around: &[Member]) -> Result<Member> {
        let statements = Vec::from_iter(self.row.statements());
        let function = |id: &StmtId| self.row.function(*id);
        if self.is_plain {
            return Ok(self.clone());
        }
        for tile in around.iter().filter(|outer| outer.size > 1) {
            let is_offset =
                |id| function(id).is_equal(&tile.row.function(*id).mod_val(&Val::int(tile.size)?)?);
            if statements.iter().all(|id| is_offset(id) == Ok(true)) {
                return Ok(Member { row: tile.row.only(&statements), is_plain: true, ..self.clone() });
            }
        }
        let found = statements.iter().map(|id| tile_of(function(id))).collect::<Result<Vec<_>>>()?;
        let Some((size, step)) = found.iter().flatten().map(|one| (one.0, one.1)).next() else {
            return Ok(self.clone());
        };
        let mut functions = Vec::new();
        for (id, own) in statements.iter().zip(found) {
            let constant = function(id).as_constant()?.filter(|value| value % step == 0);
            functions.push(match (own, constant.and_then(|value| (value / step).checked_mul(size))) {
                (Some(own), _) if (own.0, own.1) == (size, step) => (*id, own.2),
                (_, Some(value)) => (*id, PwAff::constant(&function(id).domain_space()?, value)?),
                _ => return Ok(self.clone()),
            });
        }
        let (row, is_plain) = Row::of_functions(functions)?;
        Ok(if is_plain { Member { row, size, is_plain, ..self.clone() } } else { self.clone() })
    }

    /// The statements for each of its values, if it has one for each statement.
    fn groups(&self) -> Result<Option<Vec<Vec<StmtId>>>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for id in self.row.statements() {
            let Some(value) = self.row.function(id).as_constant()? else { return Ok(None) };
            groups.entry(value).or_default().push(id);
        }
        Ok(Some(groups.into_values().collect()))
    }
}

impl Order {
    fn only(&self, statements: &[StmtId]) -> Order {
        let own = Vec::from_iter(self.statements().into_iter().filter(|id| statements.contains(id)));
        match self {
            Order::Sequence(parts) if !own.is_empty() => {
                let parts = parts.iter().map(|part| part.only(&own));
                Order::sequence(parts.filter(|part| !part.statements().is_empty()).collect())
            }
            Order::Band(band) if !own.is_empty() => {
                let rows =
                    band.rows.iter().map(|member| Member { row: member.row.only(&own), ..member.clone() });
                Order::band(rows.collect(), band.is_permutable, band.body.only(&own))
            }
            _ => Order::Leaf(own),
        }
    }

    /// The same order. It is inside the members `around`.
    pub(super) fn recognised(&self, around: &[Member]) -> Result<Order> {
        let Band { rows, is_permutable, body } = match self {
            Order::Leaf(_) => return Ok(self.clone()),
            Order::Sequence(parts) => {
                return Ok(Order::Sequence(
                    parts.iter().map(|part| part.recognised(around)).collect::<Result<_>>()?,
                ));
            }
            Order::Band(band) => band,
        };
        let mut all = around.to_vec();
        for (at, member) in rows.iter().enumerate() {
            if !is_permutable && let Some(groups) = member.groups()? {
                let rest = Order::band(rows[at + 1..].into(), false, (**body).clone());
                let parts = groups.iter().map(|group| rest.only(group).recognised(&all));
                let inside = Order::sequence(parts.collect::<Result<_>>()?);
                return Ok(Order::band(all.split_off(around.len()), false, inside));
            }
            if member.is_plain
                && member.size == 1
                && all.iter().any(|outer| outer.size == 1 && outer.row.is_same(&member.row) == Ok(true))
            {
                continue;
            }
            // The part of a row that is left for fewer statements may be plain.
            let (row, is_plain) =
                Row::of_functions(member.row.statements().map(|id| (id, member.row.function(id).clone())))?;
            all.push(Member { row, is_plain, ..member.clone() }.plainer(&all)?);
        }
        let inside = body.recognised(&all)?;
        Ok(Order::band(all.split_off(around.len()), *is_permutable, inside))
    }

    /// The same without each loop over tiles that has the loop over their points right inside it.
    pub(crate) fn without_idle_tiles(&self) -> Result<Order> {
        match self {
            Order::Leaf(_) => Ok(self.clone()),
            Order::Sequence(parts) => {
                Ok(Order::Sequence(parts.iter().map(Order::without_idle_tiles).collect::<Result<_>>()?))
            }
            Order::Band(_) => {
                let (first, rest) = self.clone().without_row(0);
                let rest = rest.without_idle_tiles()?;
                let is_idle = matches!(&rest, Order::Band(next) if next.rows[0].size == 1 && first.row.is_same(&next.rows[0].row)?);
                Ok(if is_idle { rest } else { Order::band(vec![first], false, rest) })
            }
        }
    }
}
