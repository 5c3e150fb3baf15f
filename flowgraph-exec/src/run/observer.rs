//! Where a run's events go: to subscribers, the trace and `tracing` spans.

use super::handle::Shared;
use crate::calls::spans;
use crate::options::DriveOptions;
use flowgraph::Text;
use flowgraph_machine::machine::{Machine, Recorder};
use flowgraph_machine::plan::address::{enclosing_node, node_address};
use flowgraph_machine::report::{Event, Outcome, Status};
use tracing::Span;

pub(super) struct Observer {
    pub(super) span: Span,
    /// The spans of the nodes that are at work, by address. `None` if no one wants them.
    nodes: Option<foldhash::HashMap<Text, Span>>,
    pub(super) recorder: Option<Box<Recorder>>,
}

impl Observer {
    /// For a run that is driven here.
    pub(super) fn new(machine: &Machine, is_resumed: bool, drive: DriveOptions) -> Self {
        let mut observer = Self::following(drive);
        observer.open_span(machine, is_resumed);
        observer.nodes = spans::wants_nodes().then(Default::default);
        observer
    }

    /// For a run that is driven elsewhere, or has ended. Its events are those of a replay, so they give no spans.
    pub(super) fn following(drive: DriveOptions) -> Self {
        Self { span: Span::none(), nodes: None, recorder: Self::recorder(drive) }
    }

    pub(super) fn open_span(&mut self, machine: &Machine, is_resumed: bool) {
        let setup = machine.setup();
        self.span =
            spans::run(&setup.run_id, &machine.flow_id(), setup.context.scope(), is_resumed);
    }

    pub(super) fn recorder(drive: DriveOptions) -> Option<Box<Recorder>> {
        drive.trace.then(Box::default)
    }

    /// Whether anything but a subscriber wants the events of nodes.
    pub(super) fn is_curious(&self) -> bool {
        self.recorder.is_some() || self.nodes.is_some()
    }

    /// The span of the node that an address belongs to, or else the run's. A node that began before
    /// the run was resumed gets one now.
    pub(super) fn span_around(&mut self, address: &str) -> Span {
        let Some(nodes) = &self.nodes else { return self.span.clone() };
        let address = node_address(address);
        if let Some(span) = nodes.get(address) {
            return span.clone();
        }
        let parent = match enclosing_node(address) {
            Some(outer) => self.span_around(outer),
            None => self.span.clone(),
        };
        let span = spans::node(&parent, address);
        if span.is_disabled() {
            return parent;
        }
        self.nodes.get_or_insert_default().insert(address.into(), span.clone());
        span
    }

    fn close_node(&mut self, address: &str, error_code: Option<&str>) {
        if let Some(code) = error_code {
            let span = self.span_around(address);
            spans::record_error(&span, code);
            tracing::debug!(parent: &span, code, "node failed");
        }
        if let Some(nodes) = &mut self.nodes {
            nodes.remove(address);
        }
    }

    fn update_nodes(&mut self, event: &Event) {
        match event {
            Event::NodeStarted { place, .. } => _ = self.span_around(place.address()),
            Event::NodeFinished { place, failed, .. } => {
                self.close_node(place.address(), failed.as_ref().map(|it| it.first().code()));
            }
            Event::NodeFailed { place, failure, .. } => {
                self.close_node(place.address(), Some(failure.code()));
            }
            _ => {}
        }
    }

    pub(super) fn observe(&mut self, shared: &Shared, event: &Event) {
        if self.nodes.is_some() {
            self.update_nodes(event);
        }
        if let Some(recorder) = &mut self.recorder {
            recorder.observe(event);
        }
        shared.publish(event);
    }

    /// The run gives an outcome.
    pub(super) fn finish(&mut self, shared: &Shared, outcome: &Outcome) {
        let status = outcome.status();
        spans::record_outcome(&self.span, outcome);
        tracing::info!(parent: &self.span, %status, "run finished");
        if let Some(nodes) = self.nodes.as_mut().filter(|_| status != Status::Waiting) {
            nodes.clear();
        }
        self.observe(shared, &Event::finished(status));
    }
}
