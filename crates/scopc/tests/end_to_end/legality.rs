//! `check` on seeded schedules and marks, most of them illegal, against an interpreter that tries every pair of instances.

use std::cmp::Ordering;

use fastrand::Rng;
use libtest_mimic::Trial;
use scopc::isl::Set;
use scopc_driver::model::Model;
use scopc_driver::{Options, Unit};
use scopc_isl::{PwAff, UnionPwAff};
use scopc_sched::promote::locals;
use scopc_sched::{
    Illegal, Instances, Leaf, Loop, Plan, Row, Run, Step, Tree, check, check_box, check_local,
};
use scopc_scop::{Scop, StmtId};

use crate::support::{Folder, kernel, seeds, trial, trials};

/// The iterations of each loop.
const SIDE: i64 = 4;
const SCHEDULES: usize = 150;

pub fn trials() -> Vec<Trial> {
    let each = seeds([8, 80]).map(|seed| trial(format!("legality::seed_{seed}"), move || agrees(seed)));
    each.chain(trials![a_wrong_promotion_is_refused]).collect()
}

/// The factors of `i` and `j`, and a constant.
type Affine = [i64; 3];

fn value([a, b, c]: Affine, [i, j]: [i64; 2]) -> i64 {
    a * i + b * j + c
}

fn text([a, b, c]: Affine) -> String {
    format!("{a} * i + {b} * j + {c}")
}

/// An array, and its two subscripts.
type Reference = (usize, [Affine; 2]);

/// `target = target * 0.5 + source`, in loops over `i` and `j`. So no store is dead.
struct Statement {
    target: Reference,
    source: Reference,
    /// The number of its nest, which may have other statements.
    nest: usize,
}

fn statements(rng: &mut Rng) -> Vec<Statement> {
    let reference = |rng: &mut Rng| {
        let axes = [[[1, 0], [0, 1]], [[1, 0], [0, 1]], [[0, 1], [1, 0]], [[1, 0], [0, 0]]][rng.usize(..4)];
        (rng.usize(..3), axes.map(|[a, b]| [a, b, rng.i64(0..2)]))
    };
    let mut nest = 0;
    let each = (0..rng.usize(1..4)).map(|_| {
        nest += rng.usize(..2);
        Statement { target: reference(rng), source: reference(rng), nest }
    });
    each.collect()
}

fn region(all: &[Statement]) -> String {
    let element = |(array, [row, column]): Reference| {
        format!("{}[{}][{}]", ["a", "b", "c"][array], text(row), text(column))
    };
    let nests = all.chunk_by(|a, b| a.nest == b.nest).map(|nest| {
        let body =
            nest.iter().map(|s| format!("{0} = {0} * 0.5 + {1};\n", element(s.target), element(s.source)));
        format!(
            "for (int i = 0; i < {SIDE}; i++) for (int j = 0; j < {SIDE}; j++) {{\n{}}}\n",
            String::from_iter(body)
        )
    });
    nests.collect()
}

fn modelled(parameters: &str, region: &str) -> Scop {
    let folder = Folder::new();
    let mut options = Options::new(std::sync::Arc::new(scopc_cpu::OpenMp));
    options.steering.names_statements = true;
    let unit = Unit::read(&kernel(&folder, parameters, region), &options).unwrap();
    Model::whole(unit.file.regions[0].as_ref().unwrap()).analyse(&options).unwrap()
}

/// One level around a statement, as the interpreter sees it.
#[derive(Clone, Copy)]
enum Level {
    /// The position in a sequence.
    Position(i64),
    /// The function, the size of a tile, and whether iterations run at once.
    Loop(Affine, i64, bool),
}

/// Draws a tree for scopc, and notes each statement's levels and its factor for unroll-and-jam.
struct Drawing<'a> {
    rng: &'a mut Rng,
    scop: &'a Scop,
    levels: Vec<Vec<Level>>,
    jam: Vec<i64>,
}

