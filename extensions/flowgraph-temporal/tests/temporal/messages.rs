//! Answers, messages and events, also across continue-as-new and from Temporal's own tools.

use crate::support::{Bench, graph, temporal, until};
use flowgraph::capability::{
    Answer, Approver, CallContext, Model, ModelReply, ModelRequest, Request,
};
use flowgraph::{Failure, value};
use flowgraph_exec::{AnswerError, Engine, RunOptions, Status};
use flowgraph_store::RunStore;
use flowgraph_temporal::{TemporalOptions, WorkerOptions};

const ASK: &str = "{id: ok, kind: approval, config: {message: Go}}";

/// Repeats the conversation, and approves all.
struct Parrot;

#[async_trait::async_trait]
impl Model for Parrot {
    async fn complete(
        &self,
        request: ModelRequest,
        _: &CallContext,
    ) -> Result<ModelReply, Failure> {
        Ok(ModelReply::new(
            request.messages().map(|message| message.text().to_owned()).collect::<String>(),
        ))
    }
}

#[async_trait::async_trait]
impl Approver for Parrot {
    async fn ask(&self, _: Request, _: &CallContext) -> Option<Answer> {
        Some(Answer::approve())
    }
}

with_server! {
    async fn of_two_answers_one_stands() {
        let bench = Bench::new(true, TemporalOptions::new()).await;
        let waiting = bench.start(&graph(ASK, "start ok"), RunOptions::new()).await;
        let (id, answer) = (waiting.run_id(), |answer| bench.engine.answer(waiting.run_id(), "ok.0", answer));
        assert_eq!(bench.store.open_requests(None).await.unwrap()[0].request, waiting.waiting()[0]);
        assert!(matches!(answer(Answer::retry()).await, Err(AnswerError::Invalid(_))));
        let stood = match tokio::join!(answer(Answer::approve()), answer(Answer::reject())) {
            (Ok(()), Err(AnswerError::Answered(stood))) | (Err(AnswerError::Answered(stood)), Ok(())) => stood,
            other => panic!("{other:?}"),
        };
        assert_eq!(bench.resume(id).await.output()[0]["approved"], stood.as_object()["approve"]);
        assert_eq!(answer(Answer::approve()).await, Err(AnswerError::Answered(stood)));
        assert_eq!(bench.store.open_requests(None).await.unwrap(), []);
    }

    async fn the_clients_approver_is_asked() {
        let bench = Bench::with(Engine::new().with_approver(Parrot), false, TemporalOptions::new(), WorkerOptions::new()).await;
        assert_eq!(bench.start(&graph(ASK, "start ok"), RunOptions::new()).await.output()[0]["approved"], true);
    }

    async fn nothing_is_lost_when_a_run_continues_as_new() {
        for stored in [true, false] {
            let options = TemporalOptions::new().history_events(20);
            let bench = Bench::with(Engine::new().with_model(Parrot), stored, options, WorkerOptions::new()).await;
            let nodes = format!(
                "{ASK}, {{id: s, kind: split_out, config: {{from: '=[range(40)]'}}}}, {{id: p, kind: tool_call, config: {{tool: pay}}}},
                 {{id: e, kind: wait, config: {{event: paid}}}}, {{id: help, kind: agent, config: {{prompt: Hi}}}}"
            );
            let mut run = bench.start(&graph(&nodes, "start s p e, start ok.approved help"), RunOptions::new());
            let (id, handle) = (run.id().to_owned(), run.handle());
            handle.message("help", "<early>").await.unwrap();
            run.stored().await.unwrap();
            temporal(&["workflow", "signal", "-w", &id, "--name", "event", "--input", r#"{"name": "paid", "payload": 5}"#]);
            for number in 0..20 {
                handle.message("help", &format!("<{number}>")).await.unwrap();
            }
            assert_eq!(Vec::from_iter(run.outcome().await.waiting().iter().map(Request::id)), ["ok.0"]);
            handle.answer("ok.0", Answer::approve()).await.unwrap();
            let outcome = run.await;
            let (event, text) = (&outcome.output()[0], outcome.output()[1]["text"].as_str().unwrap());
            assert_eq!((event, text.matches('<').count(), bench.calls.all().len()), (&value!(5), 21, 40), "{text}");
            let query = format!("WorkflowId='{id}' AND ExecutionStatus='ContinuedAsNew'");
            until("new runs", async || temporal(&["workflow", "list", "-q", &query]).elements().len() > 3).await;
            assert_eq!(bench.engine.history(&id).await.unwrap().outcome().output(), outcome.output());
        }
    }

    async fn temporals_own_tools_query_and_answer() {
        let bench = Bench::new(false, TemporalOptions::new()).await;
        let id = bench.start(&graph(ASK, "start ok"), RunOptions::new()).await.run_id().to_owned();
        let status = temporal(&["workflow", "query", "-w", &id, "--name", "status"])["queryResult"][0].clone();
        assert_eq!((&status["status"], &status["waiting"][0]["id"]), (&value!("waiting"), &value!("ok.0")));
        let update = |input| temporal(&["workflow", "update", "execute", "-w", &id, "--name", "answer", "--input", input])["result"].clone();
        assert_eq!(update("[]")["code"], "invalid_answer");
        assert_eq!(update(r#"{"request": "ok.0", "answer": {"approve": true}}"#), value!({"taken": true}));
        assert_eq!(temporal(&["workflow", "result", "-w", &id])["result"]["output"][0]["approved"], true);
        assert_eq!(bench.resume(&id).await.status(), Status::Completed);
    }
}
