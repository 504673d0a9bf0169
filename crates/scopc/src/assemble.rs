//! Generates each region's code, and puts the files of the output together.

use scopc_codegen::host::{self, NewCode, Probe, Style};
use scopc_cuda::Naming;
use scopc_sched::Checked;

use crate::pipeline::{Staged, Unit, stem};
use crate::report::line_of;
use crate::{Compiled, Error, Target, cuda, hls, splice, verify};

impl Unit<'_> {
    /// The result of `print` on the new code of a region, and on the lines that it adds to the device's file.
    pub fn generate<T>(
        &self,
        checked: &Checked,
        print: impl FnOnce(&dyn NewCode, &[String]) -> Staged<T>,
    ) -> Staged<T> {
        let mut all = self.device.borrow_mut();
        let naming = Naming {
            stem: &stem(&self.file.path),
            first_kernel: all.kernels.len(),
            taken: &self.file.identifiers,
        };
        let (code, device, design) = self.own_options(&checked.scop().region).generate(checked, &naming)?;
        let result = print(&*code, &device.lines)?;
        all.lines.extend(device.lines);
        all.declarations.extend(device.declarations);
        all.kernels.extend(device.kernels);
        self.designs.borrow_mut().extend(design);
        self.remarks.borrow_mut().extend(device.warnings);
        Ok(result)
    }

    fn replace(&self, checked: &Checked, code: &dyn NewCode, probe: Probe) -> Staged<splice::Edit> {
        let (steering, line_of) = (&self.options.steering, |span| line_of(&self.file.text, span));
        let style =
            Style { probe, is_cpp: steering.is_cpp, line_of: steering.marks_lines.then_some(&line_of) };
        let lines = host::replacement(checked, code, &self.file.identifiers, style)?;
        Ok(splice::Edit::replacing(&checked.scop().region.place, lines).with_support(code.support()))
    }

    /// The file with a region replaced by its new code.
    pub fn edit(&self, checked: &Checked, probe: Probe) -> Staged<splice::Edit> {
        self.generate(checked, |code, _| self.replace(checked, code, probe))
    }

    /// The files that go with the edits so far. The first has the device's code.
    pub fn files(&self) -> Vec<(String, Vec<u8>)> {
        match &self.options.target {
            Target::C => Vec::new(),
            Target::Cuda(_) => cuda::files(&stem(&self.file.path), &self.device.borrow().lines),
            Target::Hls(hls) => hls::folder::kernel(&stem(&self.file.path), hls, &self.designs.borrow()),
        }
    }

    /// A warning for each flag that names something which no region has.
    pub fn idle_flags(&self) -> Vec<String> {
        let (device, designs) = (self.device.borrow(), self.designs.borrow());
        let regions = || self.file.regions.iter().flatten();
        let mut idle: Vec<String> = match &self.options.target {
            Target::C => Vec::new(),
            Target::Cuda(cuda) => {
                let is_used = |name: &String| {
                    device.kernels.iter().flat_map(|kernel| &kernel.arrays).any(|array| array.name == *name)
                };
                let unused = cuda.places.iter().filter(|(name, _)| !is_used(name));
                unused
                    .map(|(name, _)| format!("--place names `{name}`, and no kernel has such an array"))
                    .collect()
            }
            Target::Hls(hls) => {
                let pins =
                    hls.pins.iter().filter(|pin| designs.iter().all(|design| !design.pins.contains(pin)));
                let sizes = hls.parameters.iter().filter(|size| regions().all(|region| !size.is_of(region)));
                let pins = pins.map(|pin| format!("--pin {pin} names no statement or array of a design"));
                let tiled = regions().filter(|region| !region.tile_sizes.is_empty());
                let pins = pins.chain(tiled.map(|region| {
                    format!(
                        "a design does not use the `#pragma scopc tile` at line {}; see --pin",
                        region.place.line
                    )
                }));
                pins.chain(sizes.map(|size| format!("--param {size} names no size of a region"))).collect()
            }
        };
        let steering = &self.options.steering;
        let is_skipped = |name: &&String| {
            self.file.skipped.iter().any(|(function, line)| function == *name || name.parse() == Ok(*line))
        };
        let unknown = steering.skipped.iter().filter(|name| !is_skipped(name));
        idle.extend(
            unknown.map(|name| {
                format!("--skip {name} names neither the function nor the first line of a region")
            }),
        );
        let unknown = steering
            .named_sizes()
            .into_iter()
            .filter(|name| regions().all(|region| region.parameter(name).is_none()));
        idle.extend(unknown.map(|name| format!("--ctx names `{name}`, and no region has such a size")));
        idle.into_iter().map(|text| format!("warning: {text}\n")).collect()
    }

    /// Only what it takes to run the new code.
    pub fn program(&self) -> Result<Compiled, Error> {
        let (edits, warnings) = self.edits()?;
        Ok(self.compiled(&edits, warnings))
    }

    pub fn edits(&self) -> Result<(Vec<splice::Edit>, Vec<String>), Error> {
        self.each_schedule(|checked, _| self.edit(checked, Probe::None))
    }

    pub fn compiled(&self, edits: &[splice::Edit], mut warnings: Vec<String>) -> Compiled {
        warnings.extend(self.idle_flags());
        let kernels = self.device.borrow().kernels.clone();
        Compiled { text: splice::apply(&self.file.text, edits), files: self.files(), kernels, warnings }
    }

    pub fn compile(&self) -> Result<Compiled, Error> {
        let Target::Hls(hls) = &self.options.target else { return self.program() };
        let (regions, warnings) = self.each_schedule(|checked, _| {
            self.generate(checked, |code, _| {
                let bench =
                    self.replace(checked, code, Probe::Verify).map(|edit| (edit, checked.scop().clone()));
                Ok((self.replace(checked, code, Probe::None)?, bench))
            })
        })?;
        let (edits, benches): (Vec<_>, Vec<_>) = regions.into_iter().unzip();
        let mut compiled = self.compiled(&edits, warnings);
        let bench = benches
            .into_iter()
            .collect::<Staged<(Vec<_>, Vec<_>)>>()
            .map_err(Into::into)
            .and_then(|(edits, scops)| verify::program(self, &edits, &scops, self.file.defines_main));
        compiled
            .warnings
            .extend(bench.as_ref().err().map(|why| format!("warning: there is no test bench: {why:#}\n")));
        let project =
            hls::folder::project(&self.file.path, self.options, hls, &self.designs.borrow(), bench.ok());
        compiled.files.extend(project.map_err(|why| Error(format!("error: {why:#}\n")))?);
        Ok(compiled)
    }
}
