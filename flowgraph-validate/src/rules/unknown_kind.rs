use super::Codes;
use crate::context::did_you_mean;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{Path, listing};

pub(super) const CODES: Codes = &[("unknown_kind", "error", "There is no such node kind")];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    for node in &context.model.nodes {
        let Some(written) = node.value["kind"].as_str() else { continue };
        let help = match node.info {
            Some(info) if info.name == written => continue,
            Some(info) => did_you_mean(info.name),
            None => format!("the kinds are {}", listing(context.validator.kinds().names())),
        };
        let finding =
            Diagnostic::error("unknown_kind", format!("there is no node kind `{written}`"));
        findings
            .node(node, &Path::of("kind"), finding.with_help(help))
            .set(node.info.map(|info| info.name));
    }
}
