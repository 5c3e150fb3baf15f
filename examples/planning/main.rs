//! Feature planning with Plan then Execute. An agent clarifies the request with you, two more plan
//! it and weigh its risks in parallel, and once you have sealed the plan a fourth saves a brief.
//!
//! `cargo run --example planning [FEATURE]`
//!
//! The model is scripted, unless the environment names a real one as for the triage example.

#[path = "../triage/real.rs"]
mod real;
mod scripted;

use flowgraph::{Graph, value};
use flowgraph_connect::terminal::{TerminalApprover, printable};
use flowgraph_exec::{Engine, RunOptions, Status};
use flowgraph_store::MemoryStore;

type Error = Box<dyn std::error::Error>;

#[tokio::main]
async fn main() -> Result<(), Error> {
    let feature = std::env::args().nth(1).unwrap_or("Let customers export their orders".into());
    let engine = Engine::new().with_approver(TerminalApprover::new());
    let engine = match real::named(real::environment)? {
        Some((provider, model)) => engine.with_model(real::models(provider, &model)?),
        None => engine.with_model(scripted::ScriptedModel),
    };
    println!("\n{}", printable(&plan(engine, &feature).await?));
    Ok(())
}

/// Gives the brief.
async fn plan(engine: Engine, feature: &str) -> Result<String, Error> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("limits.md"), "An export may have a million rows.\n")?;
    let engine = engine
        .with_tools(flowgraph_example_toolkit::notes(folder.path()))
        .with_artifacts(MemoryStore::new());
    let flow = engine.compile(&include_str!("planning.yaml").parse::<Graph>()?)?;
    let outcome = engine.run(&flow, RunOptions::new().input(value!({"feature": feature})))?.await;
    for (node, spent) in outcome.usage().nodes() {
        let (models, tools) = (spent.model_calls(), spent.tool_calls());
        println!("{node}: {models} model calls, {tools} tool calls, {} tokens", spent.tokens());
    }
    match (outcome.status(), outcome.error()) {
        (Status::Completed, _) => Ok(std::fs::read_to_string(folder.path().join("brief.md"))?),
        (_, Some(error)) => Err(error.to_string().into()),
        (status, None) => Err(format!("the run is {status}, and nothing was written").into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use flowgraph::capability::{Answer, Approver, CallContext, Request, RequestKind, async_trait};

    /// Sends the first plan back.
    struct Reviewer;

    #[async_trait]
    impl Approver for Reviewer {
        async fn ask(&self, request: Request, _: &CallContext) -> Option<Answer> {
            Some(match request.kind() {
                RequestKind::Question => Answer::value("CSV"),
                _ if request.subject().as_str()?.contains("4.") => Answer::approve(),
                _ => Answer::reject().with_comment("Add a step"),
            })
        }
    }

    #[tokio::test]
    async fn the_brief_has_the_sealed_plan_and_all_of_the_risks() {
        let engine = Engine::new().with_model(scripted::ScriptedModel).with_approver(Reviewer);
        let brief = plan(engine, "Export").await.unwrap();
        assert!(
            brief.contains("4. Do as the reviewer asks") && brief.contains("formulas"),
            "{brief}"
        );
    }
}
