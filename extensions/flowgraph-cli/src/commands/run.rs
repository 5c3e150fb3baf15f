use crate::error::CliError;
use crate::flow_file::FlowFile;
use crate::host::HostArgs;
use crate::output::{Exit, Output, note, say, to_value};
use crate::{files, progress};
use flowgraph::{Graph, Schedule, Value, value};
use flowgraph_connect::terminal::TerminalApprover;
use flowgraph_exec::{Flow, InvalidGraph, Outcome, Run, RunOptions, StartError, Status};
use std::io::IsTerminal;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The flow, as JSON or YAML
    flow: PathBuf,
    /// One starting item, or an array of them [default: {}]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Give a declared input, as JSON or as plain text
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// eager, layered or sequential [default: the flow's own]
    #[arg(long, value_parser = schedule)]
    schedule: Option<Schedule>,
    /// The most calls in flight at once
    #[arg(long, value_name = "CALLS")]
    concurrency: Option<std::num::NonZero<usize>>,
    /// Name the run
    #[arg(long, value_name = "ID")]
    run_id: Option<String>,
    /// Start at this trigger
    #[arg(long, value_name = "NODE")]
    trigger: Option<String>,
    /// Run one node alone
    #[arg(long, value_name = "NODE", conflicts_with_all = ["from", "to"])]
    only: Option<String>,
    /// Run only this node and what lies downstream
    #[arg(long, value_name = "NODE")]
    from: Option<String>,
    /// Run only this node and what lies upstream
    #[arg(long, value_name = "NODE")]
    to: Option<String>,
    /// Make a node emit the item or items in a file in place of running
    #[arg(long, value_name = "NODE=FILE", value_parser = assignment)]
    pin: Vec<(String, String)>,
    /// Leave `nodes` and `calls` empty
    #[arg(long)]
    no_trace: bool,
    #[command(flatten)]
    host: HostArgs,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("it needs a `=`")
}

fn schedule(text: &str) -> Result<Schedule, &'static str> {
    Schedule::parse(text).ok_or("the schedules are eager, layered and sequential")
}

fn items(path: &std::path::Path) -> Result<Vec<Value>, CliError> {
    Ok(match files::document(path)? {
        Value::Array(items) => items.into_vec(),
        item => vec![item],
    })
}

/// JSON if it is JSON, but `zip=12345` stays text where the flow declares a string.
fn input_value(graph: &Graph, name: &str, text: &str) -> Value {
    let wants_text = graph.as_object()["inputs"][name]["schema"]["type"] == "string";
    let parsed = text.parse::<Value>().ok().filter(|value| !wants_text || value.as_str().is_some());
    parsed.unwrap_or_else(|| text.into())
}

impl Args {
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        let file = FlowFile::read(&self.flow)?;
        let options = self.options(&file.graph)?.trace(output.json && !self.no_trace);
        let mut engine = self.host.engine(&self.flow)?;
        if !output.json && std::io::stdin().is_terminal() {
            engine = engine.with_approver(TerminalApprover::new());
        }
        let flow = engine.compile(&file.graph);
        if !output.json {
            file.show(flow.as_ref().map_or_else(InvalidGraph::diagnostics, Flow::warnings));
        }
        Ok(match flow.map_err(StartError::from).and_then(|flow| engine.run(&flow, options)) {
            Ok(run) => report(&drive(run, output).await, output),
            Err(error) => refuse(&error, self.run_id.as_deref(), output),
        })
    }

    fn options(&self, graph: &Graph) -> Result<RunOptions, CliError> {
        let mut options = RunOptions::new();
        if let Some(path) = &self.input {
            options = options.items(items(path)?);
        }
        for (name, text) in &self.set {
            options = options.set(name, input_value(graph, name, text));
        }
        for (node, path) in &self.pin {
            options = options.pin(node, items(path.as_ref())?);
        }
        let stem = self.flow.file_stem().map(|stem| stem.to_string_lossy().into_owned());
        options =
            stem.filter(|_| graph.name().is_none()).into_iter().fold(options, RunOptions::flow_id);
        options = self.schedule.into_iter().fold(options, RunOptions::schedule);
        options =
            self.concurrency.map(usize::from).into_iter().fold(options, RunOptions::concurrency);
        options = self.run_id.iter().fold(options, RunOptions::run_id);
        options = self.trigger.iter().fold(options, RunOptions::trigger);
        options = self.only.iter().fold(options, RunOptions::only);
        options = self.from.iter().fold(options, RunOptions::start_at);
        Ok(self.to.iter().fold(options, RunOptions::end_at))
    }
}

async fn drive(mut run: Run, output: Output) -> Outcome {
    let events =
        (!output.json && std::io::stderr().is_terminal()).then(|| progress::show(run.events()));
    let handle = run.handle();
    tokio::spawn(async move {
        if tokio::signal::ctrl_c().await.is_ok() {
            handle.cancel();
        }
    });
    futures::join!(run, futures::future::OptionFuture::from(events)).0
}

fn report(outcome: &Outcome, output: Output) -> Exit {
    if output.json {
        say(to_value(outcome));
    } else {
        for warning in outcome.warnings() {
            note(format_args!(
                "warning[{}] at {}: {}",
                warning.code(),
                warning.node(),
                warning.message()
            ));
        }
        for request in outcome.waiting() {
            let (kind, id) = (request.kind().as_str(), request.id());
            note(format_args!("waiting for {kind} {id}: {}", request.message()));
        }
        if let Some(error) = outcome.error() {
            note(format_args!("error[{}] at {}: {}", error.code(), error.node(), error.message()));
        }
        note(format_args!(
            "run {} {} after {:.1?}",
            outcome.run_id(),
            outcome.status(),
            outcome.elapsed()
        ));
        if outcome.status() == Status::Completed {
            say(format_args!("{:#}", Value::from_iter(outcome.output())));
        }
    }
    match outcome.status() {
        Status::Completed => Exit::Done,
        Status::Waiting => Exit::Waiting,
        _ => Exit::Faulty,
    }
}

/// Reports a run that did not start in the form of one that failed.
fn refuse(error: &StartError, run_id: Option<&str>, output: Output) -> Exit {
    if output.json {
        let diagnostics =
            if let StartError::InvalidGraph(graph) = error { graph.diagnostics() } else { &[] };
        say(value!({
            "run_id": run_id, "status": "failed", "output": [], "nodes": {}, "calls": [], "waiting": [],
            "warnings": [], "error": {"code": error.code(), "node": null, "message": error.to_string()},
            "elapsed_ms": 0, "diagnostics": diagnostics,
        }));
    } else if !matches!(error, StartError::InvalidGraph(_)) {
        note(format_args!("error[{}]: {error}", error.code()));
    }
    Exit::Faulty
}
