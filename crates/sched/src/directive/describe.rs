//! Finds the directives that lead from the source's loops to a tree.
//!
//! First each statement gets its loops over single values. Then the levels are taken from the outside in: the statements
//! are grouped as the tree has them, and each group gets the tree's level, if that is an added one.

use std::collections::BTreeSet;

use scopc_scop::StmtId;

use super::apply::{Level, State};
use super::{Action, Directive, Nest};
use crate::{Illegal, Loop, Row, Run, Step, Tree};

struct Describer {
    state: State,
    directives: Vec<Directive>,
}

pub(super) fn nest(source: &[Row], tree: &Tree) -> Result<Nest, Illegal> {
    let statements = tree.statements();
    let leaves = tree.leaves();
    let mut describer = Describer { state: State::new(source, &statements), directives: Vec::new() };
    for (leaf, loops) in &leaves {
        describer.points(leaf.statement, &Loop::point_rows(loops))?;
    }
    describer.level(tree, 0)?;
    let shapes = leaves.iter().filter_map(|(leaf, _)| Some((leaf.statement, leaf.shape.clone()?))).collect();
    Ok(Nest { statements, directives: describer.directives, shapes })
}

/// The same for all of `tree`, from `state` on. Each of its nests has a list, the first of which also sets the nests apart.
pub(super) fn region(state: State, tree: &Tree) -> Result<Vec<Vec<Directive>>, Illegal> {
    let mut describer = Describer { state, directives: Vec::new() };
    describer.group(tree, 0)?;
    let mut all = Vec::new();
    for step in tree.steps() {
        for (leaf, loops) in step.leaves() {
            describer.points(leaf.statement, &Loop::point_rows(&loops))?;
        }
        describer.step(step, step.statements(), 0)?;
        all.push(std::mem::take(&mut describer.directives));
    }
    Ok(all)
}

impl Describer {
    fn add(&mut self, statements: Vec<StmtId>, action: Action) -> Result<(), Illegal> {
        let directive = Directive { statements, action };
        self.state.apply(&directive)?;
        match (self.directives.last_mut(), &directive.action) {
            (
                Some(Directive { statements, action: Action::Interchange(last) }),
                Action::Interchange(order),
            ) if last == order => statements.extend(directive.statements),
            _ => self.directives.push(directive),
        }
        Ok(())
    }

    fn points(&mut self, id: StmtId, rows: &[&Row]) -> Result<(), Illegal> {
        let levels = &self.state.0[&id].levels;
        let mut order = Vec::new();
        for row in rows {
            for (depth, level) in levels.iter().enumerate() {
                if let Level::Loop(Step::Point(own), ..) = level
                    && own.slope(id) == row.slope(id)
                    && own.function(id).is_equal(row.function(id))?
                {
                    order.push(depth);
                    break;
                }
            }
        }
        match order.len() == rows.len() {
            true if order.iter().copied().eq(0..levels.len()) => Ok(()),
            true => self.add(vec![id], Action::Interchange(order)),
            false => self.add(vec![id], Action::Skew(rows.iter().map(|row| row.only(&[id])).collect())),
        }
    }

    /// The statements of `tree` share `depth` levels by now.
    fn level(&mut self, tree: &Tree, depth: usize) -> Result<(), Illegal> {
        self.group(tree, depth)?;
        tree.steps().into_iter().try_for_each(|step| self.step(step, step.statements(), depth))
    }

    fn group(&mut self, tree: &Tree, depth: usize) -> Result<(), Illegal> {
        let groups = Vec::from_iter(tree.steps().iter().map(|step| step.statements()));
        for group in &groups {
            if self.state.groups(group, depth).len() > 1 {
                self.add(group.clone(), Action::Fuse(depth))?;
            }
        }
        let sorted = |group: &Vec<StmtId>| BTreeSet::from_iter(group.clone());
        if !self.state.groups(&groups.concat(), depth).iter().map(sorted).eq(groups.iter().map(sorted)) {
            self.add(groups.concat(), Action::Split(depth, groups.iter().map(Vec::len).collect()))?;
        }
        Ok(())
    }

    fn step(&mut self, step: &Tree, group: Vec<StmtId>, depth: usize) -> Result<(), Illegal> {
        let (actions, body) = match step {
            Tree::Leaf(leaf) => {
                let jam = (!leaf.jam.is_empty()).then(|| Action::Jam(leaf.jam.clone()));
                ([jam, leaf.product.clone().map(Action::Promote)], None)
            }
            Tree::Tile(body) => ([Some(Action::Enclose(depth)), None], Some(&**body)),
            Tree::Loop(inner) => {
                let added = match &inner.step {
                    Step::Point(_) => None,
                    Step::Tile(row, size) => Some(Action::Tile(depth, row.only(&group), *size)),
                    Step::Wavefront => Some(Action::Wavefront(depth)),
                };
                let run = (inner.run != Run::InOrder).then_some(Action::Run(depth, inner.run));
                (
                    [added, run.or((inner.copies > 1).then_some(Action::Unroll(depth, inner.copies)))],
                    Some(&inner.body),
                )
            }
            Tree::Sequence(_) => unreachable!("no step is a sequence"),
        };
        actions.into_iter().flatten().try_for_each(|action| self.add(group.clone(), action))?;
        body.map_or(Ok(()), |body| self.level(body, depth + 1))
    }
}
