//! The message. A run's data stands only in rich text, in which Slack reads no markup or mention.

use flowgraph::capability::Answer;
use flowgraph::{Object, Value, object, value};
use flowgraph_host::Post;

pub(super) const APPROVE: &str = "flowgraph_approve";
pub(super) const REJECT: &str = "flowgraph_reject";
/// Slack refuses messages that are not much longer, and no one should approve what is cut off.
const LONGEST: usize = 10_000;
const TOO_LONG: &str =
    "An approval is too long to show here. Answer it through the API or `flowgraph answer`.\n";

/// Spells out what would not show, or would reorder the text around it.
fn visible(text: &str) -> String {
    let hides = |c: char| match c {
        '\n' | '\t' => false,
        '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}' => true,
        '\u{e0000}'..='\u{e007f}' => true,
        _ => c.is_control(),
    };
    text.chars().map(|c| if hides(c) { c.escape_unicode().to_string() } else { c.into() }).collect()
}

fn literal(kind: &str, text: &str) -> Value {
    let text = if text.is_empty() { " " } else { text };
    value!({"type": kind, "elements": [{"type": "text", "text": text}]})
}

/// The request, and whether that is all of it.
fn request(post: &Post) -> (Value, bool) {
    let subject = match post.request.subject() {
        Value::String(text) => visible(text),
        other => visible(&format!("{other:#}")),
    };
    let message = visible(post.request.message());
    let place = visible(&format!("Run {}, request {}", post.run, post.request.id()));
    let fits = message.len() + subject.len() + place.len() <= LONGEST;
    let mut elements = if fits {
        vec![literal("rich_text_section", &message), literal("rich_text_preformatted", &subject)]
    } else {
        vec![literal("rich_text_section", TOO_LONG)]
    };
    elements.push(literal("rich_text_section", &place[..place.floor_char_boundary(1000)]));
    (value!({"type": "rich_text", "block_id": post.id, "elements": elements}), fits)
}

pub(super) fn is_of(message: &Value, post: &Post) -> bool {
    let blocks = message["blocks"].elements();
    blocks.first().is_some_and(|first| first["block_id"] == post.id.as_str())
        && blocks.iter().all(|it| it["type"] != "context")
}

pub(super) fn open(post: &Post) -> Object {
    let button = |action: &str, label: &str, style: &str| {
        value!({
            "type": "button", "action_id": action, "value": post.id, "style": style,
            "text": {"type": "plain_text", "text": label},
        })
    };
    let (request, fits) = request(post);
    let mut blocks = vec![request];
    if fits {
        let buttons = [button(APPROVE, "Approve", "primary"), button(REJECT, "Reject", "danger")];
        blocks.push(value!({"type": "actions", "elements": buttons}));
    }
    object! {
        "text" => "A flow asks for approval",
        "blocks" => blocks,
        "unfurl_links" => false,
        "unfurl_media" => false,
    }
}

pub(super) fn closed(post: &Post, answer: Option<&Answer>) -> Object {
    let said = answer.map(Answer::as_object).cloned().unwrap_or_default();
    let verdict = match said["approve"].as_bool() {
        Some(true) if !said["subject"].is_null() => "Edited and approved",
        Some(true) => "Approved",
        Some(false) => "Rejected",
        None => "No longer open",
    };
    let user = said["by"].as_str().and_then(|by| by.strip_prefix("slack:"));
    let text = match user.filter(|id| id.bytes().all(|byte| byte.is_ascii_alphanumeric())) {
        Some(id) => format!("{verdict} by <@{id}>"),
        None => verdict.into(),
    };
    let line = value!({"type": "context", "elements": [{"type": "mrkdwn", "text": text}]});
    object! {"text" => verdict, "blocks" => vec![request(post).0, line]}
}
