//! Chooses, for each kernel, the arrays that it reaches through textures and surfaces.

use std::collections::BTreeMap;

use scopc_codegen::{Element, Node, Value};
use scopc_frontend::{BinaryOp, Diagnostic, Scalar, VarId};
use scopc_scop::Scop;

use crate::dialect::opencl_name;
use crate::kernel::{Kernel, Use};
use crate::view::View;
use crate::{Dialect, Options};

/// The texture cache pays if the threads that touch neighbouring elements are at most this far apart: two warps.
const FARTHEST: f64 = 64.0;

/// The most of each that one kernel can have.
const MOST_TEXTURES: usize = 256;
const MOST_SURFACES: usize = 32;

/// The least that OpenCL allows a device.
const MOST_READ_IMAGES: usize = 128;
const MOST_WRITTEN_IMAGES: usize = 8;

/// Which arrays become textures and surfaces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Textures {
    #[default]
    Off,
    /// Those that the cost model picks.
    Profitable,
    /// All for which that is legal.
    All,
}

/// How a kernel reaches an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Memory {
    Global,
    Texture,
    Surface,
}

impl Memory {
    pub fn name(self) -> &'static str {
        match self {
            Memory::Global => "global",
            Memory::Texture => "texture",
            Memory::Surface => "surface",
        }
    }
}

/// For one kernel, each array's memory and the reason.
pub type Placement = BTreeMap<VarId, (Memory, String)>;

/// Why an array that a kernel uses in this way cannot be in `memory`.
fn illegal(view: &View, id: VarId, used: &Use, memory: Memory) -> Option<&'static str> {
    let array = &view.arrays[&id];
    match memory {
        Memory::Global => None,
        _ if array.axes.is_empty() => Some("it is a scalar"),
        _ if used.is_handed => Some("a function gets a pointer to it"),
        _ if !view.is_number(id) => Some("its elements are structs"),
        _ if view.dialect == Dialect::OpenCl && view.element(id) == Scalar::Bool => {
            Some("an image cannot have `_Bool`")
        }
        Memory::Surface
            if view.dialect == Dialect::OpenCl && used.writes && (used.reads || used.passes_stores_on) =>
        {
            Some("a kernel cannot both read and write an image")
        }
        _ if used.sees_own_writes => Some("a read may see a write of the same launch"),
        Memory::Texture if used.writes => Some("the kernel writes it"),
        Memory::Surface if !matches!(array.axes.len(), 2 | 3) => {
            Some("a surface has two or three dimensions")
        }
        Memory::Surface if array.is_indirect => Some("a surface takes no subscripts from data"),
        _ => None,
    }
}

fn natural(used: &Use) -> Memory {
    if used.writes { Memory::Surface } else { Memory::Texture }
}

/// The same, for a kernel that has this `placement` of its other arrays.
fn refusal(
    view: &View,
    placement: &Placement,
    id: VarId,
    used: &Use,
    memory: Memory,
) -> Option<&'static str> {
    let most = match (view.dialect, memory) {
        (_, Memory::Global) => usize::MAX,
        (Dialect::Cuda, Memory::Texture) => MOST_TEXTURES,
        (Dialect::Cuda, Memory::Surface) => MOST_SURFACES,
        (Dialect::OpenCl, Memory::Texture) => MOST_READ_IMAGES,
        (Dialect::OpenCl, Memory::Surface) => MOST_WRITTEN_IMAGES,
    };
    let is_full = placement.iter().filter(|(other, one)| **other != id && one.0 == memory).count() == most;
    illegal(view, id, used, memory).or(is_full.then_some("the kernel has as many as it can"))
}

/// Decides for all kernels in the host's loops that use array `id`, if one writes it. An array of two or three dimensions
/// has a second copy, which each change of memory would bring up to date.
fn agree(view: &View, kernels: &[&Kernel], all: &mut [Placement], id: VarId, options: &Options) {
    let chain = Vec::from_iter(
        (0..kernels.len()).filter(|at| kernels[*at].is_in_a_loop() && kernels[*at].uses.contains_key(&id)),
    );
    let used = |at: usize| &kernels[at].uses[&id];
    let Some(gains) = chain.iter().copied().find(|at| all[*at][&id].0 != Memory::Global) else { return };
    if !chain.iter().any(|at| used(*at).writes) {
        return;
    }
    let can_follow = |at: &usize| {
        !(used(*at).writes && options.no_surface)
            && refusal(view, &all[*at], id, used(*at), natural(used(*at))).is_none()
    };
    let is_agreed = chain.iter().all(can_follow);
    for (at, placement) in all.iter_mut().enumerate() {
        match placement.get_mut(&id) {
            Some(entry @ (Memory::Global, _)) if is_agreed && chain.contains(&at) => {
                *entry = (natural(used(at)), format!("{} has it in the same image", kernels[gains].name));
            }
            Some(entry) if !is_agreed && entry.0 != Memory::Global => {
                *entry = (Memory::Global, "it would be copied in each iteration of the host's loop".into());
            }
            _ => {}
        }
    }
}

