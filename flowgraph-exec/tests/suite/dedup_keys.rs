//! A run that does not complete gives back only the keys of items whose writes did not go out.

use crate::durable::Bench;
use crate::forged::{sealed, store_of, unsealed};
use crate::remote::Relay;
use crate::set_aside::{die, warning_codes};
use crate::support::{graph, run, start};
use flowgraph::capability::{Answer, CallContext, Claims, Effect, Tool, async_trait};
use flowgraph::{Failure, Graph, Text, Value};
use flowgraph_exec::{Engine, KeysToRelease, ResumeOptions, RunOptions, Status};
use flowgraph_store::{MemoryStore, RunStore};
use futures::FutureExt;
use futures::executor::block_on;
use std::sync::{Arc, Mutex};

const NEW: &str = "{id: new, kind: dedup, config: {key: =item, scope: flow}}";
const POST: &str = "{id: post, kind: tool_call, config: {tool: post, args: {n: =item}}}";

/// Has only the methods that a `Claims` must have.
struct Outside(MemoryStore);

#[async_trait]
impl Claims for Outside {
    async fn claim(&self, keys: &[Text], context: &CallContext) -> Result<Vec<bool>, Failure> {
        self.0.claim(keys, context).await
    }

    async fn release(&self, run_id: &str) -> Result<(), Failure> {
        Claims::release(&self.0, run_id).await
    }
}

/// A channel that is posted to. While it has a fault, a post of 3 fails with that.
#[derive(Clone, Default)]
struct Channel {
    store: MemoryStore,
    posts: Arc<Mutex<Vec<Value>>>,
    fault: Arc<Mutex<Option<Failure>>>,
}

impl Channel {
    fn with_fault(failure: Failure) -> Self {
        Self { fault: Arc::new(Mutex::new(Some(failure))), ..Self::default() }
    }

    fn refusing() -> Self {
        Self::with_fault(Failure::new("refused", "no"))
    }

    fn mend(&self) {
        *self.fault.lock().unwrap() = None;
    }

    fn engine(&self) -> Engine {
        let channel = self.clone();
        let post = Tool::new("post", Effect::Write, move |args: Value, _| {
            let fault = channel.fault.lock().unwrap().clone().filter(|_| args["n"] == 3);
            channel.posts.lock().unwrap().extend(fault.is_none().then(|| args["n"].clone()));
            async move {
                match fault {
                    Some(fault) if fault.code() == "hangs" => std::future::pending().await,
                    Some(fault) => Err(fault),
                    None => Ok(args["n"].clone()),
                }
            }
        });
        Engine::new().with_tools(post).with_claims(self.store.clone())
    }

    fn stored(&self) -> Engine {
        self.engine().with_store(self.store.clone())
    }

    /// The posts since this was last asked.
    fn posts(&self) -> String {
        Value::from(std::mem::take(&mut *self.posts.lock().unwrap())).to_string()
    }

    /// What two polls post while the fault lasts, and a third after it.
    fn polls(&self, engine: &Engine, flow: &Graph) -> [String; 3] {
        [false, false, true].map(|is_mended| {
            if is_mended {
                self.mend();
            }
            run(engine, flow, entries());
            self.posts()
        })
    }
}

fn entries() -> RunOptions {
    RunOptions::new().flow_id("feed").items([1, 2, 3, 4])
}

fn poller() -> Graph {
    graph(&format!("{NEW}, {POST}"), "start new post")
}

fn sub(nodes: &str, paths: &str) -> String {
    let child = graph(nodes, paths).to_json();
    format!("{{id: sub, kind: sub_workflow, execution: once, config: {{graph: {child}}}}}")
}

#[test]
fn each_entry_is_posted_once_on_both_drivers_and_with_any_claims() {
    let engines: [fn(&Channel) -> Engine; 4] = [
        Channel::engine,
        Channel::stored,
        |it| it.engine().with_executor(Relay::new(it.engine())),
        |it| it.engine().with_claims(Outside(it.store.clone())),
    ];
    for engine in engines {
        let channel = Channel::refusing();
        assert_eq!(channel.polls(&engine(&channel), &poller()), ["[1,2]", "[]", "[3,4]"]);
    }
}

#[test]
fn keys_follow_their_items_through_loops_and_sub_flows() {
    for (nodes, paths) in [
        (format!("{NEW}, {{id: each, kind: for_each}}, {POST}"), "start new each.body post each"),
        (format!("{NEW}, {}", sub(POST, "start post")), "start new sub"),
        (format!("{}, {POST}", sub(NEW, "start new")), "start sub post"),
    ] {
        let channel = Channel::refusing();
        let polls = channel.polls(&channel.engine(), &graph(&nodes, paths));
        assert_eq!(polls, ["[1,2]", "[]", "[3,4]"], "{paths}");
    }
}

