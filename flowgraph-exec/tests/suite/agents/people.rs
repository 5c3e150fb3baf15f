use super::{Stage, code};
use crate::support::{graph, start};
use flowgraph::capability::{Answer, ModelReply, RequestKind};
use flowgraph::value;
use flowgraph_exec::mock::{Mocks, Reply};
use flowgraph_exec::{Engine, MessageError, NodeStatus, RunOptions, Status};
use futures::FutureExt;
use futures::executor::block_on;

const ASKER: &str = "{id: a, kind: agent, config: {prompt: Go, tools: [ask_user]}}";

#[test]
fn a_question_waits_while_other_nodes_work() {
    let stage = Stage::new(
        "a: [[{tool: ask_user, args: {question: Colour?, options: [red, blue]}}], [{tool: ask_user, args: {question: Why?}}], done]",
    );
    let nodes = format!("{ASKER}, {{id: other, kind: tool_call, config: {{tool: look}}}}");
    let paused = stage.run(&graph(&nodes, "start a, start other"));
    let asked = &paused.waiting()[0];
    assert_eq!((asked.kind(), asked.message()), (RequestKind::Question, "Colour?"));
    assert_eq!(*asked.subject(), value!({"options": ["red", "blue"]}));
    assert_eq!(paused.trace().node("other").unwrap().status(), NodeStatus::Completed);
    for wrong in ["value: green", "approve: true"] {
        assert!(stage.try_answer(&paused, wrong).is_err());
    }
    let paused = stage.answer(&paused, "{value: blue, comment: dark}");
    assert!(stage.try_answer(&paused, "value: 3").is_err());
    assert_eq!(stage.answer(&paused, "value: I like it").status(), Status::Completed);
    assert_eq!(stage.texts("a")[2..], ["blue\nThey add: dark", "", "I like it"]);
}

fn gated(replies: &str) -> (Stage, flowgraph_exec::Outcome) {
    let stage = Stage::new(&format!("a: [{replies}]"));
    let schema = "{required: [n], properties: {n: {type: integer}, confidence: {type: number}}}";
    let config = format!("{{prompt: Go, output_schema: {schema}, confidence: {{threshold: 0.8}}}}");
    let outcome =
        stage.run(&graph(&format!("{{id: a, kind: agent, config: {config}}}"), "start a"));
    (stage, outcome)
}

