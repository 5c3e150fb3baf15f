//! From the fields of a `tracing` span to the name, kind, status and attributes of an exported one.

use opentelemetry::trace::{SpanKind, Status};
use opentelemetry::{KeyValue, Value};
use tracing::field::{Field, Visit};

pub(super) struct Fields {
    /// `run`, `node` or `call`.
    span: &'static str,
    pub(super) name: String,
    pub(super) kind: SpanKind,
    pub(super) status: Status,
    pub(super) attributes: Vec<KeyValue>,
}

impl Fields {
    pub(super) fn new(span: &'static str) -> Self {
        let (kind, status) = (SpanKind::Internal, Status::Unset);
        Self { span, name: span.into(), kind, status, attributes: Vec::new() }
    }

    pub(super) fn get(&self, key: &str) -> Option<&Value> {
        self.attributes.iter().find(|it| it.key.as_str() == key).map(|it| &it.value)
    }

    fn set(&mut self, field: &Field, value: impl Into<Value>) {
        let value = value.into();
        let attribute = match field.name() {
            "otel.name" => return self.name = value.to_string(),
            "otel.kind" => return self.kind = SpanKind::Client,
            "otel.status_code" => return self.status = Status::error(""),
            name if name.contains('.') => KeyValue::new(name, value),
            name => KeyValue::new(format!("flowgraph.{}.{name}", self.span), value),
        };
        self.attributes.retain(|earlier| earlier.key != attribute.key);
        self.attributes.push(attribute);
    }
}

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field, value.to_owned());
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.set(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field, i64::try_from(value).unwrap_or(i64::MAX));
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.set(field, value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field, value);
    }

    fn record_debug(&mut self, field: &Field, value: &dyn std::fmt::Debug) {
        self.set(field, format!("{value:?}"));
    }
}
