//! Driving a run to its outcome, and reporting that.

use crate::output::{Exit, Output, note, say, say_json, seconds};
use crate::progress;
use crate::rows::passage;
use flowgraph::Value;
use flowgraph::capability::RequestKind;
use flowgraph_connect::terminal::printable_json;
use flowgraph_exec::{Outcome, ResumeOptions, Run, Status, UndoRecord, UndoStatus};
use std::io::IsTerminal;

/// What a shell reports for a process that SIGINT has ended.
const INTERRUPTED: i32 = 130;
/// The code of the warning that a waiting run ends with this process.
const NOT_KEPT: &str = "run_not_kept";
/// Of the requests and timers that a run waits for.
const MOST_LISTED: usize = 20;

#[derive(clap::Args)]
pub(crate) struct TraceArgs {
    /// With --json, leave `nodes` and `calls` empty, which spares a long run the replay of its journal
    #[arg(long)]
    no_trace: bool,
}

impl TraceArgs {
    pub(crate) fn wanted(&self, output: Output) -> bool {
        output.json && !self.no_trace
    }

    pub(crate) fn options(&self, output: Output) -> ResumeOptions {
        ResumeOptions::new().trace(self.wanted(output))
    }
}

pub(crate) async fn drive(run: Run, stored: bool, output: Output) -> Exit {
    let outcome = outcome_of(run, stored, output).await;
    let exit = report(&outcome, output);
    if stored && !output.json && outcome.status() == Status::Waiting {
        let run = outcome.run_id();
        let is_pending = outcome.iter_waiting().all(|it| it.kind() == RequestKind::Completion);
        let command = if is_pending && outcome.waiting_count() > 0 { "complete" } else { "answer" };
        note(format_args!("go on with `flowgraph {command}` or `flowgraph resume {run}`"));
    }
    exit
}

/// Ctrl-C suspends a stored run, and cancels any other.
pub(crate) async fn outcome_of(mut run: Run, stored: bool, output: Output) -> Outcome {
    let events =
        (!output.json && std::io::stderr().is_terminal()).then(|| progress::show(run.events()));
    let handle = run.handle();
    on_interrupt(stored, async move { if stored { handle.suspend() } else { handle.cancel() } });
    let outcome = futures::join!(run, futures::future::OptionFuture::from(events)).0;
    if stored || outcome.status() != Status::Waiting { outcome } else { mark_lost(outcome) }
}

fn mark_lost(outcome: Outcome) -> Outcome {
    let node = outcome.waiting().first().map_or("", |request| request.node()).to_owned();
    let message = "the run is lost: it has no store, so nothing can answer or resume it. \
        Start it again with `--db FILE` to keep it; the calls that it has made will be made again";
    outcome.with_warning(NOT_KEPT, &node, message)
}

/// Resolves at SIGTERM or Ctrl-C, for which it listens from now on. A second one ends the process.
pub(crate) fn terminated() -> impl Future<Output = ()> + Send {
    let first = flowgraph_server::terminated();
    async {
        first.await;
        note("letting the calls in flight finish; another signal leaves at once");
        let again = flowgraph_server::terminated();
        tokio::spawn(async {
            again.await;
            leave(1)
        });
    }
}

/// Ends the process, perhaps in the middle of a prompt.
fn leave(code: i32) -> ! {
    flowgraph_connect::terminal::restore();
    std::process::exit(code)
}

/// SIGTERM ends the process at once, as it does by default, but with the terminal restored.
#[cfg(unix)]
fn leave_at_sigterm() {
    use tokio::signal::unix::{SignalKind, signal};
    let kind = SignalKind::terminate();
    if let Ok(mut signals) = signal(kind) {
        tokio::spawn(async move {
            signals.recv().await;
            leave(128 + kind.as_raw_value())
        });
    }
}

/// The first Ctrl-C starts `stop`, and the second ends the process.
pub(crate) fn on_interrupt(gently: bool, stop: impl Future<Output = ()> + Send + 'static) {
    #[cfg(unix)]
    if std::io::stdin().is_terminal() {
        leave_at_sigterm();
    }
    tokio::spawn(async move {
        tokio::signal::ctrl_c().await.ok()?;
        if gently {
            note("");
            note(match crate::temporal::is_connected() {
                true => "the run goes on without this command; `flowgraph cancel` ends it",
                false => "letting the calls in flight finish; Ctrl-C again leaves at once",
            });
        }
        tokio::spawn(stop);
        tokio::signal::ctrl_c().await.ok().map(|()| leave(INTERRUPTED))
    });
}

fn note_waiting(outcome: &Outcome) {
    for request in outcome.iter_waiting().take(MOST_LISTED) {
        let kind = request.kind().as_str();
        note(format_args!("waiting for {kind} {}: {}", request.id(), request.message()));
        if !request.subject().is_null() {
            note(format_args!("  about {}", request.subject()));
        }
    }
    if outcome.waiting_count() > MOST_LISTED {
        let more = outcome.waiting_count() - MOST_LISTED;
        note(format_args!("and for {more} more; `flowgraph runs` lists all requests"));
    }
}

fn note_undo(writes: &[UndoRecord]) {
    if !writes.is_empty() {
        let undone = writes.iter().filter(|write| write.status() == UndoStatus::Undone).count();
        note(format_args!("writes undone: {undone} of {}", writes.len()));
    }
}

pub(crate) fn report(outcome: &Outcome, output: Output) -> Exit {
    if output.json {
        say_json(outcome);
    } else {
        for warning in outcome.warnings() {
            let at = if warning.node().is_empty() { "" } else { " at " };
            let (code, node, message) = (warning.code(), warning.node(), warning.message());
            note(format_args!("warning[{code}]{at}{node}: {message}"));
        }
        note_waiting(outcome);
        note_undo(outcome.undo());
        if let Some(error) = outcome.error() {
            let place = if error.node().is_empty() {
                String::new()
            } else {
                format!(" at {}", error.node())
            };
            note(passage(format_args!("error[{}]{place}: {}", error.code(), error.message())));
            let item = error.item().map(|item| format!("item {item}"));
            let pass = error.pass().map(|pass| format!("pass {pass}"));
            let position: Vec<_> = item.into_iter().chain(pass).collect();
            if let Some(address) = error.address().filter(|_| !position.is_empty()) {
                note(format_args!("  in {} ({address})", position.join(" of ")));
            }
        }
        let spent = outcome.usage().total();
        if spent.model_calls() > 0 {
            let (models, tools) = (spent.model_calls(), spent.tool_calls());
            note(format_args!(
                "tokens: {}; model calls: {models}; tool calls: {tools}",
                spent.tokens()
            ));
        }
        let is_lost = outcome.warnings().iter().any(|warning| warning.code() == NOT_KEPT);
        let status = if is_lost { "lost while waiting" } else { outcome.status().as_str() };
        note(format_args!(
            "run {} {status} after {}",
            outcome.run_id(),
            seconds(outcome.elapsed())
        ));
        if outcome.status() == Status::Completed {
            say(printable_json(&format!("{:#}", Value::from_iter(outcome.output()))));
        }
    }
    Exit::of(outcome.status())
}
