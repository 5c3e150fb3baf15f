//! Sampling. The programs for LangGraph and Mastra follow the same rule.

use rustix::time::{ClockId, clock_gettime};
use std::path::Path;
use std::time::{Duration, Instant};

const WARM_UP: Duration = Duration::from_millis(200);
/// A first run that is slower than this is the only sample.
const SLOW: Duration = Duration::from_millis(1500);
const SAMPLES: std::ops::Range<usize> = 3..5000;

/// What the timed part of one run cost.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    /// The time that passed.
    pub wall: Duration,
    cpu: Duration,
    written: u64,
    /// The size of its files, for a durable workload.
    pub disk_bytes: Option<u64>,
}

fn cpu_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap()
}

fn proc_field(file: &str, field: &str) -> u64 {
    let text = std::fs::read_to_string(format!("/proc/self/{file}")).unwrap_or_default();
    let rest = text.lines().find_map(|line| line.strip_prefix(field));
    rest.and_then(|rest| rest.split_whitespace().next()?.parse().ok()).unwrap_or(0)
}

/// Times `work` alone. Building its input and checking its output stay outside.
pub async fn timed<T>(work: impl Future<Output = T>) -> (T, Sample) {
    let written = proc_field("io", "wchar:");
    let (cpu, start) = (cpu_time(), Instant::now());
    let result = std::hint::black_box(work.await);
    let (wall, cpu) = (start.elapsed(), cpu_time() - cpu);
    (result, Sample { wall, cpu, written: proc_field("io", "wchar:") - written, disk_bytes: None })
}

/// Spawns `count` runs at once, each of which must give `result`.
pub async fn many<F>(count: usize, result: u64, run: impl Fn() -> F) -> Sample
where
    F: Future<Output = u64> + Send + 'static,
{
    let all = async {
        let tasks: Vec<_> = (0..count).map(|_| tokio::spawn(run())).collect();
        for task in tasks {
            assert_eq!(task.await.unwrap(), result);
        }
    };
    timed(all).await.1
}

/// An empty folder for one durable run, under `PEERS_DATA` if that is set.
#[derive(Debug)]
pub struct Folder(tempfile::TempDir);

impl Default for Folder {
    fn default() -> Self {
        let base = std::env::var_os("PEERS_DATA").map_or_else(std::env::temp_dir, Into::into);
        Self(tempfile::tempdir_in(base).unwrap())
    }
}

impl Folder {
    /// Where it is.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// The sample with the size of the folder's files. Close the database first.
    pub fn weigh(self, sample: Sample) -> Sample {
        let files =
            std::fs::read_dir(self.path()).unwrap().map(|file| file.unwrap().metadata().unwrap());
        let bytes = files.filter(std::fs::Metadata::is_file).map(|file| file.len()).sum();
        Sample { disk_bytes: Some(bytes), ..sample }
    }
}

/// The workload and size that the command line names.
#[derive(Debug)]
pub struct Case {
    peer: &'static str,
    version: &'static str,
    /// Such as `chain`.
    pub workload: String,
    /// Its nodes, items or runs.
    pub size: usize,
}

impl Case {
    /// Reads `WORKLOAD SIZE`, or exits with status 2.
    pub fn from_args(peer: &'static str, version: &'static str) -> Self {
        let args: Vec<_> = std::env::args().skip(1).collect();
        match &args[..] {
            [workload, size] if let Ok(size @ 1..) = size.parse() => {
                Self { peer, version, workload: workload.clone(), size }
            }
            _ => {
                eprintln!("give a WORKLOAD and a SIZE from 1, such as `chain 100`");
                std::process::exit(2)
            }
        }
    }

    /// Exits with status 2, for a workload that the program does not have.
    pub fn unknown(&self) -> ! {
        eprintln!("{} has no workload `{}`", self.peer, self.workload);
        std::process::exit(2)
    }

    /// Warms up, samples `once` for `PEERS_BUDGET` seconds, and prints the line of the median.
    pub async fn measure(&self, mut once: impl AsyncFnMut() -> Sample) {
        let budget = std::env::var("PEERS_BUDGET").map_or(0.4, |seconds| seconds.parse().unwrap());
        let start = Instant::now();
        let mut samples = vec![once().await];
        if samples[0].wall < SLOW {
            while start.elapsed() < WARM_UP {
                once().await;
            }
            samples.clear();
            let start = Instant::now();
            while samples.len() < SAMPLES.start
                || samples.len() < SAMPLES.end && start.elapsed().as_secs_f64() < budget
            {
                samples.push(once().await);
            }
        }
        println!("{}", self.line(samples));
    }

    fn line(&self, mut samples: Vec<Sample>) -> String {
        let (middle, size) = (samples.len() / 2, self.size as f64);
        samples.sort_by_key(|sample| sample.cpu);
        let cpu = samples[middle].cpu.as_secs_f64();
        samples.sort_by_key(|sample| sample.wall);
        let Sample { wall, written, disk_bytes, .. } = samples[middle];
        let (wall, least) = (wall.as_secs_f64(), samples[0].wall.as_secs_f64());
        let disk = disk_bytes.map(|disk| {
            format!(" steps_per_s={:.0} disk_bytes={disk} written_bytes={written}", size / wall)
        });
        format!(
            "{}\t{}\t{}\t{}\t{wall:.9}\tcpu_s={cpu:.9} min_s={least:.9} samples={} \
             us_per_unit={:.3} peak_rss_mb={:.1}{}",
            self.peer,
            self.version,
            self.workload,
            self.size,
            samples.len(),
            wall * 1e6 / size,
            proc_field("status", "VmHWM:") as f64 / 1024.0,
            disk.unwrap_or_default(),
        )
    }
}
