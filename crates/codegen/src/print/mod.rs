//! Prints loop trees as C.

mod expr;

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use scopc_frontend::{Region, VarId};
use scopc_scop::StmtId;

use crate::names::{Named, Names};
use crate::{For, Node, Value, While};

/// What a back end adds to loops.
pub trait Dialect {
    /// The pragma before a loop, without `#pragma`.
    fn pragma(&self, _: &Printer, _: &For) -> Option<String> {
        None
    }

    /// If the loop's iterations are dealt out in turn: the number of this share, and of shares.
    fn share(&self, _: &For) -> Option<(String, String)> {
        None
    }

    /// Prints the first lines in a loop.
    fn enter(&self, _: &mut Printer, _: &For, _has_pragma: bool) {}
}

/// Plain C.
impl Dialect for () {}

/// A macro for integer expressions, which is defined only if it is used.
struct Helper {
    name: String,
    definition: &'static str,
    used: Cell<bool>,
}

pub struct Printer<'a> {
    region: &'a Region,
    names: Names<'a>,
    min: Helper,
    max: Helper,
    floor: Helper,
    /// The last value of each counter that is an `int` from 0, by its depth.
    small: HashMap<usize, i128>,
    /// Each line, with its level of nesting and the statement that it comes from.
    lines: Vec<(usize, String, Option<StmtId>)>,
    origin: Option<StmtId>,
    /// Whether the user's file will be built as C++.
    pub is_cpp: bool,
    /// The statements whose stores through pointers go through `scopc_probe_store`.
    pub(crate) watched: Vec<StmtId>,
    /// The state of `names` at each open brace.
    blocks: Vec<usize>,
}

