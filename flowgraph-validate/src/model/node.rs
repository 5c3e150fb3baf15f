use super::presume::{self, Flaw, Mend};
use super::synonyms;
use flowgraph::node::{
    AgentSetup, Expression, Fault, Field, ItemFlow, Kind, KindInfo, Kinds, Library, Need,
    NodeFields, OnError, Path, Ports, Problem, Reader, Role, Segment, Undo,
};
use flowgraph::{Object, Text, Value};
use std::sync::Arc;

/// One node, read as far as its faults allow.
#[derive(Debug)]
pub struct NodeModel {
    /// Its place in `nodes`.
    pub index: usize,
    /// Empty if it has none.
    pub id: Text,
    /// The node, with presumed mends.
    pub value: Value,
    /// Its kind, or the one that it misspells.
    pub info: Option<&'static KindInfo>,
    /// The fields beside `config`, if they have no fault.
    pub fields: Option<Box<NodeFields>>,
    /// Its typed config, if that has no fault.
    pub kind: Option<Arc<dyn Kind>>,
    /// Its ports in contract order, with `error` last if the node has it. `None` if a fault hides them.
    pub outputs: Option<Ports>,
    /// The faults of its fields and its config.
    pub flaws: Vec<Flaw>,
    /// The expressions of its bindings, sorted by path.
    pub expressions: Vec<Arc<Expression>>,
    /// The literals that start as a program would.
    pub lookalikes: Vec<Path>,
    /// What it needs from the host: nothing if it is disabled.
    pub needs: Vec<Need>,
    /// The sub-flow that it runs, among all checked flows.
    pub child: Option<usize>,
    /// The settings of an agent with no fault in its config.
    pub setup: Option<Arc<AgentSetup>>,
    disabled: bool,
}

type Parts = (Option<NodeFields>, Option<Box<dyn Kind>>);

pub(super) fn read(node: &Value, kinds: &Kinds, reader: &mut Reader) -> Option<Parts> {
    let fields = NodeFields::read(node, reader);
    let config = match &node["config"] {
        Value::Null => Some(Object::new().into()),
        config => config.as_object().map(|_| config.clone()),
    };
    let kind = node["kind"].as_str().zip(config);
    let kind =
        kind.and_then(|(name, config)| reader.within("config", |r| kinds.read(name, &config, r)));
    Some((fields, kind))
}

/// Besides misspellings: a node's field inside `config`, and a key of the config beside it.
fn mend(node: &Value, kinds: &Kinds, fault: &Fault) -> Option<Mend> {
    let misplaced = match (&fault.problem, &fault.path.0[..]) {
        (Problem::Unknown { .. }, [_config, Segment::Key(key)])
            if fault.path.0[0] == "config".into() =>
        {
            let runs = !matches!(key.as_str(), "id" | "kind" | "config" | "name")
                && (*key != "timeout" || !synonyms::has_deadline(node));
            (runs && NodeFields::KEYS.contains(&key.as_str()) && node.get(key).is_none())
                .then(|| Path::of(key))
        }
        (Problem::Unknown { .. }, [Segment::Key(key)]) => {
            let info = node["kind"].as_str().and_then(|name| kinds.get(name));
            let known = info.is_some_and(|info| (info.schema)()["properties"].get(key).is_some());
            let has_room = node["config"].is_null() || node["config"].as_object().is_some();
            (known && has_room && node["config"].get(key).is_none())
                .then(|| Path::of("config").join(key))
        }
        _ => None,
    };
    misplaced.map(Mend::Move).or_else(|| presume::rename_or_respell(node, fault))
}

