//! Deals the loops inside a tile of a wavefront out to the threads of its block, with barriers between them.

use scopc_codegen::{Atom, Condition, CounterId, For, Int, Node, Pragma, Relation};
use scopc_sched::Run;

use super::mapping::Mapping;

/// The most iterations that are unrolled whole.
const MOST_UNROLLED: i128 = 32;

pub struct Dealer<'a> {
    pub mapping: &'a Mapping<'a>,
    /// The last value of each new counter that counts from 0.
    pub small: Vec<(CounterId, i128)>,
}

fn has_grid(node: &Node) -> bool {
    let mut found = false;
    node.each(&mut |node| found |= matches!(node, Node::For(inner) if inner.run.is_grid()));
    found
}

/// Whether each point of the loops that threads share in `nodes` goes to the same thread in all steps of the loops around.
pub fn keep_their_threads(nodes: &[Node]) -> bool {
    let mut steps = Vec::new();
    let mut nodes = nodes;
    while let [Node::For(inner)] = nodes {
        if inner.run.is_grid() && steps.iter().any(|step| inner.first.mentions(*step)) {
            return false;
        }
        steps.extend((!inner.run.is_grid()).then_some(inner.counter));
        nodes = &inner.body;
    }
    matches!(nodes, [Node::Instance(_)])
}

impl Dealer<'_> {
    /// Code that all threads run. Without `barriers`, no thread may use what another has written.
    pub fn together(&mut self, nodes: &[Node], barriers: bool) -> Vec<Node> {
        let at = &self.mapping.at;
        let mut all = Vec::new();
        for run in nodes.chunk_by(|a, b| !has_grid(a) && !has_grid(b)) {
            match &run[0] {
                first if !has_grid(first) => all.extend(alone(at.flat, run)),
                Node::For(inner) if !inner.run.is_grid() => {
                    let mut body = |dealer: &mut Self, body: &[Node]| dealer.together(body, barriers);
                    all.extend(self.counted(inner, 0.into(), 1, !barriers, &mut body));
                    continue;
                }
                Node::For(inner) if inner.body.iter().any(has_grid) => {
                    let threads = self.mapping.shape.block[0].into();
                    all.extend(self.counted(inner, at.thread[0].int(), threads, true, &mut Self::in_a_row));
                }
                Node::For(inner) => {
                    let threads = self.mapping.shape.threads().into();
                    all.extend(
                        self.counted(inner, at.flat.int(), threads, true, &mut |_, body| body.to_vec()),
                    );
                }
                other => {
                    all.push(self.inside(other, &mut |dealer, body| dealer.together(body, barriers)));
                    continue;
                }
            }
            all.extend(barriers.then_some(Node::Barrier));
        }
        all
    }

    /// Code that one row of threads runs.
    fn in_a_row(&mut self, nodes: &[Node]) -> Vec<Node> {
        let thread = self.mapping.at.thread[1];
        let mut all = Vec::new();
        for run in nodes.chunk_by(|a, b| !has_grid(a) && !has_grid(b)) {
            match &run[0] {
                first if !has_grid(first) => all.extend(alone(thread, run)),
                Node::For(inner) => {
                    let threads = self.mapping.shape.block[1].into();
                    all.extend(
                        self.counted(inner, thread.int(), threads, true, &mut |_, body| body.to_vec()),
                    );
                }
                other => all.push(self.inside(other, &mut Self::in_a_row)),
            }
        }
        all
    }

    /// `node`, which is no loop, with `change` made to each of its lists.
    fn inside(&mut self, node: &Node, change: &mut dyn FnMut(&mut Self, &[Node]) -> Vec<Node>) -> Node {
        match node {
            Node::If { condition, then, otherwise } => Node::If {
                condition: condition.clone(),
                then: change(self, then),
                otherwise: change(self, otherwise),
            },
            Node::Block(body) => Node::Block(change(self, body)),
            _ => unreachable!("only a choice or a block has a loop of the schedule"),
        }
    }

    /// The iterations of `inner` that are `thread`'s, one of so many `threads`. A counter from 0 lets the subscripts of
    /// a tile have 32 bits.
    fn counted(
        &mut self,
        inner: &For,
        thread: Int,
        threads: i128,
        may_unroll: bool,
        body: &mut dyn FnMut(&mut Self, &[Node]) -> Vec<Node>,
    ) -> Vec<Node> {
        let ids = self.mapping.ids;
        let length = (inner.last.clone() - inner.first.clone()).as_constant();
        let Some(most) = length.or(inner.first.most_below(&inner.last).filter(|_| threads > 1)) else {
            let first = inner.first.clone() + thread * inner.step;
            let own = For {
                first,
                step: inner.step * threads,
                run: Run::InOrder,
                ..inner.around(body(self, &inner.body))
            };
            return vec![Node::For(For { pragma: Some(Pragma::Unroll(Some(1)).into()), ..own })];
        };
        let (round, rounds) = (ids.counter(), most / inner.step / threads + 1);
        let offset = (thread + round.int() * (threads * i128::from(rounds > 1))) * inner.step;
        let mut nodes = match length {
            Some(most) => {
                let is_inside = match (most / inner.step + 1) % threads {
                    0 => Condition::Always(true),
                    _ => Condition::compare(offset.clone(), Relation::AtMost, most.into()),
                };
                let own = Node::at(&inner.body, inner.counter, &(inner.first.clone() + offset));
                Node::guarded(is_inside, body(self, &own), Vec::new())
            }
            None => {
                let bind = Node::Bind {
                    counter: inner.counter,
                    stem: inner.stem.clone(),
                    value: inner.first.clone() + offset,
                };
                let is_inside = Condition::compare(
                    Atom::Counter(inner.counter).into(),
                    Relation::AtMost,
                    inner.last.clone(),
                );
                vec![Node::Block(
                    [vec![bind], Node::guarded(is_inside, body(self, &inner.body), Vec::new())].concat(),
                )]
            }
        };
        if rounds > 1 {
            self.small.push((round, rounds - 1));
            let is_whole = may_unroll && length.is_some() && rounds <= MOST_UNROLLED;
            let pragma = Some(Pragma::Unroll((!is_whole).then_some(1)).into());
            nodes = vec![Node::For(For {
                pragma,
                ..For::new(round, &inner.stem, 0.into(), (rounds - 1).into(), nodes)
            })];
        }
        nodes
    }
}

/// `nodes` on the first of the threads that `thread` numbers.
fn alone(thread: CounterId, nodes: &[Node]) -> Vec<Node> {
    Node::guarded(Condition::compare(thread.int(), Relation::Equal, 0.into()), nodes.to_vec(), Vec::new())
}
