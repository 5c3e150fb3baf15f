//! Which nodes can get to work, given what people answer. It follows the rules of a run, and takes
//! it that every test can go either way.

use crate::edge::Ends;
use crate::node::{asks, inline_graph, is_reviewed, kind, makes_calls, role};
use flowgraph::node::Role;
use flowgraph::{Object, Value, Vocabulary};
use foldhash::{HashMap, HashSet};

/// What people do at `approval` nodes.
#[derive(Clone, Copy)]
pub(crate) enum Answers<'a> {
    Any,
    AllRefuse,
    /// No one says yes at these nodes of the outermost flow.
    TheseRefuse(&'a HashSet<&'a str>),
    /// No one answers, and no deadline passes.
    Never,
}

/// The most that an edge can deliver.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Delivery {
    #[default]
    Skipped,
    Empty,
    Items,
}

/// What has come to a node: from upstream, or fed back to a loop.
#[derive(Clone, Copy, Default)]
struct Inlet {
    closed_gates: usize,
    data: Delivery,
}

impl Inlet {
    fn delivery(self) -> Delivery {
        if self.closed_gates == 0 { self.data } else { Delivery::Skipped }
    }
}

struct Vertex<'a> {
    node: &'a Value,
    is_reviewed: bool,
    links: Vec<usize>,
    input: Inlet,
    /// `None` unless it is a loop with feedback.
    feedback: Option<Inlet>,
    /// The input ports of a merge that must still get items.
    lacks: Vec<&'static str>,
    /// Whether an inline sub-flow can have output. True of any other node.
    has_output: bool,
    /// Whether it makes a call whose denial would be its error.
    can_be_denied: bool,
    fails_at_a_no: bool,
}

struct Link<'a> {
    ends: Ends<'a>,
    to: usize,
    is_feedback: bool,
    delivery: Delivery,
}

pub(crate) struct Reach<'a> {
    vocabulary: &'a Vocabulary,
    answers: Answers<'a>,
    places: HashMap<&'a str, usize>,
    vertices: Vec<Vertex<'a>>,
    links: Vec<Link<'a>>,
}

/// The input ports without which a node emits nothing.
pub(crate) fn needed_inputs(vocabulary: &Vocabulary, node: &Value) -> &'static [&'static str] {
    match kind(vocabulary, node) {
        Some(kind) if node["disabled"] != true => (kind.needed_inputs)(&node["config"]),
        _ => &[],
    }
}

impl<'a> Vertex<'a> {
    fn new(vocabulary: &Vocabulary, node: &'a Value, answers: Answers<'_>) -> Self {
        let inner = match answers {
            Answers::TheseRefuse(_) => Answers::Any,
            answers => answers,
        };
        let mut vertex = Self {
            node,
            is_reviewed: is_reviewed(vocabulary, node),
            links: Vec::new(),
            input: Inlet::default(),
            feedback: None,
            lacks: needed_inputs(vocabulary, node).to_vec(),
            has_output: true,
            can_be_denied: false,
            fails_at_a_no: false,
        };
        if node["disabled"] == true {
            return vertex;
        }
        if let Some(graph) = inline_graph(node) {
            let inner = Reach::of(vocabulary, graph, inner);
            vertex.has_output = inner.has_output();
            vertex.can_be_denied = inner.working().any(|vertex| vertex.can_be_denied);
            vertex.fails_at_a_no = inner.working().any(Vertex::stops_at_a_no);
        } else {
            // An agent only tells its model of a denial.
            vertex.can_be_denied =
                makes_calls(vocabulary, node) && role(vocabulary, node) != Some(Role::Agent);
        }
        vertex.fails_at_a_no |= vertex.can_be_denied && asks(&node["approval"]);
        vertex
    }

    /// Whether a person's no here ends the run, or parks the node.
    fn stops_at_a_no(&self) -> bool {
        let node = self.node;
        let goes_on = node["on_error"] == "route" || node["on_error"] == "continue";
        (self.fails_at_a_no && !goes_on)
            || (self.is_reviewed && node["config"]["on_reject"] == "stop")
    }

    fn inlet(&mut self, link: &Link<'_>) -> &mut Inlet {
        if link.is_feedback { self.feedback.get_or_insert_default() } else { &mut self.input }
    }

