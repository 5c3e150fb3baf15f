use crate::binding::Bound;
use crate::config::config;
use crate::node::{Declared, ItemFlow, Kind, MAIN, Shapes, Step, Work};
use crate::shape::Shape;
use crate::{Failure, Value};

config! {
    /// Keeps the items that pass a test.
    pub(super) struct Filter {
        /// Null counts as false; any other value that is no boolean is the error `not_boolean`.
        /// `<`, `<=`, `>` or `>=` with null is false.
        test: Bound<bool>,
    }
}

impl Declared for Filter {
    const NAME: &'static str = "filter";
    const EXAMPLE: &'static str = r#"{"test": "=item.total > 0"}"#;

    fn item_flow(_: &Value) -> ItemFlow {
        ItemFlow::Filtered
    }
}

impl Kind for Filter {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        if self.test.get(work, 0)? {
            work.forward_all(MAIN)?;
        }
        Ok(Step::Done)
    }

    fn shape(&self, shapes: &dyn Shapes, _: usize) -> Shape {
        shapes.tested(&self.test.binding, true)
    }

    fn tests(&self) -> Vec<&Bound<bool>> {
        vec![&self.test]
    }
}
