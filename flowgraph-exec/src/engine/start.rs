//! From a flow and options to a run.

use super::Engine;
use crate::calls::is_out;
use crate::error::StoredRunError;
use crate::options::{DriveOptions, RunOptions};
use crate::run::{Committer, Driver, Run};
use flowgraph::capability::RunContext;
use flowgraph::node::Need;
use flowgraph::trigger::On;
use flowgraph::{ApprovalMode, Array, Object, Schedule, Scope, Text, Timestamp};
use flowgraph_machine::machine::{Setup, admit, check_value, context_of};
use flowgraph_machine::plan::{Flow, Pins, Plan, StartError};
use flowgraph_session::journal::{Marks, Start};
use flowgraph_session::session::Session;
use std::sync::atomic::{AtomicU32, Ordering};

impl Engine {
    /// Starts a run. Nothing happens until it is awaited.
    pub fn run(&self, flow: &Flow, options: RunOptions) -> Result<Run, StartError> {
        self.capabilities.validate_mocks(flow)?;
        let drive = options.drive;
        let start = self.start_of(flow, options)?;
        self.check_needs(&start.flow, &start.setup)?;
        self.check_identity(&start)?;
        Ok(self.start(start, drive))
    }

    /// Checks that the stored run `run` is the one that [`Self::run`] would start with this flow and
    /// these options, so that it can be [resumed](Self::resume) in place of a new one. If its flow,
    /// range, trigger, items, inputs or pins are others, or only one of the two has mocks, the error
    /// is `run_id_reused`.
    pub async fn check_same_run(
        &self,
        run: &str,
        flow: &Flow,
        options: &RunOptions,
    ) -> Result<(), StoredRunError> {
        let journal = self.journal(run).await?;
        let mocks = match (journal.header().is_mocked, self.is_mocked()) {
            (true, false) => Some("mocks"),
            (false, true) => Some("no mocks"),
            _ => None,
        };
        match mocks.or(difference(&journal.start()?, &self.start_of(flow, options.clone())?)) {
            Some(what) => Err(StartError::RunIdReused(run.into(), what).into()),
            None => Ok(()),
        }
    }

    fn start_of(&self, flow: &Flow, mut options: RunOptions) -> Result<Start, StartError> {
        let items = options.items.take().unwrap_or_else(|| default_items(flow.root(), &options));
        let inner_pins = self.capabilities.pins();
        let nowhere = |id: &&Text| flow.tables().plans.iter().all(|plan| plan.find(id).is_none());
        let unknown = options.pins.keys().find(|id| flow.root().find(id).is_none());
        if let Some(id) = unknown.or(inner_pins.keys().find(nowhere)) {
            return Err(StartError::UnknownNode(id.to_string()));
        }
        for (id, items) in &inner_pins {
            options.pins.entry(id.clone()).or_insert_with(|| items.clone());
        }
        let flow = match (&options.from, &options.to) {
            (None, None) => flow.clone(),
            (from, to) => flow.excerpt(from.as_ref(), to.as_ref(), &items, &mut options.pins)?,
        };
        let setup =
            Setup { inner_pins, ..setup(&flow, &self.scope, items, options, &Object::new())? };
        Ok(Start::new(flow, setup, self.now()))
    }

    /// Flows with no identity would all have the same memory and dedup keys.
    fn check_identity(&self, Start { flow, setup, .. }: &Start) -> Result<(), StartError> {
        if setup.identity.is_some() || setup.flow_id.is_some() || flow.graph().name().is_some() {
            return Ok(());
        }
        let mocks = self.capabilities.mocks.as_ref();
        let is_stored = |need: &Need| {
            matches!(need, Need::Memory { .. } | Need::Claims)
                && !mocks.is_some_and(|mocks| mocks.covers(need))
        };
        match flow.tables().needs.iter().find(|(_, _, need)| is_stored(need)) {
            Some((_, node, _)) => Err(StartError::NoIdentity(node.to_string())),
            None => Ok(()),
        }
    }

    pub(super) fn start(&self, mut start: Start, drive: DriveOptions) -> Run {
        let simulation = self.capabilities.simulation();
        if let Some(simulation) = &simulation {
            start.at = simulation.now();
        }
        if let Some(client) = self.client() {
            return self.start_remote(client, start, drive);
        }
        let committer = self.store_link().ok().map(Committer::new);
        let has_layers = self.capabilities.sees_completions();
        let marks = Marks { is_mocked: self.is_mocked(), is_stored: false, has_layers };
        let session = Session::new(start, committer.is_some().then_some(marks), simulation);
        Driver::new(session, self.capabilities.clone(), drive, committer).into()
    }

    /// Checks that the engine has every capability that a run of the flow can need. A toolkit
    /// that has an outage counts as had.
    pub fn check_capabilities(&self, flow: &Flow) -> Result<(), StartError> {
        flow.tables().check_plugins(self.vocabulary())?;
        let pins = self.capabilities.pins();
        let outages = self.capabilities.outages();
        let lacks = self.lacks(flow, |_| &pins);
        refuse(lacks.filter(|(need, _)| !outages.iter().any(|outage| is_out(outage, need))))
    }

