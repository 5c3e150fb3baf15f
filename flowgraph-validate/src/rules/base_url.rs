//! A template part is percent-encoded, so a URL cannot start with one.

use super::Codes;
use crate::{Context, Findings};
use flowgraph::node::{Piece, Syntax, split};
use flowgraph::{Diagnostic, Value};

pub(super) const CODES: Codes = &[(
    "invalid_field",
    "error",
    "A `url` starts with a template part, whose `://` would be percent-encoded",
)];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    for (node, expression) in
        context.model.expressions().filter(|(_, e)| e.expect.is_some_and(|expect| expect.url))
    {
        let Ok(Syntax::Template(pieces)) = split(&expression.source) else { continue };
        let span = match &pieces[..] {
            [Piece::Program(_), Piece::Text(text), ..] if text.starts_with("://") => continue,
            [Piece::Program(base), ..] => base.clone(),
            _ => continue,
        };
        let term = |(index, piece): (usize, &Piece)| match piece {
            Piece::Text(text) => Value::from(text).to_string(),
            Piece::Program(part) if index == 0 => {
                format!("({})", expression.source[part.clone()].trim())
            }
            Piece::Program(part) => format!(
                "(({}) | if . == null then error(\"a part is null\") else @uri end)",
                expression.source[part.clone()].trim()
            ),
        };
        let program =
            format!("={}", pieces.iter().enumerate().map(term).collect::<Vec<_>>().join(" + "));
        let finding = Diagnostic::error(
            "invalid_field",
            "a `{{ }}` part of a URL is percent-encoded, so it cannot be the base",
        )
        .with_help(
            "join the URL in a program, as in `=inputs.base + \"/orders/\" + (item.id | @uri)`",
        );
        findings.node(node, &expression.path, finding.with_span(span)).set(Some(program));
    }
}
