//! The value analysis agrees with an interpreter on seeded random regions.

mod trace;

use std::collections::{BTreeMap, BTreeSet};

use libtest_mimic::Trial;
use scopc::isl::{UnionMap, UnionSet};
use scopc::zones::{Ends, LeftOut, Zones, analyse, timepoints_of_zones, zones_of_timepoints};
use trace::{Instance, Kind};

use crate::support::{Folder, assert_equal, path, scopc, trial, trials};

const ENDS: [Ends; 4] = [
    Ends::ZONE,
    Ends { start: true, end: false },
    Ends { start: false, end: false },
    Ends { start: true, end: true },
];

pub fn trials() -> Vec<Trial> {
    let seeded =
        crate::support::seeds([8, 30]).map(|seed| trial(format!("zones::seed_{seed}"), move || agrees(seed)));
    seeded
        .chain(trials![zones_and_timepoints_convert, some_variables_are_left_out, dump_names_each_relation])
        .collect()
}

fn zones(text: &str) -> Zones {
    analyse(&Folder::new().write("zones.c", text), &Default::default()).unwrap().regions.remove(0)
}

fn set(items: impl IntoIterator<Item = String>) -> String {
    format!("{{ {} }}", Vec::from_iter(items).join("; "))
}

/// What the analysis should say, by the definitions. Instances are given by their places in `trace`.
struct Truth {
    trace: Vec<Instance>,
    names: Vec<String>,
    constants: Vec<String>,
}

impl Truth {
    fn writer(&self, element: &str, before: usize) -> Option<usize> {
        self.trace[..before].iter().rposition(|one| one.write == element)
    }

    fn is_used(&self, element: &str, from: usize) -> bool {
        let reads = |one: &Instance| one.reads.iter().any(|read| read.1 == element);
        let next = self.trace[from..]
            .iter()
            .find(|one| reads(one) || one.write == element && one.kind != Kind::Maybe);
        next.map_or(element != "t[]", reads)
    }

    fn written(&self, at: usize, chain: &[usize]) -> String {
        let instance = &self.trace[at];
        match instance.kind {
            Kind::Maybe => "unknown[]".into(),
            Kind::Constant(value) => {
                format!(
                    "constant_{}[]",
                    self.constants.iter().position(|one| *one == value.to_string()).unwrap()
                )
            }
            Kind::Counter(depth) => format!("integer[{}]", instance.counters[depth]),
            Kind::Copy => self.loaded(at, 1, &instance.reads[0].1, &[chain, &[instance.statement]].concat()),
            Kind::Compute | Kind::Update => format!("[{} -> value[]]", self.names[at]),
        }
    }

    fn loaded(&self, at: usize, number: usize, element: &str, chain: &[usize]) -> String {
        let is_followed = |source: &Instance| {
            source.kind != Kind::Maybe && !chain.contains(&source.statement) && chain.len() < 8
        };
        match self.writer(element, at).filter(|source| is_followed(&self.trace[*source])) {
            Some(source) => self.written(source, chain),
            None => format!("[{} -> load_{number}[]]", self.names[at]),
        }
    }

    fn stored(&self, element: &str, at: usize) -> Vec<String> {
        Vec::from_iter(
            self.writer(element, at)
                .filter(|one| self.trace[*one].kind != Kind::Maybe)
                .map(|one| self.written(one, &[])),
        )
    }

    fn seen(&self, element: &str, at: usize) -> Vec<String> {
        let loaders =
            (0..self.trace.len()).filter(|other| self.writer(element, *other) == self.writer(element, at));
        let loads = loaders.flat_map(|other| self.trace[other].reads.iter().map(move |read| (other, read)));
        loads
            .filter(|(_, read)| read.1 == element && read.2)
            .map(|(other, read)| self.loaded(other, read.0, element, &[]))
            .collect()
    }
}

