//! What the machine is fed next.

use super::Driver;
use flowgraph::Timestamp;
use flowgraph_machine::machine::Input;
use flowgraph_session::session::LINGER;
use futures::{FutureExt, StreamExt};
use std::sync::atomic::Ordering;
use std::task::{Context, Poll, ready};

impl Driver {
    /// Feeds the machine its next input. `false` means that the run can only wait. The machine
    /// `has_more_work` only in a run that is being suspended.
    pub(super) fn poll_input(
        &mut self,
        context: &mut Context<'_>,
        has_more_work: bool,
    ) -> Poll<bool> {
        let is_suspended = self.heed_suspension();
        let is_storing = self.is_storing();
        if has_more_work {
            return Poll::Ready(
                is_storing || !self.pending.is_empty() || self.session.has_arrived(),
            );
        }
        // What arrived while no one drove the run comes before any timer that has come due since.
        if self.inbox.is_some() && is_storing {
            return Poll::Pending;
        }
        if let Some(inbox) = self.inbox.take() {
            self.take_in(inbox);
        }
        if self.feed_next(context) || self.handle.0.is_cancelled() {
            Poll::Ready(true)
        } else if is_suspended && !is_storing && self.pending.is_empty() {
            Poll::Ready(false)
        } else {
            self.poll_time(context, is_storing)
        }
    }

    /// Tells whether there was anything to feed.
    fn feed_next(&mut self, context: &mut Context<'_>) -> bool {
        if self.session.has_reused() {
            self.session.feed_reused(self.now());
            self.distrust_inbox();
        } else if let Some(input) =
            self.session.take_arrived().or_else(|| self.handle.0.next_input())
        {
            self.feed(input);
        } else if let Poll::Ready(Some(reply)) = self.pending.poll_next_unpin(context) {
            if let Some(input) = reply.and_then(|it| self.unless_it_leaves_doubt(it)) {
                self.feed(input);
            }
        } else if let Some(input) = self.wake_at().and_then(|_| self.session.take_due(self.now())) {
            self.fire(input);
        } else {
            return false;
        }
        true
    }

    /// No timer fires while the store is away. Else the calls that a rate or a backoff spreads out
    /// would gather behind the commit, and go out together.
    fn wake_at(&self) -> Option<Timestamp> {
        self.session
            .wake_at()
            .filter(|_| self.handle.0.calls_in_outage.load(Ordering::Relaxed) == 0)
    }

    /// Waits for the next timer, if the run is not to rest instead.
    fn poll_time(&mut self, context: &mut Context<'_>, is_storing: bool) -> Poll<bool> {
        let is_quiet = !is_storing && self.pending.is_empty();
        if is_quiet && self.session.jump() {
            return Poll::Ready(true);
        }
        let lingers = !self.handle.0.is_told_to_rest();
        let is_near =
            |at: Timestamp| self.committer.is_none() || lingers && at <= self.now().after(LINGER);
        if is_quiet && !self.keep_waiting && !self.session.alive_until().is_some_and(is_near) {
            return Poll::Ready(false);
        }
        let holds_commands = self.committer.as_ref().is_some_and(|it| it.holds_commands());
        if self.pending.is_empty() && !holds_commands && !self.has_batch() {
            self.handle.0.set_waiting(true);
        }
        let Some(at) = self.wake_at().filter(|_| self.session.simulated_now().is_none()) else {
            return Poll::Pending;
        };
        let sleep = match &mut self.sleep {
            Some((until, sleep)) if *until <= at => sleep,
            other => &mut other.insert((at, self.capabilities.clone().sleep_until(at).boxed())).1,
        };
        ready!(sleep.poll_unpin(context));
        self.sleep = None;
        Poll::Ready(true)
    }

    /// Feeds the input of a timer. One that settles a request competes with its answers.
    fn fire(&mut self, input: Input) {
        let Some(input) = self.unless_held_for_slots(input) else { return };
        let Some(input) = self.unless_it_leaves_doubt(input) else { return };
        let Some(request) = input.ticket().and_then(|it| self.session.request_of(it)).cloned()
        else {
            return self.feed(input);
        };
        let (Some(committer), Input::Fired(_)) = (&self.committer, &input) else {
            if self.handle.0.close(&request) {
                self.feed(input);
            }
            return;
        };
        let (link, handle) = (committer.link.clone(), self.handle.clone());
        self.pending.push(Box::pin(async move {
            match link.expire(&handle, &request).await {
                Ok(answer) => handle.0.deliver(&request, answer),
                Err(error) => handle.0.fail(error),
            }
            None
        }));
    }

    fn feed(&mut self, input: Input) {
        let is_reply = matches!(input, Input::Finished(..));
        if let Some(committer) = &mut self.committer
            && !matches!(input, Input::Interrupted(..))
        {
            committer.marks.note_progress();
        }
        self.handle.0.set_waiting(false);
        let retired = self.session.feed(self.now(), input);
        if let Some(canceller) = self.close(retired).filter(|_| is_reply) {
            canceller.finish();
        }
        self.distrust_inbox();
    }
}
