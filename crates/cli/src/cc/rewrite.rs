//! Makes the copy of a source that has its new code, for the flags of the build.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Result, ensure};
use scopc_driver::{Options, lanes};
use scopc_frontend::{Part, Source};
use scopc_sched::{Cpu, Feature};

use super::build::Build;
use super::line::{Item, Kind};
use super::{copy, headers};
use crate::output;
use crate::toolchain::{self, Workshop};

pub struct Rewritten {
    /// It has the name of the source, after which the compiler names other files.
    pub copy: PathBuf,
    /// The flags that make it look like the source, and find its headers.
    pub flags: Vec<OsString>,
    /// The flag that its OpenMP needs, unless the build has it.
    pub openmp: Option<&'static str>,
    _workshop: Workshop,
}

fn contains(text: &[u8], part: &str) -> bool {
    String::from_utf8_lossy(text).contains(part)
}

impl Build {
    /// Whether the file at `path` or one of the user's headers has this word.
    fn mentions(&self, path: &Path, word: &str) -> bool {
        headers::texts(path, &self.line.words(&[Kind::Compiling])).iter().any(|text| contains(text, word))
    }

    pub fn may_have_regions(&self, item: &Item) -> bool {
        let file = item.file.as_ref().filter(|file| item.kind == Kind::Source && file.is_file());
        file.is_some_and(|file| self.options.autodetect || self.mentions(file, "endscop"))
    }

    /// Whether `-fopenmp` might change what the compiler makes of `item`.
    pub fn may_have_openmp(&self, item: &Item) -> bool {
        let is_text = |file: &&PathBuf| {
            file.extension().is_none_or(|end| !["o", "a", "so"].iter().any(|text| end == *text))
        };
        let mut file = item.file.iter().filter(is_text);
        file.any(|file| ["_OPENMP", "pragma omp", "\"omp "].iter().any(|word| self.mentions(file, word)))
    }

    /// The options for a file whose preprocessed `text` has its macros.
    fn options_for(&self, text: &[u8]) -> Result<Options> {
        let mut options = self.options.clone();
        let line = &self.line;
        let defines = |name: &str| contains(text, &format!("#define {name} "));
        options.compiler =
            Some(shlex::try_join(self.compiler.iter().map(|word| word.to_str().unwrap_or_default()))?);
        options.flags = line.words(&[Kind::Compiling]);
        if options.cpu == Cpu::Native && !line.has("-march=native") {
            let known = [("__AVX512F__", Cpu::Avx512), ("__AVX2__", Cpu::Avx2), ("__ARM_NEON", Cpu::Neon)];
            options.cpu = known.into_iter().find(|one| defines(one.0)).map_or(Cpu::Sse2, |one| one.1);
        }
        // gcc has had the second macro since version 12, and clang lacks it.
        options.steering.has_fast_math = defines("__FAST_MATH__")
            || defines("__ASSOCIATIVE_MATH__")
            || line.last_of(
                "-funsafe-math-optimizations",
                "-fno-unsafe-math-optimizations -fno-associative-math -fno-fast-math",
            ) == Some(true);
        options.reassociate |= options.steering.has_fast_math;
        // Below -O3, gcc leaves a loop alone that would need a test or a rest.
        let scalar = if defines("__clang__") { "-O -O1 -Og -Oz" } else { "-O -O1 -Og -Oz -Os -O2" };
        options.steering.is_unvectorised = !line.has("-ftree-vectorize -ftree-loop-vectorize")
            && line.last_of(scalar, "-O0 -Os -O2 -O3 -Ofast") == Some(true);
        Ok(options)
    }

