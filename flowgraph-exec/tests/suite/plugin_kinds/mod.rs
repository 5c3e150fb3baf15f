//! Node kinds from another crate.

mod closures;
mod conformance;
mod recorded;
pub(crate) mod stored;
mod traits;

use flowgraph::capability::CallContext;
use flowgraph::kind::{Many, PluginKind, Route, Unused};
use flowgraph::{Failure, Graph, Value, value};
use flowgraph_exec::{Engine, Outcome};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::{Arc, Mutex};

/// Multiplies a number.
#[derive(Deserialize, JsonSchema)]
struct Scale {
    /// By how much.
    by: i32,
    #[schemars(range(max = 9))]
    plus: Option<u8>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Number {
    n: i64,
}

fn scale(version: u32) -> PluginKind {
    let function = |config: &Scale, item: Number| {
        let product = item.n.saturating_mul(config.by.into());
        Ok(Number { n: product.saturating_add(config.plus.unwrap_or(0).into()) })
    };
    PluginKind::pure("scale", version, function).with_example(value!({"by": 2}))
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Sign {
    Positive { size: u64 },
    Negative(String),
    Zero,
}

fn sign_of(n: i64) -> Route<Sign> {
    Route(match n {
        0 => Sign::Zero,
        1.. => Sign::Positive { size: n.unsigned_abs() },
        _ => Sign::Negative("below".into()),
    })
}

fn sign() -> PluginKind {
    PluginKind::pure("sign", 1, |_: &Unused, item: Number| Ok(sign_of(item.n)))
}

/// Opens a ticket.
#[derive(Deserialize, JsonSchema)]
struct Open {
    queue: String,
    title: String,
}

#[derive(Serialize, JsonSchema)]
struct Ticket {
    id: usize,
}

/// The service behind the recorded kinds. It keeps a line for each call.
#[derive(Clone, Default)]
struct Desk(Arc<Mutex<Vec<String>>>);

impl Desk {
    fn calls(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    /// The title says how the first call goes wrong.
    async fn open(self, open: Open, item: Number) -> Result<Ticket, Failure> {
        self.0.lock().unwrap().push(format!("{}/{}/{}", open.queue, open.title, item.n));
        let id = self.calls().len();
        match open.title.as_str() {
            "hang" if id == 1 => std::future::pending().await,
            "busy" if id == 1 => Err(Failure::new("busy", "later").retryable(true)),
            "panic" => panic!("a secret"),
            _ => Ok(Ticket { id }),
        }
    }

    fn ticket(&self, version: u32) -> PluginKind {
        let desk = self.clone();
        let function = move |open, item, _: CallContext| desk.clone().open(open, item);
        let kind = PluginKind::new("ticket", version, function).with_targets(&["queue"]);
        kind.with_example(value!({"queue": "q", "title": "=item.n | tostring"}))
    }

    fn engine(&self) -> Engine {
        let signs = |_: Unused, item: Number, _| async move { Ok(Many(vec![sign_of(item.n)])) };
        engine_of([scale(1), sign(), self.ticket(1), PluginKind::new("signs", 1, signs)])
    }
}

fn engine_of(kinds: impl IntoIterator<Item = PluginKind>) -> Engine {
    kinds.into_iter().try_fold(Engine::new(), Engine::with_kind).unwrap()
}

fn numbers(all: impl IntoIterator<Item = i64>) -> Vec<Value> {
    all.into_iter().map(|n| value!({"n": n})).collect()
}

fn ports(outcome: &Outcome, node: &str) -> Value {
    outcome.trace().node(node).unwrap().ports().clone().into()
}

/// Each finding, as `code: message`.
fn findings(engine: &Engine, graph: &Graph) -> Vec<String> {
    let report = engine.validator().validate(graph);
    report.diagnostics().iter().map(|it| format!("{}: {}", it.code(), it.message())).collect()
}
