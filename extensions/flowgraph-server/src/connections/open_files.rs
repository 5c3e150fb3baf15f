//! The process's limit on open files, which counts sockets too.

/// Raises the process's soft limit on open files up to 65,536, as far as its hard limit allows, and
/// tells what it is then. Call it before you make capabilities, which take their share of it once.
#[cfg(unix)]
pub fn raise_open_files_limit() -> u64 {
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

/// This system has no limit on open files to raise.
#[cfg(not(unix))]
pub fn raise_open_files_limit() -> u64 {
    u64::MAX
}
