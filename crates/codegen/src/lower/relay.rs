//! Runs a wavefront of tiles with no barriers.
//!
//! A line is all tiles with the same first counter, or the same first two if there are more. Threads take lines in an order
//! that has each after its predecessors, and each tile waits for its own predecessors. `cpu/runtime/relay.c` has the waiting.

use scopc_frontend::BinaryOp;
use scopc_isl::{Dim, Id, Map, PwAff, Set};
use scopc_sched::{Relay, Run, Tree};
use scopc_scop::Result;

use super::share::{bind, set};
use super::{Level, Line, Lowering, Place, Unit, fold, tile};
use crate::{
    Condition, CounterId, For, Int, Node, Relation, Shared, TempId, Value, declared, open_condition,
    open_ends,
};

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

/// How the lines are numbered.
struct Numbering {
    /// It sets the number of lines, some of which may have no tiles.
    before: Vec<Node>,
    /// It binds the counters of a line.
    decode: Vec<Node>,
    /// Whether those are within its band.
    exists: Condition,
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
        let size = self.diamond_size(top, &relay, team, &mut inside, &mut axes)?;
        let Some((mut within, lines)) = tile::enter_along(relay.body, &inside, &axes, 0)? else {
            return Ok(None);
        };
        let lines = lines.reset_tuple_id()?;
        if lines.n_basic_set()? != 1 {
            return Ok(None);
        }
        let [count, taken, turn] = [(); 3].map(|()| self.ids.counter());
        let Numbering { before, decode, exists } =
            self.numbering(&lines, &levels, &inside.context, team.size, axes[0].count, [count, taken])?;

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
            size,
            before,
            vec![Node::Do(call(&START, seat, [Value::Temporary(team.size)]))],
            vec![Node::For(For { run: Run::UnevenThreads, ..turns })],
        ];
        team.has_relay.set(true);
        Ok(Some(self.unit(domain, place, &inside, vec![Node::Block(code.concat())])))
    }

    /// `lines` has a dimension for each of `levels`. With two, a band has one value of the first for each of the `team`, and
    /// is finished wave by wave before the next. So the data that one line leaves is still in the last cache when its
    /// successors come. Each band gets as many numbers as the longest has waves, and each wave as the widest has lines.
    /// With a `stride`, the lines are those whose counters are multiples of it.
    fn numbering(
        &self,
        lines: &Set,
        levels: &[Level],
        context: &Set,
        team: TempId,
        stride: Option<CounterId>,
        [count, taken]: [CounterId; 2],
    ) -> Result<Numbering> {
        use BinaryOp::{Add, Div, Mul, Rem, Sub};
        let ends = |values: &Set| open_ends(&self.scop.region, values, context);
        let own = |at: usize, value: Int| bind(levels[at].counter, &self.stem(levels[at].inner), value);
        let (top, bottom) = ends(&lines.project_out(Dim::Set, 1, levels.len() - 1)?)?;
        if levels.len() == 1 {
            let before = vec![bind(count, "lines", bottom.clone() - top.clone() + 1)];
            let decode = vec![own(0, Int::least([top + taken.int(), bottom]))];
            return Ok(Numbering { before, decode, exists: Condition::Always(true) });
        }
        let [bands, band, skipped, low, high, wave, width, length, waves, across] =
            [(); 10].map(|()| self.ids.counter());
        let space = lines.space()?;
        let row = PwAff::variable(&space, 0)?;
        let within =
            row.ge_set(&low.parameter(&space)?)?.intersect(&row.le_set(&high.parameter(&space)?)?)?;
        let skewed = lines.intersect(&within)?.apply(&"{ [a, b] -> [a + b, a] }".parse::<Map>()?)?;
        let (start, end) = ends(&skewed.project_out(Dim::Set, 1, 1)?)?;
        let named = skewed.set_dim_id(Dim::Set, 0, &Id::new(&wave.parameter_name())?)?;
        let (first, last) = ends(&named.move_dims(Dim::Param, 0, Dim::Set, 0, 1)?)?;

        let by = |a: Value, op, b: CounterId| Value::binary(op, a, Value::Int(b.int()));
        let by_stride = |a: Value, op| stride.into_iter().fold(a, |a, stride| by(a, op, stride));
        let by_team = |a: Int, op| by_stride(Value::binary(op, Value::Int(a), Value::Temporary(team)), op);
        // The distance from `start` to the first multiple of the stride, and so many strides more.
        let beyond = |start: &Int, strides: Value| {
            stride.into_iter().fold(strides, |strides, stride| {
                let short =
                    Value::binary(Sub, Value::Int(stride.int()), by(Value::Int(start.clone()), Rem, stride));
                Value::binary(Add, by(strides, Mul, stride), by(short, Rem, stride))
            })
        };
        let thin_out = |most: CounterId| {
            stride.map(|stride| set(most, by(Value::Int(most.int() + stride.int() - 1), Div, stride)))
        };
        let computed = |counter, stem, value| [bind(counter, stem, 0), set(counter, value)];
        let raise = |most: CounterId, to: Int| set(most, Value::Int(Int::greatest([most.int(), to])));
        // The upper bounds show that the counters fit their type.
        let rows = [
            &computed(skipped, "skipped", by_team(band.int(), Mul))[..],
            &[bind(low, "band_first", Int::least([top.clone() + skipped.int(), bottom.clone()]))],
            &[set(skipped, by_team(band.int() + 1, Mul))],
            &[bind(high, "band_last", Int::least([top.clone() + skipped.int() - 1, bottom.clone()]))],
        ]
        .concat();
        let widen = vec![raise(width, last.clone() - first.clone() + 1)];
        let measure = [
            raise(length, end.clone() - start.clone() + 1),
            Node::For(For::new(wave, "each_wave", start.clone(), end.clone(), widen)),
        ];
        let before = [
            &computed(bands, "bands", by_team(bottom - top, Div))[..],
            &[bind(width, "width", 0), bind(length, "length", 0)],
            &[Node::For(For::new(band, "each_band", 0.into(), bands.int(), [&rows[..], &measure].concat()))],
            &Vec::from_iter([width, length].into_iter().filter_map(thin_out)),
            &computed(count, "lines", by(by(Value::Int(bands.int() + 1), Mul, length), Mul, width)),
        ];
        let whole_waves = || by(Value::Int(taken.int()), Div, width);
        let decode = [
            &computed(band, "band", by(whole_waves(), Div, length))[..],
            &rows,
            &computed(waves, "waves", beyond(&start, by(whole_waves(), Rem, length))),
            &[bind(wave, "wave", Int::least([start + waves.int(), end.clone() + 1]))],
            &computed(across, "across", beyond(&first, by(Value::Int(taken.int()), Rem, width))),
            &[
                own(0, Int::least([first + across.int(), last.clone() + 1])),
                own(1, wave.int() - levels[0].counter.int()),
            ],
        ];
        let exists = Condition::compare(levels[0].counter.int(), Relation::AtMost, high.int());
        Ok(Numbering { before: before.concat(), decode: decode.concat(), exists })
    }
}
