//! The process's limit on open files, which counts sockets too.

/// Raises the soft limit towards the hard one, and tells what it is then.
#[cfg(unix)]
pub(super) fn raise_limit() -> u64 {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    /// Some programs that a run may start take time in proportion to the limit. macOS refuses more
    /// than the second.
    const WANTED: [u64; 2] = [65_536, 10_240];

    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.unwrap_or(u64::MAX);
    let is_granted = |wanted: &u64| {
        *wanted > current
            && setrlimit(Resource::Nofile, Rlimit { current: Some(*wanted), maximum }).is_ok()
    };
    let allowed = WANTED.map(|wanted| wanted.min(maximum.unwrap_or(u64::MAX)));
    allowed.into_iter().find(is_granted).unwrap_or(current)
}

/// There is no such limit.
#[cfg(not(unix))]
pub(super) fn raise_limit() -> u64 {
    u64::MAX
}
