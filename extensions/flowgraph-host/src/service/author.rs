//! What agents and people both do.

use super::flows::Flows;
use crate::base::{Actor, FlowsError};
use crate::flows::{
    EditOptions, Edited, Editor, PromoteOptions, RebaseOptions, Rebased, SaveOptions, Saved, Source,
};
use crate::runs::{OpenRequest, StartOptions};
use flowgraph::{Graph, Op};
use flowgraph_exec::Outcome;
#[cfg(feature = "import")]
use flowgraph_import::{ImportOptions, Imported};
use flowgraph_store::RunStatus;

/// What an agent may do, and a [`Person`](crate::Person) may too. An agent never changes a flow
/// that is live, enables one, lowers its approval floor, answers a request or starts a run.
#[derive(Clone, Debug)]
pub struct Author {
    pub(crate) flows: Flows,
    pub(crate) actor: Actor,
}

impl Flows {
    /// Acts as an agent. Histories name it `agent:NAME`.
    pub fn agent(&self, name: &str) -> Author {
        Author { flows: self.clone(), actor: Actor::agent(name) }
    }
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
        self.editor().edit(source, ops, options).await
    }

    /// Merges what has changed in a draft's flow into the draft, which then edits the present version.
    /// Where the two clash, the error is [`FlowsError::Conflicts`], unless the options have a
    /// [choice](RebaseOptions::choices) for each conflict. No flow is saved.
    pub async fn rebase(&self, draft: &str, options: RebaseOptions) -> Result<Rebased, FlowsError> {
        self.editor().rebase(draft, options).await
    }

    /// Makes a draft of an n8n workflow, a tinyflows graph or an AgentSpec.
    #[cfg(feature = "import")]
    pub async fn import(
        &self,
        file: &[u8],
        from: &ImportOptions,
        options: EditOptions,
    ) -> Result<(Edited, Imported), FlowsError> {
        self.editor().import(file, from, options).await
    }

    /// Saves a new flow. It is disabled, and requires approval if it can have side effects.
    pub async fn create(&self, graph: Graph, options: SaveOptions) -> Result<Saved, FlowsError> {
        self.editor().create(graph, options).await
    }

    /// Saves a copy of a flow as a new one, which has none of its permissions.
    pub async fn duplicate(&self, id: &str, options: SaveOptions) -> Result<Saved, FlowsError> {
        self.editor().duplicate(id, options).await
    }

    /// Replaces the graph of a flow that has the `expected` version. If this is an agent and the
    /// flow is [live](crate::Flows::is_live), it makes a [proposal](Saved::proposal) instead.
    ///
    /// A person's save sets `require_approval` if the graph can have side effects, unless a person
    /// has lowered it. An agent's changes neither flag.
    pub async fn update(
        &self,
        id: &str,
        expected: u64,
        graph: Graph,
        options: SaveOptions,
    ) -> Result<Saved, FlowsError> {
        self.editor().update(id, expected, graph, options).await
    }

    /// Saves a draft and removes it: as a new flow, or as the next version of the flow that it
    /// edits. If that has moved on, the two are merged, or the error is [`FlowsError::Conflicts`].
    ///
    /// If the flow is [live](crate::Flows::is_live), an agent makes a [proposal](Saved::proposal)
    /// instead. A person accepts an agent's work only as they have
    /// [reviewed](crate::Person::review) it, or [name its version](PromoteOptions::draft_version);
    /// otherwise the error is [`FlowsError::NotReviewed`].
    pub async fn promote(&self, draft: &str, options: PromoteOptions) -> Result<Saved, FlowsError> {
        self.editor().promote(draft, options).await
    }

    /// Asks a person to [start a run](crate::Person::run) of the graph as it is now.
    pub async fn request_run(
        &self,
        source: &Source,
        options: StartOptions,
    ) -> Result<OpenRequest, FlowsError> {
        let runner = self.flows.runner();
        runner
            .ask_to_confirm(&self.actor, runner.pending_start(&self.actor, source, options).await?)
            .await
    }

    /// Asks a person to [resume](crate::Person::resume) a run.
    pub async fn request_resume(&self, run: &str) -> Result<OpenRequest, FlowsError> {
        let runner = self.flows.runner();
        runner.ask_to_confirm(&self.actor, runner.pending_resume(run).await?).await
    }

    /// Asks a person to [fork](crate::Person::fork) a run onto the graph as it is now.
    pub async fn request_fork(
        &self,
        run: &str,
        source: &Source,
    ) -> Result<OpenRequest, FlowsError> {
        let runner = self.flows.runner();
        runner
            .ask_to_confirm(&self.actor, runner.pending_fork(&self.actor, run, source).await?)
            .await
    }

    /// Cancels a run, or withdraws its confirmation, and tells how it stands. A run that is being
    /// driven ends within moments. An agent can cancel only what it has asked for itself.
    pub async fn cancel(&self, run: &str) -> Result<RunStatus, FlowsError> {
        Ok(self.flows.runner().cancel(&self.actor, run).await?.status())
    }

    /// A [test run](Flows::test_run). The URL of a GET can carry data out, so in an agent's, HTTP
    /// reaches only the hosts that a connection or the host names.
    ///
    /// A saved flow that people have accepted also reaches the hosts that it spells out, and any
    /// host if the agent gives it neither items nor inputs.
    pub async fn test_run(
        &self,
        source: &Source,
        start: StartOptions,
    ) -> Result<Outcome, FlowsError> {
        self.flows.runner().test_run_as(&self.actor, source, start).await
    }

    pub(super) fn editor(&self) -> Editor<'_> {
        Editor { library: self.flows.library(), actor: &self.actor }
    }
}
