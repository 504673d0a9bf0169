//! What differs between the kernels of CUDA and those of OpenCL.

use scopc_codegen::records::Spelling;
use scopc_codegen::{Node, Value, cpp};
use scopc_frontend::Scalar;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Cuda,
    OpenCl,
}

/// The keywords and types of OpenCL C, and the functions that kernels call without the source asking for them.
const OPENCL_WORDS: &str = "global local constant generic kernel read_only write_only read_write uniform pipe half quad \
    uchar ushort uint ulong size_t ptrdiff_t intptr_t uintptr_t sampler_t event_t queue_t clk_event_t reserve_id_t \
    ndrange_t vec_step complex imaginary barrier get_local_id get_local_size get_group_id get_num_groups read_imageui \
    write_imageui convert_ushort4 convert_uint4 abs rint round ldexp";

impl Dialect {
    /// The number of a thread in its block, of the block in the grid, and of the blocks, along an axis from 0 to 2.
    pub(crate) fn coordinates(self, axis: usize) -> [String; 3] {
        match self {
            Dialect::Cuda => {
                ["threadIdx", "blockIdx", "gridDim"].map(|name| format!("{name}.{}", ["x", "y", "z"][axis]))
            }
            Dialect::OpenCl => [
                format!("(int)get_local_id({axis})"),
                format!("(long)get_group_id({axis})"),
                format!("(long)get_num_groups({axis})"),
            ],
        }
    }

    pub(crate) fn barrier(self) -> &'static str {
        match self {
            Dialect::Cuda => "__syncthreads()",
            Dialect::OpenCl => "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)",
        }
    }

    /// Declares an array that the threads of a block share, at a multiple of so many bytes.
    pub(crate) fn shared(self, declaration: &str, alignment: i64) -> String {
        match self {
            Dialect::Cuda => format!("__shared__ __align__({alignment}) {declaration};"),
            Dialect::OpenCl => format!("local {declaration} __attribute__((aligned({alignment})));"),
        }
    }

    /// CUDA's static shared memory, and the least local memory that OpenCL allows a device.
    pub(crate) fn shared_bytes(self) -> i64 {
        match self {
            Dialect::Cuda => 49_152,
            Dialect::OpenCl => 32_768,
        }
    }

    /// Gives the counters, members, types and library functions in `nodes` their spellings.
    pub(crate) fn spell(self, nodes: &mut [Node]) {
        for node in nodes {
            node.each_mut(&mut |node| {
                if let Node::For(inner) = node {
                    inner.stem = self.safe(&inner.stem);
                }
            });
            node.rewrite(&mut |value| match value {
                Value::Member(_, name) => *name = self.member(name),
                Value::Cast(ty, _) if let Some(scalar) = ty.scalar() => *ty = self.scalar(scalar).into(),
                Value::Literal(text) if self == Dialect::OpenCl && !text.ends_with('\'') => {
                    *text = text.replace("LL", "L").replace("ll", "l").replace("long long", "long")
                }
                Value::Call(name, arguments) if scopc_frontend::is_library_function(name) => {
                    *value = self.call(name, arguments)
                }
                _ => {}
            });
        }
    }

    /// OpenCL has one name for the forms of a function, and lacks those that give an integer.
    fn call(self, name: &str, arguments: &[Value]) -> Value {
        let plain = name.trim_start_matches("__builtin_");
        let call = |name: &str| Value::Call(name.into(), arguments.to_vec());
        if self == Dialect::Cuda {
            return call(if arguments.is_empty() { name } else { plain });
        }
        let stem = plain.strip_suffix('f').filter(|_| !["erf", "inf"].contains(&plain));
        match stem.unwrap_or(plain) {
            "abs" => call("abs").cast(Scalar::Int),
            "labs" | "llabs" => call("abs").cast(Scalar::Long),
            "lrint" | "llrint" => call("rint").cast(Scalar::Long),
            "lround" | "llround" => call("round").cast(Scalar::Long),
            "nearbyint" => call("rint"),
            "scalbn" => call("ldexp"),
            "inf" | "huge_val" => Value::Symbol(if stem.is_some() { "INFINITY" } else { "HUGE_VAL" }.into()),
            other => call(other),
        }
    }
}

impl Spelling for Dialect {
    fn safe(&self, name: &str) -> String {
        let name = cpp::safe(name);
        let element = name.trim_end_matches(|last: char| last.is_ascii_digit());
        let is_vector = element != name
            && is_among("bool char uchar short ushort int uint long ulong half float double", element);
        let is_opencl_name = is_among(OPENCL_WORDS, &name)
            || is_vector
            || ["cl_", "as_"].iter().any(|start| name.starts_with(start))
            || name.starts_with("image") && name.ends_with("_t");
        if *self == Dialect::OpenCl && is_opencl_name { name + "_" } else { name }
    }

    /// OpenCL's `long` has 64 bits, and its `long long` is reserved.
    fn scalar(&self, ty: Scalar) -> Scalar {
        match (&self, ty) {
            (Dialect::OpenCl, Scalar::LongLong) => Scalar::Long,
            (Dialect::OpenCl, Scalar::UnsignedLongLong) => Scalar::UnsignedLong,
            _ => ty,
        }
    }
}

fn is_among(words: &str, name: &str) -> bool {
    words.split_whitespace().any(|word| word == name)
}

/// OpenCL's one word for a type.
pub(crate) fn opencl_name(ty: Scalar) -> String {
    let signed = match ty {
        Scalar::Float | Scalar::Double => return ty.name().into(),
        _ => ["char", "short", "int", "long"][ty.size().ilog2() as usize],
    };
    format!("{}{signed}", if ty.is_unsigned() { "u" } else { "" })
}
