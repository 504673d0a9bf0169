//! Promotion: keeping elements somewhere else than in their arrays, for some instances.
//!
//! Back ends decide what pays and write the copies. What may be promoted is decided here, from accesses and dependences.
//!
//! - `local` finds a box of elements, for a register or a tile of shared memory.
//! - `fold` lets the iterations of a loop share one copy of an expanded temporary.
//! - `register` says in which loops an element can stay in a register.
//! - `operand` says in which tiles a product can copy its operands first.
//! - `shear` and `strip` find the tiles that run on a copy with another layout.

pub(crate) mod fold;
mod local;
pub(crate) mod operand;
mod register;
mod shear;
mod strip;

pub use fold::{STORE_LIMIT, Store, Window};
pub use local::{Instances, Local, locals};
pub use operand::untangled;
pub use register::conflicts;
pub(crate) use shear::diagonal;
pub use shear::{Sheared, sheared};
pub use strip::{crossed, lane};
