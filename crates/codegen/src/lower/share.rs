//! Shares a nest among threads, whose number only the run knows.
//!
//! The code weighs the nest's work, cuts up to three of its loops so that threads are busiest, and runs the nest once for each
//! share. A batch of 2 is then cut on two threads, and its rows too on sixteen. `cpu/runtime/cut.c` makes the choice.

use scopc_frontend::{BinaryOp, Scalar};
use scopc_isl::{Dim, Id, Map, Set, Space};
use scopc_sched::{Cut, Run, Step, THREAD_WORK, Tree, cuts};
use scopc_scop::Result;

use super::{Level, Lowering, Place, Unit, tile};
use crate::{
    Condition, CounterId, Definition, For, Ids, Int, Load, Node, Relation, Shared, TempId, Ty, Value,
    declared, open_condition, open_ends,
};

/// The most shares for each thread where they take turns, and where their work is too little to say. More would even out
/// little, and each starts with a cold cache.
const TURNS: i128 = 16;
const FEW_TURNS: i128 = 4;

/// The columns of the table that describes the cuts. The last has the number of parts.
const COLUMNS: i128 = 5;

declared!(CHOOSE, "scopc_cut", "long", "scopc_choose_cuts", "(long, long, int, int, long (*)[5])");

/// The variables that share one nest.
struct Sharing {
    table: TempId,
    shares: CounterId,
    share: CounterId,
    cuts: Vec<CutCode>,
    /// Whether threads take the next share when they are free.
    takes_turns: bool,
}

/// Those of one cut.
struct CutCode {
    cut: Cut,
    /// The row's first and last value.
    first: CounterId,
    last: CounterId,
    /// The number of a share's part, and its ends.
    part: CounterId,
    low: CounterId,
    high: CounterId,
}

impl CutCode {
    /// Where the first grain starts.
    fn origin(&self) -> Int {
        let grain = if self.cut.is_aligned { self.cut.grain.into() } else { 1 };
        self.first.int().over(grain) * grain
    }
}

pub(super) fn set(counter: CounterId, value: Value) -> Node {
    Node::assign(Value::Int(counter.int()), value)
}

pub(super) fn bind(counter: CounterId, stem: &str, value: impl Into<Int>) -> Node {
    Node::Bind { counter, stem: stem.into(), value: value.into() }
}

impl Lowering<'_> {
    /// The nest `top` as one unit, if it has threads and loops to cut.
    pub(super) fn shares(
        &self,
        top: &Tree,
        place: &Place,
        around: &[Level],
        number: usize,
    ) -> Result<Option<Unit>> {
        let scop = self.scop;
        let statements = top.statements();
        let team = self.tuning.and_then(|tuning| tuning.team).filter(|team| team.weighs_sizes);
        let (Some(team), Tree::Loop(first)) = (team, top) else { return Ok(None) };
        if !first.run.has_threads()
            || place.is_shared
            || !matches!(first.step, Step::Tile(..))
            || around.iter().any(|level| matches!(level.inner.step, Step::Wavefront))
        {
            return Ok(None);
        }
        let Some((mut inside, domain)) = tile::enter(top, place, around, number)? else { return Ok(None) };
        let cuts = cuts(scop, top, &inside.instances(top)?, &scop.dependences.all()?, self.stores)?;
        if cuts.is_empty() {
            return Ok(None);
        }
        let load = Load::within(scop, top, &|id| &inside.domains[&id], &inside.context)?;

        let has_products = top.leaves().iter().any(|(leaf, _)| {
            leaf.product.as_ref().is_some_and(|product| !product.is_direct && product.window.is_none())
        });
        // A thread keeps its data from nest to nest, unless each of those is known to be long.
        let is_long = first.run == Run::UnevenThreads && (has_products || load.is_constant());
        let sharing = Sharing::new(self.ids, cuts, is_long);
        let context = inside.context.clone();
        let mut ranges = Vec::new();
        let whole = inside.domains.clone();
        let mut exists = Set::universe(&Space::unit()?)?;
        let mut own = top.clone();
        for CutCode { cut, low, high, .. } in &sharing.cuts {
            cut.start_tiles_at(&mut own, &low.parameter_name())?;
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
        let runs_often = !inside.outer.is_empty() && !load.is_constant() && !has_products;
        let choice = sharing.choice(ranges, &load, team.size);
        let code =
            vec![Node::Block([choice, sharing.each_share(self.nodes(&own, &inside)?, runs_often)].concat())];
        let code =
            Node::guarded(open_condition(&scop.region, &exists.coalesce()?, &context)?, code, Vec::new());
        team.has_cuts.set(true);
        Ok(Some(self.unit(domain, place, &inside, code)))
    }
}

impl Sharing {
    fn new(ids: &Ids, cuts: Vec<Cut>, is_long: bool) -> Sharing {
        let code = |cut| {
            let [first, last, part, low, high] = [(); 5].map(|()| ids.counter());
            CutCode { cut, first, last, part, low, high }
        };
        Sharing {
            table: ids.temporary(),
            shares: ids.counter(),
            share: ids.counter(),
            takes_turns: is_long || cuts.iter().any(|cut| cut.is_uneven),
            cuts: cuts.into_iter().map(code).collect(),
        }
    }

    fn parts(&self, at: usize) -> Value {
        Value::Temporary(self.table).index((at as i128).into()).index((COLUMNS - 1).into())
    }

