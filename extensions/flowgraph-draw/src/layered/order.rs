//! The order of the slots in each layer.

use super::Grid;
use crate::diagram::Diagram;

const SWEEPS: usize = 8;

/// Starts from a depth-first order, sweeps by barycentres, and keeps the best order seen.
pub(super) fn reduce_crossings(grid: &mut Grid) {
    let mut seen = vec![false; grid.slots.len()];
    let mut stack: Vec<_> =
        (0..grid.nodes).rev().filter(|&node| grid.slots[node].above.is_empty()).collect();
    while let Some(slot) = stack.pop() {
        if !std::mem::replace(&mut seen[slot], true) {
            grid.rows[grid.slots[slot].layer].push(slot);
            stack.extend(grid.slots[slot].below.iter().rev());
        }
    }

    let mut places = places(grid);
    let mut best = (crossings(grid, &places), grid.rows.clone());
    for sweep in 0..SWEEPS {
        let (down, count) = (sweep % 2 == 0, grid.rows.len());
        for step in 0..count {
            let row = &mut grid.rows[if down { step } else { count - 1 - step }];
            let key = |slot: usize| {
                let slot = &grid.slots[slot];
                mean(if down { &slot.above } else { &slot.below }, &places)
            };
            // A slot with no neighbour on that side keeps its place.
            let keys: Vec<_> = row.iter().map(|&slot| key(slot)).collect();
            let mut moving: Vec<_> =
                keys.iter().zip(&*row).filter_map(|(key, &slot)| Some(((*key)?, slot))).collect();
            moving.sort_by(|a, b| a.0.total_cmp(&b.0));
            for (place, (_, slot)) in (0..keys.len()).filter(|&i| keys[i].is_some()).zip(moving) {
                (row[place], places[slot]) = (slot, place);
            }
        }
        let crossings = crossings(grid, &places);
        if crossings < best.0 {
            best = (crossings, grid.rows.clone());
        }
    }
    grid.rows = best.1;
}

/// Ends each feedback lane in slots right beside its two nodes, shorter lanes innermost.
pub(super) fn flank_feedback(grid: &mut Grid, diagram: &Diagram) {
    let places = places(grid);
    let middles: Vec<_> = grid.slots[..grid.nodes]
        .iter()
        .map(|node| [&node.above, &node.below].map(|side| mean(side, &places).unwrap_or(0.0)))
        .collect();
    let mut feedback: Vec<_> =
        diagram.links.iter().enumerate().filter(|(_, link)| link.feedback).collect();
    feedback.sort_by_key(|(index, _)| grid.chains[*index].as_ref().map(Vec::len));

    let mut flanks = vec![[Vec::new(), Vec::new()]; grid.slots.len()];
    let mut detached = std::collections::HashSet::new();
    for (index, link) in feedback {
        let Some(mut chain) = grid.chains[index].take() else { continue };
        let (top, bottom) = (link.to, link.from);
        let (first, last) = (*chain.first().unwrap_or(&bottom), *chain.last().unwrap_or(&top));
        let lean =
            places[first] as f64 - middles[top][1] + places[last] as f64 - middles[bottom][0];
        let side = usize::from(lean > 0.0);

        let start = grid.add(grid.slots[top].layer);
        flanks[top][side].push(start);
        if top != bottom {
            let end = grid.add(grid.slots[bottom].layer);
            flanks[bottom][side].push(end);
            if chain.is_empty() {
                grid.join(&[start, end]);
            } else {
                detached.extend([(top, first), (last, bottom)]);
                grid.join(&[start, first]);
                grid.join(&[last, end]);
            }
            chain.push(end);
        }
        chain.insert(0, start);
        grid.chains[index] = Some(chain);
    }
    for (index, slot) in grid.slots.iter_mut().enumerate() {
        slot.above.retain(|&above| !detached.contains(&(above, index)));
        slot.below.retain(|&below| !detached.contains(&(index, below)));
    }
    for row in &mut grid.rows {
        for slot in std::mem::take(row) {
            let [left, right] = &flanks[slot];
            row.extend(left.iter().rev().chain([&slot]).chain(right));
        }
    }
}

fn places(grid: &Grid) -> Vec<usize> {
    let mut places = vec![0; grid.slots.len()];
    for (place, &slot) in grid.rows.iter().flat_map(|row| row.iter().enumerate()) {
        places[slot] = place;
    }
    places
}

fn mean(slots: &[usize], places: &[usize]) -> Option<f64> {
    let sum: f64 = slots.iter().map(|&slot| places[slot] as f64).sum();
    (!slots.is_empty()).then(|| sum / slots.len() as f64)
}

/// Counts the inversions between each two layers with a Fenwick tree.
fn crossings(grid: &Grid, places: &[usize]) -> u64 {
    let mut total = 0;
    for pair in grid.rows.windows(2) {
        let mut tree = vec![0; pair[1].len() + 1];
        for &slot in pair[0].iter().rev() {
            let ends = || grid.slots[slot].below.iter().map(|&below| places[below]);
            for mut index in ends() {
                while index > 0 {
                    total += tree[index];
                    index &= index - 1;
                }
            }
            for mut index in ends().map(|place| place + 1) {
                while index < tree.len() {
                    tree[index] += 1;
                    index += 1 << index.trailing_zeros();
                }
            }
        }
    }
    total
}
