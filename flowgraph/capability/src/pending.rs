use crate::{Answer, Failure};
use std::time::Duration;

/// A tool's reply that its result comes later. The tool hands the call's
/// [key](crate::CallContext::idempotency_key) to whoever does the work, and the host completes the
/// call by that key.
///
/// It is returned in the place of a [`Failure`]. No result, code or details can be taken for it.
///
/// ```
/// use flowgraph_capability::{CallContext, Failure, Pending};
/// use std::time::Duration;
///
/// async fn render(context: &CallContext) -> Result<String, Failure> {
///     println!("queued as {}", context.idempotency_key());
///     Err(Pending::within(Duration::from_secs(3600)).into())
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pending {
    deadline: Duration,
}

impl Pending {
    /// The call fails with `not_completed` unless it is completed within this time.
    pub fn within(deadline: Duration) -> Self {
        // A journal keeps whole microseconds, and a replay must compute the same deadline.
        let micros = u64::try_from(deadline.as_micros()).unwrap_or(u64::MAX);
        Self { deadline: Duration::from_micros(micros) }
    }

    /// How long the call waits, from the tool's reply on.
    pub fn deadline(self) -> Duration {
        self.deadline
    }
}

/// From any capability but a tool, this is a plain failure that leaves its call in doubt.
impl From<Pending> for Failure {
    fn from(pending: Pending) -> Self {
        let message = "the result is to come later, which a run waits for only if a tool says so";
        Self::new("pending", message).doubtful(true).with_pending(pending)
    }
}

impl Answer {
    /// Whether no person gave it, but a host that has completed a [pending](Pending) call. It is then
    /// `{result}` or `{failure}`.
    pub fn is_completion(&self) -> bool {
        self.as_object().contains_key("result") || self.as_object().contains_key("failure")
    }
}
