//! Has the back end generate each region's code, and puts the files of the output together.

use scopc_codegen::host::{self, NewCode, Probe, Style};
use scopc_codegen::{DeviceCode, File, Generated, Surroundings};
use scopc_sched::Checked;
use scopc_scop::{Result, Scop};

use crate::report::{Message, line_of};
use crate::splice::{self, Edit};
use crate::unit::{Unit, stem};

pub struct Compiled {
    /// The whole file, with its regions rewritten.
    pub text: Vec<u8>,
    /// The files that go with it. The first has the code for a device.
    pub files: Vec<File>,
    pub device: Vec<Box<dyn DeviceCode>>,
    pub warnings: Vec<Message>,
}

/// The result of `print` on the new code of a region, and on the lines that it adds to the device's file.
pub fn generate<T>(
    unit: &Unit,
    checked: &Checked,
    print: impl FnOnce(&dyn NewCode, &[String]) -> Result<T>,
) -> Result<T> {
    let options = unit.own_options(&checked.scop().region);
    let mut earlier = unit.device.borrow_mut();
    let file = Surroundings {
        stem: &stem(&unit.file.path),
        text: &unit.file.text,
        taken: &unit.file.identifiers,
        earlier: &earlier,
    };
    let Generated { host, device } = options.backend.generate(checked, &options.settings(), &file)?;
    let result = print(&*host, device.as_ref().map_or(&[], |code| code.lines()))?;
    device.iter().flat_map(|code| code.warnings()).for_each(|warning| unit.remark(warning.clone()));
    earlier.extend(device);
    Ok(result)
}

/// Puts `code` and its run-time tests in the place of the region.
pub(crate) fn replace(unit: &Unit, scop: &Scop, code: &dyn NewCode, probe: Probe) -> Result<Edit> {
    let steering = &unit.options.steering;
    let line_of = |span| line_of(&unit.file.text, span);
    let style = Style { probe, is_cpp: steering.is_cpp, line_of: steering.marks_lines.then_some(&line_of) };
    let lines = host::replacement(scop, code, &unit.file.identifiers, style)?;
    Ok(Edit::replacing(&scop.region.place, lines).with_support(code.support(), steering.marks_lines))
}

/// The change to the file that gives a region its new code.
pub fn edit(unit: &Unit, checked: &Checked, probe: Probe) -> Result<Edit> {
    generate(unit, checked, |code, _| replace(unit, checked.scop(), code, probe))
}

/// The files that go with the edits so far. The first has the device's code.
pub fn files(unit: &Unit) -> Vec<File> {
    let files =
        unit.options.device().map(|device| device.files(&stem(&unit.file.path), &unit.device.borrow()));
    files.unwrap_or_default()
}

/// A warning for each flag that names something which no region has.
pub fn idle_flags(unit: &Unit) -> Vec<Message> {
    let regions = Vec::from_iter(unit.file.regions.iter().flatten());
    let steering = &unit.options.steering;
    let mut idle = unit
        .options
        .device()
        .map(|device| device.idle_flags(&regions, &unit.device.borrow()))
        .unwrap_or_default();
    for name in &steering.skipped {
        if !unit.file.skipped.iter().any(|(function, line)| function == name || name.parse() == Ok(*line)) {
            idle.push(format!("--skip {name} names neither the function nor the first line of a region"));
        }
    }
    for name in steering.named_sizes() {
        if regions.iter().all(|region| region.parameter(&name).is_none()) {
            idle.push(format!("--ctx names `{name}`, and no region has such a size"));
        }
    }
    idle.into_iter().map(|text| Message::plain(format!("warning: {text}\n"))).collect()
}

/// It takes the device's code out of `unit`.
pub fn compiled(unit: &Unit, edits: &[Edit], mut warnings: Vec<Message>) -> Compiled {
    warnings.extend(idle_flags(unit));
    Compiled {
        text: splice::apply(&unit.file.text, edits),
        files: files(unit),
        device: unit.device.take(),
        warnings,
    }
}
