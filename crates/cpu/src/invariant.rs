//! Which values stay the same all through one loop.

use scopc_codegen::{CounterId, For, Value};
use scopc_frontend::{BinaryOp, VarId, is_library_function};

pub struct Invariants {
    counter: CounterId,
    written: Vec<VarId>,
}

impl Invariants {
    pub fn of(inner: &For) -> Invariants {
        Invariants { counter: inner.counter, written: inner.written() }
    }

    /// Unless the loop `is_certain` to compute `value`, computing it must not be able to trap.
    pub fn has(&self, value: &Value, is_certain: bool) -> bool {
        let is_fixed = match value {
            Value::Element(element) => {
                !self.written.contains(&element.variable) && (is_certain || element.subscripts.is_empty())
            }
            Value::Int(int) => !int.mentions(self.counter),
            Value::Binary(op, ..) => is_certain || !matches!(op, BinaryOp::Div | BinaryOp::Rem),
            Value::Call(name, _) => is_library_function(name),
            Value::Unary(op, _) => op.step().is_none(),
            Value::Literal(_) | Value::Cast(..) => true,
            _ => false,
        };
        is_fixed && value.operands().into_iter().all(|operand| self.has(operand, is_certain))
    }
}