impl Drawing<'_> {
    /// `axes` are the loops that are still to come.
    fn tree(&mut self, own: &[usize], axes: &[([i64; 2], i64)]) -> Tree {
        if own.len() > 1 && (axes.is_empty() || self.rng.usize(..3) == 0) {
            let (early, late) = own.split_at(self.rng.usize(1..own.len()));
            let parts = if self.rng.usize(..5) == 0 { [late, early] } else { [early, late] };
            let trees = (0..).zip(parts).map(|(position, part)| {
                part.iter().for_each(|at| self.levels[*at].push(Level::Position(position)));
                self.tree(part, axes)
            });
            return Tree::Sequence(trees.collect());
        }
        let Some((([a, b], size), rest)) = axes.split_first() else {
            let mut leaf = Leaf::new(StmtId(own[0]));
            if matches!(self.levels[own[0]][..], [.., Level::Loop(_, 1, _), Level::Loop(_, 1, _)])
                && self.rng.usize(..5) == 0
            {
                self.jam[own[0]] = 2;
                leaf.jam = vec![2];
            }
            return Tree::Leaf(leaf);
        };
        let parallel = [Run::Simd, Run::Threads, Run::UnevenThreads, Run::Grid];
        let run = if self.rng.usize(..4) == 0 { parallel[self.rng.usize(..4)] } else { Run::InOrder };
        let functions = own.iter().map(|at| {
            let function = [*a, *b, i64::from(self.rng.usize(..4) == 0)];
            self.levels[*at].push(Level::Loop(function, *size, run != Run::InOrder));
            format!("{{ {}[i, j] -> [({})] }}", self.scop.statements[*at].name, text(function))
                .parse()
                .unwrap()
        });
        let function = UnionPwAff::from_parts(&Vec::from_iter(functions)).unwrap();
        let row = Row::new(self.scop, &function).unwrap().unwrap();
        let step = if *size > 1 { Step::Tile(row, *size) } else { Step::Point(row) };
        Loop::around(step, run, self.tree(own, rest))
    }

    /// The values of all levels for one instance, each with whether it is parallel. Jamming tiles the last loop but one.
    fn time(&self, at: usize, point: [i64; 2], is_jammed: bool) -> Vec<(i64, bool)> {
        let mut time = Vec::from_iter(self.levels[at].iter().map(|level| match *level {
            Level::Position(position) => (position, false),
            Level::Loop(function, size, is_parallel) => {
                (value(function, point).div_euclid(size), is_parallel)
            }
        }));
        if is_jammed && self.jam[at] > 1 {
            let outer = time.len() - 2;
            time.push((time[outer].0, false));
            time[outer].0 = time[outer].0.div_euclid(self.jam[at]);
        }
        time
    }

    /// Whether each two instances that touch one element, which one of them writes, keep their order.
    fn is_legal(&self, all: &[Statement], is_jammed: bool) -> bool {
        let mut instances = Vec::new();
        for (at, statement) in all.iter().enumerate() {
            instances.extend((0..SIDE * SIDE).map(|flat| (statement.nest, [flat / SIDE, flat % SIDE], at)));
        }
        instances.sort();
        let element = |(array, subscripts): Reference, point| {
            (array, subscripts.map(|function| value(function, point)))
        };
        instances.iter().enumerate().all(|(number, (_, p, s))| {
            instances[number + 1..].iter().all(|(_, q, t)| {
                let [written, read] =
                    [all[*s].target, all[*s].source].map(|reference| element(reference, *p));
                let [overwritten, used] =
                    [all[*t].target, all[*t].source].map(|reference| element(reference, *q));
                if written != overwritten && written != used && read != overwritten {
                    return true;
                }
                let mut levels = self.time(*s, *p, is_jammed).into_iter().zip(self.time(*t, *q, is_jammed));
                let deciding = levels.find(|(early, late)| early.0 != late.0);
                deciding.is_some_and(|(early, late)| early.0.cmp(&late.0) == Ordering::Less && !early.1)
            })
        })
    }
}

