//! Repair: a new run on an edited graph, which reuses what a stored run has done.

use super::Engine;
use super::replace::Replaced;
use super::start::{new_run_id, setup};
use crate::error::StoredRunError;
use crate::options::{ResumeOptions, RunOptions};
use crate::run::Run;
use flowgraph::capability::Effect;
use flowgraph::capability::RunContext;
use flowgraph::node::Semantics;
use flowgraph::{ApprovalMode, Object, Text, Value};
use flowgraph_machine::machine::{Command, KeysByNode, Machine, Origin, Setup};
use flowgraph_machine::plan::Flow;
use flowgraph_session::journal::{ForkSource, ReusedOutcome, Start};
use flowgraph_session::session::Session;
use serde::Serialize;

/// A fork that has not started. Nothing has been sent or stored.
pub struct Fork {
    engine: Engine,
    start: Start,
    /// Set if the stored run could still go on.
    replaces: Option<Replaced>,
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

impl Forecast {
    /// For a command that reuses nothing.
    fn of_new(command: Command) -> Option<Self> {
        let address = Text::from(command.awaits()?.1);
        match command {
            Command::Call(_, attempt) => {
                Some(Self::Call { address, request: attempt.call.request })
            }
            Command::Ask(_, open) => {
                Some(Self::Ask { address, subject: open.request.subject().clone() })
            }
            _ => None,
        }
    }
}

impl Engine {
    /// Prepares a new run of `flow` on the input of a stored run. If that could still go on, the fork
    /// takes its place when it starts. If another fork has done so, this one goes on from that.
    ///
    /// A call whose request is unchanged reuses its result, and an unchanged question its answer.
    /// If a person had approved anything, an earlier release started the run, or a writing tool has
    /// another input schema, each new write is asked about. A write that was undone is made again,
    /// and a run that would still undo one cannot be forked.
    pub async fn fork(&self, run: &str, flow: &Flow) -> Result<Fork, StoredRunError> {
        let run = self.last_in_place_of(run).await?;
        let _turn = self.turn_to_read(self.recent_journal(&run).await?).await;
        let journal = self.journal_at_rest(&run).await?;
        self.check_mocks(&journal.header(), false)?;
        let can_go_on = journal.end().is_none_or(|end| !end.status.is_final());
        // A try with mocks leaves a real run alone.
        let is_replaced = can_go_on && journal.header().is_mocked == self.is_mocked();
        let replaces = is_replaced.then(|| Replaced { run, records: journal.records().len() });
        let ForkSource { machine, reusable, kept_keys } =
            ForkSource::of(&journal, is_replaced).await?;
        if is_replaced && journal.end().is_none() && machine.has_writes_to_undo() {
            return Err(StoredRunError::UndoDue);
        }
        let was_approved = reusable.iter().any(|entry| entry.approves() == Some(true));
        // Today's semantics may compute another request for a write that the run has made.
        let is_older = journal.header().semantics < Semantics::CURRENT;
        let asks = was_approved || is_older || has_other_schema(machine.flow(), flow);
        let mut setup = forked(&machine, kept_keys, flow, asks)?;
        if let Some(origin) = setup.origin.as_mut().filter(|_| flow.tables().has_undo()) {
            // Other forks can build on a run that no fork replaces, and on the run that it came from.
            let earlier = machine.setup().origin.as_ref();
            let may_be_shared =
                |it: &Origin| it.keeps_writes || !machine.flow().tables().has_undo();
            origin.keeps_writes = !is_replaced || earlier.is_some_and(may_be_shared);
        }
        self.check_needs(flow, &setup)?;
        let mut start = Start::new(flow.clone(), setup, self.now());
        start.reusable = Some(reusable);
        Ok(Fork { engine: self.clone(), start, replaces })
    }
}

/// A tool's schema decides which nulls are sent, so under another one the same node may compute
/// another request for a write that has been made.
fn has_other_schema(before: &Flow, now: &Flow) -> bool {
    before.tables().contracts.iter().any(|(name, old)| {
        now.tables().contracts.get(name).is_some_and(|new| {
            new.contract.effect() != Effect::Read
                && new.contract.input_schema() != old.contract.input_schema()
        })
    })
}

fn forked(
    old: &Machine,
    kept_keys: KeysByNode,
    flow: &Flow,
    asks: bool,
) -> Result<Setup, StoredRunError> {
    let (before, plan) = (old.setup(), flow.root());
    let trigger = &old.flow().root().nodes[before.trigger].id;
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
        ApprovalMode::Auto | ApprovalMode::AskOnce if asks => ApprovalMode::Ask,
        floor => floor,
    };
    let run_id = before.origin.as_ref().map_or(&before.run_id, |origin| &origin.run_id).clone();
    Ok(Setup {
        run_id: new_run_id(),
        flow_id: Some(old.flow_id()),
        identity: before.identity.clone(),
        floor,
        context: before.context.clone(),
        pins: before.pins.clone(),
        inner_pins: before.inner_pins.clone(),
        origin: Some(Origin { run_id, times: old.times(), kept_keys, keeps_writes: false }),
        ..setup(flow, before.context.scope(), before.items.clone(), options, &Object::new())?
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
        let context = &mut self.start.setup.context;
        let started_by = context.started_by().map(Text::from);
        *context = RunContext::new(context.scope().clone(), started_by, metadata.into());
        self
    }

    /// Replaces [who started](RunOptions::started_by) the stored run.
    #[must_use]
    pub fn started_by(mut self, name: impl Into<Text>) -> Self {
        let context = &mut self.start.setup.context;
        *context =
            RunContext::new(context.scope().clone(), Some(name.into()), context.metadata().clone());
        self
    }

    /// As [`RunOptions::flow_version`].
    #[must_use]
    pub fn flow_version(mut self, version: u64) -> Self {
        self.start.setup.flow_version = Some(version);
        self
    }

    /// What the fork reuses, then the calls and requests that it makes first, then the recorded
    /// results whose use depends on those.
    pub fn preview(&self) -> Vec<Forecast> {
        let mut session = Session::<()>::new(self.start.clone(), None, None);
        let mut forecasts = Vec::new();
        let mut new = Vec::new();
        loop {
            session.work(usize::MAX);
            while let Some(command) = session.next_command() {
                new.extend(Forecast::of_new(command));
            }
            if !session.has_reused() {
                break;
            }
            let reused = session.feed_reused(self.start.at);
            forecasts.extend(reused.map(|address| Forecast::Reuse { address }));
        }
        forecasts.append(&mut new);
        if session.machine().end().is_none() {
            let results = session
                .reusable()
                .unused()
                .filter(|it| matches!(it.outcome, ReusedOutcome::Value(_)));
            forecasts
                .extend(results.map(|entry| Forecast::Undecided { address: entry.id.clone() }));
        }
        forecasts
    }

    /// Starts the fork, as a stored run of its own.
    pub fn start(self, options: ResumeOptions) -> Run {
        let id = self.start.setup.run_id.clone();
        let run = self.engine.start(self.start, options.drive);
        match self.replaces {
            Some(origin) => run.after(async move { self.engine.replace(origin, id).await }),
            None => run,
        }
    }
}

impl std::fmt::Debug for Fork {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Fork").field(&self.start.setup.run_id).finish()
    }
}
