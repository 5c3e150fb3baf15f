//! Which node can read which, answered for many pairs at once.

use super::topology::components;
use super::{Few, Input, Model};
use flowgraph::node::Role;

/// What holds between a node that is read and the node that reads it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reach {
    /// The source has always ended when the reader starts, so `.items` is known.
    pub finished: bool,
    /// `.item` does not depend on timing.
    pub ordered: bool,
    /// An item of the reader can descend from one of the source.
    pub descends: bool,
    /// `.item` can only be from an earlier pass of a loop.
    pub earlier_pass: bool,
}

impl Model {
    /// What holds for each `(source, reader)`. The topology must be sound.
    pub fn reach(&self, pairs: &[(usize, usize)]) -> Vec<Reach> {
        if pairs.is_empty() {
            return Vec::new();
        }
        let topology = &self.topology;
        let lift = |&(source, reader): &(usize, usize)| {
            let region = topology.common_region(source, reader);
            let lift = |node| topology.lift(node, region).unwrap_or(node);
            (lift(source), lift(reader))
        };
        let lifted: Vec<_> = pairs.iter().map(lift).collect();
        let (order, before) = (&topology.order, &topology.waits_for);
        let maybe = reaches(order, before, |_| 0, &lifted);
        let surely = reaches(
            order,
            before,
            |node| if self.nodes[node].races() { topology.data_waits[node] } else { 0 },
            &lifted,
        );
        let descends = self.descent(pairs);
        let reach = |(index, &(source, reader)): (usize, &(usize, usize))| {
            let (apart, inside) =
                (lifted[index].0 != lifted[index].1, topology.encloses(source, reader));
            let repeats = |outer: usize| {
                self.nodes[outer].has_role(Role::Repeat) && topology.encloses(outer, source)
            };
            let earlier_pass = topology.around(Some(reader)).any(repeats)
                || source == reader && self.nodes[reader].has_role(Role::Repeat);
            Reach {
                finished: inside || apart && surely[index],
                ordered: inside || earlier_pass || apart && maybe[index],
                descends: descends[index],
                earlier_pass: earlier_pass && !inside && !(apart && maybe[index]),
            }
        };
        pairs.iter().enumerate().map(reach).collect()
    }

    fn descent(&self, pairs: &[(usize, usize)]) -> Vec<bool> {
        // What is fed back to a `for_each` leaves only by `done`, which is vertex `count + node`.
        let count = self.nodes.len();
        let each = |node: usize| self.nodes[node].has_role(Role::Iterate);
        let links =
            self.topology.links.iter().filter(|link| link.input != Input::After).map(|link| {
                let from =
                    if each(link.from) && !link.body { count + link.from } else { link.from };
                (from, if each(link.to) && link.feedback { count + link.to } else { link.to })
            });
        let arcs: Vec<_> =
            links.chain((0..count).filter(|n| each(*n)).map(|n| (n, count + n))).collect();
        let groups = components(2 * count, arcs.iter().copied());
        let (mut group_of, mut before) = (vec![0; 2 * count], vec![Few::new(); groups.len()]);
        for (group, members) in groups.iter().enumerate() {
            members.iter().for_each(|member| group_of[*member] = group);
        }
        arcs.iter().for_each(|(from, to)| before[group_of[*to]].push(group_of[*from]));
        let pairs: Vec<_> = pairs.iter().map(|(s, r)| (group_of[*s], group_of[*r])).collect();
        reaches(&Vec::from_iter(0..groups.len()), &before, |_| 0, &pairs)
    }
}

/// Whether each source is or leads to its target. So many of the vertices before one may be
/// `alternatives`, of which a source must lead to all. Sources go 64 at a time, each batch over only the stretch it needs.
pub(super) fn reaches(
    order: &[usize],
    before: &[Few],
    alternatives: impl Fn(usize) -> usize,
    pairs: &[(usize, usize)],
) -> Vec<bool> {
    let mut position = vec![0; order.len()];
    order.iter().enumerate().for_each(|(at, vertex)| position[*vertex] = at);
    let mut sorted = Vec::from_iter(0..pairs.len());
    sorted.sort_by_key(|pair| position[pairs[*pair].0]);
    let by_source: Vec<_> = sorted.chunk_by(|a, b| pairs[*a].0 == pairs[*b].0).collect();
    let (mut answers, mut bits) = (vec![false; pairs.len()], vec![0_u64; order.len()]);
    for batch in by_source.chunks(64) {
        let asked =
            || batch.iter().enumerate().flat_map(|(bit, all)| all.iter().map(move |p| (bit, *p)));
        let first = position[pairs[batch[0][0]].0];
        let ends = asked().flat_map(|(_, pair)| [pairs[pair].0, pairs[pair].1]);
        let stretch = &order[first..=ends.map(|vertex| position[vertex]).max().unwrap_or(first)];
        asked().for_each(|(bit, pair)| bits[pairs[pair].0] |= 1 << bit);
        for &vertex in stretch {
            let (either, others) = before[vertex].split_at(alternatives(vertex));
            let by_all = either.iter().map(|earlier| bits[*earlier]).reduce(|a, b| a & b);
            bits[vertex] |=
                others.iter().fold(by_all.unwrap_or(0), |all, earlier| all | bits[*earlier]);
        }
        asked().for_each(|(bit, pair)| answers[pair] = bits[pairs[pair].1] >> bit & 1 == 1);
        stretch.iter().for_each(|vertex| bits[*vertex] = 0);
    }
    answers
}
