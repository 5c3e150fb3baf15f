use crate::process::{Process, flowgraph};
use crate::world::World;
use flowgraph::Value;
use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;

/// Dropping it is a SIGKILL.
pub(crate) struct Killed(Child);

impl Drop for Killed {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

/// A flow, a database and a task queue of their own, and the service that the flow calls.
pub(crate) struct Cluster {
    folder: tempfile::TempDir,
    temporal: String,
    pub(crate) world: World,
    pub(crate) doubts: Mutex<HashSet<String>>,
}

impl Cluster {
    pub(crate) async fn new(temporal: &str, flow: &str, held: &'static str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("f.yaml"), flow).unwrap();
        // A held write must not time out, however long the machine takes to get to its release.
        std::fs::write(folder.path().join("c.toml"), "http.timeout = \"1h\"").unwrap();
        Self {
            folder,
            temporal: temporal.into(),
            world: World::start(held).await,
            doubts: Mutex::default(),
        }
    }

    pub(crate) fn place(&self) -> String {
        format!("--temporal {} --task-queue {}", self.temporal, self.folder.path().display())
    }

    pub(crate) fn flags(&self) -> String {
        format!("{} --heartbeat-timeout 18s --set url=http://{}", self.place(), self.world.host)
    }

    pub(crate) fn worker(&self) -> Killed {
        self.worker_with("--db d.db --config c.toml")
    }

    pub(crate) fn worker_with(&self, flags: &str) -> Killed {
        let (place, host) = (self.place(), &self.world.host);
        let line = format!("worker {place} {flags} --allow-host {host}");
        let mut child =
            flowgraph(self.folder.path(), &line).stdout(Stdio::piped()).spawn().unwrap();
        let said = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let worker = Killed(child);
        assert!(said.unwrap().unwrap().starts_with("working on"));
        worker
    }

    pub(crate) fn serve(&self) -> Process {
        let line = format!(
            "serve f.yaml --db d.db --listen 127.0.0.1:0 --respond-within 10m {}",
            self.flags()
        );
        Process::start(&mut flowgraph(self.folder.path(), &line))
    }

    pub(crate) async fn json(&self, line: &str) -> Value {
        let mut command = flowgraph(self.folder.path(), &format!("{line} --json"));
        let output = tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap();
        String::from_utf8(output.stdout).unwrap().parse().unwrap()
    }
}

impl Process {
    pub(crate) fn answer(
        &self,
        run: &str,
        request: &str,
        answer: &Value,
    ) -> reqwest::RequestBuilder {
        let body = flowgraph::value!({"request_id": request, "answer": answer}).to_string();
        self.post(&format!("/api/runs/{run}/answers"), &body).bearer_auth("the token")
    }
}

/// A Temporal server that keeps its state in a file.
pub(crate) struct Server {
    process: Killed,
    port: u16,
    folder: tempfile::TempDir,
}

impl Server {
    pub(crate) fn start() -> Self {
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        Self::on(port, tempfile::tempdir().unwrap())
    }

    pub(crate) fn restart(self) -> Self {
        self.stop()()
    }

    /// Kills it, and gives what starts it again.
    pub(crate) fn stop(self) -> impl FnOnce() -> Self {
        let Self { process, port, folder } = self;
        drop(process);
        move || Self::on(port, folder)
    }

    pub(crate) fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    fn on(port: u16, folder: tempfile::TempDir) -> Self {
        let temporal = |line: String| {
            let mut command = Command::new("temporal");
            command
                .args(line.split(' '))
                .current_dir(&folder)
                .env("TEMPORAL_VERSION_CHECK_DISABLED", "1");
            command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
        };
        let process = Killed(temporal(format!(
            "server start-dev --ip 127.0.0.1 --port {port} --headless --db-filename temporal.db \
             --dynamic-config-value frontend.enableServerVersionCheck=false"
        )));
        let is_up = |_| {
            std::thread::sleep(Duration::from_millis(300));
            let ask = format!(
                "operator namespace describe --namespace default --address 127.0.0.1:{port}"
            );
            temporal(ask).wait().unwrap().success()
        };
        assert!((0..200).any(is_up));
        Self { process, port, folder }
    }
}
