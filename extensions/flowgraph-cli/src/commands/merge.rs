use crate::error::CliError;
use crate::files;
use crate::flow_file::FlowFile;
use crate::output::{Exit, Output, note, say, to_value};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The flow that both sides started from
    base: PathBuf,
    /// One side's flow; it wins each conflict
    ours: PathBuf,
    /// The other side's flow
    theirs: PathBuf,
}

impl Args {
    pub(crate) fn execute(self, output: Output) -> Result<Exit, CliError> {
        let ours = FlowFile::read(&self.ours)?;
        let merged = flowgraph_ops::merge(
            &files::graph(&self.base)?,
            &ours.graph,
            &files::graph(&self.theirs)?,
        );
        if output.json {
            say(to_value(&merged));
        } else {
            ours.print(merged.graph());
            merged
                .conflicts()
                .iter()
                .for_each(|conflict| note(format_args!("conflict: {conflict}")));
        }
        Ok(Exit::faulty_if(!merged.conflicts().is_empty()))
    }
}
