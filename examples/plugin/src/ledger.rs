//! A layer, which sees every call.

use flowgraph::capability::{CallContext, Layer, Next, OutgoingCall, async_trait};
use flowgraph::{Failure, Scope, Value};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Counts the calls of each tenant, and refuses those past a quota. Clones share their counts.
#[derive(Clone, Debug)]
pub struct Ledger {
    quota: u64,
    calls: Arc<Mutex<HashMap<Scope, u64>>>,
}

impl Ledger {
    /// A ledger that allows each tenant so many calls.
    pub fn new(quota: u64) -> Self {
        Self { quota, calls: Arc::default() }
    }

    /// How many calls a tenant has made.
    pub fn calls_of(&self, tenant: &Scope) -> u64 {
        self.counts().get(tenant).copied().unwrap_or(0)
    }

    fn charge(&self, tenant: &Scope) -> Result<(), Failure> {
        let mut counts = self.counts();
        let count = counts.entry(tenant.clone()).or_default();
        if *count >= self.quota {
            return Err(Failure::new("quota", "the quota of calls is used up; ask for more"));
        }
        *count += 1;
        Ok(())
    }

    fn counts(&self) -> MutexGuard<'_, HashMap<Scope, u64>> {
        self.calls.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Layer for Ledger {
    /// A pending call has been charged when it went out.
    fn sees_completions(&self) -> bool {
        false
    }

    async fn call(
        &self,
        call: OutgoingCall,
        context: &CallContext,
        next: Next<'_>,
    ) -> Result<Value, Failure> {
        self.charge(context.scope())?;
        next.run(call, context).await
    }
}
