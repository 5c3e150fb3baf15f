//! Server-sent events. Both streams are read from the store, so an id holds across restarts and
//! processes.

use super::operation::{Call, Reply};
use super::routes::Api;
use crate::reply::Refusal;
use crate::threads::REQUESTS;
use axum::response::sse::{Event as Message, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use flowgraph::{Object, Value, value};
use flowgraph_exec::{Event, Pieces};
use flowgraph_host::{Flows, FlowsError};
use flowgraph_store::RunStatus;
use futures::stream::{self, BoxStream, PollNext, StreamExt};
use std::convert::Infallible;
use std::time::{Duration, Instant};

const PAUSE: Duration = Duration::from_millis(100);
/// About how many bytes of a run's events are read ahead of the client.
const BATCH_SIZE: usize = 1 << 20;
/// What a message takes beside its data.
const MESSAGE_SIZE: usize = 128;

pub(super) fn add(api: Api) -> Api {
    api.add::<WatchFlows>().add::<WatchRun>()
}

struct Messages(BoxStream<'static, Message>);

impl Reply for Messages {
    const MEDIA: &str = "text/event-stream";
    type Data = Value;

    fn send(self) -> Response {
        Sse::new(self.0.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()).into_response()
    }
}

trait Feed: Send + 'static {
    /// What is new, or `None` at the end.
    fn read(
        &mut self,
        flows: &Flows,
    ) -> impl Future<Output = Result<Option<Vec<Message>>, FlowsError>> + Send;
}

/// A failure ends the stream, and the client comes back with its last id.
fn follow<F: Feed>(call: &Call, feed: F) -> Messages {
    let next = |(mut feed, flows, pause): (F, Flows, Duration)| {
        REQUESTS.run(async move {
            tokio::time::sleep(pause).await;
            let began = Instant::now();
            let new = feed.read(&flows).await.ok()??;
            Some((stream::iter(new), (feed, flows, PAUSE + began.elapsed() * 4)))
        })
    };
    let all = stream::unfold((feed, call.flows.clone(), Duration::ZERO), next).flatten();
    let opened = stream::iter([Message::default().comment("open")]);
    Messages(opened.chain(all).take_until(call.closing.clone().cancelled_owned()).boxed())
}

fn message(id: u64, name: &str, data: impl ToString) -> Message {
    Message::default().id(id.to_string()).event(name).data(data.to_string())
}

/// A client that reconnects sends the header along with its first URL, so that counts first.
fn last_id(call: &Call, given: Option<u64>) -> Result<u64, Refusal> {
    let Some(header) = call.headers.get("last-event-id") else { return Ok(given.unwrap_or(0)) };
    let id = header.to_str().ok().and_then(|id| id.parse().ok());
    id.ok_or_else(|| Refusal::invalid("`Last-Event-ID` must be the id of an event."))
}

struct Changes(u64);

impl Feed for Changes {
    async fn read(&mut self, flows: &Flows) -> Result<Option<Vec<Message>>, FlowsError> {
        let new = flows.changes(self.0, 1000).await?.into_iter().map(|change| {
            self.0 = change.cursor;
            let data = value!({
                "flow_id": change.flow, "version": change.version, "kind": change.kind,
                "by": change.actor, "at": change.at.to_string(),
            });
            message(change.cursor, "flow", data)
        });
        Ok(Some(new.collect()))
    }
}

operation! {
    /// Streams the changes of all flows, as the event `flow` with `{flow_id, version, kind, by, at}`.
    GET "/api/changes" for Read
    struct WatchFlows {
        /// As the header `Last-Event-ID`. Without either, the stream begins with the first change.
        after: Option<u64>,
    }
    OK Messages = |it, call| follow(call, Changes(last_id(call, it.after)?))
}

struct Progress {
    run: String,
    sent: u64,
    records: u64,
    status: Option<RunStatus>,
}

/// An event with the number of its items in place of them.
fn brief(event: &Event) -> Option<(&'static str, Value)> {
    Some(match event {
        Event::NodeStarted { place, input, .. } => {
            ("node_started", value!({"place": place, "items": input.len()}))
        }
        Event::NodeFinished { place, ports, status, failed, .. } => {
            let ports: Object =
                ports.iter().map(|(port, items)| (port, items.elements().len())).collect();
            (
                "node_finished",
                value!({"place": place, "ports": ports, "status": status, "failed": failed}),
            )
        }
        Event::NodeSkipped { place, .. } => ("node_skipped", value!({"place": place})),
        Event::NodeFailed { place, failure, .. } => {
            ("node_failed", value!({"place": place, "error": failure}))
        }
        Event::PassStarted { place, pass, .. } => {
            ("pass_started", value!({"place": place, "pass": pass}))
        }
        Event::Waiting(request) => ("waiting", value!(request)),
        _ => return None,
    })
}

impl Progress {
    fn next_batch(&mut self, events: &[Event]) -> Vec<Message> {
        let mut batch = Vec::new();
        let mut size = 0;
        for event in events.iter().skip(self.sent.try_into().unwrap_or(usize::MAX)) {
            self.sent += 1;
            let Some((name, data)) = brief(event) else { continue };
            let data = data.to_string();
            size += MESSAGE_SIZE + data.len();
            batch.push(message(self.sent, name, data));
            if size >= BATCH_SIZE {
                break;
            }
        }
        batch
    }
}

impl Feed for Progress {
    async fn read(&mut self, flows: &Flows) -> Result<Option<Vec<Message>>, FlowsError> {
        if self.status.is_some_and(RunStatus::has_ended) {
            return Ok(None);
        }
        let summary = flows.run_summary(&self.run).await?;
        let mut new = Vec::new();
        if self.records != summary.records {
            let history = flows.history(&self.run).await?;
            new = self.next_batch(history.events());
            if self.sent < history.events().len() as u64 {
                return Ok(Some(new));
            }
            self.records = summary.records;
        }
        if self.status.replace(summary.status) != Some(summary.status) {
            new.push(message(self.sent, "status", value!({"status": summary.status})));
        }
        Ok(Some(new))
    }
}

/// Adds what the run's models stream. That is not stored, so those messages have no id.
fn with_pieces(Messages(stored): Messages, pieces: Pieces) -> Messages {
    let live = pieces.map(|piece| {
        let name = if matches!(piece, Event::Thinking { .. }) { "thinking" } else { "text" };
        Message::default().event(name).data(value!(piece).to_string())
    });
    let live = live.chain(stream::iter([Message::default().event("text_cut").data("{}")]));
    let until_the_end = stored.map(Some).chain(stream::iter([None]));
    let all =
        stream::select_with_strategy(live.map(Some), until_the_end, |(): &mut ()| PollNext::Left);
    Messages(all.scan((), |(), message| std::future::ready(message)).boxed())
}

operation! {
    /// Streams a run's progress until it has ended: `node_started`, `node_finished`, `node_skipped`,
    /// `node_failed`, `pass_started`, `waiting` and `status`. The server that drives the run also sends
    /// `text` and `thinking` with `{node, key, attempt, text}`, or `text_cut` to a client that is too slow.
    GET "/api/runs/{run_id}/events" for Read
    struct WatchRun {
        run_id: String,
        /// As the header `Last-Event-ID`. Without either, the stream begins with the run's start.
        after: Option<u64>,
    }
    OK Messages = |it, call| {
        call.flows.run_summary(&it.run_id).await?;
        let sent = last_id(call, it.after)?;
        let pieces = call.flows.watch_pieces(&it.run_id);
        with_pieces(follow(call, Progress { run: it.run_id, sent, records: 0, status: None }), pieces)
    }
}
