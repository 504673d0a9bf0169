//! Schedules a region for a GPU.
//!
//! The loops outside a [`Tree::Tile`] run on the host, and the tile is one launch. It starts with the loops
//! that the threads share, of which the last is the one along which they should be neighbours. No dependence
//! joins two threads of a launch. A tile with no such loops has one thread. One that starts with loops over
//! tiles is a wavefront of [`Block`]s.

mod cost;
mod given;
mod parallel;
mod wavefront;

pub use cost::{estimate, instances};
pub use given::follow;
pub(crate) use parallel::shares_an_accumulator;
use scopc_isl::{Result, UnionMap};
use scopc_scop::{Part, Scop, StmtId};
pub use wavefront::Block;

use crate::fuse::pair_up;
use crate::graph::{Graph, among};
use crate::nest::{Group, Joint, Options, Scheduler, Scope, sequence};
use crate::{Loop, Row, Run, Step, Tree, search};

/// With this many threads no other schedule is worth looking for.
const ENOUGH_THREADS: f64 = 16384.0;

/// The most loops that the host puts around a launch for the sake of parallelism.
const DEEPEST_HOST: usize = 3;

/// The share of the time of plain launches that a wavefront of tiles may take. Its estimate is the rougher one.
const TILED_SHARE: f64 = 0.7;

#[derive(Clone, Copy)]
pub struct Device<'a> {
    /// Which statements it can run.
    pub can_run: &'a dyn Fn(StmtId) -> bool,
    /// The shared memory for a tile of a wavefront, and whether to take one whatever its estimate.
    pub tile_bytes: f64,
    pub prefers_tiles: bool,
}

pub fn schedule(scop: &Scop, options: Options, device: Device) -> Result<Tree> {
    let dependences = scop.dependences.all()?;
    Mapper::new(&Scheduler::new(scop, options)?, device).part(
        &scop.parts,
        &dependences,
        &Scope::default(),
        true,
    )
}

struct Mapper<'a> {
    scheduler: &'a Scheduler<'a>,
    device: Device<'a>,
    /// Whether it schedules the inside of a [`Block`]. [`Scope::tiles`] then counts the limits from outside it.
    is_in_block: bool,
}

impl<'a> Mapper<'a> {
    fn new(scheduler: &'a Scheduler<'a>, device: Device<'a>) -> Mapper<'a> {
        Mapper { scheduler, device, is_in_block: false }
    }
}

fn around(row: Row, run: Run, body: Tree) -> Tree {
    Loop::around(Step::Point(row), run, body)
}

impl Mapper<'_> {
    fn part(&self, part: &Part, dependences: &UnionMap, scope: &Scope, on_device: bool) -> Result<Tree> {
        let scop = self.scheduler.scop;
        match part {
            Part::Free(statements) if on_device => {
                self.nest(statements, &among(scop, dependences, statements)?, scope)
            }
            Part::Free(statements) => {
                self.scheduler.in_order(statements, &among(scop, dependences, statements)?, scope)
            }
            Part::Sequence(parts) => {
                let trees = parts.iter().map(|part| self.part(part, dependences, scope, on_device));
                Ok(Tree::Sequence(trees.collect::<Result<_>>()?))
            }
            Part::Loop(counter, body) => {
                let statements = body.free().concat();
                let row = Row::new(scop, counter)?
                    .expect("a counter of the source is plainly affine")
                    .only(&statements);
                let left = row.ties(dependences, 1)?;
                let inside = scope.with([(row.clone(), 1)]);
                let mut tree = self.part(body, &left, &inside, on_device && self.can_run_all(&statements))?;
                if tree.has_grid() {
                    return Ok(around(row, Run::InOrder, tree));
                }
                if on_device {
                    tree = self.part(body, &left, &inside, false)?;
                }
                // Between the launches of a loop of the host, it is a launch of one thread.
                let whole = around(row, Run::InOrder, tree);
                Ok(if on_device && !scope.limits.is_empty() { Tree::Tile(whole.into()) } else { whole })
            }
        }
    }

    fn can_run_all(&self, statements: &[StmtId]) -> bool {
        statements.iter().all(|id| (self.device.can_run)(*id))
    }

    fn nest(&self, statements: &[StmtId], dependences: &UnionMap, scope: &Scope) -> Result<Tree> {
        let scop = self.scheduler.scop;
        let graph = Graph::new(scop, dependences)?;
        let mut groups = Vec::new();
        let mut hosted = Vec::new();
        for statements in graph.components(statements) {
            let dependences = among(scop, dependences, &statements)?;
            let mut group = Group { statements, dependences, band: Vec::new(), joint: Joint::Given };
            if self.can_run_all(&group.statements) {
                hosted.extend(self.choose(&mut group, scope)?);
            }
            groups.push(group);
        }
        let groups = pair_up(groups, &graph, |first, second| self.fused(first, second, dependences, scope))?;
        let mut parts = Vec::new();
        for group in groups {
            let tree = match hosted.iter().position(|tree| tree.statements().contains(&group.statements[0])) {
                Some(at) => Some(hosted.swap_remove(at)),
                None => (!group.band.is_empty()).then(|| self.kernel(&group, scope)).transpose()?,
            };
            parts.push((group.statements, tree));
        }

        // The host can run what has no threads before the first launch and after the last.
        let (first, mut parts) = split_off_serial(parts, |outside, one| graph.links(outside, one));
        parts.reverse();
        let (last, parts) = split_off_serial(parts, |outside, one| graph.links(one, outside));
        let mut trees = Vec::new();
        let all: Vec<_> =
            first.into_iter().chain(parts.into_iter().rev()).chain(last.into_iter().rev()).collect();
        for run in all.chunk_by(|a, b| a.1.is_none() && b.1.is_none()) {
            trees.push(match run {
                [(_, Some(tree))] => tree.clone(),
                _ => {
                    let mut statements: Vec<_> =
                        run.iter().flat_map(|(statements, _)| statements).copied().collect();
                    statements.sort();
                    Tree::Tile(
                        self.scheduler
                            .in_order(&statements, &among(scop, dependences, &statements)?, scope)?
                            .into(),
                    )
                }
            });
        }
        Ok(sequence(trees))
    }

