//! Agents and chains.

use super::{Context, Plan, sub_nodes, tool};
use crate::draft::{DIFFERS, SetSome, node, transform};
use crate::jq::{self, Part};
use crate::js::Place;
use flowgraph::{Node, Object, Value, object, value};

pub(super) fn plan(cx: &mut Context) -> Plan {
    let kind = cx.own().kind.as_str();
    let memory = cx.attached("ai_memory").first().copied();
    cx.is_displaced = memory.is_some();
    cx.skip(&["hasOutputParser", "options.passthroughBinaryImages"]);
    if cx.word("agent", "") == "sqlAgent" {
        cx.refuse_choice("agent");
    }
    let (prompt, mut system) = (prompt(cx), system(cx));
    let schema = match kind {
        "informationExtractor" => Some(extraction(cx)),
        "textClassifier" => None,
        _ => sub_nodes::output_schema(cx, 0),
    };
    // A model answers best with an object, so any other value is wrapped in one.
    let is_wrapped = schema
        .as_ref()
        .is_some_and(|schema| schema["type"].as_str().is_some_and(|it| it != "object"));
    let answer = if is_wrapped {
        "item.output"
    } else if schema.is_some() {
        "item"
    } else {
        "item.text"
    };
    let schema = schema.map(|it| {
        if is_wrapped {
            value!({"type": "object", "required": ["output"], "properties": {"output": it}})
        } else {
            it
        }
    });
    system.extend(memory.map(|_| Part::Program("item | transcript".into())));
    let mut agent =
        sub_nodes::with_model(cx, node("agent").with_config("prompt", jq::template(&prompt)));
    let (tools, turns) = (sub_nodes::tools(cx), cx.number("options.maxIterations", 0.0) as u32);
    agent = agent
        .set_some("system", (!system.is_empty()).then(|| jq::template(&system)))
        .set_some("tools", (!tools.is_empty()).then(|| Value::from_iter(tools.keys())))
        .set_some("max_turns", (turns > 0).then_some(turns))
        .set_some("output_schema", schema.clone());
    agent = if tools.is_empty() {
        agent
    } else {
        agent.with_field("metadata", object! {"n8n_tools" => tools})
    };
    let mut plan = match kind {
        "textClassifier" => classifier(cx, agent),
        "chainLlm" if schema.is_none() => Plan::of(agent),
        "chainSummarization" => {
            Plan::of(agent.with_field("execution", "once")).finish("{response: {text: item.text}}")
        }
        "chainRetrievalQa" if cx.version() < 1.5 => {
            Plan::of(agent).finish("{response: {text: item.text}}")
        }
        "chainRetrievalQa" => Plan::of(agent).finish("{response: item.text}"),
        _ => Plan::of(agent).finish(format!("{{output: {answer}}}")),
    };
    if let Some(memory) = memory {
        let (key, turns) = cx.within(memory, session);
        let [recalled, answered] = ["recall", "answer"].map(|role| cx.helper(role));
        let turn = format!(
            "nodes.{recalled}.item | remembered({}; json_text(item[]); {turns})",
            jq::interpolation(&prompt)
        );
        let store = node("memory")
            .with_config("op", "set")
            .with_config("key", key.clone())
            .with_config("value", jq::program(turn));
        cx.helper("input");
        plan.before
            .push(("recall", node("memory").with_config("op", "get").with_config("key", key)));
        plan.after.splice(
            0..0,
            [("answer", store), ("remember", transform(format!("nodes.{answered}.item")))],
        );
    }
    plan
}

fn prompt(cx: &mut Context) -> Vec<Part> {
    let is_automatic =
        cx.word("promptType", if cx.version() >= 1.3 { "auto" } else { "define" }) == "auto";
    if cx.own().kind == "chainSummarization" {
        cx.warn(DIFFERS, "", "all items are summarized in one call, with a prompt of ours");
        return vec![Part::Text("Summarize this concisely.\n\n".into()), Part::Program(cx.items())];
    }
    let path =
        ["text", "inputText", "prompt", "query"].into_iter().find(|path| !cx.peek(path).is_null());
    cx.skip(&["text"]);
    cx.parameter(path.filter(|_| !is_automatic).unwrap_or("chatInput"), "={{ $json.chatInput }}")
        .parts()
}

