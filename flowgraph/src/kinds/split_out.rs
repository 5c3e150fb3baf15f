use crate::binding::Bound;
use crate::config::config;
use crate::node::{Declared, ItemFlow, Kind, Shapes, Step, Work};
use crate::shape::Shape;
use crate::{Array, Failure, Text, Value};

config! {
    /// Emits each element of an array as an item.
    pub(super) struct SplitOut {
        /// The array.
        from: Bound<Array>,
        /// With `execution: once`: a key of each element that has the position of the input item that
        /// it descends from, or several. The key is taken out.
        origin: Option<Text>,
    }
}

impl Declared for SplitOut {
    const NAME: &'static str = "split_out";
    const REARRANGES: bool = true;
    const EMITS: &'static str = "the array's elements";
    const EXAMPLE: &'static str = r#"{"from": "=item.rows"}"#;

    fn item_flow(_: &Value) -> ItemFlow {
        ItemFlow::Split
    }
}

impl Kind for SplitOut {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        for element in self.from.get(work, 0)? {
            work.emit_traced(element, self.origin.as_ref())?;
        }
        Ok(Step::Done)
    }

    fn shape(&self, shapes: &dyn Shapes, _: usize) -> Shape {
        if self.origin.is_some() {
            Shape::unknown()
        } else {
            shapes.of(&self.from.binding).element()
        }
    }
}
