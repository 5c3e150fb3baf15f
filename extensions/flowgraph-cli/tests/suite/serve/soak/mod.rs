//! Two servers on one store, with ordinary runs, runs past each limit, SIGKILLs and outages of the
//! store. One server is killed in each round, and the other lives throughout, so that a leak shows.
//!
//! It takes `SOAK_SECONDS`, which `.ci/long` sets to ten minutes.

mod flows;
mod outage;
mod watch;

use crate::process::{Process, after_script, client, flowgraph, until};
use crate::world::World;
use flowgraph::{Value, value};
use flows::Flow;
use outage::Store;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::process::{Command, Stdio};
use std::time::Duration;
use tokio::time::sleep;
use watch::Watch;

const SENDERS: usize = 4;
const ORDER_PAUSE: Duration = Duration::from_millis(50);
const HEAVY_PAUSE: Duration = Duration::from_millis(200);
/// A shorter soak ends before the memory has settled.
const SETTLED_AFTER: Duration = Duration::from_secs(120);

struct Soak {
    store: Store,
    command: RefCell<Command>,
    lasting: Process,
    killed: RefCell<Process>,
    http: reqwest::Client,
    is_over: Cell<bool>,
    next_key: Cell<usize>,
    /// By run, the key of the delivery that was accepted for it.
    accepted: RefCell<HashMap<Value, usize>>,
}

impl Soak {
    async fn start(folder: &std::path::Path, flows: &[&Flow], world: &World) -> Self {
        let store = Store::new(folder).await;
        let mut line =
            format!("serve --db {} --listen 127.0.0.1:0 --allow-host {}", store.db, world.host);
        for limit in flows::LIMITS {
            line += &format!(" --set-limit {limit}");
        }
        for flow in flows {
            std::fs::write(folder.join(format!("{}.json", flow.id)), flow.graph.to_string())
                .unwrap();
            line += &format!(" {}.json", flow.id);
        }
        // A write past the limit on a file's size then fails, and does not end the process.
        let mut command = after_script("trap '' XFSZ", &flowgraph(folder, &line));
        if std::env::var_os("SOAK_LOG").is_none() {
            command.stderr(Stdio::null());
        }
        Self {
            store,
            lasting: Process::start(&mut command),
            killed: Process::start(&mut command).into(),
            command: command.into(),
            http: client(),
            is_over: Cell::new(false),
            next_key: Cell::new(0),
            accepted: RefCell::default(),
        }
    }

    fn url(&self, turn: usize) -> String {
        if turn.is_multiple_of(2) {
            self.lasting.url.clone()
        } else {
            self.killed.borrow().url.clone()
        }
    }

    /// Tries the servers in turn until one accepts, and gives the run's id.
    async fn deliver(&self, flow: &str, key: usize, mut turn: usize) -> Value {
        loop {
            let request = self.http.post(format!("{}/hooks/{flow}", self.url(turn)));
            let request =
                request.header("idempotency-key", key).body(value!({"key": key}).to_string());
            if let Ok(response) = request.send().await {
                let status = response.status();
                assert!(matches!(status.as_u16(), 202 | 429 | 503), "{flow}: {status}");
                if let (202, Ok(text)) = (status.as_u16(), response.text().await) {
                    return text.parse::<Value>().unwrap()["run_id"].clone();
                }
            }
            turn += 1;
            sleep(ORDER_PAUSE).await;
        }
    }

    /// Delivers to each flow in turn, and to each at least once. Every seventh delivery is repeated.
    async fn send(&self, flows: &[Flow], pause: Duration) {
        while !self.is_over.get() {
            for flow in flows {
                let key = self.next_key.replace(self.next_key.get() + 1);
                let run = self.deliver(flow.id, key, key).await;
                if key.is_multiple_of(7) {
                    assert_eq!(self.deliver(flow.id, key, key + 1).await, run);
                }
                assert_eq!(self.accepted.borrow_mut().insert(run, key), None);
                sleep(pause).await;
            }
        }
    }

    async fn until_ready_is(&self, status: u16) {
        for turn in 0..2 {
            let url = format!("{}/ready", self.url(turn));
            until("/ready to change", async || {
                self.http.get(&url).send().await.unwrap().status() == status
            })
            .await;
        }
    }

