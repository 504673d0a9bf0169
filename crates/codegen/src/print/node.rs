//! Prints the statements of the IR.

use scopc_frontend::VarId;

use super::Printer;
use crate::{Copy, Direction, Element, For, Node, Pace, Pragma, Value, While};

impl Printer<'_> {
    pub fn nodes(&mut self, nodes: &[Node]) {
        let outer = self.origin;
        for node in nodes {
            match node {
                Node::For(inner) => self.for_loop(inner),
                Node::If { .. } => {
                    self.branches(node, |this, header| this.open(header));
                    self.close();
                }
                Node::Instance(instance) => {
                    let before = self.origin.replace(instance.statement);
                    self.nodes(&instance.body);
                    self.origin = before;
                }
                Node::Origin(statement) => self.origin = Some(*statement),
                Node::Bind { counter, stem, value } => {
                    let value = self.int(value);
                    let name = self.counter(*counter, stem);
                    self.line(format!("long {name} = {value};"));
                }
                Node::Define(definition) => {
                    let text = self.definition(definition);
                    self.line(text + ";");
                }
                Node::Declare(variable, lengths) => {
                    let text = self.declaration(*variable, lengths);
                    let mark = if is_read(*variable, nodes) { "" } else { " __attribute__((__unused__))" };
                    self.line(format!("{text}{mark};"));
                }
                Node::Vectors(types) => {
                    self.vector_types(types).into_iter().for_each(|text| self.line(text + ";"))
                }
                Node::Copy(copy) => self.local_copy(copy),
                Node::Do(value) => self.line(format!("{};", self.value(value))),
                Node::While(inner) => self.while_loop(inner),
                Node::Jump(jump) => self.line(format!("{};", jump.keyword())),
                Node::Barrier => self.line(format!("{};", self.barrier)),
                Node::Pragma(pragma) => self.line(format!("#pragma {}", self.pragma(pragma))),
                Node::Fence => self.line("__asm__ volatile(\"\");"),
                Node::Filled(id) => {
                    self.line(format!("__asm__(\"\" : \"=m\"({}));", self.value(&Value::Temporary(*id))))
                }
                Node::Hidden(id) => {
                    self.line(format!("__asm__(\"\" : \"+r\"({}));", self.value(&Value::Temporary(*id))))
                }
                Node::Scan { total, is_inclusive } => {
                    let kind = if *is_inclusive { "inclusive" } else { "exclusive" };
                    self.scan_pragma(format!("omp scan {kind}({})", self.value(&Value::Temporary(*total))))
                }
                Node::Comment(text) => self.line(format!("/* {text} */")),
                Node::Block(body) => {
                    self.open("");
                    self.nodes(body);
                    self.close();
                }
            }
        }
        self.origin = outer;
    }

    fn local_copy(&mut self, Copy { direction, locals, body }: &Copy) {
        let names = Vec::from_iter(locals.iter().map(|local| self.value(local))).join(", ");
        self.line(match direction {
            Direction::In => format!("/* Fill {names}. */"),
            Direction::Out => format!("/* Write {names} back. */"),
        });
        self.nodes(body);
    }

    /// Prints an `if` and the `else if`s after it, and leaves the last block open.
    fn branches(&mut self, node: &Node, start: fn(&mut Self, &str)) {
        let Node::If { condition, then, otherwise } = node else { return };
        start(self, &format!("if ({})", self.value(condition)));
        self.body(then);
        match &otherwise[..] {
            [] => {}
            [next @ Node::If { .. }] => {
                self.branches(next, |this, header| this.reopen(&format!("else {header}")))
            }
            _ => {
                self.reopen("else");
                self.body(otherwise);
            }
        }
    }

    /// Prints `nodes` as all of a block that is already open.
    fn body(&mut self, nodes: &[Node]) {
        match nodes {
            [Node::Block(inner)] => self.nodes(inner),
            _ => self.nodes(nodes),
        }
    }

    fn while_loop(&mut self, inner: &While) {
        let text =
            |clause: &Option<Value>| clause.as_ref().map(|value| self.value(value)).unwrap_or_default();
        let condition = text(&inner.condition);
        let step = text(&inner.step);
        self.open(&match inner {
            While { tests_first: false, .. } => "do".to_owned(),
            While { condition: Some(_), step: None, .. } => format!("while ({condition})"),
            _ => format!("for (; {condition}; {step})"),
        });
        inner.pragma.iter().for_each(|text| self.line(format!("#pragma {text}")));
        self.body(&inner.body);
        self.close_before(&if inner.tests_first { String::new() } else { format!(" while ({condition});") });
    }

    fn for_loop(&mut self, inner: &For) {
        match inner.pragma.as_deref() {
            Some(scan @ Pragma::Scan(_)) => self.scan_pragma(self.pragma(scan)),
            Some(pragma) => self.line(format!("#pragma {}", self.pragma(pragma))),
            None => {}
        }
        let first = self.int(&inner.first);
        let test = match inner.last.constant == -1 && !inner.last.terms.is_empty() {
            true => format!("< {}", self.int(&(inner.last.clone() + 1))),
            false => format!("<= {}", self.int(&inner.last)),
        };
        let (first, step) = match (&inner.pace, inner.step) {
            (Pace::Each, 1) => (first, "++".to_owned()),
            (Pace::Each, step) => (first, format!(" += {step}")),
            (Pace::Lanes(lanes), _) => (first, format!(" += {}", self.value(&Value::Temporary(*lanes)))),
            (Pace::Dealt { share, shares }, step) => {
                let start = if first == "0" { String::new() } else { format!("{first} + ") };
                (format!("{start}{step}L * {share}"), format!(" += {step}L * {shares}"))
            }
        };
        let ty = if self.small.contains_key(&inner.counter) { "int" } else { "long" };
        self.open_with(|printer| {
            let name = printer.counter(inner.counter, &inner.stem);
            (format!("for ({ty} {name} = {first}; {name} {test}; {name}{step})"), ())
        });
        self.body(&inner.body);
        self.close();
    }
}

/// Whether `nodes` do more with `variable` than assign to it. The normal form may have replaced all its reads by values.
fn is_read(variable: VarId, nodes: &[Node]) -> bool {
    let is_own = |value: &Value| matches!(value, Value::Variable(id) | Value::Element(Element { variable: id, .. }) if *id == variable);
    let mut reads = 0;
    for node in nodes {
        node.walk(&mut |value| {
            reads += i64::from(is_own(value));
            reads -= i64::from(matches!(value, Value::Assign(_, target, _) if is_own(target)));
        });
    }
    reads > 0
}
