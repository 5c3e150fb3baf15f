use crate::config;
use crate::error::CliError;
use crate::files::{self, Neighbours};
use crate::limits;
use crate::output::{Exit, Output, note, say, tell};
use crate::rows::quotation;
use flowgraph::messages::nearest;
use flowgraph::{Graph, Value, value};
use flowgraph_exec::Engine;
use flowgraph_exec::mock::Case;
use flowgraph_store::MemoryStore;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Case files, or folders of them, with their subfolders
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Test this flow in place of the one in each case
    #[arg(long, value_name = "FILE")]
    flow: Option<PathBuf>,
}

/// The files that the paths lead to.
#[derive(Default)]
struct Found {
    cases: Vec<PathBuf>,
    /// Those of the folders that are no cases, such as flows and inputs.
    others: Vec<PathBuf>,
    /// Links can lead to a folder twice.
    folders: HashSet<PathBuf>,
}

impl Found {
    fn add(&mut self, path: &Path) -> Result<(), CliError> {
        if !path.is_dir() {
            self.cases.push(path.into());
            return Ok(());
        }
        self.add_folder(path)?;
        let folder = path.canonicalize().map_err(CliError::file(path))?;
        let is_inside = |case: &PathBuf| {
            case.starts_with(path) || case.canonicalize().is_ok_and(|it| it.starts_with(&folder))
        };
        if !self.cases.iter().any(is_inside) {
            return Err(CliError::Usage(format!("{} holds no case files", path.display())));
        }
        Ok(())
    }

    fn add_folder(&mut self, folder: &Path) -> Result<(), CliError> {
        if !self.folders.insert(folder.canonicalize().map_err(CliError::file(folder))?) {
            return Ok(());
        }
        let entries = std::fs::read_dir(folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = entries.map_err(CliError::file(folder))?;
        paths.sort();
        for path in paths {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            if path.is_dir() {
                if !name.starts_with('.') {
                    self.add_folder(&path)?;
                }
            } else if [".json", ".yaml", ".yml"].iter().any(|ending| name.ends_with(ending)) {
                if may_be_case(&path) { self.cases.push(path) } else { self.others.push(path) }
            }
        }
        Ok(())
    }
}

/// A case that cannot be read, or has a slip in a key, must fail and not be passed over.
fn may_be_case(path: &Path) -> bool {
    let Ok(document) = files::document(path) else { return true };
    let is_of_case = |key: &str| {
        matches!(key, "flow" | "mocks")
            || key.starts_with("expect")
            || nearest(key, ["expect"]).is_some()
    };
    let mut objects = document.elements().iter().chain([&document]);
    document.is_null() || objects.any(|object| object.members().any(|(key, _)| is_of_case(key)))
}

impl Args {
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        let graph = self.flow.as_deref().map(files::graph).transpose()?;
        let mut found = Found::default();
        self.paths.iter().try_for_each(|path| found.add(path))?;
        let Found { cases: paths, others, .. } = found;
        let engine = config::read(None, true)?.equip(limits::engine(), MemoryStore::new()).await;
        let engine = engine.map_err(|error| config::fault(None, error))?;
        let mut failures = Vec::new();
        for path in &paths {
            if let Err(fault) = self.check(&engine, path, graph.clone()).await {
                note(format_args!("FAIL {}", path.display()));
                note(quotation(&fault));
                failures
                    .push(value!({"file": path.to_string_lossy(), "message": fault.to_string()}));
            }
        }
        let (passed, failed) = (paths.len() - failures.len(), failures.len());
        if output.json {
            let skipped: Value = others.iter().map(|path| path.display().to_string()).collect();
            say(
                value!({"passed": passed, "failed": failed, "failures": failures, "skipped": skipped}),
            );
        } else {
            for path in &others {
                tell(format_args!("skipped {}, which is no case", path.display()));
            }
            tell(format_args!("{passed} passed, {failed} failed"));
        }
        Ok(Exit::faulty_if(failed > 0))
    }

    async fn check(
        &self,
        engine: &Engine,
        path: &Path,
        graph: Option<Graph>,
    ) -> Result<(), Box<dyn std::error::Error>> {
        let mut case = files::document(path)?;
        // A case may name its flow's file, from its own folder.
        let own = case["flow"].as_str().map(|file| path.with_file_name(file));
        let file = self.flow.clone().or(own);
        let graph = graph.map(Ok).or_else(|| file.as_deref().map(files::graph)).transpose()?;
        if let (Value::Object(case), Some(graph)) = (&mut case, graph) {
            case.insert("flow", graph);
        }
        let engine = engine.clone().with_resolver(Neighbours::of(file.as_deref().unwrap_or(path)));
        Ok(Case::try_from(&case)?.check(&engine).await?)
    }
}
