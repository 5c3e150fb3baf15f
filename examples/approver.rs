//! A host with its own approver: small refunds pass, large ones are denied, and the rest are left
//! open for a manager, who answers through the run's handle.
//!
//! `cargo run --example approver`

use flowgraph::capability::{Answer, Approver, CallContext, Effect, Request, Tool, async_trait};
use flowgraph::{Graph, Value, value};
use flowgraph_exec::{Engine, RunOptions};

type Error = Box<dyn std::error::Error>;

const FLOW: &str = "
nodes:
  - {id: start, kind: trigger}
  - id: pay
    kind: tool_call
    approval: ask
    concurrency: 10
    on_error: continue
    config: {tool: refund, args: {cents: =item}}
edges: [{from: start, to: pay}]";

/// Refunds an amount in cents.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Refund {
    cents: u64,
}

struct Policy;

#[async_trait]
impl Approver for Policy {
    async fn ask(&self, request: Request, _: &CallContext) -> Option<Answer> {
        match request.subject()["args"]["cents"].as_u64()? {
            ..1_000 => Some(Answer::approve().by("policy")),
            100_000.. => Some(Answer::reject().with_comment("over the limit").by("policy")),
            _ => None,
        }
    }
}

async fn refunds(amounts: [u64; 3]) -> Result<Vec<Value>, Error> {
    let refund = Tool::new("refund", Effect::Write, async |args: Refund, _| Ok(args.cents));
    let engine = Engine::new().with_tools(refund).with_approver(Policy);
    let flow = engine.compile(&FLOW.parse::<Graph>()?)?;
    let mut run = engine.run(&flow, RunOptions::new().items(amounts))?;
    for request in run.outcome().await.waiting() {
        println!("The manager halves {}", request.subject());
        let cents = request.subject()["args"]["cents"].as_u64().unwrap_or_default() / 2;
        let halved = value!({"tool": "refund", "args": {"cents": cents}});
        run.handle().answer(request.id(), Answer::approve().with_subject(halved)).await?;
    }
    Ok(run.await.output().to_vec())
}

fn main() -> Result<(), Error> {
    let results = futures::executor::block_on(refunds([250, 8_000, 500_000]))?;
    results.iter().for_each(|result| println!("{result}"));
    Ok(())
}

#[test]
fn each_refund_goes_its_own_way() {
    let results = futures::executor::block_on(refunds([250, 8_000, 500_000])).unwrap();
    assert_eq!(results[..2], [250, 4_000]);
    assert_eq!(results[2]["error"]["code"], "denied");
}
