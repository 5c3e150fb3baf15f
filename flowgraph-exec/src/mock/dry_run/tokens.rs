//! A program as a list of tokens, which is enough to tell that it has a simple form.

use flowgraph::node::{Expression, Form, Part};

const COMPARISONS: [&str; 6] = ["==", "!=", "<=", ">=", "<", ">"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Word(&'a str),
    /// `.name`, without the dot.
    Field(&'a str),
    /// A text or a number, as it is written.
    Constant(&'a str),
    Comparison(&'a str),
    Symbol(&'a str),
}

/// The source of each program of an expression.
pub(super) fn programs(expression: &Expression) -> Vec<&str> {
    let source = expression.source.as_str();
    let of_part = |part: &Part| match part {
        Part::Program(range, _) => source.get(range.clone()),
        Part::Text(_) => None,
    };
    match &expression.form {
        Form::Program(_) => Vec::from_iter(source.get(1..)),
        Form::Template(parts) => parts.iter().filter_map(of_part).collect(),
    }
}

/// The keys and functions that an expression names, and the words in its texts.
pub(super) fn words(expression: &Expression) -> impl Iterator<Item = &str> {
    let all = programs(expression).into_iter().flat_map(words_of);
    all.filter(|word| !["item", "items", "nodes", "trigger", "inputs"].contains(word))
}

pub(super) fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it| !is_of_word(it)).filter(|word| !word.is_empty())
}

fn is_of_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// `None` if the program has a comment, or a text with a program in it.
pub(super) fn tokens(program: &str) -> Option<Vec<Token<'_>>> {
    let mut all = Vec::new();
    let mut rest = program.trim_start();
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        let run = |is_part: fn(char) -> bool| {
            let length = after.find(|it| !is_part(it)).unwrap_or(after.len());
            &rest[..first.len_utf8() + length]
        };
        let is_sign = first == '-'
            && after.starts_with(|it: char| it.is_ascii_digit())
            && matches!(all.last(), Some(Token::Comparison(_)));
        let token = match first {
            '#' => return None,
            '"' => Token::Constant(text(rest)?),
            _ if first.is_ascii_digit() || is_sign => {
                Token::Constant(run(|it| is_of_word(it) || it == '.'))
            }
            '.' if after.starts_with(is_of_word) => Token::Field(&run(is_of_word)[1..]),
            _ if is_of_word(first) => Token::Word(run(is_of_word)),
            _ if rest.starts_with("//") || rest.starts_with("..") => Token::Symbol(&rest[..2]),
            _ => match COMPARISONS.into_iter().find(|it| rest.starts_with(it)) {
                Some(comparison) => Token::Comparison(comparison),
                None => Token::Symbol(&rest[..first.len_utf8()]),
            },
        };
        let length = match token {
            Token::Field(name) => name.len() + 1,
            Token::Word(it) | Token::Constant(it) | Token::Comparison(it) | Token::Symbol(it) => {
                it.len()
            }
        };
        rest = rest[length..].trim_start();
        all.push(token);
    }
    Some(all)
}

/// Whether the program starts as `item.rows | …` does, so that no `.` in it is the item.
pub(super) fn pipes_a_name(program: &str) -> bool {
    let all = tokens(program).unwrap_or_default();
    let [Token::Word("item" | "trigger" | "inputs" | "nodes"), rest @ ..] = &all[..] else {
        return false;
    };
    let mut after_keys = rest.iter().skip_while(|token| matches!(token, Token::Field(_)));
    after_keys.next() == Some(&Token::Symbol("|")) && after_keys.next() != Some(&Token::Symbol("="))
}

/// The text that `source` starts with, in its quotes.
fn text(source: &str) -> Option<&str> {
    let mut at = 1;
    loop {
        match source.as_bytes().get(at..)? {
            [] | [b'\\', b'(', ..] => return None,
            [b'"', ..] => return source.get(..=at),
            [b'\\', ..] => at += 2,
            _ => at += 1,
        }
    }
}
