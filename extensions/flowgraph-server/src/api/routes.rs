//! From a request to its operation.

use super::openapi::Document;
use super::operation::{Call, Operation, Reply, has_body, is_in_path};
use crate::access::Caller;
use crate::reply::Refusal;
use crate::state::Shared;
use crate::threads::REQUESTS;
use axum::extract::rejection::RawPathParamsRejection;
use axum::extract::{RawPathParams, Request, State};
use axum::routing::{MethodFilter, on};
use axum::{Extension, Router};
use flowgraph::wire::form_fields;
use flowgraph::{Limits, Object, Schema, Text, Value, decode_text};
use flowgraph_host::FlowsError;

type PathParameters = Result<RawPathParams, RawPathParamsRejection>;

/// The routes of the operations, with their description.
#[derive(Default)]
pub(super) struct Api {
    pub(super) router: Router<Shared>,
    pub(super) document: Document,
}

impl Api {
    pub(super) fn add<O: Operation>(mut self) -> Self {
        let schema = Schema::new(self.document.add::<O>()).ok();
        let handle = move |State(shared): State<Shared>,
                           Extension(caller): Extension<Caller>,
                           path: PathParameters,
                           request: Request| async move {
            caller.admit(O::LEVEL)?;
            let (parts, body) = shared.read(request).await?;
            let call = Call { closing: shared.closing, headers: parts.headers, caller };
            let reply = async move {
                let sent = match &schema {
                    Some(schema) if !has_body(&O::METHOD) => {
                        query(parts.uri.query().unwrap_or_default(), schema.as_value())?
                    }
                    _ => object(&body)?,
                };
                let operation: O = parse(sent, path, schema.as_ref())?;
                Ok::<_, Refusal>((O::STATUS, operation.call(&call).await?.send()))
            };
            REQUESTS.run(reply).await
        };
        let filter = MethodFilter::try_from(O::METHOD).unwrap_or(MethodFilter::GET);
        Self { router: self.router.route(O::PATH, on(filter, handle)), ..self }
    }
}

/// Checks what was sent in the query or body, together with the parameters of the path.
fn parse<O: Operation>(
    sent: Object,
    path: PathParameters,
    schema: Option<&Schema>,
) -> Result<O, Refusal> {
    let path = path.map_err(|_| Refusal::invalid("The path is not UTF-8."))?;
    let mut all = sent.clone();
    // A host that mounts the router may have parameters of its own.
    all.extend(path.iter().filter(|(name, _)| is_in_path::<O>(name)));
    let all = Value::from(all);
    if let Some(schema) = schema {
        schema.check_sent(&all, &sent.into()).map_err(FlowsError::from)?;
    }
    // serde's own message would quote the value.
    all.to_serde().map_err(|_| Refusal::invalid("A number is out of range."))
}

fn object(body: &[u8]) -> Result<Object, Refusal> {
    let text = decode_text(body).map_err(|_| Refusal::invalid("The body is not UTF-8."))?;
    let shape = "The body must be a JSON object.";
    match text.trim_start().chars().next() {
        None => Ok(Object::new()),
        Some('{') => match flowgraph::read_document(body, &Limits::default()) {
            Ok(Value::Object(members)) => Ok(members),
            Ok(_) => Err(Refusal::invalid(shape)),
            Err(error) => Err(Refusal::invalid(format!("{shape} It has a fault: {error}."))),
        },
        Some(_) => Err(Refusal::invalid(shape)),
    }
}

/// A value is text, unless its parameter takes none.
fn query(text: &str, schema: &Value) -> Result<Object, Refusal> {
    let typed = |(name, text): (Text, Text)| {
        let types = &schema["properties"][&*name]["type"];
        let is_text = types.elements().iter().chain([types]).any(|it| *it == "string");
        let parsed = text.parse::<Value>().ok().filter(|value| !is_text && !value.is_null());
        (name, parsed.unwrap_or_else(|| Value::from(&*text)))
    };
    let fields = form_fields(text.as_bytes(), None)
        .map_err(|_| Refusal::invalid("The query is not UTF-8."))?;
    Ok(fields.into_iter().map(typed).collect())
}
