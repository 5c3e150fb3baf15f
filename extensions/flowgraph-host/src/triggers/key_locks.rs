use futures::lock::{Mutex, OwnedMutexGuard};
use std::collections::HashMap;
use std::sync::{Arc, PoisonError, Weak};

/// Those in this process who work on the entries under one key take turns, so that they do not race.
#[derive(Default)]
pub(super) struct KeyLocks(std::sync::Mutex<HashMap<String, Weak<Mutex<()>>>>);

impl KeyLocks {
    pub(super) async fn lock(&self, key: &str) -> OwnedMutexGuard<()> {
        let lock = {
            let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            all.retain(|_, lock| lock.strong_count() > 0);
            let lock = all.get(key).and_then(Weak::upgrade).unwrap_or_default();
            all.insert(key.into(), Arc::downgrade(&lock));
            lock
        };
        lock.lock_owned().await
    }
}
