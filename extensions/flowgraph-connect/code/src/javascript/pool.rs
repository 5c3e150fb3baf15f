//! Bounds the threads, and keeps each call's time.
//!
//! QuickJS looks for a stop only between steps, and one step can be long. So a watcher thread
//! starts each call on a second thread, and answers for it when its time is up.

use super::JavaScript;
use super::sandbox::{self, Call};
use super::stop::Stop;
use crate::builder::Caps;
use crate::fault::Fault;
use flowgraph::Value;
use flowgraph::capability::{CallContext, CodeRequest};
use futures::channel::oneshot;
use std::collections::VecDeque;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// How long a stopped call keeps its place before it counts as a straggler.
const GRACE: Duration = Duration::from_secs(1);
/// With this many threads that have not stopped, no call starts.
const MAX_STRAGGLERS: usize = 16;

type Job = (Call, oneshot::Sender<Result<Value, Fault>>);

#[derive(Clone, Default)]
pub(crate) struct Pool(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    queue: VecDeque<Job>,
    watchers: usize,
    stragglers: Vec<JoinHandle<()>>,
}

struct StopOnDrop(Stop);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.set();
    }
}

impl Pool {
    pub(crate) async fn run(
        &self,
        settings: JavaScript,
        caps: Caps,
        request: CodeRequest,
        context: &CallContext,
    ) -> Result<Value, Fault> {
        let guard = StopOnDrop(Stop::default());
        let (reply, answer) = oneshot::channel();
        let (context, stop) = (context.clone(), guard.0.clone());
        let call = Call { request, context, caps, memory: settings.memory, stop };
        self.submit((call, reply), settings.concurrency)?;
        answer.await.unwrap_or_else(|_| Err(crashed()))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn submit(&self, job: Job, concurrency: usize) -> Result<(), Fault> {
        let mut state = self.state();
        if state.watchers < concurrency {
            let pool = self.clone();
            let watcher = thread::Builder::new().name("flowgraph-js-watch".into());
            watcher.spawn(move || pool.work()).map_err(no_thread)?;
            state.watchers += 1;
        }
        state.queue.push_back(job);
        Ok(())
    }

    fn next(&self) -> Option<Job> {
        let mut state = self.state();
        let job = state.queue.pop_front();
        state.watchers -= usize::from(job.is_none());
        job
    }

    fn work(&self) {
        while let Some(job) = self.next() {
            if !job.0.stop.is_set() {
                self.watch(job);
            }
        }
    }

    fn watch(&self, (call, reply): Job) {
        let (stop, timeout) = (call.stop.clone(), call.caps.timeout);
        let (sender, results) = mpsc::channel();
        let thread = match self.start(call, sender) {
            Ok(thread) => thread,
            Err(fault) => return reply.send(Err(fault)).unwrap_or_default(),
        };
        let result = results.recv_timeout(timeout);
        let is_late = matches!(result, Err(RecvTimeoutError::Timeout));
        stop.set();
        let fault = |_| Err(if is_late { Fault::Timeout(timeout) } else { crashed() });
        reply.send(result.unwrap_or_else(fault)).ok();
        if is_late && results.recv_timeout(GRACE).is_err() {
            self.state().stragglers.push(thread);
        }
    }

    fn start(
        &self,
        call: Call,
        sender: mpsc::Sender<Result<Value, Fault>>,
    ) -> Result<JoinHandle<()>, Fault> {
        let mut state = self.state();
        state.stragglers.retain(|thread| !thread.is_finished());
        if state.stragglers.len() >= MAX_STRAGGLERS {
            return Err(Fault::Unavailable(format!(
                "{MAX_STRAGGLERS} JavaScript calls that ran out of time have not stopped: try \
                 again later, or restart the host"
            )));
        }
        drop(state);
        let thread = thread::Builder::new().name("flowgraph-js".into());
        let run = move || sender.send(sandbox::run(&call)).unwrap_or_default();
        thread.stack_size(2 * sandbox::STACK).spawn(run).map_err(no_thread)
    }
}

fn no_thread(error: std::io::Error) -> Fault {
    Fault::Unavailable(format!("no thread could be started for the code: {error}"))
}

fn crashed() -> Fault {
    Fault::Unavailable("the thread that ran the code panicked".into())
}

impl std::fmt::Debug for Pool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pool").finish_non_exhaustive()
    }
}
