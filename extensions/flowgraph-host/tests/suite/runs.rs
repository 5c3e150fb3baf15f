use crate::support::{Scripted, call, chain, in_world, set};
use flowgraph::capability::Answer;
use flowgraph::{Value, value};
use flowgraph_exec::Status;
use flowgraph_host::{Source, StartOptions};

fn ids(reply: &Value) -> (&str, &str) {
    (reply["run_id"].as_str().unwrap(), reply["waiting"][0]["id"].as_str().unwrap())
}

#[test]
fn a_confirmation_starts_the_graph_that_it_was_asked_for_once() {
    in_world(async |w| {
        w.trusted("f", chain([call("a", "send", "=item.word")])).await;
        let reply = w.ok("run_flow", value!({"flow_id": "f", "items": [{"word": "asked"}]})).await;
        let (run, request) = ids(&reply);
        assert!(reply["status"] == "waiting" && w.sent().is_empty());
        assert_eq!(w.ok("get_run", value!({"run_id": run})).await, reply);
        let asked = w.flows.requests(None).await.unwrap().remove(0).request;
        assert_eq!(asked.message(), "Let agent:bot run `f`?");
        assert_eq!(asked.subject()["calls"], value!(["a (tool_call): send"]));

        w.agent_saves("f", set("a", "/args/text", "swapped")).await;
        for unfit in [Answer::retry(), Answer::approve().with_subject(1)] {
            assert_eq!(
                w.ada.answer(run, request, unfit).await.unwrap_err().code(),
                "invalid_answer"
            );
        }
        let answer = || w.ada.answer(run, request, Answer::approve());
        answer().await.unwrap().unwrap().await.unwrap();
        assert_eq!(answer().await.unwrap_err().code(), "not_open");
        assert_eq!(w.sent(), ["asked"]);
    });
}

#[test]
fn a_draft_asks_for_the_run_and_for_each_write() {
    in_world(async |w| {
        let graph = chain([call("a", "send", "1"), call("b", "send", "2")]);
        let draft = w.ok("propose_flow", value!({"graph": graph})).await;
        let (person, arguments) = (Scripted::yes(2), value!({"draft_id": draft["draft_id"]}));
        let reply = w.belt.call("run_flow", arguments, Some(&person)).await.unwrap();
        assert!(
            reply["waiting"][0]["node"] == "b" && reply["draft_id"] == draft["draft_id"],
            "{reply}"
        );
        assert_eq!(w.sent(), ["1"]);

        let (run, request) = ids(&reply);
        let outcome = w.ada.answer(run, request, Answer::approve()).await.unwrap().unwrap().await;
        assert_eq!(outcome.unwrap().status(), Status::Completed);
    });
}

#[test]
fn a_run_that_is_declined_or_withdrawn_never_starts() {
    in_world(async |w| {
        w.trusted("f", chain([call("a", "send", "x")])).await;
        let no = Scripted::new([Answer::reject().with_comment("later")].into_iter());
        let reply = w.belt.call("run_flow", value!({"flow_id": "f"}), Some(&no)).await.unwrap();
        assert!(reply["status"] == "rejected" && reply["note"].to_string().contains("later"));

        let reply = w.ok("run_flow", value!({"flow_id": "f"})).await;
        let (run, request) = ids(&reply);
        assert_eq!(w.ok("cancel_run", value!({"run_id": run})).await["status"], "cancelled");
        assert!(w.ada.answer(run, request, Answer::approve()).await.is_err());
        assert_eq!(w.ok("list_runs", value!({})).await["runs"], value!([]));
    });
}

#[test]
fn an_agent_cannot_flood_people_with_confirmations() {
    in_world(async |w| {
        w.trusted("f", chain([])).await;
        for _ in 0..100 {
            w.ok("run_flow", value!({"flow_id": "f"})).await;
        }
        assert_eq!(w.refused("run_flow", value!({"flow_id": "f"})).await.code(), "busy");
    });
}

#[test]
fn a_failed_run_is_found_patched_and_forked() {
    in_world(async |w| {
        let nodes =
            [call("a", "send", "once"), call("b", "flaky", "typo"), call("c", "send", "new")];
        w.trusted("f", chain(nodes)).await;
        w.ada.run(&Source::Flow("f".into()), StartOptions::new()).await.unwrap().await.unwrap();
        let run =
            w.ok("list_runs", value!({"status": "failed"})).await["runs"][0]["run_id"].clone();
        let outline = w.ok("get_run", value!({"run_id": run})).await;
        assert_eq!(
            outline["error"],
            value!({"code": "down", "message": "it is down", "node": "b"})
        );
        assert_eq!(outline["nodes"]["a"], "completed, main: 1");
        let node = w.ok("get_run", value!({"run_id": run, "node": "b"})).await;
        assert_eq!(node["last_passes"][0]["calls"][0]["request"]["args"]["text"], "typo");

        let again = w.ok("resume_run", value!({"run_id": run})).await;
        assert_eq!(w.ok("resume_run", value!({"run_id": run})).await, again);
        let person = Scripted::yes(1);
        let resumed = w.belt.call("resume_run", value!({"run_id": run}), Some(&person)).await;
        assert_eq!(resumed.unwrap()["status"], "failed");

        let edit = value!({"flow_id": "f", "ops": [set("b", "/args/text", "ok")]});
        let fork = value!({"run_id": run, "draft_id": w.ok("edit_flow", edit).await["draft_id"]});
        let person = Scripted::yes(2);
        let forked = w.belt.call("fork_run", fork, Some(&person)).await.unwrap();
        assert_eq!(forked["status"], "completed", "{forked}");
        assert_eq!(
            person.asked.lock().unwrap().iter().map(|it| it.node()).collect::<Vec<_>>(),
            ["", "c"]
        );
        assert_eq!(w.sent(), ["once", "new"]);
        w.refused("resume_run", value!({"run_id": forked["run_id"]})).await;
    });
}

#[test]
fn a_suspended_service_starts_no_call() {
    in_world(async |w| {
        w.trusted("f", chain([call("a", "send", "x")])).await;
        let run = w.ada.run(&Source::Flow("f".into()), StartOptions::new()).await.unwrap();
        let ((), outcome) = futures::join!(w.flows.suspend(), run);
        assert!(outcome.unwrap().status() == Status::Waiting && w.sent().is_empty());
    });
}

#[test]
fn a_runs_outline_tells_who_has_answered_what() {
    in_world(async |w| {
        let ask = flowgraph::Node::new("ok", "approval").with_config("message", "Go?");
        w.trusted("f", chain([ask])).await;
        let source = flowgraph_host::Source::Flow("f".into());
        let waiting = w.ada.run(&source, Default::default()).await.unwrap().await.unwrap();
        let answer = Answer::reject().with_comment("too dear");
        let run = w.ada.answer(waiting.run_id(), "ok.0", answer).await.unwrap();
        run.unwrap().await.unwrap();
        let outline = w.ok("get_run", value!({"run_id": waiting.run_id()})).await;
        let given = &outline["answered"][0]["answer"];
        assert!(given["by"] == "ada" && given["comment"] == "too dear", "{outline}");
    });
}
