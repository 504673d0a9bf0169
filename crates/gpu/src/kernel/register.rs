//! Keeps an element that one point uses repeatedly in a register.

use scopc_codegen::{Condition, Direction, Element, Int, Node, Value, open_condition, open_value};
use scopc_frontend::VarId;
use scopc_isl::{Id, Set};
use scopc_sched::Local;
use scopc_scop::Result;

use super::mapping::Mapping;
use crate::view::View;

/// With more points than this, a thread's accumulators leave no registers for what is used once.
const MOST_EARLY: i64 = 8;

pub struct Register {
    pub local: Local,
    /// An array with an element for each point of a thread, which unrolling turns into registers.
    pub own: Element,
}

pub fn element(variable: VarId, subscripts: impl IntoIterator<Item = Int>) -> Element {
    Element { variable, subscripts: subscripts.into_iter().map(Value::Int).collect() }
}

pub fn assign(to: &Element, value: Value) -> Node {
    Node::assign(Value::Element(to.clone()), value)
}

/// `from` where `test` holds, and 0 elsewhere. Without a branch, several loads can be under way at once.
pub fn or_zero(test: Condition, from: Element) -> Value {
    let zero = Value::Int(0.into());
    match test {
        Condition::Always(true) => Value::Element(from),
        Condition::Always(false) => zero,
        _ => Value::Conditional(Value::Test(test).into(), Value::Element(from).into(), zero.into()),
    }
}

/// The first element of the box of `local`.
pub fn corner(mapping: &Mapping, local: &Local, context: &Set) -> Result<Vec<Int>> {
    local.sides.iter().map(|(first, _)| open_value(&mapping.scop.region, first, context)).collect()
}

impl Register {
    /// Whether a register saves an access, or lets it start earlier. `is_in_a_loop` says so of some reference.
    pub fn pays(mapping: &Mapping, local: &Local, is_in_a_loop: bool) -> Result<bool> {
        if local.is_written {
            let saves = local.references.len() > 1 || !local.loaded.is_empty()?;
            return Ok(is_in_a_loop
                || saves && mapping.shape.points() <= MOST_EARLY
                || local.stored.is_empty()?);
        }
        // What several points of a thread read would take a register for each.
        let mut is_own = is_in_a_loop;
        for at in (0..mapping.rows.len()).filter(|at| mapping.shape.outputs(*at) > 1) {
            let point = Id::new(&mapping.at.point[at].parameter_name())?;
            is_own &= local.sides.iter().any(|(first, _)| first.involves_param_id(&point) == Ok(true));
        }
        Ok(is_own)
    }

    pub fn new(mapping: &Mapping, view: &mut View, local: Local) -> Result<Register> {
        let rows = Vec::from_iter((0..mapping.rows.len()).filter(|at| mapping.shape.outputs(*at) > 1));
        let variable = view.local(
            local.variable,
            "own",
            &Vec::from_iter(rows.iter().map(|at| mapping.shape.outputs(*at))),
        )?;
        Ok(Register { local, own: element(variable, rows.iter().map(|at| mapping.at.output[*at].int())) })
    }

    /// `body`, between the loads and the stores of `registers`.
    pub fn around(mapping: &Mapping, registers: &[Register], body: Vec<Node>) -> Result<Vec<Node>> {
        let mut declarations = Vec::new();
        let mut loads = Vec::new();
        let mut stores = Vec::new();
        let context = &mapping.point_context;
        let test = |set: &Set| open_condition(&mapping.scop.region, &set.params()?.coalesce()?, context);
        for Register { local, own } in registers {
            let home = element(local.variable, corner(mapping, local, context)?);
            declarations.push(Node::Declare(own.variable, Vec::new()));
            loads.push(assign(own, or_zero(test(&local.loaded)?, home.clone())));
            stores.extend(Node::guarded(
                test(&local.stored)?,
                vec![assign(&home, Value::Element(own.clone()))],
                Vec::new(),
            ));
        }
        let locals = Vec::from_iter(registers.iter().map(|register| Value::Variable(register.own.variable)));
        let each = |direction, nodes: &[Node]| {
            Node::copy(direction, locals.clone(), mapping.if_active(mapping.each_output(nodes)))
        };
        Ok([declarations, each(Direction::In, &loads), body, each(Direction::Out, &stores)].concat())
    }
}