#[test]
fn a_digest_keeps_the_keys_of_all_its_items_and_of_no_other() {
    let nodes = format!(
        "{NEW}, {{id: some, kind: filter, config: {{test: =item >= 2}}}}, {{id: all, kind: aggregate}}, {POST},
         {{id: end, kind: stop, config: {{status: failed}}}}"
    );
    let channel = Channel::default();
    let options = || RunOptions::new().flow_id("feed").items(0..300);
    run(&channel.engine(), &graph(&nodes, "start new some all post end"), options());
    assert_eq!(run(&channel.engine(), &graph(NEW, "start new"), options()).output(), [0, 1]);
}

#[test]
fn a_write_in_doubt_keeps_its_key() {
    let channel = Channel::with_fault(Failure::new("broken", "no reply").doubtful(true));
    assert_eq!(channel.polls(&channel.engine(), &poller()), ["[1,2]", "[4]", "[]"]);
}

#[test]
fn a_cancel_keeps_the_key_of_a_write_in_flight() {
    let channel = Channel::with_fault(Failure::new("hangs", ""));
    let mut hanging = start(&channel.engine(), &poller(), entries());
    assert!(hanging.outcome().now_or_never().is_none());
    hanging.handle().cancel();
    assert_eq!((block_on(hanging).status(), channel.posts()), (Status::Cancelled, "[1,2]".into()));
    run(&channel.engine(), &poller(), entries());
    assert_eq!(channel.posts(), "[4]");
}

#[test]
fn a_resume_gets_its_other_keys_again() {
    let channel = Channel::refusing();
    let engine = channel.stored();
    run(&engine, &poller(), entries().run_id("r"));
    channel.mend();
    let resumed = block_on(block_on(engine.resume("r", ResumeOptions::new())).unwrap());
    assert_eq!(resumed.status(), Status::Completed);
    run(&engine, &poller(), entries());
    assert_eq!(channel.posts(), "[1,2,3,4]");
}

#[test]
fn a_resume_that_is_refused_still_keeps_the_written_keys() {
    let channel = Channel::refusing();
    let engine = channel.stored();
    run(&engine, &poller(), entries().run_id("r"));
    run(&engine, &poller(), RunOptions::new().flow_id("feed").items([4]));
    let refusal = block_on(engine.resume("r", ResumeOptions::new())).unwrap_err();
    channel.mend();
    run(&engine, &poller(), entries());
    assert_eq!((refusal.code(), channel.posts().as_str()), ("keys_taken", "[1,2,4,3]"));
}

#[test]
fn a_fork_gets_the_items_whose_keys_were_kept_and_so_does_its_fork() {
    let channel = Channel::refusing();
    let engine = channel.stored();
    let flow = engine.compile(&poller()).unwrap();
    let fork = |from: &str, id: &str| {
        block_on(block_on(engine.fork(from, &flow)).unwrap().run_id(id).start(ResumeOptions::new()))
    };
    run(&engine, &poller(), entries().run_id("r"));
    assert_eq!(fork("r", "second").status(), Status::Failed);
    channel.mend();
    assert_eq!(fork("second", "third").output(), [1, 2, 3, 4]);
    run(&engine, &poller(), entries());
    assert_eq!(channel.posts(), "[1,2,3,4]");
}

#[test]
fn a_fork_asks_about_a_write_that_met_a_server_error() {
    let channel = Channel::with_fault(
        Failure::new("gateway", "").with_details(flowgraph::value!({"status": 502})),
    );
    let engine = channel.stored();
    run(&engine, &poller(), entries().run_id("r"));
    channel.mend();
    let fork = block_on(engine.fork("r", &engine.compile(&poller()).unwrap())).unwrap();
    let waiting = block_on(fork.start(ResumeOptions::new()));
    assert_eq!((waiting.waiting()[0].id(), channel.posts().as_str()), ("post.2~unknown1", "[1,2]"));
}

#[test]
fn a_fork_of_a_completed_run_gets_all_its_items_although_it_claims_more() {
    let flow = |before: &str, after: &str| {
        let nodes = format!(
            "{{id: before, kind: filter, config: {{test: {before}}}}}, {NEW},
             {{id: after, kind: filter, config: {{test: {after}}}}}, {POST}"
        );
        graph(&nodes, "start before new after post")
    };
    let channel = Channel::default();
    let engine = channel.stored();
    run(&engine, &flow("=item < 4", "=item == 1"), entries().run_id("r"));
    let fork = block_on(engine.fork("r", &engine.compile(&flow("true", "true")).unwrap())).unwrap();
    assert_eq!(block_on(fork.start(ResumeOptions::new())).output(), [1, 2, 3, 4]);
    assert_eq!(channel.posts(), "[1,2,3,4]");
}

