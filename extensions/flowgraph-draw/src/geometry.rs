//! Points, boxes and the sizes that all pictures share.

use std::collections::HashSet;
use std::ops::{Add, Mul, Sub};

pub(crate) const WIDTH: f64 = 168.0;
pub(crate) const HEIGHT: f64 = 48.0;
/// The space between two nodes of a layer.
pub(crate) const GAP: f64 = 32.0;
/// From one layer's centre to the next one's.
pub(crate) const PITCH: f64 = 104.0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Point {
    pub(crate) x: f64,
    pub(crate) y: f64,
}

impl Point {
    pub(crate) const HALF_NODE: Self = Self::new(WIDTH / 2.0, HEIGHT / 2.0);

    pub(crate) const fn new(x: f64, y: f64) -> Self {
        Self { x, y }
    }

    pub(crate) fn length(self) -> f64 {
        (self.x * self.x + self.y * self.y).sqrt()
    }
}

impl Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y)
    }
}

impl Sub for Point {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.x - other.x, self.y - other.y)
    }
}

impl Mul<f64> for Point {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self::new(self.x * factor, self.y * factor)
    }
}

/// The parts of the plane that are taken, rounded out to a grid.
#[derive(Default)]
pub(crate) struct Taken(HashSet<(i64, i64)>);

impl Taken {
    /// Less than [`GAP`], so that neighbours in a layer share no cell.
    const CELL: Point = Point::new(16.0, 8.0);

    pub(crate) fn is_free(&self, centre: Point, half: Point) -> bool {
        !Self::cells(centre, half).any(|cell| self.0.contains(&cell))
    }

    pub(crate) fn take(&mut self, centre: Point, half: Point) {
        self.0.extend(Self::cells(centre, half));
    }

    fn cells(centre: Point, half: Point) -> impl Iterator<Item = (i64, i64)> {
        let cell =
            |p: Point| ((p.x / Self::CELL.x).floor() as i64, (p.y / Self::CELL.y).floor() as i64);
        let ((left, top), (right, bottom)) = (cell(centre - half), cell(centre + half));
        (left..=right).flat_map(move |x| (top..=bottom).map(move |y| (x, y)))
    }
}
