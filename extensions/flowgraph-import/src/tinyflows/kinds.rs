//! What each of tinyflows' node kinds becomes.

use super::{Context, DEEPEST};
use crate::draft::{DIFFERS, SETUP, SetSome, node};
use crate::jq::is_id;
use crate::jq::{self, quote};
use crate::webhook;
use flowgraph::{Node, Object, Value, object};

/// A call, and the program that wraps its result.
type Wrapped = (Node, Option<String>);

const WRAP: &str =
    "{json: (if type == \"string\" then null else . end), text: (strings // null), raw: .}";
const IS_TRUE: &str = "IN(null, false, 0, \"\", [], {}) | not";

pub(super) fn case_port(name: &str) -> String {
    if is_id(name) && !matches!(name, "main" | "after" | "error") {
        return name.into();
    }
    let spelled = name.chars().map(|c| {
        if c.is_ascii_alphanumeric() { c.into() } else { format!("_{:x}_", u32::from(c)) }
    });
    format!("case_{}", spelled.collect::<String>())
}

impl Context<'_> {
    /// Sets keys of ours from the bindings under keys of theirs.
    fn copy(&mut self, mut node: Node, keys: &[(&'static str, &str)]) -> Node {
        for (theirs, ours) in keys {
            node = node.set_some(ours, Some(self.binding(theirs)).filter(|it| !it.is_null()));
        }
        node
    }

    /// Sets a key that chooses a privilege, which no binding may.
    fn name(&mut self, node: Node, theirs: &'static str, ours: &str) -> Node {
        match self.word(theirs) {
            name if name.is_empty() => node,
            name if name.starts_with('=') || name.contains("{{") => {
                self.refuse(theirs, "this must be a literal name");
                node.with_config(ours, "unknown")
            }
            name => node.with_config(ours, name),
        }
    }

    pub(super) fn translate(&mut self, kind: &str) -> Wrapped {
        let plain = match kind {
            "agent" => return self.agent(),
            "tool_call" | "http_request" | "code" | "shell" => return self.call(kind),
            "spawn" => return self.spawn(),
            "trigger" => self.trigger(),
            "condition" => node("condition")
                .with_config("test", jq::program(format!("{} | {IS_TRUE}", self.field("field"))))
                .with_field(
                    "execution",
                    if self.in_lanes.contains(self.own) { "per_item" } else { "once" },
                ),
            "switch" => self.switch(),
            "transform" => self.copy(node("transform"), &[("set", "set")]),
            "scatter" if self.config["path"].is_null() => node("transform"),
            "split_out" | "scatter" => {
                node("split_out").with_config("from", jq::program(self.field("path")))
            }
            "dedup" => node("dedup")
                .with_config("key", jq::program(self.field("key")))
                .with_config("scope", "flow"),
            "merge" | "gather" | "gate" => self.join(),
            "void" => node("filter").with_config("test", false),
            "output_parser" => {
                let parser = node("output_parser")
                    .with_config("text", "=item.text // (item.json // item | tojson)");
                parser.set_some("schema", Some(self.take("schema")).filter(|it| !it.is_null()))
            }
            "sub_workflow" => self.sub_flow(),
            "loop" => self.repeat(),
            "approval" => self.approval(),
            "memory" => self.memory(),
            _ => {
                self.refuse("", &format!("the kind `{kind}` is not supported"));
                node("transform")
            }
        };
        self.read.extend((kind == "scatter").then_some("lanes"));
        (plain, None)
    }

    fn trigger(&mut self) -> Node {
        let (kind, schedule, trigger) =
            (self.word("trigger_kind"), self.take("schedule"), node("trigger"));
        match (kind.as_str(), schedule["kind"].as_str()) {
            ("" | "manual", _) => trigger,
            ("webhook", _) => self.webhook(),
            ("schedule", Some("at")) => {
                trigger.with_config("on", "schedule").with_config("at", &schedule["at"])
            }
            ("schedule", Some("every")) => trigger
                .with_config("on", "schedule")
                .with_config("every", format!("{}ms", schedule["every_ms"])),
            ("schedule", _) => trigger
                .with_config("on", "schedule")
                .with_config("cron", schedule.get("expr").unwrap_or(&schedule))
                .set_some("timezone", schedule["tz"].as_str()),
            _ => {
                self.warn(SETUP, "trigger_kind", &format!("the host must send the event `{kind}`"));
                trigger.with_config("on", "event").with_config("event", kind)
            }
        }
    }

    fn webhook(&mut self) -> Node {
        let Some(key) = webhook::possible_guard(&self.config).map(String::from) else {
            return webhook::open();
        };
        let connection = self.draft.webhook_connection(&self.id());
        let (trigger, message) =
            webhook::guarded(&connection, &format!("`{key}` may have kept callers out"));
        self.warn(SETUP, &key, &message);
        trigger
    }

    fn call(&mut self, kind: &str) -> Wrapped {
        let call = match kind {
            "tool_call" => {
                let call = self.name(node(kind), "slug", "tool");
                self.copy(call, &[("args", "args")])
            }
            "http_request" => {
                self.copy(node(kind), &["method", "url", "headers", "body"].map(|key| (key, key)))
            }
            _ => {
                let language = if kind == "shell" { kind.into() } else { self.word("language") };
                self.warn(DIFFERS, "source", "the code gets the current item as `item`, or in a shell on standard input, and its result is what it returns");
                if !matches!(language.as_str(), "" | "javascript") {
                    self.warn(SETUP, "language", &format!("the host must run `{language}` code"));
                }
                node("code")
                    .with_config(
                        "language",
                        if language.is_empty() { "javascript" } else { &language },
                    )
                    .with_config("source", self.word("source"))
            }
        };
        let call = if call.kind() == "code" {
            call
        } else {
            self.name(call, "connection_ref", "connection")
        };
        (call, Some(WRAP.into()))
    }

    fn spawn(&mut self) -> Wrapped {
        let inner = self.take("request");
        match self.word("target").as_str() {
            _ if inner.as_object().is_some() => {
                self.config =
                    self.config.members().chain(inner.members()).collect::<Object>().into();
                self.call("http_request")
            }
            _ if !self.config["slug"].is_null() => self.call("tool_call"),
            _ => (self.sub_flow(), None),
        }
    }

    fn agent(&mut self) -> Wrapped {
        let agent = self.copy(
            node("agent").with_config("prompt", "{{ item }}"),
            &[("prompt", "prompt"), ("instructions", "system")],
        );
        let mut agent = self.name(agent, "model", "model");
        agent = self.name(agent, "agent_ref", "profile");
        let tools: Value = self
            .take("tools")
            .elements()
            .iter()
            .map(|tool| tool.get("slug").unwrap_or(tool))
            .collect();
        for tool in tools.elements().iter().filter_map(Value::as_str) {
            self.warn(SETUP, "tools", &format!("the host must supply the tool `{tool}`"));
        }
        if let Some(profile) = agent.config()["profile"].as_str() {
            self.warn(SETUP, "agent_ref", &format!("the host must supply the profile `{profile}`"));
        }
        agent = if tools.elements().is_empty() { agent } else { agent.with_config("tools", tools) };
        match &self.take("output_parser")["schema"] {
            Value::Null => (
                agent,
                Some(
                    "{json: (item.text | try fromjson catch null), text: item.text, raw: item}"
                        .into(),
                ),
            ),
            schema => (
                agent.with_config("output_schema", schema),
                Some("{json: item, text: (item | tojson), raw: item}".into()),
            ),
        }
    }

    fn switch(&mut self) -> Node {
        let value =
            self.field(if self.config["expression"].is_null() { "field" } else { "expression" });
        let mut names = self.ports.get(self.own).cloned().unwrap_or_default();
        let mut seen = std::collections::HashSet::new();
        names.retain(|name| {
            *name != "default"
                && (*name != "error" || self.config["on_error"] != "route")
                && seen.insert(*name)
        });
        let case = |name: &str| object! {"port" => case_port(name), "test" => jq::program(format!("{value} | tostring == {}", quote(name)))};
        node("switch").with_config("cases", Value::from_iter(names.into_iter().take(100).map(case)))
    }

    fn join(&mut self) -> Node {
        self.read.insert("from");
        let count = self.take("n").as_u64();
        match self.word("release").as_str() {
            "any" => node("merge").with_config("wait", 1),
            "first_n" | "quorum" => node("merge").with_config("wait", count.unwrap_or(1)),
            _ => node("merge"),
        }
    }

    fn sub_flow(&mut self) -> Node {
        let (inner, call) =
            (self.take("workflow"), self.copy(node("sub_workflow"), &[("inputs", "inputs")]));
        if inner.is_null() {
            self.warn(SETUP, "workflow_id", "import that flow too, under this id");
            return self.name(call, "workflow_id", "flow");
        } else if self.depth >= DEEPEST {
            self.refuse("workflow", "sub-flows nest too deeply");
            return node("transform");
        }
        let (graph, _, diagnostics) = super::nested(&inner, self.depth + 1).into_graph();
        for found in diagnostics {
            let field = ["workflow"]
                .into_iter()
                .chain(found.node())
                .chain(found.field())
                .collect::<Vec<_>>()
                .join(".");
            self.warn(found.code(), &field, found.message());
        }
        call.with_config("graph", graph)
    }

    fn repeat(&mut self) -> Node {
        if !self.take("state").is_null() {
            self.refuse("state", "a loop keeps no state of its own; carry it in the item");
        }
        let given = [("condition", ""), ("until", " | not")]
            .into_iter()
            .filter(|it| !self.config[it.0].is_null())
            .collect::<Vec<_>>();
        // `until` is about a pass that has run.
        let tests = given.into_iter().map(|(key, negation)| {
            format!(
                "({}({} | {IS_TRUE}{negation}))",
                if key == "until" { "pass == 0 or " } else { "" },
                self.field(key)
            )
        });
        let test = tests.reduce(|a, b| format!("{a} and {b}"));
        let repeat = node("loop")
            .set_some("while", test.map(jq::program))
            .set_some("max_passes", self.take("max_iterations").as_u64());
        if self.word("on_exceeded") == "continue" {
            repeat.with_config("on_limit", "done")
        } else {
            repeat
        }
    }

    fn approval(&mut self) -> Node {
        let parts = ["title", "prompt"]
            .map(|key| self.binding(key))
            .into_iter()
            .filter_map(|it| it.as_str().map(String::from));
        let parts = parts.map(|text| {
            text.strip_prefix('=')
                .map_or_else(|| jq::Part::Text(text.clone()), |code| jq::Part::Program(code.into()))
        });
        let mut message =
            parts.flat_map(|part| [jq::Part::Text("\n".into()), part]).skip(1).collect::<Vec<_>>();
        message.extend(message.is_empty().then(|| jq::Part::Text("Approve?".into())));
        let ask = self.copy(
            node("approval").with_config("message", jq::template(&message)),
            &[("subject", "subject")],
        );
        if matches!(self.word("on_reject").as_str(), "" | "route" | "drop") {
            ask
        } else {
            ask.with_config("on_reject", "stop")
        }
    }

    fn memory(&mut self) -> Node {
        let (op, keys): (_, &[_]) = match self.word("operation").as_str() {
            "recall" if !self.config["key"].is_null() => ("get", &[("key", "key")]),
            "recall" | "search" => ("search", &[("query", "query")]),
            "remember" => ("set", &[("key", "key"), ("value", "value")]),
            "forget" => ("delete", &[("key", "key")]),
            _ => {
                self.refuse("operation", "this operation is not supported");
                return node("transform");
            }
        };
        self.warn(
            DIFFERS,
            "operation",
            "the memory starts empty, and the node emits the bare result",
        );
        self.copy(node("memory").with_config("op", op), keys)
    }
}
