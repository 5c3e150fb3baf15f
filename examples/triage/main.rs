//! Support triage: a model classifies a ticket, the order is looked up over HTTP, a model drafts a
//! reply, a person approves it, edits it or sends it back, and the reply is posted.
//!
//! `cargo run --example triage [TICKET_FILE]`
//!
//! Runs are kept in `triage.db`, or in the file that `TRIAGE_DB` names. Quit at the approval, and the
//! next start comes back to it.
//!
//! For a real model, set `MODEL_NAME`, and either `MODEL_PROVIDER` to a kind such as `anthropic` or
//! `MODEL_URL` to an OpenAI-compatible base URL. `MODEL_KEY` holds the key, if it needs one.

mod real;
mod scripted;
mod services;

use flowgraph::{Graph, Limits, Value, read_document};
use flowgraph_connect::terminal::{TerminalApprover, printable};
use flowgraph_exec::{Engine, Event, Outcome, ResumeOptions, RunOptions, Status};
use flowgraph_store::{RunFilter, RunStore, SqliteStore};
use futures::StreamExt;
use std::path::PathBuf;
use std::process::ExitCode;

type Error = Box<dyn std::error::Error>;

const SAMPLE_TICKET: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/triage/ticket.json");

#[tokio::main]
async fn main() -> ExitCode {
    let Err(error) = demonstrate().await else { return ExitCode::SUCCESS };
    eprintln!("{}", printable(&error.to_string()));
    ExitCode::FAILURE
}

async fn demonstrate() -> Result<(), Error> {
    let path = std::env::args_os().nth(1).map_or(PathBuf::from(SAMPLE_TICKET), PathBuf::from);
    let file = std::fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    let ticket = read_document(&file, &Limits::default())?;
    let store =
        SqliteStore::open(std::env::var_os("TRIAGE_DB").unwrap_or("triage.db".into())).await?;
    let engine = Engine::new().with_approver(TerminalApprover::new());
    let engine = match real::named(real::environment)? {
        Some((provider, model)) => engine.with_model(real::models(provider, &model)?),
        None => {
            println!("MODEL_NAME names no model, so a scripted one answers.");
            engine.with_model(scripted::ScriptedModel)
        }
    };
    println!("Ticket: {}", printable(&format!("{ticket:#}")));

    let (outcome, received) = triage(ticket, engine, store).await?;
    for reply in received {
        println!("\nThe helpdesk received: {}", printable(&format!("{reply:#}")));
    }
    match (outcome.status(), outcome.error()) {
        (Status::Completed, _) => Ok(()),
        (_, Some(error)) => Err(error.clone().into()),
        (status, None) => Err(format!(
            "\nThe run is {status}; no reply was sent. Start again to come back to it."
        )
        .into()),
    }
}

/// Runs the flow on one ticket, or goes on with its run. It gives what the helpdesk received too.
async fn triage(
    ticket: Value,
    engine: Engine,
    store: impl RunStore + 'static,
) -> Result<(Outcome, Vec<Value>), Error> {
    let services = services::start().await?;
    let mut filter = RunFilter::default();
    filter.flow = Some(format!("triage of {}", ticket["id"].as_str().unwrap_or_default()).into());
    let unfinished = store.runs(&filter).await?.into_iter().find(|run| !run.status.has_ended());
    let engine = engine.with_http(services.client()?).with_store(store);

    let mut run = match unfinished {
        Some(run) => {
            println!("Coming back to run {}.", run.id);
            engine.resume(&run.id, ResumeOptions::new()).await?
        }
        None => {
            let flow = engine.compile(&include_str!("triage.yaml").parse::<Graph>()?)?;
            let options = RunOptions::new()
                .input(ticket)
                .set_input("shop", services::SHOP)
                .set_input("helpdesk", services::HELPDESK);
            engine.run(&flow, options.flow_id(filter.flow.unwrap_or_default()))?
        }
    };
    let progress = run.events().for_each(async |event| {
        if let Event::CallStarted(call) = event {
            println!("  {}: {} call", call.node(), call.kind().as_str());
        }
    });
    let (outcome, ()) = futures::join!(run, progress);

    let received = services.inbox.lock().await.values().cloned().collect();
    Ok((outcome, received))
}

#[cfg(test)]
mod tests;
