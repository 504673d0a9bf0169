//! Turns a region's typed syntax tree into terms, and hands those to the builder.

mod detect;
mod inline;
mod literal;
mod outside;
mod statement;
mod term;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use bumpalo::Bump;
pub use detect::detected;

use super::term::{Node, NodeKind, Program, Summary, Term, VarId, Variable};
use super::{Scop, build};
use crate::c::Scopes;
use crate::c::syntax::{ObjectId, Stmt};
use crate::text::Site;
use crate::{Diagnostic, Place, Type};

/// pet's options.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// Ignores the pragmas, and takes the first run of supported statements in each function.
    pub autodetect: bool,
    /// Makes one statement of each piece of control that depends on data.
    pub encapsulate_dynamic_control: bool,
    /// Reads `if (c) x = a; else x = b;` as `x = c ? a : b`.
    pub detect_conditional_assignment: bool,
    /// Honours PENCIL's builtins, pragmas and attributes.
    pub pencil: bool,
    /// Leaves the parameter values at which signed arithmetic overflows out of the context.
    pub avoid_signed_overflow: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            autodetect: false,
            encapsulate_dynamic_control: false,
            detect_conditional_assignment: true,
            pencil: true,
            avoid_signed_overflow: true,
        }
    }
}

type Read<T> = Result<T, Diagnostic>;

struct Reader<'a> {
    scopes: Scopes<'a>,
    options: &'a Options,
    variables: Vec<Variable>,
    ids: HashMap<ObjectId, VarId>,
    /// The names of the variables declared so far.
    taken: HashSet<String>,
    /// The variables declared in the function being read, as far as it has been parsed.
    locals: Vec<ObjectId>,
    /// The next number for a variable of that function whose name is taken.
    renamed: usize,
    /// The functions being inlined or summarised, outermost first.
    open: Vec<&'a str>,
    /// What the pointer parameters of inlined functions stand for.
    pointers: HashMap<ObjectId, Term>,
    /// The code of the inlined calls in the current expression statement, if this is one.
    inlined: Option<inline::Inlined>,
    /// How many variables have been made for results and for subscripts, and how many calls inlined.
    counts: inline::Counts,
    summaries: HashMap<&'a str, Option<Rc<Summary>>>,
}

/// The model of the region between a pair of pragmas.
pub fn marked(site: &Site, options: &Options) -> Read<Scop> {
    let arena = Bump::new();
    let mut scopes = Scopes::for_pet(site, &arena);
    let statements = scopes.region()?;
    let mut reader = Reader::new(scopes, options, statements);
    let root = NodeKind::Block(reader.nodes(statements)?, false).into();
    let block = if site.unbraced { 0..0 } else { site.block..site.tokens.start };
    let dead = reader.dead_variables(&root, block, site.tokens.end);
    reader.finish(root, dead, &site.place, site.tokens.clone())
}

impl<'a> Reader<'a> {
    fn new(scopes: Scopes<'a>, options: &'a Options, statements: &'a [Stmt<'a>]) -> Reader<'a> {
        Reader {
            scopes,
            options,
            variables: Vec::new(),
            ids: HashMap::new(),
            taken: HashSet::new(),
            locals: statements.iter().flat_map(Stmt::declared).collect(),
            renamed: 0,
            open: Vec::new(),
            pointers: HashMap::new(),
            inlined: None,
            counts: Default::default(),
            summaries: HashMap::new(),
        }
    }

    fn finish(
        mut self,
        root: Node,
        dead: Vec<VarId>,
        place: &Place,
        tokens: std::ops::Range<usize>,
    ) -> Read<Scop> {
        let pragmas = self.pragmas(tokens)?;
        let program = Program { variables: self.variables, root, dead, pragmas };
        let scop = build::scop(&program, self.options)
            .map_err(|error| Diagnostic::new(place.pragma, error.to_string()))?;
        let function = Some(self.scopes.site.function_name().to_owned());
        Ok(Scop { function, bytes: place.whole.range(), indent: place.indent.clone(), ..scop })
    }

    fn new_variable(&mut self, name: String, ty: &Type) -> VarId {
        self.variables.push(Variable { name, ty: ty.clone(), lengths: HashMap::new() });
        VarId(self.variables.len() - 1)
    }

    fn variable(&mut self, object: ObjectId) -> VarId {
        if let Some(id) = self.ids.get(&object) {
            return *id;
        }
        let crate::c::Object { name, ty, .. } = self.scopes.object(object).clone();
        let id = self.new_variable(name, &ty);
        self.ids.insert(object, id);
        self.scopes.complete(ty.layers().1);
        let inlined = self.inlined.take();
        for (_, at) in ty.variable_lengths() {
            if let Some(Ok(length)) = self.scopes.lengths[at].0.map(|length| self.term(length)) {
                self.variables[id.0].lengths.insert(at, length);
            }
        }
        self.inlined = inlined;
        id
    }
}
