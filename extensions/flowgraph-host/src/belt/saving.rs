//! Saving flows.

use super::editing::with_findings;
use super::reading::flow_row;
use super::tool::{Call, Reach, Reply, Tool};
use crate::{FlowsError, PromoteOptions, SaveOptions, Saved, Source};

fn reply(Saved { flow, validation, proposal }: Saved) -> Reply {
    let reply = with_findings(flow_row(&flow), &validation).with("saved", proposal.is_none());
    let Some(draft) = proposal else {
        return Ok(reply
            .with("note", "Saved. It is disabled, and only a person can enable it.")
            .into());
    };
    let note = "Proposed, not saved. The flow is live, and runs as it was until a person reviews \
        and accepts this draft. Tell them its id, and do not edit it while they review it.";
    Ok(reply.with("draft_id", draft.id).with("note", note).into())
}

parameters! {
    /// Saves a new flow, which has to be free of errors. It is disabled until a person enables it.
    /// A draft that is saved is removed.
    struct CreateFlow [draft_id, flow_id, graph] {
        /// The flow's name.
        name: String,
    }
}

impl Tool for CreateFlow {
    const NAME: &str = "create_flow";
    const REACH: Reach = Reach::Writes;

    async fn call(self, call: &Call<'_>) -> Reply {
        let options = SaveOptions::new().name(&self.name);
        reply(match self.source()? {
            Source::Graph(graph) => call.agent.create(graph, options).await?,
            Source::Flow(id) => call.agent.duplicate(&id, options).await?,
            Source::Draft(id) => {
                call.agent.promote(&id, PromoteOptions::new().save(options).new_flow(true)).await?
            }
        })
    }
}

parameters! {
    /// Saves a disabled copy of a flow.
    struct DuplicateFlow [] {
        /// A saved flow.
        flow_id: String,
        /// The copy's name.
        name: Option<String>,
    }
}

impl Tool for DuplicateFlow {
    const NAME: &str = "duplicate_flow";
    const REACH: Reach = Reach::Writes;

    async fn call(self, call: &Call<'_>) -> Reply {
        let mut options = SaveOptions::new();
        if let Some(name) = self.name {
            options = options.name(name);
        }
        reply(call.agent.duplicate(&self.flow_id, options).await?)
    }
}

parameters! {
    /// Saves a draft that `edit_flow` made of a saved flow as that flow's next version, and removes
    /// the draft. What others have changed since the draft began is merged, never overwritten; settle a
    /// `merge_conflict` with `rebase_draft`. If the flow is enabled, or an enabled flow runs it, the
    /// draft is proposed to a person instead.
    struct SaveFlow [] {
        /// A draft.
        draft_id: String,
        /// The version that the saved flow has now.
        expected_version: u64,
    }
}

impl Tool for SaveFlow {
    const NAME: &str = "save_flow";
    const REACH: Reach = Reach::Writes;

    async fn call(self, call: &Call<'_>) -> Reply {
        if call.flows.draft(&self.draft_id).await?.flow.is_none() {
            let advice = "This draft edits no saved flow. Save it with `create_flow`.";
            return Err(FlowsError::Invalid(advice.into()));
        }
        let options = PromoteOptions::new().flow_version(self.expected_version);
        reply(call.agent.promote(&self.draft_id, options).await?)
    }
}
