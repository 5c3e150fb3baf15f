//! A habit of another language that compiles as jq, and means something else there.

use super::Codes;
use crate::habits::{Scope, translate_binding};
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use std::collections::HashMap;

pub(super) const CODES: Codes = &[];

/// A program with none of these has no such habit, and is not read again.
const SIGNS: &[&str] = &[
    ".length", ".size", ".count", ".first", ".last", "headers.", " or ", " = ", " < ", " <= ", "|",
    "//", "time(", ", ", "split(", "(\"/",
];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let mut earlier = HashMap::<_, Vec<_>>::new();
    for (at, finding) in findings.all.iter().enumerate() {
        earlier.entry(finding.diagnostic.place().clone()).or_default().push(at);
    }
    for (node, expression) in context.model.expressions().filter(|(node, _)| !node.is_disabled()) {
        let (path, source) = (&expression.path, &*expression.source);
        if !SIGNS.iter().any(|sign| source.contains(sign)) {
            continue;
        }
        let Some(translation) =
            translate_binding(source, &Scope::at(context, node, path).of_valid())
        else {
            continue;
        };
        let Some(habit) = translation.habits.first() else { continue };
        // The shapes may have shown the same fault. That finding then gets the fix, if it has none.
        let mut is_reported = false;
        for &at in earlier.get(&node.place().concat(path)).into_iter().flatten() {
            let finding = &mut findings.all[at];
            let span = finding.diagnostic.span();
            let is_same = translation.habits.iter().any(|it| span.as_ref() == Some(&it.span));
            if is_same || finding.diagnostic.is_error() && finding.edits.is_empty() {
                finding.edits.clear();
                finding.set(Some(&translation.text));
            }
            if is_same {
                finding.help(translation.help());
            }
            is_reported |= is_same || !finding.edits.is_empty();
        }
        if !is_reported {
            let message = format!("`{}` has another meaning in jq", habit.foreign);
            let finding = Diagnostic::warning("expression_syntax", message)
                .with_help(translation.help())
                .with_span(habit.span.clone());
            findings.node(node, path, finding).set(Some(&translation.text));
        }
    }
}
