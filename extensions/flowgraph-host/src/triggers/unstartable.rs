//! A delivery that was acknowledged, and whose flow will never take it.
//!
//! It gets the run that its sender was promised, and that run fails at once. So it is listed, sets
//! off alerts, keeps its item, and can be forked onto the mended flow like any other failed run.

use super::dispatcher::Dispatcher;
use super::start::Started;
use super::stored_start::StoredStart;
use crate::base::FlowsError;
use flowgraph::{ApprovalMode, Graph, Node, Schedule, literal};
use flowgraph_exec::{Run, RunOptions, StartError};
use flowgraph_store::StoreError;

/// The id of the node that fails.
const NOT_STARTED: &str = "not_started";

/// Why a stored start cannot begin.
pub(super) enum Obstacle {
    TriggerGone,
    Disabled,
    Unfit(StartError),
}

impl Obstacle {
    fn message(&self) -> String {
        let why = match self {
            Self::TriggerGone => "its flow was deleted, or lost its trigger".into(),
            Self::Disabled => "its flow was disabled".into(),
            Self::Unfit(error) => format!("it ceased to fit its trigger ({error})"),
        };
        format!(
            "while this delivery waited, {why}; to run it, fork this run onto a flow that takes it"
        )
    }
}

impl Dispatcher {
    /// When this returns, the store has the run.
    pub(super) async fn start_as_failure(
        &self,
        stored: &StoredStart,
        obstacle: Obstacle,
    ) -> Result<Started, FlowsError> {
        let id = stored.run.clone();
        if self.runner.has_run(&id).await? {
            return Ok(Started::stored(id, true));
        }
        let _reservation = self.runner.reserve()?;
        let mut run = self.failing_run(stored, &obstacle).await?;
        match run.stored().await {
            Err(StoreError::Leased | StoreError::Sequence(_)) => {
                Err(FlowsError::Busy("the same run is being started elsewhere".into()))
            }
            Err(error) => Err(error.into()),
            Ok(()) => Ok(Started {
                launched: Some(self.runner.launch(run)),
                ..Started::stored(id, false)
            }),
        }
    }

    async fn failing_run(
        &self,
        stored: &StoredStart,
        obstacle: &Obstacle,
    ) -> Result<Run, FlowsError> {
        let trigger = stored.trigger.as_str();
        let stop = if trigger == NOT_STARTED { "never_started" } else { NOT_STARTED };
        let stop = Node::new(stop, "stop")
            .with_config("status", "failed")
            .with_config("message", literal(obstacle.message()));
        let graph = Graph::builder().node(Node::new(trigger, "trigger")).then(stop).build();
        let options = self
            .options_for_forks(stored)
            .await?
            .run_id(&stored.run)
            .trigger(trigger)
            .started_by(format!("trigger:{trigger}"))
            .input(&stored.item)
            .request(&stored.request)
            .metadata(&self.runner.metadata);
        // The item may be past a limit that has been lowered since it was taken.
        let engine = self.library().engine.clone();
        let limits = engine.validator().limits().clone();
        let engine =
            engine.with_limits(limits.with_value_size(u64::MAX).with_value_depth(u32::MAX));
        Ok(engine.run(&engine.compile_saved(&graph)?, options)?)
    }

    /// What a fork takes over from its origin must be as in a real run of the flow.
    async fn options_for_forks(&self, stored: &StoredStart) -> Result<RunOptions, FlowsError> {
        let Some(flow) = self.flow_of(stored).await? else {
            return Ok(RunOptions::new().flow_id(&stored.flow).approval_floor(ApprovalMode::Ask));
        };
        let bundle = self.library().bundle_of(&flow).await?;
        let options =
            bundle.run_options(&flow.id, RunOptions::new()).approval_floor(bundle.approval_floor());
        let schedule =
            flow.graph.as_object()["settings"]["schedule"].as_str().and_then(Schedule::parse);
        Ok(schedule.into_iter().fold(options, RunOptions::schedule))
    }
}
