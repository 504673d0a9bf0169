//! The new code of a region: its lowered loops, after all passes.

use std::cell::{Cell, RefCell};

use scopc_codegen::host::{Memory, NewCode};
use scopc_codegen::{
    Condition, Crew, Ids, Node, Printer, SEAT_BYTES, Scope, Settings, Shared, Strip, TileOf, Tuning, Value,
    fence, lower, verify,
};
use scopc_sched::{Checked, Loop, Step, Tree};
use scopc_scop::Result;

use crate::pass::{Context, Pass};
use crate::pays::Pays;
use crate::product::{self, Workspace, solves, wide};
use crate::team::{self, Team};
use crate::{
    align, bases, carry, crosswise, crowd, dots, edges, gather, jam, maths, modes, openmp, pages, registers,
    scans, selects, steps, streams, strides, strips, together, transposes,
};

const PASSES: [(&str, Pass); 20] = [
    ("transposes", transposes::run),
    ("jam", jam::run),
    ("modes", modes::run),
    ("gather", gather::run),
    ("maths", maths::run),
    ("strides", strides::run),
    // A constant stride makes more tests linear.
    ("edges", edges::run),
    ("selects", selects::run),
    ("strips", strips::run),
    ("scans", scans::run),
    // After jamming, which is what makes elements repeat in a body.
    ("carry", carry::run),
    ("registers", registers::run),
    ("dots", dots::run),
    ("streams", streams::run),
    ("steps", steps::run),
    // It copies whole loops, so it comes after all that changes a body.
    ("align", align::run),
    ("bases", bases::run),
    ("fence", |_, nodes| fence::run(nodes)),
    // Last, since their clauses list what each loop has come to use.
    ("openmp", openmp::run),
    ("together", together::run),
];

/// gcc cannot tell which versions of a loop the sizes rule out, and would warn of their subscripts and tests. The user's own
/// faults still get their warnings, from the original.
const QUIET: [&str; 7] = [
    "#pragma GCC diagnostic push",
    "#pragma GCC diagnostic ignored \"-Warray-bounds\"",
    "#pragma GCC diagnostic ignored \"-Wtype-limits\"",
    "#ifndef __clang__",
    "#pragma GCC diagnostic ignored \"-Waggressive-loop-optimizations\"",
    "#pragma GCC diagnostic ignored \"-Wstringop-overflow\"",
    "#endif",
];

/// clang warns of an `omp simd` loop that it leaves scalar at the start of the function, or at no place at all.
static UNVECTORISED: Shared = Shared {
    stem: "scopc_unvectorised",
    lines: |_| {
        ["#ifdef __clang__", "#pragma clang diagnostic ignored \"-Wpass-failed\"", "#endif"]
            .map(String::from)
            .into()
    },
};

pub struct Loops {
    nodes: Vec<Node>,
    memory: Memory,
    team: Option<Team>,
    /// Absent if the new code runs at all sizes.
    pays: Option<Pays>,
    /// As [`Tuning::needs`].
    needs: Vec<Condition>,
    wide: wide::Functions,
    support: Vec<&'static str>,
}

fn has_loop(tree: &Tree, is_wanted: impl Fn(&Loop) -> bool) -> bool {
    tree.leaves().iter().flat_map(|(_, loops)| loops).any(|inner| is_wanted(inner))
}

