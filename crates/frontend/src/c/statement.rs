//! Turns lang-c's statements into the region's syntax tree.

use lang_c::ast::{BlockItem, Declaration, ForInitializer, ForStatement, Initializer, Label, Statement};
use lang_c::span::Node;

use super::scope::{Binding, Bindings, Scopes};
use super::syntax::{ExprKind, Loop, Stmt, StmtKind};
use crate::{Diagnostic, Span, Storage, TypeKind};

impl<'a> Scopes<'a> {
    /// Parses and types the region.
    pub fn region(&mut self) -> Result<&'a [Stmt<'a>], Diagnostic> {
        let site = self.site;
        let items = (self.parse(site.tokens.clone(), ""))
            .map_err(|token| Diagnostic::unsupported(site.span(token), "this syntax"))?;
        if site.unbraced && items.len() != 1 {
            return Err(Diagnostic::new(
                site.place.pragma,
                "this region starts inside a statement and ends outside it",
            )
            .with_hint("put braces around the body of the statement before it"));
        }
        let statements = self.items(&items)?;
        let is_variable = |binding: &Binding| matches!(binding, Binding::Object(_));
        if !self.reading.blocks[0].values().all(is_variable) {
            return Err(Diagnostic::new(
                site.place.pragma,
                "a type declared at the top level of a region is not supported",
            ));
        }
        Ok(statements)
    }

    fn items(&mut self, items: &[Node<BlockItem>]) -> Result<&'a [Stmt<'a>], Diagnostic> {
        let mut statements = Vec::new();
        for item in items {
            match &item.node {
                BlockItem::Declaration(declaration) => {
                    statements.extend(self.declaration_statements(declaration)?)
                }
                BlockItem::Statement(statement) => statements.push(self.statement(statement)?),
                BlockItem::StaticAssert(_) => {}
            }
        }
        Ok(self.arena.alloc_slice_copy(&statements))
    }

    fn in_block<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.reading.blocks.push(Bindings::new());
        let result = read(self);
        self.reading.blocks.pop();
        result
    }

    fn declaration_statements(
        &mut self,
        declaration: &Node<Declaration>,
    ) -> Result<Vec<Stmt<'a>>, Diagnostic> {
        let mut statements = Vec::new();
        self.declare(declaration, &mut |scopes, id, declarator| {
            let (object, span) = (scopes.object(id).clone(), scopes.span(declarator.span));
            let refuse = |what| Err(Diagnostic::unsupported(span, what));
            match object.ty.shape().1.kind {
                _ if object.storage != Storage::Region => {
                    return refuse("a `static` or `extern` declaration");
                }
                TypeKind::Opaque(what) => return refuse(what),
                TypeKind::Scalar(_) if !object.ty.is_pointer() => {}
                _ => return refuse("declaring a pointer or a function"),
            }
            if object.ty.size().is_none() {
                return refuse("declaring an array without a constant size");
            }
            let initial = match declarator.node.initializer.as_ref().map(|initializer| &initializer.node) {
                Some(Initializer::Expression(value)) => {
                    let value = scopes.expression(value)?;
                    let target = scopes.whole_element(
                        id,
                        &[],
                        &object.ty,
                        scopes.span(declarator.node.declarator.span),
                    )?;
                    Some(scopes.assign(None, target, value, span))
                }
                Some(Initializer::List(_)) => return refuse("an initialiser list"),
                None => None,
            };
            // Even without a value here, the variable has none before the region.
            if initial.is_none() {
                scopes.assigned.push(id);
            }
            statements.push(Stmt { kind: StmtKind::Declare(id, initial), span });
            Ok(())
        })?;
        Ok(statements)
    }

    fn statement(&mut self, node: &Node<Statement>) -> Result<Stmt<'a>, Diagnostic> {
        let span = self.span(node.span);
        let refuse = |what| Err(Diagnostic::unsupported(span, what));
        let kind = match &node.node {
            Statement::Expression(Some(expr)) => StmtKind::Expr(self.expression(expr)?),
            Statement::Expression(None) => StmtKind::Block(&[]),
            Statement::Compound(items) => StmtKind::Block(self.in_block(|scopes| scopes.items(items))?),
            // A jump to the label lands in the original text, which the output keeps.
            Statement::Labeled(labeled) if matches!(labeled.node.label.node, Label::Identifier(_)) => {
                return self.statement(&labeled.node.statement);
            }
            Statement::If(branch) => {
                let condition = self.expression(&branch.node.condition)?;
                let then = self.arena.alloc(self.statement(&branch.node.then_statement)?);
                let otherwise =
                    branch.node.else_statement.as_ref().map(|other| self.statement(other)).transpose()?;
                StmtKind::If(condition, then, otherwise.map(|other| &*self.arena.alloc(other)))
            }
            Statement::For(header) => {
                StmtKind::For(self.in_block(|scopes| scopes.for_loop(&header.node, span))?)
            }
            Statement::While(_) | Statement::DoWhile(_) => return refuse("a `while` loop"),
            Statement::Switch(_) | Statement::Labeled(_) => return refuse("`switch`"),
            Statement::Goto(_) => return refuse("`goto`"),
            Statement::Continue => return refuse("`continue`"),
            Statement::Break => return refuse("`break`"),
            Statement::Return(_) => return refuse("`return`"),
            Statement::Asm(_) => return refuse("`asm`"),
        };
        Ok(Stmt { kind, span })
    }

    fn for_loop(&mut self, header: &ForStatement, span: Span) -> Result<&'a Loop<'a>, Diagnostic> {
        let (init, declares) = match &header.initializer.node {
            ForInitializer::Expression(expr) => (Some(self.expression(expr)?), false),
            ForInitializer::Declaration(declaration) => match self.declaration_statements(declaration)?[..] {
                [Stmt { kind: StmtKind::Declare(_, init), .. }] => (init, true),
                _ => (None, true),
            },
            _ => (None, false),
        };
        let counter = init.and_then(|init| match init.kind {
            ExprKind::Assign(None, target, _) if target.ty.is_integer() => target.as_scalar(),
            _ => None,
        });
        let (Some(init), Some(counter), Some(condition), Some(step)) =
            (init, counter, &header.condition, &header.step)
        else {
            return Err(Diagnostic::unsupported(span, "a loop of this form")
                .with_hint("write it as `for (i = FIRST; CONDITION; i += STEP)`, with one integer counter"));
        };
        let (condition, step) = (self.expression(condition)?, self.expression(step)?);
        let before = self.assigned.len();
        let body = self.statement(&header.statement)?;
        if self.assigned[before..].contains(&counter) {
            let message =
                format!("the body of this loop changes its counter `{}`", self.object(counter).name);
            return Err(Diagnostic::new(init.span, message));
        }
        Ok(self.arena.alloc(Loop { counter, declares, init, condition, step, body }))
    }
}
