//! A program around one region, which can be made smaller.

/// A line of the region, or a header and the statements in its braces.
#[derive(Clone)]
pub struct Node {
    pub text: String,
    pub body: Option<Vec<Node>>,
}

#[derive(Clone)]
pub struct Program(pub Vec<Node>);

fn text(nodes: &[Node], indent: usize) -> String {
    let line = |node: &Node| match &node.body {
        Some(body) => format!("{:indent$}{} {{\n{}{:indent$}}}\n", "", node.text, text(body, indent + 2), ""),
        None => format!("{:indent$}{}\n", "", node.text),
    };
    nodes.iter().map(line).collect()
}

/// Each way to leave out one node, or only its header.
fn smaller(nodes: &[Node]) -> Vec<Vec<Node>> {
    let mut all = Vec::new();
    for (at, node) in nodes.iter().enumerate() {
        let with = |middle: &[Node]| [&nodes[..at], middle, &nodes[at + 1..]].concat();
        all.push(with(&[]));
        if let Some(body) = &node.body {
            all.push(with(body));
            all.extend(
                smaller(body)
                    .into_iter()
                    .map(|body| with(&[Node { text: node.text.clone(), body: Some(body) }])),
            );
        }
    }
    all
}

impl Program {
    pub fn region(&self) -> String {
        text(&self.0, 2)
    }

    /// It runs the region and a copy without pragmas on the same memory, and aborts if they differ.
    pub fn text(&self) -> String {
        let template = include_str!("template.c");
        let marked = format!("#pragma scop\n{}#pragma endscop\n", self.region());
        template.replace("  /* marked */\n", &marked).replace("  /* plain */\n", &self.region())
    }

    /// A part of the program that still `fails`, and of which no smaller part does.
    pub fn shrunk(mut self, fails: impl Fn(&Program) -> bool) -> Program {
        // Jumps need their loop.
        let is_valid = |nodes: &Vec<Node>| !nodes.iter().any(jumps);
        while let Some(next) = smaller(&self.0).into_iter().filter(is_valid).map(Program).find(&fails) {
            self = next;
        }
        self
    }
}

fn jumps(node: &Node) -> bool {
    match &node.body {
        Some(body) => !node.text.starts_with("for") && body.iter().any(jumps),
        None => node.text.contains("break") || node.text.contains("continue"),
    }
}
