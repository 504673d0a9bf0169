//! The statement and expression trees of pet's model.

use scopc_driver::views::outline::Node;
use scopc_frontend::pet::{Access, Expr, ExprKind, Op, Relation, Scop, Statement, Tree};
use scopc_isl::Result;

/// `text` is the C file, or empty.
pub fn statements(scop: &Scop, text: &[u8]) -> Result<Vec<Node>> {
    scop.statements.iter().map(|one| statement(one, text)).collect()
}

fn all<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Result<Vec<Node>> {
    exprs.into_iter().map(expr).collect()
}

fn statement(statement: &Statement, text: &[u8]) -> Result<Node> {
    let arguments = (!statement.arguments.is_empty()).then(|| all(&statement.arguments)).transpose()?;
    let children =
        arguments.map(|all| Node::new("arguments", "", all)).into_iter().chain([tree(&statement.body)?]);
    let node = Node { line: statement.line, ..Node::new("statement", statement.name()?, children.collect()) };
    Ok(node.quoting(text).with("domain", statement.domain.to_string()))
}

fn tree(body: &Tree) -> Result<Node> {
    if let Tree::Expression(only) = body {
        return expr(only);
    }
    let (own, below) = body.parts();
    let children = all(own)?.into_iter().map(Ok).chain(below.into_iter().map(tree));
    Ok(Node::new(body.type_name(), "", children.collect::<Result<_>>()?))
}

fn access(access: &Access) -> Result<Node> {
    let flags = [("read", access.read), ("write", access.write), ("kill", access.kill)];
    let array = access.array()?;
    let mut node = Node::new(
        if array.is_some() { "access" } else { "affine" },
        array.as_deref().unwrap_or_default(),
        Vec::new(),
    )
    .with("reference", access.reference.clone())
    .with("index", access.index.to_string())
    .with("depth", access.depth)
    .with("flags", Vec::from_iter(flags.into_iter().filter(|flag| flag.1).map(|flag| flag.0)));
    for &relation in Relation::ALL.iter().filter(|_| array.is_some()) {
        let plain = access.relation(relation)?;
        let dependent = access.dependent_relation(relation)?;
        if !plain.is_empty()? {
            node = node.with(relation.name(), plain.to_string());
        }
        if !access.arguments.is_empty() && !dependent.is_empty()? {
            node = node.with(&format!("dependent_{}", relation.name()), dependent.to_string());
        }
    }
    Ok(node)
}

fn expr(expr: &Expr) -> Result<Node> {
    let leaf = |kind, text: &dyn ToString| Node::new(kind, text.to_string(), Vec::new());
    let node = match &expr.kind {
        ExprKind::Access(one) => access(one)?,
        ExprKind::Op(op @ Op::Unary(unary), _) if unary.is_postfix() => leaf("postfix", op),
        ExprKind::Op(op, _) => leaf("operation", op),
        ExprKind::Call(name, _) => leaf("call", name),
        ExprKind::Cast(name, _) => leaf("cast", name),
        ExprKind::Int(value) => leaf("integer", value),
        ExprKind::Double(_, spelling) => leaf("float", spelling),
        _ => leaf("expression", &""),
    };
    Ok(Node { ty: expr.c_type.clone(), children: all(expr.arguments())?, ..node })
}
