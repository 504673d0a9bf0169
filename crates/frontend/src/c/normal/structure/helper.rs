//! Reads a function whose body could stand in the region.

use std::ops::Range;

use crate::c::Scopes;
use crate::c::normal::pass::{Pass, each};
use crate::c::scope::Binding;
use crate::c::syntax::{Callee, Expr, ExprKind, ObjectId, Stmt, StmtKind};
use crate::text::Pragma;
use crate::{Definition, Storage};

/// Attributes with which a call may do something else than the body says.
const ATTRIBUTES: [&str; 6] = ["weak", "__weak__", "optimize", "__optimize__", "naked", "__naked__"];

/// The pragmas that change no result, by their first word after any `GCC` or `clang`.
const HINTS: [&str; 10] = [
    "unroll",
    "nounroll",
    "unroll_and_jam",
    "ivdep",
    "vector",
    "novector",
    "loop",
    "loop_count",
    "diagnostic",
    "HLS",
];

/// One copy of a function. No other has the same variables.
pub struct Helper<'a> {
    pub parameters: &'a [ObjectId],
    /// The parameters that need a value, each with the one that the call gives.
    pub values: Vec<(ObjectId, &'a Expr<'a>)>,
    pub body: &'a Stmt<'a>,
    pub is_old_style: bool,
    pub has_switch: bool,
}

impl<'a> Helper<'a> {
    pub fn owns(&self, object: ObjectId) -> bool {
        self.parameters.contains(&object) || self.body.declared().any(|own| own == object)
    }

    /// Whether `place` is one of its own variables, or a part of one.
    pub fn has_part(&self, scopes: &Scopes, place: &Expr) -> bool {
        match place.kind {
            ExprKind::Element(object, subscripts) => {
                self.owns(object) && (subscripts.is_empty() || !scopes.object(object).ty.is_pointer())
            }
            ExprKind::Member(base, _) | ExprKind::Index(base, _) => {
                !scopes.ty(base.ty).is_pointer() && self.has_part(scopes, base)
            }
            _ => false,
        }
    }

    /// Whether it writes nothing but its own variables.
    pub fn only_reads(&self, scopes: &Scopes) -> bool {
        let writes_other = |expr: &Expr| expr.target().is_some_and(|target| !self.has_part(scopes, target));
        !self.body.expressions().any(|expr| expr.is_impure_call() || writes_other(expr))
    }
}

fn is_hint(pragma: &Pragma) -> bool {
    pragma.words.iter().find(|word| !word.is_any(&["GCC", "clang"])).is_none_or(|word| word.is_any(&HINTS))
}

