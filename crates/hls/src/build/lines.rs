//! Line buffers, through which a stencil reads each element of an array once.
//!
//! A window of registers holds what the lanes of one iteration need. It moves along a row of blocks, and takes its
//! upper rows from the line buffer, which it leaves its lower rows in for the next row of blocks.

use scopc_codegen::{Condition, Element, Int, Relation, Value};

use super::nest::Core;
use super::{Builder, assign, indexed, int, lanes};
use crate::design::{Buffer, Item};
use crate::device::Cells;
use crate::model::ceiling;
use crate::nest::Line;

impl Builder<'_> {
    pub(super) fn line_buffers(&self, core: &Core, line: &Line) -> [Item; 2] {
        let array = &self.context.arrays[line.array];
        let unroll = &core.choice.unroll;
        let blocks = ceiling(core.nest.axes[1].extent, unroll[1]);
        let window = vec![unroll[0] + line.halo(0), unroll[1] + line.halo(1)];
        let buffer = |suffix, lengths, banks, cells| {
            Item::Buffer(Buffer {
                name: self.derived(line.array, suffix),
                element: array.element,
                lengths,
                banks,
                cells,
                is_replicated: false,
            })
        };
        [
            buffer(
                "lines",
                vec![line.halo(0), blocks * unroll[1]],
                vec![line.halo(0), unroll[1]],
                self.context.machine.cells(blocks, array.bits()),
            ),
            buffer("window", window.clone(), window, Cells::Registers),
        ]
    }

    pub(super) fn advance(&self, core: &Core, line: &Line) -> Vec<Item> {
        let [rows, columns] = [0, 1].map(|at| core.choice.unroll[at]);
        let [above, before] = [0, 1].map(|at| line.halo(at));
        let lines = self.derived(line.array, "lines");
        let window = self.derived(line.array, "window");
        let sides = self.seen(core.scope.stage, line.array);
        let each = |rows, columns, body: &dyn Fn(Int, Int) -> Item| {
            lanes(self.context.counters.moving[0], "row", rows, |row| {
                lanes(self.context.counters.moving[1], "column", columns, |column| vec![body(row, column)])
            })
        };
        let in_window = |row: Int, column: Int| indexed(&window, [row, column + int(before)]);
        let in_line =
            |row: Int, column: Int| indexed(&lines, [row, core.blocks[1].clone() * columns.into() + column]);
        let fresh = |row: Int, column: Int| {
            let subscripts = [(0, row), (1, column)].map(|(at, lane)| {
                core.firsts[at].clone() + lane + int(line.offsets[at].1) - sides[at].0.clone()
            });
            let inside =
                subscripts.iter().zip(&sides).fold(Condition::Always(true), |all, (at, (_, length))| {
                    all.and(Condition::compare(at.clone(), Relation::AtLeast, 0.into()))
                        .and(Condition::compare(at.clone(), Relation::Less, int(*length)))
                });
            Value::Conditional(
                Value::Test(inside).into(),
                indexed(self.name(line.array), subscripts).into(),
                Value::Int(0.into()).into(),
            )
        };
        [
            each(rows + above, before, &|row, column| {
                assign(
                    indexed(&window, [row.clone(), column.clone()]),
                    indexed(&window, [row, column + int(columns)]),
                )
            }),
            each(above, columns, &|row, column| {
                assign(in_window(row.clone(), column.clone()), in_line(row, column))
            }),
            each(rows, columns, &|row, column| {
                assign(in_window(row.clone() + int(above), column.clone()), fresh(row, column))
            }),
            each(above, columns, &|row, column| {
                assign(in_line(row.clone(), column.clone()), in_window(row + int(rows), column))
            }),
        ]
        .concat()
    }

    pub(super) fn in_window(&self, core: &Core, line: &Line, element: &Element) -> Value {
        let dims = &self.context.arrays[line.array].dims;
        let along = |at: usize| match &element.subscripts[dims[at]] {
            Value::Int(subscript) => subscript.clone() - core.firsts[at].clone() - int(line.offsets[at].0),
            _ => unreachable!("a stencil has affine subscripts"),
        };
        indexed(&self.derived(line.array, "window"), [along(0), along(1)])
    }
}
