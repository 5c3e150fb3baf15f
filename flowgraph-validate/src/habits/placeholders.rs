//! Other languages' placeholders. One counts only if it is around a name of the flow, since a text
//! may well hold a shell script, a GraphQL query or a sample of JSON.

use super::concatenation::{Summand, as_template, summands};
use super::{Need, Scope, is_only, is_word_part, leading_word, lists, parts, translate};
use flowgraph::node::{Name, Reference};
use std::ops::Range;

const LONGEST: usize = 300;

/// What opens it, what closes it, and its general form. Each comes before those that it starts with.
const BRACKETS: &[(&str, &str, &str)] = &[
    ("${{", "}}", "${{ x }}"),
    ("{{", "}}", "{{ x }}"),
    ("${", "}", "${x}"),
    ("{%", "%}", "{% x %}"),
    ("{", "}", "{x}"),
    ("\\(", ")", "\\(x)"),
    ("$(", ")", "$(x)"),
    ("<%=", "%>", "<%= x %>"),
    ("<", ">", "<x>"),
    ("%(", ")s", "%(x)s"),
    ("[[", "]]", "[[x]]"),
];

/// The form of a name that stands in a text with nothing around it.
pub(crate) const BARE: &str = "item.x";

/// After `$`, a part with one of these in its name is more likely an amount than a placeholder.
const MONEY: &str = "price amount total cost fee balance usd dollar sum value due refund pay tax \
    revenue budget salary charge discount credit rate limit spen";

pub(crate) struct Placeholder {
    pub(crate) span: Range<usize>,
    pub(crate) form: &'static str,
    /// What it was meant to compute, if that is clear.
    pub(crate) jq: Option<String>,
}

/// Those in the string of a binding: in its text, or in the strings of its program.
pub(crate) fn find(source: &str, scope: &Scope<'_>) -> Vec<Placeholder> {
    let is_graphql = ["query", "mutation"].iter().any(|word| source.contains(word))
        || source.starts_with('{') && source.ends_with('}') && source.contains(" { ");
    let is_in_program = source.starts_with('=');
    let has_own_placeholders = match is_in_program {
        true => source.contains("split(") || source.contains("sub("),
        false => source.contains("{{"),
    };
    let search = Search { source, scope, is_in_program, is_graphql, has_own_placeholders };
    if source.starts_with("==") {
        return Vec::new();
    } else if search.is_in_program {
        return strings_of(source).into_iter().flat_map(|text| search.within(text)).collect();
    }
    let (mut found, mut start) = (Vec::new(), 0);
    for part in parts(source) {
        found.extend(search.within(start..part.start - 2));
        found.extend(search.of_github_actions(&part));
        start = part.end + 2;
    }
    found.extend(search.within(start..source.len()));
    found
}

/// Whether the text is a query or a command. Data must not become a part of those.
pub(crate) fn is_code(source: &str, scope: &Scope<'_>) -> bool {
    lists("sql statement command cmd script", scope.key)
        || lists("SELECT INSERT UPDATE DELETE", leading_word(source.trim_start_matches(['=', '"'])))
}

/// The string with each placeholder as flowgraph has it.
pub(crate) fn replaced(source: &str, found: &[Placeholder]) -> Option<String> {
    if !source.starts_with('=') {
        return rewritten(source, found, |span, jq| (span.clone(), format!("{{{{ {jq} }}}}")));
    }
    let program = rewritten(source, found, |span, jq| {
        let (before, after) = (&source[..span.start], &source[span.end..]);
        let stands_alone =
            before.strip_suffix('"').zip(after.strip_prefix('"')).is_some_and(|it| {
                let is_opened = it.0.trim_end().ends_with(|sign| "=:,([+<>".contains(sign));
                is_opened && !it.1.trim_start().starts_with(':')
            });
        match (stands_alone, jq.chars().all(|letter| is_word_part(letter) || letter == '.')) {
            (true, true) => (span.start - 1..span.end + 1, jq.into()),
            (true, false) => (span.start - 1..span.end + 1, format!("({jq})")),
            (false, _) => (span.clone(), format!("\\({jq})")),
        }
    })?;
    // Only a template escapes its parts, and fails on null.
    let parts = summands(&program[1..]).filter(|parts| {
        let is_one_string = program[1..].trim().starts_with('"') && !program.contains('+');
        is_one_string && matches!(parts[..], [Summand::Literal(_), _, ..])
    });
    let needs_escapes =
        program.contains("://") || program.contains("\\\":") || program.contains("</");
    match parts {
        Some(parts) => as_template(&program[1..], &parts),
        None => (!needs_escapes || !program.contains("\\(")).then_some(program),
    }
}

