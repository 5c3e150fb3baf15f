use crate::Failure;
use crate::binding::{Bound, Decision};
use crate::config::config;
use crate::node::{Declared, Kind, Shapes, Step, Work};
use crate::shape::Shape;

config! {
    /// Sends each item to `true` or `false`.
    pub(super) struct Condition {
        /// Null counts as false; any other value that is no boolean is the error `not_boolean`.
        /// `<`, `<=`, `>` or `>=` with null fails the item.
        test: Decision,
    }
}

impl Declared for Condition {
    const NAME: &'static str = "condition";
    const EXAMPLE: &'static str = r#"{"test": "=item.total > 100"}"#;
    const OUTPUTS: &'static [&'static str] = &["true", "false"];
}

impl Kind for Condition {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        let holds = self.test.get(work, 0)?;
        work.forward_all(usize::from(!holds))?;
        Ok(Step::Done)
    }

    fn shape(&self, shapes: &dyn Shapes, port: usize) -> Shape {
        shapes.tested(&self.test.binding, port == 0)
    }

    fn tests(&self) -> Vec<&Bound<bool>> {
        vec![&*self.test]
    }
}
