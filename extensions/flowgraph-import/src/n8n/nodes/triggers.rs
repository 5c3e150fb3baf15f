//! Triggers. Each emits its item in n8n's form.

use super::{Context, Plan, connection, schedules, tool, webhooks};
use crate::draft::{DIFFERS, SETUP, node};
use flowgraph::{Object, Value, object};

pub(super) fn plan(cx: &mut Context) -> Plan {
    let on = |what: &str| node("trigger").with_config("on", what);
    match cx.own().kind.as_str() {
        "manualTrigger" | "start" => Plan::of(node("trigger")),
        "executeWorkflowTrigger" => {
            cx.skip(&[""]);
            Plan::of(on("flow"))
        }
        "scheduleTrigger" | "cron" | "interval" => schedules::plan(cx),
        "webhook" => {
            let methods = match (cx.flag("multipleMethods"), cx.raw("httpMethod")) {
                (true, Value::Null) => vec!["GET".into(), "POST".into()],
                (true, all) => all.elements().to_vec(),
                (false, one) => vec![one.clone()],
            };
            if methods != ["POST"] {
                cx.warn(DIFFERS, "httpMethod", "a webhook takes only POST here");
            }
            // Each method has an output.
            let unused = methods.iter().take(8).position(|method| *method == "POST").unwrap_or(0);
            let ports = std::iter::repeat_n(None, unused).chain([Some("main".into())]).collect();
            let request = "headers: (run.request.headers // {}), params: {}, query: (run.request.query // {})";
            Plan { ports, ..Plan::of(webhooks::trigger(cx)) }
                .finish(format!("{{{request}, body: item, executionMode: \"production\"}}"))
        }
        "chatTrigger" | "manualChatTrigger" => {
            let trigger = if cx.flag("public") { webhooks::trigger(cx) } else { node("trigger") };
            let schema = object! {"type" => "object", "properties" => object! {"chatInput" => object! {"type" => "string"}}};
            Plan::of(trigger.with_config("schema", schema))
                .finish("{sessionId: run.id, action: \"sendMessage\"} + item")
        }
        "formTrigger" => {
            cx.warn(
                SETUP,
                "formFields",
                "no page is served; post the form to the webhook, with its labels as keys",
            );
            let trigger = webhooks::trigger(cx)
                .with_config("schema", form_schema(cx.peek("formFields.values")));
            cx.skip(&[""]);
            let trigger = trigger.with_field("metadata", object! {"n8n" => form_settings(cx)});
            Plan::of(trigger)
                .finish("item + {submittedAt: (clock(now) | iso), formMode: \"production\"}")
        }
        _ => {
            let event = tool::name(cx);
            cx.warn(SETUP, "", format!("the host must watch this service and send the event `{event}`; the node's metadata has its settings"));
            cx.keep_source("", cx.peek(""), "a trigger's settings are the host's");
            cx.skip(&[""]);
            Plan::of(on("event").with_config("event", event).with_field(
                "metadata",
                object! {"n8n" => cx.peek(""), "connection" => connection(cx)},
            ))
        }
    }
}

/// A form's parameters without its path, which may be its secret.
fn form_settings(cx: &Context) -> Object {
    let mut settings = cx.peek("").as_object().cloned().unwrap_or_default();
    settings.remove("path");
    settings.update("options", |options| {
        if let Value::Object(options) = options {
            options.remove("path");
        }
    });
    settings
}

fn form_schema(fields: &Value) -> Object {
    let labelled = || {
        fields.elements().iter().filter_map(|field| Some((field["fieldLabel"].as_str()?, field)))
    };
    let required: std::collections::BTreeSet<_> = labelled()
        .filter(|(_, field)| field["requiredField"] == true && field["fieldType"] != "file")
        .map(|it| it.0)
        .collect();
    let properties: Object = labelled().map(|(label, _)| (label, Object::new())).collect();
    object! {"type" => "object", "properties" => properties, "required" => Value::from_iter(required)}
}
