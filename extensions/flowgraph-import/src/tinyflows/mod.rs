//! tinyflows graphs. A call's result is wrapped as `{json, text, raw}` again, so bindings read the
//! same keys as they did.

mod bindings;
mod kinds;

use crate::draft::{Draft, IGNORED, Port, SECRET, UNSUPPORTED, node, slug, transform};
use crate::jq::is_id;
use crate::{jq, secrets};
use flowgraph::{Node, Object, Value, object};
use std::collections::{BTreeSet, HashMap, HashSet};

/// As deep as sub-flows may nest by default.
const DEEPEST: usize = 16;

struct Context<'a> {
    draft: Draft,
    graph: &'a Value,
    ids: HashMap<&'a str, String>,
    /// By node, the ports that its edges leave by.
    ports: HashMap<&'a str, Vec<&'a str>>,
    /// The nodes that run once for each item of a `scatter`.
    in_lanes: HashSet<&'a str>,
    depth: usize,
    /// The node that is being translated, its config, and the keys of that which were read.
    own: &'a str,
    config: Value,
    read: BTreeSet<&'static str>,
    refusals: Vec<String>,
}

pub(crate) fn import(graph: &Value) -> Draft {
    nested(graph, 0)
}

fn nested(graph: &Value, depth: usize) -> Draft {
    let (draft, ids, ports, config, read, refusals) = Default::default();
    let mut cx = Context {
        draft,
        graph,
        ids,
        ports,
        in_lanes: lanes(graph),
        depth,
        own: "",
        config,
        read,
        refusals,
    };
    cx.draft.name = graph["name"].as_str().map(String::from);
    // Its schedules are in UTC unless they say otherwise.
    cx.draft.zone = Some("UTC".into());
    cx.declare_inputs();
    let mut nodes = Vec::new();
    for (at, node) in graph["nodes"].elements().iter().enumerate() {
        match node["id"].as_str().filter(|id| !cx.ids.contains_key(id)) {
            Some(name) => {
                let wanted = [name.into(), name.replace('-', "_"), slug(name)]
                    .into_iter()
                    .find(|id| is_id(id));
                cx.ids.insert(name, cx.draft.reserve(wanted.as_deref().unwrap_or("node")));
                nodes.push((name, node));
            }
            None => {
                cx.draft.warn(IGNORED, "", &format!("nodes.{at}"), "this node has no id of its own")
            }
        }
    }
    let text = |edge: &'_ Value, key: &str| edge[key].as_str().unwrap_or("main").to_owned();
    for edge in graph["edges"].elements() {
        let port = edge["from_port"].as_str().unwrap_or("main");
        cx.ports.entry(edge["from_node"].as_str().unwrap_or_default()).or_default().push(port);
    }
    let ends: HashMap<_, _> =
        nodes.into_iter().map(|(name, node)| (name, cx.add(name, node))).collect();
    let gates = graph["nodes"]
        .elements()
        .iter()
        .filter(|it| it["kind"] == "gate" && !it["config"]["from"].is_null());
    let gates: Vec<_> =
        gates.filter_map(|gate| Some((gate["id"].as_str()?, &gate["config"]["from"]))).collect();
    let gated: HashMap<_, _> = gates.iter().copied().collect();
    for (at, edge) in graph["edges"].elements().iter().enumerate() {
        let [from, to] = ["from_node", "to_node"].map(|key| ends.get(edge[key].as_str()?));
        let Some((from, to)) = from.zip(to) else {
            cx.draft.warn(
                IGNORED,
                "",
                &format!("edges.{at}"),
                "this edge has an end that is not in the file",
            );
            continue;
        };
        // A gate gives the results of the nodes that it names, however the edges run.
        let own = from.port(&text(edge, "from_port")).to(&to.first);
        match gated.get(edge["to_node"].as_str().unwrap_or_default()) {
            Some(named)
                if **named == edge["from_node"]
                    || named.elements().contains(&edge["from_node"]) => {}
            Some(_) => cx.draft.edges.push(own.with_target_port("after")),
            None => cx.draft.edges.push(own),
        }
    }
    for (gate, named) in
        gates.into_iter().filter_map(|(gate, named)| Some((ends.get(gate)?, named)))
    {
        for name in named.as_array().map_or(std::slice::from_ref(named), |all| all) {
            match name.as_str().and_then(|name| ends.get(name)) {
                Some(from) => cx.draft.edges.push(from.port("main").to(&gate.first)),
                None => cx.draft.warn(
                    IGNORED,
                    gate.last.id(),
                    "config.from",
                    format!("there is no node {name}"),
                ),
            }
        }
    }
    cx.draft
}

