//! Loops over a set of elements.

use scopc_frontend::Region;
use scopc_isl::{Dim, Id, MultiUnionPwAff, PwAff, Result, Schedule, Set, Space, UnionPwAff, UnionSet, ast};
use scopc_sched::Run;
use scopc_scop::Bounds;

use crate::convert::{Converter, slot_name};
use crate::{Atom, For, Int, Node, Value, condition, range, value};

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
    let rows = Bounds::of(&elements.project_out(Dim::Set, 1, 1)?, context)?;
    let columns = elements.set_dim_id(Dim::Set, 0, &Id::new(&slot_name(0))?)?.move_dims(
        Dim::Param,
        0,
        Dim::Set,
        0,
        1,
    )?;
    let (converter, touched) = (Converter { region, depth: 0 }, columns.params()?.coalesce()?);
    let row = PwAff::parameter(&Space::unit()?, &slot_name(0))?;
    let inside = context.intersect(&row.ge_set(&rows.first)?)?.intersect(&row.le_set(&rows.last)?)?;
    let Bounds { first, last, .. } = Bounds::of(&columns, &inside)?;
    let int = |bound| converter.int(&ast::value(bound, &inside)?).map(Value::Int);
    let visit = Node::Do(body([Value::Int(Atom::Slot(0).into()), int(&first)?, int(&last)?]));
    let visit =
        Node::guarded(converter.condition(&ast::condition(&touched, &inside)?)?, vec![visit], Vec::new());
    let all = Node::For(For {
        depth: 0,
        stem: "row".into(),
        first: value(region, &rows.first, context)?,
        last: value(region, &rows.last, context)?,
        step: 1,
        run: Run::InOrder,
        body: Node::substituted(&visit, &|atom| (*atom == Atom::Slot(0)).then(|| Atom::Counter(0).into())),
    });
    let nodes = Node::guarded(condition(region, &rows.first.domain()?, context)?, vec![all], Vec::new());
    range::check(region, &nodes, &[])?;
    Ok(nodes)
}
