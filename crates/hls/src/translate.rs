//! Takes one region from its outline to its printed design.

use scopc_codegen::{DeviceCode, Ids};
use scopc_frontend::{Diagnostic, VarId};
use scopc_sched::Checked;
use scopc_scop::offload::obstacle;
use scopc_scop::{Error, Result, Scop};

use crate::card::Interface;
use crate::counters::Counters;
use crate::host::Caller;
use crate::report::Report;
use crate::{
    ABILITIES, Context, Dialect, Options, Pin, arrays, bounds, build, device, pins, plan, print, proof,
    rules, search, tally, views, wishes,
};

/// Views are tried for the arrays that take more than this share of the chip's memory.
const LARGE_SHARE: f64 = 1.0 / 8.0;

/// The design for one region.
#[derive(Clone, Debug)]
pub struct Accelerator {
    /// That of its top function, after those of its structs.
    pub declaration: String,
    pub lines: Vec<String>,
    pub report: Report,
    pub interface: Interface,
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

/// The [far reads](views::Far) of the arrays that take more than this `share` of the chip's memory.
pub fn far_reads(checked: &Checked, options: &Options, share: f64) -> Result<Vec<views::Far>> {
    let Ok(arrays) = arrays::Arrays::new(checked, &[], &[], 1, 0) else { return Ok(Vec::new()) };
    let most = share * device::Machine::new(options).memory;
    let bytes = |array: &arrays::Array| {
        array
            .ranges
            .iter()
            .fold(array.element.size() as f64, |all, (first, last)| all * (last - first + 1) as f64)
    };
    let is_large = |id| arrays.all.get(&id).is_some_and(|array| bytes(array) > most);
    Ok(views::far_reads(checked.scop(), checked.tree(), &[], &is_large)?)
}

/// The better of the designs with one port for each array, and with several for the large ones. `scop` is that of `checked`,
/// with a view of each of `homes`.
fn choose<'a>(
    checked: &Checked,
    (scop, homes): (&'a Scop, &[VarId]),
    options: &'a Options,
    ids: &'a Ids,
) -> Result<(Context<'a>, plan::Outline, search::Design)> {
    let pinned = options
        .pins
        .iter()
        .rev()
        .find_map(|pin| if let pins::Choice::Ports(most) = pin.choice { Some(most) } else { None });
    let arrays =
        |most| arrays::Arrays::new(checked, homes, &options.pins, most, options.device.card().banks as i64);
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
        guessed: bounds::guessed(scop)?,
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
    text: &[u8],
) -> Result<(Caller<'a>, Accelerator)> {
    let scop = checked.scop();
    for id in scop.statement_ids() {
        if let Some(why) = obstacle(scop, id, ABILITIES)? {
            return Err(why.into());
        }
    }
    let ids = Ids::default();
    let plain = choose(checked, (scop, &[]), options, &ids);
    let far = if options.dialect == Dialect::Vitis {
        far_reads(checked, options, LARGE_SHARE)?
    } else {
        Vec::new()
    };
    let (viewed, homes) = views::with_views(scop, &far);
    let other = (!homes.is_empty()).then(|| choose(checked, (&viewed, &homes), options, &ids));
    let (context, outline, mut design) = match (plain, other) {
        (Ok(plain), Some(Ok(other))) if other.2.total.beats(&plain.2.total) => other,
        (Err(Error::Unsupported(_)), Some(other)) => other?,
        (plain, _) => plain?,
    };
    scopc_sched::check(scop, proof::schedule(checked, &outline, &design))?;
    proof::check_buffers(&context, &design)?;
    let built = build::build(&context, &outline, &design, top)?;
    rules::check(&built.functions).map_err(Error::Bug)?;
    if context.has_channels() {
        tally::settle(&context, &mut design, &built);
    }
    let report = Report::new(&context, &outline, &design, top, text);
    let (declaration, lines) = print::print(&built, options.dialect, &report);
    let is_ours = |pin: &&Pin| {
        pin.subject.is_empty()
            || scop.statement_named(&pin.subject).is_some()
            || context.arrays.all.keys().any(|id| context.name(*id) == pin.subject)
    };
    let too_large = (!design.fits()).then(|| search::too_large(&context, &design.total));
    let accelerator = Accelerator {
        declaration: [&built.records[..], &[declaration]].concat().join("\n"),
        lines,
        report,
        interface: Interface::new(&context, &built, &design, top)?,
        warnings: too_large.into_iter().chain(wishes::dropped(&context, &outline)).collect(),
        pins: options.pins.iter().filter(is_ours).cloned().collect(),
    };
    Ok((Caller::new(scop, &context, &built, top)?, accelerator))
}
