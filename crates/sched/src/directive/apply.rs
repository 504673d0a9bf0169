//! What each directive does.
//!
//! Each statement has its own list of levels, and a position among its neighbours before each level and after the last.
//! Statements share a level as long as their positions agree. This is the "2d+1" form of Girbal et al. (2006).

use std::collections::BTreeMap;

use scopc_scop::StmtId;

use super::{Action, Directive, Nest};
use crate::nest::sequence;
use crate::{Illegal, Leaf, Loop, Row, Run, Step, Tree};

#[derive(Clone)]
pub(super) enum Level {
    /// Its row is for one statement.
    Loop(Step, Run),
    Boundary,
}

#[derive(Clone)]
pub(super) struct Placed {
    pub levels: Vec<Level>,
    pub positions: Vec<usize>,
    leaf: Leaf,
}

/// A nest after some of its directives.
pub(super) struct State(pub BTreeMap<StmtId, Placed>);

const NO_SUCH_LOOP: Illegal = Illegal::Directive("names a loop that its statement lacks");

impl Placed {
    fn set_loops(&mut self, levels: Vec<Level>) {
        self.positions.resize(levels.len() + 1, self.leaf.statement.0);
        self.levels = levels;
    }

    fn insert(&mut self, depth: usize, level: Level) -> Result<(), Illegal> {
        self.positions.insert(depth, *self.positions.get(depth).ok_or(NO_SUCH_LOOP)?);
        self.levels.insert(depth, level);
        Ok(())
    }

    fn position(&mut self, depth: usize) -> Result<&mut usize, Illegal> {
        self.positions.get_mut(depth).ok_or(NO_SUCH_LOOP)
    }
}

impl State {
    /// `statements` as the source has them. Statements are numbered in its order, so the first in a loop gives its position.
    pub fn new(source: &[Row], statements: &[StmtId]) -> State {
        let placed = |id: &StmtId| {
            let rows = || source.iter().filter(|row| row.covers(*id));
            let levels = rows().map(|row| Level::Loop(Step::Point(row.only(&[*id])), Run::InOrder)).collect();
            let positions =
                rows().filter_map(|row| row.statements().next()).chain([*id]).map(|first| first.0).collect();
            (*id, Placed { levels, positions, leaf: Leaf::new(*id) })
        };
        State(statements.iter().map(placed).collect())
    }

    pub fn apply(&mut self, Directive { statements, action }: &Directive) -> Result<(), Illegal> {
        let earliest = |depth: usize| {
            statements.iter().filter_map(|id| self.0.get(id)?.positions.get(depth).copied()).min()
        };
        let fused = if let Action::Fuse(depth) = action { earliest(*depth) } else { None };
        for (number, id) in statements.iter().enumerate() {
            let placed = self.0.get_mut(id).ok_or(Illegal::Directive("names a statement of another nest"))?;
            let own = |row: &Row| row.covers(*id).then(|| row.only(&[*id])).ok_or(NO_SUCH_LOOP);
            match action {
                Action::Interchange(order) => {
                    let levels =
                        order.iter().map(|depth| placed.levels.get(*depth).cloned().ok_or(NO_SUCH_LOOP));
                    placed.set_loops(levels.collect::<Result<_, _>>()?)
                }
                Action::Skew(rows) => {
                    let levels = rows.iter().map(|row| Ok(Level::Loop(Step::Point(own(row)?), Run::InOrder)));
                    placed.set_loops(levels.collect::<Result<_, Illegal>>()?)
                }
                Action::Fuse(depth) => *placed.position(*depth)? = fused.unwrap_or_default(),
                Action::Split(depth, sizes) => {
                    let mut groups =
                        sizes.iter().enumerate().flat_map(|(group, size)| std::iter::repeat_n(group, *size));
                    *placed.position(*depth)? = groups.nth(number).unwrap_or(sizes.len())
                }
                Action::Tile(depth, row, size) => {
                    placed.insert(*depth, Level::Loop(Step::Tile(own(row)?, *size), Run::InOrder))?
                }
                Action::Wavefront(depth) => {
                    placed.insert(*depth, Level::Loop(Step::Wavefront, Run::InOrder))?
                }
                Action::Enclose(depth) => placed.insert(*depth, Level::Boundary)?,
                Action::Run(depth, new) => match placed.levels.get_mut(*depth) {
                    Some(Level::Loop(_, run)) => *run = *new,
                    _ => return Err(NO_SUCH_LOOP),
                },
                Action::Jam(factors) => placed.leaf.jam = factors.clone(),
                Action::Promote(product) => placed.leaf.product = Some(product.clone()),
            }
        }
        Ok(())
    }

    /// `statements`, which share `depth` levels, in the groups that share the next. Both are in order.
    pub fn groups(&self, statements: &[StmtId], depth: usize) -> Vec<Vec<StmtId>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for id in statements {
            groups.entry(self.0[id].positions[depth]).or_default().push(*id);
        }
        groups.into_values().collect()
    }

    fn tree(&self, statements: &[StmtId], depth: usize) -> Result<Tree, Illegal> {
        let trees = self.groups(statements, depth).into_iter().map(|group| self.shared(&group, depth));
        Ok(sequence(trees.collect::<Result<_, _>>()?))
    }

    /// The level at `depth` that all of `group` share, with all that is inside it.
    fn shared(&self, group: &[StmtId], depth: usize) -> Result<Tree, Illegal> {
        let differs = Illegal::Directive("fuses statements whose loops differ");
        let first = &self.0[&group[0]];
        let Some(mut level) = first.levels.get(depth).cloned() else {
            return if group.len() == 1 { Ok(Tree::Leaf(first.leaf.clone())) } else { Err(differs) };
        };
        for id in &group[1..] {
            match (&mut level, self.0[id].levels.get(depth)) {
                (Level::Boundary, Some(Level::Boundary)) => {}
                (Level::Loop(step, run), Some(Level::Loop(other, other_run))) if run == other_run => {
                    match (step, other) {
                        (Step::Point(row), Step::Point(other)) => row.extend(other),
                        (Step::Tile(row, size), Step::Tile(other, other_size)) if size == other_size => {
                            row.extend(other)
                        }
                        (Step::Wavefront, Step::Wavefront) => {}
                        _ => return Err(differs),
                    }
                }
                _ => return Err(differs),
            }
        }
        let body = self.tree(group, depth + 1)?;
        Ok(match level {
            Level::Loop(step, run) => Loop::around(step, run, body),
            Level::Boundary => Tree::Tile(body.into()),
        })
    }
}

impl Nest {
    pub(super) fn apply(&self, source: &[Row]) -> Result<Tree, Illegal> {
        let mut state = State::new(source, &self.statements);
        self.directives.iter().try_for_each(|directive| state.apply(directive))?;
        state.0.iter_mut().for_each(|(id, placed)| placed.leaf.shape = self.shapes.get(id).cloned());
        state.tree(&self.statements, 0)
    }
}
