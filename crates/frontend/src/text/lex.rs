//! Splits C text, preprocessed or not, into preprocessing tokens.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Identifier,
    /// A number, string, character constant or punctuator.
    Other,
    /// Items of a long table, with the commas between them.
    Constants,
    /// A whole directive, from `#` up to its line end.
    Directive,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a [u8],
    pub start: usize,
    pub line: usize,
}

impl<'a> Token<'a> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn is(&self, text: &str) -> bool {
        self.text == text.as_bytes()
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub fn name(&self) -> Option<&'a str> {
        str::from_utf8(self.text).ok().filter(|_| self.kind == Kind::Identifier)
    }

    /// The tokens of a directive after its `#`. Their positions count from there.
    pub fn words(&self) -> Vec<Token<'a>> {
        Lexer { text: &self.text[1..], at: 0, line: self.line }.tokens(false)
    }

    /// Whether it is so many of the constants in a table that they are not worth parsing.
    pub fn is_bulk(&self) -> bool {
        self.text.len() > BULK && self.kind == Kind::Constants
    }

    /// The number of items in a token of [`Kind::Constants`], and how many of them are in braces.
    pub fn items(&self) -> (usize, usize) {
        let mut lexer = Lexer { text: self.text, at: 0, line: 0 };
        let mut depth = 0;
        let mut counts = (1, 0);
        while let [first, ..] = *lexer.rest() {
            counts.0 += usize::from(depth == 0 && first == b',');
            counts.1 += usize::from(depth == 0 && first == b'{');
            depth += i32::from(first == b'{') - i32::from(first == b'}');
            lexer.token();
            lexer.blank_lines();
        }
        counts
    }

    /// How the token changes the nesting of brackets.
    pub fn nesting(&self) -> isize {
        match self.text {
            b"(" | b"[" | b"{" | b"<:" | b"<%" => 1,
            b")" | b"]" | b"}" | b":>" | b"%>" => -1,
            _ => 0,
        }
    }
}

/// The index after the bracket that closes the one at `open`.
pub fn skip_group(tokens: &[Token], open: usize) -> usize {
    let mut depth = 0;
    let close = tokens[open..].iter().position(|token| {
        depth += token.nesting();
        depth <= 0
    });
    close.map_or(tokens.len(), |close| open + close + 1)
}

/// The indices of the tokens that start within `bytes`.
pub fn within(tokens: &[Token], bytes: Range<usize>) -> Range<usize> {
    tokens.partition_point(|token| token.start < bytes.start)
        ..tokens.partition_point(|token| token.start < bytes.end)
}

pub fn lex(text: &[u8]) -> Vec<Token<'_>> {
    let at = if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    Lexer { text, at, line: 1 }.tokens(true)
}

/// The length of the line end at the start of `text`, or 0.
pub fn line_end(text: &[u8]) -> usize {
    match text {
        [b'\r', b'\n', ..] => 2,
        [b'\r' | b'\n', ..] => 1,
        _ => 0,
    }
}

fn punctuator_length(text: &[u8]) -> usize {
    match text {
        [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] | [b'.', b'.', b'.', ..] => 3,
        [b'<' | b'>' | b'=' | b'!' | b'*' | b'/' | b'%' | b'+' | b'-' | b'&' | b'^' | b'|', b'=', ..] => 2,
        [first @ (b'+' | b'-' | b'<' | b'>' | b'&' | b'|' | b'#'), second, ..] if first == second => 2,
        [b'-' | b':' | b'%', b'>', ..] | [b'<', b':' | b'%', ..] => 2,
        _ => 1,
    }
}

