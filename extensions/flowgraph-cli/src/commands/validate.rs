use crate::error::CliError;
use crate::files;
use crate::host::MockArgs;
use crate::output::{Exit, Output, note, say};
use flowgraph::value;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The flow, as JSON or YAML
    flow: PathBuf,
    #[command(flatten)]
    mocks: MockArgs,
}

impl Args {
    pub(crate) fn execute(self, output: Output) -> Result<Exit, CliError> {
        let graph = files::graph(&self.flow)?;
        let report = self.mocks.engine(&self.flow)?.validator().validate(&graph);
        if output.json {
            say(value!({"diagnostics": report.diagnostics()}));
        } else if report.diagnostics().is_empty() {
            say("no findings");
        } else {
            report.diagnostics().iter().for_each(note);
        }
        Ok(if report.has_errors() { Exit::Faulty } else { Exit::Done })
    }
}