    pub(super) fn check_needs(&self, flow: &Flow, setup: &Setup) -> Result<(), StartError> {
        self.check_executor()
            .map_err(|it| StartError::MissingCapabilities(vec![it.to_string()]))?;
        flow.tables().check_plugins(self.vocabulary())?;
        let pins = |plan| if plan == 0 { &setup.pins } else { &setup.inner_pins };
        refuse(self.lacks(flow, pins))
    }

    /// Each need of a node without a pin that the engine cannot meet, with the words for that.
    fn lacks<'a>(
        &'a self,
        flow: &'a Flow,
        pins: impl Fn(usize) -> &'a Pins,
    ) -> impl Iterator<Item = (&'a Need, String)> {
        let needs = flow.tables().needs.iter();
        let needs = needs.filter(move |(plan, node, _)| !pins(*plan).contains_key(node));
        needs.filter_map(|(_, node, need)| Some((need, self.capabilities.lack(node, need)?)))
    }
}

fn refuse<'a>(lacks: impl Iterator<Item = (&'a Need, String)>) -> Result<(), StartError> {
    let missing: Vec<_> = lacks.map(|(_, words)| words).collect();
    if missing.is_empty() { Ok(()) } else { Err(StartError::MissingCapabilities(missing)) }
}

/// The first thing that makes `new` another run than `stored`. How a run is driven does not count.
fn difference(stored: &Start, new: &Start) -> Option<&'static str> {
    let graphs = |start: &Start| {
        let plans = start.flow.tables().plans.iter();
        plans.map(|plan| plan.graph.clone()).collect::<Vec<_>>()
    };
    let (before, now) = (&stored.setup, &new.setup);
    let identities = before.identity.as_ref().zip(now.identity.as_ref());
    let parts = [
        ("another flow or range of nodes", graphs(stored) != graphs(new)),
        ("another flow", identities.is_some_and(|(before, now)| before != now)),
        ("another trigger", before.trigger != now.trigger),
        ("other items", before.items != now.items),
        ("other inputs", before.inputs != now.inputs),
        ("another request", before.request != now.request),
        ("other pins", before.pins != now.pins || before.inner_pins != now.inner_pins),
    ];
    parts.into_iter().find(|(_, differs)| *differs).map(|(what, _)| what)
}

fn default_items(plan: &Plan, options: &RunOptions) -> Array {
    let trigger = trigger_of(plan, options).ok().and_then(|trigger| plan.nodes.get(trigger));
    let item = trigger.and_then(|node| node.kind.default_item());
    Array::from_iter([item.unwrap_or_else(|| Object::new().into())])
}

pub(crate) fn trigger_of(plan: &Plan, options: &RunOptions) -> Result<usize, StartError> {
    let Some(id) = &options.trigger else { return Ok(plan.default_trigger(On::Manual)) };
    match plan.find(id) {
        Some(node) if plan.triggers.contains(&node) => Ok(node),
        Some(_) => Err(StartError::NotATrigger(id.to_string())),
        None => Err(StartError::UnknownNode(id.to_string())),
    }
}

/// `made` has values, which are not checked, for required inputs that the options do not give.
pub(crate) fn setup(
    flow: &Flow,
    scope: &Scope,
    items: Array,
    options: RunOptions,
    made: &Object,
) -> Result<Setup, StartError> {
    let (plan, trigger) = (flow.root(), trigger_of(flow.root(), &options)?);
    let items = options.pins.get(&plan.nodes[trigger].id).cloned().unwrap_or(items);
    let given = options.pins.values().flatten().chain([&options.request, &options.metadata]);
    given
        .map(|item| check_value(item, &flow.tables().limits))
        .find(Result::is_err)
        .transpose()
        .map_err(StartError::InvalidInput)?;
    let own_limit =
        plan.settings.as_ref().and_then(|settings| settings.concurrency).map(|calls| calls.0);
    let own_schedule = plan.settings.as_ref().map(|settings| settings.schedule);
    let inputs = admit(
        plan,
        trigger,
        &items,
        (&options.inputs, made),
        &flow.tables().limits,
        Default::default(),
    )
    .and_then(|inputs| context_of(plan, &inputs, &flow.tables().limits, None).map(|_| inputs));
    Ok(Setup {
        inputs: inputs.map_err(StartError::InvalidInput)?,
        budget: options.budget,
        run_id: options.run_id.unwrap_or_else(new_run_id),
        flow_id: options.flow_id.or_else(|| flow.graph().id().map(Text::from)),
        identity: options.identity,
        trigger,
        items,
        request: options.request,
        context: RunContext::new(scope.clone(), options.started_by, options.metadata),
        flow_version: options.flow_version,
        schedule: options.schedule.or(own_schedule).unwrap_or(Schedule::Eager),
        concurrency: options.concurrency.into_iter().chain(own_limit).min().unwrap_or(usize::MAX),
        floor: options.floor.unwrap_or(ApprovalMode::Auto),
        pins: options.pins,
        inner_pins: Default::default(),
        origin: None,
    })
}

/// The time, so that ids sort by age, and 64 random bits.
pub(super) fn new_run_id() -> Text {
    let millis = Timestamp::now().as_micros() / 1000;
    let suffix = getrandom::u64().unwrap_or_else(|_| process_and_count());
    format!("{millis:011x}{suffix:016x}").into()
}

/// Keeps ids apart on a system that gives no random bits.
fn process_and_count() -> u64 {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let count = COUNT.fetch_add(1, Ordering::Relaxed);
    (u64::from(std::process::id()) << 32) | u64::from(count)
}