/// The nodes between a `scatter` and a `gather`, with the first.
fn lanes(graph: &Value) -> HashSet<&str> {
    let of_kind = |kind: &'static str| {
        graph["nodes"]
            .elements()
            .iter()
            .filter(move |it| it["kind"] == kind)
            .filter_map(|it| it["id"].as_str())
    };
    let (ends, mut next) =
        (HashSet::<_>::from_iter(of_kind("gather")), HashMap::<_, Vec<_>>::new());
    graph["edges"].elements().iter().for_each(|edge| {
        next.entry(edge["from_node"].as_str()).or_default().extend(edge["to_node"].as_str())
    });
    let (mut open, mut inside) = (Vec::from_iter(of_kind("scatter")), HashSet::new());
    while let Some(node) = open.pop() {
        if !ends.contains(node) && inside.insert(node) {
            open.extend(next.get(&Some(node)).into_iter().flatten());
        }
    }
    inside
}

/// The nodes that one became.
struct Ends {
    first: String,
    worker: String,
    last: Node,
}

impl Ends {
    fn port(&self, name: &str) -> Port {
        match (name, self.last.kind()) {
            ("error", kind) if kind != "switch" || self.last.as_object()["on_error"] == "route" => {
                Port::new(&self.worker, name)
            }
            ("main", "approval") => Port::new(self.last.id(), "approved"),
            ("default", _) => Port::new(self.last.id(), name),
            (_, "switch") => Port::new(self.last.id(), &kinds::case_port(name)),
            _ => Port::new(self.last.id(), name),
        }
    }
}

impl<'a> Context<'a> {
    fn id(&self) -> String {
        self.ids.get(self.own).cloned().unwrap_or_default()
    }

    fn take(&mut self, key: &'static str) -> Value {
        self.read.insert(key);
        self.config[key].clone()
    }

    fn word(&mut self, key: &'static str) -> String {
        self.take(key).as_str().unwrap_or_default().into()
    }

    fn warn(&mut self, code: &str, key: &str, message: &str) {
        self.draft.warn(
            code,
            &self.id(),
            &if key.is_empty() { "kind".into() } else { format!("config.{key}") },
            message,
        );
    }

    fn refuse(&mut self, key: &str, why: &str) {
        self.warn(UNSUPPORTED, key, &format!("{why}; the node fails if it is reached"));
        self.refusals.push(format!("{key}: {why}"));
    }

    fn declare_inputs(&mut self) {
        for input in self.graph["inputs"].elements() {
            let kinds = ["string", "number", "boolean", "object", "array", "integer"];
            let mut declared = Object::new();
            let is_optional = input["required"] != true;
            let kind = input["type"].as_str().filter(|kind| kinds.contains(kind));
            let nullable = |kind: &str| {
                if is_optional && input["default"].is_null() {
                    vec![kind, "null"].into()
                } else {
                    Value::from(kind)
                }
            };
            declared.extend(kind.map(|kind| ("schema", object! {"type" => nullable(kind)})));
            let (name, mut found) = (input["name"].as_str().unwrap_or_default(), Vec::new());
            let default = secrets::redact(
                &object! {name => &input["default"]}.into(),
                "inputs",
                true,
                &mut found,
            );
            found.iter().for_each(|field| self.draft.warn(SECRET, "", field, secrets::WHY));
            declared.extend(
                (found.is_empty() && (is_optional || !default[name].is_null()))
                    .then(|| ("default", &default[name])),
            );
            declared.extend(input["description"].as_str().map(|text| ("description", text)));
            self.draft.inputs.insert(name, declared);
        }
    }

