//! Editing, which changes only drafts.

use super::editor::Editor;
use super::source::Source;
use super::validation::Validation;
use crate::base::{FlowsError, names, retry_races};
use flowgraph::{Graph, Op, Text};
use flowgraph_ops::Diff;
use flowgraph_store::{Draft, DraftUpdate, Origin, StoreError};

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

impl Editor<'_> {
    pub(crate) async fn edit(
        &self,
        source: &Source,
        ops: &[Op],
        options: EditOptions,
    ) -> Result<Edited, FlowsError> {
        let is_race = |error: &StoreError| {
            options.expected.is_none()
                && matches!(error, StoreError::DraftConflict(_) | StoreError::Exists(_))
        };
        retry_races(is_race, || self.edit_once(source, ops, &options)).await
    }

    async fn edit_once(
        &self,
        source: &Source,
        ops: &[Op],
        options: &EditOptions,
    ) -> Result<Edited, FlowsError> {
        let mut draft = self.draft_of(source, options).await?;
        let applied = self.library.ops().apply(&draft.graph, ops)?;
        let undo = applied.undo().to_vec();
        let graph = applied.into_graph();
        self.library.check_size(&graph)?;
        if options.name.is_some() || graph.name() != draft.graph.name() {
            draft.name = names::name_of(options.name.as_ref(), &graph)?;
        }
        let diff = self.library.ops().diff(&draft.graph, &graph);
        let bundle = self.library.bundle(draft.flow.as_deref(), &graph).await?;
        if !self.actor.is_person {
            self.library.mark_as_agents(&draft.id).await?;
        }
        let draft = if let Source::Draft(id) = source {
            let update = DraftUpdate::default().with_name(draft.name).with_graph(graph);
            let expected = options.expected.unwrap_or(draft.version);
            self.library.drafts.update_draft(id, expected, update).await?
        } else {
            draft.graph = graph;
            self.library.drafts.create_draft(draft).await?
        };
        Ok(Edited { draft, diff, undo, validation: self.library.check(&bundle, true) })
    }

    async fn draft_of(&self, source: &Source, options: &EditOptions) -> Result<Draft, FlowsError> {
        let usual = if self.actor.is_person { Origin::Canvas } else { Origin::Chat };
        let new = |name: Text, graph: Graph| {
            Draft::new(names::draft_id(), name, graph, options.origin.unwrap_or(usual))
        };
        Ok(match source {
            Source::Draft(id) => match self.library.draft(id).await? {
                draft if options.expected.is_none_or(|seen| seen == draft.version) => draft,
                draft => return Err(StoreError::DraftConflict(draft.into()).into()),
            },
            Source::Graph(graph) => new(names::name_of(None, graph)?, graph.clone()),
            Source::Flow(id) => {
                let flow = match options.expected {
                    Some(expected) => self.library.flow_at(id, expected).await?,
                    None => self.library.flow(id).await?,
                };
                new(flow.name, flow.graph).with_base(flow.id, flow.version)
            }
        })
    }
}
