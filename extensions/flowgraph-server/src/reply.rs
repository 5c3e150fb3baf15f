//! Errors as responses.

use crate::views::{DraftView, FlowView};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use flowgraph::{ParameterError, Value, value};
use flowgraph_host::FlowsError;
use flowgraph_store::StoreError;

pub(crate) struct Refusal {
    status: StatusCode,
    body: Value,
    asks_for_token: bool,
}

impl Refusal {
    pub(crate) fn new(status: StatusCode, code: &str, message: impl Into<String>) -> Self {
        let body = value!({"error": {"code": code, "message": message.into()}});
        Self { status, body, asks_for_token: false }
    }

    pub(crate) fn no_token() -> Self {
        let message = "send the header `Authorization: Bearer TOKEN`";
        Self {
            asks_for_token: true,
            ..Self::new(StatusCode::UNAUTHORIZED, "unauthorized", message)
        }
    }

    /// `{code, message}`, and what else the error has.
    pub(crate) fn error(&self) -> Value {
        self.body["error"].clone()
    }

    /// For parameters of which exactly one must be given, each with whether it was.
    pub(crate) fn exactly_one(parameters: &[(&str, bool)]) -> Self {
        let offered: Vec<_> = parameters.iter().map(|(name, _)| *name).collect();
        let given = parameters.iter().filter(|(_, is_given)| *is_given);
        let given: Vec<_> = given.map(|(name, _)| *name).collect();
        FlowsError::from(ParameterError::exactly_one(&offered, &given)).into()
    }

    /// `rule` completes "`parameter` …".
    pub(crate) fn parameter(parameter: &str, rule: &str) -> Self {
        FlowsError::from(ParameterError::invalid(parameter, rule)).into()
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        FlowsError::Invalid(message.into()).into()
    }
}

impl From<FlowsError> for Refusal {
    fn from(error: FlowsError) -> Self {
        // What the store says can name its address, and the caller may be a stranger.
        if error.is_store_outage() {
            tracing::warn!("a request failed: {error}");
            let message = "the server's store fails just now; try again shortly";
            return Self::new(StatusCode::SERVICE_UNAVAILABLE, error.code(), message);
        }
        let status = match error.code() {
            "invalid_parameters" => StatusCode::BAD_REQUEST,
            "unauthorized" => StatusCode::UNAUTHORIZED,
            "forbidden" => StatusCode::FORBIDDEN,
            "not_found" => StatusCode::NOT_FOUND,
            "version_conflict" | "merge_conflict" | "exists" | "in_use" | "already_answered"
            | "not_open" | "run_taken" | "not_reviewed" => StatusCode::CONFLICT,
            "unsupported_body" => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "busy" => StatusCode::TOO_MANY_REQUESTS,
            "run_failed" => StatusCode::INTERNAL_SERVER_ERROR,
            "unavailable" | "toolkit_unavailable" | "missing_plugin" | "plugin_version" => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            _ if error.is_client_error() => StatusCode::UNPROCESSABLE_ENTITY,
            code => {
                tracing::error!("a request failed: {error}");
                return Self::new(
                    StatusCode::INTERNAL_SERVER_ERROR,
                    code,
                    "the server has failed; its log says why",
                );
            }
        };
        let body = flowgraph::object! {"error" => error.to_value()};
        let body = match error {
            FlowsError::Store(StoreError::FlowConflict(flow))
            | FlowsError::Conflicts { flow, .. } => {
                body.with("flow", value!(FlowView::from(*flow)))
            }
            FlowsError::Store(StoreError::DraftConflict(draft)) => {
                body.with("draft", value!(DraftView::from(*draft)))
            }
            _ => body,
        };
        Self { status, body: body.into(), asks_for_token: false }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = (self.status, axum::Json(self.body)).into_response();
        if matches!(self.status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from(1));
        }
        if self.asks_for_token {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
