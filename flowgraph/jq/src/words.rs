//! The words of a program that need not compile.

use std::ops::Range;

/// The bytes of each bare word of a program, such as a function, a name of the run or a keyword.
///
/// It takes any text. Comments, the literal text of strings, and words after `.`, `$` or `@` are
/// left out.
///
/// ```
/// let source = r#"f(.a; "not \(g)" # h"#;
/// let words: Vec<_> = flowgraph_jq::bare_words(source).map(|span| &source[span]).collect();
/// assert_eq!(words, ["f", "g"]);
/// ```
pub fn bare_words(source: &str) -> impl Iterator<Item = Range<usize>> {
    Words { source: source.as_bytes(), at: 0, open: Vec::new() }
}

/// How many bytes at the start of `text` can be part of a word.
pub fn word_length(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count()
}

struct Words<'s> {
    source: &'s [u8],
    at: usize,
    open: Vec<Open>,
}

#[derive(Clone, Copy, PartialEq)]
enum Open {
    String,
    /// Also that of `\(`, inside its string.
    Parenthesis,
}

impl Iterator for Words<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        loop {
            let start = self.at;
            let rest = self.source.get(start..).filter(|rest| !rest.is_empty())?;
            if self.open.last() == Some(&Open::String) {
                self.at += self.skip_in_string(rest);
                continue;
            }
            let length = word_length(rest);
            if length > 0 {
                self.at += length;
                return Some(start..self.at);
            }
            self.at += self.skip_in_code(rest);
        }
    }
}

impl Words<'_> {
    /// Gives how many bytes of `rest` it has dealt with.
    fn skip_in_string(&mut self, rest: &[u8]) -> usize {
        match rest {
            [b'\\', b'(', ..] => {
                self.open.push(Open::Parenthesis);
                2
            }
            [b'\\', ..] => 2,
            [b'"', ..] => {
                self.open.pop();
                1
            }
            _ => 1,
        }
    }

    /// The same outside a string, where `rest` starts with no word.
    fn skip_in_code(&mut self, rest: &[u8]) -> usize {
        match rest {
            [b'#', ..] => return rest.iter().take_while(|byte| **byte != b'\n').count(),
            [b'.' | b'$' | b'@', after @ ..] => return 1 + word_length(after),
            [b'"', ..] => self.open.push(Open::String),
            [b'(', ..] => self.open.push(Open::Parenthesis),
            [b')', ..] => _ = self.open.pop(),
            _ => {}
        }
        1
    }
}
