//! The commands, one a file.

mod run;
mod validate;

use crate::error::CliError;
use crate::output::{Exit, Output};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run a flow
    Run(Box<run::Args>),
    /// Find every fault of a flow
    Validate(validate::Args),
}

impl Command {
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        match self {
            Self::Run(args) => args.execute(output).await,
            Self::Validate(args) => args.execute(output),
        }
    }
}
