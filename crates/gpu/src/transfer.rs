//! The calls that move elements up to the device and back.
//!
//! A box moves in one call. Any other shape is copied row by row, through a mirror on the host, so that
//! nothing outside it is written. Where data decides whether an element is touched, its memory need not even exist.
//! It goes up only if it can be read, and comes back only if it has changed.

use scopc_codegen::{For, Ids, Int, Node, Value, condition, each_element, value};
use scopc_frontend::{Layout, Storage, VarId};
use scopc_isl::{Dim, Set, Val};
use scopc_scop::offload::{Traffic, accesses, interval, product, subscript};
use scopc_scop::{Bounds, Result, Scop, StmtId};

use crate::view::View;

#[derive(Default)]
pub struct Transfer {
    pub up: Vec<Node>,
    pub down: Vec<Node>,
}

/// The smallest box around `elements` that can be named without divisions, and whether its faces touch them.
fn around(scop: &Scop, elements: &Set) -> Result<(Vec<Bounds>, Set, bool)> {
    let mut bounds = Vec::new();
    let mut sides = Vec::new();
    let mut is_tight = true;
    for dim in 0..elements.dim(Dim::Set)? {
        let values = subscript(elements, dim)?;
        is_tight = is_tight && values.remove_divs()?.intersect_params(&scop.context)?.is_subset(&values)?;
        bounds.push(Bounds::of(&values, &scop.context)?);
        sides.push(interval(&bounds[dim].first, &bounds[dim].last)?);
    }
    Ok((bounds, product(sides, elements)?.intersect_params(&scop.context)?, is_tight))
}

/// Some `long`s as one argument.
pub fn list(values: impl IntoIterator<Item = Value>) -> Value {
    Value::Call("SCOPC_LIST".into(), values.into_iter().collect())
}

/// One call for the whole of `inner`, if that walks along a row. The calls take the array, the first element and a count.
fn whole_row(inner: &For) -> Option<Node> {
    let [Node::Do(Value::Call(name, arguments))] = &inner.body[..] else { return None };
    let [array, at @ Value::Call(_, subscripts), count] = &arguments[..] else { return None };
    let (Value::Int(last), outer) = subscripts.split_last()? else { return None };
    let is_row = inner.step == 1
        && *count == Value::int(1)
        && !(last.clone() - inner.counter.int()).mentions(inner.counter)
        && outer.iter().all(|subscript| !subscript.moves_with(inner.counter));
    let count = Value::Int(inner.last.clone() - inner.first.clone() + 1);
    let call = Node::Do(Value::Call(name.clone(), vec![array.clone(), at.clone(), count]));
    Node::at(&[call], inner.counter, &inner.first).pop().filter(|_| is_row)
}

struct Mover<'a> {
    scop: &'a Scop,
    ids: &'a Ids,
    view: &'a View,
    id: VarId,
}

impl Mover<'_> {
    fn call(&self, method: &str, lists: &[Vec<Int>]) -> Value {
        let array = Value::Symbol(self.view.name(self.id).into());
        let lists = lists.iter().map(|all| list(all.iter().cloned().map(Value::Int)));
        Value::Call(format!("scopc_{method}"), [array].into_iter().chain(lists).collect())
    }

    /// A scalar is an array of one element.
    fn widened(elements: &Set) -> Result<Set> {
        match elements.dim(Dim::Set)? {
            0 => Ok(elements.add_dims(Dim::Set, 1)?.fix_val(Dim::Set, 0, &Val::int(0)?)?),
            _ => Ok(elements.clone()),
        }
    }

    /// The call of `method` on the box around `elements`, if they fill it or `may_exceed` lets it be larger.
    fn as_box(&self, method: &str, elements: &Set, may_exceed: bool) -> Result<Option<Vec<Node>>> {
        let elements = &Mover::widened(elements)?;
        let Scop { region, context, .. } = self.scop;
        let (bounds, whole, is_tight) = around(self.scop, elements)?;
        if !(may_exceed && is_tight || whole.is_subset(elements)?) {
            return Ok(None);
        }
        let firsts =
            bounds.iter().map(|bounds| value(region, &bounds.first, context)).collect::<Result<_>>()?;
        let lasts =
            bounds.iter().map(|bounds| value(region, &bounds.last, context)).collect::<Result<_>>()?;
        let exists = condition(region, &elements.params()?.coalesce()?, context)?;
        Ok(Some(Node::guarded(exists, vec![Node::Do(self.call(method, &[firsts, lasts]))], Vec::new())))
    }

    fn each(&self, method: &str, elements: &Set) -> Result<Vec<Node>> {
        let one = |at: Vec<Int>| {
            let array = Value::Symbol(self.view.name(self.id).into());
            Value::Call(
                format!("scopc_{method}"),
                vec![array, list(at.into_iter().map(Value::Int)), Value::int(1)],
            )
        };
        let mut nodes =
            each_element(&self.scop.region, self.ids, &Mover::widened(elements)?, &self.scop.context, &one)?;
        nodes.iter_mut().for_each(|node| node.replace_loops(&whole_row));
        Ok(nodes)
    }

    fn alone(&self, method: &str) -> Vec<Node> {
        vec![Node::Do(self.call(method, &[]))]
    }
}

impl Transfer {
    /// That of `id` for an offload that runs `statements`, which `later` follow.
    pub fn new(
        scop: &Scop,
        ids: &Ids,
        view: &View,
        statements: &[StmtId],
        later: &[StmtId],
        id: VarId,
    ) -> Result<Transfer> {
        let variable = scop.region.variable(id);
        let mover = Mover { scop, ids, view, id };
        let Traffic { mut up, mut down, may_keep, is_doubtful, .. } =
            Traffic::new(scop, statements, later, id)?;
        let mut transfer = Transfer::default();
        if variable.storage == Storage::Added && variable.rank > 0 {
            // The host has the same layout, and may hold other elements that an earlier step wrote.
            let earlier = Vec::from_iter(
                scop.statement_ids().filter(|id| !statements.contains(id) && !later.contains(id)),
            );
            if !accesses(scop, &earlier, id)?.is_empty() {
                transfer.up = mover.alone("upload_whole");
            }
            if down.is_some() {
                transfer.down = mover.alone("download_whole");
            }
            return Ok(transfer);
        }

        if view.arrays[&id].is_tested {
            // A tested subscript can reach all that the device has room for.
            let whole =
                product(view.arrays[&id].axes.iter().map(|axis| axis.values.clone()), &variable.extent)?;
            (down, up) = (down.map(|_| whole.clone()), Some(whole));
        }
        let is_dense = variable.layout == Layout::Declared;
        if let Some(up) = up {
            let is_careful = is_doubtful || view.arrays[&id].is_tested;
            let direct = match is_careful || variable.layout == Layout::Table {
                true => None,
                false => mover.as_box("upload", &up, is_dense)?,
            };
            transfer.up = match direct {
                Some(nodes) => nodes,
                None => [
                    mover.each(if is_careful { "gather_if_readable" } else { "gather" }, &up)?,
                    mover.alone("send"),
                ]
                .concat(),
            };
        }
        if let Some(down) = down {
            let direct = match may_keep || variable.layout == Layout::Table {
                true => None,
                false => mover.as_box("download", &down, false)?,
            };
            transfer.down = match direct {
                Some(nodes) => nodes,
                None => [
                    mover.alone("receive"),
                    mover.each(if may_keep { "scatter_if_changed" } else { "scatter" }, &down)?,
                ]
                .concat(),
            };
        }
        Ok(transfer)
    }

    pub fn crosses(&self) -> bool {
        !self.up.is_empty() || !self.down.is_empty()
    }
}
