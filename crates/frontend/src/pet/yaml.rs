//! pet's file format, as data for serde.

use scopc_isl::{Dim, Error, Result, Set, Space};
use serde::{Deserialize, Serialize};

use super::{
    Access, Array, Expr, ExprKind, Implication, Independence, Loop, Op, Relation, Scop, Statement, Tree,
    TypeDefinition,
};
use crate::{BinaryOp, UnaryOp};

/// Declares mappings whose keys may all be absent, and are left out when they have their default.
macro_rules! mappings {
    ($($(#[$doc:meta])* $visibility:vis $name:ident { $($key:ident: $ty:ty),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        $visibility struct $name {
            $(#[serde(skip_serializing_if = "is_default")] $key: $ty,)*
        }
    )*};
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

type Text = Option<String>;

mappings! {
    /// A scop with pet's keys, in pet's order.
    pub Document {
        start: Option<usize>, end: Option<usize>, indent: Text, context: Text, context_value: Text,
        schedule: Text, types: Vec<TypeData>, arrays: Option<Vec<ArrayData>>,
        statements: Option<Vec<StatementData>>, implications: Vec<ImplicationData>,
        independences: Vec<IndependenceData>,
    }
    TypeData { name: String, definition: String }
    ArrayData {
        context: Text, extent: Text, value_bounds: Text, element_type: String, element_size: Option<u64>,
        element_is_record: u8, live_out: u8, uniquely_defined: u8, declared: u8, exposed: u8, outer: u8,
    }
    StatementData { line: Option<i64>, domain: Text, body: Option<TreeData>, arguments: Vec<ExprData> }
    ImplicationData { satisfied: Option<u8>, extension: Text }
    IndependenceData { filter: Text, local: Text }
    TreeData {
        r#type: String, expr: Option<ExprData>, block: Option<u8>, children: Option<Vec<TreeData>>,
        declared: Option<u8>, variable: Option<ExprData>, initialization: Option<ExprData>,
        condition: Option<ExprData>, increment: Option<ExprData>, body: Option<Box<TreeData>>,
        then: Option<Box<TreeData>>, r#else: Option<Box<TreeData>>,
    }
    ExprData {
        r#type: String, operation: Text, name: Text, type_name: Text, value: Option<Number>, string: Text,
        may_read: Text, may_write: Text, must_write: Text, killed: Text, index: Text, depth: Option<usize>,
        reference: Text, kill: u8, read: Option<u8>, write: Option<u8>, arguments: Vec<ExprData>,
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Number {
    Signed(i64),
    Unsigned(u64),
    Real(f64),
}

fn text(object: &impl ToString) -> Text {
    Some(object.to_string())
}

fn invalid(message: String) -> Error {
    Error::Failed(message)
}

fn needed<'a, T>(key: &str, value: &'a Option<T>) -> Result<&'a T> {
    value.as_ref().ok_or_else(|| invalid(format!("`{key}` is missing")))
}

fn parsed<T: std::str::FromStr>(key: &str, value: &Text) -> Result<T> {
    let value = needed(key, value)?;
    value.parse().map_err(|_| invalid(format!("`{key}` is not in isl's notation: {value}")))
}

fn all<A, B>(items: &[A], convert: impl Fn(&A) -> Result<B>) -> Result<Vec<B>> {
    items.iter().map(convert).collect()
}

impl Document {
    pub fn new(scop: &Scop) -> Result<Document> {
        let definition = |type_definition: &TypeDefinition| TypeData {
            name: type_definition.name.clone(),
            definition: type_definition.definition.clone(),
        };
        let implication = |implication: &Implication| ImplicationData {
            satisfied: Some(implication.satisfied.into()),
            extension: text(&implication.extension),
        };
        let independence = |independence: &Independence| IndependenceData {
            filter: text(&independence.filter),
            local: text(&independence.local),
        };
        Ok(Document {
            start: Some(scop.bytes.start),
            end: Some(scop.bytes.end),
            indent: text(&scop.indent),
            context: text(&scop.context),
            context_value: (!scop.context_value.plain_is_universe()?).then(|| scop.context_value.to_string()),
            schedule: text(&scop.schedule),
            types: scop.types.iter().map(definition).collect(),
            arrays: Some(scop.arrays.iter().map(ArrayData::new).collect()),
            statements: Some(all(&scop.statements, StatementData::new)?),
            implications: scop.implications.iter().map(implication).collect(),
            independences: scop.independences.iter().map(independence).collect(),
        })
    }

    /// Fails with a message that names the key at fault.
    pub fn scop(&self) -> Result<Scop> {
        let definition = |type_data: &TypeData| TypeDefinition {
            name: type_data.name.clone(),
            definition: type_data.definition.clone(),
        };
        Ok(Scop {
            function: None,
            bytes: self.start.unwrap_or(0)..self.end.unwrap_or(0),
            indent: self.indent.clone().unwrap_or_default(),
            context: parsed("context", &self.context)?,
            context_value: match self.context_value {
                Some(_) => parsed("context_value", &self.context_value)?,
                None => Set::universe(&Space::unit()?)?,
            },
            schedule: parsed("schedule", &self.schedule)?,
            types: self.types.iter().map(definition).collect(),
            arrays: all(self.arrays.as_deref().unwrap_or_default(), ArrayData::array)?,
            statements: all(needed("statements", &self.statements)?, StatementData::statement)?,
            implications: all(&self.implications, |implication_data| {
                let satisfied = *needed("satisfied", &implication_data.satisfied)? != 0;
                Ok(Implication { satisfied, extension: parsed("extension", &implication_data.extension)? })
            })?,
            independences: all(&self.independences, |independence_data| {
                Ok(Independence {
                    filter: parsed("filter", &independence_data.filter)?,
                    local: parsed("local", &independence_data.local)?,
                })
            })?,
        })
    }
}

impl ArrayData {
    fn new(array: &Array) -> ArrayData {
        ArrayData {
            context: text(&array.context),
            extent: text(&array.extent),
            value_bounds: array.value_bounds.as_ref().and_then(text),
            element_type: array.element_type.clone(),
            element_size: Some(array.element_size),
            element_is_record: array.element_is_record.into(),
            live_out: array.live_out.into(),
            uniquely_defined: array.uniquely_defined.into(),
            declared: array.declared.into(),
            exposed: array.exposed.into(),
            outer: array.outer.into(),
        }
    }

    fn array(&self) -> Result<Array> {
        Ok(Array {
            context: parsed("context", &self.context)?,
            extent: parsed("extent", &self.extent)?,
            value_bounds: self
                .value_bounds
                .as_ref()
                .map(|_| parsed("value_bounds", &self.value_bounds))
                .transpose()?,
            element_type: self.element_type.clone(),
            element_size: *needed("element_size", &self.element_size)?,
            element_is_record: self.element_is_record != 0,
            live_out: self.live_out != 0,
            uniquely_defined: self.uniquely_defined != 0,
            declared: self.declared != 0,
            exposed: self.exposed != 0,
            outer: self.outer != 0,
        })
    }
}

/// Fails unless `domain` has a value for each of `count` arguments.
fn check_arguments(key: &str, domain: &Space, count: usize) -> Result<()> {
    let values = if domain.is_wrapping()? { domain.unwrap()?.dim(Dim::Out)? } else { 0 };
    if values == count {
        Ok(())
    } else {
        Err(invalid(format!("`{key}` is on {domain}, but there are {count} arguments")))
    }
}

impl StatementData {
    fn new(statement: &Statement) -> Result<StatementData> {
        Ok(StatementData {
            line: Some(statement.line.map_or(-1, |line| line as i64)),
            domain: text(&statement.domain),
            body: Some(TreeData::new(&statement.body)?),
            arguments: all(&statement.arguments, ExprData::new)?,
        })
    }

    fn statement(&self) -> Result<Statement> {
        let domain: Set = parsed("domain", &self.domain)?;
        check_arguments("domain", &domain.space()?, self.arguments.len())?;
        Ok(Statement {
            line: self.line.and_then(|line| line.try_into().ok()),
            domain,
            body: needed("body", &self.body)?.tree()?,
            arguments: all(&self.arguments, ExprData::expr)?,
        })
    }
}

impl TreeData {
    fn new(tree: &Tree) -> Result<TreeData> {
        let (exprs, trees) = tree.parts();
        let mut exprs = all(&exprs, |expr| ExprData::new(expr))?.into_iter();
        let mut trees = all(&trees, |tree| TreeData::new(tree))?.into_iter();
        let mut data = TreeData { r#type: tree.type_name().into(), ..TreeData::default() };
        match tree {
            Tree::Expression(_) => data.expr = exprs.next(),
            Tree::Block(_, scoped) => {
                (data.block, data.children) = (Some((*scoped).into()), Some(trees.collect()))
            }
            Tree::Declaration(..) => (data.variable, data.initialization) = (exprs.next(), exprs.next()),
            Tree::If(..) => {
                data.condition = exprs.next();
                (data.then, data.r#else) = (trees.next().map(Box::new), trees.next().map(Box::new));
            }
            Tree::For(inner) => {
                (data.declared, data.body) = (Some(inner.declared.into()), trees.next().map(Box::new));
                [data.variable, data.initialization, data.condition, data.increment] =
                    [(); 4].map(|()| exprs.next());
            }
            Tree::While(..) => (data.condition, data.body) = (exprs.next(), trees.next().map(Box::new)),
            Tree::Break | Tree::Continue => {}
        }
        Ok(data)
    }

    fn tree(&self) -> Result<Tree> {
        let expr = |key, data: &Option<ExprData>| needed(key, data)?.expr();
        let child = |key, data: &Option<Box<TreeData>>| needed(key, data)?.tree().map(Box::new);
        let variable = || expr("variable", &self.variable);
        let initialization = || expr("initialization", &self.initialization);
        let condition = || expr("condition", &self.condition);
        let body = || child("body", &self.body);
        Ok(match &self.r#type[..] {
            "expression" => Tree::Expression(expr("expr", &self.expr)?),
            "block" => Tree::Block(
                all(self.children.as_deref().unwrap_or_default(), TreeData::tree)?,
                self.block == Some(1),
            ),
            "declaration" => Tree::Declaration(variable()?, None),
            "declaration-init" => Tree::Declaration(variable()?, Some(initialization()?)),
            "if" => Tree::If(condition()?, child("then", &self.then)?, None),
            "if-else" => {
                Tree::If(condition()?, child("then", &self.then)?, Some(child("else", &self.r#else)?))
            }
            "for" => Tree::For(Box::new(Loop {
                declared: self.declared == Some(1),
                variable: variable()?,
                initialization: initialization()?,
                condition: condition()?,
                increment: expr("increment", &self.increment)?,
                body: *body()?,
            })),
            "while" => Tree::While(Some(condition()?), body()?),
            "infinite-loop" => Tree::While(None, body()?),
            "break" => Tree::Break,
            "continue" => Tree::Continue,
            other => return Err(invalid(format!("`{other}` is not a type of tree"))),
        })
    }
}

fn operation(symbol: &str, operands: usize) -> Option<Op> {
    use BinaryOp::*;
    let unary =
        [UnaryOp::Minus, UnaryOp::Complement, UnaryOp::Not, UnaryOp::PostIncrement, UnaryOp::PostDecrement];
    let binary = [Mul, Div, Rem, Add, Sub, Shl, Shr, Lt, Gt, Le, Ge, Eq, Ne, BitAnd, BitXor, BitOr, And, Or];
    let candidates = match operands {
        1 => [&unary.map(Op::Unary)[..], &[Op::AddressOf, Op::Assume, Op::Kill]].concat(),
        2 => [&binary.map(Op::Binary)[..], &[Op::Assign(None)], &binary.map(|op| Op::Assign(Some(op)))]
            .concat(),
        3 => vec![Op::Conditional],
        _ => Vec::new(),
    };
    candidates.into_iter().find(|op| op.to_string() == symbol)
}

impl ExprData {
    fn new(expr: &Expr) -> Result<ExprData> {
        let mut data = ExprData { arguments: all(expr.arguments(), ExprData::new)?, ..ExprData::default() };
        let kind;
        match &expr.kind {
            ExprKind::Op(op, _) => (kind, data.operation) = ("op", text(op)),
            ExprKind::Call(name, _) => (kind, data.name) = ("call", text(name)),
            ExprKind::Cast(name, _) => (kind, data.type_name) = ("cast", text(name)),
            ExprKind::Int(value) => {
                (kind, data.value) = (
                    "int",
                    Some(i64::try_from(*value).map_or(Number::Unsigned(*value as u64), Number::Signed)),
                );
            }
            ExprKind::Double(value, spelling) => {
                // pet prints six digits, and its comparer holds those against ours.
                let rounded = format!("{value:.5e}").parse().ok().map(Number::Real);
                (kind, data.value, data.string) = ("double", rounded, text(spelling));
            }
            ExprKind::Access(access) => {
                let stated = |at: usize| {
                    access.stated[at].as_ref().filter(|_| access.has(Relation::ALL[at])).and_then(text)
                };
                [data.may_read, data.may_write, data.must_write, data.killed] = [0, 1, 2, 3].map(stated);
                (kind, data.index, data.reference) =
                    ("access", text(&access.index), access.reference.clone());
                data.depth = (access.depth != access.index.size()?).then_some(access.depth);
                data.kill = access.kill.into();
                [data.read, data.write] =
                    [access.read, access.write].map(|flag| (!access.kill).then_some(flag.into()));
            }
        }
        Ok(ExprData { r#type: kind.into(), ..data })
    }

    fn expr(&self) -> Result<Expr> {
        let mut arguments = all(&self.arguments, ExprData::expr)?;
        let kind = match (&self.r#type[..], self.value) {
            ("op", _) => {
                let symbol = needed("operation", &self.operation)?;
                let count = arguments.len();
                let unknown = || invalid(format!("`{symbol}` is not an operation on {count} arguments"));
                ExprKind::Op(operation(symbol, count).ok_or_else(unknown)?, arguments)
            }
            ("call", _) => ExprKind::Call(needed("name", &self.name)?.clone(), arguments),
            ("cast", _) if arguments.len() == 1 => {
                ExprKind::Cast(needed("type_name", &self.type_name)?.clone(), arguments.remove(0).into())
            }
            ("int", Some(Number::Signed(value))) => ExprKind::Int(value.into()),
            ("int", Some(Number::Unsigned(value))) => ExprKind::Int(value.into()),
            ("double", _) => {
                let spelling = needed("string", &self.string)?;
                ExprKind::Double(crate::c::float_value(spelling), spelling.clone())
            }
            ("access", _) => ExprKind::Access(self.access(arguments)?.into()),
            (other, _) => {
                return Err(invalid(format!("an expression of type `{other}` is unknown or incomplete")));
            }
        };
        Ok(kind.into())
    }

    fn access(&self, arguments: Vec<Expr>) -> Result<Access> {
        let mut access = Access::reading(parsed("index", &self.index)?)?;
        check_arguments("index", &access.index.space()?.domain()?, arguments.len())?;
        for (at, stated) in
            [&self.may_read, &self.may_write, &self.must_write, &self.killed].into_iter().enumerate()
        {
            access.stated[at] =
                stated.as_ref().map(|_| parsed(Relation::ALL[at].name(), stated)).transpose()?;
        }
        Ok(Access {
            depth: self.depth.unwrap_or(access.depth),
            reference: self.reference.clone(),
            read: self.read == Some(1),
            write: self.write == Some(1),
            kill: self.kill != 0,
            arguments,
            ..access
        })
    }
}
