//! Addresses as integers, and requests for the cache lines at them. Such an address need not be that of an element.

use scopc_codegen::{Element, Node, Value};
use scopc_frontend::Scalar;

/// The bytes of a cache line.
pub const LINE: i128 = 64;

/// `__builtin_prefetch`'s numbers for the caches.
pub const FIRST_LEVEL: i128 = 3;
pub const SECOND_LEVEL: i128 = 2;

pub fn fetch_into(level: i128, address: Value) -> Node {
    Node::Do(Value::Call(
        "__builtin_prefetch".into(),
        vec![address.untyped(), Value::int(0), Value::int(level)],
    ))
}

pub fn fetch(address: Value) -> Node {
    fetch_into(SECOND_LEVEL, address)
}

pub fn address(element: &Element) -> Value {
    Value::Address(Value::Element(element.clone()).into()).cast(Scalar::UnsignedLong)
}
