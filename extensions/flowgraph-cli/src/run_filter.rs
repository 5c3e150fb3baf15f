//! The flags that pick stored runs.

use flowgraph::{Text, Timestamp, Value};
use flowgraph_store::{RunFilter, RunStatus};

/// The name under which clap knows these flags together.
pub(crate) const FILTER: &str = "filter";

#[derive(clap::Args)]
#[group(id = FILTER, multiple = true)]
pub(crate) struct FilterArgs {
    /// Only the runs of the flow with this name
    #[arg(long)]
    flow: Option<String>,
    /// Only running, waiting, completed, failed, rejected or cancelled ones
    #[arg(long, value_parser = status)]
    status: Option<RunStatus>,
    /// Only those of this version of a saved flow
    #[arg(long, value_name = "VERSION", requires = "flow")]
    flow_version: Option<u64>,
    /// Only those that have failed with this code
    #[arg(long, value_name = "CODE")]
    error: Option<String>,
    /// Only those that started at this RFC 3339 time or later, or within a span such as 2h
    #[arg(long, value_name = "TIME", value_parser = time_or_age)]
    since: Option<Timestamp>,
    /// Only those that started before this time, or longer ago than this span
    #[arg(long, value_name = "TIME", value_parser = time_or_age)]
    before: Option<Timestamp>,
}

impl FilterArgs {
    pub(crate) fn filter(&self) -> RunFilter {
        let mut filter = RunFilter::new();
        filter.flow = self.flow.as_deref().map(Text::from);
        filter.status = self.status;
        filter.flow_version = self.flow_version;
        filter.error_code = self.error.as_deref().map(Text::from);
        filter.since = self.since;
        filter.before = self.before;
        filter
    }
}

fn status(text: &str) -> Result<RunStatus, String> {
    Value::from(text).to_serde().map_err(|error| error.to_string())
}

fn time_or_age(text: &str) -> Result<Timestamp, &'static str> {
    flowgraph_host::requests::time_or_age(text, Timestamp::now())
        .ok_or("write it as 2027-01-31T00:00:00Z, or as 2h")
}
