//! The source of a `code` node: its syntax, and the names that only a binding has.

use super::Codes;
use crate::edit::Edit;
use crate::habits::Scope;
use crate::habits::script::{self, Stray};
use crate::model::NodeModel;
use crate::{Context, Findings};
use flowgraph::node::{Need, Path};
use flowgraph::{Diagnostic, Failure};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub(super) const CODES: Codes = &[
    ("code_syntax", "error", "The source of a `code` node does not parse, where the host can tell"),
    (
        "code_name",
        "warning",
        "JavaScript has a `{{ }}` part, or reads a name such as `inputs` that only a binding has",
    ),
];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let path = Path::of("config").join("source");
    for node in &context.model.nodes {
        let (Some(Need::Code { language }), Some(source)) =
            (node.needs.first(), path.find(&node.value).as_str())
        else {
            continue;
        };
        let scope = Scope::at(context, node, &path);
        let strays = match language.as_str() {
            "javascript" => script::strays(source, &scope, node.runs_once()),
            _ => Vec::new(),
        };
        let fault = context.validator.code.as_ref().and_then(|code| {
            catch_unwind(AssertUnwindSafe(|| code.check_syntax(language, source))).ok()?.err()
        });
        let finding = match (fault, strays.first()) {
            (Some(failure), _) => syntax(source, &failure),
            (None, Some(stray)) => {
                let message = format!("the source is no binding, and has no `{}`", stray.form);
                Diagnostic::warning("code_name", message).with_span(stray.span.clone())
            }
            (None, None) => continue,
        };
        let finding =
            strays.first().map(|it| it.help).into_iter().fold(finding, Diagnostic::with_help);
        findings
            .node(node, &path, finding)
            .edit(passed_as_values(node, source, &strays).into_iter().flatten());
    }
}

fn syntax(source: &str, failure: &Failure) -> Diagnostic {
    let number = |key: &str| usize::try_from(failure.details()[key].as_u64()?).ok();
    let place = number("line").map(|line| format!("line {line}: ")).unwrap_or_default();
    let finding = Diagnostic::error("code_syntax", format!("{place}{}", failure.message()))
        .with_help("the source is the body of a function");
    let span = number("line").and_then(|line| span_at(source, line, number("column")));
    span.into_iter().fold(finding, Diagnostic::with_span)
}

/// The letter at that place, or with no column the whole line.
fn span_at(source: &str, line: usize, column: Option<usize>) -> Option<Range<usize>> {
    let mut lines = source.split_inclusive('\n');
    let start: usize = lines.by_ref().take(line.checked_sub(1)?).map(str::len).sum();
    let text = lines.next()?.trim_end();
    let Some(column) = column else { return Some(start..start + text.len()) };
    let at = text.floor_char_boundary(column.min(text.len()).saturating_sub(1));
    Some(start + at..start + text.ceil_char_boundary(at + 1))
}

fn passed_as_values(node: &NodeModel, source: &str, strays: &[Stray]) -> Option<Vec<Edit>> {
    let (config, old) = (node.place().join("config"), &node.value["config"]["values"]);
    let mut values = if old.is_null() { Default::default() } else { old.as_object()?.clone() };
    let (mut text, mut copied) = (String::new(), 0);
    for stray in strays {
        let (javascript, value) = stray.mend.as_ref()?;
        if let Some((key, binding)) = value
            && values.insert(key, binding).is_some_and(|other| other != binding.as_str())
        {
            return None;
        }
        text.extend([&source[copied..stray.span.start], javascript]);
        copied = stray.span.end;
    }
    let mut edits = vec![Edit::Set(config.join("source"), (text + &source[copied..]).into())];
    edits.extend((!values.is_empty()).then(|| Edit::Set(config.join("values"), values.into())));
    (!strays.is_empty()).then_some(edits)
}
