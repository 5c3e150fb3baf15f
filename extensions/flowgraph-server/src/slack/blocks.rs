//! The message. A run's data stands only in rich text, in which Slack reads no markup or mention.

use super::controls::{self, hides};
use flowgraph::capability::{Answer, RequestKind};
use flowgraph::{Object, Value, object, value};
use flowgraph_connect::slack::{Piece, link_target, split_at_links};
use flowgraph_host::Post;

/// Slack refuses messages that are not much longer, and no one should approve what is cut off.
const LONGEST: usize = 10_000;
/// About what a link adds to a message, besides its address.
const LINK_SIZE: usize = 64;
const TOO_LONG: &str =
    "A request is too long to show here. Answer it through the API or `flowgraph answer`.\n";

/// Spells out what hides.
fn visible(text: &str) -> String {
    text.chars().map(|c| if hides(c) { c.escape_unicode().to_string() } else { c.into() }).collect()
}

fn literal(kind: &str, text: &str) -> Value {
    let text = if text.is_empty() { " " } else { text };
    value!({"type": kind, "elements": [{"type": "text", "text": text}]})
}

/// The same, with each address as a link that is its own label, for as long as there is `room`.
fn linked(kind: &str, text: &str, room: &mut usize) -> Value {
    let element = |piece| match piece {
        Piece::Link(url)
            if let Some(left) = room.checked_sub(link_target(url).len() + LINK_SIZE) =>
        {
            *room = left;
            value!({"type": "link", "url": link_target(url), "text": url})
        }
        Piece::Link(text) | Piece::Text(text) => value!({"type": "text", "text": text}),
    };
    let text = if text.is_empty() { " " } else { text };
    let elements: Value = split_at_links(text).into_iter().map(element).collect();
    value!({"type": kind, "elements": elements})
}

/// The request, and whether that is all of it.
fn request(post: &Post, is_open: bool) -> (Value, bool) {
    let subject = match post.request.subject() {
        Value::String(text) => visible(text),
        other => visible(&format!("{other:#}")),
    };
    let message = visible(post.request.message());
    let place = visible(&format!("Run {}, request {}", post.run, post.request.id()));
    let room = LONGEST.checked_sub(message.len() + subject.len() + place.len());
    let parts = [("rich_text_section", &message), ("rich_text_preformatted", &subject)];
    let is_bare = post.request.kind() == RequestKind::Question && post.request.subject().is_null();
    let parts = parts.into_iter().take(if is_bare { 1 } else { 2 });
    let mut elements = match room {
        Some(mut room) if is_open => {
            parts.map(|(kind, text)| linked(kind, text, &mut room)).collect()
        }
        Some(_) => parts.map(|(kind, text)| literal(kind, text)).collect(),
        None => vec![literal("rich_text_section", TOO_LONG)],
    };
    elements.push(literal("rich_text_section", &place[..place.floor_char_boundary(1000)]));
    if let Some(held) = post.holds_up.as_ref().filter(|_| is_open) {
        let (trigger, flow) = (&held.trigger, &held.flow);
        let line = visible(&format!(
            "This holds up the schedule {trigger} of the flow {flow}: it starts no run until this one has ended."
        ));
        elements.push(literal("rich_text_section", &line[..line.floor_char_boundary(1000)]));
    }
    (value!({"type": "rich_text", "block_id": post.id, "elements": elements}), room.is_some())
}

pub(super) fn is_of(message: &Value, post: &Post) -> bool {
    let blocks = message["blocks"].elements();
    blocks.first().is_some_and(|first| first["block_id"] == post.id.as_str())
        && blocks.iter().all(|it| it["type"] != "context")
}

pub(super) fn open(post: &Post) -> Object {
    let (request, fits) = request(post, true);
    let mut blocks = vec![request];
    if fits {
        blocks.extend(controls::blocks(post));
    }
    let title = match post.request.kind() {
        RequestKind::Question => "A flow has a question",
        RequestKind::OutcomeUnknown => "A write of a flow may or may not have taken effect",
        _ => "A flow asks for approval",
    };
    object! {
        "text" => title,
        "blocks" => blocks,
        "unfurl_links" => false,
        "unfurl_media" => false,
    }
}

pub(super) fn closed(post: &Post, answer: Option<&Answer>) -> Object {
    let said = answer.map(Answer::as_object).cloned().unwrap_or_default();
    let verdict = match (said["approve"].as_bool(), said["retry"].as_bool()) {
        (Some(true), _) if !said["subject"].is_null() => "Edited and approved",
        (Some(true), _) => "Approved",
        (Some(false), _) => "Rejected",
        (_, Some(true)) => "Sent again",
        (_, Some(false)) => "Failed",
        _ if !said.contains_key("value") => "No longer open",
        _ if post.request.kind() == RequestKind::Question => "Answered",
        _ => "Found to have taken effect",
    };
    let user = said["by"].as_str().and_then(|by| by.strip_prefix("slack:"));
    let text = match user.filter(|id| id.bytes().all(|byte| byte.is_ascii_alphanumeric())) {
        Some(id) => format!("{verdict} by <@{id}>"),
        None => verdict.into(),
    };
    let line = value!({"type": "context", "elements": [{"type": "mrkdwn", "text": text}]});
    // An update cannot tell Slack not to fetch its links.
    let mut blocks = vec![request(post, false).0];
    if let Some(reply) = said["value"].as_str().map(visible) {
        let reply = literal("rich_text_quote", &reply[..reply.floor_char_boundary(1000)]);
        blocks.push(value!({"type": "rich_text", "elements": [reply]}));
    }
    blocks.push(line);
    object! {"text" => verdict, "blocks" => blocks}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_shows_its_address_and_all_else_is_text() {
        let text = "<!channel> <https://a.example|bank> https://bank.example@a.example";
        let elements = value!([
            {"type": "text", "text": "<!channel> <"},
            {"type": "link", "url": "https://a.example", "text": "https://a.example"},
            {"type": "text", "text": "|bank> https://bank.example@a.example"},
        ]);
        assert_eq!(linked("rich_text_section", text, &mut { LONGEST })["elements"], elements);
    }

    #[test]
    fn addresses_stay_text_once_the_message_is_full() {
        let text = "https://a.example https://b.example";
        let block = linked("rich_text_section", text, &mut (2 * LINK_SIZE));
        let field = |key: &'static str| {
            block["elements"].elements().iter().filter_map(move |it| it[key].as_str())
        };
        assert_eq!(field("url").collect::<Vec<_>>(), ["https://a.example"]);
        assert_eq!(field("text").collect::<String>(), text);
    }
}