fn system(cx: &mut Context) -> Vec<Part> {
    let mut paths = vec!["options.systemMessage".to_owned(), "options.systemPromptTemplate".into()];
    for at in cx.each("messages.messageValues") {
        if cx.word(&format!("{at}.messageType"), "text") != "text" {
            cx.refuse(&at, "a model gets no images here");
        } else if !cx.word(&format!("{at}.type"), "System").starts_with("System") {
            cx.warn(DIFFERS, &at, "this message is sent as part of the system prompt");
        }
        paths.push(format!("{at}.message"));
    }
    let messages = paths
        .iter()
        .map(|path| cx.parameter(path, Value::Null).parts())
        .filter(|parts| !parts.is_empty());
    messages
        .reduce(|all, next| [all, vec![Part::Text("\n\n".into())], next].concat())
        .unwrap_or_default()
}

/// The key of a conversation, and how many turns are kept.
fn session(cx: &mut Context) -> (Value, u32) {
    cx.warn(DIFFERS, "", "the conversation starts empty, is kept in the flow's memory, and reaches the model in its system prompt");
    let is_own = cx
        .word("sessionIdType", if cx.version() < 1.2 { "customKey" } else { "fromInput" })
        == "customKey";
    cx.skip(&["sessionKey"]);
    let mut key = vec![Part::Text(format!("{}/", cx.source.id))];
    key.extend(
        cx.parameter(
            if is_own { "sessionKey" } else { "sessionId" },
            "={{ $json.sessionId || $execution.id }}",
        )
        .parts(),
    );
    (jq::template(&key), (cx.number("contextWindowLength", 5.0) as u32).max(1))
}

fn extraction(cx: &mut Context) -> Value {
    let kind = cx.word("schemaType", "fromAttributes");
    if kind != "fromAttributes" {
        return sub_nodes::schema(cx, &kind);
    }
    let (mut properties, mut required) = (Object::new(), Vec::new());
    for at in cx.each("attributes.attributes") {
        let [name, kind, about] =
            ["name", "type", "description"].map(|key| cx.word(&format!("{at}.{key}"), ""));
        let kind = if matches!(kind.as_str(), "number" | "boolean") { &kind } else { "string" };
        let is_new =
            properties.insert(&*name, object! {"type" => kind, "description" => about}).is_none();
        required.extend((cx.flag(&format!("{at}.required")) && is_new).then_some(name));
    }
    object! {"type" => "object", "properties" => properties, "required" => required}.into()
}

/// Each item leaves unchanged, by the outputs of its categories.
fn classifier(cx: &mut Context, agent: Node) -> Plan {
    let (mut names, mut about) =
        (Vec::new(), "The category of the text, or several if it is allowed.".to_owned());
    for at in cx.each("categories.categories").iter().take(crate::n8n::workflow::MOST_PORTS - 1) {
        let [name, description] =
            ["category", "description"].map(|key| cx.word(&format!("{at}.{key}"), ""));
        about += &format!("\n{name}: {description}");
        names.push(name);
    }
    let outputs = names.len() + usize::from(cx.word("options.fallback", "discard") == "other");
    names.push("none of these".into());
    let most = if cx.flag("options.multiClass") { names.len() } else { 1 };
    let list = value!({"type": "array", "description": about, "minItems": 1, "maxItems": most, "items": {"enum": names}});
    let schema =
        value!({"type": "object", "required": ["categories"], "properties": {"categories": list}});
    let (names, input) = (Value::from(names), cx.helper("input"));
    let code = format!(
        "[item.categories[] as $name | {names} | index_of($name) | select(. < {outputs}) | {{output: ., item: nodes.{input}.item}}]"
    );
    let plan =
        Plan { finish: Some((code, true)), ..Plan::of(agent.with_config("output_schema", schema)) };
    tool::by_output(cx, plan, outputs.max(1))
}
