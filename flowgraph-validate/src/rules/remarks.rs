//! What the rules share that put the remarks of inference into words.

use crate::findings::spliced;
use crate::model::NodeModel;
use crate::{Context, Findings};
use flowgraph::node::{Expression, Operand, Remark, Shape, Spelling, listing};
use flowgraph::{Diagnostic, Value};
use std::ops::Range;

/// A longer path is not quoted in a message.
const LONGEST_PATH: usize = 80;

/// Bytes of an expression, and what is to stand there.
pub(super) type Splice = (Range<usize>, String);

/// One remark, with the expression that it is about.
pub(super) struct Site<'a> {
    pub(super) node: &'a NodeModel,
    pub(super) expression: &'a Expression,
    pub(super) remark: &'a Remark,
}

/// A finding at a site, and the changes that mend it.
pub(super) struct Worded(pub(super) Diagnostic, pub(super) Vec<Splice>);

impl Worded {
    pub(super) fn new(finding: Diagnostic, fix: impl IntoIterator<Item = Splice>) -> Option<Self> {
        Some(Self(finding, fix.into_iter().collect()))
    }
}

/// Reports each remark for which a rule has words.
pub(super) fn report(
    context: &Context<'_>,
    findings: &mut Findings,
    word: impl Fn(&Site<'_>) -> Option<Worded>,
) {
    for node in context.model.nodes.iter().filter(|node| !node.is_disabled()) {
        let inferred = &context.shapes.nodes[node.index].expressions;
        for (expression, inferred) in node.expressions.iter().zip(inferred) {
            for remark in &inferred.remarks {
                let Some(Worded(finding, fix)) = word(&Site { node, expression, remark }) else {
                    continue;
                };
                let span = finding.span().or(remark.span.clone());
                let finding = span.into_iter().fold(finding, Diagnostic::with_span);
                findings.node(node, &expression.path, finding).set(mended(&expression.source, fix));
            }
        }
    }
}

/// The splices are in the order of the source.
fn mended(source: &str, fix: Vec<Splice>) -> Option<String> {
    fix.first()?;
    fix.into_iter().try_rfold(source.to_owned(), |text, (span, new)| spliced(&text, span, &new))
}

/// The types of a shape in words, with null only if it is nothing else.
pub(super) fn types_of(shape: &Shape) -> String {
    match shape.is_null() {
        true => "null".into(),
        false if shape.is_date() => "a date as text".into(),
        false => shape.describe(),
    }
}

/// Whether a text is like a value of an enum. Any other may be a secret that the flow holds.
pub(super) fn is_word(text: &str) -> bool {
    text.len() <= 40
        && text.matches(char::is_numeric).count() <= 4
        && !super::looks_like_secret("", text)
}

/// Listed values for a message.
pub(super) fn choices(values: &[Value]) -> String {
    listing(values.iter().map(|value| match value.as_str() {
        Some(text) => if is_word(text) { text } else { "…" }.to_owned(),
        None => value.to_string(),
    }))
}

/// The finding, with its mark under this operand.
pub(super) fn at(finding: Diagnostic, operand: &Operand) -> Diagnostic {
    operand.span.iter().cloned().fold(finding, Diagnostic::with_span)
}

impl Site<'_> {
    pub(super) fn is_test(&self) -> bool {
        self.expression.expect.is_some_and(|expect| expect.code == "not_boolean")
    }

    pub(super) fn source(&self, span: &Option<Range<usize>>) -> Option<&str> {
        self.expression.source.get(span.clone()?)
    }

    /// An operand for a message. Only a path is quoted, since a literal may be a secret.
    pub(super) fn name(&self, operand: &Operand) -> String {
        let path = self.source(&operand.span).filter(|text| text.len() <= LONGEST_PATH);
        match path.filter(|_| operand.spelling == Spelling::Path) {
            Some(path) => format!("`{path}`"),
            None => "this value".into(),
        }
    }

    /// An operand as it can stand beside an operator.
    pub(super) fn grouped(&self, operand: &Operand) -> Option<String> {
        let text = self.source(&operand.span)?;
        let is_atom = matches!(operand.spelling, Spelling::Path | Spelling::Literal);
        Some(if is_atom { text.into() } else { format!("({text})") })
    }

    /// Puts any jq in the place of these bytes, in parentheses unless it stands alone there.
    pub(super) fn replaced(&self, span: &Option<Range<usize>>, jq: String) -> Option<Splice> {
        let (span, source) = (span.clone()?, &self.expression.source);
        let (before, after) =
            (source.get(..span.start)?.trim_end(), source.get(span.end..)?.trim_start());
        let opens = before == "=" || before.ends_with(['(', '|']) || before.ends_with("{{");
        let closes = after.is_empty() || after.starts_with([')', '|']) || after.starts_with("}}");
        Some((span, if opens && closes { jq } else { format!("({jq})") }))
    }

    /// Sends an operand through a filter.
    pub(super) fn piped(&self, operand: &Operand, filter: &str) -> Option<Splice> {
        self.replaced(&operand.span, format!("{} | {filter}", self.source(&operand.span)?))
    }

    /// Puts a filter before the call that the remark is about.
    pub(super) fn preceded(&self, filter: &str) -> Option<Splice> {
        self.replaced(&self.remark.span, format!("{filter} | {}", self.source(&self.remark.span)?))
    }
}
