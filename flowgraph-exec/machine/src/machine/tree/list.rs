use crate::plan::lineage::Lineage;
use crate::saved::LazyList;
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
        joint_lineage(self.items.iter(), &self.origin)
    }

    /// What is left of a list with this lineage once all its items are dropped. No write that
    /// follows is theirs.
    pub(crate) fn emptied(lineage: &Lineage) -> Self {
        Self { origin: lineage.with_keys(None), ..Self::default() }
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

/// The list that a node works on.
#[derive(Default)]
pub(crate) struct InputList {
    pub(crate) items: LazyList<Item, SmallVec<[Item; 1]>>,
    origin: Lineage,
}

crate::saved!(struct InputList { items, origin });

impl InputList {
    /// See [`List::lineage`].
    pub(crate) fn lineage(&self) -> Lineage {
        joint_lineage(self.items.iter(), &self.origin)
    }
}

impl From<List> for InputList {
    #[inline]
    fn from(list: List) -> Self {
        Self { items: list.items.into(), origin: list.origin }
    }
}

fn joint_lineage<'a>(items: impl Iterator<Item = &'a Item>, origin: &'a Lineage) -> Lineage {
    Lineage::joint(items.map(|item| &item.lineage).chain([origin]))
}
