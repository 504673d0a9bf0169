//! When the struct behind a pointer is known to exist.
//!
//! The guard reads members such as `p->n` before the region starts. It may do so only where the
//! original is certain to go through `p` as well.

use std::collections::BTreeSet;

use scopc_isl::{Dim, Set};

use super::{Extractor, Result};
use crate::Diagnostic;
use crate::c::normal::witnessed;
use crate::c::syntax::Stmt;

impl Extractor<'_> {
    /// Notes the witnesses that `statement` reaches at once, in each instance of `domain`.
    pub(super) fn note_base_pointers(&mut self, statement: &Stmt, domain: &Set) -> Result<()> {
        for whole in
            statement.flat().iter().take_while(|statement| statement.jump().is_none()).filter_map(witnessed)
        {
            // The way to a base pointer leads through those that its text starts with.
            let ends = whole.match_indices(['-', '.', '[']).map(|found| found.0).chain([whole.len()]);
            for base_pointer in ends.map(|end| &whole[..end]) {
                let known = self
                    .base_pointers
                    .get(base_pointer)
                    .map_or(domain.params(), |known| known.union(&domain.params()?))?;
                self.base_pointers.insert(base_pointer.to_owned(), known.coalesce()?);
            }
        }
        Ok(())
    }

    /// The value of [`crate::Region::base_pointers`].
    pub(super) fn ordered_base_pointers(&self) -> Result<Vec<(String, Set)>> {
        let mut pending =
            BTreeSet::from_iter(self.variables.iter().filter_map(|variable| variable.base_pointer.as_ref()));
        let mut ordered = Vec::new();
        'found: while !pending.is_empty() {
            for (base_pointer, loaded) in
                self.base_pointers.iter().filter(|_| !self.effects.has_opaque_statements)
            {
                let is_inside = |other: &&String| {
                    *other != base_pointer
                        && base_pointer.match_indices(&other[..]).any(|(at, _)| {
                            let is_word = |next: char| next.is_alphanumeric() || next == '_';
                            !base_pointer[..at].ends_with(|last| is_word(last) || ">.".contains(last))
                                && !base_pointer[at + other.len()..].starts_with(is_word)
                        })
                };
                if !pending.contains(base_pointer) || pending.iter().any(is_inside) {
                    continue;
                }
                // Whatever the members that cannot be read yet.
                let mut missed = loaded.complement()?;
                for at in 0..missed.dim(Dim::Param)? {
                    let name = missed.space()?.dim_name(Dim::Param, at)?;
                    let variable =
                        self.variables.iter().find(|variable| Some(&variable.tuple) == name.as_ref());
                    // An invariant may be computed from any of them.
                    let is_waiting = |variable: &crate::Variable| match &variable.base_pointer {
                        Some(one) => pending.contains(one),
                        None => {
                            variable.origin == crate::Origin::Value
                                && pending.iter().any(|text| {
                                    variable.name.contains(&text[..]) && variable.name.contains(['>', '['])
                                })
                        }
                    };
                    if variable.is_some_and(is_waiting) {
                        missed = missed.eliminate(Dim::Param, at, 1)?;
                    }
                }
                if !missed.is_universe()? {
                    ordered.push((base_pointer.clone(), missed.complement()?.coalesce()?));
                    pending.remove(base_pointer);
                    continue 'found;
                }
            }
            return Err(Diagnostic::new(self.scopes.site.place.pragma, "a struct may not exist").into());
        }
        Ok(ordered)
    }
}
