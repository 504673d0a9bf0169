//! A region in the shape of pet's YAML, which has no types and no implicit conversions.

use scopc_frontend::{AccessKind, Body, Expr, ExprKind, Region, Storage, UnaryOp, Variable};
use scopc_isl::Result;
use serde_json::{Value, json};

use super::position;

pub fn region(region: &Region, text: &[u8]) -> Result<Value> {
    let is_accessed = |id| {
        let mut accesses = region.statements.iter().flat_map(|statement| statement.body.accesses());
        accesses.any(|(access, _)| access.variable == id)
    };
    let mut variables: Vec<_> =
        region.variable_ids().filter(|id| is_accessed(*id)).map(|id| region.variable(id)).collect();
    variables.sort_by_key(|variable| &variable.tuple);
    let statements = region.statements.iter().map(|statement| {
        let (line, _) = position(text, statement.span.start);
        json!({ "line": line, "domain": statement.domain.to_string(), "body": body(&statement.body) })
    });
    Ok(json!({
        "start": region.place.whole.start,
        "end": region.place.whole.end,
        "indent": region.place.indent,
        "context": region.context.to_string(),
        "schedule": region.schedule.to_string(),
        "arrays": variables.into_iter().map(array).collect::<Result<Vec<_>>>()?,
        "statements": statements.collect::<Vec<_>>(),
    }))
}

fn array(variable: &Variable) -> Result<Value> {
    let mut array = json!({
        "context": variable.extent.params()?.to_string(),
        "extent": variable.extent.to_string(),
        "element_type": variable.element.name(),
        "element_size": variable.element.size(),
    });
    if variable.storage == Storage::Region {
        array["declared"] = 1.into();
        if variable.live_after {
            array["exposed"] = 1.into();
        }
    }
    Ok(array)
}

fn body(tree: &Body) -> Value {
    let block = |trees: &[Body]| match trees {
        [only] => body(only),
        _ => json!({ "type": "block", "children": trees.iter().map(body).collect::<Vec<_>>() }),
    };
    match tree {
        Body::Expr(only) => json!({ "type": "expression", "expr": expr(only) }),
        Body::If { condition, then, otherwise } if otherwise.is_empty() => {
            json!({ "type": "if", "condition": expr(condition), "then": block(then) })
        }
        Body::If { condition, then, otherwise } => {
            json!({ "type": "if-else", "condition": expr(condition), "then": block(then), "else": block(otherwise) })
        }
    }
}

fn expr(tree: &Expr) -> Value {
    let operation = |name: &str| json!({ "type": "op", "operation": name });
    let mut node = match &tree.kind {
        ExprKind::Convert(operand) | ExprKind::Unary(UnaryOp::Plus, operand) => return expr(operand),
        ExprKind::Access(access) => {
            let mut node = json!({ "type": "access" });
            if let Some(index) = &access.index {
                node["index"] = index.to_string().into();
            } else if access.kind != AccessKind::Kill {
                node["relation"] = access.relation.to_string().into();
            }
            node["reference"] = access.id.to_string().into();
            if let Some(killed) = access.killed() {
                (node["killed"], node["kill"]) = (killed.to_string().into(), 1.into());
            } else {
                node["read"] = u8::from(access.kind.reads()).into();
                node["write"] = u8::from(access.kind.writes()).into();
            }
            node
        }
        ExprKind::Affine(id, value) => {
            json!({ "type": "access", "index": value.to_string(), "reference": id.to_string(), "read": 1, "write": 0 })
        }
        ExprKind::Integer { value, spelling } => {
            let number = value.and_then(serde_json::Number::from_i128);
            json!({ "type": "int", "value": number.map_or(spelling.clone().into(), Value::Number) })
        }
        ExprKind::Float(spelling) => {
            let value = spelling.trim_end_matches(['f', 'F', 'l', 'L']).parse::<f64>().ok();
            json!({ "type": "double", "value": value, "string": spelling })
        }
        ExprKind::Unary(op, _) => operation(op.symbol()),
        ExprKind::Binary(op, ..) => operation(op.symbol()),
        ExprKind::Assign(op, ..) => operation(&format!("{}=", op.map_or("", |op| op.symbol()))),
        ExprKind::Conditional(..) => operation("?:"),
        ExprKind::Kill(_) => operation("kill"),
        ExprKind::Call(name, _) => json!({ "type": "call", "name": name }),
        ExprKind::Cast(_) => json!({ "type": "cast", "type_name": tree.ty.to_string() }),
    };
    let operands = tree.operands();
    if !operands.is_empty() {
        node["arguments"] = operands.into_iter().map(expr).collect();
    }
    node
}
