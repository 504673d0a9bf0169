//! Names and what they stand for. A declaration outside the region is parsed when first needed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use bumpalo::Bump;
use lang_c::ast::BlockItem;

use super::parse::{self, Fragment};
use super::stores::Defined;
use super::syntax::{Expr, ObjectId, Ty};
use crate::text::{Kind, Site, Unit};
use crate::{Definition, Diagnostic, Origin, Record, Scalar, Span, Storage, Type, TypeKind};

/// A variable or function.
#[derive(Clone, Debug)]
pub struct Object {
    pub name: String,
    pub ty: Type,
    pub storage: Storage,
    pub in_system_header: bool,
    /// The preprocessed token of its name, in its declaration.
    pub token: usize,
    /// For a member that counts as a variable, such as `p->a`, the pointer that leads to it.
    pub base_pointer: Option<String>,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Binding {
    Object(ObjectId),
    Typedef(Type),
    /// A struct or union, and whether it was declared at file scope.
    Tag(Type, bool),
    Enumerator(i128),
    /// Declared in a way that scopc cannot read. It still hides outer declarations.
    Unreadable,
}

pub type Bindings = HashMap<String, Binding>;

/// Words that can start a declaration, beside typedef names.
const DECLARATION_WORDS: &str = "void char short int long float double signed unsigned _Bool _Complex struct union enum \
    const volatile restrict _Atomic typedef extern static auto register inline _Thread_local _Alignas _Noreturn typeof";

/// The declarations around the region, numbered in order: the file's items, the function's parameters, and
/// what precedes the region in its body.
pub struct Scopes<'a> {
    pub site: &'a Site<'a>,
    pub(super) arena: &'a Bump,
    pub objects: Vec<Object>,
    /// The expression behind each [`crate::Extent::Variable`] if it can be read, and its place.
    pub lengths: Vec<(Option<&'a Expr<'a>>, Span)>,
    /// The first token of each of those.
    pub(super) length_tokens: Vec<usize>,
    /// The compound literals whose statement is still being read.
    pub(super) literals: Vec<Defined<'a>>,
    /// The arrays with constant initial values, and the `static` constants.
    pub(super) constants: Vec<Defined<'a>>,
    /// The text of the initialiser of each of those that is declared around the region.
    pub(super) initialisers: HashMap<ObjectId, String>,
    /// The compound literals, which do not live as long in the new code, so that no pointer to them may be kept.
    pub unshared: HashSet<ObjectId>,
    /// Whether calls that only promise something to a compiler are read as `(void)0`.
    pub drops_promises: bool,
    /// Whether what only the normal form can take is unsupported.
    pub is_for_pet: bool,
    /// What the region took from outside, beside its variables.
    pub definitions: Vec<Definition>,
    /// Why each unsupported statement could not be read.
    pub refusals: Vec<Diagnostic>,
    /// The label of each of those that is a `goto`, and the number of labels that have been made up.
    pub(super) gotos: HashMap<usize, &'a str>,
    pub(super) labels: usize,
    /// Why each function that was not inlined was not.
    pub(super) kept_calls: HashMap<String, String>,
    /// The addresses of the expressions that name `volatile` or `_Atomic` objects.
    pub(super) watched: HashSet<usize>,
    types: Vec<Type>,
    parsed: HashMap<usize, Bindings>,
    /// How many of those are being read.
    open_declarations: usize,
    pub(super) state: State,
}

/// The state of reading one outer declaration, or the region.
pub(super) struct State {
    /// How many of the file's items it can see, and how many of the function's declarations.
    pub visible: (usize, usize),
    pub storage: Storage,
    pub in_system_header: bool,
    pub fragment: Option<Rc<Fragment>>,
    pub blocks: Vec<Bindings>,
}

impl State {
    pub fn new(visible: (usize, usize), storage: Storage, in_system_header: bool) -> State {
        State { visible, storage, in_system_header, fragment: None, blocks: vec![Bindings::new()] }
    }
}

/// What is visible at the start of the region.
pub fn at_start(site: &Site) -> (usize, usize) {
    (site.function + 1, site.parameters.len() + site.preceding.len())
}

