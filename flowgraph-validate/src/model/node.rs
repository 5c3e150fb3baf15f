use super::presume::{self, Flaw, Mend};
use flowgraph::node::{
    CallTool, Declared, Expression, Fault, Field, ForEach, KINDS, Kind, KindInfo, Library, Need,
    NodeFields, OnError, Outfit, Path, Ports, Problem, Reader, Segment, Trigger, Wait, nearest,
};
use flowgraph::{Object, Text, Value};
use std::sync::Arc;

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
    pub fields: Option<Box<NodeFields>>,
    pub kind: Option<Arc<dyn Kind>>,
    /// In contract order, with `error` last if the node has it. `None` if a fault hides them.
    pub outputs: Option<Ports>,
    pub flaws: Vec<Flaw>,
    /// Sorted by path.
    pub expressions: Vec<Arc<Expression>>,
    /// The literals that start as a program would.
    pub lookalikes: Vec<Path>,
    /// None for a node that is disabled.
    pub needs: Vec<Need>,
    /// The sub-flow that it runs, among all checked flows.
    pub child: Option<usize>,
    /// Of an agent with no fault in its config.
    pub outfit: Option<Arc<Outfit>>,
    disabled: bool,
}

type Parts = (Option<NodeFields>, Option<Box<dyn Kind>>);

fn read(node: &Value, reader: &mut Reader) -> Option<Parts> {
    let fields = NodeFields::read(node, reader);
    let config = match &node["config"] {
        Value::Null => Some(Object::new().into()),
        config => config.as_object().map(|_| config.clone()),
    };
    let kind = node["kind"].as_str().and_then(KindInfo::named).zip(config);
    let kind = kind.and_then(|(info, config)| reader.within("config", |r| (info.read)(&config, r)));
    Some((fields, kind))
}

/// Besides misspellings: a node's field inside `config`, and a key of the config beside it.
fn mend(node: &Value, fault: &Fault) -> Option<Mend> {
    let misplaced = match (&fault.problem, &fault.path.0[..]) {
        (Problem::Unknown { .. }, [_config, Segment::Key(key)])
            if fault.path.0[0] == "config".into() =>
        {
            let runs = !matches!(key.as_str(), "id" | "kind" | "config" | "name");
            (runs && NodeFields::KEYS.contains(&key.as_str()) && node.get(key).is_none())
                .then(|| Path::of(key))
        }
        (Problem::Unknown { .. }, [Segment::Key(key)]) => {
            let info = node["kind"].as_str().and_then(KindInfo::named);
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
    pub(super) fn new(index: usize, node: &Value, library: Option<&Arc<Library>>) -> Self {
        let read = |node: &Value, reader: &mut Reader| {
            reader.library = library.cloned();
            read(node, reader)
        };
        let mut parsed = presume::parse(node.clone(), read, mend);
        parsed.expressions.sort_by(|a, b| a.path.cmp(&b.path));
        let (value, (fields, kind)) = (parsed.value, parsed.result.unwrap_or_default());
        let written = value["kind"].as_str().unwrap_or_default();
        let presumed = || KindInfo::named(nearest(written, KINDS.iter().map(|kind| kind.name))?);
        let info = KindInfo::named(written).or_else(presumed);
        let mut outputs = info.and_then(|info| (info.outputs)(&value["config"]));
        // With a faulty `on_error`, an edge from `error` is given the benefit of the doubt.
        let on_error = value["on_error"].as_str().map(OnError::parse);
        if let Some(outputs) = &mut outputs
            && matches!(on_error, Some(Some(OnError::Route) | None))
            && info.is_some_and(|info| !info.is::<Trigger>())
        {
            outputs.push("error".into());
        }
        let needs = kind.as_ref().filter(|_| value["disabled"] != true).map(|kind| kind.needs());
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
            outfit: None,
            disabled: value["disabled"] == true,
            value,
        }
    }

    pub fn place(&self) -> Path {
        Path::of("nodes").join(self.index)
    }

    /// The place in `expressions` of the one at `path`.
    pub fn expression_at(&self, path: &Path) -> Option<usize> {
        self.expressions.binary_search_by(|expression| expression.path.cmp(path)).ok()
    }

    /// The tool that a `tool_call` names.
    pub fn tool(&self) -> Option<&str> {
        let named = self.is::<CallTool>() && self.value["kind"] == CallTool::NAME;
        named.then(|| self.value["config"]["tool"].as_str())?
    }

    /// The port that delivers whenever the node runs, if it has one.
    pub fn steady_port(&self) -> Option<&str> {
        let can_time_out = self.is::<Wait>() && !self.value["config"]["deadline"].is_null();
        match self.info? {
            _ if self.port("error").is_some() || can_time_out => None,
            info if info.is::<ForEach>() => Some("done"),
            info => info.has_main().then_some("main"),
        }
    }

    pub fn is<K: Declared>(&self) -> bool {
        self.info.is_some_and(KindInfo::is::<K>)
    }

    pub fn is_loop(&self) -> bool {
        self.info.is_some_and(KindInfo::is_loop)
    }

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

    pub fn port(&self, name: &str) -> Option<usize> {
        self.outputs.as_ref()?.iter().position(|port| port == name)
    }

    /// Whether the node may run before all its edges have ended up.
    pub fn races(&self) -> bool {
        !self.is_disabled() && self.kind.as_ref().is_some_and(|kind| kind.quorum().is_some())
    }
}
