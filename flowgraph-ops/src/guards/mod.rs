//! What stands between a trigger and each node, also inside inline sub-flows.

mod loops;
mod reach;

pub(crate) use reach::{Answers, Reach, needed_inputs};

use crate::matching::{Matching, by_id};
use crate::node::{asks, inline_graph, kind, role};
use flowgraph::node::Role;
use flowgraph::{Object, Text, Value, Vocabulary};

/// How much a person has to do with a node's calls, from least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Guard {
    #[default]
    None,
    /// A person is asked about some of its tools, or about some arguments.
    SomeCalls,
    /// It waits for a person's answer, but only a run can tell whether a no holds it back.
    Answer,
    /// It writes only after a yes, or never.
    Yes,
}

/// A node of a flow or of its inline sub-flows.
pub(crate) struct Site<'a> {
    /// The ids of the `sub_workflow` nodes that it is in, and then its own.
    pub(crate) address: Vec<Text>,
    pub(crate) node: &'a Value,
    /// Whether a trigger leads to it.
    pub(crate) is_live: bool,
    pub(crate) guard: Guard,
}

/// The sites of a graph, in file order. A node of a sub-flow has the id that it has in `like`.
pub(crate) fn sites<'a>(
    vocabulary: &Vocabulary,
    graph: &'a Object,
    like: &Object,
) -> Vec<Site<'a>> {
    let mut sites = Vec::new();
    let root =
        Level { vocabulary, address: &[], is_live: true, guard: Guard::None, profiles: Vec::new() };
    root.collect(graph, Some(like), &mut sites);
    sites
}

/// What holds for all nodes of one flow or sub-flow.
struct Level<'a, 'b> {
    vocabulary: &'b Vocabulary,
    address: &'b [Text],
    is_live: bool,
    guard: Guard,
    /// The `settings.profiles` of the flows around it, outermost first.
    profiles: Vec<&'a Value>,
}

impl<'a> Level<'a, '_> {
    fn collect(mut self, graph: &'a Object, like: Option<&Object>, sites: &mut Vec<Site<'a>>) {
        let (vocabulary, settings) = (self.vocabulary, &graph["settings"]);
        self.profiles.push(&settings["profiles"]);
        let nodes = graph["nodes"].elements();
        let is_planner = |node: &Value| {
            role(vocabulary, node) == Some(Role::Agent) && node["id"] == settings["planner"]
        };
        let has_planner = nodes.iter().any(is_planner);
        let [any, refused, unanswered] = [Answers::Any, Answers::AllRefuse, Answers::Never]
            .map(|answers| Reach::of(vocabulary, graph, answers));

        let behind_a_stop = refused.behind_a_stop();
        let in_asking_loops = loops::in_asking_loops(vocabulary, graph);

        let like_nodes = like.map(by_id).unwrap_or_default();
        let matching = like
            .filter(|_| !self.address.is_empty())
            .map(|like| Matching::of(vocabulary, graph, like));
        let fates = matching.as_ref().map(Matching::fates).unwrap_or_default();

        for node in nodes {
            let Some(id) = node["id"].as_text() else { continue };
            let is_live = any.works(id);
            let by_modes = self.guard_by_modes(node);
            let has_mode = by_modes == Guard::Yes || in_asking_loops.contains(id.as_str());
            let own = if has_planner || has_mode || (is_live && !refused.works(id)) {
                Guard::Yes
            } else if is_live && (!unanswered.works(id) || behind_a_stop.contains(id.as_str())) {
                Guard::Answer
            } else {
                by_modes
            };
            let id = match fates.get(id.as_str()) {
                Some(Some(new)) => (*new).clone(),
                Some(None) => format!("{id} (removed)").into(),
                None => id.clone(),
            };
            let like = like_nodes.get(id.as_str()).copied().flatten().and_then(inline_graph);
            let address = [self.address, &[id]].concat();
            let is_live = is_live && self.is_live;
            let guard = own.max(self.guard);
            sites.push(Site { address: address.clone(), node, is_live, guard });
            if let Some(inner) = inline_graph(node) {
                let level = Level {
                    vocabulary,
                    address: &address,
                    is_live,
                    guard,
                    profiles: self.profiles.clone(),
                };
                level.collect(inner, like, sites);
            }
        }
    }

    /// What the approval modes of the node and of its profile do.
    fn guard_by_modes(&self, node: &Value) -> Guard {
        // In a plugin's config, `profile` and `tools` mean what the plugin makes of them.
        if kind(self.vocabulary, node).is_some_and(|kind| kind.version.is_some()) {
            return guard_of(&node["approval"], &Value::Null);
        }
        let name = node["config"]["profile"].as_str();
        let profile =
            name.and_then(|name| self.profiles.iter().rev().find_map(|all| all.get(name)));
        let profiles = profile.map(|it| guard_of(&it["approval"], &it["tools"]));
        guard_of(&node["approval"], &node["config"]["tools"]).max(profiles.unwrap_or_default())
    }
}

/// What a mode does, where the grants in `tools` can each have their own.
fn guard_of(mode: &Value, tools: &Value) -> Guard {
    let grants = tools.elements().iter();
    let mut granted = grants.map(|grant| &grant["approval"]).filter(|own| !own.is_null());
    if *mode == "read_only" || asks(mode) && granted.clone().all(asks) {
        Guard::Yes
    } else if asks(mode) || granted.any(|own| *own != "auto") {
        Guard::SomeCalls
    } else {
        Guard::None
    }
}
