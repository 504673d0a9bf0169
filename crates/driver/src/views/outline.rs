//! A tree with facts at its nodes, as JSON and as indented text.

use std::fmt::Write;

use serde::Serialize;
use serde_json::{Map, Value, json};

#[derive(Default, Serialize)]
pub struct Node {
    pub kind: &'static str,
    /// The name, operator or spelling.
    pub text: String,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub ty: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    /// The text of a statement's line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[serde(flatten)]
    pub facts: Map<String, Value>,
    pub children: Vec<Node>,
}

pub fn both_forms(nodes: &[Node]) -> (Value, String) {
    let mut outline = String::new();
    nodes.iter().for_each(|node| node.write(&mut outline, 0));
    (json!(nodes), outline)
}

impl Node {
    pub fn new(kind: &'static str, text: impl ToString, children: Vec<Node>) -> Node {
        Node { kind, text: text.to_string(), children, ..Node::default() }
    }

    pub fn with(mut self, name: &str, fact: impl Into<Value>) -> Node {
        self.facts.insert(name.to_owned(), fact.into());
        self
    }

    /// This node at byte `offset` of the file `text`.
    pub fn at(self, text: &[u8], offset: usize) -> Node {
        let start = text[..offset].iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        let line = 1 + text[..start].iter().filter(|byte| **byte == b'\n').count();
        let column = 1 + String::from_utf8_lossy(&text[start..offset]).chars().count();
        Node { line: Some(line), column: Some(column), ..self }
    }

    /// This node with the text of its line.
    pub fn quoting(self, text: &[u8]) -> Node {
        let line = self.line.and_then(|line| text.split(|byte| *byte == b'\n').nth(line.checked_sub(1)?));
        Node {
            source: line
                .filter(|_| !text.is_empty())
                .map(|line| String::from_utf8_lossy(line).trim().to_owned()),
            ..self
        }
    }

    fn write(&self, outline: &mut String, indent: usize) {
        let part =
            |prefix, value: Option<String>| value.map(|value| format!("{prefix}{value}")).unwrap_or_default();
        let [line, column] = [self.line, self.column].map(|number| number.map(|number| number.to_string()));
        let after = [
            part(": ", self.ty.clone()),
            part("  @", line),
            part(":", column),
            part("  ", self.source.clone()),
        ];
        _ = writeln!(
            outline,
            "{:indent$}{}{}",
            "",
            format!("{} {}", self.kind, self.text).trim_end(),
            after.concat()
        );
        let plain = |fact: &Value| fact.as_str().map_or_else(|| fact.to_string(), str::to_owned);
        for (name, fact) in &self.facts {
            let text = fact
                .as_array()
                .map_or_else(|| plain(fact), |all| Vec::from_iter(all.iter().map(plain)).join(" "));
            _ = writeln!(outline, "{:indent$}| {name}: {text}", "");
        }
        self.children.iter().for_each(|child| child.write(outline, indent + 2));
    }
}
