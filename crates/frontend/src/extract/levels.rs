//! Models a region in each way that reads its text differently, the boldest first.

use bumpalo::Bump;

use super::{Stop, extract};
use crate::c::normal::{self, Rewrite};
use crate::text::Site;
use crate::{Diagnostic, Region, Selection};

/// The isl operations that one model may take, and those added for each token.
const BUDGET: (u64, u64) = (30_000_000, 2_000);

/// How far a model departs from the text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Literal,
    /// Helpers are inlined.
    Inlined,
    /// Named indices are forwarded too, and members are variables.
    Simplified,
    /// Flat arrays and tables of rows also have their dimensions.
    Reshaped,
    /// The whole normal form.
    Normal,
}

impl Level {
    pub fn rewrites(self) -> Option<&'static [Rewrite]> {
        [None, Some(&[][..]), Some(normal::BASIC), Some(normal::SHAPED), Some(normal::FULL)][self as usize]
    }
}

/// One way to model a region.
#[derive(Clone, Copy)]
pub struct Approach {
    pub level: Level,
    /// Whether the body of each innermost long loop is one statement.
    pub is_coarse: bool,
    /// Whether the normal form is wanted even if it says no more than the next level.
    pub insists: bool,
    pub is_for_device: bool,
}

/// What an attempt has found out about the others.
pub struct Outlook {
    /// The plainest level that would have come as far.
    pub needed: Level,
    /// The most statements that a coarse model would make one of.
    pub largest_body: usize,
}

/// A body with this many statements gets a coarse model to fall back on, and one with this many gets that first.
const LARGE_BODY: [usize; 2] = [5, 14];

fn attempt(site: &Site, approach: Approach) -> (Result<Option<Region>, Diagnostic>, Outlook) {
    let arena = Bump::new();
    let mut outlook = Outlook { needed: Level::Literal, largest_body: 0 };
    let budget = BUDGET.0 + BUDGET.1 * site.tokens.len() as u64;
    let result = scopc_isl::with_budget(budget, || extract(site, &arena, approach, &mut outlook));
    let reason = |stop| match stop {
        Stop::Refused(diagnostic) => diagnostic,
        Stop::Isl(error) => Diagnostic::new(site.place.pragma, error.to_string()),
    };
    (result.map_err(reason), outlook)
}

pub fn region(site: &Site, wanted: Selection) -> Result<Region, Diagnostic> {
    let macros = &site.outline.unit.macros;
    let size =
        |name| macros.get(name, site.offset).and_then(|found| found.body.first()).map(|size| size.text);
    if size("__SIZEOF_LONG__").is_some_and(|size| size != b"8") {
        return Err(Diagnostic::new(
            site.place.pragma,
            "targets whose `long` is not 64 bits wide are not supported",
        ));
    }
    // What was only detected has nothing to gain from a plainer model.
    let is_detected = wanted.autodetect && !wanted.keeps_loops && !wanted.is_for_device;
    let mut models = Vec::new();
    let mut refusal = None;
    let mut level = Some(if wanted.keeps_loops { Level::Reshaped } else { Level::Normal });
    while let Some(now) = level.filter(|_| !is_detected || models.is_empty()) {
        let insists = is_detected || wanted.insists;
        let approach =
            Approach { level: now, is_coarse: false, insists, is_for_device: wanted.is_for_device };
        let (result, Outlook { needed, largest_body }) = attempt(site, approach);
        match result {
            Ok(Some(mut region)) => {
                // No pass gives each iteration its own struct, but one statement can have its own.
                let has_own_struct = wanted.is_for_device
                    && region
                        .variable_ids()
                        .any(|id| region.variable(id).element.scalar().is_none() && region.own_depth(id) > 0);
                let is_large = !wanted.is_for_device && largest_body >= LARGE_BODY[0];
                if models.is_empty() && !wanted.keeps_loops && (is_large || has_own_struct) {
                    let coarse =
                        Approach { level: Level::Normal, is_coarse: true, insists: true, ..approach };
                    region.coarse = attempt(site, coarse).0.ok().flatten().map(Box::new);
                    region.has_large_body = has_own_struct || largest_body >= LARGE_BODY[1];
                }
                models.push(region);
            }
            Ok(None) => {}
            Err(reason) => refusal = Some(reason),
        }
        // It is only for helpers whose stores would change what a bolder level takes for fixed.
        let inlined = (refusal.is_some() && !wanted.keeps_loops).then_some(Level::Inlined);
        level = [Level::Reshaped, Level::Simplified]
            .into_iter()
            .chain(inlined)
            .chain([Level::Literal])
            .find(|plainer| *plainer < needed);
    }
    let chained =
        models.into_iter().rev().reduce(|plainer, model| Region { plainer: Some(plainer.into()), ..model });
    chained.ok_or_else(|| refusal.expect("the last reading gives a model or a refusal"))
}
