//! An idle process asks the store less often for what mostly follows from its own runs.

use crate::runs::Activity;
use std::time::{Duration, Instant};

/// A process is idle once it has driven no run for so long. It then looks once in each such time.
const SPAN: Duration = Duration::from_secs(1);

pub(super) struct Idleness {
    outcomes: u64,
    was_busy: Instant,
    looked: Option<Instant>,
}

impl Idleness {
    pub(super) fn new(now: Instant) -> Self {
        Self { outcomes: 0, was_busy: now, looked: None }
    }

    pub(super) fn is_time_to_look(&mut self, activity: &Activity, now: Instant) -> bool {
        let outcomes = activity.outcomes.values().sum();
        if std::mem::replace(&mut self.outcomes, outcomes) != outcomes || activity.in_flight > 0 {
            self.was_busy = now;
        }
        let is_time = now - self.was_busy < SPAN || self.looked.is_none_or(|at| now - at >= SPAN);
        if is_time {
            self.looked = Some(now);
        }
        is_time
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_idle_process_looks_once_a_second_and_at_once_after_a_run() {
        let (start, mut activity) = (Instant::now(), Activity::default());
        let mut idleness = Idleness::new(start);
        let mut looks = |activity: &Activity, tenths: std::ops::Range<u32>| {
            let is_time = |n: &u32| idleness.is_time_to_look(activity, start + SPAN / 10 * *n);
            tenths.filter(is_time).count()
        };
        assert_eq!(looks(&activity, 0..10), 10);
        assert_eq!(looks(&activity, 10..60), 5);
        activity.outcomes.insert("failed", 1);
        assert_eq!(looks(&activity, 60..70), 10);
        activity.in_flight = 1;
        assert_eq!(looks(&activity, 70..100), 30);
    }
}
