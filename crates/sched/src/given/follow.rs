//! Maps an order that the user gave to a CPU.
//!
//! A permutable band is tiled as one of the scheduler's own would be, and the scheduler arranges the inside of each
//! tile. All other loops run as given, on threads or with vectors where the dependences allow.

use scopc_isl::{Result, UnionMap};
use scopc_scop::Scop;

use super::{Member, Order};
use crate::directive::MOST_COPIES;
use crate::graph::among;
use crate::nest::{Group, Joint, Options, Scheduler, Scope, sequence};
use crate::{Loop, Run, Step, Tree};

/// The factor for a loop that is to be unrolled whole, and has no constant length.
const OPEN_COPIES: i64 = 4;

impl Order {
    fn has_band(&self) -> bool {
        match self {
            Order::Leaf(_) => false,
            Order::Sequence(parts) => parts.iter().any(Order::has_band),
            Order::Band(_) => true,
        }
    }

    /// It must have no [fault](Order::fault).
    pub fn on_cpu(&self, scop: &Scop, options: Options) -> Result<Tree> {
        let dependences = scop.dependences.all()?;
        let (scheduler, whole) = Scheduler::for_cpu(scop, options)?;
        scheduler.follow(self, &dependences, &whole, true)
    }
}

impl Scheduler<'_> {
    /// Exactly the loops of `order`, all sequential.
    pub fn as_given(&self, order: &Order, dependences: &UnionMap, scope: &Scope) -> Result<Tree> {
        let dependences = &among(self.scop, dependences, &order.statements())?;
        Ok(match order {
            Order::Leaf(statements) => self.in_order(statements, dependences, scope)?,
            Order::Sequence(parts) => sequence(
                parts.iter().map(|part| self.as_given(part, dependences, scope)).collect::<Result<_>>()?,
            ),
            Order::Band(_) => {
                let (member, rest) = order.clone().without_row(0);
                let tied = member.row.ties(dependences, member.size)?;
                Loop::around(
                    Step::Point(member.counter()?),
                    Run::InOrder,
                    self.as_given(&rest, &tied, &scope.with([member.limit()]))?,
                )
            }
        })
    }

    /// Inside the user's own tiles nothing `may_tile`.
    fn follow(&self, order: &Order, dependences: &UnionMap, scope: &Scope, may_tile: bool) -> Result<Tree> {
        let statements = order.statements();
        let dependences = among(self.scop, dependences, &statements)?;
        let band = match order {
            Order::Leaf(_) => return self.as_given(order, &dependences, scope),
            Order::Sequence(parts) => {
                let parts = parts.iter().map(|part| self.follow(part, &dependences, scope, may_tile));
                return Ok(sequence(parts.collect::<Result<_>>()?));
            }
            Order::Band(band) => band,
        };
        let may_tile = may_tile && band.rows.iter().all(Member::has_points);
        let rows = Vec::from_iter(band.rows.iter().map(|member| member.row.clone()));
        let group = Group {
            band: self.useful(&rows, &statements, scope),
            statements,
            dependences,
            joint: Joint::Given,
        };
        let Group { statements, dependences, .. } = &group;
        if may_tile && !order.is_unrolled() && band.is_permutable && !group.band.is_empty() {
            if let [only] = statements[..]
                && self.rank(only, scope, &rows) == 0
                && let Some(tree) = self.product_tree(only, dependences, scope)?
            {
                return Ok(tree);
            }
            if let Some(tiling) = self.tiling(&group, scope)? {
                return self.tiles(&group, tiling, scope);
            }
        }

        let (member, rest) = order.clone().without_row(0);
        let Member { row, size, .. } = &member;
        let copies = match member.copies {
            Some(copies) => copies,
            None => member
                .counter()?
                .most_values(self.scop, &scope.limits)?
                .map_or(OPEN_COPIES, |most| most.min(MOST_COPIES)),
        };
        let mut inside = Scope { points: 1, ..scope.with([member.limit()]) };
        let is_innermost = member.has_points()
            && !rest.has_band()
            && statements.iter().all(|id| self.rank(*id, &inside, &[]) == 0);
        let has_iterations = !member.is_plain || self.is_new(row, statements, scope, &[]);
        let run = if !has_iterations || copies > 1 || member.counter()?.carries(dependences)? {
            Run::InOrder
        } else if self.wants_threads(self.work(statements, scope), scope) {
            if statements.iter().all(|id| self.shape(*id).is_box) || is_innermost {
                Run::Threads
            } else {
                Run::UnevenThreads
            }
        } else if is_innermost && statements.iter().all(|id| self.gains_from_simd(*id, &inside)) {
            Run::Simd
        } else {
            Run::InOrder
        };
        // Inside a row that is not plain, the estimates of the work are far too high.
        inside.threaded |=
            run != Run::InOrder || !may_tile && statements.iter().all(|id| self.rank(*id, &inside, &[]) < 2);
        let body = self.follow(&rest, &row.ties(dependences, *size)?, &inside, may_tile)?;
        let is_last = !matches!(&rest, Order::Band(next) if !next.rows[0].has_points());
        Ok(match size {
            1 => Loop::unrolled(Step::Point(row.clone()), run, copies, body),
            _ => Loop::unrolled(
                Step::Tile(row.clone(), *size),
                run,
                copies,
                if is_last { Tree::Tile(body.into()) } else { body },
            ),
        })
    }
}
