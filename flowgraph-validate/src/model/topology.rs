//! The order of a graph: regions, feedback, cycles and layers.

use super::regions::{self, flood};
use super::{EdgeModel, Input, NodeModel};
use flowgraph::node::{BODY, Role};
use petgraph::graph::DiGraph;

/// The neighbours of a node, of which most have one or two.
pub type Few = smallvec::SmallVec<[usize; 2]>;

/// An edge whose two nodes are known.
#[derive(Clone, Debug)]
pub struct Link {
    /// Its place in `edges`.
    pub edge: usize,
    /// The node at its start.
    pub from: usize,
    /// The output port of that node, if it is known.
    pub port: Option<usize>,
    /// The node at its end.
    pub to: usize,
    /// The input port of that node.
    pub input: Input,
    /// Whether it leaves a loop's `body`.
    pub body: bool,
    /// Whether it leads from a region back to its loop.
    pub feedback: bool,
}

/// The order of a flow's nodes. A *region* is the nodes in the body of one loop, and goes by that
/// loop's node; `None` stands for the nodes outside every loop.
#[derive(Debug, Default)]
pub struct Topology {
    /// In file order.
    pub links: Vec<Link>,
    /// By node: the links into it, in file order.
    pub incoming: Vec<Few>,
    /// By node: the links out of it, in file order.
    pub outgoing: Vec<Few>,
    /// By node: whether any path leads to it from a trigger.
    pub live: Vec<bool>,
    /// By node: whether a path of data edges does.
    pub fed: Vec<bool>,
    /// By node: the innermost loop around it.
    pub region: Vec<Option<usize>>,
    /// By node: how many loops are around it.
    pub depth: Vec<usize>,
    /// A node nested past the limit. If there is one, nothing below is computed.
    pub too_deep: Option<usize>,
    /// The groups of nodes that form a cycle without a loop's feedback.
    pub cycles: Vec<Vec<usize>>,
    /// All nodes, each after those that lead to it other than by feedback.
    pub order: Vec<usize>,
    /// By node: the nodes of its own region that it waits for. A loop stands for its region.
    pub waits_for: Vec<Few>,
    /// By node: how many of those, at the front, it takes items from.
    pub data_waits: Vec<usize>,
    /// By node: its topological layer within its region.
    pub layer: Vec<usize>,
}

impl Topology {
    pub(super) fn new(nodes: &[NodeModel], edges: &[EdgeModel], loop_depth: usize) -> Self {
        let (count, links) = (nodes.len(), links(nodes, edges));
        let (mut incoming, mut outgoing) = (vec![Few::new(); count], vec![Few::new(); count]);
        for (index, link) in links.iter().enumerate() {
            outgoing[link.from].push(index);
            incoming[link.to].push(index);
        }
        let (mut live, mut fed) = (vec![false; count], vec![false; count]);
        for trigger in nodes.iter().filter(|node| node.has_role(Role::Start)) {
            flood(trigger.index, &links, &outgoing, &mut live, |_| true);
            flood(trigger.index, &links, &outgoing, &mut fed, |link| link.input != Input::After);
        }
        let (region, depth) = regions::find(nodes, &links, &outgoing, &live, loop_depth);
        let too_deep = depth.iter().position(|depth| *depth > loop_depth);
        let mut topology = Self {
            links,
            incoming,
            outgoing,
            live,
            fed,
            region,
            depth,
            too_deep,
            ..Self::default()
        };
        if too_deep.is_none() {
            topology.sort();
        }
        topology
    }

