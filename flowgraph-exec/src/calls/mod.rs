//! The host's capabilities, and the way from a call of the machine to one of them.

mod claims;
mod operations;
mod stand_ins;
mod usage;

pub(crate) use stand_ins::StandIns;

use flowgraph::capability::{
    Approver, Artifacts, CallContext, CallKind, Claims, Clock, Code, Http, Memory, Model, Outage,
    ToolContract, Toolbox, Tools,
};
use flowgraph::node::{Call, Need, Operation, Reply};
use flowgraph::{Failure, Timestamp};
use flowgraph_machine::plan::Pins;
use flowgraph_session::session::Simulation;
use futures::FutureExt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone, Default)]
pub(crate) struct Capabilities {
    pub(crate) tools: Option<Toolbox>,
    pub(crate) model: Option<Arc<dyn Model>>,
    pub(crate) http: Option<Arc<dyn Http>>,
    pub(crate) code: Option<Arc<dyn Code>>,
    pub(crate) memory: Option<Arc<dyn Memory>>,
    pub(crate) claims: Option<Arc<dyn Claims>>,
    pub(crate) artifacts: Option<Arc<dyn Artifacts>>,
    pub(crate) approver: Option<Arc<dyn Approver>>,
    pub(crate) clock: Option<Arc<dyn Clock>>,
    pub(crate) mocks: Option<Arc<dyn StandIns>>,
    pub(crate) memory_pool: crate::memory::MemoryPool,
}

fn given<T>(capability: &Option<T>) -> Result<&T, Failure> {
    capability
        .as_ref()
        .ok_or_else(|| Failure::new("missing_capability", "the host has no such capability"))
}

/// Whether a need is for the toolkit of this outage, or for one of its tools.
pub(crate) fn is_out(outage: &Outage, need: &Need) -> bool {
    matches!(need, Need::Tool { name, .. } | Need::Toolkit(name) if outage.covers(name))
}

impl Capabilities {
    pub(crate) fn outages(&self) -> Vec<Outage> {
        self.tools.as_ref().map(Tools::outages).unwrap_or_default()
    }

    pub(crate) fn catalog(&self) -> Option<Vec<ToolContract>> {
        let real = self.tools.as_ref().map(Tools::contracts);
        if let Some(mocked) = self.mocks.as_ref().and_then(|mocks| mocks.catalog()) {
            return Some(real.into_iter().flatten().chain(mocked.iter().cloned()).collect());
        }
        real
    }

    /// The pins of the mocks, which hold in sub-flows too.
    pub(crate) fn pins(&self) -> Pins {
        self.mocks.as_ref().map(|mocks| mocks.pins().clone()).unwrap_or_default()
    }

    /// What takes the place of the world in a run that starts or goes on now, if there are mocks.
    pub(crate) fn simulation(&self) -> Option<Simulation> {
        self.mocks.as_ref().map(|mocks| mocks.simulation(self.now()))
    }

    /// Mocks answer for themselves.
    pub(crate) fn approver_of_real_runs(&self) -> Option<Arc<dyn Approver>> {
        self.approver.clone().filter(|_| self.mocks.is_none())
    }

    /// Says what is missing for a node, if anything is.
    pub(crate) fn lack(&self, node: &str, need: &Need) -> Option<String> {
        if self.mocks.as_ref().is_some_and(|mocks| mocks.covers(need)) {
            return None;
        }
        let what = match need {
            Need::Tool { name, .. }
                if self.tools.as_ref().and_then(|t| t.contract(name)).is_none() =>
            {
                format!("the tool `{name}`")
            }
            Need::Code { language }
                if !self.code.as_ref().is_some_and(|code| code.supports(language)) =>
            {
                format!("something that runs `{language}`")
            }
            Need::Flow(id) => format!("the flow `{id}`"),
            Need::Toolkit(name) => format!("the toolkit `{name}`"),
            Need::Profile(name) => format!("the profile `{name}`"),
            Need::Artifacts if self.artifacts.is_none() => "a place for artifacts".into(),
            Need::Model(name) => match &self.model {
                None => "a model".into(),
                Some(model) => {
                    format!("a model: {}", model.check(name.as_deref()).err()?.message())
                }
            },
            Need::Http { .. } if self.http.is_none() => "an HTTP client".into(),
            Need::Memory { .. } if self.memory.is_none() => "a memory".into(),
            Need::Claims if self.claims.is_none() => "a place for dedup keys".into(),
            _ => return None,
        };
        Some(match self.outages().iter().find(|outage| is_out(outage, need)) {
            Some(outage) => format!("`{node}` needs {what}, but {}", outage.failure().message()),
            None => format!("`{node}` needs {what}"),
        })
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.clock.as_ref().map_or_else(Timestamp::now, |clock| clock.now())
    }

    /// May resolve early: the system's timer does not count the time that a machine is suspended.
    pub(crate) async fn sleep_until(self: Arc<Self>, time: Timestamp) {
        match &self.clock {
            Some(clock) => clock.sleep_until(time).await,
            None => {
                futures_timer::Delay::new(time.since(self.now()).min(Duration::from_secs(60))).await
            }
        }
    }

    pub(crate) async fn perform(&self, call: Call, context: &CallContext) -> Reply {
        // A panic's own text may hold anything, secrets too, so it is left to the panic hook.
        let panicked = |_| {
            Err(Failure::new("panic", "the capability panicked; see the host's log").doubtful(true))
        };
        AssertUnwindSafe(self.dispatch(call, context)).catch_unwind().await.unwrap_or_else(panicked)
    }

    async fn dispatch(&self, Call { kind, request, .. }: Call, context: &CallContext) -> Reply {
        match kind {
            CallKind::Tool => given(&self.tools)?.invoke(request.into(), context).await,
            CallKind::Http => Ok(given(&self.http)?.send(request.into(), context).await?.into()),
            CallKind::Model => {
                let prompt = usage::Prompt::of(&request);
                let reply = given(&self.model)?.complete(request.into(), context).await?;
                Ok(prompt.with_estimate(reply))
            }
            CallKind::Code => given(&self.code)?.run(request.into(), context).await,
            _ => match Operation::read(kind, &request) {
                Some(operation) => self.operate(operation, context).await,
                None => {
                    let message = "this release does not know the call's `op`; upgrade the worker";
                    Err(Failure::new("unknown_operation", message))
                }
            },
        }
    }
}
