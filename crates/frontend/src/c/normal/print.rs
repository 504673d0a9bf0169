//! Prints typed trees as C.

use std::collections::{HashMap, HashSet};

use super::places::witnessed;
use crate::c::Scopes;
use crate::c::syntax::{Expr, ExprKind, Loop, ObjectId, Stmt, StmtKind};
use crate::{BinaryOp, Storage};

/// How tightly an expression binds, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Comma,
    Assignment,
    Logic,
    Comparison,
    Sum,
    Product,
    Unary,
    Postfix,
}

pub struct Printer<'s, 'a> {
    scopes: &'s Scopes<'a>,
    /// The names of the variables that have been declared.
    names: HashMap<ObjectId, String>,
    taken: HashSet<String>,
    lines: Vec<String>,
    depth: usize,
    /// A line that goes before the next loop.
    pub pragma: Option<String>,
}

impl<'a> Scopes<'a> {
    /// The text of an expression that names only variables from outside the region.
    pub(crate) fn text_of(&self, expr: &Expr<'a>) -> String {
        Printer::new(self, &[]).expr(expr, Level::Assignment)
    }

    /// The same, which can be the operand of any operator but a postfix one.
    pub(crate) fn operand_text(&self, expr: &Expr<'a>) -> String {
        Printer::new(self, &[]).expr(expr, Level::Unary)
    }
}

impl<'s, 'a> Printer<'s, 'a> {
    /// No declaration will hide one of `visible`.
    pub fn new(scopes: &'s Scopes<'a>, visible: &[ObjectId]) -> Printer<'s, 'a> {
        let outside = visible
            .iter()
            .map(|object| scopes.object(*object))
            .filter(|object| object.storage != Storage::Region);
        let words =
            outside.flat_map(|object| object.name.split(|next: char| !next.is_alphanumeric() && next != '_'));
        Printer {
            scopes,
            names: HashMap::new(),
            taken: words.map(str::to_owned).collect(),
            lines: Vec::new(),
            depth: 0,
            pragma: None,
        }
    }

    pub fn finish(self) -> Vec<String> {
        self.lines
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.lines.push("  ".repeat(self.depth) + text.as_ref());
    }

    fn expr(&self, expr: &Expr<'a>, least: Level) -> String {
        use BinaryOp::*;
        let at = |operand, level| self.expr(operand, level);
        let (level, text) = match expr.kind {
            ExprKind::Element(object, subscripts) => {
                let name = self.names.get(&object).unwrap_or(&self.scopes.object(object).name);
                (
                    Level::Postfix,
                    subscripts
                        .iter()
                        .fold(name.clone(), |all, one| format!("{all}[{}]", at(one, Level::Comma))),
                )
            }
            ExprKind::Member(base, name) => (Level::Postfix, format!("{}.{name}", at(base, Level::Postfix))),
            ExprKind::Index(base, subscript) => {
                (Level::Postfix, format!("{}[{}]", at(base, Level::Postfix), at(subscript, Level::Comma)))
            }
            ExprKind::Address(place) => (Level::Unary, format!("&{}", at(place, Level::Postfix))),
            ExprKind::Integer(_, text) | ExprKind::Float(text) | ExprKind::Text(text) => {
                (if text.starts_with('-') { Level::Unary } else { Level::Postfix }, text.to_owned())
            }
            ExprKind::Unary(op, operand) if op.is_postfix() => {
                (Level::Postfix, at(operand, Level::Postfix) + op.symbol())
            }
            ExprKind::Unary(op, operand) => {
                (Level::Unary, op.symbol().to_owned() + &at(operand, Level::Postfix))
            }
            ExprKind::Binary(op, a, b) => {
                let (level, left, right) = match op {
                    Mul | Div | Rem => (Level::Product, Level::Product, Level::Unary),
                    Add | Sub => (Level::Sum, Level::Sum, Level::Product),
                    And | Or => (Level::Logic, Level::Comparison, Level::Comparison),
                    Comma => (Level::Comma, Level::Comma, Level::Assignment),
                    _ if op.is_comparison() => (Level::Comparison, Level::Sum, Level::Sum),
                    _ => (Level::Logic, Level::Product, Level::Product),
                };
                (level, format!("{} {} {}", at(a, left), op.symbol(), at(b, right)))
            }
            ExprKind::Assign(op, target, value) => (
                Level::Assignment,
                format!(
                    "{} {}= {}",
                    at(target, Level::Unary),
                    op.map_or("", BinaryOp::symbol),
                    at(value, Level::Assignment)
                ),
            ),
            ExprKind::Conditional(test, a, b) => (
                Level::Assignment,
                format!(
                    "{} ? {} : {}",
                    at(test, Level::Comparison),
                    at(a, Level::Logic),
                    at(b, Level::Logic)
                ),
            ),
            ExprKind::Call(callee, arguments) => {
                let arguments = Vec::from_iter(arguments.iter().map(|one| at(one, Level::Assignment)));
                let (name, arguments) = match &arguments[..] {
                    [pointer, rest @ ..] if callee.is_through_pointer() => (format!("({pointer})"), rest),
                    all => (callee.name.to_owned(), all),
                };
                (Level::Postfix, format!("{name}({})", arguments.join(", ")))
            }
            ExprKind::Cast(operand, _) => {
                (Level::Unary, format!("({}){}", self.scopes.ty(expr.ty), at(operand, Level::Unary)))
            }
            ExprKind::Convert(operand) => return at(operand, least),
        };
        if level < least { format!("({text})") } else { text }
    }