    /// Takes in that `link` can deliver more than was known.
    fn receive(&mut self, link: &Link<'_>, delivery: Delivery) {
        let inlet = self.inlet(link);
        if !link.ends.is_gate() {
            inlet.data = inlet.data.max(delivery);
        } else if link.delivery == Delivery::Skipped {
            inlet.closed_gates -= 1;
        }
        if delivery == Delivery::Items {
            self.lacks.retain(|port| *port != link.ends.to_port);
        }
    }

    /// What the node has to work on.
    fn work(&self) -> Delivery {
        let makes_an_item =
            self.node["kind"] == "aggregate" && self.node["config"]["group_by"].is_null();
        match self.input.delivery() {
            Delivery::Empty if makes_an_item => Delivery::Items,
            Delivery::Items if !self.lacks.is_empty() => Delivery::Empty,
            delivery => delivery,
        }
    }

    /// All that its output depends on.
    fn state(&self) -> (Delivery, Option<Delivery>) {
        (self.work(), self.feedback.map(Inlet::delivery))
    }

    fn output(&self, port: &str, answers: Answers<'_>) -> Delivery {
        match (self.work(), port) {
            (Delivery::Empty, "main" | "done") => Delivery::Empty,
            (Delivery::Skipped | Delivery::Empty, _) => Delivery::Skipped,
            (Delivery::Items, "main") if !self.has_output => Delivery::Empty,
            (Delivery::Items, "done") if self.needs_a_pass(answers) => {
                self.feedback.map_or(Delivery::Items, Inlet::delivery)
            }
            (Delivery::Items, _) if self.is_closed(port, answers) => Delivery::Skipped,
            (Delivery::Items, _) => Delivery::Items,
        }
    }

    /// A `loop` with a test can end before its first pass, but an approval in it is still on the way.
    fn needs_a_pass(&self, answers: Answers<'_>) -> bool {
        self.node["config"]["while"].is_null() || matches!(answers, Answers::Never)
    }

    fn is_closed(&self, port: &str, answers: Answers<'_>) -> bool {
        if !self.is_reviewed || self.node["disabled"] == true {
            let routes_a_no = self.fails_at_a_no && self.node["on_error"] == "route";
            return routes_a_no && port != "error" && matches!(answers, Answers::Never);
        }
        let config = &self.node["config"];
        let needs_a_yes = match port {
            "rejected" => config["on_reject"] == "stop",
            "timeout" => config["deadline"].is_null(),
            port => port != "error",
        };
        match answers {
            Answers::Any => false,
            Answers::AllRefuse => needs_a_yes,
            Answers::TheseRefuse(ids) => {
                needs_a_yes && self.node["id"].as_str().is_some_and(|id| ids.contains(id))
            }
            Answers::Never => port != "error",
        }
    }
}

impl<'a> Reach<'a> {
    pub(crate) fn of(vocabulary: &'a Vocabulary, graph: &'a Object, answers: Answers<'a>) -> Self {
        let mut reach = Self {
            vocabulary,
            answers,
            places: HashMap::default(),
            vertices: Vec::new(),
            links: Vec::new(),
        };
        let mut triggers = Vec::new();
        for (at, node) in graph["nodes"].elements().iter().enumerate() {
            reach.vertices.push(Vertex::new(vocabulary, node, answers));
            if let Some(id) = node["id"].as_str() {
                reach.places.entry(id).or_insert(at);
            }
            if role(vocabulary, node) == Some(Role::Start) {
                triggers.push(at);
            }
        }
        for ends in graph["edges"].elements().iter().filter_map(Ends::of) {
            if let (Some(&from), Some(&to)) =
                (reach.places.get(ends.from), reach.places.get(ends.to))
            {
                reach.vertices[from].links.push(reach.links.len());
                reach.links.push(Link {
                    ends,
                    to,
                    is_feedback: false,
                    delivery: Delivery::Skipped,
                });
            }
        }
        reach.mark_feedback(&triggers);
        reach.spread(triggers);
        reach
    }

