//! What a provider wants back with its message. Journals keep this, so its form is versioned.

use super::ProviderKind;
use super::endpoint::Route;
use flowgraph::{Value, value};
use flowgraph_connect_net::secrets::Scrubber;
use serde::{Deserialize, Serialize};

const VERSION: i64 = 1;

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Opaque {
    /// `reasoning_content`, or Mistral's thinking chunks.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) reasoning: String,
    /// Anthropic's thinking blocks, or OpenRouter's reasoning details.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) blocks: Vec<Value>,
    /// The order of Anthropic's blocks, if thinking did not all come first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) order: Vec<Slot>,
    /// Gemini's signature of the text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) signature: Option<String>,
    /// What Gemini gave with each tool call, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) calls: Vec<CallMark>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Slot {
    Block,
    /// So many bytes of the text.
    Text(usize),
    Call,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct CallMark {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) signature: Option<String>,
}

impl Opaque {
    pub(super) fn pack(mut self, route: Route<'_>, scrubber: &Scrubber) -> Option<Value> {
        // Scrubbed, a block would no longer fit its signature, and the next request would fail.
        self.blocks.retain(|block| scrubber.value(block.clone()) == *block);
        if self == Self::default() {
            return None;
        }
        Some(value!({
            "version": VERSION,
            "provider": route.endpoint.name,
            "kind": route.kind().as_str(),
            "model": route.model,
            "data": scrubber.value(Value::from_serde(&self).ok()?),
        }))
    }

    /// Empty unless this provider made `packed`.
    pub(super) fn unpack(packed: &Value, route: Route<'_>) -> Self {
        // The models behind a gateway can have different makers.
        let gateway =
            matches!(route.kind(), ProviderKind::OpenRouter | ProviderKind::OpenAiCompatible);
        let ours = packed["version"] == VERSION
            && packed["provider"] == route.endpoint.name.as_str()
            && packed["kind"] == route.kind().as_str()
            && (!gateway || packed["model"] == route.model);
        ours.then(|| packed["data"].to_serde().ok()).flatten().unwrap_or_default()
    }
}