    fn add(&mut self, name: &'a str, source: &Value) -> Ends {
        let (kind, mut found) = (source["kind"].as_str().unwrap_or_default(), Vec::new());
        let is_data = matches!(kind, "transform" | "condition" | "switch" | "code");
        let known = self.graph["agents"]
            .elements()
            .iter()
            .find(|it| kind == "agent" && it["id"] == source["config"]["agent_ref"]);
        let inherited = known
            .into_iter()
            .flat_map(Value::members)
            .filter(|(key, _)| !["id", "name", "description"].contains(&key.as_str()));
        let mut config: Object = inherited.chain(source["config"].members()).collect();
        known.iter().for_each(|_| _ = config.remove("agent_ref"));
        self.config = secrets::redact(&config.into(), "config", is_data, &mut found);
        (self.own, self.read) = (name, BTreeSet::new());
        let id = self.id();
        found.iter().for_each(|field| self.draft.warn(SECRET, &id, field, secrets::WHY));
        self.refusals = found.into_iter().map(|field| format!("{field}: a secret")).collect();
        let (worker, wrap) = self.translate(kind);
        let worker = self.with_flags(worker);
        for (key, _) in self
            .config
            .clone()
            .members()
            .filter(|(key, value)| !self.read.contains(key.as_str()) && !value.is_null())
            .collect::<Vec<_>>()
        {
            self.warn(IGNORED, key, "this key has no effect here");
        }
        let guard = (!self.refusals.is_empty())
            .then(|| transform(jq::failing(&format!("{name}: {}", self.refusals.join("; ")))));
        let guard =
            guard.map(|guard| guard.with_field("metadata", object! {"tinyflows" => &self.config}));
        let (guard, wrap) = if kind == "trigger" {
            (None, guard)
        } else {
            (guard, wrap.map(|code| self.wrapper(&worker, &code)))
        };
        let [guard_id, worker_id] =
            [("unsupported", guard.is_some()), ("raw", wrap.is_some())].map(|(role, is_needed)| {
                if is_needed { self.draft.reserve(&format!("{id}_{role}")) } else { id.clone() }
            });
        let first = if guard.is_some() { guard_id.clone() } else { worker_id.clone() };
        let from = Vec::from_iter(guard.map(|guard| self.draft.add(&guard_id, guard, &[])));
        let field =
            if worker.kind() == "tool_call" { "config.slug" } else { "config.connection_ref" };
        self.draft.warn_of_needs(&worker_id, &worker, field, "");
        let port = self.draft.add(&worker_id, worker, &from);
        wrap.into_iter()
            .for_each(|wrap| _ = self.draft.add(&id, wrap, std::slice::from_ref(&port)));
        let labels = ["name", "position"].into_iter().filter(|key| !source[*key].is_null());
        let last = labels
            .fold(self.draft.nodes.pop().unwrap_or_else(|| node("transform")), |node, key| {
                node.with_field(key, &source[key])
            });
        self.draft.nodes.push(last.clone());
        self.draft.ids.insert(name, id);
        Ends { first, worker: worker_id, last }
    }

    fn wrapper(&self, worker: &Node, code: &str) -> Node {
        let goes_on = worker.as_object()["on_error"] == "continue";
        transform(if goes_on {
            format!("if has_failed then {{error: item.error}} else {code} end")
        } else {
            code.into()
        })
    }

    fn with_flags(&mut self, mut worker: Node) -> Node {
        let (mode, retry) = (self.word("on_error"), self.take("retry"));
        if matches!(mode.as_str(), "continue" | "route") {
            worker = worker.with_field("on_error", mode);
        }
        if let Some(attempts) = retry["max_attempts"].as_u64().filter(|attempts| *attempts > 1) {
            let delay = format!("{}ms", retry["backoff_ms"].as_u64().unwrap_or(0));
            let backoff = if retry["backoff"] == "exponential" { "exponential" } else { "fixed" };
            worker = worker.with_field(
                "retry",
                object! {"attempts" => attempts, "delay" => delay, "backoff" => backoff},
            );
        }
        match (self.take("requires_approval") == true, worker.kind()) {
            (true, "tool_call" | "http_request" | "code" | "memory" | "sub_workflow") => {
                worker = worker.with_field("approval", "ask_all")
            }
            (true, _) => self.refuse(
                "requires_approval",
                "only a call can be gated; put an `approval` node before this one",
            ),
            _ => {}
        }
        if self.word("execution") == "once" && !self.in_lanes.contains(self.own) {
            worker = worker.with_field("execution", "once");
        }
        let at_once = self.take("concurrency").as_u64().filter(|count| *count > 1);
        at_once.into_iter().fold(worker, |worker, count| worker.with_field("concurrency", count))
    }
}
