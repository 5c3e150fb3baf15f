//! A pass over the tokens that bounds the recursion of jaq's parser, and spells what its tree would
//! lose in forms that it keeps.

use super::{Parsed, Source, too_large};
use jaq_core::load::lex::{StrPart, Tok, Token};

type Tokens<'s> = Vec<Token<&'s str>>;

/// The label that marks parentheses. No program can write it.
pub(super) const GROUP: &str = "$(";
/// The key of an object pattern that stands for `p ?// q`. No string can hold a bare quote.
pub(super) const RETRY: &str = "\"?//";

const MAX_TOKENS: usize = 10_000;
/// The parser's stack, counted in pipes. Any other nesting takes `NESTED` of them.
const MAX_LOAD: usize = 200;
const NESTED: usize = 4;

pub(super) fn prepare<'s>(source: Source<'s>, tokens: &mut Tokens<'s>) -> Parsed<()> {
    Pass { source, count: 0 }.block(tokens, 0, false)
}

struct Pass<'s> {
    source: Source<'s>,
    count: usize,
}

/// An upper bound on how deep the parser is, at each token of one block.
#[derive(Default)]
struct Load {
    /// From pipes, `def` and `label`, which reach to the end of their term.
    lasting: usize,
    /// From `-`, `try` and `reduce`, which reach to the end of their operand.
    prefix: usize,
    /// The load outside each open `if` and `def`.
    outer: Vec<(usize, usize)>,
    /// jaq reads a keyword in the place of an operand as a call, so `end` may close nothing.
    after_operand: bool,
    /// A `def` or `label` swallows the commas of an object.
    swallows_commas: bool,
}

impl Load {
    fn open(&mut self) {
        self.outer.push((self.lasting, self.prefix));
        self.deepen();
    }

    fn deepen(&mut self) {
        self.lasting += std::mem::take(&mut self.prefix) + NESTED;
    }

    fn close(&mut self) {
        if let Some(outer) = self.outer.pop() {
            (self.lasting, self.prefix) = outer;
        }
    }

    fn read(&mut self, token: &Token<&str>, previous: &str, in_object: bool) {
        let was_after_operand = std::mem::replace(&mut self.after_operand, false);
        match (was_after_operand, token.0) {
            (_, ":") => {}
            (false, "-" | "try" | "reduce" | "foreach") => self.prefix += NESTED,
            (false, "if") => self.open(),
            (false, "def" | "label") => {
                self.swallows_commas = true;
                if token.0 == "label" || previous != ";" {
                    self.deepen();
                }
                if token.0 == "def" {
                    self.open();
                }
            }
            (false, _) => self.after_operand = true,
            (true, "end") => {
                self.close();
                self.after_operand = true;
            }
            (true, ";") => self.close(),
            (true, "catch") => {}
            (true, "as") => self.lasting += 1,
            (true, ",") if in_object && self.outer.is_empty() && !self.swallows_commas => {
                (self.lasting, self.prefix) = (0, 0);
            }
            (true, text) if text == "?" || text.starts_with('.') => self.after_operand = true,
            (true, text) if matches!(token.1, Tok::Sym | Tok::Word) => {
                let compares = matches!(text, "==" | "!=" | "<=" | ">=");
                self.lasting += usize::from(text == "|" || text.ends_with('=') && !compares);
                self.prefix = 0;
            }
            (true, _) => self.after_operand = true,
        }
    }
}

impl<'s> Pass<'s> {
    fn block(&mut self, tokens: &mut Tokens<'s>, base: usize, in_object: bool) -> Parsed<()> {
        let (mut load, mut previous, mut binds) = (Load::default(), ["", ""], false);
        for token in tokens.iter_mut() {
            load.read(token, previous[1], in_object);
            let depth = base + load.lasting + load.prefix;
            self.count += 1;
            if self.count > MAX_TOKENS {
                return Err(too_large("has more than 10,000 tokens", self.source.all()));
            } else if depth > MAX_LOAD {
                return Err(too_large("nests too deeply", self.source.span(token.0)));
            }
            self.inside(token, depth + NESTED)?;
            if let Token(text, Tok::Block(inner)) = token
                && text.starts_with('(')
                && previous[0] != "def"
                && inner.len() > 2
            {
                inner.splice(..0, label(GROUP));
            }
            binds |= token.0 == "as";
            previous = [previous[1], token.0];
        }
        if binds {
            rewrite_patterns(tokens);
        }
        Ok(())
    }

    fn inside(&mut self, token: &mut Token<&'s str>, depth: usize) -> Parsed<()> {
        match token {
            Token(text, Tok::Block(inner)) => self.block(inner, depth, text.starts_with('{')),
            Token(text, Tok::Str(parts)) => {
                for part in parts.iter_mut() {
                    if let StrPart::Term(token) = part {
                        self.inside(token, depth + NESTED)?;
                    }
                }
                // An escape has no position, so empty slices mark both ends of the string.
                if !matches!(parts[..], [StrPart::Str(_)]) {
                    let end = text.len() - 1;
                    parts.insert(0, StrPart::Str(&text[1..1]));
                    parts.push(StrPart::Str(&text[end..end]));
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

fn symbol(text: &str) -> Token<&str> {
    Token(text, Tok::Sym)
}

fn label(name: &str) -> [Token<&str>; 3] {
    [Token("label", Tok::Word), Token(name, Tok::Var), symbol("|")]
}

/// Turns `as p ?// q` into `as {?//: p, ?//: q}`.
fn rewrite_patterns(tokens: &mut Tokens<'_>) {
    let mut at = 0;
    while at + 1 < tokens.len() {
        at += 1;
        if tokens[at - 1].0 != "as" {
            continue;
        }
        let mut end = at + 1;
        while let [Token("?", _), Token("//", _), _, ..] = tokens[end..] {
            end += 3;
        }
        tokens[at..end].iter_mut().step_by(3).for_each(expand_pattern);
        if end > at + 1 {
            let entries = tokens
                .drain(at..end)
                .step_by(3)
                .flat_map(|pattern| [Token(RETRY, Tok::Word), symbol(":"), pattern, symbol(",")]);
            let block = Tok::Block(entries.chain([symbol("}")]).collect());
            tokens.insert(at, Token("{", block));
        }
    }
}

/// Turns `{$a: p}` into `{$a, a: p}`.
fn expand_pattern(pattern: &mut Token<&str>) {
    let Token(text, Tok::Block(tokens)) = pattern else { return };
    if text.starts_with('(') {
        return;
    }
    tokens.iter_mut().for_each(expand_pattern);
    for at in (1..tokens.len()).rev() {
        if let [Token(variable, Tok::Var), Token(":", _)] = tokens[at - 1..=at] {
            tokens.splice(at..at, [symbol(","), Token(&variable[1..], Tok::Word)]);
        }
    }
}
