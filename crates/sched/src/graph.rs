//! The dependence graph of some statements.

use std::collections::BTreeSet;

use petgraph::graph::{DiGraph, NodeIndex};
use scopc_isl::{Dim, Map, Result, UnionMap, UnionSet};
use scopc_scop::{Scop, StmtId};

/// The pairs of statements with a dependence from the first to the second.
#[derive(Clone)]
pub struct Graph(BTreeSet<(StmtId, StmtId)>);

impl Graph {
    pub fn new(scop: &Scop, dependences: &UnionMap) -> Result<Graph> {
        let mut edges = BTreeSet::new();
        for map in dependences.maps()? {
            if !map.is_empty()? {
                edges.extend(ends(scop, &map)?);
            }
        }
        Ok(Graph(edges))
    }

    /// Puts `statements` in one component.
    pub fn join(&mut self, statements: &[StmtId]) {
        self.0.extend(statements.windows(2).flat_map(|pair| [(pair[0], pair[1]), (pair[1], pair[0])]));
    }

    pub fn links(&self, sources: &[StmtId], sinks: &[StmtId]) -> bool {
        sources.iter().any(|source| sinks.iter().any(|sink| self.0.contains(&(*source, *sink))))
    }

    /// The strongly connected components, in the legal order that is closest to the source's.
    pub fn components(&self, statements: &[StmtId]) -> Vec<Vec<StmtId>> {
        let mut graph = DiGraph::<StmtId, ()>::new();
        let nodes: Vec<NodeIndex> = statements.iter().map(|id| graph.add_node(*id)).collect();
        let node =
            |id| nodes[statements.iter().position(|other| *other == id).expect("edges join the statements")];
        for (source, sink) in &self.0 {
            graph.add_edge(node(*source), node(*sink), ());
        }
        let mut graph = petgraph::algo::condensation(graph, true);
        graph.node_weights_mut().for_each(|component| component.sort());

        let mut ordered = Vec::new();
        while let Some(next) = graph.externals(petgraph::Incoming).min_by_key(|node| graph[*node][0]) {
            ordered.extend(graph.remove_node(next));
        }
        ordered
    }
}

/// The source and the sink of some dependences.
pub fn ends(scop: &Scop, pairs: &Map) -> Result<Option<(StmtId, StmtId)>> {
    let space = pairs.space()?;
    let end = |dim| space.tuple_name(dim).map(|name| scop.statement_named(&name?));
    Ok(Option::zip(end(Dim::In)?, end(Dim::Out)?))
}

pub fn domain(scop: &Scop, statements: &[StmtId]) -> Result<UnionSet> {
    statements.iter().try_fold(UnionSet::empty()?, |all, id| all.add_set(&scop.statement(*id).domain))
}

/// The pairs in `dependences` with both ends in `statements`.
pub fn among(scop: &Scop, dependences: &UnionMap, statements: &[StmtId]) -> Result<UnionMap> {
    let spaces = domain(scop, statements)?.universe()?;
    dependences.intersect_domain(&spaces)?.intersect_range(&spaces)
}
