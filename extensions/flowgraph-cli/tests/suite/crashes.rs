//! The real binary is killed while it posts to a server on loopback, which counts what it gets.
#![cfg(unix)]

use crate::support::Folder;
use flowgraph::{Value, value};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

const ITEMS: usize = 40;

/// Gives a folder with a flow that posts each item, and the paths of the requests as they arrive.
fn poster() -> (Folder, Receiver<String>) {
    let (listener, (sender, arrivals)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let flow = value!({
        "nodes": [
            {"id": "s", "kind": "trigger"},
            {"id": "post", "kind": "http_request", "concurrency": 2, "config": {
                "method": "POST", "url": format!("http://{}/{{{{ item }}}}", listener.local_addr().unwrap()),
            }},
        ],
        "edges": [{"from": "s", "to": "post"}],
    });
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map_while(Result::ok) {
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            if head.first().is_some_and(|line| {
                sender.send(line.split(' ').nth(1).unwrap().to_owned()).is_err()
            }) {
                return;
            }
            std::thread::sleep(Duration::from_millis(5));
            stream
                .write_all(b"HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n")
                .unwrap_or_default();
        }
    });
    (
        Folder::with(&[
            ("flow.json", &flow.to_string()),
            ("in.json", &Value::from_iter(0..ITEMS).to_string()),
        ]),
        arrivals,
    )
}

const RUN: &str = "run flow.json --input in.json --allow-host 127.0.0.1 --db db --run-id r --json";

fn spawn(folder: &Folder, line: &str) -> Child {
    folder.command(line).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
}

/// Waits until the server has dealt with every connection so far.
fn settle(folder: &Folder, arrivals: &Receiver<String>, got: &mut Vec<String>) {
    let flow: Value =
        std::fs::read_to_string(folder.0.path().join("flow.json")).unwrap().parse().unwrap();
    let address =
        flow["nodes"][1]["config"]["url"].as_str().unwrap().split('/').nth(2).unwrap().to_owned();
    std::net::TcpStream::connect(address)
        .unwrap()
        .write_all(b"GET /mark HTTP/1.1\r\n\r\n")
        .unwrap();
    got.extend(arrivals.iter().take_while(|path| path != "/mark"));
}

fn assert_each_once(mut got: Vec<String>) {
    let mut expected: Vec<_> = (0..ITEMS).map(|item| format!("/{item}")).collect();
    got.sort();
    expected.sort();
    assert_eq!(got, expected);
}

#[test]
fn after_sigkill_at_random_moments_each_item_has_been_posted_once() {
    let ((folder, arrivals), mut got, mut dice, mut kills) = (poster(), Vec::new(), 7_u64, 0);
    let mut line = RUN.to_owned();
    loop {
        let mut child = spawn(&folder, &line);
        dice = dice.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let (count, pause) = (
            got.len() + 1 + (dice >> 40) as usize % 4,
            Duration::from_micros((dice >> 20) % 12_000),
        );
        while got.len() < count && child.try_wait().unwrap().is_none() {
            got.extend(arrivals.recv_timeout(Duration::from_millis(5)));
        }
        std::thread::sleep(pause);
        child.kill().unwrap();
        let output = child.wait_with_output().unwrap();
        settle(&folder, &arrivals, &mut got);
        line = "resume r --db db --json".into();
        match output.status.code() {
            None => kills += 1,
            Some(0) => break,
            code => {
                assert_eq!(code, Some(3));
                // A person looks up whether the call in doubt has arrived.
                let doubt =
                    str::from_utf8(&output.stdout).unwrap().parse::<Value>().unwrap()["waiting"][0]
                        .clone();
                let path = format!(
                    "/{}",
                    doubt["subject"]["url"].as_str().unwrap().rsplit('/').next().unwrap()
                );
                let answer = if got.contains(&path) {
                    value!({"value": {"status": 204}})
                } else {
                    value!({"retry": true})
                };
                assert_eq!(doubt["type"], "outcome_unknown");
                line =
                    format!("answer r {} {answer} --db db --json", doubt["id"].as_str().unwrap());
            }
        }
    }
    assert!(kills > 0);
    assert_each_once(got);
}

#[test]
fn after_ctrl_c_the_run_resumes_with_nothing_in_doubt() {
    let (folder, arrivals) = poster();
    let (mut child, mut got) = (spawn(&folder, RUN), vec![arrivals.recv().unwrap()]);
    assert!(
        Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap().success()
    );
    assert!(matches!(child.wait().unwrap().code(), Some(0 | 3)));
    assert_eq!(folder.json("resume r --db db", 0)["output"].elements().len(), ITEMS);
    settle(&folder, &arrivals, &mut got);
    assert_each_once(got);
}

#[test]
fn a_cancel_tells_of_the_key_of_a_write_in_doubt_and_release_keys_frees_it() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let flow = value!({
        "nodes": [
            {"id": "s", "kind": "trigger"},
            {"id": "new", "kind": "dedup", "config": {"scope": "flow", "key": "=item"}},
            {"id": "post", "kind": "http_request", "config": {
                "method": "POST", "url": format!("http://{}/", listener.local_addr().unwrap()),
            }},
        ],
        "edges": [{"from": "s", "to": "new"}, {"from": "new", "to": "post"}],
    });
    let folder = Folder::with(&[("flow.json", &flow.to_string()), ("in.json", "[7]")]);
    let post_and_die = |line: &str| {
        let mut child = spawn(&folder, line);
        let _unanswered = listener.accept().unwrap();
        child.kill().unwrap();
        child.wait().unwrap();
    };
    post_and_die(RUN);
    assert_eq!(folder.json("cancel r --db db", 0)["warnings"][0]["code"], "keys_kept");
    let again = "run flow.json --input in.json --allow-host 127.0.0.1 --db db";
    assert_eq!(folder.json(again, 0)["output"], value!([]));
    folder.json("release-keys r --db db", 0);
    post_and_die(again);
}
