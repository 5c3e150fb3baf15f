//! A stand-in for a language model: keyword rules and a form letter.

use flowgraph::capability::{CallContext, Model, ModelReply, ModelRequest, async_trait};
use flowgraph::{Failure, Value, value};

/// The most characters that the flow allows a draft.
const LONGEST: usize = 500;

pub(crate) struct ScriptedModel;

#[async_trait]
impl Model for ScriptedModel {
    async fn complete(
        &self,
        request: ModelRequest,
        context: &CallContext,
    ) -> Result<ModelReply, Failure> {
        let first = request.messages().next();
        let prompt = first.as_ref().map_or("", |message| message.text());
        let answer = match context.node() {
            "classify" => classify(prompt),
            _ => value!({"text": draft(prompt).chars().take(LONGEST).collect::<String>()}),
        };
        Ok(ModelReply::new(answer.to_string()))
    }
}

fn classify(ticket: &str) -> Value {
    let mentions = |words: &[&str]| words.iter().any(|word| ticket.to_lowercase().contains(word));
    let category = match () {
        () if mentions(&["refund", "money back"]) => "refund",
        () if mentions(&["arrive", "deliver", "ship"]) => "shipping",
        () => "other",
    };
    let mut words = ticket.split(|c: char| !c.is_alphanumeric() && c != '-');
    value!({"category": category, "order": words.find(|word| word.starts_with("A-") && word.len() <= 12)})
}

fn draft(prompt: &str) -> String {
    let fact =
        |label: &str| prompt.lines().find_map(|line| line.strip_prefix(label)).unwrap_or("none");
    let order: Value = fact("Order: ").parse().unwrap_or_default();
    let news = match ["id", "status", "arrives"].map(|key| order[key].as_str()) {
        [Some(id), Some(status), Some(day)] => {
            format!("Order {id} is {status} and should arrive on {day}.")
        }
        _ => "We are looking into it and will write again soon.".into(),
    };
    let revision = match fact("Reviewer: ") {
        "none" => String::new(),
        comment => format!("\n(A real model would now follow the comment: {comment})"),
    };
    format!("Dear {},\nthank you for writing. {news}{revision}", fact("Customer: "))
}
