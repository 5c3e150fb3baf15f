use futures_util::future::BoxFuture;
use std::any::Any;
use std::sync::Arc;

/// Something scarce that a call needs, such as a socket. It is given back when the last clone is
/// dropped.
#[derive(Clone, Debug)]
pub struct Slot {
    guard: Arc<dyn Any + Send + Sync>,
}

impl Slot {
    /// A slot that is held for as long as `guard` is, such as the permit of a semaphore.
    pub fn new(guard: impl Any + Send + Sync) -> Self {
        Self { guard: Arc::new(guard) }
    }

    /// The guard, if it has this type.
    pub fn guard<T: Any>(&self) -> Option<&T> {
        self.guard.downcast_ref()
    }
}

/// The wait for a [`Slot`]. Until it ends, the call is not recorded as sent and its `timeout` does
/// not run, so a crash or a cancel leaves it in no doubt.
pub type SlotWait = BoxFuture<'static, Slot>;
