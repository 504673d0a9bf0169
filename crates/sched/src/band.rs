//! Finds a permutable band for a strongly connected set of statements.

use scopc_isl::{NodeKind, Result, UnionMap};
use scopc_scop::{Scop, StmtId};

use crate::graph::among;
use crate::nest::{Scheduler, Scope};
use crate::{Feature, Row, search};

/// The most iterations of a loop over the neighbours of a point.
const WINDOW: f64 = 9.0;

/// The loops of the source, each before those inside it.
pub fn source_rows(scop: &Scop) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    let mut pending = vec![scop.schedule.root()?];
    while let Some(node) = pending.pop() {
        if node.kind()? == NodeKind::Band {
            rows.extend(Row::of_band(scop, &node)?);
        }
        for at in (0..node.n_children()?).rev() {
            pending.push(node.child(at)?);
        }
    }
    Ok(rows)
}

impl Scheduler<'_> {
    pub fn band(&self, statements: &[StmtId], dependences: &UnionMap, scope: &Scope) -> Result<Vec<Row>> {
        let source = self.source_band(statements, dependences, scope)?;
        if scope.tiles > 0 {
            // The tile's own rows are permutable with the loops outside as well, which jamming needs
            // where dependences are left.
            let inherited = self.useful(&scope.inherited, statements, scope);
            let needed = source.len() + usize::from(source.is_empty() || dependences.is_empty()?);
            return Ok(if inherited.len() >= needed { inherited } else { source });
        }
        if statements.iter().all(|id| self.rank(*id, scope, &source) == 0)
            || !self.is_worth_a_search(statements, scope)
        {
            return Ok(source);
        }
        let mut found = self.useful(&search::band(self.scop, statements, dependences), statements, scope);
        // Skewed tiles along a stencil's window would only cut its steps in time short.
        let lead = self.lead(statements, scope);
        found.retain(|row| {
            let Some(at) = row.source_loop(lead) else { return true };
            self.shape(lead).spans[at] > WINDOW
                || row.slope(lead)[..at].iter().all(|factor| *factor == 0)
                || self.options.tile_size.is_some()
        });
        let is_better =
            found.len() > source.len() && !self.is_askew(&found, &source, statements, dependences, scope)?;
        Ok(if is_better { found } else { source })
    }

    /// Whether `found` mixes two loops that are parallel inside the `source` band. Its tiles would be diamonds with short rows.
    fn is_askew(
        &self,
        found: &[Row],
        source: &[Row],
        statements: &[StmtId],
        dependences: &UnionMap,
        scope: &Scope,
    ) -> Result<bool> {
        let lead = self.lead(statements, scope);
        let outer = source.iter().filter_map(|row| row.source_loop(lead)).max().map_or(0, |last| last + 1);
        if outer == 0
            || found
                .iter()
                .all(|row| row.slope(lead)[outer..].iter().filter(|factor| **factor != 0).count() < 2)
        {
            return Ok(false);
        }
        source
            .iter()
            .try_fold(among(self.scop, dependences, &[lead])?, |left, row| row.ties(&left, 1))?
            .is_empty()
    }

    /// The outermost loops that the source has around all of `statements`, while they are permutable.
    ///
    /// The dependences follow the source's order, and those of a cycle cannot all be ordered by its
    /// sequences. So there is such a loop unless one statement is left, with nothing to order.
    pub fn source_band(
        &self,
        statements: &[StmtId],
        dependences: &UnionMap,
        scope: &Scope,
    ) -> Result<Vec<Row>> {
        let mut band = Vec::new();
        for row in self.source_rows.iter().filter(|row| statements.iter().all(|id| row.covers(*id))) {
            let row = row.only(statements);
            if !row.respects(dependences)? {
                break;
            }
            if self.is_new(&row, statements, scope, &band) || band.is_empty() && row.carries(dependences)? {
                band.push(row);
            }
        }
        Ok(band)
    }

    /// The rows that could be the next loop around a device's work: those of the source, those `found`, and their wavefront.
    pub fn outer_rows(
        &self,
        statements: &[StmtId],
        dependences: &UnionMap,
        found: Vec<Row>,
        scope: &Scope,
    ) -> Result<Vec<Row>> {
        let source = self.source_band(statements, dependences, scope)?;
        let mut carrying = Vec::new();
        for row in if found.len() > source.len() { &found } else { &source } {
            carrying.extend(row.carries(dependences)?.then(|| row.clone()));
        }
        let mut rows = [&source[..source.len().min(1)], &carrying].concat();
        if let [first, rest @ ..] = &carrying[..] {
            rows.push(rest.iter().try_fold(first.clone(), |sum, row| sum.plus(row))?);
        }
        let mut distinct: Vec<Row> = Vec::new();
        for row in rows {
            if !distinct.iter().any(|other| statements.iter().all(|id| other.slope(*id) == row.slope(*id))) {
                distinct.push(row);
            }
        }
        Ok(distinct)
    }

    pub fn is_new(&self, row: &Row, statements: &[StmtId], scope: &Scope, before: &[Row]) -> bool {
        let with = [before, std::slice::from_ref(row)].concat();
        statements.iter().any(|id| self.rank(*id, scope, &with) < self.rank(*id, scope, before))
    }

    /// Those of `rows` that tell apart instances which the ones before do not.
    pub fn useful(&self, rows: &[Row], statements: &[StmtId], scope: &Scope) -> Vec<Row> {
        let mut band = Vec::new();
        for row in rows.iter().filter(|row| statements.iter().all(|id| row.covers(*id))) {
            if self.is_new(row, statements, scope, &band) {
                band.push(row.only(statements));
            }
        }
        band
    }

    /// A deeper band is for tiling, which data in the cache needs only for blocks or vectors.
    fn is_worth_a_search(&self, statements: &[StmtId], scope: &Scope) -> bool {
        let choices = &self.options.choices;
        let is_forced = self.options.tile_size.is_some();
        (is_forced
            || !choices.sizes.is_empty()
            || self.is_large_product(self.lead(statements, scope), scope)
            || self.is_large_chain(statements, scope)
            || self.footprint(statements, scope) > self.options.machine.cache())
            && choices.allow(Feature::Skewing)
            && choices.allow(Feature::Tiles)
            && !self.is_serialised(statements, scope)
            && (is_forced || !self.has_work_array(statements, scope))
    }

    /// Whether the deepest loop fills a work array anew in two loops or more. Skewing those would gain little.
    fn has_work_array(&self, statements: &[StmtId], scope: &Scope) -> bool {
        let deepest = self.rank(self.lead(statements, scope), scope, &[]);
        statements.iter().any(|id| {
            let mut references = self.shape(*id).references.iter();
            self.rank(*id, scope, &[]) == deepest
                && references.any(|reference| {
                    reference.writes
                        && !reference.reads
                        && reference.subscripts.len() + 2 <= self.shape(*id).depth()
                })
        })
    }

    /// Whether the deepest loop writes a scalar, which leaves no other order.
    pub fn is_serialised(&self, statements: &[StmtId], scope: &Scope) -> bool {
        let deepest = self.rank(self.lead(statements, scope), scope, &[]);
        let serialises = |id: &StmtId| {
            let mut references = self.shape(*id).references.iter();
            self.rank(*id, scope, &[]) == deepest
                && references.any(|reference| reference.writes && reference.subscripts.is_empty())
        };
        statements.iter().any(serialises)
    }
}
