//! Takes what models stream to those who know only a run's id.

use flowgraph::Text;
use flowgraph_machine::report::Event;
use futures::channel::mpsc::{Receiver, Sender, channel};
use futures::{Stream, StreamExt};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};

/// The most pieces that wait for one reader.
const BUFFER: usize = 4096;

/// By the run's id, qualified with its scope.
#[derive(Debug, Default)]
pub(crate) struct Readers(Mutex<foldhash::HashMap<Text, Vec<Sender<Event>>>>);

impl Readers {
    fn lock(&self) -> MutexGuard<'_, foldhash::HashMap<Text, Vec<Sender<Event>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn add(self: Arc<Self>, run: Text) -> Pieces {
        let (sender, receiver) = channel(BUFFER);
        self.lock().entry(run.clone()).or_default().push(sender);
        Pieces { receiver, readers: self, run }
    }

    pub(crate) fn publish(&self, run: &str, event: &Event) {
        if matches!(event, Event::Text { .. } | Event::Thinking { .. })
            && let Some(senders) = self.lock().get_mut(run)
        {
            senders.retain_mut(|sender| sender.try_send(event.clone()).is_ok());
        }
    }
}

/// The [`Event::Text`] and [`Event::Thinking`] of one run. The stream ends only if its reader has
/// fallen 4,096 pieces behind, so it has no gaps.
#[derive(Debug)]
pub struct Pieces {
    receiver: Receiver<Event>,
    readers: Arc<Readers>,
    run: Text,
}

impl Stream for Pieces {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        self.receiver.poll_next_unpin(context)
    }
}

impl Drop for Pieces {
    fn drop(&mut self) {
        self.receiver.close();
        let mut readers = self.readers.lock();
        let Some(senders) = readers.get_mut(&self.run) else { return };
        senders.retain(|sender| !sender.is_closed());
        if senders.is_empty() {
            readers.remove(&self.run);
        }
    }
}
