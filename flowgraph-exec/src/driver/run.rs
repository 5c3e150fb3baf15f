use super::observer::Observer;
use super::{Capabilities, Driver, RunHandle};
use crate::machine::{Machine, Setup};
use crate::{Events, Flow, Outcome};
use flowgraph::Text;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

/// One run of a flow. It makes progress only while it is awaited, and dropping it aborts it.
///
/// As a future it gives the [`Outcome`] when the run has ended, or when nothing can happen until a
/// request is answered. To go on after that, await [`Self::outcome`] instead.
#[must_use = "a run does nothing until it is awaited"]
pub struct Run(Box<Driver>);

impl Run {
    pub(crate) fn new(
        flow: Flow,
        setup: Setup,
        capabilities: Arc<Capabilities>,
        trace: bool,
        keep_waiting: bool,
    ) -> Self {
        let started = capabilities.now();
        #[cfg(feature = "mock")]
        let player = capabilities.mocks.as_ref().map(|mocks| Box::new(mocks.player(started)));
        #[cfg(feature = "mock")]
        let started = player.as_ref().map_or(started, |player| player.now);
        let flow_id = setup
            .flow_id
            .clone()
            .or_else(|| flow.graph().name().map(Text::from))
            .unwrap_or_default();
        let observer = Observer::new(&setup.run_id, &flow_id, trace);
        let mut driver = Driver {
            handle: RunHandle::new(setup.run_id.clone()),
            machine: Machine::new(flow, setup, started),
            capabilities,
            flow_id,
            started,
            pending: Default::default(),
            agenda: Default::default(),
            sleep: None,
            live: Default::default(),
            watched: observer.is_curious(),
            observer,
            keep_waiting,
            has_claims: false,
            closing: None,
            #[cfg(feature = "mock")]
            player,
        };
        if driver.watched {
            driver.machine.watch();
        }
        Self(Box::new(driver))
    }

    /// The run's id.
    pub fn id(&self) -> &str {
        self.0.handle.run_id()
    }

    /// A handle to answer and cancel the run while it is being awaited.
    pub fn handle(&self) -> RunHandle {
        self.0.handle.clone()
    }

    /// The events from now until the run next gives an outcome.
    pub fn events(&mut self) -> Events {
        self.0.watched = true;
        self.0.machine.watch();
        self.0.handle.0.subscribe()
    }

    /// Drives the run until it has ended or can only wait. After an answer it can be awaited again,
    /// and dropping this future loses nothing.
    pub async fn outcome(&mut self) -> Outcome {
        std::future::poll_fn(|context| self.0.poll(context)).await
    }
}

impl Future for Run {
    type Output = Outcome;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Outcome> {
        self.0.poll(context)
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.0.handle.0.close_all();
        self.0.handle.0.end_streams();
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Run").field(&self.id()).finish()
    }
}
