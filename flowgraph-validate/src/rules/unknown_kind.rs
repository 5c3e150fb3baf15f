use super::Codes;
use crate::context::did_you_mean;
use crate::edit::Edit;
use crate::habits::lists;
use crate::model::NodeModel;
use crate::model::synonyms::{self, KindMeant};
use crate::{Context, Findings};
use flowgraph::node::{Path, listing};
use flowgraph::{Diagnostic, Object, Value, object};

pub(super) const CODES: Codes = &[("unknown_kind", "error", "There is no such node kind")];

/// The kinds of other engines that a flow does without.
const NEEDLESS: &[(&str, &str)] = &[
    (
        "end finish exit output return",
        "a branch ends at its last node, whose items are the output; `stop` ends the whole run",
    ),
    ("parallel fork", "the edges that leave one node run in parallel"),
    ("try catch try_catch", "set `on_error: route` on a node, and leave it by `error`"),
    ("retry", "`retry` is a field of any node"),
];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let kinds = context.validator.kinds();
    for node in &context.model.nodes {
        let written = node.value["kind"].as_str();
        let Some(written) = written.filter(|name| kinds.get(name).is_none()) else { continue };
        let (help, edits) = if context.contract(written).is_some() {
            as_tool_call(node, written)
        } else if let Some(meant) = synonyms::of_kind(written, kinds) {
            as_kind(node, &meant)
        } else if let Some((_, help)) = NEEDLESS.iter().find(|(words, _)| lists(words, written)) {
            ((*help).into(), Vec::new())
        } else {
            (format!("the kinds are {}", listing(kinds.names())), Vec::new())
        };
        let finding =
            Diagnostic::error("unknown_kind", format!("there is no node kind `{written}`"));
        findings.node(node, &Path::of("kind"), finding.with_help(help)).edit(edits);
    }
}

fn as_kind(node: &NodeModel, meant: &KindMeant) -> (String, Vec<Edit>) {
    let mut edits = vec![Edit::Set(node.place().join("kind"), meant.name.into())];
    let Some((key, value)) = meant.implies else { return (did_you_mean(meant.name), edits) };
    if node.value["config"].get(key).is_none() {
        edits.push(Edit::Set(node.place().join("config").join(key), value.into()));
    }
    (format!("did you mean `{}`, with `{key}: {value}`?", meant.name), edits)
}

fn as_tool_call(node: &NodeModel, tool: &str) -> (String, Vec<Edit>) {
    let mut own = node.value["config"].as_object().cloned().unwrap_or_default();
    let mut config = object! {"tool" => tool};
    config.extend(own.remove("connection").map(|name| ("connection", name)));
    let args = own.get("args").filter(|_| own.len() == 1).cloned();
    let config: Object = config.with("args", args.unwrap_or_else(|| Value::from(own)));
    let edits = vec![
        Edit::Set(node.place().join("kind"), "tool_call".into()),
        Edit::Set(node.place().join("config"), config.into()),
    ];
    (format!("`{tool}` is a tool: write `kind: tool_call`, with `tool: {tool}` and `args`"), edits)
}
