//! An agent's save of a live flow, which waits as a draft until a person accepts it.

use crate::saving::NextVersion;
use crate::{Author, Flows, FlowsError, Saved};
use flowgraph::{Text, Timestamp};
use flowgraph_store::{Draft, Origin};
use serde::{Deserialize, Serialize};

const PREFIX: &str = "proposal/";

/// An agent asks a person to accept a draft of a flow that is live.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Proposal {
    /// The draft's id.
    pub draft: Text,
    /// The agent, as `agent:NAME`.
    pub by: Text,
    /// When it was first proposed.
    pub at: Timestamp,
}

pub(crate) fn key(draft: &str) -> String {
    format!("{PREFIX}{draft}")
}

impl Flows {
    /// The proposals that wait for a person, by the id of their draft.
    pub async fn proposals(&self) -> Result<Vec<Proposal>, FlowsError> {
        Ok(self.all(PREFIX).await?.into_iter().map(|kept| kept.data).collect())
    }
}

impl Author {
    /// Makes a draft of the version, and proposes it.
    pub(crate) async fn propose_version(&self, next: NextVersion) -> Result<Saved, FlowsError> {
        let name = next.name.clone().unwrap_or_else(|| next.old.name.clone());
        let draft = Draft::new(crate::names::draft_id(), name, next.graph.clone(), Origin::Chat);
        let draft = draft.with_base(&next.old.id, next.old.version);
        self.flows.mark_as_agents(&draft.id).await?;
        let draft = self.flows.drafts.create_draft(draft).await?;
        self.propose(draft, next).await
    }

    pub(crate) async fn propose(
        &self,
        draft: Draft,
        next: NextVersion,
    ) -> Result<Saved, FlowsError> {
        let proposal =
            Proposal { draft: draft.id.clone(), by: self.name.clone(), at: self.flows.now() };
        // If it has been proposed before, that record stands.
        self.flows.put(&key(&draft.id), 0, &proposal).await?;
        Ok(Saved { flow: next.old, validation: next.validation, proposal: Some(draft) })
    }
}
