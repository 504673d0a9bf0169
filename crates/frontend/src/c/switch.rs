//! Reads a `switch` as a chain of `if`s on its value. Each `break` becomes a `goto` to the chain's end.

use lang_c::ast::{BlockItem, Label, Statement, SwitchStatement};
use lang_c::span::Node;

use super::expression::Lowered;
use super::jumps;
use super::scope::Scopes;
use super::syntax::{Expr, Stmt, StmtKind};
use crate::{BinaryOp, Diagnostic, Scalar};

/// The statements from one run of labels up to the next.
#[derive(Default)]
struct Section<'a> {
    /// The least value of each `case`, and the greatest of a range.
    cases: Vec<(&'a Expr<'a>, Option<&'a Expr<'a>>)>,
    is_default: bool,
    body: Vec<Stmt<'a>>,
}

impl<'a> Scopes<'a> {
    pub(super) fn switch(
        &mut self,
        written: &SwitchStatement,
        at: &Stmt<'a>,
    ) -> Result<StmtKind<'a>, Diagnostic> {
        let given = self.expression(&written.expression)?;
        let ty = given
            .ty
            .integer()
            .ok_or_else(|| Diagnostic::unsupported(given.span, "this `switch`"))?
            .promoted();
        let mut sections = self.in_block(|scopes| scopes.sections(&written.statement, ty))?;
        let mut all = Vec::new();
        let end = self.new_label();
        for number in 0..sections.len() {
            let (own, later) = sections[number..].split_first_mut().expect("the section exists");
            let later = Vec::from_iter(later.iter().flat_map(|section| section.body.clone()));
            all.extend(self.lift_declarations(&mut own.body, &later));
        }
        // Nothing leads to the statements before the first label.
        sections.remove(0);

        let runs_on = |section: &Section<'a>| self.may_complete(self.block(&section.body, at));
        let mut groups = Vec::from_iter(sections.chunk_by(|earlier, _| runs_on(earlier)));
        groups.sort_by_key(|group| group.iter().any(|section| section.is_default));
        let mut value = given;
        if self.has_effects(given) || groups.len() < sections.len() {
            let copy = self.local("value", ty.into());
            all.push(self.defined(copy, given, at));
            value = self.named(copy, given.span);
        }
        let mut chain = None;
        for group in groups.into_iter().rev() {
            let mut body = Vec::new();
            for (count, section) in group.iter().enumerate() {
                let test = self.selects(value, &group[..count], &group[count..]).filter(|_| count > 0);
                if let Some(test) = test {
                    body = vec![at.with(StmtKind::If(test, self.block(&body, at), None))];
                }
                body.extend(&section.body);
            }
            let body = self.block(&body, at);
            chain = Some(match group.iter().any(|section| section.is_default) {
                true => body,
                false => {
                    let test = self.selects(value, group, &[]).expect("a section has a label");
                    self.arena.alloc(at.with(StmtKind::If(test, body, chain)))
                }
            });
        }
        if let Some(chain) = chain {
            all.push(*jumps::redirected(self, chain, |kind| matches!(kind, StmtKind::Break), end));
        }
        all.push(Stmt { label: Some(end), ..at.with(StmtKind::Block(&[])) });
        Ok(self.block(&all, at).kind)
    }

    /// The first has the statements before any label.
    fn sections(&mut self, body: &Node<Statement>, ty: Scalar) -> Result<Vec<Section<'a>>, Diagnostic> {
        let mut sections = vec![Section::default()];
        match &body.node {
            Statement::Compound(items) => {
                for item in items {
                    match &item.node {
                        BlockItem::Statement(statement) => self.add_to(&mut sections, statement, ty)?,
                        _ => {
                            let last = sections.len() - 1;
                            sections[last].body.extend(self.items(std::slice::from_ref(item)))
                        }
                    }
                }
            }
            _ => self.add_to(&mut sections, body, ty)?,
        }
        // These may hold a label that could not be read.
        let unread =
            sections[0].body.iter().find_map(|statement| self.first_refusal(self.arena.alloc(*statement)));
        unread.map_or(Ok(sections), Err)
    }

    fn add_to(
        &mut self,
        sections: &mut Vec<Section<'a>>,
        mut statement: &Node<Statement>,
        ty: Scalar,
    ) -> Result<(), Diagnostic> {
        let mut section = Section::default();
        let value = |scopes: &mut Self, node| -> Lowered<'a> {
            let value = scopes.expression(node)?;
            Ok(if value.ty.scalar().is_some_and(|own| own.common(ty) == ty) {
                value
            } else {
                scopes.cast(value, ty)
            })
        };
        while let Statement::Labeled(labeled) = &statement.node {
            match &labeled.node.label.node {
                Label::Identifier(_) => break,
                Label::Case(only) => section.cases.push((value(self, only)?, None)),
                Label::CaseRange(range) => {
                    section.cases.push((value(self, &range.node.low)?, Some(value(self, &range.node.high)?)))
                }
                Label::Default => section.is_default = true,
            }
            statement = &labeled.node.statement;
        }
        if section.is_default || !section.cases.is_empty() {
            sections.push(section);
        }
        let statement = self.statement(statement);
        let last = sections.len() - 1;
        // Control may enter at a label inside it, even where the statement looks unreachable.
        if let Some(refusal) = self.first_refusal(statement) {
            return Err(refusal);
        }
        sections[last].body.push(*statement);
        Ok(())
    }

    /// Whether `value` leads to one of `sections`, given that it leads to one of them or of `others`.
    fn selects(
        &mut self,
        value: &'a Expr<'a>,
        sections: &[Section<'a>],
        others: &[Section<'a>],
    ) -> Option<&'a Expr<'a>> {
        if sections.iter().any(|section| section.is_default) {
            let other = self.selects(value, others, &[])?;
            return Some(self.negated(other));
        }
        let mut any = None;
        for (low, high) in sections.iter().flat_map(|section| &section.cases) {
            let test = match high {
                None => self.op(value, BinaryOp::Eq, low),
                Some(high) => {
                    let above = self.op(value, BinaryOp::Ge, low);
                    let below = self.op(value, BinaryOp::Le, high);
                    self.op(above, BinaryOp::And, below)
                }
            };
            any = Some(any.map_or(test, |earlier| self.op(earlier, BinaryOp::Or, test)));
        }
        any
    }
}
