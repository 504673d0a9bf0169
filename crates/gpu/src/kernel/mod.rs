//! Turns one launch of a schedule into a kernel.

mod banks;
mod body;
mod launch;
mod mapping;
mod phases;
mod prefetch;
mod print;
mod reduction;
mod register;
mod shape;
mod shared;
mod speculate;
mod unroll;
mod uses;
mod wavefront;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use body::Builder;
use mapping::{Coordinates, Mapping};
use reduction::Reduction;
use scopc_codegen::records::Spelling;
use scopc_codegen::{
    Atom, Condition, CounterId, For, Ids, Int, Node, Pace, Scope, Value, check_ranges, counter_stem, cpp,
    verify,
};
use scopc_frontend::{Diagnostic, VarId};
use scopc_sched::grid::Block;
use scopc_sched::{Instances, Row, Run, Tree};
use scopc_scop::{Result, Scop};
use shape::Shape;
pub use uses::Use;

use crate::Options;
use crate::place::{self, Memory};
use crate::view::View;

/// No thread copies more elements of one tile than this.
const MOST_ROUNDS: i128 = 1 << 16;

/// A thread with no more points than this needs few registers.
const MOST_LIGHT_POINTS: i64 = 4;

pub struct Kernel {
    pub name: String,
    /// As `--sizes` takes them.
    pub sizes: String,
    pub uses: BTreeMap<VarId, Use>,
    /// The variables that it takes by value.
    pub values: BTreeSet<VarId>,
    /// What to name the counters of the host's loops after, and those of the rows that threads share.
    host: Vec<String>,
    stems: Vec<String>,
    /// The first and last value of each of those rows.
    spans: Vec<[Int; 2]>,
    shape: Shape,
    /// Where it has work.
    test: Condition,
    /// The last value of each counter that counts from 0.
    small: Vec<(CounterId, i128)>,
    at: Coordinates,
    tiles: Vec<VarId>,
    reductions: Vec<Reduction>,
    /// Whether it may use `__restrict__`.
    is_restricted: bool,
    /// Whether its threads take turns with the arrays, between barriers.
    has_phases: bool,
    /// The blocks that a multiprocessor must have registers for, unless that is left to the compiler.
    resident: Option<i64>,
    /// With the subscripts of the model.
    nodes: Vec<Node>,
}

/// Kernel `number`, for the inside of a launch that the host has in the loops `around`.
pub fn build(
    scop: &Scop,
    ids: &Ids,
    view: &mut View,
    options: &Options,
    number: usize,
    body: &Tree,
    around: &[&Row],
) -> Result<Kernel> {
    let name = format!("kernel{number}");
    if let Some(block) = Block::of(body) {
        return Ok(Kernel { name, ..wavefront::build(scop, ids, view, options, body, &block, around)? });
    }
    let given = options
        .sizes
        .of(number)
        .map_err(|fault| Diagnostic::new(scop.region.place.pragma, format!("--sizes: {fault}")))?;
    let mut shape = Shape::new(scop, around, body, options, &given, reduction::kind(scop, body))?;
    let mut kernel = shaped(&Mapping::new(scop, ids, around, body, shape.clone())?, view, options, body)?;
    if shape.has_helpers() && kernel.tiles.is_empty() && given.block.is_empty() {
        shape.dismiss_helpers();
        kernel = shaped(&Mapping::new(scop, ids, around, body, shape)?, view, options, body)?;
    }
    Ok(Kernel { name, ..kernel })
}

