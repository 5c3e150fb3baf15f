//! Repair: a new run on an edited graph, which reuses what a stored run has done.

use super::StoredRunError;
use crate::driver::LEASE;
use crate::engine::{new_run_id, setup};
use crate::journal::{GLANCE, Memo, Replay, Seen, Start};
use crate::machine::{Command, Input, Machine, Origin, Setup};
use crate::{Engine, Flow, ResumeOptions, Run, RunOptions, Status};
use flowgraph::{ApprovalMode, Object, Text, Timestamp, Value};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};

/// A fork that has not started. Nothing has been sent or stored.
pub struct Fork {
    engine: Engine,
    start: Start,
}

/// What a fork would do with one call or request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Forecast {
    /// The recorded result or answer is used, and nothing goes out.
    #[non_exhaustive]
    Reuse {
        /// Where in the fork.
        address: Text,
    },
    /// The request is new or has changed, so the call is made.
    #[non_exhaustive]
    Call {
        /// Where in the fork.
        address: Text,
        /// What would be sent.
        request: Object,
    },
    /// A person is asked.
    #[non_exhaustive]
    Ask {
        /// Where in the fork.
        address: Text,
        /// About what.
        subject: Value,
    },
    /// A recorded result that is used if the fork, behind its new calls, comes to the same request.
    #[non_exhaustive]
    Undecided {
        /// Where in the stored run.
        address: Text,
    },
}

impl Engine {
    /// Prepares a new run of `flow` on the input of a stored run, which stays as it is.
    ///
    /// A call whose request is unchanged reuses its result, and an unchanged question its answer.
    /// If a person had approved anything, each new write is asked about.
    pub async fn fork(&self, run: &str, flow: &Flow) -> Result<Fork, StoredRunError> {
        // While a process drives the run, a call of it may be going out that the journal lacks.
        let lease = self.store()?.acquire(run, LEASE).await?;
        let records = self.records(run).await?;
        self.store()?.release(lease).await?;
        let (mut entries, mut doubts) =
            (Vec::<Option<Object>>::new(), HashMap::<Text, usize>::new());
        let mut remember = |entry: Option<Object>, address: &str| {
            // A later attempt settles the doubt about an earlier one.
            doubts
                .remove(address)
                .into_iter()
                .filter(|_| entry.is_some())
                .for_each(|doubt| entries[doubt] = None);
            doubts.extend(
                entry
                    .iter()
                    .filter(|entry| entry.contains_key("doubtful"))
                    .map(|_| (address.into(), entries.len())),
            );
            entries.push(entry);
        };
        let watcher = &mut |machine: &Machine, seen: Seen<'_>| {
            if let Seen::Settled(issued, input) = seen {
                remember(
                    Memo::entry(issued, input, machine.story()),
                    issued.command.awaits().map_or("", |(_, id)| id),
                );
            }
        };
        let old = Replay::run(&records, GLANCE, |_| {}, watcher)?.whole()?;
        for issued in old.open.values() {
            remember(
                Memo::entry(issued, None, old.machine.story()),
                issued.command.awaits().map_or("", |(_, id)| id),
            );
        }
        let was_rejected = old.end.as_ref().is_some_and(|end| end.status == Status::Rejected);
        let entries =
            entries.into_iter().flatten().map(Value::from).chain(old.memo.unused().cloned());
        let memo: Value =
            entries.filter(|entry| !was_rejected || entry["answer"]["approve"] != false).collect();
        let setup = forked(
            &old,
            flow,
            memo.elements().iter().any(|entry| entry["answer"]["approve"] == true),
        )?;
        self.check_needs(flow, &setup)?;
        Ok(Fork {
            engine: self.clone(),
            start: Start { flow: flow.clone(), setup, at: self.capabilities.now(), memo },
        })
    }
}

