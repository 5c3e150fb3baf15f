//! The hosts to which a client keeps idle connections. Its pool has a bound only for each host, and
//! flows can name any number of those.

use crate::client::IDLE_FOR;
use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;
use url::{Origin, Url};

#[derive(Debug)]
pub(super) struct KeptHosts {
    most: usize,
    last_used: Mutex<HashMap<Origin, Instant>>,
}

impl KeptHosts {
    pub(super) fn new(most: usize) -> Self {
        Self { most, last_used: Mutex::default() }
    }

    /// Whether the connection of a request that goes out now may be kept.
    pub(super) fn admit(&self, url: &Url, now: Instant) -> bool {
        let mut last_used = self.last_used.lock().unwrap_or_else(PoisonError::into_inner);
        let origin = url.origin();
        if !last_used.contains_key(&origin) {
            // By then its last request has ended, and its connections have been closed.
            last_used.retain(|_, at| now.duration_since(*at) < 3 * IDLE_FOR);
            if last_used.len() >= self.most {
                return false;
            }
        }
        last_used.insert(origin, now);
        true
    }
}

#[cfg(test)]
#[test]
fn a_host_gives_way_once_its_connections_are_closed() {
    let (kept, start) = (KeptHosts::new(2), Instant::now());
    let admit = |host: &str, idle_times: u32| {
        kept.admit(&format!("https://{host}.test").parse().unwrap(), start + idle_times * IDLE_FOR)
    };
    assert!(admit("a", 0) && admit("b", 0) && !admit("c", 0) && admit("a", 2));
    assert!(admit("c", 3) && !admit("b", 3));
}
