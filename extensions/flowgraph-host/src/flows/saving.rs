//! Saving flows, as people and agents both may.

use super::editor::Editor;
use super::metadata::{AgentSaves, FlowMetadata, changes_triggers, listens_for_failures};
use super::validation::Validation;
use crate::base::{FlowsError, error_keys, names};
use flowgraph::{Graph, Object, Text};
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
    /// Whether the tools of a toolkit that is down go unchecked.
    pub(crate) tolerates_outages: bool,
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
    /// change, for a person to [review](crate::Person::review) and
    /// [promote](crate::Author::promote).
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

impl Editor<'_> {
    pub(crate) async fn create(
        &self,
        graph: Graph,
        options: SaveOptions,
    ) -> Result<Saved, FlowsError> {
        self.create_as(self.own_authorship(), graph, options).await
    }

    pub(crate) async fn duplicate(
        &self,
        id: &str,
        options: SaveOptions,
    ) -> Result<Saved, FlowsError> {
        let flow = self.library.flow(id).await?;
        let copy = || format!("{} (copy)", flow.name.chars().take(190).collect::<String>()).into();
        let name = options.name.clone().unwrap_or_else(copy);
        // With the same `id`, the copy would use up the dedup keys of the original.
        let members = flow.graph.as_object().iter().filter(|(key, _)| **key != "id");
        self.create(members.collect::<Object>().into(), options.name(name)).await
    }

    pub(crate) async fn update(
        &self,
        id: &str,
        expected: u64,
        graph: Graph,
        options: SaveOptions,
    ) -> Result<Saved, FlowsError> {
        let old = self.library.flow_at(id, expected).await?;
        let next = self.next_version(old, graph, &options).await?;
        if let Some(flow) = self.store_version(&next, self.own_authorship()).await? {
            return Ok(Saved { flow, validation: next.validation, proposal: None });
        }
        let name = next.name.unwrap_or_else(|| next.old.name.clone());
        let draft = self.propose_version(&next.old, name, next.graph).await?;
        Ok(Saved { flow: next.old, validation: next.validation, proposal: Some(draft) })
    }

    fn own_authorship(&self) -> Authorship {
        if self.actor.is_person {
            Authorship::Persons(AgentSaves::new())
        } else {
            Authorship::Agents
        }
    }

    pub(crate) async fn create_as(
        &self,
        authorship: Authorship,
        graph: Graph,
        options: SaveOptions,
    ) -> Result<Saved, FlowsError> {
        let name = names::name_of(options.name.as_ref(), &graph)?;
        let id = options.id.clone().unwrap_or_else(|| names::flow_id(&name));
        names::check_id("flow", &id)?;
        self.check_stated_id(None, &graph)?;
        let validation = self.admit(&id, &graph, &options).await?;
        if !self.actor.is_person && options.id.is_some() && self.library.is_live(&id).await? {
            return Err(FlowsError::NeedsPerson(format!("save a flow as `{id}`, which is live")));
        }
        let known_errors = error_keys(validation.diagnostics());
        // A deleted flow may have had the same id.
        let identity = Some(format!("{id}:{}", names::random(12)).into());
        let mut metadata = FlowMetadata { known_errors, identity, ..FlowMetadata::default() };
        authorship.record_in(&mut metadata);
        let mut flow = SavedFlow::new(id, name, graph);
        flow.require_approval = validation.has_side_effects();
        flow.metadata = metadata.to_value();
        let flow = self.library.saved.create_flow(flow, &self.actor.name).await?;
        Ok(Saved { flow, validation, proposal: None })
    }

    pub(crate) async fn next_version(
        &self,
        old: SavedFlow,
        graph: Graph,
        options: &SaveOptions,
    ) -> Result<NextVersion, FlowsError> {
        let name = options.name.as_ref().map(names::check_name).transpose()?;
        self.check_stated_id(old.graph.id(), &graph)?;
        let validation = self.admit(&old.id, &graph, options).await?;
        if validation.makes_calls() {
            self.library.check_callers(&old, &options.saved_next).await?;
        }
        let known_errors = &error_keys(validation.diagnostics()) - &options.tolerated;
        Ok(NextVersion { old, name, graph, validation, known_errors })
    }

    /// Gives `None`, and stores nothing, if it is an agent's work and the flow is live.
    pub(crate) async fn store_version(
        &self,
        next: &NextVersion,
        authorship: Authorship,
    ) -> Result<Option<SavedFlow>, FlowsError> {
        let NextVersion { old, graph, validation, .. } = next;
        let is_agents = matches!(authorship, Authorship::Agents);
        let mut metadata = FlowMetadata::to_change(old)?;
        let mut update = FlowUpdate::default().with_graph(graph.clone());
        update.name = next.name.clone();
        if self.actor.is_person && validation.has_side_effects() && metadata.waiver.is_none() {
            update.require_approval = Some(true);
        }
        if changes_triggers(&old.graph, graph) {
            metadata.armed = Some(self.library.now());
        }
        if listens_for_failures(graph) && !listens_for_failures(&old.graph) {
            metadata.listening_since = Some(self.library.now());
        }
        if *graph != old.graph {
            authorship.record_in(&mut metadata);
        }
        metadata.known_errors = next.known_errors.clone();
        let update = update.with_metadata(metadata.to_value());

        let write = async {
            if !self.actor.is_person {
                self.library.keep_persons_revision(old).await?;
            }
            let store = &self.library.saved;
            Ok(store.update_flow(&old.id, old.version, update, &self.actor.name).await?)
        };
        if is_agents {
            return self.library.unless_live(&old.id, write).await;
        }
        let flow = write.await?;
        self.library.stop_agents_saves(&self.actor.name).await?;
        Ok(Some(flow))
    }

    /// With the `id` of another flow, an agent's test run would read that flow's memory.
    fn check_stated_id(&self, before: Option<&str>, graph: &Graph) -> Result<(), FlowsError> {
        if self.actor.is_person || graph.id() == before {
            return Ok(());
        }
        let what = "set or change a graph's top-level `id`, which says whose memory the flow has";
        Err(FlowsError::NeedsPerson(what.into()))
    }

    async fn admit(
        &self,
        id: &str,
        graph: &Graph,
        options: &SaveOptions,
    ) -> Result<Validation, FlowsError> {
        self.library.check_size(graph)?;
        let bundle = self.library.bundle(Some(id), graph).await?;
        let strict = !(self.actor.is_person && options.lenient);
        let validation = if options.tolerates_outages {
            self.library.check(&bundle, strict).without_outages()
        } else {
            self.library.find_tools(&bundle).await;
            self.library.check(&bundle, strict)
        };
        if error_keys(validation.diagnostics()).is_subset(&options.tolerated) {
            return Ok(validation);
        }
        validation.passed()
    }
}
