//! The commands, one a file.

mod diff;
mod draw;
mod edit;
mod kinds;
mod merge;
mod run;
mod schema;
mod validate;

use crate::error::CliError;
use crate::output::{Exit, Output};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run a flow
    Run(Box<run::Args>),
    /// Find every fault of a flow
    Validate(validate::Args),
    /// Apply a batch of ops to a flow
    Edit(edit::Args),
    /// Show what differs between two flows
    Diff(diff::Args),
    /// Combine two edits of one flow and print the result
    Merge(merge::Args),
    /// List the node kinds, or show one
    Kinds(kinds::Args),
    /// Print the JSON Schema of a flow's file
    Schema(schema::Args),
    /// Print a picture of a flow
    Draw(draw::Args),
}

impl Command {
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        match self {
            Self::Run(args) => args.execute(output).await,
            Self::Validate(args) => args.execute(output),
            Self::Edit(args) => args.execute(output),
            Self::Diff(args) => args.execute(output),
            Self::Merge(args) => args.execute(output),
            Self::Kinds(args) => args.execute(output),
            Self::Schema(args) => args.execute(output),
            Self::Draw(args) => args.execute(output),
        }
    }
}