    fn declaration(&mut self, object: ObjectId, initial: Option<&Expr<'a>>) -> String {
        let found = self.scopes.object(object);
        let scopes = self.scopes;
        let lengths = Vec::from_iter(
            scopes.lengths_of(object).into_iter().map(|length| self.expr(length, Level::Assignment)),
        );
        // Any name of the file may be a macro, a type or a function that the code needs.
        let is_free = |(at, name): &(usize, String)| {
            let site = scopes.site;
            !self.taken.contains(name)
                && (*at == 0 && !site.outline.mentions.contains_key(&name[..])
                    || !scopes.unit().has_name(name))
        };
        let numbered = (1..).map(|number| format!("{}_{number}", found.name));
        let name = match scopes.is_top_level(object) {
            true => found.name.clone(),
            false => {
                [found.name.clone()]
                    .into_iter()
                    .chain(numbered)
                    .enumerate()
                    .find(is_free)
                    .expect("the candidates do not end")
                    .1
            }
        };
        let text = found.ty.writable().with_lengths(&mut lengths.into_iter()).declare(&name);
        self.taken.insert(name.clone());
        self.names.insert(object, name);
        initial.map_or(text.clone(), |store| {
            format!("{text} = {}", self.expr(store.operands()[1], Level::Assignment))
        })
    }

    fn block(&mut self, header: &str, body: &Stmt<'a>, end: &str) {
        let taken = self.taken.clone();
        self.line(format!("{header} {{").trim_start());
        self.depth += 1;
        self.statements(&body.flat());
        self.depth -= 1;
        self.line(format!("}}{end}"));
        self.taken = taken;
    }

    pub fn statements(&mut self, statements: &[Stmt<'a>]) {
        statements
            .iter()
            .filter(|statement| witnessed(statement).is_none())
            .for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Stmt<'a>) {
        let whole = |this: &Self, expr: Option<&Expr<'a>>| {
            expr.map(|expr| this.expr(expr, Level::Comma)).unwrap_or_default()
        };
        let text = match statement.kind {
            StmtKind::Expr(expr) => whole(self, Some(expr)),
            StmtKind::Declare(object, initial) => self.declaration(object, initial),
            StmtKind::Break => "break".into(),
            StmtKind::Continue => "continue".into(),
            StmtKind::Return(value) => format!("return {}", whole(self, value)).trim_end().into(),
            StmtKind::If(test, then, otherwise) => {
                self.block(&format!("if ({})", whole(self, Some(test))), then, "");
                return otherwise.into_iter().for_each(|other| self.block("else", other, ""));
            }
            StmtKind::While(test, body) => {
                return self.block(&format!("while ({})", whole(self, Some(test))), body, "");
            }
            StmtKind::Do(body, test) => {
                return self.block("do", body, &format!(" while ({});", whole(self, Some(test))));
            }
            StmtKind::For(header @ Loop { init, condition, step, body }) => {
                let taken = self.taken.clone();
                let first = match init.map(Stmt::flat).unwrap_or_default()[..] {
                    [] => String::new(),
                    [Stmt { kind: StmtKind::Expr(expr), .. }] => whole(self, Some(expr)),
                    [Stmt { kind: StmtKind::Declare(object, initial), .. }] => {
                        self.declaration(object, initial)
                    }
                    ref several => {
                        let rest = Loop { init: None, ..*header }.around(*body, statement, self.scopes);
                        return self.block(
                            "",
                            self.scopes.block(&[several, &[rest]].concat(), statement),
                            "",
                        );
                    }
                };
                if let Some(pragma) = self.pragma.take() {
                    self.lines.extend(["#ifdef _OPENMP".into(), pragma, "#endif".into()]);
                }
                self.block(
                    &format!("for ({first}; {}; {})", whole(self, *condition), whole(self, *step)),
                    body,
                    "",
                );
                self.taken = taken;
                return;
            }
            StmtKind::Block(_) | StmtKind::Declaration(..) => return self.statements(&statement.flat()),
            _ => unreachable!("the region has been checked"),
        };
        self.line(text + ";");
    }
}
