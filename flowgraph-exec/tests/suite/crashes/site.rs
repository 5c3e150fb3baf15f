//! The outside world of a simulation. It counts the points at which something can go wrong.

use crate::generate::World;
use flowgraph::capability::{
    Answer, CallContext, Model, ModelReply, ModelRequest, Request, RequestKind, ToolCall,
    ToolContract, Tools, async_trait,
};
use flowgraph::{Failure, Value};
use flowgraph_exec::Engine;
use flowgraph_store::{MemoryStore, StoreError};
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::task::Poll;

/// The store and the outside world, which outlive a process.
#[derive(Clone, Default)]
pub(super) struct Site {
    pub(super) store: MemoryStore,
    pub(super) state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(super) struct State {
    /// The numbers of the points at which something goes wrong, and how many have been passed.
    pub(super) doomed: Vec<usize>,
    pub(super) points: usize,
    pub(super) dead: bool,
    /// Whether only the store fails.
    pub(super) is_immortal: bool,
    pub(super) dice: u64,
    /// By key, each call that arrived.
    pub(super) arrived: HashMap<String, Vec<ToolCall>>,
    /// Those keys, in the order of their first arrivals.
    pub(super) order: Vec<String>,
    /// The run is cancelled once so many points have been passed.
    pub(super) cancelled_at: Option<usize>,
    /// The keys of the calls whose results are in the store.
    pub(super) finished: HashSet<String>,
    /// Set if the tools finish later.
    pub(super) service: Option<super::pending::Service>,
}

pub(super) fn roll(dice: &mut u64) -> u64 {
    *dice = dice.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    *dice >> 33
}

impl Site {
    pub(super) fn engine(&self) -> Engine {
        Engine::new().with_tools(self.clone()).with_model(self.clone())
    }

    /// Tells, once, that the process has died.
    pub(super) fn has_died(&self) -> bool {
        std::mem::take(&mut self.state.lock().unwrap().dead)
    }

    /// Takes note of the results in records that no crash can lose any more.
    pub(super) fn note_results(&self, records: &[Vec<u8>]) {
        for record in records {
            let json = str::from_utf8(record).unwrap().splitn(3, ' ').last().unwrap();
            let record: Value = json.parse().unwrap();
            if record.get("value").is_some() {
                let key = format!("r:{}", record["address"].as_str().unwrap());
                self.state.lock().unwrap().finished.insert(key);
            } else if record["answer"].get("result").is_some() {
                let address = record["id"].as_str().unwrap().split('~').next().unwrap();
                self.state.lock().unwrap().finished.insert(format!("r:{address}"));
            }
        }
    }

    /// What a person answers who can look up whether a call arrived.
    pub(super) fn answer(&self, request: &Request) -> Option<Answer> {
        if request.kind() == RequestKind::Approval {
            return Some(Answer::approve());
        }
        // An undo also asks about an idempotent write whose repeat has failed.
        if request.message().starts_with("the run is being undone")
            && request.subject()["tool"] == "put"
        {
            assert!(World::result(&ToolCall::new("put", &request.subject()["args"])).is_err());
            return Some(Answer::retry());
        }
        assert_eq!(
            (request.kind(), &request.subject()["tool"]),
            (RequestKind::OutcomeUnknown, &"pay".into())
        );
        let key = format!("r:{}", request.id().split('~').next().unwrap());
        match self.state.lock().unwrap().arrived.get(&key) {
            None => Some(Answer::retry()),
            Some(calls) => World::result(&calls[0]).ok().map(Answer::value),
        }
    }

    pub(super) fn is_cancelled(&self) -> bool {
        let state = self.state.lock().unwrap();
        state.cancelled_at.is_some_and(|point| point <= state.points)
    }

    pub(super) fn is_doomed(&self) -> bool {
        let mut state = self.state.lock().unwrap();
        state.points += 1;
        state.doomed.contains(&state.points)
    }

    pub(super) async fn may_die(&self) {
        let is_immortal = self.state.lock().unwrap().is_immortal;
        if !is_immortal && self.is_doomed() {
            self.state.lock().unwrap().dead = true;
        }
        if self.state.lock().unwrap().dead {
            std::future::pending::<()>().await;
        }
    }

    pub(super) fn may_fail(&self) -> Result<(), StoreError> {
        if self.is_doomed() { Err(StoreError::backend("the disk is full")) } else { Ok(()) }
    }

    async fn arrive(&self, call: ToolCall, context: &CallContext) {
        self.may_die().await;
        {
            let (mut state, key) = (self.state.lock().unwrap(), context.idempotency_key());
            let key = if state.finished.contains(key) { "repeated" } else { key };
            if !state.arrived.contains_key(key) {
                state.order.push(key.into());
            }
            state.arrived.entry(key.into()).or_default().push(call);
        }
        self.dawdle().await;
        self.may_die().await;
    }

    /// Lets other work overtake.
    pub(super) async fn dawdle(&self) {
        let mut turns = roll(&mut self.state.lock().unwrap().dice) % 4;
        std::future::poll_fn(|context| {
            context.waker().wake_by_ref();
            turns = turns.wrapping_sub(1);
            if turns == u64::MAX { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }
}

#[async_trait]
impl Tools for Site {
    fn contracts(&self) -> Vec<ToolContract> {
        World::default().contracts()
    }

    async fn invoke(&self, call: ToolCall, context: &CallContext) -> Result<Value, Failure> {
        self.arrive(call.clone(), context).await;
        self.reply(call, context.idempotency_key()).await
    }
}

#[async_trait]
impl Model for Site {
    async fn complete(
        &self,
        request: ModelRequest,
        context: &CallContext,
    ) -> Result<ModelReply, Failure> {
        self.arrive(ToolCall::new("model", Value::Null), context).await;
        Ok(World::reply(&request))
    }
}
