use super::MemoryStore;
use crate::flow::Save;
use crate::{Change, ChangeKind, FlowStore, FlowUpdate, Revision, SavedFlow, StoreError};
use flowgraph::{Text, Timestamp};
use std::collections::BTreeMap;

#[derive(Default)]
pub(super) struct Flows {
    /// Each with its revisions, newest first.
    by_id: BTreeMap<Text, (SavedFlow, Vec<Revision>)>,
    /// A change's cursor is its index plus one.
    feed: Vec<Change>,
}

impl Flows {
    fn get(&self, id: &str) -> Result<&(SavedFlow, Vec<Revision>), StoreError> {
        self.by_id.get(id).ok_or_else(|| StoreError::missing("flow", id))
    }

    fn announce(&mut self, change: Change) {
        self.feed.push(Change { cursor: self.feed.len() as u64 + 1, ..change });
    }

    fn save(&mut self, Save { flow, revision, changes }: Save, keep: usize) -> SavedFlow {
        let older = self.by_id.remove(&flow.id).into_iter().flat_map(|(_, revisions)| revisions);
        let revisions = revision.into_iter().chain(older).take(keep).collect();
        self.by_id.insert(flow.id.clone(), (flow.clone(), revisions));
        changes.into_iter().for_each(|change| self.announce(change));
        flow
    }
}

#[async_trait::async_trait]
impl FlowStore for MemoryStore {
    async fn create_flow(&self, flow: SavedFlow, actor: &str) -> Result<SavedFlow, StoreError> {
        let flows = &mut self.lock().flows;
        if flows.by_id.contains_key(&flow.id) {
            return Err(StoreError::taken("flow", &flow.id));
        }
        let last = flows.feed.iter().rfind(|it| it.flow == flow.id).map_or(0, |it| it.version);
        Ok(flows.save(Save::create(flow, last, actor)?, self.revisions))
    }

    async fn flow(&self, id: &str) -> Result<SavedFlow, StoreError> {
        Ok(self.lock().flows.get(id)?.0.clone())
    }

    async fn flows(&self) -> Result<Vec<SavedFlow>, StoreError> {
        Ok(self.lock().flows.by_id.values().map(|(flow, _)| flow.clone()).collect())
    }

    async fn update_flow(
        &self,
        id: &str,
        expected: u64,
        update: FlowUpdate,
        actor: &str,
    ) -> Result<SavedFlow, StoreError> {
        let flows = &mut self.lock().flows;
        let old = flows.get(id)?.0.clone().at_version(expected)?;
        Ok(flows.save(Save::update(old, update, actor)?, self.revisions))
    }

    async fn delete_flow(&self, id: &str, expected: u64, actor: &str) -> Result<(), StoreError> {
        let flows = &mut self.lock().flows;
        let old = flows.get(id)?.0.clone().at_version(expected)?;
        flows.by_id.remove(id);
        flows.announce(Change::of(&old, ChangeKind::Deleted, actor, Timestamp::now()));
        Ok(())
    }

    async fn revisions(&self, id: &str) -> Result<Vec<Revision>, StoreError> {
        Ok(self.lock().flows.get(id)?.1.clone())
    }

    async fn changes(&self, after: u64, limit: usize) -> Result<Vec<Change>, StoreError> {
        let seen = after.try_into().unwrap_or(usize::MAX);
        Ok(self.lock().flows.feed.iter().skip(seen).take(limit).cloned().collect())
    }
}
