//! The time of an engine that has been given no clock.

use flowgraph::Timestamp;
use flowgraph::capability::{Clock, async_trait};
use std::time::Duration;

/// The system's timer does not count the time that a machine is suspended, so the clock is read again.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

pub(super) struct SystemClock;

#[async_trait]
impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    async fn sleep_until(&self, time: Timestamp) {
        while self.now() < time {
            futures_timer::Delay::new(time.since(self.now()).min(LONGEST_SLEEP)).await;
        }
    }
}
