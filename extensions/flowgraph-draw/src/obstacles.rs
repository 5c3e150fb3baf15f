use crate::geometry::{GAP, HEIGHT, Point, WIDTH};
use crate::route::Route;

/// Finds a way around the nodes for an edge that has no lane.
pub(crate) struct Obstacles {
    /// The nodes' centres, top to bottom.
    centres: Vec<Point>,
    right: f64,
}

impl Obstacles {
    /// An edge that passes more nodes than this goes around the whole picture, which bounds its cost.
    const MOST: usize = 256;

    pub(crate) fn new(centres: &[Point]) -> Self {
        let mut centres = centres.to_vec();
        centres.sort_by(|a, b| a.y.total_cmp(&b.y));
        Self { right: centres.iter().map(|centre| centre.x).fold(f64::MIN, f64::max), centres }
    }

    pub(crate) fn route(&self, start: Point, end: Point) -> Route {
        let (top, bottom) = (start.y.min(end.y), start.y.max(end.y));
        let passed = self.between(top, bottom);
        let clearance = WIDTH / 2.0 + GAP / 2.0;
        if passed.len() > Self::MOST {
            return Route::detour(start, self.right + clearance, end);
        }
        let (left, right) = (start.x.min(end.x), start.x.max(end.x));
        let aside = |node: &Point| node.x + clearance <= left || node.x - clearance >= right;
        if start.y < end.y && passed.iter().all(aside) {
            return Route::forward(start, &[], end);
        }
        let mut xs: Vec<_> = passed.iter().map(|node| node.x).collect();
        xs.extend([f64::NEG_INFINITY, f64::INFINITY]);
        xs.sort_by(f64::total_cmp);
        let wish = f64::midpoint(start.x, end.x);
        let gaps = xs.windows(2).map(|pair| (pair[0] + clearance, pair[1] - clearance));
        let lanes = gaps.filter(|(low, high)| low <= high).map(|(low, high)| {
            // Longer edges keep further off, so that fewer share a line.
            let margin = ((bottom - top) / 16.0).min(64.0).min((high - low) / 2.0);
            wish.max(low + margin).min(high - margin)
        });
        let nearest = lanes.min_by(|a, b| (a - wish).abs().total_cmp(&(b - wish).abs()));
        Route::detour(start, nearest.unwrap_or(wish), end)
    }

    /// From side to side, between the centres of two nodes that stand abreast with nothing between.
    pub(crate) fn sideways(&self, from: Point, to: Point) -> Option<Route> {
        let abreast =
            (from.y - to.y).abs() < HEIGHT + GAP && (from.x - to.x).abs() > WIDTH + GAP / 2.0;
        // Leftward edges run lower, clear of those that come the other way.
        let (side, drop) = if from.x < to.x { (WIDTH / 2.0, 0.0) } else { (-WIDTH / 2.0, 14.0) };
        let (start, end) = (from + Point::new(side, drop), to + Point::new(-side, drop));
        let passed = self.between(start.y.min(end.y), start.y.max(end.y));
        let aside = |node: &Point| node.x <= from.x.min(to.x) || node.x >= from.x.max(to.x);
        (abreast && passed.len() <= Self::MOST && passed.iter().all(aside))
            .then(|| Route::sideways(start, end))
    }

    /// The nodes that reach into a horizontal band.
    fn between(&self, top: f64, bottom: f64) -> &[Point] {
        let reach = HEIGHT / 2.0 - 1.0;
        let first = self.centres.partition_point(|centre| centre.y + reach <= top);
        let rest = &self.centres[first..];
        &rest[..rest.partition_point(|centre| centre.y - reach < bottom)]
    }
}
