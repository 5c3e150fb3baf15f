use crate::error::CliError;
use crate::output::{Exit, Output, note, say, tell, to_value};
use crate::rows::listed_error_text;
use crate::run_filter::{FILTER, FilterArgs};
use crate::storage::DbArgs;
use flowgraph::capability::Request;
use flowgraph::{Timestamp, Value, value};
use flowgraph_exec::Engine;
use flowgraph_host::requests::listed_error;
use flowgraph_host::{Flows, OpenRequest};
use flowgraph_store::{Database, RunStore, RunSummary};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    filter: FilterArgs,
    /// At most so many
    #[arg(long, default_value_t = 50)]
    limit: usize,
    /// The page after this run
    #[arg(long, value_name = "RUN")]
    after: Option<String>,
    /// First delete every run that ended before this RFC 3339 time
    #[arg(long, value_name = "TIME", value_parser = time, conflicts_with = FILTER)]
    prune_before: Option<Timestamp>,
    #[command(flatten)]
    db: DbArgs,
}

fn time(text: &str) -> Result<Timestamp, &'static str> {
    Timestamp::parse(text).ok_or("write it as 2027-01-31T00:00:00Z")
}

impl Args {
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        let store = self.db.open().await?;
        if let Some(time) = self.prune_before {
            note(format_args!("runs deleted: {}", store.prune(time).await?));
        }
        let mut filter = self.filter.filter().with_limit(self.limit);
        if let Some(run) = &self.after {
            filter = filter.with_after(&store.run(run).await?);
        }
        let flows = Flows::new(Engine::new(), store.clone());
        let mut rows = Vec::new();
        for run in store.runs(&filter).await? {
            rows.push(Row::read(&store, &flows, run).await?);
        }
        let mut confirmations = flows.requests(None).await?;
        confirmations.retain(OpenRequest::is_confirmation);
        if output.json {
            let runs: Value = rows.iter().map(Row::to_value).collect();
            say(value!({"runs": runs, "confirmations": confirmations}));
        } else {
            rows.iter().for_each(Row::print);
            confirmations.iter().for_each(print_confirmation);
        }
        Ok(Exit::Done)
    }
}

struct Row {
    run: RunSummary,
    error: Option<Value>,
    waiting: Vec<Request>,
}

impl Row {
    async fn read(store: &Database, flows: &Flows, run: RunSummary) -> Result<Self, CliError> {
        let open = store.open_requests(Some(&run.id)).await?;
        let error = flows.error_of(&run).await.map(|error| listed_error(&error));
        Ok(Self { error, waiting: open.into_iter().map(|open| open.request).collect(), run })
    }

    fn to_value(&self) -> Value {
        let run = &self.run;
        value!({
            "run_id": run.id, "flow": run.flow, "flow_version": run.flow_version,
            "status": run.status, "error_code": run.error_code, "started": run.started.to_string(),
            "wake_at": run.wake_at.map(|at| at.to_string()), "waiting": self.waiting,
            "error": self.error,
        })
    }

    fn error_text(&self) -> Option<String> {
        let Some(error) = &self.error else {
            return self.run.error_code.as_ref().map(|code| format!("  error[{code}]"));
        };
        Some(format!("  {}", listed_error_text(error)))
    }

    fn print(&self) {
        let run = &self.run;
        let status = to_value(&run.status);
        let status = status.as_str().unwrap_or_default();
        let started = run.started.to_string();
        let second = started.get(..19).unwrap_or_default();
        let version = run.flow_version.map(|it| format!("  version {it}")).unwrap_or_default();
        let error = self.error_text().unwrap_or_default();
        tell(format!("{}  {status:9}  {second}Z  {}{version}{error}", run.id, run.flow));
        for open in &self.waiting {
            tell(format!("    {} {}: {}", open.kind().as_str(), open.id(), open.message()));
        }
    }
}

fn print_confirmation(OpenRequest { run, request, .. }: &OpenRequest) {
    tell(format!("{run}  to confirm"));
    tell(format!("    approval {}: {}", request.id(), request.message()));
    tell(format!("    about {}", request.subject()));
}
