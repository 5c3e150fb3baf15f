//! Reading strings in any quotes, regular expressions, and n8n's names of nodes.

use super::leading_word;
use super::parser::Parser;
use super::tree::{Kind, Node, Piece};

/// What opens a string, what closes it, what opens a hole in it, and its form if jq lacks it.
type Quotes = (&'static str, char, &'static str, Option<&'static str>);

const QUOTES: [Quotes; 7] = [
    ("\"", '"', "\\(", None),
    ("'", '\'', "\\(", Some("'text'")),
    ("“", '”', "\\(", Some("“text”")),
    ("‘", '’', "\\(", Some("‘text’")),
    ("`", '`', "${", Some("text ${x}")),
    ("f\"", '"', "{", Some("f\"text {x}\"")),
    ("f'", '\'', "{", Some("f'text {x}'")),
];

impl<'s> Parser<'s> {
    pub(super) fn sees_text(&self) -> bool {
        QUOTES.iter().any(|(open, ..)| self.rest().starts_with(open))
    }

    pub(super) fn text(&mut self) -> Option<Node<'s>> {
        let start = self.at;
        let (open, close, hole, mut foreign) =
            QUOTES.into_iter().find(|(open, ..)| self.rest().starts_with(open))?;
        self.at += open.len();
        let (mut pieces, mut text) = (Vec::new(), String::new());
        loop {
            if self.rest().starts_with(hole) {
                self.at += hole.len();
                pieces.push(Piece::Escaped(std::mem::take(&mut text)));
                pieces.push(Piece::Hole(self.enclosed()?));
                self.expect(if hole.ends_with('(') { ")" } else { "}" })?;
                continue;
            }
            match self.letter()? {
                letter if letter == close => break,
                '\\' => match self.letter()? {
                    escaped @ ('"' | '\\' | '/' | 'b' | 'f' | 'n' | 'r' | 't' | 'u') => {
                        text.extend(['\\', escaped]);
                    }
                    quote @ ('\'' | '`') => {
                        text.push(quote);
                        foreign = foreign.or(Some("\"\\'\""));
                    }
                    other => {
                        text.extend(['\\', '\\', other]);
                        foreign = foreign.or(Some("\"\\d\""));
                    }
                },
                '"' => text.push_str("\\\""),
                '\n' => text.push_str("\\n"),
                letter => text.push(letter),
            }
        }
        pieces.push(Piece::Escaped(text));
        self.node(start, Kind::Text(pieces, foreign))
    }

    fn letter(&mut self) -> Option<char> {
        let letter = self.rest().chars().next()?;
        self.at += letter.len_utf8();
        Some(letter)
    }

    /// The rest of `/pattern/flags`.
    pub(super) fn regex(&mut self) -> Option<Kind<'s>> {
        let (start, mut is_in_class) = (self.at, false);
        loop {
            match self.letter()? {
                '\\' => _ = self.letter()?,
                bracket @ ('[' | ']') => is_in_class = bracket == '[',
                '/' if !is_in_class => break,
                _ => {}
            }
        }
        let (pattern, flags) = (&self.source[start..self.at - 1], leading_word(self.rest()));
        self.at += flags.len();
        Some(Kind::Regex { pattern, flags })
    }

    /// Takes `$("name")`, `$node["name"]` or `$node.name`, if that comes next.
    pub(super) fn node_name(&mut self) -> Option<&'s str> {
        let rest = self.rest();
        let quoted = |(open, close): (&str, char)| {
            let inside = rest.strip_prefix(open)?;
            let quote = inside.chars().next().filter(|quote| "\"'".contains(*quote))?;
            let (name, after) = inside[1..].split_once(quote)?;
            Some((name, after.strip_prefix(close)?))
        };
        let dotted = || rest.strip_prefix("$node.").map(|it| it.split_at(leading_word(it).len()));
        let (name, after) =
            [("$(", ')'), ("$node[", ']')].into_iter().find_map(quoted).or_else(dotted)?;
        self.at = self.source.len() - after.len();
        Some(name)
    }
}
