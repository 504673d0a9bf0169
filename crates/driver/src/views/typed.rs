//! The optimiser's statement and expression trees, with every type and conversion.

use scopc_frontend::{Access, Body, Expr, ExprKind, Region};

use super::outline::Node;

pub fn statements(region: &Region, text: &[u8]) -> Vec<Node> {
    let trees = Trees { region, text };
    let statements = region.statements.iter().map(|statement| {
        let kind = if statement.is_opaque { "barrier" } else { "statement" };
        let node = Node::new(kind, &statement.name, vec![trees.body(&statement.body)]);
        node.at(text, statement.span.start).quoting(text).with("domain", statement.domain.to_string())
    });
    statements.collect()
}

pub fn body(region: &Region, text: &[u8], body: &Body) -> Node {
    Trees { region, text }.body(body)
}

struct Trees<'a> {
    region: &'a Region,
    text: &'a [u8],
}

impl Trees<'_> {
    fn body(&self, body: &Body) -> Node {
        let block =
            |kind, all: &[Body]| Node::new(kind, "", all.iter().map(|body| self.body(body)).collect());
        let clause = |kind, expr: &Option<Expr>| {
            Node::new(kind, "", expr.iter().map(|expr| self.expr(expr)).collect())
        };
        match body {
            Body::Expr(expr) => self.expr(expr),
            Body::Block(inner) => block("block", inner),
            Body::Declare(id, lengths) => Node::new(
                "declaration",
                &self.region.variable(*id).name,
                lengths.iter().map(|expr| self.expr(expr)).collect(),
            ),
            Body::If { condition, then, otherwise } => {
                Node::new("if", "", vec![self.expr(condition), block("then", then), block("else", otherwise)])
            }
            Body::Loop { condition, step, body, tests_first } => {
                let parts = vec![clause("condition", condition), clause("step", step), block("body", body)];
                Node::new(if *tests_first { "loop" } else { "do" }, "", parts)
            }
            Body::Break => Node::new("break", "", Vec::new()),
            Body::Continue => Node::new("continue", "", Vec::new()),
        }
    }

    fn access(&self, access: &Access) -> Node {
        let mut node = Node::new("access", &self.region.variable(access.variable).name, Vec::new())
            .with("reference", access.id.to_string());
        if let Some(index) = &access.index {
            node = node.with("index", index.to_string());
        }
        let relations = [
            ("may_read", access.may_read()),
            ("may_write", access.may_write()),
            ("must_write", access.must_write()),
            ("killed", access.killed()),
        ];
        let present = relations.into_iter().filter_map(|(name, relation)| Some((name, relation?)));
        present.fold(node, |node, (name, relation)| node.with(name, relation.to_string()))
    }

    fn expr(&self, expr: &Expr) -> Node {
        let leaf = |kind, text: &str| Node::new(kind, text, Vec::new());
        let node = match &expr.kind {
            ExprKind::Access(access) => self.access(access),
            ExprKind::Affine(id, value) => {
                leaf("counter", "").with("reference", id.to_string()).with("index", value.to_string())
            }
            ExprKind::Variable(id) => leaf("variable", &self.region.variable(*id).name),
            ExprKind::Member(_, name) => leaf("member", name),
            ExprKind::Index(..) => leaf("operation", "[]"),
            ExprKind::Address(_) => leaf("operation", "&"),
            ExprKind::Integer { spelling, .. } => leaf("integer", spelling),
            ExprKind::Float(spelling) => leaf("float", spelling),
            ExprKind::Text(spelling) => leaf("string", spelling),
            ExprKind::Unary(op, _) if op.is_postfix() => leaf("postfix", op.symbol()),
            ExprKind::Unary(op, _) => leaf("operation", op.symbol()),
            ExprKind::Binary(op, ..) => leaf("operation", op.symbol()),
            ExprKind::Assign(op, ..) => leaf("operation", &format!("{}=", op.map_or("", |op| op.symbol()))),
            ExprKind::Conditional(..) => leaf("operation", "?:"),
            ExprKind::Call(name, _) => leaf("call", name),
            ExprKind::Cast(_) => leaf("cast", ""),
            ExprKind::Convert(_) => leaf("conversion", ""),
            ExprKind::Kill(_) => leaf("kill", ""),
        };
        let children = expr.operands().into_iter().map(|operand| self.expr(operand)).collect();
        Node { ty: Some(expr.ty.to_string()), children, ..node.at(self.text, expr.span.start) }
    }
}