impl NodeModel {
    pub(super) fn new(
        index: usize,
        node: &Value,
        kinds: &Kinds,
        library: Option<&Arc<Library>>,
    ) -> Self {
        let read = |node: &Value, reader: &mut Reader| {
            reader.library = library.cloned();
            read(node, kinds, reader)
        };
        let mut parsed = presume::parse(node.clone(), read, |node, fault| mend(node, kinds, fault));
        parsed.expressions.sort_by(|a, b| a.path.cmp(&b.path));
        let value = parsed.value;
        let (fields, kind) = parsed.result.unwrap_or_default();
        let written = value["kind"].as_str().unwrap_or_default();
        let info =
            kinds.get(written).or_else(|| kinds.get(synonyms::of_kind(written, kinds)?.name));
        let mut outputs = info.and_then(|info| (info.outputs)(&value["config"]));
        // With a faulty `on_error`, an edge from `error` is given the benefit of the doubt.
        let on_error = value["on_error"].as_str().map(OnError::parse);
        if let Some(outputs) = &mut outputs
            && matches!(on_error, Some(Some(OnError::Route) | None))
            && info.is_some_and(|info| info.role != Role::Start)
        {
            outputs.push("error".into());
        }
        let undo = fields.iter().filter_map(|fields| fields.undo.as_ref());
        let needs = kind.as_ref().filter(|_| value["disabled"] != true).map(|kind| {
            kind.needs().into_iter().chain(undo.flat_map(Undo::needs)).collect::<Vec<_>>()
        });
        Self {
            index,
            id: value["id"].as_text().cloned().unwrap_or_default(),
            info,
            fields: fields.map(Box::new),
            needs: needs.unwrap_or_default(),
            kind: kind.map(Arc::from),
            outputs,
            flaws: parsed.flaws,
            expressions: parsed.expressions,
            lookalikes: parsed.lookalikes,
            child: None,
            setup: None,
            disabled: value["disabled"] == true,
            value,
        }
    }

    /// Its path in the flow.
    pub fn place(&self) -> Path {
        Path::of("nodes").join(self.index)
    }

    /// The place in `expressions` of the one at `path`.
    pub fn expression_at(&self, path: &Path) -> Option<usize> {
        self.expressions.binary_search_by(|expression| expression.path.cmp(path)).ok()
    }

    /// The tool that its config names, if its kind calls one and is not misspelt.
    pub fn tool(&self) -> Option<&str> {
        self.info.filter(|info| info.calls_tool && self.value["kind"] == info.name)?;
        self.value["config"]["tool"].as_str()
    }

    /// The tool that it calls, and that of its `undo`, each with the key of the node that holds it.
    pub fn tools(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let undo = self.value["undo"]["tool"].as_str();
        self.tool().map(|tool| ("config", tool)).into_iter().chain(undo.map(|tool| ("undo", tool)))
    }

    /// The port that delivers whenever the node runs, if it has one.
    pub fn steady_port(&self) -> Option<&str> {
        if self.port("error").is_some() {
            return None;
        }
        (self.info?.steady_port)(&self.value["config"])
    }

    /// What it does to its items. `None` if its kind is unknown.
    pub fn item_flow(&self) -> Option<ItemFlow> {
        Some((self.info?.item_flow)(&self.value["config"]))
    }

    /// Whether its kind has this role.
    pub fn has_role(&self, role: Role) -> bool {
        self.info.is_some_and(|info| info.role == role)
    }

    /// Whether it is of the kind with this name.
    pub(crate) fn is(&self, kind: &str) -> bool {
        self.info.is_some_and(|info| info.name == kind)
    }

    /// Whether it has `execution: once`.
    pub(crate) fn runs_once(&self) -> bool {
        self.value["execution"] == "once"
    }

    /// Whether cycles close on it.
    pub fn is_loop(&self) -> bool {
        self.info.is_some_and(KindInfo::is_loop)
    }

    /// Whether it has `disabled: true`.
    pub fn is_disabled(&self) -> bool {
        self.disabled
    }

    /// The typed config, if the node is a `K` with no fault in it.
    pub fn config<K: Kind>(&self) -> Option<&K> {
        self.kind.as_deref()?.get()
    }

    /// The input ports, less `after`. `None` if a fault hides them.
    pub fn inputs(&self) -> Option<&'static [&'static str]> {
        (self.info?.inputs)(&self.value["config"])
    }

    /// The place in `outputs` of the port with this name.
    pub fn port(&self, name: &str) -> Option<usize> {
        self.outputs.as_ref()?.iter().position(|port| port == name)
    }

    /// Whether the node may run before all its edges have ended up.
    pub fn races(&self) -> bool {
        !self.is_disabled() && self.kind.as_ref().is_some_and(|kind| kind.quorum().is_some())
    }
}
