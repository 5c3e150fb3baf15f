use crate::config::{Positive, config};
use crate::node::{BODY, Declared, Kind, Role, Step, Work};
use crate::{Failure, Value};

config! {
    /// Runs its `body` once for each batch of items. `done` delivers all that was fed back, in pass
    /// order. The node's `concurrency` is how many passes run at once.
    pub(super) struct ForEach {
        /// Items in each pass.
        batch_size: Positive = 1,
    }
}

impl Declared for ForEach {
    const NAME: &'static str = "for_each";
    const ROLE: Role = Role::Iterate;
    const EMITS: &'static str = "each batch on `body`, and what was fed back on `done`";
    const EXAMPLE: &'static str = r#"{"batch_size": 10}"#;
    const OUTPUTS: &'static [&'static str] = &["body", "done"];
    const WHOLE_LIST: bool = true;

    fn steady_port(_: &Value) -> Option<&'static str> {
        Some("done")
    }
}

/// The run cuts what leaves by `body` into batches.
impl Kind for ForEach {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        work.forward_all(BODY)?;
        Ok(Step::Done)
    }

    fn batch_size(&self) -> Option<usize> {
        Some(self.batch_size.0)
    }
}
