use crate::error::CliError;
use crate::output::{Exit, Output, note, say, to_value};
use crate::{files, limits};
use flowgraph_import::{ImportOptions, import};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The exported file, or - for standard input
    file: PathBuf,
    /// Which flow of a file that has several, from 0
    #[arg(long)]
    index: Option<usize>,
    /// Print YAML, not JSON
    #[arg(long)]
    yaml: bool,
}

impl Args {
    pub(crate) fn execute(self, output: Output) -> Result<Exit, CliError> {
        let options = ImportOptions::new().limits(limits::get().clone());
        let options = self.index.into_iter().fold(options, ImportOptions::index);
        let imported =
            import(&files::bytes(&self.file)?, &options).map_err(CliError::file(&self.file))?;
        if output.json {
            say(to_value(&imported));
        } else {
            let graph = imported.graph();
            say(if self.yaml { graph.to_yaml() } else { graph.to_json() }.trim_end());
            imported.diagnostics().iter().for_each(note);
            note(format_args!(
                "nodes: {}, warnings: {}, runnable: {}",
                graph.nodes().count(),
                imported.diagnostics().len(),
                if imported.is_runnable() { "yes" } else { "no" }
            ));
        }
        Ok(Exit::Done)
    }
}
