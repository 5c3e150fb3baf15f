//! Finding the ids that a word may misspell, at a cost that stays linear in the graph.

use super::NodeModel;
use flowgraph::node::{nearest, plain_name};
use foldhash::HashMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Up to so many nodes, a word is compared with every id.
const FEW_NODES: usize = 32;
const COMPARISONS: usize = 20_000;
const COMPARISONS_PER_NODE: usize = 100;
const LONGEST_ID: usize = 100;

#[derive(Debug, Default)]
pub(super) struct Spellings {
    /// The nodes by each variant of their id. Words one edit apart share a variant.
    index: OnceLock<HashMap<String, Vec<usize>>>,
    compared: AtomicUsize,
}

/// The word without case and separators: whole, and less each one letter.
fn variants(word: &str) -> Vec<String> {
    if word.len() > LONGEST_ID {
        return Vec::new();
    }
    let plain = plain_name(word);
    let less =
        |(at, letter): (usize, char)| [&plain[..at], &plain[at + letter.len_utf8()..]].concat();
    plain.char_indices().map(less).chain([plain.clone()]).collect()
}

impl Spellings {
    pub(super) fn compared(&self) -> usize {
        self.compared.load(Ordering::Relaxed)
    }

    /// Up to three ids, the nearest first.
    pub(super) fn near<'a>(&self, word: &str, nodes: &'a [NodeModel]) -> Vec<&'a str> {
        let room =
            (COMPARISONS + COMPARISONS_PER_NODE * nodes.len()).saturating_sub(self.compared());
        let mut candidates =
            if nodes.len() > FEW_NODES && room > 0 { self.alike(word, nodes) } else { Vec::new() };
        // Comparing with every id must leave room for the words that the index finds.
        if candidates.is_empty() && self.compared() < COMPARISONS {
            candidates.extend(0..nodes.len());
        }
        self.compared.fetch_add(candidates.len(), Ordering::Relaxed);
        let ids = candidates.into_iter().map(|node| nodes[node].id.as_str());
        let mut left: Vec<_> = ids.filter(|id| nearest(word, [*id]).is_some()).collect();
        let best = std::iter::from_fn(|| {
            let best = nearest(word, left.iter().copied())?;
            left.retain(|other| *other != best);
            Some(best)
        });
        best.take(3).collect()
    }

    fn alike(&self, word: &str, nodes: &[NodeModel]) -> Vec<usize> {
        let index = self.index.get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::default();
            for node in nodes {
                variants(&node.id)
                    .into_iter()
                    .for_each(|variant| index.entry(variant).or_default().push(node.index));
            }
            index
        });
        let mut found: Vec<_> = variants(word)
            .iter()
            .filter_map(|variant| index.get(variant))
            .flatten()
            .copied()
            .collect();
        found.sort_unstable();
        found.dedup();
        found
    }
}
