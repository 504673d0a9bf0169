//! What each directive does.
//!
//! Each statement has its own list of levels, and a position among its neighbours before each level and after the last.
//! Statements share a level as long as their positions agree. This is the "2d+1" form of Girbal et al. (2006).

use std::collections::{BTreeMap, BTreeSet};

use scopc_scop::StmtId;

use super::{Action, Directive, Nest};
use crate::nest::sequence;
use crate::{Illegal, Leaf, Loop, Row, Run, Step, Tree};

#[derive(Clone)]
pub(super) enum Level {
    /// Its row is for one statement. The number is [`Loop::copies`].
    Loop(Step, Run, i64),
    Boundary,
}

#[derive(Clone)]
pub(super) struct Placed {
    pub levels: Vec<Level>,
    pub positions: Vec<usize>,
    pub leaf: Leaf,
}

/// A nest after some of its directives.
#[derive(Clone)]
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
}

impl State {
    /// `statements` as the source has them. Statements are numbered in its order, so the first in a loop gives its position.
    pub fn new(source: &[Row], statements: &[StmtId]) -> State {
        let placed = |id: &StmtId| {
            let rows = || source.iter().filter(|row| row.covers(*id));
            let levels =
                rows().map(|row| Level::Loop(Step::Point(row.only(&[*id])), Run::InOrder, 1)).collect();
            let positions =
                rows().filter_map(|row| row.statements().next()).chain([*id]).map(|first| first.0).collect();
            (*id, Placed { levels, positions, leaf: Leaf::new(*id) })
        };
        State(statements.iter().map(placed).collect())
    }

    pub fn apply(&mut self, Directive { statements, action }: &Directive) -> Result<(), Illegal> {
        if !statements.iter().all(|id| self.0.contains_key(id)) {
            return Err(Illegal::Directive("names a statement of another nest"));
        }
        match action {
            Action::Fuse(depth) => return self.fuse(statements, *depth),
            Action::Split(depth, sizes) => return self.split(statements, *depth, sizes),
            _ => {}
        }
        for id in statements {
            let placed = self.placed(*id);
            let own = |row: &Row| row.covers(*id).then(|| row.only(&[*id])).ok_or(NO_SUCH_LOOP);
            match action {
                Action::Interchange(order) => {
                    let levels =
                        order.iter().map(|depth| placed.levels.get(*depth).cloned().ok_or(NO_SUCH_LOOP));
                    placed.set_loops(levels.collect::<Result<_, _>>()?)
                }
                Action::Skew(rows) => {
                    let levels =
                        rows.iter().map(|row| Ok(Level::Loop(Step::Point(own(row)?), Run::InOrder, 1)));
                    placed.set_loops(levels.collect::<Result<_, Illegal>>()?)
                }
                Action::Fuse(_) | Action::Split(..) => {}
                Action::Tile(depth, row, size) => {
                    placed.insert(*depth, Level::Loop(Step::Tile(own(row)?, *size), Run::InOrder, 1))?
                }
                Action::Wavefront(depth) => {
                    placed.insert(*depth, Level::Loop(Step::Wavefront, Run::InOrder, 1))?
                }
                Action::Enclose(depth) => placed.insert(*depth, Level::Boundary)?,
                Action::Run(depth, new) => match placed.levels.get_mut(*depth) {
                    Some(Level::Loop(_, run, _)) => *run = *new,
                    _ => return Err(NO_SUCH_LOOP),
                },
                Action::Unroll(depth, factor) => match placed.levels.get_mut(*depth) {
                    Some(Level::Loop(.., copies)) => *copies = *factor,
                    _ => return Err(NO_SUCH_LOOP),
                },
                Action::Replace(depth, new) => match placed.levels.get_mut(*depth) {
                    Some(Level::Loop(Step::Point(row) | Step::Tile(row, _), ..)) => *row = own(new)?,
                    _ => return Err(NO_SUCH_LOOP),
                },
                Action::Jam(factors) => placed.leaf.jam = factors.clone(),
                Action::Promote(product) => placed.leaf.product = Some(product.clone()),
            }
        }
        Ok(())
    }

