use crate::binding::Bound;
use crate::config::{Count, choice, config};
use crate::node::{Declared, ItemFlow, Kind, MAIN, Step, Work};
use crate::{Failure, Value};

config! {
    /// Keeps the first or last items.
    pub(super) struct Limit {
        /// How many.
        count: Bound<Count>,
        /// Which end to keep.
        from: End = "start",
    }
}

choice! {
    pub(super) enum End {
        Start = "start",
        Finish = "end",
    }
}

impl Declared for Limit {
    const NAME: &'static str = "limit";
    const EXAMPLE: &'static str = r#"{"count": 10}"#;
    const WHOLE_LIST: bool = true;

    fn item_flow(_: &Value) -> ItemFlow {
        ItemFlow::Thinned
    }
}

impl Kind for Limit {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        let count = self.count.get(work, 0)?.0.min(work.count());
        let first = if self.from == End::Start { 0 } else { work.count() - count };
        (first..first + count).try_for_each(|index| work.forward(MAIN, index))?;
        Ok(Step::Done)
    }
}
