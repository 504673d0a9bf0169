//! The flags of `--target cuda` and `--target opencl`.

use std::sync::Arc;

use clap::builder::ValueParser;
use clap::{ArgMatches, Args, ValueEnum, value_parser};
use scopc_codegen::Backend;
use scopc_gpu::{Dialect, Gpu, Memory, OpenClFlags, Options, Sizes, Textures};

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    Off,
    /// Those that the cost model picks
    Profitable,
    /// All for which that is legal
    All,
}

#[derive(Args)]
#[command(next_help_heading = "CUDA and OpenCL")]
#[group(id = "cuda_flags")]
pub struct Flags {
    /// Which arrays become textures and surfaces [default: off]
    #[arg(long, value_name = "WHICH")]
    texture: Option<Mode>,
    /// Keep --texture from choosing surfaces
    #[arg(long)]
    no_surface: bool,
    /// Put an array in global, texture or surface memory wherever that is legal
    #[arg(long, value_name = "ARRAY=MEMORY", value_delimiter = ',', value_parser = place)]
    place: Vec<(String, Memory)>,
    /// Tile, block and grid sizes, as PPCG takes them: '{ kernel[0] -> tile[32,32]; kernel[k] -> block[8,32] }'
    #[arg(long, value_name = "MAP")]
    sizes: Option<Sizes>,
    /// Run CUDA on the emulator even if there is a GPU
    #[arg(long)]
    emulate: bool,
}

fn place(text: &str) -> Result<(String, Memory), &'static str> {
    let named = |word| {
        [Memory::Global, Memory::Texture, Memory::Surface].into_iter().find(|memory| memory.name() == word)
    };
    let found = text.split_once('=').and_then(|(array, memory)| Some((array.to_owned(), named(memory)?)));
    found.ok_or("expected an array, `=`, and `global`, `texture` or `surface`")
}

impl Flags {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.textures = match self.texture {
            None | Some(Mode::Off) => Textures::Off,
            Some(Mode::Profitable) => Textures::Profitable,
            Some(Mode::All) => Textures::All,
        };
        options.no_surface = self.no_surface;
        options.places = self.place.clone();
        options.sizes = self.sizes.clone().unwrap_or_default();
        options.emulates = self.emulate;
        options
    }
}

/// For PPCG's `--sizes`.
pub fn sizes_parser() -> ValueParser {
    value_parser!(Sizes).into()
}

/// The back end that PPCG's `flags` ask for with `--target=cuda` or `opencl`.
pub fn as_ppcg(flags: &ArgMatches) -> Arc<dyn Backend> {
    let is_set = |name| flags.get_flag(name);
    let has_textures = is_set("memory-opts") || is_set("surface-memory") && !is_set("no-memory-opts");
    let most_shared = flags.get_one::<i64>("max-shared-memory").and_then(|bytes| u32::try_from(*bytes).ok());
    let mut options = Options::default();
    options.textures = if has_textures { Textures::Profitable } else { Textures::Off };
    options.no_surface = is_set("no-surface-memory");
    options.sizes = flags.get_one("sizes").cloned().unwrap_or_default();
    options.most_shared = if is_set("no-shared-memory") { Some(0) } else { most_shared };
    options.no_registers = is_set("no-private-memory");
    options.prefers_wavefronts = is_set("hybrid");
    options.has_ppcg_files = true;
    let given = flags.get_one::<String>("opencl-compiler-options").map_or("", String::as_str);
    options.opencl = OpenClFlags {
        // The kernels' own file is in the folder that the program runs in.
        compiler_options: format!("-I. {given}").trim_end().into(),
        include_files: flags.get_many("opencl-include-file").into_iter().flatten().cloned().collect(),
        embeds: is_set("opencl-embed-kernel-code"),
        prefers_cpu: is_set("opencl-no-use-gpu"),
    };
    let is_opencl = flags.get_one::<String>("target").is_some_and(|target| target == "opencl");
    Arc::new(Gpu::new(if is_opencl { Dialect::OpenCl } else { Dialect::Cuda }, options))
}
