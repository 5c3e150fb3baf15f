use crate::support::{call, chain, in_world, set};
use flowgraph::capability::{CallContext, Model, ModelReply, ModelRequest, ToolCall, async_trait};
use flowgraph::{Failure, Node, Schema, Value, value};
use flowgraph_exec::Engine;
use flowgraph_exec::mock::{Mocks, Reply};
use flowgraph_host::{Belt, BuildOptions, Level, Source, StartOptions};
use std::collections::BTreeSet;

#[test]
fn each_level_has_its_tools_and_no_more() {
    in_world(async |w| {
        let names = |level| -> BTreeSet<_> {
            Belt::new(&w.flows, "bot", level).tools().map(|tool| tool.name()).collect()
        };
        let (read, write, execute) =
            (names(Level::Read), names(Level::Write), names(Level::Execute));
        assert_eq!(
            &write - &read,
            ["cancel_run", "create_flow", "duplicate_flow", "save_flow"].into()
        );
        assert_eq!(&execute - &write, ["fork_run", "resume_run", "run_flow"].into());
        for name in &execute - &read {
            let refusal =
                Belt::new(&w.flows, "bot", Level::Read).call(name, value!({}), None).await;
            assert_eq!(refusal.unwrap_err().code(), "forbidden");
        }
        let error = w.refused("get_flows", value!({})).await;
        assert_eq!(error.to_string(), "there is no tool `get_flows`; did you mean `get_flow`?");
    });
}

#[test]
fn tools_have_schemas_and_one_word_for_a_flow() {
    in_world(async |w| {
        for tool in w.belt.tools() {
            let schema = Schema::new(tool.input_schema()).unwrap();
            assert!(schema.check(&value!({"surplus": 1})).is_err(), "{}", tool.name());
            let words = format!("{} {} {}", tool.name(), tool.description(), tool.input_schema());
            assert!(
                !words.to_lowercase().contains("workflow") && tool.description().ends_with('.'),
                "{words}"
            );
        }
    });
}

#[test]
fn no_client_cuts_the_instructions_or_a_description() {
    in_world(async |w| {
        for level in [Level::Read, Level::Write, Level::Execute] {
            let instructions = Belt::new(&w.flows, "bot", level).instructions();
            assert!(instructions.len() <= 2048 && instructions.contains("`get_guide`"));
        }
        for tool in w.belt.tools() {
            assert!(tool.description().len() <= 2048, "{}", tool.name());
        }
    });
}

#[test]
fn a_tool_gives_the_guide_with_each_parameter_of_each_op() {
    in_world(async |w| {
        let reader = Belt::new(&w.flows, "bot", Level::Read);
        let reply = reader.call("get_guide", Value::Null, None).await.unwrap();
        let guide = reply["guide"].as_str().unwrap();
        assert!(guide.starts_with(&flowgraph::contract::authoring_guide()));
        for op in flowgraph_ops::ops_schema()["anyOf"].elements() {
            let name = op["properties"]["op"]["const"].as_str().unwrap();
            let entry =
                guide.split("\n- ").find(|it| it.starts_with(&format!("`{name}`"))).unwrap();
            for (key, _) in op["properties"].members().skip(1) {
                let mark = if op["required"].elements().contains(&key.into()) { "" } else { "?" };
                assert!(entry.contains(&format!("- `{key}{mark}`: ")), "{entry}");
            }
        }
    });
}

/// Answers with its system prompt.
struct Parrot;

#[async_trait]
impl Model for Parrot {
    async fn complete(
        &self,
        request: ModelRequest,
        _: &CallContext,
    ) -> Result<ModelReply, Failure> {
        Ok(ModelReply::new(request.system().unwrap_or_default()))
    }
}

#[test]
fn the_builder_has_the_whole_guide_in_its_prompt() {
    in_world(async |w| {
        let engine = Engine::new().with_model(Parrot);
        let built = w.belt.build(&engine, "Say hello", BuildOptions::new()).await.unwrap();
        assert!(built.reply.contains(&Belt::guide()) && built.reply.contains("`dry_run_flow`"));
    });
}

