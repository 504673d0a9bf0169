//! Turns one launch of a schedule into a kernel.

mod banks;
mod body;
mod frame;
mod print;
mod reduction;
mod register;
mod shape;
mod shared;
mod speculate;
mod uses;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use scopc_codegen::{Atom, Condition, For, Int, Node, Value, check_ranges, counter_stem, cpp};
use scopc_frontend::{BinaryOp, Diagnostic, UnaryOp, VarId};
use scopc_sched::{Instances, Row, Run, Tree};
use scopc_scop::{Error, Scop};

use crate::Options;
use crate::place::{self, Memory};
use crate::view::View;
use body::Builder;
use frame::{Frame, ORIGIN, ROUND, WITHIN};
use reduction::Reduction;
use shape::Shape;
pub use uses::Use;

/// No thread copies more elements of one tile than this.
const MOST_ROUNDS: i128 = 1 << 16;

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
    small: Vec<(usize, i128)>,
    tiles: Vec<VarId>,
    reductions: Vec<Reduction>,
    /// Whether it may use `__restrict__`.
    is_restricted: bool,
    /// With the subscripts of the model.
    nodes: Vec<Node>,
}

/// Kernel `number`, for the inside of a launch that the host has in the loops `around`.
pub fn build(
    scop: &Scop,
    view: &mut View,
    options: &Options,
    number: usize,
    body: &Tree,
    around: &[&Row],
) -> Result<Kernel, Error> {
    let given = options
        .sizes
        .of(number)
        .map_err(|fault| Diagnostic::new(scop.region.place.pragma, format!("--sizes: {fault}")))?;
    let reduces = !reduction::statements(scop, body).is_empty();
    let mut shape = Shape::new(scop, around, body, options, &given, reduces)?;
    let mut kernel = shaped(&Frame::new(scop, around, body, shape.clone())?, view, options, body)?;
    if shape.has_helpers() && kernel.tiles.is_empty() && given.block.is_empty() {
        shape.dismiss_helpers();
        kernel = shaped(&Frame::new(scop, around, body, shape)?, view, options, body)?;
    }
    kernel.name = format!("kernel{number}");
    Ok(kernel)
}

fn shaped(frame: &Frame, view: &mut View, options: &Options, body: &Tree) -> scopc_isl::Result<Kernel> {
    let (scop, shape, is_forced) = (frame.scop, frame.shape.clone(), options.tile_size.is_some());
    let mut builder = Builder {
        frame,
        view,
        is_forced,
        has_registers: !options.no_registers,
        homes: HashMap::new(),
        tiles: Vec::new(),
        chunks: Vec::new(),
        room: shape.shared_bytes,
    };
    let reductions = reduction::statements(scop, body).into_iter().map(|id| Reduction::new(&mut builder, id));
    let reductions = reductions.collect::<scopc_isl::Result<Vec<_>>>()?;
    let mut nodes = Node::guarded(frame.tile_test.clone(), builder.tile(body.grid().1)?, Vec::new());
    for (at, span) in frame.spans.iter().enumerate().rev() {
        let (stem, first, last) =
            (format!("{}_tile", frame.stems[at]), span.first.clone(), span.last.clone());
        nodes = vec![Node::For(For {
            depth: ORIGIN + at,
            stem,
            first,
            last,
            step: shape.tile[at].into(),
            run: Run::Grid,
            body: nodes,
        })];
    }
    nodes = reductions.iter().fold(nodes, |nodes, reduction| reduction.around(nodes));
    nodes.iter_mut().for_each(cpp::make_safe);
    let Builder { homes, tiles, chunks, .. } = builder;
    view.strayed.iter().for_each(|flag| nodes.iter_mut().for_each(|node| stop_loops(node, *flag)));

    let longest = chunks.iter().max().map_or(0, |chunk| i128::from(chunk - 1));
    let small = [frame.small_counters(), vec![(WITHIN, longest), (ROUND, MOST_ROUNDS)]].concat();
    let mut magnitudes = Vec::from_iter(small.iter().map(|(number, last)| (*number, *last as f64)));
    for (number, row) in frame.around.iter().enumerate() {
        let values = Instances::all(scop, &body.statements())?.values(scop, row)?.remove_divs()?;
        let values = values.intersect_params(&scop.context)?.project_out_all_params()?;
        let ends = [values.dim_min_val(0)?.to_i64()?, values.dim_max_val(0)?.to_i64()?];
        let idle = if values.is_empty()? { 0.0 } else { f64::INFINITY };
        magnitudes.push((
            number,
            ends.into_iter().map(|end| end.map_or(idle, |end| (end as f64).abs())).fold(0.0, f64::max),
        ));
    }
    let plain = place::apply(view, &nodes, &|_| Memory::Global);
    check_ranges(
        &view.region,
        &Node::guarded(frame.launch_test.clone(), plain.clone(), Vec::new()),
        &magnitudes,
    )?;
    Ok(Kernel {
        name: String::new(),
        sizes: shape.text(chunks.first().copied()),
        uses: uses::of(frame, view, &homes, &nodes)?,
        values: values(view, &plain),
        host: frame.around.iter().map(|row| cpp::safe(&counter_stem(scop, row, body))).collect(),
        stems: frame.stems.clone(),
        spans: frame.spans.iter().map(|span| [span.first.clone(), span.last.clone()]).collect(),
        test: frame.launch_test.clone(),
        tiles: tiles.iter().map(|tile| tile.variable).collect(),
        is_restricted: !options.is_baseline,
        shape,
        small,
        reductions,
        nodes,
    })
}

/// Once a subscript has left its array the data are wrong, and a loop on them might never end.
fn stop_loops(node: &mut Node, flag: VarId) {
    if let Node::While(inner) = node {
        let is_sound = Value::Unary(
            UnaryOp::Not,
            Value::Call("scopc::is_set".into(), vec![Value::Variable(flag)]).into(),
        );
        inner.condition = Some(
            inner
                .condition
                .take()
                .into_iter()
                .fold(is_sound, |a, b| Value::Binary(BinaryOp::And, a.into(), b.into())),
        );
    }
    node.parts_mut().1.into_iter().for_each(|child| stop_loops(child, flag));
}

fn values(view: &View, nodes: &[Node]) -> BTreeSet<VarId> {
    let found = RefCell::new(BTreeSet::new());
    for node in nodes {
        node.atoms(&|atom| {
            if let Atom::Parameter(id) = atom {
                found.borrow_mut().insert(*id);
            }
        });
        node.walk(&mut |value| match value {
            Value::Element(element) if view.is_value(element.variable) => {
                found.borrow_mut().extend([element.variable])
            }
            _ => {}
        });
    }
    found.into_inner()
}

impl Kernel {
    pub fn is_in_a_loop(&self) -> bool {
        !self.host.is_empty()
    }
}