fn forked(old: &Replay, flow: &Flow, was_approved: bool) -> Result<Setup, StoredRunError> {
    let (before, plan) = (old.machine.setup(), flow.root());
    let trigger = &old.machine.flow().root().nodes[before.trigger].id;
    let mut options = RunOptions::new()
        .request(&before.request)
        .schedule(before.schedule)
        .concurrency(before.concurrency);
    options.inputs = before
        .inputs
        .iter()
        .filter(|(name, _)| plan.inputs.iter().any(|(own, _)| own == *name))
        .collect();
    options.trigger = plan.find(trigger).map(|_| trigger.clone());
    let floor = match before.floor {
        ApprovalMode::Auto | ApprovalMode::AskOnce if was_approved => ApprovalMode::Ask,
        floor => floor,
    };
    let origin = before
        .origin
        .clone()
        .unwrap_or(Origin { run_id: before.run_id.clone(), started: old.started });
    Ok(Setup {
        run_id: new_run_id(),
        flow_id: before.flow_id.clone().or(old.machine.flow().graph().name().map(Text::from)),
        floor,
        metadata: before.metadata.clone(),
        pins: before.pins.clone(),
        inner_pins: before.inner_pins.clone(),
        origin: Some(origin),
        ..setup(flow, before.items.clone(), options)?
    })
}

impl Fork {
    /// Names the new run.
    #[must_use]
    pub fn run_id(mut self, id: impl Into<Text>) -> Self {
        self.start.setup.run_id = id.into();
        self
    }

    /// Replaces the [metadata](RunOptions::metadata) that it has from the stored run.
    #[must_use]
    pub fn metadata(mut self, metadata: impl Into<Value>) -> Self {
        self.start.setup.metadata = metadata.into();
        self
    }

    /// What the fork reuses, then the calls and requests that it makes first, then the recorded
    /// results whose use depends on those.
    pub fn preview(&self) -> Vec<Forecast> {
        let Start { flow, setup, at, memo } = &self.start;
        let (mut machine, mut memo) =
            (Machine::new(flow.clone(), setup.clone(), *at), Memo::from_value(memo));
        let (mut reused, mut new, mut due) =
            (Vec::new(), Vec::new(), BTreeMap::<(Timestamp, usize), Input>::new());
        for turn in (0..).step_by(1 << 24) {
            machine.work(usize::MAX);
            for (place, command) in std::iter::from_fn(|| machine.next_command())
                .collect::<Vec<_>>()
                .into_iter()
                .enumerate()
            {
                let Some(address) = command.awaits().map(|(_, id)| Text::from(id)) else {
                    continue;
                };
                match (memo.recall(&command, machine.story()), command) {
                    (Some(recalled), _) => {
                        let worth_telling = recalled.entry.is_some()
                            && matches!(recalled.input, Input::Finished(..) | Input::Answered(..));
                        reused.extend(worth_telling.then_some(Forecast::Reuse { address }));
                        due.insert((recalled.then, turn + place), recalled.input);
                    }
                    (None, Command::Call(_, attempt)) => {
                        new.push(Forecast::Call { address, request: attempt.call.request })
                    }
                    (None, Command::Ask(_, open)) => {
                        new.push(Forecast::Ask { address, subject: open.request.subject().clone() })
                    }
                    _ => {}
                }
            }
            let Some(((then, _), input)) = due.pop_first() else { break };
            machine.handle_as_of(*at, then, input);
        }
        let results =
            memo.unused().filter(|entry| entry.get("value").is_some() && machine.end().is_none());
        let undecided = results.filter_map(|entry| {
            Some(Forecast::Undecided { address: entry["id"].as_text()?.clone() })
        });
        reused.into_iter().chain(new).chain(undecided).collect()
    }

    /// Starts the fork, as a stored run of its own.
    pub fn start(self, options: ResumeOptions) -> Run {
        Run::new(self.start, &self.engine, options.0)
    }
}

impl std::fmt::Debug for Fork {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Fork").field(&self.start.setup.run_id).finish()
    }
}
