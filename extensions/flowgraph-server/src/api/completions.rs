//! The results of tools that finish later.

use super::routes::Api;
use crate::reply::Refusal;
use flowgraph::{Failure, Value};
use serde::{Deserialize, Deserializer};

pub(super) fn add(api: Api) -> Api {
    api.add::<CompleteCall>()
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct CallFailure {
    /// A stable code, which an error route can read.
    code: String,
    message: String,
    details: Option<Value>,
    /// Whether the node's `retry` may send the call again.
    retryable: Option<bool>,
    /// Whether the call may have taken effect all the same.
    doubtful: Option<bool>,
}

impl From<CallFailure> for Failure {
    fn from(given: CallFailure) -> Self {
        Self::new(given.code, given.message)
            .with_details(given.details)
            .retryable(given.retryable == Some(true))
            .doubtful(given.doubtful == Some(true))
    }
}

/// Tells null from a member that is absent.
fn present<'de, D: Deserializer<'de>>(member: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(member).map(Some)
}

reply! {
    struct Completed {
        run_id: String,
        /// `taken`, or else it has changed nothing: `already_completed` or `not_awaited`.
        status: String,
    }
}

operation! {
    /// Gives a pending call of a tool one of `result` and `failure`, and goes on with its run.
    POST "/api/completions" for Person
    struct CompleteCall {
        /// The call's idempotency key.
        key: String,
        #[serde(default, deserialize_with = "present")]
        #[schemars(skip_serializing_if = "Option::is_none")]
        result: Option<Value>,
        failure: Option<CallFailure>,
    }
    OK Completed = |it, call| {
        let reply = match (it.result, it.failure) {
            (Some(result), None) => Ok(result),
            (None, Some(failure)) => Err(failure.into()),
            (result, failure) => {
                let given = [("result", result.is_some()), ("failure", failure.is_some())];
                return Err(Refusal::exactly_one(&given));
            }
        };
        let done = call.flows.complete(&it.key, reply).await?.completion;
        Completed { run_id: done.run_id().into(), status: done.status().as_str().into() }
    }
}
