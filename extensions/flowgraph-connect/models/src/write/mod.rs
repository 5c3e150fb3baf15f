//! Turns the engine's request into genai's.

mod anthropic;
mod format;
mod history;
mod ids;
mod tools;

pub(super) use format::Format;
pub(super) use ids::CallIds;

use super::ProviderKind;
use super::endpoint::Route;
use super::names::ToolNames;
use flowgraph::Value;
use flowgraph::capability::ModelRequest;
use genai::chat::{ChatOptions, ChatRequest, ToolChoice};
use serde_json::{Value as Json, json};

pub(super) fn request(
    route: Route<'_>,
    request: &ModelRequest,
    names: &ToolNames,
    format: Format,
) -> (ChatRequest, ChatOptions) {
    let kind = route.kind();
    let mut chat = ChatRequest::new(history::messages(route, request, names));
    let system = request.system().filter(|text| !text.trim().is_empty()).map(String::from);
    let system: Vec<_> = system.into_iter().chain(format::instruction(request)).collect();
    chat.system = (!system.is_empty()).then(|| system.join("\n\n"));

    let mut settings = settings(route, request, format);
    if kind == ProviderKind::Anthropic {
        let messages = anthropic::messages(std::mem::take(&mut chat.messages));
        overlay(&mut settings, json!({"messages": messages}), 0);
    }
    let mut options = ChatOptions::default()
        // Mistral reports usage unasked, and refuses members that it does not know.
        .with_capture_usage(kind != ProviderKind::Mistral)
        .with_extra_body(settings);
    let mut tools = tools::granted(request, names);
    if tools.is_empty() && kind == ProviderKind::Anthropic {
        // A history with tool calls needs their tools declared.
        tools = tools::called(request, names);
        options.tool_choice = (!tools.is_empty()).then_some(ToolChoice::None);
    }
    chat.tools = (!tools.is_empty()).then_some(tools);
    (chat, options)
}

/// The members that replace genai's own in the body. It would rewrite the schema, shorten the
/// model's name, and choose the name of the token limit by the model's.
fn settings(route: Route<'_>, request: &ModelRequest, format: Format) -> Json {
    let kind = route.kind();
    let limit = match kind {
        ProviderKind::OpenAi | ProviderKind::Groq => "max_completion_tokens",
        ProviderKind::Gemini => "maxOutputTokens",
        _ => "max_tokens",
    };
    let mut own = format.members(kind, request);
    own.extend(request.max_tokens().map(|tokens| (limit.into(), tokens.into())));
    own.extend(request.temperature().map(|heat| ("temperature".into(), heat.into())));
    let own = if kind == ProviderKind::Gemini {
        json!({"generationConfig": own})
    } else {
        own.insert("model".into(), route.model.into());
        own.into()
    };
    let mut body = Json::from(Value::from(route.endpoint.parameters.clone()));
    overlay(&mut body, own, 1);
    body
}

/// Sets the members of `top` in `base`, and joins objects down to `depth` levels below.
fn overlay(base: &mut Json, top: Json, depth: usize) {
    let (Json::Object(base), Json::Object(top)) = (base, top) else { return };
    for (key, value) in top {
        match base.get_mut(&key) {
            Some(old) if depth > 0 && old.is_object() && value.is_object() => {
                overlay(old, value, depth - 1);
            }
            _ => drop(base.insert(key, value)),
        }
    }
}
