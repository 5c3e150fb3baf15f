//! The `undo` of a node: the config of a `tool_call` or of an `http_request`.

use super::http_request::SendHttp;
use super::tool_call::CallTool;
use crate::capability::Effect;
use crate::config::{Field, Reader};
use crate::node::{Action, Call, Kind, Name, Need, Step, Work};
use crate::{Failure, Object, Value, object};
use std::sync::Arc;

const TOOL_KEYS: &[&str] = &["tool", "args", "connection", "idempotent"];
const HTTP_KEYS: &[&str] =
    &["method", "url", "query", "headers", "body", "connection", "idempotent"];
const IDEMPOTENT: &str = "Declares the undo call safe to send again with the same key.";

/// The call that undoes a node's write.
#[derive(Clone, Debug)]
pub struct Undo {
    kind: Arc<dyn Kind>,
    idempotent: bool,
    names: Vec<Name>,
}

impl Undo {
    /// What the call needs from the host.
    pub fn needs(&self) -> Vec<Need> {
        self.kind.needs()
    }

    /// The names that its bindings read.
    pub fn names(&self) -> &[Name] {
        &self.names
    }

    /// The call for the one item of `work`. It counts as a write, even if its tool or method reads.
    pub fn call(&self, work: &mut dyn Work) -> Result<Call, Failure> {
        if let Step::Act { mut actions, .. } = self.kind.start(work)?
            && let Some(Action::Call(call)) = actions.pop()
        {
            let effect = if call.effect == Effect::Read { Effect::Write } else { call.effect };
            return Ok(Call { effect, idempotent: call.idempotent || self.idempotent, ..call });
        }
        Err(Failure::new("invalid_undo", "`undo` gives no call"))
    }
}

impl Field for Undo {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        let Some(written) = value.as_object() else { return reader.expected("an object", value) };
        let is_http =
            written["tool"].is_null() && !(written["url"].is_null() && written["method"].is_null());
        let keys = if is_http { HTTP_KEYS } else { TOOL_KEYS };
        reader.only(written, keys);
        let idempotent = reader.member::<Option<bool>>(written, "idempotent", None);
        let mut config = written.clone();
        config.retain(|key, _| keys.contains(&key.as_str()) && *key != "idempotent");
        let first_expression = reader.expressions.len();
        let kind: Arc<dyn Kind> = if is_http {
            // A forgotten method would make it a GET, which undoes nothing and succeeds.
            reader.require(written, "method");
            Arc::new(
                SendHttp::read(&config.into(), reader).filter(|_| !written["method"].is_null())?,
            )
        } else {
            Arc::new(CallTool::read(&config.into(), reader)?)
        };
        let mut names = Vec::new();
        for (_, read) in
            reader.expressions[first_expression..].iter().flat_map(|it| it.references())
        {
            if !names.contains(&read.name) {
                names.push(read.name.clone());
            }
        }
        Some(Self { kind, idempotent: idempotent? == Some(true), names })
    }

    fn schema() -> Object {
        let mut properties = Object::new();
        for (keys, schema) in [(TOOL_KEYS, CallTool::schema()), (HTTP_KEYS, SendHttp::schema())] {
            for (key, property) in schema["properties"].members() {
                if keys.contains(&key.as_str()) {
                    let members = property.members().filter(|(member, _)| **member != "default");
                    properties.insert(key, members.collect::<Object>());
                }
            }
        }
        properties.insert("idempotent", bool::schema().with("description", IDEMPOTENT));
        let forms = [vec!["tool"], vec!["method", "url"]].map(|keys| object! {"required" => keys});
        object! {
            "type" => "object",
            "properties" => properties,
            "anyOf" => Vec::from(forms),
            "additionalProperties" => false,
        }
    }
}
