use super::MemoryStore;
use crate::json::check_depth;
use crate::{Entry, EntryStore, StoreError};
use flowgraph::{Text, Value};

#[async_trait::async_trait]
impl EntryStore for MemoryStore {
    async fn entry(&self, key: &str) -> Result<Option<Entry>, StoreError> {
        Ok(self.lock().entries.get(key).cloned())
    }

    async fn entries(
        &self,
        prefix: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<Entry>, StoreError> {
        let tables = self.lock();
        let all = tables.entries.range(Text::from(prefix.max(after))..).map(|(_, entry)| entry);
        let within = all.take_while(|entry| entry.key.starts_with(prefix));
        Ok(within.filter(|entry| entry.key != after).take(limit).cloned().collect())
    }

    async fn put_entry(&self, key: &str, expected: u64, value: Value) -> Result<bool, StoreError> {
        check_depth(&value)?;
        let entries = &mut self.lock().entries;
        let fits = entries.get(key).map_or(0, |entry| entry.version) == expected;
        entries.extend(fits.then(|| (key.into(), Entry::new(key, expected + 1, value))));
        Ok(fits)
    }

    async fn delete_entry(&self, key: &str, expected: u64) -> Result<bool, StoreError> {
        let entries = &mut self.lock().entries;
        let fits = entries.get(key).is_some_and(|entry| entry.version == expected);
        Ok(fits && entries.remove(key).is_some())
    }
}
