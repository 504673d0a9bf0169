//! Loops over a set of elements.

use scopc_frontend::Region;
use scopc_isl::{Dim, Id, MultiUnionPwAff, PwAff, Result, Schedule, Set, Space, UnionPwAff, UnionSet, ast};
use scopc_sched::Run;
use scopc_scop::Bounds;

use crate::convert::{Converter, slot_name};
use crate::{Atom, For, Int, Node, Value, range};

/// Runs `body` for each of `elements`, with its subscripts.
pub fn each_element(
    region: &Region,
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
    let nodes = scan(Converter { region, depth: 0 }, &ast::loops(&order, &context.simple_hull()?)?, body)?;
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
        ast::Node::For { depth, init, condition, step, body } => vec![Node::For(For {
            depth: *depth,
            stem: "at".into(),
            first: converter.int(init)?,
            last: converter.last(*depth, condition)?,
            step: converter.int(step)?.constant,
            run: Run::InOrder,
            body: below(body)?,
        })],
        ast::Node::Instance { iterators, .. } => {
            vec![Node::Do(visit(iterators.iter().map(|one| converter.int(one)).collect::<Result<_>>()?))]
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
    let nodes = rows_from(region, elements, context, 0, body)?;
    let nodes = Node::substituted(&nodes, &|atom| {
        if let Atom::Slot(slot) = atom { Some(Atom::Counter(*slot).into()) } else { None }
    });
    range::check(region, &nodes, &[])?;
    Ok(nodes)
}

/// The subscripts before `depth` are slots by now.
fn rows_from(region: &Region, elements: &Set, context: &Set, depth: usize, body: Visit) -> Result<Vec<Node>> {
    let (converter, inner) = (Converter { region, depth: 0 }, elements.dim(Dim::Set)? - 1);
    let Bounds { first, last, .. } = Bounds::of(&elements.project_out(Dim::Set, 1, inner)?, context)?;
    let int = |bound| converter.int(&ast::value(bound, context)?);
    let rows = Vec::from_iter((0..depth).map(|slot| Value::Int(Atom::Slot(slot).into())));
    let own = if depth == 0 { None } else { body(&rows, Value::Int(int(&first)?), Value::Int(int(&last)?)) };
    let mut visit = Vec::from_iter(own.map(Node::Do));
    if inner > 0 {
        let rest = elements.set_dim_id(Dim::Set, 0, &Id::new(&slot_name(depth))?)?.move_dims(
            Dim::Param,
            0,
            Dim::Set,
            0,
            1,
        )?;
        let row = PwAff::parameter(&Space::unit()?, &slot_name(depth))?;
        let inside = context.intersect(&row.ge_set(&first)?)?.intersect(&row.le_set(&last)?)?;
        let body = rows_from(region, &rest, &inside, depth + 1, body)?;
        visit.push(Node::For(For {
            depth,
            stem: "row".into(),
            first: int(&first)?,
            last: int(&last)?,
            step: 1,
            run: Run::InOrder,
            body,
        }));
    }
    let touched = converter.condition(&ast::condition(&elements.params()?.coalesce()?, context)?)?;
    Ok(Node::guarded(touched, visit, Vec::new()))
}
