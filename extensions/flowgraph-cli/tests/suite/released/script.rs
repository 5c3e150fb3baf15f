//! Repeats with today's binary the steps that a release's binary took.

use super::compare::difference;
use super::service::{Exchange, Service};
use crate::process::client;
use flowgraph::Value;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// It only ends a hang, so it is far above what a slow machine needs.
const PATIENCE: Duration = Duration::from_secs(180);

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "lowercase", deny_unknown_fields)]
enum Step {
    /// Runs a command.
    Run { args: Vec<String>, exit: i32, prints: Value },
    /// Runs a command until it prints this.
    Poll { args: Vec<String>, prints: Value },
    /// Starts `serve` or `worker`, for the rest of the script.
    Start { args: Vec<String> },
    /// Sends a request to that server.
    Post {
        path: String,
        headers: BTreeMap<String, String>,
        body: Value,
        status: u16,
        replies: Value,
    },
    /// Runs Temporal's own command line.
    Temporal { args: Vec<String>, prints: Value },
    /// The service has got just these calls since the last such step. No write that was recorded
    /// is among them: the recorder has checked that.
    Calls { exchanges: Vec<Exchange> },
}

/// A process that is killed when this is dropped.
pub(super) struct Daemon(pub(super) Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// Plays one script, in a folder of its own that has the release's flows.
pub(super) struct Player {
    daemons: Vec<Daemon>,
    server_url: String,
    service: Service,
    release: PathBuf,
    folder: tempfile::TempDir,
}

impl Player {
    pub(super) async fn new(release: &Path) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for entry in std::fs::read_dir(release.join("flows")).unwrap() {
            let file = entry.unwrap();
            std::fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
        }
        let tools = std::fs::read_to_string(folder.path().join("tools.json")).unwrap();
        Self {
            daemons: Vec::new(),
            server_url: String::new(),
            service: Service::start(tools.parse().unwrap()).await,
            release: release.into(),
            folder,
        }
    }

    /// Copies a file of the release into the folder, and gives the copy's name there.
    pub(super) fn copy(&self, fixture: &str) -> String {
        let name = fixture.replace('/', "-");
        std::fs::copy(self.release.join(fixture), self.folder().join(&name)).unwrap();
        name
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// `places` says what stands for `$DB` and the like in the script.
    pub(super) async fn play(&mut self, script: &str, places: &[(&str, &str)]) {
        let path = self.release.join(script);
        let mut text = std::fs::read_to_string(&path).unwrap();
        for (name, place) in places.iter().chain(&[("$SERVICE", self.service.url.as_str())]) {
            text = text.replace(name, place);
        }
        let steps: Vec<Step> = text.parse::<Value>().unwrap().to_serde().unwrap();
        assert!(!steps.is_empty());
        for step in &steps {
            if let Step::Calls { exchanges } = step {
                self.service.learn(exchanges);
            }
        }
        // The first step is on the second line.
        for (line, step) in (2..).zip(&steps) {
            if let Err(fault) = self.take(step).await {
                panic!("{}:{line}: {fault}", path.display());
            }
        }
        assert_eq!(self.service.take_calls(), [Value::Null; 0], "calls after the last step");
    }

    async fn take(&mut self, step: &Step) -> Result<(), String> {
        match step {
            Step::Run { args, exit, prints } => check(self.flowgraph(args), *exit, prints),
            Step::Poll { args, prints } => self.poll(args, prints).await,
            Step::Start { args } => self.start(args),
            Step::Post { path, headers, body, status, replies } => {
                let mut request = client().post(format!("{}{path}", self.server_url));
                for (name, value) in headers {
                    request = request.header(name, value);
                }
                let request = request.header("content-type", "application/json");
                let response = request.body(body.to_string()).send().await.unwrap();
                let actual = response.status();
                let text = response.text().await.unwrap();
                if actual != *status {
                    return Err(format!("{path} gave {status}, and now gives {actual}: {text}"));
                }
                compare(replies, &text)
            }
            Step::Temporal { args, prints } => {
                let mut command = Command::new("temporal");
                command.args(args);
                check(command, 0, prints)
            }
            Step::Calls { exchanges } => {
                let expected = sorted(exchanges.iter().map(|exchange| &exchange.call));
                let actual = sorted(self.service.take_calls().iter());
                if expected != actual {
                    return Err(format!("the calls were {expected:#?}, and are {actual:#?}"));
                }
                Ok(())
            }
        }
    }

    fn flowgraph(&self, args: &[String]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_flowgraph"));
        command.args(args).arg("--json").current_dir(self.folder()).stdin(Stdio::null());
        command.env("SERVICE", &self.service.url).env("USER", "reviewer");
        command.env("FLOWGRAPH_TOKEN", "person-token").env("FLOWGRAPH_AGENT_TOKEN", "agent-token");
        command
    }

    async fn poll(&self, args: &[String], prints: &Value) -> Result<(), String> {
        let started = Instant::now();
        loop {
            let result = check(self.flowgraph(args), 0, prints);
            if result.is_ok() || started.elapsed() > PATIENCE {
                return result;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    fn start(&mut self, args: &[String]) -> Result<(), String> {
        let mut child = self.flowgraph(args).stdout(Stdio::piped()).spawn().unwrap();
        let stdout = child.stdout.take().unwrap();
        self.daemons.push(Daemon(child));
        let mut line = String::new();
        BufReader::new(stdout).read_line(&mut line).unwrap();
        let ready = line.parse::<Value>().ok().filter(|ready| ready.get("error").is_none());
        let ready = ready.ok_or_else(|| format!("{args:?} did not start: {line}"))?;
        if let Some(url) = ready["url"].as_str() {
            self.server_url = url.into();
        }
        Ok(())
    }
}

fn check(mut command: Command, exit: i32, prints: &Value) -> Result<(), String> {
    let output = command.output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    let args: Vec<_> = command.get_args().collect();
    if output.status.code() != Some(exit) {
        let status = output.status;
        return Err(format!("{args:?} exited with {exit}, and now has {status}\n{stdout}{stderr}"));
    }
    compare(prints, &stdout).map_err(|fault| format!("{args:?}: {fault}\n{stderr}"))
}

fn compare(expected: &Value, text: &str) -> Result<(), String> {
    let actual = text.parse().map_err(|_| format!("this is no JSON: {text}"))?;
    difference(expected, &actual).map_or(Ok(()), Err)
}

fn sorted<'a>(calls: impl Iterator<Item = &'a Value>) -> Vec<String> {
    let mut texts: Vec<_> = calls.map(|call| call.canonical().to_string()).collect();
    texts.sort();
    texts
}
