use super::Codes;
use crate::context::did_you_mean;
use crate::edit::Edit;
use crate::model::{EdgeModel, NodeModel, synonyms};
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{Path, Role, listing};

pub(super) const CODES: Codes = &[(
    "unknown_port",
    "error",
    "An edge names a port that its node does not have, or needs one and names none",
)];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let model = context.model;
    for edge in model.edges.iter().filter(|edge| edge.flaws.iter().all(|flaw| flaw.mend.is_some()))
    {
        let [from, to] = edge.named.map(|node| node.map(|node| &model.nodes[node]));
        let unnamed = edge.edge.as_object()["from_port"].is_null();
        let misplaced = from.filter(|from| {
            unnamed && edge.port.is_some() && edge.port == from.port(edge.edge.target_port())
        });
        match (to.and_then(|to| input(edge, to)), misplaced) {
            (Some((finding, _)), Some(from)) => {
                let (id, ports) = (&from.id, listing(from.outputs.iter().flatten()));
                let help = format!("name it in `from_port`: the outputs of `{id}` are {ports}");
                findings
                    .edge(edge, &Path::of("to_port"), finding.with_help(help))
                    .rename(Some("from_port"));
            }
            (input, _) => {
                from.into_iter().for_each(|from| output(edge, from, findings));
                if let Some((finding, near)) = input {
                    findings.edge(edge, &Path::of("to_port"), finding).set(near);
                }
            }
        }
    }
}

fn output(edge: &EdgeModel, node: &NodeModel, findings: &mut Findings) {
    let (written, id) = (edge.edge.source_port(), &node.id);
    let Some(ports) = node.outputs.as_ref().filter(|_| node.port(written).is_none()) else {
        return;
    };
    let message = format!("`{id}` has no output `{written}`; its outputs are {}", listing(ports));
    let means_error = written == "error" || synonyms::of_output(written, &["error"]).is_some();
    let routes = edge.port.is_none() && means_error && !node.has_role(Role::Start);
    let help = match edge.port {
        Some(port) => did_you_mean(&ports[port]),
        None if routes => format!("set `on_error: route` on `{id}`, and leave it by `error`"),
        None if node.value["kind"] == "filter" => {
            "a `filter` drops the other items; a `condition` sends them to `false`".into()
        }
        None if ports.is_empty() => "remove the edge".into(),
        None => "set `from_port` to one of them".into(),
    };
    let route = (routes && node.value["on_error"].is_null())
        .then(|| Edit::Set(node.place().join("on_error"), "route".into()));
    let renamed = (route.is_some() && written != "error").then_some("error");
    let finding = Diagnostic::error("unknown_port", message).with_node(id).with_help(help);
    findings
        .edge(edge, &Path::of("from_port"), finding)
        .set(edge.port.map(|port| &*ports[port]).or(renamed))
        .edit(route);
}

fn input(edge: &EdgeModel, node: &NodeModel) -> Option<(Diagnostic, Option<&'static str>)> {
    let (written, own, id) = (edge.edge.target_port(), node.inputs()?, &node.id);
    let ports = || own.iter().copied().chain((!own.is_empty()).then_some("after"));
    if ports().any(|port| port == written) {
        return None;
    }
    let message = format!("`{id}` has no input `{written}`; its inputs are {}", listing(ports()));
    let near = synonyms::of_input(written, &Vec::from_iter(ports()));
    let help = match near {
        Some(near) => did_you_mean(near),
        None if own.is_empty() => "a trigger takes no edge; remove it".into(),
        None => "set `to_port` to one of them".into(),
    };
    Some((Diagnostic::error("unknown_port", message).with_node(id).with_help(help), near))
}
