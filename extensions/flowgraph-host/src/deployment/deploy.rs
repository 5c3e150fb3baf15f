//! A person's own deployment of a flow from a file.

use crate::bundle::named_flows;
use crate::entries::absent;
use crate::validation::error_keys;
use crate::{FlowsError, Person, SaveOptions, names};
use flowgraph::capability::{Connection, FlowResolver};
use flowgraph::messages::listing;
use flowgraph::trigger::WEBHOOK_TOOLKIT;
use flowgraph::{Graph, Object, Text, Timestamp, Value, value};
use flowgraph_store::SavedFlow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

/// How a flow is deployed.
#[derive(Clone, Default)]
#[must_use]
pub struct DeployOptions {
    require_approval: bool,
    inputs: Object,
    sub_flows: Option<Arc<dyn FlowResolver>>,
    alongside: BTreeMap<Text, Graph>,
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

    /// Names another flow that is deployed at the same start, and may share sub-flows with this one.
    pub fn alongside(mut self, id: impl Into<Text>, graph: Graph) -> Self {
        self.alongside.insert(id.into(), graph);
        self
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

/// What the last deployment of a flow was: when the flow was created, whether it was to have the
/// approval floor, and a digest of all its files.
type Deployment = (Timestamp, bool, String);

/// The file that a flow was last saved from: when the flow was created, and the file's digest.
type DeployedFile = (Timestamp, String);

/// One file of a deployment, and what is saved under its id.
struct File {
    id: Text,
    graph: Graph,
    saved: Option<SavedFlow>,
    /// Whether it differs both from the last file that was deployed and from what is saved.
    needs_saving: bool,
}

fn deployment_key(id: &str) -> String {
    format!("deployment/{id}")
}

fn file_key(id: &str) -> String {
    format!("deployed-file/{id}")
}

fn digest(graph: &Graph) -> String {
    names::digest(&value!(graph))
}

impl Person {
    /// Saves and enables a flow, which has to be able to run here. This can be done at each start.
    ///
    /// A graph is saved only if it differs from the one that was last deployed, so edits and
    /// rollbacks stay until it changes. A flow is enabled only the first time, and its approval floor
    /// is set only then and when the option changes. A flow that a person has deleted comes back
    /// disabled and with its floor, unless its files have changed.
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
        let graphs = options.with_sub_flows(id, graph);
        let whole_digest = names::digest(&value!(graphs));
        let saved = self.flows.store.flow(id).await.map(Some).or_else(absent)?;
        let last = self.flows.get::<Deployment>(&deployment_key(id)).await?.map(|kept| kept.data);
        let last = last.filter(|(created, _, digest)| match &saved {
            Some(flow) => flow.created == *created,
            None => *digest == whole_digest,
        });

        let mut files = Vec::new();
        for (id, graph) in graphs {
            let saved = self.flows.store.flow(&id).await.map(Some).or_else(absent)?;
            files.push(File { id, graph, saved, needs_saving: true });
        }
        self.find_unchanged(&mut files, last.as_ref()).await?;
        let has_changes = files.iter().any(|file| file.needs_saving);
        if has_changes || last.is_none() {
            self.check_deployable(&files).await?;
        } else if saved.as_ref().is_some_and(|flow| flow.enabled)
            && let Err(error) = self.check_deployable(&files).await
        {
            if files.iter().all(|file| *file.next_graph() == file.graph) {
                return Err(error);
            }
            // The fault may lie in an edit, which must not keep the other flows from being served.
            tracing::warn!(flow = id, "the flow cannot run here: {error}");
        }
        let mut saved_next = options.alongside.clone();
        saved_next.extend(files.iter().map(|file| (file.id.clone(), file.next_graph().clone())));
        for file in &files {
            self.save_file(file, &saved_next).await?;
        }

        let mut flow = self.flows.flow(id).await?;
        let option_is_new = last.as_ref().is_none_or(|last| last.1 != options.require_approval);
        if option_is_new && options.require_approval && !flow.require_approval {
            flow = self.set_require_approval(id, flow.version, true).await?;
        }
        // A new file replaces an agent's work, and with it the reason for the floor.
        let is_renewed = !flow.require_approval && has_changes && saved.is_some();
        if !options.require_approval && (option_is_new || is_renewed) {
            flow = self.waive_for_files(flow, &files).await?;
        }
        if last.is_none() && !flow.enabled {
            flow = self.enable(id, flow.version).await?;
        }
        let deployment: Deployment = (flow.created, options.require_approval, whole_digest);
        if last.as_ref() != Some(&deployment) {
            self.flows.overwrite(&deployment_key(id), &deployment).await?;
        }
        Ok(flow)
    }

    /// Clears `needs_saving` for each file that was deployed last, or is what its flow has.
    async fn find_unchanged(
        &self,
        files: &mut [File],
        last: Option<&Deployment>,
    ) -> Result<(), FlowsError> {
        let mut changed_since_whole = None;
        for index in 0..files.len() {
            let File { id, graph, saved: Some(flow), .. } = &files[index] else { continue };
            let recorded = self.flows.get::<DeployedFile>(&file_key(id)).await?;
            let is_unchanged = match (recorded, last) {
                (Some(recorded), _) => recorded.data == (flow.created, digest(graph)),
                (None, Some((.., whole))) => {
                    if changed_since_whole.is_none() {
                        changed_since_whole = Some(self.changed_since(whole, files).await?);
                    }
                    changed_since_whole.as_ref().is_some_and(|changed| !changed.contains(&index))
                }
                (None, None) => false,
            };
            let needs_saving = !is_unchanged && flow.graph.to_json() != graph.to_json();
            files[index].needs_saving = needs_saving;
        }
        Ok(())
    }

    /// The first release recorded only one digest of all files. If one file has changed since, one
    /// of its revisions gives that digest again. Otherwise all count as changed.
    async fn changed_since(&self, whole: &str, files: &[File]) -> Result<Range<usize>, FlowsError> {
        let graphs: Vec<_> = files.iter().map(|file| (&file.id, &file.graph)).collect();
        if names::digest(&value!(graphs)) == whole {
            return Ok(0..0);
        }
        for (index, file) in files.iter().enumerate().filter(|(_, file)| file.saved.is_some()) {
            for revision in self.flows.revisions(&file.id).await? {
                let mut before = graphs.clone();
                before[index].1 = &revision.graph;
                if names::digest(&value!(before)) == whole {
                    return Ok(index..index + 1);
                }
            }
        }
        Ok(0..files.len())
    }

    /// Checks the flows as they will be, before any is saved. The last file is the flow itself.
    async fn check_deployable(&self, files: &[File]) -> Result<(), FlowsError> {
        let Some(root) = files.last() else { return Ok(()) };
        let mut bundle = self.flows.bundle(Some(&root.id), root.next_graph()).await?;
        for file in files {
            let named = self.flows.bundle(Some(&file.id), file.next_graph()).await?;
            bundle.sub_flows.extend(named.sub_flows);
        }
        for file in files {
            bundle.sub_flows.insert(file.id.to_string(), file.next_graph().clone());
        }

        let named = bundle.graph.triggers().filter_map(|it| it.connection().map(Connection::new));
        let lacking = named.filter(|it| !self.flows.secrets.contains_key(it.name()));
        let lacking: Vec<_> = lacking.map(|it| it.with_toolkit(WEBHOOK_TOOLKIT)).collect();
        if !lacking.is_empty() {
            return Err(FlowsError::MissingConnections(lacking));
        }

        if let Some(saved) = root.saved.as_ref().filter(|_| !root.needs_saving) {
            // The findings that it has already do not stop it, but a new sub-flow may add none.
            let present = self.flows.bundle_of(saved).await?;
            let before = error_keys(self.flows.check(&present, true).diagnostics());
            let after = self.flows.check(&bundle, true);
            if !error_keys(after.diagnostics()).is_subset(&before) {
                return Err(FlowsError::Faults(after.diagnostics().into()));
            }
            bundle.known_errors = present.known_errors;
        }
        Ok(self.flows.engine.check_capabilities(&self.flows.compile(&bundle)?)?)
    }

    async fn save_file(
        &self,
        file: &File,
        saved_next: &BTreeMap<Text, Graph>,
    ) -> Result<(), FlowsError> {
        let File { id, graph, .. } = file;
        let mut options = SaveOptions::new().id(id);
        options.saved_next = saved_next.clone();
        let created = match &file.saved {
            Some(saved) if !file.needs_saving => saved.created,
            Some(saved) => {
                self.update(id, saved.version, graph.clone(), options).await?.flow.created
            }
            None => {
                let name = graph.name().map(Text::from).filter(|it| names::check_name(it).is_ok());
                let options = options.name(name.unwrap_or_else(|| id.clone()));
                self.create(graph.clone(), options).await?.flow.created
            }
        };
        let deployed: DeployedFile = (created, digest(graph));
        let last = self.flows.get::<DeployedFile>(&file_key(id)).await?;
        if last.is_none_or(|last| last.data != deployed) {
            self.flows.overwrite(&file_key(id), &deployed).await?;
        }
        Ok(())
    }

    /// The person vouches for their own files, and not for what an agent has saved in their place
    /// or beside them.
    async fn waive_for_files(
        &self,
        flow: SavedFlow,
        files: &[File],
    ) -> Result<SavedFlow, FlowsError> {
        let bundle = self.flows.bundle_of(&flow).await?;
        let is_from_file = |id: &Text| {
            let saved =
                if *id == flow.id { Some(&flow.graph) } else { bundle.sub_flows.get(id.as_str()) };
            files.iter().any(|file| file.id == *id && Some(&file.graph) == saved)
        };
        if bundle.waived || !bundle.agent_saves.keys().all(is_from_file) {
            return Ok(flow);
        }
        self.set_require_approval(&flow.id, flow.version, false).await
    }
}

impl File {
    /// The graph that its flow has after the deployment.
    fn next_graph(&self) -> &Graph {
        match &self.saved {
            Some(saved) if !self.needs_saving => &saved.graph,
            _ => &self.graph,
        }
    }
}
