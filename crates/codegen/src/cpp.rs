//! What the user's code needs in the C++ of a device: names that mean nothing else there, and loops that end.

use scopc_frontend::{BinaryOp, UnaryOp};

use crate::{Node, Value};

/// C++'s own keywords, CUDA's built-in variables, the macros in lower case that headers bring, and the names
/// that the generated code uses.
pub const RESERVED: &str = "alignas alignof and and_eq asm bitand bitor bool catch char8_t char16_t char32_t class compl \
    concept consteval constexpr constinit const_cast co_await co_return co_yield decltype delete dynamic_cast explicit \
    export false friend mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public \
    reinterpret_cast requires static_assert static_cast template this thread_local throw true try typeid typename \
    typeof using virtual wchar_t xor xor_eq threadIdx blockIdx blockDim gridDim warpSize dim3 errno stdin stdout \
    stderr linux unix math_errhandling scopc hls std";

/// `text` with only the characters of an identifier.
pub fn plain(text: &str) -> String {
    text.chars().map(|next| if next.is_ascii_alphanumeric() { next } else { '_' }).collect()
}

/// `name`, or one like it if a header may define it as a macro, or a kernel may have it.
pub fn safe(name: &str) -> String {
    let name = plain(name);
    if name.starts_with('_') {
        return format!("v{name}");
    }
    let is_like_a_macro = name.len() > 2 && name.starts_with(|first: char| first.is_ascii_uppercase());
    let is_like_a_kernel =
        name.strip_prefix("kernel").is_some_and(|rest| rest.starts_with(|next: char| next.is_ascii_digit()));
    if is_like_a_macro || is_like_a_kernel || name.starts_with("cuda") || name.starts_with("scopc") {
        name + "_"
    } else {
        name
    }
}

/// Makes the counters at and below `node` [`safe`].
pub fn make_safe(node: &mut Node) {
    node.each_mut(&mut |node| {
        if let Node::For(inner) = node {
            inner.stem = safe(&inner.stem);
        }
    });
}

/// Once a subscript has left its array the data are wrong, and a loop on them might never end. So each also ends when
/// `has_strayed`.
pub fn stop_loops(node: &mut Node, has_strayed: &Value) {
    node.each_mut(&mut |node| {
        if let Node::While(inner) = node {
            let is_sound = Value::Unary(UnaryOp::Not, has_strayed.clone().into());
            let both =
                inner.condition.take().into_iter().fold(is_sound, |a, b| Value::binary(BinaryOp::And, a, b));
            inner.condition = Some(both);
        }
    });
}
