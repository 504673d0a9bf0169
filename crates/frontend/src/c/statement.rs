//! Turns lang-c's statements into the region's syntax tree.
//!
//! What cannot be read becomes an unsupported statement, so that the rest stays usable.

use lang_c::ast::{BlockItem, Declaration, ForInitializer, ForStatement, Initializer, Label, Statement};
use lang_c::span::{Node, Span};

use super::scope::{Binding, Bindings, Scopes};
use super::syntax::{Loop, Stmt, StmtKind};
use crate::{Diagnostic, Storage, TypeKind};

type Read<T> = Result<T, Diagnostic>;

impl<'a> Scopes<'a> {
    /// `header` with a condition that always holds, if it has none.
    pub fn tested(&mut self, header: &'a Loop<'a>, span: crate::Span) -> &'a Loop<'a> {
        let always = self.node(super::syntax::ExprKind::Integer(Some(1), "1"), crate::Scalar::Int, span);
        self.arena.alloc(Loop { condition: header.condition.or(Some(always)), ..*header })
    }

    /// Parses and types the site's statements.
    pub fn statements(&mut self) -> Read<&'a [Stmt<'a>]> {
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
        Ok(self.items(&items))
    }

    /// As [`Scopes::statements`], but all must be supported and none may jump out.
    pub fn region(&mut self) -> Read<&'a [Stmt<'a>]> {
        let statements = self.statements()?;
        statements.iter().try_for_each(|statement| self.check(statement))?;
        self.check_top_level().map(|()| statements)
    }

    /// Fails if the statements that have been read declare anything but variables at their top level.
    pub fn check_top_level(&self) -> Read<()> {
        let is_variable = |binding: &Binding| matches!(binding, Binding::Object(_));
        if !self.state.blocks[0].values().all(is_variable) {
            return Err(Diagnostic::new(
                self.site.place.pragma,
                "a type declared at the top level of a region is not supported",
            ));
        }
        Ok(())
    }

    /// Fails if `statement` has a part that could not be read, or jumps out.
    pub fn check(&self, statement: &'a Stmt<'a>) -> Read<()> {
        for part in statement.walk() {
            match part.kind {
                StmtKind::Unsupported(at, _) => return Err(self.refusals[at].clone()),
                StmtKind::Return(_) => return Err(Diagnostic::unsupported(part.span, "`return`")),
                _ => {}
            }
        }
        statement.jump().map_or(Ok(()), |jump| {
            Err(Diagnostic::new(jump.span, "this jump leaves the region")
                .with_hint("put the pragmas around the whole loop"))
        })
    }

    /// Why the first statement at or below `tree` that could not be read, and is no `goto`, could not be.
    pub(super) fn first_refusal(&self, tree: &'a Stmt<'a>) -> Option<Diagnostic> {
        tree.walk().into_iter().find_map(|part| match part.kind {
            StmtKind::Unsupported(at, _) if !self.gotos.contains_key(&at) => Some(self.refusals[at].clone()),
            _ => None,
        })
    }

    /// An unsupported statement in the place of `at`.
    pub(super) fn refused(&mut self, reason: Diagnostic, at: &Stmt<'a>) -> Stmt<'a> {
        self.refusals.push(reason);
        at.with(StmtKind::Unsupported(self.refusals.len() - 1, &[]))
    }

    pub(super) fn items(&mut self, items: &[Node<BlockItem>]) -> &'a [Stmt<'a>] {
        let mut statements = Vec::new();
        for item in items {
            match &item.node {
                BlockItem::Declaration(declaration) => {
                    statements.push(self.declaration_statement(declaration))
                }
                BlockItem::Statement(statement) => statements.push(*self.statement(statement)),
                BlockItem::StaticAssert(_) => {}
            }
        }
        self.arena.alloc_slice_copy(&statements)
    }

    pub(super) fn in_block<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.state.blocks.push(Bindings::new());
        let result = read(self);
        self.state.blocks.pop();
        result
    }

    /// The statement at `span`. `inside` is kept if it has no `kind`.
    pub(super) fn located(&mut self, kind: Read<StmtKind<'a>>, inside: &[Stmt<'a>], span: Span) -> Stmt<'a> {
        let kind = kind.unwrap_or_else(|reason| {
            self.refusals.push(reason);
            StmtKind::Unsupported(self.refusals.len() - 1, self.arena.alloc_slice_copy(inside))
        });
        let tokens = self.fragment().tokens(span);
        Stmt { kind, span: self.span(span), label: None, tokens: (tokens.start, tokens.end - 1) }
    }

    fn declaration_statement(&mut self, declaration: &Node<Declaration>) -> Stmt<'a> {
        let mut declared = Vec::new();
        let mut refusal = None;
        let tokens = self.fragment().tokens(declaration.span);
        let defines_type = self.unit().tokens[tokens].iter().any(|token| token.is_any(&["{", "typedef"]));
        self.declare(declaration, &mut |scopes, id, declarator| {
            let object = scopes.object(id).clone();
            let span = scopes.span(declarator.span);
            let refuse = |what| Err(Diagnostic::unsupported(span, what));
            let known = scopes.literals.len();
            let is_constant = object.ty.shape().1.qualifiers.constant;
            let is_usable = !matches!(object.ty.shape().1.kind, TypeKind::Opaque(_)) && !scopes.is_for_pet;
            let is_plain = |node: &Node<Initializer>| {
                matches!(node.node, Initializer::Expression(_))
                    && !matches!(object.ty.kind, TypeKind::Array(..))
            };
            let listed = declarator.node.initializer.as_ref().filter(|node| match object.storage {
                Storage::Static => is_usable && is_constant && !object.ty.is_pointer(),
                storage => is_usable && storage == Storage::Region && !is_plain(node),
            });
            if let Some(initializer) = listed {
                let at = scopes.located(Ok(StmtKind::Block(&[])), &[], declarator.span);
                match scopes.initialised(id, initializer, &at) {
                    Ok(all) => declared.extend(all),
                    Err(reason) => _ = refusal.get_or_insert(reason),
                }
                return;
            }
            let initial = match (
                &object.ty.shape().1.kind,
                declarator.node.initializer.as_ref().map(|node| &node.node),
            ) {
                _ if object.storage != Storage::Region => refuse("a `static` or `extern` declaration"),
                (TypeKind::Opaque(what), _) => refuse(what),
                (TypeKind::Function(..), _) if scopes.is_for_pet || !object.ty.is_pointer() => {
                    refuse("declaring a function")
                }
                (_, None) => Ok(None),
                (_, Some(Initializer::Expression(value)))
                    if !matches!(object.ty.kind, TypeKind::Array(..)) =>
                {
                    scopes.expression(value).and_then(|value| {
                        let target = scopes.variable(id, scopes.span(declarator.node.declarator.span))?;
                        Ok(Some(scopes.assign(None, target, value, span)))
                    })
                }
                _ => refuse("an initialiser list"),
            };
            let literals = |initial: Option<_>| Ok((scopes.declare_literals(known, false)?, initial));
            match initial.and_then(literals) {
                Ok((literals, initial)) => {
                    declared.extend(literals);
                    declared.push(scopes.located(Ok(StmtKind::Declare(id, initial)), &[], declarator.span))
                }
                Err(reason) => _ = refusal.get_or_insert(reason),
            }
        });
        let kind = StmtKind::Declaration(self.arena.alloc_slice_copy(&declared), defines_type);
        self.located(refusal.map_or(Ok(kind), Err), &[], declaration.span)
    }

    pub(super) fn statement(&mut self, node: &Node<Statement>) -> &'a Stmt<'a> {
        // A jump to the label lands in the original text, which the output keeps.
        if let Statement::Labeled(labeled) = &node.node
            && let Label::Identifier(name) = &labeled.node.label.node
        {
            let label = Some(&*self.arena.alloc_str(&name.node.name));
            let mut inner = self.statement(&labeled.node.statement);
            if inner.label.is_some() && !self.is_for_pet {
                inner = self.block(&[*inner], inner);
            }
            return self.arena.alloc(Stmt { label, ..*inner });
        }
        let mut inside = Vec::new();
        let known = self.literals.len();
        let kind = self.statement_kind(node, &mut inside);
        let statement = self.located(kind, &inside, node.span);
        if self.literals.len() == known {
            return self.arena.alloc(statement);
        }
        match self.declare_literals(known, statement.is_loop()) {
            Ok(literals) => self.block(&[&literals[..], &[statement]].concat(), &statement),
            Err(reason) => self.arena.alloc(self.refused(reason, &statement)),
        }
    }

    fn child(&mut self, node: &Node<Statement>, inside: &mut Vec<Stmt<'a>>) -> &'a Stmt<'a> {
        let child = self.statement(node);
        inside.push(*child);
        child
    }

    fn statement_kind(&mut self, node: &Node<Statement>, inside: &mut Vec<Stmt<'a>>) -> Read<StmtKind<'a>> {
        Ok(match &node.node {
            Statement::Expression(Some(expr)) => StmtKind::Expr(self.expression(expr)?),
            Statement::Expression(None) => StmtKind::Block(&[]),
            Statement::Compound(items) => StmtKind::Block(self.in_block(|scopes| scopes.items(items))),
            Statement::If(branch) => {
                let condition = self.expression(&branch.node.condition);
                let then = self.child(&branch.node.then_statement, inside);
                let otherwise = branch.node.else_statement.as_ref().map(|other| self.child(other, inside));
                StmtKind::If(condition?, then, otherwise)
            }
            Statement::For(header) => {
                StmtKind::For(self.in_block(|scopes| scopes.for_loop(&header.node, inside))?)
            }
            Statement::While(header) => {
                let condition = self.expression(&header.node.expression);
                let body = self.child(&header.node.statement, inside);
                StmtKind::While(condition?, body)
            }
            Statement::DoWhile(header) => StmtKind::Do(
                self.child(&header.node.statement, inside),
                self.expression(&header.node.expression)?,
            ),
            Statement::Continue => StmtKind::Continue,
            Statement::Break => StmtKind::Break,
            Statement::Return(value) => {
                StmtKind::Return(value.as_ref().map(|value| self.expression(value)).transpose()?)
            }
            Statement::Switch(_) | Statement::Labeled(_) if self.is_for_pet => {
                return self.unsupported(node.span, "`switch`");
            }
            Statement::Switch(switch) => {
                let at = self.located(Ok(StmtKind::Break), &[], node.span);
                self.switch(&switch.node, &at)?
            }
            Statement::Labeled(_) => {
                return self.unsupported(node.span, "a `case` that is not directly in its `switch`");
            }
            Statement::Goto(label) => {
                let at = self.located(Ok(StmtKind::Break), &[], node.span);
                self.goto(self.arena.alloc_str(&label.node.name), &at).kind
            }
            Statement::Asm(_) => return self.unsupported(node.span, "`asm`"),
        })
    }

    fn for_loop(&mut self, header: &ForStatement, inside: &mut Vec<Stmt<'a>>) -> Read<&'a Loop<'a>> {
        let init = match &header.initializer.node {
            ForInitializer::Expression(expr) => {
                let kind = self.expression(expr).map(StmtKind::Expr);
                Some(self.located(kind, &[], expr.span))
            }
            ForInitializer::Declaration(declaration) => Some(self.declaration_statement(declaration)),
            ForInitializer::Empty | ForInitializer::StaticAssert(_) => None,
        };
        let [condition, step] = [&header.condition, &header.step]
            .map(|clause| clause.as_ref().map(|expr| self.expression(expr)).transpose());
        let init = init.map(|init| &*self.arena.alloc(init));
        let body = *self.child(&header.statement, inside);
        Ok(self.arena.alloc(Loop { init, condition: condition?, step: step?, body }))
    }
}
