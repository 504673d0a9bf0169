//! Shares a nest among threads where only the run knows its sizes.
//!
//! The code weighs the nest's work, picks the cut that keeps threads busiest, and runs the nest once for each share of
//! that row's values. A batch of 2 is then cut on two threads, and its rows on sixteen.

use scopc_frontend::{BinaryOp, Scalar};
use scopc_isl::{Dim, Id, Map, Set, Space, UnionSet};
use scopc_sched::{Cut, Run, Step, THREAD_WORK, Tree, cuts};
use scopc_scop::Result;

use super::{Level, Lowering, Place, Threads, Unit, tile};
use crate::{
    Condition, CounterId, Definition, For, Ids, Int, Load, Node, Relation, TempId, Value, open_condition,
    open_ends,
};

/// The most shares for each thread, where they take turns. More would even out little, and each starts with a cold cache.
const TURNS: i128 = 8;

/// How much faster than the cut before it an inner cut has to be. It breaks ties, since an outer cut has longer runs.
const INNER_MARGIN: f64 = 1.0 / 32.0;

/// The variables that share one nest.
struct Sharing {
    threads: CounterId,
    /// The position of the chosen cut, or -1.
    choice: CounterId,
    shares: CounterId,
    share: CounterId,
    cuts: Vec<CutCode>,
}

/// Those of one cut.
struct CutCode {
    cut: Cut,
    /// The row's first and last value, and its number of grains.
    first: CounterId,
    last: CounterId,
    grains: CounterId,
    /// The ends of a share.
    low: CounterId,
    high: CounterId,
    time: TempId,
}

fn set(counter: CounterId, value: Value) -> Node {
    Node::assign(Value::Int(counter.int()), value)
}

fn when(condition: Value, then: Vec<Node>) -> Node {
    Node::If { condition, then, otherwise: Vec::new() }
}

fn number(value: f64) -> Value {
    Value::Literal(format!("{value:?}"))
}

fn bind(counter: CounterId, stem: &'static str, value: impl Into<Int>) -> Node {
    Node::Bind { counter, stem, value: value.into() }
}

impl Lowering<'_> {
    /// The nest `top` as one unit, if it has threads and sizes that are open.
    pub(super) fn shares(
        &self,
        top: &Tree,
        place: &Place,
        around: &[Level],
        number: usize,
    ) -> Result<Option<Unit>> {
        let scop = self.scop;
        let statements = top.statements();
        let threads = self.tuning.map(|tuning| tuning.threads);
        let (Some(Threads::Weighed(team)), Tree::Loop(first)) = (threads, top) else { return Ok(None) };
        if !(scop.has_open_sizes && first.run.has_threads())
            || place.is_shared
            || !matches!(first.step, Step::Tile(..))
            || around.iter().any(|level| matches!(level.inner.step, Step::Wavefront))
        {
            return Ok(None);
        }
        let Some((mut inside, domain)) = tile::enter(top, place, around, number)? else { return Ok(None) };
        let all =
            statements.iter().try_fold(UnionSet::empty()?, |all, id| all.add_set(&inside.domains[id]))?;
        let cuts = cuts(scop, top, &all, &scop.dependences.all()?)?;
        if cuts.is_empty() {
            return Ok(None);
        }
        let load = Load::within(scop, top, &|id| &inside.domains[&id], &inside.context)?;

        let sharing = Sharing::new(self.ids, cuts);
        let context = inside.context.clone();
        let mut ranges = Vec::new();
        let whole = inside.domains.clone();
        let mut exists = Set::universe(&Space::unit()?)?;
        for CutCode { cut, low, high, .. } in &sharing.cuts {
            let mut values = Set::empty(&Space::set(1)?)?;
            let both = [*low, *high];
            let ends = |space: &Space| -> Result<_> { Ok((low.parameter(space)?, high.parameter(space)?)) };
            for id in &statements {
                let function = cut.row.function(*id);
                let domain = &inside.domains[id];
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
            let is_convex = values.n_basic_set()? == 1;
            for end in both.into_iter().filter(|_| is_convex) {
                let named = values.set_dim_id(Dim::Set, 0, &Id::new(&end.parameter_name())?)?;
                inside.context =
                    inside.context.intersect(&named.move_dims(Dim::Param, 0, Dim::Set, 0, 1)?.params()?)?;
            }
            ranges.push(open_ends(&scop.region, &values, &context)?);
        }
        inside.is_shared = true;
        // Even a team of one takes long to start, for a nest that runs often.
        let runs_often =
            !inside.outer.is_empty() && top.leaves().iter().all(|(leaf, _)| leaf.product.is_none());
        let choice = sharing.choice(ranges, &load, team);
        let code =
            vec![Node::Block([choice, sharing.each_share(self.nodes(top, &inside)?, runs_often)].concat())];
        let code =
            Node::guarded(open_condition(&scop.region, &exists.coalesce()?, &context)?, code, Vec::new());
        Ok(Some(self.unit(domain, place, &inside, code)))
    }
}

impl Sharing {
    fn new(ids: &Ids, cuts: Vec<Cut>) -> Sharing {
        let [threads, choice, shares, share] = [(); 4].map(|()| ids.counter());
        let code = |cut| {
            let [first, last, grains, low, high] = [(); 5].map(|()| ids.counter());
            CutCode { cut, first, last, grains, low, high, time: ids.temporary() }
        };
        Sharing { threads, choice, shares, share, cuts: cuts.into_iter().map(code).collect() }
    }

