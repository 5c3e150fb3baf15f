//! A run, a resume or a fork that is settled in full and has not begun.

use crate::bundle::Bundle;
use crate::{Flows, FlowsError, Launched, Source, names};
use flowgraph::{ApprovalMode, Object, Text, Value};
use flowgraph_exec::{Fork, ResumeOptions, Run, RunOptions};
use serde::{Deserialize, Serialize};

/// What a run starts with.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[must_use]
pub struct StartOptions {
    pub(crate) items: Option<Vec<Value>>,
    pub(crate) inputs: Object,
    pub(crate) trigger: Option<Text>,
}

impl StartOptions {
    /// A run on the one item `{}`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts with these items.
    pub fn items(self, items: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self { items: Some(items.into_iter().map(Into::into).collect()), ..self }
    }

    /// Gives one of the flow's declared inputs.
    pub fn set_input(self, name: impl Into<Text>, value: impl Into<Value>) -> Self {
        Self { inputs: self.inputs.with(name, value), ..self }
    }

    /// Starts at this trigger. The default is the first manual one, or else the first.
    pub fn trigger(self, node: impl Into<Text>) -> Self {
        Self { trigger: Some(node.into()), ..self }
    }
}

impl From<StartOptions> for RunOptions {
    fn from(start: StartOptions) -> Self {
        let set = |options: Self, (name, value)| options.set_input(name, value);
        let options = start.inputs.iter().fold(Self::new(), set);
        let options = start.items.into_iter().fold(options, Self::items);
        start.trigger.into_iter().fold(options, Self::trigger)
    }
}

/// It holds the graphs, so a later edit cannot change what a person confirms.
#[derive(Serialize, Deserialize)]
pub(crate) struct PendingRun {
    pub(crate) run: Text,
    /// What the run is listed under, and whose memory it has.
    pub(crate) flow: Text,
    pub(crate) metadata: Value,
    pub(crate) action: Action,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    Run {
        #[serde(rename = "family")]
        bundle: Bundle,
        start: StartOptions,
    },
    Resume,
    Fork {
        of: Text,
        onto: Text,
        #[serde(rename = "family")]
        bundle: Bundle,
    },
}

impl Flows {
    pub(crate) fn new_run_id(&self) -> Text {
        format!("{:011x}{}", self.engine.now().as_micros() / 1000, names::random(13)).into()
    }

    pub(crate) async fn order_run(
        &self,
        source: &Source,
        start: StartOptions,
    ) -> Result<PendingRun, FlowsError> {
        let flow = source.flow_id();
        let bundle = self.load(source).await?;
        self.check_errors(&bundle)?;
        let action = Action::Run { bundle, start };
        Ok(PendingRun { run: self.new_run_id(), flow, metadata: self.metadata.clone(), action })
    }

    pub(crate) async fn order_resume(&self, run: &str) -> Result<PendingRun, FlowsError> {
        let summary = self.run_summary(run).await?;
        if summary.status.is_final() {
            let advice = "has ended for good, so it cannot go on; fork it, or start another";
            return Err(FlowsError::Invalid(format!("run `{run}` {advice}")));
        }
        let metadata = self.engine.metadata(run).await?;
        Ok(PendingRun { run: summary.id, flow: summary.flow, metadata, action: Action::Resume })
    }

    pub(crate) async fn order_fork(
        &self,
        run: &str,
        source: &Source,
    ) -> Result<PendingRun, FlowsError> {
        let (old, mut bundle) = (self.run_summary(run).await?, self.load(source).await?);
        self.check_errors(&bundle)?;
        // A waiver is for a flow's own runs, and not for the input and memory of another.
        bundle.waived &= *source == Source::Flow(old.flow.clone());
        let (action, metadata) =
            (Action::Fork { of: old.id, onto: source.flow_id(), bundle }, self.metadata.clone());
        Ok(PendingRun { run: self.new_run_id(), flow: old.flow, metadata, action })
    }

    /// The run, which has done nothing yet.
    pub(crate) async fn prepare(&self, order: &PendingRun) -> Result<Run, FlowsError> {
        Ok(match &order.action {
            Action::Run { bundle, start } => {
                let options =
                    RunOptions::from(start.clone()).run_id(&order.run).flow_id(&order.flow);
                let options = options.metadata(&order.metadata).approval_floor(floor(bundle));
                self.engine.run(&self.compile_ordered(bundle)?, options)?
            }
            Action::Resume => self.engine.resume(&order.run, ResumeOptions::new()).await?,
            Action::Fork { of, bundle, .. } => {
                let fork = self.fork(of, bundle).await?;
                fork.run_id(&order.run).metadata(&order.metadata).start(ResumeOptions::new())
            }
        })
    }

    pub(crate) async fn fork(&self, of: &str, bundle: &Bundle) -> Result<Fork, FlowsError> {
        let fork = self.engine.fork(of, &self.compile_ordered(bundle)?).await?;
        Ok(if bundle.waived { fork } else { fork.ask_before_writes() })
    }

    /// The graph passed validation when the order was made, which may have been before an upgrade.
    fn compile_ordered(&self, bundle: &Bundle) -> Result<flowgraph_exec::Flow, FlowsError> {
        self.compile(&Bundle { known_errors: Some(Default::default()), ..bundle.clone() })
    }

    pub(crate) async fn carry_out(&self, order: PendingRun) -> Result<Launched, FlowsError> {
        let (_slot, mut run) = (self.slot()?, self.prepare(&order).await?);
        run.stored().await?;
        Ok(self.launch(run))
    }
}

/// The floor costs a flow that only reads nothing, so it does not depend on any analysis.
pub(crate) fn floor(bundle: &Bundle) -> ApprovalMode {
    if bundle.waived { ApprovalMode::Auto } else { ApprovalMode::Ask }
}
