//! An n8n workflow as it is written.

use crate::draft::{Draft, IGNORED, SECRET, slug};
use crate::{ImportError, MOST_NODES, secrets};
use flowgraph::{Object, Value};
use std::collections::HashMap;

pub(super) struct Source {
    /// The node, without secrets.
    pub(super) value: Value,
    pub(super) name: String,
    /// The type, without the package if that is one of n8n's own.
    pub(super) kind: String,
    pub(super) version: f64,
    pub(super) id: String,
    /// The sub-nodes, each with its connection type, such as `ai_tool`.
    pub(super) attached: Vec<(String, usize)>,
    pub(super) parent: Option<usize>,
    /// The fields that held a secret.
    pub(super) secrets: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Forward,
    /// Back to a Split In Batches node, from its own loop.
    Feedback,
    /// Back to the start of any other cycle.
    Repeat,
    /// Into the middle of a cycle.
    Cut,
}

#[derive(Clone, Copy)]
pub(super) struct Wire {
    pub(super) from: usize,
    pub(super) output: usize,
    pub(super) to: usize,
    pub(super) input: usize,
    pub(super) role: Role,
}

pub(super) struct Workflow {
    pub(super) value: Value,
    pub(super) nodes: Vec<Source>,
    pub(super) wires: Vec<Wire>,
    pub(super) notes: Vec<Value>,
    names: HashMap<String, usize>,
}

/// The most inputs or outputs of a node.
pub(super) const MOST_PORTS: usize = 100;
const OWN_PACKAGES: [&str; 3] =
    ["n8n-nodes-base.", "@n8n/n8n-nodes-langchain.", "n8n-nodes-langchain."];
/// The nodes whose parameters are mostly the flow's own data.
const DATA: [&str; 7] = ["set", "if", "filter", "switch", "code", "function", "stickyNote"];

impl Source {
    pub(super) fn is_trigger(&self) -> bool {
        let others = ["start", "webhook", "cron", "interval", "emailReadImap"];
        self.kind.ends_with("Trigger") || others.contains(&self.kind.as_str())
    }

    pub(super) fn is_disabled(&self) -> bool {
        self.value["disabled"] == true
    }

    /// The output on which a Split In Batches node gives its batches.
    pub(super) fn batch_output(&self) -> Option<usize> {
        (self.kind == "splitInBatches" && !self.is_disabled())
            .then_some(usize::from(self.version >= 3.0))
    }

    /// Whether a Split In Batches node gives its results on this output, after the last batch.
    pub(super) fn is_done_output(&self, output: usize) -> bool {
        self.batch_output().is_some_and(|batches| batches != output)
    }

    pub(super) fn place(&self) -> [f64; 2] {
        [1, 0].map(|at| self.value["position"][at].as_f64().unwrap_or_default())
    }
}

impl Workflow {
    pub(super) fn read(value: &Value, draft: &mut Draft) -> Result<Self, ImportError> {
        let (nodes, wires, notes, names) = Default::default();
        let mut workflow = Self { value: value.clone(), nodes, wires, notes, names };
        for (at, node) in value["nodes"].elements().iter().enumerate() {
            workflow.add(at, node, draft);
        }
        for (from, types) in value["connections"].members() {
            let outputs = types.members().flat_map(|(kind, all)| {
                all.elements().iter().enumerate().map(move |it| (kind, it))
            });
            for (kind, (output, targets)) in outputs {
                for target in targets.elements().iter().filter(|target| !target.is_null()) {
                    if workflow.connect(from, kind, output, target).is_none() {
                        let to = target["node"].as_str().unwrap_or_default();
                        let message = format!(
                            "the connection from `{from}` to `{to}` has an end that is not in the file"
                        );
                        draft.warn(IGNORED, "", "connections", message);
                    }
                }
            }
        }
        if workflow.wires.len() > 10 * MOST_NODES {
            return Err(ImportError::TooLarge);
        }
        let is_step: Vec<_> = workflow.nodes.iter().map(|node| node.parent.is_none()).collect();
        workflow.wires.retain(|wire| is_step[wire.from] && is_step[wire.to]);
        Ok(workflow)
    }

    fn add(&mut self, at: usize, node: &Value, draft: &mut Draft) {
        let Some(kind) = node["type"].as_str() else {
            return draft.warn(
                IGNORED,
                "",
                &format!("nodes.{at}"),
                "this has no `type`, so it is no node",
            );
        };
        let kind =
            OWN_PACKAGES.iter().find_map(|package| kind.strip_prefix(package)).unwrap_or(kind);
        let (mut value, mut found) = (node.as_object().cloned().unwrap_or_default(), Vec::new());
        for key in ["notes", "parameters"] {
            let is_data = key == "notes" || DATA.contains(&kind);
            value.update(key, |part| *part = secrets::redact(part, key, is_data, &mut found));
        }
        if kind == "stickyNote" {
            found.iter().for_each(|field| {
                draft.warn(SECRET, "", &format!("nodes.{at}.{field}"), secrets::WHY)
            });
            let note = Object::new()
                .with("text", &value["parameters"]["content"])
                .with("position", &value["position"]);
            return self.notes.push(note.into());
        }
        let name = node["name"].as_str().map_or_else(|| format!("{kind} {at}"), String::from);
        let id = draft.reserve(
            &[slug(&name), slug(kind)]
                .into_iter()
                .find(|id| !id.is_empty())
                .unwrap_or("node".into()),
        );
        if self.names.insert(name.clone(), self.nodes.len()).is_some() {
            draft.warn(
                IGNORED,
                &id,
                "name",
                format!("an earlier node is called `{name}` too, and gets no connection"),
            );
        }
        let version = &node["typeVersion"];
        let version = version.as_f64().or_else(|| version.as_str()?.parse().ok()).unwrap_or(1.0);
        let (value, kind, attached) = (value.into(), kind.into(), Vec::new());
        self.nodes.push(Source {
            value,
            name,
            kind,
            version,
            id,
            attached,
            parent: None,
            secrets: found,
        });
    }

    fn connect(&mut self, from: &str, kind: &str, output: usize, target: &Value) -> Option<()> {
        let (from, to) = (self.find(from)?, self.find(target["node"].as_str()?)?);
        let input = target["index"].as_u64().unwrap_or(0).try_into().ok()?;
        if input >= MOST_PORTS
            || output >= MOST_PORTS
            || kind == "main" && self.nodes[to].is_trigger()
        {
            return None;
        } else if kind == "main" {
            self.wires.push(Wire { from, output, to, input, role: Role::Forward });
        } else if self.root(to) != from {
            self.nodes[from].parent.get_or_insert(to);
            self.nodes[to].attached.push((kind.into(), from));
        }
        Some(())
    }

    pub(super) fn find(&self, name: &str) -> Option<usize> {
        self.names.get(name).copied()
    }

    /// The node that a sub-node serves in the end.
    pub(super) fn root(&self, node: usize) -> usize {
        std::iter::successors(Some(node), |node| self.nodes[*node].parent).last().unwrap_or(node)
    }

    pub(super) fn is_depth_first(&self) -> bool {
        // A pasted selection has no settings, and lands in a workflow that has the default.
        self.value["settings"]["executionOrder"] == "v1" || self.value.get("settings").is_none()
    }
}
