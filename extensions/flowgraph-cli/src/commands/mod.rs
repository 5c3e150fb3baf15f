//! The commands, one a file.

mod answer;
mod build;
mod cancel;
mod complete;
mod completions;
mod diff;
mod drafts;
mod draw;
mod dry_run;
mod edit;
mod export;
mod flows;
mod fork;
mod import;
mod kinds;
mod mcp;
mod merge;
mod message;
mod recheck;
mod release_keys;
mod resume;
mod review;
mod run;
mod runs;
mod schema;
mod serve;
mod show;
mod store;
mod test;
mod validate;
mod worker;

use crate::error::CliError;
use crate::output::{Exit, Output};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run a flow
    Run(Box<run::Args>),
    /// Go on with a stored run, unless it needs tools that only its own host has
    Resume(resume::Args),
    /// Answer a request of a stored run, and go on with it if its tools are here
    Answer(answer::Args),
    /// Give a pending call its result, and go on with its run if its tools are here
    Complete(complete::Args),
    /// Write to an agent of a stored run
    Message(message::Args),
    /// Cancel a stored run
    Cancel(cancel::Args),
    /// Let later runs have the items whose dedup keys a failed or cancelled run has kept
    ReleaseKeys(release_keys::Args),
    /// List the stored runs, newest first
    Runs(runs::Args),
    /// Show what a stored run did
    Show(show::Args),
    /// Repeat a stored run on an edited flow, reusing the calls that are unchanged
    Fork(fork::Args),
    /// Show what a draft changes, or ask a model what would improve the flow of a completed run
    Review(review::Args),
    /// Run case files with their mocks
    Test(test::Args),
    /// Find every fault of a flow
    Validate(validate::Args),
    /// List the saved flows that have got errors since they were saved, as after an upgrade
    Recheck(recheck::Args),
    /// Try every branch of a flow on made-up values, and call nothing
    DryRun(dry_run::Args),
    /// Apply a batch of ops to a flow
    Edit(edit::Args),
    /// Show what differs between two flows
    Diff(diff::Args),
    /// Combine two edits of one flow and print the result
    Merge(merge::Args),
    /// Bring an n8n workflow, a tinyflows graph or an AgentSpec across, and print the flow
    Import(import::Args),
    /// List the node kinds, or show one
    Kinds(kinds::Args),
    /// Print the JSON Schema of a flow's file
    Schema(schema::Args),
    /// Print a picture of a flow
    Draw(draw::Args),
    /// Serve webhooks, schedules, Slack approvals and the HTTP API
    Serve(Box<serve::Args>),
    /// Perform the calls of runs on Temporal
    Worker(worker::Args),
    /// Write a standalone Rust service that runs one flow
    Export(export::Args),
    /// Let an MCP client build, test and repair flows
    Mcp(mcp::Args),
    /// Let the configured model make a draft
    Build(build::Args),
    /// Back up, encrypt or clean a database
    #[command(subcommand)]
    Store(store::Command),
    /// Print the script that completes this command in a shell
    Completions(completions::Args),
    #[command(flatten)]
    Flows(flows::Command),
    #[command(flatten)]
    Drafts(drafts::Command),
}

impl Command {
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        match self {
            Self::Run(args) => args.execute(output).await,
            Self::Resume(args) => args.execute(output).await,
            Self::Answer(args) => args.execute(output).await,
            Self::Complete(args) => args.execute(output).await,
            Self::Message(args) => args.execute(output).await,
            Self::Review(args) => args.execute(output).await,
            Self::Cancel(args) => args.execute(output).await,
            Self::ReleaseKeys(args) => args.execute(output).await,
            Self::Runs(args) => args.execute(output).await,
            Self::Show(args) => args.execute(output).await,
            Self::Fork(args) => args.execute(output).await,
            Self::Test(args) => args.execute(output).await,
            Self::Validate(args) => args.execute(output).await,
            Self::Recheck(args) => args.execute(output).await,
            Self::Edit(args) => args.execute(output).await,
            Self::DryRun(args) => args.execute(output).await,
            Self::Serve(args) => args.execute(output).await,
            Self::Worker(args) => args.execute(output).await,
            Self::Export(args) => args.execute(output),
            Self::Mcp(args) => args.execute().await,
            Self::Build(args) => args.execute(output).await,
            Self::Store(command) => command.execute(output).await,
            Self::Flows(command) => command.execute(output).await,
            Self::Drafts(command) => command.execute(output).await,
            Self::Completions(args) => Ok(args.execute(output)),
            Self::Diff(args) => args.execute(output),
            Self::Merge(args) => args.execute(output),
            Self::Import(args) => args.execute(output),
            Self::Kinds(args) => args.execute(output),
            Self::Schema(args) => args.execute(output),
            Self::Draw(args) => args.execute(output),
        }
    }
}