    /// Gives `group` the rows that threads share, or else returns launches in a loop of the host, if there are any.
    fn choose(&self, group: &mut Group, scope: &Scope) -> Result<Option<Tree>> {
        let scheduler = self.scheduler;
        let statements = group.statements.clone();
        let lead = scheduler.lead(&statements, scope);
        group.band = self.parallel_rows(group, &scheduler.source_rows, scope)?;
        if let Some(rows) = self.terms(group, scope)?.filter(|_| !self.is_in_block) {
            group.band = rows;
            return Ok(None);
        }
        let left = scheduler.rank(lead, scope, &group.band);
        if left == 0 && !group.band.is_empty() || self.threads(group, scope) >= ENOUGH_THREADS {
            return Ok(None);
        }
        let mut found = Vec::new();
        if self.is_in_block {
            found = scheduler.useful(&scope.inherited, &statements, scope);
        } else if scheduler.rank(lead, scope, &[]) > 1 && !scheduler.is_serialised(&statements, scope) {
            found = scheduler.useful(
                &search::band(scheduler.scop, &statements, &group.dependences),
                &statements,
                scope,
            );
        }
        let skewed = self.parallel_rows(group, &found, scope)?;
        if skewed.len() > group.band.len() {
            group.band = skewed;
        }
        if scheduler.rank(lead, scope, &[]) < 2 || scope.limits.len() >= scope.tiles + DEEPEST_HOST {
            return Ok(None);
        }

        // The first launch is taken whatever it costs. Later choices have to be faster.
        let mut best = match group.band.is_empty() {
            true if scope.limits.is_empty() => f64::INFINITY,
            true => self.cycles(
                &Tree::Tile(self.scheduler.in_order(&statements, &group.dependences, scope)?.into()),
                scope,
            ),
            false => self.cycles(&self.kernel(group, scope)?, scope),
        };
        let mut hosted = None;
        let source = scheduler.source_band(&statements, &group.dependences, scope)?;
        let band = if found.len() > source.len() { found.clone() } else { source };
        for row in scheduler.outer_rows(&statements, &group.dependences, found, scope)? {
            if self.launch_cycles(&statements, &row, scope) >= best {
                continue;
            }
            let body =
                self.nest(&statements, &row.ties(&group.dependences, 1)?, &scope.with([(row.clone(), 1)]))?;
            let tree = around(row, Run::InOrder, body);
            let cycles = self.cycles(&tree, scope);
            if tree.has_grid() && cycles < best {
                (best, hosted) = (cycles, Some(tree));
                group.band.clear();
            }
        }
        if self.device.tile_bytes > 0.0
            && let Some(tree) = self.wavefront(group, &band, scope)?
            && (self.device.prefers_tiles || self.cycles(&tree, scope) < TILED_SHARE * best)
        {
            hosted = Some(tree);
            group.band.clear();
        }
        Ok(hosted)
    }

    fn kernel(&self, group: &Group, scope: &Scope) -> Result<Tree> {
        let mut left = group.dependences.clone();
        let mut runs = Vec::new();
        for row in &group.band {
            let reduces = self.is_one_reduction(group, scope) || row.carries(&left)?;
            runs.push(if reduces { Run::GridReduction } else { Run::Grid });
            left = if reduces { row.ties(&left, 1)? } else { left };
        }
        let body = self.scheduler.in_order(
            &group.statements,
            &left,
            &scope.with(group.band.iter().map(|row| (row.clone(), 1))),
        )?;
        Ok(Tree::Tile(
            group.band.iter().zip(runs).rfold(body, |body, (row, run)| around(row.clone(), run, body)).into(),
        ))
    }
}

/// Some statements, and their launches unless they have no threads.
type Piece = (Vec<StmtId>, Option<Tree>);

/// The `pieces` without threads that can move to the front, and the others. `waits` says whether the second
/// of two sets of statements must stay behind the first.
fn split_off_serial(
    pieces: Vec<Piece>,
    waits: impl Fn(&[StmtId], &[StmtId]) -> bool,
) -> (Vec<Piece>, Vec<Piece>) {
    let mut staying = Vec::new();
    pieces.into_iter().partition(|(statements, tree)| {
        let moves = tree.is_none() && !waits(&staying, statements);
        staying.extend(statements.iter().filter(|_| !moves));
        moves
    })
}
