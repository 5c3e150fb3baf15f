//! The host's capabilities, and the way from a call of the machine to one of them.

mod claims;
mod clock;
mod completions;
mod context;
mod layers;
mod operations;
mod panics;
mod pieces;
pub(crate) mod spans;
mod stand_ins;
mod usage;

pub(crate) use completions::SentCall;
pub use pieces::Pieces;
pub(crate) use stand_ins::StandIns;
pub(crate) use usage::usage_of;

use flowgraph::capability::{
    Approver, Artifacts, CallContext, CallKind, Claims, Clock, Code, Http, Layer, Memory, Model,
    Outage, ToolContract, Toolbox, Tools,
};
use flowgraph::node::{Call, Need, Operation, Reply};
use flowgraph::{Failure, Timestamp};
use flowgraph_machine::plan::{Pins, address};
use spans::CallSpan;
use std::collections::BTreeMap;
use std::sync::Arc;
use tracing::Instrument;

#[derive(Clone, Default)]
pub(crate) struct Capabilities {
    pub(crate) tools: Option<Toolbox>,
    /// The tools that the host gets by connecting their toolkits.
    pub(crate) connectable: Vec<ToolContract>,
    pub(crate) model: Option<Arc<dyn Model>>,
    pub(crate) http: Option<Arc<dyn Http>>,
    pub(crate) code: Option<Arc<dyn Code>>,
    pub(crate) memory: Option<Arc<dyn Memory>>,
    pub(crate) claims: Option<Arc<dyn Claims>>,
    pub(crate) artifacts: Option<Arc<dyn Artifacts>>,
    pub(crate) vocabulary: flowgraph::Vocabulary,
    pub(crate) approver: Option<Arc<dyn Approver>>,
    pub(crate) clock: Option<Arc<dyn Clock>>,
    /// The outermost first.
    pub(crate) layers: Vec<Arc<dyn Layer>>,
    pub(crate) mocks: Option<Arc<dyn StandIns>>,
    pub(crate) memory_pool: crate::memory::MemoryPool,
    pub(crate) readers: Arc<pieces::Readers>,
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
            // A mock's contract takes the place of the real ones with its name, and of an earlier mock's.
            let mocked: BTreeMap<_, _> = mocked.iter().map(|tool| (tool.name(), tool)).collect();
            let real = real.into_iter().flatten().filter(|tool| !mocked.contains_key(tool.name()));
            return Some(real.chain(mocked.values().copied().cloned()).collect());
        }
        real
    }

    /// The pins of the mocks, which hold in sub-flows too.
    pub(crate) fn pins(&self) -> Pins {
        self.mocks.as_ref().map(|mocks| mocks.pins().clone()).unwrap_or_default()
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
                match self.tools.as_ref().and_then(|tools| tools.clash(name)) {
                    Some(clash) => format!("the tool `{name}`, but {}", clash.message()),
                    None if self.connectable.iter().any(|tool| tool.name() == name.as_str()) => {
                        format!("the tool `{name}`, whose toolkit has no connection")
                    }
                    None => format!("the tool `{name}`"),
                }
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

    pub(crate) async fn sleep_until(self: Arc<Self>, time: Timestamp) {
        match &self.clock {
            Some(clock) => clock.sleep_until(time).await,
            None => clock::SystemClock.sleep_until(time).await,
        }
    }

    /// Performs a call of a run that another process drives, in spans of its run and its node.
    pub(crate) async fn perform_for_remote(&self, call: Call, context: &CallContext) -> Reply {
        let run = spans::run(context.run_id(), context.flow(), context.scope(), true);
        let prefix = context.scope().qualify(&context.run_id().into());
        let call_address = context.idempotency_key().get(prefix.len() + 1..).unwrap_or_default();
        let node = spans::node(&run, address::node_address(call_address));
        match CallSpan::open(if node.is_disabled() { &run } else { &node }, &call, context) {
            Some(span) => span.around(self.perform(call, context)).instrument(run).await,
            None => self.perform(call, context).await,
        }
    }

    pub(crate) async fn perform(&self, call: Call, context: &CallContext) -> Reply {
        if self.layers.is_empty() {
            panics::unless_panicked(context, self.dispatch(call, context)).await
        } else {
            // Boxed, so that a plain call needs no room for it.
            Box::pin(self.perform_in_layers(call, context)).await
        }
    }

    async fn dispatch(&self, Call { kind, request, .. }: Call, context: &CallContext) -> Reply {
        match kind {
            CallKind::Tool => given(&self.tools)?.invoke(request.into(), context).await,
            CallKind::Http => Ok(given(&self.http)?.send(request.into(), context).await?.into()),
            CallKind::Model => {
                let prompt = flowgraph::node::PromptSize::of(&request);
                let reply = given(&self.model)?.complete(request.into(), context).await;
                usage::with_id(reply.map(|reply| usage::with_estimate(reply, &prompt)), context)
            }
            CallKind::Code => given(&self.code)?.run(request.into(), context).await,
            CallKind::Plugin => self.vocabulary.kinds.perform(&request, context).await,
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
