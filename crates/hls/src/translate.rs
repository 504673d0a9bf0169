//! Takes one region from its outline to its printed design.

use scopc_codegen::{DeviceCode, Ids};
use scopc_frontend::Diagnostic;
use scopc_sched::Checked;
use scopc_scop::offload::obstacle;
use scopc_scop::{Error, Result};

use crate::counters::Counters;
use crate::host::Caller;
use crate::report::Report;
use crate::{Context, Options, Pin, arrays, bounds, build, device, pins, plan, print, proof, rules, search};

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

impl DeviceCode for Accelerator {
    fn lines(&self) -> &[String] {
        &self.lines
    }

    fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    fn benefit(&self) -> Option<&'static str> {
        Some("pipelines")
    }

    fn treatment(&self, statement: &str, iterator: &str) -> Vec<String> {
        self.report.treatment(statement, iterator)
    }
}

/// The better of the designs with one port for each array, and with several for the large ones.
fn choose<'a>(
    checked: &Checked<'a>,
    options: &'a Options,
    ids: &'a Ids,
) -> Result<(Context<'a>, plan::Outline, search::Design)> {
    let scop = checked.scop();
    let pinned = options
        .pins
        .iter()
        .rev()
        .find_map(|pin| if let pins::Choice::Ports(most) = pin.choice { Some(most) } else { None });
    let arrays = |most| arrays::Arrays::new(checked, &options.pins, most, options.device.channels());
    let (expected, sizes) = bounds::expected(scop)?;
    let machine = device::Machine::new(options);
    let mut context = Context {
        scop,
        options,
        ids,
        counters: Counters::new(scop, ids),
        machine,
        arrays: arrays(1)?,
        dependences: scop.dependences.all()?,
        expected,
        sizes,
    };
    let outline = plan::Outline::new(&context, checked.tree())?;
    let spread = arrays(pinned.unwrap_or(4))?;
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

/// The code for the user's file, and the design. `checked` has the outline from [`scopc_sched::dataflow::schedule`].
pub fn translate<'a>(
    checked: &Checked<'a>,
    options: &Options,
    top: &str,
) -> Result<(Caller<'a>, Accelerator)> {
    let scop = checked.scop();
    for id in scop.statement_ids() {
        if let Some(why) = obstacle(scop, id, scopc_scop::offload::Abilities::NUMBERS)? {
            return Err(why.into());
        }
    }
    let ids = Ids::default();
    let (context, outline, design) = choose(checked, options, &ids)?;
    scopc_sched::check(scop, proof::schedule(checked, &outline, &design))?;
    proof::check_buffers(&context, &design)?;
    let built = build::build(&context, &outline, &design, top)?;
    rules::check(&built.functions).map_err(Error::Bug)?;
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
