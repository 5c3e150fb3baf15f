//! What a run starts with.

use crate::error::CliError;
use crate::files;
use flowgraph::{Graph, Value};
use flowgraph_host::StartOptions;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct StartArgs {
    /// One starting item, or an array of them [default: {}]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Give a declared input, as JSON or as plain text
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Start at this trigger
    #[arg(long, value_name = "NODE")]
    trigger: Option<String>,
}

impl StartArgs {
    pub(crate) fn options(&self, graph: &Graph) -> Result<StartOptions, CliError> {
        let given = self.input.as_deref().map(items).transpose()?;
        let options = given.into_iter().fold(StartOptions::new(), StartOptions::items);
        let set = |options: StartOptions, (name, text): &(String, String)| {
            options.set_input(name, input_value(graph, name, text))
        };
        Ok(self.trigger.iter().fold(self.set.iter().fold(options, set), StartOptions::trigger))
    }
}

pub(crate) fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("it needs a `=`")
}

pub(crate) fn items(path: &std::path::Path) -> Result<Vec<Value>, CliError> {
    Ok(match files::document(path)? {
        Value::Array(items) => items.into_vec(),
        item => vec![item],
    })
}

/// JSON if it is JSON, but `zip=12345` stays text where the flow declares a string.
pub(crate) fn input_value(graph: &Graph, name: &str, text: &str) -> Value {
    let wants_text = graph.as_object()["inputs"][name]["schema"]["type"] == "string";
    let parsed = text.parse::<Value>().ok().filter(|value| !wants_text || value.as_str().is_some());
    parsed.unwrap_or_else(|| text.into())
}

pub(crate) fn duration(text: &str) -> Result<std::time::Duration, &'static str> {
    flowgraph::parse_duration(text).ok_or("write it as 500ms or 30s")
}
