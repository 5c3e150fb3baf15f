//! What a person sees of a draft, and whether that is what they then accept.

use super::bundle::Bundle;
use super::draft_records::review_key;
use super::editor::Editor;
use super::library::Library;
use super::metadata::AgentSaves;
use super::validation::Validation;
use crate::base::{FlowsError, Versioned, names, optional};
use flowgraph::{Array, Graph, Text, object, value};
use flowgraph_ops::{Conflict, Diff};
use flowgraph_store::{Draft, Revision, SavedFlow};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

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
    /// The sub-flows that it brings in and that agents have saved. Accepting it accepts them too.
    pub sub_flows: Vec<SubFlowReview>,
    /// What clashes with edits of the flow since the draft began.
    pub conflicts: Vec<Conflict>,
    /// Whether it can be merged: nothing clashes, and the version that it began with is still kept.
    pub merges: bool,
    /// What a strict save would find in that graph.
    pub validation: Validation,
}

/// A saved flow that a draft would begin to run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SubFlowReview {
    /// Its id.
    pub flow: Text,
    /// From nothing to its graph.
    pub diff: Diff,
}

pub(crate) struct Merged {
    pub(crate) name: Text,
    pub(crate) graph: Graph,
    pub(crate) conflicts: Vec<Conflict>,
}

/// Whether a person answers for what a draft would save.
pub(crate) enum Reviewed {
    /// They have written it, or seen it as it is with these sub-flows that agents have saved.
    Yes(AgentSaves),
    /// No review is on record, but the draft has not changed since it was made. So there is no
    /// other version that they could mean.
    OnlyVersion,
    No,
}

/// What a person was last shown of a draft.
#[derive(Serialize, Deserialize)]
struct Shown {
    version: u64,
    /// Of the graph that would be saved, and of the sub-flows that come with it.
    digest: String,
}

fn digest(graph: &Graph, sub_flows: &AgentSaves) -> String {
    names::digest(&value!([graph, sub_flows]))
}

pub(super) fn merged_name(base: &Revision, draft: &Draft, flow: &SavedFlow) -> Text {
    if draft.name == base.name { &flow.name } else { &draft.name }.clone()
}

fn nothing() -> Graph {
    object! {"nodes" => Array::new(), "edges" => Array::new()}.into()
}

impl Library {
    pub(crate) async fn review(&self, draft: &str) -> Result<DraftReview, FlowsError> {
        Ok(self.review_with_digest(draft).await?.0)
    }

    async fn review_with_digest(&self, draft: &str) -> Result<(DraftReview, String), FlowsError> {
        let draft = self.draft(draft).await?;
        let flow = match &draft.flow {
            Some(id) => optional(self.saved.flow(id).await)?,
            None => None,
        };
        let merged = match &flow {
            Some(flow) => self.merge(&draft, flow).await?,
            None => None,
        };
        let merges =
            draft.flow.is_none() || merged.as_ref().is_some_and(|it| it.conflicts.is_empty());
        let (graph, conflicts) = match merged {
            Some(merged) => (merged.graph, merged.conflicts),
            None => (draft.graph.clone(), Vec::new()),
        };
        let bundle = self.bundle(draft.flow.as_deref(), &graph).await?;
        let brought = self.brought_in(&bundle, flow.as_ref()).await?;
        let shown = |id: &Text| {
            let graph = bundle.sub_flows.get(id.as_str())?;
            Some(SubFlowReview { flow: id.clone(), diff: self.ops().diff(&nothing(), graph) })
        };
        let review = DraftReview {
            diff: self
                .ops()
                .diff(&flow.as_ref().map_or_else(nothing, |flow| flow.graph.clone()), &graph),
            sub_flows: brought.keys().filter_map(shown).collect(),
            validation: self.check(&bundle, true),
            draft,
            flow,
            conflicts,
            merges,
        };
        Ok((review, digest(&graph, &brought)))
    }

    /// The version that the draft began with, if that is still kept.
    pub(super) async fn base_of(
        &self,
        draft: &Draft,
        flow: &SavedFlow,
    ) -> Result<Option<Revision>, FlowsError> {
        let Some(version) = draft.base_version else { return Ok(None) };
        self.revision_at(flow, version).await
    }

