//! The devices, and what operators and memories cost on them.

use std::iter::Sum;
use std::ops::{Add, Mul};

use scopc_frontend::{Scalar, VarId};

/// The widest transfer, in bytes.
pub const WIDEST_BURST: i64 = 64;

/// The most banks of one array, and the most copies of one statement, that synthesis is asked for.
pub const MOST_BANKS: i64 = 1024;
pub const MOST_LANES: i64 = 4096;

/// From a request to off-chip memory to its first word, in cycles.
pub const AXI_LATENCY: f64 = 72.0;

/// The shares of a device's blocks and of its LUTs that still let it be routed.
const BLOCK_SHARE: f64 = 0.8;
const LUT_SHARE: f64 = 0.7;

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

/// What a design can use of a device.
pub(crate) struct Card {
    name: &'static str,
    part: &'static str,
    pub platform: &'static str,
    /// Its DSP, BRAM18, URAM and LUT, beside those that its shell takes.
    pub resources: [f64; 4],
    pub dies: u8,
    /// Its memory: what Vitis calls a bank, their number, and the gigabytes that all give in a second.
    pub bank: &'static str,
    pub banks: usize,
    gigabytes: f64,
    /// The most `m_axi` ports that link.
    pub most_ports: usize,
}

impl Device {
    pub const ALL: &[Device] = &[Device::U55c, Device::U200, Device::U250, Device::Zcu102];

    pub(crate) fn card(self) -> Card {
        let u200 = Card {
            name: "u200",
            part: "xcu200-fsgd2104-2-e",
            platform: "xilinx_u200_gen3x16_xdma_2_202110_1",
            resources: [5880.0, 3720.0, 800.0, 892_000.0],
            dies: 3,
            bank: "DDR",
            banks: 4,
            gigabytes: 77.0,
            most_ports: 60,
        };
        match self {
            Device::U55c => Card {
                name: "u55c",
                part: "xcu55c-fsvh2892-2L-e",
                platform: "xilinx_u55c_gen3x16_xdma_3_202210_1",
                resources: [8376.0, 3552.0, 960.0, 1_146_000.0],
                bank: "HBM",
                banks: 32,
                gigabytes: 460.0,
                most_ports: 32,
                ..u200
            },
            Device::U200 => u200,
            Device::U250 => Card {
                name: "u250",
                part: "xcu250-figd2104-2L-e",
                platform: "xilinx_u250_gen3x16_xdma_4_1_202210_1",
                resources: [11508.0, 4000.0, 1280.0, 1_341_000.0],
                dies: 4,
                ..u200
            },
            Device::Zcu102 => Card {
                name: "zcu102",
                part: "xczu9eg-ffvb1156-2-e",
                platform: "xilinx_zcu102_base_202320_1",
                resources: [2520.0, 1824.0, 0.0, 274_080.0],
                dies: 1,
                bank: "HP",
                gigabytes: 19.0,
                ..u200
            },
        }
    }

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        self.card().name
    }

    /// Its name in Vitis.
    pub fn part(self) -> &'static str {
        self.card().part
    }
}

/// What one element of an array is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Datum {
    Number(Scalar),
    /// A struct or a union like those of this variable, with its bytes.
    Record(VarId, i64),
}

impl Datum {
    pub fn size(self) -> i64 {
        match self {
            Datum::Number(ty) => ty.size() as i64,
            Datum::Record(_, bytes) => bytes,
        }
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
        let Card { resources: [dsp, bram, uram, lut], gigabytes, .. } = options.device.card();
        let [bram, uram] = [bram, uram].map(|all| (BLOCK_SHARE * all).floor());
        let at_most = |all: f64, given: Option<u64>| given.map_or(all, |given| all.min(given as f64));
        let megahertz = f64::from(options.megahertz.get());
        Machine {
            megahertz,
            budget: Resources {
                dsp: options.max_dsp.map_or((BLOCK_SHARE * dsp).floor(), |given| dsp.min(given as f64)),
                bram,
                uram,
                lut: (LUT_SHARE * lut).floor(),
            },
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
