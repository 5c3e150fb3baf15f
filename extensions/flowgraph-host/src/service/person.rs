//! What only people do.

use super::author::Author;
use super::flows::Flows;
use crate::base::{Actor, FlowsError};
use crate::deployment::{DeployOptions, Deployer};
use crate::flows::{DraftReview, SaveOptions, Saved, Source};
use crate::runs::{Handled, Launched, RunAction, StartOptions};
use crate::triggers::{Emitted, EventOptions};
use flowgraph::capability::Answer;
use flowgraph::{Graph, Text, Value};
use flowgraph_exec::KeysToRelease;
use flowgraph_store::{RunSummary, SavedFlow};

/// A person, who may do all that an [`Author`] may, and change what is live.
///
/// A change of a flow names the version that the person has seen.
#[derive(Clone, Debug)]
pub struct Person(Author);

impl std::ops::Deref for Person {
    type Target = Author;

    fn deref(&self) -> &Author {
        &self.0
    }
}

impl Flows {
    /// Acts as a person. Never give this, or the service itself, to a model.
    pub fn person(&self, name: impl Into<Text>) -> Person {
        Person(Author { flows: self.clone(), actor: Actor::person(name.into()) })
    }
}

impl Person {
    /// Gives what [`Flows::review`] does, and records that this person has seen it. They can then
    /// [promote](Author::promote) the draft only while it would save exactly that.
    pub async fn review(&self, draft: &str) -> Result<DraftReview, FlowsError> {
        self.editor().review(draft).await
    }

    /// Saves and enables a flow, which has to be able to run here. This can be done at each start.
    ///
    /// A graph is saved only if it differs from the one that was last deployed, so edits and
    /// rollbacks stay until it changes. A flow is enabled only the first time, and its approval
    /// floor is set only then and when the option changes. A flow that a person has deleted comes
    /// back disabled and with its floor, unless its files have changed.
    pub async fn deploy(
        &self,
        id: &str,
        graph: Graph,
        options: DeployOptions,
    ) -> Result<SavedFlow, FlowsError> {
        Deployer::new(&self.flows.dispatcher, &self.actor).deploy(id, graph, &options).await
    }

    /// Lets the flow's triggers start runs.
    pub async fn enable(&self, id: &str, expected: u64) -> Result<SavedFlow, FlowsError> {
        self.editor().enable(id, expected).await
    }

    /// Keeps the flow's triggers from starting runs. Those under way go on.
    pub async fn disable(&self, id: &str, expected: u64) -> Result<SavedFlow, FlowsError> {
        self.editor().disable(id, expected).await
    }

    /// Sets the approval floor, or lets the flow write unasked. That holds for the flow and its
    /// sub-flows as they are now and as people change them, until an agent saves one of them while
    /// it is not live.
    pub async fn set_require_approval(
        &self,
        id: &str,
        expected: u64,
        required: bool,
    ) -> Result<SavedFlow, FlowsError> {
        self.editor().set_require_approval(id, expected, required).await
    }

    /// Saves the name and graph of the revision `to` as the next version. An error that the present
    /// version has got [since it was saved](crate::Flows::recheck) does not keep a person from
    /// going back.
    pub async fn rollback(
        &self,
        id: &str,
        expected: u64,
        to: u64,
        options: SaveOptions,
    ) -> Result<Saved, FlowsError> {
        self.editor().rollback(id, expected, to, options).await
    }

    /// Deletes a flow that no other runs. Its runs and its memory stay.
    pub async fn delete(&self, id: &str, expected: u64) -> Result<(), FlowsError> {
        self.editor().delete(id, expected).await
    }

    /// Deletes a draft. With no version expected, it deletes a damaged one too.
    pub async fn delete_draft(&self, id: &str, expected: Option<u64>) -> Result<(), FlowsError> {
        self.flows.library().remove_draft(id, expected).await
    }

    /// Starts a run, also of a flow that is disabled. A draft or a bare graph has the approval
    /// floor.
    pub async fn run(
        &self,
        source: &Source,
        options: StartOptions,
    ) -> Result<Launched, FlowsError> {
        let runner = self.flows.runner();
        runner.start(runner.pending_start(&self.actor, source, options).await?).await
    }

    /// Goes on with a run: after a failure or a cancel, by trying again what was left.
    pub async fn resume(&self, run: &str) -> Result<Launched, FlowsError> {
        let runner = self.flows.runner();
        runner.start(runner.pending_resume(run).await?).await
    }

    /// Repeats a run on another graph, and reuses the calls that are unchanged.
    pub async fn fork(&self, run: &str, source: &Source) -> Result<Launched, FlowsError> {
        let runner = self.flows.runner();
        runner.start(runner.pending_fork(&self.actor, run, source).await?).await
    }

    /// Resumes, forks or cancels runs, such as those of [`Flows::runs_for`], oldest first. One that
    /// fails does not stop the rest.
    pub async fn act_on_runs(&self, action: RunAction, runs: Vec<RunSummary>) -> Vec<Handled> {
        self.flows.runner().act_on_runs(&self.actor, action, runs).await
    }

    /// Lets later runs have items whose dedup keys a run has kept, as
    /// [`Engine::release_keys`](flowgraph_exec::Engine::release_keys) does.
    pub async fn release_keys(&self, run: &str, which: KeysToRelease) -> Result<(), FlowsError> {
        Ok(self.flows.runner().library.engine.release_keys(run, which).await?)
    }

    /// Writes to an agent of a run, and goes on with the run unless it has failed.
    pub async fn message(
        &self,
        run: &str,
        agent: &str,
        text: &str,
    ) -> Result<Option<Launched>, FlowsError> {
        self.flows.runner().message(run, agent, text).await
    }

    /// Answers one of the [open requests](crate::Flows::requests), and goes on with its run. It
    /// gives `None` for a confirmation that is declined, and for a run that is being driven
    /// already.
    pub async fn answer(
        &self,
        run: &str,
        request: &str,
        answer: Answer,
    ) -> Result<Option<Launched>, FlowsError> {
        let is_signed = !answer.as_object()["by"].is_null();
        let answer = if is_signed { answer } else { answer.by(&self.actor.name) };
        self.flows.runner().answer(run, request, answer).await
    }

    /// Answers the request of a [post](crate::Post::id), and goes on with its run. `message` names
    /// the message that was answered, as [`Messenger::post`](crate::Messenger::post) does. The
    /// first answer stands.
    pub async fn answer_post(
        &self,
        id: &str,
        message: Value,
        answer: Answer,
    ) -> Result<(), FlowsError> {
        self.flows.runner().answer_post(id, message, answer.by(&self.actor.name)).await
    }

    /// Starts each enabled flow whose trigger names the event, and wakes each `wait` for it. A run
    /// that is under way gets it when it comes to wait; and if nothing has, so does one later run.
    pub async fn emit(
        &self,
        name: &str,
        payload: Value,
        options: EventOptions,
    ) -> Result<Emitted, FlowsError> {
        self.flows.dispatcher.emit(name, payload, options).await
    }
}
