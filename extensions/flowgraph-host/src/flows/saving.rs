//! Saving flows, as people and agents both may.

use crate::policy::{AgentSaves, FlowMetadata, changes_triggers};
use crate::validation::error_keys;
use crate::{Author, FlowsError, Validation, names};
use flowgraph::{Graph, Text};
use flowgraph_store::{Draft, FlowUpdate, SavedFlow};
use std::collections::{BTreeMap, BTreeSet};

/// How a flow is saved.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SaveOptions {
    pub(crate) lenient: bool,
    id: Option<Text>,
    pub(crate) name: Option<Text>,
    /// The graphs that the same deployment gives other flows.
    pub(crate) saved_next: BTreeMap<Text, Graph>,
    /// Errors that neither block this save nor the runs after it.
    pub(crate) tolerated: BTreeSet<String>,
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

/// What has come of a save.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Saved {
    /// The flow as it is now.
    pub flow: SavedFlow,
    /// The warnings of the graph that was given, and the connections that it needs.
    pub validation: Validation,
    /// If an agent has saved a flow that is live, the flow is unchanged and this draft has the
    /// change, for a person to [review](crate::Person::review) and [promote](Author::promote).
    pub proposal: Option<Draft>,
}

/// Who answers for the graph that is saved.
pub(crate) enum Authorship {
    /// A person has written or reviewed it, and with it these sub-flows that agents have saved.
    Persons(AgentSaves),
    /// An agent has written it, and no person has reviewed it.
    Agents,
}

/// The next version of a flow, which has passed validation and is not stored yet.
pub(crate) struct NextVersion {
    pub(crate) old: SavedFlow,
    pub(crate) name: Option<Text>,
    pub(crate) graph: Graph,
    pub(crate) validation: Validation,
    known_errors: BTreeSet<String>,
}

impl Authorship {
    fn record_in(self, metadata: &mut FlowMetadata) {
        match self {
            Self::Agents => metadata.agent_save = Some(names::random(12).into()),
            Self::Persons(reviewed) => {
                if let Some(waiver) = &mut metadata.waiver {
                    waiver.extend(reviewed);
                }
            }
        }
    }
}

impl Author {
    /// Saves a new flow. It is disabled, and requires approval if it can have side effects.
    pub async fn create(&self, graph: Graph, options: SaveOptions) -> Result<Saved, FlowsError> {
        self.create_as(self.own_work(), graph, options).await
    }

    /// Saves a copy of a flow as a new one, which has none of its permissions.
    pub async fn duplicate(&self, id: &str, options: SaveOptions) -> Result<Saved, FlowsError> {
        let flow = self.flows.flow(id).await?;
        let copy = || format!("{} (copy)", flow.name.chars().take(190).collect::<String>()).into();
        let name = options.name.clone().unwrap_or_else(copy);
        self.create(flow.graph, options.name(name)).await
    }

    /// Replaces the graph of a flow that has the `expected` version. If this is an agent and the flow
    /// is [live](crate::Flows::is_live), it makes a [proposal](Saved::proposal) instead.
    ///
    /// A person's save sets `require_approval` if the graph can have side effects, unless a person
    /// has lowered it. An agent's changes neither flag.
    pub async fn update(
        &self,
        id: &str,
        expected: u64,
        graph: Graph,
        options: SaveOptions,
    ) -> Result<Saved, FlowsError> {
        let old = self.at_version(id, expected).await?;
        let next = self.next_version(old, graph, &options).await?;
        match self.store_version(&next, self.own_work()).await? {
            Some(flow) => Ok(Saved { flow, validation: next.validation, proposal: None }),
            None => self.propose_version(next).await,
        }
    }

    fn own_work(&self) -> Authorship {
        if self.is_person { Authorship::Persons(AgentSaves::new()) } else { Authorship::Agents }
    }

    pub(crate) async fn create_as(
        &self,
        work: Authorship,
        graph: Graph,
        options: SaveOptions,
    ) -> Result<Saved, FlowsError> {
        let name = names::name_of(options.name.as_ref(), &graph)?;
        let id = options.id.clone().unwrap_or_else(|| names::flow_id(&name));
        names::check_id("flow", &id)?;
        let validation = self.admit(&id, &graph, &options).await?;
        if !self.is_person && options.id.is_some() && self.flows.is_live(&id).await? {
            return Err(FlowsError::NeedsPerson(format!("save a flow as `{id}`, which is live")));
        }
        let known_errors = error_keys(validation.diagnostics());
        let mut metadata = FlowMetadata { known_errors, ..FlowMetadata::default() };
        work.record_in(&mut metadata);
        let mut flow = SavedFlow::new(id, name, graph);
        flow.require_approval = validation.has_side_effects();
        flow.metadata = metadata.to_value();
        let flow = self.flows.store.create_flow(flow, &self.name).await?;
        Ok(Saved { flow, validation, proposal: None })
    }

    pub(crate) async fn next_version(
        &self,
        old: SavedFlow,
        graph: Graph,
        options: &SaveOptions,
    ) -> Result<NextVersion, FlowsError> {
        let name = options.name.as_ref().map(names::check_name).transpose()?;
        let validation = self.admit(&old.id, &graph, options).await?;
        if validation.makes_calls() {
            self.flows.check_callers(&old, &options.saved_next).await?;
        }
        let known_errors = &error_keys(validation.diagnostics()) - &options.tolerated;
        Ok(NextVersion { old, name, graph, validation, known_errors })
    }

    /// Gives `None`, and stores nothing, if it is an agent's work and the flow is live.
    pub(crate) async fn store_version(
        &self,
        next: &NextVersion,
        work: Authorship,
    ) -> Result<Option<SavedFlow>, FlowsError> {
        let NextVersion { old, graph, validation, .. } = next;
        let is_agents = matches!(work, Authorship::Agents);
        let mut metadata = FlowMetadata::to_change(old)?;
        let mut update = FlowUpdate::default().with_graph(graph.clone());
        update.name = next.name.clone();
        if self.is_person && validation.has_side_effects() && metadata.waiver.is_none() {
            update.require_approval = Some(true);
        }
        if changes_triggers(&old.graph, graph) {
            metadata.armed = Some(self.flows.now());
        }
        if *graph != old.graph {
            work.record_in(&mut metadata);
        }
        metadata.known_errors = next.known_errors.clone();
        let update = update.with_metadata(metadata.to_value());

        let write = async {
            if !self.is_person {
                self.flows.keep_persons_revision(old).await?;
            }
            Ok(self.flows.store.update_flow(&old.id, old.version, update, &self.name).await?)
        };
        if is_agents {
            return self.flows.unless_live(&old.id, write).await;
        }
        let flow = write.await?;
        self.flows.stop_agents_saves(&self.name).await?;
        Ok(Some(flow))
    }

    async fn admit(
        &self,
        id: &str,
        graph: &Graph,
        options: &SaveOptions,
    ) -> Result<Validation, FlowsError> {
        self.check_size(graph)?;
        let bundle = self.flows.bundle(Some(id), graph).await?;
        let validation = self.flows.check(&bundle, !(self.is_person && options.lenient));
        if error_keys(validation.diagnostics()).is_subset(&options.tolerated) {
            return Ok(validation);
        }
        validation.passed()
    }
}
