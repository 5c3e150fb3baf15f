use crate::context::{Context, Findings, did_you_mean};
use crate::model::{EdgeModel, NodeModel};
use flowgraph::Diagnostic;
use flowgraph::internal::{Path, listing, nearest};

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let model = context.model;
    for edge in model.edges.iter().filter(|edge| edge.flaws.iter().all(|flaw| flaw.mend.is_some())) {
        let [from, to] = [edge.edge.source(), edge.edge.target()].map(|id| model.find(id));
        let (from, to) = (from.map(|n| &model.nodes[n]), to.map(|n| &model.nodes[n]));
        let input = to.and_then(|to| input(edge, to));
        let misplaced = from.filter(|from| edge.port.is_some() && edge.port == from.port(edge.edge.target_port()));
        match (input, misplaced) {
            (Some(finding), Some(from)) if edge.edge.as_object()["from_port"].is_null() => {
                let (id, ports) = (&from.id, listing(from.outputs.iter().flatten()));
                let help = format!("name it in `from_port`: the outputs of `{id}` are {ports}");
                findings.edge(edge, &Path::of("to_port"), finding.with_help(help));
            }
            (input, _) => {
                if let Some(finding) = from.and_then(|from| output(edge, from)) {
                    findings.edge(edge, &Path::of("from_port"), finding);
                }
                input.into_iter().for_each(|finding| findings.edge(edge, &Path::of("to_port"), finding));
            }
        }
    }
}

fn output(edge: &EdgeModel, node: &NodeModel) -> Option<Diagnostic> {
    let (written, ports, id) = (edge.edge.source_port(), node.outputs.as_ref()?, &node.id);
    if node.port(written).is_some() {
        return None;
    }
    let message = format!("`{id}` has no output `{written}`; its outputs are {}", listing(ports));
    let help = match edge.port {
        _ if ports.is_empty() => "remove the edge".into(),
        Some(port) => did_you_mean(&ports[port]),
        None if written == "error" => format!("set `on_error: route` on `{id}`"),
        None => "set `from_port` to one of them".into(),
    };
    Some(Diagnostic::error("unknown_port", message).with_node(id).with_help(help))
}

fn input(edge: &EdgeModel, node: &NodeModel) -> Option<Diagnostic> {
    let (written, own, id) = (edge.edge.target_port(), node.inputs()?, &node.id);
    let ports = || own.iter().copied().chain((!own.is_empty()).then_some("after"));
    if ports().any(|port| port == written) {
        return None;
    }
    let message = format!("`{id}` has no input `{written}`; its inputs are {}", listing(ports()));
    let help = match nearest(written, ports()) {
        _ if own.is_empty() => "a trigger takes no edge; remove it".into(),
        Some(port) => did_you_mean(port),
        None => "set `to_port` to one of them".into(),
    };
    Some(Diagnostic::error("unknown_port", message).with_node(id).with_help(help))
}
