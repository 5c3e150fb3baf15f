use super::{Declared, Kind, MAIN, Shapes, Step, Work};
use crate::binding::Bound;
use crate::config::config;
use crate::shape::Shape;
use crate::{Array, Failure};

config! {
    /// Emits each element of an array as an item.
    pub struct SplitOut {
        /// The array.
        from: Bound<Array>,
    }
}

impl Declared for SplitOut {
    const NAME: &'static str = "split_out";
    const EMITS: &'static str = "the array's elements";
    const EXAMPLE: &'static str = r#"{"from": "=item.rows"}"#;
}

impl Kind for SplitOut {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        for element in self.from.get(work, 0)? {
            work.emit(MAIN, element)?;
        }
        Ok(Step::Done)
    }

    fn shape(&self, shapes: &dyn Shapes, _: usize) -> Shape {
        shapes.of(&self.from.binding).element()
    }
}