#[test]
fn bad_parameters_get_the_shared_text() {
    in_world(async |w| {
        for (tool, arguments, text) in [
            (
                "get_run",
                value!({"id": "r"}),
                "`run_id` is required. `id` is not a known parameter. You sent: `id`.",
            ),
            (
                "save_flow",
                value!({"draft_id": "d", "expected_version": "1"}),
                "`expected_version` must be an integer. You sent: `draft_id`, `expected_version`.",
            ),
            (
                "get_flow",
                Value::Null,
                "Exactly one of `draft_id`, `flow_id` is required. You sent: none.",
            ),
            (
                "validate_flow",
                value!({"flow_id": "f", "graph": {}}),
                "Exactly one of `draft_id`, `flow_id`, `graph` is required. You sent: `flow_id`, `graph`.",
            ),
            ("list_flows", value!([]), "The value must be an object."),
        ] {
            let error = w.refused(tool, arguments).await;
            assert_eq!((error.code(), &*error.to_string()), ("invalid_parameters", text));
        }
    });
}

#[test]
fn a_typo_is_mended_by_its_fix() {
    in_world(async |w| {
        let draft = w.ok("propose_flow", value!({"graph": chain([call("a", "sned", "x")])})).await;
        let (id, finding) = (&draft["draft_id"], &draft["findings"][0]);
        assert_eq!(finding["code"], "unknown_tool");
        let refusal = w.refused("create_flow", value!({"name": "N", "draft_id": id})).await;
        assert_eq!(refusal.to_value()["findings"][0], *finding);
        let mended = w.ok("edit_flow", value!({"draft_id": id, "ops": finding["fix"]})).await;
        let diff = ["~ a: config.tool"];
        assert_eq!(
            mended,
            value!({"draft_id": id, "diff": diff, "findings": [], "note": "Not saved yet."})
        );
    });
}

#[test]
#[cfg(feature = "import")]
fn an_import_is_a_draft_that_says_what_it_lacks() {
    in_world(async |w| {
        let stop = value!({"name": "Give up", "type": "n8n-nodes-base.stopAndError", "parameters": {"errorMessage": "={{ $env.WHY }}"}});
        let draft = w.ok("import_flow", value!({"text": value!([stop]).to_string()})).await;
        assert_eq!(
            (&draft["ids"], &draft["findings"]),
            (&value!({"Give up": "give_up"}), &value!([]))
        );
        assert_eq!(draft["import_findings"][0]["code"], "untranslated_expression");
        let made = w.ok("create_flow", value!({"name": "N", "draft_id": draft["draft_id"]})).await;
        assert_eq!(made["enabled"], false);
        assert_eq!(
            w.refused("import_flow", value!({"text": "{}"})).await.code(),
            "invalid_parameters"
        );
    });
}

#[test]
fn an_edit_costs_under_a_twentieth_of_the_whole_graph() {
    in_world(async |w| {
        let step = |at| match at % 3 {
            0 => call(&format!("step{at}"), "find", "{{ item.text }}"),
            1 => Node::new(format!("step{at}"), "transform")
                .with_config("set", value!({"text": "=trigger.name"})),
            _ => Node::new(format!("step{at}"), "filter").with_config("test", "=item.text != null"),
        };
        let graph = chain((1..20).map(step));
        let draft = w.ok("propose_flow", value!({"graph": graph})).await;
        let request =
            value!({"draft_id": draft["draft_id"], "ops": [set("step2", "/test", "=item.ok")]});
        let cost = request.to_string().len() + w.ok("edit_flow", request).await.to_string().len();
        let whole = 2 * Value::from(graph).to_string().len();
        assert!(cost * 20 < whole, "{cost} of {whole} bytes");
        println!("{cost} of {whole} bytes");
    });
}

