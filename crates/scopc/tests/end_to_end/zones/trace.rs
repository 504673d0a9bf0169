//! Writes a small random region, and runs it while recording every access and every element's contents.

use std::collections::BTreeMap;

use fastrand::Rng;

const COUNTERS: [&str; 2] = ["i", "j"];

/// A variable, and for each subscript the loop that it follows and what it adds.
#[derive(Clone)]
struct Place(&'static str, Vec<(Option<usize>, i64)>);

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Constant(i64),
    Counter(usize),
    Copy,
    Compute,
    Update,
    /// A copy under a condition on data.
    Maybe,
}

enum Node {
    /// Whether it counts down, and whether it stops at the outer counter.
    Loop(bool, bool, Vec<Node>),
    /// Its number, and its accesses in the order of the text.
    Statement(usize, Kind, Vec<Place>),
}

pub struct Instance {
    pub statement: usize,
    pub kind: Kind,
    pub counters: Vec<i64>,
    pub write: String,
    /// The number of each read among the accesses, its element, and whether it is certain.
    pub reads: Vec<(usize, String, bool)>,
    /// What the elements hold when it starts.
    pub memory: BTreeMap<String, i64>,
}

fn place(rng: &mut Rng, depth: usize) -> Place {
    let (name, rank) = [("s", 0), ("t", 0), ("a", 1), ("a", 1), ("b", 2)][rng.usize(..5)];
    Place(name, (0..rank).map(|_| (rng.usize(..=depth).checked_sub(1), rng.i64(0..2))).collect())
}

fn block(rng: &mut Rng, depth: usize, count: &mut usize) -> Vec<Node> {
    let node = |_| {
        if depth < 2 && rng.usize(..4) < [3, 1][depth] {
            return Node::Loop(rng.usize(..4) == 0, depth == 1 && rng.bool(), block(rng, depth + 1, count));
        }
        let (kind, accesses) = match rng.usize(..10) {
            0 => (Kind::Constant(rng.i64(0..2)), 1),
            1 if depth > 0 => (Kind::Counter(rng.usize(..depth)), 1),
            2 | 3 => (Kind::Compute, 3),
            4 => (Kind::Update, 2),
            5 => (Kind::Maybe, 3),
            _ => (Kind::Copy, 2),
        };
        *count += 1;
        let mut places: Vec<_> = (0..accesses).map(|_| place(rng, depth)).collect();
        // The frontend would take `t` for a name of this value, and leave it out of the model.
        if accesses == 1 && places[0].0 == "t" {
            places[0].0 = "s";
        }
        Node::Statement(*count, kind, places)
    };
    (0..[3, 3, 2][depth]).map(node).collect()
}

fn text(nodes: &[Node], depth: usize) -> String {
    let place = |Place(name, subscripts): &Place| {
        let each =
            subscripts.iter().map(|(at, add)| format!("[{} + {add}]", at.map_or("0", |at| COUNTERS[at])));
        format!("{name}{}", each.collect::<String>())
    };
    let node = |node: &Node| match node {
        Node::Loop(is_down, is_short, body) => {
            let x = COUNTERS[depth];
            let end = if *is_short { "i" } else { "3" };
            let body = text(body, depth + 1);
            match is_down {
                true => format!("for (int {x} = {end} - 1; {x} >= 0; {x}--) {{\n{body}}}\n"),
                false => format!("for (int {x} = 0; {x} < {end}; {x}++) {{\n{body}}}\n"),
            }
        }
        Node::Statement(_, kind, places) => match (kind, &Vec::from_iter(places.iter().map(place))[..]) {
            (Kind::Constant(value), [x]) => format!("{x} = {value};\n"),
            (Kind::Counter(at), [x]) => format!("{x} = {};\n", COUNTERS[*at]),
            (Kind::Copy, [x, y]) => format!("{x} = {y};\n"),
            (Kind::Update, [x, y]) => format!("{x} += {y};\n"),
            (Kind::Compute, [x, y, z]) => format!("{x} = {y} - {z};\n"),
            (_, all) => format!("if ({} & 1) {} = {};\n", all[0], all[1], all[2]),
        },
    };
    nodes.iter().map(node).collect()
}

fn run(nodes: &[Node], counters: &[i64], memory: &mut BTreeMap<String, i64>, trace: &mut Vec<Instance>) {
    for node in nodes {
        let (statement, kind, places) = match node {
            Node::Statement(statement, kind, places) => (*statement, *kind, places),
            Node::Loop(is_down, is_short, body) => {
                let end = if *is_short { counters[0] } else { 3 };
                for step in 0..end {
                    run(
                        body,
                        &[counters, &[if *is_down { end - 1 - step } else { step }]].concat(),
                        memory,
                        trace,
                    );
                }
                continue;
            }
        };
        let element = |Place(name, subscripts): &Place| {
            format!(
                "{name}{:?}",
                Vec::from_iter(subscripts.iter().map(|(at, add)| at.map_or(0, |at| counters[at]) + add))
            )
        };
        let elements: Vec<_> = places.iter().map(element).collect();
        let values: Vec<_> = elements.iter().map(|element| memory[element]).collect();
        let (target, value) = match kind {
            Kind::Constant(value) => (0, value),
            Kind::Counter(at) => (0, counters[at]),
            Kind::Copy => (0, values[1]),
            Kind::Update => (0, values[0].wrapping_add(values[1])),
            Kind::Compute => (0, values[1].wrapping_sub(values[2])),
            Kind::Maybe => (1, values[1 + (values[0] & 1) as usize]),
        };
        let read = (0..elements.len()).filter(|at| *at != target || kind == Kind::Update);
        let reads = read.map(|at| (at, elements[at].clone(), kind != Kind::Maybe || at == 0)).collect();
        let write = elements[target].clone();
        trace.push(Instance {
            statement,
            kind,
            counters: counters.to_vec(),
            write: write.clone(),
            reads,
            memory: memory.clone(),
        });
        memory.insert(write, value);
    }
}

/// The C file, and the instances in the order in which they run. Only `t` is dead after the region.
pub fn region(seed: u64) -> (String, Vec<Instance>) {
    let mut rng = Rng::with_seed(seed);
    let mut trace = Vec::new();
    // A scalar that the region does not write would be a parameter.
    let update = |number, names: [&'static str; 2]| {
        Node::Statement(number, Kind::Update, names.map(|name| Place(name, Vec::new())).into())
    };
    let mut nodes = vec![update(0, ["s", "t"]), update(1, ["t", "s"])];
    nodes.extend(block(&mut rng, 0, &mut 1));
    let cells = (0..16).flat_map(|at| [format!("a[{at}]"), format!("b[{}, {}]", at / 4, at % 4)]);
    let mut memory =
        cells.chain(["s[]".into(), "t[]".into()]).map(|element| (element, rng.i64(9..1 << 30))).collect();
    run(&nodes, &[], &mut memory, &mut trace);
    let text = text(&nodes, 0);
    (
        format!("int s, a[4], b[4][4];\nvoid kernel(int t) {{\n#pragma scop\n{text}#pragma endscop\n}}\n"),
        trace,
    )
}
