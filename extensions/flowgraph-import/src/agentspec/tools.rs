//! A spec's tools. Their `${VARIABLE}` credentials become connections.

use super::Context;
use super::references::{Piece, pieces};
use crate::draft::{Port, SETUP, SetSome, node, slug, transform};
use crate::jq::{self, Part};
use flowgraph::{Node, Object, Value};

/// What a tool or its action can have.
pub(super) const KEYS: [&str; 15] = [
    "name",
    "description",
    "requires_approval",
    "extract",
    "action",
    "type",
    "method",
    "url",
    "headers",
    "body",
    "token",
    "channel",
    "text",
    "to",
    "subject",
];

fn variable(value: &Value) -> Option<&str> {
    pieces(value.as_str()?)
        .into_iter()
        .find_map(|piece| if let Piece::Variable(name) = piece { Some(name) } else { None })
}

impl Context<'_> {
    pub(super) fn tool(&mut self, id: &str, name: &str, from: &[Port]) -> Port {
        let Some((at, tool)) = self.agent["tools"]
            .elements()
            .iter()
            .enumerate()
            .find(|(_, tool)| tool["name"] == name)
        else {
            let guard = self.refused("tool", &format!("there is no tool `{name}`"));
            return self.draft.add(id, guard, from);
        };
        // The action's keys stand beside `action`, or under it.
        let action: Value =
            tool.members().chain(tool["action"].members()).collect::<Object>().into();
        let kind = tool["action"].as_str().or(action["type"].as_str()).unwrap_or_default();
        let holds_secret = self.secrets.iter().any(|field| {
            field.starts_with(&format!("agent.tools.{at}.")) && !field.ends_with(".token")
        });
        let (call, result) = match kind {
            _ if holds_secret => (self.refused("tool", "the tool held a secret"), "item"),
            "http_request" => (self.request(&action), "item.body"),
            "slack_post_message" => {
                (self.message(kind, "slack", &action, &["channel", "text"]), "item")
            }
            "gmail_send" => {
                (self.message(kind, "gmail", &action, &["to", "subject", "body"]), "item")
            }
            _ => (self.refused("tool", &format!("the action `{kind}` is not supported")), "item"),
        };
        let call = if action["requires_approval"] == true {
            call.with_field("approval", "ask_all")
        } else {
            call
        };
        let code = match action["extract"].as_str() {
            // The value is read by the whole path, or by its last key.
            Some(path) => {
                let (steps, last) =
                    (jq::dotted(path), jq::quote(path.rsplit('.').next().unwrap_or_default()));
                let nested = if path.contains('.') {
                    format!(" | put({}; {result}{steps})", jq::quote(path))
                } else {
                    String::new()
                };
                format!("{{{last}: {result}{steps}}}{nested}")
            }
            None if result == "item" => return self.add_call(id, call, from),
            None => result.into(),
        };
        let raw = self.draft.reserve(&format!("{id}_raw"));
        let port = self.add_call(&raw, call, from);
        self.draft.add(id, transform(code), &[port])
    }

    fn add_call(&mut self, id: &str, call: Node, from: &[Port]) -> Port {
        if let Some(setup) = self.setup.take() {
            self.draft.warn(SETUP, id, &self.field, setup);
        }
        self.draft.add(id, call, from)
    }

    fn connection(&mut self, call: Node, table: &str, variable: &str, setting: &str) -> Node {
        let name = slug(variable);
        let message =
            format!("set up `[connections.{table}.{name}]` in the config file: {setting}");
        self.setup = Some(message);
        call.with_config("connection", name)
    }

    fn message(&mut self, tool: &str, service: &str, action: &Value, keys: &[&str]) -> Node {
        let arguments: Object =
            keys.iter().filter_map(|key| Some((*key, self.bind(action.get(key)?)))).collect();
        let call = node("tool_call").with_config("tool", tool).with_config("args", arguments);
        let (name, key) = (
            variable(&action["token"]).unwrap_or(service),
            if service == "gmail" { "access_token" } else { "token" },
        );
        self.connection(call, service, name, &format!("{key} = \"${{{name}}}\""))
    }

    fn request(&mut self, action: &Value) -> Node {
        let mut url = action["url"].as_str().unwrap_or_default().to_owned();
        let (mut headers, mut credentials) = (Object::new(), Vec::new());
        for (name, value) in action["headers"].members() {
            match (variable(value), value.as_str().and_then(|it| it.strip_prefix("Bearer "))) {
                (Some(variable), Some(token)) => credentials
                    .push((variable.to_owned(), format!("bearer = {}", jq::quote(token)))),
                (Some(variable), None) => credentials.push((
                    variable.into(),
                    format!("header = {{name = {}, value = {value}}}", jq::quote(name)),
                )),
                _ => _ = headers.insert(name, self.bind(value)),
            }
        }
        if let Some((base, query)) = url.clone().split_once('?') {
            let (secret, plain): (Vec<_>, Vec<_>) =
                query.split('&').partition(|pair| pair.contains("=${"));
            for (name, value) in secret.iter().filter_map(|pair| pair.split_once('=')) {
                let setting =
                    format!("query = {{name = {}, value = {}}}", jq::quote(name), jq::quote(value));
                credentials.push((variable(&value.into()).unwrap_or(name).into(), setting));
            }
            url =
                if plain.is_empty() { base.into() } else { format!("{base}?{}", plain.join("&")) };
        }
        if credentials.len() > 1 {
            return self.refused("tool", "a request can have one credential only");
        }
        let mut call = node("http_request")
            .with_config("method", action["method"].as_str().unwrap_or("GET"))
            .with_config("url", self.url(&url));
        call = if headers.is_empty() { call } else { call.with_config("headers", headers) };
        call = call.set_some("body", action.get("body").map(|body| self.bind(body)));
        credentials.into_iter().fold(call, |call, (name, setting)| {
            self.connection(call, "http", &name, &format!("`hosts`, and {setting}"))
        })
    }

    /// Data is percent-encoded, but a base URL at the start is not.
    fn url(&mut self, url: &str) -> Value {
        let mut parts = self.parts(url);
        let template = jq::template(&parts);
        if !matches!(parts.first(), Some(Part::Program(_)))
            && !template.as_str().is_some_and(|it| it.starts_with('='))
        {
            return template;
        }
        for part in parts.iter_mut().skip(1) {
            if let Part::Program(code) = part {
                *code = format!("{code} | present | @uri");
            }
        }
        jq::program(jq::interpolation(&parts))
    }
}