    fn placed(&mut self, id: StmtId) -> &mut Placed {
        self.0.get_mut(&id).expect("the statement is in the nest")
    }

    /// The statements that share the first `depth` levels of `id`.
    pub fn sharing(&self, id: StmtId, depth: usize) -> Vec<StmtId> {
        let own = self.0[&id].positions.get(..depth);
        self.0.iter().filter(|(_, other)| other.positions.get(..depth) == own).map(|(id, _)| *id).collect()
    }

    /// Those that share `depth` levels with `statements`, and the first position that one of these has after them.
    fn siblings(&self, statements: &[StmtId], depth: usize) -> Result<(Vec<StmtId>, usize), Illegal> {
        let positions =
            statements.iter().map(|id| self.0[id].positions.get(depth).copied().ok_or(NO_SUCH_LOOP));
        let first = positions.collect::<Result<Vec<_>, _>>()?.into_iter().min().ok_or(NO_SUCH_LOOP)?;
        let siblings = self.sharing(statements[0], depth);
        match statements.iter().all(|id| siblings.contains(id)) {
            true if siblings.iter().all(|id| self.0[id].positions.len() > depth) => Ok((siblings, first)),
            _ => Err(Illegal::Directive("names statements that do not share the loops further out")),
        }
    }

    /// What was in different loops stays apart inside the one.
    fn fuse(&mut self, statements: &[StmtId], depth: usize) -> Result<(), Illegal> {
        let (mut all, first) = self.siblings(statements, depth)?;
        all.retain(|id| statements.contains(id) || self.0[id].positions[depth] == first);
        let key = |id: &StmtId| Vec::from_iter(self.0[id].positions[depth..].iter().take(2).copied());
        let keys = BTreeSet::from_iter(all.iter().map(key));
        for (id, rank) in Vec::from_iter(all.iter().map(|id| (*id, keys.range(..key(id)).count()))) {
            self.placed(id).positions[depth..]
                .iter_mut()
                .zip([first, rank])
                .for_each(|(old, new)| *old = new);
        }
        Ok(())
    }

    /// The groups take the place of the first of them, after what else is in its loop.
    fn split(&mut self, statements: &[StmtId], depth: usize, sizes: &[usize]) -> Result<(), Illegal> {
        let (mut others, first) = self.siblings(statements, depth)?;
        others.retain(|id| !statements.contains(id));
        let mut groups = self.groups(&others, depth);
        let at = groups.iter().filter(|group| self.0[&group[0]].positions[depth] <= first).count();
        let mut rest = statements;
        groups.splice(at..at, sizes.iter().filter_map(|size| rest.split_off(..*size)).map(Vec::from));
        for (position, group) in groups.into_iter().enumerate() {
            group.into_iter().for_each(|id| self.placed(id).positions[depth] = position);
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

    pub fn tree(&self, statements: &[StmtId], depth: usize) -> Result<Tree, Illegal> {
        let trees = self.groups(statements, depth).into_iter().map(|group| self.shared(&group, depth));
        Ok(sequence(trees.collect::<Result<_, _>>()?))
    }

    /// The level at `depth` that all of `group` share, with all that is inside it.
    fn shared(&self, group: &[StmtId], depth: usize) -> Result<Tree, Illegal> {
        let differs = Illegal::Directive("leaves statements in one loop whose loops there differ");
        let first = &self.0[&group[0]];
        let Some(mut level) = first.levels.get(depth).cloned() else {
            return if group.len() == 1 { Ok(Tree::Leaf(first.leaf.clone())) } else { Err(differs) };
        };
        for id in &group[1..] {
            match (&mut level, self.0[id].levels.get(depth)) {
                (Level::Boundary, Some(Level::Boundary)) => {}
                (Level::Loop(step, run, copies), Some(Level::Loop(other, other_run, others)))
                    if (*run, *copies) == (*other_run, *others) =>
                {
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
            Level::Loop(step, run, copies) => Loop::unrolled(step, run, copies, body),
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
