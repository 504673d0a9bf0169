//! Hands lang-c a few tokens at a time.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use lang_c::ast::{BlockItem, ExternalDeclaration, Statement};
use lang_c::driver::{Config, parse_preprocessed};
use lang_c::span::Node;

use crate::text::{Token, Unit, skip_group};

/// The text given to lang-c, and where each token lies in it.
pub struct Fragment {
    text: String,
    first: usize,
    starts: Vec<usize>,
}

impl Fragment {
    /// The tokens that a lang-c node covers.
    pub fn tokens(&self, span: lang_c::span::Span) -> Range<usize> {
        let start = self.starts.partition_point(|&start| start <= span.start).saturating_sub(1);
        let end = self.starts.partition_point(|&start| start < span.end).max(start + 1);
        self.first + start..self.first + end
    }

    pub fn text(&self, span: lang_c::span::Span) -> &str {
        self.text[span.start..span.end].trim()
    }
}

pub type Items = Rc<[Node<BlockItem>]>;
type Parsed = Result<(Items, Rc<Fragment>), usize>;
type Request = (Range<usize>, &'static str, Vec<String>, bool);

/// What has been parsed of a file. Each model of each region asks for the same declarations and helpers.
#[derive(Default)]
pub struct Parses(RefCell<HashMap<Request, Parsed>>);

impl Parses {
    /// See [`block`].
    pub fn get(
        &self,
        unit: &Unit,
        tokens: Range<usize>,
        suffix: &'static str,
        typedefs: &[&str],
        is_lenient: bool,
    ) -> Parsed {
        let request =
            (tokens.clone(), suffix, typedefs.iter().map(|name| name.to_string()).collect(), is_lenient);
        self.0
            .borrow_mut()
            .entry(request)
            .or_insert_with(|| block(unit, tokens, suffix, typedefs, is_lenient))
            .clone()
    }
}

/// The length of the attribute `fallthrough` at the start of `tokens`, or 0.
fn fallthrough(tokens: &[Token]) -> usize {
    let length = match tokens {
        [first, _, ..] if first.is("__attribute__") => skip_group(tokens, 1),
        [first, second, ..] if first.is("[") && second.is("[") => skip_group(tokens, 0),
        _ => 0,
    };
    if tokens[..length].iter().any(|token| token.is_any(&["fallthrough", "__fallthrough__"])) {
        length
    } else {
        0
    }
}

/// Parses `tokens` and then `suffix` as the contents of a block in which `typedefs` name types.
/// On failure, gives the token where the parser stopped. If it `is_lenient`, it takes what lang-c does not know
/// of labels.
fn block(unit: &Unit, tokens: Range<usize>, suffix: &str, typedefs: &[&str], is_lenient: bool) -> Parsed {
    if let Some(at) = unit.too_deep(tokens.clone()) {
        return Err(at);
    }
    let mut text: String = typedefs.iter().map(|name| format!("typedef int {name};")).collect();
    text += "void __region(void) {";
    let mut starts = Vec::new();
    let mut skipped = 0..0;
    for at in tokens.clone() {
        let token = &unit.tokens[at];
        if is_lenient && !skipped.contains(&at) {
            skipped = at..at + fallthrough(&unit.tokens[at..tokens.end]);
        }
        if at == tokens.start || unit.tokens[at - 1].end() != token.start {
            text.push(' ');
        }
        starts.push(text.len());
        if token.is_bulk() {
            text += "__table_too_long_to_read";
        } else if !skipped.contains(&at) {
            text += &String::from_utf8_lossy(token.text);
        }
        // A label may end a block.
        if is_lenient && token.is(":") && unit.tokens.get(at + 1).is_some_and(|next| next.is("}")) {
            text.push(';');
        }
    }
    text = format!("{text} {suffix} }}");
    let fragment = Fragment { text: text.clone(), first: tokens.start, starts };
    let stopped = |offset| fragment.tokens(lang_c::span::Span::span(offset, offset)).start;
    let mut parsed =
        parse_preprocessed(&Config::with_clang(), text).map_err(|error| stopped(error.offset))?;
    match parsed.unit.0.pop().map(|last| last.node) {
        Some(ExternalDeclaration::FunctionDefinition(function)) => match function.node.statement.node {
            Statement::Compound(items) => Ok((items.into(), fragment.into())),
            _ => Err(tokens.start),
        },
        _ => Err(tokens.start),
    }
}
