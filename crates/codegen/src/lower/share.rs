//! Shares a nest among threads where only the run knows its sizes.
//!
//! The code weighs the nest's work, picks the cut that keeps threads busiest, and runs the nest once for each share of
//! that row's values. A batch of 2 is then cut on two threads, and its rows on sixteen.

use scopc_frontend::BinaryOp;
use scopc_isl::{Dim, Id, Map, PwAff, Result, Set, Space, UnionSet};
use scopc_sched::{Cut, Loop, Run, Step, THREAD_WORK, Tree, cuts};

use super::{Lowering, Place, Unit, tile};
use crate::{Atom, Condition, For, Int, Load, Node, Relation, Value, open_condition, open_ends, slot_name};

/// The number of the temporary that says how many threads a loop can have.
pub const TEAM: usize = usize::MAX - 3;

/// The numbers of the temporaries for the cuts' times start here.
const TIMES: usize = 20_000;

/// The slots for the ends of a share start here, far above those of tiles.
const ENDS: usize = 500;

/// The most shares for each thread.
const TURNS: i128 = 8;

/// The counters of the code, by their distance from the nest's depth. Each cut has its first and last value, its number
/// of grains and the ends of a share.
const THREADS: usize = 0;
const CHOICE: usize = 1;
const SHARES: usize = 2;
const SHARE: usize = 3;
const OWN: usize = 4;
const EACH: usize = 5;

fn counter(depth: usize) -> Int {
    Atom::Counter(depth).into()
}

fn binary(op: BinaryOp, a: Value, b: Value) -> Value {
    Value::Binary(op, a.into(), b.into())
}

fn set(place: &Int, op: Option<BinaryOp>, value: Value) -> Node {
    Node::Do(Value::Assign(op, Value::Int(place.clone()).into(), value.into()))
}

fn when(condition: Value, then: Vec<Node>) -> Node {
    Node::If { condition, then, otherwise: Vec::new() }
}

impl Lowering<'_> {
    /// The nest `top` as one unit, if it has threads and sizes that are open.
    pub(super) fn shares(
        &self,
        top: &Tree,
        place: &Place,
        around: &[&Loop],
        number: usize,
    ) -> Result<Option<Unit>> {
        let (scop, statements) = (self.scop, top.statements());
        let (Some((cpu, dependences)), Tree::Loop(first)) = (&self.cpu, top) else { return Ok(None) };
        if !(cpu.weighs_sizes && scop.has_open_sizes && first.run.has_threads())
            || place.is_shared
            || !matches!(first.step, Step::Tile(..))
            || around.iter().any(|inner| matches!(inner.step, Step::Wavefront))
        {
            return Ok(None);
        }
        let Some((mut inside, domain)) = tile::enter(top, place, around, number)? else { return Ok(None) };
        let all =
            statements.iter().try_fold(UnionSet::empty()?, |all, id| all.add_set(&inside.domains[id]))?;
        let cuts = cuts(scop, top, &all, dependences)?;
        if cuts.is_empty() {
            return Ok(None);
        }
        let load = Load::within(scop, top, &|id| &inside.domains[&id], &inside.context)?;

        let (depth, context, mut ranges) = (inside.depth, inside.context.clone(), Vec::new());
        let (whole, mut exists) = (inside.domains.clone(), Set::universe(&Space::unit()?)?);
        for (at, cut) in cuts.iter().enumerate() {
            let mut values = Set::empty(&Space::set(1)?)?;
            let ends = |space: &Space| -> Result<_> {
                let [low, high] = [0, 1].map(|end| PwAff::parameter(space, &slot_name(ENDS + 2 * at + end)));
                Ok((low?, high?))
            };
            for id in &statements {
                let (function, domain) = (cut.row.function(*id), &inside.domains[id]);
                values = values.union(&whole[id].apply(&Map::from_pw_aff(function)?)?.remove_divs()?)?;
                let (low, high) = ends(&domain.space()?)?;
                let own = domain.intersect(&function.ge_set(&low)?)?.intersect(&function.le_set(&high)?)?;
                inside.domains.insert(*id, own);
            }
            let hull = values.unshifted_hull()?;
            let values = if hull.is_bounded()? { hull } else { values.coalesce()? };
            exists = exists.intersect(&values.project_out(Dim::Set, 0, 1)?.params()?)?;
            let (low, high) = ends(&Space::unit()?)?;
            inside.context = inside.context.intersect(&low.le_set(&high)?)?;
            for end in (0..2).filter(|_| values.n_basic_set() == Ok(1)) {
                let named = values.set_dim_id(Dim::Set, 0, &Id::new(&slot_name(ENDS + 2 * at + end))?)?;
                inside.context =
                    inside.context.intersect(&named.move_dims(Dim::Param, 0, Dim::Set, 0, 1)?.params()?)?;
            }
            ranges.push(open_ends(&scop.region, &values, &context)?);
        }
        (inside.depth, inside.is_shared) = (depth + OWN + EACH * cuts.len(), true);
        let body = Node::substituted(&self.nodes(top, &inside)?, &|atom| match atom {
            Atom::Slot(slot) => {
                let end = slot.checked_sub(ENDS).filter(|end| *end < 2 * cuts.len())?;
                Some(counter(depth + OWN + EACH * (end / 2) + 3 + end % 2))
            }
            _ => None,
        });
        // Even a team of one takes long to start, for a nest that runs often.
        let runs_often = depth > 0 && top.leaves().iter().all(|(leaf, _)| leaf.product.is_none());
        let code = code(depth, &cuts, ranges, &load, body, runs_often);
        let mut code =
            Node::guarded(open_condition(&scop.region, &exists.coalesce()?, &context)?, code, Vec::new());
        super::fold::follow_tiles(self.stores, place.slots..inside.slots, &mut code);
        Ok(Some(Unit { domain, statement: None, first_slot: place.slots, code }))
    }
}

