//! Where everything in a picture goes.

use crate::diagram::{Diagram, centre};
use crate::geometry::{GAP, HEIGHT, Point, Taken, WIDTH};
use crate::layered::Layered;
use crate::obstacles::Obstacles;
use crate::route::{Route, along};
use crate::text;

pub(crate) const LABEL_SIZE: f64 = 11.0;

pub(crate) struct Scene {
    pub(crate) centres: Vec<Point>,
    pub(crate) routes: Vec<Route>,
    pub(crate) labels: Vec<Label>,
}

pub(crate) struct Label {
    pub(crate) link: usize,
    pub(crate) text: String,
    pub(crate) centre: Point,
    pub(crate) half: Point,
}

impl Scene {
    pub(crate) fn new(diagram: &Diagram) -> Self {
        let Layered { mut centres, mut lanes } = Layered::new(diagram);
        let given: Option<Vec<_>> = diagram.nodes.iter().map(centre).collect();
        if let Some(given) = given.filter(|given| *given != centres) {
            centres = given;
            lanes.fill(None);
        }
        let obstacles = Obstacles::new(&centres);
        let ends = ends(diagram, &centres, &lanes);
        let routes =
            diagram.links.iter().zip(&lanes).zip(ends).map(|((link, lane), [start, end])| {
                let planned = match lane {
                    Some(lane) if link.feedback => {
                        Route::feedback(centres[link.from], lane, centres[link.to])
                    }
                    Some(lane) => Some(Route::forward(start, lane, end)),
                    None => None,
                };
                planned
                    .or_else(|| obstacles.sideways(centres[link.from], centres[link.to]))
                    .unwrap_or_else(|| obstacles.route(start, end))
            });
        let routes: Vec<_> = routes.collect();
        Self { labels: labels(diagram, &centres, &routes), centres, routes }
    }

    /// The top left and bottom right corners.
    pub(crate) fn bounds(&self) -> (Point, Point) {
        let nodes = self.centres.iter().map(|&centre| (centre, Point::HALF_NODE));
        let labels = self.labels.iter().map(|label| (label.centre, label.half));
        let curves = self.routes.iter().flat_map(|route| route.curves.as_flattened());
        let boxes = nodes.chain(labels).chain(curves.map(|&point| (point, Point::default())));
        let union = |(a, b): (Point, Point), (c, d): (Point, Point)| {
            (Point::new(a.x.min(c.x), a.y.min(c.y)), Point::new(b.x.max(d.x), b.y.max(d.y)))
        };
        boxes.map(|(centre, half)| (centre - half, centre + half)).reduce(union).unwrap_or_default()
    }
}

/// Spreads the ends of edges along the bottom and top of each node, in the order that they head.
fn ends(diagram: &Diagram, centres: &[Point], lanes: &[Option<Vec<Point>>]) -> Vec<[Point; 2]> {
    let mut sides = vec![[Vec::new(), Vec::new()]; centres.len()];
    for (index, (link, lane)) in diagram.links.iter().zip(lanes).enumerate() {
        if !link.feedback || lane.is_none() {
            let lane = lane.as_deref().unwrap_or_default();
            sides[link.from][0].push((lane.first().unwrap_or(&centres[link.to]).x, index));
            sides[link.to][1].push((lane.last().unwrap_or(&centres[link.from]).x, index));
        }
    }
    let mut ends = vec![[Point::default(); 2]; lanes.len()];
    for (sides, &centre) in sides.into_iter().zip(centres) {
        for (end, mut links) in sides.into_iter().enumerate() {
            links.sort_by(|a, b| a.0.total_cmp(&b.0));
            let count = links.len() as f64;
            let step = ((WIDTH - GAP) / count).min(40.0);
            // An edge that heads straight on keeps the middle, if the others still fit.
            let straight = links.iter().position(|&(x, _)| x == centre.x).map(|place| place as f64);
            let middle = straight
                .filter(|place| place.max(count - 1.0 - place) * step <= (WIDTH - GAP) / 2.0)
                .unwrap_or((count - 1.0) / 2.0);
            for (place, (_, link)) in links.into_iter().enumerate() {
                let offset = Point::new((place as f64 - middle) * step, [0.5, -0.5][end] * HEIGHT);
                ends[link][end] = centre + offset;
            }
        }
    }
    ends
}

/// Puts each label on its edge, at the first spot that is free.
fn labels(diagram: &Diagram, centres: &[Point], routes: &[Route]) -> Vec<Label> {
    let mut taken = Taken::default();
    centres.iter().for_each(|&centre| taken.take(centre, Point::HALF_NODE));
    let label = |(link, route): (usize, &Route)| {
        let text = text::fit(&diagram.links[link].label()?, LABEL_SIZE, 130.0);
        let half = Point::new((text::width(&text, LABEL_SIZE) / 2.0).round() + 6.0, 8.0);
        let long = route.curves.iter().filter(|[a, _, _, d]| (a.y - d.y).abs() > 30.0);
        let mut spots = long
            .chain(&route.curves)
            .take(4)
            .flat_map(|&curve| [0.48, 0.62, 0.33, 0.2, 0.75].map(|t| along(curve, t)))
            .peekable();
        let first = *spots.peek()?;
        let centre = spots.find(|&spot| taken.is_free(spot, half)).unwrap_or(first);
        taken.take(centre, half - Point::new(4.0, 4.0));
        Some(Label { link, text, centre, half })
    };
    routes.iter().enumerate().filter_map(label).collect()
}
