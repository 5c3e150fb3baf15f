//! The host's capabilities, and the way from a call of the machine to one of them.

mod claims;
mod stand_ins;

pub(crate) use stand_ins::StandIns;

use flowgraph::capability::{
    Approver, Artifacts, CallContext, CallKind, Claims, Clock, Code, Http, Memory, Model,
    ToolContract, Toolbox, Tools,
};
use flowgraph::node::{Call, Need, Reply, page};
use flowgraph::{Failure, Object, Text, Timestamp, Value, object};
use flowgraph_machine::plan::Pins;
use flowgraph_machine::session::Simulation;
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
}

fn given<T>(capability: &Option<T>) -> Result<&T, Failure> {
    capability
        .as_ref()
        .ok_or_else(|| Failure::new("missing_capability", "the host has no such capability"))
}

impl Capabilities {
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
        Some(format!("`{node}` needs {what}"))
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
                Ok(given(&self.model)?.complete(request.into(), context).await?.into())
            }
            CallKind::Code => given(&self.code)?.run(request.into(), context).await,
            CallKind::Artifact => match &self.artifacts {
                None if request["op"] == "put" => Ok(Value::Null),
                artifacts => keep(&**given(artifacts)?, &request).await,
            },
            _ if request["op"] == "claim" => {
                let keys: Vec<Text> =
                    request["keys"].elements().iter().filter_map(Value::as_text).cloned().collect();
                Ok(given(&self.claims)?.claim(&keys, context).await?.into())
            }
            _ => remember(&**given(&self.memory)?, &request, context).await,
        }
    }
}

async fn remember(memory: &dyn Memory, request: &Object, context: &CallContext) -> Reply {
    let text = |key: &str| request[key].as_str().unwrap_or_default();
    match text("op") {
        "get" => Ok(memory.get(text("key"), context).await?.into()),
        "search" => {
            let found = memory.search(text("query"), context).await?;
            Ok(found
                .into_iter()
                .map(|(key, value)| object! {"key" => key, "value" => value})
                .collect())
        }
        op => {
            let value = (op == "set").then(|| request["value"].clone());
            memory.set(text("key"), value.clone(), context).await.map(|()| value.into())
        }
    }
}

async fn keep(artifacts: &dyn Artifacts, request: &Object) -> Reply {
    let text = |key: &str| request[key].as_str().unwrap_or_default();
    if text("op") == "put" {
        return Ok(artifacts.put(text("text").into(), text("media_type")).await?.into());
    }
    let gone = || Failure::new("unknown_artifact", "the host no longer has this artifact");
    let bytes = artifacts.read(text("id")).await?.ok_or_else(gone)?;
    let number = |key: &str| request[key].as_u64().unwrap_or_default();
    let length = number("length").try_into().unwrap_or(usize::MAX);
    Ok(page(&String::from_utf8_lossy(&bytes), number("offset"), length).into())
}
