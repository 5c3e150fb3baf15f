use super::events::Events;
use super::follower::Follower;
use super::handle::RunHandle;
use super::local::Driver;
use flowgraph::Text;
use flowgraph_machine::report::Outcome;
use std::pin::Pin;
use std::task::{Context, Poll};

/// One run of a flow. It makes progress only while it is awaited, and dropping it aborts it;
/// a stored run can then be resumed. With an [executor](crate::Engine::with_executor), awaiting it submits
/// and follows it, and it goes on when this is dropped.
///
/// As a future it gives the [`Outcome`] when the run has ended, or when nothing can happen until a
/// request is answered. To go on after that, await [`Self::outcome`] instead.
#[must_use = "a run does nothing until it is awaited"]
pub struct Run(Side);

enum Side {
    Here(Box<Driver>),
    Remote(Box<Follower>),
}

impl From<Driver> for Run {
    fn from(driver: Driver) -> Self {
        Self(Side::Here(Box::new(driver)))
    }
}

impl From<Follower> for Run {
    fn from(follower: Follower) -> Self {
        Self(Side::Remote(Box::new(follower)))
    }
}

impl Run {
    fn shared(&self) -> &RunHandle {
        match &self.0 {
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
        match &self.0 {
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
        match &mut self.0 {
            Side::Here(driver) => driver.events(),
            Side::Remote(follower) => follower.events(),
        }
    }

    /// Waits until the store has the run, and does none of its work. After that a crash cannot lose
    /// it. If its id is taken, the error is `Leased` or `Sequence`.
    pub async fn stored(&mut self) -> Result<(), flowgraph_store::StoreError> {
        std::future::poll_fn(|context| match &mut self.0 {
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
        match &mut self.0 {
            Side::Here(driver) => driver.poll(context),
            Side::Remote(follower) => follower.poll(context),
        }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.shared().0.close_all();
        self.shared().0.end_streams();
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Run").field(&self.id()).finish()
    }
}
