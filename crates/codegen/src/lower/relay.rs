//! Runs a wavefront of tiles with no barriers.
//!
//! A line is all tiles with the same first counter, or the same first two if there are more. Threads take lines in the order
//! of the waves, and each tile waits for its own predecessors. `cpu/runtime/relay.c` has the waiting.

use scopc_frontend::BinaryOp;
use scopc_isl::{Dim, Id, Map, Set};
use scopc_sched::{Relay, Run, Tree};
use scopc_scop::Result;

use super::share::{bind, set};
use super::{Level, Line, Lowering, Place, Unit, fold, tile};
use crate::{
    Condition, CounterId, For, Int, Node, Relation, Shared, TempId, Value, open_condition, open_ends,
};

/// The bytes of each thread's `struct scopc_seat`.
pub const SEAT_BYTES: i128 = 256;

macro_rules! declared {
    ($name:ident, $stem:literal, $returns:literal, $function:literal, $parameters:literal) => {
        static $name: Shared = Shared {
            stem: $stem,
            lines: |name| {
                let declaration = concat!("extern ", $returns, " ", $function, $parameters, ";");
                vec![declaration.into(), format!("#define {name} {}", $function)]
            },
        };
    };
}
pub(super) use declared;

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
        let Some((inside, domain)) = tile::enter(top, place, around, number)? else { return Ok(None) };
        let outer = place.outer.len() + around.len();
        let Some(relay) = Relay::of(self.scop, top, &inside.instances(top)?, self.stores, outer)? else {
            return Ok(None);
        };
        let levels =
            Vec::from_iter(relay.lines.iter().map(|inner| Level { inner, counter: self.ids.counter() }));
        let Some((mut within, lines)) = tile::enter(relay.body, &inside, &levels, 0)? else {
            return Ok(None);
        };
        let lines = lines.reset_tuple_id()?;
        if lines.n_basic_set()? != 1 {
            return Ok(None);
        }
        let [count, taken, turn] = [(); 3].map(|()| self.ids.counter());
        let Numbering { before, decode } = self.numbering(&lines, &levels, &inside.context, count, taken)?;

        let seat = team.seat;
        let position =
            [0, 1].map(|at| Value::Int(levels.get(at).map_or(0.into(), |level| level.counter.int())));
        let mut work = vec![Node::Do(call(&ENTER, seat, position))];
        within.line = Some(Line { axes: tile::axes(&levels), seat: relay.has_steps.then_some(seat) });
        work.extend((!relay.has_steps).then(|| wait(seat, 0.into())));
        work.extend(self.nodes(relay.body, &within)?);
        fold::follow_tiles(self.stores, &within.outer, inside.outer.len(), &mut work);
        let exists = open_condition(&self.scop.region, &within.context, &inside.context)?;
        let body = [
            vec![bind(taken, "line", 0), set(taken, call(&TAKE, seat, []))],
            decode,
            Node::guarded(exists, work, Vec::new()),
            vec![Node::Do(call(&LEAVE, seat, []))],
        ];
        let turns = For::new(turn, "turn", 0.into(), count.int() - 1, body.concat());
        let code = [
            vec![Node::Comment("Each turn takes the next line of tiles, which wait for their predecessors.")],
            before,
            vec![Node::Do(call(&START, seat, [Value::Temporary(team.size)]))],
            vec![Node::For(For { run: Run::UnevenThreads, ..turns })],
        ];
        team.has_relay.set(true);
        Ok(Some(self.unit(domain, place, &inside, vec![Node::Block(code.concat())])))
    }

    /// `lines` has a dimension for each of `levels`. Each wave gets as many numbers as the widest has lines.
    fn numbering(
        &self,
        lines: &Set,
        levels: &[Level],
        context: &Set,
        count: CounterId,
        taken: CounterId,
    ) -> Result<Numbering> {
        let ends = |values: &Set| open_ends(&self.scop.region, values, context);
        let own = |at: usize, value: Int| bind(levels[at].counter, &self.stem(levels[at].inner), value);
        if levels.len() == 1 {
            let (first, last) = ends(lines)?;
            let before = vec![bind(count, "lines", last.clone() - first.clone() + 1)];
            return Ok(Numbering { before, decode: vec![own(0, Int::least([first + taken.int(), last]))] });
        }
        let [wave, width, waves, across] = [(); 4].map(|()| self.ids.counter());
        let skewed = lines.apply(&"{ [a, b] -> [a + b, a] }".parse::<Map>()?)?;
        let (start, end) = ends(&skewed.project_out(Dim::Set, 1, 1)?)?;
        let named = skewed.set_dim_id(Dim::Set, 0, &Id::new(&wave.parameter_name())?)?;
        let (first, last) = ends(&named.move_dims(Dim::Param, 0, Dim::Set, 0, 1)?)?;

        let length = last.clone() - first.clone() + 1;
        let is_wider = Condition::compare(length.clone(), Relation::Greater, width.int());
        let widen = Node::guarded(is_wider, vec![set(width, Value::Int(length))], Vec::new());
        let by_width = |op, int: Int| Value::binary(op, Value::Int(int), Value::Int(width.int()));
        let before = vec![
            bind(width, "width", 0),
            Node::For(For::new(wave, "each_wave", start.clone(), end.clone(), widen)),
            bind(count, "lines", 0),
            set(count, by_width(BinaryOp::Mul, end.clone() - start.clone() + 1)),
        ];
        // The upper bounds show that the counters fit their type.
        let decode = vec![
            bind(waves, "waves", 0),
            set(waves, by_width(BinaryOp::Div, taken.int())),
            bind(across, "across", 0),
            set(across, by_width(BinaryOp::Rem, taken.int())),
            bind(wave, "wave", Int::least([start + waves.int(), end])),
            own(0, Int::least([first + across.int(), last + 1])),
            own(1, wave.int() - levels[0].counter.int()),
        ];
        Ok(Numbering { before, decode })
    }
}