fn agrees(seed: u64) {
    let (text, trace) = trace::region(seed);
    let zones = zones(&text);
    let timepoints = zones.timepoints().unwrap();
    let sets = timepoints.domain().unwrap().sets().unwrap();
    let numbers = BTreeSet::<usize>::from_iter(
        sets.iter().map(|one| one.tuple_name().unwrap().unwrap()[2..].parse().unwrap()),
    );
    let numbers = BTreeMap::from_iter(
        BTreeSet::from_iter(trace.iter().map(|one| one.statement)).into_iter().zip(numbers),
    );
    let names: Vec<_> =
        trace.iter().map(|one| format!("S_{}{:?}", numbers[&one.statement], one.counters)).collect();
    let time = |name: &String| {
        let time = set([name.clone()]).parse::<UnionSet>().unwrap().apply(&timepoints).unwrap().to_string();
        serde_json::from_str::<Vec<i64>>(time.trim_matches(['{', '}'])).unwrap()
    };
    let times: Vec<_> = names.iter().map(time).collect();
    assert!(times.is_sorted_by(|a, b| a < b) && zones.left_out().is_empty(), "{text}");

    let truth = Truth { trace, names, constants: zones.constants() };
    let Truth { trace, names, .. } = &truth;
    let elements = BTreeSet::from_iter(
        trace.iter().flat_map(|one| one.reads.iter().map(|read| &read.1).chain([&one.write])),
    );
    let compare = |found: UnionMap, expected: &dyn Fn(&str, usize) -> Vec<String>| {
        for (at, time) in times.iter().enumerate() {
            let place = |element: &&String| format!("[{element} -> {time:?}]");
            let pairs = elements
                .iter()
                .flat_map(|one| expected(one, at).into_iter().map(|to| format!("{} -> {to}", place(one))));
            assert_equal(
                found.intersect_domain(&set(elements.iter().map(place)).parse().unwrap()).unwrap(),
                &set(pairs),
            );
        }
    };
    let reaching = |element: &str, at: usize, ends: Ends| {
        let is_written = trace[at].write == element;
        let earlier = truth.writer(element, at).filter(|_| ends.end || !is_written);
        Vec::from_iter(
            earlier.into_iter().chain((is_written && ends.start).then_some(at)).map(|one| names[one].clone()),
        )
    };
    for ends in ENDS {
        compare(zones.reaching_definitions(ends).unwrap(), &|element, at| reaching(element, at, ends));
    }
    compare(zones.lifetimes().unwrap(), &|one, at| {
        if truth.is_used(one, at) { reaching(one, at, Ends::ZONE) } else { vec![] }
    });
    compare(zones.known_from_writes().unwrap(), &|element, at| truth.stored(element, at));
    compare(zones.known_from_loads().unwrap(), &|element, at| truth.seen(element, at));

    let unused = zones.unused().unwrap();
    let uses = zones.definitions_of_uses().unwrap();
    let written = zones.written_values().unwrap();
    let mut all_uses = Vec::new();
    let mut all_written = Vec::new();
    let mut meanings = BTreeMap::new();
    for (at, instance) in trace.iter().enumerate() {
        let idle = elements
            .iter()
            .filter(|one| !truth.is_used(one, at))
            .map(|one| format!("{one} -> {:?}", times[at]));
        assert_equal(
            unused.intersect_range(&set([format!("{:?}", times[at])]).parse().unwrap()).unwrap(),
            &set(idle),
        );
        for (_, element, _) in &instance.reads {
            all_uses.extend(
                truth
                    .writer(element, at)
                    .map(|one| format!("[{} -> {element}] -> {}", names[at], names[one])),
            );
        }
        all_written.push(format!("[{} -> {}] -> {}", names[at], instance.write, truth.written(at, &[])));
        // Wherever a name is known, the interpreter must have the same number.
        for element in &elements {
            for name in [truth.stored(element, at), truth.seen(element, at)].concat() {
                assert_eq!(
                    *meanings.entry(name).or_insert(instance.memory[*element]),
                    instance.memory[*element],
                    "{text}"
                );
            }
        }
    }
    assert_equal(uses, &set(all_uses));
    assert_equal(written, &set(all_written));
}

fn zones_and_timepoints_convert() {
    let run = |first, last| format!("{{ x[] -> [5, t] : {first} <= t <= {last} }}");
    for (ends, (first, last)) in ENDS.into_iter().zip([(1, 3), (0, 2), (1, 2), (0, 3)]) {
        assert_equal(timepoints_of_zones(&run(1, 3).parse().unwrap(), ends).unwrap(), &run(first, last));
        assert_equal(zones_of_timepoints(&run(first, last).parse().unwrap(), ends).unwrap(), &run(1, 3));
    }
}

fn some_variables_are_left_out() {
    let found = zones(
        "int g; struct P { int x; } p[9]; void call(void);
         void kernel(int u, int v) { int h[9];\n#pragma scop
         for (int i = 0; i < 9; i++) { h[v] = g; u = 1, v = u; p[i] = p[0]; call(); }\n#pragma endscop\n}",
    );
    let mut left_out = found.left_out();
    let expected = [
        ("g", LeftOut::Hidden),
        ("h", LeftOut::DynamicSubscript),
        ("p", LeftOut::NotNumbers),
        ("u", LeftOut::ReusedInStatement),
    ];
    left_out.sort_by_key(|one| one.0);
    assert_eq!(left_out, expected);
}

fn dump_names_each_relation() {
    let text = scopc("dump zones --format json", path("examples/accumulator.c")).exits(0).stdout;
    let region = &serde_json::from_str::<serde_json::Value>(&text).unwrap()[0];
    assert_eq!(region["statements"][2]["code"], "c[i][j] = sum;");
    let relation = |name: &str| region[name].as_str().unwrap().parse::<UnionMap>().unwrap();
    let copied = relation("written_values").intersect_domain(&"{ [S_4[i, j] -> c[x, y]] }".parse().unwrap());
    assert_equal(
        copied.unwrap(),
        "[n] -> { [S_4[i, j] -> c[i, j]] -> [S_3[i, j, n - 1] -> value[]] : 0 <= i, j < n }",
    );
    for name in
        ["timepoints", "reaching_definitions", "lifetimes", "unused", "known_from_writes", "known_from_loads"]
    {
        assert!(!relation(name).is_empty().unwrap(), "{name}");
    }
}
