//! The HLS back end.
//!
//! A region becomes one top function. Its nests are analysed into plain numbers, a plan groups them into dataflow
//! tasks, and a search picks their tiles, orders and factors by a model. The result is checked against the
//! dependences and against the rules of Vitis before it is printed.

mod arrays;
mod bounds;
mod build;
mod design;
mod device;
mod fifo;
mod host;
mod model;
mod nest;
mod pins;
mod plan;
mod print;
mod proof;
mod report;
mod rules;
mod search;
mod work;

use std::num::NonZeroU16;

use scopc_frontend::{Diagnostic, VarId};
use scopc_isl::{Set, UnionMap};
use scopc_sched::{Checked, Illegal};
use scopc_scop::offload::obstacle;
use scopc_scop::{Error, Scop};

pub use bounds::{Parameter, narrowed};
pub use device::Device;
pub use host::Caller;
pub use pins::Pin;
pub use report::{Pipeline, Report};

/// The names and texts of the files that every design needs: the header of its kernel, and what its host calls.
pub const HEADER: (&str, &str) = ("scopc_hls.h", include_str!("../runtime/scopc_hls.h"));
pub const HOST: (&str, &str) = ("scopc_host.c", include_str!("../runtime/scopc_host.c"));

/// Stand-ins for the headers of Vitis, which run tasks at once with bounded FIFOs, and the flags to build them with.
pub const SIMULATOR: [(&str, &str); 3] = [
    ("hls_stream.h", include_str!("../simulator/hls_stream.h")),
    ("hls_vector.h", include_str!("../simulator/hls_vector.h")),
    ("scopc_tasks.h", include_str!("../simulator/scopc_tasks.h")),
];
pub const SIMULATOR_FLAGS: &str = "-x c++ -std=gnu++14 -O1 -w -fwrapv -ffp-contract=off -fno-exceptions -fno-strict-aliasing \
    -U_FORTIFY_SOURCE -fsanitize=bounds -fsanitize-undefined-trap-on-error";

/// Whose pragmas a kernel has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    #[default]
    Vitis,
    /// Merlin adds buffers and transfers by itself, so the kernel has only the loops.
    Merlin,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub dialect: Dialect,
    pub device: Device,
    pub megahertz: NonZeroU16,
    pub max_dsp: Option<u64>,
    pub max_memory: Option<u64>,
    pub pins: Vec<Pin>,
    /// Gives each task that can have tiles some of this size, whatever the costs.
    pub tile_size: Option<i64>,
    pub reassociate: bool,
}

/// What all steps know about one region.
struct Context<'a> {
    scop: &'a Scop,
    options: &'a Options,
    machine: device::Machine,
    arrays: arrays::Arrays,
    dependences: UnionMap,
    /// The sizes that estimates are for, as a set and by their names.
    expected: Set,
    sizes: Vec<(String, i64)>,
}

impl Context<'_> {
    /// Whether the design has its own streams and buffers.
    fn has_channels(&self) -> bool {
        self.options.dialect == Dialect::Vitis
    }

    fn name(&self, id: VarId) -> String {
        self.scop.region.variables.get(id.0).map_or("strayed".into(), |variable| variable.name.clone())
    }
}

/// The design for one region.
#[derive(Clone, Debug)]
pub struct Accelerator {
    /// That of its top function.
    pub declaration: String,
    pub lines: Vec<String>,
    pub report: Report,
    pub warnings: Vec<Diagnostic>,
    /// The pins that name one of its statements or arrays.
    pub pins: Vec<Pin>,
}

/// Whether a design can run all statements of an outline, and has a bound for each of its arrays.
pub fn can_run(checked: &Checked) -> scopc_isl::Result<bool> {
    for id in checked.scop().statement_ids() {
        if obstacle(checked.scop(), id)?.is_some() {
            return Ok(false);
        }
    }
    Ok(arrays::Arrays::new(checked, &[], 1, 0).is_ok())
}

/// The better of the designs with one port for each array, and with several for the large ones.
fn choose<'a>(
    checked: &Checked<'a>,
    options: &'a Options,
) -> Result<(Context<'a>, plan::Outline, search::Design), Error> {
    let scop = checked.scop();
    let pinned = options
        .pins
        .iter()
        .rev()
        .find_map(|pin| if let pins::Choice::Ports(most) = pin.choice { Some(most) } else { None });
    let arrays = |most| arrays::Arrays::new(checked, &options.pins, most, options.device.channels());
    let ((expected, sizes), machine) = (bounds::expected(scop)?, device::Machine::new(options));
    let mut context = Context {
        scop,
        options,
        machine,
        arrays: arrays(1)?,
        dependences: scop.dependences.all()?,
        expected,
        sizes,
    };
    let (outline, spread) = (plan::Outline::new(&context, checked.tree())?, arrays(pinned.unwrap_or(4))?);
    if !context.has_channels() || spread.all.values().all(|array| array.ports == 1) {
        let design = search::search(&context, &outline)?;
        return Ok((context, outline, design));
    }
    let narrow = pinned.is_none().then(|| search::search(&context, &outline)).transpose()?;
    let plain = std::mem::replace(&mut context.arrays, spread);
    Ok(match (search::search(&context, &outline), narrow) {
        (Ok(wide), Some(narrow)) if wide.total.beats(&narrow.total) => (context, outline, wide),
        (_, Some(narrow)) => (Context { arrays: plain, ..context }, outline, narrow),
        (wide, None) => (context, outline, wide?),
    })
}

/// The code for the user's file, and the design. `checked` has the outline from [`scopc_sched::circuit::schedule`].
pub fn translate<'a>(
    checked: &Checked<'a>,
    options: &Options,
    top: &str,
) -> Result<(Caller<'a>, Accelerator), Error> {
    let scop = checked.scop();
    for id in scop.statement_ids() {
        if let Some(why) = obstacle(scop, id)? {
            return Err(why.into());
        }
    }
    let (context, outline, design) = choose(checked, options)?;
    let fault = |text: String| {
        Diagnostic::new(scop.region.place.pragma, text)
            .with_hint("this is a fault in scopc's HLS back end; please report it")
    };
    scopc_sched::check(scop, proof::schedule(checked, &outline, &design)).map_err(
        |illegal| match illegal {
            Illegal::Isl(error) => Error::from(error),
            other => fault(other.to_string()).into(),
        },
    )?;
    let built = build::build(&context, &outline, &design, top)?;
    rules::check(&built.functions).map_err(fault)?;
    let (declaration, lines) = print::print(&built, options.dialect);
    let is_ours = |pin: &&Pin| {
        pin.subject.is_empty()
            || scop.statement_named(&pin.subject).is_some()
            || context.arrays.all.keys().any(|id| context.name(*id) == pin.subject)
    };
    let accelerator = Accelerator {
        declaration,
        lines,
        report: Report::new(&context, &outline, &design, top),
        warnings: Vec::from_iter((!design.fits()).then(|| search::too_large(&context, &design.total))),
        pins: options.pins.iter().filter(is_ours).cloned().collect(),
    };
    Ok((Caller::new(scop, &context, &built, top)?, accelerator))
}
