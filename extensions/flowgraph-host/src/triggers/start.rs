//! Starting a run exactly once.
//!
//! A run's id is a digest of its cause, and a store takes an id only once. So nothing else has to
//! be written, and no crash can fall between two writes.

use crate::bundle::Bundle;
use crate::order::floor;
use crate::{Flows, FlowsError, Launched, names};
use flowgraph::{Text, Value, value};
use flowgraph_exec::{Events, RunOptions};
use flowgraph_store::{SavedFlow, StoreError};
use std::time::{Duration, Instant};

/// After this a flow is compiled again, since the host's tools may have changed.
const FRESH: Duration = Duration::from_secs(10);
/// How long another start of the same run may take to be stored.
const PATIENCE: (u32, Duration) = (500, Duration::from_millis(10));

pub(super) struct Compiled {
    bundle: Bundle,
    flow: flowgraph_exec::Flow,
    at: Instant,
}

pub(super) struct Start<'a> {
    pub(super) flow: &'a SavedFlow,
    /// The flow with its sub-flows, if they have been read already.
    pub(super) bundle: Option<Bundle>,
    pub(super) trigger: &'a str,
    /// What tells this start from the trigger's others. With none, it is always new.
    pub(super) cause: Option<Value>,
    pub(super) item: Value,
    pub(super) request: Value,
    pub(super) watch: bool,
}

pub(super) struct Started {
    pub(super) run: Text,
    /// `None` if the run had been started before.
    pub(super) new: Option<(Launched, Option<Events>)>,
}

impl Flows {
    /// When this returns, the store has the run.
    pub(super) async fn start_once(&self, mut start: Start<'_>) -> Result<Started, FlowsError> {
        let Start { flow, trigger, .. } = start;
        let digest = |cause| names::digest(&value!([flow.id, flow.created, trigger, cause])).into();
        let id = start.cause.as_ref().map_or_else(|| self.new_run_id(), digest);
        for _ in 0..PATIENCE.0 {
            if start.cause.is_some()
                && self.store.run(&id).await.map(Some).or_else(crate::entries::absent)?.is_some()
            {
                return Ok(Started { run: id, new: None });
            }
            let slot = self.slot()?;
            let bundle = match start.bundle.take() {
                Some(bundle) => bundle,
                None => self.bundle_of(flow).await?,
            };
            let options = RunOptions::new().run_id(&id).flow_id(&flow.id).trigger(trigger);
            let options =
                options.input(&start.item).request(&start.request).metadata(&self.metadata);
            let options = options.approval_floor(floor(&bundle));
            let mut run = self.engine.run(&self.compiled(&flow.id, bundle).await?, options)?;
            match run.stored().await {
                Err(StoreError::Leased | StoreError::Sequence(_)) => drop((slot, run)),
                Err(error) => return Err(error.into()),
                Ok(()) => {
                    let events = start.watch.then(|| run.events());
                    return Ok(Started { run: id, new: Some((self.launch(run), events)) });
                }
            }
            futures_timer::Delay::new(PATIENCE.1).await;
        }
        Err(FlowsError::Busy("the same run is being started elsewhere; try again shortly".into()))
    }

    async fn compiled(
        &self,
        id: &Text,
        bundle: Bundle,
    ) -> Result<flowgraph_exec::Flow, FlowsError> {
        let mut all = self.served.compiled.lock().await;
        if let Some(known) = all.get(id).filter(|it| it.at.elapsed() < FRESH && it.bundle == bundle)
        {
            return Ok(known.flow.clone());
        }
        let flow = self.compile(&bundle)?;
        all.retain(|_, known| known.at.elapsed() < FRESH);
        all.insert(id.clone(), Compiled { bundle, flow: flow.clone(), at: Instant::now() });
        Ok(flow)
    }
}
