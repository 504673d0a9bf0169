//! Maps an order that the user gave to a GPU. Its outermost parallel rows go to threads.

use scopc_isl::{Result, UnionMap};
use scopc_scop::{Scop, StmtId};

use super::{Device, Mapper, around};
use crate::given::Band;
use crate::graph::among;
use crate::nest::{Options, Scheduler, Scope, sequence};
use crate::{Order, Run, Tree};

/// `order` has no [fault](Order::fault). `can_run` says which statements the device can run.
pub fn follow(
    scop: &Scop,
    options: Options,
    order: &Order,
    can_run: &dyn Fn(StmtId) -> bool,
) -> Result<Tree> {
    let dependences = scop.dependences.all()?;
    let device = Device { can_run, tile_bytes: 0.0, prefers_tiles: false };
    Mapper::new(&Scheduler::new(scop, options)?, device).follow(order, &dependences, &Scope::default())
}

impl Mapper<'_> {
    fn follow(&self, order: &Order, dependences: &UnionMap, scope: &Scope) -> Result<Tree> {
        let scheduler = &self.scheduler;
        let statements = order.statements();
        let dependences = &among(scheduler.scop, dependences, &statements)?;
        let alone = || Ok(Tree::Tile(scheduler.as_given(order, dependences, scope)?.into()));
        let band = match order {
            Order::Sequence(parts) => {
                return Ok(sequence(
                    parts.iter().map(|part| self.follow(part, dependences, scope)).collect::<Result<_>>()?,
                ));
            }
            Order::Band(band) if self.can_run_all(&statements) => band,
            _ => return alone(),
        };

        // The parallel rows at the front, which those of a permutable band can all move to. Kernels have their own tiles, so
        // threads share the points of a row whose tiles come first.
        let mut shared = Vec::new();
        let mut rest = order.clone();
        while let Order::Band(Band { rows, is_permutable, .. }) = &rest {
            let mut found = None;
            for one in rows.iter().take(if *is_permutable { rows.len() } else { 1 }) {
                if found.is_none() && one.is_plain && one.row.is_parallel(dependences)? {
                    found = Some(one.row.clone());
                }
            }
            let Some(row) = found else { break };
            rest = rest.map(&mut |member| Ok((!row.is_same(&member.row)?).then(|| member.clone())))?;
            shared.extend(scheduler.is_new(&row, &statements, scope, &shared).then_some(row));
        }
        let mut inside = scope.with(shared.iter().map(|row| (row.clone(), 1)));
        let (first, body) = Order::Band(band.clone()).without_row(0);
        let counter = first.counter()?;
        // Only whole tiles are independent, as in a wavefront.
        if shared.is_empty() && first.is_plain && first.size > 1 && counter.is_parallel(dependences)? {
            (shared, rest, inside) = (vec![counter.clone()], body.clone(), scope.with([first.limit()]));
        }
        if !shared.is_empty() {
            let tied = shared.iter().try_fold(dependences.clone(), |tied, row| row.ties(&tied, 1))?;
            let body = scheduler.as_given(&rest.without_idle_tiles()?, &tied, &inside)?;
            return Ok(Tree::Tile(
                shared.into_iter().rfold(body, |body, row| around(row, Run::Grid, body)).into(),
            ));
        }
        let body = self.follow(&body, &counter.ties(dependences, 1)?, &scope.with([first.limit()]))?;
        if body.has_grid() {
            return Ok(around(counter, Run::InOrder, body));
        }
        // A permutable band may also run as a wavefront, in which all its rows are parallel.
        let mut rows = Vec::new();
        for one in band.rows.iter().filter(|one| band.is_permutable && one.is_plain) {
            if one.row.respects(dependences)? && scheduler.is_new(&one.row, &statements, scope, &rows) {
                rows.push(one.row.clone());
            }
        }
        let [first, others @ ..] = &rows[..] else { return alone() };
        let sum = others.iter().try_fold(first.clone(), |sum, row| sum.plus(row))?;
        if !others.is_empty() && sum.carries(dependences)? {
            let body = self.follow(order, &sum.ties(dependences, 1)?, &scope.with([(sum.clone(), 1)]))?;
            if body.has_grid() {
                return Ok(around(sum, Run::InOrder, body));
            }
        }
        alone()
    }
}
