//! The course of one edge.

use crate::geometry::{HEIGHT, Point, WIDTH};

/// Cubic Bézier curves, each starting where the one before ends.
pub(crate) struct Route {
    pub(crate) curves: Vec<[Point; 4]>,
    end: Point,
}

impl Route {
    fn new(start: Point) -> Self {
        Self { curves: Vec::new(), end: start }
    }

    /// Down from `start` to `end`, and straight through each layer between.
    pub(crate) fn forward(start: Point, lane: &[Point], end: Point) -> Self {
        let mut route = Self::new(start);
        let half = Point::new(0.0, HEIGHT / 2.0);
        for &point in lane {
            route.bend(point - half);
            route.line(point + half);
        }
        route.bend(end - Point::new(0.0, 4.0));
        route.line(end);
        route
    }

    /// Out of the side of the node at `from`, up the lane, and into the side of the node at `to`.
    pub(crate) fn feedback(from: Point, lane: &[Point], to: Point) -> Option<Self> {
        // Leaving high and arriving low keeps the two apart on a node that does both.
        let beside = |node: Point, lane: &Point, dy: f64| {
            let x = node.x + (WIDTH / 2.0).copysign(lane.x - node.x);
            (Point::new(x, node.y + dy), Point::new(lane.x, node.y + dy))
        };
        let (start, out) = beside(from, lane.last()?, -9.0);
        let (end, back) = beside(to, lane.first()?, 9.0);
        let [_, between @ .., _] = lane else {
            return Some(Self::rounded(&[start, out, back, end]));
        };
        let half = Point::new(0.0, HEIGHT / 2.0);
        let mut route = Self::new(start);
        route.turn(out, *lane.last()? - half);
        for &point in between.iter().rev() {
            route.bend(point + half);
            route.line(point - half);
        }
        route.bend(*lane.first()? + half);
        route.turn(back, end);
        Some(route)
    }

    /// From the bottom of one node to the top of another, by way of the vertical line at `x`.
    pub(crate) fn detour(start: Point, x: f64, end: Point) -> Self {
        let (low, high) = (start.y + 16.0, end.y - 22.0);
        let corners = [(start.x, low), (x, low), (x, high), (end.x, high)];
        let [a, b, c, d] = corners.map(|(x, y)| Point::new(x, y));
        Self::rounded(&[start, a, b, c, d, end])
    }

    pub(crate) fn sideways(start: Point, end: Point) -> Self {
        let x = f64::midpoint(start.x, end.x);
        Self { curves: vec![[start, Point::new(x, start.y), Point::new(x, end.y), end]], end }
    }

    fn rounded(points: &[Point]) -> Self {
        let mut route = Self::new(points[0]);
        for pair in points[1..].windows(2) {
            route.turn(pair[0], (pair[0] + pair[1]) * 0.5);
        }
        route.line(points[points.len() - 1]);
        route
    }

    fn curve(&mut self, first: Point, second: Point, end: Point) {
        let start = std::mem::replace(&mut self.end, end);
        match self.curves.last_mut() {
            _ if start == end => {}
            Some(last) if last.iter().chain([&first, &second, &end]).all(|p| p.x == end.x) => {
                *last = [last[0], last[0], end, end];
            }
            _ => self.curves.push([start, first, second, end]),
        }
    }

    fn line(&mut self, end: Point) {
        self.curve(self.end, end, end);
    }

    fn bend(&mut self, end: Point) {
        let y = f64::midpoint(self.end.y, end.y);
        self.curve(Point::new(self.end.x, y), Point::new(end.x, y), end);
    }

    fn turn(&mut self, corner: Point, end: Point) {
        let near =
            |other: Point| corner + (other - corner) * (15.0 / (other - corner).length().max(15.0));
        self.line(near(self.end));
        self.curve((self.end + corner) * 0.5, (near(end) + corner) * 0.5, near(end));
        self.line(end);
    }
}

/// The point of a curve at `t`, from 0 to 1.
pub(crate) fn along([a, b, c, d]: [Point; 4], t: f64) -> Point {
    let s = 1.0 - t;
    a * (s * s * s) + b * (3.0 * s * s * t) + c * (3.0 * s * t * t) + d * (t * t * t)
}
