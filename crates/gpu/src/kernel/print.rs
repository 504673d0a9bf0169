//! Prints a kernel, and the host's function that launches it.

use std::collections::BTreeSet;

use scopc_codegen::{Atom, Condition, Printer};
use scopc_frontend::VarId;

use super::shared::ALIGNMENT;
use super::{AXES, Kernel};
use crate::place::{self, Memory, Placement};
use crate::view::View;

/// The name of one version of a kernel, and where it has each array.
type Variant<'a> = (String, Box<dyn Fn(VarId) -> Memory + 'a>);

/// A thread with no more points than this needs few registers.
const MOST_LIGHT_POINTS: i64 = 4;

impl Kernel {
    /// The name and the memories of the kernel as it is placed, and then of the one for arrays beyond the limits of
    /// textures and surfaces.
    fn variants<'a>(&self, placement: &'a Placement) -> Vec<Variant<'a>> {
        let mut all: Vec<Variant> = vec![(self.name.clone(), Box::new(|id| placement[&id].0))];
        if placement.values().any(|one| one.0 != Memory::Global) {
            all.push((format!("{}_plain", self.name), Box::new(|_| Memory::Global)));
        }
        all
    }

    /// Each parameter but the host's counters, with its argument.
    fn parameters(&self, view: &View, memory: &dyn Fn(VarId) -> Memory) -> Vec<(String, String)> {
        let mut all = Vec::new();
        for (id, used) in &self.uses {
            let name = view.name(*id);
            let ty = view.element(*id).name();
            let rank = view.arrays[id].axes.len();
            // Threads copy each other's elements to and from a tile. `__restrict__` would let nvcc move those
            // accesses across a barrier.
            let is_exchanged = used.writes && used.has_tile;
            let restrict = if self.is_restricted && !is_exchanged { "__restrict__ " } else { "" };
            let (ty, method) = match memory(*id) {
                Memory::Global if used.writes => (format!("{ty} *{restrict}"), "write"),
                Memory::Global => (format!("const {ty} *{restrict}"), "read"),
                Memory::Texture => {
                    (format!("scopc::Texture<{ty}, {}> ", if rank > 3 { 1 } else { rank }), "texture")
                }
                Memory::Surface => (format!("scopc::Surface<{ty}, {rank}> "), "surface"),
            };
            all.push((format!("{ty}{name}"), format!("{name}.{method}()")));
        }
        let typed = |id: &VarId| {
            (format!("{} {}", view.element(*id).name(), view.name(*id)), view.name(*id).to_owned())
        };
        all.extend(self.values.iter().map(typed));
        for reduction in &self.reductions {
            all.push((
                format!("{} *{}", view.element(reduction.accumulator.variable).name(), reduction.parts),
                format!("{}.data", reduction.parts),
            ));
        }
        all.extend(
            view.strayed
                .map(|flag| (format!("int *{}", view.name(flag)), format!("{}.data", view.name(flag)))),
        );
        all
    }

    /// Opens a block after `header`, which gets the declarations of the host's counters, and returns their names.
    fn open(&self, printer: &mut Printer, header: impl Fn(Vec<String>) -> String) -> Vec<String> {
        printer.open_with(|printer| {
            let names = Vec::from_iter(
                self.at.host.iter().zip(&self.host).map(|(counter, stem)| printer.counter(*counter, stem)),
            );
            (header(names.iter().map(|name| format!("long {name}")).collect()), names)
        })
    }

    pub fn print(&self, printer: &mut Printer, view: &View, placement: &Placement) {
        self.small.iter().for_each(|(counter, last)| printer.set_narrow(*counter, Some(*last)));
        let mut mentioned = BTreeSet::new();
        self.nodes.iter().for_each(|node| node.atoms(&mut |atom| mentioned.extend([atom.clone()])));
        let is_mentioned = |counter| mentioned.contains(&Atom::Counter(counter));
        for (name, memory) in self.variants(placement) {
            printer.line(format!("/* {} */", self.sizes));
            let parameters = Vec::from_iter(self.parameters(view, &memory).into_iter().map(|one| one.0));
            self.open(printer, |counters| {
                let threads = self.shape.threads();
                let all = [parameters.clone(), counters].concat().join(", ");
                // Without a number of blocks ptxas saves registers, or even spills them, to make room for more.
                // That suits threads that wait for the device's memory, but not those with tiles or many sums.
                let is_light = self.tiles.is_empty() && self.shape.points() <= MOST_LIGHT_POINTS;
                let blocks = if is_light { "" } else { ", 1" };
                format!("static __global__ void __launch_bounds__({threads}{blocks}) {name}({all})")
            });
            for id in &self.tiles {
                let declaration = printer.declaration(*id, &[]);
                printer.line(format!("__shared__ __align__({ALIGNMENT}) {declaration};"));
            }
            let mut flat = Vec::new();
            let mut stride = 1;
            for (at, axis) in (0..self.stems.len()).rev().zip(AXES).filter(|one| self.shape.block[one.0] > 1)
            {
                if is_mentioned(self.at.thread[at]) {
                    let name = printer.counter(self.at.thread[at], &format!("{}_thread", self.stems[at]));
                    printer.line(format!("const int {name} = threadIdx.{axis};"));
                }
                flat.push(if stride == 1 {
                    format!("threadIdx.{axis}")
                } else {
                    format!("{stride} * threadIdx.{axis}")
                });
                stride *= self.shape.block[at];
            }
            if is_mentioned(self.at.flat) {
                let name = printer.counter(self.at.flat, "thread");
                printer.line(format!("const int {name} = {};", flat.join(" + ")));
                printer.line(format!("__builtin_assume({name} >= 0 && {name} < {stride});"));
            }
            printer.nodes(&place::apply(view, &self.nodes, &memory));
            printer.close();
            printer.line("");
        }
    }

    pub fn print_launcher(&self, printer: &mut Printer, view: &View, placement: &Placement, launcher: &str) {
        for one in &self.reductions {
            let most: i64 = self.shape.grid.iter().map(|one| one.1).product();
            printer.line(format!(
                "scopc::Parts<{}> {}({most});",
                view.element(one.accumulator.variable).name(),
                one.parts
            ));
        }
        let counters =
            self.open(printer, |counters| format!("auto {launcher} = [&]({})", counters.join(", ")));
        if self.test != Condition::Always(true) {
            printer.line(format!("if (!({})) return;", printer.condition(&self.test)));
        }
        let blocks = self.shape.grid.iter().rev().map(|(at, most)| {
            let [first, last] = self.spans[*at].each_ref().map(|end| printer.int(end));
            format!("scopc::blocks({first}, {last}, {}, {most})", self.shape.tile[*at])
        });
        let blocks = Vec::from_iter(blocks);
        let threads = Vec::from_iter(self.shape.block.iter().rev().take(3).map(i64::to_string));
        let [grid, block] = [("grid", blocks), ("block", threads)].map(|(stem, sizes)| {
            let name = printer.fresh(stem);
            printer.line(format!(
                "const dim3 {name}({});",
                if sizes.is_empty() { "1".into() } else { sizes.join(", ") }
            ));
            name
        });
        let placed = placement.iter().filter(|one| one.1.0 != Memory::Global);
        let placed = Vec::from_iter(placed.map(|(id, _)| format!("{}.is_placed", view.name(*id))));
        let mut start =
            if placed.is_empty() { String::new() } else { format!("if ({}) ", placed.join(" && ")) };
        for (name, memory) in self.variants(placement) {
            let arguments =
                self.parameters(view, &memory).into_iter().map(|one| one.1).chain(counters.iter().cloned());
            let all = Vec::from_iter([name, grid.clone(), block.clone()].into_iter().chain(arguments));
            printer.line(format!("{start}SCOPC_LAUNCH({});", all.join(", ")));
            start = "else ".into();
        }
        for reduction in &self.reductions {
            let array = view.name(reduction.accumulator.variable);
            let offset = printer.value(&view.offset(&reduction.accumulator));
            printer.line(format!(
                "{}.finish<{}>({grid}, &{array}.write()[{offset}]);",
                reduction.parts, reduction.operator
            ));
        }
        printer.close_before(";");
    }
}
