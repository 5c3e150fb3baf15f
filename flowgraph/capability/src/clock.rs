use crate::Timestamp;

/// The time, for hosts that keep their own. The default is the system's.
#[async_trait::async_trait]
#[auto_impl::auto_impl(Arc)]
pub trait Clock: Send + Sync {
    /// The current time.
    fn now(&self) -> Timestamp;

    /// Resolves at `time` or later.
    async fn sleep_until(&self, time: Timestamp);
}
