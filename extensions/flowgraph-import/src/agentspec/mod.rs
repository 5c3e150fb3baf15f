//! AgentSpec 1.0: a row of steps.

mod references;
mod tools;

use crate::draft::{Draft, IGNORED, Port, SECRET, SETUP, UNSUPPORTED, node, slug, transform};
use crate::jq::is_id;
use crate::jq::{self, Part};
use crate::{ImportError, secrets, webhook};
use flowgraph::{Node, Object, Value, object, value};
use std::collections::{BTreeSet, HashMap};

const KNOWN: [&str; 9] =
    ["id", "name", "role", "goal", "model", "guardrails", "trigger", "tools", "workflow"];
/// How many earlier outputs a prompt carries.
const MOST_EARLIER: usize = 100;

struct Context<'a> {
    draft: Draft,
    agent: &'a Value,
    /// The steps so far, each with its id.
    steps: Vec<(String, String)>,
    ids: HashMap<String, String>,
    /// By step, the fields that later ones read.
    wanted: HashMap<String, BTreeSet<String>>,
    /// The paths that held a secret.
    secrets: Vec<String>,
    /// The step that is being translated, and its place in the spec.
    id: String,
    field: String,
    /// How to set up the connection of the call that is being translated.
    setup: Option<String>,
}

pub(crate) fn import(spec: &Value) -> Result<Draft, ImportError> {
    let version =
        spec["version"].as_str().map_or_else(|| spec["version"].to_string(), String::from);
    if !matches!(version.as_str(), "1" | "1.0" | "1.0.0") {
        return Err(ImportError::UnsupportedVersion(version.chars().take(20).collect()));
    }
    let mut found = Vec::new();
    let agent = &secrets::redact(&spec["agent"], "agent", false, &mut found);
    let (draft, steps, ids, id, field) = Default::default();
    let mut cx = Context {
        draft,
        agent,
        steps,
        ids,
        wanted: references::fields_read(agent),
        secrets: found,
        id,
        field,
        setup: None,
    };
    cx.secrets.iter().for_each(|field| cx.draft.warn(SECRET, "", field, secrets::WHY));
    cx.draft.name = agent["name"].as_str().or(agent["id"].as_str()).map(String::from);
    cx.warn_of_others(agent, "agent", &KNOWN);
    cx.warn_of_others(&agent["model"], "agent.model", &["provider", "name", "api_key", "base_url"]);
    cx.warn_of_others(
        &agent["guardrails"],
        "agent.guardrails",
        &["confidence_threshold", "fallback_action"],
    );
    for (at, tool) in agent["tools"].elements().iter().enumerate() {
        cx.warn_of_others(tool, &format!("agent.tools.{at}"), &tools::KEYS);
        cx.warn_of_others(&tool["action"], &format!("agent.tools.{at}.action"), &tools::KEYS);
    }
    let mut last = vec![cx.trigger()];
    for (at, step) in agent["workflow"].elements().iter().enumerate() {
        let name = step["step"].as_str().map_or_else(|| format!("step{at}"), String::from);
        let wanted = [name.clone(), slug(&name), "step".into()]
            .into_iter()
            .find(|id| is_id(id))
            .unwrap_or_default();
        (cx.id, cx.field) = (cx.draft.reserve(&wanted), format!("agent.workflow.{at}"));
        last = vec![cx.step(&name, step, &last)];
        cx.draft.ids.insert(&*name, &cx.id);
        cx.ids.insert(name.clone(), cx.id.clone());
        cx.steps.push((name, cx.id.clone()));
    }
    Ok(cx.draft)
}