fn axes(rng: &mut Rng) -> Vec<([i64; 2], i64)> {
    let pairs = [
        [[1, 0], [0, 1]],
        [[0, 1], [1, 0]],
        [[1, 0], [1, 1]],
        [[1, 1], [0, 1]],
        [[1, 0], [0, -1]],
        [[-1, 0], [0, 1]],
    ];
    let pair = if rng.bool() { pairs[0] } else { pairs[rng.usize(..pairs.len())] };
    let tiles = pair.into_iter().take([0, 0, 1, 2][rng.usize(..4)]).map(|axis| (axis, 2));
    tiles.chain(pair.map(|axis| (axis, 1))).collect()
}

fn agrees(seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let mut verdicts = [0, 0];
    // Some kernels have no dependence.
    for _ in 0..20 {
        if verdicts.iter().all(|count| *count >= 20) {
            return;
        }
        let all = statements(rng);
        let scop = modelled(
            "double a[restrict 5][5], double b[restrict 5][5], double c[restrict 5][5]",
            &region(&all),
        );
        assert_eq!(scop.statements.len(), all.len());
        for _ in 0..SCHEDULES {
            let axes = axes(rng);
            let mut drawing =
                Drawing { rng, scop: &scop, levels: vec![Vec::new(); all.len()], jam: vec![1; all.len()] };
            let tree = drawing.tree(&Vec::from_iter(0..all.len()), &axes);
            let is_legal = drawing.is_legal(&all, false) && drawing.is_legal(&all, true);
            let yaml = tree.to_isl(&scop).unwrap().to_yaml();
            // The directives for a tree have to give that tree.
            let plan = Plan::of(&scop, &tree).unwrap();
            let found = check(&scop, tree);
            assert!(matches!(found, Ok(_) | Err(Illegal::Order { .. })), "{found:?}");
            assert_eq!(plan.check(&scop).is_ok(), found.is_ok(), "{}{yaml}", region(&all));
            // For a jam, `check` wants loops that any factor would leave right.
            let may_refuse = drawing.jam.iter().any(|factor| *factor > 1);
            assert!(
                found.is_ok() == is_legal || may_refuse && is_legal,
                "legal: {is_legal}\n{}{yaml}",
                region(&all)
            );
            verdicts[usize::from(found.is_ok())] += 1;
        }
    }
    panic!("refused and accepted: {verdicts:?}");
}

fn a_wrong_promotion_is_refused() {
    let region = "for (int i = 0; i < 8; i++) a[i + 1] = a[i] * b[i];";
    let scop = modelled("double a[restrict 9], double b[restrict 8]", region);
    let instances = Instances::all(&scop, &[StmtId(0)]).unwrap();
    let right = locals(&scop, &instances, 100, &|_, _| true)
        .unwrap()
        .into_iter()
        .find(|local| local.is_written)
        .unwrap();
    check_local(&scop, &instances, &right).unwrap();

    let nothing = Set::empty(&right.touched.space().unwrap()).unwrap();
    type Spoil<'a> = &'a dyn Fn(&mut scopc_sched::Local);
    let faults: [(&str, Spoil); 5] = [
        ("lacks an element", &|local| local.sides[0].1 -= 1),
        ("lacks an element", &|local| {
            local.sides[0].0 = local.sides[0]
                .0
                .add(&PwAff::constant(&local.sides[0].0.domain_space().unwrap(), 1).unwrap())
                .unwrap()
        }),
        ("is read before it is filled", &|local| local.loaded = nothing.clone()),
        ("is not written back", &|local| local.stored = nothing.clone()),
        ("is bypassed by another reference", &|local| local.references.truncate(1)),
    ];
    for (fault, spoil) in faults {
        let mut wrong = right.clone();
        spoil(&mut wrong);
        assert_eq!(
            check_local(&scop, &instances, &wrong).unwrap_err().to_string(),
            format!("the local copy of `a` {fault}")
        );
    }
    let holds = |length| {
        check_box(&scop, &instances, right.variable, &[(0, right.sides[0].0.clone(), length)], &scop.context)
    };
    assert!(holds(9).is_ok() && holds(8).is_err());
}
