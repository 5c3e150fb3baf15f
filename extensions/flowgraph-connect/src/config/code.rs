//! `[code]`.

use super::Capabilities;
use super::reader::{Entry, Read};
use crate::code::{CodeRunner, CodeRunnerBuilder as Builder};
use flowgraph::capability::{CallContext, Code, CodeRequest, async_trait};
use flowgraph::{Failure, Value};
use std::sync::Arc;

#[derive(Clone, Default)]
pub(super) struct Languages {
    builder: Builder,
    /// The same with neither Python nor a shell.
    sandbox: Builder,
    without_javascript: bool,
}

impl Languages {
    pub(super) fn read(entry: &Entry<'_>) -> Read<Self> {
        entry.only(&[
            "timeout",
            "max_result_size",
            "javascript",
            "max_memory",
            "max_concurrency",
            "python",
            "shell",
            "env",
            "plain_env",
            "directory",
        ])?;
        let builder =
            entry.set(Builder::default(), "timeout", Entry::duration, Builder::timeout)?;
        let builder =
            entry.set(builder, "max_result_size", Entry::count, Builder::max_result_size)?;
        #[cfg(feature = "javascript")]
        let builder = entry.set(builder, "max_memory", Entry::count, Builder::max_memory)?;
        #[cfg(feature = "javascript")]
        let builder =
            entry.set(builder, "max_concurrency", Entry::count, Builder::max_concurrency)?;
        let sandbox = builder.clone();
        #[cfg(feature = "process")]
        let builder = programs(builder, entry)?;
        let without_javascript = entry.optional("javascript", Entry::flag)? == Some(false);
        Ok(Self { builder, sandbox, without_javascript })
    }

    pub(super) fn only_javascript(&self) -> Self {
        Self { builder: self.sandbox.clone(), ..self.clone() }
    }

    pub(super) fn add_to(&self, mut capabilities: Capabilities) -> Capabilities {
        let runner = self.builder.clone().build();
        capabilities.code = Some(match self.without_javascript {
            true => Arc::new(WithoutJavaScript(runner)),
            false => Arc::new(runner),
        });
        capabilities
    }
}

#[cfg(feature = "process")]
fn programs(mut builder: Builder, entry: &Entry<'_>) -> Read<Builder> {
    for (name, value) in entry.named("plain_env")? {
        builder = builder.env(name, value.text()?);
    }
    for (name, value) in entry.named("env")? {
        builder = builder.secret_env(name, value.secret()?);
    }
    let builder = entry.set(builder, "python", Entry::program, Builder::python)?;
    let builder = entry.set(builder, "shell", Entry::program, Builder::shell)?;
    entry.set(builder, "directory", Entry::path, Builder::current_dir)
}

struct WithoutJavaScript(CodeRunner);

#[async_trait]
impl Code for WithoutJavaScript {
    fn supports(&self, language: &str) -> bool {
        language != "javascript" && self.0.supports(language)
    }

    async fn run(&self, request: CodeRequest, context: &CallContext) -> Result<Value, Failure> {
        if request.language() == "javascript" {
            let message = "JavaScript is turned off: remove `javascript = false` from the config";
            return Err(Failure::new("unknown_language", message));
        }
        self.0.run(request, context).await
    }
}
