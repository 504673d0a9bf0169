//! The flags of `--target hls`.

use std::num::NonZeroU16;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use scopc_hls::{Device, Dialect, Options, Parameter, Pin};

#[derive(Clone, Copy, ValueEnum)]
enum Pragmas {
    Vitis,
    Merlin,
}

fn devices() -> impl TypedValueParser<Value = Device> {
    let named = |name: String| {
        *Device::ALL.iter().find(|device| device.name() == name).expect("clap has checked the name")
    };
    PossibleValuesParser::new(Device::ALL.iter().map(|device| device.name())).map(named)
}

#[derive(Args)]
#[command(next_help_heading = "HLS")]
#[group(id = "hls_flags")]
pub struct Flags {
    /// Whose pragmas to write [default: vitis]
    #[arg(long, value_name = "TOOL")]
    hls_dialect: Option<Pragmas>,
    /// The FPGA that the design must fit [default: u55c]
    #[arg(long, value_parser = devices())]
    device: Option<Device>,
    /// The clock [default: 250]
    #[arg(long, value_name = "MHZ")]
    clock: Option<NonZeroU16>,
    /// Take no more DSPs than this [default: 80% of the card's]
    #[arg(long, value_name = "N")]
    max_dsp: Option<u64>,
    /// Take no more than this for buffers and FIFOs
    #[arg(long, value_name = "BYTES")]
    max_memory: Option<u64>,
    /// Build the design for this value of a size, or for a range such as n=0..200
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',')]
    param: Vec<Parameter>,
    /// Keep a choice from the search: S_1.unroll.j=16, S_1.order=k,i,j, S_1.pipeline=i, S_1.tile.i=8, S_1.tile=none,
    /// a.burst=4, ports=1|2|4, tasks=fused|each|one
    #[arg(long, value_name = "CHOICE")]
    pin: Vec<Pin>,
}

impl Flags {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.dialect =
            if let Some(Pragmas::Merlin) = self.hls_dialect { Dialect::Merlin } else { Dialect::Vitis };
        options.device = self.device.unwrap_or(options.device);
        options.megahertz = self.clock.unwrap_or(options.megahertz);
        options.max_dsp = self.max_dsp;
        options.max_memory = self.max_memory;
        options.parameters = self.param.clone();
        options.pins = self.pin.clone();
        options
    }
}
