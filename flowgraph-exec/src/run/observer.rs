//! Where a run's events go: to subscribers, the trace and `tracing` spans.

use super::handle::Shared;
use crate::options::DriveOptions;
use flowgraph::Text;
use flowgraph_machine::machine::Recorder;
use flowgraph_machine::report::Event;
use tracing::Span;

pub(super) struct Observer {
    pub(super) span: Span,
    nodes: foldhash::HashMap<Text, Span>,
    pub(super) recorder: Option<Box<Recorder>>,
}

impl Observer {
    pub(super) fn new(run_id: &str, flow: &str, drive: DriveOptions) -> Self {
        let span = tracing::info_span!("run", id = run_id, flow);
        Self { span, nodes: Default::default(), recorder: Self::recorder(drive) }
    }

    pub(super) fn recorder(drive: DriveOptions) -> Option<Box<Recorder>> {
        drive.trace.then(Box::default)
    }

    /// Whether anything but a subscriber wants the events of nodes.
    pub(super) fn is_curious(&self) -> bool {
        self.recorder.is_some() || tracing::enabled!(tracing::Level::DEBUG)
    }

    /// Spans carry ids and codes, never a run's data.
    pub(super) fn observe(&mut self, shared: &Shared, event: &Event) {
        match event {
            Event::NodeStarted { place, .. } => {
                let span = tracing::debug_span!(parent: &self.span, "node", id = place.node(), address = place.address());
                self.nodes
                    .extend((!span.is_disabled()).then(|| (Text::from(place.address()), span)));
            }
            Event::NodeFinished { place, .. } => _ = self.nodes.remove(place.address()),
            Event::NodeFailed { place, failure, .. } => {
                let span = self.nodes.remove(place.address()).unwrap_or_else(|| self.span.clone());
                tracing::debug!(parent: &span, code = failure.code(), "node failed");
            }
            Event::Finished { status, .. } => {
                tracing::info!(parent: &self.span, %status, "run finished")
            }
            _ => {}
        }
        if let Some(recorder) = &mut self.recorder {
            recorder.observe(event);
        }
        shared.publish(event);
    }
}
