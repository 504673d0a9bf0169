//! The devices, and what operators and memories cost on them.

use std::iter::Sum;
use std::ops::{Add, Mul};

use scopc_frontend::Scalar;

/// The widest transfer, in bytes.
pub const WIDEST_BURST: i64 = 64;

/// The most banks of one array, and the most copies of one statement, that synthesis is asked for.
pub const MOST_BANKS: i64 = 1024;
pub const MOST_LANES: i64 = 4096;

/// From a request to off-chip memory to its first word, in cycles.
pub const AXI_LATENCY: f64 = 72.0;

/// An FPGA, or a card with one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    #[default]
    U55c,
    U200,
    U250,
    Zcu102,
}

impl Device {
    pub const ALL: &[Device] = &[Device::U55c, Device::U200, Device::U250, Device::Zcu102];

    /// Its name, its part, its DSP, BRAM18, URAM and LUT, and the gigabytes that its memory gives in a second.
    fn facts(self) -> (&'static str, &'static str, [f64; 4], f64) {
        match self {
            Device::U55c => ("u55c", "xcu55c-fsvh2892-2L-e", [9024.0, 4032.0, 960.0, 1_303_680.0], 460.0),
            Device::U200 => ("u200", "xcu200-fsgd2104-2-e", [6840.0, 4320.0, 960.0, 1_182_240.0], 77.0),
            Device::U250 => ("u250", "xcu250-figd2104-2L-e", [12288.0, 5376.0, 1280.0, 1_728_000.0], 77.0),
            Device::Zcu102 => ("zcu102", "xczu9eg-ffvb1156-2-e", [2520.0, 1824.0, 0.0, 274_080.0], 19.0),
        }
    }

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        self.facts().0
    }

    /// The channels to its memory.
    pub(crate) fn channels(self) -> i64 {
        if self == Device::U55c { 32 } else { 4 }
    }

    /// Its name in Vitis.
    pub fn part(self) -> &'static str {
        self.facts().1
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Resources {
    pub dsp: f64,
    pub bram: f64,
    pub uram: f64,
    pub lut: f64,
}

impl Resources {
    pub const NAMES: [&str; 4] = ["DSP", "BRAM18", "URAM", "LUT"];
    pub const NONE: Resources = Resources { dsp: 0.0, bram: 0.0, uram: 0.0, lut: 0.0 };

    pub fn all(self) -> [f64; 4] {
        [self.dsp, self.bram, self.uram, self.lut]
    }

    pub fn luts(lut: f64) -> Resources {
        Resources { lut, ..Resources::NONE }
    }
}

impl Add for Resources {
    type Output = Resources;

    fn add(self, other: Resources) -> Resources {
        let dsp = self.dsp + other.dsp;
        let bram = self.bram + other.bram;
        Resources { dsp, bram, uram: self.uram + other.uram, lut: self.lut + other.lut }
    }
}

impl Mul<f64> for Resources {
    type Output = Resources;

    fn mul(self, by: f64) -> Resources {
        Resources { dsp: self.dsp * by, bram: self.bram * by, uram: self.uram * by, lut: self.lut * by }
    }
}

impl Sum for Resources {
    fn sum<I: Iterator<Item = Resources>>(all: I) -> Resources {
        all.fold(Resources::NONE, Add::add)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Multiply,
    Divide,
    Root,
    /// Such as `exp` and `pow`.
    Function,
    /// A comparison, a conversion, a choice, or an operation on bits.
    Logic,
}

/// What holds a bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cells {
    Registers,
    Lutram,
    Bram,
    Uram,
}

impl Cells {
    pub fn name(self) -> &'static str {
        ["registers", "lutram", "bram", "uram"][self as usize]
    }
}

/// A device at one clock, with what a design may take of it.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub megahertz: f64,
    pub budget: Resources,
    /// The bytes for buffers.
    pub memory: f64,
    /// The bytes that all ports together move in a cycle.
    pub bandwidth: f64,
}

