//! What translating one node has at hand. It notes which parameters are read, so that none is
//! dropped in silence.

use super::references::Requests;
use super::request_reads::RequestRead;
use super::structure::Structure;
use super::workflow::{Source, Workflow};
use crate::draft::{DIFFERS, Draft, IGNORED, UNSUPPORTED};
use flowgraph::Value;
use std::collections::{BTreeMap, HashSet};

/// Keys that only n8n's editor uses.
const COSMETIC: [&str; 9] = [
    "id",
    "__rl",
    "cachedResultName",
    "cachedResultUrl",
    "curlImport",
    "notice",
    "infoMessage",
    "httpVariantWarning",
    "schema",
];

/// The dotted path of a member.
pub(super) fn below(path: &str, key: impl std::fmt::Display) -> String {
    if path.is_empty() { key.to_string() } else { format!("{path}.{key}") }
}

pub(super) struct Context<'a> {
    pub(super) workflow: &'a Workflow,
    pub(super) structure: &'a Structure,
    pub(super) request_reads: &'a [RequestRead],
    /// The node that is being translated.
    pub(super) node: usize,
    /// The node whose parameters are read: that one, or a sub-node of it.
    pub(super) source: &'a Source,
    pub(super) draft: &'a mut Draft,
    pub(super) requests: &'a mut Requests,
    /// Why the node must fail if it is reached.
    pub(super) refusals: Vec<String>,
    /// Whether the worker's own item is not the node's input.
    pub(super) is_displaced: bool,
    pub(super) helpers: BTreeMap<String, String>,
    /// The ids of the sub-nodes that were read.
    pub(super) visited: HashSet<&'a str>,
    read: HashSet<String>,
    /// The differences from n8n that have been reported of this node.
    differences: HashSet<&'static str>,
}

impl<'a> Context<'a> {
    pub(super) fn new(
        workflow: &'a Workflow,
        structure: &'a Structure,
        request_reads: &'a [RequestRead],
        node: usize,
        draft: &'a mut Draft,
        requests: &'a mut Requests,
    ) -> Self {
        let (source, (refusals, helpers, visited, read)) =
            (&workflow.nodes[node], Default::default());
        Self {
            workflow,
            structure,
            request_reads,
            node,
            source,
            draft,
            requests,
            refusals,
            is_displaced: false,
            helpers,
            visited,
            read,
            differences: HashSet::new(),
        }
    }

