//! Turns the subscripts of temporaries into positions in their stores.

use scopc_sched::Store;
use scopc_scop::{Result, Scop};

use crate::{CounterId, Int, Node, Value, value};

fn each_element(store: &Store, nodes: &mut [Node], mut change: impl FnMut(&mut Vec<Value>)) {
    for node in nodes {
        node.rewrite(&mut |value| match value {
            Value::Element(element) if element.variable == store.variable => change(&mut element.subscripts),
            _ => {}
        });
    }
}

fn subtract(store: &Store, nodes: &mut [Node], dim: usize, amount: &Int) {
    each_element(store, nodes, |subscripts| {
        if let Value::Int(subscript) = &mut subscripts[dim] {
            *subscript = subscript.clone() - amount.clone();
        }
    });
}

/// Moves the windows that follow the loops with the `counters` from `first` on. `code` is the inside of their tile.
pub fn follow_tiles(stores: &[Store], counters: &[CounterId], first: usize, code: &mut [Node]) {
    for store in stores {
        for (dim, window) in store.windows.iter().enumerate() {
            if let Some((at, step)) = window
                .as_ref()
                .and_then(|window| window.moves)
                .filter(|(at, _)| (first..counters.len()).contains(at))
            {
                subtract(store, code, dim, &(counters[at].int() * i128::from(step)));
            }
        }
    }
}

/// Makes each window start at 0, and drops the subscripts that have none.
pub fn finish(scop: &Scop, stores: &[Store], nodes: &mut [Node]) -> Result<()> {
    for store in stores {
        for (dim, window) in store.windows.iter().enumerate() {
            if let Some(window) = window {
                subtract(store, nodes, dim, &value(&scop.region, &window.first, &scop.context)?)
            }
        }
        each_element(store, nodes, |subscripts| *subscripts = store.arranged(subscripts));
    }
    Ok(())
}
