//! Holds a design tree against the rules of Vitis. It shares no code with what builds the tree.

use std::collections::BTreeSet;

use scopc_codegen::{CounterId, Node, Scope, Value, verify};

use crate::design::{Argument, Buffer, Function, Item, Kind, Role, channels};

fn require(holds: bool, fault: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault()) }
}

pub fn check(functions: &[Function]) -> Result<(), String> {
    for (at, function) in functions.iter().enumerate() {
        let mut items = Vec::new();
        let within = |fault| format!("in `{}`, {fault}", function.name);
        function.body.iter().for_each(|item| item.walk(&mut |item| items.push(item)));
        items.iter().try_for_each(|item| one(&functions[..at], function, item)).map_err(within)?;
        let counters = Vec::from_iter(function.parameters.iter().filter_map(|parameter| parameter.counter));
        verify_items(&Vec::from_iter(&function.body), &counters)
            .map_err(|fault| within(fault.to_string()))?;
        if function.role == Role::Dataflow {
            dataflow(functions, function).map_err(within)?;
        }
    }
    Ok(())
}

/// Runs the IR's verifier on the code in `items`, around which these `counters` are declared.
fn verify_items(items: &[&Item], counters: &[CounterId]) -> scopc_scop::Result<()> {
    for item in items {
        let loops = match item {
            Item::Loop(inner, _) | Item::Tiles(inner, _) | Item::Unrolled(inner, _) => {
                std::slice::from_ref(inner)
            }
            Item::Pipeline(pipeline) => &pipeline.loops,
            _ => &[],
        };
        let ends = loops
            .iter()
            .flat_map(|inner| [&inner.first, &inner.last])
            .map(|end| Node::Do(Value::Int(end.clone())));
        let nodes = match item {
            Item::Code(nodes) => nodes.clone(),
            Item::If(condition, ..) => vec![Node::Do(Value::Test(condition.clone()))],
            _ => ends.collect(),
        };
        verify("design", &nodes, &Scope { counters: counters.into(), ..Scope::default() })?;
        let inside = counters.iter().copied().chain(loops.iter().map(|inner| inner.counter));
        verify_items(&item.children(), &Vec::from_iter(inside))?;
    }
    Ok(())
}

fn one(earlier: &[Function], function: &Function, item: &Item) -> Result<(), String> {
    match item {
        Item::Buffer(Buffer { name, lengths, banks, .. }) => {
            let fits = lengths.len() == banks.len()
                && banks.iter().zip(lengths).all(|(banks, length)| (1..=*length).contains(banks));
            require(fits, || format!("a partition of `{name}` does not fit its dimension"))?;

            require(function.parameters.iter().all(|parameter| parameter.name != *name), || {
                format!("the argument `{name}` is partitioned")
            })
        }
        Item::Fifo { name, depth, .. } => require(*depth >= 2 && function.role == Role::Dataflow, || {
            format!("`{name}` is too shallow, or outside a dataflow region")
        }),
        Item::Call { function, arguments } => {
            let called = earlier.iter().find(|one| one.name == *function);
            require(called.is_some_and(|function| function.parameters.len() == arguments.len()), || {
                format!("the call of `{function}` matches no earlier function")
            })
        }
        Item::Unrolled(inner, _) => {
            require(inner.is_constant(), || "an unrolled loop has no constant length".into())
        }
        Item::Pipeline(pipeline) => {
            let is_box =
                !pipeline.loops.is_empty() && pipeline.loops[1..].iter().all(|inner| inner.is_constant());
            require(is_box && pipeline.interval >= 1, || {
                "a pipeline has no interval, or an inner loop of varying length".into()
            })?;
            let mut is_flat = true;
            let mut visit = |item: &Item| {
                is_flat &= match item {
                    Item::Loop(..) | Item::Tiles(..) | Item::Pipeline(_) | Item::Call { .. } => false,
                    Item::Code(nodes) => !nodes.iter().any(Node::has_loop),
                    _ => true,
                }
            };
            pipeline.body.iter().for_each(|item| item.walk(&mut visit));
            require(is_flat, || "a pipeline holds a loop that is not unrolled".into())
        }
        _ => Ok(()),
    }
}