    /// `None` if the version that the draft began with is no longer kept.
    pub(crate) async fn merge(
        &self,
        draft: &Draft,
        flow: &SavedFlow,
    ) -> Result<Option<Merged>, FlowsError> {
        let Some(base) = self.base_of(draft, flow).await? else { return Ok(None) };
        let merged = self.ops().merge(&base.graph, &draft.graph, &flow.graph);
        let name = merged_name(&base, draft, flow);
        Ok(Some(Merged { name, conflicts: merged.conflicts().into(), graph: merged.into_graph() }))
    }

    /// The agents' saves among the sub-flows of `bundle` that the flow does not run yet.
    async fn brought_in(
        &self,
        bundle: &Bundle,
        flow: Option<&SavedFlow>,
    ) -> Result<AgentSaves, FlowsError> {
        let mut brought = bundle.agent_saves.clone();
        if let Some(flow) = flow.filter(|_| !brought.is_empty()) {
            let present = self.bundle_of(flow).await?.sub_flows;
            brought.retain(|id, _| !present.contains_key(id.as_str()));
        }
        Ok(brought)
    }

    /// Whether one of these flows has been saved since the draft was last edited.
    async fn saved_since(&self, flows: &AgentSaves, draft: &Draft) -> Result<bool, FlowsError> {
        for id in flows.keys() {
            let revisions = self.saved.revisions(id).await?;
            if revisions.first().is_none_or(|last| last.at > draft.updated) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Editor<'_> {
    /// Also records that this person has seen it.
    pub(crate) async fn review(&self, draft: &str) -> Result<DraftReview, FlowsError> {
        let (review, digest) = self.library.review_with_digest(draft).await?;
        let key = review_key(&review.draft.id);
        loop {
            let Versioned { version, data: mut all } =
                self.library.entries.get_or_default::<BTreeMap<Text, Shown>>(&key).await?;
            let shown = Shown { version: review.draft.version, digest: digest.clone() };
            all.insert(self.actor.name.clone(), shown);
            if self.library.entries.put(&key, version, &all).await? {
                return Ok(review);
            }
        }
    }

    /// `target` is the flow that the draft is saved into, with what it would become. It is an error
    /// if this person has reviewed something else than what would be saved. `named_version` is the
    /// version of the draft that they say they accept.
    pub(super) async fn reviewed(
        &self,
        draft: &Draft,
        target: Option<(&SavedFlow, &Merged)>,
        named_version: Option<u64>,
    ) -> Result<Reviewed, FlowsError> {
        let library = self.library;
        if !self.actor.is_person {
            return Ok(Reviewed::No);
        }
        let graph = target.map_or(&draft.graph, |(_, merged)| &merged.graph);
        let bundle = library.bundle(draft.flow.as_deref(), graph).await?;
        let brought = library.brought_in(&bundle, target.map(|(flow, _)| flow)).await?;
        let is_own = !library.has_agents_edits(&draft.id).await?;
        if is_own && brought.is_empty() {
            return Ok(Reviewed::Yes(brought));
        }

        let all = library.entries.get::<BTreeMap<Text, Shown>>(&review_key(&draft.id)).await?;
        let shown = all.and_then(|mut entry| entry.data.remove(&self.actor.name));
        // Who names a later version than they were shown has seen that one elsewhere.
        let shown = shown.filter(|it| named_version.is_none_or(|named| named == it.version));
        if let Some(shown) = shown {
            // A review shows the merge with the flow, which is not what a copy of the draft has.
            let is_copy = target.is_none() && draft.flow.is_some();
            let is_same = is_copy || shown.digest == digest(graph, &brought);
            return match shown.version == draft.version && is_same {
                true => Ok(Reviewed::Yes(brought)),
                false => Err(FlowsError::NotReviewed(draft.id.clone())),
            };
        }

        Ok(if is_own {
            // As in any edit of their own, the sub-flows do not count as reviewed.
            Reviewed::Yes(AgentSaves::new())
        } else if library.saved_since(&brought, draft).await? {
            Reviewed::No
        } else if named_version.is_some() {
            Reviewed::Yes(brought)
        } else if draft.version == 1 && brought.is_empty() {
            Reviewed::OnlyVersion
        } else {
            Reviewed::No
        })
    }
}