#[test]
fn only_a_write_that_delivers_an_item_keeps_its_key() {
    let note = "{id: note, kind: memory, config: {op: set, key: last, value: =item}}";
    let lists =
        "{id: all, kind: aggregate}, {id: parts, kind: split_out, config: {from: =item.items}}";
    let once = "{id: all, kind: transform, execution: once, config: {value: =items}},
                {id: parts, kind: split_out, config: {from: =item}}";
    for (nodes, paths) in [
        (note, "start new note post"),
        (lists, "start new all parts post"),
        (once, "start new all parts post"),
    ] {
        let channel = Channel::refusing();
        let engine = channel.engine().with_memory(channel.store.clone());
        let polls = channel.polls(&engine, &graph(&format!("{NEW}, {POST}, {nodes}"), paths));
        assert_eq!(polls, ["[1,2]", "[]", "[3,4]"], "{nodes}");
    }
}

#[test]
fn a_failed_write_that_is_safe_to_repeat_gives_its_key_back() {
    let channel = Channel::with_fault(Failure::new("broken", "no reply").doubtful(true));
    let put = POST.replace("config:", "idempotent: true, config:");
    let flow = graph(&format!("{NEW}, {put}"), "start new post");
    assert_eq!(channel.polls(&channel.engine(), &flow), ["[1,2]", "[]", "[3,4]"]);
}

#[test]
fn an_alert_about_an_item_does_not_keep_its_key() {
    let nodes = format!(
        "{NEW}, {}, {{id: alert, kind: tool_call, config: {{tool: post, args: {{n: 0}}}}}},
         {{id: end, kind: stop, config: {{status: failed}}}}",
        POST.replace("config:", "on_error: route, config:")
    );
    let channel = Channel::refusing();
    let flow = graph(&nodes, "start new post.error alert end");
    assert_eq!(channel.polls(&channel.engine(), &flow), ["[1,2,4,0]", "[0]", "[3]"]);
}

/// Leaves the run `r` as a process that has died does.
fn crash(engine: &Engine, flow: &Graph, options: RunOptions) {
    let mut run = start(engine, flow, options.run_id("r"));
    (0..100).for_each(|_| assert!(run.outcome().now_or_never().is_none()));
}

/// Sets `r` aside, as if its process had died at each of three starts.
fn set_aside(engine: &Engine) {
    let resume = || block_on(engine.resume("r", ResumeOptions::new().unattended(true))).unwrap();
    (0..3).for_each(|_| drop(resume()));
    assert_eq!(block_on(resume()).error().unwrap().code(), "set_aside");
}

fn cancel_unreplayed(engine: &Engine) {
    let outcome = block_on(engine.cancel("r")).unwrap().unwrap();
    assert_eq!(outcome.warnings()[0].code(), "not_replayed");
}

#[test]
fn a_run_that_is_ended_without_a_replay_keeps_only_the_written_keys() {
    for end in [set_aside, cancel_unreplayed] {
        let channel = Channel::with_fault(Failure::new("hangs", ""));
        crash(&channel.stored(), &poller(), entries());
        end(&channel.stored());
        assert_eq!(channel.polls(&channel.stored(), &poller()), ["[1,2,4]", "[]", "[]"]);
        let refusal = block_on(channel.stored().resume("r", ResumeOptions::new())).unwrap_err();
        assert_eq!(refusal.code(), "keys_taken");
    }
}

#[test]
fn it_gives_back_the_key_of_a_refused_write_also_from_before_a_snapshot() {
    let (channel, many) = long_run();
    let engine = channel.stored();
    assert!(block_on(channel.store.load_from_snapshot("r")).unwrap().1.is_some());
    channel.posts();
    channel.mend();
    set_aside(&channel.stored());
    run(&engine, &poller(), many());
    assert_eq!(channel.posts(), "[3]");
}

#[test]
fn a_person_can_still_finish_a_run_that_has_given_its_keys_back() {
    let channel = Channel::with_fault(Failure::new("hangs", ""));
    let flow = graph(
        &format!("{NEW}, {}", POST.replace("config:", "idempotent: true, config:")),
        "start new post",
    );
    crash(&channel.stored(), &flow, entries());
    set_aside(&channel.stored());
    channel.mend();
    let resumed = block_on(block_on(channel.stored().resume("r", ResumeOptions::new())).unwrap());
    assert_eq!(resumed.status(), Status::Completed);
    run(&channel.stored(), &flow, entries());
    assert_eq!(channel.posts(), "[1,2,3,4]");
}