/// What the cost model says of a legal placement, and whether that is in its favour.
fn verdict(used: &Use) -> (bool, String) {
    let mean = used.distances.iter().sum::<f64>() / used.distances.len() as f64;
    match used {
        Use { reads: false, .. } => (false, "the kernel only writes it".into()),
        Use { is_staged: true, .. } => (false, "it is read once for each tile, into shared memory".into()),
        _ if used.distances.is_empty() => (false, "all threads of a block touch the same element".into()),
        _ if mean.is_infinite() => (false, "neighbouring threads touch no neighbouring elements".into()),
        _ => (mean <= FARTHEST, format!("neighbouring elements are {mean:.0} threads apart")),
    }
}

pub fn choose(
    scop: &Scop,
    view: &View,
    kernels: &[&Kernel],
    options: &Options,
) -> (Vec<Placement>, Vec<Diagnostic>) {
    let mut all = Vec::new();
    let mut warnings = Vec::new();
    let asked = |id: VarId| {
        options.places.iter().rfind(|(name, _)| *name == scop.region.variable(id).name).map(|one| one.1)
    };
    for kernel in kernels {
        let mut placement = Placement::new();
        for (id, used) in &kernel.uses {
            let memory = asked(*id).unwrap_or(natural(used));
            let refusal = refusal(view, &placement, *id, used, memory);
            let (is_placed, reason) = match (asked(*id), refusal, options.textures) {
                (Some(_), None, _) => (true, "--place asks for it".into()),
                (Some(_), Some(why), _) => {
                    let variable = scop.region.variable(*id);
                    let message = format!(
                        "`{}` cannot be a {} in {}: {why}",
                        variable.name,
                        memory.name(),
                        kernel.name
                    );
                    warnings.push(Diagnostic::new(variable.span, message));
                    (false, why.into())
                }
                (None, _, Textures::Off) => (false, "textures are off".into()),
                (None, Some(why), _) => (false, why.into()),
                _ if memory == Memory::Surface && options.no_surface => (false, "surfaces are off".into()),
                (None, None, Textures::All) => (true, "it is legal".into()),
                (None, None, Textures::Profitable) => verdict(used),
            };
            placement.insert(*id, (if is_placed { memory } else { Memory::Global }, reason));
        }
        all.push(placement);
    }
    for (id, array) in view.arrays.iter().filter(|_| options.textures == Textures::Profitable) {
        if matches!(array.axes.len(), 2 | 3) && asked(*id).is_none() {
            agree(view, kernels, &mut all, *id, options);
        }
    }
    (all, warnings)
}

const LOAD: &str = "scopc::load";
const STORE: &str = "scopc::store";

/// OpenCL has no templates, so its macros get the type and the number of dimensions.
fn as_image(view: &View, value: &mut Value) {
    let Value::Call(name, arguments) = value else { return };
    let (true, Some(Value::Variable(id))) = (name == LOAD || name == STORE, arguments.first()) else {
        return;
    };
    let ty = view.element(*id);
    let position = arguments.split_off(if name == LOAD { 1 } else { 2 });
    arguments.push(Value::Call(format!("SCOPC_AT_{}", position.len()), position));
    arguments.splice(..0, [Value::Symbol(opencl_name(ty)), Value::int(i128::from(ty.size()))]);
    *name = name.replace("::", "_");
}

/// `nodes` with each element of an array on the device reached as `memory` says. A read stays where it is, under
/// its guards.
pub fn apply(view: &View, nodes: &[Node], memory: &dyn Fn(VarId) -> Memory) -> Vec<Node> {
    let store = |place: &[Value], value: Value| {
        Value::Call(STORE.into(), [&place[..1], &[value], &place[1..]].concat())
    };
    let mut nodes = nodes.to_vec();
    let mut change = |value: &mut Value| {
        let place = match value.target() {
            Some(Value::Call(name, place)) if name == LOAD => place.clone(),
            _ => Vec::new(),
        };
        *value = match &*value {
            Value::Element(element) if view.arrays.contains_key(&element.variable) => {
                let variable = element.variable;
                let mut position = view.position(element);
                if memory(variable) == Memory::Global || position.len() > 3 {
                    position = vec![view.offset(element)];
                }
                match memory(variable) {
                    Memory::Global => Value::Element(Element { variable, subscripts: position }),
                    _ => Value::Call(LOAD.into(), [vec![Value::Variable(variable)], position].concat()),
                }
            }
            _ if place.is_empty() => return,
            Value::Assign(None, _, new) => store(&place, (**new).clone()),
            Value::Assign(Some(op), old, new) => store(&place, Value::Binary(*op, old.clone(), new.clone())),
            Value::Unary(op, old) => {
                let new = Value::Binary(
                    BinaryOp::Add,
                    old.clone(),
                    Value::Int(i128::from(op.step().unwrap_or(0)).into()).into(),
                );
                match op.is_postfix() {
                    true => {
                        Value::Call("scopc::exchange".into(), [&place[..1], &[new], &place[1..]].concat())
                    }
                    false => store(&place, new),
                }
            }
            _ => return,
        }
    };
    nodes.iter_mut().for_each(|node| node.rewrite(&mut change));
    if view.dialect == Dialect::OpenCl {
        nodes.iter_mut().for_each(|node| node.rewrite(&mut |value| as_image(view, value)));
    }
    nodes
}
