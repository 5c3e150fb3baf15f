//! `GET /metrics`. Anyone gets what names no flow, and a token adds the flows of its scope.

mod flows;

use crate::access::{Gate, bearer_token};
use crate::reply::Refusal;
use crate::threads::REQUESTS;
use axum::Router;
use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderMap, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use flows::FlowMetrics;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Registry, Unit};

type Labels = Vec<(&'static str, String)>;

/// Its clones count together.
#[derive(Clone)]
pub(crate) struct Metrics {
    requests: Family<Labels, Counter>,
    durations: Family<Labels, Histogram, fn() -> Histogram>,
}

impl Default for Metrics {
    fn default() -> Self {
        let histogram: fn() -> Histogram = || Histogram::new(exponential_buckets(0.001, 4.0, 9));
        Self { requests: Family::default(), durations: Family::new_with_constructor(histogram) }
    }
}

impl Metrics {
    /// Adds `/metrics` to the routes, and counts the requests to all of them.
    pub(crate) fn measure(&self, routes: Router, gate: Gate) -> Router {
        routes
            .route("/metrics", get(print).with_state((self.clone(), gate)))
            .layer(from_fn_with_state(self.clone(), count))
    }
}

async fn count(State(metrics): State<Metrics>, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str);
    let mut labels = vec![("route", route.to_owned())];
    let began = std::time::Instant::now();
    let response = next.run(request).await;
    metrics.durations.get_or_create(&labels).observe(began.elapsed().as_secs_f64());
    labels.push(("status", response.status().as_str().into()));
    metrics.requests.get_or_create(&labels).inc();
    response
}

async fn print(
    State((metrics, gate)): State<(Metrics, Gate)>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let mut all = Registry::with_prefix("flowgraph");
    if bearer_token(&headers).is_some() {
        let flows = gate.caller(&headers)?.flows;
        all.register_collector(Box::new(REQUESTS.run(FlowMetrics::read(flows)).await));
    }
    let activity = gate.flows.activity();
    let outcomes = Family::<Labels, Counter>::default();
    for (status, count) in activity.outcomes {
        outcomes.get_or_create(&vec![("status", status.into())]).inc_by(count);
    }
    all.register("http_requests", "Requests by route and status", metrics.requests.clone());
    all.register_with_unit(
        "http_request_duration",
        "Time until the reply begins",
        Unit::Seconds,
        metrics.durations.clone(),
    );
    all.register(
        "runs_in_flight",
        "Runs that this process drives",
        ConstGauge::new(activity.in_flight as i64),
    );
    all.register("run_outcomes", "Runs that have ended or come to wait", outcomes);
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &all).unwrap_or_default();
    let media = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(([(header::CONTENT_TYPE, media)], text).into_response())
}
