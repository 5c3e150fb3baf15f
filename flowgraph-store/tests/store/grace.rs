//! A lease that has expired while its holder lives, as after an outage of the store.

use crate::support::{HOUR, Place};
use flowgraph_store::{Commit, RunStore, StoreError};

on_both!(its_holder_gets_one_grace_to_renew_it);

async fn expire_leases(place: &Place) {
    let long_ago = if matches!(place, Place::Sqlite(_)) { "0" } else { "now()" };
    place.rows(&format!("UPDATE leases SET expires = {long_ago}")).await;
}

/// In the first seconds of a PostgreSQL server, a lease that looks older than it holds anyway.
async fn outwait_start(place: &Place) {
    if let Place::Postgres(_) = place {
        place
            .rows("SELECT pg_sleep_until(pg_postmaster_start_time() + interval '15 seconds')")
            .await;
    }
}

async fn its_holder_gets_one_grace_to_renew_it(place: Place) {
    let (holder, rival) = (place.open().await, place.open().await);
    outwait_start(&place).await;
    let lease = holder.acquire("r", HOUR).await.unwrap();
    for _ in 0..2 {
        expire_leases(&place).await;
        for _ in 0..2 {
            assert!(matches!(rival.acquire("r", HOUR).await, Err(StoreError::Leased)));
        }
        holder.inbox(&lease).await.unwrap();
    }

    expire_leases(&place).await;
    assert!(matches!(rival.acquire("r", HOUR).await, Err(StoreError::Leased)));
    expire_leases(&place).await;
    let _taken = rival.acquire("r", HOUR).await.unwrap();
    let late = holder.append(&lease, 0, Commit::default()).await;
    assert!(matches!(late, Err(StoreError::LeaseLost)));
}
