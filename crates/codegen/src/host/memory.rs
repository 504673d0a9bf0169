//! The memory for the temporaries that passes add. Small ones are on the stack, and others on the heap.

use std::collections::BTreeSet;

use scopc_frontend::{BinaryOp, Extent, Scalar, Type, TypeKind, UnaryOp, VarId};
use scopc_sched::{Checked, STORE_LIMIT};
use scopc_scop::Result;

use crate::{Definition, Ids, Int, Name, Node, Printer, Shared, TempId, Ty, Value, value};

/// The most bytes of a temporary on the stack, where it also takes room in each level of a recursion.
const SMALL: i128 = 512;

/// Each copy on the heap starts a cache line of this many bytes.
const LINE: i128 = 64;

/// The number of this thread in its team.
pub static THREAD: Shared = Shared {
    stem: "scopc_thread",
    lines: |name| {
        let own = [
            "#ifdef _OPENMP",
            "extern int omp_get_thread_num(void);",
            &format!("#define {name} omp_get_thread_num()"),
        ];
        own.into_iter().chain(["#else", &format!("#define {name} 0"), "#endif"]).map(String::from).collect()
    },
};

/// `malloc` and `free` for a team's copies, which also take its size. `cpu/runtime/keep.c` has them.
static BORROW: Shared = Shared {
    stem: "scopc_borrow",
    lines: |name| {
        with_openmp(name, "void *scopc_borrow_block(long, long)", "scopc_borrow_block", "__builtin_malloc")
    },
};
static RETURN: Shared = Shared {
    stem: "scopc_return",
    lines: |name| {
        with_openmp(name, "void scopc_return_block(void *, long)", "scopc_return_block", "__builtin_free")
    },
};

fn with_openmp(name: &str, declaration: &str, function: &str, otherwise: &str) -> Vec<String> {
    vec![
        "#ifdef _OPENMP".into(),
        format!("extern {declaration};"),
        format!("#define {name} {function}"),
        "#else".into(),
        format!("#define {name}(block, team) {otherwise}(block)"),
        "#endif".into(),
    ]
}

/// A block on the heap, with room for one copy of something or for one in each thread.
struct Allocation {
    stem: String,
    block: TempId,
    /// The bytes of one copy, rounded up to whole lines.
    size: TempId,
    element: Type,
    lengths: Vec<Int>,
    is_private: bool,
}

struct Temporary {
    variable: VarId,
    element: Type,
    lengths: Vec<Int>,
    is_private: bool,
    heap: Option<Allocation>,
}

#[derive(Default)]
pub struct Memory {
    temporaries: Vec<Temporary>,
    /// The number of threads, if there are any.
    team: Option<TempId>,
    /// Pointers to bytes that each thread has for its own use.
    scratch: Vec<(TempId, Allocation)>,
    /// Whether the threads' copies outlast a run.
    keeps: bool,
}

impl Memory {
    /// For those temporaries of `checked` that the code `uses`.
    pub fn new(
        checked: &Checked,
        ids: &Ids,
        team: Option<TempId>,
        uses: &dyn Fn(VarId) -> bool,
    ) -> Result<Memory> {
        let scop = checked.scop();
        let mut memory = Memory { team, ..Memory::default() };
        for store in checked.stores().iter().filter(|store| uses(store.variable)) {
            let variable = scop.region.variable(store.variable);
            let windows = store.arranged(&store.windows).into_iter().flatten();
            let lengths: Vec<Int> = windows
                .map(|window| value(&scop.region, &window.length, &scop.context))
                .collect::<Result<_>>()?;
            let size = i128::from(variable.element.size().unwrap_or(16));
            let bytes = Int::constant_product(size, &lengths);
            let element = variable.element.clone();
            let is_private = store.is_private;
            let heap = bytes
                .is_none_or(|bytes| bytes > SMALL)
                .then(|| Allocation::new(ids, &variable.name, element.clone(), lengths.clone(), is_private));
            memory.temporaries.push(Temporary {
                variable: store.variable,
                element,
                lengths,
                is_private,
                heap,
            });
        }
        Ok(memory)
    }

    /// Makes `pointer` point to so many `bytes` in each thread.
    pub fn add_scratch(&mut self, ids: &Ids, pointer: TempId, stem: &str, bytes: i128) {
        self.scratch
            .push((pointer, Allocation::new(ids, stem, Scalar::Char.into(), vec![bytes.into()], true)));
    }

