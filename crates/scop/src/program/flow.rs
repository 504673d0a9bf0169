//! How the values of one variable pass between statements.

use petgraph::unionfind::UnionFind;
use scopc_frontend::{Access, AccessKind, VarId};
use scopc_isl::{Dim, Map, Result, Set, UnionAccessInfo, UnionFlow, UnionMap};

use super::{Level, Program, assignment, subscripts};

/// A live range: writes and reads that values connect. No value passes between two ranges.
#[derive(Default)]
pub struct Range {
    pub writers: Vec<usize>,
    pub readers: Vec<usize>,
    /// `{ Writer[] -> Reader[] }`
    pub flow: Vec<Map>,
    /// Whether a read may see a value from before the region.
    pub is_live_in: bool,
}

impl Range {
    pub fn statements(&self) -> Vec<usize> {
        let mut all = [&self.writers[..], &self.readers].concat();
        all.sort();
        all.dedup();
        all
    }

    /// Whether an access to the variable in statement `at` belongs to this range.
    pub fn has(&self, at: usize, access: &Access) -> bool {
        if access.kind.writes() { self.writers.contains(&at) } else { self.readers.contains(&at) }
    }
}

/// A variable's flow, with all that it follows from. Most passes ask for it, and change few variables.
#[derive(Debug)]
pub struct KnownFlow {
    users: Vec<(String, Vec<Level>)>,
    relations: [UnionMap; 3],
    flow: UnionFlow,
}

impl Program {
    /// `{ Stmt[] -> Array[] }`: the reads of earlier values, the writes, and those that are certain.
    pub fn relations(&self, variable: VarId) -> Result<[UnionMap; 3]> {
        let [mut reads, mut may, mut must] = [UnionMap::empty()?, UnionMap::empty()?, UnionMap::empty()?];
        for (at, access) in self.accesses(variable) {
            let statement = &self.statements[at];
            let touched = statement.touched(access)?;
            let usage = statement.usage(variable);
            if access.kind.reads() && usage.reads_earlier {
                reads = reads.add_map(&touched)?;
            }
            if access.kind.writes() {
                may = may.add_map(&touched)?;
                if access.certain || usage.defines {
                    must = must.add_map(&touched)?;
                }
            }
        }
        Ok([reads, may, must])
    }

    /// The search for the writes of `variable` that `sinks`, `{ Stmt[] -> Array[] }`, may see.
    pub fn search(&self, variable: VarId, sinks: &UnionMap) -> Result<UnionAccessInfo> {
        let users = Vec::from_iter(self.users(variable).into_iter().map(|at| self.statements[at].clone()));
        UnionAccessInfo::from_sink(sinks)?.set_schedule(&super::schedule(&users, 0)?)
    }

    pub fn flow(&self, variable: VarId) -> Result<UnionFlow> {
        let relations = self.relations(variable)?;
        let place = |at: usize| (self.statements[at].name.clone(), self.statements[at].loops.clone());
        let users = Vec::from_iter(self.users(variable).into_iter().map(place));
        if let Some(known) = self.flows.borrow().get(&variable)
            && known.users == users
            && known.relations.iter().zip(&relations).all(|(a, b)| a.is_equal(b) == Ok(true))
        {
            return Ok(known.flow.clone());
        }
        let [reads, may, must] = &relations;
        let flow =
            self.search(variable, reads)?.set_must_source(must)?.set_may_source(may)?.compute_flow()?;
        self.flows.borrow_mut().insert(variable, KnownFlow { users, relations, flow: flow.clone() });
        Ok(flow)
    }

    /// The live ranges of `variable`, or with `is_split` off all of them as one.
    pub fn ranges(&self, variable: VarId, is_split: bool) -> Result<Vec<Range>> {
        // Statement `at` reads as node `2 * at`, and writes as the next.
        let flow = self.flow(variable)?;
        let users = self.users(variable);
        let mut nodes = UnionFind::new(2 * self.statements.len());
        let mut edges = Vec::new();
        for pairs in flow.may_dependence()?.maps()? {
            if !pairs.is_empty()? {
                let reader = 2 * self.position(&pairs.range()?)?;
                nodes.union(2 * self.position(&pairs.domain()?)? + 1, reader);
                edges.push((reader, pairs));
            }
        }
        for at in users.iter().copied() {
            let statement = &self.statements[at];
            let updates = statement.accesses(variable).iter().any(|access| access.kind == AccessKind::Update);
            if updates || statement.usage(variable).reads_own {
                nodes.union(2 * at, 2 * at + 1);
            }
        }

        let mut ranges = std::collections::BTreeMap::<usize, Range>::new();
        let key = |node| if is_split { nodes.find(node) } else { 0 };
        for at in users {
            let accesses = self.statements[at].accesses(variable);
            if accesses.iter().any(|access| access.kind.reads()) {
                ranges.entry(key(2 * at)).or_default().readers.push(at);
            }
            if accesses.iter().any(|access| access.kind.writes()) {
                ranges.entry(key(2 * at + 1)).or_default().writers.push(at);
            }
        }
        for (reader, pairs) in edges {
            ranges.entry(key(reader)).or_default().flow.push(pairs);
        }
        for reads in flow.may_no_source()?.maps()? {
            if !reads.is_empty()? {
                ranges.entry(key(2 * self.position(&reads.domain()?)?)).or_default().is_live_in = true;
            }
        }
        let mut ranges: Vec<_> = ranges.into_values().collect();
        ranges.sort_by_key(Range::statements);
        Ok(ranges)
    }

