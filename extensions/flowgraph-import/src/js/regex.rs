//! JavaScript's regular expressions in jq's dialect, where classes and anchors mean other things.

use super::Outcome;
use crate::functions::constant;
use crate::jq::{Part, quote};
use std::iter::Peekable;
use std::str::Chars;

const WORD: &str = "A-Za-z0-9_";
const BREAKS: &str = r"\n\r\x{2028}\x{2029}";

pub(crate) struct Regex {
    pub(crate) pattern: String,
    pub(crate) groups: usize,
    /// Whether it matches an empty text.
    pub(crate) matches_nothing: bool,
}

/// With `named`, the whole match is the group `g0`, and the others follow.
pub(crate) fn translate(source: &str, flags: &str, named: bool) -> Outcome<Regex> {
    if let Some(flag) = flags.chars().find(|flag| !"gimsu".contains(*flag)) {
        return Err(format!("the flag `{flag}` of a regular expression cannot be translated"));
    }
    let (mut pattern, mut groups, mut in_class) = (String::new(), 0, false);
    let mut rest = source.chars().peekable();
    while let Some(next) = rest.next() {
        match next {
            '\\' => pattern += &escape(&mut rest, in_class, named)?,
            ']' if in_class => {
                in_class = false;
                pattern.push(']');
            }
            '[' | '&' | '~' if in_class => pattern.extend(['\\', next]),
            _ if in_class => pattern.push(next),
            '[' => match (rest.next_if_eq(&'^').is_some(), rest.next_if_eq(&']').is_some()) {
                (negated, true) => pattern += if negated { r"[\s\S]" } else { r"[^\s\S]" },
                (negated, false) => {
                    in_class = true;
                    pattern += if negated { "[^" } else { "[" };
                }
            },
            '(' => {
                let ahead: String = rest.clone().take(3).collect();
                let has_name = ahead.starts_with("?<") && !ahead.ends_with(['=', '!']);
                if has_name {
                    return Err("a named group cannot be translated".into());
                }
                let captures = !ahead.starts_with('?');
                groups += usize::from(captures);
                pattern += &if captures && named { format!("(?<g{groups}>") } else { "(".into() };
            }
            '{' if !is_count(rest.clone()) => pattern += r"\{",
            ']' => pattern += r"\]",
            '.' if flags.contains('s') => pattern += r"[\s\S]",
            '.' => pattern += &format!("[^{BREAKS}]"),
            '^' if flags.contains('m') => pattern += &format!("(?<![^{BREAKS}])"),
            '$' if flags.contains('m') => pattern += &format!("(?![^{BREAKS}])"),
            '^' => pattern += r"\A",
            '$' => pattern += r"\z",
            _ => pattern.push(next),
        }
    }
    let pattern = if named { format!("(?<g0>{pattern})") } else { pattern };
    let pattern = if flags.contains('i') { format!("(?i){pattern}") } else { pattern };
    let tried = constant(&format!("\"\" | test({})", quote(&pattern)));
    let tried = tried.ok_or("this regular expression cannot be translated")?;
    Ok(Regex { pattern, groups, matches_nothing: tried == true })
}

/// Whether `1}`, `1,}` or `1,2}` follows.
fn is_count(rest: Peekable<Chars>) -> bool {
    let ahead: String = rest.take(24).collect();
    let Some((inside, _)) = ahead.split_once('}') else { return false };
    let (least, most) = inside.split_once(',').unwrap_or((inside, ""));
    !least.is_empty() && least.chars().chain(most.chars()).all(|c| c.is_ascii_digit())
}

fn escape(rest: &mut Peekable<Chars>, in_class: bool, named: bool) -> Outcome<String> {
    let letter = rest.next().ok_or("a regular expression ends in `\\`")?;
    let (before, after) = (format!("(?<=[{WORD}])"), format!("(?=[{WORD}])"));
    let (not_before, not_after) = (format!("(?<![{WORD}])"), format!("(?![{WORD}])"));
    Ok(match (letter, in_class) {
        ('d', true) => "0-9".into(),
        ('d', false) => "[0-9]".into(),
        ('w', true) => "_A-Za-z0-9".into(),
        ('w', false) => format!("[{WORD}]"),
        ('D', true) => r"\x{0}-/:-\x{10FFFF}".into(),
        ('D', false) => "[^0-9]".into(),
        ('W', true) => r"\x{0}-/:-@\[-\^`\{-\x{10FFFF}".into(),
        ('W', false) => format!("[^{WORD}]"),
        ('b', true) => r"\x{8}".into(),
        ('b', false) => format!("(?:{before}{not_after}|{not_before}{after})"),
        ('B', false) => format!("(?:{before}{after}|{not_before}{not_after})"),
        ('s' | 'S' | 'n' | 'r' | 't' | 'f', _) => format!("\\{letter}"),
        ('v', _) => r"\x{b}".into(),
        ('0', _) => r"\x{0}".into(),
        ('u' | 'p' | 'P', _) if rest.peek() == Some(&'{') => {
            let inside: String = rest.skip(1).take_while(|c| *c != '}').collect();
            format!("\\{}{{{inside}}}", if letter == 'u' { 'x' } else { letter })
        }
        ('u', _) => format!("\\x{{{}}}", rest.take(4).collect::<String>()),
        ('x', _) => format!("\\x{{{}}}", rest.take(2).collect::<String>()),
        ('1'..='9', false) if named => format!("\\k<g{letter}>"),
        ('1'..='9', false) => format!("\\{letter}"),
        ('c' | 'k' | '1'..='9', _) => return Err(format!("`\\{letter}` cannot be translated")),
        _ if r"\.+*?()|[]{}^$-".contains(letter) => format!("\\{letter}"),
        _ => letter.into(),
    })
}

/// The text that replaces a match of a named regex, with its `$1` and `$&`.
pub(crate) fn replacement(mut text: &str, groups: usize) -> Outcome<Vec<Part>> {
    let mut parts = Vec::new();
    while let Some((before, after)) = text.split_once('$') {
        let group = |digits: usize| {
            let number =
                after.get(..digits).filter(|it| it.bytes().all(|byte| byte.is_ascii_digit()))?;
            number
                .parse::<usize>()
                .ok()
                .filter(|at| (1..=groups).contains(at))
                .map(|at| (at, digits))
        };
        let (part, length) = match (after.chars().next(), group(2).or_else(|| group(1))) {
            (_, Some((at, digits))) => (Part::Program(format!(".g{at} // \"\"")), digits),
            (Some('&'), _) => (Part::Program(".g0".into()), 1),
            (Some('`' | '\''), _) => {
                return Err("the text around a match cannot be inserted".into());
            }
            (next, _) => (Part::Text("$".into()), usize::from(next == Some('$'))),
        };
        parts.extend([Part::Text(before.into()), part]);
        text = &after[length..];
    }
    parts.push(Part::Text(text.into()));
    Ok(parts)
}