    /// Lets the threads' copies outlast a run. Returns whether there are any, which then need `cpu/runtime/keep.c`.
    pub fn keep_between_runs(&mut self) -> bool {
        self.keeps = true;
        self.allocations().any(|heap| self.keeper(heap).is_some())
    }

    /// The team that borrows `heap`, if one does.
    fn keeper(&self, heap: &Allocation) -> Option<TempId> {
        let is_tiny =
            matches!(&heap.lengths[..], [only] if only.as_constant().is_some_and(|length| length <= SMALL));
        self.team.filter(|_| self.keeps && heap.is_private && !is_tiny)
    }

    fn allocations(&self) -> impl Iterator<Item = &Allocation> {
        let temporaries = self.temporaries.iter().filter_map(|temporary| temporary.heap.as_ref());
        temporaries.chain(self.scratch.iter().map(|(_, allocation)| allocation))
    }

    /// The blocks that are not private to a thread and may have `least` bytes, each with its size.
    pub fn shared_blocks(&self, least: i128) -> Vec<[TempId; 2]> {
        self.blocks(false, least)
    }

    /// The same for the temporaries of which each thread has a copy, with the size of one.
    pub fn private_blocks(&self, least: i128) -> Vec<[TempId; 2]> {
        self.blocks(true, least)
    }

    fn blocks(&self, is_private: bool, least: i128) -> Vec<[TempId; 2]> {
        let is_large = |heap: &&Allocation| heap.constant_bytes().is_none_or(|bytes| bytes >= least);
        let all = self.temporaries.iter().filter_map(|temporary| temporary.heap.as_ref());
        all.filter(|heap| heap.is_private == is_private)
            .filter(is_large)
            .map(|heap| [heap.block, heap.size])
            .collect()
    }

    /// The block of a scratch `pointer`, and the size of one thread's part.
    pub fn scratch_block(&self, pointer: TempId) -> Option<[TempId; 2]> {
        self.scratch.iter().find(|one| one.0 == pointer).map(|(_, heap)| [heap.block, heap.size])
    }

    /// The temporaries that the new code finds declared, with their types.
    pub fn in_scope(&self) -> Vec<(TempId, Ty)> {
        let numbers = self.allocations().flat_map(|heap| [heap.block, heap.size]).chain(self.team);
        let scratch =
            self.scratch.iter().map(|(pointer, _)| (*pointer, Ty::Pointer(Ty::from(Scalar::Char).into())));
        numbers.map(|id| (id, Ty::Inferred)).chain(scratch).collect()
    }

    /// Prints the allocations. `safe` is the guard's result, which a failure turns to false.
    pub(super) fn allocate(&self, printer: &mut Printer, safe: &mut String) {
        for heap in self.allocations() {
            let team =
                self.team.filter(|_| heap.is_private).map(|team| printer.value(&Value::Temporary(team)));
            let copies = team.map(|team| team + " * ").unwrap_or_default();
            // In `double`, which cannot overflow.
            let factors: String =
                heap.lengths.iter().map(|length| format!(" * ({})", printer.int(length))).collect();
            let bytes = format!("(double)sizeof({}){factors}", heap.element);
            let block = printer.temporary(heap.block, &format!("{}_block", heap.stem));
            let size = printer.temporary(heap.size, &format!("{}_bytes", heap.stem));
            let fits = format!("{copies}{bytes} <= {STORE_LIMIT}");
            let test = if safe == "1" { fits } else { format!("{safe} && {fits}") };
            printer.line(format!("long {size} = {test} ? ((long)({bytes}) + {}) & -{LINE} : 0;", LINE - 1));
            let all = format!("{copies}{size} + {LINE}");
            let new = match self.keeper(heap) {
                Some(team) => {
                    format!("{}({all}, {})", printer.shared(&BORROW), printer.value(&Value::Temporary(team)))
                }
                None => format!("__builtin_malloc({all})"),
            };
            printer.line(format!("void *{block} = {size} ? {new} : 0;"));
            if safe == "1" {
                *safe = printer.fresh("safe");
                printer.line(format!("int {safe} = {block} != 0;"));
            } else {
                printer.line(format!("{safe} = {block} != 0;"));
            }
        }
    }

