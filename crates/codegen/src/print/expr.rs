//! Prints expressions, with the parentheses that C's grammar or a compiler's warnings ask for.

use scopc_frontend::{BinaryOp, Layout, Scalar, Type, VarId};

use super::Printer;
use crate::names::Named;
use crate::{Atom, Condition, Int, Relation, Shared, Value, VectorOp};

static MIN: Shared =
    Shared { stem: "scopc_min", lines: |name| vec![format!("#define {name}(x, y) ((x) < (y) ? (x) : (y))")] };
static MAX: Shared =
    Shared { stem: "scopc_max", lines: |name| vec![format!("#define {name}(x, y) ((x) > (y) ? (x) : (y))")] };
static FLOOR: Shared = Shared {
    stem: "scopc_floor",
    lines: |name| vec![format!("#define {name}(x, y) ((x) / (y) - ((x) % (y) < 0))")],
};

/// How tightly an expression binds, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Comma,
    Assignment,
    Conditional,
    Or,
    And,
    Bitwise,
    Comparison,
    Shift,
    Sum,
    Product,
    Unary,
    Postfix,
}

struct Text(Level, String);

impl Text {
    fn at(self, least: Level) -> String {
        if self.0 < least { format!("({})", self.1) } else { self.1 }
    }
}

/// The level of `op`, and those that its operands need.
fn levels(op: BinaryOp) -> (Level, Level, Level) {
    use BinaryOp::*;
    match op {
        Mul | Div | Rem => (Level::Product, Level::Product, Level::Unary),
        Add | Sub => (Level::Sum, Level::Sum, Level::Product),
        Shl | Shr => (Level::Shift, Level::Product, Level::Product),
        Lt | Gt | Le | Ge | Eq | Ne => (Level::Comparison, Level::Shift, Level::Shift),
        BitAnd | BitXor | BitOr => (Level::Bitwise, Level::Product, Level::Product),
        And => (Level::And, Level::And, Level::Bitwise),
        Or => (Level::Or, Level::Bitwise, Level::Bitwise),
        Comma => (Level::Comma, Level::Comma, Level::Assignment),
    }
}

fn binary(op: BinaryOp, a: Text, b: Text) -> Text {
    let (level, left, right) = levels(op);
    let space = if op == BinaryOp::Comma { "" } else { " " };
    Text(level, format!("{}{space}{} {}", a.at(left), op.symbol(), b.at(right)))
}

fn conditional(test: Text, a: Text, b: Text) -> Text {
    Text(
        Level::Conditional,
        format!("{} ? {} : {}", test.at(Level::Or), a.at(Level::Or), b.at(Level::Conditional)),
    )
}

fn number(value: i128) -> Text {
    Text(if value < 0 { Level::Unary } else { Level::Postfix }, value.to_string())
}

fn cast(ty: impl Into<Type>, value: Text) -> Text {
    Text(Level::Unary, format!("({}){}", ty.into(), value.at(Level::Unary)))
}

