//! Regular expressions, and replacing.

use super::lists;
use super::tree::{Kind, Node};
use super::writer::{Term, Writer};
use flowgraph::Value;

impl<'a> Writer<'a> {
    /// A call of jq whose one argument is a regular expression between slashes, or is one where jq
    /// takes plain text.
    pub(super) fn with_pattern(&mut self, name: &str, argument: &Node<'a>) -> Option<Term> {
        let text = argument.as_text().unwrap_or_default();
        let is_regex =
            ["\\\\s", "\\\\d", "\\\\W", "\\r?", "]+"].iter().any(|sign| text.contains(sign));
        // A path such as `/api/` is between slashes too, but has no flag and no anchor.
        let slashed = text.strip_prefix('/').and_then(|it| it.rsplit_once('/')).filter(|it| {
            lists("i g gi", it.1)
                || it.1.is_empty() && (it.0.starts_with('^') || it.0.ends_with('$'))
        });
        let (jq, foreign, general) = match (name, slashed) {
            ("test" | "match" | "capture", _) if matches!(argument.kind, Kind::Regex { .. }) => {
                (matcher(argument, name, "")?, "/x/i", "\"x\"; \"i\"")
            }
            ("test" | "match" | "capture", Some((pattern, flags))) => {
                let flags = if flags.contains('i') { "; \"i\"" } else { "" };
                (format!("{name}(\"{pattern}\"{flags})"), "\"/x/i\"", "\"x\"; \"i\"")
            }
            ("split", _) if is_regex => {
                (format!("split(\"{text}\"; null)"), "split(regex)", "split(regex; null)")
            }
            _ => return None,
        };
        self.note(argument.span.clone(), foreign, general);
        Some(Term { gives: (name == "test").then_some("boolean"), ..Term::atom(jq) })
    }

    pub(super) fn replacement(
        &mut self,
        text: &Term,
        pattern: &Node<'a>,
        new: &Node<'a>,
    ) -> Option<Term> {
        // `$1` stands for a group.
        let new = format!("; \"{}\"", new.as_text().filter(|new| !new.contains('$'))?);
        let filter = match &pattern.kind {
            Kind::Regex { flags, .. } => {
                matcher(pattern, if flags.contains('g') { "gsub" } else { "sub" }, &new)?
            }
            // JavaScript replaces the first, where Python and Jinja replace all, so it takes a sign.
            _ => {
                let signs_of_javascript = ["===", "!==", "&&", "||", "=>", "Case(", ".trim("];
                signs_of_javascript.iter().find(|sign| self.source.contains(**sign))?;
                let old: Value = format!("\"{}\"", pattern.as_text()?).parse().ok()?;
                let escape = |it: char| {
                    if r"\.+*?()|[]{}^$".contains(it) { format!("\\{it}") } else { it.into() }
                };
                let old = Value::from(old.as_str()?.chars().map(escape).collect::<String>());
                format!("sub({old}{new})")
            }
        };
        Some(text.piped(&filter).giving("string"))
    }
}

/// The call of a function of jq with the regular expression, and `between` that and its flags.
pub(super) fn matcher(regex: &Node<'_>, function: &str, between: &str) -> Option<String> {
    let Kind::Regex { pattern, flags } = regex.kind else { return None };
    let flags = match flags.replace(['g', 'u'], "").as_str() {
        "" => "",
        "i" => "; \"i\"",
        _ => return None,
    };
    Some(format!("{function}({}{between}{flags})", Value::from(pattern.replace("\\/", "/"))))
}
