//! Editing, which changes only drafts.

use crate::{Author, FlowsError, Source, Validation, names};
use flowgraph::{Graph, Op, Text};
use flowgraph_ops::{Diff, apply, diff};
use flowgraph_store::{Draft, DraftUpdate, Origin, StoreError};

/// How often a write is tried again on what another has just written.
pub(crate) const RACES: usize = 8;

fn agent_mark(draft: &str) -> String {
    format!("agent-draft/{draft}")
}

impl crate::Flows {
    /// This is written before an agent's edit, so that no such edit goes unmarked.
    pub(crate) async fn mark_as_agents(&self, draft: &str) -> Result<(), FlowsError> {
        self.put(&agent_mark(draft), 0, &true).await.map(drop)
    }

    pub(crate) async fn has_agents_edits(&self, draft: &str) -> Result<bool, FlowsError> {
        Ok(self.store.entry(&agent_mark(draft)).await?.is_some())
    }

    pub(crate) async fn remove_draft(
        &self,
        id: &str,
        expected: Option<u64>,
    ) -> Result<(), FlowsError> {
        self.drafts.delete_draft(id, expected).await?;
        for key in [crate::proposals::key(id), crate::review::key(id), agent_mark(id)] {
            self.remove(&key).await?;
        }
        Ok(())
    }
}

/// How a draft is edited.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct EditOptions {
    name: Option<Text>,
    origin: Option<Origin>,
    expected: Option<u64>,
}

impl EditOptions {
    /// An edit of whatever version the source has.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names or renames the draft.
    pub fn name(self, name: impl Into<Text>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Says where a new draft comes from. The default is a chat for an agent, and else a canvas.
    pub fn origin(self, origin: Origin) -> Self {
        Self { origin: Some(origin), ..self }
    }

    /// Refuses the edit unless the draft or flow has this version.
    pub fn expected(self, version: u64) -> Self {
        Self { expected: Some(version), ..self }
    }
}

/// A draft after an edit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Edited {
    /// The draft.
    pub draft: Draft,
    /// What the edit has changed.
    pub diff: Diff,
    /// The ops that take it back.
    pub undo: Vec<Op>,
    /// What a strict save would find. No finding blocks a draft.
    pub validation: Validation,
}

impl Author {
    /// Applies all ops or none. A draft is changed; of a flow or a graph, a new draft is made, also
    /// with no ops. No flow is saved.
    pub async fn edit(
        &self,
        source: &Source,
        ops: &[Op],
        options: EditOptions,
    ) -> Result<Edited, FlowsError> {
        let mut races = 0;
        loop {
            match self.edit_once(source, ops, &options).await {
                Err(FlowsError::Store(StoreError::DraftConflict(_) | StoreError::Exists(_)))
                    if options.expected.is_none() && races < RACES =>
                {
                    races += 1
                }
                result => return result,
            }
        }
    }

    async fn edit_once(
        &self,
        source: &Source,
        ops: &[Op],
        options: &EditOptions,
    ) -> Result<Edited, FlowsError> {
        let mut draft = self.draft_of(source, options).await?;
        let applied = apply(&draft.graph, ops)?;
        let (undo, graph) = (applied.undo().to_vec(), applied.into_graph());
        self.check_size(&graph)?;
        if options.name.is_some() || graph.name() != draft.graph.name() {
            draft.name = names::name_of(options.name.as_ref(), &graph)?;
        }
        let diff = diff(&draft.graph, &graph);
        let bundle = self.flows.bundle(draft.flow.as_deref(), &graph).await?;
        if !self.is_person {
            self.flows.mark_as_agents(&draft.id).await?;
        }
        let draft = if let Source::Draft(id) = source {
            let update = DraftUpdate::default().with_name(draft.name).with_graph(graph);
            let expected = options.expected.unwrap_or(draft.version);
            self.flows.drafts.update_draft(id, expected, update).await?
        } else {
            draft.graph = graph;
            self.flows.drafts.create_draft(draft).await?
        };
        Ok(Edited { draft, diff, undo, validation: self.flows.check(&bundle, true) })
    }

    async fn draft_of(&self, source: &Source, options: &EditOptions) -> Result<Draft, FlowsError> {
        let usual = if self.is_person { Origin::Canvas } else { Origin::Chat };
        let new = |name: Text, graph: Graph| {
            Draft::new(names::draft_id(), name, graph, options.origin.unwrap_or(usual))
        };
        Ok(match source {
            Source::Draft(id) => match self.flows.draft(id).await? {
                draft if options.expected.is_none_or(|seen| seen == draft.version) => draft,
                draft => return Err(StoreError::DraftConflict(draft.into()).into()),
            },
            Source::Graph(graph) => new(names::name_of(None, graph)?, graph.clone()),
            Source::Flow(id) => {
                let flow = match options.expected {
                    Some(expected) => self.at_version(id, expected).await?,
                    None => self.flows.flow(id).await?,
                };
                new(flow.name, flow.graph).with_base(flow.id, flow.version)
            }
        })
    }
}
