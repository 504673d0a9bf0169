//! A block as a function for wider vectors than the code is built for, which runs where the processor has them.
//!
//! Compilers build for x86-64's oldest vectors unless they are told otherwise. Only gcc can define a function inside
//! another. This one takes all that it needs as arguments, so it needs no trampoline.

use scopc_codegen::{
    Atom, Condition, CounterId, Definition, Ids, Int, Name, Node, Printer, Relation, Scope, TempId, Ty,
    Value, verify,
};
use scopc_sched::Run;
use scopc_sched::product::Side;
use scopc_scop::Result;

use super::domain::Range;
use super::{Index, Kernel};

/// What the processor must have for vectors of so many bytes, widest first.
const KINDS: [(&str, i64); 2] = [("avx512bw", 64), ("avx2", 32)];

const CAN_WIDEN: &str = "#if defined __GNUC__ && defined __x86_64__ && defined __SSE2__ && !defined __AVX__ \
&& !defined __clang__ && !defined __INTEL_COMPILER && !defined __NVCOMPILER && !defined __cplusplus";

/// Those of one region.
pub struct Functions {
    /// The bytes of the processor's vectors, or 0 if they are no wider than the build's.
    found: TempId,
    /// The constant for those of each version.
    width: TempId,
    all: Vec<Function>,
}

struct Function {
    /// The macro that calls the right version.
    call: TempId,
    parameters: Vec<Definition>,
    /// The last parameter: the number of updates.
    count: CounterId,
    body: Vec<Node>,
}

impl Functions {
    pub fn new(ids: &Ids) -> Functions {
        Functions { found: ids.temporary(), width: ids.temporary(), all: Vec::new() }
    }

    /// What [`Functions::declare`] declares.
    pub fn in_scope(&self) -> Vec<(TempId, Ty)> {
        self.all
            .iter()
            .flat_map(|function| [self.found, function.call])
            .map(|id| (id, Ty::Inferred))
            .collect()
    }

    /// A function sees nothing but its parameters.
    pub fn verify(&self) -> Result<()> {
        self.all.iter().try_for_each(|function| {
            let own = function.parameters.iter().filter_map(|parameter| match parameter.name {
                Name::Temporary(id, _) => Some((id, parameter.ty.clone())),
                Name::Variable(_) => None,
            });
            let temporaries = own.chain([(self.width, Ty::Constant)]).collect();
            verify(
                "wide",
                &function.body,
                &Scope { counters: vec![function.count], temporaries, ..Scope::default() },
            )
        })
    }

    /// Defines the functions and the macros that call them. Returns the names of the macros.
    pub fn declare(&self, printer: &mut Printer) -> Vec<String> {
        if self.all.is_empty() {
            return Vec::new();
        }
        let found = printer.temporary(self.found, "wide");
        let calls =
            Vec::from_iter(self.all.iter().map(|function| printer.temporary(function.call, "scopc_block")));
        printer.line("/* The blocks of products, for processors with wider vectors than this build has. */");
        printer.line(CAN_WIDEN);
        let tests =
            KINDS.map(|(feature, bytes)| format!("__builtin_cpu_supports(\"{feature}\") ? {bytes} : "));
        printer.line(format!("int {found} __attribute__((__unused__)) = {}0;", tests.concat()));
        for (function, call) in self.all.iter().zip(&calls) {
            let [wider, narrower] =
                KINDS.map(|(feature, bytes)| self.print(printer, function, feature, bytes));
            let widest = KINDS[0].1;
            printer.line(format!(
                "#define {call}(...) ({found} == {widest} ? {wider}(__VA_ARGS__) : {narrower}(__VA_ARGS__))"
            ));
        }
        printer.line("#else");
        printer.line(format!("enum {{ {found} = 0 }};"));
        calls.iter().for_each(|call| printer.line(format!("#define {call}(...) ((void)0)")));
        printer.line("#endif");
        calls
    }

    /// Prints `function` for one kind of processor, and returns its name. The original has no fused multiply-add.
    fn print(&self, printer: &mut Printer, function: &Function, feature: &str, bytes: i64) -> String {
        let name = printer.fresh(&format!("block_{bytes}"));
        printer.line(format!(
            "__extension__ __attribute__((__target__(\"{feature}\"), __optimize__(\"fp-contract=off\"), __unused__))"
        ));
        printer.open_with(|printer| {
            let list =
                Vec::from_iter(function.parameters.iter().map(|parameter| printer.definition(parameter)))
                    .join(", ");
            (format!("void {name}({list}, long {})", printer.counter(function.count, "count")), ())
        });
        let bytes = Some(Value::int(i128::from(bytes)));
        printer.nodes(&[Definition::temporary(self.width, "vector_bytes", Ty::Constant, bytes).node()]);
        printer.nodes(&function.body);
        printer.close();
        name
    }
}

impl Kernel<'_> {
    /// `pass`, which updates a block all through `depths`, or a call for the same where the processor has wider vectors.
    pub fn widened(&self, pass: Node, depths: &[&Range]) -> Vec<Node> {
        let (true, [outer @ .., inner]) = (self.product.is_wide, depths) else {
            return vec![pass];
        };
        let formula = &self.product.formula;
        let ids = self.workspace.ids;
        let mut parameters = Vec::from_iter(self.define_rows(&|_| None));
        let mut arguments = Vec::from_iter(self.starts.iter().copied().map(Value::Temporary));
        let pointer = |ty| Ty::Pointer(Ty::from(ty).into());
        for (at, operand) in formula.operands.iter().enumerate() {
            let copy = self.copy(at, 0.into()).at(inner.counter, &inner.first);
            let (stem, ty, argument) = match operand.side {
                Side::Fixed => ("fixed", operand.ty.into(), copy),
                Side::Rows => ("sliver", pointer(operand.ty), Value::Address(copy.into())),
                Side::Columns | Side::Elements => ("panel", pointer(operand.ty), Value::Address(copy.into())),
            };
            parameters.push(Definition::temporary(self.copies[at], stem, ty, None));
            arguments.push(argument);
        }
        arguments.push(Value::Int(inner.last.clone() - inner.first.clone() + 1));

        // In the function, the copies start at the block's first update.
        let step = Node::substituted(&self.step(self.product.vectors), &|atom| match self
            .depths()
            .into_iter()
            .find(|one| *atom == Atom::Counter(one.counter))
        {
            Some(range) if range.counter == inner.counter => Some(range.first.clone() + range.counter.int()),
            Some(range) => Some(range.first.clone()),
            None => (Int::from(atom.clone()) == self.at(Index::Left))
                .then(|| self.domain.ranges[1].0.first.clone()),
        });
        let updates = Range { counter: inner.counter, first: 0.into(), last: self.at(Index::End) - 1 };
        let mut functions = self.workspace.wide.borrow_mut();
        let types = self.vectors.definitions(Value::Temporary(functions.width));
        let body = [types, vec![self.pass(vec![self.each(&updates, Run::InOrder, step)])]].concat();
        let call = ids.temporary();
        functions.all.push(Function { call, parameters, count: self.counter(Index::End), body });

        let call = Node::Do(Value::Apply(Value::Temporary(call).into(), arguments));
        let has_updates = Condition::compare(inner.first.clone(), Relation::AtMost, inner.last.clone());
        let then = self.nest(outer, Run::InOrder, Node::guarded(has_updates, vec![call], Vec::new()));
        vec![Node::If { condition: Value::Temporary(functions.found), then, otherwise: vec![pass] }]
    }
}
