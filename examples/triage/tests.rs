use super::{SAMPLE_TICKET, triage};
use crate::real;
use crate::scripted::ScriptedModel;
use flowgraph::capability::{Answer, Approver, CallContext, Model, Request, async_trait};
use flowgraph::{Object, Value, value};
use flowgraph_exec::{Engine, Status};
use flowgraph_store::MemoryStore;
use std::sync::Mutex;

/// Gives its answers in order, then none.
struct Reviewer(Mutex<std::vec::IntoIter<Answer>>);

#[async_trait]
impl Approver for Reviewer {
    async fn ask(&self, _: Request, _: &CallContext) -> Option<Answer> {
        self.0.lock().unwrap().next()
    }
}

async fn replies(ticket: Value, answers: Vec<Answer>, status: Status) -> Vec<Value> {
    let engine =
        Engine::new().with_model(ScriptedModel).with_approver(Reviewer(answers.into_iter().into()));
    let (outcome, received) = triage(ticket, engine, MemoryStore::new()).await.unwrap();
    assert_eq!(outcome.status(), status, "{:?}", outcome.error());
    received
}

/// What the helpdesk receives for the sample ticket when the model's first draft is approved.
async fn approved(model: impl Model + 'static) -> Vec<Value> {
    let reviewer = Reviewer(vec![Answer::approve()].into_iter().into());
    let engine = Engine::new().with_model(model).with_approver(reviewer);
    let (outcome, received) = triage(sample(), engine, MemoryStore::new()).await.unwrap();
    assert_eq!(outcome.status(), Status::Completed, "{:?}", outcome.error());
    received
}

fn sample() -> Value {
    std::fs::read_to_string(SAMPLE_TICKET).unwrap().parse().unwrap()
}

#[tokio::test]
async fn an_approved_draft_has_the_order_and_reaches_the_helpdesk() {
    let text = "Dear Sample Customer,\nthank you for writing. Order A-1042 is in transit and should arrive on Thursday.";
    let received = replies(sample(), vec![Answer::approve()], Status::Completed).await;
    assert_eq!(received, [value!({"ticket": "T-1001", "category": "shipping", "text": text})]);
}

#[tokio::test]
async fn a_draft_that_is_sent_back_is_written_again_with_the_comment() {
    let answers = vec![Answer::reject().with_comment("apologise"), Answer::approve()];
    let received = replies(sample(), answers, Status::Completed).await;
    assert_eq!(received.len(), 1);
    assert!(received[0]["text"].as_str().unwrap().contains("apologise"));
}

#[tokio::test]
async fn an_edit_is_what_is_sent_with_or_without_a_known_order() {
    for text in ["I want a refund.", "Refund A-9999."] {
        let ticket = value!({"id": "T/2", "name": "N", "text": text});
        let received =
            replies(ticket, vec![Answer::approve().with_subject("Done.")], Status::Completed).await;
        assert_eq!(received, [value!({"ticket": "T/2", "category": "refund", "text": "Done."})]);
    }
}

#[tokio::test]
async fn nothing_is_sent_without_an_answer() {
    assert!(replies(sample(), Vec::new(), Status::Waiting).await.is_empty());
}

#[tokio::test]
async fn a_configured_model_is_asked_over_http() {
    let complete = async |axum::Json(body): axum::Json<Value>| {
        let classifies = body["messages"][0]["content"].as_str().unwrap().contains("Classify");
        let answer = if classifies {
            value!({"category": "other", "order": null})
        } else {
            value!({"text": body["model"]})
        };
        let choice = value!({"delta": {"content": answer.to_string()}, "finish_reason": "stop"});
        format!("data: {}\n\ndata: [DONE]\n\n", value!({"choices": [choice]}))
    };
    let router = axum::Router::new().route("/v1/chat/completions", axum::routing::post(complete));
    let url = format!("http://{}/v1", crate::services::serve(router).await.unwrap());
    let variables = value!({"MODEL_URL": url, "MODEL_NAME": "tiny"});
    let (provider, model) =
        real::named(|name| variables[name].as_str().map(Into::into)).unwrap().unwrap();
    let received = approved(real::models(provider, &model).unwrap()).await;
    assert_eq!(received, [value!({"ticket": "T-1001", "category": "other", "text": "tiny"})]);
}

#[tokio::test]
#[ignore = "needs a real model: run .ci/local-model/test"]
async fn a_real_model_classifies_the_ticket_and_drafts_the_reply() {
    let (provider, model) = real::named(real::environment).unwrap().expect("MODEL_NAME is not set");
    let provider = provider.parameters(Object::new().with("temperature", 0));
    let received = approved(real::models(provider, &model).unwrap()).await;
    println!("{received:?}");
    assert_eq!(received.len(), 1);
    assert_eq!(received[0]["category"], "shipping");
    assert!(!received[0]["text"].as_str().unwrap().trim().is_empty());
}

#[tokio::test]
async fn a_run_that_was_left_at_the_approval_is_taken_up_there() {
    let store = MemoryStore::new();
    let engine = || Engine::new().with_model(ScriptedModel);
    let (left, _) = triage(sample(), engine(), store.clone()).await.unwrap();
    let reviewer = Reviewer(vec![Answer::approve()].into_iter().into());
    let (outcome, received) =
        triage(sample(), engine().with_approver(reviewer), store).await.unwrap();
    assert_eq!(
        (outcome.run_id(), outcome.status(), received.len()),
        (left.run_id(), Status::Completed, 1)
    );
}
