//! Measures a server from a thread of its own, so that the test's other work is not in the figures.

use crate::process::Process;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

const PAUSE: Duration = Duration::from_millis(20);

pub(super) struct Watch {
    stop: Sender<()>,
    thread: JoinHandle<Samples>,
}

#[derive(Default)]
pub(super) struct Samples {
    health: Vec<Duration>,
    megabytes: Vec<u64>,
}

impl Watch {
    pub(super) fn start(server: &Process) -> Self {
        let address = server.url.strip_prefix("http://").unwrap().to_owned();
        let process = server.child.id();
        let (stop, stopped) = channel();
        let thread = std::thread::spawn(move || {
            let mut samples = Samples::default();
            while stopped.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout) {
                samples.health.push(time_of_health(&address));
                samples.megabytes.push(resident_megabytes(process));
            }
            samples
        });
        Self { stop, thread }
    }

    pub(super) fn stop(self) -> Samples {
        drop(self.stop);
        self.thread.join().unwrap()
    }
}

impl Samples {
    pub(super) fn health_at(&self, percentile: usize) -> Duration {
        at_percentile(&self.health, percentile)
    }

    /// The median of the resident memory in each quarter of the time.
    pub(super) fn memory_by_quarter(&self) -> Vec<u64> {
        let quarters = self.megabytes.chunks(self.megabytes.len().div_ceil(4));
        quarters.map(|quarter| at_percentile(quarter, 50)).collect()
    }
}

fn at_percentile<T: Copy + Ord>(all: &[T], percentile: usize) -> T {
    let mut sorted = all.to_vec();
    sorted.sort();
    sorted[(sorted.len() * percentile).div_ceil(100) - 1]
}

/// On a new connection, as a probe asks.
fn time_of_health(address: &str) -> Duration {
    let began = Instant::now();
    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(b"GET /health HTTP/1.1\r\nhost: soak\r\nconnection: close\r\n\r\n").unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    assert!(reply.starts_with("HTTP/1.1 200"), "{reply}");
    began.elapsed()
}

fn resident_megabytes(process: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<u64>().unwrap() / 1024
}
