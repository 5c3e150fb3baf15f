//! The check that every node kind has to pass. It works under any executor.
//!
//! ```
//! use flowgraph::kind::{PluginKind, Unused};
//! use flowgraph_exec::{Engine, conformance};
//!
//! let shout = PluginKind::pure("shout", 1, |_: &Unused, text: String| Ok(text.to_uppercase()));
//! let engine = Engine::new().with_kind(shout)?;
//! futures::executor::block_on(conformance::kind(&engine, "shout", ["hello"]))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod declared;
mod odd_values;
mod subject;

use crate::engine::Engine;
use crate::options::{ResumeOptions, RunOptions};
use crate::script::Mocks;
use flowgraph::capability::Answer;
use flowgraph::{Edge, Node, Schema, Value};
use flowgraph_machine::report::{Outcome, Status};
use flowgraph_store::MemoryStore;
use std::fmt::Display;
use subject::{NODE, Subject, emitted};

/// Enough for the order of a small `HashMap` to show.
const ROUNDS: usize = 16;

/// Why a kind did not pass.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the kind breaks the rule that {rule}: {found}")]
#[non_exhaustive]
pub struct Violation {
    /// What should hold.
    pub rule: &'static str,
    /// What the check saw.
    pub found: String,
}

type Checked<T = ()> = Result<T, Violation>;

fn broken(rule: &'static str, found: impl Display) -> Violation {
    Violation { rule, found: found.to_string().chars().take(600).collect() }
}

/// Checks the engine's kind of this name, with its example config, on `items` that it should take.
/// Give it an item for each port.
///
/// It does the kind's work for real, many times and also on odd values. So point a kind that writes
/// at a test service. It cannot see whether the effect is true, or whether a write is idempotent.
pub async fn kind(
    engine: &Engine,
    name: &str,
    items: impl IntoIterator<Item = impl Into<Value>>,
) -> Result<(), Violation> {
    let subject = Subject::new(engine, name, items.into_iter().map(Into::into).collect())?;
    example(&subject)?;
    let outcomes = samples(&subject).await?;
    if subject.is_pure() {
        determinism(&subject, &outcomes).await?;
    }
    resume(&subject).await?;
    odd_values::check(&subject).await?;
    mocks(&subject).await?;
    dry_run(&subject)
}

fn example(subject: &Subject) -> Checked {
    const RULE: &str = "its example fits its config schema";
    let schema = Schema::new((subject.info.schema)()).map_err(|error| broken(RULE, error))?;
    schema.check(&subject.example).map_err(|error| broken(RULE, error))
}

fn completed(rule: &'static str, outcome: &Outcome) -> Checked {
    match outcome.error() {
        Some(error) => Err(broken(rule, error.failure())),
        None if outcome.status() == Status::Completed => Ok(()),
        None => Err(broken(rule, format!("the run is {}", outcome.status().as_str()))),
    }
}

async fn samples(subject: &Subject) -> Checked<Vec<Outcome>> {
    let mut outcomes = Vec::new();
    for unit in &subject.units {
        let outcome = subject.run(&subject.engine, &subject.flow, unit).await?;
        declared::check(subject, &subject.example, unit, &outcome)?;
        completed("it takes the items that it is checked with", &outcome)?;
        outcomes.push(outcome);
    }
    Ok(outcomes)
}

/// The items are compared as text, since a flow can see the order of keys.
fn same(rule: &'static str, first: &Outcome, again: &Outcome) -> Checked {
    let [first, again] = [first, again].map(|it| Value::from(emitted(it)).to_string());
    if first == again { Ok(()) } else { Err(broken(rule, format!("{first}, then {again}"))) }
}

async fn determinism(subject: &Subject, outcomes: &[Outcome]) -> Checked {
    for _ in 0..ROUNDS {
        // A replay compiles the flow anew.
        let flow = subject.compile(subject.graph(&subject.example))?;
        for (unit, first) in subject.units.iter().zip(outcomes).rev() {
            let again = subject.run(&subject.engine, &flow, unit).await?;
            same("a pure kind gives the same for the same item", first, &again)?;
        }
    }
    Ok(())
}

async fn resume(subject: &Subject) -> Checked {
    const RULE: &str = "a stored run replays and resumes";
    let engine = subject.engine.clone().with_store(MemoryStore::new());
    let gate = Node::new("gate", "approval").with_config("message", "Go on?");
    let graph = subject.graph(&subject.example).node(gate).edge(Edge::new("start", "gate"));
    let waiting = subject.run(&engine, &subject.compile(graph)?, &subject.units.concat()).await?;
    let run = waiting.run_id();
    for request in waiting.waiting() {
        engine.answer(run, request.id(), Answer::approve()).await.map_err(|it| broken(RULE, it))?;
    }
    // A trace takes a replay from the first record.
    let resumed = engine.resume(run, ResumeOptions::new().trace(true)).await;
    let resumed = resumed.map_err(|error| broken(RULE, error))?.await;
    completed(RULE, &resumed)?;
    same(RULE, &waiting, &resumed)
}

async fn mocks(subject: &Subject) -> Checked {
    let engine = subject.engine.clone().with_mocks(Mocks::new());
    let outcome = subject.run(&engine, &subject.flow, &subject.units.concat()).await?;
    completed("it runs with mocks", &outcome)
}

fn dry_run(subject: &Subject) -> Checked {
    const RULE: &str = "a dry run finds no fault in it";
    let mut graph = subject.graph(&subject.example);
    for (at, port) in subject.ports(&subject.example).iter().enumerate() {
        let next = format!("after_{at}");
        let edge = Edge::new(NODE, &next).with_source_port(&**port);
        graph = graph.node(Node::new(next, "transform")).edge(edge);
    }
    let options = RunOptions::new().items(subject.units.concat());
    let report = subject.engine.dry_run(&subject.compile(graph)?, options);
    match report.map_err(|error| broken(RULE, error))?.faults.first() {
        Some(fault) => Err(broken(RULE, fault)),
        None => Ok(()),
    }
}
