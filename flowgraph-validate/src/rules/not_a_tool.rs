//! A node kind, an op or a toolkit that is named as a tool.

use crate::Context;
use crate::edit::Edit;
use crate::findings::Finding;
use crate::habits::lists;
use crate::model::NodeModel;
use crate::model::synonyms::{self, KindMeant};
use flowgraph::node::{ASK_USER, Path, Role, plain_name};
use flowgraph::{Object, Value};
use std::sync::LazyLock;

static OPS: LazyLock<Value> = LazyLock::new(flowgraph_ops::ops_schema);

/// Gives the finding on the unknown tool at `path` of a node the right way to say it, if one is known.
pub(super) fn explain(
    context: &Context<'_>,
    node: &NodeModel,
    path: &Path,
    name: &str,
    finding: &mut Finding,
) {
    let is_op = |op: &Value| op["properties"]["op"]["const"] == name;
    let is_granted = node.has_role(Role::Agent) && path.0[0] == "config".into();
    if OPS["anyOf"].elements().iter().any(is_op) {
        finding.help(format!("`{name}` is an op, which edits a flow; a run cannot call it"));
    } else if name == ASK_USER {
        finding.help("only an agent can call it; ask a person with an `approval` node");
    } else if context.validator.contracts().any(|tool| tool.toolkit() == Some(name)) {
        let way = if is_granted { "list it in `toolkits`" } else { "name one of its tools" };
        finding.help(format!("`{name}` is a toolkit; {way}"));
    } else if let Some(meant) = kind_called(context, name) {
        let kind = meant.name;
        if is_granted {
            let way = "an agent calls only tools, so put such a node before or after it";
            finding.help(format!("`{kind}` is a node kind; {way}"));
        } else if path.0[0] == "config".into() {
            let help =
                format!("`{kind}` is a node kind; write `kind: {kind}`, with its keys in `config`");
            finding.help(help).edit(as_own_kind(node, name, &meant).into_iter().flatten());
        }
    }
}

fn kind_called(context: &Context<'_>, name: &str) -> Option<KindMeant> {
    let (kinds, plain) = (context.validator.kinds(), plain_name(&name.replace('.', "")));
    let with = |name, key, values: &'static str, prefix| {
        let wanted = plain.strip_prefix(prefix)?;
        let value = values.split(' ').find(|value| plain_name(value) == wanted)?;
        Some(KindMeant { name, implies: Some((key, value)) })
    };
    let own = kinds.get(name).map(|info| KindMeant { name: info.name, implies: None });
    own.or_else(|| with("memory", "op", "get set delete search append compare_and_set", "memory"))
        .or_else(|| with("http_request", "method", "GET POST PUT PATCH DELETE", "http"))
        .or_else(|| synonyms::of_kind(name, kinds))
        .filter(|meant| !lists("tool_call trigger", meant.name))
}

/// The arguments become the config. A word such as `store` may as well be a tool that is missing.
fn as_own_kind(node: &NodeModel, name: &str, meant: &KindMeant) -> Option<[Edit; 2]> {
    let old = &node.value["config"];
    let is_clear = name == meant.name
        || lists("http_request memory", meant.name) && meant.implies.is_some()
        || lists("http llm javascript sleep delay", name);
    let mut config =
        if old["args"].is_null() { Object::new() } else { old["args"].as_object()?.clone() };
    config.extend(meant.implies);
    config.extend(old.members().filter(|(key, _)| !lists("tool args", key)));
    is_clear.then(|| {
        [
            Edit::Set(node.place().join("kind"), meant.name.into()),
            Edit::Set(node.place().join("config"), config.into()),
        ]
    })
}
