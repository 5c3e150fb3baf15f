use super::Checked;
use super::runs::{HOUR, commit};
use crate::StoreError::{LeaseLost, Leased};
use crate::{Inbox, Lease, RunStatus, RunStore};
use futures::future::join;
use futures_timer::Delay;
use std::time::{Duration, Instant};

pub(super) async fn check(store: &dyn RunStore) -> Checked {
    let running = || commit(RunStatus::Running, 1);
    let (a, b) = join(store.acquire("lease", HOUR), store.acquire("lease", HOUR)).await;
    let (won, lost) = if a.is_ok() { (a?, b) } else { (b?, a) };
    fails!(lost, Leased, "one of two who acquire a lease gets it");
    same!(won.run(), "lease", "a lease names its run");
    same!(store.inbox(&won).await?, Inbox::default(), "a run yet to start has an empty inbox");
    let other = store.acquire("other lease", Duration::MAX).await?;
    fails!(store.acquire("other lease", HOUR).await, Leased, "any ttl can be given");
    store.release(other).await?;

    let released = Lease::new(won.run(), won.token());
    store.release(won).await?;
    fails!(store.append(&released, 0, running()).await, LeaseLost, "a released lease is void");

    let expired = store.acquire("lease", Duration::ZERO).await?;
    store.append(&expired, 0, running()).await?;
    let next = store.acquire("lease", HOUR).await?;
    let reused = [released.token(), expired.token()].contains(&next.token());
    same!(reused, false, "each lease has a new token");
    fails!(store.append(&expired, 0, running()).await, LeaseLost, "a lost lease cannot append");
    fails!(store.inbox(&expired).await, LeaseLost, "a lost lease has no inbox");
    store.release(expired).await?;
    fails!(store.acquire("lease", HOUR).await, Leased, "releasing a lost lease frees no other");
    store.release(next).await?;
    renewal(store).await
}

async fn renewal(store: &dyn RunStore) -> Checked {
    let ttl = Duration::from_millis(300);
    let idle = store.acquire("idle", ttl).await?;
    let polled = store.acquire("polled", ttl).await?;
    let appended = store.acquire("appended", ttl).await?;
    Delay::new(ttl * 2).await;

    // On a slow machine the lease may rightly expire again, which proves nothing.
    let used = Instant::now();
    store.inbox(&polled).await?;
    let taken = store.acquire("polled", HOUR).await.is_ok();
    same!(taken && used.elapsed() < ttl, false, "reading the inbox renews the lease");

    let used = Instant::now();
    store.append(&appended, 0, commit(RunStatus::Running, 1)).await?;
    let taken = store.acquire("appended", HOUR).await.is_ok();
    same!(taken && used.elapsed() < ttl, false, "an append renews the lease");

    let taken = store.acquire(idle.run(), HOUR).await.is_ok();
    same!(taken, true, "a lease that was not used for twice its ttl can be taken");
    Ok(())
}
