//! The memory for the temporaries that passes add. Small ones are on the stack, and others on the heap.

use std::collections::BTreeSet;

use scopc_frontend::{Type, VarId};
use scopc_isl::Result;
use scopc_sched::{Checked, STORE_LIMIT, Store};

use super::NewCode;
use crate::{Int, Printer, value};

/// The most bytes of a temporary on the stack, where it also takes room in each level of a recursion.
const SMALL: i128 = 512;

/// Each copy on the heap starts a cache line of this many bytes.
const LINE: u64 = 64;

/// The number of the temporary that points to a thread's [`NewCode::scratch`].
pub const SCRATCH: usize = usize::MAX;

struct Temporary<'a> {
    store: &'a Store,
    element: &'a Type,
    lengths: Vec<String>,
    /// The names of its allocation and of the bytes for one copy, if it is on the heap.
    heap: Option<(String, String)>,
}

pub struct Memory<'a> {
    temporaries: Vec<Temporary<'a>>,
    /// The name of the number of threads, if there are any.
    pub team: Option<String>,
    /// That of the macro for this thread's number, if threads have their own parts of an allocation.
    thread: Option<String>,
    /// As [`Temporary::heap`].
    scratch: Option<(String, String)>,
}

impl<'a> Memory<'a> {
    /// Prints the allocations. `safe` is the guard's result, which a failure turns to false.
    pub(super) fn allocate(
        printer: &mut Printer,
        checked: &'a Checked,
        code: &dyn NewCode,
        team: Option<String>,
        safe: &mut String,
    ) -> Result<Memory<'a>> {
        let (scop, mut memory) =
            (checked.scop(), Memory { temporaries: Vec::new(), team, thread: None, scratch: None });
        for store in checked.stores().iter().filter(|store| code.uses(store.variable)) {
            let variable = scop.region.variable(store.variable);
            let lengths = store
                .arranged(&store.windows)
                .into_iter()
                .flatten()
                .map(|one| value(&scop.region, &one.length, &scop.context));
            let lengths: Vec<Int> = lengths.collect::<Result<_>>()?;
            let size = i128::from(variable.element.size().unwrap_or(16));
            let bytes =
                lengths.iter().try_fold(size, |bytes, length| bytes.checked_mul(length.as_constant()?));
            let lengths: Vec<_> = lengths.iter().map(|length| printer.int(length)).collect();
            let mut heap = None;
            if bytes.is_none_or(|bytes| bytes > SMALL) {
                let factors: String = lengths.iter().map(|length| format!(" * ({length})")).collect();
                let bytes = format!("(double)sizeof({}){factors}", variable.element);
                heap = Some(memory.block(printer, &variable.name, &bytes, store.is_private, safe));
            }
            memory.temporaries.push(Temporary { store, element: &variable.element, lengths, heap });
        }
        if code.scratch() > 0 {
            memory.scratch =
                Some(memory.block(printer, "scratch", &format!("{}.0", code.scratch()), true, safe));
        }
        Ok(memory)
    }

    /// Prints the allocation of `bytes`, once or for each thread.
    fn block(
        &mut self,
        printer: &mut Printer,
        stem: &str,
        bytes: &str,
        is_private: bool,
        safe: &mut String,
    ) -> (String, String) {
        let team = self.team.as_ref().filter(|_| is_private);
        let copies = team.map(|team| format!("{team} * ")).unwrap_or_default();
        if team.is_some() {
            self.thread.get_or_insert_with(|| declare_thread(printer));
        }
        let (block, size) =
            (printer.fresh(&format!("{stem}_block")), printer.fresh(&format!("{stem}_bytes")));
        let fits = format!("{copies}{bytes} <= {STORE_LIMIT}");
        let test = if safe == "1" { fits } else { format!("{safe} && {fits}") };
        printer.line(format!("long {size} = {test} ? ((long)({bytes}) + {}) & -{LINE} : 0;", LINE - 1));
        printer.line(format!("void *{block} = {size} ? __builtin_malloc({copies}{size} + {LINE}) : 0;"));
        if safe == "1" {
            *safe = printer.fresh("safe");
            printer.line(format!("int {safe} = {block} != 0;"));
        } else {
            printer.line(format!("{safe} = {block} != 0;"));
        }
        (block, size)
    }

    /// Declares the temporaries for the thread that reached the region.
    pub(super) fn declare(&self, printer: &mut Printer) {
        self.temporaries.iter().for_each(|one| one.declare(printer, None));
        self.declare_scratch(printer, false);
    }

    /// Declares [`SCRATCH`], for the thread that reached the region or for one of a team.
    pub fn declare_scratch(&self, printer: &mut Printer, is_in_team: bool) {
        let Some(heap) = &self.scratch else { return };
        let name = printer.definition(SCRATCH, "scratch", "@", &[]);
        let start = address(heap, self.thread.as_deref().filter(|_| is_in_team));
        printer.line(format!("char *{name} __attribute__((__unused__)) = {start};"));
    }

    /// Declares a thread's own copies of the temporaries among `used`.
    pub fn declare_private(&self, printer: &mut Printer, used: &BTreeSet<VarId>) {
        self.private(used).for_each(|one| one.declare(printer, self.thread.as_deref()));
    }

    fn private(&self, used: &BTreeSet<VarId>) -> impl Iterator<Item = &Temporary<'a>> {
        self.temporaries.iter().filter(|one| one.store.is_private && used.contains(&one.store.variable))
    }

    pub fn is_shared_pointer(&self, id: VarId) -> bool {
        self.temporaries
            .iter()
            .any(|one| one.store.variable == id && !one.store.is_private && one.heap.is_some())
    }

    pub(super) fn free(&self, printer: &mut Printer) {
        for (block, _) in self.temporaries.iter().filter_map(|one| one.heap.as_ref()).chain(&self.scratch) {
            printer.line(format!("__builtin_free({block});"));
        }
        if let Some(thread) = &self.thread {
            printer.line(format!("#undef {thread}"));
        }
    }
}

