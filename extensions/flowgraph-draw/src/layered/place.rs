//! Horizontal coordinates by the method of Brandes and Köpf: align slots into vertical blocks and
//! pack them towards each of the four corners, then balance the four results.

use super::Grid;
use crate::geometry::{GAP, WIDTH};

/// Whole numbers, with the leftmost node's left edge at 0.
pub(super) fn coordinates(grid: &Grid) -> Vec<f64> {
    let mut packings = [(false, false), (false, true), (true, false), (true, true)]
        .map(|(upward, mirrored)| (mirrored, pack(grid, upward, mirrored)));
    let width = |xs: &[f64]| xs.iter().copied().fold(0.0, f64::max);
    let narrowest = packings.iter().map(|(_, xs)| width(xs)).fold(f64::INFINITY, f64::min);
    for (_, xs) in packings.iter_mut().filter(|(mirrored, _)| *mirrored) {
        xs.iter_mut().for_each(|x| *x = narrowest - *x);
    }
    let balance = |slot: usize| {
        let mut xs = packings.each_ref().map(|(_, xs)| xs[slot]);
        xs.sort_by(f64::total_cmp);
        f64::midpoint(xs[1], xs[2]).floor()
    };
    let xs: Vec<_> = (0..grid.slots.len()).map(balance).collect();
    let left = xs[..grid.nodes].iter().copied().fold(f64::INFINITY, f64::min) - WIDTH / 2.0;
    xs.iter().map(|x| x - left).collect()
}

fn pack(grid: &Grid, upward: bool, mirrored: bool) -> Vec<f64> {
    let mut rows = grid.rows.clone();
    if upward {
        rows.reverse();
    }
    if mirrored {
        rows.iter_mut().for_each(|row| row.reverse());
    }
    let blocks = align(grid, &rows, upward);

    let count = grid.slots.len();
    let half = |slot: usize| if slot < grid.nodes { (WIDTH + GAP) / 2.0 } else { GAP / 2.0 };
    let (mut next, mut waiting) = (vec![Vec::new(); count], vec![0_usize; count]);
    for pair in rows.iter().flat_map(|row| row.windows(2)) {
        next[blocks[pair[0]]].push((blocks[pair[1]], half(pair[0]) + half(pair[1])));
        waiting[blocks[pair[1]]] += 1;
    }
    let mut xs = vec![0.0_f64; count];
    let mut ready: Vec<_> = (0..count).filter(|&block| waiting[block] == 0).collect();
    let mut packed = Vec::new();
    while let Some(block) = ready.pop() {
        packed.push(block);
        for &(other, distance) in &next[block] {
            xs[other] = xs[other].max(xs[block] + distance);
            waiting[other] -= 1;
            if waiting[other] == 0 {
                ready.push(other);
            }
        }
    }
    for &block in packed.iter().rev() {
        let limits = next[block].iter().map(|&(other, distance)| xs[other] - distance);
        xs[block] = limits.reduce(f64::min).unwrap_or(xs[block]);
    }
    blocks.iter().map(|&block| xs[block]).collect()
}

/// For each slot, the first slot of its block. Blocks never cross, so they can be packed in order.
fn align(grid: &Grid, rows: &[Vec<usize>], upward: bool) -> Vec<usize> {
    let mut blocks: Vec<_> = (0..grid.slots.len()).collect();
    let mut places = vec![0; grid.slots.len()];
    let before =
        |slot: usize| if upward { &grid.slots[slot].below } else { &grid.slots[slot].above };
    for row in rows {
        // Lanes are kept straight first: nothing aligns across one.
        let (mut limits, mut limit) = (vec![usize::MAX; row.len()], usize::MAX);
        for (place, &slot) in row.iter().enumerate().rev() {
            (places[slot], limits[place]) = (place, limit);
            if let [other] = before(slot)[..]
                && slot.min(other) >= grid.nodes
            {
                limit = limit.min(places[other]);
            }
        }
        let mut free = 0;
        for (&slot, limit) in row.iter().zip(limits) {
            let mut others = before(slot).clone();
            others.sort_by_key(|&other| places[other]);
            others.dedup();
            let medians = [others.len().saturating_sub(1) / 2, others.len() / 2];
            let mut medians = medians.into_iter().filter_map(|index| others.get(index));
            if let Some(&other) = medians.find(|&&other| (free..limit).contains(&places[other])) {
                (blocks[slot], free) = (blocks[other], places[other] + 1);
            }
        }
    }
    blocks
}