    fn sort(&mut self) {
        for index in 0..self.links.len() {
            let link = &self.links[index];
            let feedback = self.around(self.source_region(link)).any(|head| head == link.to);
            self.links[index].feedback = feedback;
        }
        let forward = || self.links.iter().filter(|link| !link.feedback);
        let groups = components(self.live.len(), forward().map(|link| (link.from, link.to)));
        let mut waits_for = vec![Few::new(); self.live.len()];
        let mut data_waits = vec![0; self.live.len()];
        for after in [false, true] {
            for link in forward().filter(|link| (link.input == Input::After) == after) {
                let lifted = self.lift(link.from, self.region[link.to]);
                data_waits[link.to] += usize::from(lifted.is_some() && !after);
                waits_for[link.to].extend(lifted);
            }
        }
        let loops_back = |node: usize| waits_for[node].contains(&node);
        self.cycles = groups.iter().filter(|g| g.len() > 1 || loops_back(g[0])).cloned().collect();
        self.cycles.iter_mut().for_each(|cycle| cycle.sort_unstable());
        self.order = groups.concat();
        self.layer = vec![0; self.live.len()];
        for &node in &self.order {
            self.layer[node] =
                waits_for[node].iter().map(|n| self.layer[*n] + 1).max().unwrap_or(0);
        }
        (self.waits_for, self.data_waits) = (waits_for, data_waits);
    }

    /// Whether the order of the nodes is known.
    pub fn is_sound(&self) -> bool {
        self.too_deep.is_none() && self.cycles.is_empty()
    }

    /// The links into a node, less feedback.
    pub fn forward_into(&self, node: usize) -> impl Iterator<Item = &Link> {
        self.incoming[node].iter().map(|link| &self.links[*link]).filter(|link| !link.feedback)
    }

    /// Those of them that bring items.
    pub(crate) fn items_into(&self, node: usize) -> impl Iterator<Item = &Link> {
        self.forward_into(node).filter(|link| link.input != Input::After)
    }

    /// The links that take a node's items on, less feedback.
    pub(crate) fn items_out_of(&self, node: usize) -> impl Iterator<Item = &Link> {
        let links = self.outgoing[node].iter().map(|link| &self.links[*link]);
        links.filter(|link| !link.feedback && link.input != Input::After)
    }

    /// The region whose passes send items along the link.
    pub fn source_region(&self, link: &Link) -> Option<usize> {
        if link.body { Some(link.from) } else { self.region[link.from] }
    }

    /// The loop of `region` and the loops around it, from the inside out.
    pub fn around(&self, region: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(region, |inner| self.region[*inner])
    }

    /// The node itself or the loop around it that lies directly in `region`.
    pub fn lift(&self, node: usize, region: Option<usize>) -> Option<usize> {
        self.around(Some(node)).find(|node| self.region[*node] == region)
    }

    /// Whether `node` is in the region of `outer`, at any depth.
    pub fn encloses(&self, outer: usize, node: usize) -> bool {
        self.around(self.region[node]).any(|found| found == outer)
    }

    /// The innermost region that holds both nodes.
    pub fn common_region(&self, first: usize, second: usize) -> Option<usize> {
        self.around(self.region[first]).find(|outer| self.encloses(*outer, second))
    }
}

/// The strongly connected components, each after those that lead to it.
pub(super) fn components(
    count: usize,
    arcs: impl Iterator<Item = (usize, usize)>,
) -> Vec<Vec<usize>> {
    let mut graph = DiGraph::<(), ()>::with_capacity(count, count);
    (0..count).for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges(arcs.map(|(from, to)| (from as u32, to as u32)));
    // Kosaraju's, because petgraph's Tarjan recurses.
    let groups = petgraph::algo::kosaraju_scc(&graph).into_iter().rev();
    groups.map(|group| group.into_iter().map(|vertex| vertex.index()).collect()).collect()
}

fn links(nodes: &[NodeModel], edges: &[EdgeModel]) -> Vec<Link> {
    let mut has_body = vec![false; nodes.len()];
    for from in edges.iter().filter(|edge| edge.port == Some(BODY)).filter_map(|edge| edge.from) {
        has_body[from] = true;
    }
    let link = |edge: &EdgeModel| {
        let (from, to) = (edge.from?, edge.to.filter(|to| !nodes[*to].has_role(Role::Start))?);
        // An edge from a loop that names no port is presumed to be the body, if there is no other.
        let body = nodes[from].is_loop() && edge.port.map_or(!has_body[from], |port| port == BODY);
        Some(Link {
            edge: edge.index,
            from,
            port: edge.port,
            to,
            input: edge.input,
            body,
            feedback: false,
        })
    };
    edges.iter().filter_map(link).collect()
}
