//! A person's own deployment of a flow from a file.

use crate::family::named_flows;
use crate::{FlowsError, Person, SaveOptions, names};
use flowgraph::capability::{Connection, FlowResolver};
use flowgraph::messages::listing;
use flowgraph::trigger::WEBHOOK_TOOLKIT;
use flowgraph::{Graph, Object, Text, Value, value};
use flowgraph_store::SavedFlow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// How a flow is deployed.
#[derive(Clone, Default)]
#[must_use]
pub struct DeployOptions {
    require_approval: bool,
    inputs: Object,
    sub_flows: Option<Arc<dyn FlowResolver>>,
}

impl DeployOptions {
    /// The flow writes unasked.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether it has the approval floor.
    pub fn require_approval(self, required: bool) -> Self {
        Self { require_approval: required, ..self }
    }

    /// Gives a declared input its default, since a trigger gives no inputs.
    pub fn set_input(self, name: impl Into<Text>, value: impl Into<Value>) -> Self {
        Self { inputs: self.inputs.with(name, value), ..self }
    }

    /// Saves the sub-flows that it finds here too. They are not enabled.
    pub fn sub_flows(self, resolver: impl FlowResolver + 'static) -> Self {
        Self { sub_flows: Some(Arc::new(resolver)), ..self }
    }

    /// The flow and the sub-flows that are found, each after those that it names.
    fn with_sub_flows(&self, id: &str, graph: &Graph) -> Vec<(Text, Graph)> {
        let (mut seen, mut all) = (BTreeSet::from([Text::from(id)]), Vec::new());
        let mut path = vec![(Text::from(id), graph.clone(), named_flows(graph))];
        while let Some((id, graph, mut named)) = path.pop() {
            let Some(next) = named.pop() else {
                all.push((id, graph));
                continue;
            };
            path.push((id, graph, named));
            let found = self.sub_flows.as_ref().and_then(|all| all.resolve(&next));
            let new = found.filter(|_| seen.insert(next.clone()));
            path.extend(new.map(|it| (next, it.clone(), named_flows(&it))));
        }
        all
    }

    /// The graph as it is deployed, with the defaults of [`Self::set_input`].
    pub fn apply_inputs(&self, graph: Graph) -> Result<Graph, FlowsError> {
        let mut inputs = graph.as_object()["inputs"].as_object().cloned().unwrap_or_default();
        for (name, value) in self.inputs.iter() {
            let unknown = || {
                FlowsError::Invalid(format!(
                    "there is no input `{name}`; the inputs are {}",
                    listing(inputs.keys())
                ))
            };
            let input =
                inputs.get(name).ok_or_else(unknown)?.as_object().cloned().unwrap_or_default();
            inputs.insert(name, input.with("default", value));
        }
        let lacking: Vec<_> =
            inputs.iter().filter(|(_, it)| it.get("default").is_none()).map(|it| it.0).collect();
        if !lacking.is_empty() {
            let advice = "a trigger gives no inputs, so the deployment must set (on the command line, with --set)";
            return Err(FlowsError::Invalid(format!("{advice} {}", listing(lacking))));
        }
        Ok(if self.inputs.is_empty() {
            graph
        } else {
            graph.as_object().clone().with("inputs", inputs).into()
        })
    }
}

impl std::fmt::Debug for DeployOptions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DeployOptions")
            .field("require_approval", &self.require_approval)
            .finish_non_exhaustive()
    }
}

impl Person {
    /// Saves and enables a flow, which has to be able to run here. The same deployment again changes
    /// nothing, not even a flow that was disabled since, so this can be done at each start.
    pub async fn deploy(
        &self,
        id: &str,
        graph: Graph,
        options: DeployOptions,
    ) -> Result<SavedFlow, FlowsError> {
        let graph = options.apply_inputs(graph)?;
        let mut races = 0;
        loop {
            match self.deploy_once(id, &graph, &options).await {
                // Another process is deploying it too.
                Err(error)
                    if matches!(error.code(), "version_conflict" | "exists")
                        && races < crate::drafts::RACES =>
                {
                    races += 1
                }
                result => return result,
            }
        }
    }

    async fn deploy_once(
        &self,
        id: &str,
        graph: &Graph,
        options: &DeployOptions,
    ) -> Result<SavedFlow, FlowsError> {
        let own = options.with_sub_flows(id, graph);
        self.check_deployable(id, graph, &own).await?;
        let mut changed = false;
        for (id, graph) in &own {
            changed |= self.save(id, graph.clone()).await?;
        }
        let mut flow = self.flows.flow(id).await?;
        // What a person has set since the same deployment stands.
        let (key, mark) = (
            format!("deployment/{id}"),
            value!([flow.created, options.require_approval, names::digest(&value!(own))]),
        );
        let last = self.flows.get::<Value>(&key).await?;
        if !changed && last.as_ref().is_some_and(|last| last.data == mark) {
            return Ok(flow);
        }
        let (family, own) = (self.flows.family_of(&flow).await?, BTreeMap::from_iter(own));
        // The person vouches for their own files, and not for what an agent has saved beside them.
        let vouches = family.agent_saves.keys().all(|id| own.contains_key(id));
        let differs = if options.require_approval {
            !flow.require_approval
        } else {
            !family.waived && vouches
        };
        if differs {
            flow = self.set_require_approval(id, flow.version, options.require_approval).await?;
        }
        if !flow.enabled {
            flow = self.enable(id, flow.version).await?;
        }
        self.flows.put(&key, last.map_or(0, |last| last.version), &mark).await?;
        Ok(flow)
    }

    async fn check_deployable(
        &self,
        id: &str,
        graph: &Graph,
        own: &[(Text, Graph)],
    ) -> Result<(), FlowsError> {
        let named = graph.triggers().filter_map(|it| it.connection().map(Connection::new));
        let lacking = named.filter(|it| !self.flows.secrets.contains_key(it.name()));
        let lacking: Vec<_> = lacking.map(|it| it.with_toolkit(WEBHOOK_TOOLKIT)).collect();
        if !lacking.is_empty() {
            return Err(FlowsError::MissingConnections(lacking));
        }
        let mut family = self.flows.family(Some(id), graph).await?;
        for (id, graph) in own {
            family.sub_flows.extend(self.flows.family(Some(id), graph).await?.sub_flows);
        }
        family.sub_flows.extend(own.iter().map(|(id, graph)| (id.to_string(), graph.clone())));
        Ok(self.flows.engine.check_capabilities(&self.flows.compile(&family)?)?)
    }

    /// Tells whether that changed anything.
    async fn save(&self, id: &str, graph: Graph) -> Result<bool, FlowsError> {
        let options = SaveOptions::new().id(id);
        match self.flows.flow(id).await {
            Ok(old) if old.graph.to_json() == graph.to_json() => Ok(false),
            Ok(old) => self.update(id, old.version, graph, options).await.map(|_| true),
            Err(FlowsError::NotFound(_)) => {
                let name =
                    graph.name().map(Text::from).filter(|name| names::check_name(name).is_ok());
                self.create(graph, options.name(name.unwrap_or_else(|| id.into())))
                    .await
                    .map(|_| true)
            }
            Err(error) => Err(error),
        }
    }
}
