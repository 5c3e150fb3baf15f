use super::reply::Reply;
use flowgraph::capability::ToolContract;
use flowgraph::node::parse_duration;
use flowgraph::{Array, Object, ParameterError, Schema, Text, Timestamp, Value, value};
use std::collections::{BTreeMap, BTreeSet};

/// A script that stands in for every capability, with a virtual clock.
///
/// A call takes the first unused reply that matches it; when there is none, the last that matches
/// repeats. If none of its replies matches, it fails with `no_matching_reply`.
///
/// With no reply, a tool gives a value made from its output schema, else its arguments;
/// HTTP gives 200 with `{}`; a model gives a value made from the node's schema, else a fixed text,
/// and as a planner first asks to seal a fixed plan;
/// a plugin's kind gives a value made from its output's type; JavaScript runs if the engine can run it, and
/// other code gives its input; memory works and starts empty; and a request to a person stays open.
///
/// A run does not start if they name a node or a tool that it does not have, or if a tool's reply
/// does not fit the tool's output schema.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Mocks {
    pub(crate) contracts: Option<Vec<ToolContract>>,
    pub(crate) pins: BTreeMap<Text, Array>,
    /// By section, then by tool or node.
    pub(crate) replies: BTreeMap<&'static str, BTreeMap<Text, Vec<Reply>>>,
    pub(crate) real_tools: BTreeSet<Text>,
    pub(crate) now: Option<Timestamp>,
    /// So many reads go to the engine's own capabilities, and those after them fail.
    pub(crate) real_reads: Option<usize>,
    /// Whether a request with no scripted answer gets one that lets the run go on.
    pub(crate) agreeable: bool,
    /// Whether it may have replies for other flows than the one that runs.
    pub(crate) is_shared: bool,
    /// Whether JavaScript with no reply goes to the engine's own capability.
    pub(crate) runs_javascript: bool,
    /// Whether each call needs a reply, whose `when` is its whole request.
    pub(crate) is_exact: bool,
}

/// A mocks file or a test case is not of the right form.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MocksError {
    /// Keys are unknown, missing or of the wrong type.
    #[error(transparent)]
    Form(#[from] ParameterError),
    /// A value is not what it must be.
    #[error("`{path}` must be {expected}")]
    #[non_exhaustive]
    Value {
        /// Where it is.
        path: String,
        /// What it must be.
        expected: &'static str,
    },
}

const SECTIONS: [&str; 7] = ["tools", "http", "model", "code", "memory", "plugin", "answers"];

