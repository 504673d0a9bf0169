//! The time of a statement whose loops depend on data. Its innermost loops are pipelined.
//!
//! Vitis knows nothing of their subscripts, so each read of an array waits for all earlier writes of it.

use std::collections::HashMap;

use scopc_frontend::{Body, Expr, ExprKind, Span, VarId};

use crate::device::Machine;
use crate::model::{ENTRY, ROUND_TRIP};
use crate::work::operator;

/// The iterations over which the steady pace of a pipeline is taken.
const SETTLED: usize = 4;

#[derive(Clone, Copy)]
pub struct DataLoop {
    pub span: Option<Span>,
    pub is_pipelined: bool,
    /// The cycles of one iteration, without the iterations of the loops inside it.
    pub each: i64,
}

/// Runs code on the times at which its values are ready.
struct Clock<'a> {
    machine: &'a Machine,
    ready: HashMap<VarId, f64>,
    /// When it is known that the current code runs, and when all so far has ended.
    start: f64,
    end: f64,
}

/// The variable that `place` is a part of, and whether that is in a memory.
fn owner(place: &Expr) -> Option<(VarId, bool)> {
    match &place.kind {
        ExprKind::Access(access) => Some((access.variable, !access.subscripts.is_empty())),
        ExprKind::Variable(id) => Some((*id, false)),
        ExprKind::Member(base, _) => owner(base),
        ExprKind::Index(base, _) => Some((owner(base)?.0, true)),
        _ => None,
    }
}

impl<'a> Clock<'a> {
    fn new(machine: &'a Machine) -> Clock<'a> {
        Clock { machine, ready: HashMap::new(), start: 0.0, end: 0.0 }
    }

    /// When the value of `expr` is ready. It is stored no sooner than `gate`.
    fn expr(&mut self, expr: &Expr, gate: f64) -> f64 {
        let operands = expr.operands();
        let target = match &expr.kind {
            ExprKind::Assign(..) => Some(operands[0]),
            ExprKind::Unary(op, _) if op.step().is_some() => Some(operands[0]),
            _ => None,
        };
        let read = match expr.kind {
            ExprKind::Assign(None, ..) => [operands[0].operands(), operands[1..].to_vec()].concat(),
            _ => operands,
        };
        let mut time = read.into_iter().fold(self.start, |time, operand| time.max(self.expr(operand, gate)));
        if let Some((id, is_memory)) = owner(expr).filter(|_| !matches!(expr.kind, ExprKind::Member(..))) {
            time = time.max(self.ready.get(&id).copied().unwrap_or(0.0))
                + if is_memory { ROUND_TRIP - 1.0 } else { 0.0 };
        }
        time += operator(expr).map_or(0.0, |(operator, ty)| self.machine.latency(operator, ty));
        if let Some((id, is_memory)) = target.and_then(owner) {
            self.ready.insert(id, time.max(gate) + f64::from(is_memory));
        }
        self.end = self.end.max(time.max(gate));
        time
    }

    fn bodies<'b>(
        &mut self,
        bodies: impl IntoIterator<Item = &'b Body>,
        gate: f64,
        loops: &mut Vec<DataLoop>,
    ) {
        for body in bodies {
            let (own, below) = body.parts();
            match body {
                Body::Loop { .. } => {
                    self.end = self.end.max(gate) + add_loop(self.machine, body, loops);
                    self.start = self.end;
                }
                // The next iteration cannot start before it is known that there is one.
                Body::Break | Body::Continue => self.start = self.start.max(gate),
                _ => {
                    let known = own.into_iter().fold(gate, |known, expr| known.max(self.expr(expr, gate)));
                    self.bodies(below, known, loops);
                }
            }
        }
    }

    fn iteration(&mut self, whole: &Body, loops: &mut Vec<DataLoop>) {
        let Body::Loop { condition, step, body, .. } = whole else { return };
        self.start = condition.iter().fold(self.start, |_, test| self.expr(test, self.start));
        self.bodies(body, self.start, loops);
        step.iter().for_each(|step| _ = self.expr(step, self.start));
    }
}

/// Adds `whole` and then the loops inside it, and returns the cycles to enter and leave it.
fn add_loop(machine: &Machine, whole: &Body, loops: &mut Vec<DataLoop>) -> f64 {
    let mut span = None;
    whole.walk(&mut |expr| span = span.or(Some(expr.span)));
    let span = whole.parts().0.first().map(|test| test.span).or(span);
    let at = loops.len();
    loops.push(DataLoop { span, is_pipelined: false, each: 0 });
    let mut clock = Clock::new(machine);
    clock.iteration(whole, loops);
    let depth = clock.end.ceil() + 1.0;
    if loops.len() > at + 1 {
        loops[at].each = depth as i64;
        return 1.0;
    }
    let mut ends = Vec::new();
    for _ in 0..2 {
        (0..SETTLED).for_each(|_| clock.iteration(whole, loops));
        ends.push(clock.end);
    }
    let mut accesses = HashMap::<VarId, f64>::new();
    whole
        .accesses()
        .iter()
        .filter(|one| !one.0.subscripts.is_empty())
        .for_each(|one| *accesses.entry(one.0.variable).or_default() += 0.5);
    let interval =
        accesses.into_values().fold((ends[1] - ends[0]) / SETTLED as f64, f64::max).ceil().max(1.0);
    loops[at] = DataLoop { span, is_pipelined: true, each: interval as i64 };
    ENTRY + (depth - interval).max(0.0)
}

/// The cycles of `body` without the iterations of its loops, and those loops in the order of the text.
pub fn time(machine: &Machine, body: &Body) -> (f64, Vec<DataLoop>) {
    let mut loops = Vec::new();
    let mut clock = Clock::new(machine);
    clock.bodies([body], 0.0, &mut loops);
    (clock.end, loops)
}
