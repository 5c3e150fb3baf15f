//! Where `tracing` goes: lines to standard error, and spans to a collector.

use crate::error::CliError;
use std::fmt;
use tracing::field::{Field, Visit};
use tracing::{Level, span};
use tracing_subscriber::field::{RecordFields, VisitOutput};
use tracing_subscriber::fmt::format::{DefaultVisitor, Writer};
use tracing_subscriber::fmt::{FormatFields, FormattedFields, MakeWriter};
use tracing_subscriber::layer::SubscriberExt;

#[cfg(feature = "otlp")]
static EXPORT: std::sync::OnceLock<flowgraph_connect::otlp::Otlp> = std::sync::OnceLock::new();

/// Sets the export of spans up, if the environment asks for it. It begins with [`install`].
#[cfg(feature = "otlp")]
pub(crate) fn prepare_export() -> Result<(), CliError> {
    let otlp = flowgraph_connect::otlp::Otlp::from_env();
    if let Some(otlp) = otlp.map_err(|error| CliError::Usage(error.to_string()))? {
        EXPORT.get_or_init(|| otlp);
    }
    Ok(())
}

#[cfg(not(feature = "otlp"))]
pub(crate) fn prepare_export() -> Result<(), CliError> {
    let endpoints = ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"];
    if endpoints.iter().any(|name| std::env::var_os(name).is_some_and(|it| !it.is_empty())) {
        crate::output::note(
            "this build exports no spans; install flowgraph-cli with `--features otlp`",
        );
    }
    Ok(())
}

/// Sends the spans that are left.
pub(crate) fn end_export() {
    #[cfg(feature = "otlp")]
    if let Some(otlp) = EXPORT.get() {
        otlp.shut_down();
    }
}

/// Takes only the engine's own lines and spans, which hold no data of a run.
pub(crate) fn install<W>(level: Level, writer: W)
where
    W: for<'a> MakeWriter<'a> + Send + Sync + 'static,
{
    // A run's span gives its id to each line about it.
    let subscriber = |spans: Level| {
        let own = tracing_subscriber::filter::filter_fn(move |it| {
            let least = if it.is_span() { spans } else { level };
            it.target().starts_with("flowgraph") && *it.level() <= least
        });
        let lines = tracing_subscriber::fmt::layer().with_target(false).with_ansi(false);
        tracing_subscriber::registry()
            .with(own)
            .with(lines.fmt_fields(ShortFields).with_writer(writer))
    };
    #[cfg(feature = "otlp")]
    if let Some(otlp) = EXPORT.get() {
        let subscriber = subscriber(Level::DEBUG).with(otlp.clone());
        return tracing::subscriber::set_global_default(subscriber).unwrap_or_default();
    }
    tracing::subscriber::set_global_default(subscriber(Level::INFO)).unwrap_or_default();
}

/// Keeps the attributes for OpenTelemetry, which have a dot in their names, out of the lines.
struct ShortFields;

impl<'w> FormatFields<'w> for ShortFields {
    fn format_fields<R: RecordFields>(&self, writer: Writer<'w>, fields: R) -> fmt::Result {
        let mut visitor = Undotted(DefaultVisitor::new(writer, true));
        fields.record(&mut visitor);
        visitor.0.finish()
    }

    /// Only attributes are recorded later.
    fn add_fields(&self, _: &'w mut FormattedFields<Self>, _: &span::Record<'_>) -> fmt::Result {
        Ok(())
    }
}

struct Undotted<'w>(DefaultVisitor<'w>);

impl Visit for Undotted<'_> {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if !field.name().contains('.') {
            self.0.record_debug(field, value);
        }
    }
}