impl<'a> Scopes<'a> {
    /// The function that `callee` names, if its text means the same in the region, or else why not. `fuel` is the
    /// number of tokens that may still be read.
    pub(super) fn helper(
        &mut self,
        callee: &Callee,
        arguments: &[&'a Expr<'a>],
        fuel: &mut usize,
    ) -> Result<Helper<'a>, String> {
        let outline = self.site.outline;
        let unit = self.unit();
        let defined = outline.definition(callee.name).map(|at| (at, &outline.items[at]));
        let (at, item) = defined
            .filter(|(_, item)| !unit.origins[item.tokens.start].in_system_header)
            .ok_or("it is not defined in this file")?;
        let tokens = item.tokens.start..item.body.as_ref().map_or(item.tokens.end, |body| body.end);
        *fuel = fuel.checked_sub(tokens.len()).ok_or("the region's helpers are too long")?;
        if let Some([word, ..]) = outline.in_header(callee.name, &ATTRIBUTES) {
            return Err(format!("it has the attribute `{}`", word.name().unwrap_or_default()));
        }
        if let Some(pragma) =
            unit.pragmas_before(tokens.start + 1..tokens.end).iter().find(|pragma| !is_hint(pragma))
        {
            return Err(format!("it has `#pragma {}`", String::from_utf8_lossy(pragma.words[0].text)));
        }
        let known = self.definitions.len();
        let helper = self.read_helper(callee.name, at, tokens).and_then(|helper| {
            let fits = helper.parameters.len() == arguments.len();
            fits.then(|| self.fitted(helper, arguments))
                .ok_or("the call's arguments do not match its parameters".into())
        });
        helper.inspect_err(|_| self.definitions.truncate(known))
    }

    fn read_helper(&mut self, name: &str, at: usize, tokens: Range<usize>) -> Result<Helper<'a>, String> {
        let outline = self.site.outline;
        let unit = self.unit();
        let known = self.definitions.len();
        let lengths = self.lengths.len();
        let function = self.function_anywhere(name).ok_or("scopc cannot read its syntax")?;
        for name in unit.names(outline.items[at].tokens.clone()) {
            self.lookup(name);
        }
        for object in function.parameters {
            self.objects[object.0].storage = Storage::Region;
        }
        let macros = self.definitions_of(known, at, tokens.clone())?;
        macros.into_iter().for_each(|definition| self.note(definition));

        let body = &*self.arena.alloc(Stmt {
            kind: StmtKind::Block(function.body),
            span: unit.span(tokens.start),
            label: None,
            tokens: (tokens.start, tokens.end - 1),
        });
        let mut fault = None;
        let mut rebind = |scopes: &mut Self, expr: &'a Expr<'a>| {
            scopes.as_the_region_sees(expr).map_err(|why| fault.get_or_insert(why)).ok()
        };
        let body = each(self, &mut rebind).statement(body);
        for object in body.declared() {
            for (_, number) in self.object(object).ty.clone().variable_lengths() {
                let length =
                    self.lengths[number].0.filter(|length| number >= lengths && !self.has_effects(length));
                let length = length.ok_or("it has an array length that may have side effects")?;
                let length = each(self, &mut rebind).expr(length);
                self.lengths[number].0 = Some(length);
            }
        }
        let helper = Helper {
            parameters: function.parameters,
            values: Vec::new(),
            body,
            is_old_style: outline.old_style_names(&outline.items[at]).is_some(),
            has_switch: unit.names(tokens).any(|word| word == "switch"),
        };
        fault.map_or(Ok(helper), Err)
    }

    /// Fails if `body` has a statement that could not be read.
    pub(super) fn check_helper(&self, body: &'a Stmt<'a>) -> Result<(), String> {
        let unread = body.walk().into_iter().find_map(|part| match part.kind {
            StmtKind::Unsupported(at, _) => Some(&self.refusals[at].message),
            _ => None,
        });
        unread.map_or(Ok(()), |message| match message.strip_suffix(" in a region is not supported") {
            Some(what) => {
                Err(format!("it has {}", what.trim_end_matches(',').replace("this ", "an unsupported ")))
            }
            None => Err(message.clone()),
        })
    }

    /// The macros on which item `at` with these `tokens` depends. Its other definitions follow the `known` ones.
    fn definitions_of(
        &mut self,
        known: usize,
        at: usize,
        tokens: Range<usize>,
    ) -> Result<Vec<Definition>, String> {
        let site = self.site;
        let mut needs_later = false;
        let is_later = |name: &str| site.outline.mentions.get(name).is_some_and(|all| all[0] > site.function);
        for definition in self.definitions.split_off(known) {
            match &definition {
                _ if self.holds_in_region(&definition) => self.definitions.push(definition),
                Definition::Typedef(name, _) | Definition::Enumerator(name, _) if is_later(name) => {
                    needs_later = true
                }
                Definition::Typedef(name, _)
                | Definition::Enumerator(name, _)
                | Definition::Object(name, _) => {
                    return Err(format!("it uses `{name}`, which means something else in the region"));
                }
                _ => {}
            }
        }
        if !needs_later && let Some(macros) = site.macros_of(tokens.clone(), self.arena) {
            return Ok(macros);
        }
        // The build cannot test what comes after the region, but it can test all that this is made of.
        let macros = site.macros_up_to(tokens.end - 1).ok_or("it uses macros that differ in the region")?;
        for item in site.outline.items[site.function + 1..at].iter().filter(|item| item.body.is_none()) {
            self.unit().names(item.tokens.clone()).for_each(|name| drop(self.lookup(name)));
        }
        Ok(macros)
    }

    fn holds_in_region(&mut self, definition: &Definition) -> bool {
        match definition {
            Definition::Typedef(name, ty) => {
                matches!(self.lookup_outside(name), Some(Binding::Typedef(seen)) if seen == *ty)
            }
            Definition::Enumerator(name, value) => {
                matches!(self.lookup_outside(name), Some(Binding::Enumerator(seen)) if seen == *value)
            }
            Definition::Object(name, ty) => {
                self.visible(name).is_some_and(|seen| self.object(seen).ty == *ty)
            }
            _ => true,
        }
    }

    /// `expr` with the region's declaration of the global that it names. Fails if the region has none.
    fn as_the_region_sees(&mut self, expr: &'a Expr<'a>) -> Result<&'a Expr<'a>, String> {
        let object = match expr.kind {
            _ if self.is_watched(expr) => return Err("it uses `volatile` or atomic data".into()),
            ExprKind::Element(object, _) if self.object(object).storage == Storage::Global => object,
            // A helper's own helpers are inlined, or it stays a call.
            ExprKind::Call(Callee { object: Some(object), .. }, _)
                if self.object(*object).in_system_header =>
            {
                *object
            }
            _ => return Ok(expr),
        };
        let name = self.object(object).name.clone();
        let ty = self.object(object).ty.clone();
        let seen = self
            .visible(&name)
            .ok_or_else(|| format!("it uses `{name}`, which is declared after the region"))?;
        if self.object(seen).storage != Storage::Global || self.object(seen).ty != ty {
            return Err(format!("it uses `{name}`, which means something else in the region"));
        }
        Ok(match expr.kind {
            ExprKind::Element(_, subscripts) => self.in_place_of(expr, ExprKind::Element(seen, subscripts)),
            _ => expr,
        })
    }

    /// Why a call of the function `name` stays a call, as a clause that could follow "since".
    pub fn why_not_inlined(&self, name: &str) -> Option<String> {
        self.kept_calls.get(name).cloned()
    }

    pub(super) fn keep_call(&mut self, name: &str, why: impl Into<String>) {
        self.kept_calls.insert(name.to_owned(), why.into());
    }
}
