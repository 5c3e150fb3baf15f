//! From a draft to a saved flow.

use crate::bundle::named_flows;
use crate::drafts::RACES;
use crate::review::{Merged, Reviewed};
use crate::saving::Authorship;
use crate::{Author, FlowsError, SaveOptions, Saved};
use flowgraph_store::{Draft, SavedFlow, StoreError};

/// How a draft becomes a flow.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct PromoteOptions {
    save: SaveOptions,
    pub(crate) draft_version: Option<u64>,
    flow_version: Option<u64>,
    as_new_flow: bool,
}

impl PromoteOptions {
    /// A strict save of the draft as it is, into its flow as it is.
    pub fn new() -> Self {
        Self::default()
    }

    /// Says how the flow is saved.
    pub fn save(self, save: SaveOptions) -> Self {
        Self { save, ..self }
    }

    /// Refuses a draft that does not have this version, such as the one that was reviewed.
    pub fn draft_version(self, version: u64) -> Self {
        Self { draft_version: Some(version), ..self }
    }

    /// Refuses to save into a flow that does not have this version.
    pub fn flow_version(self, version: u64) -> Self {
        Self { flow_version: Some(version), ..self }
    }

    /// Saves a new flow, also where the draft edits one.
    pub fn new_flow(self, new: bool) -> Self {
        Self { as_new_flow: new, ..self }
    }
}

impl Author {
    /// Saves a draft and removes it: as a new flow, or as the next version of the flow that it
    /// edits. If that has moved on, the two are merged, or the error is [`FlowsError::Conflicts`].
    ///
    /// If the flow is [live](crate::Flows::is_live), an agent makes a [proposal](Saved::proposal)
    /// instead. A person accepts an agent's work only as they have [reviewed](crate::Person::review)
    /// it, or [name its version](PromoteOptions::draft_version); otherwise the error is
    /// [`FlowsError::NotReviewed`].
    pub async fn promote(&self, draft: &str, options: PromoteOptions) -> Result<Saved, FlowsError> {
        let draft = self.flows.draft(draft).await?;
        if options.draft_version.is_some_and(|seen| seen != draft.version) {
            return Err(StoreError::DraftConflict(draft.into()).into());
        }
        let saved = match draft.flow.as_ref().filter(|_| !options.as_new_flow) {
            Some(flow) => self.save_into(flow, &draft, &options).await?,
            None => self.save_as_new(&draft, options).await?,
        };
        if saved.proposal.is_none() {
            // The flow is saved whatever comes of these, and a draft that was edited meanwhile stays.
            drop(self.flows.carry_conversations(&draft.id, &saved.flow.id).await);
            drop(self.flows.remove_draft(&draft.id, Some(draft.version)).await);
        }
        Ok(saved)
    }

    async fn save_as_new(
        &self,
        draft: &Draft,
        options: PromoteOptions,
    ) -> Result<Saved, FlowsError> {
        let work = match self.reviewed(draft, None, &options).await? {
            Reviewed::Yes(sub_flows) => Authorship::Persons(sub_flows),
            Reviewed::OnlyVersion | Reviewed::No => Authorship::Agents,
        };
        let name = options.save.name.clone().unwrap_or_else(|| draft.name.clone());
        self.create_as(work, draft.graph.clone(), options.save.name(name)).await
    }

    async fn save_into(
        &self,
        id: &str,
        draft: &Draft,
        options: &PromoteOptions,
    ) -> Result<Saved, FlowsError> {
        let mut races = 0;
        loop {
            match self.save_into_once(id, draft, options).await {
                Err(FlowsError::Store(StoreError::FlowConflict(_)))
                    if options.flow_version.is_none() && races < RACES =>
                {
                    races += 1
                }
                result => return result,
            }
        }
    }

    async fn save_into_once(
        &self,
        id: &str,
        draft: &Draft,
        options: &PromoteOptions,
    ) -> Result<Saved, FlowsError> {
        let flow = match options.flow_version {
            Some(expected) => self.at_version(id, expected).await?,
            None => self.flows.flow(id).await?,
        };
        let merged = match self.flows.merge(draft, &flow).await? {
            Some(merged) if merged.conflicts.is_empty() => merged,
            other => {
                let conflicts = other.map(|merged| merged.conflicts).unwrap_or_default();
                return Err(FlowsError::Conflicts { flow: flow.into(), conflicts });
            }
        };
        let sub_flows = named_flows(&merged.graph);
        let save = self.save_merged(flow, draft, merged, options);
        if self.is_person {
            self.flows.holding(sub_flows, &self.name, save).await
        } else {
            save.await
        }
    }

    async fn save_merged(
        &self,
        flow: SavedFlow,
        draft: &Draft,
        merged: Merged,
        options: &PromoteOptions,
    ) -> Result<Saved, FlowsError> {
        let work = match self.reviewed(draft, Some((&flow, &merged)), options).await? {
            Reviewed::Yes(sub_flows) => Authorship::Persons(sub_flows),
            Reviewed::OnlyVersion if self.flows.is_live(&flow.id).await? => {
                Authorship::Persons(Default::default())
            }
            Reviewed::OnlyVersion | Reviewed::No => Authorship::Agents,
        };
        let Merged { name, graph, .. } = merged;
        let save = options.save.clone().name(options.save.name.clone().unwrap_or(name));
        let next = self.next_version(flow, graph, &save).await?;
        match self.store_version(&next, work).await? {
            Some(flow) => Ok(Saved { flow, validation: next.validation, proposal: None }),
            None if self.is_person => Err(FlowsError::NotReviewed(draft.id.clone())),
            None => self.propose(draft.clone(), next).await,
        }
    }
}
