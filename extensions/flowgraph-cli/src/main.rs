//! The `flowgraph` binary: wiring and printing.

mod bulk;
mod commands;
mod config;
mod driving;
mod error;
mod examples;
mod export;
mod files;
mod flow_file;
mod host;
mod identity;
mod limits;
mod locate;
mod output;
mod page;
mod progress;
mod render;
mod rows;
mod run_filter;
mod service;
mod settled;
mod starting;
mod storage;
mod telemetry;
mod temporal;

use clap::{CommandFactory, FromArgMatches, Parser};
use commands::Command;
use error::CliError;
use output::Output;

/// Checks and runs agent workflows.
///
/// Exit status: 0 done; 1 the run failed or the flow has errors; 2 bad usage or an unreadable file;
/// 3 the run is waiting.
#[derive(Parser)]
#[command(name = "flowgraph", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object and never prompt
    #[arg(long, global = true)]
    json: bool,
    /// Change a limit, such as items=5000000
    #[arg(long, global = true, value_name = "NAME=NUMBER", value_parser = limits::parse)]
    set_limit: Vec<(String, u64)>,
    /// Work in this tenant's part of the database
    #[arg(long, global = true, value_name = "NAME")]
    scope: Option<flowgraph::Scope>,
}

fn main() -> std::process::ExitCode {
    let matches = examples::add_to(Cli::command()).try_get_matches();
    let (output, result) = match matches.and_then(|it| Cli::from_arg_matches(&it)) {
        // clap keeps only those after the command, if there are some on each side of it.
        Ok(cli) if cli.set_limit.len() < limits::times_given() => {
            let advice = "give every --set-limit after the command";
            (Output { json: cli.json }, Err(CliError::Usage(advice.into())))
        }
        Ok(cli) => {
            limits::set(&cli.set_limit);
            storage::set_scope(cli.scope);
            let output = Output { json: cli.json };
            let result = execute(cli.command, output);
            telemetry::end_export();
            (output, result)
        }
        Err(error) if error.use_stderr() && std::env::args_os().any(|arg| arg == "--json") => {
            let text = error.to_string();
            (
                Output { json: true },
                Err(CliError::Usage(text.trim().trim_start_matches("error: ").into())),
            )
        }
        Err(error) => error.exit(),
    };
    let exit = result.unwrap_or_else(|error| {
        output.error(&error);
        error.exit()
    });
    (exit as u8).into()
}

/// Only a server has work for several threads.
fn execute(command: Command, output: Output) -> Result<output::Exit, CliError> {
    if matches!(command, Command::Serve(_) | Command::Worker(_)) {
        telemetry::prepare_export()?;
    }
    let mut builder = match command {
        Command::Serve(_) | Command::Mcp(_) | Command::Worker(_) => {
            tokio::runtime::Builder::new_multi_thread()
        }
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let runtime = builder.enable_all().thread_stack_size(8 << 20).build();
    runtime
        .map_err(|error| CliError::Usage(format!("cannot start: {error}")))?
        .block_on(command.execute(output))
}
