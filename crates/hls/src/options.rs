//! What users choose.

use std::num::NonZeroU16;

use crate::{Device, Parameter, Pin};

/// Whose pragmas a kernel has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    #[default]
    Vitis,
    /// Merlin adds buffers and transfers by itself, so the kernel has only the loops.
    Merlin,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    pub dialect: Dialect,
    pub device: Device,
    pub megahertz: NonZeroU16,
    /// Limits in place of the usual share of the device: its DSPs, and the bytes of all buffers and FIFOs.
    pub max_dsp: Option<u64>,
    pub max_memory: Option<u64>,
    pub parameters: Vec<Parameter>,
    pub pins: Vec<Pin>,
    /// Gives each task that can have tiles some of this size, whatever the costs.
    pub(crate) tile_size: Option<i64>,
    pub(crate) reassociate: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            dialect: Dialect::default(),
            device: Device::default(),
            megahertz: const { NonZeroU16::new(250).unwrap() },
            max_dsp: None,
            max_memory: None,
            parameters: Vec::new(),
            pins: Vec::new(),
            tile_size: None,
            reassociate: false,
        }
    }
}
