//! Rewrites what jq's Perl-like syntax means differently from the parser's.

use regex_syntax::escape_into;

/// Spells out `\Q..\E`, and escapes what only Rust finds special in a class, as in `[\w-.[&&]`.
pub(super) fn translate(mut pattern: &str, extended: bool) -> String {
    let mut output = String::with_capacity(pattern.len());
    while let Some(token) = next_token(&mut pattern) {
        match token {
            "\\Q" => {
                let (quoted, rest) = pattern.split_once("\\E").unwrap_or((pattern, ""));
                escape_into(quoted, &mut output);
                pattern = rest;
            }
            "#" if extended => pattern = pattern.split_once('\n').map_or("", |(_, rest)| rest),
            "[" => class(&mut pattern, &mut output),
            _ => output.push_str(token),
        }
    }
    output
}

/// A character, or a backslash and a character.
fn next_token<'p>(pattern: &mut &'p str) -> Option<&'p str> {
    let end = pattern.ceil_char_boundary(1 + usize::from(pattern.starts_with('\\')));
    take(pattern, end).filter(|token| !token.is_empty())
}

fn take<'p>(pattern: &mut &'p str, length: usize) -> Option<&'p str> {
    let (token, rest) = pattern.split_at_checked(length)?;
    *pattern = rest;
    Some(token)
}

/// A token, or all of `[:alpha:]`, `\p{L}` or `\x{e9}`.
fn next_member<'p>(pattern: &mut &'p str) -> Option<&'p str> {
    let closer = match pattern.as_bytes() {
        [b'[', b':', ..] => ":]",
        [b'\\', b'p' | b'P' | b'x', b'{', ..] => "}",
        _ => return next_token(pattern),
    };
    match pattern[..pattern.floor_char_boundary(64)].find(closer) {
        Some(at) => take(pattern, at + closer.len()),
        None => next_token(pattern),
    }
}

fn is_set(member: &str) -> bool {
    match member.as_bytes() {
        [b'\\', letter, ..] => b"dDsSwWpP".contains(letter),
        bytes => bytes.starts_with(b"[:"),
    }
}

/// Copies a class whose `[` has been read.
fn class(pattern: &mut &str, output: &mut String) {
    output.push('[');
    if let Some(rest) = pattern.strip_prefix('^') {
        output.push('^');
        *pattern = rest;
    }
    let (start, mut may_start_range, mut in_range) = (output.len(), false, false);
    while let Some(member) = next_member(pattern) {
        let joins = member == "-"
            && may_start_range
            && next_member(&mut { *pattern }).is_some_and(|next| next != "]" && !is_set(next));
        match member {
            "]" if output.len() > start => return output.push(']'),
            "-" if joins => output.push('-'),
            "-" | "[" | "]" | "&" | "~" => escape_into(member, output),
            _ => output.push_str(member),
        }
        (may_start_range, in_range) = (!joins && !in_range && !is_set(member), joins);
    }
}
