use crate::Failure;
use crate::binding::Bound;
use crate::config::{Positive, choice, config};
use crate::node::{BODY, DONE, Declared, Kind, Role, Shapes, Step, Work};
use crate::shape::Shape;

config! {
    /// Runs its `body` again on what is fed back, while a test holds. If a pass feeds nothing back,
    /// the loop ends and `done` is skipped.
    pub struct Loop {
        /// Checked once before each pass, on what just arrived.
        r#while: Bound<bool> = true,
        /// The most passes.
        max_passes: Positive = 100,
        /// At the limit, `fail` with `loop_limit` or leave by `done`.
        on_limit: OnLimit = "fail",
    }
}

choice! {
    /// What a loop does when it wants more passes than it may have.
    pub enum OnLimit {
        /// It fails with `loop_limit`.
        Fail = "fail",
        /// Its items leave by `done`.
        Done = "done",
    }
}

impl Declared for Loop {
    const NAME: &'static str = "loop";
    const ROLE: Role = Role::Repeat;
    const EMITS: &'static str = "what has just arrived";
    const EXAMPLE: &'static str = r#"{"while": "=pass < 3", "max_passes": 10}"#;
    const OUTPUTS: &'static [&'static str] = &["body", "done"];
    const WHOLE_LIST: bool = true;
}

/// Decides only whether there is another pass; the run opens it when items leave by `body`.
impl Kind for Loop {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        let (wanted, most) = (self.r#while.get(work, 0)?, self.max_passes.0);
        let allowed = work.pass() < most;
        if wanted && !allowed && self.on_limit == OnLimit::Fail {
            let advice = "raise `max_passes`, or set `on_limit: done`";
            let message = format!("the loop has not ended after {most} passes; {advice}");
            return Err(Failure::new("loop_limit", message));
        }
        work.forward_all(if wanted && allowed { BODY } else { DONE })?;
        Ok(Step::Done)
    }

    fn shape(&self, shapes: &dyn Shapes, port: usize) -> Shape {
        shapes.tested(&self.r#while.binding, port == BODY)
    }

    fn tests(&self) -> Vec<&Bound<bool>> {
        vec![&self.r#while]
    }
}
