//! An operation is a type: its fields are the parameters, from which come the check of a request
//! and the entry in the OpenAPI document.

use super::openapi::Document;
use crate::Server;
use crate::access::Caller;
use crate::reply::Refusal;
use axum::extract::rejection::RawPathParamsRejection;
use axum::extract::{RawPathParams, Request, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use axum::{Extension, Router};
use flowgraph::{Limits, Object, Schema, Value, decode_text};
use flowgraph_host::Level;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

/// Declares an operation. A field that the path does not name is in the query of a GET or DELETE,
/// and else in the body. After `for` comes the level that an agent needs, or `Person`.
macro_rules! operation {
    (
        $(#[$doc:meta])* $method:ident $path:literal for $level:ident
        struct $name:ident { $($fields:tt)* }
        $status:ident $reply:ty = |$this:ident, $call:pat_param| $body:expr
    ) => {
        $(#[$doc])*
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        struct $name { $($fields)* }

        impl super::operation::Operation for $name {
            const METHOD: axum::http::Method = axum::http::Method::$method;
            const PATH: &str = $path;
            const LEVEL: Option<flowgraph_host::Level> = operation!(@level $level);
            const STATUS: axum::http::StatusCode = axum::http::StatusCode::$status;
            type Reply = $reply;

            async fn call(self, $call: &super::operation::Call) -> Result<$reply, crate::reply::Refusal> {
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
    pub(super) server: Server,
    pub(super) headers: HeaderMap,
    caller: Caller,
}

impl std::ops::Deref for Call {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.caller
    }
}

#[derive(Default)]
pub(super) struct Api {
    pub(super) router: Router<Server>,
    pub(super) document: Document,
}

impl Api {
    pub(super) fn add<O: Operation>(mut self) -> Self {
        let schema = Schema::new(self.document.add::<O>()).ok();
        let handle = async move |State(server): State<Server>,
                                 Extension(caller): Extension<Caller>,
                                 path: Result<RawPathParams, RawPathParamsRejection>,
                                 request: Request| {
            caller.admit(O::LEVEL)?;
            let (parts, body) = server.read(request).await?;
            let mut given = match (has_body(&O::METHOD), &schema) {
                (false, Some(schema)) => {
                    query(parts.uri.query().unwrap_or_default(), schema.as_value())
                }
                _ => object(&body)?,
            };
            let (sent, path) = (
                given.clone().into(),
                path.map_err(|_| Refusal::invalid("The path is not UTF-8."))?,
            );
            // A host that mounts the router may have parameters of its own.
            given.extend(path.iter().filter(|(name, _)| O::PATH.contains(&format!("{{{name}}}"))));
            let given = Value::from(given);
            let checked = schema.iter().try_for_each(|schema| schema.check_sent(&given, &sent));
            checked.map_err(flowgraph_host::FlowsError::from)?;
            // serde's own message would quote the value.
            let operation: O =
                given.to_serde().map_err(|_| Refusal::invalid("A number is out of range."))?;
            let reply = operation.call(&Call { server, headers: parts.headers, caller }).await?;
            Ok::<_, Refusal>((O::STATUS, reply.send()))
        };
        let filter = MethodFilter::try_from(O::METHOD).unwrap_or(MethodFilter::GET);
        Self { router: self.router.route(O::PATH, on(filter, handle)), ..self }
    }
}

pub(super) fn has_body(method: &Method) -> bool {
    !matches!(*method, Method::GET | Method::DELETE)
}

fn object(body: &[u8]) -> Result<Object, Refusal> {
    let text = decode_text(body).map_err(|_| Refusal::invalid("The body is not UTF-8."))?;
    let (limits, shape) = (Limits::default(), "The body must be a JSON object.");
    match text.trim_start().chars().next() {
        None => Ok(Object::new()),
        Some('{') => match flowgraph::read_document(body, &limits) {
            Ok(Value::Object(members)) => Ok(members),
            Ok(_) => Err(Refusal::invalid(shape)),
            Err(error) => Err(Refusal::invalid(format!("{shape} It has a fault: {error}."))),
        },
        Some(_) => Err(Refusal::invalid(shape)),
    }
}

/// A value is text, unless its parameter takes none.
fn query(text: &str, schema: &Value) -> Object {
    let typed = |(name, text): (std::borrow::Cow<'_, str>, std::borrow::Cow<'_, str>)| {
        let types = &schema["properties"][&*name]["type"];
        let is_text = types.elements().iter().chain([types]).any(|it| *it == "string");
        let parsed = text.parse::<Value>().ok().filter(|value| !is_text && !value.is_null());
        (name.into_owned(), parsed.unwrap_or_else(|| Value::from(&*text)))
    };
    form_urlencoded::parse(text.as_bytes()).map(typed).collect()
}
