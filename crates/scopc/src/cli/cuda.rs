//! The flags of `--target cuda`.

use clap::{Args, ValueEnum};

use crate::cuda::{Memory, Options, Sizes, Textures};

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    Off,
    /// Those that the cost model picks
    Profitable,
    /// All for which that is legal
    All,
}

#[derive(Args)]
#[command(next_help_heading = "CUDA")]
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
    /// Run on the emulator even if there is a GPU
    #[arg(long)]
    pub emulate: bool,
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
        let textures = match self.texture {
            None | Some(Mode::Off) => Textures::Off,
            Some(Mode::Profitable) => Textures::Profitable,
            Some(Mode::All) => Textures::All,
        };
        let (places, sizes) = (self.place.clone(), self.sizes.clone().unwrap_or_default());
        Options { textures, no_surface: self.no_surface, places, sizes, ..Default::default() }
    }
}
