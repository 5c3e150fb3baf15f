use crate::error::CliError;
use crate::export::{PluginPart, Project, Source};
use crate::files::{self, Neighbours};
use crate::flow_file::FlowFile;
use crate::limits;
use crate::output::{Exit, Output, note};
use flowgraph::capability::FlowResolver;
use flowgraph::{Graph, value};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The flow, as JSON or YAML
    flow: PathBuf,
    /// A folder that is empty or does not exist
    dir: PathBuf,
    /// Make the service ask a person before each write
    #[arg(long)]
    require_approval: bool,
    /// The flow uses plugins: export it although it cannot be checked here, and say what to add
    #[arg(long)]
    plugins: bool,
    /// Copy the engine from this checkout [default: the one that this program was built from]
    #[arg(long, value_name = "DIR")]
    engine: Option<PathBuf>,
    /// Depend on the engine in this git repository, and copy nothing
    #[arg(long, value_name = "URL", conflicts_with = "engine")]
    git: Option<String>,
}

/// Keeps each sub-flow that it is asked for.
struct Recorder(Neighbours, Arc<Mutex<BTreeMap<String, Graph>>>);

impl FlowResolver for Recorder {
    fn resolve(&self, id: &str) -> Option<Graph> {
        let graph = self.0.resolve(id)?;
        self.1.lock().unwrap_or_else(PoisonError::into_inner).insert(id.into(), graph.clone());
        Some(graph)
    }
}

impl Args {
    pub(crate) fn execute(self, output: Output) -> Result<Exit, CliError> {
        if std::fs::read_dir(&self.dir).map_or(self.dir.exists(), |mut all| all.next().is_some()) {
            return Err(CliError::Usage(format!(
                "{} is not an empty folder; name another",
                self.dir.display()
            )));
        }
        let file = FlowFile::read(&self.flow)?;
        let found = Arc::new(Mutex::new(BTreeMap::new()));
        let engine = limits::engine()
            .with_resolver(Recorder(Neighbours::of(&self.flow), Arc::clone(&found)));
        let (plugin_parts, report) = PluginPart::find(&file.graph, &engine);
        let sub_flows = found.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let to_add = |part: &PluginPart| note(format_args!("its host has to add {part}"));
        if self.plugins {
            let mut others = report.diagnostics().to_vec();
            others.retain(|finding| !PluginPart::CODES.contains(&finding.code()));
            file.show(&others);
            plugin_parts.iter().for_each(to_add);
        } else if let Err(error) = file.compile(&engine, output) {
            if !plugin_parts.is_empty() {
                note(format_args!("if the flow uses plugins, export it with --plugins"));
                plugin_parts.iter().for_each(to_add);
            }
            return Err(error.into());
        }
        let project = Project {
            id: files::stem(&self.flow),
            connections: report.connections().map(|it| it.connection().clone()).collect(),
            models: report.into_parts().0.flows,
            sub_flows,
            plugin_parts,
            graph: file.graph,
            require_approval: self.require_approval,
            source: self
                .git
                .map_or_else(|| Source::checkout(self.engine), |url| Ok(Source::Git(url)))?,
        };
        project.write(&self.dir)?;
        let dir = self.dir.to_string_lossy();
        Ok(output.result(
            value!({"dir": dir, "plugins": project.plugin_parts}),
            format!("the service is in {dir}; its README.md says how to run it"),
        ))
    }
}
