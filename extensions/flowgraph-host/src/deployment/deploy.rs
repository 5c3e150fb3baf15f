//! Checking, saving and enabling the files of a deployment.

use super::files::{self, Deployment, File};
use super::options::DeployOptions;
use crate::base::{Actor, FlowsError, error_keys, names, optional, retry_races};
use crate::flows::{Editor, Library, SaveOptions};
use crate::triggers::Dispatcher;
use flowgraph::capability::Connection;
use flowgraph::trigger::WEBHOOK_TOOLKIT;
use flowgraph::{Graph, Text, value};
use flowgraph_store::{SavedFlow, StoreError};
use std::collections::BTreeMap;

/// A person who deploys flows for a dispatcher to serve.
pub(crate) struct Deployer<'a> {
    dispatcher: &'a Dispatcher,
    library: &'a Library,
    editor: Editor<'a>,
}

impl<'a> Deployer<'a> {
    pub(crate) fn new(dispatcher: &'a Dispatcher, person: &'a Actor) -> Self {
        let library = dispatcher.library();
        Self { dispatcher, library, editor: Editor { library, actor: person } }
    }

    pub(crate) async fn deploy(
        &self,
        id: &str,
        graph: Graph,
        options: &DeployOptions,
    ) -> Result<SavedFlow, FlowsError> {
        let graph = options.apply_inputs(graph)?;
        // Another process may be deploying it too.
        let is_race = |error: &StoreError| {
            matches!(error, StoreError::FlowConflict(_) | StoreError::Exists(_))
        };
        retry_races(is_race, || self.deploy_once(id, &graph, options)).await
    }

    async fn deploy_once(
        &self,
        id: &str,
        graph: &Graph,
        options: &DeployOptions,
    ) -> Result<SavedFlow, FlowsError> {
        let graphs = options.with_sub_flows(id, graph);
        let whole_digest = names::digest(&value!(graphs));
        let saved = optional(self.library.saved.flow(id).await)?;
        let last = Deployment::last(self.library, id).await?.filter(|last| match &saved {
            Some(flow) => flow.created == last.flow_created,
            None => last.digest == whole_digest,
        });

        let files = files::compare(self.library, graphs, last.as_ref()).await?;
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

        let mut flow = self.library.flow(id).await?;
        if let Some(identity) = &options.identity {
            self.library.set_identity(&flow, identity).await?;
        }
        let option_is_new =
            last.as_ref().is_none_or(|last| last.require_approval != options.require_approval);
        if option_is_new && options.require_approval && !flow.require_approval {
            flow = self.editor.set_require_approval(id, flow.version, true).await?;
        }
        // A new file replaces an agent's work, and with it the reason for the floor.
        let is_renewed = !flow.require_approval && has_changes && saved.is_some();
        if !options.require_approval && (option_is_new || is_renewed) {
            flow = self.waive_for_files(flow, &files).await?;
        }
        if last.is_none() && !flow.enabled {
            flow = self.editor.enable(id, flow.version).await?;
        }
        let deployment = Deployment {
            flow_created: flow.created,
            require_approval: options.require_approval,
            digest: whole_digest,
        };
        if last.as_ref() != Some(&deployment) {
            deployment.record(self.library, id).await?;
        }
        Ok(flow)
    }

    /// Checks the flows as they will be, before any is saved. The last file is the flow itself.
    async fn check_deployable(&self, files: &[File]) -> Result<(), FlowsError> {
        let Some(root) = files.last() else { return Ok(()) };
        let mut bundle = self.library.bundle(Some(&root.id), root.next_graph()).await?;
        for file in files {
            let named = self.library.bundle(Some(&file.id), file.next_graph()).await?;
            bundle.sub_flows.extend(named.sub_flows);
        }
        for file in files {
            bundle.sub_flows.insert(file.id.to_string(), file.next_graph().clone());
        }

        let named = self
            .library
            .triggers_of(&bundle.graph)
            .filter_map(|it| it.connection().map(Connection::new));
        let lacking = named.filter(|it| self.dispatcher.webhook_secret(it.name()).is_none());
        let lacking: Vec<_> = lacking.map(|it| it.with_toolkit(WEBHOOK_TOOLKIT)).collect();
        if !lacking.is_empty() {
            return Err(FlowsError::MissingConnections(lacking));
        }

        if let Some(saved) = root.saved.as_ref().filter(|_| !root.needs_saving) {
            // The findings that it has already do not stop it, but a new sub-flow may add none.
            let present = self.library.bundle_of(saved).await?;
            let before = error_keys(self.library.check(&present, true).diagnostics());
            let after = self.library.check(&bundle, true).without_outages();
            if !error_keys(after.diagnostics()).is_subset(&before) {
                return Err(FlowsError::Faults(after.diagnostics().into()));
            }
            bundle.known_errors = present.known_errors;
        }
        self.library.check_runnable(&bundle)
    }

    async fn save_file(
        &self,
        file: &File,
        saved_next: &BTreeMap<Text, Graph>,
    ) -> Result<(), FlowsError> {
        let File { id, graph, .. } = file;
        let mut options = SaveOptions::new().id(id);
        options.saved_next = saved_next.clone();
        options.tolerates_outages = true;
        let created = match &file.saved {
            Some(saved) if !file.needs_saving => saved.created,
            Some(saved) => {
                self.editor.update(id, saved.version, graph.clone(), options).await?.flow.created
            }
            None => {
                let name = graph.name().map(Text::from).filter(|it| names::check_name(it).is_ok());
                let options = options.name(name.unwrap_or_else(|| id.clone()));
                self.editor.create(graph.clone(), options).await?.flow.created
            }
        };
        file.record(self.library, created).await
    }

    /// The person vouches for their own files, and not for what an agent has saved in their place
    /// or beside them.
    async fn waive_for_files(
        &self,
        flow: SavedFlow,
        files: &[File],
    ) -> Result<SavedFlow, FlowsError> {
        let bundle = self.library.bundle_of(&flow).await?;
        let is_from_file = |id: &Text| {
            let saved =
                if *id == flow.id { Some(&flow.graph) } else { bundle.sub_flows.get(id.as_str()) };
            files.iter().any(|file| file.id == *id && Some(&file.graph) == saved)
        };
        if bundle.waived || !bundle.agent_saves.keys().all(is_from_file) {
            return Ok(flow);
        }
        self.editor.set_require_approval(&flow.id, flow.version, false).await
    }
}
