//! What only people do.

use crate::bundle::named_flows;
use crate::policy::FlowMetadata;
use crate::validation::error_keys;
use crate::{Author, FlowsError, Launched, SaveOptions, Saved, Source, StartOptions};
use flowgraph::capability::Answer;
use flowgraph_exec::MessageError;
use flowgraph_store::{FlowUpdate, SavedFlow};

/// A person, who may do all that an [`Author`] may, and change what is live.
///
/// A change of a flow names the version that the person has seen.
#[derive(Clone, Debug)]
pub struct Person(pub(crate) Author);

impl std::ops::Deref for Person {
    type Target = Author;

    fn deref(&self) -> &Author {
        &self.0
    }
}

impl Person {
    /// Lets the flow's triggers start runs.
    pub async fn enable(&self, id: &str, expected: u64) -> Result<SavedFlow, FlowsError> {
        let (flow, mut update) = (self.at_version(id, expected).await?, FlowUpdate::default());
        let armed =
            FlowMetadata { armed: Some(self.flows.now()), ..FlowMetadata::to_change(&flow)? };
        update.metadata = (!flow.enabled).then(|| armed.to_value());
        let flow = self.set(id, expected, update.with_enabled(true)).await?;
        self.flows.stop_agents_saves(&self.name).await?;
        Ok(flow)
    }

    /// Keeps the flow's triggers from starting runs. Those under way go on.
    pub async fn disable(&self, id: &str, expected: u64) -> Result<SavedFlow, FlowsError> {
        self.set(id, expected, FlowUpdate::default().with_enabled(false)).await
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
        let flow = self.at_version(id, expected).await?;
        let saves = self.flows.bundle_of(&flow).await?.agent_saves;
        let metadata = FlowMetadata {
            waiver: (!required).then_some(saves),
            ..FlowMetadata::to_change(&flow)?
        };
        let update = FlowUpdate::default().with_require_approval(required);
        self.set(id, expected, update.with_metadata(metadata.to_value())).await
    }

    async fn set(
        &self,
        id: &str,
        expected: u64,
        update: FlowUpdate,
    ) -> Result<SavedFlow, FlowsError> {
        Ok(self.flows.store.update_flow(id, expected, update, &self.name).await?)
    }

    /// Saves the name and graph of the revision `to` as the next version. An error that the present
    /// version has got [since it was saved](crate::Flows::recheck) does not keep a person from going back.
    pub async fn rollback(
        &self,
        id: &str,
        expected: u64,
        to: u64,
        options: SaveOptions,
    ) -> Result<Saved, FlowsError> {
        let kept = self.flows.revisions(id).await?;
        let Some(old) = kept.iter().find(|revision| revision.version == to) else {
            let versions =
                flowgraph::messages::listing(kept.iter().map(|revision| revision.version));
            let what = format!("revision {to} of flow `{id}`; it has {versions}");
            return Err(FlowsError::NotFound(what));
        };
        let name = options.name.clone().unwrap_or_else(|| old.name.clone());
        let present = self.flows.bundle_of(&self.at_version(id, expected).await?).await?;
        let mut options = options.name(name);
        options.tolerated = error_keys(&self.flows.new_errors(&present));
        self.update(id, expected, old.graph.clone(), options).await
    }

    /// Deletes a flow that no other runs. Its runs and its memory stay.
    pub async fn delete(&self, id: &str, expected: u64) -> Result<(), FlowsError> {
        let runs_it =
            |flow: &SavedFlow| flow.id != id && named_flows(&flow.graph).contains(&id.into());
        let users = self.flows.flows().await?.into_iter().filter(runs_it);
        let users: Vec<_> = users.map(|flow| flow.id.to_string()).collect();
        if !users.is_empty() {
            return Err(FlowsError::InUse(users));
        }
        self.flows.store.delete_flow(id, expected, &self.name).await?;
        self.flows.forget_persons_revision(id).await
    }

    /// Deletes a draft. With no version expected, it deletes a damaged one too.
    pub async fn delete_draft(&self, id: &str, expected: Option<u64>) -> Result<(), FlowsError> {
        self.flows.remove_draft(id, expected).await
    }

    /// Starts a run, also of a flow that is disabled. A draft or a bare graph has the approval floor.
    pub async fn run(
        &self,
        source: &Source,
        options: StartOptions,
    ) -> Result<Launched, FlowsError> {
        self.flows.carry_out(self.flows.order_run(source, options).await?).await
    }

    /// Goes on with a run: after a failure or a cancel, by trying again what was left.
    pub async fn resume(&self, run: &str) -> Result<Launched, FlowsError> {
        self.flows.carry_out(self.flows.order_resume(run).await?).await
    }

    /// Repeats a run on another graph, and reuses the calls that are unchanged.
    pub async fn fork(&self, run: &str, source: &Source) -> Result<Launched, FlowsError> {
        self.flows.carry_out(self.flows.order_fork(run, source).await?).await
    }

    /// Writes to an agent of a run, and goes on with the run unless it has failed.
    pub async fn message(
        &self,
        run: &str,
        agent: &str,
        text: &str,
    ) -> Result<Option<Launched>, FlowsError> {
        self.flows.engine.message(run, agent, text).await.map_err(|error| match error {
            MessageError::Stored(error) => error.into(),
            other => FlowsError::Invalid(other.to_string()),
        })?;
        self.flows.wake(run).await
    }

    /// Answers one of the [open requests](crate::Flows::requests), and goes on with its run. It
    /// gives `None` for a confirmation that is declined, and for a run that is being driven already.
    pub async fn answer(
        &self,
        run: &str,
        request: &str,
        answer: Answer,
    ) -> Result<Option<Launched>, FlowsError> {
        let answer =
            if answer.as_object()["by"].is_null() { answer.by(&self.name) } else { answer };
        self.flows.answer(run, request, answer).await
    }
}
