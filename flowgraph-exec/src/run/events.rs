use flowgraph_machine::report::Event;
use futures::channel::mpsc::UnboundedReceiver;
use futures::{Stream, StreamExt};
use std::pin::Pin;
use std::task::{Context, Poll};

/// The events of a run, in order. They queue up until they are read.
#[derive(Debug)]
pub struct Events(pub(crate) UnboundedReceiver<Event>);

impl Events {
    /// The next event, or `None` after the last. It is also a `Stream`.
    pub async fn recv(&mut self) -> Option<Event> {
        self.0.next().await
    }
}

impl Stream for Events {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        self.0.poll_next_unpin(context)
    }
}