macro_rules! sections {
    ($($(#[$doc:meta])* $method:ident($name:ident) => $section:literal;)*) => {$(
        $(#[$doc])*
        pub fn $method(self, $name: impl Into<Text>, reply: impl Into<Reply>) -> Self {
            self.add($section, $name.into(), reply.into())
        }
    )*};
}

impl Mocks {
    /// A script with no replies.
    pub fn new() -> Self {
        Self::default()
    }

    sections! {
        /// Adds a reply to calls of a tool.
        tool(tool) => "tools";
        /// Adds a reply to the HTTP requests of a node.
        http(node) => "http";
        /// Adds a reply to the model calls of a node.
        model(node) => "model";
        /// Adds a reply to the calls of a `code` node.
        code(node) => "code";
        /// Adds a reply to the calls of a `memory` or `dedup` node.
        memory(node) => "memory";
        /// Adds a reply to the calls of a node whose kind is a plugin's, and is not pure.
        plugin(node) => "plugin";
        /// Adds an answer to the requests of a node. `when` sees `{message, subject}`.
        answer(node) => "answers";
    }

    fn add(mut self, section: &'static str, name: Text, reply: Reply) -> Self {
        self.replies.entry(section).or_default().entry(name).or_default().push(reply);
        self
    }

    /// Adds a tool to the catalog. Without any there is no catalog, and every tool counts as a write.
    pub fn contract(mut self, contract: ToolContract) -> Self {
        self.contracts.get_or_insert_default().push(contract);
        self
    }

    /// Makes a node emit these items on its first port in place of running, unless it is skipped.
    pub fn pin(
        mut self,
        node: impl Into<Text>,
        items: impl IntoIterator<Item = impl Into<Value>>,
    ) -> Self {
        self.pins.insert(node.into(), items.into_iter().collect());
        self
    }

    /// Lets calls of this tool through to the engine's own. Virtual time stands still meanwhile.
    pub fn real_tool(mut self, tool: impl Into<Text>) -> Self {
        self.real_tools.insert(tool.into());
        self
    }

    /// Starts the virtual clock here, and not at the current time.
    pub fn starting_at(self, now: Timestamp) -> Self {
        Self { now: Some(now), ..self }
    }

    /// Makes it a script for several flows: a run ignores the replies of nodes and tools that its
    /// own flow does not have.
    pub fn shared(self) -> Self {
        Self { is_shared: true, ..self }
    }

    /// The replies of each tool and node, with their section.
    pub(super) fn lists(&self) -> impl Iterator<Item = (&'static str, &Text, &[Reply])> {
        self.replies.iter().flat_map(|(section, by_name)| {
            by_name.iter().map(|(name, replies)| (*section, name, replies.as_slice()))
        })
    }

    pub(super) fn list(&self, section: &str, name: &str) -> Option<&[Reply]> {
        Some(self.replies.get(section)?.get(name)?)
    }

    /// What a run needs of them once it has started.
    pub(super) fn packed(&self, runs_javascript: bool) -> Value {
        let list = |replies: &Vec<Reply>| replies.iter().map(|it| it.0.clone()).collect::<Value>();
        let section = |by_name: &BTreeMap<Text, _>| {
            Object::from_iter(by_name.iter().map(|(name, all)| (name, list(all))))
        };
        let packed = Object::from_iter(self.replies.iter().map(|(name, it)| (*name, section(it))));
        let packed = packed.with("real_tools", self.real_tools.iter().collect::<Value>());
        let packed = packed.with("runs_javascript", runs_javascript).with("exact", self.is_exact);
        packed.with("now", self.now.map(Timestamp::as_micros)).into()
    }

    pub(crate) fn unpack(packed: &Value) -> Option<Self> {
        let mut mocks = Self {
            real_tools: packed.as_object()?["real_tools"].to_serde().unwrap_or_default(),
            runs_javascript: packed["runs_javascript"] == true,
            is_exact: packed["exact"] == true,
            now: packed["now"].as_i64().map(Timestamp::from_micros),
            ..Self::default()
        };
        for section in SECTIONS {
            for (name, replies) in packed[section].members() {
                for reply in replies.elements().iter().filter_map(Value::as_object) {
                    mocks = mocks.add(section, name.clone(), Reply(reply.clone()));
                }
            }
        }
        Some(mocks)
    }
}

/// Checks a document against a schema of our own.
pub(crate) fn check_form(schema: Value, document: &Value) -> Result<(), MocksError> {
    Ok(Schema::new(schema).map_or(Ok(()), |schema| schema.check(document))?)
}

fn form() -> Value {
    let (text, flag) = (value!({"type": "string"}), value!({"type": "boolean"}));
    let section = |own: Value| {
        let common = value!({"when": {}, "delay": text, "hang": flag, "optional": flag, "otherwise": flag, "value": {}});
        let keys: flowgraph::Object = common.members().chain(own.members()).collect();
        let reply = value!({"type": "object", "properties": keys, "additionalProperties": false});
        value!({"type": "object", "additionalProperties": {"type": "array", "items": reply}})
    };
    let error = value!({"error": text, "code": text, "details": {}, "retryable": flag, "retry_after": text});
    let asked = value!({"type": "object", "additionalProperties": false, "properties": {
        "prompt": text, "template": text, "model": {"type": ["string", "null"]}, "tools": {"type": "array", "items": text},
    }});
    let model = value!({"address": text, "asked": asked, "text": text, "tool_calls": {"type": "array"}, "usage": {}, "truncated": flag, "opaque": {}, "model": text});
    let model = flowgraph::Object::from_iter(error.members().chain(model.members()));
    let tool = flowgraph::Object::from_iter(error.members()).with("pending", text.clone());
    let call = section(error);
    value!({"type": "object", "additionalProperties": false, "properties": {
        "now": text, "exact": flag,
        "contracts": {"type": "array", "items": {
            "type": "object", "required": ["name"], "additionalProperties": false, "properties": {
                "name": text, "toolkit": text, "description": text, "idempotent": flag,
                "effect": {"enum": ["read", "write", "execute"]}, "input_schema": {}, "output_schema": {},
            },
        }},
        "pins": {"type": "object", "additionalProperties": {"type": "array"}},
        "tools": section(tool.into()), "http": call, "code": call, "memory": call, "plugin": call,
        "model": section(model.into()),
        "answers": section(value!({"approve": flag, "retry": flag, "comment": {}, "by": {}, "subject": {}})),
    }})
}

/// Reads the document of a mocks file.
impl TryFrom<&Value> for Mocks {
    type Error = MocksError;

    fn try_from(document: &Value) -> Result<Self, MocksError> {
        check_form(form(), document)?;
        let objects = |list: &Value| {
            list.elements().iter().filter_map(Value::as_object).cloned().collect::<Vec<_>>()
        };
        let time = |now| {
            Timestamp::parse(now)
                .ok_or(MocksError::Value { path: "now".into(), expected: "an RFC 3339 time" })
        };
        let mut mocks = Self {
            contracts: document
                .get("contracts")
                .map(|all| objects(all).into_iter().map(Into::into).collect()),
            now: document["now"].as_str().map(time).transpose()?,
            is_exact: document["exact"] == true,
            ..Self::default()
        };
        for (node, items) in document["pins"].members() {
            mocks = mocks.pin(node, items.elements());
        }
        for section in SECTIONS {
            for (name, replies) in document[section].members() {
                for (index, reply) in objects(replies).into_iter().enumerate() {
                    let bad = |key: &&str| {
                        reply[*key].as_str().is_some_and(|span| parse_duration(span).is_none())
                    };
                    if let Some(key) = ["delay", "retry_after", "pending"].into_iter().find(bad) {
                        let path = format!("{section}.{name}[{index}].{key}");
                        return Err(MocksError::Value {
                            path,
                            expected: "a duration such as `250ms` or `4h`",
                        });
                    }
                    mocks = mocks.add(section, name.clone(), Reply(reply));
                }
            }
        }
        Ok(mocks)
    }
}
