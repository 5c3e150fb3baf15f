//! A thread that does blocking work for async callers.

use crate::StoreError;
use futures::channel::oneshot;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// How long an idle thread stays awake.
const LINGER: Duration = Duration::from_micros(100);

/// A thread with a queue. Its drop waits for the jobs that are queued.
pub(crate) struct Worker<J> {
    /// `None` stops the thread, for other senders may outlive this one.
    pub(crate) queue: Sender<Option<J>>,
    thread: Option<JoinHandle<()>>,
}

/// A job that needs no other to be done with it.
pub(crate) type Task<S> = Box<dyn FnOnce(&S) + Send>;

impl<J: Send + 'static> Worker<J> {
    /// `serve` is given all jobs that are waiting, in order.
    pub(crate) fn spawn(serve: impl FnMut(Vec<J>) + Send + 'static) -> Result<Self, StoreError> {
        let (queue, jobs) = mpsc::channel();
        let thread = builder().spawn(move || work(&jobs, serve)).map_err(StoreError::backend)?;
        Ok(Self { queue, thread: Some(thread) })
    }

    /// If the thread has stopped, the job is dropped, which its caller sees in [`reply`].
    pub(crate) fn send(&self, job: J) {
        self.queue.send(Some(job)).unwrap_or_default();
    }
}

impl<S: Send + 'static> Worker<Task<S>> {
    pub(crate) fn owning(state: S) -> Result<Self, StoreError> {
        Self::spawn(move |tasks| tasks.into_iter().for_each(|task| task(&state)))
    }

    pub(crate) async fn run<T: Send + 'static>(
        &self,
        task: impl FnOnce(&S) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (sender, receiver) = oneshot::channel();
        self.send(Box::new(move |state| drop(sender.send(task(state)))));
        reply(receiver).await
    }
}

impl<J> std::fmt::Debug for Worker<J> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Worker").finish_non_exhaustive()
    }
}

impl<J> Drop for Worker<J> {
    fn drop(&mut self) {
        self.queue.send(None).unwrap_or_default();
        // Waking a caller can drop its future, and so the store, on the worker's own thread.
        let other = self.thread.take().filter(|it| it.thread().id() != thread::current().id());
        drop(other.map(JoinHandle::join));
    }
}

/// A run sends its next commit moments after it hears of the last, and waking a thread takes longer.
fn next<J>(jobs: &Receiver<J>) -> Option<J> {
    let start = Instant::now();
    while start.elapsed() < LINGER {
        if let Ok(job) = jobs.try_recv() {
            return Some(job);
        }
        thread::yield_now();
    }
    jobs.recv().ok()
}

fn work<J>(jobs: &Receiver<Option<J>>, mut serve: impl FnMut(Vec<J>)) {
    while let Some(first) = next(jobs) {
        let waiting: Vec<_> = std::iter::once(first).chain(jobs.try_iter()).collect();
        let stop = waiting.iter().any(Option::is_none);
        serve(waiting.into_iter().flatten().collect());
        if stop {
            return;
        }
    }
}

fn builder() -> thread::Builder {
    thread::Builder::new().name("flowgraph-store".into())
}

/// Does one piece of work on a thread of its own.
pub(crate) async fn unblock<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, StoreError> + Send + 'static,
) -> Result<T, StoreError> {
    let (sender, receiver) = oneshot::channel();
    builder().spawn(move || drop(sender.send(work()))).map_err(StoreError::backend)?;
    reply(receiver).await
}

pub(crate) async fn reply<T>(
    receiver: oneshot::Receiver<Result<T, StoreError>>,
) -> Result<T, StoreError> {
    receiver.await.map_err(|_| StoreError::backend("its thread has stopped; open it again"))?
}
