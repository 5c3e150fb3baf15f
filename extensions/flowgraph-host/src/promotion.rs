//! From a draft to a saved flow.

use crate::drafts::{RACES, agent_mark};
use crate::{Author, Flows, FlowsError, SaveOptions, Saved, Validation};
use flowgraph::{Graph, Text, object};
use flowgraph_ops::{Conflict, Diff, diff, merge};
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

/// What promoting a draft would do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DraftReview {
    /// The draft.
    pub draft: Draft,
    /// The flow that it edits, as that is now.
    pub flow: Option<SavedFlow>,
    /// From that flow, or from nothing, to the graph that would be saved.
    pub diff: Diff,
    /// What clashes with edits of the flow since the draft began.
    pub conflicts: Vec<Conflict>,
    /// Whether it can be merged: nothing clashes, and the version that it began with is still kept.
    pub merges: bool,
    /// What a strict save would find in that graph.
    pub validation: Validation,
}

struct Merged {
    name: Text,
    graph: Graph,
    conflicts: Vec<Conflict>,
}

impl Flows {
    /// What a person should see before they [promote](Author::promote) a draft.
    pub async fn review(&self, draft: &str) -> Result<DraftReview, FlowsError> {
        let draft = self.draft(draft).await?;
        let flow = match &draft.flow {
            Some(id) => self.store.flow(id).await.map(Some).or_else(crate::entries::absent)?,
            None => None,
        };
        let merged = match &flow {
            Some(flow) => self.merge(&draft, flow).await?,
            None => None,
        };
        let merges = flow.is_none() && draft.flow.is_none()
            || merged.as_ref().is_some_and(|it| it.conflicts.is_empty());
        let (graph, conflicts) =
            merged.map_or_else(|| (draft.graph.clone(), Vec::new()), |it| (it.graph, it.conflicts));
        let none = flowgraph::Array::new;
        let nothing = Graph::from(object! {"nodes" => none(), "edges" => none()});
        let diff = diff(flow.as_ref().map_or(&nothing, |flow| &flow.graph), &graph);
        let validation = self.check(&self.family(draft.flow.as_deref(), &graph).await?, true);
        Ok(DraftReview { draft, flow, diff, conflicts, merges, validation })
    }

    /// `None` if the version that the draft began with is no longer kept.
    async fn merge(&self, draft: &Draft, flow: &SavedFlow) -> Result<Option<Merged>, FlowsError> {
        // A version that only sets a flag makes no revision.
        let mut kept = self.revisions(&flow.id).await?.into_iter();
        Ok(kept.find(|revision| Some(revision.version) <= draft.base_version).map(|base| {
            let merged = merge(&base.graph, &draft.graph, &flow.graph);
            let name = if draft.name == base.name { &flow.name } else { &draft.name }.clone();
            Merged { name, conflicts: merged.conflicts().into(), graph: merged.into_graph() }
        }))
    }
}

impl Author {
    /// Saves a draft and removes it: as a new flow, or as the next version of the flow that it
    /// edits. If that has moved on, the two are merged, or the error is [`FlowsError::Conflicts`].
    /// A draft that an agent has edited counts as that agent's [save](Self::update), whoever promotes it.
    pub async fn promote(&self, draft: &str, options: PromoteOptions) -> Result<Saved, FlowsError> {
        let draft = self.flows.draft(draft).await?;
        if options.draft_version.is_some_and(|seen| seen != draft.version) {
            return Err(StoreError::DraftConflict(draft.into()).into());
        }
        let has_agents_work =
            self.has_agents_work || self.flows.store.entry(&agent_mark(&draft.id)).await?.is_some();
        let author = Self { has_agents_work, ..self.clone() };
        let saved = match draft.flow.as_ref().filter(|_| !options.as_new_flow) {
            Some(flow) => author.save_into(flow, &draft, &options).await?,
            None => {
                let name = options.save.name.clone().unwrap_or_else(|| draft.name.clone());
                author.create(draft.graph.clone(), options.save.name(name)).await?
            }
        };
        // The flow is saved whatever comes of these, and a draft that was edited meanwhile stays.
        drop(self.flows.carry_conversations(&draft.id, &saved.flow.id).await);
        drop(self.flows.remove_draft(&draft.id, Some(draft.version)).await);
        Ok(saved)
    }

    async fn save_into(
        &self,
        id: &str,
        draft: &Draft,
        options: &PromoteOptions,
    ) -> Result<Saved, FlowsError> {
        let mut races = 0;
        loop {
            let flow = match options.flow_version {
                Some(expected) => self.at_version(id, expected).await?,
                None => self.flows.flow(id).await?,
            };
            let Merged { name, graph, .. } = match self.flows.merge(draft, &flow).await? {
                Some(merged) if merged.conflicts.is_empty() => merged,
                other => {
                    let conflicts = other.map(|merged| merged.conflicts).unwrap_or_default();
                    return Err(FlowsError::Conflicts { flow: flow.into(), conflicts });
                }
            };
            let save = options.save.clone().name(options.save.name.clone().unwrap_or(name));
            match self.update(id, flow.version, graph, save).await {
                Err(FlowsError::Store(StoreError::FlowConflict(_))) if races < RACES => races += 1,
                result => return result,
            }
        }
    }
}