/// Prints and returns the name for [`Memory::thread`].
fn declare_thread(printer: &mut Printer) -> String {
    let thread = printer.fresh("scopc_thread");
    printer.line("#ifdef _OPENMP");
    printer.line("extern int omp_get_thread_num(void);");
    printer.line(format!("#define {thread} omp_get_thread_num()"));
    printer.line("#else");
    printer.line(format!("#define {thread} 0"));
    printer.line("#endif");
    thread
}

/// That of one thread's copy in an allocation.
fn address((block, size): &(String, String), thread: Option<&str>) -> String {
    let offset = thread.map(|thread| format!(" + {thread} * {size}")).unwrap_or_default();
    format!("(void *)((((unsigned long){block} + {}) & -{LINE}){offset})", LINE - 1)
}

impl Temporary<'_> {
    fn declare(&self, printer: &mut Printer, thread: Option<&str>) {
        let (name, element) = (printer.rename(self.store.variable), self.element);
        let extents =
            |lengths: &[String]| lengths.iter().map(|length| format!("[{length}]")).collect::<String>();
        // Where threads have their own, the first is only for loops that turn out to need no threads.
        let unused =
            if self.store.is_private && thread.is_none() { " __attribute__((__unused__))" } else { "" };
        printer.line(match &self.heap {
            // A reduction reads it even where no iteration runs.
            None if self.lengths.is_empty() && element.scalar().is_some() => {
                format!("{element} {name}{unused} = 0;")
            }
            None => format!("{element} {name}{}{unused};", extents(&self.lengths)),
            Some(heap) => {
                let cast = if printer.is_cpp { format!("(__typeof__({name}))") } else { String::new() };
                let start = cast + &address(heap, thread);
                format!("{element} (*__restrict {name}){}{unused} = {start};", extents(&self.lengths[1..]))
            }
        });
    }
}