fn dataflow(functions: &[Function], region: &Function) -> Result<(), String> {
    let is_plain = |item: &Item| match item {
        Item::Call { arguments, .. } => arguments.iter().all(|one| match one {
            Argument::Int(int) => region
                .parameters
                .iter()
                .any(|parameter| parameter.counter.is_some() && parameter.counter == int.as_counter()),
            Argument::Name(_) => true,
        }),
        other => matches!(other, Item::Buffer(_) | Item::Fifo { .. }),
    };
    require(region.body.iter().all(is_plain), || {
        "the dataflow region holds more than declarations and plain calls".into()
    })?;
    let calls = Vec::from_iter(region.body.iter().filter_map(|item| channels(functions, item)));
    let users = |name: &str, writes: bool| {
        Vec::from_iter(
            (0..calls.len())
                .filter(|at| calls[*at].iter().any(|one| one.0 == name && one.1.is_written == writes)),
        )
    };
    let mut edges = Vec::new();
    for item in &region.body {
        let (Item::Buffer(Buffer { name, .. }) | Item::Fifo { name, .. }) = item else { continue };
        let ([writer], [reader]) = (&users(name, true)[..], &users(name, false)[..]) else {
            return Err(format!("`{name}` does not have one writer and one reader"));
        };
        require(writer < reader, || format!("the reader of `{name}` comes before its writer"))?;
        edges.push((*writer, *reader));
    }
    edges.sort();
    for memory in region.parameters.iter().filter(|parameter| matches!(parameter.kind, Kind::Memory { .. })) {
        let name = &memory.name;
        let readers = users(&memory.name, false);
        let writers = users(&memory.name, true);
        require(readers.len() <= 1 && writers.len() <= 1, || {
            format!("several tasks share a channel of the port `{name}`")
        })?;
        let mut reached = BTreeSet::from_iter(readers.iter().copied());
        for (from, to) in &edges {
            reached.extend(reached.contains(from).then_some(*to));
        }
        require(readers.is_empty() || writers.iter().all(|one| reached.contains(one)), || {
            format!("the store to `{name}` may overtake its load")
        })?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use scopc_frontend::Scalar;

    use super::*;
    use crate::design::{Loop, Parameter, Pipeline};
    use crate::device::Cells;

    fn function(name: &str, role: Role, parameters: &[(&str, Kind, bool)], body: Vec<Item>) -> Function {
        let each = |(name, kind, is_written): &(&str, Kind, bool)| Parameter {
            name: name.to_string(),
            element: crate::device::Datum::Number(Scalar::Int),
            kind: kind.clone(),
            is_written: *is_written,
            counter: None,
        };
        Function {
            name: name.into(),
            role,
            comment: String::new(),
            parameters: parameters.iter().map(each).collect(),
            body,
        }
    }

    fn call(function: &str, names: [&str; 2]) -> Item {
        Item::Call {
            function: function.into(),
            arguments: names.map(|name| Argument::Name(name.into())).into(),
        }
    }

    fn fifo(name: &str) -> Item {
        Item::Fifo {
            name: name.into(),
            element: crate::device::Datum::Number(Scalar::Int),
            width: 1,
            depth: 2,
        }
    }

    fn verdict(role: Role, body: Vec<Item>) -> String {
        let memory = Kind::Memory { width: 1, vectors: 1 };
        let stream = Kind::Stream { width: 1 };
        let all = [
            function(
                "load",
                Role::Plain,
                &[("from", memory.clone(), false), ("to", stream.clone(), true)],
                Vec::new(),
            ),
            function(
                "store",
                Role::Plain,
                &[("from", stream, false), ("to", memory.clone(), true)],
                Vec::new(),
            ),
            function(
                "stage",
                role,
                &[("a", memory.clone(), true), ("b", memory.clone(), true), ("c", memory, true)],
                body,
            ),
        ];
        check(&all).err().unwrap_or("fine".into())
    }

    #[test]
    fn each_rule_of_dataflow_is_held() {
        let load = || call("load", ["a", "s"]);
        let store = || call("store", ["s", "a"]);
        for (body, expected) in [
            (vec![fifo("s"), load(), store()], "fine"),
            (vec![fifo("s"), store(), load()], "comes before its writer"),
            (vec![fifo("s"), load(), store(), call("store", ["s", "b"])], "one writer and one reader"),
            (vec![fifo("s"), load(), Item::Scope(vec![store()])], "more than declarations"),
            (
                vec![
                    fifo("s"),
                    fifo("t"),
                    load(),
                    call("load", ["a", "t"]),
                    call("store", ["s", "b"]),
                    call("store", ["t", "c"]),
                ],
                "share a channel",
            ),
            (
                vec![
                    fifo("s"),
                    fifo("t"),
                    load(),
                    call("load", ["b", "t"]),
                    call("store", ["s", "c"]),
                    call("store", ["t", "a"]),
                ],
                "may overtake",
            ),
        ] {
            let found = verdict(Role::Dataflow, body);
            assert!(found.contains(expected), "{found}");
        }
    }

    #[test]
    fn each_rule_of_pragmas_is_held() {
        let buffer = |name: &str, banks| {
            Item::Buffer(Buffer {
                name: name.into(),
                element: crate::device::Datum::Number(Scalar::Int),
                lengths: vec![8],
                banks: vec![banks],
                cells: Cells::Bram,
                is_replicated: false,
            })
        };
        let pipeline = |body| {
            Item::Pipeline(Pipeline {
                loops: vec![Loop::counting(scopc_codegen::Ids::default().counter(), "i", 4)],
                interval: 1,
                fill: 0,
                distances: Vec::new(),
                body,
            })
        };
        for (item, expected) in [
            (buffer("x", 8), "fine"),
            (buffer("x", 9), "does not fit"),
            (buffer("a", 2), "is partitioned"),
            (fifo("s"), "outside a dataflow region"),
            (
                pipeline(vec![Item::Unrolled(
                    Loop::counting(scopc_codegen::Ids::default().counter(), "j", 4),
                    Vec::new(),
                )]),
                "fine",
            ),
            (
                pipeline(vec![Item::Loop(
                    Loop::counting(scopc_codegen::Ids::default().counter(), "j", 4),
                    Vec::new(),
                )]),
                "not unrolled",
            ),
        ] {
            let found = verdict(Role::Plain, vec![item]);
            assert!(found.contains(expected), "{found}");
        }
    }
}
