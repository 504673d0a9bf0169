//! Models a region in each way that reads its text differently, the boldest first.

use bumpalo::Bump;

use super::{Stop, extract};
use crate::text::{Site, Unit};
use crate::{Diagnostic, Region};

/// The isl operations that one model may take, and those added for each token.
const BUDGET: (u64, u64) = (30_000_000, 2_000);

/// How far a model departs from the text.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Reading {
    Literal,
    /// Helpers are inlined, named indices forwarded, and members are variables.
    Simplified,
    /// Flat arrays and tables of rows also have their dimensions.
    Reshaped,
}

pub fn region(unit: &Unit, site: &Site) -> Result<Region, Diagnostic> {
    let size =
        |name| unit.macros.get(name, site.offset).and_then(|found| found.body.first()).map(|size| size.text);
    if size("__SIZEOF_LONG__").is_some_and(|size| size != b"8") {
        return Err(Diagnostic::new(
            site.place.pragma,
            "targets whose `long` is not 64 bits wide are not supported",
        ));
    }
    let (mut models, mut reading, mut refusal) = (Vec::new(), Some(Reading::Reshaped), None);
    while let Some(now) = reading {
        let (arena, mut needed) = (Bump::new(), Reading::Literal);
        let budget = BUDGET.0 + BUDGET.1 * site.tokens.len() as u64;
        match scopc_isl::with_budget(budget, || extract(site, &arena, now, &mut needed)) {
            Ok(region) => models.push(region),
            Err(Stop::Refused(diagnostic)) => refusal = Some(diagnostic),
            Err(Stop::Isl(error)) => refusal = Some(Diagnostic::new(site.place.pragma, error.to_string())),
        }
        reading = [Reading::Simplified, Reading::Literal].into_iter().find(|plainer| *plainer < needed);
    }
    let chained =
        models.into_iter().rev().reduce(|plainer, model| Region { plainer: Some(plainer.into()), ..model });
    chained.ok_or_else(|| refusal.expect("each reading gives a model or a refusal"))
}
