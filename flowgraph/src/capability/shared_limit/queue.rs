//! The queues of one limit, one for each key.
//!
//! | A call's place is | It counts as | Until |
//! |---|---|---|
//! | waiting | nothing | it is the first that waits, and its cost fits |
//! | held | its cost | it is left or dropped |
//! | left | what it has spent | a period has passed |
//!
//! Only the first place of a queue watches the clock, and each that moves on wakes the next.

use crate::capability::Clock;
use crate::{Text, Timestamp};
use futures::future::poll_fn;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Poll, Waker};
use std::time::Duration;

/// Below this many queues, none is looked for that is no longer used.
const FEW: usize = 64;

pub(super) type Key = Vec<Text>;

pub(super) struct Queues {
    most: u64,
    period: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    by_key: HashMap<Key, Queue>,
    /// How many queues the last sweep has left.
    swept: usize,
    last_number: u64,
}

#[derive(Default)]
struct Queue {
    /// By the numbers of the places.
    waiting: BTreeMap<u64, Waker>,
    held: BTreeMap<u64, u64>,
    /// The oldest first.
    spent: VecDeque<(Timestamp, u64)>,
    /// The sum of `held` and `spent`.
    counted: u128,
}

enum Turn {
    Now,
    /// Unless the place is woken before.
    At(Timestamp),
    WhenWoken,
}

impl Queue {
    fn forget_old(&mut self, now: Timestamp, period: Duration) {
        // A clock that is set back must not make a call wait for more than a period.
        for (at, _) in self.spent.iter_mut().rev().take_while(|(at, _)| *at > now) {
            *at = now;
        }
        while let Some((_, amount)) = self.spent.pop_front_if(|(at, _)| at.after(period) <= now) {
            self.counted -= u128::from(amount);
        }
    }

    fn is_unused(&self) -> bool {
        self.waiting.is_empty() && self.held.is_empty() && self.spent.is_empty()
    }

    fn first_waker(&self) -> Option<Waker> {
        self.waiting.values().next().cloned()
    }
}

impl State {
    /// Drops the queues whose last call is more than a period old, each time their number has doubled.
    fn sweep(&mut self, now: Timestamp, period: Duration) {
        if self.by_key.len() < FEW.max(2 * self.swept) {
            return;
        }
        self.by_key.retain(|_, queue| {
            queue.forget_old(now, period);
            !queue.is_unused()
        });
        self.swept = self.by_key.len();
        self.by_key.shrink_to(2 * self.swept);
    }
}

impl Queues {
    pub(super) fn new(most: u64, period: Duration) -> Self {
        Self { most, period, state: Mutex::default() }
    }

    /// Whether no call may ever go.
    pub(super) fn is_closed(&self) -> bool {
        self.most == 0
    }

    fn with_state<T>(&self, act: impl FnOnce(&mut State) -> T) -> T {
        act(&mut self.state.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Takes the last place in the queue of this key.
    pub(super) fn join(self: &Arc<Self>, key: Key, cost: u64, clock: Arc<dyn Clock>) -> Place {
        let now = clock.now();
        let number = self.with_state(|state| {
            state.sweep(now, self.period);
            state.last_number += 1;
            let queue = state.by_key.entry(key.clone()).or_default();
            queue.waiting.insert(state.last_number, Waker::noop().clone());
            state.last_number
        });
        Place { queues: self.clone(), key, number, cost, clock }
    }
}

/// A call's place in a queue. Dropping it gives it back.
pub(super) struct Place {
    queues: Arc<Queues>,
    key: Key,
    number: u64,
    cost: u64,
    clock: Arc<dyn Clock>,
}

impl Place {
    pub(super) fn cost(&self) -> u64 {
        self.cost
    }

    /// Resolves once the place is held.
    pub(super) async fn turn(&self) {
        let mut sleep = None;
        poll_fn(|context| {
            let at = match self.try_to_hold(context.waker()) {
                Turn::Now => return Poll::Ready(()),
                Turn::WhenWoken => return Poll::Pending,
                Turn::At(at) => at,
            };
            sleep.take_if(|(until, _)| *until != at);
            let (_, timer) = sleep.get_or_insert_with(|| (at, self.clock.sleep_until(at)));
            if timer.as_mut().poll(context).is_ready() {
                sleep = None;
                context.waker().wake_by_ref();
            }
            Poll::Pending
        })
        .await;
    }

    fn try_to_hold(&self, waker: &Waker) -> Turn {
        let now = self.clock.now();
        let Queues { most, period, .. } = *self.queues;
        let (turn, next) = self.queues.with_state(|state| {
            let queue = state.by_key.entry(self.key.clone()).or_default();
            queue.waiting.insert(self.number, waker.clone());
            if queue.waiting.keys().next() != Some(&self.number) {
                return (Turn::WhenWoken, None);
            }
            queue.forget_old(now, period);
            if queue.counted > u128::from(most.saturating_sub(self.cost)) {
                let oldest = queue.spent.front();
                return (
                    oldest.map_or(Turn::WhenWoken, |(at, _)| Turn::At(at.after(period))),
                    None,
                );
            }
            queue.waiting.remove(&self.number);
            queue.held.insert(self.number, self.cost);
            queue.counted += u128::from(self.cost);
            (Turn::Now, queue.first_waker())
        });
        if let Some(next) = next {
            next.wake();
        }
        turn
    }

    /// Gives the place up. What it has `spent` counts for a period. A second time, it does nothing.
    pub(super) fn leave(&self, spent: u64) {
        let counts = spent > 0 && !self.queues.period.is_zero();
        let now = counts.then(|| self.clock.now());
        let next = self.queues.with_state(|state| {
            let queue = state.by_key.get_mut(&self.key)?;
            let was_first = queue.waiting.keys().next() == Some(&self.number);
            queue.waiting.remove(&self.number);
            let cost = queue.held.remove(&self.number);
            if let Some(cost) = cost {
                queue.counted -= u128::from(cost);
                if let Some(now) = now {
                    queue.spent.push_back((now, spent));
                    queue.counted += u128::from(spent);
                }
            }
            let next = queue.first_waker().filter(|_| was_first || cost.is_some());
            if queue.is_unused() {
                state.by_key.remove(&self.key);
            }
            next
        });
        if let Some(next) = next {
            next.wake();
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.leave(0);
    }
}
