//! Split In Batches, Wait, Stop and Error, and Execute Workflow.

use super::{Context, Plan, stand_in};
use crate::draft::{DIFFERS, ORDER, SETUP, node, slug};
use crate::jq;
use crate::n8n::workflow::{Role, Source};

pub(crate) fn batch_size(source: &Source) -> u64 {
    let given = &source.value["parameters"]["batchSize"];
    let size =
        given.as_u64().or_else(|| given.as_str()?.trim_matches(['=', '{', '}', ' ']).parse().ok());
    size.unwrap_or(if source.version >= 3.0 { 1 } else { 10 }).max(1)
}

pub(super) fn batches(cx: &mut Context) -> Plan {
    cx.fixed("batchSize");
    let (size, is_new) = (batch_size(cx.own()), cx.version() >= 3.0);
    let reset = cx.raw("options.reset");
    if !reset.is_null() && *reset != false {
        cx.warn(
            ORDER,
            "options.reset",
            "the loop starts afresh each time that it is entered, and never in between",
        );
    }
    if cx.structure.has(cx.node, Role::Feedback) {
        return Plan::of(node("for_each").with_config("batch_size", size)).ports(if is_new {
            ["done", "body"]
        } else {
            ["body", "done"]
        });
    }
    cx.warn(
        DIFFERS,
        "",
        "nothing leads back to this node, so as in n8n only its first batch goes on",
    );
    let plan = Plan::of(node("limit").with_config("count", size));
    Plan { ports: is_new.then_some(None).into_iter().chain(plan.ports.clone()).collect(), ..plan }
}

pub(super) fn wait(cx: &mut Context) -> Plan {
    Plan::of(match cx.word("resume", "timeInterval").as_str() {
        "timeInterval" => {
            let (amount, unit) = if cx.version() < 1.1 { (1, "hours") } else { (5, "seconds") };
            let seconds = [("minutes", 60), ("hours", 3600), ("days", 86400)];
            let unit = cx.word("unit", unit);
            let ms = seconds.iter().find(|it| it.0 == unit).map_or(1, |it| it.1) * 1000;
            let span = cx
                .parameter("amount", amount)
                .through(|code| format!("\"\\(as_number({code}) * {ms} | round)ms\""));
            node("wait").with_config("for", span.binding())
        }
        "specificTime" => {
            let time = cx.parameter("dateTime", "");
            let seconds = format!("{} / 1000", cx.milliseconds("dateTime", &time));
            node("wait").with_config("until", jq::program(seconds))
        }
        _ => {
            let event = format!("{}_resume", cx.own().id);
            cx.warn(SETUP, "resume", format!("there is no URL to resume at; send the event `{event}`, whose payload is the next item"));
            node("wait").with_config("event", event)
        }
    })
}

pub(super) fn stop(cx: &mut Context) -> Plan {
    let path = if cx.word("errorType", "errorMessage") == "errorObject" {
        "errorObject"
    } else {
        "errorMessage"
    };
    Plan::of(
        node("stop")
            .with_config("status", "failed")
            .with_config("message", cx.text(path, "stopped")),
    )
    .ports::<&str>([])
}

pub(super) fn sub_flow(cx: &mut Context) -> Plan {
    if cx.word("source", "database") != "database" {
        cx.refuse_choice("source");
        return stand_in(cx);
    }
    cx.skip(&[
        "workflowId.mode",
        "workflowInputs.mappingMode",
        "workflowInputs.matchingColumns",
        "workflowInputs.convertFieldsToString",
    ]);
    let path =
        if cx.peek("workflowId").as_object().is_some() { "workflowId.value" } else { "workflowId" };
    let is_own =
        cx.peek(path).as_str().is_some_and(|id| id.replace(' ', "") == "={{$workflow.id}}");
    let own = || {
        cx.workflow.value["id"]
            .as_str()
            .map(String::from)
            .or(cx.workflow.value["name"].as_str().map(slug))
    };
    let id = if is_own {
        own().unwrap_or("main".into())
    } else {
        cx.word(path, "unknown").replace(['=', '{'], "_")
    };
    cx.skip(&[path]);
    cx.warn(
        SETUP,
        "workflowId",
        format!(
            "import {} as the flow `{id}`",
            if is_own { "this workflow" } else { "that workflow too," }
        ),
    );
    if cx.word("options.waitForSubWorkflow", "true") != "true" {
        cx.warn(
            DIFFERS,
            "options.waitForSubWorkflow",
            "the node waits for the sub-flow, and emits its output",
        );
    }
    let call = node("sub_workflow").with_config("flow", id);
    let mut plan = Plan::of(if cx.word("mode", "once") == "each" {
        call
    } else {
        call.with_field("execution", "once")
    });
    let inputs = cx.bindings("workflowInputs.value");
    if !inputs.is_empty() {
        plan.before.push(("inputs", node("transform").with_config("value", inputs)));
    }
    plan
}