impl<'a> Scopes<'a> {
    pub fn new(site: &'a Site<'a>, arena: &'a Bump) -> Scopes<'a> {
        Scopes {
            site,
            arena,
            objects: Vec::new(),
            lengths: Vec::new(),
            length_tokens: Vec::new(),
            literals: Vec::new(),
            constants: Vec::new(),
            initialisers: HashMap::new(),
            unshared: HashSet::new(),
            drops_promises: false,
            is_for_pet: false,
            definitions: Vec::new(),
            refusals: Vec::new(),
            gotos: HashMap::new(),
            labels: 0,
            kept_calls: HashMap::new(),
            watched: HashSet::new(),
            types: Vec::new(),
            parsed: HashMap::new(),
            open_declarations: 0,
            state: State::new(at_start(site), Storage::Region, false),
        }
    }

    /// For pet's model of the source as written.
    pub fn for_pet(site: &'a Site<'a>, arena: &'a Bump) -> Scopes<'a> {
        Scopes { is_for_pet: true, ..Scopes::new(site, arena) }
    }

    pub(super) fn unit(&self) -> &'a Unit<'a> {
        self.site.outline.unit
    }

    pub fn object(&self, id: ObjectId) -> &Object {
        &self.objects[id.0]
    }

    pub fn ty(&self, ty: Ty) -> Type {
        match ty {
            Ty::Scalar(scalar) => scalar.into(),
            Ty::Other(at) => self.types[at].clone(),
        }
    }

    pub(super) fn intern(&mut self, ty: &Type) -> Ty {
        ty.scalar().map(Ty::Scalar).unwrap_or_else(|| {
            self.types.push(ty.clone());
            Ty::Other(self.types.len() - 1)
        })
    }

    pub(super) fn in_region(&self) -> bool {
        self.state.storage == Storage::Region
    }

    pub(super) fn fragment(&self) -> &Fragment {
        self.state.fragment.as_ref().expect("nodes come from a fragment")
    }

    pub(super) fn span(&self, node: lang_c::span::Span) -> Span {
        let tokens = self.fragment().tokens(node);
        self.site.span(tokens.start).join(self.site.span(tokens.end - 1))
    }

    pub(super) fn text(&self, node: lang_c::span::Span) -> &'a str {
        self.arena.alloc_str(self.fragment().text(node))
    }

    pub(super) fn unsupported<T>(&self, node: lang_c::span::Span, what: &str) -> Result<T, Diagnostic> {
        Err(Diagnostic::unsupported(self.span(node), what))
    }

    pub(super) fn bind(&mut self, name: &str, binding: Binding) {
        self.state.blocks.last_mut().expect("a block is open").insert(name.to_owned(), binding);
    }

    /// What `name` means here. A tag is looked up with its keyword, as in `enum X`.
    pub(super) fn lookup(&mut self, name: &str) -> Option<Binding> {
        if let Some(binding) = self.state.blocks.iter().rev().find_map(|block| block.get(name)) {
            return Some(binding.clone());
        }
        let binding = self.lookup_outside(name)?;
        match &binding {
            Binding::Typedef(ty) => self.note(Definition::Typedef(name.to_owned(), ty.clone())),
            Binding::Enumerator(value) => self.note(Definition::Enumerator(name.to_owned(), *value)),
            Binding::Object(_) | Binding::Tag(..) | Binding::Unreadable => {}
        }
        Some(binding)
    }

    pub(super) fn note(&mut self, definition: Definition) {
        if self.in_region() && !self.definitions.contains(&definition) {
            self.definitions.push(definition);
        }
    }

    /// The variable or function that `name` means at the start of the region.
    pub fn visible(&mut self, name: &str) -> Option<ObjectId> {
        if let Some(Binding::Object(found)) = self.lookup_at_start(name) { Some(found) } else { None }
    }

    /// Whether the record's name means the record at the start of the region.
    pub fn can_name(&mut self, record: &Record) -> bool {
        let binding = record.name().and_then(|name| self.lookup_at_start(&name));
        matches!(binding, Some(Binding::Tag(ty, _) | Binding::Typedef(ty)) if ty.record() == Some(record))
    }

    /// The variables that the region declares at its top level.
    pub fn is_top_level(&self, object: ObjectId) -> bool {
        matches!(self.state.blocks[0].get(&self.object(object).name), Some(Binding::Object(found)) if *found == object)
    }

    /// The function's parameters, if all can be read.
    pub fn parameters(&mut self) -> Option<Vec<(String, Type)>> {
        let outline = self.site.outline;
        let mut objects = Vec::new();
        for at in 0..self.site.parameters.len() {
            let own = self.bindings(outline.items.len() + at).values().filter_map(|binding| match binding {
                Binding::Object(id) => Some(*id),
                _ => None,
            });
            objects.extend(Some(Vec::from_iter(own)).filter(|all| !all.is_empty())?);
        }
        let objects = self.in_call_order(objects, &outline.items[self.site.function])?;
        Some(
            objects
                .into_iter()
                .map(|id| (self.object(id).name.clone(), self.object(id).ty.clone()))
                .collect(),
        )
    }

    /// The type of the result of the region's function.
    pub fn result_type(&mut self) -> Option<Type> {
        let name = self.site.function_name();
        let Binding::Object(id) = self.bindings(self.site.function).get(name)?.clone() else { return None };
        if let TypeKind::Function(result, _) = &self.object(id).ty.kind {
            Some((**result).clone())
        } else {
            None
        }
    }

    /// Finds nothing from inside an outer declaration, since later ones may need that one.
    pub(super) fn lookup_at_start(&mut self, name: &str) -> Option<Binding> {
        (self.open_declarations == 0).then(|| self.lookup_among(name, at_start(self.site)))?
    }

    pub(super) fn lookup_outside(&mut self, name: &str) -> Option<Binding> {
        self.lookup_among(name, self.state.visible)
    }

    fn lookup_among(&mut self, name: &str, (items, locals): (usize, usize)) -> Option<Binding> {
        let word = name.rsplit(' ').next().unwrap_or(name);
        let first_local = self.site.outline.items.len();
        let is_named = |at: &usize| !self.unit().uses(word, self.declaration(*at).0).is_empty();
        let locals = (first_local..first_local + locals).rev().filter(is_named);
        let in_file = self.site.outline.mentions.get(word).into_iter().flatten().rev();
        let candidates: Vec<_> = locals.chain(in_file.copied().filter(|&at| at < items)).collect();
        candidates.into_iter().find_map(|at| self.bindings(at).get(name).cloned())
    }

    /// The tokens of outer declaration `at`, and where its variables live.
    fn declaration(&self, at: usize) -> (Range<usize>, Storage) {
        let site = self.site;
        let Some(local) = at.checked_sub(site.outline.items.len()) else {
            let item = &site.outline.items[at];
            return (
                if self.is_for_pet { item.tokens.clone() } else { site.outline.header(item) },
                Storage::Global,
            );
        };
        match site.parameters.get(local) {
            Some(tokens) => (tokens.clone(), Storage::Argument),
            None => (site.preceding[local - site.parameters.len()].clone(), Storage::Local),
        }
    }

    /// What outer declaration `at` declares.
    fn bindings(&mut self, at: usize) -> &Bindings {
        if !self.parsed.contains_key(&at) {
            let (tokens, storage) = self.declaration(at);
            let in_system_header = self.unit().origins[tokens.start].in_system_header;
            let local = at.checked_sub(self.site.outline.items.len());
            let visible = local.map_or((at, 0), |local| (self.site.function + 1, local));
            let state = State::new(visible, storage, in_system_header);
            let outer = std::mem::replace(&mut self.state, state);
            self.open_declarations += 1;
            self.read_declaration(tokens);
            self.open_declarations -= 1;
            let bindings = std::mem::replace(&mut self.state, outer).blocks.swap_remove(0);
            self.parsed.insert(at, bindings);
        }
        &self.parsed[&at]
    }

    fn read_declaration(&mut self, mut tokens: Range<usize>) {
        let unit = self.unit();
        while tokens.len() > 2 && unit.tokens[tokens.start + 1].is(":") {
            tokens.start += 2;
        }
        if tokens.is_empty() || self.state.storage == Storage::Local && !self.may_declare(tokens.clone()) {
            return;
        }
        if !self.is_for_pet && self.declare_implicit_int(tokens.clone()) {
            return;
        }
        let suffix = if unit.tokens[tokens.end - 1].is(";") { "" } else { ";" };
        let read = match self.parse(tokens.clone(), suffix).as_deref() {
            Ok([item]) => match &item.node {
                BlockItem::Declaration(declaration) => {
                    self.declare(declaration, &mut |_, _, _| {});
                    true
                }
                BlockItem::StaticAssert(_) => true,
                // Among statements, `T * x;` with an unreadable `T` looks like a product.
                BlockItem::Statement(_) => {
                    unit.tokens[tokens.start..].get(1).is_some_and(|next| !next.is("*"))
                        && self.state.storage == Storage::Local
                }
            },
            _ => false,
        };
        if !read {
            for name in unit.declarable(tokens) {
                self.bind(name, Binding::Unreadable);
            }
        }
    }

    /// Reads an old-style parameter that has no declaration, or a function's header that has no type.
    pub(super) fn declare_implicit_int(&mut self, tokens: Range<usize>) -> bool {
        let all = &self.unit().tokens[tokens.clone()];
        let storage = self.state.storage;
        let at = all.iter().take_while(|token| token.is_any(&["static", "extern"])).count();
        let int = Type::from(Scalar::Int);
        let (name, ty) = match (&all[at..], storage) {
            ([name], Storage::Argument) => (name, int),
            ([name, open, parameters @ .., close], Storage::Global)
                if open.is("(") && close.is(")") && parameters.iter().all(|token| token.nesting() == 0) =>
            {
                (name, TypeKind::Function(int.into(), Vec::new()).into())
            }
            _ => return false,
        };
        let is_new = |name: &&str| {
            !DECLARATION_WORDS.split_whitespace().any(|word| word == *name)
                && !matches!(self.lookup_outside(name), Some(Binding::Typedef(_)))
        };
        name.name().filter(is_new).map(|name| self.new_object(name, ty, storage, tokens.start + at)).is_some()
    }

    /// Whether an item of a block could be a declaration.
    fn may_declare(&mut self, tokens: Range<usize>) -> bool {
        let tokens = &self.unit().tokens[tokens];
        let Some(first) = tokens[0].name() else { return tokens[0].is("[") };
        if ["if", "for", "while", "do", "switch", "return", "goto", "sizeof", "asm", "__asm__"]
            .contains(&first)
        {
            return false;
        }
        DECLARATION_WORDS.split_whitespace().any(|word| word == first)
            || first.starts_with("__")
            || tokens.get(1).is_some_and(|next| next.kind == Kind::Identifier)
            || matches!(self.lookup_outside(first), Some(Binding::Typedef(_) | Binding::Unreadable))
    }

    /// Parses `tokens` as the contents of a block, and makes them the fragment being read.
    pub(super) fn parse(
        &mut self,
        tokens: Range<usize>,
        suffix: &'static str,
    ) -> Result<parse::Items, usize> {
        let names: BTreeSet<_> = self.unit().names(tokens.clone()).collect();
        let is_keyword = |name: &str| DECLARATION_WORDS.split_whitespace().any(|word| word == name);
        let typedefs: Vec<_> = (names.into_iter())
            .filter(|name| {
                !is_keyword(name) && matches!(self.lookup_outside(name), Some(Binding::Typedef(_)))
            })
            .collect();
        let (items, fragment) =
            self.site.outline.parses.get(self.unit(), tokens, suffix, &typedefs, !self.is_for_pet)?;
        self.state.fragment = Some(fragment);
        Ok(items)
    }

    pub(super) fn new_object(
        &mut self,
        name: &str,
        mut ty: Type,
        storage: Storage,
        token: usize,
    ) -> ObjectId {
        let private =
            |pragma: &&crate::text::Pragma| pragma.words.iter().any(|word| word.is("threadprivate"));
        if self
            .unit()
            .pragmas
            .iter()
            .filter(private)
            .any(|pragma| pragma.words.iter().any(|word| word.is(name)))
        {
            ty = TypeKind::Opaque("a thread-local variable").into();
        }
        let id = ObjectId(self.objects.len());
        self.objects.push(Object {
            name: name.to_owned(),
            ty,
            storage,
            in_system_header: self.state.in_system_header,
            token,
            base_pointer: None,
            origin: Origin::Declared,
        });
        self.bind(name, Binding::Object(id));
        id
    }
}
