use flowgraph::capability::{CallContext, Claims, Memory, async_trait};
use flowgraph::{Failure, Text, Value};
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Memory and dedup keys that last as long as the process. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct InMemory(Arc<Mutex<Tables>>);

#[derive(Debug, Default)]
struct Tables {
    /// By flow, then key.
    values: HashMap<Text, BTreeMap<Text, Value>>,
    /// By flow, node and key: the run and the call that own it.
    claims: HashMap<[Text; 3], [Text; 2]>,
}

/// A panic elsewhere cannot leave what these locks guard half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl InMemory {
    /// An empty memory.
    pub fn new() -> Self {
        Self::default()
    }
}

/// A search finds the entries whose key or value holds the query, whatever its case.
#[async_trait]
impl Memory for InMemory {
    async fn get(&self, key: &str, context: &CallContext) -> Result<Option<Value>, Failure> {
        Ok(lock(&self.0).values.get(context.flow()).and_then(|values| values.get(key)).cloned())
    }

    async fn set(
        &self,
        key: &str,
        value: Option<Value>,
        context: &CallContext,
    ) -> Result<(), Failure> {
        let mut tables = lock(&self.0);
        let values = tables.values.entry(context.flow().into()).or_default();
        match value {
            Some(value) => values.insert(key.into(), value),
            None => values.remove(key),
        };
        Ok(())
    }

    async fn search(
        &self,
        query: &str,
        context: &CallContext,
    ) -> Result<Vec<(Text, Value)>, Failure> {
        let (tables, query) = (lock(&self.0), query.to_lowercase());
        let entries = tables.values.get(context.flow()).into_iter().flatten();
        let found =
            entries.filter(|(key, value)| format!("{key} {value}").to_lowercase().contains(&query));
        Ok(found.map(|(key, value)| (key.clone(), value.clone())).collect())
    }
}

#[async_trait]
impl Claims for InMemory {
    async fn claim(&self, keys: &[Text], context: &CallContext) -> Result<Vec<bool>, Failure> {
        let (mut tables, owner) =
            (lock(&self.0), [context.run_id(), context.idempotency_key()].map(Text::from));
        let claim = |key: &Text| {
            let name = [context.flow().into(), context.node().into(), key.clone()];
            *tables.claims.entry(name).or_insert_with(|| owner.clone()) == owner
        };
        Ok(keys.iter().map(claim).collect())
    }

    async fn release(&self, run_id: &str) -> Result<(), Failure> {
        lock(&self.0).claims.retain(|_, [run, _]| *run != run_id);
        Ok(())
    }
}
