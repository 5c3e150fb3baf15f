//! The models, output parsers and tools that hang on an agent or chain.

use super::{Context, connection};
use crate::draft::{DIFFERS, SETUP, SetSome};
use flowgraph::{Node, Object, Value, object, value};

const PROVIDERS: [(&str, &str); 8] = [
    ("OpenAi", "openai"),
    ("Anthropic", "anthropic"),
    ("GoogleGemini", "gemini"),
    ("Groq", "groq"),
    ("OpenRouter", "openrouter"),
    ("MistralCloud", "mistral"),
    ("DeepSeek", "deepseek"),
    ("Ollama", "ollama"),
];

pub(super) fn with_model(cx: &mut Context, agent: Node) -> Node {
    let models = cx.attached("ai_languageModel");
    if models.len() > 1 {
        cx.warn(DIFFERS, "", "only the first model is used; there is no fallback");
    }
    let Some(model) = models.first() else { return agent };
    cx.within(model, |cx| {
        let service = model.kind.trim_start_matches("lmChat").trim_start_matches("lm");
        let provider = PROVIDERS
            .iter()
            .find(|it| it.0 == service)
            .map_or_else(|| crate::draft::slug(service), |it| it.1.into());
        let path = ["model.value", "model", "modelName"]
            .into_iter()
            .find(|path| cx.peek(path).as_str().is_some())
            .unwrap_or("model");
        cx.skip(&["model.mode"]);
        let agent = match cx.word(path, "").trim_start_matches("models/") {
            "" => {
                cx.warn(
                    DIFFERS,
                    "model",
                    "the export names no model, so the host's default is used",
                );
                agent
            }
            name => agent.with_config("model", format!("{provider}/{}", name.replace('{', ""))),
        };
        let temperature = cx.number("options.temperature", -1.0);
        let tokens = ["maxTokens", "maxOutputTokens", "maxTokensToSample", "numPredict"]
            .map(|key| cx.number(&format!("options.{key}"), 0.0) as u32);
        agent
            .set_some("temperature", (temperature >= 0.0).then_some(temperature))
            .set_some("max_tokens", tokens.into_iter().find(|count| *count > 0))
    })
}

/// The schema of a node that has one written out or by example.
pub(super) fn schema(cx: &mut Context, kind: &str) -> Value {
    let (path, is_example) = match kind {
        "manual" => ("inputSchema", false),
        _ if cx.peek("jsonSchema").as_str().is_some() => ("jsonSchema", false),
        _ => ("jsonSchemaExample", true),
    };
    let written = cx
        .word(path, "")
        .parse::<Value>()
        .ok()
        .map(|it| if is_example { of_example(&it) } else { it });
    written
        .filter(|it| it.as_object().is_some() && flowgraph::Schema::new(it.clone()).is_ok())
        .unwrap_or_else(|| {
            cx.refuse(path, "this gives no JSON Schema");
            value!({"type": "object"})
        })
}

fn of_example(example: &Value) -> Value {
    let schema = object! {"type" => example.type_name()};
    Value::from(match example {
        Value::Null => Object::new(),
        Value::Array(all) => all
            .first()
            .into_iter()
            .fold(schema, |schema, first| schema.with("items", of_example(first))),
        Value::Object(all) => schema.with(
            "properties",
            all.iter().map(|(key, it)| (key, of_example(it))).collect::<Object>(),
        ),
        _ => schema,
    })
}

pub(super) fn output_schema(cx: &mut Context, depth: usize) -> Option<Value> {
    let parser = *cx.attached("ai_outputParser").first().filter(|_| depth < 4)?;
    cx.within(parser, |cx| match parser.kind.as_str() {
        // An answer that misses the schema gets another turn anyway.
        "outputParserAutofixing" => output_schema(cx, depth + 1),
        "outputParserItemList" => Some(value!({"type": "array", "items": {"type": "string"}})),
        "outputParserStructured" => {
            let kind = cx.word("schemaType", "fromJson");
            cx.skip(&["autoFix"]);
            Some(schema(cx, &kind))
        }
        _ => {
            cx.refuse("", "this output parser is not supported");
            None
        }
    })
}

/// By the name that the host must supply it under, what n8n knew of each tool.
pub(super) fn tools(cx: &mut Context) -> Object {
    let mut tools = Object::new();
    for tool in ["ai_tool", "ai_retriever"]
        .into_iter()
        .flat_map(|kind| cx.attached(kind))
        .collect::<Vec<_>>()
    {
        cx.within(tool, |cx| {
            let own = cx.peek("name").as_str().filter(|name| crate::jq::is_id(name) && !tools.contains_key(name));
            let name = own.unwrap_or(&tool.id);
            cx.warn(SETUP, "", format!("the host must supply the tool `{name}`; the agent's metadata has its settings"));
            cx.keep_source("", cx.peek(""), "a tool's settings are the host's");
            cx.skip(&[""]);
            tools.insert(name, object! {"type" => &tool.kind, "parameters" => cx.peek(""), "connection" => connection(cx)});
        });
    }
    tools
}
