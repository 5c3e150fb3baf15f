//! The metrics of one scope, which need its token.

use flowgraph::Text;
use flowgraph_host::{FlowActivity, Flows, FlowsError, SourceStatus};
use flowgraph_store::Paging;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, MetricEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Unit;
use std::collections::BTreeMap;
use std::fmt;

/// These are given also when there are none, so that an alert on them can end.
const REQUEST_TYPES: [&str; 5] = ["approval", "event", "outcome_unknown", "question", "retry"];

#[derive(Debug)]
pub(super) struct FlowMetrics {
    /// By the flow's label.
    flows: Vec<(String, FlowActivity)>,
    /// By type. It is empty while the store fails.
    open_requests: BTreeMap<Text, i64>,
    sources: Vec<SourceStatus>,
}

impl FlowMetrics {
    pub(super) async fn read(flows: Flows) -> Self {
        let open_requests = count_open_requests(&flows).await.unwrap_or_else(|error| {
            tracing::warn!("the open requests cannot be counted: {error}");
            BTreeMap::new()
        });
        let activity = flows.flow_activity().into_iter();
        let sources = flows.source_statuses();
        Self {
            flows: activity.map(|(flow, it)| (label(&flow), it)).collect(),
            open_requests,
            sources,
        }
    }

    fn encode_sources<M: EncodeMetric>(
        &self,
        mut encoder: MetricEncoder<'_>,
        metric: impl Fn(&SourceStatus) -> M,
    ) -> fmt::Result {
        for status in &self.sources {
            let labels = [("flow", label(&status.flow)), ("trigger", label(&status.trigger))];
            metric(status).encode(encoder.encode_family(&labels)?)?;
        }
        Ok(())
    }

    fn encode_runs(&self, mut encoder: MetricEncoder<'_>) -> fmt::Result {
        for (flow, activity) in &self.flows {
            for (status, count) in &activity.outcomes {
                let labels = [("flow", flow.as_str()), ("status", status)];
                ConstCounter::new(*count).encode(encoder.encode_family(&labels)?)?;
            }
        }
        Ok(())
    }

    fn encode_durations(&self, mut encoder: MetricEncoder<'_>) -> fmt::Result {
        for (flow, FlowActivity { durations, .. }) in &self.flows {
            let buckets: Vec<_> = durations
                .buckets()
                .map(|(bound, count)| (bound.map_or(f64::MAX, |it| it.as_secs_f64()), count))
                .collect();
            let sum = durations.sum().as_secs_f64();
            encoder.encode_family(&[("flow", flow.as_str())])?.encode_histogram::<NoLabelSet>(
                sum,
                durations.count(),
                &buckets,
                None,
            )?;
        }
        Ok(())
    }

    fn encode_tokens(&self, mut encoder: MetricEncoder<'_>) -> fmt::Result {
        for (flow, activity) in &self.flows {
            let tokens = [("input", activity.input_tokens), ("output", activity.output_tokens)];
            for (side, count) in tokens {
                let labels = [("flow", flow.as_str()), ("type", side)];
                ConstCounter::new(count).encode(encoder.encode_family(&labels)?)?;
            }
        }
        Ok(())
    }

    fn encode_open_requests(&self, mut encoder: MetricEncoder<'_>) -> fmt::Result {
        for (kind, count) in &self.open_requests {
            ConstGauge::new(*count).encode(encoder.encode_family(&[("type", kind.as_str())])?)?;
        }
        Ok(())
    }
}

impl Collector for FlowMetrics {
    fn encode(&self, mut all: DescriptorEncoder<'_>) -> fmt::Result {
        use MetricType::{Counter, Gauge, Histogram};
        let help = "Runs that have ended or come to wait, by flow";
        self.encode_runs(all.encode_descriptor("flow_runs", help, None, Counter)?)?;
        let help = "Time from the start of a run to its end";
        let unit = Some(&Unit::Seconds);
        self.encode_durations(all.encode_descriptor(
            "flow_run_duration",
            help,
            unit,
            Histogram,
        )?)?;
        let help = "Tokens that were sent to models and came from them";
        self.encode_tokens(all.encode_descriptor("flow_tokens", help, None, Counter)?)?;
        if !self.sources.is_empty() {
            let help = "Whether the source of a trigger runs, and no error holds its messages up";
            let up = all.encode_descriptor("source_up", help, None, Gauge)?;
            self.encode_sources(up, |it| {
                ConstGauge::new(i64::from(it.running && it.blocked_by.is_none()))
            })?;
            let help = "Failures of a source, after which it was started again";
            let failures = all.encode_descriptor("source_failures", help, None, Counter)?;
            self.encode_sources(failures, |it| ConstCounter::new(it.failures))?;
            let help = "Messages of a source that did not fit their trigger";
            let unfit = all.encode_descriptor("source_unfit_messages", help, None, Counter)?;
            self.encode_sources(unfit, |it| ConstCounter::new(it.unfit))?;
        }
        let help = "Requests in the store that wait for an answer";
        self.encode_open_requests(all.encode_descriptor("open_requests", help, None, Gauge)?)
    }
}

async fn count_open_requests(flows: &Flows) -> Result<BTreeMap<Text, i64>, FlowsError> {
    let mut counts = BTreeMap::from(REQUEST_TYPES.map(|kind| (Text::from(kind), 0)));
    let mut paging = Paging::first(1000);
    loop {
        let page = flows.requests_page(None, &paging).await?;
        for open in &page.items {
            *counts.entry(open.request.kind().as_str().into()).or_default() += 1;
        }
        if page.next.is_none() {
            return Ok(counts);
        }
        paging.after = page.next;
    }
}

/// The encoder writes a label's value as it is, and the name of a file's flow can be any text.
fn label(flow: &str) -> String {
    flow.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n")
}