    /// The flag that the new code of the file at `path` needs. Where it can have no threads, `options` and `messages`
    /// come to say so.
    fn openmp_for(
        &self,
        path: &Path,
        text: &[u8],
        options: &mut Options,
        messages: &mut Vec<String>,
    ) -> Option<&'static str> {
        if self.line.openmp() == Some(true) {
            return None;
        }
        let has_own = contains(text, "#pragma omp") || self.mentions(path, "_OPENMP");
        options.steering.is_serial = has_own;
        let obstacle = match () {
            _ if self.line.openmp() == Some(false)
                || options.steering.choices.without.contains(&Feature::Threads) =>
            {
                None
            }
            _ if has_own => {
                Some("-fopenmp would also turn on its own OpenMP code; add that flag if it should".into())
            }
            _ if !self.sees_the_link => {
                Some("a launcher cannot change the link; add -fopenmp to the build's flags".into())
            }
            _ if let Some(advice) = toolchain::missing_openmp(self.command(&[])) => Some(advice),
            _ => return Some("-fopenmp"),
        };
        messages
            .extend(obstacle.map(|why: String| {
                format!("scopc: note: {} gets no threads, since {why}\n", path.display())
            }));
        options.steering.choices.without.insert(Feature::Threads);
        (!has_own).then_some("-fopenmp-simd")
    }

    /// The `texts` as one, unless the original ones give other tokens that way, as with `__has_include`. `scratch` is
    /// written to.
    fn joined(
        &self,
        parts: &[Part],
        texts: &[Vec<u8>],
        scratch: &Path,
        openmp: Option<&str>,
    ) -> Option<Vec<u8>> {
        let originals = Vec::from_iter(parts.iter().map(|part| part.text.clone()));
        std::fs::write(scratch, headers::joined(parts, &originals, 0)?).ok()?;
        let [apart, together] = [&parts[0].path, scratch].map(|path| {
            let mut command = self.command(&[Kind::Compiling]);
            command.args(openmp).args(["-E", "-P", "-w", "-x", "c"]).arg(output::undashed(path));
            let mut text = command.output().ok().filter(|ran| ran.status.success())?.stdout;
            text.retain(|byte| !byte.is_ascii_whitespace());
            Some(text)
        });
        headers::joined(parts, texts, 0).filter(|_| apart.is_some() && apart == together)
    }

    /// There is none if `source` has no new code. Warnings are added to `messages`.
    pub fn rewritten(&self, source: &Item, messages: &mut Vec<String>) -> Result<Option<Rewritten>> {
        let path = source.file.as_deref().expect("a source is a file");
        let mut preprocess = self.command(&[Kind::Compiling]);
        let text =
            preprocess.args(["-E", "-dD", "-w"]).args(&source.words).stderr(Stdio::null()).output()?.stdout;
        let mut options = self.options_for(&text)?;
        let openmp = self.openmp_for(path, &text, &mut options, messages);
        let all = lanes::rewritten(path, &options, Source::parts)?;
        messages.extend(all.iter().flat_map(|rewritten| rewritten.warnings.iter().map(ToString::to_string)));
        let (parts, texts): (Vec<_>, Vec<_>) =
            all.into_iter().map(|rewritten| (rewritten.part, rewritten.text)).unzip();

        let is_changed = |at: usize| parts[at].text != texts[at];
        let workshop = Workshop::new(path)?;
        let copy = workshop.path(path.file_name().unwrap_or_default());
        let has_headers = (1..parts.len()).any(is_changed);
        let joined = has_headers.then(|| self.joined(&parts, &texts, &copy, openmp)).flatten();
        if has_headers && joined.is_none() {
            let why = format!("{}: its headers mean something else in a copy", path.display());
            ensure!(!options.strict, why);
            messages.push(format!("scopc: warning: {why}, so their regions stay as written\n"));
        }
        match joined {
            Some(text) => std::fs::write(&copy, text)?,
            None if is_changed(0) => {
                std::fs::write(&copy, copy::relocated(&texts[0], path, workshop.headers()))?
            }
            None => return Ok(None),
        }
        let [ours, theirs] = [workshop.path(""), path.with_file_name("").join("")];
        let map = OsString::from_iter([
            "-ffile-prefix-map=".as_ref(),
            ours.as_os_str(),
            "=".as_ref(),
            theirs.as_os_str(),
        ]);
        let flags = vec![map, "-idirafter".into(), workshop.headers().into()];
        Ok(Some(Rewritten { copy, flags, openmp, _workshop: workshop }))
    }
}