#[test]
fn a_flow_is_an_outline_first_and_a_node_on_request() {
    in_world(async |w| {
        w.trusted_but_off("f", chain([call("a", "send", "x")])).await;
        w.agent_saves("f", set("a", "/args/text", "y")).await;
        let outline = w.ok("get_flow", value!({"flow_id": "f"})).await;
        assert_eq!(outline["nodes"], value!(["start: trigger", "a: tool_call send"]));
        assert!(outline["edges"] == value!(["start -> a"]) && outline["approval_floor"] == true);
        let node = w.ok("get_flow", value!({"flow_id": "f", "node": "a"})).await;
        assert_eq!(node["node"], Value::from(call("a", "send", "y")));
        let history = &w.ok("get_flow_history", value!({"flow_id": "f"})).await["revisions"];
        assert!(history[0]["by"] == "agent:bot" && history[1]["by"] == "ada");
        assert_eq!(history[0]["diff"][0], "~ node a: config.args.text \"x\" -> \"y\"");
    });
}

#[test]
fn a_large_run_gives_a_small_reply() {
    in_world(async |w| {
        let wide = "=[range(500) | {key: \"k\\(.)\", value: (\"é\" * 500)}] | from_entries | [., ., ., ., .]";
        let graph = chain([Node::new("a", "split_out").with_config("from", wide)]);
        let run =
            w.ada.run(&Source::Graph(graph), StartOptions::new()).await.unwrap().await.unwrap();
        assert_eq!(run.output().len(), 5);
        for node in [None, Some("a")] {
            let reply =
                w.ok("get_run", value!({"run_id": run.run_id(), "node": node})).await.to_string();
            assert!(reply.len() < 12_000 && reply.contains("more"), "{reply}");
        }
    });
}

#[test]
fn the_catalog_ranks_full_matches_and_then_connected_toolkits_first() {
    in_world(async |w| {
        let found = |query| -> Vec<_> {
            w.flows
                .search_catalog(query, 9)
                .iter()
                .map(|hit| hit.contract.name().to_owned())
                .collect()
        };
        assert_eq!(found("send a mail message"), ["mail.sendMessage", "send"]);
        assert_eq!(found("send a message"), ["send", "mail.sendMessage"]);
        assert_eq!(found("PERSONS"), ["find"]);
        assert_eq!(found("").len(), 4);
        let reply = w.ok("search_tool_catalog", value!({"query": "message", "limit": 1})).await;
        assert!(reply["tools"][0]["connected"] == true && reply["more"] == 1);
        let profiles = w.ok("list_agent_profiles", value!({})).await;
        assert_eq!(profiles, value!({"profiles": {"helper": {"tools": ["send"]}}}));
        assert!(
            w.refused("get_tool_contract", value!({"tool": "fnid"}))
                .await
                .to_string()
                .contains("`find`?")
        );
    });
}

#[test]
fn a_sample_is_of_a_read_only() {
    in_world(async |w| {
        let sample = |tool| value!({"tool": tool, "args": {"text": "=1 + 1"}});
        let reply = w.ok("get_tool_output_sample", sample("find")).await;
        assert_eq!(reply, value!({"sample": {"text": "=1 + 1"}}));
        assert_eq!(
            w.refused("get_tool_output_sample", sample("flaky")).await.code(),
            "call_failed"
        );
        w.refused("get_tool_output_sample", sample("send")).await;
        assert!(w.sent().is_empty() && w.ok("list_runs", value!({})).await["runs"] == value!([]));
    });
}

#[test]
fn a_model_builds_a_draft_and_cannot_save_it() {
    in_world(async |w| {
        let calls = ["create_flow", "propose_flow"]
            .map(|tool| ToolCall::new(tool, value!({"name": "Hello", "graph": chain([])})));
        let mocks = Mocks::new();
        let mocks = mocks.model("builder", ModelReply::new("").with_tool_calls(calls));
        let engine = Engine::new().with_mocks(mocks.model("builder", Reply::text("Done.")));
        let built = w.belt.build(&engine, "Say {{ hello }}", BuildOptions::new()).await.unwrap();
        assert!(
            built.finished && built.reply == "Done." && w.flows.flows().await.unwrap().is_empty()
        );
        let talks = w.flows.draft_conversations(&built.draft.unwrap()).await.unwrap();
        assert_eq!(talks[0].title.as_deref(), Some("Say {{ hello }}"));
    });
}