impl<'a> Printer<'a> {
    /// `taken` holds the names that new ones must avoid.
    pub fn new(region: &'a Region, taken: &'a HashSet<String>) -> Printer<'a> {
        let mut names = Names::new(taken);
        let mut helper = |stem, definition| Helper {
            name: names.bind(Named::Other, stem),
            definition,
            used: false.into(),
        };
        let min = helper("scopc_min", "(x, y) ((x) < (y) ? (x) : (y))");
        let max = helper("scopc_max", "(x, y) ((x) > (y) ? (x) : (y))");
        let floor = helper("scopc_floor", "(x, y) ((x) / (y) - ((x) % (y) < 0))");
        Printer {
            region,
            names,
            min,
            max,
            floor,
            small: HashMap::new(),
            lines: Vec::new(),
            origin: None,
            is_cpp: false,
            watched: Vec::new(),
            blocks: Vec::new(),
        }
    }

    /// A new name, up to the end of the current block.
    pub fn fresh(&mut self, stem: &str) -> String {
        self.names.bind(Named::Other, stem)
    }

    /// Gives a variable a new name, up to the end of the current block.
    pub fn rename(&mut self, id: VarId) -> String {
        self.names.bind(Named::Variable(id), &self.region.variable(id).name)
    }

    /// Names the counter of a loop, up to the end of the current block.
    pub fn counter(&mut self, depth: usize, stem: &str) -> String {
        self.names.bind(Named::Counter(depth), stem)
    }

    /// Makes the counter at `depth` an `int` from 0 to `last`, or a `long` again.
    pub fn set_narrow(&mut self, depth: usize, last: Option<i128>) {
        self.small.remove(&depth);
        self.small.extend(last.map(|last| (depth, last)));
    }

    /// Names a temporary for an element of `variable`, up to the end of the current block.
    pub fn temporary(&mut self, number: usize, variable: VarId) -> String {
        self.names
            .bind(Named::Temporary(number), &format!("{}_{number}", self.region.variable(variable).stem()))
    }

    /// Names a temporary, and returns the text of its [`Node::Define`].
    pub fn definition(&mut self, number: usize, stem: &str, form: &str, parts: &[Value]) -> String {
        let name = self.names.bind(Named::Temporary(number), stem);
        let (start, end) = form.split_once('@').expect("a definition has a name");
        let (first, rest) = parts.split_at(start.matches('$').count());
        self.filled(start, first) + &name + &self.filled(end, rest)
    }

    pub fn variable(&self, id: VarId) -> &str {
        self.names.get(Named::Variable(id)).unwrap_or(&self.region.variable(id).name)
    }

    pub fn line(&mut self, text: impl Into<String>) {
        self.lines.push((self.blocks.len(), text.into(), self.origin));
    }

    /// Starts a block after `header`, which may be empty.
    pub fn open(&mut self, header: &str) {
        self.line(format!("{header} {{").trim_start());
        self.blocks.push(self.names.mark());
    }

    /// As [`Printer::open`], where `header` also binds names for the block, and may return more.
    pub fn open_with<T>(&mut self, header: impl FnOnce(&mut Self) -> (String, T)) -> T {
        let mark = self.names.mark();
        let (text, result) = header(self);
        self.line(format!("{text} {{"));
        self.blocks.push(mark);
        result
    }

    fn leave(&mut self) {
        self.names.release(self.blocks.pop().expect("a block is open"));
    }

    pub fn close(&mut self) {
        self.close_before("");
    }

    /// Closes a block, with `rest` on the same line.
    pub fn close_before(&mut self, rest: &str) {
        self.leave();
        self.line(format!("}}{rest}"));
    }

    /// Closes a block, and opens another after `header` on the same line.
    pub fn reopen(&mut self, header: &str) {
        self.leave();
        self.open(&format!("}} {header}"));
    }

    /// The number of lines so far.
    pub fn position(&self) -> usize {
        self.lines.len()
    }

    /// Before each line so far, puts the `#line` that `number` gives for the statement that it comes from.
    pub fn mark_lines(&mut self, number: impl Fn(Option<StmtId>) -> usize) {
        for line in std::mem::take(&mut self.lines) {
            self.lines.extend([(0, format!("#line {}", number(line.2)), None), line]);
        }
    }

    /// All lines, for C++ that has `scopc_min`, `scopc_max` and `scopc_floor` as functions. Nested macros would grow
    /// beyond what a device's compiler can take.
    pub fn finish_bare(self) -> Vec<String> {
        [&self.min, &self.max, &self.floor].into_iter().for_each(|helper| helper.used.set(false));
        self.finish(0).1
    }

    /// All lines, between the definitions of the macros that they use and their removal. The lines
    /// from position `split` on are in the second list. Directives are not indented.
    pub fn finish(self, split: usize) -> (Vec<String>, Vec<String>) {
        let indent = &self.region.place.indent;
        let mut head: Vec<_> =
            (self.lines.into_iter())
                .map(|(level, text, _)| {
                    if text.starts_with('#') { text } else { format!("{indent}{}{text}", "  ".repeat(level)) }
                })
                .collect();
        let mut tail = head.split_off(split);
        let used = || [&self.min, &self.max, &self.floor].into_iter().filter(|helper| helper.used.get());
        head.splice(0..0, used().map(|helper| format!("#define {}{}", helper.name, helper.definition)));
        tail.extend(used().map(|helper| format!("#undef {}", helper.name)));
        (head, tail)
    }

    pub fn nodes(&mut self, nodes: &[Node], dialect: &dyn Dialect) {
        let outer = self.origin;
        for node in nodes {
            match node {
                Node::For(inner) => self.for_loop(inner, dialect),
                Node::If { .. } => {
                    self.branches(node, dialect, |this, header| this.open(header));
                    self.close();
                }
                Node::Instance(instance) => {
                    let before = self.origin.replace(instance.statement);
                    self.nodes(&instance.body, dialect);
                    self.origin = before;
                }
                Node::Origin(statement) => self.origin = Some(*statement),
                Node::Let { temporary, variable, value } => {
                    let value =
                        value.as_ref().map(|value| format!(" = {}", self.value(value))).unwrap_or_default();
                    let name = self.temporary(*temporary, *variable);
                    self.line(format!(
                        "{} {name}{value};",
                        self.region.variable(*variable).element.unqualified()
                    ));
                }
                Node::Bind { depth, stem, value } => {
                    let value = self.int(value);
                    let name = self.counter(*depth, stem);
                    self.line(format!("long {name} = {value};"));
                }
                Node::Define { temporary, stem, form, parts } => {
                    let text = self.definition(*temporary, stem, form, parts);
                    self.line(format!("{text};"));
                }
                Node::Do(value) => self.line(format!("{};", self.value(value))),
                Node::Declare(variable, lengths) => {
                    let text = self.declaration(*variable, lengths);
                    let mark = if is_read(*variable, nodes) { "" } else { " __attribute__((__unused__))" };
                    self.line(format!("{text}{mark};"));
                }
                Node::While(inner) => self.while_loop(inner, dialect),
                Node::Jump(keyword) => self.line(format!("{keyword};")),
                Node::Block(body) => {
                    self.open("");
                    self.nodes(body, dialect);
                    self.close();
                }
            }
        }
        self.origin = outer;
    }

    /// Prints an `if` and the `else if`s after it, and leaves the last block open.
    fn branches(&mut self, node: &Node, dialect: &dyn Dialect, start: fn(&mut Self, &str)) {
        let Node::If { condition, then, otherwise } = node else { return };
        start(self, &format!("if ({})", self.value(condition)));
        self.body(then, dialect);
        match &otherwise[..] {
            [] => {}
            [next @ Node::If { .. }] => {
                self.branches(next, dialect, |this, header| this.reopen(&format!("else {header}")))
            }
            _ => {
                self.reopen("else");
                self.body(otherwise, dialect);
            }
        }
    }

    /// Prints `nodes` as all of a block that is already open.
    fn body(&mut self, nodes: &[Node], dialect: &dyn Dialect) {
        match nodes {
            [Node::Block(inner)] => self.nodes(inner, dialect),
            _ => self.nodes(nodes, dialect),
        }
    }

    /// Renames a variable of one statement, and returns its declaration.
    pub fn declaration(&mut self, id: VarId, lengths: &[Value]) -> String {
        let ty = self
            .region
            .variable(id)
            .ty
            .with_lengths(&mut lengths.iter().map(|length| format!("({})", self.value(length))));
        ty.writable().declare(&self.rename(id))
    }

    fn while_loop(&mut self, inner: &While, dialect: &dyn Dialect) {
        let text =
            |clause: &Option<Value>| clause.as_ref().map(|value| self.value(value)).unwrap_or_default();
        let (condition, step) = (text(&inner.condition), text(&inner.step));
        self.open(&match inner {
            While { tests_first: false, .. } => "do".to_owned(),
            While { condition: Some(_), step: None, .. } => format!("while ({condition})"),
            _ => format!("for (; {condition}; {step})"),
        });
        self.body(&inner.body, dialect);
        self.close_before(&if inner.tests_first { String::new() } else { format!(" while ({condition});") });
    }

    fn for_loop(&mut self, inner: &For, dialect: &dyn Dialect) {
        let pragma = dialect.pragma(self, inner);
        if let Some(pragma) = &pragma {
            self.line(format!("#pragma {pragma}"));
        }
        let mut first = self.int(&inner.first);
        let test = match inner.last.constant == -1 && !inner.last.terms.is_empty() {
            true => format!("< {}", self.int(&(inner.last.clone() + 1))),
            false => format!("<= {}", self.int(&inner.last)),
        };
        let mark = self.names.mark();
        let name = self.counter(inner.depth, &inner.stem);
        let mut step = if inner.step == 1 { "++".to_owned() } else { format!(" += {}", inner.step) };
        if let Some((share, shares)) = dialect.share(inner) {
            let start = if first == "0" { String::new() } else { format!("{first} + ") };
            (first, step) =
                (format!("{start}{}L * {share}", inner.step), format!(" += {}L * {shares}", inner.step));
        }
        let ty = if self.small.contains_key(&inner.depth) { "int" } else { "long" };
        self.open(&format!("for ({ty} {name} = {first}; {name} {test}; {name}{step})"));
        dialect.enter(self, inner, pragma.is_some());
        self.body(&inner.body, dialect);
        self.close();
        self.names.release(mark);
    }
}

/// Whether `nodes` do more with `variable` than assign to it. The normal form may have replaced all its reads by values.
fn is_read(variable: VarId, nodes: &[Node]) -> bool {
    let is_own = |value: &Value| matches!(value, Value::Variable(id) | Value::Element(crate::Element { variable: id, .. }) if *id == variable);
    let mut reads = 0;
    for node in nodes {
        node.walk(&mut |value| {
            reads += i64::from(is_own(value));
            reads -= i64::from(matches!(value, Value::Assign(_, target, _) if is_own(target)));
        });
    }
    reads > 0
}