impl Machine {
    pub fn new(options: &crate::Options) -> Machine {
        let (_, _, [dsp, bram, uram, lut], gigabytes) = options.device.facts();
        let at_most = |all: f64, given: Option<u64>| given.map_or(all, |given| all.min(given as f64));
        let megahertz = f64::from(options.megahertz.get());
        Machine {
            megahertz,
            // The count of LUTs is rough, and a full device cannot be routed.
            budget: Resources { dsp: at_most(dsp, options.max_dsp), bram, uram, lut: 0.7 * lut },
            memory: at_most(bram * 2048.0 + uram * 32768.0, options.max_memory),
            bandwidth: gigabytes * 1000.0 / megahertz,
        }
    }

    /// The cycles from an operator's operands to the next operator. Those for `float` are from Vitis's reports at
    /// 220 and 250 MHz. Above 300 MHz they grow with the clock.
    pub fn latency(&self, operator: Operator, ty: Scalar) -> f64 {
        let is_slow = self.megahertz < 240.0;
        let is_wide = ty.size() > 4;
        let cycles = match (operator, ty.is_integer()) {
            (Operator::Add | Operator::Logic, true) => 0.5,
            (Operator::Multiply, true) => 2.0 + 2.0 * f64::from(is_wide),
            (_, true) => 8.0 * ty.size() as f64 + 4.0,
            (Operator::Add, _) => (if is_slow { 5.0 } else { 7.0 }) + f64::from(is_wide),
            (Operator::Multiply, _) => 4.0 + 3.0 * f64::from(is_wide),
            (Operator::Divide | Operator::Root, _) => 13.0 + 18.0 * f64::from(is_wide),
            (Operator::Function, _) => 25.0 + 35.0 * f64::from(is_wide),
            (Operator::Logic, _) => 2.0,
        };
        cycles * (self.megahertz / 300.0).max(1.0)
    }

    /// The cycles from one addition to the next, if the sum stays in a register.
    pub fn accumulation(&self, latency: f64) -> f64 {
        (latency - if self.megahertz < 240.0 { 2.0 } else { 1.0 }).max(latency.min(1.0))
    }

    pub fn cells(&self, words: i64, bits: i64) -> Cells {
        match words {
            ..=1 => Cells::Registers,
            _ if words * bits <= 4096 => Cells::Lutram,
            2048.. if self.budget.uram > 0.0 => Cells::Uram,
            _ => Cells::Bram,
        }
    }

    pub fn bank(&self, words: i64, bits: i64) -> Resources {
        let blocks = |width: f64, depth: f64| (bits as f64 / width).ceil() * (words as f64 / depth).ceil();
        let wires = Resources::luts(bits as f64);
        match self.cells(words, bits) {
            Cells::Registers => wires * 0.5,
            Cells::Lutram => wires + Resources::luts(blocks(1.0, 32.0)),
            Cells::Bram => Resources {
                bram: blocks(36.0, 512.0).min(blocks(18.0, 1024.0)).min(blocks(9.0, 2048.0)),
                ..wires
            },
            Cells::Uram => Resources { uram: blocks(72.0, 4096.0), ..wires },
        }
    }
}

pub fn operator(operator: Operator, ty: Scalar) -> Resources {
    let (bits, pick) = (8.0 * ty.size() as f64, |narrow, wide| if ty.size() > 4 { wide } else { narrow });
    let (dsp, lut) = match (operator, ty.is_integer()) {
        (Operator::Add | Operator::Logic, true) => (0.0, bits),
        (Operator::Multiply, true) => (pick(3.0, 10.0), bits),
        (_, true) => (0.0, 1.7 * bits * bits),
        (Operator::Add, _) => (pick(2.0, 3.0), pick(220.0, 700.0)),
        (Operator::Multiply, _) => (pick(3.0, 8.0), pick(80.0, 200.0)),
        (Operator::Divide | Operator::Root, _) => (0.0, pick(800.0, 3200.0)),
        (Operator::Function, _) => (pick(14.0, 50.0), pick(2000.0, 6000.0)),
        (Operator::Logic, _) => (0.0, 3.0 * bits),
    };
    Resources { dsp, lut, ..Resources::NONE }
}

/// An `m_axi` port of this many bits.
pub fn port(bits: i64) -> Resources {
    Resources { bram: (30.0 * bits as f64 / 512.0).ceil(), ..Resources::luts(1000.0 + 2.0 * bits as f64) }
}
