//! A merge with a choice of side for each conflict.
//!
//! The merge in which ours wins and the one in which theirs does differ only where there are
//! conflicts. A conflict over one value is settled by putting the chosen value in both. Each
//! [region](super::regions) that then still differs is taken from the side that its conflicts have.

use super::conflict::Place;
use super::regions::{Pair, Region, Taken};
use super::{Conflict, Merged};
use crate::Ops;
use crate::draft::{Of, Write, write};
use crate::pointer;
use flowgraph::{Graph, Object, Text, Value, Vocabulary};

/// Whose edit holds at a [`Conflict`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// The second graph of the merge.
    Ours,
    /// The third.
    Theirs,
}

/// Why choices do not settle the conflicts of a merge.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ChoiceError {
    /// There are so many conflicts, and not as many choices.
    #[error("there are {0} conflicts; give one choice for each, in their order")]
    Count(usize),
    /// The conflicts at these places of the list, from 0, cannot have different sides.
    #[error(
        "the conflicts {0:?}, counted from 0, are over one part of the flow; choose one side for them all"
    )]
    Linked(Vec<usize>),
}

impl Ops {
    /// As [`Self::merge`], with the chosen side at each of its [conflicts](super::Merged::conflicts).
    pub fn resolve(
        &self,
        base: &Graph,
        ours: &Graph,
        theirs: &Graph,
        choices: &[Side],
    ) -> Result<Graph, ChoiceError> {
        let conflicts = self.merge(base, ours, theirs).conflicts;
        if choices.len() != conflicts.len() {
            return Err(ChoiceError::Count(conflicts.len()));
        } else if !choices.contains(&Side::Theirs) {
            return Ok(self.won_by(ours, base, theirs));
        } else if !choices.contains(&Side::Ours) {
            return Ok(self.won_by(theirs, base, ours));
        }
        let (ours_wins, theirs_wins) =
            (self.won_by(ours, base, theirs), self.won_by(theirs, base, ours));
        let choices: Vec<_> = conflicts.iter().zip(choices.iter().copied()).collect();
        mix(&self.vocabulary, ours_wins.as_object(), theirs_wins.as_object(), &choices)
            .map(Graph::from)
    }

    /// The merge with the winner's side at each conflict. Some conflicts make a merge leave out more of
    /// the loser's edits than clash. Those that do are then found by halving, and all others stay.
    fn won_by(&self, winner: &Graph, base: &Graph, loser: &Graph) -> Graph {
        let has_losses = |merged: &Merged| merged.conflicts.iter().any(|it| it.has_further_losses);
        let whole = self.merge(base, winner, loser);
        if !has_losses(&whole) {
            return whole.graph;
        }
        let pair = Pair::new(&self.vocabulary, base.as_object(), loser.as_object());
        let (regions, nodes) = (pair.regions(), pair.changed_nodes());
        let edits: Vec<_> =
            regions.iter().map(Edit::Region).chain(nodes.iter().map(Edit::Fields)).collect();
        let (mut kept, mut best, mut due) = (Vec::new(), winner.clone(), vec![&edits[..]]);
        while let Some(part) = due.pop() {
            let tried = [&kept[..], part].concat();
            let merged = self.merge(base, winner, &pair.mix(&taken_with(&tried)).into());
            if !has_losses(&merged) {
                (kept, best) = (tried, merged.graph);
            } else if part.len() > 1 {
                let (first, second) = part.split_at(part.len() / 2);
                due.extend([second, first]);
            }
        }
        best
    }
}

/// A part of what one side has changed, which can be left out by itself.
#[derive(Clone, Copy)]
enum Edit<'a> {
    Region(&'a Region),
    /// Those of the node with this id.
    Fields(&'a Text),
}

fn taken_with<'a>(edits: &[Edit<'a>]) -> Taken<'a> {
    let mut taken = Taken { orders: [true; 2], ..Taken::default() };
    for edit in edits {
        match *edit {
            Edit::Region(region) => taken.regions.extend(region.iter().map(Text::as_str)),
            Edit::Fields(id) => _ = taken.fields.insert(id.as_str()),
        }
    }
    taken
}

type Choices<'a> = [(&'a Conflict, Side)];

fn mix(
    vocabulary: &Vocabulary,
    ours: &Object,
    theirs: &Object,
    choices: &Choices<'_>,
) -> Result<Object, ChoiceError> {
    // A chosen value has our ids. With none, two nodes that only look alike must not join their regions.
    let has_values = choices.iter().any(|(conflict, _)| conflict.place.is_some());
    let pair_of = if has_values { Pair::new } else { Pair::by_ids };
    let mut pair = pair_of(vocabulary, ours, theirs);
    let mut structural = Vec::new();
    for (at, (conflict, side)) in choices.iter().enumerate() {
        let Some(place) = &conflict.place else {
            structural.push(at);
            continue;
        };
        let value = if *side == Side::Ours { conflict.ours() } else { conflict.theirs() };
        for document in pair.documents_mut() {
            *document = with_value(document, place, value)
                .ok_or_else(|| ChoiceError::Linked((0..choices.len()).collect()))?;
        }
    }

    let (regions, mut taken) = (pair.regions(), Taken::default());
    for region in &regions {
        if side_of(region, choices, &structural)? == Side::Theirs {
            taken.regions.extend(region.iter().map(Text::as_str));
        }
    }
    taken.fields.clone_from(&taken.regions);
    taken.orders = Of::BOTH.map(|of| {
        choices.iter().any(|(conflict, side)| {
            *side == Side::Theirs
                && conflict.node().is_none()
                && conflict.field() == Some(of.name())
        })
    });
    Ok(pair.mix(&taken))
}

/// `structural` has the places of the conflicts that are over more than a value.
fn side_of(
    region: &Region,
    choices: &Choices<'_>,
    structural: &[usize],
) -> Result<Side, ChoiceError> {
    let is_here = |at: &usize| choices[*at].0.node().is_some_and(|id| region.contains(id));
    let mut deciding: Vec<_> = structural.iter().copied().filter(is_here).collect();
    if deciding.is_empty() {
        // It may follow from any of them.
        deciding = structural.to_vec();
    }
    let side = deciding.first().map_or(Side::Ours, |at| choices[*at].1);
    if deciding.iter().all(|at| choices[*at].1 == side) {
        Ok(side)
    } else {
        Err(ChoiceError::Linked(deciding))
    }
}

/// `None` if the document lacks the place's node.
fn with_value(document: &Object, place: &Place, value: Option<&Value>) -> Option<Object> {
    let mut whole = Value::from(document.clone());
    let (mut steps, mut inner) = (Vec::new(), &whole);
    let holders = place.holders.iter().map(|id| (id, true));
    for (id, is_holder) in holders.chain(place.node.iter().map(|id| (id, false))) {
        let nodes = inner["nodes"].elements();
        let at = nodes.iter().position(|node| node["id"] == id.as_str())?;
        steps.extend([Text::from("nodes"), pointer::step(at)]);
        if is_holder {
            steps.extend(["config", "graph"].map(Text::from));
            inner = &nodes[at]["config"]["graph"];
        }
    }
    steps.extend(pointer::steps(&place.path));
    let written = write(&mut whole, &steps, value.map_or(Write::Remove, Write::set));
    // One of the two documents has no value to remove.
    whole.as_object().filter(|_| written.is_ok() || value.is_none()).cloned()
}