    pub(super) fn own(&self) -> &'a Source {
        &self.workflow.nodes[self.node]
    }

    /// The id of one more node of this block.
    pub(super) fn helper(&mut self, role: &str) -> String {
        let wanted = format!("{}_{role}", self.own().id);
        self.helpers.entry(role.into()).or_insert_with(|| self.draft.reserve(&wanted)).clone()
    }

    pub(super) fn version(&self) -> f64 {
        self.source.version
    }

    /// Whether the node goes on after an error, on its usual output.
    pub(super) fn continues(&self) -> bool {
        let node = &self.own().value;
        node["onError"]
            .as_str()
            .map_or(node["continueOnFail"] == true, |mode| mode == "continueRegularOutput")
    }

    /// A parameter by its dotted path, not counted as read.
    pub(super) fn peek(&self, path: &str) -> &'a Value {
        path.split('.').filter(|key| !key.is_empty()).fold(
            &self.source.value["parameters"],
            |value, key| match key.parse::<usize>() {
                Ok(at) if value.as_array().is_some() => &value[at],
                _ => &value[key],
            },
        )
    }

    pub(super) fn raw(&mut self, path: &str) -> &'a Value {
        self.read.insert(path.into());
        self.peek(path)
    }

    pub(super) fn skip(&mut self, paths: &[&str]) {
        self.read.extend(paths.iter().map(|path| path.to_string()));
    }

    /// A parameter that decides what the node is made of, and so cannot wait for a run.
    pub(super) fn fixed(&mut self, path: &str) -> Value {
        match self.raw(path).as_str().and_then(|text| text.strip_prefix('=')) {
            Some(source) if source.contains("{{") => {
                let inside = source.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
                if let Some(constant) = inside.and_then(|it| it.parse().ok()) {
                    return constant;
                }
                let why = "this parameter must be known before a run";
                self.keep_source(path, self.peek(path), why);
                self.refusals.push(format!("{}: {why}", self.field(path)));
                Value::Null
            }
            Some(text) => text.into(),
            None => self.peek(path).clone(),
        }
    }

    pub(super) fn word(&mut self, path: &str, default: &str) -> String {
        match self.fixed(path) {
            Value::Null => default.into(),
            Value::String(text) if text.is_empty() => default.into(),
            other => other.as_str().map_or_else(|| other.to_string(), String::from),
        }
    }

    pub(super) fn flag(&mut self, path: &str) -> bool {
        self.word(path, "false") == "true"
    }

    pub(super) fn number(&mut self, path: &str, default: f64) -> f64 {
        self.word(path, "").parse().ok().filter(|it: &f64| it.is_finite()).unwrap_or(default)
    }

    /// The paths of a list's elements.
    pub(super) fn each(&self, path: &str) -> Vec<String> {
        (0..self.peek(path).elements().len()).map(|at| format!("{path}.{at}")).collect()
    }

    /// The sub-nodes of one type that are not disabled.
    pub(super) fn attached(&self, kind: &str) -> Vec<&'a Source> {
        let all = self.source.attached.iter().filter(|(own, _)| own == kind);
        all.map(|(_, node)| &self.workflow.nodes[*node])
            .filter(|node| !node.is_disabled())
            .collect()
    }

    /// Reads the parameters of a sub-node.
    pub(super) fn within<T>(&mut self, source: &'a Source, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (std::mem::replace(&mut self.source, source), std::mem::take(&mut self.read));
        self.visited.insert(&source.id);
        let result = read(self);
        self.warn_of_unread();
        (self.source, self.read) = outer;
        result
    }

    pub(super) fn field(&self, path: &str) -> String {
        let own = if path.is_empty() { "type".into() } else { format!("parameters.{path}") };
        if std::ptr::eq(self.source, self.own()) {
            own
        } else {
            format!("{}: {own}", self.source.name)
        }
    }

    pub(super) fn warn(&mut self, code: &str, path: &str, message: impl Into<String>) {
        self.draft.warn(code, &self.own().id, &self.field(path), message);
    }

    /// Says how the node can differ from n8n's, once however many of its parameters do so.
    pub(super) fn differs(&mut self, path: &str, how: &'static str) {
        if !self.own().is_disabled() && self.differences.insert(how) {
            self.warn(DIFFERS, path, how);
        }
    }

    /// Names what is not translated, and makes the node fail if it is reached.
    pub(super) fn refuse(&mut self, path: &str, why: &str) {
        self.skip(&[path]);
        self.warn(UNSUPPORTED, path, format!("{why}; the node fails if it is reached"));
        self.refusals.push(format!("{}: {why}", self.field(path)));
    }

    pub(super) fn refuse_choice(&mut self, path: &str) {
        let choice = self.peek(path).as_str().unwrap_or_default();
        self.refuse(path, &format!("`{choice}` is not supported"));
    }

    pub(super) fn warn_of_unread(&mut self) {
        let mut open = vec![(String::new(), self.peek(""))];
        while let Some((path, value)) = open.pop() {
            match value {
                _ if self.read.contains(&path) => {}
                Value::Array(all) => {
                    open.extend(all.iter().enumerate().map(|(at, it)| (below(&path, at), it)))
                }
                Value::Object(all) => open.extend(
                    all.iter()
                        .filter(|(key, _)| !COSMETIC.contains(&key.as_str()))
                        .map(|(key, it)| (below(&path, key), it)),
                ),
                Value::Null => {}
                // An export leaves defaults out, but not those of the switches that show other parameters.
                Value::Bool(false) if !path.contains("options.") => {}
                Value::String(text) if text.is_empty() || *text == "=" => {}
                Value::String(text) if text.starts_with('=') && text.contains("{{") => {
                    self.keep_source(&path, value, "its parameter has no effect here")
                }
                _ => self.warn(IGNORED, &path, "this parameter has no effect here"),
            }
        }
    }
}
