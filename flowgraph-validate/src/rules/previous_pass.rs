use super::Codes;
use crate::{Context, Findings};
use flowgraph::Diagnostic;

pub(super) const CODES: Codes =
    &[("previous_pass", "warning", "The previous pass is read with no default for the first")];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let unguarded = context
        .reads
        .iter()
        .filter(|read| read.one_item() && read.reach.earlier_pass && !read.handles_null());
    // A loop's own test is meant to see null on entry, and another rule checks what it makes of that.
    for read in unguarded.filter(|read| !read.reader.is_loop()) {
        let message = format!(
            "`nodes.{}.item` is from the previous pass, so it is null in the first",
            read.source.id
        );
        let finding =
            Diagnostic::warning("previous_pass", message).with_help("give it a default with `//`");
        findings.node(read.reader, &read.expression.path, finding.with_span(read.span.clone()));
    }
}
