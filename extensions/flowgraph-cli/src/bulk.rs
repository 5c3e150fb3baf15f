//! `resume`, `fork` and `cancel` on all runs that pass a filter.

use crate::driving::on_interrupt;
use crate::error::CliError;
use crate::host::HostArgs;
use crate::limits;
use crate::output::{Exit, Output, note, say, tell, to_value};
use crate::rows::listed_error_text;
use crate::run_filter::FilterArgs;
use crate::service::person;
use crate::storage::RunDbArgs;
use crate::temporal::TemporalArgs;
use flowgraph::{Text, Value, value};
use flowgraph_host::requests::listed_error;
use flowgraph_host::{Flows, Handled, RunAction};
use flowgraph_store::{Database, RunStatus, RunSummary};

/// What supplies the runs, beside what each was started with.
pub(crate) enum Supply<'a> {
    Host(&'a HostArgs),
    /// A cancel calls nothing, so it needs no config.
    Temporal(&'a TemporalArgs),
}

impl Supply<'_> {
    /// It has no spawner, so an action waits for the outcome of each run.
    async fn flows(&self, store: &Database, settings: &Value) -> Result<Flows, CliError> {
        Ok(match self {
            Self::Host(args) => {
                // Runs go side by side, so nothing may prompt.
                let host = args.host(Some(store), settings, Output { json: true }).await?;
                Flows::new(host.engine, store.clone()).with_metadata(host.settings)
            }
            Self::Temporal(args) => {
                Flows::new(args.engine(Some(store), settings).await?, store.clone())
            }
        })
    }
}

pub(crate) struct Bulk<'a> {
    pub(crate) action: RunAction,
    pub(crate) filter: &'a FilterArgs,
    pub(crate) db: &'a RunDbArgs,
    pub(crate) supply: Supply<'a>,
    pub(crate) is_preview: bool,
}

impl Bulk<'_> {
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        let no_store = || CliError::Usage("a filter needs --db".into());
        let store = self.db.open().await?.ok_or_else(no_store)?;
        let reader = Flows::new(limits::engine(), store.clone());
        let mut runs = reader.runs_for(self.action, &self.filter.filter()).await?;
        runs.reverse();
        let rows = if self.is_preview {
            runs.into_iter().map(|run| Row::new(run.id, Ok(run.status))).collect()
        } else {
            self.act(&store, by_settings(&reader, runs).await).await
        };
        if output.json {
            say(value!({"runs": rows.iter().map(Row::to_value).collect::<Value>()}));
        } else {
            rows.iter().for_each(|row| tell(row.to_string()));
            note(format_args!("runs: {}", rows.len()));
        }
        Ok(if self.is_preview { Exit::Done } else { self.exit(&rows) })
    }

    async fn act(&self, store: &Database, groups: Vec<Group>) -> Vec<Row> {
        let mut rows = Vec::new();
        let mut hosts = Vec::new();
        for Group { settings, runs } in groups {
            match self.flows(store, settings).await {
                Ok(flows) => hosts.push((flows, runs)),
                Err(fault) => {
                    rows.extend(runs.into_iter().map(|run| Row::new(run.id, Err(fault.clone()))));
                }
            }
        }
        if self.action != RunAction::Cancel {
            let all: Vec<_> = hosts.iter().map(|(flows, _)| flows.clone()).collect();
            on_interrupt(true, async move {
                futures::future::join_all(all.iter().map(Flows::suspend)).await;
            });
        }
        for (flows, runs) in hosts {
            let handled = person(&flows).act_on_runs(self.action, runs).await;
            rows.extend(handled.into_iter().map(Row::from));
        }
        rows
    }

    /// A run whose journal cannot be read is still told to stop.
    async fn flows(
        &self,
        store: &Database,
        settings: Result<Value, Fault>,
    ) -> Result<Flows, Fault> {
        let settings = match self.action {
            RunAction::Cancel => settings.unwrap_or_default(),
            _ => settings?,
        };
        Ok(self.supply.flows(store, &settings).await?)
    }

    /// The worst of those that the command gives for each run alone.
    fn exit(&self, rows: &[Row]) -> Exit {
        let of_row = |row: &Row| match (self.action, &row.result) {
            (_, Err(_)) => Exit::Faulty,
            (RunAction::Cancel, Ok(status)) => {
                Exit::faulty_if(status.has_ended() && *status != RunStatus::Cancelled)
            }
            (_, Ok(RunStatus::Completed)) => Exit::Done,
            (_, Ok(status)) if status.has_ended() => Exit::Faulty,
            (_, Ok(_)) => Exit::Waiting,
        };
        let any = |exit: &Exit| rows.iter().any(|row| of_row(row) == *exit);
        [Exit::Faulty, Exit::Waiting].into_iter().find(any).unwrap_or(Exit::Done)
    }
}

/// Runs that were started with the same mocks, config and hosts, and so go on with one engine.
struct Group {
    settings: Result<Value, Fault>,
    runs: Vec<RunSummary>,
}

async fn by_settings(flows: &Flows, runs: Vec<RunSummary>) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for run in runs {
        let settings = flows.metadata(&run.id).await.map(|metadata| own_settings(&metadata));
        let settings = settings.map_err(|error| CliError::from(error).into());
        match groups.iter_mut().find(|group| group.settings == settings) {
            Some(group) => group.runs.push(run),
            None => groups.push(Group { settings, runs: vec![run] }),
        }
    }
    groups
}

/// Another host may have stored metadata that differs for each run.
fn own_settings(metadata: &Value) -> Value {
    let kept = metadata.members().filter(|(key, _)| crate::host::SETTINGS.contains(&key.as_str()));
    kept.collect::<flowgraph::Object>().into()
}

#[derive(Clone, PartialEq, serde::Serialize)]
struct Fault {
    code: String,
    message: String,
}

impl From<CliError> for Fault {
    fn from(error: CliError) -> Self {
        Self { code: error.code().into(), message: error.to_string() }
    }
}

struct Row {
    run: Text,
    fork: Option<Text>,
    result: Result<RunStatus, Fault>,
    /// That of a run which went on and failed.
    failure: Option<Value>,
}

impl Row {
    fn new(run: Text, result: Result<RunStatus, Fault>) -> Self {
        Self { run, fork: None, result, failure: None }
    }

    fn to_value(&self) -> Value {
        let error = self.result.as_ref().err().map(to_value).or_else(|| self.failure.clone());
        let status = self.result.as_ref().ok();
        value!({"run_id": self.run, "fork_id": self.fork, "status": status, "error": error})
    }
}

impl From<Handled> for Row {
    fn from(handled: Handled) -> Self {
        let result = handled.result.map_err(|error| CliError::from(error).into());
        let failure = handled.failure.as_ref().map(listed_error);
        Self { run: handled.run, fork: handled.fork, result, failure }
    }
}

impl std::fmt::Display for Row {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}  ", self.run)?;
        if let Some(fork) = &self.fork {
            write!(f, "forked as {fork}  ")?;
        }
        match &self.result {
            Ok(status) => f.write_str(to_value(status).as_str().unwrap_or_default())?,
            Err(Fault { code, message }) => write!(f, "error[{code}]: {message}")?,
        }
        match &self.failure {
            Some(failure) => write!(f, "  {}", listed_error_text(failure)),
            None => Ok(()),
        }
    }
}
