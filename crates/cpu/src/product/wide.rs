//! A block as a function for wider vectors than the code is built for, which runs where the processor has them.
//!
//! Compilers build for x86-64's oldest vectors unless they are told otherwise. Only gcc can define a function inside
//! another. This one takes all that it needs as arguments, so it needs no trampoline.

use scopc_codegen::{Atom, Condition, Int, Node, Printer, Relation, Value};
use scopc_sched::Run;
use scopc_sched::product::Side;

use super::block::SUMS;
use super::domain::{Range, counter};
use super::vector::WIDTH;
use super::{Index, Kernel, assign, index, substituted};

/// The numbers of the temporaries for the bytes of the processor's vectors, for the rows of a block, and for the
/// macro that calls each function.
const FOUND: usize = 30_000;
const ROWS: usize = 30_001;
const CALLS: usize = 31_000;

/// What the processor must have for vectors of so many bytes, widest first.
const KINDS: [(&str, i64); 2] = [("avx512bw", 64), ("avx2", 32)];

const CAN_WIDEN: &str = "#if defined __GNUC__ && defined __x86_64__ && defined __SSE2__ && !defined __AVX__ \
&& !defined __clang__ && !defined __INTEL_COMPILER && !defined __NVCOMPILER && !defined __cplusplus";

pub struct Function {
    /// The temporary, the stem of the name and the form of each, but for the last.
    parameters: Vec<(usize, &'static str, String)>,
    /// The depth of the counter that the last is: the number of updates.
    count: usize,
    body: Vec<Node>,
}

/// Defines `functions` and the macros that call them. Returns the names of the macros.
pub fn declare(printer: &mut Printer, functions: &[Function]) -> Vec<String> {
    if functions.is_empty() {
        return Vec::new();
    }
    let found = printer.definition(FOUND, "wide", "@", &[]);
    let calls = Vec::from_iter(
        (0..functions.len()).map(|at| printer.definition(CALLS + at, "scopc_block", "@", &[])),
    );
    printer.line(CAN_WIDEN);
    let tests = KINDS.map(|(feature, bytes)| format!("__builtin_cpu_supports(\"{feature}\") ? {bytes} : "));
    printer.line(format!("int {found} __attribute__((__unused__)) = {}0;", tests.concat()));
    for (function, call) in functions.iter().zip(&calls) {
        let [wider, narrower] = KINDS.map(|(feature, bytes)| function.print(printer, feature, bytes));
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

impl Function {
    /// Prints it for one kind of processor, and returns its name. The original has no fused multiply-add.
    fn print(&self, printer: &mut Printer, feature: &str, bytes: i64) -> String {
        let name = printer.fresh(&format!("block_{bytes}"));
        printer.line(format!(
            "__extension__ __attribute__((__target__(\"{feature}\"), __optimize__(\"fp-contract=off\"), __unused__))"
        ));
        printer.open_with(|printer| {
            let each = self
                .parameters
                .iter()
                .map(|(number, stem, form)| printer.definition(*number, stem, form, &[]));
            let list = Vec::from_iter(each).join(", ");
            (format!("void {name}({list}, long {})", printer.counter(self.count, "count")), ())
        });
        let width = printer.definition(WIDTH, "vector_bytes", &format!("enum {{ @ = {bytes} }};"), &[]);
        printer.line(width);
        printer.nodes(&self.body, &());
        printer.close();
        name
    }
}

impl Kernel<'_> {
    /// `pass`, which updates a block all through `depths`, or a call for the same where the processor has wider vectors.
    /// `start` gives the first element of each row.
    pub fn widened(&self, pass: Node, depths: &[&Range], start: &dyn Fn(i128) -> Value) -> Vec<Node> {
        let (true, [outer @ .., inner]) = (self.product.is_wide, depths) else {
            return vec![pass];
        };
        let (formula, ty) = (&self.product.formula, self.product.formula.value.ty);
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        for row in 0..self.product.rows {
            parameters.push((ROWS + row as usize, "row", format!("{} *@", ty.name())));
            arguments.push(start(row.into()));
        }
        for (at, operand) in formula.operands.iter().enumerate() {
            let copy = substituted(self.copy(at, 0.into()), &|atom| {
                (*atom == Atom::Counter(inner.counter)).then(|| inner.first.clone())
            });
            let (stem, star, argument) = match operand.side {
                Side::Fixed => ("fixed", "", copy),
                Side::Rows => ("sliver", "*", Value::Address(copy.into())),
                Side::Columns => ("panel", "*", Value::Address(copy.into())),
            };
            parameters.push((at, stem, format!("{} {star}@", operand.ty.name())));
            arguments.push(argument);
        }
        arguments.push(Value::Int(inner.last.clone() - inner.first.clone() + 1));

        // In the function, the copies start at the block's first update.
        let step = Node::substituted(&self.step(self.product.vectors), &|atom| match self
            .depths()
            .into_iter()
            .find(|one| *atom == Atom::Counter(one.counter))
        {
            Some(range) if range.counter == inner.counter => {
                Some(range.first.clone() + counter(range.counter))
            }
            Some(range) => Some(range.first.clone()),
            None => (Int::from(atom.clone()) == self.at(Index::Left))
                .then(|| self.domain.ranges[1].0.first.clone()),
        });
        let (mut loads, mut stores) = (Vec::new(), Vec::new());
        for (number, (row, column)) in self.places(self.product.vectors).enumerate() {
            let place = self
                .vectors
                .at(ty, index(Value::Temporary(ROWS + row as usize), self.at(Index::Vector) + column));
            loads.push(self.define(SUMS + number, "sum", ty, Some(place.clone())));
            stores.push(assign(place, Value::Temporary(SUMS + number)));
        }
        let updates = Range { counter: inner.counter, first: 0.into(), last: self.at(Index::End) - 1 };
        let body = [loads, vec![self.each(&updates, Run::InOrder, step)], stores].concat();
        let body = [self.vectors.definitions(), vec![self.each_vector(self.product.lanes, body)]].concat();
        let number = self.functions.borrow().len();
        self.functions.borrow_mut().push(Function {
            parameters,
            count: self.depth + Index::End as usize,
            body,
        });

        let call = Node::Do(Value::Form(
            "$$",
            vec![Value::Temporary(CALLS + number), Value::Call(String::new(), arguments)],
        ));
        let has_updates = Condition::compare(inner.first.clone(), Relation::AtMost, inner.last.clone());
        let then = self.nest(outer, Run::InOrder, Node::guarded(has_updates, vec![call], Vec::new()));
        vec![Node::If { condition: Value::Temporary(FOUND), then, otherwise: vec![pass] }]
    }
}
