//! The nodes or the edges of three documents, side by side.

use super::values::agreed;
use super::{BASE, Conflict, OURS, THEIRS, Three};
use crate::draft::Of;
use crate::edge::Ends;
use flowgraph::node::Path;
use flowgraph::{Object, Value};
use foldhash::HashMap;

/// One node or edge.
pub(super) struct Row<'a> {
    /// The id or the ends; for a malformed one, all of it in an array.
    pub(super) key: Value,
    pub(super) sides: Three<Option<&'a Value>>,
    pub(super) merged: Option<Value>,
    /// Whether a conflict has decided for ours, also as to its place in the list.
    is_ours: bool,
}

impl Row<'_> {
    pub(super) fn keep_ours(&mut self) {
        self.merged = self.sides[OURS].cloned();
        self.is_ours = true;
    }

    /// Whether `side` added or removed it.
    pub(super) fn came_or_went(&self, side: usize) -> bool {
        self.sides[BASE].is_some() != self.sides[side].is_some()
    }
}

pub(super) struct Table<'a> {
    of: Of,
    pub(super) rows: Vec<Row<'a>>,
    /// The rows of each side in file order.
    orders: Three<Vec<usize>>,
}

impl<'a> Table<'a> {
    pub(super) fn new(of: Of, documents: &'a Three<Object>) -> Self {
        let mut table = Self { of, rows: Vec::new(), orders: Default::default() };
        let mut rows_by_key = HashMap::<Value, (Vec<usize>, Three<usize>)>::default();
        for (side, document) in documents.iter().enumerate() {
            for item in document[of.name()].elements() {
                let key = match of {
                    Of::Nodes => item["id"].as_text().cloned().map(Value::from),
                    Of::Edges => Ends::of(item).map(Ends::to_value),
                };
                let key = key.unwrap_or_else(|| vec![item].into());
                // Where a key repeats, the nth of one side goes with the nth of another.
                let (rows, seen) = rows_by_key.entry(key.clone()).or_default();
                if seen[side] == rows.len() {
                    rows.push(table.rows.len());
                    table.rows.push(Row { key, sides: [None; 3], merged: None, is_ours: false });
                }
                let row = rows[seen[side]];
                seen[side] += 1;
                table.rows[row].sides[side] = Some(item);
                table.orders[side].push(row);
            }
        }
        table
    }

    /// The merged list. What all sides have gives the order, and the rest follows what it followed
    /// on its own side. Swapping the sides changes nothing unless there is a conflict.
    pub(super) fn to_list(&self, conflicts: &mut Vec<Conflict>) -> Vec<Value> {
        let shared = |row: &usize| self.rows[*row].sides.iter().all(Option::is_some);
        let frames = self
            .orders
            .each_ref()
            .map(|rows| rows.iter().copied().filter(shared).collect::<Vec<_>>());
        let keys = |rows: &[usize]| rows.iter().map(|row| &self.rows[*row].key).collect::<Value>();
        let frame = agreed(frames.each_ref()).unwrap_or_else(|| {
            let orders = frames.each_ref().map(|rows| keys(rows));
            conflicts.push(Conflict::new(
                None,
                &Path::of(self.of.name()),
                orders.each_ref().map(Some),
            ));
            &frames[1]
        });
        // Base rows keep their order, so that a replacement stays where the original was.
        let base_places: HashMap<_, _> = self.orders[0].iter().zip(1..).collect();
        let mut runs = HashMap::<Option<usize>, Vec<(usize, &[usize])>>::default();
        let mut their_order = self.orders[THEIRS].clone();
        their_order.retain(|row| shared(row) || !self.rows[*row].is_ours);
        for order in [&self.orders[OURS], &their_order] {
            let (mut anchor, mut after) = (None, 0);
            let is_new = |row: &usize| !base_places.contains_key(row);
            for run in order.chunk_by(|left, right| is_new(left) && is_new(right)) {
                after = base_places.get(&run[0]).copied().unwrap_or(after);
                if shared(&run[0]) {
                    anchor = Some(run[0]);
                } else {
                    runs.entry(anchor)
                        .or_default()
                        .push((2 * after + usize::from(is_new(&run[0])), run));
                }
            }
        }
        let mut order = Vec::new();
        for anchor in [None].into_iter().chain(frame.iter().copied().map(Some)) {
            let mut here = runs.remove(&anchor).unwrap_or_default();
            here.sort_by_cached_key(|(place, run)| (*place, keys(run)));
            order.extend(
                anchor.into_iter().chain(here.into_iter().flat_map(|(_, run)| run).copied()),
            );
        }
        let mut merged: Vec<_> = self.rows.iter().map(|row| row.merged.clone()).collect();
        order.into_iter().filter_map(|row| merged[row].take()).collect()
    }
}
