//! Which runs are left alone for now, since resuming them has come to nothing.

use crate::runs::RETRY_AFTER;
use flowgraph::{Text, Timestamp};
use std::collections::HashMap;
use std::time::Duration;

const LONGEST: Duration = Duration::from_secs(600);
/// The first pause of a run that the store failed, or that went on and stored nothing.
const SHORTEST: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Backoffs {
    by_run: HashMap<Text, Backoff>,
    tools_revision: Option<u64>,
}

#[derive(Default)]
struct Backoff {
    /// The tries in a row that came to nothing.
    tries: u32,
    until: Timestamp,
    /// How many records the run had before the last try.
    records: Option<u64>,
    /// Whether it was refused since it last went on.
    was_refused: bool,
}

/// What came of a try to resume a run.
pub(super) enum Resumed {
    /// It went on. Its records are counted only if it had been tried shortly before.
    Yes {
        records: Option<u64>,
    },
    StoreWasAway,
    Refused,
}

impl Backoffs {
    /// Forgets the runs that have not come back, and all if the tools have changed.
    pub(super) fn refresh(&mut self, now: Timestamp, tools_revision: Option<u64>) {
        let is_same = std::mem::replace(&mut self.tools_revision, tools_revision) == tools_revision;
        self.by_run.retain(|_, backoff| is_same && now < backoff.until.after(RETRY_AFTER));
    }

    pub(super) fn count_paused(&self, now: Timestamp) -> usize {
        self.by_run.values().filter(|backoff| now < backoff.until).count()
    }

    pub(super) fn is_paused(&self, run: &str, now: Timestamp) -> bool {
        self.by_run.get(run).is_some_and(|backoff| now < backoff.until)
    }

    pub(super) fn was_tried(&self, run: &str) -> bool {
        self.by_run.contains_key(run)
    }

    pub(super) fn was_refused(&self, run: &str) -> bool {
        self.by_run.get(run).is_some_and(|backoff| backoff.was_refused)
    }

    pub(super) fn note(&mut self, run: Text, resumed: Resumed, now: Timestamp) {
        let backoff = self.by_run.entry(run).or_default();
        let (first, longest) = match resumed {
            Resumed::Yes { records } if records.is_none() || records != backoff.records => {
                *backoff = Backoff { until: now, records, ..Backoff::default() };
                return;
            }
            Resumed::Yes { .. } => (SHORTEST, LONGEST),
            Resumed::StoreWasAway => (SHORTEST, RETRY_AFTER),
            Resumed::Refused => (RETRY_AFTER, LONGEST),
        };
        backoff.was_refused |= matches!(resumed, Resumed::Refused);
        backoff.until = now.after((first * (1 << backoff.tries.min(12))).min(longest));
        backoff.tries = backoff.tries.saturating_add(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pauses(tries: impl IntoIterator<Item = Resumed>) -> Vec<u128> {
        let (mut all, now) = (Backoffs::default(), Timestamp::default());
        let pause = |resumed| {
            all.note("r".into(), resumed, now);
            all.by_run["r"].until.since(now).as_millis()
        };
        tries.into_iter().map(pause).collect()
    }

    #[test]
    fn a_run_that_stores_nothing_waits_longer_each_time_until_it_does() {
        let records = [None, Some(3), Some(3), Some(3), Some(3), Some(4)];
        let tries = records.map(|records| Resumed::Yes { records });
        assert_eq!(pauses(tries), [0, 0, 250, 500, 1000, 0]);
    }

    #[test]
    fn only_a_refusal_counts_as_one_and_until_the_run_goes_on() {
        let mut all = Backoffs::default();
        let went_on = || Resumed::Yes { records: None };
        let after =
            [went_on(), Resumed::StoreWasAway, Resumed::Refused, went_on()].map(|resumed| {
                all.note("r".into(), resumed, Timestamp::default());
                all.was_refused("r")
            });
        assert_eq!(after, [false, false, true, false]);
    }

    #[test]
    fn pauses_have_a_bound() {
        assert_eq!(pauses((0..99).map(|_| Resumed::Refused)).last(), Some(&600_000));
        assert_eq!(pauses((0..99).map(|_| Resumed::StoreWasAway)).last(), Some(&30_000));
    }
}
