//! The reminders of a [`RunStore`](crate::RunStore). Those of a commit come with its append.

use super::Stored;
use crate::{Reminder, Topic};
use flowgraph::{Scope, Timestamp};

#[async_trait::async_trait]
pub(crate) trait Reminders {
    async fn reminders(
        &self,
        scope: &Scope,
        topic: Topic,
        now: Timestamp,
        limit: usize,
    ) -> Stored<Vec<Reminder>>;

    async fn remind(&self, scope: &Scope, reminder: Reminder) -> Stored<()>;

    async fn dismiss(&self, scope: &Scope, reminder: Reminder) -> Stored<()>;

    async fn scopes_with_reminders(&self, topic: Topic, now: Timestamp) -> Stored<Vec<Scope>>;
}
