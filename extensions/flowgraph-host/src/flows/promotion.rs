//! From a draft to a saved flow.

use super::bundle::named_flows;
use super::editor::Editor;
use super::review::{Merged, Reviewed};
use super::saving::{Authorship, SaveOptions, Saved};
use crate::base::{FlowsError, retry_races};
use flowgraph_store::{Draft, SavedFlow, StoreError};

/// How a draft becomes a flow.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct PromoteOptions {
    save: SaveOptions,
    draft_version: Option<u64>,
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

impl Editor<'_> {
    pub(crate) async fn promote(
        &self,
        draft: &str,
        options: PromoteOptions,
    ) -> Result<Saved, FlowsError> {
        let draft = self.library.draft(draft).await?;
        if options.draft_version.is_some_and(|seen| seen != draft.version) {
            return Err(StoreError::DraftConflict(draft.into()).into());
        }
        let saved = match draft.flow.as_ref().filter(|_| !options.as_new_flow) {
            Some(flow) => self.save_into(flow, &draft, &options).await?,
            None => self.save_as_new(&draft, options).await?,
        };
        if saved.proposal.is_none() {
            // The flow is saved whatever comes of these, and a draft that was edited meanwhile
            // stays.
            drop(self.library.carry_conversations(&draft.id, &saved.flow.id).await);
            drop(self.library.remove_draft(&draft.id, Some(draft.version)).await);
        }
        Ok(saved)
    }

    async fn save_as_new(
        &self,
        draft: &Draft,
        options: PromoteOptions,
    ) -> Result<Saved, FlowsError> {
        let authorship = match self.reviewed(draft, None, options.draft_version).await? {
            Reviewed::Yes(sub_flows) => Authorship::Persons(sub_flows),
            Reviewed::OnlyVersion | Reviewed::No => Authorship::Agents,
        };
        let name = options.save.name.clone().unwrap_or_else(|| draft.name.clone());
        self.create_as(authorship, draft.graph.clone(), options.save.name(name)).await
    }

    async fn save_into(
        &self,
        id: &str,
        draft: &Draft,
        options: &PromoteOptions,
    ) -> Result<Saved, FlowsError> {
        let is_race = |error: &StoreError| {
            options.flow_version.is_none() && matches!(error, StoreError::FlowConflict(_))
        };
        retry_races(is_race, || self.save_into_once(id, draft, options)).await
    }

    async fn save_into_once(
        &self,
        id: &str,
        draft: &Draft,
        options: &PromoteOptions,
    ) -> Result<Saved, FlowsError> {
        let flow = match options.flow_version {
            Some(expected) => self.library.flow_at(id, expected).await?,
            None => self.library.flow(id).await?,
        };
        let merged = match self.library.merge(draft, &flow).await? {
            Some(merged) if merged.conflicts.is_empty() => merged,
            other => {
                let conflicts = other.map(|merged| merged.conflicts).unwrap_or_default();
                return Err(FlowsError::Conflicts {
                    flow: flow.into(),
                    conflicts,
                    draft_version: draft.version,
                });
            }
        };
        let sub_flows = named_flows(&merged.graph);
        let save = self.save_merged(flow, draft, merged, options);
        if self.actor.is_person {
            self.library.holding(sub_flows, &self.actor.name, save).await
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
        let authorship =
            match self.reviewed(draft, Some((&flow, &merged)), options.draft_version).await? {
                Reviewed::Yes(sub_flows) => Authorship::Persons(sub_flows),
                Reviewed::OnlyVersion if self.library.is_live(&flow.id).await? => {
                    Authorship::Persons(Default::default())
                }
                Reviewed::OnlyVersion | Reviewed::No => Authorship::Agents,
            };
        let Merged { name, graph, .. } = merged;
        let save = options.save.clone().name(options.save.name.clone().unwrap_or(name));
        let next = self.next_version(flow, graph, &save).await?;
        match self.store_version(&next, authorship).await? {
            Some(flow) => Ok(Saved { flow, validation: next.validation, proposal: None }),
            None if self.actor.is_person => Err(FlowsError::NotReviewed(draft.id.clone())),
            None => {
                self.propose(draft).await?;
                Ok(Saved {
                    flow: next.old,
                    validation: next.validation,
                    proposal: Some(draft.clone()),
                })
            }
        }
    }
}
