//! Runs a wavefront of tiles with no barriers.
//!
//! A line is all tiles with the same first counter, or the same first two if there are more. Threads take lines in an order
//! that has each after its predecessors, and each tile waits for its own predecessors. `cpu/runtime/relay.c` has the waiting.

use scopc_sched::{Relay, Run, Tree};
use scopc_scop::Result;

use super::numbering::Numbering;
use super::share::{bind, set};
use super::{Level, Line, Lowering, Place, Unit, fold, tile};
use crate::{For, Int, Node, Shared, TempId, Value, declared, open_condition};

/// The bytes of each thread's `struct scopc_seat`.
pub const SEAT_BYTES: i128 = 256;

declared!(START, "scopc_start", "void", "scopc_relay_start", "(void *, long)");
declared!(TAKE, "scopc_take", "long", "scopc_relay_take", "(void *)");
declared!(ENTER, "scopc_enter", "void", "scopc_relay_enter", "(void *, long, long)");
declared!(AWAIT, "scopc_await", "void", "scopc_relay_await", "(void *, long)");
declared!(LEAVE, "scopc_leave", "void", "scopc_relay_leave", "(void *)");

fn call(function: &'static Shared, seat: TempId, arguments: impl IntoIterator<Item = Value>) -> Value {
    Value::Apply(
        Value::Shared(function).into(),
        [Value::Temporary(seat)].into_iter().chain(arguments).collect(),
    )
}

/// Waits until the line may take this `step`.
pub(super) fn wait(seat: TempId, step: Int) -> Node {
    Node::Do(call(&AWAIT, seat, [Value::Int(step)]))
}

impl Lowering<'_> {
    /// The wavefront `top` as one unit, if it can do without barriers.
    pub(super) fn relay(
        &self,
        top: &Tree,
        place: &Place,
        around: &[Level],
        number: usize,
    ) -> Result<Option<Unit>> {
        let Some(team) = self.tuning.and_then(|tuning| tuning.team).filter(|_| !place.is_shared) else {
            return Ok(None);
        };
        if !Relay::may_suit(top) {
            return Ok(None);
        }
        let Some((mut inside, domain)) = tile::enter(top, place, around, number)? else { return Ok(None) };
        let outer = place.outer.len() + around.len();
        let Some(relay) = Relay::of(self.scop, top, &inside.instances(top)?, self.stores, outer)? else {
            return Ok(None);
        };
        let levels =
            Vec::from_iter(relay.lines.iter().map(|inner| Level { inner, counter: self.ids.counter() }));
        let mut axes = tile::axes(&levels);
        let grains = self.grains(top, &relay, team, &mut inside, &mut axes)?;
        let Some((mut within, lines)) = tile::enter_along(relay.body, &inside, &axes, 0)? else {
            return Ok(None);
        };
        let lines = lines.reset_tuple_id()?;
        if lines.n_basic_set()? != 1 {
            return Ok(None);
        }
        let [count, taken, turn] = [(); 3].map(|()| self.ids.counter());
        let Numbering { before, decode, exists } =
            self.numbering(&lines, &levels, &inside.context, team.size, grains.as_ref(), [count, taken])?;

        let seat = team.seat;
        let position =
            [0, 1].map(|at| Value::Int(levels.get(at).map_or(0.into(), |level| level.counter.int())));
        let mut work = vec![Node::Do(call(&ENTER, seat, position))];
        within.line = Some(Line { axes, seat: relay.has_steps.then_some(seat) });
        work.extend((!relay.has_steps).then(|| wait(seat, 0.into())));
        work.extend(self.nodes(relay.body, &within)?);
        fold::follow_tiles(self.stores, &within.outer, inside.outer.len(), &mut work);
        let exists = exists.and(open_condition(&self.scop.region, &within.context, &inside.context)?);
        let body = [
            vec![bind(taken, "line", 0), set(taken, call(&TAKE, seat, []))],
            decode,
            Node::guarded(exists, work, Vec::new()),
            vec![Node::Do(call(&LEAVE, seat, []))],
        ];
        let turns = For::new(turn, "turn", 0.into(), count.int() - 1, body.concat());
        let code = [
            vec![Node::Comment("Each turn takes the next line of tiles, which wait for their predecessors.")],
            grains.map_or_else(Vec::new, |grains| grains.choice),
            before,
            vec![Node::Do(call(&START, seat, [Value::Temporary(team.size)]))],
            vec![Node::For(For { run: Run::UnevenThreads, ..turns })],
        ];
        team.has_relay.set(true);
        Ok(Some(self.unit(domain, place, &inside, vec![Node::Block(code.concat())])))
    }
}
