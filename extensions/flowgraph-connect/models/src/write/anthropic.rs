//! Anthropic's messages. genai would move thinking blocks to the front, and Anthropic wants them
//! back where they were.

use crate::opaque::Slot;
use genai::chat::{ChatMessage, ChatRole, ContentPart};
use serde_json::{Value as Json, json};

/// Puts the parts of a message into the order that they came in, if they still fit it.
pub(super) fn in_order(parts: &[ContentPart], order: &[Slot]) -> Option<Vec<ContentPart>> {
    let mut blocks = parts.iter().filter(|part| matches!(part, ContentPart::Custom(_)));
    let mut calls = parts.iter().filter(|part| matches!(part, ContentPart::ToolCall(_)));
    let mut text = parts.iter().find_map(ContentPart::as_text).unwrap_or_default();
    let mut ordered = Vec::new();
    for slot in order {
        match slot {
            Slot::Block => ordered.push(blocks.next()?.clone()),
            Slot::Call => ordered.push(calls.next()?.clone()),
            Slot::Text(length) => {
                let piece;
                (piece, text) = text.split_at_checked(*length)?;
                ordered.extend((!piece.trim().is_empty()).then(|| ContentPart::Text(piece.into())));
            }
        }
    }
    let whole = text.is_empty() && blocks.next().or(calls.next()).is_none();
    (whole && !order.is_empty()).then_some(ordered)
}

/// Results of tools, and what a user says after them, make one message.
pub(super) fn messages(messages: Vec<ChatMessage>) -> Vec<Json> {
    let mut turns: Vec<(&str, Vec<Json>)> = Vec::new();
    for message in messages {
        let role = if message.role == ChatRole::Assistant { "assistant" } else { "user" };
        let blocks = message.content.into_iter().filter_map(block);
        match turns.last_mut() {
            Some((last, content)) if *last == role => content.extend(blocks),
            _ => turns.push((role, blocks.collect())),
        }
    }
    turns.into_iter().map(|(role, content)| json!({"role": role, "content": content})).collect()
}

fn block(part: ContentPart) -> Option<Json> {
    match part {
        ContentPart::Text(text) => Some(json!({"type": "text", "text": text})),
        ContentPart::Custom(custom) => Some(custom.data),
        ContentPart::ToolCall(call) => Some(json!({
            "type": "tool_use",
            "id": call.call_id,
            "name": call.fn_name,
            "input": call.fn_arguments,
        })),
        _ => None,
    }
}