/// `write` gives the bytes to replace for a placeholder with its jq, and their new text.
fn rewritten(
    source: &str,
    found: &[Placeholder],
    write: impl Fn(&Range<usize>, &str) -> (Range<usize>, String),
) -> Option<String> {
    let (mut text, mut copied) = (String::new(), 0);
    for placeholder in found {
        let (span, new) = write(&placeholder.span, placeholder.jq.as_ref()?);
        text.extend([source.get(copied..span.start)?, &new]);
        copied = span.end;
    }
    Some(text + &source[copied..])
}

/// The literal text in the strings of a program. A string that a function is given may be a pattern
/// that is meant to match a placeholder, and is left out.
fn strings_of(source: &str) -> Vec<Range<usize>> {
    enum Open {
        /// Where its text goes on, and whether it counts.
        String(usize, bool),
        /// Whether it is that of a call.
        Parenthesis(bool),
    }
    let (bytes, mut at, mut open, mut found) = (source.as_bytes(), 0, Vec::new(), Vec::new());
    while let Some(&byte) = bytes.get(at) {
        match (open.last(), byte) {
            (Some(&Open::String(start, counts)), b'"') => {
                found.extend(counts.then_some(start..at));
                open.pop();
            }
            (Some(&Open::String(start, counts)), b'\\') => {
                if bytes.get(at + 1) == Some(&b'(') {
                    found.extend(counts.then_some(start..at));
                    open.push(Open::Parenthesis(false));
                }
                at += 1;
            }
            (Some(Open::String(..)), _) => {}
            (innermost, b'"') => {
                let counts = !matches!(innermost, Some(Open::Parenthesis(true)));
                open.push(Open::String(at + 1, counts));
            }
            (_, b'(') => {
                let name = source[..at].rsplit(|letter| !is_word_part(letter)).next();
                let is_call = name.is_some_and(|it| !it.is_empty() && !lists("map select", it));
                open.push(Open::Parenthesis(is_call));
            }
            (_, b')') => {
                open.pop();
                if let Some(Open::String(start, _)) = open.last_mut() {
                    *start = at + 1;
                }
            }
            _ => {}
        }
        at += 1;
    }
    found
}

/// The length of the `.key`, `[0]` and `()` that a text starts with.
fn steps_length(text: &str) -> usize {
    let text = &text[..text.floor_char_boundary(LONGEST)];
    let mut rest = text;
    loop {
        let key = rest.strip_prefix('.').map(leading_word).filter(|key| !key.is_empty());
        let index = || rest.strip_prefix('[')?.find(']');
        rest = match (key, index()) {
            (Some(key), _) => &rest[1 + key.len()..],
            (_, Some(length)) => &rest[length + 2..],
            _ if rest.starts_with("()") => &rest[2..],
            _ => return text.len() - rest.len(),
        };
    }
}