impl Context<'_> {
    fn warn_of_others(&mut self, part: &Value, path: &str, known: &[&str]) {
        for (key, _) in
            part.members().filter(|(key, value)| !known.contains(&key.as_str()) && !value.is_null())
        {
            self.draft.warn(IGNORED, "", &format!("{path}.{key}"), "this has no effect here");
        }
    }

    fn trigger(&mut self) -> Port {
        let (id, given) = (self.draft.reserve("trigger"), &self.agent["trigger"]);
        let kind = given.as_str().or(given["type"].as_str()).unwrap_or("manual");
        let trigger = match (kind, webhook::possible_guard(given)) {
            ("webhook", Some(key)) => {
                let guard = format!("`{key}` may have kept callers out");
                let (trigger, message) =
                    webhook::guarded(&self.draft.webhook_connection(&id), &guard);
                self.draft.warn(SETUP, &id, &format!("agent.trigger.{key}"), message);
                trigger
            }
            ("webhook", None) => webhook::open(),
            _ => node("trigger"),
        };
        let is_known = matches!(kind, "manual" | "webhook");
        if !is_known || given.members().count() > 1 {
            let message =
                "of a trigger, only the type `webhook` is taken over; set the rest on this node";
            self.draft.warn(SETUP, &id, "agent.trigger", message);
            self.draft.needs_edit |= !is_known;
        }
        self.draft.add(&id, trigger, &[])
    }

    fn refused(&mut self, key: &str, why: &str) -> Node {
        self.draft.warn(
            UNSUPPORTED,
            &self.id,
            &format!("{}.{key}", self.field),
            format!("{why}; the step fails if it is reached"),
        );
        transform(jq::failing(why))
    }

    fn step(&mut self, name: &str, step: &Value, from: &[Port]) -> Port {
        let id = self.id.clone();
        let own: &[_] = match step["type"].as_str() {
            None => &["action", "query", "confidence_gate"],
            Some("tool") => &["tool"],
            Some("approval") => &["message"],
            _ => &["if", "then", "else"],
        };
        self.warn_of_others(step, &self.field.clone(), &[own, &["step", "type"]].concat());
        match step["type"].as_str() {
            None => {
                let ask = self.model_call(name, step);
                self.draft.add(&id, ask, from)
            }
            Some("tool") => self.tool(&id, step["tool"].as_str().unwrap_or_default(), from),
            Some("approval") => self.approval(&id, step["message"].as_str(), from),
            Some("condition") => self.condition(step, from),
            Some(other) => {
                let guard =
                    self.refused("type", &format!("the step type `{other}` is not supported"));
                self.draft.add(&id, guard, from)
            }
        }
    }

    fn approval(&mut self, id: &str, message: Option<&str>, from: &[Port]) -> Port {
        let message = jq::template(&self.parts(message.unwrap_or("Go on?")));
        self.draft.add(
            id,
            node("approval").with_config("message", message).with_config("on_reject", "stop"),
            from,
        );
        Port::new(id, "approved")
    }

    fn model_call(&mut self, name: &str, step: &Value) -> Node {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let task = [text(&step["action"]), text(&step["query"])].join("\n");
        let mut prompt = self.parts(task.trim());
        prompt.extend([Part::Text("\n\nInput: ".into()), Part::Program(references::INPUT.into())]);
        for (earlier, id) in &self.steps[self.steps.len().saturating_sub(MOST_EARLIER)..] {
            prompt.extend([
                Part::Text(format!("\nOutput of {earlier}: ")),
                Part::Program(format!("nodes.{id}.item // \"none\"")),
            ]);
        }
        let system =
            format!("Role: {}\nGoal: {}", text(&self.agent["role"]), text(&self.agent["goal"]));
        let mut ask = node("agent")
            .with_config("prompt", jq::template(&prompt))
            .with_config("system", flowgraph::literal(system));
        let model = &self.agent["model"];
        if let Some((provider, model_name)) =
            model["provider"].as_str().zip(model["name"].as_str()).filter(|it| !it.1.contains("${"))
        {
            ask = ask.with_config("model", format!("{provider}/{model_name}"));
        }
        if !model.is_null()
            && self.draft.diagnostics.iter().all(|it| it.field() != Some("agent.model"))
        {
            let given = ["api_key", "base_url"]
                .into_iter()
                .filter_map(|key| Some(format!("{key} = {}", model.get(key)?)));
            let message = format!(
                "set up `[models.providers.{}]` in the config file: {}",
                text(&model["provider"]),
                Vec::from_iter(given).join(", ")
            );
            self.draft.warn(SETUP, "", "agent.model", message);
        }
        if step["confidence_gate"] != true {
            return ask;
        }
        let read =
            self.wanted.get(name).into_iter().flatten().filter(|field| *field != "confidence");
        let mut properties: Object = read.map(|field| (field.as_str(), Object::new())).collect();
        properties.insert(
            "confidence",
            value!({"type": "number", "description": "How sure you are, from 0 to 1."}),
        );
        let schema = object! {"type" => "object", "required" => Value::from_iter(properties.keys()), "properties" => properties};
        // With no threshold, only a sure answer goes on unasked.
        let threshold = self.agent["guardrails"]["confidence_threshold"].as_f64().unwrap_or(1.0);
        ask.with_config("output_schema", schema)
            .with_config("confidence", object! {"threshold" => threshold})
    }

    /// Both branches lead on to the next step.
    fn condition(&mut self, step: &Value, from: &[Port]) -> Port {
        let id = self.id.clone();
        let Some(test) = self.test(step["if"].as_str().unwrap_or_default()) else {
            let guard = self.refused("if", "this is not `step.field OP literal`");
            return self.draft.add(&id, guard, from);
        };
        let test_id = self.draft.reserve(&format!("{id}_if"));
        self.draft.add(&test_id, node("condition").with_config("test", jq::program(test)), from);
        let ends = [("then", "true"), ("else", "false")].map(|(key, port)| {
            let (from, action) =
                ([Port::new(&test_id, port)], step[key].as_str().unwrap_or_default().trim());
            let own = self.draft.reserve(&format!("{id}_{key}"));
            match action.strip_prefix("execute_tool(").and_then(|rest| rest.strip_suffix(')')) {
                Some(tool) => self.tool(&own, tool.trim().trim_matches(['"', '\'']), &from),
                None if action == "request_human_approval" => self.approval(&own, None, &from),
                None if action.is_empty() => from[0].clone(),
                None => {
                    let guard =
                        self.refused(key, &format!("the action `{action}` is not supported"));
                    self.draft.add(&own, guard, &from)
                }
            }
        });
        self.draft.add(&id, node("merge"), &ends)
    }
}
