//! An operation is a type: its fields are the parameters, from which come the check of a request
//! and the entry in the OpenAPI document.

use crate::access::Caller;
use crate::reply::Refusal;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use flowgraph_host::Level;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

/// Declares an operation. A field that the path does not name is in the query of a GET or DELETE,
/// and else in the body. After `for` comes the level that an agent needs, or `Person`.
macro_rules! operation {
    (
        $(#[$doc:meta])* $method:ident $path:literal for $level:ident
        struct $name:ident { $($fields:tt)* }
        $status:ident $reply:ty = |$this:ident, $call:pat_param| $body:expr
    ) => {
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        $(#[$doc])*
        #[serde(deny_unknown_fields)]
        struct $name { $($fields)* }

        impl super::operation::Operation for $name {
            const METHOD: axum::http::Method = axum::http::Method::$method;
            const PATH: &str = $path;
            const LEVEL: Option<flowgraph_host::Level> = operation!(@level $level);
            const STATUS: axum::http::StatusCode = axum::http::StatusCode::$status;
            type Reply = $reply;

            async fn call(
                self,
                $call: &super::operation::Call,
            ) -> Result<$reply, crate::reply::Refusal> {
                let $this = self;
                Ok($body)
            }
        }
    };
    (@level Person) => { None };
    (@level $level:ident) => { Some(flowgraph_host::Level::$level) };
}

/// Declares what an operation gives.
macro_rules! reply {
    ($(#[$doc:meta])* $vis:vis struct $name:ident { $($fields:tt)* }) => {
        #[derive(serde::Serialize, schemars::JsonSchema)]
        $(#[$doc])*
        $vis struct $name { $($fields)* }
    };
}

pub(super) trait Operation: DeserializeOwned + JsonSchema + Send + 'static {
    const METHOD: Method;
    const PATH: &str;
    /// What an agent needs; `None` if only a person may.
    const LEVEL: Option<Level>;
    const STATUS: StatusCode;
    type Reply: Reply;

    fn call(self, call: &Call) -> impl Future<Output = Result<Self::Reply, Refusal>> + Send;
}

pub(super) trait Reply {
    const MEDIA: &str = "application/json";
    type Data: JsonSchema;

    fn send(self) -> Response;
}

impl<T: serde::Serialize + JsonSchema> Reply for T {
    type Data = T;

    fn send(self) -> Response {
        axum::Json(self).into_response()
    }
}

pub(super) struct Call {
    /// Cancelled when the server shuts down.
    pub(super) closing: CancellationToken,
    pub(super) headers: HeaderMap,
    pub(super) caller: Caller,
}

impl std::ops::Deref for Call {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.caller
    }
}

pub(super) fn has_body(method: &Method) -> bool {
    !matches!(*method, Method::GET | Method::DELETE)
}

/// Whether the operation's path has a parameter of this name.
pub(super) fn is_in_path<O: Operation>(name: &str) -> bool {
    O::PATH.contains(&format!("{{{name}}}"))
}
