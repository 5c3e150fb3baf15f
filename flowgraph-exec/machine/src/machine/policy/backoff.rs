//! How long a call waits before it is sent again.

use crate::machine::{ActionRunId, State};
use flowgraph::Failure;
use flowgraph::node::{Backoff, Change, Retry, chained};
use std::time::Duration;

/// Jitter adds between none and all of these 1,024ths of a wait.
const JITTER_SHARES: u32 = 256;

impl State {
    pub(crate) fn backoff(&self, id: ActionRunId, retry: &Retry, failure: &Failure) -> Duration {
        let doublings = match retry.backoff {
            Backoff::Exponential => self.action_runs[id].tries.saturating_sub(1).min(31),
            Backoff::Fixed => 0,
        };
        let longest = retry.max_delay.unwrap_or(Duration::MAX);
        let delay = retry.delay.saturating_mul(1 << doublings).min(longest);
        let delay = delay.max(failure.retry_delay().unwrap_or_default());
        if !(retry.jitter && self.has_jitter && self.has(Change::RetryJitter)) {
            return delay;
        }
        let jitter = delay / (4 * JITTER_SHARES) * self.jitter_shares(id);
        delay.saturating_add(jitter).min(longest.max(delay))
    }

    /// The same in each replay, and unrelated to that of any other run, call or attempt.
    fn jitter_shares(&self, id: ActionRunId) -> u32 {
        let action_run = &self.action_runs[id];
        let attempt = format!("{}#{}", action_run.address, action_run.attempts);
        let digest = chained(&self.setup.run_id, &attempt.into());
        digest.get(..2).and_then(|hex| u32::from_str_radix(hex, 16).ok()).unwrap_or_default()
    }
}