/// `ranges` has the first and last value of each of `cuts`.
fn code(
    depth: usize,
    cuts: &[Cut],
    ranges: Vec<(Int, Int)>,
    load: &Load,
    body: Vec<Node>,
    runs_often: bool,
) -> Vec<Node> {
    use BinaryOp::*;
    let [threads, choice, shares, share] = [THREADS, CHOICE, SHARES, SHARE].map(|at| counter(depth + at));
    let bind = |at: usize, stem, value: Int| Node::Bind { depth: depth + at, stem, value };
    let (int, number) =
        (|int: &Int| Value::Int(int.clone()), |number: f64| Value::Literal(format!("{number:?}")));
    let mut nodes = vec![bind(THREADS, "threads", 1.into()), bind(CHOICE, "cut", (-1).into())];
    nodes.push(bind(SHARES, "shares", 1.into()));
    nodes.push(when(
        binary(Ge, load.value(), number(THREAD_WORK)),
        vec![set(&threads, None, Value::Temporary(TEAM))],
    ));
    let (mut choose, mut narrow) = (Vec::new(), Vec::new());
    for (at, (cut, (from, to))) in cuts.iter().zip(ranges).enumerate() {
        let own = OWN + EACH * at;
        let [first, last, grains, low, high] = [0, 1, 2, 3, 4].map(|more| counter(depth + own + more));
        let (grain, length) = (i128::from(cut.grain), last.clone() - first.clone() + 1);
        nodes.extend([bind(own, "first", from), bind(own + 1, "last", to)]);
        nodes.push(bind(own + 2, "grains", (length.clone() - 1).over(grain) + 1));

        let mut take = vec![set(&choice, None, int(&(at as i128).into()))];
        if let Some(ample) = cut.ample {
            let turns = binary(Div, int(&length.clone().over(ample.into())), int(&threads));
            take.push(set(&shares, None, turns));
            let turns = Int::greatest([Int::least([shares.clone(), TURNS.into()]), 1.into()]);
            take.push(set(&shares, None, binary(Mul, int(&turns), int(&threads))));
        } else {
            take.push(set(&shares, None, int(&threads)));
        }
        take.push(set(&shares, None, int(&Int::least([shares.clone(), grains.clone()]))));
        if cuts.len() > 1 {
            // The part of the values that the busiest thread has. An outer row wins a tie.
            let most = binary(Div, int(&(grains.clone() + threads.clone() - 1)), int(&threads));
            let most = binary(Add, binary(Mul, most, number(grain as f64)), number(cut.overhead));
            let part = binary(Div, most, int(&(grains.clone() * grain)));
            let time = binary(Mul, part, number(1.0 + at as f64 / 32.0));
            let (temporary, form) = (TIMES + at, "double @ = $".into());
            choose.insert(at, Node::Define { temporary, stem: "time".into(), form, parts: vec![time] });
            let beats =
                (0..at).map(|other| binary(Lt, Value::Temporary(temporary), Value::Temporary(TIMES + other)));
            take = beats.reduce(|a, b| binary(And, a, b)).map_or(take.clone(), |wins| vec![when(wins, take)]);
        }
        choose.extend(take);

        let before = |share: &Int| {
            let grains = binary(Div, binary(Mul, int(&grains), int(share)), int(&shares));
            if grain == 1 { grains } else { binary(Mul, grains, int(&grain.into())) }
        };
        narrow.push(bind(own + 3, "low", Int::least([first.clone(), last.clone()])));
        narrow.push(bind(own + 4, "high", Int::greatest([first.clone(), last.clone()])));
        let ends = vec![
            set(&high, None, binary(Add, int(&(first - 1)), before(&(share.clone() + 1)))),
            set(&high, None, int(&Int::least([high.clone(), last]))),
            set(&low, Some(Add), before(&share)),
        ];
        let is_cut = Condition::compare(choice.clone(), Relation::Equal, (at as i128).into());
        narrow.extend(Node::guarded(is_cut, ends, Vec::new()));
    }
    let has_team = Condition::compare(threads, Relation::Greater, 1.into());
    nodes.extend(Node::guarded(has_team, choose, Vec::new()));
    let each = |run| {
        let (last, body) = (shares.clone() - 1, [&narrow[..], &body].concat());
        vec![Node::For(For {
            depth: depth + SHARE,
            stem: "share".into(),
            first: 0.into(),
            last,
            step: 1,
            run,
            body,
        })]
    };
    let run = if cuts.iter().all(|cut| cut.ample.is_none()) { Run::Threads } else { Run::UnevenThreads };
    nodes.extend(match runs_often {
        true => {
            let is_shared = Condition::compare(shares.clone(), Relation::Greater, 1.into());
            Node::guarded(is_shared, each(run), each(Run::InOrder))
        }
        false => each(run),
    });
    vec![Node::Block(nodes)]
}
