use crate::diagram::{Diagram, centre, has_position};
use crate::geometry::{GAP, Point, Taken, WIDTH};
use crate::layered::Layered;
use flowgraph::{Graph, Op, value};

/// The `set_node_position` ops that place each node without a position, in layers from the top.
///
/// A position is the top left corner of a box of 168 by 48. Nodes that have one stay, and the others
/// go to free space near their neighbours. A node that no op can name, since its id is missing or
/// belongs to an earlier node, gets none.
pub fn layout(graph: &Graph) -> Vec<Op> {
    let diagram = Diagram::new(graph);
    let centres = arrange(&diagram);
    let nodes = diagram.nodes.iter().enumerate();
    nodes
        .filter(|&(index, node)| !has_position(node) && diagram.find(node.id()) == Some(index))
        .map(|(index, node)| {
            let corner = centres[index] - Point::HALF_NODE;
            let (x, y) = (corner.x as i64, corner.y as i64);
            Op::new("set_node_position")
                .with("id", node.id())
                .with("position", value!({"x": x, "y": y}))
        })
        .collect()
}

fn arrange(diagram: &Diagram) -> Vec<Point> {
    let ideal = Layered::new(diagram).centres;
    let fixed: Vec<_> = diagram.nodes.iter().map(centre).collect();
    let Some(shift) = diagram.sorted.iter().find_map(|&node| Some(fixed[node]? - ideal[node]))
    else {
        return ideal;
    };
    let mut taken = Taken::default();
    let mut right = f64::MIN;
    for &centre in fixed.iter().flatten() {
        taken.take(centre, Point::HALF_NODE);
        right = right.max(centre.x);
    }
    // A new node moves as far from its ideal place as the lowest node that leads to it did.
    let mut leaders: Vec<Option<usize>> = vec![None; ideal.len()];
    let mut centres = ideal.clone();
    for &node in &diagram.sorted {
        centres[node] = fixed[node].unwrap_or_else(|| {
            let wish = ideal[node] + leaders[node].map_or(shift, |by| centres[by] - ideal[by]);
            let at = |x: f64| Point::new(x.round(), wish.y.round());
            let steps = (0..8).flat_map(|step| [step, -step - 1]);
            let spot = steps
                .map(|step| at(wish.x + f64::from(step) * (WIDTH + GAP)))
                .find(|&spot| taken.is_free(spot, Point::HALF_NODE))
                .unwrap_or(at(right + WIDTH + GAP));
            taken.take(spot, Point::HALF_NODE);
            right = right.max(spot.x);
            spot
        });
        for link in diagram.outgoing[node].iter().map(|&link| &diagram.links[link]) {
            if leaders[link.to].is_none_or(|leader| centres[leader].y < centres[node].y) {
                leaders[link.to] = Some(node);
            }
        }
    }
    centres
}
