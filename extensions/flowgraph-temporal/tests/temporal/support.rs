use flowgraph::capability::{Answer, CallContext, Effect, Tool, Toolbox};
use flowgraph::{Edge, Failure, Graph, Limits, Timestamp, Value, read_document, value};
use flowgraph_exec::{Engine, Run, RunOptions};
use flowgraph_store::SqliteStore;
use flowgraph_temporal::{Temporal, TemporalOptions, Worker, WorkerOptions};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(crate) fn address() -> String {
    std::env::var("FLOWGRAPH_TEST_TEMPORAL").unwrap()
}

pub(crate) fn unique() -> String {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    format!("t{}-{}", Timestamp::now().as_micros(), COUNT.fetch_add(1, Ordering::Relaxed))
}

pub(crate) fn yaml(text: &str) -> Value {
    read_document(text.as_bytes(), &Limits::default()).unwrap()
}

/// The trigger `start` and these nodes, with edges given as paths such as `start a b, a.error c`.
pub(crate) fn graph(nodes: &str, paths: &str) -> Graph {
    let mut edges = Vec::new();
    for path in paths.split(',') {
        for pair in Vec::from_iter(path.split_whitespace()).windows(2) {
            let [(from, port), (to, _)] =
                [pair[0], pair[1]].map(|end| end.split_once('.').unwrap_or((end, "main")));
            edges.push(Edge::new(from, to).with_source_port(port));
        }
    }
    let flow = yaml(&format!("nodes: [{{id: start, kind: trigger}}, {nodes}]"));
    flow.as_object().unwrap().clone().with("edges", edges).into()
}

/// Runs Temporal's own command line, and gives its JSON.
pub(crate) fn temporal(words: &[&str]) -> Value {
    let mut command = std::process::Command::new("temporal");
    let output =
        command.args(words).args(["--address", &address(), "-o", "json"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).parse().unwrap_or_default()
}

pub(crate) async fn until(what: &str, holds: impl AsyncFn() -> bool) {
    let start = std::time::Instant::now();
    while start.elapsed() < Duration::from_secs(600) {
        if holds().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("never came: {what}");
}

/// The key of each call so far, and of each that was cancelled.
#[derive(Clone, Default)]
pub(crate) struct Calls(Arc<Mutex<Vec<String>>>);

impl Calls {
    pub(crate) fn all(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    /// `look` reads and `pay` writes. Both give their arguments back, or `size` letters. They fail the
    /// first `fail` times, and with `hang` never end the first time.
    pub(crate) fn tools(&self) -> Toolbox {
        let tool = |name, effect| {
            let calls = self.clone();
            Tool::new(name, effect, move |args: Value, context| calls.clone().call(args, context))
        };
        Toolbox::new().with(tool("look", Effect::Read)).with(tool("pay", Effect::Write))
    }

    async fn call(self, args: Value, context: CallContext) -> Result<Value, Failure> {
        let key = context.idempotency_key().strip_prefix(context.run_id()).unwrap().to_owned();
        let times = || self.0.lock().unwrap().iter().filter(|it| **it == key).count() as u64;
        self.0.lock().unwrap().push(key.clone());
        if args["hang"] == true && times() == 1 {
            tokio::spawn(async move {
                context.cancelled().await;
                self.0.lock().unwrap().push(format!("cancelled {key}"));
            });
            return std::future::pending().await;
        }
        match (args["fail"].as_u64(), args["size"].as_u64()) {
            (Some(fails), _) if times() <= fails => {
                Err(Failure::new("busy", "try later").retryable(true))
            }
            (_, Some(size)) => Ok(value!({"text": "x".repeat(size as usize)})),
            _ => Ok(args),
        }
    }
}

/// A client and a worker on a task queue of their own.
pub(crate) struct Bench {
    pub(crate) engine: Engine,
    pub(crate) calls: Calls,
    pub(crate) store: SqliteStore,
    pub(crate) worker: Option<Worker>,
    pub(crate) temporal: Temporal,
    pub(crate) task_queue: String,
    pub(crate) folder: tempfile::TempDir,
}

impl Bench {
    pub(crate) async fn new(stored: bool, options: TemporalOptions) -> Self {
        Self::with(Engine::new(), stored, options, WorkerOptions::new()).await
    }

    pub(crate) async fn with(
        engine: Engine,
        stored: bool,
        options: TemporalOptions,
        worker: WorkerOptions,
    ) -> Self {
        let (folder, calls) = (tempfile::tempdir().unwrap(), Calls::default());
        let store = SqliteStore::open(folder.path().join("runs.db")).await.unwrap();
        let task_queue = unique();
        let (mut engine, mut options) = (
            engine.with_tools(calls.tools()).with_claims(store.clone()),
            options.task_queue(&task_queue),
        );
        if stored {
            (engine, options) =
                (engine.with_store(store.clone()), options.artifacts(store.clone()));
        }
        let temporal = Temporal::connect(&address(), options).await.unwrap();
        let worker = Some(temporal.worker(engine.clone(), worker.grace(Duration::ZERO)).unwrap());
        Self {
            engine: engine.with_executor(temporal.clone()),
            calls,
            store,
            worker,
            temporal,
            task_queue,
            folder,
        }
    }

    pub(crate) fn start(&self, graph: &Graph, options: RunOptions) -> Run {
        self.engine.run(&self.engine.compile(graph).unwrap(), options).unwrap()
    }

    /// Answers, however long the worker takes to come.
    pub(crate) async fn answer(&self, run: &str, request: &str, answer: Answer) {
        let is_taken = async || match self.engine.answer(run, request, answer.clone()).await {
            Err(error) if error.code() == "unavailable" => false,
            taken => taken.map(|()| true).unwrap(),
        };
        until("a worker for the answer", is_taken).await;
    }

    pub(crate) async fn stop_worker(&mut self) {
        self.worker.take().unwrap().stop().await.unwrap();
    }

    pub(crate) fn start_worker(&mut self) {
        self.worker =
            Some(self.temporal.worker(self.engine.clone(), WorkerOptions::new()).unwrap());
    }

    pub(crate) async fn resume(&self, run: &str) -> flowgraph_exec::Outcome {
        self.engine.resume(run, Default::default()).await.unwrap().await
    }

    pub(crate) async fn called(&self, call: &str) {
        until(call, async || self.calls.all().iter().any(|it| it == call)).await;
    }
}

/// The first for every change, and the second for `.ci/long`.
pub(crate) fn sized<T>(small: T, full: T) -> T {
    if std::env::var_os("FLOWGRAPH_FULL_SIZE").is_some() { full } else { small }
}
