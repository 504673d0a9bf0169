//! Finds the first run of statements in a function that pet's model can hold.

use bumpalo::Bump;

use super::{Options, Read, Reader};
use crate::c::Scopes;
use crate::c::syntax::{Stmt, StmtKind};
use crate::pet::Scop;
use crate::pet::term::NodeKind;
use crate::text::Site;

struct Run<'a> {
    statements: &'a [Stmt<'a>],
    /// Whether an unsupported statement of the function's outermost block follows it.
    is_cut: bool,
}

/// The model of that run, if there is one. `site` is the whole body of the function.
pub fn detected(site: &Site, options: &Options) -> Read<Option<Scop>> {
    let arena = Bump::new();
    let mut scopes = Scopes::for_pet(site, &arena);
    let body = scopes.statements()?;
    let mut trial = Reader::new(scopes, options, body);
    let Some(Run { statements: statements @ ([first @ last] | [first, .., last]), is_cut }) =
        trial.first_run(body, true)
    else {
        return Ok(None);
    };
    let mut reader = Reader::new(trial.scopes, options, body);
    let root = match std::ptr::eq(statements, body) {
        true => reader.block(statements, |_| Ok(None))?.into(),
        false => NodeKind::Block(reader.nodes(statements)?, false).into(),
    };
    let tokens = first.tokens.0..last.tokens.1 + 1;
    let dead = reader.dead_variables(&root, site.block..if is_cut { tokens.start } else { 0 }, tokens.end);
    let place = site.outline.unit.unmarked_place(first.span.join(last.span));
    reader.finish(root, dead, &place, tokens).map(Some)
}

impl<'a> Reader<'a> {
    fn first_run(&mut self, mut statements: &'a [Stmt<'a>], is_outermost: bool) -> Option<Run<'a>> {
        loop {
            let is_unsupported = |statement: &'a Stmt<'a>| {
                self.scopes.check(statement).is_err() || self.node(statement).is_err()
            };
            let Some(end) = statements.iter().position(is_unsupported) else {
                return statements
                    .iter()
                    .any(|statement| {
                        statement.expressions().next().is_some() || statement.declared().next().is_some()
                    })
                    .then_some(Run { statements, is_cut: false });
            };
            // The declarations that a function starts with stay outside.
            let is_preamble =
                |statement: &&Stmt| matches!(statement.kind, StmtKind::Declaration(..) | StmtKind::Block([]));
            let start = statements[..end].iter().take_while(is_preamble).filter(|_| is_outermost).count();
            if start < end {
                return Some(Run { statements: &statements[start..end], is_cut: true });
            }
            let inside = match statements[end].kind {
                StmtKind::Block(inner) => self.first_run(inner, false),
                StmtKind::Declaration(..) => None,
                StmtKind::For(header) => self.first_run(std::slice::from_ref(&header.body), false),
                _ => statements[end]
                    .parts()
                    .1
                    .into_iter()
                    .find_map(|inner| self.first_run(std::slice::from_ref(inner), false)),
            };
            if let Some(run) = inside {
                return Some(Run { is_cut: false, ..run });
            }
            statements = &statements[end + 1..];
        }
    }
}
