//! When the struct behind a pointer is known to exist.
//!
//! The guard reads members such as `p->n` before the region starts. It may do so only where the
//! original is certain to go through `p` as well.

use std::collections::BTreeSet;

use scopc_isl::{Dim, Set};

use super::{Extractor, Result};
use crate::Diagnostic;
use crate::c::syntax::{Expr, Stmt, StmtKind};

impl Extractor<'_> {
    /// Notes the pointers that `statement` goes through at once, in each instance of `domain`.
    pub(super) fn note_holders(&mut self, statement: &Stmt, domain: &Set) -> Result<()> {
        let first = match statement.kind {
            StmtKind::Expr(expr)
            | StmtKind::Declare(_, Some(expr))
            | StmtKind::If(expr, ..)
            | StmtKind::While(expr, _) => vec![expr],
            StmtKind::For(header) => {
                header.counted().map(|header| vec![header.first, header.condition]).unwrap_or_default()
            }
            StmtKind::Block(inner)
                if statement.parts().1.iter().all(|one| matches!(one.kind, StmtKind::Expr(_))) =>
            {
                return inner.iter().try_for_each(|one| self.note_holders(one, domain));
            }
            _ => Vec::new(),
        };
        for object in first.into_iter().flat_map(Expr::unconditional).filter_map(Expr::object) {
            let Some(holder) = &self.scopes.object(object).holder else { continue };
            let known =
                self.holders.get(holder).map_or(domain.params(), |known| known.union(&domain.params()?))?;
            self.holders.insert(holder.clone(), known.coalesce()?);
        }
        Ok(())
    }

    /// The value of [`crate::Region::holders`].
    pub(super) fn ordered_holders(&self) -> Result<Vec<(String, Set)>> {
        let mut pending =
            BTreeSet::from_iter(self.variables.iter().filter_map(|variable| variable.holder.as_ref()));
        let mut ordered = Vec::new();
        'found: while !pending.is_empty() {
            for (holder, loaded) in self.holders.iter().filter(|_| !self.effects.has_barriers) {
                if !pending.contains(holder) {
                    continue;
                }
                // Whatever the members that cannot be read yet.
                let mut missed = loaded.complement()?;
                for at in 0..missed.dim(Dim::Param)? {
                    let name = missed.space()?.dim_name(Dim::Param, at)?;
                    let variable =
                        self.variables.iter().find(|variable| Some(&variable.tuple) == name.as_ref());
                    if variable
                        .and_then(|variable| variable.holder.as_ref())
                        .is_some_and(|one| pending.contains(one))
                    {
                        missed = missed.eliminate(Dim::Param, at, 1)?;
                    }
                }
                if !missed.is_universe()? {
                    ordered.push((holder.clone(), missed.complement()?.coalesce()?));
                    pending.remove(holder);
                    continue 'found;
                }
            }
            return Err(Diagnostic::new(self.scopes.site.place.pragma, "a struct may not exist").into());
        }
        Ok(ordered)
    }
}
