//! Repair: a new run on an edited graph, which reuses what a stored run has done.

use super::StoredRunError;
use crate::engine::{new_run_id, setup};
use crate::journal::{Issued, Memo, Replay, Seen, Start};
use crate::machine::{Command, Input, Machine, OpenRequest, Origin, Setup};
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
        let records = self.records_at_rest(run).await?;
        self.check_mocks(&records, false)?;
        let mut entries = Entries::default();
        let watcher = &mut |machine: &Machine, seen: Seen<'_>| {
            if let Seen::Settled(issued, input) = seen {
                entries.add(issued, input, machine.now());
            }
        };
        let old = Replay::run(&records, Machine::keep_times, watcher)?.whole()?;
        old.open.values().for_each(|issued| entries.add(issued, None, old.machine.now()));
        let status = old.end.as_ref().map_or(Status::Waiting, |end| end.status);
        // A run that did not complete has given its dedup keys back, and a rejection that ended it
        // would end the fork too.
        let holds = |entry: &Value| match status {
            Status::Completed | Status::Waiting => true,
            _ => {
                entry["claim"] != true
                    && (status != Status::Rejected || entry["answer"]["approve"] != false)
            }
        };
        let all =
            entries.all.into_iter().flatten().map(Value::from).chain(old.memo.unused().cloned());
        let memo: Value = all.filter(holds).collect();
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

/// The memo of a run, as its replay builds it.
#[derive(Default)]
struct Entries {
    all: Vec<Option<Object>>,
    /// By address: the entry of an attempt that is in doubt.
    doubts: HashMap<Text, usize>,
    /// By address: the approval of a call, and its place. A call that has failed has used it up.
    approvals: HashMap<Text, (usize, Object)>,
}

impl Entries {
    fn add(&mut self, issued: &Issued, input: Option<&Input>, at: Timestamp) {
        let id = issued.command.awaits().map_or("", |(_, id)| id);
        // A result that a person supplied, or a later attempt, settles the doubt about a call.
        if let (Some((address, _)), Some(Input::Answered(_, answer))) =
            (id.split_once("~unknown"), input)
            && let Some(result) = answer.as_object().get("value")
            && let Some(entry) =
                self.doubts.remove(address).and_then(|doubt| self.all[doubt].as_mut())
        {
            entry.insert("value", result);
        }
        let entry = Memo::entry(issued, input, at);
        if let (Some((place, approval)), Some(_)) = (self.approvals.get(id), input) {
            self.all[*place] = entry.as_ref().map(|_| approval.clone());
        }
        let Some(entry) = entry else { return };
        if let (Command::Ask(_, OpenRequest { call: Some(_), .. }), Some((address, _))) =
            (&issued.command, id.split_once('~'))
        {
            self.approvals.insert(address.into(), (self.all.len(), entry.clone()));
        }
        self.doubts.remove(id).into_iter().for_each(|doubt| self.all[doubt] = None);
        self.doubts.extend(entry.contains_key("doubtful").then(|| (id.into(), self.all.len())));
        self.all.push(Some(entry.with("claim", issued.command.claim().is_some())));
    }
}

fn forked(old: &Replay, flow: &Flow, was_approved: bool) -> Result<Setup, StoredRunError> {
    let (before, plan) = (old.machine.setup(), flow.root());
    let trigger = &old.machine.flow().root().nodes[before.trigger].id;
    let mut options = RunOptions::new()
        .request(&before.request)
        .schedule(before.schedule)
        .budget(before.budget)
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
    let run_id = before.origin.as_ref().map_or(&before.run_id, |origin| &origin.run_id).clone();
    Ok(Setup {
        run_id: new_run_id(),
        flow_id: before.flow_id.clone().or(old.machine.flow().graph().name().map(Text::from)),
        floor,
        metadata: before.metadata.clone(),
        pins: before.pins.clone(),
        inner_pins: before.inner_pins.clone(),
        origin: Some(Origin { run_id, times: old.machine.times() }),
        ..setup(flow, before.items.clone(), options, &Object::new())?
    })
}

impl Fork {
    /// Names the new run.
    #[must_use]
    pub fn run_id(mut self, id: impl Into<Text>) -> Self {
        self.start.setup.run_id = id.into();
        self
    }

    /// Asks a person before each write, unless the stored run's floor is stricter.
    #[must_use]
    pub fn ask_before_writes(mut self) -> Self {
        if matches!(self.start.setup.floor, ApprovalMode::Auto | ApprovalMode::AskOnce) {
            self.start.setup.floor = ApprovalMode::Ask;
        }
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
                match (memo.recall(&command), command) {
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
            let Some((_, input)) = due.pop_first() else { break };
            machine.handle(*at, input);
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
        Run::new(self.start, &self.engine, options.drive)
    }
}

impl std::fmt::Debug for Fork {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Fork").field(&self.start.setup.run_id).finish()
    }
}
