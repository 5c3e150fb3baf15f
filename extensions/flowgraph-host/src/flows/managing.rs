//! The changes of a flow that only people make.

use super::bundle::named_flows;
use super::editor::Editor;
use super::metadata::FlowMetadata;
use super::saving::{SaveOptions, Saved};
use crate::base::{FlowsError, error_keys};
use flowgraph::messages::listing;
use flowgraph_store::{FlowUpdate, SavedFlow};

impl Editor<'_> {
    pub(crate) async fn enable(&self, id: &str, expected: u64) -> Result<SavedFlow, FlowsError> {
        let flow = self.library.flow_at(id, expected).await?;
        let mut metadata = FlowMetadata::to_change(&flow)?;
        let mut update = FlowUpdate::default().with_enabled(true);
        if !flow.enabled {
            metadata.armed = Some(self.library.now());
            metadata.listening_since = metadata.armed;
            update = update.with_metadata(metadata.to_value());
        }
        let flow = self.set(id, expected, update).await?;
        self.library.stop_agents_saves(&self.actor.name).await?;
        Ok(flow)
    }

    pub(crate) async fn disable(&self, id: &str, expected: u64) -> Result<SavedFlow, FlowsError> {
        self.set(id, expected, FlowUpdate::default().with_enabled(false)).await
    }

    pub(crate) async fn set_require_approval(
        &self,
        id: &str,
        expected: u64,
        required: bool,
    ) -> Result<SavedFlow, FlowsError> {
        let flow = self.library.flow_at(id, expected).await?;
        let saves = self.library.bundle_of(&flow).await?.agent_saves;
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
        Ok(self.library.saved.update_flow(id, expected, update, &self.actor.name).await?)
    }

    pub(crate) async fn rollback(
        &self,
        id: &str,
        expected: u64,
        to: u64,
        options: SaveOptions,
    ) -> Result<Saved, FlowsError> {
        let revisions = self.library.revisions(id).await?;
        let Some(old) = revisions.iter().find(|revision| revision.version == to) else {
            let versions = listing(revisions.iter().map(|revision| revision.version));
            let what = format!("revision {to} of flow `{id}`; it has {versions}");
            return Err(FlowsError::NotFound(what));
        };
        let name = options.name.clone().unwrap_or_else(|| old.name.clone());
        let present = self.library.bundle_of(&self.library.flow_at(id, expected).await?).await?;
        let mut options = options.name(name);
        options.tolerated = error_keys(&self.library.new_errors(&present));
        options.tolerates_outages = true;
        self.update(id, expected, old.graph.clone(), options).await
    }

    pub(crate) async fn delete(&self, id: &str, expected: u64) -> Result<(), FlowsError> {
        let runs_it =
            |flow: &SavedFlow| flow.id != id && named_flows(&flow.graph).contains(&id.into());
        let users = self.library.flows().await?.into_iter().filter(runs_it);
        let users: Vec<_> = users.map(|flow| flow.id.to_string()).collect();
        if !users.is_empty() {
            return Err(FlowsError::InUse(users));
        }
        self.library.saved.delete_flow(id, expected, &self.actor.name).await?;
        self.library.forget_persons_revision(id).await
    }
}
