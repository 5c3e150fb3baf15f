//! Saving flows, as people and agents both may.

use crate::policy::{Standing, makes_automatic};
use crate::{Flows, FlowsError, Validation, names};
use flowgraph::{Graph, Text, Value};
use flowgraph_store::{FlowUpdate, SavedFlow, StoreError};

/// What an agent may do, and a [`Person`](crate::Person) may too. Nothing here enables a flow,
/// lowers its approval floor, answers a request or starts a run.
#[derive(Clone, Debug)]
pub struct Author {
    pub(crate) flows: Flows,
    pub(crate) name: Text,
    pub(crate) is_person: bool,
    /// Whether what it saves has been written by an agent.
    pub(crate) has_agents_work: bool,
}

/// How a flow is saved.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SaveOptions {
    pub(crate) lenient: bool,
    id: Option<Text>,
    pub(crate) name: Option<Text>,
}

impl SaveOptions {
    /// A strict save. A new flow is named after its graph, and gets an id from that name.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether findings about the host's tools and profiles block. For an agent they always do.
    pub fn strict(self, strict: bool) -> Self {
        Self { lenient: !strict, ..self }
    }

    /// Gives a new flow this id.
    pub fn id(self, id: impl Into<Text>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// Names or renames the flow.
    pub fn name(self, name: impl Into<Text>) -> Self {
        Self { name: Some(name.into()), ..self }
    }
}

/// A flow as it has been saved.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Saved {
    /// The flow.
    pub flow: SavedFlow,
    /// Its warnings, and the connections that it needs.
    pub validation: Validation,
}

impl Author {
    pub(crate) fn new(flows: &Flows, name: Text, is_person: bool) -> Self {
        Self { flows: flows.clone(), name, is_person, has_agents_work: !is_person }
    }

    /// Saves a new flow. It is disabled, and requires approval if it can have side effects.
    pub async fn create(&self, graph: Graph, options: SaveOptions) -> Result<Saved, FlowsError> {
        let name = names::name_of(options.name.as_ref(), &graph)?;
        let id = options.id.clone().unwrap_or_else(|| names::flow_id(&name));
        names::check_id("flow", &id)?;
        let validation = self.admit(&id, &graph, &options).await?;
        let mut flow = SavedFlow::new(id, name, graph);
        flow.require_approval = validation.has_side_effects();
        flow.metadata = self.marked(Standing::default());
        Ok(Saved { flow: self.flows.store.create_flow(flow, &self.name).await?, validation })
    }

    /// Saves a copy of a flow as a new one, which has none of its permissions.
    pub async fn duplicate(&self, id: &str, options: SaveOptions) -> Result<Saved, FlowsError> {
        let flow = self.flows.flow(id).await?;
        let copy = || format!("{} (copy)", flow.name.chars().take(190).collect::<String>()).into();
        let name = options.name.clone().unwrap_or_else(copy);
        self.create(flow.graph, options.name(name)).await
    }

    /// Replaces the graph of a flow that has the `expected` version.
    ///
    /// A person's save sets `require_approval` if the graph can have side effects, unless a person
    /// has lowered it. An agent's changes neither flag, except that it disables a flow that it
    /// gives a new automatic trigger.
    pub async fn update(
        &self,
        id: &str,
        expected: u64,
        graph: Graph,
        options: SaveOptions,
    ) -> Result<Saved, FlowsError> {
        let old = self.at_version(id, expected).await?;
        let validation = self.admit(id, &graph, &options).await?;
        let (mut standing, mut update) = (Standing::to_change(&old)?, FlowUpdate::default());
        if self.is_person && validation.has_side_effects() && standing.waiver.is_none() {
            update.require_approval = Some(true);
        }
        if self.has_agents_work && makes_automatic(&old.graph, &graph) {
            update.enabled = Some(false);
        }
        if makes_automatic(&old.graph, &graph) {
            standing.armed = Some(self.flows.now());
        }
        update.metadata = (graph != old.graph).then(|| self.marked(standing));
        update.name = options.name.as_ref().map(names::check_name).transpose()?;
        let flow = self.flows.store.update_flow(id, expected, update.with_graph(graph), &self.name);
        Ok(Saved { flow: flow.await?, validation })
    }

    /// The write that follows names the same version, so what is decided on this flow still holds.
    pub(crate) async fn at_version(
        &self,
        id: &str,
        expected: u64,
    ) -> Result<SavedFlow, FlowsError> {
        let flow = self.flows.flow(id).await?;
        if flow.version != expected {
            return Err(StoreError::FlowConflict(flow.into()).into());
        }
        Ok(flow)
    }

    async fn admit(
        &self,
        id: &str,
        graph: &Graph,
        options: &SaveOptions,
    ) -> Result<Validation, FlowsError> {
        self.check_size(graph)?;
        let family = self.flows.family(Some(id), graph).await?;
        self.flows.check(&family, !(self.is_person && options.lenient)).passed()
    }

    /// What is stored must load from a file too.
    pub(crate) fn check_size(&self, graph: &Graph) -> Result<(), FlowsError> {
        let most = self.flows.engine.validator().limits().document_size();
        if Value::from(graph.clone()).size() > most {
            let advice = "split the flow, or raise the `document_size` limit";
            return Err(FlowsError::Invalid(format!("the graph is larger than {most}; {advice}")));
        }
        Graph::try_from(Value::from(graph.clone()))
            .map(drop)
            .map_err(|error| FlowsError::Invalid(error.to_string()))
    }

    fn marked(&self, standing: Standing) -> Value {
        let own = self.has_agents_work.then(|| names::random(12).into());
        Standing { agent_save: own.or(standing.agent_save), ..standing }.to_value()
    }
}
