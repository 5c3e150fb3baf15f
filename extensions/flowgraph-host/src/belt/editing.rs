//! Drafts, and what is wrong with them.

use super::parameters::lean;
use super::tool::{Call, Reach, Reply, Tool};
use crate::base::findings;
use crate::requests::{AnyObject, Rebase};
use crate::{EditOptions, Edited, Rebased, Source, Validation};
use flowgraph::{Object, Value, value};
use flowgraph_ops::parse_ops;

/// The most lines of an edit's diff.
const CHANGES: usize = 50;
/// The most characters of one line.
const LINE: usize = 300;

pub(super) fn lines<'a>(mut all: impl Iterator<Item = &'a str>, most: usize) -> Value {
    let mut shown: Vec<_> =
        all.by_ref().take(most).map(|line| super::clip::text(line, LINE)).collect();
    let more = all.count();
    if more > 0 {
        shown.push(format!("… {more} more"));
    }
    shown.into_iter().collect()
}

/// Adds the findings, and the required connections if there are any.
pub(super) fn with_findings(reply: Object, validation: &Validation) -> Object {
    let mut reply = reply.with("findings", findings(validation.diagnostics()));
    reply.extend(lean(&value!({"connections": validation.connections()})).iter());
    reply
}

pub(super) fn edit_reply(Edited { draft, diff, validation, .. }: &Edited) -> Value {
    // The agent has just sent the new values.
    let diff = lines(diff.outline().iter().map(String::as_str), CHANGES);
    let is_new = draft.version == 1;
    let flow = draft.flow.as_ref().filter(|_| is_new);
    let base_version = draft.base_version.filter(|_| is_new);
    let reply = lean(&value!({
        "draft_id": draft.id, "flow_id": flow, "base_version": base_version, "diff": diff,
    }));
    with_findings(reply, validation).with("note", "Not saved yet.").into()
}

parameters! {
    /// Finds every fault of a flow, each with its fix where that is clear, and the connections
    /// that it needs.
    struct ValidateFlow [draft_id, flow_id, graph] {}
}

impl Tool for ValidateFlow {
    const NAME: &str = "validate_flow";
    const REACH: Reach = Reach::Looks;

    async fn call(self, call: &Call<'_>) -> Reply {
        let found = call.flows.validate(&self.source()?, &Default::default()).await?;
        let reply = with_findings(Object::new().with("valid", found.is_valid()), &found);
        Ok(reply.with("side_effects", found.has_side_effects()).into())
    }
}

parameters! {
    /// Makes a draft of a new flow, and gives its findings. It may have faults, or no nodes yet.
    /// No flow is saved.
    struct ProposeFlow [] {
        /// The flow's name.
        name: Option<String>,
        /// A whole graph: {name, inputs, nodes, edges}.
        #[schemars(with = "AnyObject")]
        graph: Object,
    }
}

impl Tool for ProposeFlow {
    const NAME: &str = "propose_flow";
    const REACH: Reach = Reach::Drafts;

    async fn call(self, call: &Call<'_>) -> Reply {
        let mut options = EditOptions::new();
        if let Some(name) = self.name {
            options = options.name(name);
        }
        Ok(edit_reply(&call.agent.edit(&Source::Graph(self.graph.into()), &[], options).await?))
    }
}

parameters! {
    /// Applies ops to a draft, all or none, and gives the diff, the findings and any required
    /// connections. Of a saved flow or a graph it makes a new draft: go on with that `draft_id`.
    /// No flow is saved.
    struct EditFlow [draft_id, flow_id, graph] {
        /// Such as [{"op": "set_config", "id": "get", "path": "/method", "value": "POST"}].
        #[schemars(with = "Vec<AnyObject>")]
        ops: Value,
    }
}

impl Tool for EditFlow {
    const NAME: &str = "edit_flow";
    const REACH: Reach = Reach::Drafts;

    fn more() -> String {
        format!(" A `path` is a JSON Pointer. The ops:{}", super::guide::ops_in_brief())
    }

    async fn call(self, call: &Call<'_>) -> Reply {
        let source = self.source()?;
        let ops = parse_ops(&self.ops)?;
        Ok(edit_reply(&call.agent.edit(&source, &ops, EditOptions::new()).await?))
    }
}

parameters! {
    /// Merges what others have changed in a saved flow into a draft of it. Where the two clash, it
    /// fails with the `conflicts`: call it again with `choices`. Gives what saving the draft would then
    /// change. No flow is saved.
    struct RebaseDraft [] {
        /// A draft.
        draft_id: String,
        #[serde(flatten)]
        request: Rebase,
    }
}

impl Tool for RebaseDraft {
    const NAME: &str = "rebase_draft";
    const REACH: Reach = Reach::Drafts;

    async fn call(self, call: &Call<'_>) -> Reply {
        let Rebased { draft, diff, validation } =
            call.agent.rebase(&self.draft_id, self.request.try_into()?).await?;
        let diff = lines(diff.outline().iter().map(String::as_str), CHANGES);
        let reply = lean(&value!({
            "draft_id": draft.id, "flow_id": draft.flow, "base_version": draft.base_version, "diff": diff,
        }));
        Ok(with_findings(reply, &validation).with("note", "Not saved yet.").into())
    }
}