fn in_identifier(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// After this many constants and commas, the rest of a table is one token, since a program may have millions.
const LONG_TABLE: usize = 4096;

/// The bytes of such a token from which the parser does not get it. It needs a hundred times as much memory.
const BULK: usize = 1 << 16;

fn is_in_table(text: &[u8]) -> bool {
    matches!(text, [b'0'..=b'9' | b',' | b'-' | b'{' | b'}' | b'"' | b'\'', ..] | [b'.', b'0'..=b'9', ..])
}

struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
    line: usize,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    fn at_line_end(&self) -> bool {
        self.rest().is_empty() || line_end(self.rest()) > 0
    }

    /// Steps over one byte or line end.
    fn step(&mut self) {
        let newline = line_end(self.rest());
        self.line += usize::from(newline > 0);
        self.at = (self.at + newline.max(1)).min(self.text.len());
    }

    /// Steps over a backslash that continues the line, if there is one.
    fn splice(&mut self) -> bool {
        let Some(after) = self.rest().strip_prefix(b"\\") else { return false };
        let blanks = after.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        let continues = line_end(&after[blanks..]) > 0;
        if continues {
            self.at += 1 + blanks;
            self.step();
        }
        continues
    }

    /// Steps over white space and comments, up to the end of the logical line.
    fn blanks(&mut self) {
        loop {
            match self.rest() {
                [b' ' | b'\t' | 0x0b | 0x0c | 0, ..] => self.step(),
                [b'/', b'/', ..] => {
                    while !self.at_line_end() {
                        if !self.splice() {
                            self.step();
                        }
                    }
                }
                [b'/', b'*', ..] => {
                    self.at += 2;
                    while !matches!(self.rest(), [] | [b'*', b'/', ..]) {
                        self.step();
                    }
                    self.at = (self.at + 2).min(self.text.len());
                }
                _ if self.splice() => {}
                _ => return,
            }
        }
    }

    fn token(&mut self) -> Kind {
        match *self.rest() {
            [quote @ (b'"' | b'\''), ..] => {
                self.step();
                while !self.at_line_end() {
                    let byte = self.rest()[0];
                    self.step();
                    match byte {
                        b'\\' => self.step(),
                        _ if byte == quote => break,
                        _ => {}
                    }
                }
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => loop {
                match *self.rest() {
                    [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => self.at += 2,
                    [byte, ..] if byte == b'.' || in_identifier(byte) => self.at += 1,
                    _ => break,
                }
            },
            [byte, ..] if in_identifier(byte) => {
                self.at += self.rest().iter().take_while(|byte| in_identifier(**byte)).count();
                return Kind::Identifier;
            }
            _ => self.at += punctuator_length(self.rest()),
        }
        Kind::Other
    }

    fn blank_lines(&mut self) {
        self.blanks();
        while line_end(self.rest()) > 0 {
            self.step();
            self.blanks();
        }
    }

    /// Steps over the constants from `start` on, which is on `line`, as far as their braces match. It takes at least the
    /// token that it has stepped over already.
    fn rest_of_table(&mut self, start: usize, line: usize) {
        let mut end = (self.at, self.line);
        let mut depth = 0;
        (self.at, self.line) = (start, line);
        while is_in_table(self.rest()) && (depth > 0 || self.rest()[0] != b'}') {
            let first = self.rest()[0];
            depth += i32::from(first == b'{') - i32::from(first == b'}');
            self.token();
            if depth == 0 && first != b',' {
                end = (self.at, self.line);
            }
            self.blank_lines();
        }
        (self.at, self.line) = end;
    }

    fn tokens(mut self, directives: bool) -> Vec<Token<'a>> {
        let mut tokens = Vec::new();
        let mut line_start = directives;
        let mut constants = 0;
        loop {
            self.blanks();
            let start = self.at;
            let line = self.line;
            let mut kind = match self.rest() {
                [] => return tokens,
                [b'\r' | b'\n', ..] => {
                    self.step();
                    line_start = directives;
                    continue;
                }
                [b'#', ..] if line_start => {
                    while !self.at_line_end() {
                        self.token();
                        self.blanks();
                    }
                    Kind::Directive
                }
                _ => self.token(),
            };
            line_start = false;
            constants = if is_in_table(&self.text[start..]) { constants + 1 } else { 0 };
            if constants > LONG_TABLE && tokens.last().is_some_and(|last: &Token| last.is(",")) {
                self.rest_of_table(start, line);
                kind = if self.at - start > 1 { Kind::Constants } else { kind };
            }
            tokens.push(Token { kind, text: &self.text[start..self.at], start, line });
        }
    }
}