#[test]
fn trials_tell_the_writes_and_send_none() {
    in_world(async |w| {
        let graph =
            chain([call("look", "find", "ada"), call("post", "send", "Hi {{ item.text }}")]);
        let dry = w.ok("dry_run_flow", value!({"graph": graph})).await;
        assert_eq!(
            (&dry["coverage"]["nodes"], &dry["writes"][0]["node"]),
            (&value!([3, 3]), &value!("post"))
        );
        let test = w.ok("test_run_flow", value!({"graph": graph})).await;
        assert_eq!(test["status"], "completed");
        assert_eq!(test["mocked_writes"][0]["request"]["args"]["text"], "Hi ada");
        assert!(w.sent().is_empty());
        assert_eq!(w.ok("list_runs", value!({})).await["runs"], value!([]));
    });
}

#[test]
fn a_parameter_error_is_a_list_too() {
    in_world(async |w| {
        let list = async |tool, arguments| {
            w.refused(tool, arguments).await.to_value()["parameters"].clone()
        };
        let expected = value!([
            {"path": "run_id", "problem": "missing", "message": "is required"},
            {"path": "id", "problem": "unknown", "message": "is not a known parameter"},
        ]);
        assert_eq!(list("get_run", value!({"id": "r"})).await, expected);
        for (tool, arguments, paths, problem) in [
            ("get_flow", value!({}), value!(["draft_id", "flow_id"]), "missing"),
            (
                "validate_flow",
                value!({"flow_id": "f", "graph": {}}),
                value!(["flow_id", "graph"]),
                "invalid",
            ),
            ("list_runs", value!({"since": "lately"}), value!(["since"]), "invalid"),
            ("edit_flow", value!({"flow_id": "f", "ops": [1]}), value!(["ops[0]"]), "invalid"),
        ] {
            let list = list(tool, arguments).await;
            assert_eq!(list.elements().iter().map(|it| &it["path"]).collect::<Value>(), paths);
            assert_eq!(list[0]["problem"], problem);
        }
    });
}

#[test]
fn an_op_a_kind_or_a_hosts_tool_that_is_called_gets_the_way_to_use_it() {
    in_world(async |w| {
        for (name, way) in [
            (
                "remove_node",
                r#"`edit_flow` with {"draft_id":"…","ops":[{"op":"remove_node","id":"…"}]}"#,
            ),
            ("http_request", r#"{"op":"add_node","node":{"id":"…","kind":"http_request""#),
            ("send", r#""kind":"tool_call","config":{"tool":"send""#),
        ] {
            let error = w.refused(name, value!({})).await;
            assert!(error.code() == "unknown_tool" && error.to_string().contains(way), "{error}");
        }
        let error = w.refused("get_tool_contract", value!({"tool": "http_request"})).await;
        assert!(error.to_string().contains("it is a node kind"), "{error}");
        let error = w.refused("get_node_kind_contract", value!({"kind": "send"})).await;
        assert!(error.to_string().contains("it is a tool that flows call"), "{error}");
    });
}

#[test]
fn arguments_in_a_string_of_json_are_read_or_get_a_mend() {
    in_world(async |w| {
        let graph = Value::from(chain([call("a", "find", "{}")])).to_string();
        let draft =
            w.ok("propose_flow", value!({"name": "[1]", "graph": graph})).await["draft_id"].clone();
        let ops = value!([set("a", "/args/text", "[2]")]).to_string();
        w.ok("edit_flow", value!({"draft_id": draft, "ops": ops}).to_string().into()).await;
        let draft = w.flows.draft(draft.as_str().unwrap()).await.unwrap();
        assert_eq!((draft.name.as_str(), draft.graph), ("[1]", chain([call("a", "find", "[2]")])));

        for broken in [value!({"graph": "{\"nodes\": ["}), "{\"graph\": ".into()] {
            let error = w.refused("propose_flow", broken).await.to_string();
            assert!(
                error.contains("must be an object and is a string of JSON with a fault"),
                "{error}"
            );
        }
    });
}
