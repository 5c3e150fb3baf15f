//! The stepper. A worker dies before and after each effect, and the run is stopped from outside
//! after each advance.

use super::site::{Site, roll};
use flowgraph::capability::{Answer, async_trait};
use flowgraph::{Timestamp, Value};
use flowgraph_exec::remote::{Executor, Handover, Progress, Stepper, Task};
use flowgraph_exec::{
    AnswerError, Flow, MessageError, Outcome, ResumeOptions, RunOptions, Status, StoredRunError,
};
use flowgraph_store::StoreError;
use futures::FutureExt;
use futures::executor::block_on;
use std::pin::pin;
use std::sync::Mutex;
use std::time::Duration;

/// An executor of one run.
struct Cluster {
    site: Site,
    workflow: Mutex<Option<Workflow>>,
}

struct Workflow {
    stepper: Stepper,
    is_terminated: bool,
}

impl Workflow {
    fn has_stopped(&self) -> bool {
        self.is_terminated || self.stepper.outcome().is_some()
    }
}

impl Cluster {
    fn with_workflow<T>(&self, action: impl FnOnce(&mut Workflow) -> T) -> T {
        action(self.workflow.lock().unwrap().as_mut().unwrap())
    }

    /// `None` if the worker died.
    fn perform(&self, task: &Task) -> Option<Value> {
        let worker = self.site.engine();
        let mut work = pin!(worker.perform(task.data()));
        while !self.site.has_died() {
            if let Some(result) = work.as_mut().now_or_never() {
                return Some(result.unwrap());
            }
        }
        None
    }

    fn drive(&self, Workflow { stepper, is_terminated }: &mut Workflow) {
        let mut out = Vec::new();
        while !stepper.is_at_rest() {
            if self.site.is_cancelled() {
                stepper.cancel();
            }
            let known = stepper.records().len();
            stepper.advance(Timestamp::now());
            self.site.note_results(&stepper.records()[known..]);
            if self.site.is_doomed() {
                *is_terminated = true;
                self.site.forget_completions();
                return;
            }
            out.extend(std::iter::from_fn(|| stepper.next_chore().or_else(|| stepper.next_call())));
            let aborted = stepper.take_aborted();
            out.retain(|task| !aborted.contains(&task.id()));
            if out.is_empty() {
                continue;
            }
            let next = roll(&mut self.site.state.lock().unwrap().dice) as usize % out.len();
            let task = out.swap_remove(next);
            let result = self.perform(&task);
            self.site.complete_early(stepper);
            match result {
                Some(result) => stepper.finish(task.id(), &result),
                None => stepper.lose(task.id()),
            }
        }
    }
}

#[async_trait]
impl Executor for Cluster {
    async fn submit(&self, run: Handover) -> Result<(), StoreError> {
        let workflow = Workflow { stepper: Stepper::new(&run).unwrap(), is_terminated: false };
        *self.workflow.lock().unwrap() = Some(workflow);
        Ok(())
    }

    async fn wait_until_stopped(&self, _: &str, patience: Duration) -> Result<bool, StoreError> {
        self.with_workflow(|workflow| {
            if !patience.is_zero() && !workflow.has_stopped() {
                self.drive(workflow);
            }
            Ok(workflow.has_stopped())
        })
    }

    async fn read(&self, _: &str, from: usize) -> Result<Progress, StoreError> {
        self.with_workflow(|workflow| {
            let records = workflow.stepper.records()[from..].to_vec();
            Ok(if workflow.has_stopped() {
                Progress::last(records)
            } else {
                Progress::new(records).at_rest(workflow.stepper.is_at_rest())
            })
        })
    }

    async fn answer(&self, _: &str, request: &str, answer: Answer) -> Result<(), AnswerError> {
        self.with_workflow(|workflow| workflow.stepper.answer(Timestamp::now(), request, answer))
    }

    async fn message(&self, _: &str, agent: &str, text: &str) -> Result<(), MessageError> {
        self.with_workflow(|workflow| workflow.stepper.message(agent, text))
    }

    async fn cancel(&self, _: &str) -> Result<(), StoreError> {
        self.with_workflow(|workflow| workflow.stepper.cancel());
        Ok(())
    }
}

pub(super) fn finish(site: &Site, flow: &Flow, options: &RunOptions) -> Option<Outcome> {
    let cluster = Cluster { site: site.clone(), workflow: Mutex::default() };
    let engine = site.engine().with_executor(cluster);
    let mut run = engine.run(flow, options.clone()).unwrap();
    loop {
        let outcome = block_on(run);
        let was_terminated = outcome.error().is_some_and(|error| error.code() == "run_terminated");
        if outcome.status() == Status::Waiting {
            for request in outcome.waiting() {
                site.see_to(&engine, request)?;
            }
        } else if !was_terminated {
            return Some(block_on(engine.history("r")).unwrap().outcome().clone());
        }
        run = match block_on(engine.resume("r", ResumeOptions::new())) {
            Err(StoredRunError::Undone) => return block_on(engine.outcome("r")).ok(),
            run => run.unwrap(),
        };
    }
}