#[test]
fn a_person_is_told_of_the_keys_of_writes_in_doubt_and_can_release_them() {
    let channel = Channel::with_fault(Failure::new("hangs", ""));
    let engine = channel.stored();
    crash(&engine, &poller(), entries());
    let release = || block_on(engine.release_keys("r", KeysToRelease::Unconfirmed));
    assert_eq!(release().unwrap_err().code(), "keys_in_use");
    set_aside(&engine);
    let history = block_on(engine.history("r")).unwrap();
    for outcome in [&block_on(engine.outcome("r")).unwrap(), history.outcome()] {
        assert_eq!(warning_codes(outcome), "not_replayed keys_kept");
        assert!(outcome.warnings()[1].message().contains("drop them: 3;"));
    }
    release().unwrap();
    channel.mend();
    run(&engine, &poller(), entries());
    assert_eq!(channel.posts(), "[1,2,3,4]");
}

/// The items that a later run gets.
fn passed(engine: &Engine, options: RunOptions) -> String {
    Value::from_iter(run(engine, &graph(NEW, "start new"), options).output()).to_string()
}

#[test]
fn a_run_for_which_the_first_release_has_written_gives_back_its_other_keys() {
    for is_cancelled in [false, true] {
        let first = Bench::default();
        let nodes = format!(
            "{NEW}, {}",
            POST.replace("config: {tool: post", "approval: ask, config: {tool: pay")
        );
        let asked = first.start(&graph(&nodes, "start new post"), entries());
        first.answer(&asked, Answer::approve());
        let mut records = unsealed(&block_on(first.store.load("r")).unwrap().1);
        records.retain(|record| !record.starts_with(r#"{"type":"counted""#));
        records[0] = records[0].replace(r#""semantics":2,"#, "");
        // The keys are claimed in the first store.
        let store = store_of("r", sealed(&records));
        let engine = first.engine().with_store(store.clone());
        die(&store, 1);
        if is_cancelled {
            cancel_unreplayed(&engine)
        } else {
            _ = crate::set_aside::set_aside(&engine, &store, 0)
        }
        assert_eq!(warning_codes(&block_on(engine.outcome("r")).unwrap()), "not_replayed");
        assert_eq!(passed(&engine, entries()), "[2,3,4]");
    }
}

/// A run that has a snapshot, and has written all of 200 items but one.
fn long_run() -> (Channel, impl Fn() -> RunOptions) {
    let nodes = format!(
        "{NEW}, {}, {{id: ok, kind: approval, execution: once, config: {{message: Go}}}}",
        POST.replace("config:", "on_error: route, config:")
    );
    let (channel, many) = (Channel::refusing(), || RunOptions::new().flow_id("feed").items(0..200));
    run(&channel.stored(), &graph(&nodes, "start new post ok"), many().run_id("r"));
    (channel, many)
}

#[test]
fn a_snapshot_tells_the_keys_if_the_journal_is_too_large_to_read() {
    let (channel, many) = long_run();
    let ended = crate::set_aside::set_aside(&channel.stored(), &channel.store, 1);
    assert_eq!(
        (&*warning_codes(&ended), &*passed(&channel.stored(), many())),
        ("not_replayed", "[3]")
    );
}

#[test]
fn it_does_so_too_if_the_journal_is_damaged_before_it() {
    let (channel, many) = long_run();
    let mut commit = flowgraph_store::Commit::default();
    commit.records = block_on(channel.store.load("r")).unwrap().1;
    commit.records[5].pop();
    commit.snapshot = block_on(channel.store.load_from_snapshot("r")).unwrap().1.map(|it| it.bytes);
    let store = MemoryStore::new();
    let lease = block_on(store.acquire("r", std::time::Duration::ZERO)).unwrap();
    block_on(store.append(&lease, 0, commit)).unwrap();
    let engine = channel.engine().with_store(store.clone());
    let ended = crate::set_aside::set_aside(&engine, &store, 0);
    assert_eq!((&*warning_codes(&ended), &*passed(&engine, many())), ("not_replayed", "[3]"));
}

#[test]
fn where_nothing_tells_the_run_keeps_all_keys_and_says_so_and_a_person_decides() {
    for (which, count) in [(KeysToRelease::Unconfirmed, 1), (KeysToRelease::All, 200)] {
        let (channel, many) = long_run();
        let engine = channel.stored();
        let ended = crate::set_aside::set_aside(&engine, &channel.store, 2);
        assert_eq!(
            (&*warning_codes(&ended), &*passed(&engine, many())),
            ("not_replayed keys_kept", "[]")
        );
        block_on(engine.release_keys("r", which)).unwrap();
        assert_eq!(run(&engine, &graph(NEW, "start new"), many()).output().len(), count);
    }
}

#[test]
fn all_keys_of_a_run_whose_journal_is_damaged_can_be_released() {
    let channel = Channel::with_fault(Failure::new("hangs", ""));
    crash(&channel.stored(), &poller(), entries());
    let mut records = block_on(channel.store.load("r")).unwrap().1;
    records[1].pop();
    let engine = channel.engine().with_store(store_of("r", records));
    let release = |which| block_on(engine.release_keys("r", which));
    assert_eq!(release(KeysToRelease::Unconfirmed).unwrap_err().code(), "damaged_journal");
    release(KeysToRelease::All).unwrap();
    assert_eq!(passed(&engine, entries()), "[1,2,3,4]");
}

#[test]
fn an_engine_with_no_place_for_keys_says_that_it_has_given_none_back() {
    let channel = Channel::with_fault(Failure::new("hangs", ""));
    crash(&channel.stored(), &poller(), entries());
    let bare = Engine::new().with_store(channel.store.clone());
    assert_eq!(
        warning_codes(&block_on(bare.cancel("r")).unwrap().unwrap()),
        "not_replayed keys_kept"
    );
    let refusal = block_on(bare.release_keys("r", KeysToRelease::All)).unwrap_err();
    assert_eq!(refusal.code(), "missing_capability");
}

#[test]
fn a_remote_run_that_is_set_aside_gives_its_keys_back_and_can_be_resumed() {
    let bench = Bench::default();
    let relay = Arc::new(Relay::new(bench.engine()));
    let engine = bench.engine().with_executor(relay.clone());
    let nodes = format!(
        "{NEW}, {}",
        POST.replace("config: {tool: post", "approval: ask, config: {tool: pay")
    );
    let resume = || block_on(block_on(engine.resume("r", ResumeOptions::new())).unwrap());
    let approve = |asked: flowgraph_exec::Outcome| {
        block_on(engine.answer("r", asked.waiting()[0].id(), Answer::approve())).unwrap();
        resume()
    };
    let flow = graph(&nodes, "start new post");
    approve(block_on(start(&engine, &flow, entries().run_id("r"))));
    relay.set_aside(&bench.engine(), false);
    assert_eq!(warning_codes(&block_on(engine.outcome("r")).unwrap()), "not_replayed");
    assert_eq!(
        passed(&bench.engine(), RunOptions::new().flow_id("feed").items([1, 4]).run_id("next")),
        "[4]"
    );
    block_on(Claims::release(&bench.store, "next")).unwrap();

    let ended = approve(approve(approve(resume())));
    assert_eq!((ended.status(), &*warning_codes(&ended)), (Status::Completed, ""));
    assert_eq!(bench.calls(), "pay1 pay2 pay3 pay4");
}

/// A place for keys that is out of reach.
struct Away;

#[async_trait]
impl Claims for Away {
    async fn claim(&self, _: &[Text], _: &CallContext) -> Result<Vec<bool>, Failure> {
        Err(Failure::new("away", "try later"))
    }

    async fn release(&self, _: &str) -> Result<(), Failure> {
        Err(Failure::new("away", "try later"))
    }
}

#[test]
fn an_outage_while_a_run_is_set_aside_does_not_count_as_a_death() {
    let (channel, many) = long_run();
    die(&channel.store, 3);
    let resume =
        |engine: Engine| block_on(engine.resume("r", ResumeOptions::new().unattended(true)));
    for _ in 0..3 {
        assert_eq!(resume(channel.stored().with_claims(Away)).unwrap_err().code(), "store_failed");
    }
    assert_eq!(block_on(resume(channel.stored()).unwrap()).error().unwrap().code(), "set_aside");
    assert_eq!(passed(&channel.stored(), many()), "[3]");
}

#[test]
fn a_key_is_not_named_as_in_doubt_if_another_write_for_its_item_has_a_result() {
    let channel = Channel::with_fault(Failure::new("hangs", ""));
    let nodes = format!(
        "{NEW}, {POST}, {{id: next, kind: tool_call, config: {{tool: post, args: {{n: 3}}}}}}"
    );
    crash(&channel.stored(), &graph(&nodes, "start new post next"), entries().items([1]));
    let ended = block_on(channel.stored().cancel("r")).unwrap().unwrap();
    assert_eq!(warning_codes(&ended), "not_replayed");
}
