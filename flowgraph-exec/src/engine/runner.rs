//! Resumes the stored runs that are due, for a host that has only an engine.

use super::Engine;
use crate::error::StoredRunError;
use crate::options::ResumeOptions;
use crate::run::RunKey;
use flowgraph::{Scope, Text, Timestamp};
use flowgraph_machine::report::Outcome;
use flowgraph_store::StoreError;
use futures::future::{BoxFuture, Either, Shared, select};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::time::Duration;

/// A run that could not go on is left alone for this long, and for twice as long each further time.
const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

/// Resolves when the runs are to be suspended.
type Stopping = Shared<BoxFuture<'static, ()>>;

/// Resumes the runs of an engine's store that a crash has interrupted, and those whose timer or
/// answer has come. The runner of the default scope does so in all scopes.
///
/// It spawns nothing and needs no async runtime: its runs work while its future is polled.
#[derive(Debug)]
#[must_use = "a runner does nothing until one of its methods is awaited"]
pub struct Runner {
    engine: Engine,
    max_runs: usize,
    interval: Duration,
    paused: HashMap<RunKey, Pause>,
}

#[derive(Debug)]
struct Pause {
    length: Duration,
    until: Timestamp,
}

/// What a [`Runner`] has to tell.
#[derive(Debug)]
#[non_exhaustive]
pub enum RunnerEvent {
    /// A run has ended, or waits again.
    #[non_exhaustive]
    Resumed {
        /// Its scope.
        scope: Scope,
        /// How it stands.
        outcome: Box<Outcome>,
    },
    /// A run could not be resumed. It is tried again after a pause.
    #[non_exhaustive]
    Stuck {
        /// Its scope.
        scope: Scope,
        /// Its id.
        run: Text,
        /// Why.
        error: StoredRunError,
    },
    /// The store could not list the due runs. It is asked again at the next look.
    StoreFailed(StoredRunError),
}

/// The runs that one call of the runner has under way.
struct Work {
    drives: FuturesUnordered<BoxFuture<'static, (RunKey, Result<Outcome, StoredRunError>)>>,
    /// Those that a look passes over.
    taken: HashSet<RunKey>,
    stopping: Stopping,
}

impl Engine {
    /// A runner for this engine's store.
    pub fn runner(&self) -> Runner {
        let interval = Duration::from_secs(1);
        Runner { engine: self.clone(), max_runs: 1000, interval, paused: HashMap::new() }
    }
}

impl Runner {
    /// The most runs that it drives at once. Default 1,000.
    pub fn max_runs(self, runs: usize) -> Self {
        Self { max_runs: runs.max(1), ..self }
    }

    /// How often [`Self::run_until`] looks for due runs. Default one second.
    pub fn interval(self, interval: Duration) -> Self {
        Self { interval: interval.max(Duration::from_millis(1)), ..self }
    }

    /// Resumes each due run once, and returns when all have ended or wait again. It fails only if
    /// the engine has no store.
    pub async fn run_due(&mut self) -> Result<Vec<RunnerEvent>, StoredRunError> {
        self.engine.store.as_ref().ok_or(StoredRunError::NoStore)?;
        let mut work = Work::new(std::future::pending().boxed());
        let mut events = Vec::new();
        loop {
            let has_more = self.look(&mut work, &mut |event| events.push(event)).await;
            let room_at = if has_more { self.max_runs / 2 } else { 0 };
            while work.drives.len() > room_at {
                let Some((key, result)) = work.drives.next().await else { break };
                events.extend(self.settle(key, result));
            }
            if !has_more {
                return Ok(events);
            }
        }
    }

    /// Resumes runs as they come due, until `stop` resolves. It then [suspends](crate::RunHandle::suspend)
    /// the runs that it drives, and waits for them. With [`std::future::pending`] it goes on for ever.
    /// It fails only if the engine has no store.
    pub async fn run_until(
        &mut self,
        stop: impl Future<Output = ()> + Send + 'static,
        mut report: impl FnMut(RunnerEvent),
    ) -> Result<(), StoredRunError> {
        self.engine.store.as_ref().ok_or(StoredRunError::NoStore)?;
        let mut work = Work::new(stop.boxed());
        while work.stopping.clone().now_or_never().is_none() {
            let has_more = self.look(&mut work, &mut report).await;
            let next_look = self.engine.now().after(self.interval);
            let sleep = pin!(self.engine.capabilities.clone().sleep_until(next_look));
            let mut pause = select(sleep, work.stopping.clone());
            let mut ended = Vec::new();
            while !has_more || work.drives.len() > self.max_runs / 2 {
                let Either::Left(((key, result), _)) = select(pin!(work.next()), &mut pause).await
                else {
                    break;
                };
                ended.push(key.clone());
                self.settle(key, result).into_iter().for_each(&mut report);
            }
            ended.iter().for_each(|key| _ = work.taken.remove(key));
        }
        while let Some((key, result)) = work.drives.next().await {
            self.settle(key, result).into_iter().for_each(&mut report);
        }
        Ok(())
    }

