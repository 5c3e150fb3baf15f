use flowgraph::Value;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// A file in the folder, or under `.ci/postgres` a database that is named after it.
pub(crate) fn database(folder: &Path) -> String {
    let Ok(server) = std::env::var("FLOWGRAPH_TEST_POSTGRES") else { return "d.db".into() };
    let name =
        folder.to_string_lossy().to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "");
    // It exists already when a server starts again.
    Command::new("psql")
        .args([&format!("{server}/postgres"), "-c", &format!("CREATE DATABASE d{name}")])
        .output()
        .unwrap();
    format!("{server}/d{name}")
}

pub(crate) fn flowgraph(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_flowgraph"));
    let own = |word: &str| if word == "d.db" { database(folder) } else { word.into() };
    command.args(line.split(' ').map(own)).current_dir(folder);
    command
}

pub(crate) fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

/// A server. Dropping it is a SIGKILL.
pub(crate) struct Process {
    pub(crate) child: Child,
    pub(crate) url: String,
    pub(crate) http: reqwest::Client,
}

impl Process {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut child =
            command.env("FLOWGRAPH_TOKEN", "the token").stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap())
            .lines()
            .next()
            .expect("it did not start")
            .unwrap();
        Self { child, url: line.strip_prefix("listening on ").unwrap().into(), http: client() }
    }

    pub(crate) async fn get(&self, path: &str) -> Value {
        let response =
            self.http.get(format!("{}{path}", self.url)).bearer_auth("the token").send().await;
        response.unwrap().error_for_status().unwrap().text().await.unwrap().parse().unwrap()
    }

    /// All runs that pass the filters of a query.
    pub(crate) async fn runs(&self, query: &str) -> Vec<Value> {
        let (mut all, mut after) = (Vec::new(), String::new());
        while let page @ [.., last] =
            self.get(&format!("/api/runs?limit=1000&{query}{after}")).await["runs"].elements()
        {
            all.extend_from_slice(page);
            after = format!("&after={}", last["run_id"].as_str().unwrap());
        }
        all
    }

    pub(crate) fn post(&self, path: &str, body: &str) -> reqwest::RequestBuilder {
        self.http.post(format!("{}{path}", self.url)).body(body.to_owned())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

/// The limit only ends a hang, so it is far above what a slow machine needs.
pub(crate) async fn until(what: &str, holds: impl AsyncFn() -> bool) {
    let came = tokio::time::timeout(Duration::from_secs(600), async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    });
    assert!(came.await.is_ok(), "never came: {what}");
}

/// The same command, in a shell that has first run `script`.
#[cfg(target_os = "linux")]
pub(crate) fn after_script(script: &str, command: &Command) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{script} && exec \"$@\""), "sh"]);
    shell.arg(command.get_program()).args(command.get_args());
    shell.current_dir(command.get_current_dir().unwrap());
    shell
}
