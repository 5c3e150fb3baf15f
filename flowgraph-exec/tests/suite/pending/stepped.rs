//! Runs on an executor, whose stepper the test drives.

use super::{Farm, HOUR, KEY, begin, done, job};
use flowgraph::capability::{Answer, Clock, async_trait};
use flowgraph::{Failure, Graph, Value, object};
use flowgraph_exec::CompletionStatus::{AlreadyCompleted, NotAwaited, Taken};
use flowgraph_exec::remote::{Executor, Handover, Progress, Stepper, Task};
use flowgraph_exec::{AnswerError, CompletionStatus, Engine, MessageError, Outcome};
use flowgraph_store::StoreError;
use futures::executor::block_on;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// An executor of the run `r`.
#[derive(Clone, Default)]
pub(super) struct Workflow {
    pub(super) farm: Farm,
    stepper: Arc<Mutex<Option<Stepper>>>,
}

impl Workflow {
    pub(super) fn of(graph: &Graph) -> Self {
        let workflow = Self::default();
        block_on(begin(&workflow.engine(), graph).stored()).unwrap();
        workflow
    }

    pub(super) fn engine(&self) -> Engine {
        self.farm.engine().with_executor(self.clone())
    }

    pub(super) fn with<T>(&self, action: impl FnOnce(&mut Stepper) -> T) -> T {
        action(self.stepper.lock().unwrap().as_mut().unwrap())
    }

    pub(super) fn advance(&self) -> Outcome {
        self.with(|stepper| stepper.advance(self.farm.now()));
        self.with(|stepper| stepper.outcome_so_far())
    }

    pub(super) fn next_call(&self) -> Task {
        self.advance();
        self.with(Stepper::next_call).unwrap()
    }

    pub(super) fn perform(&self, task: &Task) -> Outcome {
        let result = block_on(self.farm.engine().perform(task.data())).unwrap();
        self.with(|stepper| stepper.finish(task.id(), &result));
        self.advance()
    }

    fn complete(&self, reply: Result<Value, Failure>) -> CompletionStatus {
        block_on(self.engine().complete(KEY, reply)).unwrap().status()
    }
}

#[async_trait]
impl Executor for Workflow {
    async fn submit(&self, run: Handover) -> Result<(), StoreError> {
        let sent: Value = Value::from(run.to_object()).to_string().parse().unwrap();
        *self.stepper.lock().unwrap() = Stepper::new(&Handover::try_from(&sent).unwrap()).ok();
        Ok(())
    }

    async fn wait_until_stopped(&self, _: &str, _: Duration) -> Result<bool, StoreError> {
        Ok(self.with(|stepper| stepper.has_ended()))
    }

    async fn read(&self, run: &str, from: usize) -> Result<Progress, StoreError> {
        match run {
            "r" => Ok(Progress::new(self.with(|stepper| stepper.records()[from..].into()))),
            other => Err(StoreError::NotFound(other.into())),
        }
    }

    async fn answer(&self, _: &str, request: &str, answer: Answer) -> Result<(), AnswerError> {
        self.with(|stepper| stepper.answer(self.farm.now(), request, answer))
    }

    async fn message(&self, _: &str, agent: &str, text: &str) -> Result<(), MessageError> {
        self.with(|stepper| stepper.message(agent, text))
    }

    async fn cancel(&self, _: &str) -> Result<(), StoreError> {
        self.with(Stepper::cancel);
        Ok(())
    }
}

#[test]
fn a_stepper_rests_until_its_call_is_completed() {
    let workflow = Workflow::of(&job("render", "timeout: 1s"));
    assert_eq!(workflow.perform(&workflow.next_call()).waiting()[0].message(), KEY);
    assert!(workflow.with(|stepper| stepper.is_at_rest()));
    let engine = workflow.engine();
    assert_eq!(block_on(engine.complete("q:job.0", done())).unwrap_err().code(), "unknown_key");
    assert_eq!(block_on(engine.complete("r:job.1", done())).unwrap().status(), NotAwaited);
    let forged = block_on(engine.answer("r", KEY, object! {"result" => 1}.into()));
    assert_eq!(forged.unwrap_err().code(), "invalid_answer");

    workflow.farm.pass(HOUR / 2);
    assert_eq!([workflow.complete(done()), workflow.complete(done())], [Taken, AlreadyCompleted]);
    assert_eq!(workflow.advance().output(), ["done"]);
}

#[test]
fn a_completion_after_the_deadline_changes_nothing() {
    let workflow = Workflow::of(&job("render", ""));
    workflow.perform(&workflow.next_call());
    workflow.farm.pass(HOUR * 2);
    assert_eq!(workflow.complete(done()), NotAwaited);
    assert_eq!(super::code(&workflow.advance()), "not_completed");
}

#[test]
fn an_early_completion_outlasts_a_lost_worker_and_a_handover() {
    for tool in ["render", "put"] {
        let workflow = Workflow::of(&job(tool, ""));
        let lost = workflow.next_call();
        assert_eq!(
            [workflow.complete(done()), workflow.complete(done())],
            [Taken, AlreadyCompleted]
        );
        workflow.with(|stepper| stepper.lose(lost.id()));
        let mut outcome = workflow.advance();
        if tool == "put" {
            assert!(workflow.with(|stepper| stepper.can_hand_over()));
            block_on(workflow.submit(workflow.with(Stepper::compact_handover))).unwrap();
            outcome = workflow.perform(&workflow.next_call());
        }
        assert_eq!(outcome.output(), ["done"]);
    }
}

#[test]
fn an_early_completion_ends_a_call_that_then_times_out() {
    let workflow = Workflow::of(&job("render", "timeout: 1s"));
    let slow = workflow.next_call();
    assert_eq!(workflow.complete(done()), Taken);
    workflow.farm.pass(HOUR);
    assert_eq!(workflow.advance().output(), ["done"]);
    assert_eq!(workflow.with(Stepper::take_aborted), [slow.id()]);

    let workflow = Workflow::of(&job("render", ""));
    let broken = workflow.next_call();
    assert_eq!(workflow.complete(done()), Taken);
    let failure = Failure::new("reset", "the connection broke").doubtful(true);
    workflow.with(|stepper| stepper.fail(broken.id(), failure));
    assert_eq!(workflow.advance().output(), ["done"]);
}
