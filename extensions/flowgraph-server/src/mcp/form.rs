//! A request as an elicitation, and its result as an answer.

use flowgraph::capability::{Answer, Request, RequestKind};
use flowgraph::{Value, value};
use rmcp::model::{ElicitRequestParams, ElicitResult, ElicitationAction};

/// A person cannot judge more in a dialog, and must not approve what they have not seen.
const LONGEST: usize = 16_000;

/// `None` if the request is too long to show.
pub(super) fn of(request: &Request) -> Option<ElicitRequestParams> {
    let (message, schema) = if request.kind() == RequestKind::Question {
        let mut answer = flowgraph::object! {"type" => "string", "title" => "Answer"};
        let options = request.subject().get("options").filter(|it| !it.elements().is_empty());
        answer.extend(options.map(|options| ("enum", options)));
        let properties = value!({"answer": answer});
        (
            request.message().into(),
            value!({"type": "object", "properties": properties, "required": ["answer"]}),
        )
    } else {
        // Some clients accept a form with no field by themselves.
        let properties = value!({"comment": {"type": "string", "title": "Comment"}});
        let message = format!("{}\n\n{:#}", request.message(), request.subject());
        (message, value!({"type": "object", "properties": properties}))
    };
    let requested_schema = schema.to_serde().ok().filter(|_| message.len() <= LONGEST)?;
    Some(ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema })
}

/// Only `accept` is a yes. A dialog that is dismissed answers nothing.
pub(super) fn answer(request: &Request, result: ElicitResult) -> Option<Answer> {
    let content = result.content.map(Value::from).unwrap_or_default();
    let answer = match (request.kind(), result.action) {
        (RequestKind::Question, ElicitationAction::Accept) => Answer::value(content.get("answer")?),
        (RequestKind::Approval, ElicitationAction::Accept) => Answer::approve(),
        (RequestKind::Approval, ElicitationAction::Decline) => Answer::reject(),
        _ => return None,
    };
    match content["comment"].as_text() {
        Some(comment) if !comment.is_empty() => Some(answer.with_comment(comment)),
        _ => Some(answer),
    }
}
