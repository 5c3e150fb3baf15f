use super::Codes;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{Need, Path};

pub(super) const CODES: Codes = &[(
    "too_large",
    "error",
    "The graph is past a limit on nodes, edges, programs, loops or sub-flows",
)];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let (model, limits) = (context.model, &context.validator.limits);
    let past = |what: &str, limit: usize, name: &str| {
        Diagnostic::error("too_large", format!("there are more than {limit} {what}"))
            .with_help(format!("simplify the flow, or raise the `{name}` limit"))
    };
    if model.document["nodes"].elements().len() > limits.nodes() {
        findings.graph(Path::of("nodes"), past("nodes", limits.nodes(), "nodes"));
    }
    if model.document["edges"].elements().len() > limits.edges() {
        findings.graph(Path::of("edges"), past("edges", limits.edges(), "edges"));
    }
    if model.nodes.is_empty() && model.has_too_many_bindings(limits) {
        let limit = limits.bindings_size().try_into().unwrap_or(usize::MAX);
        findings.graph(Path::of("nodes"), past("bytes of bindings", limit, "bindings_size"));
    }
    for (node, expression) in model.expressions() {
        if expression.source.len() > limits.expression_size() {
            let finding =
                past("bytes in this binding", limits.expression_size(), "expression_size");
            findings.node(node, &expression.path, finding);
        }
    }
    if let Some(node) = model.topology.too_deep {
        let finding = past("loops around this node", limits.loop_depth(), "loop_depth");
        findings.node(&model.nodes[node], &Path::default(), finding);
    }
    if model.origin.as_ref().is_some_and(|origin| origin.depth >= limits.flow_depth()) {
        let nests = |need: &Need| matches!(need, Need::Inline(_) | Need::Flow(_));
        for node in model.nodes.iter().filter(|node| node.needs.iter().any(nests)) {
            let finding = past("levels of sub-flows", limits.flow_depth(), "flow_depth");
            findings.node(node, &Path::default(), finding);
        }
    }
}