fn shaped(mapping: &Mapping, view: &mut View, options: &Options, body: &Tree) -> Result<Kernel> {
    let scop = mapping.scop;
    let shape = mapping.shape.clone();
    let is_forced = options.tile_size.is_some();
    let mut builder = Builder {
        mapping,
        view,
        is_forced,
        has_registers: !options.no_registers,
        homes: HashMap::new(),
        tiles: Vec::new(),
        chunks: Vec::new(),
        room: shape.shared_bytes,
    };
    let reductions = reduction::statements(scop, body).into_iter().map(|id| Reduction::new(&mut builder, id));
    let reductions = reductions.collect::<Result<Vec<_>>>()?;
    let mut nodes = Node::guarded(mapping.tile_test.clone(), builder.tile(body.grid().1)?, Vec::new());
    for (at, span) in mapping.spans.iter().enumerate().rev() {
        let pace = shape.grid.iter().rev().position(|(row, _)| *row == at).map_or(Pace::Each, |axis| {
            let [_, share, shares] = options.dialect.coordinates(axis);
            Pace::Dealt { share, shares }
        });
        let stem = format!("{}_tile", mapping.stems[at]);
        let plain = For::new(mapping.at.origin[at], stem, span.first.clone(), span.last.clone(), nodes);
        nodes = vec![Node::For(For { step: shape.tile[at].into(), pace, run: Run::Grid, ..plain })];
        let inside = reductions.iter().filter(|reduction| reduction.outer_rows == at);
        nodes = inside.fold(nodes, |nodes, reduction| reduction.around(nodes));
    }
    let Builder { homes, tiles, chunks, .. } = builder;
    if let Some(flag) = view.strayed {
        let has_strayed = Value::Call("scopc_is_set".into(), vec![Value::Variable(flag)]);
        nodes.iter_mut().for_each(|node| cpp::stop_loops(node, &has_strayed));
    }
    unroll::run(mapping, !reductions.is_empty(), &mut nodes);
    let longest = chunks.iter().max().map_or(0, |chunk| i128::from(chunk - 1));
    let small = [mapping.small_counters(), vec![(mapping.at.within, longest)]].concat();
    let kernel = finished(mapping, view, options, body, nodes, small)?;
    Ok(Kernel {
        sizes: shape.text(chunks.first().copied()),
        uses: uses::of(mapping, view, &homes, &kernel.nodes)?,
        tiles: tiles.iter().map(|tile| tile.variable).collect(),
        // Without a number of blocks ptxas saves registers, or even spills them, to make room for more.
        // That suits threads that wait for the device's memory, but not those with tiles or many sums.
        resident: (!tiles.is_empty() || shape.points() > MOST_LIGHT_POINTS).then_some(1),
        reductions,
        ..kernel
    })
}

/// Verifies `nodes`, and gives them what all kernels have. Those counters are `small` that count from 0.
fn finished(
    mapping: &Mapping,
    view: &View,
    options: &Options,
    body: &Tree,
    mut nodes: Vec<Node>,
    mut small: Vec<(CounterId, i128)>,
) -> Result<Kernel> {
    let scop = mapping.scop;
    options.dialect.spell(&mut nodes);
    let varying = [&mapping.at.thread[..], &[mapping.at.flat]].concat();
    let scope = Scope { counters: [&mapping.at.host[..], &varying].concat(), varying, ..Scope::default() };
    verify("kernel", &nodes, &scope)?;
    small.push((mapping.at.round, MOST_ROUNDS));
    let mut magnitudes = Vec::from_iter(small.iter().map(|(counter, last)| (*counter, *last as f64)));
    for (counter, row) in mapping.at.host.iter().zip(mapping.around) {
        let values = Instances::all(scop, &body.statements())?.values(scop, row)?.remove_divs()?;
        let values = values.intersect_params(&scop.context)?.project_out_all_params()?;
        let ends = [values.dim_min_val(0)?.to_i64()?, values.dim_max_val(0)?.to_i64()?];
        let idle = if values.is_empty()? { 0.0 } else { f64::INFINITY };
        magnitudes.push((
            *counter,
            ends.into_iter().map(|end| end.map_or(idle, |end| (end as f64).abs())).fold(0.0, f64::max),
        ));
    }
    let plain = place::apply(view, &nodes, &|_| Memory::Global);
    verify("place", &plain, &scope)?;
    check_ranges(
        &view.region,
        &Node::guarded(mapping.launch_test.clone(), plain.clone(), Vec::new()),
        &magnitudes,
    )?;
    Ok(Kernel {
        name: String::new(),
        sizes: String::new(),
        uses: uses::counted(view, &nodes),
        values: values(view, &plain),
        host: mapping.around.iter().map(|row| options.dialect.safe(&counter_stem(scop, row, body))).collect(),
        stems: mapping.stems.clone(),
        spans: mapping.spans.iter().map(|span| [span.first.clone(), span.last.clone()]).collect(),
        test: mapping.launch_test.clone(),
        tiles: Vec::new(),
        is_restricted: !options.is_baseline,
        has_phases: false,
        resident: None,
        shape: mapping.shape.clone(),
        small,
        at: mapping.at.clone(),
        reductions: Vec::new(),
        nodes,
    })
}

/// The variables that `nodes` take by value.
fn values(view: &View, nodes: &[Node]) -> BTreeSet<VarId> {
    let mut found = BTreeSet::new();
    for node in nodes {
        node.atoms(&mut |atom| found.extend(if let Atom::Parameter(id) = atom { Some(*id) } else { None }));
        node.walk(&mut |value| match value {
            Value::Element(element) if view.is_value(element.variable) => found.extend([element.variable]),
            _ => {}
        });
    }
    found
}

impl Kernel {
    pub fn is_in_a_loop(&self) -> bool {
        !self.host.is_empty()
    }
}
