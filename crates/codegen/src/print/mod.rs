//! The one printer of C, and of the C++ of devices. This module keeps the lines and the names in scope.

mod definition;
mod expr;
mod node;
mod pragma;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use scopc_frontend::{Region, VarId};
use scopc_scop::StmtId;

use crate::names::{Named, Names};
use crate::{CounterId, Shared, TempId};

/// The lines of each [`Shared`] definition that some code uses, by its stem.
pub type SharedDefinitions = BTreeMap<&'static str, Vec<String>>;

pub struct Printer<'a> {
    region: &'a Region,
    names: Names<'a>,
    shared: RefCell<SharedDefinitions>,
    /// The last value of each counter that is an `int` from 0.
    small: HashMap<CounterId, i128>,
    /// Each line, with its level of nesting and the statement that it comes from.
    lines: Vec<(usize, String, Option<StmtId>)>,
    origin: Option<StmtId>,
    /// Whether the user's file will be built as C++.
    pub is_cpp: bool,
    /// The call for a [`crate::Node::Barrier`].
    pub barrier: &'static str,
    /// The statements whose stores through pointers go through `scopc_probe_store`.
    pub(crate) watched: Vec<StmtId>,
    /// The state of `names` at each open brace.
    blocks: Vec<usize>,
}

impl<'a> Printer<'a> {
    /// `taken` holds the names that new ones must avoid.
    pub fn new(region: &'a Region, taken: &'a HashSet<String>) -> Printer<'a> {
        Printer {
            region,
            names: Names::new(taken),
            shared: RefCell::default(),
            small: HashMap::new(),
            lines: Vec::new(),
            origin: None,
            is_cpp: false,
            barrier: "",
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

    /// Names a counter, up to the end of the current block.
    pub fn counter(&mut self, counter: CounterId, stem: &str) -> String {
        self.names.bind(Named::Counter(counter), stem)
    }

    /// Makes a counter an `int` from 0 to `last`, or a `long` again.
    pub fn set_narrow(&mut self, counter: CounterId, last: Option<i128>) {
        self.small.remove(&counter);
        self.small.extend(last.map(|last| (counter, last)));
    }

    /// Names a temporary, up to the end of the current block.
    pub fn temporary(&mut self, id: TempId, stem: &str) -> String {
        self.names.bind(Named::Temporary(id), stem)
    }

    /// The name of `shared`, which the file now has to define.
    pub fn shared(&self, shared: &Shared) -> String {
        let name = self.names.shared(shared.stem);
        self.shared.borrow_mut().entry(shared.stem).or_insert_with(|| (shared.lines)(&name));
        name
    }

    /// Those that the lines so far use. A device's header has `scopc_min`, `scopc_max` and `scopc_floor` as functions, since
    /// nested macros would grow beyond what its compiler can take.
    pub fn take_shared(&mut self) -> SharedDefinitions {
        self.shared.take()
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

    /// All lines. Directives are not indented.
    pub fn finish(self) -> Vec<String> {
        let indent = &self.region.place.indent;
        let indented = |(level, text, _): (usize, String, _)| {
            if text.starts_with('#') { text } else { format!("{indent}{}{text}", "  ".repeat(level)) }
        };
        self.lines.into_iter().map(indented).collect()
    }
}
