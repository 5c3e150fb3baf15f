//! Nodes that a merged graph would run more freely than one of its sides does.

use super::{BASE, Conflict, OURS, THEIRS, Three, other};
use crate::guards::{Answers, Guard, Reach, Site, sites};
use crate::node::{action, inline_graph, is_reviewed, makes_calls};
use flowgraph::node::Path;
use flowgraph::{Object, Text, Value, Vocabulary};
use foldhash::{HashMap, HashSet};

/// What the merged graph needs so that it has only ours at these conflicts, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Remedy {
    None,
    /// It has routes of both sides.
    OurEdges,
    /// It lacks a guard of ours.
    OurGuard,
}

type Sites<'a, 'b> = HashMap<&'b [Text], &'b Site<'a>>;

fn by_address<'a, 'b>(sites: &'b [Site<'a>]) -> Sites<'a, 'b> {
    sites.iter().rev().map(|site| (site.address.as_slice(), site)).collect()
}

pub(super) fn check(
    vocabulary: &Vocabulary,
    documents: &Three<Object>,
    merged: &Object,
    conflicts: &mut Vec<Conflict>,
) -> Remedy {
    let merged_sites = sites(vocabulary, merged, merged);
    let in_merge = by_address(&merged_sites);
    let all_sites = documents.each_ref().map(|document| sites(vocabulary, document, merged));
    let in_sides = all_sites.each_ref().map(|sites| by_address(sites));
    let [ours, theirs] = [OURS, THEIRS]
        .map(|side| Demands::of(vocabulary, side, documents, &in_sides, merged, &in_merge));

    let mut remedy = Remedy::None;
    let mut has_restored_route = false;
    let keeps_our_route = conflicts.iter().any(Conflict::is_over_a_route);
    for site in merged_sites.iter().filter(|site| site.is_live) {
        let before = in_sides.each_ref().map(|sites| sites.get(site.address.as_slice()));
        let Some((id, holders)) = site.address.split_last() else { continue };
        let placed = |conflict| holders.iter().rev().fold(conflict, Conflict::inside);

        let lacks_ours = ours.are_unmet_by(site);
        if lacks_ours || theirs.are_unmet_by(site) {
            let guarded = before.map(|site| site.map(|site| site.guard != Guard::None));
            conflicts.push(placed(Conflict::unguarded(id, guarded)));
            if lacks_ours {
                remedy = Remedy::OurGuard;
            } else if theirs.has_approval_in_merge {
                remedy = remedy.max(Remedy::OurEdges);
            }
            continue;
        }
        let is_live = before.map(|site| site.map(|site| site.is_live));
        let is_cut_off =
            is_live[OURS] == Some(false) || (is_live[THEIRS] == Some(false) && !keeps_our_route);
        // What lies behind such a node is restored with it, so one conflict says it all.
        if is_live[BASE] == Some(true) && is_cut_off && !has_restored_route {
            has_restored_route = true;
            let connected = Value::from("connected");
            let values = is_live.map(|is_live| (is_live == Some(true)).then_some(&connected));
            conflicts.push(placed(Conflict::new(Some(id), &Path::of("edges"), values)));
            remedy = remedy.max(Remedy::OurEdges);
        }
    }
    remedy
}

/// The guards that one side has, and so the merge must have.
struct Demands<'a, 'b> {
    vocabulary: &'b Vocabulary,
    sites: &'b Sites<'a, 'b>,
    /// For calls that this side has no node for: the other side may have moved or copied them.
    by_action: HashMap<Value, Guard>,
    /// The nodes that get past an approval which this side put in their way. They may have others.
    bypassing: HashSet<&'a str>,
    /// Whether the merge has an approval node that only this side has.
    has_approval_in_merge: bool,
}

fn approvals<'a>(vocabulary: &Vocabulary, graph: &'a Object) -> HashSet<&'a str> {
    let nodes = graph["nodes"].elements().iter();
    nodes
        .filter(|node| is_reviewed(vocabulary, node))
        .filter_map(|node| node["id"].as_str())
        .collect()
}

impl<'a, 'b> Demands<'a, 'b> {
    fn of(
        vocabulary: &'b Vocabulary,
        side: usize,
        documents: &'a Three<Object>,
        in_sides: &'b Three<Sites<'a, 'b>>,
        merged: &Object,
        in_merge: &Sites<'_, '_>,
    ) -> Self {
        let sites = &in_sides[side];
        let mut by_action = HashMap::default();
        for (address, site) in sites.iter().filter(|(_, site)| site.guard != Guard::None) {
            let Some(base) = in_sides[BASE].get(address) else { continue };
            let job = action(vocabulary, site.node);
            let stays =
                in_merge.get(address).is_some_and(|merged| action(vocabulary, merged.node) == job);
            if site.guard > base.guard || !stays {
                let guard = by_action.entry(job).or_insert(site.guard);
                *guard = site.guard.max(*guard);
            }
        }

        let document = &documents[side];
        let added = &approvals(vocabulary, document) - &approvals(vocabulary, &documents[BASE]);
        let mut bypassing = HashSet::default();
        if !added.is_empty() {
            let any = Reach::of(vocabulary, document, Answers::Any);
            let refused = Reach::of(vocabulary, document, Answers::TheseRefuse(&added));
            let merged = Reach::of(vocabulary, merged, Answers::TheseRefuse(&added));
            let ids = document["nodes"].elements().iter().filter_map(|node| node["id"].as_str());
            bypassing
                .extend(ids.filter(|id| any.works(id) && !refused.works(id) && merged.works(id)));
        }
        let own = &added - &approvals(vocabulary, &documents[other(side)]);
        let has_approval_in_merge = !own.is_disjoint(&approvals(vocabulary, merged));
        Self { vocabulary, sites, by_action, bypassing, has_approval_in_merge }
    }

    fn are_unmet_by(&self, merged: &Site<'_>) -> bool {
        // The nodes of an inline sub-flow are sites of their own.
        if !makes_calls(self.vocabulary, merged.node) || inline_graph(merged.node).is_some() {
            return false;
        }
        let job = action(self.vocabulary, merged.node);
        let own = self.sites.get(merged.address.as_slice());
        let mut guard = own.map_or(Guard::None, |site| site.guard);
        if own.is_none_or(|site| action(self.vocabulary, site.node) != job) {
            guard = guard.max(self.by_action.get(&job).copied().unwrap_or_default());
        }
        let outermost = merged.address.first();
        merged.guard < guard || outermost.is_some_and(|id| self.bypassing.contains(id.as_str()))
    }
}
