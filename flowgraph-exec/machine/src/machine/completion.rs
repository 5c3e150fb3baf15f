//! The result of a pending call, as the answer to a request.
//!
//! A call's requests about its outcome are numbered together, whether it waits for its completion or
//! is in doubt. So a completion that is kept for the next one settles either.

use super::protocol::InvalidAnswer;
use super::{check_value, failure_of, failure_value};
use flowgraph::capability::Answer;
use flowgraph::node::Reply;
use flowgraph::{Limits, Value, object};

const MARK: &str = "~unknown";

/// The id of a call's request with this number, unless its sub-flow has started over.
pub fn outcome_request_id(address: &str, number: usize) -> String {
    format!("{address}{MARK}{number}")
}

/// The address of the call whose outcome the request with this id is about, if it is such a one.
pub fn call_of_outcome_request(id: &str) -> Option<&str> {
    id.split_once(MARK).map(|(address, _)| address)
}

/// The answer that completes a call with this reply.
pub fn completion_answer(reply: &Reply) -> Answer {
    match reply {
        Ok(result) => object! {"result" => result},
        Err(failure) => object! {"failure" => failure_value(failure)},
    }
    .into()
}

/// The reply that an answer completes its call with, if it is a completion.
pub fn completion_reply(answer: &Answer) -> Option<Reply> {
    let answer = answer.as_object();
    answer.get("result").cloned().map(Ok).or_else(|| failure_of(&answer["failure"]).map(Err))
}

/// How large and deep a completion's result may be.
#[derive(Clone, Copy)]
pub struct ResultLimits {
    size: u64,
    depth: u32,
}

crate::saved!(struct ResultLimits { size, depth });

impl From<&Limits> for ResultLimits {
    fn from(limits: &Limits) -> Self {
        Self { size: limits.value_size(), depth: limits.value_depth() }
    }
}

impl ResultLimits {
    pub(super) fn to_stored(self) -> Value {
        object! {"size" => self.size, "depth" => u64::from(self.depth)}.into()
    }

    pub(super) fn from_stored(stored: &Value) -> Option<Self> {
        let depth = stored["depth"].as_u64()?.try_into().ok()?;
        Some(Self { size: stored["size"].as_u64()?, depth })
    }

    /// Whether the answer is a completion that a call can end with.
    pub fn check(self, answer: &Answer) -> Result<(), InvalidAnswer> {
        let limits = Limits::default().with_value_size(self.size).with_value_depth(self.depth);
        let fits = |value: &Value| {
            check_value(value, &limits).map_err(|fault| InvalidAnswer(fault.message().into()))
        };
        match completion_reply(answer).filter(|_| answer.as_object().len() == 1) {
            Some(Ok(result)) => fits(&result),
            Some(Err(failure)) if failure.pending().is_none() => {
                fits(failure.details()).and(fits(&failure.message().into()))
            }
            _ => Err(InvalidAnswer("it must be a final result, or a failure".into())),
        }
    }
}
