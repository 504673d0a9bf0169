//! The statement and expression trees, with everything that they hold.

use std::collections::BTreeMap;
use std::fmt::Write;

use scopc_frontend::{Body, Expr, ExprKind, Region, Span};
use serde::Serialize;
use serde_json::{Value, json};

use super::position;

#[derive(Default, Serialize)]
struct Node {
    kind: &'static str,
    /// The name, operator or spelling.
    text: String,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    ty: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    column: Option<usize>,
    #[serde(flatten)]
    facts: BTreeMap<&'static str, String>,
    children: Vec<Node>,
}

pub fn region(region: &Region, text: &[u8]) -> (Value, String) {
    let trees = Trees { region, text };
    let statements = region.statements.iter().map(|statement| Node {
        facts: [("domain", statement.domain.to_string())].into(),
        children: vec![trees.body(&statement.body)],
        ..trees.node("statement", &statement.name, statement.span)
    });
    let (statements, mut outline): (Vec<_>, _) = (statements.collect(), String::new());
    statements.iter().for_each(|statement| statement.write(&mut outline, 0));
    (json!(statements), outline)
}

impl Node {
    fn write(&self, outline: &mut String, indent: usize) {
        let ty = self.ty.as_ref().map(|ty| format!(": {ty}")).unwrap_or_default();
        let place = self
            .line
            .zip(self.column)
            .map(|(line, column)| format!("  @{line}:{column}"))
            .unwrap_or_default();
        let title = format!("{} {}", self.kind, self.text);
        _ = writeln!(outline, "{:indent$}{}{ty}{place}", "", title.trim_end());
        for (name, fact) in &self.facts {
            _ = writeln!(outline, "{:indent$}| {name}: {fact}", "");
        }
        self.children.iter().for_each(|child| child.write(outline, indent + 2));
    }
}

struct Trees<'a> {
    region: &'a Region,
    text: &'a [u8],
}

impl Trees<'_> {
    fn node(&self, kind: &'static str, text: &str, span: Span) -> Node {
        let (line, column) = position(self.text, span.start);
        Node { kind, text: text.to_owned(), line: Some(line), column: Some(column), ..Node::default() }
    }

    fn body(&self, body: &Body) -> Node {
        let block = |kind, all: &[Body]| Node {
            kind,
            children: all.iter().map(|one| self.body(one)).collect(),
            ..Node::default()
        };
        match body {
            Body::Expr(expr) => self.expr(expr),
            Body::If { condition, then, otherwise } => Node {
                children: vec![self.expr(condition), block("then", then), block("else", otherwise)],
                ..self.node("if", "", condition.span)
            },
        }
    }

    fn expr(&self, expr: &Expr) -> Node {
        let mut facts = BTreeMap::new();
        let (kind, text) = match &expr.kind {
            ExprKind::Access(access) => {
                facts.insert("reference", access.id.to_string());
                facts.extend(access.index.as_ref().map(|index| ("index", index.to_string())));
                let relations = [
                    ("may_read", access.may_read()),
                    ("may_write", access.may_write()),
                    ("must_write", access.must_write()),
                    ("killed", access.killed()),
                ];
                facts.extend(
                    relations.into_iter().filter_map(|(name, relation)| Some((name, relation?.to_string()))),
                );
                ("access", self.region.variable(access.variable).name.clone())
            }
            ExprKind::Affine(id, value) => {
                facts.extend([("reference", id.to_string()), ("index", value.to_string())]);
                ("counter", String::new())
            }
            ExprKind::Integer { spelling, .. } => ("integer", spelling.clone()),
            ExprKind::Float(spelling) => ("float", spelling.clone()),
            ExprKind::Unary(op, _) if op.is_postfix() => ("postfix", op.symbol().into()),
            ExprKind::Unary(op, _) => ("operation", op.symbol().into()),
            ExprKind::Binary(op, ..) => ("operation", op.symbol().into()),
            ExprKind::Assign(op, ..) => ("operation", format!("{}=", op.map_or("", |op| op.symbol()))),
            ExprKind::Conditional(..) => ("operation", "?:".into()),
            ExprKind::Call(name, _) => ("call", name.clone()),
            ExprKind::Cast(_) => ("cast", String::new()),
            ExprKind::Convert(_) => ("conversion", String::new()),
            ExprKind::Kill(_) => ("kill", String::new()),
        };
        let children = expr.operands().into_iter().map(|operand| self.expr(operand)).collect();
        Node { ty: Some(expr.ty.to_string()), facts, children, ..self.node(kind, &text, expr.span) }
    }
}
