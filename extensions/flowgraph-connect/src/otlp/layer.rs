//! Gives each span of the engine its place in a trace.
//!
//! The ids of a run's trace and of its first span come from a hash of the run's scope and id. So any
//! process that resumes the run can point to its start, and nothing has to be stored for that.

use super::Otlp;
use super::fields::Fields;
use opentelemetry::Value;
use opentelemetry::trace::{Link, SpanContext, SpanId, TraceFlags, TraceId, TraceState};
use opentelemetry_sdk::trace::{SamplingDecision, SpanData, SpanLinks, SpanProcessor};
use sha2::{Digest, Sha256};
use std::time::SystemTime;
use tracing::Subscriber;
use tracing::span::{Attributes, Id, Record};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

/// A span that is sampled, and has not ended.
struct Open {
    place: Place,
    started: SystemTime,
    fields: Fields,
    /// A run that is never polled, such as one whose id was taken, is left out.
    has_begun: bool,
}

#[derive(Clone, Copy)]
struct Place {
    trace: TraceId,
    span: SpanId,
    parent: SpanId,
    /// Whether it is a resumed run, whose parent is the run's first span.
    is_resumed: bool,
}

fn sampled(trace: TraceId, span: SpanId, is_remote: bool) -> SpanContext {
    SpanContext::new(trace, span, TraceFlags::SAMPLED, is_remote, TraceState::NONE)
}

impl Otlp {
    /// `None` if the run is not sampled. That goes by its trace, so all processes agree.
    fn place_of_run(&self, fields: &Fields) -> Option<Place> {
        let (scope, id) = (fields.get("flowgraph.run.scope")?, fields.get("flowgraph.run.id")?);
        let hash = Sha256::digest(format!("{scope}/{id}"));
        let (trace, rest) = hash.split_first_chunk()?;
        let (trace, first) =
            (TraceId::from_bytes(*trace), SpanId::from_bytes(*rest.first_chunk()?));

        let config = &self.0.config;
        let sampling =
            config.sampler.should_sample(None, trace, &fields.name, &fields.kind, &[], &[]);
        let is_resumed = fields.get("flowgraph.run.resumed") == Some(&Value::Bool(true));
        let (span, parent) = match is_resumed {
            true => (config.id_generator.new_span_id(), first),
            false => (first, SpanId::INVALID),
        };
        (sampling.decision == SamplingDecision::RecordAndSample).then_some(Place {
            trace,
            span,
            parent,
            is_resumed,
        })
    }

    fn place_under(&self, parent: Place) -> Place {
        let span = self.0.config.id_generator.new_span_id();
        Place { trace: parent.trace, span, parent: parent.span, is_resumed: false }
    }

    fn export(&self, Open { place, started, fields, .. }: Open) {
        let mut links = SpanLinks::default();
        if place.is_resumed {
            links.links.push(Link::with_context(sampled(place.trace, place.parent, true)));
        }
        self.0.processor.on_end(SpanData {
            span_context: sampled(place.trace, place.span, false),
            parent_span_id: place.parent,
            parent_span_is_remote: place.is_resumed,
            span_kind: fields.kind,
            name: fields.name.into(),
            start_time: started,
            end_time: SystemTime::now(),
            attributes: fields.attributes,
            dropped_attributes_count: 0,
            events: Default::default(),
            links,
            status: fields.status,
            instrumentation_scope: self.0.library.clone(),
        });
    }
}

fn update<S>(id: &Id, context: &Context<'_, S>, change: impl FnOnce(&mut Open))
where
    S: Subscriber + for<'a> LookupSpan<'a>,
{
    if let Some(span) = context.span(id)
        && let Some(open) = span.extensions_mut().get_mut()
    {
        change(open);
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Otlp {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let is_engines = attributes.metadata().target().starts_with("flowgraph_exec");
        let Some(span) = context.span(id).filter(|_| is_engines) else { return };
        let is_run = span.name() == "run";
        let parent = span.parent().and_then(|it| Some(it.extensions().get::<Open>()?.place));
        if !is_run && parent.is_none() {
            return;
        }
        let mut fields = Fields::new(span.name());
        attributes.record(&mut fields);
        let place =
            if is_run { self.place_of_run(&fields) } else { parent.map(|it| self.place_under(it)) };
        if let Some(place) = place {
            let open = Open { place, started: SystemTime::now(), fields, has_begun: !is_run };
            span.extensions_mut().replace(open);
        }
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        update(id, &context, |open| values.record(&mut open.fields));
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        update(id, &context, |open| open.has_begun = true);
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        let open = context.span(&id).and_then(|span| span.extensions_mut().remove::<Open>());
        if let Some(open) = open.filter(|open| open.has_begun) {
            self.export(open);
        }
    }
}
