use crate::error::CliError;
use crate::files;
use crate::output::{Exit, Output, say};
use flowgraph::value;
use flowgraph_draw::{Drawing, mermaid};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The flow, as JSON or YAML
    flow: PathBuf,
    /// Print SVG, and not Mermaid
    #[arg(long)]
    svg: bool,
}

impl Args {
    pub(crate) fn execute(self, output: Output) -> Result<Exit, CliError> {
        let graph = files::graph(&self.flow)?;
        let (key, picture) = if self.svg {
            ("svg", Drawing::new(&graph).to_svg())
        } else {
            ("mermaid", mermaid(&graph))
        };
        if output.json {
            say(value!({key: picture}));
        } else {
            say(picture.trim_end());
        }
        Ok(Exit::Done)
    }
}
