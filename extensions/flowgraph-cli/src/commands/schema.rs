use crate::error::CliError;
use crate::output::{Exit, Output, say};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print the schema of one op instead
    #[arg(long)]
    ops: bool,
}

impl Args {
    pub(crate) fn execute(self, _: Output) -> Result<Exit, CliError> {
        say(format_args!(
            "{:#}",
            if self.ops { flowgraph_ops::ops_schema() } else { flowgraph::contract::flow_schema() }
        ));
        Ok(Exit::Done)
    }
}
