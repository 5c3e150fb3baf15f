//! The same flows with tools that finish later. Their service completes some calls before the tool
//! has returned, and the others once the run waits.

use super::site::{Site, roll};
use super::{crash_at_points, local, points_wanted, stepper};
use crate::generate::World;
use flowgraph::capability::{Answer, Pending, Request, RequestKind, ToolCall};
use flowgraph::{Failure, Timestamp, Value, object};
use flowgraph_exec::remote::Stepper;
use flowgraph_exec::{Engine, Flow, Outcome, RunOptions};
use futures::executor::block_on;
use std::collections::HashSet;
use std::time::Duration;

/// Each wait takes a resume, so these get only a part of the crash points.
const PART: usize = 8;

#[derive(Default)]
pub(super) struct Service {
    /// Whether it reaches the run through the store. If not, it does through the stepper.
    has_store: bool,
    for_the_stepper: Vec<(String, ToolCall)>,
    /// The keys whose results were taken.
    taken: HashSet<String>,
}

impl Site {
    fn with_service<T>(&self, action: impl FnOnce(&mut Service) -> T) -> Option<T> {
        self.state.lock().unwrap().service.as_mut().map(action)
    }

    /// What the tool replies to a call that has arrived.
    pub(super) async fn reply(&self, call: ToolCall, key: &str) -> Result<Value, Failure> {
        let Some(has_store) = self.with_service(|it| it.has_store) else {
            return World::result(&call);
        };
        let is_early = roll(&mut self.state.lock().unwrap().dice).is_multiple_of(2);
        if is_early && has_store {
            self.complete(&Engine::new().with_store(self.store.clone()), key, &call).await;
        } else if is_early {
            self.with_service(|it| it.for_the_stepper.push((key.into(), call)));
        }
        self.may_die().await;
        Err(Pending::within(Duration::from_secs(3600)).into())
    }

    async fn complete(&self, engine: &Engine, key: &str, call: &ToolCall) -> bool {
        let reply = World::result(call);
        let is_taken = engine.complete(key, reply.clone()).await.unwrap().is_taken();
        if is_taken && reply.is_ok() {
            self.with_service(|it| it.taken.insert(key.into()));
        }
        is_taken
    }

    /// The stepper gets them before it hears of the tool's reply, or of its worker's death.
    pub(super) fn complete_early(&self, stepper: &mut Stepper) {
        let early = self.with_service(|it| std::mem::take(&mut it.for_the_stepper));
        for (key, call) in early.into_iter().flatten() {
            let completion = match World::result(&call) {
                Ok(result) => object! {"result" => result},
                Err(failure) => {
                    let stored: flowgraph::Object = failure.to_value().members().collect();
                    object! {"failure" => stored.with("retryable", failure.is_retryable())}
                }
            };
            if stepper.answer(Timestamp::now(), &key, Answer::from(completion)).is_ok()
                && World::result(&call).is_ok()
            {
                self.with_service(|it| it.taken.insert(key));
            }
        }
    }

    /// A run that is stopped from outside loses what its journal lacks.
    pub(super) fn forget_completions(&self) {
        self.with_service(|it| it.taken.clear());
    }

    /// Has the service or a person see to a request. `None` if neither can.
    pub(super) fn see_to(&self, engine: &Engine, request: &Request) -> Option<()> {
        let key = format!("r:{}", request.id().split('~').next().unwrap());
        let call = self.state.lock().unwrap().arrived.get(&key).map(|calls| calls[0].clone());
        let call = call.filter(|_| request.kind() != RequestKind::Approval);
        match call.zip(self.with_service(|it| it.taken.contains(&key))) {
            Some((call, was_taken)) => {
                assert!(!was_taken, "the completion of {key} was lost");
                assert!(block_on(self.complete(engine, &key, &call)), "{key} is not awaited");
            }
            None => block_on(engine.answer("r", request.id(), self.answer(request)?)).unwrap(),
        }
        Some(())
    }
}

/// A completion settles each doubt, so no run is left waiting.
fn finish(has_store: bool, site: &Site, flow: &Flow, options: &RunOptions) -> Option<Outcome> {
    site.state.lock().unwrap().service = Some(Service { has_store, ..Service::default() });
    let finish = if has_store { local::finish } else { stepper::finish };
    Some(finish(site, flow, options).expect("the run is left waiting"))
}

#[test]
fn a_local_run_with_pending_calls_survives_a_crash_at_every_point() {
    crash_at_points(points_wanted() / PART, |site, flow, options| {
        finish(true, site, flow, options)
    });
}

#[test]
fn a_stepped_run_with_pending_calls_survives_a_crash_at_every_point() {
    crash_at_points(points_wanted() / PART, |site, flow, options| {
        finish(false, site, flow, options)
    });
}
