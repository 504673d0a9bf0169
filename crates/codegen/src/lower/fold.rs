//! Turns the subscripts of temporaries into positions in their stores.

use std::ops::Range;

use scopc_isl::Result;
use scopc_sched::Store;
use scopc_scop::Scop;

use crate::{Atom, Int, Node, Value, value};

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

/// Moves the windows that follow the loops in `slots`. `code` is the inside of their tile.
pub fn follow_tiles(stores: &[Store], slots: Range<usize>, code: &mut [Node]) {
    for store in stores {
        for (dim, window) in store.windows.iter().enumerate() {
            if let Some((slot, step)) =
                window.as_ref().and_then(|one| one.moves).filter(|one| slots.contains(&one.0))
            {
                subtract(store, code, dim, &(Int::from(Atom::Slot(slot)) * i128::from(step)));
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
