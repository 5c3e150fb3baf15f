use futures::lock::{Mutex, OwnedMutexGuard};
use std::collections::HashMap;
use std::sync::{Arc, PoisonError, Weak};

/// Those in this process who work on the entries under one key take turns, so that they do not race.
#[derive(Default)]
pub(super) struct KeyLocks(std::sync::Mutex<HashMap<String, Weak<Mutex<()>>>>);

impl KeyLocks {
    pub(super) async fn lock(&self, key: &str) -> OwnedMutexGuard<()> {
        self.mutex(key).lock_owned().await
    }

    pub(super) fn try_lock(&self, key: &str) -> Option<OwnedMutexGuard<()>> {
        self.mutex(key).try_lock_owned()
    }

    fn mutex(&self, key: &str) -> Arc<Mutex<()>> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|_, mutex| mutex.strong_count() > 0);
        let mutex = all.get(key).and_then(Weak::upgrade).unwrap_or_default();
        all.insert(key.into(), Arc::downgrade(&mutex));
        mutex
    }
}
