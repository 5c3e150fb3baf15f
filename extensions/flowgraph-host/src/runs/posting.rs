//! The pass that finds what a messenger has to post or to update.

use super::confirmation::OpenRequest;
use super::messenger::{self, Messenger, Record, id_of};
use super::runner::Runner;
use crate::base::FlowsError;
use flowgraph::capability::RequestKind;
use flowgraph_store::{Reminder, Topic};
use std::collections::HashSet;
use std::time::Duration;

/// Lists the confirmations that have a post. They belong to no stored run, so no reminder tells
/// when they close.
const CONFIRMATIONS: &str = "posted-confirmation/";
const PAUSE: Duration = Duration::from_millis(250);
/// How soon a message that could not be updated yet is looked at again.
const CLOSE_PAUSE: Duration = Duration::from_secs(2);

fn is_shown(open: &OpenRequest, messenger: &dyn Messenger) -> bool {
    let kind = open.request.kind();
    matches!(kind, RequestKind::Approval | RequestKind::Question | RequestKind::OutcomeUnknown)
        && messenger.shows(kind)
}

impl Runner {
    pub(crate) async fn serve_messenger(&self, messenger: &dyn Messenger) {
        self.repeat_until_suspended(PAUSE, || self.tick_messenger(messenger)).await;
    }

    pub(crate) async fn tick_messenger(&self, messenger: &dyn Messenger) -> Result<(), FlowsError> {
        if !self.see_to(Topic::Posts, 1, |it| self.see_to_close(messenger, it)).await? {
            return self.compare_all_posts(messenger).await;
        }
        self.compare_confirmations(messenger).await?;
        self.see_to(Topic::Asks, 1, |it| self.see_to_ask(messenger, it)).await.map(drop)
    }

    async fn see_to_ask(
        &self,
        messenger: &dyn Messenger,
        reminder: Reminder,
    ) -> Result<Option<Reminder>, FlowsError> {
        let open = self.open_request(&reminder.run, &reminder.request).await?;
        let Some(open) = open.filter(|open| is_shown(open, messenger)) else { return Ok(None) };
        let close = Reminder::new(Topic::Posts, id_of(&open));
        self.library.runs.remind(close.due_after_request(&open.run, open.request.id())).await?;
        Ok(self.keep_posted(messenger, open).await?.map(|time| reminder.due_at(time)))
    }

    async fn see_to_close(
        &self,
        messenger: &dyn Messenger,
        reminder: Reminder,
    ) -> Result<Option<Reminder>, FlowsError> {
        let Some(entry) = self.post_record(&reminder.key).await? else { return Ok(None) };
        Ok(match self.request_of(&entry.data.post).await? {
            Some(open) if open.is_confirmation() => None,
            Some(open) => Some(reminder.due_after_request(open.run, open.request.id())),
            None if self.keep_closed(messenger, entry).await? => None,
            None => Some(reminder.due_at(self.library.now().after(CLOSE_PAUSE))),
        })
    }

    async fn compare_confirmations(&self, messenger: &dyn Messenger) -> Result<(), FlowsError> {
        let (entries, runs) = (&self.library.entries, &self.library.runs);
        // In this order, one that is listed and not open has been settled.
        let listed = entries.all::<String>(CONFIRMATIONS).await?;
        let mut settled: HashSet<_> = listed.into_iter().map(|entry| entry.data).collect();
        for open in self.confirmations(None).await? {
            let id = id_of(&open);
            if self.is_suspended() || !is_shown(&open, messenger) {
                return Ok(());
            } else if !settled.remove(&id) {
                entries.put(&format!("{CONFIRMATIONS}{id}"), 0, &id).await?;
            }
            self.keep_posted(messenger, open).await?;
        }
        for id in settled {
            runs.remind(Reminder::new(Topic::Posts, id.as_str())).await?;
            entries.remove(&format!("{CONFIRMATIONS}{id}")).await?;
        }
        Ok(())
    }

    /// For a store that keeps no reminders.
    async fn compare_all_posts(&self, messenger: &dyn Messenger) -> Result<(), FlowsError> {
        // In this order, a record whose request is not listed is of one that has been settled.
        let mut settled = self.library.entries.all::<Record>(messenger::PREFIX).await?;
        let mut open = self.requests(None).await?;
        let open_ids: HashSet<_> = open.iter().map(id_of).collect();
        let posted = settled.iter().filter(|entry| entry.data.is_posted());
        let posted: HashSet<_> = posted.map(|entry| entry.data.post.id.clone()).collect();
        settled.retain(|entry| !open_ids.contains(&entry.data.post.id));
        open.retain(|open| is_shown(open, messenger) && !posted.contains(&id_of(open)));
        for entry in settled.into_iter().take_while(|_| !self.is_suspended()) {
            self.keep_closed(messenger, entry).await?;
        }
        for open in open.into_iter().take_while(|_| !self.is_suspended()) {
            self.keep_posted(messenger, open).await?;
        }
        Ok(())
    }
}
