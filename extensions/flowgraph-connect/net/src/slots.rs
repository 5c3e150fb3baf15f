//! Bounds the files that the connectors of this process have open, by its soft limit on those.
//!
//! | Share of the limit | Goes to |
//! |---|---|
//! | 1/6 | Calls at work. Each place has a few of its own, and shares the rest of three quarters with all others |
//! | 1/12 | Idle connections of a client |

use flowgraph::capability::{CallContext, Slot, SlotWait};
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError, Weak};
use tokio::sync::Semaphore;

/// Where the system has no limit, or a higher one.
const MOST_FILES: usize = 1 << 20;
/// Three pipes, and what tells of the program's end.
const FILES_OF_A_PROGRAM: u32 = 4;

/// The limit is read at the first call, so a host can raise it before that.
static SLOTS: LazyLock<Slots> = LazyLock::new(|| Slots::new(files() / 6));

fn files() -> usize {
    soft_limit().unwrap_or(MOST_FILES).min(MOST_FILES)
}

#[cfg(unix)]
fn soft_limit() -> Option<usize> {
    rustix::process::getrlimit(rustix::process::Resource::Nofile).current?.try_into().ok()
}

#[cfg(not(unix))]
fn soft_limit() -> Option<usize> {
    None
}

struct Slots {
    all: Arc<Semaphore>,
    /// For the calls of a place beyond its own few. So places that hang leave room for the others.
    shared: Arc<Semaphore>,
    per_place: usize,
    places: Mutex<HashMap<String, Weak<Semaphore>>>,
}

impl Slots {
    fn new(files: usize) -> Self {
        let files = files.max(2 * FILES_OF_A_PROGRAM as usize);
        let per_place = (files / 32).max(FILES_OF_A_PROGRAM as usize);
        Self {
            all: Semaphore::new(files).into(),
            shared: Semaphore::new(files * 3 / 4 - per_place).into(),
            per_place,
            places: Mutex::default(),
        }
    }

    fn of_place(&self, place: &str) -> Arc<Semaphore> {
        let mut places = self.places.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = places.get(place).and_then(Weak::upgrade) {
            return known;
        }
        if places.len() == places.capacity() {
            places.retain(|_, slots| slots.strong_count() > 0);
        }
        let slots = Arc::new(Semaphore::new(self.per_place));
        places.insert(place.into(), Arc::downgrade(&slots));
        slots
    }

    fn wait(&self, place: &str, files: u32) -> SlotWait {
        let (own, shared, all) = (self.of_place(place), self.shared.clone(), self.all.clone());
        // None is ever closed.
        Box::pin(async move {
            let turn = tokio::select! {
                biased;
                turn = own.clone().acquire_many_owned(files) => turn.ok(),
                turn = shared.acquire_many_owned(files) => turn.ok(),
            };
            Slot::new((own, turn, all.acquire_many_owned(files).await.ok()))
        })
    }
}

/// Waits for room to open a socket to a place, such as a host.
pub fn socket(place: &str) -> SlotWait {
    SLOTS.wait(place, 1)
}

/// Waits for room to start a program.
pub fn program() -> SlotWait {
    SLOTS.wait("programs", FILES_OF_A_PROGRAM)
}

/// The slot that the engine has waited for, or else a new one.
pub async fn hold(context: &CallContext, wait: impl FnOnce() -> Option<SlotWait>) -> Option<Slot> {
    match context.slot() {
        Some(slot) => Some(slot.clone()),
        None => Some(wait()?.await),
    }
}

/// A client keeps connections to so many hosts, and so many to each.
#[cfg(feature = "client")]
pub(crate) fn idle_connections() -> usize {
    (files() / 12).isqrt().max(1)
}

#[cfg(test)]
#[tokio::test]
async fn a_place_that_holds_all_its_slots_leaves_some_for_others() {
    let slots = Slots::new(8);
    let is_free = async |place| {
        tokio::select! { biased; slot = slots.wait(place, 1) => Some(slot), () = async {} => None }
    };
    let mut held = Vec::new();
    for place in ["slow"; 7].into_iter().chain(["other"; 3]) {
        held.push(is_free(place).await);
    }
    let granted: Vec<_> = held.iter().map(Option::is_some).collect();
    assert_eq!(granted, [true, true, true, true, true, true, false, true, true, false]);
    held.remove(0);
    assert!(is_free("slow").await.is_some());
}

#[cfg(test)]
#[tokio::test]
async fn several_places_that_hang_leave_some_too() {
    let slots = Slots::new(128);
    let mut held = Vec::new();
    for place in ["a", "b", "c"].repeat(128).into_iter().chain(["other"]) {
        let wait = tokio::task::unconstrained(slots.wait(place, 1));
        held.push(tokio::select! { biased; slot = wait => Some(slot), () = async {} => None });
    }
    assert_eq!(held.iter().flatten().count(), 96 + 2 * 4 + 1);
    assert!(held.last().unwrap().is_some());
}
