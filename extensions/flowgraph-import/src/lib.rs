//! Brings n8n workflows, tinyflows graphs and AgentSpec 1.0 agents across to flowgraph.
//!
//! What is translated gives the same result. What is not is named in a diagnostic, and fails the
//! run if it is reached. No credential is copied.
//!
//! ```
//! use flowgraph_import::{Format, ImportOptions, import};
//!
//! let workflow = r#"{
//!   "nodes": [
//!     {"name": "Start", "type": "n8n-nodes-base.manualTrigger"},
//!     {"name": "Tell the team", "type": "n8n-nodes-base.slack",
//!      "parameters": {"operation": "post", "text": "={{ $json.order.note }}"}}
//!   ],
//!   "connections": {"Start": {"main": [[{"node": "Tell the team", "index": 0}]]}}
//! }"#;
//! let imported = import(workflow.as_bytes(), &ImportOptions::new())?;
//!
//! assert_eq!(imported.format(), Format::N8n);
//! assert_eq!(imported.id("Tell the team"), Some("tell_the_team"));
//! let call = imported.graph().node("tell_the_team").unwrap();
//! assert_eq!(call.config()["tool"], "slack.post");
//! assert_eq!(call.config()["args"]["text"], "=item.order.note?");
//! // The host has yet to supply that tool.
//! assert!(!imported.is_runnable());
//! # Ok::<(), flowgraph_import::ImportError>(())
//! ```

mod agentspec;
mod detect;
mod draft;
mod functions;
mod jq;
mod js;
mod n8n;
mod runnable;
mod secrets;
mod tinyflows;
mod webhook;

use flowgraph::{Diagnostic, Graph, Limits, LoadError, Object, Value};

/// The most nodes of one flow, and a tenth of the most connections.
const MOST_NODES: usize = 5_000;
/// Room for the JavaScript parser at its bound on operators.
const STACK: usize = 64 << 20;

/// What a flow was imported from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// An n8n workflow.
    N8n,
    /// A tinyflows graph.
    Tinyflows,
    /// An AgentSpec 1.0 agent.
    AgentSpec,
}

/// Why no flow was made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ImportError {
    /// The file is not JSON or YAML, or is past a limit.
    #[error(transparent)]
    Load(#[from] LoadError),
    /// The document is none of the formats.
    #[error("this is no n8n workflow, tinyflows graph or AgentSpec; give the whole exported file")]
    UnknownFormat,
    /// The document is a flowgraph flow.
    #[error("this is a flowgraph flow already; use it as it is")]
    AlreadyAFlow,
    /// An AgentSpec of this version cannot be read.
    #[error("AgentSpec {0} is not supported; only 1.0 is, which has no JSONata")]
    UnsupportedVersion(String),
    /// [`ImportOptions::index`] is past the flows of the file, of which there are so many.
    #[error("the file has {0} flows; give an index below that")]
    NoSuchIndex(usize),
    /// The flow has too many nodes or connections.
    #[error(
        "the flow has more than {MOST_NODES} nodes, or ten times as many connections; split it"
    )]
    #[non_exhaustive]
    TooLarge,
    /// The thread that parses JavaScript did not start or end.
    #[error("the importer could not run: {0}")]
    Thread(#[source] std::io::Error),
}

/// How to import.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ImportOptions {
    limits: Limits,
    index: Option<usize>,
}

impl ImportOptions {
    /// The first flow of a file, under the default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Bounds the file.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Chooses one flow of a file that has several, from 0.
    pub fn index(self, index: usize) -> Self {
        Self { index: Some(index), ..self }
    }
}

/// An imported flow. It serializes as `{format, graph, ids, diagnostics, runnable}`.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Imported {
    format: Format,
    graph: Graph,
    ids: Object,
    diagnostics: Vec<Diagnostic>,
    runnable: bool,
}

impl Imported {
    /// What it was written in.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The flow. It is valid if it [is runnable](Self::is_runnable).
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The node whose first output port carries the first output of the source's node `name`.
    pub fn id(&self, name: &str) -> Option<&str> {
        self.ids[name].as_str()
    }

    /// [`Self::id`] for every name.
    pub fn ids(&self) -> &Object {
        &self.ids
    }

    /// What was not translated, or behaves otherwise. Each has the id of the new node, and the field
    /// of the source's.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Whether the flow needs nothing but connections and a model, and a mocked run on one empty
    /// item completes from each of its triggers. If not, a diagnostic says why.
    pub fn is_runnable(&self) -> bool {
        self.runnable
    }
}

/// Imports a file, and finds its format by itself.
pub fn import(file: &[u8], options: &ImportOptions) -> Result<Imported, ImportError> {
    let (document, left_over) = detect::read(file, &options.limits)?;
    let all = detect::flows(&document)?;
    let (format, flow) =
        all.get(options.index.unwrap_or(0)).ok_or(ImportError::NoSuchIndex(all.len()))?;
    let mut imported = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(STACK)
            .spawn_scoped(scope, || translate(*format, flow));
        let stopped = |_| ImportError::Thread(std::io::Error::other("it stopped"));
        thread.map_err(ImportError::Thread)?.join().map_err(stopped)?
    })?;
    let others = (all.len() > 1 && options.index.is_none()).then(|| {
        format!(
            "this is the first of the file's {} flows; import each of the others by its index",
            all.len()
        )
    });
    let text = left_over.then(|| "the text around the JSON was left out".into());
    imported.diagnostics.extend(
        [others, text].into_iter().flatten().map(|it| Diagnostic::warning(draft::IGNORED, it)),
    );
    Ok(imported)
}

fn translate(format: Format, flow: &Value) -> Result<Imported, ImportError> {
    let lists = [&flow["nodes"], &flow["agent"]["workflow"]];
    if lists.iter().any(|list| list.elements().len() > MOST_NODES) {
        return Err(ImportError::TooLarge);
    }
    let draft = match format {
        Format::N8n => n8n::import(flow)?,
        Format::Tinyflows => tinyflows::import(flow),
        Format::AgentSpec => agentspec::import(flow)?,
    };
    let mut imported = draft.finish(format);
    if format == Format::N8n {
        n8n::misses::guard(&mut imported);
    }
    runnable::judge(&mut imported);
    Ok(imported)
}
