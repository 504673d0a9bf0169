//! Finds regions in a function that has no pragmas.

use bumpalo::Bump;

use crate::c::Scopes;
use crate::c::syntax::{Stmt, StmtKind};
use crate::text::Site;
use crate::{Region, Role, extract};

/// The longest runs of loops that have a model without barriers. `body` is all of a function's.
pub fn regions(body: &Site) -> Vec<Region> {
    let (arena, mut found) = (Bump::new(), Vec::new());
    let mut scopes = Scopes::new(body, &arena);
    let unit = body.outline.unit;
    // Code that has threads already is left alone.
    let is_threaded = unit
        .pragmas_before(body.body())
        .iter()
        .any(|one| one.words.first().is_some_and(|word| word.is_any(&["omp", "acc"])));
    if !is_threaded
        && !unit.is_renumbered
        && let Ok(statements) = scopes.statements()
    {
        search(body, statements, &mut found);
    }
    found
}

fn model(body: &Site, first: &Stmt, last: &Stmt) -> Option<Region> {
    let region = extract::region(body.outline.unit, &body.part(first.tokens.0..last.tokens.1 + 1)?).ok()?;
    let has_loop =
        region.statements.iter().any(|one| one.role == Role::Computation && !one.iterators.is_empty());
    (has_loop && !region.statements.iter().any(|one| one.is_barrier)).then_some(region)
}

fn search(body: &Site, statements: &[Stmt], found: &mut Vec<Region>) {
    let alone = |one: &Stmt| matches!(one.kind, StmtKind::For(_)).then(|| model(body, one, one)).flatten();
    let mut models = Vec::from_iter(statements.iter().map(|one| (one, alone(one))));
    for run in models.chunk_by_mut(|a, b| a.1.is_some() && b.1.is_some()) {
        match run {
            [(statement, None)] => match statement.kind {
                StmtKind::Block(inner) => search(body, inner, found),
                _ => statement
                    .parts()
                    .1
                    .into_iter()
                    .for_each(|inner| search(body, std::slice::from_ref(inner), found)),
            },
            [(first, _), .., (last, _)] if let Some(all) = model(body, first, last) => found.push(all),
            _ => found.extend(run.iter_mut().filter_map(|one| one.1.take())),
        }
    }
}
