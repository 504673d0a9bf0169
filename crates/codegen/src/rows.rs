//! Loops over a set of elements.

use scopc_frontend::Region;
use scopc_isl::{Dim, Id, MultiUnionPwAff, PwAff, Schedule, Set, Space, UnionPwAff, UnionSet, ast};
use scopc_scop::{Bounds, Result};

use crate::convert::Converter;
use crate::{CounterId, For, Ids, Int, Node, Value, range};

/// Runs `body` for each of `elements`, with its subscripts.
pub fn each_element(
    region: &Region,
    ids: &Ids,
    elements: &Set,
    context: &Set,
    body: &dyn Fn(Vec<Int>) -> Value,
) -> Result<Vec<Node>> {
    let elements = elements.set_tuple_id(&Id::new("an element")?)?;
    let mut order = Schedule::from_domain(&UnionSet::from_set(&elements)?)?;
    for dim in (0..elements.dim(Dim::Set)?).rev() {
        let subscript = UnionPwAff::from_pw_aff(&PwAff::variable(&elements.space()?, dim)?)?;
        order = order.insert_partial_schedule(&MultiUnionPwAff::from_union_pw_aff(&subscript)?)?;
    }
    let counters = &ids.counters(elements.dim(Dim::Set)?);
    let nodes = scan(Converter { region, counters }, &ast::loops(&order, &context.simple_hull()?)?, body)?;
    range::check(region, &nodes, &[])?;
    Ok(nodes)
}

fn scan(converter: Converter, node: &ast::Node, visit: &dyn Fn(Vec<Int>) -> Value) -> Result<Vec<Node>> {
    let below = |node| scan(converter, node, visit);
    Ok(match node {
        ast::Node::Mark(_, body) => below(body)?,
        ast::Node::Block(parts) => parts.iter().map(below).collect::<Result<Vec<_>>>()?.concat(),
        ast::Node::If { condition, then, otherwise } => {
            let otherwise = otherwise.as_deref().map(below).transpose()?.unwrap_or_default();
            Node::guarded(converter.condition(condition)?, below(then)?, otherwise)
        }
        ast::Node::For { depth, init, condition, step, body } => {
            let last = converter.last(*depth, condition)?;
            let plain = For::new(converter.counters[*depth], "at", converter.int(init)?, last, below(body)?);
            vec![Node::For(For { step: converter.int(step)?.constant, ..plain })]
        }
        ast::Node::Instance { iterators, .. } => {
            vec![Node::Do(visit(iterators.iter().map(|expr| converter.int(expr)).collect::<Result<_>>()?))]
        }
    })
}

/// Runs `body` for each row of `elements`, a set of two dimensions, with the row and its first and
/// last column.
pub fn each_row(
    region: &Region,
    elements: &Set,
    context: &Set,
    body: impl Fn([Value; 3]) -> Value,
) -> Result<Vec<Node>> {
    each_long_row(region, elements, context, &|rows, first, last| Some(body([rows[0].clone(), first, last])))
}

/// Gives the code for a row, if it has any, from its subscripts and the first and last value of the next.
type Visit<'a> = &'a dyn Fn(&[Value], Value, Value) -> Option<Value>;

/// The same for any number of dimensions. A row of rows comes before those.
pub(crate) fn each_long_row(
    region: &Region,
    elements: &Set,
    context: &Set,
    body: Visit,
) -> Result<Vec<Node>> {
    // These loops use no counter from outside, so they need not share its ids.
    let counters = Ids::default().counters(elements.dim(Dim::Set)?);
    let nodes = rows_from(region, elements, context, &counters, body)?;
    range::check(region, &nodes, &[])?;
    Ok(nodes)
}

/// There is one of `counters` for each subscript. The first ones, which `elements` lacks, are parameters by now.
fn rows_from(
    region: &Region,
    elements: &Set,
    context: &Set,
    counters: &[CounterId],
    body: Visit,
) -> Result<Vec<Node>> {
    let converter = Converter::new(region);
    let inner = elements.dim(Dim::Set)? - 1;
    let depth = counters.len() - 1 - inner;
    let Bounds { first, last, .. } = Bounds::of(&elements.project_out(Dim::Set, 1, inner)?, context)?;
    let int = |bound| converter.int(&ast::value(bound, context)?);
    let rows = Vec::from_iter(counters[..depth].iter().map(|counter| Value::Int(counter.int())));
    let own = if depth == 0 { None } else { body(&rows, Value::Int(int(&first)?), Value::Int(int(&last)?)) };
    let mut visit = Vec::from_iter(own.map(Node::Do));
    if inner > 0 {
        let rest = elements
            .set_dim_id(Dim::Set, 0, &Id::new(&counters[depth].parameter_name())?)?
            .move_dims(Dim::Param, 0, Dim::Set, 0, 1)?;
        let row = counters[depth].parameter(&Space::unit()?)?;
        let inside = context.intersect(&row.ge_set(&first)?)?.intersect(&row.le_set(&last)?)?;
        let body = rows_from(region, &rest, &inside, counters, body)?;
        visit.push(Node::For(For::new(counters[depth], "row", int(&first)?, int(&last)?, body)));
    }
    let touched = converter.condition(&ast::condition(&elements.params()?.coalesce()?, context)?)?;
    Ok(Node::guarded(touched, visit, Vec::new()))
}
