//! Computes the operands of a window once for each position that a tile reads, where they are clamped, converted or the like.

use scopc_codegen::{Condition, Direction, For, Int, Node, Relation, Value};
use scopc_sched::Run;
use scopc_sched::product::{Product, Slide, Window};

use super::Workspace;
use super::domain::{Domain, Range};
use crate::fetch::LINE;

/// The longest side of a window whose size is not known, and the most bytes of the copies.
const LONGEST: i128 = 49;
const ROOM: i128 = 2 << 20;

/// One dimension of a copy: a loop, and the loop of the window that slides along it.
struct Axis<'a> {
    own: &'a Range,
    window: Option<(&'a Range, bool)>,
    /// The most positions.
    length: i128,
}

impl Axis<'_> {
    fn position(&self) -> Int {
        let further =
            self.window.map_or(0.into(), |(Range { counter, first, last }, is_forward)| match is_forward {
                true => counter.int() - first.clone(),
                false => last.clone() - counter.int(),
            });
        self.own.counter.int() - self.own.first.clone() + further
    }

    /// Loops that run `body` for one instance at each position: along the tile with the window at its start, and then through the
    /// window at the tile's end.
    fn each(&self, each: &dyn Fn(&Range, Vec<Node>) -> For, run: Run, body: &[Node]) -> Vec<Node> {
        let along = |body| Node::For(For { run, ..each(self.own, body) });
        let Some((window, is_forward)) = self.window else { return vec![along(body.to_vec())] };
        let (start, rest) = match is_forward {
            true => (&window.first, Range { first: window.first.clone() + 1, ..window.clone() }),
            false => (&window.last, Range { last: window.last.clone() - 1, ..window.clone() }),
        };
        vec![
            along(Node::at(body, window.counter, start)),
            Node::For(each(&rest, Node::at(body, self.own.counter, &self.own.last))),
        ]
    }
}

/// The code that fills the copies, and when they are large enough. It puts them in place of those `operands`.
pub fn copies(
    workspace: &Workspace,
    product: &Product,
    window: &Window,
    domain: &Domain,
    operands: &mut [Value],
) -> Option<(Condition, Vec<Node>)> {
    let mut fits = Condition::Always(true);
    let mut axis = |at: usize, slide: Option<Slide>| {
        let (own, most) = &domain.ranges[at];
        let Some(Slide { depth, is_forward }) = slide else {
            return Some(Axis { own, window: None, length: (*most)?.into() });
        };
        let (range, points) = &domain.ranges[2 + depth];
        let longest = points.map(i128::from).filter(|points| *points <= LONGEST).unwrap_or(LONGEST);
        fits = fits.clone().and(Condition::compare(range.length(), Relation::AtMost, longest.into()));
        Some(Axis { own, window: Some((range, is_forward)), length: i128::from((*most)?) + longest - 1 })
    };
    let others =
        (0..product.depth.len()).filter(|depth| !window.slides_along(*depth)).map(|depth| (2 + depth, None));
    let axes = others.chain([(0, window.down), (1, window.across)]).map(|(at, slide)| axis(at, slide));
    let mut axes = axes.collect::<Option<Vec<_>>>()?;
    // Each row starts a cache line, and none has the same sets of the cache as the next few.
    let size = i128::from(product.formula.widest());
    let columns = axes.last_mut()?;
    columns.length = (((columns.length * size + LINE - 1) / LINE) | 1) * LINE / size;
    let bytes = axes.iter().try_fold(size, |bytes, axis| bytes.checked_mul(axis.length))?;
    let all = bytes.checked_mul(window.copied.len() as i128).filter(|all| *all <= ROOM)?;
    workspace.reserve(all);

    let index = axes.iter().fold(Int::default(), |outer, axis| outer * axis.length + axis.position());
    let [mut nodes, mut body] = [const { Vec::new() }; 2];
    let mut locals = Vec::new();
    for (number, at) in (0..).zip(&window.copied) {
        let id = workspace.ids.temporary();
        nodes.push(workspace.define_copy(id, "padded", product.formula.operands[*at].ty, number * bytes));
        let place = Value::Temporary(id).index(index.clone());
        body.push(Node::assign(place.clone(), std::mem::replace(&mut operands[*at], place)));
        locals.push(Value::Temporary(id));
    }
    let each = |range: &Range, body| domain.each(workspace.scop, product, range, body);
    let runs = std::iter::once(Run::Simd).chain(std::iter::repeat(Run::InOrder));
    let loops = axes.iter().rev().zip(runs).fold(body, |body, (axis, run)| axis.each(&each, run, &body));
    nodes.extend(Node::copy(Direction::In, locals, loops));
    Some((fits, nodes))
}
