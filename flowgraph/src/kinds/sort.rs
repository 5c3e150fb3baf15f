use crate::binding::Binding;
use crate::config::{choice, config};
use crate::node::{Declared, Kind, MAIN, Step, Work};
use crate::{Failure, Value};
use std::cmp::Ordering;

config! {
    /// Sorts the items, as jq orders values. Equal items keep their order.
    pub(super) struct Sort {
        /// The keys, the most significant first.
        by: Vec<SortKey>,
    }
}

config! {
    /// One key to sort by.
    pub(super) struct SortKey {
        /// The key of an item.
        key: Binding,
        /// The direction.
        order: Order = "asc",
    }
}

choice! {
    pub(super) enum Order {
        Ascending = "asc",
        Descending = "desc",
    }
}

impl Declared for Sort {
    const NAME: &'static str = "sort";
    const EXAMPLE: &'static str = r#"{"by": [{"key": "=item.total", "order": "desc"}]}"#;
    const WHOLE_LIST: bool = true;
}

impl Kind for Sort {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        let mut keyed = work.each(|work, index| {
            self.by.iter().map(|by| work.eval(index, &by.key)).collect::<Result<Vec<_>, _>>()
        })?;
        keyed.sort_by(|(_, left), (_, right)| self.compare(left, right));
        keyed.iter().try_for_each(|(index, _)| work.forward(MAIN, *index))?;
        Ok(Step::Done)
    }
}

impl Sort {
    fn compare(&self, left: &[Value], right: &[Value]) -> Ordering {
        let mut orders = self.by.iter().zip(left.iter().zip(right)).map(|(by, (left, right))| {
            if by.order == Order::Ascending { left.cmp(right) } else { right.cmp(left) }
        });
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}
