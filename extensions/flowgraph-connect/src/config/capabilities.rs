use super::scrubbed::Scrubbed;
use crate::secrets::Scrubber;
use flowgraph::capability::{Code, Http, Model, ToolContract, Toolbox, Tools};
use std::sync::Arc;

/// What a [`Config`](super::Config) sets up, to give to an engine. Every secret of the file is
/// scrubbed from the results, errors and progress of each, and from the requests to the model.
///
/// MCP programs end when this and all that it has given out are dropped.
#[derive(Clone)]
pub struct Capabilities {
    pub(super) http: Option<Arc<dyn Http>>,
    pub(super) model: Option<Arc<dyn Model>>,
    pub(super) code: Option<Arc<dyn Code>>,
    tools: Option<Toolbox>,
    scrubber: Scrubber,
}

impl Capabilities {
    pub(super) fn new(scrubber: Scrubber) -> Self {
        Self { http: None, model: None, code: None, tools: None, scrubber }
    }

    #[cfg(any(feature = "gmail", feature = "mcp", feature = "slack"))]
    pub(super) fn with_tools(self, tools: impl Tools + 'static) -> Self {
        Self { tools: Some(self.tools.unwrap_or_default().with(tools)), ..self }
    }

    /// The HTTP client, if the feature `http` is on.
    pub fn http(&self) -> Option<impl Http + use<>> {
        self.wrap(self.http.clone())
    }

    /// The tools of Slack, Gmail and the MCP servers, if the file has any of them.
    pub fn tools(&self) -> Option<impl Tools + use<>> {
        self.wrap(self.tools.clone().map(Arc::new))
    }

    /// The models, if the file has `[models]`.
    pub fn model(&self) -> Option<impl Model + use<>> {
        self.wrap(self.model.clone())
    }

    /// What runs `code` nodes, if the feature `javascript` or `process` is on.
    pub fn code(&self) -> Option<impl Code + use<>> {
        self.wrap(self.code.clone())
    }

    /// Knows every secret of the file, for capabilities and logs of the host's own.
    pub fn scrubber(&self) -> &Scrubber {
        &self.scrubber
    }

    fn wrap<T: ?Sized>(&self, inner: Option<Arc<T>>) -> Option<Scrubbed<T>> {
        inner.map(|inner| Scrubbed { inner, scrubber: self.scrubber.clone() })
    }
}

/// The tools that a file gets by adding a connection, for `Engine::with_connectable_tools`.
pub fn built_in_tools() -> Vec<ToolContract> {
    vec![
        #[cfg(feature = "gmail")]
        crate::gmail::Gmail::contract(),
        #[cfg(feature = "slack")]
        crate::slack::Slack::contract(),
    ]
}

impl std::fmt::Debug for Capabilities {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Capabilities").finish_non_exhaustive()
    }
}
