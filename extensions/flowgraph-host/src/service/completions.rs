//! Completing the calls of tools that finish later.

use super::flows::Flows;
use crate::base::FlowsError;
use crate::runs::Launched;
use flowgraph::{Failure, Value};
use flowgraph_exec::{Completion, CompletionError, StoredRunError};
use flowgraph_store::StoreError;

/// What [`Flows::complete`] has done.
#[derive(Debug)]
#[non_exhaustive]
pub struct Completed {
    /// Whether the completion was taken, and by which run.
    pub completion: Completion,
    /// The run, if it goes on here and was not being driven already.
    pub run: Option<Launched>,
}

/// Pending calls.
impl Flows {
    /// Gives a [pending](flowgraph::capability::Pending) call its result or its failure, as
    /// [`Engine::complete`](flowgraph_exec::Engine::complete) does, and goes on with its run.
    pub async fn complete(
        &self,
        key: &str,
        reply: Result<Value, Failure>,
    ) -> Result<Completed, FlowsError> {
        let completion = self.runner().library.engine.complete(key, reply).await?;
        if !completion.is_taken() {
            return Ok(Completed { completion, run: None });
        }
        // The completion stands, and the run is due for whoever can go on with it.
        let run = self.runner().wake(completion.run_id()).await.unwrap_or_else(|error| {
            tracing::warn!(run = completion.run_id(), "the run cannot go on here: {error}");
            None
        });
        Ok(Completed { completion, run })
    }
}

impl From<CompletionError> for FlowsError {
    fn from(error: CompletionError) -> Self {
        match error {
            CompletionError::UnknownKey => Self::NotFound("run with a call of this key".into()),
            CompletionError::OtherScope { own, other, .. } => {
                StoreError::other_scope(&own, &other).into()
            }
            CompletionError::Stored(StoredRunError::Store(error)) => error.into(),
            CompletionError::Stored(error) => error.into(),
            CompletionError::Executor(error) => error.into(),
            refused @ CompletionError::Refused(_) => Self::Busy(refused.to_string()),
            other => Self::Invalid(other.to_string()),
        }
    }
}