/// Where `close` first stands outside the brackets that `text` opens.
fn closing(text: &str, close: &str) -> Option<usize> {
    let mut depth = 0_usize;
    for (at, letter) in text.char_indices().take(LONGEST) {
        match letter {
            _ if depth == 0 && text[at..].starts_with(close) => return Some(at),
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    None
}

struct Search<'a> {
    source: &'a str,
    scope: &'a Scope<'a>,
    is_in_program: bool,
    is_graphql: bool,
    /// Whether the text is filled in rightly in some way, so that a word in braces is meant as it stands.
    has_own_placeholders: bool,
}

impl Search<'_> {
    fn within(&self, range: Range<usize>) -> Vec<Placeholder> {
        let (text, mut at, mut found) = (&self.source[..range.end], range.start, Vec::new());
        while let Some(&byte) = text.as_bytes().get(at) {
            let placeholder = match byte {
                // The writer knows of templates, and wants these braces as they are.
                b'\\' if text[at..].starts_with("\\{{") => {
                    at += text[at..].find("}}").unwrap_or(text.len() - at);
                    continue;
                }
                b'$' | b'{' | b'\\' | b'<' | b'%' | b'[' => {
                    self.bracketed(text, at).or_else(|| self.with_sign(text, at))
                }
                b':' => self.with_sign(text, at),
                b'i' | b'n' | b't' if !self.is_in_program => self.bare(text, at),
                _ => None,
            };
            at = placeholder.as_ref().map_or(at + 1, |it| it.span.end);
            found.extend(placeholder);
        }
        found
    }

    fn bracketed(&self, text: &str, at: usize) -> Option<Placeholder> {
        let &(open, close, form) =
            BRACKETS.iter().find(|(open, ..)| text[at..].starts_with(open))?;
        let (before, start) = (&text[..at], at + open.len());
        if before.ends_with('\\') || before.ends_with('{') && open == "{" || open == "${{" {
            return None;
        }
        let inner = &text[start..start + closing(&text[start..], close)?];
        let span = at..start + inner.len() + close.len();
        let unescaped = if self.is_in_program { inner.replace("\\\"", "\"") } else { inner.into() };
        let program = unescaped.trim();
        let root = leading_word(program);
        let is_path =
            !root.is_empty() && root.len() + steps_length(&program[root.len()..]) == program.len();
        let mentions_name = program.match_indices(['i', 'n', 't', 'r', '$']).any(|(at, _)| {
            let starts = [
                "item", "inputs.", "nodes.", "trigger.", "run.id", "$json", "$input", "$(", "$node",
            ];
            !program[..at].ends_with(is_word_part)
                && starts.iter().any(|it| program[at..].starts_with(it))
        });
        let reads_dot = program.starts_with('.') && matches!(open, "\\(" | "{{" | "${");
        let is_plausible = match open {
            "{%" => return mentions_name.then_some(Placeholder { span, form, jq: None }),
            "<" | "$(" => is_path && mentions_name && program != root,
            // GraphQL has `user{id}` and `user { id }`.
            "{" if program == root => {
                let follows_word = before.ends_with(|it: char| it.is_alphanumeric() || it == ')');
                is_path && inner == program && !self.is_graphql && !follows_word
            }
            "{" => (is_path || mentions_name) && !program.starts_with(['"', '\'']),
            _ => is_path || mentions_name || reads_dot,
        };
        if !is_plausible || self.is_in_program && open != "{{" && !mentions_name {
            return None;
        }
        if program == root && self.has_own_placeholders && open.starts_with('{') {
            return None;
        }
        // The tool, or a shell, may fill in a bare word itself.
        if program == root && (self.scope.has_variable(root) || is_code(self.source, self.scope)) {
            return None;
        }
        let jq = self.read(program, is_path);
        let is_of_flow = || {
            open == "${" && ["item.", "inputs.", "nodes."].iter().any(|it| program.starts_with(it))
        };
        (jq.is_some() || is_of_flow()).then_some(Placeholder { span, form, jq })
    }

    /// The jq for what a placeholder holds, if that reads a name of the flow.
    fn read(&self, program: &str, is_path: bool) -> Option<String> {
        let (scope, root) = (self.scope, leading_word(program));
        if let Some((value, format)) = program.rsplit_once(":.")
            && let Some(digits) = format.strip_suffix('f').filter(|it| it.parse::<u8>().is_ok())
        {
            return Some(format!("{} | tofixed({digits})", self.read(value, is_path)?));
        }
        let rest = &program[root.len()..];
        let qualified = scope.qualified(root, rest.strip_prefix('.').map(leading_word));
        let program = match qualified {
            Some(name) if is_path && (rest.is_empty() || !super::scope::is_run_name(root)) => {
                name + rest
            }
            None if is_path && scope.has_node(root) && !super::scope::is_run_name(root) => {
                let key = rest.strip_prefix('.').map(leading_word)?;
                let is_known = super::has_key(&scope.named(&Name::NodeItem(root.into())), key);
                let member = if is_known { ".item" } else { "" };
                format!("nodes.{root}{member}{rest}")
            }
            None if is_path && !super::scope::is_run_name(root) => return None,
            _ => program.into(),
        };
        let jq = translate(&program, scope, Need::Value).map_or(program, |it| it.text);
        let is_there = |reference: &Reference| !matches!(reference.name, Name::Args | Name::Result);
        let compiled = scope.compile(&jq)?;
        let reads_name =
            !compiled.references().is_empty() && compiled.references().iter().all(is_there);
        let reads_key = jq.strip_prefix('.').is_some_and(|it| scope.item_has(leading_word(it)));
        (reads_name || reads_key).then_some(jq)
    }

    /// `$json.x`, `$('name').item.json.x`, JSONPath's `$.x`, and `/:x` in a URL.
    fn with_sign(&self, text: &str, at: usize) -> Option<Placeholder> {
        let (before, rest) = text.split_at(at);
        let root = leading_word(&rest[1..]);
        if rest.starts_with(':') {
            let is_segment = self.scope.key == "url" && before.ends_with('/');
            let jq = is_segment.then(|| self.scope.qualified(root, None))??;
            return Some(Placeholder { span: at..at + 1 + root.len(), form: "/:x", jq: Some(jq) });
        }
        let head = match rest.strip_prefix('$')? {
            call if call.starts_with("('") || call.starts_with("(\"") => {
                3 + closing(&call[1..], ")")?
            }
            path if path.starts_with('.')
                && at == 0
                && 1 + steps_length(path) == self.source.len() =>
            {
                let jq =
                    self.scope.item_has(leading_word(&path[1..])).then(|| format!("item{path}"))?;
                return Some(Placeholder { span: 0..text.len(), form: "$.x", jq: Some(jq) });
            }
            _ if lists("json item items input inputs trigger node nodes", root) => 1 + root.len(),
            _ => return None,
        };
        let steps = Some(steps_length(&rest[head..])).filter(|length| *length > 0)?;
        let jq = self.read(&rest[..head + steps], false)?;
        let is_quoted = before.ends_with('`') || before.ends_with("{{ ") || before.ends_with("{{");
        (!is_quoted).then_some(Placeholder {
            span: at..at + head + steps,
            form: "$json.x",
            jq: Some(jq),
        })
    }

    /// A name whose key is known, in the middle of a text.
    fn bare(&self, text: &str, at: usize) -> Option<Placeholder> {
        let (before, rest) = text.split_at(at);
        let root = ["item.", "inputs.", "nodes.", "trigger."]
            .into_iter()
            .find(|it| rest.starts_with(it))?;
        if before.ends_with(|it: char| it.is_alphanumeric() || "_.-`$@".contains(it)) {
            return None;
        }
        let key = leading_word(&rest[root.len()..]);
        let is_known = match root {
            "item." => self.scope.item_has(key),
            "inputs." => self.scope.has_input(key),
            "nodes." => self.scope.has_node(key),
            _ => super::has_key(&self.scope.named(&Name::Trigger), key),
        };
        let length = root.len() - 1 + steps_length(&rest[root.len() - 1..]);
        let jq = is_known.then(|| self.read(&rest[..length], false))??;
        let start = if before.ends_with(" =") { at - 1 } else { at };
        Some(Placeholder { span: start..at + length, form: BARE, jq: Some(jq) })
    }

    /// `${{ x }}` leaves its `$` in the text.
    fn of_github_actions(&self, part: &Range<usize>) -> Option<Placeholder> {
        let before = self.source[..part.start - 2].strip_suffix('$')?;
        let jq = self.source[part.clone()].trim();
        let is_path = jq.chars().all(|letter| is_word_part(letter) || letter == '.');
        let is_money = MONEY.split_whitespace().any(|word| jq.to_lowercase().contains(word));
        let is_no_amount = self.scope.key == "url" || before.ends_with('/') || before == "Bearer ";
        let is_text = || !is_money && is_only(&self.scope.shape(jq), "string");
        (is_path && (is_no_amount || is_text())).then(|| Placeholder {
            span: before.len()..part.end + 2,
            form: "${{ x }}",
            jq: is_no_amount.then(|| jq.into()),
        })
    }
}
