//! `#pragma scopc`, with which users steer the region that starts at the next token.

use super::Unit;
use crate::Diagnostic;

#[derive(Default)]
pub struct Directives {
    pub is_off: bool,
    pub tile_sizes: Vec<u16>,
    pub steps: Vec<(crate::Span, String)>,
    /// The typical value of some sizes.
    pub expected: Vec<(String, i64)>,
}

impl Unit<'_> {
    /// Those that stand right before this token.
    pub fn directives(&self, token: usize) -> Result<Directives, Diagnostic> {
        let mut found = Directives::default();
        for pragma in
            self.pragmas_before(token..token + 1).iter().filter(|pragma| pragma.starts_with("scopc"))
        {
            let text: String =
                pragma.words[1..].iter().map(|word| String::from_utf8_lossy(word.text) + " ").collect();
            let sizes = || {
                let list = text.strip_prefix("tile (")?.strip_suffix(") ")?;
                list.split(',').map(|size| size.trim().parse().ok()).collect()
            };
            let expected = || {
                let pair = |pair: &str| {
                    let (name, value) = pair.split_once('=')?;
                    Some((name.replace(' ', ""), value.trim().parse::<u32>().ok()?.into()))
                        .filter(|pair| !pair.0.is_empty())
                };
                text.strip_prefix("expect (")?
                    .strip_suffix(") ")?
                    .split(',')
                    .map(pair)
                    .collect::<Option<Vec<_>>>()
            };
            match sizes() {
                Some(sizes) => found.tile_sizes = sizes,
                None if let Some(sizes) = expected() => found.expected.extend(sizes),
                None if text.starts_with("step ") => {
                    let spaced = |pair: &[super::lex::Token]| {
                        let gap = if pair[0].end() < pair[1].start { " " } else { "" };
                        format!("{gap}{}", String::from_utf8_lossy(pair[1].text))
                    };
                    found.steps.push((
                        self.line_span(pragma.origin.line),
                        pragma.words[1..].windows(2).map(spaced).collect(),
                    ));
                }
                None if text == "off " => found.is_off = true,
                None => {
                    return Err(Diagnostic::new(self.line_span(pragma.origin.line), "scopc does not know this pragma")
                        .with_hint("write `#pragma scopc off`, `#pragma scopc expect(n = 4)`, `#pragma scopc step STEP`, or `#pragma scopc tile(64, 256)` with numbers up to 65535"));
                }
            }
        }
        Ok(found)
    }

    /// The pragmas of Vitis among these tokens, each with its words after `HLS`.
    pub fn hls_pragmas(&self, tokens: std::ops::Range<usize>) -> Vec<(crate::Span, Vec<String>)> {
        let all = self.pragmas_before(tokens).iter();
        let ours = all.filter(|pragma| pragma.words.first().is_some_and(|word| word.is_any(&["HLS", "hls"])));
        let words = |words: &[super::lex::Token]| {
            words[1..].iter().map(|word| String::from_utf8_lossy(word.text).to_lowercase()).collect()
        };
        ours.map(|pragma| (self.line_span(pragma.origin.line), words(&pragma.words))).collect()
    }

    /// Fails at the first that is malformed, or that has no `#pragma scop` beside it if it `needs_region`.
    pub fn check_directives(&self, needs_region: bool) -> Result<(), Diagnostic> {
        for pragma in self.pragmas.iter().filter(|pragma| pragma.starts_with("scopc")) {
            self.directives(pragma.before)?;
            if needs_region
                && !self
                    .pragmas_before(pragma.before..pragma.before + 1)
                    .iter()
                    .any(|pragma| pragma.starts_with("scop"))
            {
                return Err(Diagnostic::new(
                    self.line_span(pragma.origin.line),
                    "this pragma is not at the start of a region",
                )
                .with_hint("put it on the line before `#pragma scop`"));
            }
        }
        Ok(())
    }
}
