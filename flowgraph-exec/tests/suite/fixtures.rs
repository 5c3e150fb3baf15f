//! Stored runs of each released format, which every later version must open and resume.
//!
//! `FLOWGRAPH_NEW_FIXTURES=DIR` writes a new set there. A released one is never written again.

use crate::durable::Bench;
use crate::support::{graph, start};
use flowgraph::capability::{Answer, RequestKind};
use flowgraph::{Graph, Value, value};
use flowgraph_exec::{Engine, ResumeOptions, RunOptions, Status};
use flowgraph_store::{Commit, RunStore, SqliteStore};
use futures::FutureExt;
use futures::executor::block_on;
use std::path::Path;
use std::time::Duration;

pub(crate) const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");
const RUNS: [&str; 6] = ["completed", "waiting", "interrupted", "failed", "cancelled", "fork"];

fn flow() -> Graph {
    let child = Value::from(graph(
        "{id: look, kind: tool_call, config: {tool: look, args: {n: =item, at: =now}}}",
        "start look",
    ));
    let nodes = format!(
        "{{id: rows, kind: split_out, config: {{from: =item.rows}}}}, {{id: each, kind: for_each, concurrency: 2}},
         {{id: sub, kind: sub_workflow, config: {{graph: {child}}}}}, {{id: nap, kind: wait, config: {{for: 0s}}}},
         {{id: pay, kind: tool_call, config: {{tool: pay, args: {{n: =item.n, note: =trigger.note}}}}}},
         {{id: ok, kind: approval, execution: once, config: {{message: Go, subject: =items | map(.n)}}}}"
    );
    graph(&nodes, "start rows each.body sub each.done nap pay ok")
}

fn write(folder: &Path) {
    std::fs::create_dir_all(folder).unwrap();
    let (bench, store) =
        (Bench::default(), block_on(SqliteStore::open(folder.join("runs.db"))).unwrap());
    let engine = bench.engine().with_store(store.clone());
    let begin = |id: &str| {
        start(
            &engine,
            &flow(),
            RunOptions::new().input(value!({"rows": [1, 2], "note": "n".repeat(2500)})).run_id(id),
        )
    };
    for id in ["completed", "waiting", "cancelled"] {
        block_on(begin(id));
    }
    block_on(engine.answer("completed", "ok.0", Answer::approve())).unwrap();
    block_on(block_on(engine.resume("completed", ResumeOptions::new())).unwrap());
    block_on(engine.cancel("cancelled")).unwrap();
    bench.broken.lock().unwrap().push("pay");
    block_on(begin("failed"));
    let fork = block_on(engine.fork("waiting", &engine.compile(&flow()).unwrap())).unwrap();
    block_on(fork.run_id("fork").start(ResumeOptions::new()));
    bench.stuck.lock().unwrap().push("pay");
    let (mut run, _) = (begin("interrupted"), bench.calls());
    while !bench.calls().contains("pay") {
        assert!(run.outcome().now_or_never().is_none());
    }
    for id in RUNS {
        save_journal(&store, id, &folder.join(format!("{id}.journal")));
    }
}

pub(crate) fn save_journal(store: &dyn RunStore, id: &str, path: &Path) {
    std::fs::write(path, block_on(store.load(id)).unwrap().1.join(&b'\n')).unwrap();
}

pub(crate) fn load_journal(store: &dyn RunStore, id: &str, path: &Path) {
    let mut commit = Commit::default();
    commit.records =
        std::fs::read(path).unwrap().split(|byte| *byte == b'\n').map(Vec::from).collect();
    let lease = block_on(store.acquire(id, Duration::ZERO)).unwrap();
    block_on(store.append(&lease, 0, commit)).unwrap();
}

/// Takes each run to its end, and checks which calls that takes.
fn finish_all(bench: &Bench, engine: &Engine) {
    for (id, calls) in RUNS.into_iter().zip(["", "", "pay1 pay2", "pay1 pay2", "", ""]) {
        let outcome = loop {
            let outcome = block_on(block_on(engine.resume(id, ResumeOptions::new())).unwrap());
            let Some(request) = outcome.waiting().first() else { break outcome };
            assert!(request.kind() == RequestKind::Approval || id == "interrupted");
            let answer = if request.kind() == RequestKind::Approval {
                Answer::approve()
            } else {
                Answer::retry()
            };
            block_on(engine.answer(id, request.id(), answer)).unwrap();
        };
        assert_eq!(
            (outcome.status(), &outcome.output()[0]["subject"]),
            (Status::Completed, &value!([1, 2])),
            "{id}"
        );
        assert_eq!(bench.calls(), calls, "{id}");
    }
}

fn copy_of_the_database() -> (tempfile::TempDir, std::path::PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("runs.db");
    std::fs::copy(Path::new(FOLDER).join("runs.db"), &path).unwrap();
    (folder, path)
}

#[test]
fn the_database_of_format_1_resumes() {
    std::env::var_os("FLOWGRAPH_NEW_FIXTURES").iter().for_each(|folder| write(folder.as_ref()));
    let (bench, (_folder, path)) = (Bench::default(), copy_of_the_database());
    finish_all(&bench, &bench.engine().with_store(block_on(SqliteStore::open(path)).unwrap()));
}

#[test]
fn the_journals_of_format_1_resume_in_another_store() {
    let bench = Bench::default();
    for id in RUNS {
        load_journal(&bench.store, id, &Path::new(FOLDER).join(format!("{id}.journal")));
    }
    finish_all(&bench, &bench.engine());
}

#[test]
fn a_journal_that_has_lost_its_end_is_reported() {
    let (_folder, path) = copy_of_the_database();
    let deleted =
        rusqlite::Connection::open(&path).unwrap().execute("DELETE FROM journal WHERE seq > 3", ());
    assert!(deleted.unwrap() > 0);
    let engine = Bench::default().engine().with_store(block_on(SqliteStore::open(path)).unwrap());
    assert_eq!(
        block_on(engine.resume("waiting", ResumeOptions::new())).unwrap_err().code(),
        "damaged_journal"
    );
}