    /// The number of loops around all of `range` that no value crosses an iteration of.
    pub fn private_depth(&self, range: &Range) -> Result<usize> {
        let all = range.statements();
        let mut depth = self.statements[all[0]].shared_loops(&self.statements[all[all.len() - 1]]);
        for pairs in &range.flow {
            for at in 0..depth {
                if !pairs.is_subset(&pairs.equate(Dim::In, at, Dim::Out, at)?)? {
                    depth = at;
                    break;
                }
            }
        }
        Ok(depth)
    }

    /// The instances of statement `at` that make the last of `writes`, `{ Stmt[] -> Array[] }`, to an element.
    fn last_among(&self, writes: &UnionMap, variable: VarId) -> Result<Vec<(usize, Set)>> {
        let times = self.times(self.users(variable))?;
        let last = writes.reverse()?.apply_range(&times)?.lexmax()?.range()?.apply(&times.reverse()?)?;
        let mut found = Vec::new();
        for instances in last.sets()? {
            if !instances.is_empty()? {
                found.push((self.position(&instances)?, instances));
            }
        }
        found.sort_by_key(|one| one.0);
        Ok(found)
    }

    /// Gives a temporary to each range of `variable` that needs no earlier value and leaves none, and returns those. Its values
    /// must stay within one iteration of the outermost loops, so that it can be folded.
    pub fn detach_overwritten(&mut self, variable: VarId) -> Result<Vec<VarId>> {
        let [_, may, must] = self.relations(variable)?;
        let last = self.last_among(&may, variable)?;
        let mut added = Vec::new();
        for range in self.ranges(variable, true)?.into_iter().filter(|_| may.is_equal(&must) == Ok(true)) {
            let mut is_local = range.statements().iter().all(|at| !self.statements[*at].loops.is_empty());
            for pairs in &range.flow {
                is_local = is_local && pairs.is_subset(&pairs.equate(Dim::In, 0, Dim::Out, 0)?)?;
            }
            if is_local && !range.is_live_in && !last.iter().any(|(at, _)| range.writers.contains(at)) {
                let own =
                    self.temporary(variable, self.element_type(variable), self.variable(variable).rank)?;
                for at in range.statements() {
                    self.redirect(at, [variable, own], &[], |access| range.has(at, access))?;
                }
                added.push(own);
            }
        }
        Ok(added)
    }

    /// Gives each range of `variable` that needs no earlier value a temporary of its own, and returns
    /// those. A value that later code may read is copied back after its write.
    pub fn detach(&mut self, variable: VarId, is_split: bool) -> Result<Vec<VarId>> {
        let element = self.element_type(variable);
        let rank = self.variable(variable).rank;
        let whole = self.temporary(variable, element, rank)?;
        for at in self.users(variable) {
            self.redirect(at, [variable, whole], &[], |_| true)?;
        }
        if self.variable(variable).live_after {
            for (at, instances) in self.last_among(&self.relations(whole)?[1], whole)?.into_iter().rev() {
                let mut copy = self.piece(&self.statements[at], &instances)?;
                let write = copy
                    .writes()
                    .into_iter()
                    .find(|access| access.variable == whole)
                    .expect("it is a writer");
                let index = subscripts(write.index.as_ref().expect("subscripts are affine"))?;
                let element = |variable, kind| self.element(variable, kind, &index, &copy.domain);
                let body =
                    assignment(element(variable, AccessKind::Write)?, element(whole, AccessKind::Read)?);
                (copy.statement.body, copy.statement.is_opaque, copy.statement.reduction) =
                    (body, false, None);
                self.statements.insert(at + 1, copy);
            }
        }

        let mut added = Vec::new();
        let mut idle = Vec::new();
        for range in self.ranges(whole, is_split)? {
            let to = if range.is_live_in { variable } else { self.temporary(variable, element, rank)? };
            added.extend((to != variable).then_some(to));
            for at in range.statements() {
                let is_copy = |(target, value): (&Access, &scopc_frontend::Expr)| {
                    target.variable == variable
                        && value.as_access().is_some_and(|read| read.variable == whole)
                };
                if range.is_live_in && self.statements[at].definition().is_some_and(is_copy) {
                    idle.push(at);
                }
                self.redirect(at, [whole, to], &[], |access| range.has(at, access))?;
            }
        }
        idle.sort();
        idle.into_iter().rev().for_each(|at| drop(self.statements.remove(at)));
        Ok(added)
    }
}
