//! Sends the spans of runs to an OpenTelemetry collector, as OTLP over HTTP.
//!
//! ```
//! use flowgraph_connect::otlp::Otlp;
//! use tracing_subscriber::prelude::*;
//!
//! let otlp = Otlp::from_env()?;
//! tracing_subscriber::registry().with(otlp.clone()).init();
//! // Run flows. Then, before the process ends:
//! if let Some(otlp) = otlp {
//!     otlp.shut_down();
//! }
//! # Ok::<(), flowgraph_connect::otlp::OtlpError>(())
//! ```

mod collector;
mod fields;
mod layer;

use collector::Collector;
use opentelemetry::{InstrumentationScope, Key};
use opentelemetry_otlp::{SpanExporter, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::{BatchSpanProcessor, Config, SpanProcessor};
use std::sync::Arc;

/// A layer for `tracing_subscriber` that exports the engine's spans, and no others. All spans of a
/// run are in one trace, in whichever processes it is driven. Clones share one queue.
///
/// The spans of nodes are at debug level, so a filter must let `flowgraph_exec=debug` through.
#[derive(Clone, Debug)]
pub struct Otlp(Arc<Pipeline>);

#[derive(Debug)]
struct Pipeline {
    processor: BatchSpanProcessor,
    /// For its sampler and its ids.
    config: Config,
    library: InstrumentationScope,
}

/// The `OTEL_` variables ask for something that cannot be set up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OtlpError {
    /// The protocol is not `http/protobuf`.
    #[error(
        "spans are exported only as `http/protobuf`: set OTEL_EXPORTER_OTLP_PROTOCOL to that, and \
         name the collector's HTTP port, usually 4318"
    )]
    Protocol,
    /// The certificate authority cannot be used.
    #[error("OTEL_EXPORTER_OTLP_CERTIFICATE must name a PEM file that can be read")]
    Certificate,
    /// Another variable is not valid. Its value is not shown, since it may hold a secret.
    #[error(
        "the export of spans cannot be set up: check that OTEL_EXPORTER_OTLP_ENDPOINT is a full \
         URL, and that OTEL_EXPORTER_OTLP_COMPRESSION is `gzip` if it is set"
    )]
    Settings,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The exporter's variable for traces, or else the one for all signals.
fn setting(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

fn is_wanted() -> bool {
    let is_disabled =
        variable("OTEL_SDK_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true"));
    let is_chosen = match variable("OTEL_TRACES_EXPORTER") {
        Some(names) => names.split(',').any(|name| name.trim().eq_ignore_ascii_case("otlp")),
        None => setting("ENDPOINT").is_some(),
    };
    is_chosen && !is_disabled
}

fn resource() -> Resource {
    let detected = Resource::builder().build();
    match detected.get(&Key::new("service.name")) {
        Some(name) if !name.as_str().starts_with("unknown_service") => detected,
        _ => Resource::builder().with_service_name("flowgraph").build(),
    }
}

impl Otlp {
    /// Sets the export up by the standard `OTEL_` variables. `None` if those name no collector.
    pub fn from_env() -> Result<Option<Self>, OtlpError> {
        if !is_wanted() {
            return Ok(None);
        } else if setting("PROTOCOL").is_some_and(|protocol| protocol != "http/protobuf") {
            return Err(OtlpError::Protocol);
        }
        let exporter = SpanExporter::builder().with_http().with_http_client(Collector::from_env()?);
        let exporter = exporter.build().or(Err(OtlpError::Settings))?;
        let mut processor = BatchSpanProcessor::builder(exporter).build();
        processor.set_resource(&resource());
        let library = InstrumentationScope::builder("flowgraph");
        let library = library.with_version(env!("CARGO_PKG_VERSION")).build();
        Ok(Some(Self(Arc::new(Pipeline { processor, config: Config::default(), library }))))
    }

    /// Sends the spans that have ended, and takes no more. It blocks for at most five seconds.
    pub fn shut_down(&self) {
        if self.0.processor.shutdown().is_err() {
            tracing::warn!("the last spans may not have reached the collector");
        }
    }
}
