//! The one activity: a task of a run, on the worker's engine.

use crate::wire::{Json, LARGEST};
use flowgraph::object;
use flowgraph_exec::Engine;
use std::sync::Arc;
use std::time::Duration;
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

/// A heartbeat's reply is also how a cancel arrives.
pub(crate) const HEARTBEAT: Duration = Duration::from_millis(500);

pub(crate) struct Performer(pub(crate) Engine);

#[activities]
impl Performer {
    /// Takes `{task, by_reference}`, and gives `{result}` or `{too_large}`.
    #[activity(name = "flowgraph.perform")]
    pub(crate) async fn perform(
        self: Arc<Self>,
        context: ActivityContext,
        input: Json,
    ) -> Result<Json, ActivityError> {
        let input = input.value();
        let beat = async {
            loop {
                tokio::time::sleep(HEARTBEAT).await;
                context.record_heartbeat(()).await.unwrap_or_default();
            }
        };
        let result = tokio::select! {
            biased;
            result = self.0.perform(&input["task"]) => result,
            () = context.cancelled() => return Err(ActivityError::cancelled()),
            never = beat => never,
        };
        let result = result.inspect_err(|error| tracing::warn!("a run is held up: {error}"))?;
        let output = Json::new(object! {"result" => result});
        let fits = input["by_reference"] == true || output.len() <= LARGEST;
        Ok(if fits { output } else { Json::new(object! {"too_large" => output.len()}) })
    }
}