    /// Takes up the due runs that there is room for, and tells whether there may be more. The runs
    /// under way go on meanwhile, since one of them may hold what the store needs to answer.
    async fn look(&mut self, work: &mut Work, report: &mut impl FnMut(RunnerEvent)) -> bool {
        let now = self.engine.now();
        self.paused.retain(|_, pause| now < pause.until.after(LONGEST_PAUSE));
        let room = self.max_runs.saturating_sub(work.drives.len());
        let paused = self.paused.iter().filter(|(_, pause)| now < pause.until);
        let passed_over: HashSet<_> =
            paused.map(|(key, _)| key).chain(&work.taken).cloned().collect();
        let mut listing = pin!(due_runs(self.engine.clone(), room, passed_over));
        let mut ended = Vec::new();
        let (due, errors) = loop {
            match select(&mut listing, pin!(work.next())).await {
                Either::Left((listed, _)) => break listed,
                Either::Right((drive, _)) => ended.push(drive),
            }
        };
        // They are settled where all others are.
        work.drives.extend(ended.into_iter().map(|drive| std::future::ready(drive).boxed()));
        errors.into_iter().for_each(|error| report(RunnerEvent::StoreFailed(error.into())));
        let has_more = due.len() == room;
        for (engine, run) in due {
            work.taken.insert((engine.scope.clone(), run.clone()));
            let stopping = work.stopping.clone();
            work.drives.push(Box::pin(async move {
                let result = drive(&engine, &run, stopping).await;
                ((engine.scope.clone(), run), result)
            }));
        }
        has_more
    }

    fn settle(
        &mut self,
        key: RunKey,
        result: Result<Outcome, StoredRunError>,
    ) -> Option<RunnerEvent> {
        let (scope, run) = key.clone();
        match result {
            Ok(outcome) => {
                // A run that its driver gave up is still due.
                match outcome.error().filter(|error| error.node().is_empty()) {
                    Some(_) => self.pause(key),
                    None => _ = self.paused.remove(&key),
                }
                Some(RunnerEvent::Resumed { scope, outcome: Box::new(outcome) })
            }
            // Another process was quicker.
            Err(StoredRunError::Ended | StoredRunError::Store(StoreError::Leased)) => {
                self.paused.remove(&key);
                self.pause(key);
                None
            }
            Err(error) => {
                self.pause(key);
                Some(RunnerEvent::Stuck { scope, run, error })
            }
        }
    }

    fn pause(&mut self, key: RunKey) {
        let last = self.paused.get(&key).map(|pause| pause.length);
        let length = last.map_or(FIRST_PAUSE, |last| (2 * last).min(LONGEST_PAUSE));
        self.paused.insert(key, Pause { length, until: self.engine.now().after(length) });
    }
}

impl Work {
    fn new(stop: BoxFuture<'static, ()>) -> Self {
        Self { drives: FuturesUnordered::new(), taken: HashSet::new(), stopping: stop.shared() }
    }

    /// The next drive to end. With none under way, it never resolves.
    async fn next(&mut self) -> (RunKey, Result<Outcome, StoredRunError>) {
        match self.drives.next().await {
            Some(drive) => drive,
            None => std::future::pending().await,
        }
    }
}

/// Up to `room` due runs, each with the engine of its scope. A scope that fails stops no other.
async fn due_runs(
    engine: Engine,
    room: usize,
    passed_over: HashSet<RunKey>,
) -> (Vec<(Engine, Text)>, Vec<StoreError>) {
    let (mut due, mut errors) = (Vec::new(), Vec::new());
    let scopes = match engine.store.as_ref().filter(|_| engine.scope.is_default()) {
        Some(store) => store.scopes_with_due_runs(engine.now()).await,
        None => Ok(vec![engine.scope.clone()]),
    };
    let scopes = match scopes {
        Ok(scopes) => scopes,
        Err(error) => return (due, vec![error]),
    };
    for scope in scopes {
        let left = room - due.len();
        if left == 0 {
            break;
        }
        match due_in(&engine, &scope, left.saturating_add(passed_over.len())).await {
            Ok((engine, runs)) => {
                let is_new = |run: &Text| !passed_over.contains(&(scope.clone(), run.clone()));
                due.extend(
                    runs.into_iter().filter(is_new).take(left).map(|run| (engine.clone(), run)),
                );
            }
            Err(error) => errors.push(error),
        }
    }
    (due, errors)
}

async fn due_in(
    engine: &Engine,
    scope: &Scope,
    most: usize,
) -> Result<(Engine, Vec<Text>), StoreError> {
    let engine = engine.scoped(scope)?;
    let runs = match &engine.store {
        Some(store) => store.due(engine.now(), most).await?,
        None => Vec::new(),
    };
    Ok((engine, runs))
}

async fn drive(engine: &Engine, run: &str, stopping: Stopping) -> Result<Outcome, StoredRunError> {
    let run = engine.resume(run, ResumeOptions::new().unattended(true)).await?;
    let handle = run.handle();
    Ok(match select(stopping, run).await {
        Either::Left(((), run)) => {
            handle.suspend();
            run.await
        }
        Either::Right((outcome, _)) => outcome,
    })
}
