//! Who gets in, and what the operator hears.

use crate::process::{Process, flowgraph, until};
use crate::support::Folder;
use flowgraph::{Value, value};
use std::fs::File;

const SERVE: &str = "serve --db flows.db --listen 127.0.0.1:0";
const COUNT: &str = "
nodes:
  - {id: hook, kind: trigger, config: {on: webhook}}
  - {id: count, kind: transform, config: {value: '=item.text | tonumber'}}
  - {id: reply, kind: respond}
edges: [{from: hook, to: count}, {from: count, to: reply}]";
const PEOPLE: &str = "people.ada.token = '${ADA}'\npeople.bo.token = 'the long token of bo'";

#[tokio::test]
async fn a_failed_run_is_a_500_and_one_line_of_the_log() {
    let folder = Folder::with(&[("sum.yaml", COUNT)]);
    let log = folder.0.path().join("log");
    let mut command = flowgraph(folder.0.path(), &format!("{SERVE} sum.yaml --respond-within 1h"));
    let server = Process::start(command.stderr(File::create(&log).unwrap()));
    let mut runs = Vec::new();
    for _retry in 0..2 {
        let request = server.post("/hooks/sum", r#"{"text": "private"}"#);
        let reply = request.header("idempotency-key", "k").send().await.unwrap();
        assert_eq!(reply.status(), 500);
        runs.push(reply.headers()["flowgraph-run-id"].to_str().unwrap().to_owned());
    }
    assert_eq!(runs[0], runs[1]);

    let text = || std::fs::read_to_string(&log).unwrap();
    until("the line", async || text().contains("the run failed")).await;
    let text = text();
    let [line] = text.lines().filter(|line| line.contains(&runs[0])).collect::<Vec<_>>()[..] else {
        panic!("not one line: {text}");
    };
    for part in [r#"flow="sum""#, r#"node="count""#, "code=\""] {
        assert!(line.contains(part), "{line}");
    }
    assert!(!text.contains("private"));
}

#[tokio::test]
async fn each_person_has_a_token_and_the_history_names_them() {
    let folder = Folder::with(&[("sum.yaml", COUNT), ("c.toml", PEOPLE)]);
    let mut command = flowgraph(folder.0.path(), &format!("{SERVE} sum.yaml --config c.toml"));
    let server = Process::start(command.env("ADA", "the long token of ada"));
    for name in ["ada", "bo"] {
        let flow = server.get("/api/flows/sum").await;
        let update = value!({"expected_version": flow["version"], "graph": flow["graph"]});
        let request = server.http.put(format!("{}/api/flows/sum", server.url));
        let request =
            request.bearer_auth(format!("the long token of {name}")).body(update.to_string());
        assert_eq!(request.send().await.unwrap().status(), 200);
        assert_eq!(server.get("/api/flows/sum/history").await["revisions"][0]["by"], name);
    }
}

#[test]
fn a_server_does_not_start_with_a_door_open_by_accident() {
    let slack = "connections.slack.team.token = 'xoxb-token'
        approvals.slack = {connection = 'team', channel = 'C1', signing_secret = 'signing'}";
    let calling = COUNT.replace("transform, config: {value:", "memory, config: {op: get, key:");
    let folder = Folder::with(&[
        ("slack.toml", slack),
        ("people.toml", PEOPLE),
        ("mocks.json", "{}"),
        ("open.yaml", &calling),
    ]);
    let refusal = |flags: &str, variables: &[(&str, &str)]| -> String {
        let mut command = folder.command(&format!("{SERVE} {flags} --json"));
        let output = command.env_remove("ADA").envs(variables.iter().copied()).output().unwrap();
        assert!(!output.status.success());
        String::from_utf8(output.stdout).unwrap().parse::<Value>().unwrap().to_string()
    };
    assert!(refusal("open.yaml", &[]).contains("missing_auth"));
    assert!(refusal("--config slack.toml", &[]).contains("anyone_in"));
    assert!(refusal("--config people.toml --mocks mocks.json", &[]).contains("token of `ada`"));
    let twice =
        [("ADA", "one token for the two"), ("FLOWGRAPH_AGENT_TOKEN", "one token for the two")];
    assert!(refusal("--config people.toml", &twice).contains("must differ"));
}
