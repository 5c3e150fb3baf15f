//! `CodeRunner`, in each language.

#[cfg(feature = "javascript")]
mod caps;
#[cfg(feature = "javascript")]
mod javascript;
#[cfg(feature = "javascript")]
mod locales;
#[cfg(feature = "javascript")]
mod parsing;
#[cfg(all(feature = "process", unix))]
mod printed;
#[cfg(feature = "process")]
mod python;
#[cfg(all(feature = "process", unix))]
mod shell;
#[cfg(feature = "javascript")]
mod syntax;

use flowgraph::capability::{CallContext, Code, CodeRequest};
use flowgraph::{Failure, Object, Value};
use flowgraph_connect::code::CodeRunner;
use futures::channel::mpsc::{UnboundedReceiver, unbounded};

fn request(language: &str, source: &str, item: impl Into<Value>) -> CodeRequest {
    Object::new().with("language", language).with("source", source).with("item", item).into()
}

fn once(language: &str, source: &str, items: Value) -> CodeRequest {
    request(language, source, &items[0]).as_object().clone().with("items", items).into()
}

async fn run(runner: &CodeRunner, request: CodeRequest) -> Result<Value, Failure> {
    runner.run(request, &CallContext::new("key")).await
}

/// The stream of progress ends when the last holder of the context has let go of it.
fn watched() -> (CallContext, UnboundedReceiver<Value>) {
    let (sender, progress) = unbounded();
    let sink = move |update| sender.unbounded_send(update).unwrap_or_default();
    (CallContext::new("key").with_progress(sink), progress)
}

#[tokio::test]
async fn python_and_shell_are_off_by_default() {
    let runner = CodeRunner::new();
    for language in ["python", "shell", "ruby"] {
        assert!(!runner.supports(language));
        let failure = run(&runner, request(language, "", 1)).await.unwrap_err();
        assert_eq!(failure.code(), "unknown_language");
    }
}
