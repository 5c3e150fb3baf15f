use super::Codes;
use crate::model::Read;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{Form, Segment};

pub(super) const CODES: Codes = &[(
    "maybe_skipped",
    "warning",
    "A required value is read from a node that the item may not have passed",
)];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let exposed = |read: &&Read<'_>| {
        let rest = read.expression.source.get(read.span.end..).unwrap_or_default();
        let takes_one =
            read.one_item() || rest.trim_start_matches(['"', ']']).starts_with(".items[0]");
        read.reach.finished && takes_one && !read.handles_null() && is_required(context, read)
    };
    let reads: Vec<_> = context.reads.iter().filter(exposed).collect();
    if reads.is_empty() {
        return;
    }
    let pairs: Vec<_> = reads.iter().map(|read| (read.source.index, read.reader.index)).collect();
    let (sure, behind) = (context.model.sure_to_run(), context.model.always_behind(&pairs));
    for (read, _) in
        reads.iter().zip(behind).filter(|(read, behind)| !behind && !sure[read.source.index])
    {
        let message = format!(
            "`{}` may be skipped, and `{}` cannot be null",
            read.source.id, read.expression.path
        );
        let finding =
            Diagnostic::warning("maybe_skipped", message).with_help("give it a default with `//`");
        findings.node(read.reader, &read.expression.path, finding.with_span(read.span.clone()));
    }
}

/// Whether null here is an error.
fn is_required(context: &Context<'_>, read: &Read<'_>) -> bool {
    let argument = match &read.expression.path.0[..] {
        [_, Segment::Key(args), Segment::Key(key)] if *args == "args" => Some(key),
        _ => None,
    };
    let schema = context.contract_of(read.reader).and_then(|contract| contract.input_schema());
    matches!(read.expression.form, Form::Template(_))
        || read.expression.expect.is_some_and(|expect| !expect.types.contains(&"null"))
        || schema
            .zip(argument)
            .is_some_and(|(schema, key)| schema["required"].elements().contains(&key.into()))
}
