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

        // The parallel rows at the front, which those of a permutable band can all move to.
        let mut shared = Vec::new();
        let mut rest = order.clone();
        while let Order::Band(Band { rows, is_permutable, .. }) = &rest {
            let mut found = None;
            for (at, one) in rows.iter().enumerate().take(if *is_permutable { rows.len() } else { 1 }) {
                if found.is_none()
                    && one.is_plain
                    && !one.row.carries(dependences)?
                    && one.row.respects(dependences)?
                {
                    found = Some(at);
                }
            }
            let Some(at) = found else { break };
            let row;
            (row, rest) = rest.without_row(at);
            shared.extend(scheduler.is_new(&row, &statements, scope, &shared).then_some(row));
        }
        if !shared.is_empty() {
            let inside = scope.with(shared.iter().map(|row| (row.clone(), 1)));
            let body = scheduler.as_given(&rest, dependences, &inside)?;
            return Ok(Tree::Tile(
                shared.into_iter().rfold(body, |body, row| around(row, Run::Grid, body)).into(),
            ));
        }
        let (row, rest) = Order::Band(band.clone()).without_row(0);
        let body = self.follow(&rest, &row.ties(dependences, 1)?, &scope.with([(row.clone(), 1)]))?;
        if body.has_grid() { Ok(around(row, Run::InOrder, body)) } else { alone() }
    }
}
