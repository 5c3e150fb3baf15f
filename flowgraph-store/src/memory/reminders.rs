use super::{InMemory, Tables};
use crate::backend::{Reminders, Stored};
use crate::{Reminder, Topic};
use flowgraph::{Scope, Text, Timestamp};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// The reminders of a scope, with their indexes.
#[derive(Default)]
pub(super) struct ReminderTable {
    by_key: HashMap<(Topic, Text), Reminder>,
    /// The keys, by topic, time and number.
    by_time: BTreeMap<(Topic, Timestamp, u64), Text>,
    /// By run, each with its request, topic and key.
    by_run: HashMap<Text, BTreeSet<(Text, Topic, Text)>>,
}

impl ReminderTable {
    pub(super) fn is_empty(&self) -> bool {
        self.by_key.is_empty()
    }

    pub(super) fn put(&mut self, reminder: Reminder, counter: &mut u64) {
        *counter += 1;
        self.insert(Reminder { number: *counter, ..reminder });
    }

    fn insert(&mut self, reminder: Reminder) {
        let (topic, key) = (reminder.topic, reminder.key.clone());
        self.remove(topic, &key);
        if let Some(due) = reminder.due {
            self.by_time.insert((topic, due, reminder.number), key.clone());
        }
        let of_run = self.by_run.entry(reminder.run.clone()).or_default();
        of_run.insert((reminder.request.clone(), topic, key.clone()));
        self.by_key.insert((topic, key), reminder);
    }

    fn remove(&mut self, topic: Topic, key: &Text) -> Option<Reminder> {
        let old = self.by_key.remove(&(topic, key.clone()))?;
        if let Some(due) = old.due {
            self.by_time.remove(&(topic, due, old.number));
        }
        let of_run = self.by_run.get_mut(&old.run)?;
        of_run.remove(&(old.request.clone(), topic, key.clone()));
        if of_run.is_empty() {
            self.by_run.remove(&old.run);
        }
        Some(old)
    }

    fn may_replace(&self, given: &Reminder) -> bool {
        let own = self.by_key.get(&(given.topic, given.key.clone()));
        given.number == 0 || own.is_some_and(|own| own.number == given.number)
    }

    /// Those about one request of a run, or with `None` all about the run.
    fn about(&self, run: &str, request: Option<&Text>) -> Vec<(Topic, Text)> {
        let first = (request.cloned().unwrap_or_default(), Topic::Failures, Text::default());
        let rest = self.by_run.get(run).into_iter().flat_map(|all| all.range(first.clone()..));
        let own = rest.take_while(|(id, ..)| request.is_none_or(|request| request == id));
        own.map(|(_, topic, key)| (*topic, key.clone())).collect()
    }

    /// A request has closed, or with `None` the run has ended.
    pub(super) fn note_close(&mut self, run: &str, request: Option<&Text>) {
        for (topic, key) in self.about(run, request) {
            if let Some(old) = self.remove(topic, &key)
                && !matches!(topic, Topic::Asks | Topic::Waits)
            {
                self.insert(Reminder { due: old.due.or(Some(Reminder::AT_ONCE)), ..old });
            }
        }
    }

    pub(super) fn forget_failures(&mut self, run: &str) {
        for (topic, key) in self.about(run, None) {
            if topic == Topic::Failures {
                self.remove(topic, &key);
            }
        }
    }

    fn due(&self, topic: Topic, now: Timestamp) -> impl Iterator<Item = &Reminder> {
        let earliest = Timestamp::from_micros(i64::MIN);
        let keys = self.by_time.range((topic, earliest, 0)..=(topic, now, u64::MAX));
        keys.filter_map(move |(_, key)| self.by_key.get(&(topic, key.clone())))
    }
}

impl Tables {
    fn is_awaitable(&self, run: &str, request: &str) -> bool {
        self.runs.get(run).is_some_and(|run| {
            !run.summary.status.has_ended() && (request.is_empty() || run.has_open(request))
        })
    }
}

#[async_trait::async_trait]
impl Reminders for InMemory {
    async fn reminders(
        &self,
        scope: &Scope,
        topic: Topic,
        now: Timestamp,
        limit: usize,
    ) -> Stored<Vec<Reminder>> {
        Ok(self.with(scope, |tables, _| {
            tables.reminders.due(topic, now).take(limit).cloned().collect()
        }))
    }

    async fn remind(&self, scope: &Scope, mut reminder: Reminder) -> Stored<()> {
        self.with(scope, |tables, counter| {
            if !tables.is_awaitable(&reminder.run, &reminder.request) {
                reminder.due.get_or_insert(Reminder::AT_ONCE);
            }
            if tables.reminders.may_replace(&reminder) {
                tables.reminders.put(reminder, counter);
            }
        });
        Ok(())
    }

    async fn dismiss(&self, scope: &Scope, reminder: Reminder) -> Stored<()> {
        self.with(scope, |tables, _| {
            if tables.reminders.may_replace(&reminder) {
                tables.reminders.remove(reminder.topic, &reminder.key);
            }
        });
        Ok(())
    }

    async fn scopes_with_reminders(&self, topic: Topic, now: Timestamp) -> Stored<Vec<Scope>> {
        Ok(self.scopes_where(|tables| tables.reminders.due(topic, now).next().is_some()))
    }
}