#[test]
fn a_doubtful_answer_goes_to_a_person_with_no_second_call() {
    assert_eq!(gated(r#"'{"n": 1, "confidence": 0.8}'"#).1.status(), Status::Completed);
    for doubtful in [r#"'{"n": 1, "confidence": 0.79}'"#, r#"'{"n": 1}'"#] {
        let (stage, paused) = gated(doubtful);
        assert_eq!(paused.waiting()[0].subject()["n"], 1);
        assert!(stage.try_answer(&paused, "{approve: true, subject: {n: two}}").is_err());
        assert_eq!(
            stage.answer(&paused, "{approve: true, subject: {n: 2}}").output(),
            [value!({"n": 2})]
        );
        assert_eq!(stage.requests("a").len(), 1);
    }
}

#[test]
fn a_rejected_answer_fails_and_its_retry_knows_why() {
    let (stage, paused) = gated(r#"'{"n": 1}', '{"n": 2, "confidence": 1}'"#);
    assert_eq!(code(&stage.answer(&paused, "{approve: false, comment: too low}")), "denied");
    assert_eq!(stage.resume().output()[0]["n"], 2);
    assert_eq!(stage.texts("a")[2], "A person rejected your answer: too low");
}

#[test]
fn a_message_reaches_an_agent_that_was_about_to_finish() {
    /// Holds its first reply back until it is let go.
    struct Slow(Stage, futures::future::Shared<futures::channel::oneshot::Receiver<()>>);
    #[flowgraph::capability::async_trait]
    impl flowgraph::capability::Model for Slow {
        async fn complete(
            &self,
            request: flowgraph::capability::ModelRequest,
            context: &flowgraph::capability::CallContext,
        ) -> Result<ModelReply, flowgraph::Failure> {
            let reply = self.0.complete(request, context).await;
            self.1.clone().await.unwrap();
            reply
        }
    }
    for stored in [false, true] {
        let (stage, (release, released)) =
            (Stage::new("a: [first, second]"), futures::channel::oneshot::channel());
        let engine = if stored { stage.engine() } else { Engine::new() }
            .with_model(Slow(stage.clone(), released.shared()));
        let agent = graph("{id: a, kind: agent, config: {prompt: Go, max_turns: 1}}", "start a");
        let mut run = start(&engine, &agent, RunOptions::new().run_id("r"));
        let handle = run.handle();
        block_on(handle.message("a", "Early")).unwrap();
        while stage.requests("a").is_empty() {
            assert!(run.outcome().now_or_never().is_none());
        }
        block_on(handle.message("a.0", "In French")).unwrap();
        release.send(()).unwrap();
        assert_eq!(block_on(run).output(), [value!({"text": "second"})]);
        assert_eq!(stage.texts("a"), ["Go", "first", "Early", "In French"]);
        assert!(matches!(block_on(handle.message("a", "Late")), Err(MessageError::Ended)));
        assert!(!stored || stage.resume().output() == [value!({"text": "second"})]);
    }
}

#[test]
fn a_parked_or_failed_agent_reads_messages_at_its_retry() {
    for on_error in ["park", "fail"] {
        let stage = Stage::new("a: [[{tool: pay, args: {amount: 1}}], {error: 1}, done]");
        let agent = format!(
            "{{id: a, kind: agent, on_error: {on_error}, config: {{prompt: Go, tools: [pay]}}}}"
        );
        let stopped = stage.run(&graph(&agent, "start a"));
        let send = |to, text| block_on(stage.engine().message("r", to, text));
        assert!(matches!(send("start", "Hi"), Err(MessageError::NotAnAgent(_))));
        assert!(matches!(send("a", " "), Err(MessageError::Empty)));
        send("a", "Be short").unwrap();
        let mut expected = vec!["pay done", "Be short"];
        let outcome = if on_error == "park" {
            expected.push("Go on");
            stage.answer(&stopped, "{retry: true, comment: Go on}")
        } else {
            stage.resume()
        };
        assert_eq!((outcome.status(), stage.called()), (Status::Completed, "pay".into()));
        assert_eq!(stage.texts("a")[2..], expected);
        assert_eq!(
            block_on(stage.engine().history("r")).unwrap().outcome().output(),
            outcome.output()
        );
        assert_eq!(block_on(stage.engine().record_case("r")).unwrap_err().code(), "messaged");
    }
}

#[test]
fn a_message_waits_for_its_agent_and_one_that_is_never_read_is_a_warning() {
    let engine = Engine::new().with_mocks(Mocks::new().model("a", Reply::text("ok")));
    let nodes = format!("{{id: ok, kind: approval, config: {{message: Go}}}}, {ASKER}");
    for (answer, messages, warnings) in [(Answer::approve(), 2, 0), (Answer::reject(), 0, 1)] {
        let mut run =
            start(&engine, &graph(&nodes, "start ok.approved a"), RunOptions::new().trace(true));
        block_on(run.outcome());
        block_on(run.handle().message("a", "Be kind")).unwrap();
        block_on(run.handle().answer("ok.0", answer)).unwrap();
        let outcome = block_on(run);
        let sent =
            outcome.trace().calls().first().map(|call| call.request()["messages"].elements().len());
        let unread = outcome.warnings().iter().filter(|warning| warning.code() == "message_unread");
        assert_eq!((sent.unwrap_or_default(), unread.count()), (messages, warnings));
    }
}

#[test]
fn a_message_at_the_confidence_gate_gets_a_turn() {
    let (stage, paused) = gated(r#"'{"n": 1}', '{"n": 2, "confidence": 1}'"#);
    block_on(stage.engine().message("r", "a", "Count again")).unwrap();
    assert_eq!(stage.answer(&paused, "approve: true").output()[0]["n"], 2);
    assert_eq!(stage.texts("a")[2], "Count again");
}
