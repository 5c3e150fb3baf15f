use crate::plan::lineage::Lineage;
use flowgraph::Value;
use smallvec::SmallVec;

#[derive(Clone)]
pub(crate) struct Item {
    pub(crate) value: Value,
    pub(crate) lineage: Lineage,
}

crate::saved!(struct Item { value, lineage });

/// What an edge delivers.
#[derive(Clone, Default)]
pub(crate) struct List {
    pub(crate) items: SmallVec<[Item; 1]>,
    /// While the list is empty: the lineage of the items that it came from.
    pub(crate) origin: Lineage,
}

crate::saved!(struct List { items, origin });

impl List {
    pub(crate) fn append(&mut self, other: Self) {
        if !self.items.is_empty() {
            self.items.extend(other.items);
        } else if other.items.is_empty() {
            self.origin = Lineage::joint([&self.origin, &other.origin]);
        } else {
            *self = other;
        }
    }

    /// The lineage of an item that is made from the whole list.
    pub(crate) fn lineage(&self) -> Lineage {
        Lineage::joint(self.items.iter().map(|item| &item.lineage).chain([&self.origin]))
    }

    /// What is left of the list once all its items are dropped. No write that follows is theirs.
    pub(crate) fn emptied(&self) -> Self {
        Self { origin: self.lineage().with_keys(None), ..Self::default() }
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &Value> {
        self.items.iter().map(|item| &item.value)
    }
}

impl FromIterator<Item> for List {
    fn from_iter<I: IntoIterator<Item = Item>>(items: I) -> Self {
        Self { items: items.into_iter().collect(), origin: Lineage::default() }
    }
}