    /// The most shares for each thread, where the nest has this `load`.
    fn turns(&self, load: &Load, team: TempId) -> Value {
        use BinaryOp::*;
        if !self.takes_turns {
            return Value::int(1);
        }
        let ample = Value::binary(
            Mul,
            Value::int(TURNS * THREAD_WORK as i128),
            Value::Temporary(team).cast(Scalar::Long),
        );
        let is_ample = Value::binary(Ge, load.value(), ample);
        Value::Conditional(is_ample.into(), Value::int(TURNS).into(), Value::int(FEW_TURNS).into())
    }

    /// Sets the parts of each cut, and the number of shares. `ranges` has the first and last value of each.
    fn choice(&self, ranges: Vec<(Int, Int)>, load: &Load, team: TempId) -> Vec<Node> {
        use BinaryOp::*;
        let mut nodes = vec![Node::Comment("Choose how the threads share the next nest.")];
        let mut table = Vec::new();
        for (own @ CutCode { cut, first, last, .. }, ends) in self.cuts.iter().zip(ranges) {
            nodes.extend([bind(*first, "first", ends.0), bind(*last, "last", ends.1)]);
            let values = Int::greatest([last.int() - own.origin() + 1, 1.into()]);
            let known = [cut.grain, cut.tile.unwrap_or(0), (100.0 * cut.overhead) as i64, 1];
            let row = [values].into_iter().chain(known.map(|number| i128::from(number).into()));
            table.push(Value::List(row.map(Value::Int).collect()));
        }
        let count = self.cuts.len() as i128;
        let ty = Ty::from(Scalar::Long).array([count, COLUMNS]);
        nodes.push(Definition::temporary(self.table, "cuts", ty, Some(Value::List(table))).node());
        nodes.push(bind(self.shares, "shares", 1));

        let is_uneven = self.cuts.iter().any(|own| own.cut.is_uneven);
        let arguments = vec![
            Value::Temporary(team),
            self.turns(load, team),
            Value::int(i128::from(is_uneven)),
            Value::int(count),
            Value::Temporary(self.table),
        ];
        let then = vec![set(self.shares, Value::Apply(Value::Shared(&CHOOSE).into(), arguments))];
        let mut condition = Value::binary(Gt, Value::Temporary(team), Value::int(1));
        // The scheduler has judged constant sizes.
        if !load.is_constant() {
            let is_large = Value::binary(Ge, load.value(), Value::int(THREAD_WORK as i128));
            condition = Value::binary(And, condition, is_large);
        }
        nodes.push(Node::If { condition, then, otherwise: Vec::new() });
        nodes
    }

    /// Whether all parts but the last ones are as wide as the widest has to be. They then cross the fewest of the fixed tiles.
    fn has_equal_parts(&self, cut: &Cut) -> bool {
        cut.is_aligned && cut.grain > 1 && !self.takes_turns
    }

    /// Declares the ends of the current share along cut `at`. Neighbouring shares differ in the first cut.
    fn ends(&self, at: usize) -> Vec<Node> {
        use BinaryOp::*;
        let CutCode { cut, first, last, part, low, high } = &self.cuts[at];
        let origin = self.cuts[at].origin();
        let grains = (last.int() - origin.clone()).over(cut.grain.into()) + 1;
        let before = |part: Int| {
            let grains = if self.has_equal_parts(cut) {
                let each = Value::binary(Div, Value::Int(grains.clone() - 1), self.parts(at));
                Value::binary(Mul, Value::binary(Add, each, Value::int(1)), Value::Int(part))
            } else {
                let all = Value::binary(Mul, Value::Int(grains.clone()), Value::Int(part));
                Value::binary(Div, all, self.parts(at))
            };
            if cut.grain == 1 {
                grains
            } else {
                Value::binary(Mul, grains, Value::int(i128::from(cut.grain)))
            }
        };
        let number =
            (0..at).fold(Value::Int(self.share.int()), |rest, at| Value::binary(Div, rest, self.parts(at)));
        let mut narrow = vec![
            bind(*part, "part", 0),
            set(*part, Value::binary(Rem, number, self.parts(at))),
            set(*high, Value::binary(Add, Value::Int(origin.clone() - 1), before(part.int() + 1))),
            set(*high, Value::Int(Int::least([high.int(), last.int()]))),
            set(*low, Value::binary(Add, Value::Int(origin), before(part.int()))),
        ];
        narrow.extend(cut.is_aligned.then(|| set(*low, Value::Int(Int::greatest([low.int(), first.int()])))));
        let whole = [first.int(), last.int()];
        vec![
            bind(*low, "low", Int::least(whole.clone())),
            bind(*high, "high", Int::greatest(whole)),
            Node::If {
                condition: Value::binary(Gt, self.parts(at), Value::int(1)),
                then: narrow,
                otherwise: Vec::new(),
            },
        ]
    }

    fn each_share(&self, mut body: Vec<Node>, runs_often: bool) -> Vec<Node> {
        for CutCode { low, high, .. } in self.cuts.iter().filter(|own| self.has_equal_parts(&own.cut)) {
            body =
                Node::guarded(Condition::compare(low.int(), Relation::AtMost, high.int()), body, Vec::new());
        }
        let body = (0..self.cuts.len()).flat_map(|at| self.ends(at)).chain(body).collect();
        let plain = For::new(self.share, "share", 0.into(), self.shares.int() - 1, body);
        let run = if self.takes_turns { Run::UnevenThreads } else { Run::Threads };
        let threaded = vec![Node::For(For { run, ..plain.clone() })];
        match runs_often {
            true => {
                let is_shared = Condition::compare(self.shares.int(), Relation::Greater, 1.into());
                Node::guarded(is_shared, threaded, vec![Node::For(plain)])
            }
            false => threaded,
        }
    }
}
