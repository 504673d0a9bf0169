//! Takes over what the normal form relies on, and its text.

use scopc_isl::{Set, Space};

use super::{Extractor, Result};
use crate::c::normal::Printer;
use crate::c::syntax::{ObjectId, Stmt, StmtKind};
use crate::{Assumption, Diagnostic, Normal, Scan, TypeKind};

impl<'a> Extractor<'a> {
    pub(super) fn check_reliance(&mut self, region: &'a Stmt<'a>) -> Result<()> {
        let form = &self.form;
        let span = self.scopes.site.place.pragma;
        let mentioned = region.mentioned();
        let is_loose = |table: &ObjectId| mentioned.contains(table) && !form.tables.contains_key(table);
        if !form.fixed.iter().chain(form.tables.keys()).all(|object| self.is_fixed(*object))
            || form.unchanged_tables.iter().any(is_loose)
            || !(form.tables.is_empty() && form.unchanged_tables.is_empty())
                && self.effects.has_opaque_statements
        {
            return Err(Diagnostic::new(span, "a size or a pointer may change in the region").into());
        }
        // The guard tests that no pointer writes to them.
        for object in form.fixed.clone() {
            let id = self.variable(object, span)?;
            self.variables[id.0].is_relied_on = true;
            if self.scopes.object(object).ty.scalar().is_some_and(|ty| ty.is_integer()) {
                self.parameter(object, &Space::set(0)?, span)?;
            }
        }
        Ok(())
    }

    pub(super) fn assume_tests(&mut self) -> Result<()> {
        let everywhere = Set::universe(&Space::set(0)?)?;
        for (test, otherwise) in self.form.tests.clone() {
            let Some(holds) = self.exactly(Self::condition, test, &everywhere)? else {
                return Err(
                    Diagnostic::new(test.span, format!("scopc cannot test whether {otherwise}")).into()
                );
            };
            let holds = holds.params()?;
            if !self.context.is_subset(&holds)? {
                self.assumptions.push(Assumption {
                    holds,
                    span: test.span,
                    otherwise: otherwise.into(),
                    remedy: None,
                });
            }
        }
        Ok(())
    }

    pub(super) fn normal(&mut self, region: &'a Stmt<'a>) -> Result<Normal> {
        // From the last, since each scan needs only earlier ones.
        let all = std::mem::take(&mut self.form.scans);
        let mut used = Vec::<usize>::new();
        for (at, scan) in all.iter().enumerate().rev() {
            let is_needed =
                |end| self.ids.contains_key(end) || used.iter().any(|later| all[*later].needs.contains(end));
            if scan.ends.iter().any(is_needed) {
                used.insert(0, at);
            }
        }
        let mut scans = Vec::new();
        let span = region.span;
        let space = Space::set(0)?;
        for (number, scan) in used.iter().map(|at| &all[*at]).enumerate() {
            scan.ends.iter().try_for_each(|end| self.parameter(*end, &space, span).map(drop))?;
            let needs = (0..number)
                .filter(|earlier| all[used[*earlier]].ends.iter().any(|end| scan.needs.contains(end)));
            let ends = scan.ends.map(|end| self.ids[&end]);
            scans.push(Scan {
                ends,
                needs: needs.collect(),
                is_deep: scan.is_deep,
                lines: scan.lines.clone(),
            });
        }
        let scopes = &self.scopes;
        let form = &self.form;
        let after = scopes.block(&form.after, region);
        let returns = |statement: &&&'a Stmt<'a>| {
            statement.walk().iter().any(|part| matches!(part.kind, StmtKind::Return(_)))
        };
        let named = [after.mentioned(), region.mentioned()].concat();
        let text = |whole: &'a Stmt<'a>| {
            let mut printer = Printer::new(scopes, &named);
            printer.statements(&whole.flat());
            printer.finish()
        };
        let outer =
            form.outer.iter().filter(|object| self.ids.contains_key(object) || named.contains(object));
        let declaration = |object: &ObjectId| {
            if let Some(constant) = scopes.constant_declaration(*object) {
                return constant;
            }
            let found = scopes.object(*object);
            let zero =
                if matches!(found.ty.kind, TypeKind::Record(_) | TypeKind::Array(..)) { "{0}" } else { "0" };
            format!("{} __attribute__((__unused__)) = {zero};", found.ty.declare(&found.name))
        };
        let mut tests = Vec::new();
        for test in form.tests.iter().filter(|test| crate::c::evaluate(test.0).is_none_or(|holds| holds == 0))
        {
            let text = scopes.text_of(test.0);
            tests.extend((!tests.contains(&text)).then_some(text));
        }
        Ok(Normal {
            declarations: outer.map(declaration).collect(),
            scans,
            tests,
            before: form.before.clone(),
            body: text(region),
            after: text(after),
            exit_lines: after
                .parts()
                .1
                .last()
                .filter(returns)
                .map_or(0, |exit| text(scopes.block(&[**exit], region)).len()),
            always_returns: !scopes.may_complete(after),
            has_copies: form.has_copies,
        })
    }
}
