use crate::Failure;
use crate::binding::{Bound, Prose};
use crate::config::{choice, config};
use crate::node::{Declared, Ending, Kind, Role, Step, Work};

config! {
    /// Ends the run, or the sub-flow that it is in. Its items are then the whole output.
    pub(super) struct Stop {
        /// `failed` ends it with the error `stopped`.
        status: Status = "completed",
        /// The error's message.
        message: Bound<Prose> = "a stop node ended the run",
    }
}

choice! {
    pub(super) enum Status {
        Completed = "completed",
        Failed = "failed",
    }
}

impl Declared for Stop {
    const NAME: &'static str = "stop";
    const ROLE: Role = Role::End;
    const EMITS: &'static str = "nothing";
    const EXAMPLE: &'static str = r#"{"status": "completed"}"#;
    const OUTPUTS: &'static [&'static str] = &[];
    const WHOLE_LIST: bool = true;
}

impl Kind for Stop {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        Ok(Step::End(match self.status {
            Status::Completed => Ending::Completed(work.items()),
            Status::Failed => {
                let message = self.message.get(work, 0)?.0;
                Ending::Failed(Failure::new("stopped", message), work.items())
            }
        }))
    }
}
