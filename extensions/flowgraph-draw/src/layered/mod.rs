//! Sugiyama's method: put nodes in layers, order each layer, then choose coordinates.

mod order;
mod place;

use crate::diagram::Diagram;
use crate::geometry::{PITCH, Point};

/// Where nodes stand and edges pass.
pub(crate) struct Layered {
    pub(crate) centres: Vec<Point>,
    /// For each link, top to bottom, where it passes each layer between its ends; feedback also
    /// passes beside its ends. None for a link that was too long to be given room.
    pub(crate) lanes: Vec<Option<Vec<Point>>>,
}

/// A place in a layer. The first slots are the nodes, and the rest keep room for edges.
#[derive(Default)]
struct Slot {
    layer: usize,
    above: Vec<usize>,
    below: Vec<usize>,
}

struct Grid {
    nodes: usize,
    slots: Vec<Slot>,
    rows: Vec<Vec<usize>>,
    /// The slots of each link's lane.
    chains: Vec<Option<Vec<usize>>>,
}

impl Layered {
    pub(crate) fn new(diagram: &Diagram) -> Self {
        let mut grid = Grid::new(diagram);
        order::reduce_crossings(&mut grid);
        order::flank_feedback(&mut grid, diagram);
        let xs = place::coordinates(&grid);
        let point = |slot: usize| Point::new(xs[slot], grid.slots[slot].layer as f64 * PITCH);
        let lane = |chain: &Vec<usize>| chain.iter().copied().map(point).collect();
        Self {
            centres: (0..grid.nodes).map(point).collect(),
            lanes: grid.chains.iter().map(|chain| chain.as_ref().map(lane)).collect(),
        }
    }
}

impl Grid {
    fn new(diagram: &Diagram) -> Self {
        let (layers, links) = (layers(diagram), &diagram.links);
        let mut grid = Self {
            nodes: layers.len(),
            slots: layers.iter().map(|&layer| Slot { layer, ..Slot::default() }).collect(),
            rows: vec![Vec::new(); layers.iter().max().map_or(0, |last| last + 1)],
            chains: vec![None; links.len()],
        };
        // Lanes for all edges could take quadratic room, so the longest may go without.
        let span = |link: usize| layers[links[link].from].abs_diff(layers[links[link].to]);
        let mut budget = 10_000 + 4 * links.len();
        let mut chosen: Vec<_> = (0..links.len()).collect();
        chosen.sort_by_key(|&link| span(link));
        chosen.retain(|&link| budget.checked_sub(span(link)).map(|rest| budget = rest).is_some());
        // The first order follows this one: feedback, then the loop's body, then the ways out.
        chosen.sort_by_key(|&i| (!links[i].feedback, links[i].edge.source_port() != "body", i));
        for index in chosen {
            let link = &links[index];
            let (top, bottom) =
                if link.feedback { (link.to, link.from) } else { (link.from, link.to) };
            let chain: Vec<_> =
                (layers[top] + 1..layers[bottom]).map(|layer| grid.add(layer)).collect();
            if top != bottom {
                grid.join(&[&[top], &chain[..], &[bottom]].concat());
            }
            grid.chains[index] = Some(chain);
        }
        grid
    }

    fn add(&mut self, layer: usize) -> usize {
        self.slots.push(Slot { layer, ..Slot::default() });
        self.slots.len() - 1
    }

    fn join(&mut self, path: &[usize]) {
        for pair in path.windows(2) {
            self.slots[pair[0]].below.push(pair[1]);
            self.slots[pair[1]].above.push(pair[0]);
        }
    }
}

/// Each node goes as high as it can, but one that nothing leads to stays close to what it feeds.
fn layers(diagram: &Diagram) -> Vec<usize> {
    let next = |node: usize| {
        let links = diagram.outgoing[node].iter().map(|&link| &diagram.links[link]);
        links.filter(|link| !link.feedback).map(|link| link.to)
    };
    let mut layers = vec![0; diagram.nodes.len()];
    for &node in &diagram.sorted {
        next(node).for_each(|to| layers[to] = layers[to].max(layers[node] + 1));
    }
    for node in 0..layers.len() {
        if layers[node] == 0 {
            layers[node] = next(node).map(|to| layers[to] - 1).min().unwrap_or(0);
        }
    }
    layers
}
