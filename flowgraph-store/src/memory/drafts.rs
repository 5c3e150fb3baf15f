use super::MemoryStore;
use crate::{Draft, DraftList, DraftStore, DraftUpdate, StoreError};

#[async_trait::async_trait]
impl DraftStore for MemoryStore {
    async fn create_draft(&self, draft: Draft) -> Result<Draft, StoreError> {
        let (draft, drafts) = (draft.first_version()?, &mut self.lock().drafts);
        if drafts.contains_key(&draft.id) {
            return Err(StoreError::taken("draft", &draft.id));
        }
        drafts.insert(draft.id.clone(), draft.clone());
        Ok(draft)
    }

    async fn draft(&self, id: &str) -> Result<Draft, StoreError> {
        self.lock().drafts.get(id).cloned().ok_or_else(|| StoreError::missing("draft", id))
    }

    async fn drafts(&self) -> Result<DraftList, StoreError> {
        let drafts = self.lock().drafts.values().cloned().collect();
        Ok(DraftList { drafts, unreadable: Vec::new() })
    }

    async fn update_draft(
        &self,
        id: &str,
        expected: u64,
        update: DraftUpdate,
    ) -> Result<Draft, StoreError> {
        let drafts = &mut self.lock().drafts;
        let draft = drafts.get_mut(id).ok_or_else(|| StoreError::missing("draft", id))?;
        *draft = draft.clone().at_version(expected)?.next_version(update)?;
        Ok(draft.clone())
    }

    async fn delete_draft(&self, id: &str, expected: Option<u64>) -> Result<(), StoreError> {
        let drafts = &mut self.lock().drafts;
        let draft = drafts.get(id).ok_or_else(|| StoreError::missing("draft", id))?;
        draft.clone().at_version(expected.unwrap_or(draft.version))?;
        drafts.remove(id);
        Ok(())
    }
}
