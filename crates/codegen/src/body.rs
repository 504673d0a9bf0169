//! Turns a statement's body into nodes, with an [`Atom::Iterator`] for each of its iterators.

use scopc_frontend::{Access, Body, Expr, ExprKind, Region, Subscript};
use scopc_isl::{Dim, Id, PwAff, Set, Space, ast};
use scopc_scop::{Error, Result, Statement};

use crate::convert::Converter;
use crate::{Atom, Element, Ids, Jump, Node, Printer, Value, While};

/// Gives the place that stands for an access, from the element that the model names.
pub type Redirect<'a> = &'a dyn Fn(&Access, Element) -> Value;

/// Leaves each access where it is.
pub const DIRECT: Redirect = &|_, element| Value::Element(element);

pub fn template(region: &Region, body: &Body, redirect: Redirect) -> Result<Node> {
    let value = |expr| value(region, expr, redirect);
    let all =
        |bodies: &[Body]| bodies.iter().map(|body| template(region, body, redirect)).collect::<Result<_>>();
    let optional = |expr: Option<_>| expr.map(value).transpose();
    Ok(match body {
        Body::Block(inner) => Node::Block(all(inner)?),
        Body::Declare(variable, lengths) => {
            Node::Declare(*variable, lengths.iter().map(value).collect::<Result<_>>()?)
        }
        Body::Loop { condition, step, body, tests_first } => Node::While(While {
            condition: optional(condition.as_ref())?,
            step: optional(step.as_ref())?,
            body: all(body)?,
            tests_first: *tests_first,
            pragma: None,
        }),
        Body::Break => Node::Jump(Jump::Break),
        Body::Continue => Node::Jump(Jump::Continue),
        Body::Expr(expr) => Node::Do(value(expr)?),
        Body::If { condition, then, otherwise } => {
            Node::If { condition: value(condition)?, then: all(then)?, otherwise: all(otherwise)? }
        }
    })
}

/// `function` is `{ Stmt[] -> [value] }`.
fn affine(region: &Region, function: &PwAff) -> Result<Value> {
    // An operand that no instance evaluates has no value.
    if function.n_piece()? == 0 {
        return Ok(Value::Int(0.into()));
    }
    // isl converts only functions of parameters. These counters stand for the iterators until it has.
    let dims = function.dim(Dim::In)?;
    let stand_ins = Ids::default().counters(dims);
    let mut function = function.clone();
    for (at, counter) in stand_ins.iter().enumerate() {
        function = function.set_dim_id(Dim::In, at, &Id::new(&counter.parameter_name())?)?;
    }
    let function = function.move_dims(Dim::Param, 0, Dim::In, 0, dims)?.project_domain_on_params()?;
    let expr = ast::value(&function, &Set::universe(&Space::unit()?)?)?;
    let iterator = |atom: &Atom| {
        stand_ins
            .iter()
            .position(|counter| *atom == Atom::Counter(*counter))
            .map(|at| Atom::Iterator(at).into())
    };
    Ok(Value::Int(Converter::new(region).int(&expr)?.substituted(&iterator)))
}

/// `expr`, with an [`Atom::Iterator`] for each of its statement's iterators.
pub fn expression(region: &Region, expr: &Expr) -> Result<Value> {
    value(region, expr, DIRECT)
}

fn value(region: &Region, expr: &Expr, redirect: Redirect) -> Result<Value> {
    let value = |expr| value(region, expr, redirect);
    let boxed = |operand| value(operand).map(Box::new);
    Ok(match &expr.kind {
        ExprKind::Access(access) => {
            let subscripts = access.subscripts.iter().map(|subscript| match subscript {
                Subscript::Affine(function) => affine(region, function),
                Subscript::Dynamic(index) => value(index),
            });
            let element =
                Element { variable: access.variable, subscripts: subscripts.collect::<Result<_>>()? };
            redirect(access, element)
        }
        ExprKind::Affine(_, function) => Value::Cast(expr.ty.clone(), affine(region, function)?.into()),
        ExprKind::Integer { spelling, .. } | ExprKind::Float(spelling) | ExprKind::Text(spelling) => {
            Value::Literal(spelling.clone())
        }
        ExprKind::Variable(id) => Value::Variable(*id),
        ExprKind::Member(a, name) => Value::Member(boxed(a)?, name.clone()),
        ExprKind::Index(a, b) => Value::Index(boxed(a)?, boxed(b)?),
        ExprKind::Address(a) => Value::Address(boxed(a)?),
        ExprKind::Unary(op, a) => Value::Unary(*op, boxed(a)?),
        ExprKind::Binary(op, a, b) => Value::Binary(*op, boxed(a)?, boxed(b)?),
        ExprKind::Assign(op, a, b) => Value::Assign(*op, boxed(a)?, boxed(b)?),
        ExprKind::Conditional(a, b, c) => Value::Conditional(boxed(a)?, boxed(b)?, boxed(c)?),
        ExprKind::Call(name, operands) if name.is_empty() => {
            let arguments = operands[1..].iter().map(value).collect::<Result<_>>()?;
            Value::Apply(boxed(&operands[0])?, arguments)
        }
        ExprKind::Call(name, arguments) => {
            // C++ would choose an overload by the argument's own type.
            let arguments = arguments.iter().map(|expr| match &expr.kind {
                ExprKind::Convert(a) if expr.ty.scalar().is_some() => {
                    Ok(Value::Cast(expr.ty.clone(), boxed(a)?))
                }
                _ => value(expr),
            });
            Value::Call(name.clone(), arguments.collect::<Result<_>>()?)
        }
        ExprKind::Cast(a) => Value::Cast(expr.ty.clone(), boxed(a)?),
        ExprKind::Convert(a) => value(a)?,
        ExprKind::Kill(_) => return Err(Error::Bug("a kill has no code".into())),
    })
}

/// `statement` as C, with the source's counters, and with variables under their names in relations.
pub fn statement_text(region: &Region, statement: &Statement) -> Result<(Vec<String>, String)> {
    let mut region = region.clone();
    let taken = Default::default();
    region
        .variables
        .iter_mut()
        .filter(|variable| !variable.is_from_outside())
        .for_each(|variable| variable.name = variable.tuple.clone());
    let mut printer = Printer::new(&region, &taken);
    let counters = Ids::default().counters(statement.iterators.len());
    let names = counters
        .iter()
        .zip(&statement.iterators)
        .map(|(counter, stem)| printer.counter(*counter, stem))
        .collect();
    let counter = |atom: &Atom| if let Atom::Iterator(at) = atom { Some(counters[*at].int()) } else { None };
    printer.nodes(&Node::substituted(&[template(&region, &statement.body, DIRECT)?], &counter));
    Ok((names, Vec::from_iter(printer.finish().iter().map(|line| line.trim())).join(" ")))
}