    /// Whether the node can get items to work on.
    pub(crate) fn works(&self, id: &str) -> bool {
        self.vertex(id).is_some_and(|vertex| vertex.work() == Delivery::Items)
    }

    /// Whether an `after` edge of the node is always skipped.
    pub(crate) fn is_gated_off(&self, id: &str) -> bool {
        self.vertex(id).is_some_and(|vertex| vertex.input.closed_gates > 0)
    }

    pub(crate) fn carries_items(&self, edge: Ends<'_>) -> bool {
        let source = self.vertex(edge.from);
        source.is_some_and(|source| source.output(edge.from_port, self.answers) == Delivery::Items)
    }

    fn working(&self) -> impl Iterator<Item = &Vertex<'a>> {
        self.vertices.iter().filter(|vertex| vertex.work() == Delivery::Items)
    }

    /// The nodes that wait for one at which a no ends the run. A node waits for all its edges.
    pub(crate) fn behind_a_stop(&self) -> HashSet<&'a str> {
        let sources = self.working().filter(|vertex| vertex.stops_at_a_no());
        let mut open: Vec<_> = sources.flat_map(|vertex| &vertex.links).collect();
        let mut found = HashSet::default();
        let mut loops = HashSet::default();
        while let Some(link) = open.pop().map(|at| &self.links[*at]) {
            let onward = self.vertices[link.to].links.iter();
            if link.is_feedback && loops.insert(link.to) {
                // The first pass has begun by then, so only what comes after the loop waits.
                open.extend(onward.filter(|at| self.links[**at].ends.from_port != "body"));
            } else if !link.is_feedback && found.insert(link.ends.to) {
                open.extend(onward);
            }
        }
        found
    }

    fn vertex(&self, id: &str) -> Option<&Vertex<'a>> {
        self.places.get(id).map(|at| &self.vertices[*at])
    }

    /// Whether a node at an end of the flow can emit items.
    fn has_output(&self) -> bool {
        let leads_on = |link: &usize| !matches!(self.links[*link].ends.from_port, "error" | "body");
        let mut ends = self.vertices.iter().filter(|vertex| !vertex.links.iter().any(leads_on));
        ends.any(|vertex| {
            let ports: &[&str] = match kind(self.vocabulary, vertex.node) {
                Some(kind) if vertex.is_reviewed => kind.fixed_outputs,
                Some(kind) if kind.role.is_loop() => &["done"],
                _ => &["main"],
            };
            ports.iter().any(|port| vertex.output(port, self.answers) == Delivery::Items)
        })
    }

    /// Feedback is an edge to a loop that lies on the way from a trigger to the edge.
    fn mark_feedback(&mut self, triggers: &[usize]) {
        let mut seen = vec![false; self.vertices.len()];
        let mut on_the_way = seen.clone();
        // Each vertex with the number of its links that are done.
        let mut way: Vec<_> = triggers.iter().map(|at| (*at, 0)).collect();
        while let Some((at, done)) = way.pop() {
            seen[at] = true;
            let next = self.vertices[at].links.get(done);
            on_the_way[at] = next.is_some();
            let Some(&link) = next else { continue };
            way.push((at, done + 1));
            let to = self.links[link].to;
            if !seen[to] {
                way.push((to, 0));
            } else if on_the_way[to] {
                self.links[link].is_feedback =
                    role(self.vocabulary, self.vertices[to].node).is_some_and(Role::is_loop);
            }
        }
    }

    /// Deliveries only rise, so each vertex is visited a few times at most.
    fn spread(&mut self, mut open: Vec<usize>) {
        for link in &self.links {
            self.vertices[link.to].inlet(link).closed_gates += usize::from(link.ends.is_gate());
        }
        for at in &open {
            self.vertices[*at].input.data = Delivery::Items;
        }
        while let Some(at) = open.pop() {
            for link in self.vertices[at].links.clone() {
                let link = &mut self.links[link];
                let delivery = self.vertices[at].output(link.ends.from_port, self.answers);
                if delivery <= link.delivery {
                    continue;
                }
                let target = &mut self.vertices[link.to];
                let before = target.state();
                target.receive(link, delivery);
                link.delivery = delivery;
                if target.state() != before {
                    open.push(link.to);
                }
            }
        }
    }
}