    /// Each round has a SIGKILL and an outage.
    async fn disturb(&self, rounds: u32, each: Duration) {
        for _ in 0..rounds {
            sleep(each * 2 / 5).await;
            self.killed.borrow_mut().child.kill().unwrap();
            self.killed.replace(Process::start(&mut self.command.borrow_mut()));
            sleep(each * 2 / 5).await;

            let processes = [self.lasting.child.id(), self.killed.borrow().child.id()];
            self.store.set_up(false, processes);
            futures::join!(sleep(each / 5), self.until_ready_is(503));
            self.store.set_up(true, processes);
            self.until_ready_is(200).await;
        }
        self.is_over.set(true);
    }

    /// Waits for the end of all runs. It answers for the writes that a SIGKILL has left in doubt as a
    /// person would, by looking whether they have arrived, and tells how many there were.
    async fn finish(&self, world: &World) -> usize {
        let server = &self.lasting;
        let doubts = Cell::new(0);
        until("the last run", async || {
            for doubt in server.get("/api/requests").await["requests"].elements() {
                assert_eq!(doubt["type"], "outcome_unknown");
                let path = doubt["subject"]["url"].as_str().unwrap().rsplit('/').next().unwrap();
                let has_arrived =
                    world.received(&format!("/{path}")).contains(&doubt["subject"]["body"]);
                let answer = if has_arrived {
                    value!({"value": {"status": 200}})
                } else {
                    value!({"retry": true})
                };
                let path = format!("/api/runs/{}/answers", doubt["run_id"].as_str().unwrap());
                let body = value!({"request_id": doubt["id"], "answer": answer}).to_string();
                let reply = server.post(&path, &body).bearer_auth("the token").send().await;
                reply.unwrap().error_for_status().unwrap();
                doubts.set(doubts.get() + 1);
            }
            let has_ended = |run: &Value| run["status"] != "running" && run["status"] != "waiting";
            server.runs("").await.iter().all(has_ended)
        })
        .await;
        doubts.get()
    }

    /// Each accepted delivery has one run, which has ended as its flow must. Each write was made once.
    async fn check(&self, flows: &[&Flow], world: &World) {
        let runs = self.lasting.runs("").await;
        let accepted = self.accepted.borrow();
        assert_eq!(runs.len(), accepted.len());
        let mut orders = Vec::new();
        for run in &runs {
            let key = accepted[&run["run_id"]];
            let error = flows.iter().find(|flow| run["flow_id"] == flow.id).unwrap().error;
            assert_eq!(run["error_code"].as_str(), error, "{run}");
            assert_eq!(
                run["status"],
                if error.is_some() { "failed" } else { "completed" },
                "{run}"
            );
            if run["flow_id"] == "order" {
                orders.push(key as u64);
            }
        }
        orders.sort();
        for path in ["/first", "/second"] {
            let mut written: Vec<_> =
                world.received(path).iter().map(|it| it["key"].as_u64().unwrap()).collect();
            written.sort();
            assert_eq!(written, orders, "{path}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn no_delivery_is_lost_no_write_is_doubled_and_memory_stays_flat() {
    let seconds = std::env::var("SOAK_SECONDS").map_or(6, |text| text.parse().unwrap());
    let length = Duration::from_secs(seconds);
    let rounds = (seconds as u32 / 15).max(2);
    let (folder, world) = (tempfile::tempdir().unwrap(), World::start("").await);
    let (ordinary, heavy) = ([flows::ordinary(&world.host)], flows::heavy());
    let all: Vec<_> = ordinary.iter().chain(&heavy).collect();
    let soak = Soak::start(folder.path(), &all, &world).await;

    let watch = Watch::start(&soak.lasting);
    let orders = futures::future::join_all((0..SENDERS).map(|_| soak.send(&ordinary, ORDER_PAUSE)));
    futures::join!(orders, soak.send(&heavy, HEAVY_PAUSE), soak.disturb(rounds, length / rounds));
    let samples = watch.stop();
    let doubts = soak.finish(&world).await;

    let memory = samples.memory_by_quarter();
    println!(
        "{} deliveries, {rounds} SIGKILLs, {rounds} outages, {doubts} writes in doubt",
        soak.accepted.borrow().len()
    );
    let [median, high, most] = [50, 99, 100].map(|percentile| samples.health_at(percentile));
    println!("/health: median {median:.1?}, 99th percentile {high:.1?}, most {most:.1?}");
    println!("median memory in each quarter: {memory:?} MB");
    soak.check(&all, &world).await;
    if length >= SETTLED_AFTER {
        assert!(memory[3] <= memory[1] + memory[1] / 5, "the memory has grown");
    }
}