    /// Picks the cut and the number of shares. `ranges` has the first and last value of each cut.
    fn choice(&self, ranges: Vec<(Int, Int)>, load: &Load, team: TempId) -> Vec<Node> {
        let is_large = Value::binary(BinaryOp::Ge, load.value(), number(THREAD_WORK));
        let mut nodes = vec![
            Node::Comment("Choose how the threads share the next nest."),
            bind(self.threads, "threads", 1),
            bind(self.choice, "cut", -1),
            bind(self.shares, "shares", 1),
            when(is_large, vec![set(self.threads, Value::Temporary(team))]),
        ];
        let mut times = Vec::new();
        let mut takes = Vec::new();
        for (at, (own, (first, last))) in self.cuts.iter().zip(ranges).enumerate() {
            let grains = (own.last.int() - own.first.int()).over(own.cut.grain.into()) + 1;
            nodes.extend([
                bind(own.first, "first", first),
                bind(own.last, "last", last),
                bind(own.grains, "grains", grains),
            ]);
            if self.cuts.len() > 1 {
                times.push(
                    Definition::temporary(own.time, "time", Scalar::Double, Some(self.time(at))).node(),
                );
            }
            let is_less = |other: &CutCode| {
                Value::binary(BinaryOp::Lt, Value::Temporary(own.time), Value::Temporary(other.time))
            };
            match self.cuts[..at].iter().map(is_less).reduce(|a, b| Value::binary(BinaryOp::And, a, b)) {
                Some(wins) => takes.push(when(wins, self.take(at))),
                None => takes.extend(self.take(at)),
            }
        }
        let has_team = Condition::compare(self.threads.int(), Relation::Greater, 1.into());
        [nodes, Node::guarded(has_team, [times, takes].concat(), Vec::new())].concat()
    }

    /// The part of the values of cut `at` that the busiest thread would have.
    fn time(&self, at: usize) -> Value {
        use BinaryOp::*;
        let CutCode { cut, grains, .. } = &self.cuts[at];
        let threads = self.threads.int();
        let most = Value::binary(Div, Value::Int(grains.int() + threads.clone() - 1), Value::Int(threads));
        let most =
            Value::binary(Add, Value::binary(Mul, most, number(cut.grain as f64)), number(cut.overhead));
        let part = Value::binary(Div, most, Value::Int(grains.int() * cut.grain.into()));
        Value::binary(Mul, part, number(1.0 + at as f64 * INNER_MARGIN))
    }

    /// Makes cut `at` the choice.
    fn take(&self, at: usize) -> Vec<Node> {
        let CutCode { cut, first, last, grains, .. } = &self.cuts[at];
        let threads = || Value::Int(self.threads.int());
        let mut counts = match cut.ample {
            Some(ample) => {
                let pieces = (last.int() - first.int() + 1).over(ample.into());
                let turns = Int::greatest([Int::least([self.shares.int(), TURNS.into()]), 1.into()]);
                vec![
                    Value::binary(BinaryOp::Div, Value::Int(pieces), threads()),
                    Value::binary(BinaryOp::Mul, Value::Int(turns), threads()),
                ]
            }
            None => vec![threads()],
        };
        counts.push(Value::Int(Int::least([self.shares.int(), grains.int()])));
        let counts = counts.into_iter().map(|count| set(self.shares, count));
        [set(self.choice, Value::int(at as i128))].into_iter().chain(counts).collect()
    }

    /// Declares the ends of the current share along cut `at`, which are those of the row unless that is the choice.
    fn ends(&self, at: usize) -> Vec<Node> {
        use BinaryOp::*;
        let CutCode { cut, first, last, grains, low, high, .. } = &self.cuts[at];
        let before = |share: Int| {
            let all = Value::binary(Mul, Value::Int(grains.int()), Value::Int(share));
            let grains = Value::binary(Div, all, Value::Int(self.shares.int()));
            if cut.grain == 1 {
                grains
            } else {
                Value::binary(Mul, grains, Value::int(i128::from(cut.grain)))
            }
        };
        let narrow = vec![
            set(*high, Value::binary(Add, Value::Int(first.int() - 1), before(self.share.int() + 1))),
            set(*high, Value::Int(Int::least([high.int(), last.int()]))),
            Node::update(Value::Int(low.int()), Some(Add), before(self.share.int())),
        ];
        let is_cut = Condition::compare(self.choice.int(), Relation::Equal, (at as i128).into());
        let whole = [first.int(), last.int()];
        let ends =
            vec![bind(*low, "low", Int::least(whole.clone())), bind(*high, "high", Int::greatest(whole))];
        [ends, Node::guarded(is_cut, narrow, Vec::new())].concat()
    }

    fn each_share(&self, body: Vec<Node>, runs_often: bool) -> Vec<Node> {
        let body = (0..self.cuts.len()).flat_map(|at| self.ends(at)).chain(body).collect();
        let plain = For::new(self.share, "share", 0.into(), self.shares.int() - 1, body);
        let is_even = self.cuts.iter().all(|own| own.cut.ample.is_none());
        let threaded = vec![Node::For(For {
            run: if is_even { Run::Threads } else { Run::UnevenThreads },
            ..plain.clone()
        })];
        match runs_often {
            true => {
                let is_shared = Condition::compare(self.shares.int(), Relation::Greater, 1.into());
                Node::guarded(is_shared, threaded, vec![Node::For(plain)])
            }
            false => threaded,
        }
    }
}
