use super::events::Events;
use super::follower::Follower;
use super::handle::RunHandle;
use super::local::Driver;
use crate::error::StoredRunError;
use flowgraph::{Failure, Text};
use flowgraph_machine::report::{Outcome, Spending};
use flowgraph_store::StoreError;
use futures::future::BoxFuture;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// One run of a flow. It makes progress only while it is awaited, and dropping it aborts it;
/// a stored run can then be resumed. With an [executor](crate::Engine::with_executor), awaiting it submits
/// and follows it, and it goes on when this is dropped.
///
/// As a future it gives the [`Outcome`] when the run has ended, or when nothing can happen until a
/// request is answered. To go on after that, await [`Self::outcome`] instead.
#[must_use = "a run does nothing until it is awaited"]
pub struct Run {
    side: Side,
    /// What must succeed before the run does anything.
    first: Option<BoxFuture<'static, Result<(), StoredRunError>>>,
    /// What it had spent when it was resumed, or last gave an outcome.
    spent: Spending,
}

enum Side {
    Here(Box<Driver>),
    Remote(Box<Follower>),
}

impl From<Driver> for Run {
    fn from(driver: Driver) -> Self {
        Self { spent: driver.spent(), side: Side::Here(Box::new(driver)), first: None }
    }
}

impl From<Follower> for Run {
    fn from(follower: Follower) -> Self {
        Self {
            spent: follower.machine().spent(),
            side: Side::Remote(Box::new(follower)),
            first: None,
        }
    }
}

impl Run {
    /// The run, which fails without being stored unless `first` succeeds.
    pub(crate) fn after(
        mut self,
        first: impl Future<Output = Result<(), StoredRunError>> + Send + 'static,
    ) -> Self {
        self.first = Some(Box::pin(first));
        self
    }

    fn poll_first(&mut self, context: &mut Context<'_>) -> Poll<Result<(), StoredRunError>> {
        let Some(first) = &mut self.first else { return Poll::Ready(Ok(())) };
        let result = ready!(first.as_mut().poll(context));
        self.first = None;
        Poll::Ready(result.inspect_err(|error| {
            let failure = Failure::new(error.code(), error.to_string());
            match &mut self.side {
                Side::Here(driver) => driver.give_up(&failure),
                Side::Remote(follower) => follower.give_up(failure),
            }
        }))
    }

    fn shared(&self) -> &RunHandle {
        match &self.side {
            Side::Here(driver) => &driver.handle,
            Side::Remote(follower) => &follower.handle,
        }
    }

    /// The run's id.
    pub fn id(&self) -> &str {
        self.shared().run_id()
    }

    /// The id of its flow, or else the flow's name.
    pub fn flow_id(&self) -> Text {
        match &self.side {
            Side::Here(driver) => driver.machine().flow_id(),
            Side::Remote(follower) => follower.machine().flow_id(),
        }
    }

    /// A handle to answer and cancel the run while it is being awaited.
    pub fn handle(&self) -> RunHandle {
        self.shared().clone()
    }

    /// The events from now until the run next gives an outcome.
    pub fn events(&mut self) -> Events {
        match &mut self.side {
            Side::Here(driver) => driver.events(),
            Side::Remote(follower) => follower.events(),
        }
    }

    /// Waits until the store has the run, and does none of its work. After that a crash cannot lose
    /// it. If its id is taken, the error is `Leased` or `Sequence`.
    pub async fn stored(&mut self) -> Result<(), StoreError> {
        std::future::poll_fn(|context| self.poll_first(context)).await.map_err(
            |error| match error {
                StoredRunError::Store(error) => error,
                other => StoreError::Invalid(other.to_string()),
            },
        )?;
        std::future::poll_fn(|context| match &mut self.side {
            Side::Here(driver) => driver.poll_stored(context),
            Side::Remote(follower) => follower.poll_stored(context),
        })
        .await
    }

    /// Drives the run until it has ended or can only wait. After an answer it can be awaited again,
    /// and dropping this future loses nothing.
    pub async fn outcome(&mut self) -> Outcome {
        self.await
    }
}

impl Future for Run {
    type Output = Outcome;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Outcome> {
        // The outcome has its error.
        ready!(self.poll_first(context)).unwrap_or_default();
        let outcome = ready!(match &mut self.side {
            Side::Here(driver) => driver.poll(context),
            Side::Remote(follower) => follower.poll(context),
        });
        let earlier = std::mem::replace(&mut self.spent, outcome.usage().total());
        Poll::Ready(outcome.after_spending(earlier))
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        if let Side::Here(driver) = &mut self.side {
            driver.keep_warm();
        }
        self.shared().0.close_all();
        self.shared().0.end_streams();
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Run").field(&self.id()).finish()
    }
}
