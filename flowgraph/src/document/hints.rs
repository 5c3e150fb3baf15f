//! The causes behind syntax errors that a parser's own message hides.

const NO_BREAK: char = '\u{a0}';
const RETYPE: &str = "has a no-break space where a plain one belongs; replace it";

fn fence(text: &str) -> Option<String> {
    let hint = "the text is in a Markdown code block; remove the lines with ```";
    text.lines().any(|line| line.starts_with("```")).then(|| hint.into())
}

/// `line` and `column` count from 1, and `column` in bytes.
pub(super) fn json(text: &str, line: usize, column: usize) -> Option<String> {
    let line = text.split('\n').nth(line.checked_sub(1)?)?;
    let (before, rest) = line.split_at(line.floor_char_boundary(column.saturating_sub(1)));
    let starts = |words: &[&str]| words.iter().any(|word| rest.starts_with(word));
    let hint = if starts(&["//", "/*", "#"]) {
        "JSON has no comments; remove it, or write YAML"
    } else if starts(&["NaN", "Infinity"]) {
        "JSON has no NaN or Infinity; write null or a text"
    } else if starts(&["'", "“", "”", "„"]) {
        "texts take straight double quotes"
    } else if rest.starts_with(NO_BREAK) {
        return Some(format!("it {RETYPE}"));
    } else if before.is_empty() && starts(&["{"]) {
        "if the file has one value on each line, put them into one array"
    } else {
        return fence(text);
    };
    Some(hint.into())
}

pub(super) fn yaml(text: &str, line: Option<usize>) -> Option<String> {
    let hint = match line.and_then(|number| text.lines().nth(number.checked_sub(1)?)) {
        Some(line) if line.contains(": {{") => "put quotes around a text that starts with `{{`",
        Some(line) if line.contains(": =") => "put quotes around a binding that holds `: `",
        _ => return fence(text).or_else(|| no_break_space(text)),
    };
    Some(hint.into())
}

/// The first no-break space where YAML takes only a plain one: in the indentation, or after `:` or `-`.
pub(super) fn no_break_space(text: &str) -> Option<String> {
    let has_one = |line: &str| {
        line.trim_start_matches([' ', '-']).starts_with(NO_BREAK) || line.contains(":\u{a0}")
    };
    text.lines().position(has_one).map(|index| format!("line {} {RETYPE}", index + 1))
}

/// Whether a key starts with a no-break space, which YAML has then not read as indentation.
pub(super) fn has_indented_key(value: &crate::Value) -> bool {
    value.elements().iter().any(has_indented_key)
        || value.members().any(|(key, inner)| key.starts_with(NO_BREAK) || has_indented_key(inner))
}