    pub(super) fn free(&self, printer: &mut Printer) {
        let free = |heap: &Allocation| {
            let block = Value::Temporary(heap.block);
            Node::Do(match self.keeper(heap) {
                Some(team) => {
                    Value::Apply(Value::Shared(&RETURN).into(), vec![block, Value::Temporary(team)])
                }
                None => Value::Call("__builtin_free".into(), vec![block]),
            })
        };
        printer.nodes(&Vec::from_iter(self.allocations().map(free)));
    }

    /// Those of all temporaries, for the thread that reached the region.
    pub(super) fn definitions(&self) -> Vec<Node> {
        self.temporaries
            .iter()
            .map(|temporary| temporary.definition(false))
            .chain(self.scratch.iter().map(|(pointer, heap)| heap.bytes(*pointer, false)))
            .collect()
    }

    /// Those of a thread's own copies, for code in a team that uses these `variables` and `temporaries`.
    pub fn private_definitions(
        &self,
        variables: &BTreeSet<VarId>,
        temporaries: &BTreeSet<TempId>,
    ) -> Vec<Node> {
        let own = self
            .temporaries
            .iter()
            .filter(|temporary| temporary.is_private && variables.contains(&temporary.variable));
        let scratch = self.scratch.iter().filter(|(pointer, _)| temporaries.contains(pointer));
        own.map(|temporary| temporary.definition(true))
            .chain(scratch.map(|(pointer, heap)| heap.bytes(*pointer, true)))
            .collect()
    }

    /// The outermost length of a temporary that is an array.
    pub fn length(&self, id: VarId) -> Option<Int> {
        self.temporaries.iter().find(|temporary| temporary.variable == id)?.lengths.first().cloned()
    }

    pub fn is_shared_pointer(&self, id: VarId) -> bool {
        self.temporaries
            .iter()
            .any(|temporary| temporary.variable == id && !temporary.is_private && temporary.heap.is_some())
    }
}

impl Value {
    /// This address as a `void *`, which C converts to any pointer.
    pub fn untyped(self) -> Value {
        self.cast(TypeKind::Pointer(Type::from(TypeKind::Void).into(), Extent::Unknown))
    }
}

impl Allocation {
    fn new(ids: &Ids, stem: &str, element: Type, lengths: Vec<Int>, is_private: bool) -> Allocation {
        Allocation {
            stem: stem.into(),
            block: ids.temporary(),
            size: ids.temporary(),
            element,
            lengths,
            is_private,
        }
    }

    fn constant_bytes(&self) -> Option<i128> {
        let size = i128::from(self.element.size().unwrap_or(16));
        Int::constant_product(size, &self.lengths)
    }

    /// Defines `pointer` as its [address](Allocation::address).
    fn bytes(&self, pointer: TempId, is_in_team: bool) -> Node {
        let ty = Ty::Pointer(Ty::from(Scalar::Char).into());
        let definition = Definition::temporary(pointer, &self.stem, ty, Some(self.address(is_in_team)));
        Definition { may_be_unused: true, ..definition }.node()
    }

    /// That of the first copy, or of this thread's.
    fn address(&self, is_in_team: bool) -> Value {
        use BinaryOp::*;
        let end =
            Value::binary(Add, Value::Temporary(self.block).cast(Scalar::UnsignedLong), Value::int(LINE - 1));
        let first = Value::binary(BitAnd, end, Value::Unary(UnaryOp::Minus, Value::int(LINE).into()));
        let offset = Value::binary(Mul, Value::Shared(&THREAD), Value::Temporary(self.size));
        if is_in_team { Value::binary(Add, first, offset) } else { first }.untyped()
    }
}

impl Temporary {
    fn definition(&self, is_in_team: bool) -> Node {
        let element = Ty::Source(self.element.clone());
        let (ty, value) = match &self.heap {
            // A reduction reads it even where no iteration runs.
            None if self.lengths.is_empty() && self.element.scalar().is_some() => {
                (element, Some(Value::int(0)))
            }
            None => (element.array(self.lengths.clone()), None),
            Some(heap) => (
                Ty::Restricted(element.array(self.lengths[1..].to_vec()).into()),
                Some(heap.address(is_in_team)),
            ),
        };
        // Where threads have their own, the first is only for loops that turn out to need no threads.
        let may_be_unused = self.is_private && !is_in_team;
        Definition { may_be_unused, ..Definition::new(Name::Variable(self.variable), ty, value) }.node()
    }
}