impl Loops {
    pub fn new(checked: &Checked, settings: &Settings) -> Result<Loops> {
        let scop = checked.scop();
        let tree = checked.tree();
        let options = &settings.scheduling;
        let ids = &Ids::default();
        let weighs_sizes = options.tile_size.is_none();
        let is_lean = options.is_detected && weighs_sizes;
        let team = has_loop(tree, |inner| inner.run.has_threads()).then(|| ids.temporary());

        let wide = RefCell::new(wide::Functions::new(ids));
        let workspace = Workspace {
            scop,
            ids,
            scratch: ids.temporary(),
            bytes: Cell::new(0),
            wide,
            weighs_sizes,
            team: team.filter(|_| weighs_sizes),
            cache: options.machine.second_cache.into(),
        };
        let products = &|tile: TileOf| product::code(&workspace, &tile);
        let strips = &|strip: Strip| solves::code(&workspace, strip);
        let scratch = &|bytes| workspace.reserve(bytes);
        let crew = team.filter(|_| settings.has_pragmas).map(|size| Crew {
            size,
            seat: ids.temporary(),
            weighs_sizes,
            has_cuts: Cell::new(false),
            has_relay: Cell::new(false),
        });
        let needs = RefCell::default();
        let tuning = Some(Tuning { needs: &needs, products, strips, scratch, team: crew.as_ref(), is_lean });
        let lower = &|checked: &Checked, tree: &Tree| lower(checked, tree, ids, tuning);
        let for_any_team = crew.as_ref().map(|crew| crowd::code(checked, settings, crew.size, lower));
        let mut nodes = for_any_team.transpose()?.flatten().map_or_else(|| lower(checked, tree), Ok)?;
        // It takes memory, so it comes before the passes that are told of that.
        crosswise::run(&workspace, &mut nodes);

        let mut memory = Memory::new(checked, ids, team, &|_| true)?;
        if workspace.bytes.get() > 0 {
            memory.add_scratch(ids, workspace.scratch, "scratch", workspace.bytes.get());
        }
        let relay = crew.as_ref().filter(|crew| crew.has_relay.get());
        if let Some(crew) = relay {
            memory.add_scratch(ids, crew.seat, "seat", SEAT_BYTES);
        }
        let keeps_memory = crew.is_some() && memory.keep_between_runs();
        let wide = workspace.wide.into_inner();
        let context = Context {
            scop,
            ids,
            memory: &memory,
            team,
            vector_bytes: options.machine.vector_bytes,
            adds_pairs: options.machine.adds_pairs,
            weighs_sizes,
            // Only a nest that is tiled in time sees its rows again soon enough for short code to matter less.
            aligns: !is_lean || has_loop(tree, |inner| matches!(inner.step, Step::Wavefront)),
            reassociates: options.reassociates,
            triangles: if is_lean { Default::default() } else { scopc_sched::triangles(checked)? },
            running_sums: scopc_sched::running_sums(checked, options.clone())?,
            has_pragmas: settings.has_pragmas,
        };
        let scope = Scope { temporaries: [memory.in_scope(), wide.in_scope()].concat(), ..Scope::default() };
        wide.verify()?;
        verify("lower", &nodes, &scope)?;
        for (name, pass) in PASSES {
            pass(&context, &mut nodes);
            verify(name, &nodes, &scope)?;
        }

        let gains = (!settings.insists).then(|| scopc_sched::gains(checked, options.clone())).transpose()?;
        let mut support = crew.as_ref().map(team::support).unwrap_or_default();
        support.extend(keeps_memory.then_some(include_str!("../runtime/keep.c")));
        support.extend(transposes::support(&nodes));
        let [mut hints, endings] =
            pages::for_blocks(&memory, crew.as_ref().map(|crew| crew.size), relay.map(|_| workspace.scratch));
        hints.extend(pages::for_arrays(scop, ids, team)?);
        support.extend((!hints.is_empty() || !endings.is_empty()).then_some(pages::SUPPORT));
        let nodes = [hints, nodes, endings].concat();
        Ok(Loops {
            nodes,
            memory,
            team: team.map(|id| Team::new(id, scop, tree, weighs_sizes, settings.has_pragmas)).transpose()?,
            pays: gains.map(|gains| Pays::new(scop, tree, &gains)).transpose()?,
            needs: needs.into_inner(),
            wide,
            support,
        })
    }
}

impl NewCode for Loops {
    fn memory(&self) -> &Memory {
        &self.memory
    }

    fn tree(&self) -> Option<&[Node]> {
        Some(&self.nodes)
    }

    fn size_tests(&self, printer: &Printer) -> Vec<String> {
        let needs = self.needs.iter().map(|test| printer.value(&Value::Test(test.clone())));
        needs.chain(self.pays.iter().flat_map(|pays| pays.tests(printer))).collect()
    }

    fn needs_team(&self) -> bool {
        self.pays.as_ref().is_some_and(|pays| pays.needs_team)
    }

    fn declare_team(&self, printer: &mut Printer, safe: &str) -> Option<String> {
        self.team.as_ref().map(|team| team.declare(printer, safe))
    }

    fn support(&self) -> &[&'static str] {
        &self.support
    }

    fn declare(&self, printer: &mut Printer) -> Vec<String> {
        self.wide.declare(printer)
    }

    fn print(&self, printer: &mut Printer, _: Option<&str>) {
        printer.shared(&UNVECTORISED);
        QUIET.into_iter().for_each(|line| printer.line(line));
        printer.nodes(&self.nodes);
        printer.line("#pragma GCC diagnostic pop");
    }
}
