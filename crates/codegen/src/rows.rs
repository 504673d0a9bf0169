//! A loop over the rows of a set of elements.

use scopc_frontend::Region;
use scopc_isl::{Dim, Id, PwAff, Result, Set, Space, ast};
use scopc_sched::Run;
use scopc_scop::Bounds;

use crate::convert::{Converter, slot_name};
use crate::{Atom, For, Node, Value, condition, range, value};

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
    let mut nodes = Node::guarded(condition(region, &rows.first.domain()?, context)?, vec![all], Vec::new());
    range::check(region, &mut nodes)?;
    Ok(nodes)
}