impl Printer<'_> {
    pub fn value(&self, value: &Value) -> String {
        self.value_text(value).1
    }

    /// The text of `value` after the `=` of a declaration.
    pub(super) fn initialiser(&self, value: &Value) -> String {
        self.value_text(value).at(Level::Assignment)
    }

    /// The text of `int`, which can be an operand of a comparison.
    pub fn int(&self, int: &Int) -> String {
        self.whole(int).1
    }

    /// The text of `condition`, which can be an operand of `&&`.
    pub fn condition(&self, condition: &Condition) -> String {
        self.condition_text(condition).at(Level::And)
    }

    /// The one subscript in C that stands for `subscripts` of a flat array, or else the first.
    pub fn offset(&self, variable: VarId, subscripts: &[Value]) -> String {
        self.offset_text(variable, subscripts).1
    }

    fn offset_text(&self, variable: VarId, subscripts: &[Value]) -> Text {
        if let (Layout::Strided { strides, .. }, [outer @ .., Value::Int(last)]) =
            (&self.region.variable(variable).layout, subscripts)
        {
            let moved =
                outer.iter().zip(strides).filter(|(subscript, _)| **subscript != Value::Int(0.into()));
            let terms = moved.map(|(subscript, stride)| {
                binary(BinaryOp::Mul, self.value_text(subscript), self.sum(&stride.into(), true))
            });
            return terms
                .chain([self.sum(last, true)])
                .reduce(|a, b| binary(BinaryOp::Add, a, b))
                .expect("there is a last subscript");
        }
        let (Layout::Flat { pitches, .. }, [outer @ .., Value::Int(last)]) =
            (&self.region.variable(variable).layout, subscripts)
        else {
            return self.value_text(&subscripts[subscripts.len() - 1]);
        };
        let is_zero = |value: &Value| *value == Value::Int(0.into());
        if outer.iter().all(is_zero) {
            return self.sum(last, true);
        }
        let mut row = self.offset_text(variable, outer);
        let pitch = self.whole(&(&pitches[outer.len() - 1]).into());
        if outer.iter().all(|one| matches!(one, Value::Int(int) if int.terms.is_empty())) {
            row = cast(Scalar::Long, row);
        }
        let start = binary(BinaryOp::Mul, row, pitch);
        if *last == 0.into() { start } else { binary(BinaryOp::Add, start, self.whole(last)) }
    }

    /// The place of a store.
    fn target(&self, place: &Value) -> Text {
        fn root(place: &Value) -> Option<VarId> {
            match place {
                Value::Element(element) => Some(element.variable),
                Value::Variable(id) => Some(*id),
                _ => root(place.operands().first()?),
            }
        }
        fn has_index(place: &Value) -> bool {
            matches!(place, Value::Index(..)) || matches!(place, Value::Member(whole, _) if has_index(whole))
        }
        let text = self.value_text(place);
        let variable = root(place).map(|id| self.region.variable(id));
        let is_own = variable.is_some_and(|variable| {
            !variable.is_from_outside() && !variable.ty.is_pointer() && !variable.element.is_pointer()
        });
        if !self.origin.is_some_and(|id| self.watched.contains(&id)) || !has_index(place) || is_own {
            return text;
        }
        let text = text.at(Level::Postfix);
        let name = variable.map_or("a pointer".into(), |variable| variable.stem());
        let store = format!(
            "scopc_probe_store(\"{name}\", (void *)&{text}, sizeof {text}, __builtin_classify_type({text}))"
        );
        Text(Level::Unary, format!("*(__typeof__({text}) *){store}"))
    }

    /// Declares a copy of a number or a pointer, which then stands for it up to the end of the current block. It is 0
    /// unless `is_safe`.
    pub fn copy(&mut self, id: VarId, is_safe: Option<&str>) {
        let variable = self.region.variable(id);
        let text = self.variable(id).to_owned();
        let ty = variable.ty.scalar().map_or(format!("__typeof__(&{text}[0])"), |ty| ty.name().into());
        let name = self.names.bind(Named::Variable(id), &variable.stem());
        let value = is_safe.map_or(text.clone(), |is_safe| format!("{is_safe} ? {text} : 0"));
        self.line(format!("{ty} {name} __attribute__((__unused__)) = {value};"));
    }

    fn list(&self, items: &[Value]) -> String {
        Vec::from_iter(items.iter().map(|item| self.initialiser(item))).join(", ")
    }

    fn vector(&self, element: Scalar, op: &VectorOp) -> Text {
        let ty = self.vector_type(element);
        let operand = |value| self.value_text(value).at(Level::Unary);
        match op {
            VectorOp::Zero => Text(Level::Unary, format!("({ty}){{0}}")),
            VectorOp::Lanes(all) => Text(Level::Unary, format!("({ty}){{{}}}", self.list(all))),
            VectorOp::At(first) => Text(Level::Unary, format!("*({ty} *)&{}", operand(first))),
            VectorOp::Bits(other) => Text(Level::Unary, format!("({ty}){}", operand(other))),
            VectorOp::Apply(function, operands) => {
                Text(Level::Postfix, format!("(({ty}){}({}))", self.shared(function), self.list(operands)))
            }
            VectorOp::Convert(other) => {
                Text(Level::Postfix, format!("__builtin_convertvector({}, {ty})", self.initialiser(other)))
            }
        }
    }

    fn name(&self, what: Named) -> Text {
        Text(Level::Postfix, self.names.get(what).expect("names are bound before their use").to_owned())
    }

    fn value_text(&self, value: &Value) -> Text {
        let text = |operand: &Value| self.value_text(operand);
        match value {
            Value::Element(element) if self.region.variable(element.variable).layout.is_flat() => {
                let offset = self.offset_text(element.variable, &element.subscripts).1;
                Text(Level::Postfix, format!("{}[{offset}]", self.variable(element.variable)))
            }
            Value::Element(element) => {
                let subscripts =
                    element.subscripts.iter().map(|subscript| format!("[{}]", text(subscript).1));
                Text(
                    Level::Postfix,
                    format!("{}{}", self.variable(element.variable), subscripts.collect::<String>()),
                )
            }
            Value::Variable(id) => Text(Level::Postfix, self.variable(*id).to_owned()),
            Value::Member(a, name) => Text(Level::Postfix, format!("{}.{name}", text(a).at(Level::Postfix))),
            Value::Index(a, b) => {
                Text(Level::Postfix, format!("{}[{}]", text(a).at(Level::Postfix), text(b).1))
            }
            Value::Address(a) => Text(Level::Unary, format!("&{}", text(a).at(Level::Postfix))),
            Value::SizeOf(a) => Text(Level::Unary, format!("sizeof {}", text(a).at(Level::Unary))),
            Value::Temporary(id) => self.name(Named::Temporary(*id)),
            Value::Symbol(name) => Text(Level::Postfix, name.clone()),
            Value::Shared(shared) => Text(Level::Postfix, self.shared(shared)),
            Value::Int(int) => self.whole(int),
            Value::Test(condition) => self.condition_text(condition),
            Value::Literal(spelling) => {
                let is_token = spelling
                    .starts_with(|first: char| first.is_ascii_alphanumeric() || ".'\"".contains(first));
                Text(if is_token { Level::Postfix } else { Level::Unary }, spelling.clone())
            }
            Value::Unary(op, a) if op.step().is_some() && !op.is_postfix() => {
                Text(Level::Unary, op.symbol().to_owned() + &self.target(a).at(Level::Postfix))
            }
            Value::Unary(op, a) if op.is_postfix() => {
                Text(Level::Postfix, self.target(a).at(Level::Postfix) + op.symbol())
            }
            Value::Unary(op, a) => Text(Level::Unary, op.symbol().to_owned() + &text(a).at(Level::Postfix)),
            Value::Binary(op, a, b) => binary(*op, text(a), text(b)),
            Value::Assign(op, a, b) => {
                let op = op.map_or("", BinaryOp::symbol);
                Text(
                    Level::Assignment,
                    format!("{} {op}= {}", self.target(a).at(Level::Unary), text(b).at(Level::Assignment)),
                )
            }
            Value::Conditional(test, a, b) => conditional(text(test), text(a), text(b)),
            Value::Call(name, arguments) => Text(Level::Postfix, format!("{name}({})", self.list(arguments))),
            Value::Apply(callee, arguments) => Text(
                Level::Postfix,
                match **callee {
                    Value::Temporary(_) | Value::Shared(_) => {
                        format!("{}({})", text(callee).1, self.list(arguments))
                    }
                    // A macro may have the name of the user's pointer.
                    _ => format!("({})({})", text(callee).1, self.list(arguments)),
                },
            ),
            Value::Cast(ty, a) => cast(ty.clone(), text(a)),
            Value::List(items) => Text(Level::Postfix, format!("{{{}}}", self.list(items))),
            Value::Vector(element, op) => self.vector(*element, op),
        }
    }

    fn condition_text(&self, condition: &Condition) -> Text {
        match condition {
            Condition::Always(holds) => number((*holds).into()),
            Condition::And(a, b) => binary(BinaryOp::And, self.condition_text(a), self.condition_text(b)),
            Condition::Or(a, b) => binary(BinaryOp::Or, self.condition_text(a), self.condition_text(b)),
            Condition::Compare(a, relation, b) => {
                let op = match relation {
                    Relation::Less => BinaryOp::Lt,
                    Relation::AtMost => BinaryOp::Le,
                    Relation::Equal => BinaryOp::Eq,
                    Relation::AtLeast => BinaryOp::Ge,
                    Relation::Greater => BinaryOp::Gt,
                };
                binary(op, self.whole(a), self.whole(b))
            }
        }
    }

    /// `int` where no arithmetic follows, so that a lone signed parameter needs no cast.
    fn whole(&self, int: &Int) -> Text {
        let is_alone = int.constant == 0 && int.terms.values().eq([&1]);
        self.sum(int, !is_alone)
    }

    /// Whether `int` is made of narrow counters, and so small that C's `int` holds each step of it.
    fn is_small(&self, int: &Int) -> bool {
        let bounds = int.bounds(&|counter| self.small.get(&counter).copied());
        bounds.is_some_and(|(low, high)| -low.min(0) + high.max(0) + int.constant.abs() < 1 << 30)
    }

    /// With `widen`, the first term is a `long` unless all are small. The later ones then need a cast only
    /// to be multiplied.
    fn sum(&self, int: &Int, widen: bool) -> Text {
        let mut terms: Vec<_> = int.terms.iter().collect();
        terms.sort_by_key(|(_, factor)| **factor < 0);
        let mut all: Option<Text> = None;
        for (atom, factor) in terms {
            let is_short = self.is_small(&atom.clone().into())
                && match all {
                    Some(_) => !self.is_small(&(Int::from(atom.clone()) * *factor)),
                    None => !self.is_small(int),
                };
            let atom = self.atom(atom, factor.abs() != 1 || all.is_none() && widen);
            let atom = if is_short { cast(Scalar::Long, atom) } else { atom };
            let term = match if all.is_none() { *factor } else { factor.abs() } {
                1 => atom,
                -1 => Text(Level::Unary, format!("-{}", atom.at(Level::Unary))),
                factor => binary(BinaryOp::Mul, number(factor), atom),
            };
            all = Some(match all {
                Some(all) => binary(if *factor < 0 { BinaryOp::Sub } else { BinaryOp::Add }, all, term),
                None => term,
            });
        }
        match (all, int.constant) {
            (None, constant) => number(constant),
            (Some(all), 0) => all,
            (Some(all), constant @ ..0) => binary(BinaryOp::Sub, all, number(-constant)),
            (Some(all), constant) => binary(BinaryOp::Add, all, number(constant)),
        }
    }

    fn atom(&self, atom: &Atom, widen: bool) -> Text {
        let long = |int: &Int| self.sum(int, true);
        let call = |shared, a: Text, b: Text| {
            Text(Level::Postfix, format!("{}({}, {})", self.shared(shared), a.1, b.1))
        };
        let extreme = |shared, all: &[Int]| {
            let text =
                all.iter().map(long).reduce(|a, b| call(shared, a, b)).expect("an extreme has operands");
            if all.iter().all(|int| self.is_small(int)) { cast(Scalar::Long, text) } else { text }
        };
        match atom {
            Atom::Counter(counter) => self.name(Named::Counter(*counter)),
            Atom::Iterator(_) => unreachable!("lowering replaces every iterator"),
            Atom::Parameter(id) => {
                let name = Text(Level::Postfix, self.variable(*id).to_owned());
                let ty = self.region.variable(*id).integer();
                if ty.is_unsigned() || widen && ty != Scalar::Long { cast(Scalar::Long, name) } else { name }
            }
            Atom::Min(all) => extreme(&MIN, all),
            Atom::Max(all) => extreme(&MAX, all),
            Atom::Floor(a, by) => call(&FLOOR, long(a), number(*by)),
            Atom::Quotient(a, by) => binary(BinaryOp::Div, long(a), number(*by)),
            Atom::Remainder(a, by) => binary(BinaryOp::Rem, long(a), number(*by)),
            Atom::Select(test, a, b) => {
                cast(Scalar::Long, conditional(self.condition_text(test), long(a), long(b)))
            }
        }
    }
}
