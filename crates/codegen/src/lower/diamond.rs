//! Chooses the size of a stencil's diamonds once the sizes and the threads are known.
//!
//! Large ones use their data more often, and small ones keep more threads busy. `cpu/runtime/relay.c` makes the choice.

use scopc_frontend::BinaryOp::{Ge, Mul};
use scopc_frontend::Scalar;
use scopc_isl::{Dim, PwAff, Space};
use scopc_sched::{DIVISIONS, Relay, Step, Tree};
use scopc_scop::Result;

use super::share::{bind, set};
use super::tile::Axis;
use super::{Crew, Lowering, Place};
use crate::{CounterId, Int, Load, Node, Shared, Value, declared, open_ends};

declared!(
    CHOOSE,
    "scopc_diamond",
    "long",
    "scopc_choose_diamonds",
    "(long, long, long, long, double, double, double, long, double)"
);

/// The diamonds across the domain, for each thread, from which a team keeps busy on a band of them.
const WIDE: i128 = 2;

/// The side of the diamonds, in parts of the schedule's.
pub(super) struct Grains {
    pub count: CounterId,
    /// It sets the count.
    pub choice: Vec<Node>,
    /// Whether a team should finish a band of diamonds before the next. Absent if it never should.
    pub has_bands: Option<Value>,
}

impl Lowering<'_> {
    /// Lets the `axes` of the lines count grains, if those are diamonds that can have any size.
    pub(super) fn grains(
        &self,
        top: &Tree,
        relay: &Relay,
        team: &Crew,
        inside: &mut Place,
        axes: &mut [Axis],
    ) -> Result<Option<Grains>> {
        let Some((id, diamonds)) = relay.diamonds.as_ref().filter(|_| team.weighs_sizes) else {
            return Ok(None);
        };
        let grain = diamonds.side / DIVISIONS;
        let domain = &inside.domains[id];
        if diamonds.side % DIVISIONS != 0 || domain.intersect_params(&inside.context)?.is_empty()? {
            return Ok(None);
        }
        let length = |at: usize| -> Result<Int> {
            let values = domain.project_out(Dim::Set, at + 1, domain.dim(Dim::Set)? - at - 1)?;
            let values = values.project_out(Dim::Set, 0, at)?.remove_divs()?;
            let (first, last) =
                open_ends(&self.scop.region, &values, &inside.context.intersect(&values.params()?)?)?;
            Ok(Int::greatest([last - first + 1, 1.into()]))
        };
        let steps = match relay.body {
            Tree::Loop(inner)
                if relay.has_steps
                    && let Step::Tile(row, size) = &inner.step =>
            {
                row.source_loop(*id).filter(|at| *at != diamonds.space).map(|at| (at, *size))
            }
            _ => None,
        };
        let (along, step) =
            steps.map_or(Ok((0.into(), 0)), |(at, size)| length(at).map(|all| (all, size)))?;
        let load = Load::within(self.scop, top, &|id| &inside.domains[&id], &inside.context)?;
        let across = length(diamonds.space)?;
        let lengths = [across.clone(), length(diamonds.time)? * diamonds.lean.into(), along];
        let arguments = [Value::Temporary(team.size)]
            .into_iter()
            .chain([grain, diamonds.lean, DIVISIONS].map(|number| Value::int(i128::from(number))))
            .chain(lengths.map(|length| Value::Int(length).cast(Scalar::Double)))
            .chain([Value::int(i128::from(step)), load.value()]);

        let count = self.ids.counter();
        let unit = Space::unit()?;
        let own = count.parameter(&unit)?;
        let range = own
            .ge_set(&PwAff::constant(&unit, 1)?)?
            .intersect(&own.le_set(&PwAff::constant(&unit, DIVISIONS)?)?)?;
        inside.context = inside.context.intersect(&range)?;
        axes.iter_mut().for_each(|axis| (axis.size, axis.count) = (grain, Some(count)));
        let choice = Value::Apply(Value::Shared(&CHOOSE).into(), arguments.collect());
        let choice = vec![bind(count, "grains", i128::from(DIVISIONS)), set(count, choice)];
        let wide = Value::binary(
            Mul,
            Value::Temporary(team.size),
            Value::Int(count.int() * (WIDE * i128::from(grain))),
        );
        let has_bands = relay.has_steps.then(|| Value::binary(Ge, Value::Int(across), wide));
        Ok(Some(Grains { count, choice, has_bands }))
    }
}
