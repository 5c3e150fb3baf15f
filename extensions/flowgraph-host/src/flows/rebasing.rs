//! Bringing a draft up to the present version of its flow.

use super::editor::Editor;
use super::review::merged_name;
use super::validation::Validation;
use crate::base::FlowsError;
use flowgraph::ParameterError;
use flowgraph_ops::{ChoiceError, Diff, Side};
use flowgraph_store::{Draft, DraftUpdate, StoreError};

/// How a draft is rebased.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RebaseOptions {
    choices: Vec<Side>,
    flow_version: Option<u64>,
    draft_version: Option<u64>,
}

impl RebaseOptions {
    /// Onto whatever version the flow has. It fails if there are conflicts.
    pub fn new() -> Self {
        Self::default()
    }

    /// Settles the conflicts that the draft has with this version of its flow, in their order.
    /// [`Side::Ours`] is the draft. If the flow has another version, the rebase is refused.
    pub fn choices(self, flow_version: u64, choices: impl IntoIterator<Item = Side>) -> Self {
        Self { choices: choices.into_iter().collect(), flow_version: Some(flow_version), ..self }
    }

    /// Refuses a draft that does not have this version, such as the one whose conflicts were shown.
    pub fn draft_version(self, version: u64) -> Self {
        Self { draft_version: Some(version), ..self }
    }
}

/// A draft after a rebase.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rebased {
    /// The draft.
    pub draft: Draft,
    /// From the flow to the draft: what saving it would change.
    pub diff: Diff,
    /// What a strict save would find.
    pub validation: Validation,
}

impl Editor<'_> {
    pub(crate) async fn rebase(
        &self,
        id: &str,
        options: RebaseOptions,
    ) -> Result<Rebased, FlowsError> {
        let (library, draft) = (self.library, self.library.draft(id).await?);
        if options.draft_version.is_some_and(|seen| seen != draft.version) {
            return Err(StoreError::DraftConflict(draft.into()).into());
        }
        let Some(flow) = &draft.flow else {
            return Err(FlowsError::Invalid(
                "This draft edits no saved flow, so it needs no rebase.".into(),
            ));
        };
        let flow = match options.flow_version {
            Some(expected) => library.flow_at(flow, expected).await?,
            None => library.flow(flow).await?,
        };
        let draft_version = draft.version;
        let Some(base) = library.base_of(&draft, &flow).await? else {
            return Err(FlowsError::Conflicts {
                flow: flow.into(),
                conflicts: Vec::new(),
                draft_version,
            });
        };
        let ops = library.ops();
        let graph = match ops.resolve(&base.graph, &draft.graph, &flow.graph, &options.choices) {
            Ok(graph) => graph,
            Err(ChoiceError::Count(_)) if options.choices.is_empty() => {
                let conflicts =
                    ops.merge(&base.graph, &draft.graph, &flow.graph).conflicts().into();
                return Err(FlowsError::Conflicts { flow: flow.into(), conflicts, draft_version });
            }
            Err(error) => {
                return Err(ParameterError::invalid(
                    "choices",
                    format!("must be changed: {error}"),
                )
                .into());
            }
        };
        library.check_size(&graph)?;
        let diff = ops.diff(&flow.graph, &graph);
        let bundle = library.bundle(Some(&flow.id), &graph).await?;
        if !self.actor.is_person {
            library.mark_as_agents(id).await?;
        }
        let update = DraftUpdate::default()
            .with_name(merged_name(&base, &draft, &flow))
            .with_graph(graph)
            .with_base(&flow.id, flow.version);
        let draft = library.drafts.update_draft(id, draft.version, update).await?;
        Ok(Rebased { draft, diff, validation: library.check(&bundle, true) })
    }
}
